// GEMM and convolution epilogue: requantization of int32 accumulators to int8/uint8, and clamping.
// Each rounding rule of docs/rounding.md has a requantizer, which with_requant selects.
#pragma once

#include "kernels/common/fixed_point.h"
#include "portable/rounding.h"
#include "simd/modes.h"

namespace nnrt::NNRT_ISA {

// Requantization parameters of a convolution or dense layer. Float layers use only the clamp.
NNRT_SHARED_STRUCT(RequantParams,
  float low, high;  // Clamp bounds of the fused activation; quantized values in 8-bit layers.
  int32_t input_zero_point, filter_zero_point, output_zero_point;
  int32_t filter_is_signed;
  int32_t rounding;
  float min_multiplier, largest_multiplier;
);

// Loads a quantized weight and subtracts the filter's zero point.
NNRT_INLINE int32_t load_weight(const void* filter, int64_t index, const RequantParams& requant) {
  const int32_t quantized = requant.filter_is_signed ? static_cast<const int8_t*>(filter)[index]
                                                     : static_cast<const uint8_t*>(filter)[index];
  return quantized - requant.filter_zero_point;
}

// Multipliers of 0.5 or more require a left shift of the accumulators first.
NNRT_INLINE bool shifts_left(const RequantParams& requant) {
  return requant.largest_multiplier > 0.499f;
}

NNRT_INLINE bool can_use_fma([[maybe_unused]] const RequantParams& requant) {
#ifdef NNRT_HAS_ROUNDING_DOWN
  return !shifts_left(requant) && requant.min_multiplier > FmaScaler::kMinMultiplier;
#else
  return false;
#endif
}

// Per-channel multipliers for one vector of output channels, in the layer's requantizer's format.
union ChannelScales {
  Q31Scaler fixed;
  FmaScaler fma;
  struct {
    double multipliers[kLanes];
    I32 limit;  // Accumulator clamp that keeps the scaled value within int32.
  } fp64;
  F32 fp32;

  void set(int lane, double multiplier, const RequantParams& requant) {
    if (requant.rounding == kFp64) {
      fp64.multipliers[lane] = min(multiplier, 0x1p17);  // Any larger multiplier saturates too.
      fp64.limit[lane] =
          multiplier < 0.5 ? INT32_MAX : static_cast<int32_t>(0x1p29 / fp64.multipliers[lane]);
    } else if (requant.rounding == kFp32) {
      fp32[lane] = static_cast<float>(min<double>(multiplier, 0x1p15));
    } else if (can_use_fma(requant)) {
      fma.set(lane, to_fixed_point(multiplier), requant.rounding);
    } else {
      fixed.set(lane, to_fixed_point(multiplier), requant.rounding);
    }
  }
};

// gemmlowp requantizer. Requantizers copy their ChannelScales fields to keep them in registers.
template <bool Negatives, bool ShiftsLeft>
struct GemmlowpRequant {
  Q31Scaler scaler;

  NNRT_INLINE explicit GemmlowpRequant(const ChannelScales& scales) {
    NNRT_UNROLL
    for (int parity = 0; parity < 2; ++parity) {
      scaler.multipliers[parity] = scales.fixed.multipliers[parity];
      scaler.nudges[parity] = scales.fixed.nudges[parity];
      scaler.negative_nudges[parity] = scales.fixed.negative_nudges[parity];
    }
    scaler.right_shift = scales.fixed.right_shift;
    scaler.left_shift = scales.fixed.left_shift;
    scaler.limit = scales.fixed.limit;
  }
  NNRT_INLINE I32 operator()(I32 acc) const {
    return scaler.reduce<Negatives>(ShiftsLeft ? scaler.pre_shift(acc) : acc);
  }
};

#ifdef NNRT_HAS_ROUNDING_DOWN
template <bool Negatives>
struct FmaRequant {
  FmaScaler scaler;

  NNRT_INLINE explicit FmaRequant(const ChannelScales& scales)
      : scaler{scales.fma.coarse, scales.fma.fine, scales.fma.nudge, scales.fma.negative_nudge} {}
  NNRT_INLINE I32 operator()(I32 acc) const { return scaler.reduce<Negatives>(acc); }
};
#endif

// Requantizer for round(acc * multiplier) in float64, with ties away from zero.
struct Fp64Requant {
  const double* multipliers;
  I32 limit;

