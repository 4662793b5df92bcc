// im2col: presents the input patches of a block of output pixels as the rows of a GEMM.
//
// A patch is a few contiguous runs, such as the three lines of a 3x3 window. The microkernel finds
// them through an indirection buffer of offsets, one per patch and one per run, so im2col is mostly
// implicit. The offsets point into the input if it needs no padding or type conversion (kInPlace),
// or else into a padded, converted copy of a few image lines (kStaged). Explicit im2col, which
// copies each patch (kExplicit), is used where that copies less or a patch must be contiguous.
#pragma once

#include "kernels/common/window.h"
#include "kernels/gemm/microkernel.h"

namespace nnrt::NNRT_ISA {

template <class E>
struct PatchRows {
  const E* elements;
  const int64_t* starts;  // Indirection buffer: the offset of each patch in `elements`.
  int64_t count;
  const int64_t *runs, *runs_end;  // Offset of each contiguous run within a patch.
  int64_t run_size;
  const int32_t* corrections;

  NNRT_INLINE const E* operator[](int64_t row) const { return elements + starts[row]; }

  NNRT_INLINE void for_each_run(int64_t, auto body) const {
    const int64_t* run = runs;
    do {
      body(*run, *run + run_size);
    } while (++run != runs_end);
  }
};

// Input elements per SIMD vector.
template <class T, class E = Element<T>>
constexpr int kElements = kLanes * KR<T, E>;

template <class T, class E = Element<T>, class Count>
NNRT_INLINE Vector<E> load_elements(const T* from, Count count) {
  if constexpr (std::is_same_v<T, int16_t>) {
    return load<I16>(from, count);
  } else if constexpr (!Byte<T>) {
    return load_wide(from, count);
  } else if constexpr (sizeof(E) == 1) {
    return load<Vector<E>>(from, count) + static_cast<E>(kInputOffset<T, E>);
  } else {
    return widen(load<Vector<T, kElements<T, E>>>(from, count));
  }
}

// Builds im2col rows of type E from an NHWC input of type T. Flat makes each patch contiguous.
template <class T, class E = Element<T>, bool Flat = false>
class Im2col {
 public:
  // `runs` per patch is the kernel height, or the tap count if taps are not adjacent in memory.
  Im2col(const Window& window, int64_t channels, int64_t pixel_stride, int64_t runs,
         int64_t max_pixels, const RequantParams& requant, BumpAllocator& allocator)
      : window_(window),
        channels_(channels),
        pixel_stride_(pixel_stride),
        runs_(runs),
        run_length_(window.y.taps * window.x.taps * channels / runs),
        run_size_(Flat ? run_length_ : round_up(run_length_, KR<T, E>)),
        height_(padded_size(window.y)),
        width_(padded_size(window.x)),
        max_pixels_(max_pixels),
        weight_offset_(weight_offset<T>(requant)),
        padding_(splat<Vector<E>>(requant.input_zero_point + kInputOffset<T, E>)),
        strategy_(choose_strategy()),
        max_lines_(strategy_ == kStaged ? lines_to_stage() : 0),
        starts_(allocator.take<int64_t>(max_pixels)),
        run_starts_(allocator.take<int64_t>(runs)),
        image_runs_(allocator.take<int64_t>(runs)),
        corrections_(allocator.take<int32_t>(max_pixels)),
        copies_(allocator.take<E>(kElements<T, E> + (strategy_ == kExplicit
                                                         ? max_pixels * runs * run_size_
                                                         : max_lines_ * width_ * channels))) {}

  // Sets the input; call before `rows`. Only lines needed by output pixels before `end` are read.
  void bind(const T* input, int64_t end) {
    const WindowAxis &y = window_.y, &x = window_.x;
    input_ = input;
    input_end_ = input + (window_.batches * y.input * x.input - 1) * pixel_stride_ + channels_;
    staged_ = {0, 0};
    if (strategy_ == kStaged) end_line_ = line_of(Pixel(window_, end - 1)) + dilated_size(y);
    const int64_t dx = strategy_ == kStaged ? channels_ : pixel_stride_;
    const int64_t dy = (strategy_ == kStaged ? width_ : x.input) * dx;
    for (int64_t run = 0, per_line = runs_ / y.taps; run < runs_; ++run) {
      const int64_t in_image = run / per_line * y.dilation * dy + run % per_line * x.dilation * dx;
      image_runs_[run] = in_image;
      run_starts_[run] = strategy_ == kExplicit ? run * run_size_ : in_image;
    }
    const int64_t step = strategy_ == kExplicit ? runs_ * run_size_ : pixel_stride_;
    for (int64_t row = 0; row < max_pixels_; ++row) starts_[row] = row * step;
  }

