// Depthwise convolution. Each thread computes Count channels of kStrip pixels in each of Rows rows.
// Consecutive threads take the next channels, then the next rows, so they share most input rows.
#include "cuda/common/fast_divide.h"
#include "cuda/common/vector_access.h"
#include "cuda/common/words.h"
#include "cuda/elementwise/post_op_chain.h"
#include "cuda/gemm/layer.h"

namespace nnrt::cuda {

// Prepacked depthwise weights: [taps, channels], padded to a multiple of 8 elements, then one
// ChannelParams per channel. launchers/depthwise.py computes the size.
template <class T>
struct DepthwiseWeights {
  using Weight = Wide<T>;  // Widened, and without the zero point, to spare the kernel that work.
  Weight* taps;
  ChannelParams<T>* params;

  NNRT_INLINE DepthwiseWeights(const void* memory, int64_t size)
      : taps(static_cast<Weight*>(const_cast<void*>(memory))),
        params(params_after<T>(taps, round_up(size, 8))) {}
};

NNRT_INLINE int32_t subtract_zero_point(int8_t value, bool is_signed, int32_t zero_point) {
  return (value ^ static_cast<int8_t>(sign_mask(is_signed))) - zero_point;
}

NNRT_ARGUMENTS(PackArgs, pack_depthwise_float32);

// Prepacks a [taps, channels] filter into DepthwiseWeights, with one thread per weight.
template <class T>
void pack_depthwise(const PackArgs& a) {
  const DepthwiseWeights<T> packed(a.result, a.taps * a.channels);
  const int64_t i = thread_index();
  if (i >= a.taps * a.channels) return;
  const T weight = static_cast<const T*>(a.filter)[i];
  if constexpr (kQuantized<T>) {
    packed.taps[i] =
        subtract_zero_point(weight, a.requant.filter_is_signed, a.requant.filter_zero_point);
  } else {
    packed.taps[i] = widen(weight);
  }
  if (i < a.channels) packed.params[i] = channel_params<T>(a, i);
}

NNRT_ARGUMENTS(DepthwiseParams, depthwise_float32);
NNRT_STRUCT(DepthwiseArgs,
  DepthwiseParams layer;
  uint32_t threads;
  Divisor packs, height, strips;
  int32_t input_is_signed;
);

constexpr int kStrip = 4;
constexpr int kGenericWindow = 0;

template <class T, int Count, int Rows>
class OutputStrip {
 public:
  NNRT_INLINE OutputStrip(const DepthwiseArgs& a, uint32_t batch, uint32_t y, uint32_t x,
                          uint32_t channel)
      : a_(a),
        window_(a.layer.window),
        packed_(a.layer.weights, window_.y.taps * window_.x.taps * a.layer.channels),
        input_(static_cast<const char*>(a.layer.input) + channel * sizeof(T)),
        batch_(batch),
        y_(y),
        x_(x),
        channel_(channel) {
    NNRT_UNROLL
    for (int c = 0; c < Count; ++c) {
      const Wide<T> bias = packed_.params[channel + c].bias;
      NNRT_UNROLL
      for (int i = 0; i < Rows * kStrip; ++i) acc_[i].at[c] = bias;
    }
  }

  // Accumulates an undilated Taps x Taps window. Each input pixel is loaded and converted once for
  // the whole strip, and its address is a constant stride from the row's first.
  template <int Taps, int Stride>
  NNRT_INLINE void convolve_square() {
    constexpr int kColumns = (kStrip - 1) * Stride + Taps;
    const uint32_t top = window_start(window_.y, y_), left = window_start(window_.x, x_);
    const bool has_all_columns =
        is_inside(window_.x, left) && is_inside(window_.x, left + kColumns - 1);
    const uint32_t pixel_bytes = a_.layer.channels * sizeof(T);
    const int64_t line_bytes = window_.x.input * pixel_bytes;
    Values weights[Taps * Taps];
    NNRT_UNROLL
    for (int tap = 0; tap < Taps * Taps; ++tap) weights[tap] = weights_at(tap);
    const char* line = input_ +
                       (batch_ * window_.y.input + static_cast<int32_t>(top)) * line_bytes +
                       int64_t{static_cast<int32_t>(left)} * pixel_bytes;
    NNRT_UNROLL
    for (int row = 0; row < (Rows - 1) * Stride + Taps; ++row, line += line_bytes) {
      if (!kQuantized<T> && !is_inside(window_.y, top + row)) continue;
      Raw pixels[kColumns];
      if (has_all_columns && is_inside(window_.y, top + row)) {
        NNRT_UNROLL
        for (int i = 0; i < kColumns; ++i) {
          pixels[i] = *reinterpret_cast<const Raw*>(line + uint64_t{pixel_bytes} * i);
        }
      } else {
        NNRT_UNROLL
        for (int i = 0; i < kColumns; ++i) {
          pixels[i] = load(line + uint64_t{pixel_bytes} * i, top + row, left + i);
        }
      }
      NNRT_UNROLL
      for (int column = 0; column < kColumns; ++column) {
        const Values pixel = unpack(pixels[column]);
        NNRT_UNROLL
        for (int i = 0; i < Rows * kStrip; ++i) {
          const int tap_y = row - i / kStrip * Stride, tap_x = column - i % kStrip * Stride;
          if (tap_y < 0 || tap_y >= Taps || tap_x < 0 || tap_x >= Taps) continue;
          mac(acc_[i], pixel, weights[tap_y * Taps + tap_x]);
        }
      }
    }
  }

