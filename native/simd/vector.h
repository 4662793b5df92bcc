// GCC vector types and partial loads and stores. The ISA header defines NNRT_VECTOR_BYTES first.
#pragma once

#include <cstdint>

#define NNRT_INLINE [[gnu::always_inline]] inline
#define NNRT_INLINE_LAMBDA __attribute__((always_inline))
#define NNRT_UNROLL _Pragma("GCC unroll 16")

namespace nnrt::NNRT_ISA {

constexpr int kLanes = NNRT_VECTOR_BYTES / 4;

template <class T, int N>
struct VectorOf {
  typedef T type __attribute__((vector_size(N * sizeof(T))));
};
template <class T, int N = NNRT_VECTOR_BYTES / sizeof(T)>
using Vector = typename VectorOf<T, N>::type;

using F32 = Vector<float>;
using F64 = Vector<double>;
using I8 = Vector<int8_t>;
using I16 = Vector<int16_t>;
using I32 = Vector<int32_t>;
using U32 = Vector<uint32_t>;
using I64 = Vector<int64_t>;
using HalfBits = Vector<uint16_t, kLanes>;

template <class To, class From>
NNRT_INLINE To convert(From vector) {
  return __builtin_convertvector(vector, To);
}

// Copies `bytes` <= sizeof(V) bytes of whole lanes, as two overlapping fixed-size moves.
template <class V, int Piece = sizeof(V) / 2>
NNRT_INLINE void copy_lanes(void* to, const void* from, int bytes) {
  if (bytes < 0 || bytes > 2 * Piece) __builtin_unreachable();
  if (bytes >= Piece) {
    __builtin_memcpy(to, from, Piece);
    const unsigned last = bytes - Piece;
    __builtin_memcpy(static_cast<char*>(to) + last, static_cast<const char*>(from) + last, Piece);
  } else if constexpr (Piece > sizeof(V{}[0])) {
    copy_lanes<V, Piece / 2>(to, from, bytes);
  }
}

// Partial load and store of a vector's first `bytes`, touching no memory beyond. A load zeroes the
// remaining lanes. Instruction sets with masked moves overload both functions.
template <class V>
NNRT_INLINE V load_partial(const void* from, int bytes) {
  V vector{};
  copy_lanes<V>(&vector, from, bytes);
  return vector;
}
template <class V>
NNRT_INLINE void store_partial(void* to, V vector, int bytes) {
  copy_lanes<V>(to, &vector, bytes);
}

}  // namespace nnrt::NNRT_ISA
