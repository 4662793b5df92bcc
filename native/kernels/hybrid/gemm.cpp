// GEMM and GEMV on weights that stream from memory, with int8 or float32 inputs and a float32
// epilogue. A work item is a block of rows by one panel of channels.
#include "kernels/gemm/post_ops.h"
#include "kernels/hybrid/microkernels.h"

namespace nnrt::NNRT_ISA {
namespace {

NNRT_STRUCT(Arguments,
  const void* input;  // int8 [rows, padded depth], or unless quantized float32 [rows, depth].
  const void* params;  // InputBlock, [rows, blocks].
  const void* weights;
  const float* bias;
  const float* fused_scales;  // If given, the weights' scales, which an FMA applies with the bias.
  float* output;
  int64_t rows, output_stride;
  HybridLayout layout;
  int32_t is_quantized;
  int32_t scale_last;  // Whether the input's scale multiplies the sum over all blocks.
  float low, high;
  PostOps post_ops;
);

constexpr int64_t kInputBlockBytes = NR * (96 << 10);  // Stays in L2 while the panels stream past.
constexpr int kMaxGemvRows = 2;  // Beyond this, decoding weights once for all rows pays off.
constexpr int64_t kPrefetchBytes = 4096;
constexpr int64_t kChunkDepth = (24 << 10) / sizeof(Totals);  // Float weights that stay in L1.

class HybridGemm {
 public:
  static Work measure(const Arguments& a) {
    const HybridGemm gemm(a, nullptr);
    const int64_t vectors = gemm.padded_depth_ * NR / (a.is_quantized ? 4 : 1);
    return {.items = divide_up(a.rows, gemm.block_rows_) * gemm.panels_.count,
            .cycles_per_item = gemm.block_rows_ * vectors / 2 + 4 * gemm.panels_.panel_vectors,
            .scratch_bytes = gemm.allocator_.used()};
  }

  static void run(const Arguments& a, Range items, void* scratch) {
    const HybridGemm gemm(a, scratch);
    for_each_outer(items, gemm.panels_.count, [&](int64_t block, Range panels) {
      const Range rows = {block * gemm.block_rows_, min((block + 1) * gemm.block_rows_, a.rows)};
      with_bits(a.layout.bits, [&]<int Bits>() {
        if constexpr (Bits < 16) {
          if (a.is_quantized) return gemm.multiply_integers<Bits>(rows, panels);
        }
        a.rows <= kMaxGemvRows ? gemm.multiply_decoding<Bits>(panels)
                               : gemm.multiply_decoded<Bits>(rows, panels);
      });
    });
  }

 private:
  HybridGemm(const Arguments& a, void* scratch)
      : a_(a),
        panels_(a.layout),
        allocator_(scratch),
        padded_depth_(panels_.blocks * a.layout.block_size),
        block_rows_(rows_per_block()),
        totals_(allocator_.take<Totals>(block_rows_)),
        staged_(allocator_.take<char>(staged_bytes())) {}

  int64_t rows_per_block() const {
    const int64_t fitting =
        kInputBlockBytes / (padded_depth_ * (a_.is_quantized ? sizeof(Factor<8>) : 4));
    const int64_t rows = max<int64_t>(a_.rows, 1);
    const int64_t blocks = divide_up(rows, clamp<int64_t>(fitting, 11 * MR, 48 * MR));
    return min(round_up(divide_up(rows, blocks), MR), rows);
  }

  // Scratch holds inputs widened to int16, zero-padded float inputs, or decoded weights.
  int64_t staged_bytes() const {
    if (a_.is_quantized) return sizeof(Factor<8>) == 2 ? 2 * block_rows_ * padded_depth_ : 0;
    return a_.rows <= kMaxGemvRows ? 4 * a_.rows * padded_depth_ : kChunkDepth * sizeof(Totals);
  }

  const I32* panel(int64_t index) const {
    return static_cast<const I32*>(a_.weights) + index * panels_.panel_vectors;
  }

