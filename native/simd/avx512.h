// SIMD primitives for AVX-512 (F, BW, DQ, VL) with VNNI. baseline.h documents their semantics.
#pragma once

#include <immintrin.h>

#define NNRT_VECTOR_BYTES 64
#define NNRT_HAS_BYTE_DOT
#define NNRT_HAS_BYTE_SHUFFLE
#define NNRT_HAS_ROUNDING_DOWN
#include "simd/vector.h"

namespace nnrt::avx512 {

constexpr int kRegisters = 32;

template <class V>
  requires(sizeof(V) >= 16)
NNRT_INLINE V load_partial(const void* from, int bytes) {
  const uint64_t mask = _bzhi_u64(~uint64_t{0}, bytes);
  if constexpr (sizeof(V) == 64) return V(_mm512_maskz_loadu_epi8(mask, from));
  if constexpr (sizeof(V) == 32) return V(_mm256_maskz_loadu_epi8(mask, from));
  if constexpr (sizeof(V) == 16) return V(_mm_maskz_loadu_epi8(mask, from));
}
template <class V>
  requires(sizeof(V) >= 16)
NNRT_INLINE void store_partial(void* to, V vector, int bytes) {
  const uint64_t mask = _bzhi_u64(~uint64_t{0}, bytes);
  if constexpr (sizeof(V) == 64) _mm512_mask_storeu_epi8(to, mask, __m512i(vector));
  if constexpr (sizeof(V) == 32) _mm256_mask_storeu_epi8(to, mask, __m256i(vector));
  if constexpr (sizeof(V) == 16) _mm_mask_storeu_epi8(to, mask, __m128i(vector));
}

NNRT_INLINE I32 widen(Vector<uint8_t, kLanes> bytes) {
  return I32(_mm512_cvtepu8_epi32(__m128i(bytes)));
}
NNRT_INLINE I32 widen(Vector<int8_t, kLanes> bytes) {
  return I32(_mm512_cvtepi8_epi32(__m128i(bytes)));
}
NNRT_INLINE I16 widen(Vector<uint8_t, 2 * kLanes> bytes) {
  return I16(_mm512_cvtepu8_epi16(__m256i(bytes)));
}
NNRT_INLINE I16 widen(Vector<int8_t, 2 * kLanes> bytes) {
  return I16(_mm512_cvtepi8_epi16(__m256i(bytes)));
}
NNRT_INLINE F32 widen(HalfBits halves) { return _mm512_cvtph_ps(__m256i(halves)); }

NNRT_INLINE HalfBits to_half(F32 values) {
  return HalfBits(_mm512_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
}

NNRT_INLINE Vector<uint8_t, kLanes> low_bytes(I32 values) {
  return Vector<uint8_t, kLanes>(_mm512_cvtepi32_epi8(__m512i(values)));
}

// min and max with the NaN rule of portable/min_max.h, where GCC would compare and blend constants.
NNRT_INLINE F32 min(F32 a, F32 b) { return _mm512_min_ps(b, a); }
NNRT_INLINE F32 max(F32 a, F32 b) { return _mm512_max_ps(b, a); }

NNRT_INLINE F32 multiply_add(F32 a, F32 b, F32 c) { return _mm512_fmadd_ps(a, b, c); }
NNRT_INLINE F32 fused_multiply_add(F32 a, F32 b, F32 c) { return multiply_add(a, b, c); }
// Converts to int32 in the current rounding mode; see simd/modes.h.
NNRT_INLINE I32 round_to_integers(F32 values) { return I32(_mm512_cvtps_epi32(values)); }
NNRT_INLINE F32 square_root(F32 values) { return _mm512_sqrt_ps(values); }

// Inline assembly, because with intrinsics GCC 12 copies and spills a large tile's accumulators.
NNRT_INLINE F32 dot(F32 acc, F32 a, F32 b) {
  asm("vfmadd231ps %2, %1, %0" : "+v"(acc) : "v"(a), "v"(b));
  return acc;
}
NNRT_INLINE I32 dot(I32 acc, I16 a, I16 b) {
  asm("vpdpwssd %2, %1, %0" : "+v"(acc) : "v"(a), "v"(b));
  return acc;
}
// 8-bit dot product: adds each 32-bit lane's four byte products to `acc`. DotByte, the element type
// of `a`, depends on the instruction set.
using DotByte = uint8_t;
NNRT_INLINE I32 dot(I32 acc, Vector<DotByte> a, Vector<int8_t> b) {
  asm("vpdpbusd %2, %1, %0" : "+v"(acc) : "v"(a), "v"(b));
  return acc;
}

NNRT_INLINE Vector<int8_t> shuffle_bytes(Vector<int8_t, 16> table, Vector<int8_t> indices) {
  const __m512i repeated = _mm512_broadcast_i32x4(__m128i(table));
  return Vector<int8_t>(_mm512_shuffle_epi8(repeated, __m512i(indices)));
}

NNRT_INLINE I16 interleave_low(I16 a, I16 b) {
  return I16(_mm512_unpacklo_epi16(__m512i(a), __m512i(b)));
}
NNRT_INLINE I16 interleave_high(I16 a, I16 b) {
  return I16(_mm512_unpackhi_epi16(__m512i(a), __m512i(b)));
}
NNRT_INLINE I16 narrow_interleaved(I32 low, I32 high) {
  return I16(_mm512_packs_epi32(__m512i(low), __m512i(high)));
}
NNRT_INLINE __m512i even_then_odd(__m512i words) {
  return _mm512_permutexvar_epi64(__m512i(I64{0, 2, 4, 6, 1, 3, 5, 7}), words);
}
NNRT_INLINE I16 narrow(I32 a, I32 b) {
  return I16(even_then_odd(__m512i(narrow_interleaved(a, b))));
}

NNRT_INLINE I16 add_saturated(I16 a, I16 b) {
  return I16(_mm512_adds_epi16(__m512i(a), __m512i(b)));
}
NNRT_INLINE I8 narrow(I16 a, I16 b) {
  return I8(even_then_odd(_mm512_packs_epi16(__m512i(a), __m512i(b))));
}
NNRT_INLINE I8 narrow_deinterleaved(I16 a, I16 b) {
  const I32 order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  return I8(_mm512_permutexvar_epi32(__m512i(order), _mm512_packs_epi16(__m512i(a), __m512i(b))));
}

NNRT_INLINE I64 multiply_even(I32 a, I32 b) {
  return I64(_mm512_mul_epi32(__m512i(a), __m512i(b)));
}
NNRT_INLINE I32 odd_lanes(I32 values) {
  return I32(_mm512_shuffle_epi32(__m512i(values), _MM_PERM_DDBB));
}
NNRT_INLINE I32 high_halves(I64 even, I64 odd) {
  return I32(_mm512_mask_shuffle_epi32(__m512i(odd), 0x5555, __m512i(even), _MM_PERM_DDBB));
}
NNRT_INLINE I64 select_by_sign(I64 test, I64 if_negative, I64 otherwise) {
  return test < 0 ? if_negative : otherwise;
}

}  // namespace nnrt::avx512
