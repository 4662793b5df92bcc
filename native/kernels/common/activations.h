// Activation functions shared by the elementwise kernels and the GEMM epilogue's post-ops.
#pragma once

#include "kernels/common/common.h"
#include "simd/math.h"

namespace nnrt::NNRT_ISA {

NNRT_INLINE F32 prelu(F32 x, F32 slopes) { return x < 0 ? x * slopes : x; }

NNRT_INLINE F32 elu(F32 x, F32 alpha) { return x < 0 ? exp_minus_one(x) * alpha : x; }

NNRT_INLINE F32 hard_swish(F32 x) { return x * (clamp(x + 3, F32{}, splat<F32>(6)) * (1.f / 6)); }

// GELU (Hendrycks and Gimpel, 2016).
NNRT_INLINE F32 gelu(F32 x) { return normal_cdf(x) * x; }

// GELU's tanh approximation. logistic(2u) = (1 + tanh(u)) / 2 avoids cancellation.
NNRT_INLINE F32 gelu_by_tanh(F32 x) {
  constexpr float kSlope = 2 * 0.79788456f;
  return x * flushed_logistic(x * polynomial(x * x, kSlope * 0.044715f, kSlope));
}

}  // namespace nnrt::NNRT_ISA
