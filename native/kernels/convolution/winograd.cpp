// Winograd convolution (Lavin and Gray, 2016) for 3x3 filters of stride 1, run as one GEMM per
// point of the transform. A work item is a block of tiles by one panel of output channels.
#include "kernels/convolution/im2col.h"
#include "kernels/convolution/winograd_transforms.h"
#include "kernels/elementwise/post_op_chain.h"

namespace nnrt::NNRT_ISA {
namespace {

// 8-bit layers use Winograd on instruction sets that multiply in int16 anyway.
#ifdef NNRT_HAS_BYTE_DOT
using WinogradTypes = Floats;
#else
using WinogradTypes = FloatsAndBytes;
#endif

// Prepacked layout: ChannelParams, a zero bias for the GEMMs, then weights by [panel, point].
template <class T, int Points>
struct WinogradWeights : PackedWeights<T> {
  ChannelParams<T>* zeros;

  WinogradWeights(const void* memory, int64_t channels, int64_t depth)
      : PackedWeights<T>(channels, depth) {
    BumpAllocator allocator(const_cast<void*>(memory));
    this->params = allocator.take<ChannelParams<T>>(this->vectors);
    zeros = allocator.take<ChannelParams<T>>(kMaxNR);
    this->weights = allocator.take<Vector<Weight<T>>>(Points * this->vectors * this->k_groups);
    this->bytes = allocator.used();
  }

  Vector<Weight<T>>* weights_of(int64_t panel, int point) const {
    return this->weights +
           (Points * this->first_vector(panel) + point * this->width(panel)) * this->k_groups;
  }
};

NNRT_STRUCT(Packing,
  const void* filter;  // Filter, [channels, 3, 3, depth].
  const void* bias;    // Null if the layer has no bias.
  const double* multipliers;
  void* result;
  int64_t channels, depth;
  RequantParams requant;
);

template <class T, class F>
Work measure_packing(const Packing& a) {
  const WinogradWeights<T, F::kSide * F::kSide> packed(nullptr, a.channels, a.depth);
  return {.items = 1, .result_bytes = packed.bytes};
}

template <class T, class F>
void pack(const Packing& a, Range) {
  constexpr int kSide = F::kSide, kPoints = kSide * kSide;
  const WinogradWeights<T, kPoints> packed(a.result, a.channels, a.depth);
  __builtin_memset(a.result, 0, packed.bytes);
  const auto weight = [&](int64_t channel, int tap, int64_t k) {
    const int64_t index = (min(channel, a.channels - 1) * 9 + tap) * a.depth + k;
    if constexpr (Byte<T>) {
      return load_weight(a.filter, index, a.requant);
    } else {
      return load_splat(static_cast<const T*>(a.filter) + index)[0] / F::kFilterGain;
    }
  };
  for (int64_t vector = 0, panel = 0; vector < packed.vectors; ++vector) {
    if (vector == packed.first_vector(panel + 1)) ++panel;
    using Bias = std::conditional_t<Byte<T>, int32_t, T>;
    const int64_t channel = vector * kLanes, width = packed.width(panel);
    const int lanes = static_cast<int>(min<int64_t>(a.channels - channel, kLanes));
    ChannelParams<T>& params = packed.params[vector];
    if (a.bias) params.bias = load_wide(static_cast<const Bias*>(a.bias) + channel, lanes);
    if constexpr (Byte<T>) {
      for (int i = 0; i < lanes; ++i) params.scales.set(i, a.multipliers[channel + i], a.requant);
    }
    auto* first = packed.weights_of(panel, 0) + vector - packed.first_vector(panel);
    for (int64_t k = 0; k < a.depth; ++k) {
      Wide<T> taps[3][3];
      for (int tap = 0; tap < 9; ++tap) {
        for (int i = 0; i < kLanes; ++i) taps[tap / 3][tap % 3][i] = weight(channel + i, tap, k);
      }
      const auto tap = [&](int y, int x) { return taps[y][x]; };
      transform_2d<3, kSide>(tap, F::kFilter, [&](int y, int x, Wide<T> point) {
        auto& weights = first[((y * kSide + x) * packed.k_groups + k / KR<T>)*width];
        for (int i = 0; i < kLanes; ++i) weights[i * KR<T> + k % KR<T>] = point[i];
      });
    }
  }
}

NNRT_STRUCT(Arguments,
  const void* input;
  const void* weights;  // Prepacked by pack_winograd.
  void* output;
  Window window;
  int64_t input_channels, output_channels, output_stride;
  RequantParams requant;
  PostOpChain chain;  // Floats only.
);

template <class T, class F>
class Winograd {
  static constexpr int kTile = F::kSide - 2, kSide = F::kSide, kPoints = kSide * kSide;

