// The functions and operand kinds of post-ops. operations/common/post_ops.py numbers them alike.
#pragma once

namespace nnrt::NNRT_ISA {

enum class PostOpFunction : int32_t {
  kSave,  // Keeps the current value, as the operand of later post-ops.
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kMaximum,
  kMinimum,
  kPrelu,
  kSquaredDifference,
  kClip,
  kLeakyRelu,
  kElu,
  kHardSwish,
  kLogistic,
  kTanh,
  kSoftplus,
  kGelu,
  kGeluByTanh,
  kAbs,
  kNeg,
  kSqrt,
  kRsqrt,
  kExp,
  kLog,
};

enum class PostOpOperand : int32_t { kNone, kSaved, kScalar, kPerChannel, kPerElement };

}  // namespace nnrt::NNRT_ISA
