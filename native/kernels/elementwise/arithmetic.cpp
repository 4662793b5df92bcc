// Broadcasting binary arithmetic on floats and unquantized integers. Integer overflow wraps around.
#include "kernels/common/activations.h"
#include "kernels/elementwise/broadcast.h"
#include "portable/integers.h"
#include "simd/math.h"

namespace nnrt::NNRT_ISA {
namespace {

NNRT_STRUCT(Arguments,
  Operands operands;
  float low, high;  // Clamp bounds of the fused activation. Ignored for integers.
);

// Defines a binary operator as a lambda over two vectors, or over two 64-bit scalars.
#define NNRT_BINARY(expression) [](auto a, auto b) NNRT_INLINE_LAMBDA { return expression; }

// Applies a scalar function to each lane, for operations that have no SIMD instruction.
template <class V, class Function>
NNRT_INLINE V per_lane(V a, V b, Function function) {
  if constexpr (std::is_arithmetic_v<V>) {
    return function(a, b);
  } else {
    for (int lane = 0; lane < kLanes; ++lane) a[lane] = function(a[lane], b[lane]);
    return a;
  }
}

constexpr auto kRemainder = []<class T>(T a, T b) -> T {
  if constexpr (std::is_integral_v<T>) {
    return truncated_remainder(a, b);
  } else {
    return __builtin_fmod(a, b);
  }
};
constexpr auto kTruncatedQuotient = NNRT_BINARY(truncated_quotient(a, b));
constexpr auto kFlooredRemainder = NNRT_BINARY(floored_remainder(kRemainder(a, b), b));
constexpr auto kFlooredQuotient = []<class T>(T a, T b) -> T {
  if constexpr (std::is_integral_v<T>) {
    return floored_quotient(a, b);
  } else {
    return __builtin_floor(double{a} / b);  // A float32 quotient could round up to an integer.
  }
};
constexpr auto kIntegerPower = NNRT_BINARY(integer_power(a, b));

NNRT_INLINE F32 power(F32 a, F32 b) { return pow(a, b); }
NNRT_INLINE double power(double a, double b) { return __builtin_pow(a, b); }
NNRT_INLINE auto power(auto a, auto b) { return per_lane(a, b, kIntegerPower); }

template <class V>
using Scalar = std::conditional_t<std::is_arithmetic_v<V>, V, int32_t>;

NNRT_INLINE F32 angle(F32 a, F32 b) { return atan2(a, b); }
NNRT_INLINE double angle(double a, double b) { return __builtin_atan2(a, b); }

constexpr auto kAdd = NNRT_BINARY(a + b);
constexpr auto kSubtract = NNRT_BINARY(a - b);
constexpr auto kMultiply = NNRT_BINARY(a * b);
constexpr auto kDivide = NNRT_BINARY(a / b);
constexpr auto kTruncateDivide = NNRT_BINARY(per_lane(a, b, kTruncatedQuotient));
constexpr auto kFloorDivide = NNRT_BINARY(per_lane(a, b, kFlooredQuotient));
constexpr auto kMod = NNRT_BINARY(per_lane(a, b, kRemainder));
constexpr auto kFloorMod = NNRT_BINARY(per_lane(a, b, kFlooredRemainder));
constexpr auto kMaximum = NNRT_BINARY(max(a, b));
constexpr auto kMinimum = NNRT_BINARY(min(a, b));
constexpr auto kSquaredDifference = NNRT_BINARY((a - b) * (a - b));
constexpr auto kPrelu = NNRT_BINARY(prelu(a, b));
constexpr auto kPower = NNRT_BINARY(power(a, b));
constexpr auto kAtan2 = NNRT_BINARY(angle(a, b));
constexpr auto kBitwiseAnd = NNRT_BINARY(a & b);
constexpr auto kBitwiseOr = NNRT_BINARY(a | b);
constexpr auto kBitwiseXor = NNRT_BINARY(a ^ b);
constexpr auto kShiftLeft = NNRT_BINARY(per_lane(a, b, shifted_left<Scalar<decltype(a)>>));
constexpr auto kShiftRight = NNRT_BINARY(per_lane(a, b, shifted_right<Scalar<decltype(a)>>));
constexpr auto kSiluGate = NNRT_BINARY(a * flushed_logistic(a) * b);
constexpr auto kGeluGate = NNRT_BINARY(gelu(a) * b);
constexpr auto kGeluTanhGate = NNRT_BINARY(gelu_by_tanh(a) * b);

template <class T, auto& Combine>
void binary(const Arguments& arguments, Range elements) {
  if constexpr (Byte<T>) {
    combine_bytes<T>(arguments.operands, elements, [](const T* a, const T* b) NNRT_INLINE_LAMBDA {
      return Combine(load<Vector<T>>(a), load<Vector<T>>(b));
    });
  } else {
    combine_elements<T, T, T>(arguments.operands, elements, Combine);
  }
}

// Inner loop for memory-bound float32 operations. Unrolling cuts the instructions per cache line,
// so the CPU keeps more cache misses in flight.
template <auto& Combine>
void unrolled(const void*, RunInput a, RunInput b, void* start, int64_t size) {
  constexpr int kUnroll = 4;
  float* output = static_cast<float*>(start);
  int64_t done = 0;
  if (a.stride == 1 && b.stride == 0) {
    const F32 repeated = load<F32>(b.start);
    for (; done + kUnroll * kLanes <= size; done += kUnroll * kLanes) {
      F32 results[kUnroll];
      NNRT_UNROLL
      for (int i = 0; i < kUnroll; ++i) {
        results[i] = Combine(load<F32>(a.at<float>(done + i * kLanes)), repeated);
      }
      NNRT_UNROLL
      for (int i = 0; i < kUnroll; ++i) store(output + done + i * kLanes, results[i]);
    }
  }
  for_each_vector(size - done, [&](int64_t offset, auto count) NNRT_INLINE_LAMBDA {
    const int64_t i = done + offset;
    store(output + i, Combine(load<F32>(a.at<float>(i), count), load<F32>(b.at<float>(i), count)),
          count);
  });
}

template <class T, auto& Combine>
void binary_clamped(const Arguments& arguments, Range elements) {
  if constexpr (std::is_integral_v<T>) {
    binary<T, Combine>(arguments, elements);
  } else {
    using Value = std::conditional_t<Vectorized<T>, F32, T>;
    const Value low = arguments.low - Value{}, high = arguments.high - Value{};
    if constexpr (std::is_same_v<T, float>) {
      if (low[0] == -__builtin_inff() && high[0] == __builtin_inff()) {
        return for_each_run(arguments.operands, elements, {unrolled<Combine>, nullptr, 4, 4, 4});
      }
    }
    combine_elements<T, T, T>(arguments.operands, elements,
                              [=](Value a, Value b) { return clamp(Combine(a, b), low, high); });
  }
}

using FloatTypes = Types<float, Half, double>;
using Integers = Types<int32_t, int64_t>;
using Numbers = Types<float, Half, double, int32_t, int64_t>;
using Ordered = Types<float, Half, double, int32_t, int64_t, uint8_t, int8_t, int16_t>;

constexpr auto measure = measure_elements<Arguments>;
constexpr auto measure_slow = measure_elements<Arguments, 4>;

NNRT_KERNEL(add, Numbers, measure, binary_clamped<T, kAdd>);
NNRT_KERNEL(subtract, Numbers, measure, binary_clamped<T, kSubtract>);
NNRT_KERNEL(multiply, Numbers, measure, binary_clamped<T, kMultiply>);
NNRT_KERNEL(divide, FloatTypes, measure, binary_clamped<T, kDivide>);
NNRT_KERNEL(divide, Integers, measure_slow, binary<T, kTruncateDivide>);
NNRT_KERNEL(floor_divide, Numbers, measure_slow, binary<T, kFloorDivide>);
NNRT_KERNEL(mod, Numbers, measure_slow, binary<T, kMod>);
NNRT_KERNEL(floor_mod, Numbers, measure_slow, binary<T, kFloorMod>);
NNRT_KERNEL(maximum, Ordered, measure, binary<T, kMaximum>);
NNRT_KERNEL(minimum, Ordered, measure, binary<T, kMinimum>);
NNRT_KERNEL(squared_difference, Numbers, measure, binary<T, kSquaredDifference>);
NNRT_KERNEL(prelu, Floats, measure, binary<T, kPrelu>);
NNRT_KERNEL(power, Numbers, measure_slow, binary<T, kPower>);
NNRT_KERNEL(atan2, FloatTypes, measure_slow, binary<T, kAtan2>);
NNRT_KERNEL(bitwise_and, Integers, measure, binary<T, kBitwiseAnd>);
NNRT_KERNEL(bitwise_or, Integers, measure, binary<T, kBitwiseOr>);
NNRT_KERNEL(bitwise_xor, Integers, measure, binary<T, kBitwiseXor>);
NNRT_KERNEL(left_shift, Integers, measure_slow, binary<T, kShiftLeft>);
NNRT_KERNEL(right_shift, Integers, measure_slow, binary<T, kShiftRight>);
NNRT_KERNEL(silu_gate, Floats, measure_slow, binary<T, kSiluGate>);
NNRT_KERNEL(gelu_gate, Floats, measure_slow, binary<T, kGeluGate>);
NNRT_KERNEL(gelu_tanh_gate, Floats, measure_slow, binary<T, kGeluTanhGate>);

}  // namespace
}  // namespace nnrt::NNRT_ISA
