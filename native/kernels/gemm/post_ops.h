// Epilogue fusion for the GEMM microkernel: applies post-ops (residual add, activations) and the
// clamp to a register tile before storing it, or buffers 8-bit layers' tiles to requantize.
#pragma once

#include "kernels/common/activations.h"
#include "kernels/elementwise/post_op_chain.h"
#include "kernels/gemm/microkernel.h"

namespace nnrt::NNRT_ISA {

// The post-ops of a GEMM. A float32 microkernel applies the first three, in this order, and then
// the layer's clamp. The chain comes last.
NNRT_SHARED_STRUCT(PostOps,
  const float* addend;  // Residual input, [pixels, channels], or null.
  int64_t addend_stride;
  const float* slopes;  // Per-channel PReLU slopes, or null.
  int32_t hard_swish;
  PostOpChain chain;
);

// Float and int32 epilogue: stores accumulators straight from registers, with no requantization.
template <class T>
struct DirectEpilogue {
  OutputBlock<T> to;
  const float *addend, *slopes;  // Offset to the output block's first element.
  int64_t addend_stride;
  float low, high;
  bool has_hard_swish, has_clamp;

  // `block` begins at output row `row` and at `channel`.
  DirectEpilogue(OutputBlock<T> block, const PostOps& post_ops, int64_t row, int64_t channel,
                 float lowest, float highest)
      : to(block),
        addend(post_ops.addend ? post_ops.addend + row * post_ops.addend_stride + channel
                               : nullptr),
        slopes(post_ops.slopes ? post_ops.slopes + channel : nullptr),
        addend_stride(post_ops.addend_stride),
        low(lowest),
        high(highest),
        has_hard_swish(post_ops.hard_swish),
        has_clamp(low > -kInfinity || high < kInfinity) {}

  template <int Height, int Vectors>
  NNRT_INLINE void operator()(int64_t first, Wide<T> (&acc)[Height][Vectors]) const {
    const int tail = static_cast<int>(to.channels - (Vectors - 1) * kLanes);
    if (tail == kLanes) [[likely]] {
      finish(first, acc, Whole{});
    } else {
      finish(first, acc, tail);
    }
  }

 private:
  template <int Height, int Vectors>
  NNRT_INLINE void finish(int64_t first, Wide<T> (&acc)[Height][Vectors], auto tail) const {
    // Calls body(accumulator, offset in a matrix of row stride `stride`, valid lane count).
    const auto for_each = [&](int64_t stride, auto body) NNRT_INLINE_LAMBDA {
      for_each_acc(acc, [&](int row, int vector, Wide<T>& sum) NNRT_INLINE_LAMBDA {
        const int64_t offset = (first + row) * stride + vector * kLanes;
        vector < Vectors - 1 ? body(sum, offset, Whole{}) : body(sum, offset, tail);
      });
    };
    if constexpr (std::is_same_v<T, float>) {
      if (addend) {
        for_each(addend_stride, [&](F32& sum, int64_t offset, auto count) NNRT_INLINE_LAMBDA {
          sum += load<F32>(addend + offset, count);
        });
      }
      if (slopes) {
        for_each(0, [&](F32& sum, int64_t offset, auto count) NNRT_INLINE_LAMBDA {
          sum = prelu(sum, load<F32>(slopes + offset, count));
        });
      }
      if (has_hard_swish) {
        for_each(0, [](F32& sum, int64_t, auto) NNRT_INLINE_LAMBDA { sum = hard_swish(sum); });
      }
    }
    if constexpr (Floating<T>) {  // No int32 operation has a fused activation.
      if (has_clamp) {
        const FloatBounds bound(low, high);
        for_each(0, [&](F32& sum, int64_t, auto) NNRT_INLINE_LAMBDA { sum = bound(sum); });
      }
    }
    for_each(to.stride, [&](Wide<T> sum, int64_t offset, auto count)
                            NNRT_INLINE_LAMBDA { store_narrow(to.first + offset, sum, count); });
  }
};

// Spills int32 accumulators to an L1 buffer, so that requantization has the registers to itself.
struct AccBuffer {
  I32* block;  // Accumulators, [rows, kMaxNR] vectors.

  NNRT_INLINE void operator()(int64_t first, auto& acc) const {
    I32* const tile = block + first * kMaxNR;
    for_each_acc(acc, [=](int row, int vector, I32 sum)
                          NNRT_INLINE_LAMBDA { tile[row * kMaxNR + vector] = sum; });
  }
};

// Requantizes buffered accumulators and stores them, two rows by up to two vectors at a time.
template <class Requant, class T>
[[gnu::noinline]] void requantize(const I32* acc, int64_t rows, const ChannelParams<T>* params,
                                  const OutputBlock<T> to, const RequantParams& requant) {
  const ByteClamp<T> bound(requant);
  for_each_vector<2 * kLanes>(to.channels, [&](int64_t channel, auto count) NNRT_INLINE_LAMBDA {
    const int64_t vector = channel / kLanes;
    const auto for_each_row = [&](auto scale_two, auto lanes) NNRT_INLINE_LAMBDA {
      for_each_pair({0, rows}, [&](int64_t row, int64_t next) NNRT_INLINE_LAMBDA {
        const auto parts = scale_two(acc + row * kMaxNR + vector, acc + next * kMaxNR + vector);
        store(to.first + channel + row * to.stride, parts[0], lanes);
        store(to.first + channel + next * to.stride, parts[1], lanes);
      });
    };
    const Requant left(params[vector].scales);
    const auto one_vector = [&](const I32* a, const I32* b) NNRT_INLINE_LAMBDA {
      return ByteSlices<4>(bound(left(*a), left(*b), left(*a), left(*b)));
    };
    if (const int64_t tail = to.channels - channel; tail > kLanes) {
      const Requant right(params[vector + 1].scales);
      const auto two_vectors = [&](const I32* a, const I32* b) NNRT_INLINE_LAMBDA {
        return ByteSlices<2>(bound(left(a[0]), right(a[1]), left(b[0]), right(b[1])));
      };
      for_each_row(two_vectors, count);
    } else if constexpr (!std::is_same_v<decltype(count), Whole>) {
      tail == kLanes ? for_each_row(one_vector, Whole{}) : for_each_row(one_vector, count);
    }
  });
}

}  // namespace nnrt::NNRT_ISA
