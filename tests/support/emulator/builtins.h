// Host implementations of NVRTC's built-ins and of the inline PTX in native/cuda/common/ptx.h.
#pragma once

#pragma GCC visibility push(default)
#include "machine.h"
#pragma GCC visibility pop

#define __CUDA_ARCH__ NNRT_EMULATED_ARCHITECTURE
#define __global__
#define __device__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline
// Shared memory is a module's only writable global data, so the runtime finds it as the BSS.
#define __shared__ static

#define threadIdx emulator::registers.thread
#define blockIdx emulator::registers.block
#define blockDim emulator::registers.block_size
#define gridDim emulator::registers.grid_size

#define UNCHECKED __attribute__((no_sanitize("thread"), noinline))

// This memcpy copies byte by byte, so that the sanitizer hooks check every access.
inline void* memcpy(void* to, const void* from, unsigned long bytes) {
  for (unsigned long i = 0; i < bytes; ++i) {
    static_cast<volatile char*>(to)[i] = static_cast<const char*>(from)[i];
  }
  return to;
}

#define FROM_LIBM(name)                                            \
  inline float name##f(float x) { return __builtin_##name##f(x); } \
  inline double name(double x) { return __builtin_##name(x); }
#define FROM_LIBM_2(name)                                                      \
  inline float name##f(float x, float y) { return __builtin_##name##f(x, y); } \
  inline double name(double x, double y) { return __builtin_##name(x, y); }
// clang-format off
FROM_LIBM(ceil) FROM_LIBM(cos) FROM_LIBM(erf) FROM_LIBM(erfc) FROM_LIBM(exp) FROM_LIBM(exp2)
FROM_LIBM(expm1) FROM_LIBM(fabs) FROM_LIBM(floor) FROM_LIBM(log) FROM_LIBM(log1p) FROM_LIBM(log2)
FROM_LIBM(rint) FROM_LIBM(round) FROM_LIBM(sin) FROM_LIBM(sqrt) FROM_LIBM(tanh) FROM_LIBM(trunc)
FROM_LIBM_2(atan2) FROM_LIBM_2(copysign) FROM_LIBM_2(fmax) FROM_LIBM_2(fmin) FROM_LIBM_2(fmod)
FROM_LIBM_2(pow)

inline float fmaf(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
// clang-format on
inline double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline double frexp(double x, int* exponent) { return __builtin_frexp(x, exponent); }
inline long long llround(double x) { return __builtin_llround(x); }
inline bool isfinite(double x) { return __builtin_isfinite(x); }
inline long long clock64() { return __builtin_ia32_rdtsc(); }
inline bool isnan(double x) { return __builtin_isnan(x); }

inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline unsigned __umulhi(unsigned a, unsigned b) { return (1ull * a * b) >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned __int128>(a) * b >> 64;
}
inline int __dp4a(int a, int b, int sum) {
  for (int shift = 0; shift < 32; shift += 8) {
    sum += static_cast<signed char>(a >> shift) * static_cast<signed char>(b >> shift);
  }
  return sum;
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned order) {
  const unsigned long long bytes = 1ull * high << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (order >> 4 * i & 7) & 255) << 8 * i;
  return result;
}

inline void __syncthreads() { emulator::block_barrier(); }
inline void __syncwarp() { emulator::warp_barrier(); }

// Publishes a lane's value for a shuffle or vote. The emulator supports only full-warp masks.
template <class T>
void publish(unsigned mask, const T& value) {
  static_assert(sizeof(T) <= emulator::kLaneBytes);
  if (mask != 0xffffffff) emulator::fail("a shuffle that leaves lanes out");
  emulator::warp_exchange(&value, sizeof value);
}
template <class T>
UNCHECKED T read_lane(unsigned lane) {
  return *reinterpret_cast<const T*>(emulator::registers.lanes[lane % 32]);
}
template <class T>
T __shfl_sync(unsigned mask, T value, int lane) {
  publish(mask, value);
  return read_lane<T>(lane);
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int distance) {
  return __shfl_sync(mask, value, threadIdx.x ^ distance);
}
template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned distance) {
  return __shfl_sync(mask, value, threadIdx.x - (threadIdx.x % 32 < distance ? 0 : distance));
}
inline unsigned __ballot_sync(unsigned mask, int vote) {
  publish(mask, vote);
  unsigned votes = 0;
  for (int lane = 0; lane < 32; ++lane) votes |= unsigned{read_lane<int>(lane) != 0} << lane;
  return votes;
}

template <class T, class Update>
UNCHECKED T atomically(T* address, Update update) {
  emulator::check_atomic(address, sizeof(T));
  const T old = *address;
  *address = update(old);
  return old;
}
template <class T>
T atomicAdd(T* address, T value) {
  return atomically(address, [=](T old) { return old + value; });
}
template <class T>
T atomicMin(T* address, T value) {
  return atomically(address, [=](T old) { return value < old ? value : old; });
}
template <class T>
T atomicMax(T* address, T value) {
  return atomically(address, [=](T old) { return value > old ? value : old; });
}

namespace nnrt::cuda {

inline float half_to_float(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }
inline unsigned short float_to_half(float value) {
  return __builtin_bit_cast(unsigned short, static_cast<_Float16>(value));
}
inline float clamp_float(float x, float low, float high) {
  return x < low ? low : x > high ? high : x;
}
inline float quick_exp2(float x) { return x < -126 ? 0 : exp2f(x); }

template <int Count>
void store_words(void* to, const unsigned (&words)[Count]) {
  if (reinterpret_cast<unsigned long>(to) % sizeof words) emulator::fail("a misaligned access");
  for (int i = 0; i < Count; ++i) static_cast<unsigned*>(to)[i] = words[i];
}

inline void copy_async(void* to, const void* from, bool is_inside) {
  emulator::copy_async(to, is_inside ? from : nullptr);
}
using emulator::commit_copies;
using emulator::load_matrices;
template <int Pending>
void wait_for_copies() {
  emulator::wait_for_copies(Pending);
}

// Emulates mma.sync for M = 8 * Rows, N = 8 and K = 16 * Depth bytes, in ptx.h's fragment layout.
template <class Element, class Factor, int Rows, int Depth, class Acc>
UNCHECKED void mma(Acc* acc, const unsigned* a, const unsigned* b) {
  constexpr int kCount = 4 / sizeof(Element);
  struct Lane {
    Factor a[Depth][Rows][kCount], b[Depth][kCount];
  } own;
  for (int i = 0; i < Depth * Rows * kCount; ++i) {
    own.a[i / kCount / Rows][i / kCount % Rows][i % kCount] = ((const Element*)a)[i];
  }
  for (int i = 0; i < Depth * kCount; ++i) own.b[i / kCount][i % kCount] = ((const Element*)b)[i];
  publish(0xffffffff, own);
  const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  for (int sum = 0; sum < 2 * Rows; ++sum) {
    for (int word = 0; word < 4; ++word) {
      const Lane& row = *(const Lane*)emulator::registers.lanes[4 * g + word];
      const Lane& column = *(const Lane*)emulator::registers.lanes[4 * (2 * t + sum % 2) + word];
      for (int part = 0; part < Depth; ++part) {
        for (int i = 0; i < kCount; ++i) acc[sum] += row.a[part][sum / 2][i] * column.b[part][i];
      }
    }
  }
}
inline void mma_half_16x8x16(float* acc, const unsigned (&a)[4], const unsigned (&b)[2]) {
  mma<_Float16, float, 2, 2>(acc, a, b);
}
inline void mma_int8_16x8x32(int* acc, const unsigned (&a)[4], const unsigned (&b)[2]) {
  mma<signed char, signed char, 2, 2>(acc, a, b);
}
inline void mma_half_16x8x8(float* acc, const unsigned (&a)[2], unsigned b) {
  mma<_Float16, float, 2, 1>(acc, a, &b);
}
inline void mma_int8_8x8x16(int* acc, unsigned a, unsigned b) {
  mma<signed char, signed char, 1, 1>(acc, &a, &b);
}

}  // namespace nnrt::cuda

// Calls a kernel entry point for the runtime, which holds the parameters only as raw bytes.
template <class Arguments, class ErrorGuard>
UNCHECKED void call(void (*entry)(Arguments, ErrorGuard), const void* arguments,
                    const void* guard) {
  entry(*static_cast<const Arguments*>(arguments), *static_cast<const ErrorGuard*>(guard));
}
