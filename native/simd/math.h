// Vectorized float32 elementary functions, by range reduction and polynomial approximation.
#pragma once

#include "simd/simd.h"

namespace nnrt::NNRT_ISA {

constexpr float kInfinity = __builtin_inff(), kNotANumber = __builtin_nanf("");

constexpr float kLog2E = 0x1.715476p0f;

// Magic bias: adding it rounds a float under 2^22 in magnitude to an integer, in the low bits.
constexpr float kRounder = 0x1.8p23f;

NNRT_INLINE F32 absolute(F32 x) { return F32(U32(x) & 0x7fffffff); }

NNRT_INLINE F32 copy_sign(F32 magnitude, F32 sign) {
  return F32((U32(magnitude) & 0x7fffffff) | (U32(sign) & 0x80000000));
}

// Rounds to int32, ties away from zero. Adding exactly 0.5 would round 0.49999997 up to 1.
NNRT_INLINE I32 round_half_away(F32 values) {
  return convert<I32>(values + copy_sign(splat<F32>(0x1.fffffep-2f), values));
}

NNRT_INLINE F32 round_half_even(F32 x) {
  const F32 abs_x = absolute(x);
  return abs_x < 0x1p23f ? copy_sign(abs_x + 0x1p23f - 0x1p23f, x) : x;
}

NNRT_INLINE F32 round_down(F32 x) {
  const F32 nearest = round_half_even(x);
  return nearest > x ? nearest - 1 : nearest;
}

// Horner's rule for c[0] x^n + c[1] x^(n-1) + ... + c[n].
template <class... Coefficients>
NNRT_INLINE F32 polynomial(F32 x, float leading, Coefficients... rest) {
  F32 sum = splat<F32>(leading);
  ((sum = multiply_add(sum, x, splat<F32>(rest))), ...);
  return sum;
}

// x * 2^n, given n + kRounder. Uses two factors, since 2^n may lie outside the normal range.
NNRT_INLINE F32 scale_by_pow2(F32 x, F32 shifted_n) {
  const I32 n = I32(shifted_n) - I32(splat<F32>(kRounder));
  const I32 half = n >> 1;
  return x * F32((half + 127) << 23) * F32((n - half + 127) << 23);
}

// Taylor series of (exp(x) - 1) / x, for |x| <= ln(2) / 2.
NNRT_INLINE F32 exp_series(F32 x) {
  return polynomial(x, 1.f / 5040, 1.f / 720, 1.f / 120, 1.f / 24, 1.f / 6, 1.f / 2, 1.f);
}

// Cody-Waite split of ln 2: kLn2High has so few bits that its product with an exponent is exact.
constexpr float kLn2High = 0x1.62e4p-1f, kLn2Low = 0x1.7f7d1cp-20f;

// exp(x), within 2 ULP over the whole float32 range.
NNRT_INLINE F32 exp(F32 x) {
  x = clamp(x, splat<F32>(-104.0f), splat<F32>(89.0f));
  // Range reduction: x = n ln 2 + r.
  const F32 shifted = multiply_add(x, splat<F32>(kLog2E), splat<F32>(kRounder));
  const F32 n = shifted - kRounder;
  const F32 r = multiply_add(n, splat<F32>(-kLn2Low), multiply_add(n, splat<F32>(-kLn2High), x));
  return scale_by_pow2(multiply_add(exp_series(r), r, splat<F32>(1)), shifted);
}

NNRT_INLINE F32 exp_minus_one(F32 x) {
  return absolute(x) < 0.34f ? x * exp_series(x) : exp(x) - 1;
}

// A positive number as mantissa * 2^exponent, with the mantissa between sqrt(1/2) and sqrt(2).
struct MantissaExponent {
  F32 mantissa, exponent;
};

NNRT_INLINE MantissaExponent frexp_normal(F32 x) {
  const I32 exponent = (I32(x) - I32(splat<F32>(0.70710678f))) >> 23;
  return {F32(I32(x) - (exponent << 23)), convert<F32>(exponent)};
}

NNRT_INLINE MantissaExponent frexp_any(F32 x) {
  const I32 is_subnormal = x < 0x1p-126f;
  const auto [mantissa, exponent] = frexp_normal(is_subnormal ? x * 0x1p24f : x);
  return {mantissa, is_subnormal ? exponent - 24 : exponent};
}

NNRT_INLINE F32 log(F32 x) {
  const auto [mantissa, exponent] = frexp_any(x);
  // log(1 + f) = 2 atanh(s) = 2 s + s tail, and 2 s = f - s f.
  const F32 f = mantissa - 1, s = f / (mantissa + 1), square = s * s;
  const F32 tail = square * polynomial(square, 2.f / 9, 2.f / 7, 2.f / 5, 2.f / 3);
  const F32 small_terms = multiply_add(s, tail - f, exponent * kLn2Low);
  const F32 result = multiply_add(exponent, splat<F32>(kLn2High), f + small_terms);
  const F32 not_positive = x == 0 ? splat<F32>(-kInfinity) : splat<F32>(kNotANumber);
  return x > 0 ? (x < kInfinity ? result : x) : not_positive;
}

// Softplus, log(1 + exp(x)), without overflow for large x.
NNRT_INLINE F32 softplus(F32 x) {
  const F32 power = exp(-absolute(x)), sum = 1 + power;
  const F32 roundoff = power - (sum - 1);
  return max(x, F32{}) + (log(sum) + roundoff / sum);
}

// Truncates to 12 significant bits, so that products of two results are exact even without FMA.
NNRT_INLINE F32 leading_12_bits(F32 x) { return F32(U32(x) & 0xfffff000); }

// log2(m) = 2.885 s + s^3 log2_tail(s^2), where s = (m - 1) / (m + 1).
NNRT_INLINE F32 log2_tail(F32 square) {
  return polynomial(square, 0.3279611f, 0.41230172f, 0.577075f, 0.9617967f);
}

// Polynomial approximation of 2^r, for |r| <= 1/2.
NNRT_INLINE F32 exp2_series(F32 r) {
  return polynomial(r, 0.00015334149f, 0.0013392259f, 0.009618494f, 0.055503573f, 0.24022648f,
                    0.6931472f, 1.f);
}

// 2^(x * factor), for products in [-127, 127]. At -127 it is flushed to zero.
NNRT_INLINE F32 bounded_exp2(F32 x, float factor) {
  const F32 shifted = multiply_add(x, splat<F32>(factor), splat<F32>(kRounder + 127));
  const F32 r = multiply_add(x, splat<F32>(factor), (kRounder + 127) - shifted);
  return exp2_series(r) * F32(I32(shifted) << 23);
}

// log2(x) to about 32 bits, as 12 leading bits plus a remainder. pow needs the precision: its
// relative error follows the absolute error of y log2(x), which may exceed 100 in magnitude.
struct PreciseLog2 {
  F32 high, low;
};

// Extended-precision log2(x), for finite x > 0.
NNRT_INLINE PreciseLog2 precise_log2(F32 x) {
  const auto [mantissa, exponent] = frexp_any(x);
  const F32 f = mantissa - 1, sum = mantissa + 1, reciprocal = 1 / sum;
  const F32 sum_high = leading_12_bits(sum), sum_low = mantissa - (sum_high - 1);
  const F32 s_high = leading_12_bits(f * reciprocal);
  const F32 s_low = multiply_add(-s_high, sum_low, multiply_add(-s_high, sum_high, f)) * reciprocal;
  const F32 s = s_high + s_low, square = s * s;
  const F32 tail = s * square * log2_tail(square);

  constexpr float kSlopeHigh = 0x1.714p1f, kSlopeLow = 0.0006244568f;
  const F32 head = s_high * kSlopeHigh;
  const F32 rest = multiply_add(s_low, splat<F32>(kSlopeHigh), s * kSlopeLow) + tail;
  const F32 high = leading_12_bits(exponent + head + rest);
  return {high, exponent - high + head + rest};
}

// 2^(y * log), the last stage of pow.
NNRT_INLINE F32 exp2_of_product(F32 y, PreciseLog2 log) {
  // An exponent of 2^40 overflows or underflows any base but 1, just as infinity does.
  y = clamp(y, splat<F32>(-0x1p40f), splat<F32>(0x1p40f));
  const F32 y_high = leading_12_bits(y);
  const F32 high = y_high * log.high, low = multiply_add(y - y_high, log.high, y * log.low);
  const F32 shifted = clamp(high + low, splat<F32>(-160), splat<F32>(160)) + kRounder;
  const F32 r = clamp(high - (shifted - kRounder) + low, splat<F32>(-1), splat<F32>(1));
  return scale_by_pow2(exp2_series(r), shifted);
}

[[gnu::noinline]] inline F32 pow_general(F32 x, F32 y) {
  const F32 abs_x = absolute(x);
  F32 result = exp2_of_product(y, precise_log2(abs_x));
  const F32 edge_case = (abs_x == 0) == (y < 0) ? splat<F32>(kInfinity) : F32{};
  result = ((abs_x == 0) | (abs_x == kInfinity)) ? edge_case : result;
  const I32 is_integer = round_half_even(y) == y, is_even = round_half_even(y * 0.5f) == y * 0.5f;
  result = is_integer & ~is_even ? copy_sign(result, x) : result;
  const I32 is_undefined = ((x < 0) & (abs_x < kInfinity) & ~is_integer) | (x != x) | (y != y);
  return ((x == 1) | (y == 0)) ? splat<F32>(1) : is_undefined ? splat<F32>(kNotANumber) : result;
}

// Fast path of pow for 2^-30 < x < 2^30 and |y| <= 4, where a float32 logarithm suffices.
NNRT_INLINE F32 pow_fast(F32 x, F32 y) {
  const auto [mantissa, exponent] = frexp_normal(x);
  const F32 s = (mantissa - 1) / (mantissa + 1), square = s * s;
  const F32 slope = multiply_add(square, log2_tail(square), splat<F32>(2.88539008f));
  const F32 y_high = leading_12_bits(y);
  const F32 high = y_high * exponent, low = multiply_add(y * s, slope, (y - y_high) * exponent);
  const F32 shifted = high + low + kRounder;
  return F32(I32(exp2_series(high - (shifted - kRounder) + low)) + (I32(shifted) << 23));
}

// pow with C99's special cases and exact squares. No lane's result depends on the other lanes.
NNRT_INLINE F32 pow(F32 x, F32 y) {
  const I32 is_square = y == 2;
  const I32 is_fast = ((x > 0x1p-30f) & (x < 0x1p30f) & (absolute(y) <= 4)) | is_square;
  const F32 result = is_square ? x * x : pow_fast(x, y);
  if (!any_lane(~is_fast)) [[likely]]
    return result;
  return is_fast ? result : pow_general(x, y);
}

// sin(x + QuarterTurns pi / 2).
template <int QuarterTurns>
NNRT_INLINE F32 shifted_sin(F32 x) {
  // Range reduction, x = n pi / 2 + r, in float64: near a root, r needs many more digits of pi.
  using Precise = Vector<double, kLanes>;
  const F32 shifted = multiply_add(x, splat<F32>(0.63661977f), splat<F32>(kRounder));
  const Precise n = convert<Precise>(shifted - kRounder);
  const F32 r = convert<F32>(convert<Precise>(x) - n * 0x1.921fb544p0 - n * 0x1.0b4611a626331p-34);
  const F32 square = r * r;
  const F32 sine = r * polynomial(square, 1.f / 362880, -1.f / 5040, 1.f / 120, -1.f / 6, 1.f);
  const F32 cosine =
      polynomial(square, -1.f / 3628800, 1.f / 40320, -1.f / 720, 1.f / 24, -1.f / 2, 1.f);
  const I32 quadrant = I32(shifted) + QuarterTurns;
  F32 result = F32(I32((quadrant & 1) == 0 ? sine : cosine) ^ (quadrant & 2) << 30);

  const I32 is_large = absolute(x) > 0x1p17f;
  if (any_lane(is_large)) [[unlikely]] {
    for (int lane = 0; lane < kLanes; ++lane) {
      if (!is_large[lane]) continue;
      result[lane] = QuarterTurns ? __builtin_cosf(x[lane]) : __builtin_sinf(x[lane]);
    }
  }
  return result;
}
NNRT_INLINE F32 sin(F32 x) { return shifted_sin<0>(x); }
NNRT_INLINE F32 cos(F32 x) { return shifted_sin<1>(x); }

// atan2(y, x), with C99's special cases.
NNRT_INLINE F32 atan2(F32 y, F32 x) {
  constexpr float kPi = 3.14159265f;
  const F32 rise = absolute(y), run = absolute(x);
  const I32 is_steep = rise > run;
  F32 slope = (is_steep ? run : rise) / (is_steep ? rise : run);
  slope = rise == run ? (run == 0 ? F32{} : splat<F32>(1)) : slope;  // Avoids 0 / 0 and inf / inf.
  F32 angle =
      slope * polynomial(slope * slope, 0.0029139952f, -0.016340427f, 0.043165803f, -0.07548179f,
                         0.106640354f, -0.14210531f, 0.19993705f, -0.3333315f, 1.f);
  angle = is_steep ? kPi / 2 - angle : angle;
  return copy_sign(I32(x) < 0 ? kPi - angle : angle, y);
}

// The scaled complementary error function erfc(x) exp(x^2), from x = 0 until erfc underflows.
NNRT_INLINE F32 erfcx(F32 x) {
  const F32 t = 2 / (x + 2);
  return t * polynomial(t, 0.010816522f, -0.115474194f, 0.41113585f, -0.6470556f, 0.40288872f,
                        -0.088881895f, 0.22244729f, 0.2392683f, 0.2827872f, 0.2820678f);
}

NNRT_INLINE F32 erf(F32 x) {
  const F32 abs_x = absolute(x), square = x * x;
  const F32 near_zero = abs_x * polynomial(square, -3.7660167e-05f, -0.00044958104f, 0.004789464f,
                                           -0.026645089f, 0.1127865f, -0.376122f, 1.1283791f);
  return copy_sign(abs_x < 1 ? near_zero : 1 - exp(-square) * erfcx(abs_x), x);
}

// The cumulative distribution function of the standard normal distribution. It is flushed to zero
// under 4e-36, since a subnormal activation would slow the next layer's GEMM severalfold.
NNRT_INLINE F32 normal_cdf(F32 x) {
  const F32 limit = splat<F32>(12.5f), distance = min(absolute(x), limit);
  F32 tail = bounded_exp2(distance * distance, -kLog2E / 2) * erfcx(distance * 0.70710678f) * 0.5f;
  tail = distance < limit ? tail : F32{};
  return x < 0 ? tail : 1 - tail;
}

// exp(x) for x <= 0. The series is scaled by 2^-64, so one multiply reaches the subnormal numbers.
NNRT_INLINE F32 exp_of_negative(F32 x) {
  constexpr float kBiased = kRounder + 127 + 64, k = 0x1p-64f;
  x = max(x, splat<F32>(-104.0f));
  const F32 shifted = multiply_add(x, splat<F32>(kLog2E), splat<F32>(kBiased));
  const F32 n = shifted - kBiased;
  const F32 r = multiply_add(n, splat<F32>(-kLn2Low), multiply_add(n, splat<F32>(-kLn2High), x));
  return F32(I32(shifted) << 23) * polynomial(r, k * 0.0013814613f, k * 0.00836871f,
                                              k * 0.041668388f, k * 0.16666521f, k * 0.49999994f, k,
                                              k);
}

NNRT_INLINE F32 logistic(F32 x) {
  // exp gets a non-positive argument, so that sigmoid results near zero keep their precision.
  const F32 power = exp_of_negative(-absolute(x));
  return (I32(x) < 0 ? power : splat<F32>(1)) / (1 + power);
}

// logistic(x) for an activation function: flushed to zero under 1e-33, as normal_cdf is.
NNRT_INLINE F32 flushed_logistic(F32 x) {
  const F32 limit = splat<F32>(76);
  return x < -limit ? F32{} : 1 / (1 + bounded_exp2(clamp(x, -limit, limit), -kLog2E));
}

NNRT_INLINE F32 tanh(F32 x) {
  const F32 abs_x = absolute(x), square = abs_x * abs_x;
  const F32 series = polynomial(square, -929569.f / 638512875.f, 21844.f / 6081075,
                                -1382.f / 155925, 62.f / 2835, -17.f / 315, 2.f / 15, -1.f / 3);
  const F32 near_zero = multiply_add(series * square, abs_x, abs_x);
  return copy_sign(abs_x < 0.55f ? near_zero : 1 - 2 / (exp(2 * abs_x) + 1), x);
}

}  // namespace nnrt::NNRT_ISA