  // Covers `rows` with register tiles of near-equal heights: calls body<Height>(first row).
  NNRT_INLINE static void for_each_tile(Range rows, auto body) {
    const int64_t count = rows.end - rows.begin, tiles = divide_up(count, MR);
    const int64_t shortest = count / tiles, taller = count % tiles;
    for (int64_t tile = 0, first = rows.begin; tile < tiles; ++tile) {
      with_constant<MR>(shortest + (tile < taller), [&]<int Height>() NNRT_INLINE_LAMBDA {
        body.template operator()<Height>(first);
        first += Height;
      });
    }
  }

  // Prefetches while the tiles of `rows` each take `steps` over `vectors` of weights. A lone tile
  // runs just ahead of itself. Several share the next vectors among them, if there are any.
  Prefetcher prefetcher_for(Range rows, const I32* weights, int64_t vectors, int64_t steps) const {
    const int64_t tiles = divide_up(rows.end - rows.begin, MR), bytes = vectors * sizeof(I32);
    const bool is_last = weights + vectors >= panel(panels_.count);
    return {reinterpret_cast<const char*>(weights) + (tiles == 1 ? kPrefetchBytes
                                                      : is_last  ? 0
                                                                 : bytes),
            divide_up(bytes, tiles * steps)};
  }
  Prefetcher prefetcher_for(Range rows, int64_t index) const {
    return prefetcher_for(rows, panel(index), panels_.panel_vectors,
                          panels_.blocks * panels_.block_words);
  }

  Totals* zeroed_totals(int64_t rows) const {
    for (F32* sum = totals_[0]; sum != totals_[0] + rows * NR; sum += NR) {
      NNRT_UNROLL
      for (int vector = 0; vector < NR; ++vector) sum[vector] = F32{};
    }
    return totals_;
  }

  template <int Bits>
  void multiply_integers(Range rows, Range panels) const {
    using Input = Factor<Bits>;
    const int8_t* bytes = static_cast<const int8_t*>(a_.input) + rows.begin * padded_depth_;
    const Input* input = reinterpret_cast<const Input*>(bytes);
    if constexpr (sizeof(Input) == 2) {
      int16_t* widened = reinterpret_cast<int16_t*>(staged_);
      for_each_vector<2 * kLanes>((rows.end - rows.begin) * padded_depth_, [=](int64_t i, auto n) {
        store(widened + i, widen(load<Vector<int8_t, 2 * kLanes>>(bytes + i, n)), n);
      });
      input = widened;
    }
    for (int64_t index = panels.begin; index < panels.end; ++index) {
      Prefetcher prefetcher = prefetcher_for(rows, index);
      for_each_tile(rows, [&]<int Height>(int64_t first) {
        const QuantizedRows<Input> tile = {input + (first - rows.begin) * padded_depth_,
                                           padded_depth_, params_of(first), a_.scale_last != 0};
        integer_microkernel<Bits, Height>(tile, panels_, panel(index), prefetcher, totals_);
        finish({first, first + Height}, index);
      });
    }
  }

  template <int Bits>
  void multiply_decoding(Range panels) const {
    float* input = reinterpret_cast<float*>(staged_);
    const int64_t depth = a_.layout.depth;
    for (int64_t row = 0; row < a_.rows; ++row) {
      __builtin_memcpy(input + row * padded_depth_, floats(row), 4 * depth);
      __builtin_memset(input + row * padded_depth_ + depth, 0, 4 * (padded_depth_ - depth));
    }
    for (int64_t index = panels.begin; index < panels.end; ++index) {
      with_constant<kMaxGemvRows>(a_.rows, [&]<int Height>() {
        decoding_microkernel<Bits, Height>(input, padded_depth_, panels_, panel(index),
                                           prefetcher_for({0, Height}, index),
                                           zeroed_totals(Height));
      });
      finish({0, a_.rows}, index);
    }
  }

