// How a quantized layer scales its sums. docs/rounding.md states each rule.
#pragma once

namespace nnrt::NNRT_ISA {

// A new rule is a value here, a case in kernels/epilogue.h and one in cuda/layer.h.
enum Rounding : int32_t { kFixedPoint, kDouble, kSingle };

}  // namespace nnrt::NNRT_ISA
