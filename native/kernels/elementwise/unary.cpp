// Unary elementwise functions of floats and unquantized integers. Work item: one element.
#include "kernels/common/activations.h"
#include "kernels/elementwise/broadcast.h"
#include "simd/math.h"

namespace nnrt::NNRT_ISA {
namespace {

NNRT_STRUCT(Arguments,
  const void* input;
  void* output;
  int64_t count;
  float settings[2];  // The alpha of leaky_relu and elu, or the min and max of clip.
);

template <int Cycles>
Work measure(const Arguments& a) {
  return {.items = a.count, .cycles_per_item = Cycles};
}

template <class T, auto& Function>
void map(const Arguments& a, Range elements) {
  const T* input = static_cast<const T*>(a.input) + elements.begin;
  T* output = static_cast<T*>(a.output) + elements.begin;
  const int64_t size = elements.end - elements.begin;
  const F32 first = splat<F32>(a.settings[0]), second = splat<F32>(a.settings[1]);
  if constexpr (Vectorized<T>) {
    for_each_vector(size, [&](int64_t i, auto count) NNRT_INLINE_LAMBDA {
      store_narrow(output + i, Function(load_wide(input + i, count), first, second), count);
    });
  } else {
    for (int64_t i = 0; i < size; ++i) output[i] = Function(input[i], first, second);
  }
}

// Registers a unary kernel for `expression`, which may use `x` and settings `first` and `second`.
#define NNRT_UNARY(name, TypeList, cycles, expression)                    \
  constexpr auto name##_function =                                        \
      [](auto x, [[maybe_unused]] F32 first, [[maybe_unused]] F32 second) \
          NNRT_INLINE_LAMBDA { return expression; };                      \
  NNRT_KERNEL(name, TypeList, measure<cycles>, map<T, name##_function>)

template <class V>
NNRT_INLINE V sign(V x) {
  return x > 0 ? V{} + 1 : x < 0 ? V{} - 1 : x;
}

using Numbers = Types<float, Half, double, int32_t, int64_t>;

NNRT_UNARY(abs, Numbers, 1, x <= 0 ? 0 - x : x);  // Unlike -x, 0 - x maps both zeros to +0.
NNRT_UNARY(neg, Numbers, 1, -x);
NNRT_UNARY(sign, Numbers, 1, sign(x));
NNRT_UNARY(floor, Floats, 1, round_down(x));
NNRT_UNARY(ceil, Floats, 1, -round_down(-x));
NNRT_UNARY(round, Floats, 1, round_half_even(x));
NNRT_UNARY(sqrt, Floats, 1, square_root(x));
NNRT_UNARY(rsqrt, Floats, 1, 1 / square_root(x));
NNRT_UNARY(exp, Floats, 2, exp(x));
NNRT_UNARY(log, Floats, 2, log(x));
NNRT_UNARY(sin, Floats, 2, sin(x));
NNRT_UNARY(cos, Floats, 2, cos(x));
NNRT_UNARY(erf, Floats, 3, erf(x));
NNRT_UNARY(clip, Floats, 1, clamp(x, first, second));
NNRT_UNARY(leaky_relu, Floats, 1, prelu(x, first));
NNRT_UNARY(elu, Floats, 2, elu(x, first));
NNRT_UNARY(hard_swish, Floats, 1, hard_swish(x));
NNRT_UNARY(logistic, Floats, 2, logistic(x));
NNRT_UNARY(tanh, Floats, 2, tanh(x));
NNRT_UNARY(softplus, Floats, 4, softplus(x));
NNRT_UNARY(gelu, Floats, 3, gelu(x));
NNRT_UNARY(gelu_by_tanh, Floats, 2, gelu_by_tanh(x));

}  // namespace
}  // namespace nnrt::NNRT_ISA
