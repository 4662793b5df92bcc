// Float convolution with too few output channels to fill a vector, such as a segmentation head.
// Each output is a dot product, vectorized along its patch. A work item is a block of output
// pixels.
#include "kernels/convolution/im2col.h"
#include "kernels/elementwise/post_op_chain.h"
#include "kernels/reduction/axis_reduce.h"

namespace nnrt::NNRT_ISA {
namespace {

NNRT_STRUCT(Arguments,
  const void *input, *filter, *bias;  // The filter is [output channels, taps, input channels].
  void* output;
  Window window;
  int64_t input_channels, output_channels, output_stride;
  RequantParams requant;
  PostOpChain chain;
);

constexpr int64_t kBlockPixels = 128;
constexpr int kHeight = min(kLanes, 8);  // Pixels that share each load of the weights.

template <class T>
Im2col<T> im2col_for(const Arguments& a, BumpAllocator& allocator) {
  const WindowAxis &y = a.window.y, &x = a.window.x;
  const int64_t runs = y.taps * (x.dilation == 1 ? 1 : x.taps);
  const int64_t pixels = min(kBlockPixels, output_pixels(a.window));
  return {a.window, a.input_channels, a.input_channels, runs, pixels, a.requant, allocator};
}

inline int64_t depth_of(const Arguments& a) {
  return a.window.y.taps * a.window.x.taps * a.input_channels;
}

template <class T>
Work measure(const Arguments& a) {
  BumpAllocator allocator(nullptr);
  im2col_for<T>(a, allocator);
  const int64_t pixels = output_pixels(a.window);
  return {divide_up(pixels, kBlockPixels),
          min(pixels, kBlockPixels) * a.output_channels * (depth_of(a) / kLanes / 2 + 2),
          allocator.used()};
}

// The dot products of `weights` with the patches from row `first` on, in the first kHeight lanes.
template <class T>
NNRT_INLINE F32 dot_products(const PatchRows<float>& rows, int64_t first, const T* weights) {
  F32 acc[kLanes] = {};
  const float* patches[kHeight];
  NNRT_UNROLL
  for (int row = 0; row < kHeight; ++row) patches[row] = rows[min(first + row, rows.count - 1)];
  rows.for_each_run(0, [&](int64_t begin, int64_t end) NNRT_INLINE_LAMBDA {
    for_each_vector(end - begin, [&](int64_t k, auto count) NNRT_INLINE_LAMBDA {
      const F32 factors = load_wide(weights + k, count);
      NNRT_UNROLL
      for (int row = 0; row < kHeight; ++row) {
        acc[row] = multiply_add(load<F32>(patches[row] + begin + k, count), factors, acc[row]);
      }
    });
    weights += end - begin;
  });
  return fold_rows<Sum, kLanes / 2>(acc, all_lanes<kLanes>());
}

template <class T>
void convolve(const Arguments& a, Range blocks, void* scratch) {
  BumpAllocator allocator(scratch);
  Im2col<T> im2col = im2col_for<T>(a, allocator);
  const int64_t end = min(blocks.end * kBlockPixels, output_pixels(a.window));
  const int64_t depth = depth_of(a), stride = a.output_stride;
  const FloatBounds bound(a.requant.low, a.requant.high);
  im2col.bind(static_cast<const T*>(a.input), end);
  for (int64_t pixel = blocks.begin * kBlockPixels; pixel < end; pixel += kBlockPixels) {
    const PatchRows<float> rows = im2col.rows(pixel, min(kBlockPixels, end - pixel));
    T* output = static_cast<T*>(a.output) + pixel * stride;
    for (int64_t row = 0; row < rows.count; row += kHeight) {
      const int count = static_cast<int>(min<int64_t>(rows.count - row, kHeight));
      for (int64_t channel = 0; channel < a.output_channels; ++channel) {
        const F32 bias = a.bias ? load_splat(static_cast<const T*>(a.bias) + channel) : F32{};
        const T* weights = static_cast<const T*>(a.filter) + channel * depth;
        T results[kLanes];
        store_narrow(results, bound(dot_products(rows, row, weights) + bias));
        for (int i = 0; i < count; ++i) output[(row + i) * stride + channel] = results[i];
      }
    }
    if (!a.chain.length) continue;
    apply_chain<T>(a.chain, {output, stride, a.output_channels}, {pixel, pixel + rows.count}, 0);
  }
}

NNRT_KERNEL(few_channels, Floats, measure<T>, convolve<T>);

}  // namespace
}  // namespace nnrt::NNRT_ISA