 public:
  Winograd(const Arguments& a, void* scratch)
      : a_(a),
        packed_(a.weights, a.output_channels, a.input_channels),
        tiling_{a.window.batches, tile_axis(a.window.y), tile_axis(a.window.x)},
        tiles_(output_pixels(tiling_)),
        block_(tiles_per_block()),
        stride_(round_up(a.input_channels, kElements<T>)),
        // Planes are padded by a cache line so that the points map to different cache sets.
        plane_(block_ * stride_ + 64 / sizeof(Element<T>)),
        allocator_(scratch),
        padding_(allocator_.take<T>(a.input_channels)),
        planes_(allocator_.take<Element<T>>(kPoints * plane_)),
        acc_(allocator_.take<Wide<T>>(kPoints * block_ * kMaxNR)) {}

  Work work() const {
    const int64_t vectors = kPoints * block_ * packed_.vectors / packed_.panels;
    return {.items = divide_up(tiles_, block_) * packed_.panels,
            .cycles_per_item = vectors * (packed_.k_groups / 2 + 3),
            .scratch_bytes = allocator_.used()};
  }

  void run(Range items) const {
    __builtin_memset(padding_, a_.requant.input_zero_point, a_.input_channels * sizeof(T));
    for_each_outer(items, packed_.panels, [&](int64_t block, Range panels) {
      const Pixel first(tiling_, block * block_);
      const int64_t count = min(block_, tiles_ - block * block_);
      transform_inputs(first, count);
      for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
        with_constant<kMaxNR>(packed_.width(panel),
                              [&]<int Vectors>() { multiply<Vectors>(panel, count); });
        finish(panel, first, count);
      }
      if constexpr (Floating<T>) {
        if (a_.chain.length) apply_post_ops(first, count, panels);
      }
    });
  }

 private:
  // Describes the Winograd input tiles along an axis as a sliding window.
  static WindowAxis tile_axis(const WindowAxis& axis) {
    return {axis.input, divide_up(axis.output, kTile), kSide, kTile, 1, axis.padding};
  }

  // Layers with few channels use small blocks to stay in L1; larger blocks amortize weight loads.
  int64_t tiles_per_block() const {
    const int64_t wanted = kMRMultiple / (packed_.k_groups <= 16 && NR == 2 ? 2 : 1);
    return min(round_up(divide_up(tiles_, max<int64_t>(tiles_ / wanted, 1)), MR), tiles_);
  }

