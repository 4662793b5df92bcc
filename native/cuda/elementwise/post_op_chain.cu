// A chain of post-ops that follows no layer. Each thread takes a pack of one row's channels.
#include "cuda/elementwise/post_op_chain.h"

#include "cuda/common/fast_divide.h"

namespace nnrt::cuda {

NNRT_ARGUMENTS(ChainParams, post_op_chain_float32);
NNRT_STRUCT(ChainArgs, ChainParams params; Divisor packs;);  // Packs in a row.

template <class T>
void post_op_chain(const ChainArgs& args) {
  constexpr int kCount = kPackLength<T>;
  const ChainParams& a = args.params;
  const auto [row, pack] = divmod(thread_index(), args.packs);
  if (row >= a.rows) return;
  const int64_t channel = pack * kCount, first = row * a.chain.channels + channel;
  const int count = min<int64_t>(a.chain.channels - channel, kCount);
  const Pack<T, kCount> values = load_masked<kCount>(static_cast<const T*>(a.input) + first, count);
  store_masked(static_cast<T*>(a.output) + first, apply_chain(a.chain, values, row, channel, count),
               count);
}

}  // namespace nnrt::cuda
