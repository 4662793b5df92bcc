// Convolutions, dense layers and matmuls as GEMMs of im2col patches by prepacked weights. A work
// item is a block of output pixels by one panel of channels; a block stays cached across panels.
//
// A launch may hold several GEMMs of one shape, each with its own weights: the groups of a grouped
// convolution, or the matrices of a batched matmul.
#pragma once

#include "kernels/convolution/im2col.h"
#include "kernels/gemm/post_ops.h"

namespace nnrt::NNRT_ISA {

NNRT_STRUCT(ConvArguments,
  const void* input;
  const void* weights;  // Prepacked by the matching pack kernel.
  void* output;
  Window window;
  int64_t input_channels, output_channels;
  int64_t input_stride, output_stride;  // Pixel strides, in elements.
  int64_t runs;                         // Contiguous input runs per im2col patch.
  int64_t groups;
  int64_t input_step, output_step;  // Strides between groups, in elements.
  RequantParams requant;
  PostOps post_ops;  // Fused post-ops; these require groups == 1.
);

constexpr int64_t kBlockRows = 2 * kMRMultiple;
constexpr int64_t kBlockBytes = 192 << 10;  // Patch block budget: well within any target's L2.

// GEMV unrolls over this many panels to hide the latency of the accumulator dependency.
constexpr int kGemvPanels = 8 / NR;

// Output pixels per block. Every block streams all the weights, so small remainders are merged.
inline int64_t rows_per_block(int64_t pixels, int64_t k_groups) {
  const int64_t wanted = kBlockRows * 4 * k_groups <= kBlockBytes ? kBlockRows : kMRMultiple;
  if (pixels > 8 * wanted) return wanted;
  const int64_t even = divide_up(pixels, max<int64_t>(pixels / wanted, 1));
  return clamp<int64_t>(round_up(even, MR), 1, max<int64_t>(pixels, 1));
}

// Blocked convolution driver. gemm_microkernel must accept a panel of Weights with rows of Lhs.
template <class T, class Weights, class Lhs>
class Convolution {
  // An int16 GEMM stores its raw accumulators, since requantizing them takes 64 bits.
  using Output = std::conditional_t<std::is_same_v<T, int16_t>, int32_t, T>;

 public:
  static Work measure(const ConvArguments& a) {
    const Convolution c(a, nullptr);
    const int64_t vectors = c.block_rows_ * c.packed_.vectors / c.packed_.panels;
    return {.items = a.groups * c.blocks_ * c.packed_.panels,
            .cycles_per_item = vectors * (c.packed_.k_groups / 2 + 3),
            .scratch_bytes = c.allocator_.used()};
  }

  static void run(const ConvArguments& a, Range items, void* scratch) {
    Convolution c(a, scratch);
    const int64_t panels = c.packed_.panels, rows = c.block_rows_;
    c.with_requantizer([&] {
      for_each_outer(items, c.blocks_ * panels, [&](int64_t gemm, Range part) {
        c.bind(gemm, min(divide_up(part.end, panels) * rows, c.pixels_));
        for_each_outer(part, panels, [&](int64_t block, Range panel_range) {
          c.convolve({block * rows, min((block + 1) * rows, c.pixels_)}, panel_range);
        });
      });
    });
  }

  // Entry point for tiled fusion: a single GEMM whose work items are output pixels.
  static Work measure_pixels(const ConvArguments& a) {
    const Work work = measure(a);
    const int64_t pixels = output_pixels(a.window);
    return {pixels, work.items * work.cycles_per_item / pixels, work.scratch_bytes};
  }

  static void run_pixels(const ConvArguments& a, Range pixels, void* scratch) {
    Convolution c(a, scratch);
    c.bind(0, pixels.end);
    c.with_requantizer([&] {
      for (int64_t first = pixels.begin; first < pixels.end; first += c.block_rows_) {
        c.convolve({first, min(first + c.block_rows_, pixels.end)}, {0, c.packed_.panels});
      }
    });
  }

