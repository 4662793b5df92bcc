// Broadcasting binary arithmetic on quantized tensors.
#include "kernels/common/fixed_point.h"
#include "kernels/elementwise/broadcast.h"
#include "kernels/elementwise/fitted_sum.h"
#include "simd/math.h"

namespace nnrt::NNRT_ISA {
namespace {

NNRT_STRUCT(Arguments,
  Operands operands;
  double a_multiplier, b_multiplier, output_multiplier;
  int32_t a_zero_point, b_zero_point, output_zero_point;
  int32_t low, high;
  int32_t rounds_once;  // Whether the inputs of a sum are rescaled with a single rounding.
);

// Subtracts the input zero points, applies `combine`, clamps, and adds the output zero point.
template <class T, class Combine>
NNRT_INLINE void combine_quantized(const Arguments& arguments, Range elements, Combine combine) {
  const I32 a_zero = splat<I32>(arguments.a_zero_point);
  const I32 b_zero = splat<I32>(arguments.b_zero_point);
  if constexpr (Byte<T>) {
    const ByteClamp<T> bound(arguments.output_zero_point, arguments.low, arguments.high);
    combine_bytes<T>(arguments.operands, elements, [=](const T* a, const T* b) NNRT_INLINE_LAMBDA {
      const auto part = [&](int i) NNRT_INLINE_LAMBDA {
        return combine(load_wide(a + i * kLanes) - a_zero, load_wide(b + i * kLanes) - b_zero);
      };
      return bound(part(0), part(1), part(2), part(3));
    });
  } else {
    const I32 zero = splat<I32>(arguments.output_zero_point);
    const I32 low = arguments.low - zero, high = arguments.high - zero;
    combine_elements<T, T, T>(arguments.operands, elements, [=](I32 a, I32 b) NNRT_INLINE_LAMBDA {
      return clamp(combine(a - a_zero, b - b_zero), low, high) + zero;
    });
  }
}

// Calls body.operator()<Scaler>() with the cheapest scaler that is exact for both multipliers.
template <class T>
NNRT_INLINE void with_scaler([[maybe_unused]] double first, [[maybe_unused]] double second,
                             auto body) {
#ifdef NNRT_HAS_ROUNDING_DOWN
  if constexpr (Byte<T>) {
    if (min(first, second) > FmaScaler::kMinMultiplier && max(first, second) < 3.99) {
      return body.template operator()<FmaScaler>();
    }
  }
#endif
  body.template operator()<Q31Scaler>();
}

// Rescales an input of a quantized add to the common scale, with Bits fraction bits. The multiplier
// is at most 1/2, and exactly 1/2 for the input with the larger scale.
template <int Bits>
struct AddendRescale {
  Q31Scaler scaler;
  bool is_half;