  NNRT_INLINE void convolve_generic() {
#pragma unroll 1
    for (uint32_t tap_y = 0; tap_y < window_.y.taps; ++tap_y) {
      const uint32_t y = window_start(window_.y, y_) + tap_offset(window_.y, tap_y);
#pragma unroll 1
      for (uint32_t tap_x = 0; tap_x < window_.x.taps; ++tap_x) {
        const Values weights = weights_at(tap_y * window_.x.taps + tap_x);
        NNRT_UNROLL
        for (int i = 0; i < kStrip; ++i) {
          const uint32_t x = window_start(window_.x, x_ + i) + tap_offset(window_.x, tap_x);
          const uint32_t pixel =
              (batch_ * uint32_t(window_.y.input) + y) * uint32_t(window_.x.input) + x;
          const char* source = input_ + uint64_t{pixel} * uint32_t(a_.layer.channels * sizeof(T));
          mac(acc_[i], unpack(load(source, y, x)), weights);
        }
      }
    }
  }

  NNRT_INLINE void store() const {
    ChannelParams<T> params[Count];
    NNRT_UNROLL
    for (int c = 0; c < Count; ++c) params[c] = packed_.params[channel_ + c];
    const int64_t first = (batch_ * window_.y.output + y_) * window_.x.output + x_;
    const uint32_t width = window_.x.output, channels = a_.layer.channels;
    const uint32_t rows = window_.y.output - y_, columns = width - x_;
    T* output = static_cast<T*>(a_.layer.output) + first * channels + channel_;
    const auto is_output = [&](int i) { return i / kStrip < rows && i % kStrip < columns; };
    const auto pixel = [&](int i) { return i / kStrip * width + i % kStrip; };
    NNRT_UNROLL
    for (int i = 0; i < Rows * kStrip; ++i) {
      Pack<T, Count> results;
      NNRT_UNROLL
      for (int c = 0; c < Count; ++c) {
        results.at[c] = epilogue(acc_[i].at[c], params[c], a_.layer.requant);
      }
      if (is_output(i)) store_vector(output + uint64_t{pixel(i)} * channels, results);
    }
    if constexpr (kFloating<T>) {
      // The post-ops read the strip back, since unrolling them would take many more registers.
#pragma unroll 1
      for (int i = 0; a_.layer.chain.length && i < Rows * kStrip; ++i) {
        if (!is_output(i)) continue;
        T* values = output + uint64_t{pixel(i)} * channels;
        store_vector(values, apply_chain(a_.layer.chain, load_pack<Count>(values), first + pixel(i),
                                         channel_));
      }
    }
  }

 private:
  using Values = Pack<Wide<T>, Count>;

  // Pixels stay packed in one word, so all the loads of a row are issued before any is awaited.
  using Raw = Word<Count * sizeof(T)>;

  NNRT_INLINE Raw load(const char* source, uint32_t y, uint32_t x) const {
    Raw raw{};
    if constexpr (kQuantized<T>) {
      const uint32_t word = padding_word(a_.layer.requant, a_.input_is_signed);
      memcpy(&raw, &word, sizeof raw);
    }
    if (is_inside(window_.y, y) & is_inside(window_.x, x)) {
      raw = *reinterpret_cast<const Raw*>(source);
    }
    return raw;
  }

  NNRT_INLINE Values unpack(Raw word) const {
    const int32_t zero_point = a_.layer.requant.input_zero_point;
    Pack<T, Count> raw;
    memcpy(&raw, &word, sizeof raw);
    Values values;
    NNRT_UNROLL
    for (int c = 0; c < Count; ++c) {
      if constexpr (kQuantized<T>) {
        values.at[c] = subtract_zero_point(raw.at[c], a_.input_is_signed, zero_point);
      } else {
        values.at[c] = widen(raw.at[c]);
      }
    }
    return values;
  }

  NNRT_INLINE Values weights_at(uint32_t tap) const {
    return load_pack<Count>(packed_.taps + channel_ + uint64_t{tap} * uint32_t(a_.layer.channels));
  }

  NNRT_INLINE static void mac(Values& acc, const Values& pixel, const Values& weights) {
    NNRT_UNROLL
    for (int c = 0; c < Count; ++c) {
      if constexpr (kQuantized<T>) {
        acc.at[c] += pixel.at[c] * weights.at[c];
      } else {
        acc.at[c] = fmaf(pixel.at[c], weights.at[c], acc.at[c]);
      }
    }
  }

  const DepthwiseArgs& a_;
  const Window& window_;
  const DepthwiseWeights<T> packed_;
  const char* const input_;
  const uint32_t batch_, y_, x_, channel_;
  Values acc_[Rows * kStrip];
};

template <class T, int Count, int Taps, int Stride, int Rows>
void depthwise(const DepthwiseArgs& a) {
  if (thread_index() >= a.threads) return;
  const auto [rest, pack] = divmod32(thread_index(), a.packs);
  const auto [column, y] = divmod32(rest, a.height);
  const auto [batch, strip_x] = divmod32(column, a.strips);
  OutputStrip<T, Count, Rows> strip(a, batch, y * Rows, strip_x * kStrip, pack * Count);
  if constexpr (Taps == kGenericWindow) {
    strip.convolve_generic();
  } else {
    strip.template convolve_square<Taps, Stride>();
  }
  strip.store();
}

}  // namespace nnrt::cuda
