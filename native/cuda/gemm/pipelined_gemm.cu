// GEMM for dense layers and 1x1 convolutions in float16 and int8, on sm_80 and later. The rows of
// the input are the pixels themselves, so there is no window arithmetic.
//
// cp.async copies K tiles straight to shared memory, two tiles ahead of the tensor cores. Every row
// of the input must be a whole number of aligned 16-byte chunks.
#include "cuda/gemm/block_tile.h"

namespace nnrt::cuda {

constexpr int kStages = 3;

// Where this thread's chunk begins in a K tile.
template <class T>
NNRT_INLINE uint32_t first_element() {
  return threadIdx.x % kTileChunks * kPerChunk<T>;
}

// Copies the K tiles of a row-major matrix. Each thread has one chunk of every kStride-th row.
template <class T, int Rows>
class AsyncLoader {
 public:
  // Rows from `count` on repeat the last one. Their results are never stored.
  NNRT_INLINE AsyncLoader(const T* matrix, int64_t pitch, int count) {
    NNRT_UNROLL
    for (int pass = 0; pass < kPasses; ++pass) {
      sources_[pass] = matrix + min(row(pass), count - 1) * pitch + first_element<T>();
    }
  }

  NNRT_INLINE void advance(int elements) {
    NNRT_UNROLL
    for (const T*& source : sources_) source += elements;
  }

  // Starts copying this thread's chunks from `k` elements on, or zeros unless `is_inside`.
  NNRT_INLINE void copy(SharedTile<Rows>& tile, uint32_t k, bool is_inside) const {
    NNRT_UNROLL
    for (int pass = 0; pass < kPasses; ++pass) {
      copy_async(&tile.at(row(pass), threadIdx.x % kTileChunks), sources_[pass] + k, is_inside);
    }
  }

 private:
  static constexpr int kStride = kThreads / kTileChunks, kPasses = Rows / kStride;

  NNRT_INLINE static int row(int pass) { return threadIdx.x / kTileChunks + pass * kStride; }

  const T* sources_[kPasses];
};

template <class T, int TileM, int TileN>
void pipelined_gemm(const GemmArgs& a) {
  constexpr int kWarpsN = TileN / kWarpN, kWarpM = TileM * kWarpsN * kWarp / kThreads;
  constexpr int kTileK = kTileChunks * kPerChunk<T>;
  using Tile = BlockTile<T, TileM, TileN>;
  __shared__ union {
    Stage<TileM, TileN> stages[kStages];
    Wide<T> acc[1][TileM][Tile::kPitch];
  } shared;

  const ConvParams& layer = a.layer;
  const Tile tile(a);
  const T* input = static_cast<const T*>(layer.input) + tile.group * layer.input_step;
  AsyncLoader<T, TileM> inputs(input + tile.first_pixel * layer.input_stride, layer.input_stride,
                               tile.rows);
  AsyncLoader<T, TileN> weights(tile.weights, tile.weight_pitch, tile.channels);
  int32_t left = a.depth;  // The depth that remains from the loaders' position on.
  const auto prefetch = [&](int step) {
    const bool is_inside = static_cast<int32_t>(first_element<T>()) + step * kTileK < left;
    inputs.copy(shared.stages[step % kStages].inputs, step * kTileK, is_inside);
    weights.copy(shared.stages[step % kStages].weights, step * kTileK, is_inside);
    commit_copies();
  };

  const int warp = threadIdx.x / kWarp;
  WarpMma<T, kWarpM> acc(warp / kWarpsN * kWarpM, warp % kWarpsN * kWarpN);
  NNRT_UNROLL
  for (int step = 0; step < kStages - 1; ++step) prefetch(step);
  // The loop is unrolled over the stages, which makes all offsets constants.
#pragma unroll 1
  for (; left > 0; left -= kStages * kTileK) {
    NNRT_UNROLL
    for (int step = 0; step < kStages; ++step) {
      if (step * kTileK >= left) break;
      wait_for_copies<kStages - 2>();
      __syncthreads();  // This tile has arrived, and no warp still reads the one before.
      prefetch(step + kStages - 1);
      acc.mma(shared.stages[step].inputs, shared.stages[step].weights);
    }
    inputs.advance(kStages * kTileK);
    weights.advance(kStages * kTileK);
  }
  wait_for_copies<0>();
  __syncthreads();
  acc.store(shared.acc[0]);
  __syncthreads();
  tile.store(layer, shared.acc);
}

}  // namespace nnrt::cuda
