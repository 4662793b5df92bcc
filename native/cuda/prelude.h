// The prelude of every CUDA translation unit. NVRTC has no standard library, and runs with
// --device-as-default-execution-space, so no function is marked __device__.
#pragma once

typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;
#define INT32_MAX 2147483647

// Macros used by the headers in native/portable, which the CPU kernels also include.
#define NNRT_ISA cuda
#define NNRT_INLINE __forceinline__
#define NNRT_UNROLL _Pragma("unroll")

// Declares an argument struct that Python can fill by field name, as in nnrt/kernel.h.
#define NNRT_STRUCT(Name, ...) \
  struct Name {                \
    __VA_ARGS__                \
  }

// __grid_constant__ avoids a local-memory copy when a kernel takes the address of an argument.
#if __CUDA_ARCH__ >= 700
#define NNRT_IN_PLACE __grid_constant__
#else
#define NNRT_IN_PLACE
#endif

// Defines the __global__ entry point of a kernel. The last macro argument is the kernel function.
#define NNRT_ENTRY(name, bounds, Arguments, ...)                         \
  extern "C" __global__ void __launch_bounds__ bounds name(              \
      const NNRT_IN_PLACE Arguments arguments, const ErrorGuard guard) { \
    guard.run([&] { return __VA_ARGS__(arguments); });                   \
  }

#include "cuda/common/ptx.h"
#include "portable/min_max.h"

namespace nnrt::cuda {

NNRT_SHARED_STRUCTS;

constexpr int kWarp = 32;
constexpr uint32_t kAllLanes = 0xffffffff;
NNRT_INLINE float infinity() { return __int_as_float(0x7f800000); }

template <class A, class B>
constexpr bool kSame = false;
template <class A>
constexpr bool kSame<A, A> = true;

template <bool Condition, class A, class B>
struct Choice {
  using Type = A;
};
template <class A, class B>
struct Choice<false, A, B> {
  using Type = B;
};
template <bool Condition, class A, class B>
using Either = typename Choice<Condition, A, B>::Type;

enum class Half : uint16_t {};

template <class T>
constexpr bool kFloating = kSame<T, float> || kSame<T, Half>;

// The compute type for elements of T: float for Half, int32_t for 8- and 16-bit integers.
template <class T>
using Wide = Either<kSame<T, Half>, float, Either<(sizeof(T) < 4), int32_t, T>>;

template <class T>
NNRT_INLINE Wide<T> widen(T stored) {
  if constexpr (kSame<T, Half>) {
    return half_to_float(static_cast<uint16_t>(stored));
  } else {
    return stored;
  }
}

// Converts from the compute type to T. Does not saturate: integers must already fit in T.
template <class T>
NNRT_INLINE T narrow(Wide<T> value) {
  if constexpr (kSame<T, Half>) {
    return static_cast<Half>(float_to_half(value));
  } else {
    return static_cast<T>(value);
  }
}

constexpr int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t b) { return divide_up(a, b) * b; }

// The global thread index. Grids and thread blocks are one-dimensional.
NNRT_INLINE int64_t thread_index() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

// The unit of vectorized access: up to 16 bytes per instruction. Buffers are 16-byte aligned.
template <class T, int Count>
struct alignas(sizeof(T) * Count) Pack {
  T at[Count];
};
template <int Count, class T>
NNRT_INLINE Pack<T, Count> load_pack(const T* from) {
  return *reinterpret_cast<const Pack<T, Count>*>(from);
}
template <int Count, class T>
NNRT_INLINE void store_pack(T* to, Pack<T, Count> pack) {
  *reinterpret_cast<Pack<T, Count>*>(to) = pack;
}

// Returned by a thread to report invalid run-time data. The error at the lowest position wins.
struct KernelError {
  int64_t position = -1;
  double value = 0;
};

using Fault = KernelError;  // Public alias, kept for existing plugins.

// The error slot in device memory; all ones means no error. `high` and `low` each hold the position
// above one half of the value's bits, so two atomicMin calls select the same error without a lock.
struct Status {
  uint64_t launch, high, low;
};

// Records a kernel's error, and skips the launches after an error: a CUDA graph cannot stop early.
struct ErrorGuard {
  Status* status;  // Null before the first launch that can report an error.
  uint64_t launch;

  template <class Kernel>
  NNRT_INLINE void run(Kernel kernel) const {
    if (status && status->launch < launch) return;
    if constexpr (kSame<decltype(kernel()), void>) {
      kernel();
    } else if (const KernelError error = kernel(); error.position >= 0) {
      const uint64_t position = min<uint64_t>(error.position, 0xffffffff) << 32;
      const uint64_t bits = __double_as_longlong(error.value);
      atomicMin(&status->launch, launch);
      atomicMin(&status->high, position | bits >> 32);
      atomicMin(&status->low, position | (bits & 0xffffffff));
    }
  }
};

}  // namespace nnrt::cuda