  explicit Fp64Requant(const ChannelScales& scales)
      : multipliers(scales.fp64.multipliers), limit(scales.fp64.limit) {}
  NNRT_INLINE I32 operator()(I32 acc) const {
    using Doubles = Vector<double, kLanes>;
    using Bits = Vector<int64_t, kLanes>;
    Doubles factors;
    __builtin_memcpy(&factors, multipliers, sizeof factors);
    const Doubles products = __builtin_convertvector(clamp(acc, ~limit, limit), Doubles) * factors;
    constexpr int64_t kAlmostHalf = __builtin_bit_cast(int64_t, 0x1.fffffffffffffp-2);
    const Doubles nudges = Doubles((Bits(products) & INT64_MIN) | kAlmostHalf);
    return __builtin_convertvector(products + nudges, I32);
  }
};

// Requantizer for round(acc * multiplier) in float32, with ties to even.
struct Fp32Requant {
  F32 multipliers;

  NNRT_INLINE explicit Fp32Requant(const ChannelScales& scales) : multipliers(scales.fp32) {}
  NNRT_INLINE I32 operator()(I32 acc) const {
    const F32 rounder = splat<F32>(0x1.8p23f);  // Magic bias: rounds into the low mantissa bits.
    // Beyond 2^22 the magic-bias result is inexact, but monotonic unless the biased float is < 0.
    return max(I32(convert<F32>(acc) * multipliers + rounder), I32{}) - I32(rounder);
  }
};

// Calls body.operator()<Requant>() with the cheapest requantizer that is exact for the layer. Only
// dense layers use float64. The rounding mode may change, so `body` must do no other float math.
template <bool MayBeDense = true, class Body>
NNRT_INLINE void with_requant(const RequantParams& requant, Body body) {
  if constexpr (MayBeDense) {
    if (requant.rounding == kFp64) return body.template operator()<Fp64Requant>();
  }
  if (requant.rounding == kFp32) return body.template operator()<Fp32Requant>();
  const bool has_negatives = requant.low < requant.output_zero_point;
#ifdef NNRT_HAS_ROUNDING_DOWN
  if (can_use_fma(requant)) {
    const RoundDown mode;
    if (has_negatives) return body.template operator()<FmaRequant<true>>();
    return body.template operator()<FmaRequant<false>>();
  }
#endif
  if (shifts_left(requant)) return body.template operator()<GemmlowpRequant<true, true>>();
  if (has_negatives) return body.template operator()<GemmlowpRequant<true, false>>();
  body.template operator()<GemmlowpRequant<false, false>>();
}

// A byte vector split into Count equal slices, for separate stores.
template <int Count>
struct ByteSlices {
  Vector<int8_t, sizeof(I8) / Count> slices[Count];

  NNRT_INLINE ByteSlices(I8 bytes) { store(slices, bytes); }
  NNRT_INLINE auto operator[](int slice) const { return slices[slice]; }
};

// Narrows four vectors of scaled accumulators to 8 bits, adds the output zero point and clamps. The
// arithmetic is int8; uint8 outputs get their top bit flipped last.
template <Byte T>
struct ByteClamp {
  static constexpr int kOffset = std::is_signed_v<T> ? 0 : -128;

  I16 zero_point;
  I8 low, high;

  ByteClamp(int32_t zero, int32_t lowest, int32_t highest)
      : zero_point(splat<I16>(static_cast<int16_t>(zero + kOffset))),
        low(splat<I8>(static_cast<int8_t>(lowest + kOffset))),
        high(splat<I8>(static_cast<int8_t>(highest + kOffset))) {}
  explicit ByteClamp(const RequantParams& requant)
      : ByteClamp(requant.output_zero_point, requant.low, requant.high) {}

  NNRT_INLINE I8 operator()(I32 a, I32 b, I32 c, I32 d) const {
    return clamp_bytes(narrow_deinterleaved(add_zero_point(a, b), add_zero_point(c, d)));
  }
  // Narrows two pairs of accumulators whose lanes are in interleave_low / interleave_high order.
  NNRT_INLINE I8 interleaved(I32 a, I32 b, I32 c, I32 d) const {
    return clamp_bytes(narrow(add_zero_point(a, b), add_zero_point(c, d)));
  }

 private:
  NNRT_INLINE I16 add_zero_point(I32 a, I32 b) const {
    return add_saturated(narrow_interleaved(a, b), zero_point);
  }
  NNRT_INLINE I8 clamp_bytes(I8 bytes) const { return clamp(bytes, low, high) ^ int8_t(kOffset); }
};

// Calls body(item, next) for two items at a time. An odd last item is passed as both arguments.
NNRT_INLINE void for_each_pair(Range items, auto body) {
  int64_t item = items.begin;
  for (; item < items.end - 1; item += 2) body(item, item + 1);
  if (item < items.end) body(item, item);
}

struct FloatBounds {
  F32 low, high;

  FloatBounds(float lowest, float highest) : low(splat<F32>(lowest)), high(splat<F32>(highest)) {}
  NNRT_INLINE F32 operator()(F32 values) const { return clamp(values, low, high); }
};

}  // namespace nnrt::NNRT_ISA
