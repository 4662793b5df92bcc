// Warp-level GEMM: tensor-core MMA where the type and the GPU support it, FMA or dp4a otherwise.
#pragma once

#include "cuda/common/thread_group.h"
#include "cuda/gemm/packed_weights.h"

namespace nnrt::cuda {

constexpr int kTileChunks = 4;
constexpr int kWarpN = 32;

// A shared-memory tile of Rows rows by 64 bytes of K. An XOR swizzle avoids bank conflicts, both
// for one chunk of eight consecutive rows and for all the chunks of two rows.
template <int Rows>
struct SharedTile {
  Chunk chunks[Rows][kTileChunks];

  NNRT_INLINE Chunk& at(int row, int chunk) { return chunks[row][chunk ^ (row >> 1 & 3)]; }
};

// Returns `sum` plus the dot product of the elements packed in two 32-bit words.
template <class T>
NNRT_INLINE Wide<T> dot(Wide<T> sum, uint32_t a, uint32_t b) {
  if constexpr (kSame<T, float>) {
    return fmaf(__uint_as_float(a), __uint_as_float(b), sum);
  } else if constexpr (kSame<T, Half>) {
    sum = fmaf(half_to_float(a), half_to_float(b), sum);
    return fmaf(half_to_float(a >> 16), half_to_float(b >> 16), sum);
  } else if constexpr (kQuantized<T>) {
#if __CUDA_ARCH__ >= 610
    return __dp4a(static_cast<int32_t>(a), static_cast<int32_t>(b), sum);
#else
    for (int shift = 0; shift < 32; shift += 8) sum += int8_t(a >> shift) * int8_t(b >> shift);
    return sum;
#endif
  } else {
    return sum + a * b;
  }
}

#if __CUDA_ARCH__ >= 750 && __CUDA_ARCH__ < 800
// A 16 x 8 MMA over the K of one SharedTile. K may be permuted as long as A and B agree, so each
// lane takes its fragment registers from a single 16-byte chunk, which needs only one load.
template <class T>
NNRT_INLINE void mma_fragments(Wide<T> (&acc)[4], Chunk upper, Chunk lower, Chunk column) {
  NNRT_UNROLL
  for (int word = 0; word < 4; ++word) {
    const uint32_t a[] = {upper.at[word], lower.at[word]};
    if constexpr (kQuantized<T>) {
      mma_int8_8x8x16(acc, a[0], column.at[word]);
      mma_int8_8x8x16(acc + 2, a[1], column.at[word]);
    } else {
      mma_half_16x8x8(acc, a, column.at[word]);
    }
  }
}
#endif

// A warp's Rows x kWarpN accumulator tile, distributed over the lanes in mma.sync fragment layout.
template <class T, int Rows>
class WarpMma {
 public:
  NNRT_INLINE WarpMma(int first_row, int first_column)
      : row_(first_row + threadIdx.x % kWarp / 4), column_(first_column), quad_(threadIdx.x % 4) {}

  template <class Inputs, class Weights>
  NNRT_INLINE void mma(Inputs& inputs, Weights& weights) {
#if __CUDA_ARCH__ >= 800
    if constexpr (sizeof(T) < 4) {
      mma_by_ldmatrix(inputs, weights);
    } else
#elif __CUDA_ARCH__ >= 750
    if constexpr (sizeof(T) < 4) {
      Chunk rows[kLaneRows];
      load_rows(rows, inputs, quad_);
      NNRT_UNROLL
      for (int n = 0; n < kFragmentsN; ++n) {
        const Chunk column = weights.at(column_ + 8 * n + row_ % 8, quad_);
        NNRT_UNROLL
        for (int row = 0; row < kLaneRows; row += 2) {
          mma_fragments<T>(acc_[row / 2][n], rows[row], rows[row + 1], column);
        }
      }
    } else
#endif
    {
#pragma unroll 1
      for (int chunk = 0; chunk < kTileChunks; ++chunk) {
        mma_simt(inputs, weights, chunk);
      }
    }
  }

  // Accumulates each row's sum of (input - zero_point), for the filter zero-point correction.
  template <class Inputs>
  NNRT_INLINE void add_row_sums(Inputs& inputs, int32_t zero_point) {
    Chunk rows[kLaneRows];
    load_rows(rows, inputs, quad_);
    NNRT_UNROLL
    for (int row = 0; row < kLaneRows; ++row) {
      row_sums_[row] -= kPerChunk<T> * zero_point;
      for (const uint32_t word : rows[row].at)
        row_sums_[row] = dot<T>(row_sums_[row], word, 0x01010101);
    }
  }

