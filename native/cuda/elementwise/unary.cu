// Elementwise unary operators on floats and unquantized integers. The switch is warp-uniform.
#include "cuda/common/activations.h"
#include "cuda/common/vector_access.h"
#include "portable/integers.h"

namespace nnrt::cuda {

// clang-format off
enum class UnaryOp {
  kAbs, kNeg, kSign, kFloor, kCeil, kRound, kSqrt, kRsqrt, kExp, kLog, kSin, kCos, kErf,
  kClip, kLeakyRelu, kElu, kHardSwish, kLogistic, kTanh, kSoftplus, kGelu, kGeluByTanh,
};
// clang-format on

NNRT_ARGUMENTS(UnaryParams, abs_float32);
NNRT_STRUCT(UnaryArgs, UnaryParams params; int32_t op;);

template <class V>
NNRT_INLINE V sign_op(UnaryOp op, V x) {
  if (op == UnaryOp::kSign) return x > 0 ? 1 : x < 0 ? -1 : x;
  if constexpr (kNativeFloat<V>) {
    // abs uses 0 - x instead of -x, so that both +0 and -0 give +0.
    return op == UnaryOp::kNeg ? -x : x <= 0 ? 0 - x : x;
  } else {
    return op == UnaryOp::kNeg || x < 0 ? negated(x) : x;
  }
}

// `first` is the alpha of leaky ReLU and ELU. For clip, `first` and `second` are the bounds.
template <class T, int Length>
NNRT_INLINE Pack<T, Length> float_op(UnaryOp op, Pack<T, Length> pack, float first, float second) {
#define NNRT_UNARY(name, expression) \
  case UnaryOp::name:                \
    return map<T>([&](float x) { return expression; }, pack)

  switch (op) {
    NNRT_UNARY(kFloor, floorf(x));
    NNRT_UNARY(kCeil, ceilf(x));
    NNRT_UNARY(kRound, rintf(x));
    NNRT_UNARY(kSqrt, sqrtf(x));
    NNRT_UNARY(kRsqrt, 1 / sqrtf(x));
    NNRT_UNARY(kExp, expf(x));
    NNRT_UNARY(kLog, logf(x));
    NNRT_UNARY(kSin, sinf(x));
    NNRT_UNARY(kCos, cosf(x));
    NNRT_UNARY(kErf, erff(x));
    NNRT_UNARY(kClip, clamp(x, first, second));
    NNRT_UNARY(kLeakyRelu, prelu(x, first));
    NNRT_UNARY(kElu, elu(x, first));
    NNRT_UNARY(kHardSwish, hard_swish(x));
    NNRT_UNARY(kLogistic, logistic(x));
    NNRT_UNARY(kTanh, tanhf(x));
    NNRT_UNARY(kSoftplus, softplus(x));
    NNRT_UNARY(kGelu, gelu(x));
    NNRT_UNARY(kGeluByTanh, gelu_by_tanh(x));
    default:
      return map<T>([&](float x) { return sign_op(op, x); }, pack);
  }
}

template <class T>
void unary(const UnaryArgs& args) {
  const UnaryParams& a = args.params;
  const UnaryOp op = static_cast<UnaryOp>(args.op);
  map_contiguous<T, T, kPackLength<T>>(a.input, a.output, a.count, [&](auto pack) {
    if constexpr (kFloating<T>) {
      return float_op(op, pack, a.settings[0], a.settings[1]);
    } else {
      return map<T>([&](T x) { return sign_op(op, x); }, pack);
    }
  });
}

}  // namespace nnrt::cuda