  AddendRescale(double multiplier, bool rounds_once)
      : scaler(Q31Scaler::uniform(to_fixed_point(multiplier), rounds_once ? kSingle : kGemmlowp)),
        is_half(multiplier == 0.5) {}
  NNRT_INLINE I32 operator()(I32 value) const {
    return is_half ? value << (Bits - 1) : scaler.reduce(value << (scaler.left_shift + Bits));
  }
};

template <class T, int SignOfB>
void sum(const Arguments& arguments, Range elements) {
  const AddendRescale<Byte<T> ? 20 : 15> rescale_a(arguments.a_multiplier, arguments.rounds_once),
      rescale_b(arguments.b_multiplier, arguments.rounds_once);
  const Q31Scaler to_output = Q31Scaler::uniform(arguments.output_multiplier);
  const bool shifts_left = to_output.left_shift[0] > 0;
  combine_quantized<T>(arguments, elements, [=](I32 a, I32 b) NNRT_INLINE_LAMBDA {
    const I32 total = rescale_a(a) + SignOfB * rescale_b(b);
    return to_output.reduce(shifts_left ? to_output.pre_shift(total) : total);
  });
}

template <class T, Rounding Mode>
void multiply(const Arguments& arguments, Range elements) {
  const double multiplier = arguments.output_multiplier;
  with_scaler<T>(multiplier, multiplier, [&]<class Scaler>() {
    const Scaler to_output = Scaler::uniform(to_fixed_point(multiplier), Mode);
    [[maybe_unused]] const typename Scaler::FpMode mode;
    combine_quantized<T>(arguments, elements,
                         [=](I32 a, I32 b) NNRT_INLINE_LAMBDA { return to_output(a * b); });
  });
}

template <class T>
void prelu(const Arguments& arguments, Range elements) {
  with_scaler<T>(arguments.a_multiplier, arguments.output_multiplier, [&]<class Scaler>() {
    const Scaler scale_a = Scaler::uniform(to_fixed_point(arguments.a_multiplier), kGemmlowp);
    const Scaler scale_product =
        Scaler::uniform(to_fixed_point(arguments.output_multiplier), kGemmlowp);
    [[maybe_unused]] const typename Scaler::FpMode mode;
    combine_quantized<T>(arguments, elements, [=](I32 a, I32 b) NNRT_INLINE_LAMBDA {
      return a < 0 ? scale_product(a * b) : scale_a(a);
    });
  });
}

NNRT_INLINE I32 round_to_even(F32 values) {
  return I32(clamp(values, splat<F32>(-512), splat<F32>(512)) + kRounder) -
         I32(splat<F32>(kRounder));
}

// ONNX semantics: dequantize, compute, quantize. The multipliers hold scales that cannot overflow.
template <class T, bool Multiplies>
void via_float(const Arguments& arguments, Range elements) {
  const F32 a_scale = splat<F32>(static_cast<float>(arguments.a_multiplier));
  const F32 b_scale = splat<F32>(static_cast<float>(arguments.b_multiplier));
  const F32 scale = splat<F32>(static_cast<float>(arguments.output_multiplier));
  combine_quantized<T>(arguments, elements, [=](I32 a, I32 b) NNRT_INLINE_LAMBDA {
    const F32 x = convert<F32>(a) * a_scale, y = convert<F32>(b) * b_scale;
    return round_to_even((Multiplies ? x * y : x + y) / scale);
  });
}

// A sum weighted by integers, then divided by a power of 2. The multipliers hold those integers.
template <class T, bool TiesAway>
void linear_sum(const Arguments& arguments, Range elements) {
  const int32_t a_weight = arguments.a_multiplier, b_weight = arguments.b_multiplier;
  const int32_t shift = arguments.output_multiplier, half = 1 << (shift - 1);
  combine_quantized<T>(arguments, elements, [=](I32 a, I32 b) NNRT_INLINE_LAMBDA {
    const I32 total = a * a_weight + b * b_weight;
    return (total + half + (TiesAway ? total >> 31 : I32{})) >> shift;
  });
}

// Two FMAs on the stored values. `output_multiplier` holds the constant term.
template <class T>
void fma_sum(const Arguments& arguments, Range elements) {
  const F32 a_ratio = splat<F32>(static_cast<float>(arguments.a_multiplier));
  const F32 b_ratio = splat<F32>(static_cast<float>(arguments.b_multiplier));
  const F32 offset = splat<F32>(static_cast<float>(arguments.output_multiplier));
  const I32 low = splat<I32>(arguments.low), high = splat<I32>(arguments.high);
  combine_elements<T, T, T>(arguments.operands, elements, [=](I32 a, I32 b) NNRT_INLINE_LAMBDA {
    const F32 partial = fused_multiply_add(convert<F32>(b), b_ratio, offset);
    return clamp(round_to_even(fused_multiply_add(convert<F32>(a), a_ratio, partial)), low, high);
  });
}

// A float32 product. `a_multiplier` holds the part of the zero point that is added before rounding.
template <class T, bool Fuses>
void float_product(const Arguments& arguments, Range elements) {
  const F32 ratio = splat<F32>(static_cast<float>(arguments.output_multiplier));
  const int32_t whole_offset = arguments.a_multiplier;
  const F32 offset = splat<F32>(whole_offset);
  combine_quantized<T>(arguments, elements, [=](I32 a, I32 b) NNRT_INLINE_LAMBDA {
    const F32 product = convert<F32>(a * b);
    const F32 value = Fuses ? fused_multiply_add(product, ratio, offset) : product * ratio + offset;
    return round_to_even(value) - whole_offset;
  });
}

NNRT_STRUCT(FitArguments,
  void* result;
  double a_ratio, b_ratio;  // The real weights of the stored inputs in the stored output.
  double a_multiplier, b_multiplier, output_multiplier;  // These and the rest are the sum's.
  int32_t a_zero_point, b_zero_point, output_zero_point;
  int32_t low, high;
  int32_t rounds_once;
);

Work measure_fit(const FitArguments&) {
  return {.items = 1, .scratch_bytes = 1 << 16, .result_bytes = sizeof(FittedSum)};
}

// Runs the kernel Sum on all pairs of inputs, and fits a linear function to its results.
template <class T, auto Sum>
KernelError fit(const FitArguments& a, Range, void* scratch) {
  T values[256];
  for (int i = 0; i < 256; ++i) values[i] = static_cast<T>(i);
  const Operands all = {values, values, scratch, {2, {256, 256}, {1, 0}, {0, 1}}};
  Sum({all, a.a_multiplier, a.b_multiplier, a.output_multiplier, a.a_zero_point, a.b_zero_point,
       a.output_zero_point, a.low, a.high, a.rounds_once},
      {0, 1 << 16});
  const bool fits = static_cast<FittedSum*>(a.result)->fit(static_cast<const T*>(scratch),
                                                           a.a_ratio, a.b_ratio, a.low, a.high);
  return {fits ? -1 : 0};
}

NNRT_KERNEL(fit_add, Bytes, measure_fit, fit<T, sum<T, 1>>);
NNRT_KERNEL(fit_subtract, Bytes, measure_fit, fit<T, sum<T, -1>>);
NNRT_KERNEL(fit_add_dequantized, Bytes, measure_fit, fit<T, via_float<T, false>>);

using Quantized = Types<uint8_t, int8_t, int16_t>;
NNRT_KERNEL(add_dequantized, Bytes, measure_elements<Arguments>, via_float<T, false>);
NNRT_KERNEL(multiply_dequantized, Bytes, measure_elements<Arguments>, via_float<T, true>);
NNRT_KERNEL(add, Quantized, measure_elements<Arguments>, sum<T, 1>);
NNRT_KERNEL(subtract, Quantized, measure_elements<Arguments>, sum<T, -1>);
NNRT_KERNEL(multiply, Quantized, measure_elements<Arguments>, multiply<T, kGemmlowp>);
NNRT_KERNEL(multiply_single, Bytes, measure_elements<Arguments>, multiply<T, kSingle>);
NNRT_KERNEL(multiply_fp32, Bytes, measure_elements<Arguments>, float_product<T, false>);
NNRT_KERNEL(multiply_fma, Bytes, measure_elements<Arguments>, float_product<T, true>);
NNRT_KERNEL(add_linear_up, Bytes, measure_elements<Arguments>, linear_sum<T, false>);
NNRT_KERNEL(add_linear_away, Bytes, measure_elements<Arguments>, linear_sum<T, true>);
NNRT_KERNEL(add_fma, Bytes, measure_elements<Arguments>, fma_sum<T>);
NNRT_KERNEL(prelu, Quantized, measure_elements<Arguments>, prelu<T>);

}  // namespace
}  // namespace nnrt::NNRT_ISA
