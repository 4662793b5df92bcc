// Implicit GEMM for convolutions and matrix products. A thread block computes a TileM x TileN tile
// of output pixels by output channels, and gathers im2col patches on the fly as it steps along K.
//
// Its four warps partition either the tile or K (split-K within the block, which keeps the GPU busy
// when M is small). Shared memory is double-buffered, so that loads overlap the MMAs.
#include "cuda/gemm/block_tile.h"

namespace nnrt::cuda {

// Copies tiles of im2col patches (A) and weights (B) from global to shared memory. The Threads
// threads of one K split cooperate: each copies one 16-byte chunk of every kStride-th row.
template <class T, int TileM, int TileN, int Threads>
class TileLoader {
 public:
  using Stage = cuda::Stage<TileM, TileN>;

  NNRT_INLINE TileLoader(const GemmArgs& a, const BlockTile<T, TileM, TileN>& tile)
      : a_(a),
        window_(a.layer.window),
        input_(static_cast<const T*>(a.layer.input) + tile.group * a.layer.input_step),
        sign_mask_(kQuantized<T> ? sign_mask(a.input_is_signed) : 0) {
    // Out-of-range rows are clamped to the last pixel or channel. Their results are never stored.
    NNRT_UNROLL
    for (int pass = 0; pass < kInputPasses; ++pass) {
      const auto [flat_row, x] = divmod32(min(tile.first_pixel + row(pass), a.pixels - 1), a.width);
      const auto [batch, y] = divmod32(flat_row, a.height);
      origins_[pass] = {batch * static_cast<uint32_t>(window_.y.input), window_start(window_.y, y),
                        window_start(window_.x, x)};
    }
    NNRT_UNROLL
    for (int pass = 0; pass < kWeightPasses; ++pass) {
      weight_rows_[pass] = tile.weights + min(row(pass), tile.channels - 1) * tile.weight_pitch;
    }
  }

  // Starts loading the tile at K = `first`. Vectorized loads stay in registers until commit().
  NNRT_INLINE void prefetch(uint32_t first, Stage& stage) {
    const uint32_t k = first + chunk_ * kPerChunk<T>;
    NNRT_UNROLL
    for (int pass = 0; pass < kWeightPasses; ++pass) {
      weights_[pass] =
          k < a_.depth ? *reinterpret_cast<const Chunk*>(weight_rows_[pass] + k) : Chunk{};
    }
    if (is_vectorized()) {
      const uint32_t word = padding();
      gather(k, Chunk{{word, word, word, word}}, inputs_);
    } else if (sizeof(T) == 4 || a_.input_alignment * sizeof(T) >= 4) {
      copy_unaligned<uint32_t>(first, stage);
    } else if constexpr (sizeof(T) < 4) {
      copy_unaligned<Either<kQuantized<T>, uint8_t, uint16_t>>(first, stage);
    }
  }

  NNRT_INLINE void commit(Stage& stage) {
    NNRT_UNROLL
    for (int pass = 0; pass < kWeightPasses; ++pass) {
      stage.weights.at(row(pass), chunk_) = weights_[pass];
    }
    if (!is_vectorized()) return;
    NNRT_UNROLL
    for (int pass = 0; pass < kInputPasses; ++pass) {
      for (uint32_t& word : inputs_[pass].at) word ^= sign_mask_;
      stage.inputs.at(row(pass), chunk_) = inputs_[pass];
    }
  }

 private:
  static constexpr int kStride = Threads / kTileChunks;
  static constexpr int kInputPasses = TileM / kStride, kWeightPasses = TileN / kStride;

  struct PatchOrigin {
    uint32_t image_row, y, x;
  };

  NNRT_INLINE static int row(int pass) {
    return threadIdx.x % Threads / kTileChunks + pass * kStride;
  }
  NNRT_INLINE bool is_vectorized() const { return a_.input_alignment == kPerChunk<T>; }

  NNRT_INLINE uint32_t padding() const {
    return kQuantized<T> ? padding_word(a_.layer.requant, a_.input_is_signed) : 0;
  }

