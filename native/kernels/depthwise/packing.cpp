// Depthwise weight prepacking: a [taps, channels] filter, bias and multipliers to DepthwiseBlocks.
#include "kernels/depthwise/packed_weights.h"

namespace nnrt::NNRT_ISA {
namespace {

NNRT_STRUCT(Arguments,
  const void* filter;
  const void* bias;           // Null if the layer has no bias.
  const double* multipliers;  // Per-channel requantization multipliers; 8-bit only.
  void* result;
  int64_t channels, taps;
  RequantParams requant;
);

template <class T>
Work measure(const Arguments& a) {
  const int64_t blocks = num_blocks<T>(a.channels);
  return {.items = blocks,
          .cycles_per_item = DepthwiseBlock<T>::kChannels * a.taps,
          .result_bytes = blocks * block_bytes<T>(a.taps)};
}

// Lanes past the last channel wrap around to channel 0, so one block can cover several pixels.
template <Floating T>
void pack_block(const Arguments& a, int64_t first, DepthwiseBlock<T>* block) {
  const auto read = [](const void* array, int64_t i) {
    return load_splat(static_cast<const T*>(array) + i)[0];
  };
  for (int lane = 0; lane < kLanes; ++lane) {
    const int64_t channel = (first + lane) % a.channels;
    if (a.bias) block->bias[lane] = read(a.bias, channel);
    for (int64_t tap = 0; tap < a.taps; ++tap) {
      weights_of(block)[tap][lane] = read(a.filter, tap * a.channels + channel);
    }
  }
}

template <Byte T>
void pack_block(const Arguments& a, int64_t first, DepthwiseBlock<T>* block) {
  // Interleaves the channel indices to find this instruction set's lane order.
  const I16 order = narrow(lane_indices(), lane_indices() + kLanes);
  const I16 interleaved[2] = {interleave_low(order, order), interleave_high(order, order)};
  for (int half = 0; half < 2; ++half) {
    for (int lane = 0; lane < kLanes; ++lane) {
      const int64_t channel = (first + interleaved[half][2 * lane]) % a.channels;
      int32_t total = 0;
      for (int64_t tap = 0; tap < a.taps; ++tap) {
        const int32_t weight = load_weight(a.filter, tap * a.channels + channel, a.requant);
        const int64_t slot = tap_slot<T>(tap, a.taps);
        weights_of(block)[slot / 2 * 2 + half][2 * lane + slot % 2] = static_cast<int16_t>(weight);
        total += weight;
      }
      const int32_t bias = a.bias ? static_cast<const int32_t*>(a.bias)[channel] : 0;
      block->bias[half][lane] = bias - total * a.requant.input_zero_point;
      block->scales[half].set(lane, a.multipliers[channel], a.requant);
    }
  }
}

template <class T>
void pack(const Arguments& a, Range blocks) {
  for (int64_t block_id = blocks.begin; block_id < blocks.end; ++block_id) {
    DepthwiseBlock<T>* block = block_at<T>(a.result, block_id, a.taps);
    __builtin_memset(block, 0, block_bytes<T>(a.taps));
    pack_block<T>(a, first_channel<T>(block_id, a.channels), block);
  }
}

NNRT_KERNEL(pack_depthwise, FloatsAndBytes, measure<T>, pack<T>);

}  // namespace
}  // namespace nnrt::NNRT_ISA
