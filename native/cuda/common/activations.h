// Activation functions shared by the elementwise kernels and the post-ops.
#pragma once

namespace nnrt::cuda {

NNRT_INLINE float prelu(float x, float slope) { return x < 0 ? x * slope : x; }
NNRT_INLINE float elu(float x, float alpha) { return x < 0 ? expm1f(x) * alpha : x; }
NNRT_INLINE float hard_swish(float x) { return x * (clamp(x + 3, 0.f, 6.f) * (1.f / 6)); }
NNRT_INLINE float softplus(float x) { return max(x, 0.f) + log1pf(expf(-fabsf(x))); }

// Numerically stable sigmoid: the exponent is never positive, so tiny results keep their precision.
NNRT_INLINE float logistic(float x) {
  const float power = expf(-fabsf(x));
  return (x < 0 ? power : 1) / (1 + power);
}

NNRT_INLINE float gelu(float x) { return 0.5f * erfcf(x * -0.70710678f) * x; }

// GELU's tanh approximation, using (1 + tanh(u)) / 2 = logistic(2 u) to avoid cancellation.
NNRT_INLINE float gelu_by_tanh(float x) {
  constexpr float kSlope = 2 * 0.79788456f;
  return x * logistic(x * fmaf(x * x, kSlope * 0.044715f, kSlope));
}

}  // namespace nnrt::cuda