  PatchRows<E> rows(int64_t first, int64_t count) {
    const E* elements = copies_;
    if (strategy_ == kStaged) {
      stage(first, count);
    } else if (strategy_ == kExplicit) {
      gather(first, count);
    } else {
      elements = reinterpret_cast<const E*>(locate(first, count));
    }
    const PatchRows<E> rows = {elements,  starts_,     count, run_starts_, run_starts_ + runs_,
                               run_size_, corrections_};
    if constexpr (kByteDot<T>) {
      for (int64_t row = 0; row < count; ++row) {
        corrections_[row] = weight_offset_ ? weight_offset_ * patch_sum(rows[row]) : 0;
      }
    }
    return rows;
  }

 private:
  enum Strategy { kInPlace, kStaged, kExplicit };
  static constexpr int64_t kStagedBytes = 16 << 10;

  Strategy choose_strategy() const {
    const WindowAxis &y = window_.y, &x = window_.x;
    const bool stays_inside = y.padding <= 0 && height_ - y.padding <= y.input && x.padding <= 0 &&
                              width_ - x.padding <= x.input;
    const bool runs_are_whole =
        run_length_ % KR<T, E> == 0 && (pixel_stride_ == channels_ || run_length_ == channels_);
    if (Flat && runs_ > 1) return kExplicit;
    if (std::is_same_v<T, E> && stays_inside && runs_are_whole) return kInPlace;
    const double gathered = 1.0 * y.output * y.taps * x.output * x.taps;
    return 1.0 * height_ * width_ < gathered ? kStaged : kExplicit;
  }

  // Staging buffer height: the lines that one block needs, plus slack so few are copied twice.
  int64_t lines_to_stage() const {
    const WindowAxis& y = window_.y;
    const int64_t steps = divide_up(max_pixels_ - 1, window_.x.output);
    const int64_t needed = steps * max(y.stride, dilated_size(y)) + dilated_size(y);
    const int64_t budget = kStagedBytes / (width_ * channels_ * int64_t{sizeof(E)});
    return min(max(needed + 2 * dilated_size(y), budget), window_.batches * height_);
  }

  bool is_pointwise() const {
    const auto is_identity = [](const WindowAxis& axis) {
      return axis.taps == 1 && axis.stride == 1 && axis.padding == 0 && axis.input == axis.output;
    };
    return is_identity(window_.y) && is_identity(window_.x);
  }

  // The top line of a pixel's patch, counted through the batch of padded images.
  int64_t line_of(const Pixel& pixel) const {
    return pixel.batch * height_ + pixel.y * window_.y.stride;
  }

  int64_t offset_in_input(int64_t batch, int64_t y, int64_t x) const {
    return ((batch * window_.y.input + y) * window_.x.input + x) * pixel_stride_;
  }

  // Fills the indirection buffer, calling start_of(pixel) once per output line.
  NNRT_INLINE void fill_starts(Pixel pixel, int64_t count, int64_t step, auto start_of) {
    for (int64_t row = 0; row < count; pixel.advance(window_)) {
      const int64_t end = min(count, row + window_.x.output - pixel.x);
      for (int64_t start = start_of(pixel); row < end; start += step) starts_[row++] = start;
      pixel.x = window_.x.output - 1;
    }
  }

  const T* locate(int64_t first, int64_t count) {
    if (is_pointwise()) return input_ + first * pixel_stride_;
    const WindowAxis &y = window_.y, &x = window_.x;
    fill_starts(Pixel(window_, first), count, x.stride * pixel_stride_, [&](const Pixel& pixel) {
      return offset_in_input(pixel.batch, input_index(y, pixel.y, 0), input_index(x, pixel.x, 0));
    });
    return input_;
  }

  void stage(int64_t first, int64_t count) {
    const Pixel corner(window_, first), last(window_, first + count - 1);
    if (line_of(last) + dilated_size(window_.y) > staged_.end) {
      staged_ = {line_of(corner), min(line_of(corner) + max_lines_, end_line_)};
      for (int64_t line = staged_.begin; line < staged_.end; ++line) {
        copy_line(copies_ + (line - staged_.begin) * width_ * channels_, line / height_,
                  line % height_ - window_.y.padding, -window_.x.padding, width_);
      }
    }
    fill_starts(corner, count, window_.x.stride * channels_, [&](const Pixel& pixel) {
      return ((line_of(pixel) - staged_.begin) * width_ + pixel.x * window_.x.stride) * channels_;
    });
  }

