// The shared loop of all broadcasting binary elementwise kernels.
#pragma once

#include "kernels/common/strided.h"

namespace nnrt::NNRT_ISA {

// Contiguous inputs and output of a binary kernel. `walk` broadcasts `a` and `b` to the output.
NNRT_SHARED_STRUCT(Operands, const void *a, *b; void* output; Walk walk;);

// Work item: one output element.
template <class Arguments, int Cycles = 1>
Work measure_elements(const Arguments& arguments) {
  return {.items = element_count(arguments.operands.walk), .cycles_per_item = Cycles};
}

// One input of a run: element i is start[i * stride]. If stride is 0, `start` holds a splat vector.
struct RunInput {
  const void* start;
  int64_t stride;

  template <class T>
  NNRT_INLINE const T* at(int64_t i) const {
    return static_cast<const T*>(start) + i * stride;
  }
};

// Type-erased inner loop that computes `size` consecutive output elements.
struct RunFunction {
  void (*call)(const void* context, RunInput a, RunInput b, void* output, int64_t size);
  const void* context;
  int a_bytes, b_bytes, output_bytes;  // Bytes per element of each operand.
};

// Calls `function` on contiguous runs, merging rows if the innermost axis is short. Not a template,
// so each operation and type instantiates only its inner loop.
void for_each_run(const Operands& operands, Range elements, const RunFunction& function);

// Element types that use SIMD. 64-bit types are rare and take a scalar loop.
template <class T>
concept Vectorized = sizeof(T) <= 4;

// Computes output = combine(a, b) on vectors of 32-bit lanes, or on scalars if !OnVectors.
template <class A, class B, class Output, bool OnVectors = Vectorized<A>, class Combine>
void combine_elements(const Operands& operands, Range elements, const Combine& shared) {
  const auto run = [](const void* context, RunInput a, RunInput b, void* start, int64_t size) {
    const Combine combine = *static_cast<const Combine*>(context);  // Copied to avoid aliasing.
    Output* output = static_cast<Output*>(start);
    if constexpr (OnVectors) {
      for_each_vector(size, [&](int64_t i, auto count) NNRT_INLINE_LAMBDA {
        const auto result = combine(load_wide(a.at<A>(i), count), load_wide(b.at<B>(i), count));
        store_narrow(output + i, result, count);
      });
    } else {
      for (int64_t i = 0; i < size; ++i) output[i] = combine(*a.at<A>(i), *b.at<B>(i));
    }
  };
  for_each_run(operands, elements, {run, &shared, sizeof(A), sizeof(B), sizeof(Output)});
}

// Computes 8-bit outputs a full vector at a time. combine(a, b) takes pointers to a vector of each.
template <Byte T, class Combine>
void combine_bytes(const Operands& operands, Range elements, const Combine& shared) {
  const auto run = [](const void* context, RunInput a, RunInput b, void* start, int64_t size) {
    const Combine combine = *static_cast<const Combine*>(context);
    T* output = static_cast<T*>(start);
    constexpr int kWidth = sizeof(I8);
    int64_t i = 0;
    for (; i + kWidth <= size; i += kWidth) store(output + i, combine(a.at<T>(i), b.at<T>(i)));
    if (const int rest = static_cast<int>(size - i); rest > 0) {
      const Vector<T> parts[] = {load<Vector<T>>(a.at<T>(i), rest),
                                 load<Vector<T>>(b.at<T>(i), rest)};
      const T* copies = reinterpret_cast<const T*>(parts);
      store(output + i, combine(copies, copies + kWidth), rest);
    }
  };
  for_each_run(operands, elements, {run, &shared, 1, 1, 1});
}

}  // namespace nnrt::NNRT_ISA
