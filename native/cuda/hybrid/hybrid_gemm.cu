// Hybrid dense layers and embeddings on packed 4-bit and 8-bit weights. The blocks of each
// output are added in order, so that results have the CPU's bits.
#include "cuda/elementwise/post_op_chain.h"
#include "portable/dynamic_quantization.h"

namespace nnrt::cuda {

// Prepacked weights, as 32-bit words of [blocks, 2 + words per block, channels]: a block's scales,
// its zero points, then its unsigned codes. Adjacent threads read adjacent channels.
struct PackedRows {
  const HybridLayout& layout;
  const int per_word = 32 / layout.bits;
  const int64_t block_words = layout.block_size / per_word;
  const int64_t blocks = divide_up(layout.depth, layout.block_size);

  NNRT_INLINE int64_t index(int64_t block, int64_t word, int64_t channel) const {
    return (block * (2 + block_words) + word) * layout.channels + channel;
  }
  NNRT_INLINE uint32_t code(uint32_t word, int k) const {
    return word >> k * layout.bits & ((1 << layout.bits) - 1);
  }

  // Calls body(position along the depth, weight minus zero point) over one block. Returns its
  // scale.
  template <class Body>
  NNRT_INLINE float for_each(const void* packed, int64_t block, int64_t channel, Body body) const {
    const uint32_t* words = static_cast<const uint32_t*>(packed);
    const uint32_t zero_point = words[index(block, 1, channel)];
    int64_t k = block * layout.block_size;
    for (int64_t at = 0; at < block_words; ++at) {
      const uint32_t word = words[index(block, 2 + at, channel)];
      for (int part = 0; part < per_word && k < layout.depth; ++part, ++k) {
        body(k, static_cast<int32_t>(code(word, part) - zero_point));
      }
    }
    return __uint_as_float(words[index(block, 0, channel)]);
  }
};

NNRT_ARGUMENTS(PackArgs, pack_hybrid);

// One thread per channel and block.
void pack_hybrid(const PackArgs& a) {
  const HybridLayout& layout = a.layout;
  const PackedRows rows{layout};
  const int64_t channel = thread_index() % layout.channels,
                block = thread_index() / layout.channels;
  if (block >= rows.blocks) return;
  const uint32_t middle = 1 << (layout.bits - 1), flip = a.is_signed ? middle : 0;
  const auto stored = [&](int64_t k) {
    const uint8_t* bytes = static_cast<const uint8_t*>(a.weights);
    if (a.channels_last) return rows.code(bytes[k * layout.channels + channel], 0);
    const int per_byte = 8 / layout.bits;
    return rows.code(bytes[channel * divide_up(layout.depth, per_byte) + k / per_byte],
                     k % per_byte);
  };
  uint32_t* words = static_cast<uint32_t*>(a.result);
  words[rows.index(block, 0, channel)] =
      __float_as_uint(a.scales[channel * a.scale_strides[0] + block * a.scale_strides[1]]);
  const int64_t at = channel * a.zero_point_strides[0] + block * a.zero_point_strides[1];
  words[rows.index(block, 1, channel)] =
      a.zero_points ? rows.code(static_cast<const uint8_t*>(a.zero_points)[at], 0) ^ flip : middle;
  for (int64_t word = 0, k = block * layout.block_size; word < rows.block_words; ++word) {
    uint32_t codes = 0;
    for (int part = 0; part < rows.per_word && k < layout.depth; ++part, ++k) {
      codes |= (stored(k) ^ flip) << part * layout.bits;
    }
    words[rows.index(block, 2 + word, channel)] = codes;
  }
}

NNRT_ARGUMENTS(GemmArgs, hybrid_gemm);

// The integer dot product of one block's inputs and weights, both less their zero points. It is
// unsigned, so that an overflow wraps as on the CPU.
NNRT_INLINE uint32_t integer_dot(const GemmArgs& a, const PackedRows& weights, const int8_t* input,
                                 const InputBlock& params, int64_t block, int64_t channel) {
  if (a.layout.bits == 8) {
    uint32_t sum = 0;
    weights.for_each(a.weights, block, channel, [&](int64_t k, int32_t weight) {
      sum += (input[k] - params.zero_point) * weight;
    });
    return sum;
  }
  // A word holds 8 nibbles, which two dp4a multiply. Inputs and codes past the depth are zeros.
  const uint32_t* words =
      static_cast<const uint32_t*>(a.weights) + weights.index(block, 1, channel);
  const uint32_t zero_point = *words;
  const int64_t first = block * a.layout.block_size;
  int32_t products = 0, codes = 0;
  for (int64_t at = 0; at < weights.block_words; ++at) {
    const uint32_t word = words[(at + 1) * a.layout.channels];
    const int32_t even = word & 0x0f0f0f0f, odd = word >> 4 & 0x0f0f0f0f;
    const auto x = load_pack<2>(reinterpret_cast<const uint32_t*>(input + first) + 2 * at);
    products = __dp4a(static_cast<int32_t>(__byte_perm(x.at[0], x.at[1], 0x6420)), even, products);
    products = __dp4a(static_cast<int32_t>(__byte_perm(x.at[0], x.at[1], 0x7531)), odd, products);
    codes = __dp4a(even + odd, 0x01010101, codes);
  }
  const uint32_t count = min(a.layout.block_size, a.layout.depth - first);
  return products - zero_point * params.sum - params.zero_point * (codes - count * zero_point);
}

NNRT_INLINE InputBlock input_params(const GemmArgs& a, int64_t index) {
  return static_cast<const InputBlock*>(a.params)[index];
}

// One block's scaled contribution to an output.
NNRT_INLINE float block_term(const GemmArgs& a, const PackedRows& weights, int64_t row,
                             int64_t block, int64_t channel) {
  if (a.is_quantized) {
    const InputBlock params = input_params(a, row * weights.blocks + block);
    const int8_t* input =
        static_cast<const int8_t*>(a.input) + row * weights.blocks * a.layout.block_size;
    const float scale = static_cast<const float*>(a.weights)[weights.index(block, 0, channel)];
    const int32_t sum = integer_dot(a, weights, input, params, block, channel);
    return sum * (a.scale_last ? scale : scale * params.scale);
  }
  const float* input = static_cast<const float*>(a.input) + row * a.layout.depth;
  float sum = 0;
  const float scale = weights.for_each(a.weights, block, channel, [&](int64_t k, int32_t weight) {
    sum = fmaf(input[k], weight, sum);
  });
  return sum * scale;
}

NNRT_INLINE void store_output(const GemmArgs& a, float total, int64_t row, int64_t channel) {
  const int64_t blocks = divide_up(a.layout.depth, a.layout.block_size);
  const bool scales_last = a.is_quantized && a.scale_last && blocks > 0;
  const float scale = scales_last ? input_params(a, (row + 1) * blocks - 1).scale : 1;
  const float bias = a.bias ? a.bias[channel] : 0;
  total =
      a.fused_scales ? fmaf(total, a.fused_scales[channel] * scale, bias) : total * scale + bias;
  const Pack<float, 1> clamped = {
      clamp(apply_before_clamp(a.post_ops, total, row, channel), a.low, a.high)};
  a.output[row * a.output_stride + channel] =
      apply_chain(a.post_ops.chain, clamped, row, channel).at[0];
}

// One thread per output.
void hybrid_gemm(const GemmArgs& a) {
  const PackedRows weights{a.layout};
  const int64_t channel = thread_index() % a.layout.channels,
                row = thread_index() / a.layout.channels;
  if (row >= a.rows) return;
  float total = 0;
  for (int64_t block = 0; block < weights.blocks; ++block) {
    total += block_term(a, weights, row, block, channel);
  }
  store_output(a, total, row, channel);
}

// GEMV on blockwise weights, where a thread per output would leave the GPU idle. A thread block has
// 32 channels of one row. Its warps compute the blocks' terms, and the first adds them up.
void hybrid_gemv(const GemmArgs& a) {
  constexpr int kRound = 64;
  __shared__ float terms[kRound][kWarp];
  const PackedRows weights{a.layout};
  const int64_t tiles = divide_up(a.layout.channels, kWarp), row = blockIdx.x / tiles;
  const int lane = threadIdx.x % kWarp, warp = threadIdx.x / kWarp;
  const int64_t channel = blockIdx.x % tiles * kWarp + lane;
  const bool is_inside = channel < a.layout.channels;
  float total = 0;
  for (int64_t first = 0; first < weights.blocks; first += kRound) {
    const int count = is_inside ? min<int64_t>(weights.blocks - first, kRound) : 0;
    for (int i = warp; i < count; i += blockDim.x / kWarp) {
      terms[i][lane] = block_term(a, weights, row, first + i, channel);
    }
    __syncthreads();
    for (int i = 0; warp == 0 && i < count; ++i) total += terms[i][lane];
    __syncthreads();
  }
  if (warp == 0 && is_inside) store_output(a, total, row, channel);
}

NNRT_ARGUMENTS(GatherArgs, hybrid_gather);

// One thread per output element.
void hybrid_gather(const GatherArgs& a) {
  const PackedRows rows{a.layout};
  const int64_t k = thread_index() % a.layout.depth, row = thread_index() / a.layout.depth;
  if (row >= a.count) return;
  const auto word = [&](int64_t at) {
    return static_cast<const uint32_t*>(
        a.weights)[rows.index(k / a.layout.block_size, at, a.indices[row])];
  };
  const uint32_t code =
      rows.code(word(2 + k % a.layout.block_size / rows.per_word), k % rows.per_word);
  a.output[thread_index()] = static_cast<int32_t>(code - word(1)) * __uint_as_float(word(0));
}

}  // namespace nnrt::cuda
