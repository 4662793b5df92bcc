// Hybrid convolutions of a dynamically quantized image: im2col for the GEMM, and depthwise layers.
// A work item is one output pixel.
#include "kernels/common/window.h"
#include "portable/dynamic_quantization.h"

namespace nnrt::NNRT_ISA {
namespace {

// The result of quantize_input on the lines of a batch of NHWC images.
NNRT_SHARED_STRUCT(QuantizedImage,
  const int8_t* elements;
  const void* params;  // InputBlock, one per line.
  int64_t channels;    // Elements per pixel.
  Window window;
);

// Calls body(output pixel index, its position, the parameters of its image).
NNRT_INLINE void for_each_pixel(const QuantizedImage& image, Range pixels, auto body) {
  Pixel pixel(image.window, pixels.begin);
  for (int64_t index = pixels.begin; index < pixels.end; ++index, pixel.advance(image.window)) {
    body(index, pixel,
         static_cast<const InputBlock*>(image.params)[pixel.batch * image.window.y.input]);
  }
}

// Calls body(tap, the input pixel's elements) for each tap, with null in the padding. With a `run`
// of more than 1, only the first of each run of that many taps in a row is visited.
NNRT_INLINE void for_each_tap(const QuantizedImage& image, const Pixel& pixel, int64_t run,
                              auto body) {
  const WindowAxis &y = image.window.y, &x = image.window.x;
  for (int64_t row = 0, tap = 0; row < y.taps; ++row) {
    const int64_t line = input_index(y, pixel.y, row);
    for (int64_t column = 0; column < x.taps; column += run, tap += run) {
      const int64_t at = input_index(x, pixel.x, column);
      const int64_t offset = ((pixel.batch * y.input + line) * x.input + at) * image.channels;
      body(tap, is_inside(y, line) && is_inside(x, at) ? image.elements + offset : nullptr);
    }
  }
}

template <class Arguments>
Work measure(const Arguments& a) {
  const Window& window = a.image.window;
  return {.items = output_pixels(window),
          .cycles_per_item = window.y.taps * window.x.taps * (4 + a.image.channels / 8)};
}

NNRT_STRUCT(Im2colArguments,
  QuantizedImage image;
  int8_t* patches;  // [pixels, stride], zero-padded.
  void* params;     // InputBlock, one per patch.
  int64_t channels, stride;  // The channels of one group, and the padded length of a patch.
);

void im2col(const Im2colArguments& arguments, Range pixels) {
  const Im2colArguments a = arguments;
  const WindowAxis& x = a.image.window.x;
  const int64_t depth = a.image.window.y.taps * x.taps * a.channels;
  // Short copies are far cheaper as whole vectors, wherever the overshoot stays in bounds.
  constexpr int64_t kWidth = sizeof(I8);
  const int64_t input_pixels = a.image.window.batches * a.image.window.y.input * x.input;
  const int8_t* input_end = a.image.elements + (input_pixels - 1) * a.image.channels + a.channels;
  for_each_pixel(a.image, pixels, [&](int64_t index, const Pixel& pixel, InputBlock params) {
    int8_t* patch = a.patches + index * a.stride;
    const bool has_room = (pixels.end - 1 - index) * a.stride >= kWidth;
    const I8 padding = splat<I8>(static_cast<int8_t>(params.zero_point));
    const bool is_one_run = x.dilation == 1 && a.channels == a.image.channels &&
                            is_inside(x, input_index(x, pixel.x, 0)) &&
                            is_inside(x, input_index(x, pixel.x, x.taps - 1));
    const int64_t run = is_one_run ? x.taps : 1, whole = round_up(run * a.channels, kWidth);
    for_each_tap(a.image, pixel, run, [&](int64_t tap, const int8_t* from) NNRT_INLINE_LAMBDA {
      const int64_t size =
          has_room && (!from || input_end - from >= whole) ? whole : run * a.channels;
      for_each_vector<kWidth>(size, [&](int64_t i, auto count) NNRT_INLINE_LAMBDA {
        store(patch + tap * a.channels + i, from ? load<I8>(from + i, count) : padding, count);
      });
    });
    has_room ? store(patch + depth, I8{}) : store(patch + depth, I8{}, a.stride - depth);
  });
  // The sums have a loop of their own, since loads would stall on the stores just before them.
  for_each_pixel(a.image, pixels, [&](int64_t index, const Pixel&, InputBlock params) {
    I32 sums{};
    for_each_vector<2 * kLanes>(a.stride, [&](int64_t i, auto count) NNRT_INLINE_LAMBDA {
      const auto bytes = load<Vector<int8_t, 2 * kLanes>>(a.patches + index * a.stride + i, count);
      sums = dot(sums, widen(bytes), splat<I16>(1));
    });
    params.sum = sum_lanes(sums);
    static_cast<InputBlock*>(a.params)[index] = params;
  });
}

NNRT_STRUCT(DepthwiseArguments,
  QuantizedImage image;
  const int32_t* weights;  // [taps, channels], minus their zero points.
  const float *scales, *bias;
  float* output;
  int32_t scale_last;
  float low, high;
);

// A tap that lies inside the image.
struct Tap {
  const int8_t* inputs;
  const int32_t* weights;
};

Work measure_depthwise(const DepthwiseArguments& a) {
  Work work = measure(a);
  work.scratch_bytes = a.image.window.y.taps * a.image.window.x.taps * sizeof(Tap);
  return work;
}

void depthwise(const DepthwiseArguments& arguments, Range pixels, void* scratch) {
  const DepthwiseArguments a = arguments;
  const int64_t channels = a.image.channels;
  for_each_pixel(a.image, pixels, [&](int64_t index, const Pixel& pixel, InputBlock params) {
    Tap *const taps = static_cast<Tap*>(scratch), *end = taps;
    for_each_tap(a.image, pixel, 1, [&](int64_t tap, const int8_t* from) NNRT_INLINE_LAMBDA {
      if (from) *end++ = {from, a.weights + tap * channels};
    });
    const float first = a.scale_last ? 1 : params.scale, last = a.scale_last ? params.scale : 1;
    const auto convolve = [&]<int Vectors>(int64_t channel, auto count) NNRT_INLINE_LAMBDA {
      I32 sums[Vectors] = {};
      for (const Tap* tap = taps; tap != end; ++tap) {
        NNRT_UNROLL
        for (int v = 0; v < Vectors; ++v) {
          // With the weight's upper half cleared, the int16 dot product is a single product.
          const int64_t i = channel + v * kLanes;
          const I32 weights = load<I32>(tap->weights + i, count) & 0xffff;
          const I32 inputs = load_wide(tap->inputs + i, count) - params.zero_point;
          sums[v] = dot(sums[v], I16(inputs), I16(weights));
        }
      }
      NNRT_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        const int64_t i = channel + v * kLanes;
        const F32 bias = a.bias ? load<F32>(a.bias + i, count) : F32{};
        const F32 results =
            convert<F32>(sums[v]) * (load<F32>(a.scales + i, count) * first) * last + bias;
        store(a.output + index * channels + i,
              clamp(results, splat<F32>(a.low), splat<F32>(a.high)), count);
      }
    };
    int64_t done = 0;
    for (; done + 4 * kLanes <= channels; done += 4 * kLanes) convolve.operator()<4>(done, Whole{});
    for_each_vector(channels - done, [&](int64_t i, auto count) NNRT_INLINE_LAMBDA {
      convolve.operator()<1>(done + i, count);
    });
  });
}

NNRT_KERNEL(hybrid_im2col, Untyped, measure<Im2colArguments>, im2col);
NNRT_KERNEL(hybrid_depthwise, Untyped, measure_depthwise, depthwise);

}  // namespace
}  // namespace nnrt::NNRT_ISA