  // Blocks the depth (Goto and van de Geijn, 2008), so that every tile finds its weights in L1.
  template <int Bits>
  void multiply_decoded(Range rows, Range panels) const {
    const int64_t depth = a_.layout.depth;
    for (int64_t index = panels.begin; index < panels.end; ++index) {
      zeroed_totals(rows.end - rows.begin);
      for (int64_t k = 0; k < depth; k += kChunkDepth) {
        const int64_t size = min(depth - k, kChunkDepth);
        const Range words = {k * Bits / 32, divide_up((k + size) * Bits, 32)};
        const I32 *packed = panel(index) + panels_.offset_of(words.begin),
                  *end = panel(index) + panels_.offset_of(words.end - 1) + NR;
        F32* decoded = reinterpret_cast<F32*>(staged_);
        if (Bits < 32) decode_words<Bits>(panels_, panel(index), words, decoded);
        const F32* weights = Bits < 32 ? decoded : reinterpret_cast<const F32*>(packed);
        Prefetcher prefetcher = prefetcher_for(rows, packed, end - packed, size);
        for_each_tile(rows, [&]<int Height>(int64_t first) {
          float_microkernel<Height>(floats(first) + k, depth, size, weights, prefetcher,
                                    totals_ + (first - rows.begin));
        });
      }
      finish(rows, index);
    }
  }

  const float* floats(int64_t row) const {
    return static_cast<const float*>(a_.input) + row * a_.layout.depth;
  }
  const InputBlock* params_of(int64_t row) const {
    return static_cast<const InputBlock*>(a_.params) + row * panels_.blocks;
  }

  // The epilogue of `rows` in panel number `index`, whose results begin at totals_.
  [[gnu::noinline]] void finish(Range rows, int64_t index) const {
    const int64_t channel = index * kPanelChannels;
    const Totals* totals = totals_;
    const OutputBlock<float> block = {a_.output + rows.begin * a_.output_stride + channel,
                                      a_.output_stride,
                                      min<int64_t>(a_.layout.channels - channel, kPanelChannels)};
    const auto store_vectors = [&]<int Vectors>(int first) NNRT_INLINE_LAMBDA {
      const int64_t left = first * kLanes,
                    count = min<int64_t>(block.channels - left, Vectors * kLanes);
      const DirectEpilogue<float> epilogue({block.first + left, block.stride, count}, a_.post_ops,
                                           rows.begin, channel + left, a_.low, a_.high);
      F32 bias[Vectors] = {};
      if (a_.bias)
        __builtin_memcpy(bias, a_.bias + channel + left, Vectors > 1 ? sizeof bias : 4 * count);
      F32 scales[Vectors] = {};
      if (a_.fused_scales) __builtin_memcpy(scales, a_.fused_scales + channel + left, 4 * count);
      for (int64_t row = 0; row < rows.end - rows.begin; ++row) {
        const float scale = a_.scale_last ? params_of(rows.begin + row)->scale : 1;
        F32 acc[1][Vectors];
        for_each_acc(acc, [&](int, int vector, F32& sum) NNRT_INLINE_LAMBDA {
          const F32 total = totals[row][first + vector];
          sum = a_.fused_scales ? fused_multiply_add(total, scales[vector] * scale, bias[vector])
                                : total * scale + bias[vector];
        });
        epilogue(row, acc);
      }
    };
    if (block.channels == kPanelChannels) {
      store_vectors.operator()<NR>(0);
    } else {
      for (int vector = 0; vector * kLanes < block.channels; ++vector) {
        store_vectors.operator()<1>(vector);
      }
    }
    if (a_.post_ops.chain.length) apply_chain(a_.post_ops.chain, block, rows, channel);
  }

  const Arguments& a_;
  const HybridPanels panels_;
  BumpAllocator allocator_;
  const int64_t padded_depth_, block_rows_;
  Totals* const totals_;
  char* const staged_;
};

NNRT_KERNEL(hybrid_gemm, Untyped, HybridGemm::measure, HybridGemm::run);
// The same for float weights, as an optional kernel: the GPU has no need of it.
NNRT_KERNEL(large_gemm, Untyped, HybridGemm::measure, HybridGemm::run);

}  // namespace
}  // namespace nnrt::NNRT_ISA
