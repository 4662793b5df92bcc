// Runs an 8-bit ADD or SUB as the FittedSum that a fit_ kernel found for it.
#include "kernels/elementwise/fitted_sum.h"

#include "kernels/elementwise/broadcast.h"

namespace nnrt::NNRT_ISA {
namespace {

NNRT_STRUCT(Arguments, Operands operands; const void* sum;);

template <class T>
void run(const Arguments& arguments, Range elements) {
  const FittedSum& sum = *static_cast<const FittedSum*>(arguments.sum);
  const I16 high = I16(splat<I32>(load<int32_t>(sum.high_weights)));
  const I16 low = I16(splat<I32>(load<int32_t>(sum.low_weights)));
  const I32 fraction = splat<I32>(sum.offset_fraction), shift = splat<I32>(sum.shift);
  const ByteClamp<T> bound(sum.offset, sum.low, sum.high);
  combine_bytes<T>(arguments.operands, elements, [=](const T* a, const T* b) NNRT_INLINE_LAMBDA {
    const auto half = [](const T* from, int i) NNRT_INLINE_LAMBDA {
      return widen(load<Vector<T, 2 * kLanes>>(from + 2 * kLanes * i));
    };
    const auto scaled = [&](I16 pairs) NNRT_INLINE_LAMBDA {
      return dot(dot(fraction, pairs, low) >> FittedSum::kLowBits, pairs, high) >> shift;
    };
    const I16 a0 = half(a, 0), b0 = half(b, 0), a1 = half(a, 1), b1 = half(b, 1);
    return bound.interleaved(scaled(interleave_low(a0, b0)), scaled(interleave_high(a0, b0)),
                             scaled(interleave_low(a1, b1)), scaled(interleave_high(a1, b1)));
  });
}

NNRT_KERNEL(fitted_sum, Bytes, measure_elements<Arguments>, run<T>);

}  // namespace
}  // namespace nnrt::NNRT_ISA
