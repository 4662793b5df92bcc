// SIMD primitives for AVX2 with FMA and F16C; baseline.h documents their semantics. This is
// compiled twice: as `avx2`, and with the dot products of AVX-VNNI as `avxvnni`.
#pragma once

#include <immintrin.h>

#define NNRT_VECTOR_BYTES 32
#ifdef __AVXVNNI__
#define NNRT_HAS_BYTE_DOT
#else
#define NNRT_HAS_BYTE_PAIRS
#endif
#define NNRT_HAS_BYTE_SHUFFLE
#define NNRT_HAS_ROUNDING_DOWN
#include "simd/vector.h"

namespace nnrt::NNRT_ISA {

constexpr int kRegisters = 16;

// AVX2 cannot mask lanes under 32 bits. Stores are not masked, as AMD CPUs microcode those.
template <class V>
  requires(sizeof(V) == sizeof(I32) && sizeof(V{}[0]) >= 4)
NNRT_INLINE V load_partial(const void* from, int bytes) {
  const I32 mask = I32{0, 4, 8, 12, 16, 20, 24, 28} < bytes;
  return V(_mm256_maskload_epi32(static_cast<const int*>(from), __m256i(mask)));
}

NNRT_INLINE I32 widen(Vector<uint8_t, kLanes> bytes) {
  return I32(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(int64_t(bytes))));
}
NNRT_INLINE I32 widen(Vector<int8_t, kLanes> bytes) {
  return I32(_mm256_cvtepi8_epi32(_mm_cvtsi64_si128(int64_t(bytes))));
}
NNRT_INLINE I16 widen(Vector<uint8_t, 2 * kLanes> bytes) {
  return I16(_mm256_cvtepu8_epi16(__m128i(bytes)));
}
NNRT_INLINE I16 widen(Vector<int8_t, 2 * kLanes> bytes) {
  return I16(_mm256_cvtepi8_epi16(__m128i(bytes)));
}
NNRT_INLINE F32 widen(HalfBits halves) { return _mm256_cvtph_ps(__m128i(halves)); }