 private:
  Convolution(const ConvArguments& a, void* scratch)
      : a_(a),
        allocator_(scratch),
        packed_(a.output_channels, a.window.y.taps * a.window.x.taps * a.input_channels, a.runs),
        pixels_(output_pixels(a.window)),
        block_rows_(rows_per_block(pixels_, packed_.k_groups)),
        blocks_(divide_up(pixels_, block_rows_)),
        im2col_(a.window, a.input_channels, a.input_stride, a.runs, block_rows_, a.requant,
                allocator_),
        acc_(allocator_.take<I32>(block_rows_ * kMaxNR)) {}

  // Picks the requantizer once per range, since switching the FPU rounding mode is slow.
  void with_requantizer(auto body) {
    if constexpr (Byte<T>) {
      with_requant(a_.requant, [&]<class Requant>() {
        requantize_ = requantize<Requant, T>;
        body();
      });
    } else {
      body();
    }
  }

  // Selects GEMM number `gemm`, of which only output pixels before `end` will be computed.
  [[gnu::noinline]] void bind(int64_t gemm, int64_t end) {
    packed_.locate(a_.weights, gemm);
    im2col_.bind(static_cast<const T*>(a_.input) + gemm * a_.input_step, end);
    output_ = static_cast<Output*>(a_.output) + gemm * a_.output_step;
  }

  [[gnu::noinline]] void convolve(Range pixels, Range panels) {
    const auto rows = im2col_.rows(pixels.begin, pixels.end - pixels.begin);
    for (int64_t index = panels.begin; index < panels.end; ++index) {
      const auto panel = packed_.panel(index);
      const int64_t first = packed_.first_vector(index), width = packed_.width(index);
      const auto multiply = [&](const auto& sink) {
        with_constant<kMaxNR>(width,
                              [&]<int Vectors>() { gemm_microkernel<Vectors>(rows, panel, sink); });
      };
      if constexpr (Byte<T>) {
        multiply(AccBuffer{acc_});
        requantize_(acc_, rows.count, panel.params, output_block(pixels.begin, first, width),
                    a_.requant);
      } else if (rows.count == 1 && are_full({index, index + kGemvPanels}, panels)) {
        constexpr int kVectors = kGemvPanels * NR;
        gemm_microkernel<kVectors, NR>(rows, panel, direct_epilogue(pixels.begin, first, kVectors));
        index += kGemvPanels - 1;
      } else {
        multiply(direct_epilogue(pixels.begin, first, width));
      }
    }
    if constexpr (Floating<T>) {
      if (!a_.post_ops.chain.length) return;
      const int64_t first = packed_.first_vector(panels.begin);
      const int64_t width = packed_.first_vector(panels.end) - first;
      apply_chain(a_.post_ops.chain, output_block(pixels.begin, first, width), pixels,
                  first * kLanes);
    }
  }

  bool are_full(Range subset, Range panels) const {
    for (int64_t index = subset.begin; index < subset.end; ++index) {
      if (index == panels.end || packed_.width(index) != NR) return false;
    }
    return true;
  }

  OutputBlock<Output> output_block(int64_t pixel, int64_t vector, int64_t width) const {
    return {output_ + pixel * a_.output_stride + vector * kLanes, a_.output_stride,
            min(width * kLanes, a_.output_channels - vector * kLanes)};
  }

  DirectEpilogue<Output> direct_epilogue(int64_t pixel, int64_t vector, int64_t width) const {
    return {output_block(pixel, vector, width),
            a_.post_ops,
            pixel,
            vector * kLanes,
            a_.requant.low,
            a_.requant.high};
  }

  const ConvArguments& a_;
  BumpAllocator allocator_;
  Weights packed_;
  const int64_t pixels_, block_rows_, blocks_;
  Lhs im2col_;
  I32* const acc_;
  Output* output_;
  void (*requantize_)(const I32*, int64_t, const ChannelParams<T>*, OutputBlock<T>,
                      const RequantParams&);
};

}  // namespace nnrt::NNRT_ISA