  [[gnu::noinline]] void transform_inputs(Pixel tile, int64_t count) const {
    const WindowAxis y = tiling_.y, x = tiling_.x;
    const int64_t channels = a_.input_channels, plane = plane_;
    // The input zero point cancels in every transformed point but [1][1], a sum of four pixels.
    const auto four_zeros = splat<Vector<Element<T>>>(4 * a_.requant.input_zero_point);
    for (int64_t row = 0; row < count; ++row, tile.advance(tiling_)) {
      const int64_t top = input_index(y, tile.y, 0), left = input_index(x, tile.x, 0);
      const T* corner = static_cast<const T*>(a_.input) +
                        ((tile.batch * y.input + top) * x.input + left) * channels;
      const auto transform = [&](auto pixel_at) NNRT_INLINE_LAMBDA {
        for_each_vector<kElements<T>>(channels, [&](int64_t k, auto lanes) NNRT_INLINE_LAMBDA {
          Element<T>* to = planes_ + row * stride_ + k;
          transform_2d<kSide, kSide>(
              [&](int i, int j)
                  NNRT_INLINE_LAMBDA { return load_elements(pixel_at(i, j) + k, lanes); },
              F::kInput,
              [&](int i, int j, Vector<Element<T>> point) NNRT_INLINE_LAMBDA {
                if (Byte<T> && i == 1 && j == 1) point -= four_zeros;
                store(to + (i * kSide + j) * plane, point);
              });
        });
      };
      const auto inside = [&](int i, int j) { return corner + (i * x.input + j) * channels; };
      if (top >= 0 && top + kSide <= y.input && left >= 0 && left + kSide <= x.input) {
        transform(inside);
      } else {
        transform([&](int i, int j) {
          return is_inside(y, top + i) && is_inside(x, left + j) ? inside(i, j) : padding_;
        });
      }
    }
  }

  // Runs one GEMM per Winograd point. The accumulators are laid out [tile, vector, point].
  template <int Vectors>
  void multiply(int64_t panel, int64_t count) const {
    for (int point = 0; point < kPoints; ++point) {
      const auto sink = [to = acc_ + point](int64_t first, auto& acc) NNRT_INLINE_LAMBDA {
        for_each_acc(acc, [&](int row, int vector, Wide<T> sum) NNRT_INLINE_LAMBDA {
          to[((first + row) * Vectors + vector) * kPoints] = sum;
        });
      };
      const Panel<T> weights = {packed_.zeros, packed_.weights_of(panel, point), packed_.k_groups};
      gemm_microkernel<Vectors>(Rows<T>{planes_ + point * plane_, stride_, count, nullptr}, weights,
                                sink);
    }
  }

  // The outputs of one tile, for one vector of channels.
  struct OutputTile {
    T* corner;
    int64_t stride, line;
    int rows, columns;  // Those inside the image.

    NNRT_INLINE void for_each(auto body) const {
      NNRT_UNROLL
      for (int i = 0; i < kTile * kTile; ++i) {
        const int y = i / kTile, x = i % kTile;
        if (y < rows && x < columns) [[likely]]
          body(i, corner + y * line + x * stride);
      }
    }
  };

  void finish(int64_t panel, const Pixel& first, int64_t count) const {
    for (int64_t part = 0, width = packed_.width(panel); part < width; ++part) {
      const int64_t vector = packed_.first_vector(panel) + part;
      const ChannelParams<T>& params = packed_.params[vector];
      const auto put_all = [&](auto put_tile) NNRT_INLINE_LAMBDA {
        transform_outputs(acc_ + part * kPoints, width * kPoints, first, count, vector, put_tile);
      };
      const Wide<T> bias = params.bias;
      if constexpr (Byte<T>) {
        with_requant<false>(a_.requant, [&]<class Requant>() {
          put_all([bias, rule = Requant(params.scales), bound = ByteClamp<T>(a_.requant)](
                      const I32* acc, auto lanes, OutputTile tile) NNRT_INLINE_LAMBDA {
            const auto scaled = [&](int i)
                                    NNRT_INLINE_LAMBDA { return rule((acc[i] >> 2) + bias); };
            const ByteSlices<4> bytes = bound(scaled(0), scaled(1), scaled(2), scaled(3));
            tile.for_each([&](int i, T* to) NNRT_INLINE_LAMBDA { store(to, bytes[i], lanes); });
          });
        });
      } else {
        put_all([bias, bound = FloatBounds(a_.requant.low, a_.requant.high)](
                    const F32* acc, auto lanes, OutputTile tile) NNRT_INLINE_LAMBDA {
          tile.for_each([&](int i, T* to)
                            NNRT_INLINE_LAMBDA { store_narrow(to, bound(acc[i] + bias), lanes); });
        });
      }
    }
  }

