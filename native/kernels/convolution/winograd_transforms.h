// The transforms of Winograd's F(m x m, 3 x 3) (Lavin and Gray, 2016): G for the filter, B^T for
// the input and A^T for the output. Each takes a row of values, and calls put(index, result).
#pragma once

#include "kernels/common/common.h"

namespace nnrt::NNRT_ISA {

// 16 multiplies instead of 36. With 2G it stays in integers, and gives exactly 4x each accumulator.
struct F2x2 {
  static constexpr int kSide = 4, kFilterGain = 4;

  static constexpr auto kFilter = [](const auto& g, auto put) NNRT_INLINE_LAMBDA {
    put(0, 2 * g[0]);
    put(1, g[0] + g[1] + g[2]);
    put(2, g[0] - g[1] + g[2]);
    put(3, 2 * g[2]);
  };
  static constexpr auto kInput = [](const auto& d, auto put) NNRT_INLINE_LAMBDA {
    put(0, d[0] - d[2]);
    put(1, d[1] + d[2]);
    put(2, d[2] - d[1]);
    put(3, d[1] - d[3]);
  };
  static constexpr auto kOutput = [](const auto& m, auto put) NNRT_INLINE_LAMBDA {
    put(0, m[0] + m[1] + m[2]);
    put(1, m[1] - m[2] - m[3]);
  };
};

// 36 multiplies instead of 144, for floats. The interpolation points are 0, +-a, +-b and infinity.
// Near-reciprocal a and b have a fraction of the error of the usual 1 and 2 (Alam et al., 2022),
// and these make every coefficient of B and A exact in float32.
struct F4x4 {
  static constexpr int kSide = 6, kFilterGain = 1;
  static constexpr float a = 0.625f, b = 1.5f, aa = a * a, bb = b * b;

  NNRT_INLINE static F32 axpy(float factor, F32 x, F32 y) {
    return multiply_add(splat<F32>(factor), x, y);
  }

  static constexpr auto kFilter = [](const auto& g, auto put) NNRT_INLINE_LAMBDA {
    const auto at = [&](float x) NNRT_INLINE_LAMBDA { return axpy(x, axpy(x, g[2], g[1]), g[0]); };
    put(0, g[0] / (aa * bb));
    put(1, at(a) / (2 * aa * (aa - bb)));
    put(2, at(-a) / (2 * aa * (aa - bb)));
    put(3, at(b) / (2 * bb * (bb - aa)));
    put(4, at(-b) / (2 * bb * (bb - aa)));
    put(5, g[2]);
  };
  static constexpr auto kInput = [](const auto& d, auto put) NNRT_INLINE_LAMBDA {
    const F32 even_a = axpy(-bb, d[2], d[4]), odd_a = axpy(-bb, d[1], d[3]);
    const F32 even_b = axpy(-aa, d[2], d[4]), odd_b = axpy(-aa, d[1], d[3]);
    put(0, axpy(-aa, axpy(-bb, d[0], d[2]), even_a));
    put(1, axpy(a, odd_a, even_a));
    put(2, axpy(-a, odd_a, even_a));
    put(3, axpy(b, odd_b, even_b));
    put(4, axpy(-b, odd_b, even_b));
    put(5, axpy(-aa, odd_a, axpy(-bb, d[3], d[5])));
  };
  static constexpr auto kOutput = [](const auto& m, auto put) NNRT_INLINE_LAMBDA {
    const F32 even_a = m[1] + m[2], odd_a = m[1] - m[2], even_b = m[3] + m[4], odd_b = m[3] - m[4];
    put(0, m[0] + even_a + even_b);
    put(1, axpy(a, odd_a, b * odd_b));
    put(2, axpy(aa, even_a, bb * even_b));
    put(3, axpy(a * aa, odd_a, axpy(b * bb, odd_b, m[5])));
  };
};

// Transforms the In x In values get(y, x) along the rows and then the columns, into put(y, x,
// value).
template <int In, int Out>
NNRT_INLINE void transform_2d(auto get, auto transform, auto put) {
  using Value = decltype(get(0, 0));
  Value columns[Out][In];
  NNRT_UNROLL
  for (int y = 0; y < In; ++y) {
    Value row[In];
    NNRT_UNROLL
    for (int x = 0; x < In; ++x) row[x] = get(y, x);
    transform(row, [&](int x, Value value) NNRT_INLINE_LAMBDA { columns[x][y] = value; });
  }
  NNRT_UNROLL
  for (int x = 0; x < Out; ++x) {
    transform(columns[x], [&](int y, Value value) NNRT_INLINE_LAMBDA { put(y, x, value); });
  }
}

}  // namespace nnrt::NNRT_ISA
