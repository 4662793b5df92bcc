// Depthwise convolution microkernels, float and 8-bit, for one block of channels.
#pragma once

#include "kernels/depthwise/packed_weights.h"

namespace nnrt::NNRT_ISA {

constexpr int kAnyTaps = 0;

// An array copied into registers if Size is static, or read from memory if Size is kAnyTaps.
template <class Item, int Size>
struct RegArray {
  Item items[Size];

  NNRT_INLINE explicit RegArray(const Item* from) {
    NNRT_UNROLL
    for (int i = 0; i < Size; ++i) items[i] = from[i];
  }
  NNRT_INLINE Item operator[](int64_t i) const { return items[i]; }
};
template <class Item>
struct RegArray<Item, kAnyTaps> {
  const Item* items;

  explicit RegArray(const Item* from) : items(from) {}
  NNRT_INLINE Item operator[](int64_t i) const { return items[i]; }
};

// Calls body(i) for i in [0, Known), unrolled, or for i in [0, count) if Known is kAnyTaps.
template <int Known, class Body>
NNRT_INLINE void repeat(int64_t count, Body body) {
  if constexpr (Known == kAnyTaps) {
    for (int64_t i = 0; i < count; ++i) body(i);
  } else {
    NNRT_UNROLL
    for (int i = 0; i < Known; ++i) body(i);
  }
}

// Shift register: moves each item up one index and returns the item shifted out.
template <class Item, int Size>
NNRT_INLINE Item shift_out(Item (&items)[Size]) {
  const Item last = items[Size - 1];
  NNRT_UNROLL
  for (int i = Size - 1; i > 0; --i) items[i] = items[i - 1];
  return last;
}

// A depthwise microkernel's `apply` returns the accumulators of one channel block of one output. It
// loads `loaded` elements per tap. float_tiles.h has the float kernel for wider layers.
template <class T, int Taps>
struct FloatMicrokernel {
  // Taps rotate among several accumulators to hide the FMA latency.
  static constexpr int kAccs = 3;

  RegArray<F32, Taps> weights;
  F32 bias;

  NNRT_INLINE explicit FloatMicrokernel(DepthwiseBlock<T>* block)
      : weights(weights_of(block)), bias(block->bias) {}

  NNRT_INLINE F32 apply(const RegArray<const T*, Taps>& inputs, int64_t taps, int64_t offset,
                        auto loaded) const {
    F32 acc[kAccs] = {bias};
    repeat<divide_up(Taps, kAccs)>(divide_up(taps, kAccs), [&](int64_t round) NNRT_INLINE_LAMBDA {
      repeat<kAccs>(kAccs, [&](int turn) NNRT_INLINE_LAMBDA {
        const int64_t tap = round * kAccs + turn;
        if (tap >= taps) return;
        acc[turn] = multiply_add(load_wide(inputs[tap] + offset, loaded), weights[tap], acc[turn]);
      });
    });
    return acc[0] + acc[1] + acc[2];
  }
};

// For square filters, `slide` loads each input column once, adds it to every output that overlaps
// it, and returns the finished output. PartialAcc holds the rest, by number of columns seen.
template <class T, int Taps>
struct ByteMicrokernel {
  RegArray<I16, round_up(Taps, 2)> weights;
  I32 bias_low, bias_high;

  NNRT_INLINE explicit ByteMicrokernel(DepthwiseBlock<T>* block)
      : weights(weights_of(block)), bias_low(block->bias[0]), bias_high(block->bias[1]) {}

  NNRT_INLINE InterleavedAcc apply(const RegArray<const T*, Taps>& inputs, int64_t taps,
                                   int64_t offset, auto loaded) const {
    I32 low = bias_low, high = bias_high;
    repeat<divide_up(Taps, 2)>(divide_up(taps, 2), [&](int64_t pair) NNRT_INLINE_LAMBDA {
      // An odd last tap is paired with itself, with a zero weight for the duplicate.
      const T* second = inputs[min(2 * pair + 1, taps - 1)];
      const I16 a = widen(load<Vector<T, 2 * kLanes>>(inputs[2 * pair] + offset, loaded));
      const I16 b = widen(load<Vector<T, 2 * kLanes>>(second + offset, loaded));
      low = dot(low, interleave_low(a, b), weights[2 * pair]);
      high = dot(high, interleave_high(a, b), weights[2 * pair + 1]);
    });
    return {low, high};
  }

  template <int Side>
  struct PartialAcc {
    InterleavedAcc acc[Side];
    I16 last_bottom;
  };

  template <int Side>
  NNRT_INLINE InterleavedAcc slide(PartialAcc<Side>& partial, const T* const (&lines)[Side],
                                   int64_t offset) const {
    return add_column(partial, [&](int line) NNRT_INLINE_LAMBDA { return lines[line] + offset; });
  }
  template <int Side>
  NNRT_INLINE InterleavedAcc slide_padding(PartialAcc<Side>& partial, const T* padding) const {
    return add_column(partial, [&](int) NNRT_INLINE_LAMBDA { return padding; });
  }

  template <int Side>
  NNRT_INLINE InterleavedAcc add_column(PartialAcc<Side>& partial, auto source_of_line) const {
    const auto read = [&](int line) NNRT_INLINE_LAMBDA {
      return widen(load<Vector<T, 2 * kLanes>>(source_of_line(line)));
    };
    const auto add = [&](int column, int pair, I16 a, I16 b) NNRT_INLINE_LAMBDA {
      InterleavedAcc& acc = partial.acc[column];
      acc.low = dot(acc.low, interleave_low(a, b), weights[2 * pair]);
      acc.high = dot(acc.high, interleave_high(a, b), weights[2 * pair + 1]);
    };
    partial.acc[0] = {bias_low, bias_high};
    repeat<Side / 2>(Side / 2, [&](int i) NNRT_INLINE_LAMBDA {
      const I16 upper = read(2 * i), lower = read(2 * i + 1);
      repeat<Side>(Side, [&](int column)
                             NNRT_INLINE_LAMBDA { add(column, i * Side + column, upper, lower); });
    });
    const I16 bottom = read(Side - 1);
    repeat<Side / 2 + 1>(Side / 2 + 1, [&](int i) NNRT_INLINE_LAMBDA {
      add(min(2 * i + 1, Side - 1), Side / 2 * Side + i, bottom, partial.last_bottom);
    });
    partial.last_bottom = bottom;
    return shift_out(partial.acc);
  }
};

template <class T, int Taps>
using Microkernel =
    std::conditional_t<Byte<T>, ByteMicrokernel<T, Taps>, FloatMicrokernel<T, Taps>>;

}  // namespace nnrt::NNRT_ISA