  template <class PutTile>
  [[gnu::noinline]] void transform_outputs(const Wide<T>* acc, int64_t step, Pixel tile,
                                           int64_t count, int64_t vector,
                                           const PutTile put_tile) const {
    const Window tiling = tiling_;
    const int64_t height = a_.window.y.output, width = a_.window.x.output;
    const int64_t stride = a_.output_stride;
    T* const output = static_cast<T*>(a_.output) + vector * kLanes;
    const int64_t channels = min<int64_t>(a_.output_channels - vector * kLanes, kLanes);
    for_each_vector(channels, [&](int64_t, auto lanes) NNRT_INLINE_LAMBDA {
      for (; count > 0; --count, tile.advance(tiling), acc += step) {
        Wide<T> results[kTile * kTile];
        transform_2d<kSide, kTile>(
            [&](int i, int j) NNRT_INLINE_LAMBDA { return acc[i * kSide + j]; }, F::kOutput,
            [&](int i, int j, Wide<T> sum) NNRT_INLINE_LAMBDA { results[i * kTile + j] = sum; });
        const int64_t y = kTile * tile.y, x = kTile * tile.x;
        put_tile(results, lanes,
                 {output + ((tile.batch * height + y) * width + x) * stride, stride, width * stride,
                  static_cast<int>(min<int64_t>(height - y, kTile)),
                  static_cast<int>(min<int64_t>(width - x, kTile))});
      }
    });
  }

  // Applies the post-ops to each stretch of an output line that the block's tiles cover.
  void apply_post_ops(Pixel tile, int64_t count, Range panels) const {
    const int64_t height = a_.window.y.output, width = a_.window.x.output;
    const int64_t channel = packed_.first_vector(panels.begin) * kLanes;
    const int64_t channels =
        min(packed_.first_vector(panels.end) * kLanes, a_.output_channels) - channel;
    while (count > 0) {
      const int64_t tiles = min(count, tiling_.x.output - tile.x), x = kTile * tile.x;
      for (int64_t y = kTile * tile.y; y < min(kTile * (tile.y + 1), height); ++y) {
        const int64_t pixel = (tile.batch * height + y) * width + x;
        T* first = static_cast<T*>(a_.output) + pixel * a_.output_stride + channel;
        apply_chain<T>(a_.chain, {first, a_.output_stride, channels},
                       {pixel, pixel + min(kTile * tiles, width - x)}, channel);
      }
      count -= tiles;
      tile.x += tiles - 1;
      tile.advance(tiling_);
    }
  }

  const Arguments& a_;
  const WinogradWeights<T, kPoints> packed_;
  const Window tiling_;
  const int64_t tiles_, block_, stride_, plane_;
  BumpAllocator allocator_;
  T* const padding_;
  Element<T>* const planes_;  // Transformed input, [point, tile, channel].
  Wide<T>* const acc_;
};

template <class T, class F>
Work measure(const Arguments& a) {
  return Winograd<T, F>(a, nullptr).work();
}

template <class T, class F>
void convolve(const Arguments& a, Range items, void* scratch) {
  Winograd<T, F>(a, scratch).run(items);
}

NNRT_KERNEL(pack_winograd, WinogradTypes, measure_packing<T, F2x2>, pack<T, F2x2>);
NNRT_KERNEL(winograd, WinogradTypes, measure<T, F2x2>, convolve<T, F2x2>);
NNRT_KERNEL(pack_winograd_4x4, Floats, measure_packing<T, F4x4>, pack<T, F4x4>);
NNRT_KERNEL(winograd_4x4, Floats, measure<T, F4x4>, convolve<T, F4x4>);

}  // namespace
}  // namespace nnrt::NNRT_ISA