NNRT_INLINE HalfBits to_half(F32 values) {
  return HalfBits(_mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
}

NNRT_INLINE Vector<uint8_t, kLanes> low_bytes(I32 values) {
  const __m256i gathered = _mm256_shuffle_epi8(__m256i(values), _mm256_set1_epi32(0x0c080400));
  const __m128i joined =
      _mm_unpacklo_epi32(_mm256_castsi256_si128(gathered), _mm256_extracti128_si256(gathered, 1));
  return Vector<uint8_t, kLanes>(_mm_cvtsi128_si64(joined));
}

// min and max with the NaN rule of portable/min_max.h, where GCC would compare and blend constants.
NNRT_INLINE F32 min(F32 a, F32 b) { return _mm256_min_ps(b, a); }
NNRT_INLINE F32 max(F32 a, F32 b) { return _mm256_max_ps(b, a); }

NNRT_INLINE F32 multiply_add(F32 a, F32 b, F32 c) { return _mm256_fmadd_ps(a, b, c); }
NNRT_INLINE F32 fused_multiply_add(F32 a, F32 b, F32 c) { return multiply_add(a, b, c); }
// Converts to int32 in the current rounding mode; see simd/modes.h.
NNRT_INLINE I32 round_to_integers(F32 values) { return I32(_mm256_cvtps_epi32(values)); }
NNRT_INLINE F32 square_root(F32 values) { return _mm256_sqrt_ps(values); }

// Inline assembly, because with the intrinsic GCC 12 copies and spills a large tile's accumulators.
NNRT_INLINE F32 dot(F32 acc, F32 a, F32 b) {
  asm("vfmadd231ps %2, %1, %0" : "+v"(acc) : "v"(a), "v"(b));
  return acc;
}
#ifdef NNRT_HAS_BYTE_DOT
// Without {vex}, these assemble to their AVX-512 encodings, which `make test-avxvnni` emulates.
#ifdef NNRT_VNNI_AS_AVX512
#define NNRT_VEX
#else
#define NNRT_VEX "%{vex%} "
#endif
NNRT_INLINE I32 dot(I32 acc, I16 a, I16 b) {
  asm(NNRT_VEX "vpdpwssd %2, %1, %0" : "+x"(acc) : "x"(a), "x"(b));
  return acc;
}
using DotByte = uint8_t;
NNRT_INLINE I32 dot(I32 acc, Vector<DotByte> a, Vector<int8_t> b) {
  asm(NNRT_VEX "vpdpbusd %2, %1, %0" : "+x"(acc) : "x"(a), "x"(b));
  return acc;
}
#else
NNRT_INLINE I32 dot(I32 acc, I16 a, I16 b) {
  acc += I32(_mm256_madd_epi16(__m256i(a), __m256i(b)));
  // Optimization barrier: GCC would defer a tile's additions and spill the products.
  asm("" : "+x"(acc));
  return acc;
}

// vpmaddubsw: each int16 lane is the saturated sum of that lane's two uint8 x int8 products.
NNRT_INLINE I16 multiply_pairs(Vector<uint8_t> a, Vector<int8_t> b) {
  return I16(_mm256_maddubs_epi16(__m256i(a), __m256i(b)));
}

// acc + multiply_pairs(a, b), for a microkernel accumulator that must stay in its register.
NNRT_INLINE I16 add_pairs(I16 acc, Vector<uint8_t> a, Vector<int8_t> b) {
  acc += multiply_pairs(a, b);
  asm("" : "+x"(acc));
  return acc;
}
#endif

// vpshufb table lookup: table[index & 15] for each byte, or 0 where the index is negative.
NNRT_INLINE Vector<int8_t> shuffle_bytes(Vector<int8_t, 16> table, Vector<int8_t> indices) {
  const __m256i repeated = _mm256_broadcastsi128_si256(__m128i(table));
  return Vector<int8_t>(_mm256_shuffle_epi8(repeated, __m256i(indices)));
}

NNRT_INLINE I16 interleave_low(I16 a, I16 b) {
  return I16(_mm256_unpacklo_epi16(__m256i(a), __m256i(b)));
}
NNRT_INLINE I16 interleave_high(I16 a, I16 b) {
  return I16(_mm256_unpackhi_epi16(__m256i(a), __m256i(b)));
}
NNRT_INLINE I16 narrow_interleaved(I32 low, I32 high) {
  return I16(_mm256_packs_epi32(__m256i(low), __m256i(high)));
}
NNRT_INLINE I16 narrow(I32 a, I32 b) {
  return I16(_mm256_permute4x64_epi64(__m256i(narrow_interleaved(a, b)), 0xd8));
}

NNRT_INLINE I16 add_saturated(I16 a, I16 b) {
  return I16(_mm256_adds_epi16(__m256i(a), __m256i(b)));
}
NNRT_INLINE I8 narrow(I16 a, I16 b) {
  return I8(_mm256_permute4x64_epi64(_mm256_packs_epi16(__m256i(a), __m256i(b)), 0xd8));
}
NNRT_INLINE I8 narrow_deinterleaved(I16 a, I16 b) {
  const I32 order = {0, 4, 1, 5, 2, 6, 3, 7};
  return I8(
      _mm256_permutevar8x32_epi32(_mm256_packs_epi16(__m256i(a), __m256i(b)), __m256i(order)));
}

NNRT_INLINE I64 multiply_even(I32 a, I32 b) {
  return I64(_mm256_mul_epi32(__m256i(a), __m256i(b)));
}
NNRT_INLINE I32 odd_lanes(I32 values) { return I32(_mm256_shuffle_epi32(__m256i(values), 0xf5)); }
NNRT_INLINE I32 high_halves(I64 even, I64 odd) {
  return I32(_mm256_blend_epi32(__m256i(odd_lanes(I32(even))), __m256i(odd), 0xaa));
}
NNRT_INLINE I64 select_by_sign(I64 test, I64 if_negative, I64 otherwise) {
  return I64(_mm256_blendv_pd(__m256d(otherwise), __m256d(if_negative), __m256d(test)));
}

}  // namespace nnrt::NNRT_ISA
