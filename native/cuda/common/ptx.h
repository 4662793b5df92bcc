// All inline PTX. tests/support/emulator/builtins.h has a host version of each function.
#pragma once

#ifdef __CUDACC_RTC__
namespace nnrt::cuda {

// float16 conversions without cuda_fp16.h, which a machine with only the driver does not have.
NNRT_INLINE float half_to_float(uint16_t bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}
NNRT_INLINE uint16_t float_to_half(float value) {
  uint16_t bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

// An aligned 8- or 16-byte vector store. The compiler sometimes splits a plain C++ one by element.
NNRT_INLINE void store_words(void* to, const uint32_t (&words)[2]) {
  asm volatile("st.v2.b32 [%0], {%1, %2};" : : "l"(to), "r"(words[0]), "r"(words[1]) : "memory");
}
NNRT_INLINE void store_words(void* to, const uint32_t (&words)[4]) {
  asm volatile("st.v4.b32 [%0], {%1, %2, %3, %4};"
               :
               : "l"(to), "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
               : "memory");
}

// Approximates 2^x to within 2 ULP, and flushes subnormal results to zero.
NNRT_INLINE float quick_exp2(float x) {
  float power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
  return power;
}

// Clamps `x` and keeps a NaN, in two instructions from sm_80 on.
NNRT_INLINE float clamp_float(float x, float low, float high) {
#if __CUDA_ARCH__ >= 800
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(low));
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(high));
  return x;
#else
  return x < low ? low : x > high ? high : x;
#endif
}

// cp.async: starts copying 16 aligned bytes from global to shared memory, or unless `is_inside`
// zeros. Older GPUs copy at once, so that every kernel compiles for them.
NNRT_INLINE void copy_async(void* to, const void* from, bool is_inside) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
               :
               : "r"(uint32_t(__cvta_generic_to_shared(to))), "l"(from), "r"(is_inside ? 16 : 0)
               : "memory");
#else
  *static_cast<uint4*>(to) = is_inside ? *static_cast<const uint4*>(from) : uint4{};
#endif
}
// Closes a group of this thread's copies.
NNRT_INLINE void commit_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}
// Waits until at most Pending of this thread's groups are unfinished.
template <int Pending>
NNRT_INLINE void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

// Warp-wide tensor-core MMA, acc += a * b, with M x N x K in the name. Lane 4 * g + t holds word t
// of every 16 bytes of row g of `a` and of column g of `b`, and the accumulators of columns 2 * t
// and 2 * t + 1 in row g. For M = 16, the registers of rows g and g + 8 alternate.
#if __CUDA_ARCH__ >= 800
// ldmatrix: lane 8 * i + g points at row g of matrix i, 16 bytes of shared memory. Lane 4 * g + t
// receives word t of row g of each of the four matrices.
NNRT_INLINE void load_matrices(uint32_t (&words)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(uint32_t(__cvta_generic_to_shared(row)))
               : "memory");
}
NNRT_INLINE void mma_half_16x8x16(float* acc, const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(acc[0]), "+f"(acc[1]), "+f"(acc[2]), "+f"(acc[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}
NNRT_INLINE void mma_int8_16x8x32(int32_t* acc, const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  asm volatile(
      "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+r"(acc[0]), "+r"(acc[1]), "+r"(acc[2]), "+r"(acc[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}
#elif __CUDA_ARCH__ >= 750
NNRT_INLINE void mma_half_16x8x8(float* acc, const uint32_t (&a)[2], uint32_t b) {
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+f"(acc[0]), "+f"(acc[1]), "+f"(acc[2]), "+f"(acc[3])
      : "r"(a[0]), "r"(a[1]), "r"(b));
}
NNRT_INLINE void mma_int8_8x8x16(int32_t* acc, uint32_t a, uint32_t b) {
  asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
               : "+r"(acc[0]), "+r"(acc[1])
               : "r"(a), "r"(b));
}
#endif

}  // namespace nnrt::cuda
#endif