  NNRT_INLINE void subtract_row_sums(int32_t filter_zero) {
    NNRT_UNROLL
    for (int row = 0; row < kLaneRows; ++row) {
      const uint32_t correction = ThreadGroup<4>().sum<uint32_t>(row_sums_[row]) * filter_zero;
      NNRT_UNROLL
      for (int column = 0; column < 2 * kFragmentsN; ++column) acc(row, column) -= correction;
    }
  }

  template <int Pitch>
  NNRT_INLINE void store(Wide<T> (*tile)[Pitch]) {
    NNRT_UNROLL
    for (int row = 0; row < kLaneRows; ++row) {
      NNRT_UNROLL
      for (int column = 0; column < 2 * kFragmentsN; column += 2) {
        store_pack<2>(&tile[row_ + 8 * row][tile_column(column)],
                      {acc(row, column), acc(row, column + 1)});
      }
    }
  }

 private:
  static constexpr int kLaneRows = Rows / 8, kFragmentsN = kWarpN / 8;

  // The accumulator at a row and a column numbered within this lane's fragment.
  NNRT_INLINE Wide<T>& acc(int row, int column) {
    return acc_[row / 2][column / 2][row % 2 * 2 + column % 2];
  }
  NNRT_INLINE int tile_column(int column) const {
    return column_ + column / 2 * 8 + 2 * quad_ + column % 2;
  }

  template <class Inputs>
  NNRT_INLINE void load_rows(Chunk (&rows)[kLaneRows], Inputs& inputs, int chunk) const {
    NNRT_UNROLL
    for (int row = 0; row < kLaneRows; ++row) rows[row] = inputs.at(row_ + 8 * row, chunk);
  }

#if __CUDA_ARCH__ >= 800
  // Each ldmatrix loads two chunks of 16 rows: an A fragment, or two B fragments. The swizzle
  // repeats every 8 rows, so the addresses of later rows are constant offsets.
  template <class Inputs, class Weights>
  NNRT_INLINE void mma_by_ldmatrix(Inputs& inputs, Weights& weights) {
    const int lane = threadIdx.x % kWarp, first_row = row_ - lane / 4;
    NNRT_UNROLL
    for (int chunk = 0; chunk < kTileChunks; chunk += 2) {
      const Chunk* rows = &inputs.at(first_row + lane % 16, chunk + lane / 16);
      const Chunk* columns = &weights.at(column_ + lane / 16 * 8 + lane % 8, chunk + lane / 8 % 2);
      uint32_t a[Rows / 16][4], b[kFragmentsN / 2][4];
      NNRT_UNROLL
      for (int m = 0; m < Rows / 16; ++m) load_matrices(a[m], rows + m * 16 * kTileChunks);
      NNRT_UNROLL
      for (int n = 0; n < kFragmentsN / 2; ++n) load_matrices(b[n], columns + n * 16 * kTileChunks);
      NNRT_UNROLL
      for (int i = 0; i < Rows / 16 * kFragmentsN; ++i) {
        const int m = i / kFragmentsN, n = i % kFragmentsN;
        const uint32_t column[] = {b[n / 2][n % 2 * 2], b[n / 2][n % 2 * 2 + 1]};
        if constexpr (kQuantized<T>) {
          mma_int8_16x8x32(acc_[m][n], a[m], column);
        } else {
          mma_half_16x8x16(acc_[m][n], a[m], column);
        }
      }
    }
  }
#endif

  template <class Inputs, class Weights>
  NNRT_INLINE void mma_simt(Inputs& inputs, Weights& weights, int chunk) {
    Chunk rows[kLaneRows];
    load_rows(rows, inputs, chunk);
    NNRT_UNROLL
    for (int column = 0; column < 2 * kFragmentsN; ++column) {
      const Chunk b = weights.at(tile_column(column), chunk);
      NNRT_UNROLL
      for (int row = 0; row < kLaneRows; ++row) {
        NNRT_UNROLL
        for (int word = 0; word < 4; ++word) {
          acc(row, column) = dot<T>(acc(row, column), rows[row].at[word], b.at[word]);
        }
      }
    }
  }

  const int row_, column_, quad_;
  Wide<T> acc_[Rows / 16][kFragmentsN][4] = {};
  int32_t row_sums_[kLaneRows] = {};
};

}  // namespace nnrt::cuda
