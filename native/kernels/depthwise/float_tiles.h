// The float depthwise microkernel for layers of at least one vector of channels.
//
// A register tile is kTilePixels outputs along a row, by one vector of channels. The channel loop
// is innermost, so every input line is read in memory order, which the hardware prefetcher follows.
#pragma once

#include "kernels/common/window.h"
#include "kernels/depthwise/microkernels.h"

namespace nnrt::NNRT_ISA {

constexpr int kTilePixels = 8;

// One output row, and the filter rows that fall inside the image.
template <class T>
struct DepthwiseRow {
  const void* weights;
  int64_t channels, taps;
  WindowAxis x;
  Range filter_rows;
  const T* line;      // The input line of the first of `filter_rows`.
  int64_t line_step;  // Elements between the lines of consecutive filter rows.
  T* output;
  float low, high;
  bool has_low = low > -__builtin_inff(), has_high = high < __builtin_inff();
};

// For filters Width taps wide, whose outputs are Stride columns apart: each input column is loaded
// once for all its taps. A Width of 1 takes the taps singly, and serves every filter and stride.
template <class T, int Width, int Stride>
struct DepthwiseTiles {
  static constexpr int kColumns = (kTilePixels - 1) * Stride + Width;

  // With dilation, the outputs that share input columns are a dilation apart.
  static int64_t output_step(const WindowAxis& x) { return Width > 1 ? x.dilation : 1; }
  static int64_t column_step(const WindowAxis& x) { return Width > 1 ? x.dilation : x.stride; }

  // Computes `pixels`, which begin at a multiple of kTilePixels * output_step.
  static void compute(const DepthwiseRow<T>& row, Range pixels) {
    const WindowAxis& x = row.x;
    const int64_t step = output_step(x);
    for (int64_t start = pixels.begin; start < pixels.end; start += kTilePixels * step) {
      for (int64_t first = start; first < min(start + step, pixels.end); ++first) {
        const int64_t last = first + (kTilePixels - 1) * step;
        const bool is_interior = input_index(x, first, 0) >= 0 && last < x.output &&
                                 input_index(x, last, x.taps - 1) < x.input;
        is_interior ? tile<false>(row, first) : tile<true>(row, first);
      }
    }
  }

  // The barriers on pointers stop GCC from keeping an offset for each column on the stack.
  template <bool IsAtEdge>
  [[gnu::noinline]] static void tile(const DepthwiseRow<T>& row, int64_t first) {
    const WindowAxis& x = row.x;
    const int64_t channels = row.channels, step = column_step(x) * channels;
    const int64_t left = input_index(x, first, 0) * channels, line_size = x.input * channels;
    const int64_t taps = Width > 1 ? Width : x.taps, output_stride = output_step(x) * channels;
    const T* output_end = row.output + x.output * channels;
    for (int64_t block_id = 0; block_id * kLanes < channels; ++block_id) {
      const int64_t channel = min(block_id * kLanes, channels - kLanes);
      DepthwiseBlock<T>* block = block_at<T>(row.weights, block_id, row.taps);
      const F32* weights = weights_of(block) + row.filter_rows.begin * taps;
      const F32* weights_end = weights_of(block) + row.filter_rows.end * taps;
      F32 acc[kTilePixels];
      NNRT_UNROLL
      for (F32& sum : acc) sum = block->bias;
      for (const T* line = row.line + channel; weights != weights_end; line += row.line_step) {
        for (int64_t tap = 0; tap < taps; tap += Width, weights += Width) {
          const T* pixel = line + left + tap * x.dilation * channels;
          const RegArray<F32, Width> factors(weights);
          _Pragma("GCC unroll 32") for (int column = 0; column < kColumns; ++column) {
            if (IsAtEdge && intptr_t(pixel) >= intptr_t(line + line_size)) break;
            if (!IsAtEdge || intptr_t(pixel) >= intptr_t(line)) [[likely]]
              add_column(acc, column, load_wide(pixel), factors.items);
            pixel += step;
            asm volatile("" : "+r"(pixel));
          }
        }
      }
      // Min and max take the FMA's ports on some processors, so needless ones are skipped.
      if (row.has_low) {
        NNRT_UNROLL
        for (F32& sum : acc) sum = max(sum, splat<F32>(row.low));
      }
      if (row.has_high) {
        NNRT_UNROLL
        for (F32& sum : acc) sum = min(sum, splat<F32>(row.high));
      }
      T* output = row.output + first * channels + channel;
      NNRT_UNROLL
      for (const F32 sum : acc) {
        if (IsAtEdge && output >= output_end) break;
        store_narrow(output, sum);
        output += output_stride;
        asm volatile("" : "+r"(output));
      }
    }
  }

  NNRT_INLINE static void add_column(F32 (&acc)[kTilePixels], int column, F32 values,
                                     const F32* weights) {
    NNRT_UNROLL
    for (int tap = 0; tap < Width; ++tap) {
      const int pixel = (column - tap) / Stride;
      if (column < tap || (column - tap) % Stride || pixel >= kTilePixels) continue;
      acc[pixel] = dot(acc[pixel], values, weights[tap]);
    }
  }
};

// Calls body.operator()<Tiles>() with the DepthwiseTiles that load the fewest columns.
template <class T>
NNRT_INLINE void with_tiles(const WindowAxis& x, auto body) {
  const bool is_dense = x.stride == 1 && kTilePixels / 2 * x.dilation <= x.output + 3;
  const bool is_halving = x.stride == 2 && x.dilation == 1;
  if (is_dense && x.taps == 7) return body.template operator()<DepthwiseTiles<T, 7, 1>>();
  if (is_dense && x.taps == 5) return body.template operator()<DepthwiseTiles<T, 5, 1>>();
  if (is_dense && x.taps == 3) return body.template operator()<DepthwiseTiles<T, 3, 1>>();
  if (is_halving && x.taps == 5) return body.template operator()<DepthwiseTiles<T, 5, 2>>();
  if (is_halving && x.taps == 3) return body.template operator()<DepthwiseTiles<T, 3, 2>>();
  body.template operator()<DepthwiseTiles<T, 1, 1>>();
}

}  // namespace nnrt::NNRT_ISA
