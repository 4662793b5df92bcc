// Applies a chain of post-ops to a few adjacent channels in registers. The switch is warp-uniform.
#pragma once

#include "cuda/common/activations.h"
#include "cuda/common/vector_access.h"
#include "portable/post_op_codes.h"

namespace nnrt::cuda {

template <class T, int Count>
NNRT_INLINE Pack<T, Count> apply_step(const PostOp& step, Pack<T, Count> x, Pack<T, Count> y) {
  const float first = step.settings[0], second = step.settings[1];
#define NNRT_STEP(name, expression) \
  case PostOpFunction::name:        \
    return map<T>([&](float a, float b) { return expression; }, x, y)
  switch (static_cast<PostOpFunction>(step.function)) {
    NNRT_STEP(kAdd, a + b);
    NNRT_STEP(kSubtract, a - b);
    NNRT_STEP(kMultiply, a * b);
    NNRT_STEP(kDivide, a / b);
    NNRT_STEP(kMaximum, max(a, b));
    NNRT_STEP(kMinimum, min(a, b));
    NNRT_STEP(kPrelu, prelu(a, b));
    NNRT_STEP(kSquaredDifference, (a - b) * (a - b));
    NNRT_STEP(kClip, clamp(a, first, second));
    NNRT_STEP(kLeakyRelu, prelu(a, first));
    NNRT_STEP(kElu, elu(a, first));
    NNRT_STEP(kHardSwish, hard_swish(a));
    NNRT_STEP(kLogistic, logistic(a));
    NNRT_STEP(kTanh, tanhf(a));
    NNRT_STEP(kSoftplus, softplus(a));
    NNRT_STEP(kGelu, gelu(a));
    NNRT_STEP(kGeluByTanh, gelu_by_tanh(a));
    NNRT_STEP(kAbs, fabsf(a));
    NNRT_STEP(kNeg, -a);
    NNRT_STEP(kSqrt, sqrtf(a));
    NNRT_STEP(kRsqrt, 1 / sqrtf(a));
    NNRT_STEP(kExp, expf(a));
    NNRT_STEP(kLog, logf(a));
    default:
      return x;
  }
}

// The first `count` of `values` are the tensor's elements from [row, channel] on. Each step rounds
// to T, as its own kernel would.
template <class T, int Count>
NNRT_INLINE Pack<T, Count> apply_chain(const PostOpChain& chain, Pack<T, Count> values, int64_t row,
                                       int64_t channel, int count = Count) {
  Pack<T, Count> saved = values;
#pragma unroll 1
  for (int i = 0; i < chain.length; ++i) {
    const PostOp& step = chain.steps[i];
    const PostOpOperand kind = static_cast<PostOpOperand>(step.operand_kind);
    const T* operand = static_cast<const T*>(step.operand);
    if (static_cast<PostOpFunction>(step.function) == PostOpFunction::kSave) saved = values;
    Pack<T, Count> other = saved;
    if (kind == PostOpOperand::kScalar) {
      other = splat<Count>(*operand);
    } else if (operand) {
      const int64_t first = kind == PostOpOperand::kPerElement ? row * chain.channels : 0;
      other = load_masked<Count>(operand + first + channel, count);
    }
    const bool swaps = step.operand_is_first;
    values = apply_step(step, swaps ? other : values, swaps ? values : other);
  }
  return values;
}

// The post-ops that a float32 GEMM applies before its clamp.
NNRT_INLINE float apply_before_clamp(const PostOps& post_ops, float sum, int64_t row,
                                     int64_t channel) {
  if (post_ops.addend) sum += post_ops.addend[row * post_ops.addend_stride + channel];
  if (post_ops.slopes) sum = prelu(sum, post_ops.slopes[channel]);
  return post_ops.hard_swish ? hard_swish(sum) : sum;
}

}  // namespace nnrt::cuda
