// SIMD requantization: multiplies int32 by a Q31 fixed-point multiplier, rounding as gemmlowp does.
#pragma once

#include "kernels/common/common.h"
#include "portable/rounding.h"
#include "simd/modes.h"

namespace nnrt::NNRT_ISA {

// gemmlowp requantization with a multiplier per lane. Its two roundings fold into one addition:
// with a right shift s >= 1, the result is (x * multiplier + nudge) >> (31 + s), where the nudge is
// 2^30 + 2^(30 + s), less 2^31 if x is negative. portable/fixed_point.h has the scalar form.
// The other fixed-point modes differ only in the nudge.
struct Q31Scaler {
  struct FpMode {};

  I32 multipliers[2];  // Each [2] array holds the even lanes, then the odd lanes.
  I64 nudges[2], negative_nudges[2];
  I32 right_shift;  // Remaining right shift after taking each product's upper 32 bits.
  I32 left_shift, limit;

  void set(int lane, FixedPoint by, int32_t rounding = kGemmlowp) {
    const int parity = lane % 2, pair = lane / 2;
    const bool shifts_left = by.exponent >= 0;
    // Multipliers above 2^17 all saturate every nonzero value, so the left shift is capped.
    const int left = shifts_left ? min(by.exponent, 18) + 1 : 0;
    const int right = shifts_left ? 1 : -by.exponent;
    const int64_t second_half = int64_t{1} << (30 + right);
    multipliers[parity][2 * pair] = multipliers[parity][2 * pair + 1] = by.multiplier;
    const int64_t first_half = shifts_left || rounding == kSingle ? 0 : 1 << 30;
    nudges[parity][pair] = second_half + first_half;
    negative_nudges[parity][pair] =
        second_half + (rounding == kGemmlowp ? -first_half : first_half);
    right_shift[lane] = right - 1;
    left_shift[lane] = left;
    limit[lane] = INT32_MAX >> left;
  }

  static Q31Scaler uniform(double real) { return uniform(to_fixed_point(real)); }
  static Q31Scaler uniform(FixedPoint by, int32_t rounding = kGemmlowp) {
    Q31Scaler scaler{};
    scaler.set(0, by, rounding);
    for (int parity = 0; parity < 2; ++parity) {
      scaler.multipliers[parity] = splat<I32>(by.multiplier);
      scaler.nudges[parity] = splat<I64>(scaler.nudges[0][0]);
      scaler.negative_nudges[parity] = splat<I64>(scaler.negative_nudges[0][0]);
    }
    scaler.right_shift = splat<I32>(scaler.right_shift[0]);
    scaler.left_shift = splat<I32>(scaler.left_shift[0]);
    scaler.limit = splat<I32>(scaler.limit[0]);
    return scaler;
  }

  // Saturating left shift for lanes whose multiplier is at least 0.5. Other lanes are unchanged.
  NNRT_INLINE I32 pre_shift(I32 values) const { return clamp(values, ~limit, limit) << left_shift; }

  // Rounded multiply and right shift. Unless Negatives, a negative input gives some result <= 0.
  template <bool Negatives = true>
  NNRT_INLINE I32 reduce(I32 values) const {
    I64 products[2] = {multiply_even(values, multipliers[0]),
                       multiply_even(odd_lanes(values), multipliers[1])};
    NNRT_UNROLL
    for (int parity = 0; parity < 2; ++parity) {
      products[parity] +=
          Negatives ? select_by_sign(products[parity], negative_nudges[parity], nudges[parity])
                    : nudges[parity];
    }
    return high_halves(products[0], products[1]) >> right_shift;
  }

  NNRT_INLINE I32 operator()(I32 values) const { return reduce(pre_shift(values)); }
};

// gemmlowp requantization in half the instructions, exact for results within 256 of zero: floor(x *
// multiplier + nudge), where the nudge is 1/2 + 2^-(s + 1), or 1/2 - 2^-(s + 1) if x is negative.
// Two FMAs that round down compute that exactly. The first takes the multiplier's low bits
// (`fine`); its result is below 4, so rounding never crosses a multiple of 2^-22. The second adds a
// multiple of 2^-22, and so has the same floor as the exact sum.
struct FmaScaler {
  // Above this multiplier, every accumulator that does not saturate is exact in float32.
  static constexpr float kMinMultiplier = 0x1p-15f;

  F32 coarse, fine, nudge, negative_nudge;

  // The multiplier must be less than 4. From 1/2 on, gemmlowp rounds only once.
  void set(int lane, FixedPoint by, int32_t rounding) {
    const int right = clamp(-by.exponent, -2, 14);
    const float last_place = 2.f / (1 << (right + 2));
    if (right <= 0) rounding = kSingle;
    const int32_t fine_bits = by.multiplier & ((1 << (9 + right)) - 1);
    coarse[lane] = (by.multiplier - fine_bits) * 0x1p-30f * last_place;
    fine[lane] = fine_bits * 0x1p-30f * last_place;
    nudge[lane] = rounding == kSingle ? 0.5f : 0.5f + last_place;
    negative_nudge[lane] = rounding == kGemmlowp ? 0.5f - last_place : nudge[lane];
  }

  static FmaScaler uniform(FixedPoint by, int32_t rounding) {
    FmaScaler one{};
    one.set(0, by, rounding);
    return {splat<F32>(one.coarse[0]), splat<F32>(one.fine[0]), splat<F32>(one.nudge[0]),
            splat<F32>(one.negative_nudge[0])};
  }

#ifdef NNRT_HAS_ROUNDING_DOWN
  using FpMode = RoundDown;  // Must be active while the scaler is used.

  NNRT_INLINE I32 operator()(I32 values) const { return reduce<true>(values); }

  // Unless Negatives, a negative input gives some result <= 0.
  template <bool Negatives>
  NNRT_INLINE I32 reduce(I32 values) const {
    const F32 x = convert<F32>(values);
    const F32 start = Negatives ? (values < 0 ? negative_nudge : nudge) : nudge;
    return round_to_integers(multiply_add(x, coarse, multiply_add(x, fine, start)));
  }
#endif
};

}  // namespace nnrt::NNRT_ISA