  // im2col: loads index `k` of each of this thread's patches, or `fill` where that is padding.
  template <class Access>
  NNRT_INLINE void gather(uint32_t k, Access fill, Access (&values)[kInputPasses]) const {
    const auto [tap, channel] = divmod32(k, a_.input_channels);
    const auto [tap_y, tap_x] = divmod32(tap, a_.filter_width);
    NNRT_UNROLL
    for (int pass = 0; pass < kInputPasses; ++pass) {
      const uint32_t y = origins_[pass].y + tap_offset(window_.y, tap_y);
      const uint32_t x = origins_[pass].x + tap_offset(window_.x, tap_x);
      const uint32_t pixel = (origins_[pass].image_row + y) * uint32_t(window_.x.input) + x;
      const T* source = input_ + pixel * a_.layer.input_stride + channel;
      const bool in_bounds = k < a_.depth && is_inside(window_.y, y) && is_inside(window_.x, x);
      values[pass] = in_bounds ? *reinterpret_cast<const Access*>(source) : fill;
    }
  }

  template <class Access>
  NNRT_INLINE void copy_unaligned(uint32_t first, Stage& stage) const {
    constexpr int kAccesses = kPerChunk<Access>;
#pragma unroll 2
    for (int i = 0; i < kAccesses; ++i) {
      const int access = i * kTileChunks + chunk_;
      Access values[kInputPasses];
      gather<Access>(first + access * (sizeof(Access) / sizeof(T)), padding(), values);
      NNRT_UNROLL
      for (int pass = 0; pass < kInputPasses; ++pass) {
        Chunk& chunk = stage.inputs.at(row(pass), access / kAccesses);
        reinterpret_cast<Access*>(&chunk)[access % kAccesses] = values[pass] ^ sign_mask_;
      }
    }
  }

  const GemmArgs& a_;
  const Window& window_;
  const T* const input_;
  const uint32_t sign_mask_;
  const int chunk_ = threadIdx.x % kTileChunks;
  PatchOrigin origins_[kInputPasses];
  const T* weight_rows_[kWeightPasses];
  Chunk inputs_[kInputPasses], weights_[kWeightPasses];
};

template <class T, int TileM, int TileN, int SplitK>
void implicit_gemm(const GemmArgs& a) {
  constexpr int kSplitThreads = kThreads / SplitK, kWarpsN = TileN / kWarpN;
  constexpr int kWarpM = TileM * kWarpsN * kWarp / kSplitThreads;
  constexpr int kTileK = kTileChunks * kPerChunk<T>;
  using Loader = TileLoader<T, TileM, TileN, kSplitThreads>;
  using Tile = BlockTile<T, TileM, TileN>;
  __shared__ union {
    Stage<TileM, TileN> stages[SplitK][2];
    Wide<T> acc[SplitK][TileM][Tile::kPitch];
  } shared;

  const ConvParams& layer = a.layer;
  const Tile tile(a);
  const int split = threadIdx.x / kSplitThreads, warp = threadIdx.x % kSplitThreads / kWarp;
  const bool needs_row_sums = kQuantized<T> && layer.requant.filter_zero_point != 0;
  auto& stages = shared.stages[split];
  Loader loader(a, tile);
  WarpMma<T, kWarpM> acc(warp / kWarpsN * kWarpM, warp % kWarpsN * kWarpN);

  // Double-buffered main loop: iteration i loads K tile i while it multiplies K tile i - 1.
  const uint32_t steps = (a.depth + SplitK * kTileK - 1) / (SplitK * kTileK);
#pragma unroll 1
  for (uint32_t step = 0; step <= steps; ++step) {
    auto &next = stages[step % 2], &ready = stages[1 - step % 2];
    if (step < steps) loader.prefetch((step * SplitK + split) * kTileK, next);
    if (step > 0) {
      acc.mma(ready.inputs, ready.weights);
      if constexpr (kQuantized<T>) {
        if (needs_row_sums) acc.add_row_sums(ready.inputs, layer.requant.input_zero_point);
      }
    }
    if (step < steps) loader.commit(next);
    __syncthreads();
  }
  if constexpr (kQuantized<T>) {
    if (needs_row_sums) acc.subtract_row_sums(layer.requant.filter_zero_point);
  }
  acc.store(shared.acc[split]);
  __syncthreads();
  tile.store(layer, shared.acc);
}

}  // namespace nnrt::cuda
