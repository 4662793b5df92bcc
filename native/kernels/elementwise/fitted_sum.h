// An 8-bit sum as one linear function of its stored inputs, rounded down.
//
// The reference rule rounds three times, which takes five times the instructions. But there are
// only 65,536 pairs of inputs, and some offset nearly always makes the linear function agree on
// them all.
#pragma once

#include "kernels/gemm/epilogue.h"

namespace nnrt::NNRT_ISA {

// The weights have 15 + `shift` fraction bits, and are split in two halves for int16 dot products.
struct FittedSum {
  static constexpr int kLowBits = 15;

  int16_t high_weights[2], low_weights[2];
  int32_t shift, offset_fraction, offset, low, high;

  // Fits `table`, the outputs by [b, a] clamped to [lowest, highest]. Returns whether it could.
  template <Byte T>
  bool fit(const T* table, double a_ratio, double b_ratio, int32_t lowest, int32_t highest) {
    const double largest = max(__builtin_fabs(a_ratio), __builtin_fabs(b_ratio));
    if (!(largest < 32)) return false;  // Keeps the sum and the offset within int16.
    shift = 15;
    while (largest * (1 << shift) > 32766) --shift;
    const int bits = shift + kLowBits;
    const int64_t one = int64_t{1} << bits,
                  weights[] = {llround(a_ratio * one), llround(b_ratio * one)};
    // Each pair bounds the offset from below and from above, unless it is clamped on that side.
    int64_t least = -512 * 32 * one, most = -least;
    for (int pair = 0; pair < 1 << 16; ++pair) {
      const int64_t sum =
          static_cast<T>(pair) * weights[0] + static_cast<T>(pair >> 8) * weights[1];
      if (table[pair] > lowest) least = max(least, table[pair] * one - sum);
      if (table[pair] < highest) most = min(most, (table[pair] + 1) * one - 1 - sum);
    }
    for (int i = 0; i < 2; ++i) {
      high_weights[i] = static_cast<int16_t>(weights[i] >> kLowBits);
      low_weights[i] = static_cast<int16_t>(weights[i] & ((1 << kLowBits) - 1));
    }
    offset = static_cast<int32_t>(least >> bits);
    offset_fraction = static_cast<int32_t>(least & (one - 1));
    low = lowest;
    high = highest;
    return least <= most;
  }
};

}  // namespace nnrt::NNRT_ISA
