// A chain of post-ops: elementwise functions that run in one pass over memory.
// Layers apply it to outputs that they have just stored, which are still in the L1 cache.
#pragma once

#include "kernels/common/common.h"
#include "portable/post_op_codes.h"

namespace nnrt::NNRT_ISA {

NNRT_SHARED_STRUCT(PostOp,
  const void* operand;  // Of the tensor's type: [1], [channels] or [rows, channels].
  int32_t function, operand_kind;
  int32_t operand_is_first;
  float settings[2];  // The alpha of kLeakyRelu and kElu, or the bounds of kClip.
);

NNRT_SHARED_STRUCT(PostOpChain, int64_t length, channels; PostOp steps[10];);

// Some rows and channels of a [rows, channels] tensor.
template <class T>
struct OutputBlock {
  T* first;
  int64_t stride;
  int64_t channels;
};

// Applies `chain` in place to a block that begins at `channel` of the tensor's row `rows.begin`.
// Each step rounds as its own kernel does, so fusion changes no result.
template <class T>
void apply_chain(const PostOpChain& chain, OutputBlock<T> block, Range rows, int64_t channel);

}  // namespace nnrt::NNRT_ISA
