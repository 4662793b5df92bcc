// Layout of prepacked depthwise weights: per channel block, a DepthwiseBlock and then the taps.
#pragma once

#include "kernels/gemm/epilogue.h"

namespace nnrt::NNRT_ISA {

// A tap's index in the prepacked weights. 8-bit 3x3 and 5x5 taps are in the pairs that the sliding
// kernel multiplies: two filter rows at a time for each column, then neighbours along the last row.
template <class T>
constexpr int64_t tap_slot(int64_t tap, int64_t taps) {
  if (Floating<T> || (taps != 9 && taps != 25)) return tap;
  const int64_t side = taps == 9 ? 3 : 5, line = tap / side, column = tap % side;
  if (line < side - 1) return 2 * (line / 2 * side + column) + line % 2;
  return column < side - 1 ? line * side + (column ^ 1) : tap;
}

// A float block is one vector of channels: the bias, then one weight vector per tap.
template <class T>
struct DepthwiseBlock {
  static constexpr int kChannels = kLanes;
  static constexpr int64_t weight_vectors(int64_t taps) { return taps; }
  using Weights = F32;

  F32 bias;
};

// An 8-bit block is two vectors of channels, in interleave_low / interleave_high lane order. Taps
// are paired so that one int16 dot product covers two; each pair takes two weight vectors.
template <Byte T>
struct DepthwiseBlock<T> {
  static constexpr int kChannels = 2 * kLanes;
  static constexpr int64_t weight_vectors(int64_t taps) { return round_up(taps, 2); }
  using Weights = I16;

  I32 bias[2];
  ChannelScales scales[2];
};

struct InterleavedAcc {
  I32 low, high;
};

template <class T>
constexpr int64_t block_bytes(int64_t taps) {
  return sizeof(DepthwiseBlock<T>) + DepthwiseBlock<T>::weight_vectors(taps) * sizeof(F32);
}

template <class T>
DepthwiseBlock<T>* block_at(const void* packed, int64_t block_id, int64_t taps) {
  return reinterpret_cast<DepthwiseBlock<T>*>(static_cast<char*>(const_cast<void*>(packed)) +
                                              block_id * block_bytes<T>(taps));
}

template <class T>
constexpr int64_t num_blocks(int64_t channels) {
  return divide_up(channels, DepthwiseBlock<T>::kChannels);
}

// The last channel block overlaps the previous one, so only a sole block can be partial.
template <class T>
constexpr int64_t first_channel(int64_t block, int64_t channels) {
  constexpr int64_t kChannels = DepthwiseBlock<T>::kChannels;
  return max<int64_t>(min(block * kChannels, channels - kChannels), 0);
}

template <class T>
auto* weights_of(DepthwiseBlock<T>* block) {
  return reinterpret_cast<typename DepthwiseBlock<T>::Weights*>(block + 1);
}

}  // namespace nnrt::NNRT_ISA
