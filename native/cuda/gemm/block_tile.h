// What the GEMM kernels share: their arguments, a thread block's tile of the output, and the
// epilogue.
#pragma once

#include "cuda/common/fast_divide.h"
#include "cuda/elementwise/post_op_chain.h"
#include "cuda/gemm/warp_mma.h"

namespace nnrt::cuda {

NNRT_ARGUMENTS(ConvParams, convolution_float32);
NNRT_STRUCT(GemmArgs,
  ConvParams layer;
  uint32_t pixels, depth;
  Divisor row_tiles, column_tiles, width, height, filter_width, input_channels;
  int32_t input_is_signed;
  int32_t input_alignment;  // Alignment of each pixel's offset and length, in elements.
);

constexpr int kThreads = 4 * kWarp;

// One K tile of the inputs (A) and of the weights (B) in shared memory.
template <int TileM, int TileN>
struct Stage {
  SharedTile<TileM> inputs;
  SharedTile<TileN> weights;
};

// The TileM pixels by TileN channels of this thread block, less any beyond the output.
template <class T, int TileM, int TileN>
struct BlockTile {
  static constexpr int kPitch = TileN + 8;  // Padded so that four rows use different banks.

  uint32_t group, first_pixel, first_channel;
  int rows, channels;
  const T* weights;
  int64_t weight_pitch;
  const ChannelParams<T>* params;

  // Consecutive blocks take the same pixels, so all but the first find their input in the cache.
  NNRT_INLINE explicit BlockTile(const GemmArgs& a) {
    const ConvParams& layer = a.layer;
    const auto [rest, column_tile] = divmod32(blockIdx.x, a.column_tiles);
    const auto [gemm, row_tile] = divmod32(rest, a.row_tiles);
    group = gemm;
    first_pixel = row_tile * TileM;
    first_channel = column_tile * TileN;
    rows = min<uint32_t>(TileM, a.pixels - first_pixel);
    channels = min<int64_t>(TileN, layer.output_channels - first_channel);
    const PackedWeights<T> packed(layer.weights, layer.groups * layer.output_channels, a.depth);
    const int64_t first_row = group * layer.output_channels + first_channel;
    weights = packed.rows + first_row * packed.pitch;
    weight_pitch = packed.pitch;
    params = packed.params + first_row;
  }

  // Sums the split-K partials, applies the epilogue and stores, four adjacent channels per thread.
  template <int SplitK>
  NNRT_INLINE void store(const ConvParams& layer, Wide<T> (&acc)[SplitK][TileM][kPitch]) const {
    constexpr int kCount = 4, kRowThreads = TileN / kCount;
    const int first = threadIdx.x % kRowThreads * kCount, count = min(kCount, channels - first);
    if (count <= 0) return;
    const int64_t channel = first_channel + first;
    T* output = static_cast<T*>(layer.output) + group * layer.output_step + channel;
    ChannelParams<T> own[kCount];
    NNRT_UNROLL
    for (int i = 0; i < kCount; ++i) own[i] = params[first + min(i, count - 1)];

#pragma unroll 1
    for (int row = threadIdx.x / kRowThreads; row < rows; row += kThreads / kRowThreads) {
      const int64_t pixel = first_pixel + row;
      Pack<Wide<T>, kCount> totals = load_pack<kCount>(&acc[0][row][first]);
      NNRT_UNROLL
      for (int split = 1; split < SplitK; ++split) {
        const Pack<Wide<T>, kCount> part = load_pack<kCount>(&acc[split][row][first]);
        for (int i = 0; i < kCount; ++i) totals.at[i] += part.at[i];
      }
      Pack<T, kCount> out;
      NNRT_UNROLL
      for (int i = 0; i < kCount; ++i) {
        Wide<T> sum = totals.at[i] + own[i].bias;
        if constexpr (kSame<T, float>) {
          sum = apply_before_clamp(layer.post_ops, sum, pixel, channel + min(i, count - 1));
        }
        out.at[i] = epilogue(sum, own[i], layer.requant);
      }
      if constexpr (kFloating<T>)
        out = apply_chain(layer.post_ops.chain, out, pixel, channel, count);
      store_masked(output + pixel * layer.output_stride, out, count);
    }
  }
};

}  // namespace nnrt::cuda
