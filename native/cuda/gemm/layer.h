// Shared by convolution and depthwise kernels: per-channel parameters, window indexing, epilogue.
//
// The int8_t instances also serve uint8. Flipping the top bit of a uint8 subtracts 128 and gives an
// int8, and the launchers lower the input and filter zero points to match.
#pragma once

#include "portable/fixed_point.h"
#include "portable/rounding.h"

namespace nnrt::cuda {

template <class T>
constexpr bool kQuantized = sizeof(T) == 1;

// The XOR mask that converts four packed 8-bit values to int8.
NNRT_INLINE uint32_t sign_mask(bool is_signed) { return is_signed ? 0 : 0x80808080; }

// Four copies of the input zero point, in the input's own signedness, for use as padding.
NNRT_INLINE uint32_t padding_word(const RequantParams& requant, bool is_signed) {
  return (requant.input_zero_point & 0xff) * 0x01010101u ^ sign_mask(is_signed);
}

// Epilogue parameters of one output channel. int8 adds the multiplier for each rounding mode.
template <class T>
struct ChannelParams {
  Wide<T> bias;
};
template <>
struct ChannelParams<int8_t> {
  int32_t bias;
  float fp32;
  FixedPoint fixed;
  double fp64;
};

// Builds one channel's epilogue parameters from the arguments of a weight-prepacking kernel.
template <class T, class PackArgs>
NNRT_INLINE ChannelParams<T> channel_params(const PackArgs& a, int64_t channel) {
  using Bias = Either<kQuantized<T>, int32_t, T>;
  const Wide<T> bias = a.bias ? widen(static_cast<const Bias*>(a.bias)[channel]) : 0;
  if constexpr (kQuantized<T>) {
    const double fp64 = a.multipliers[channel];
    return {bias, static_cast<float>(min(fp64, 0x1p15)), to_fixed_point(fp64), fp64};
  } else {
    return {bias};
  }
}

// Locates the ChannelParams that follow `count` prepacked weights, a multiple of 16 bytes.
template <class T, class Weight>
NNRT_INLINE ChannelParams<T>* params_after(const Weight* weights, int64_t count) {
  return reinterpret_cast<ChannelParams<T>*>(const_cast<Weight*>(weights) + count);
}

// Window coordinates are uint32. The launchers check that padding never wraps around into bounds.
NNRT_INLINE uint32_t window_start(const WindowAxis& axis, uint32_t position) {
  return position * static_cast<uint32_t>(axis.stride) - static_cast<uint32_t>(axis.padding);
}
NNRT_INLINE uint32_t tap_offset(const WindowAxis& axis, uint32_t tap) {
  return tap * static_cast<uint32_t>(axis.dilation);
}
NNRT_INLINE bool is_inside(const WindowAxis& axis, uint32_t source) {
  return source < static_cast<uint32_t>(axis.input);
}

// Scales an accumulator to the output scale, without the zero point. Saturates at +-2^15.
NNRT_INLINE int32_t requantize(int32_t acc, const ChannelParams<int8_t>& params, int32_t rounding) {
  if (rounding == kFp64) return round(clamp(acc * params.fp64, -0x1p15, 0x1p15));
  if (rounding == kFp32) return rintf(clamp(acc * params.fp32, -0x1p15f, 0x1p15f));
  return clamp<int64_t>(scale(acc, params.fixed, rounding), -(1 << 15), 1 << 15);
}

// Requantizes a biased 8-bit accumulator, and applies the activation clamp. int32 has no
// activation.
template <class T>
NNRT_INLINE T epilogue(Wide<T> acc, const ChannelParams<T>& params, const RequantParams& requant) {
  if constexpr (kFloating<T>) {
    return narrow<T>(clamp_float(acc, requant.low, requant.high));
  } else if constexpr (kQuantized<T>) {
    const int32_t value = requantize(acc, params, requant.rounding) + requant.output_zero_point;
    return clamp<int32_t>(value, requant.low, requant.high);
  } else {
    return acc;
  }
}

}  // namespace nnrt::cuda