  void gather(int64_t first, int64_t count) {
    if (is_pointwise() && pixel_stride_ == run_size_) {
      return copy(copies_, input_ + first * pixel_stride_, (count - 1) * pixel_stride_ + channels_);
    }
    const WindowAxis &y = window_.y, &x = window_.x;
    const int64_t per_line = runs_ / y.taps, width = x.taps / per_line;
    const bool has_dense_runs = pixel_stride_ == channels_ || width == 1;
    E* to = copies_;
    for (Pixel pixel(window_, first); count > 0; --count, pixel.advance(window_)) {
      const int64_t top = input_index(y, pixel.y, 0), left = input_index(x, pixel.x, 0);
      if (has_dense_runs && top >= 0 && top + dilated_size(y) <= y.input && left >= 0 &&
          left + dilated_size(x) <= x.input) [[likely]] {
        const T* corner = input_ + offset_in_input(pixel.batch, top, left);
        for (int64_t run = 0; run < runs_; ++run, to += run_size_) {
          copy(to, corner + image_runs_[run], run_length_);
        }
        continue;
      }
      for (int64_t line = 0; line < y.taps; ++line) {
        for (int64_t run = 0; run < per_line; ++run, to += run_size_) {
          copy_line(to, pixel.batch, input_index(y, pixel.y, line), input_index(x, pixel.x, run),
                    width);
        }
      }
    }
  }

  // Copies `width` pixels of input line `y` from column `left`, padding outside the image.
  NNRT_INLINE void copy_line(E* to, int64_t batch, int64_t y, int64_t left, int64_t width) const {
    const int64_t end =
        is_inside(window_.y, y) ? clamp<int64_t>(window_.x.input - left, 0, width) : 0;
    const int64_t begin = clamp<int64_t>(-left, 0, end);
    const int64_t burst = pixel_stride_ == channels_ ? end - begin : 1;
    pad(to, begin * channels_);
    for (int64_t x = begin; x < end; x += burst) {
      copy(to + x * channels_, input_ + offset_in_input(batch, y, left + x), burst * channels_);
    }
    pad(to + end * channels_, (width - end) * channels_);
  }

  // Copies whole vectors, which is far cheaper than an exact length. The overshoot is overwritten
  // by the next copy, or multiplied by the zero weights that pad a run.
  NNRT_INLINE void copy(E* to, const T* from, int64_t size) const {
    const int64_t readable = min(round_up(size, kElements<T, E>), input_end_ - from);
    for_each_vector<kElements<T, E>>(readable, [=](int64_t i, auto count) NNRT_INLINE_LAMBDA {
      store(to + i, load_elements<T, E>(from + i, count));
    });
  }

  NNRT_INLINE void pad(E* to, int64_t size) const {
    for (int64_t i = 0; i < size; i += kElements<T, E>) store(to + i, padding_);
  }

  NNRT_INLINE int32_t patch_sum(const E* patch) const {
    I32 acc{};
    for (int64_t run = 0; run < runs_; ++run) {
      for_each_vector<kElements<T, E>>(run_length_, [&](int64_t i, auto count) NNRT_INLINE_LAMBDA {
        const auto elements = load<Vector<E>>(patch + run_starts_[run] + i, count);
        acc = dot(acc, elements, splat<Vector<Weight<T>>>(1));
      });
    }
    return sum_lanes(acc);
  }

  const Window window_;
  const int64_t channels_, pixel_stride_;
  const int64_t runs_, run_length_, run_size_;
  const int64_t height_, width_;  // Padded image size, as far as any patch reads.
  const int64_t max_pixels_;
  const int32_t weight_offset_;
  const Vector<E> padding_;
  const Strategy strategy_;
  const int64_t max_lines_;
  int64_t *const starts_, *const run_starts_;
  int64_t* const image_runs_;  // The offsets of a patch's runs in the image that it is read from.
  int32_t* const corrections_;
  E* const copies_;

  const T *input_, *input_end_;
  Range staged_;
  int64_t end_line_;
};

}  // namespace nnrt::NNRT_ISA
