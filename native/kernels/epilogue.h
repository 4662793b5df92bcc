// From the sums of a weighted layer to its stored outputs.
#pragma once

#include "kernels/fixed_point.h"

namespace nnrt::NNRT_ISA {

// How a quantized sum is scaled. A new rule is a value here and a case in with_rounding.
enum Rounding : int32_t { kFixedPoint, kDouble, kSingle };

// What a weighted layer knows about its numbers. Float layers use only `low` and `high`.
NNRT_SHARED_STRUCT(Numerics,
  float low, high;  // The activation's bounds, on stored values.
  int32_t input_zero_point, filter_zero_point, output_zero_point;
  int32_t filter_is_signed;
  int32_t rounding;
  float largest_multiplier;
);

// A stored weight as the integer that it stands for.
NNRT_INLINE int32_t weight_at(const void* filter, int64_t index, const Numerics& numerics) {
  const int32_t stored = numerics.filter_is_signed ? static_cast<const int8_t*>(filter)[index]
                                                   : static_cast<const uint8_t*>(filter)[index];
  return stored - numerics.filter_zero_point;
}

// The multipliers of one vector of output channels, in the form that each rule wants.
struct ChannelScales {
  Scaling fixed;
  double real[kLanes];
  float single[kLanes];

  void set(int lane, double multiplier) {
    fixed.set(lane, to_fixed_point(multiplier));
    real[lane] = min(multiplier, 0x1p17);  // Larger ones saturate just the same.
    single[lane] = static_cast<float>(min<double>(multiplier, 0x1p15));
  }
};

// A rule is built from ChannelScales, copying what it needs so that it can stay in registers.
template <bool Negatives, bool Amplifies>
struct FixedPointRule {
  Scaling scaling;

  NNRT_INLINE explicit FixedPointRule(const ChannelScales& scales) {
    NNRT_UNROLL
    for (int parity = 0; parity < 2; ++parity) {
      scaling.multipliers[parity] = scales.fixed.multipliers[parity];
      scaling.nudges[parity] = scales.fixed.nudges[parity];
      scaling.negative_nudges[parity] = scales.fixed.negative_nudges[parity];
    }
    scaling.right_shift = scales.fixed.right_shift;
    scaling.left_shift = scales.fixed.left_shift;
    scaling.limit = scales.fixed.limit;
  }
  NNRT_INLINE I32 operator()(I32 sums) const {
    return scaling.reduce<Negatives>(Amplifies ? scaling.amplify(sums) : sums);
  }
};

// round(sum * multiplier) in double, with ties away from zero.
struct DoubleRule {
  const double* multipliers;
  I32 limit;  // Keeps the products within 32 bits.

  explicit DoubleRule(const ChannelScales& scales)
      : multipliers(scales.real), limit(scales.fixed.limit) {}
  NNRT_INLINE I32 operator()(I32 sums) const {
    using Doubles = Vector<double, kLanes>;
    using Bits = Vector<int64_t, kLanes>;
    Doubles factors;
    __builtin_memcpy(&factors, multipliers, sizeof factors);
    const Doubles products = __builtin_convertvector(clamp(sums, ~limit, limit), Doubles) * factors;
    constexpr int64_t kAlmostHalf = __builtin_bit_cast(int64_t, 0x1.fffffffffffffp-2);
    const Doubles nudges = Doubles((Bits(products) & INT64_MIN) | kAlmostHalf);
    return __builtin_convertvector(products + nudges, I32);
  }
};

// round(sum * multiplier) in float32, with ties to even.
struct SingleRule {
  F32 multipliers;

  NNRT_INLINE explicit SingleRule(const ChannelScales& scales)
      : multipliers(load<F32>(scales.single)) {}
  NNRT_INLINE I32 operator()(I32 sums) const {
    const F32 rounder = splat<F32>(0x1.8p23f);  // Adding it leaves an integer in the low bits.
    // Far from zero the bits are no longer that integer, but they keep its order unless negative.
    return max(I32(convert<F32>(sums) * multipliers + rounder), I32{}) - I32(rounder);
  }
};

// Calls body.operator()<Rule>() with the cheapest rule that gives the layer's exact results.
// Only dense layers round in double.
template <bool MayBeDense = true, class Body>
NNRT_INLINE void with_rounding(const Numerics& numerics, Body body) {
  if constexpr (MayBeDense) {
    if (numerics.rounding == kDouble) return body.template operator()<DoubleRule>();
  }
  if (numerics.rounding == kSingle) {
    body.template operator()<SingleRule>();
  } else if (numerics.largest_multiplier > 0.499f) {
    body.template operator()<FixedPointRule<true, true>>();
  } else if (numerics.low < numerics.output_zero_point) {
    body.template operator()<FixedPointRule<true, false>>();
  } else {
    body.template operator()<FixedPointRule<false, false>>();
  }
}

// Applies the activation and the zero point to scaled sums.
struct ByteBounds {
  I16 low, high;
  WordBytes zero_point;

  explicit ByteBounds(const Numerics& numerics)
      : low(splat<I16>(static_cast<int16_t>(numerics.low - numerics.output_zero_point))),
        high(splat<I16>(static_cast<int16_t>(numerics.high - numerics.output_zero_point))),
        zero_point(splat<WordBytes>(static_cast<uint8_t>(numerics.output_zero_point))) {}

  // The bytes of `a`, and then those of `b`.
  NNRT_INLINE WordBytes operator()(I32 a, I32 b) const {
    return low_bytes_apart(clamp(narrow_interleaved(a, b), low, high)) + zero_point;
  }
  // For the sums of interleave_low and interleave_high.
  NNRT_INLINE WordBytes interleaved(I32 a, I32 b) const {
    return low_bytes(clamp(narrow_interleaved(a, b), low, high)) + zero_point;
  }
};

struct FloatBounds {
  F32 low, high;

  FloatBounds(float lowest, float highest) : low(splat<F32>(lowest)), high(splat<F32>(highest)) {}
  NNRT_INLINE F32 operator()(F32 values) const { return clamp(values, low, high); }
};

}  // namespace nnrt::NNRT_ISA
