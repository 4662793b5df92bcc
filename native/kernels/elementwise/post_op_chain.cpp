// The interpreter of post-op chains, and the kernel for a chain that follows no layer. It runs one
// step after another over a chunk that stays in the L1 cache.
#include "kernels/elementwise/post_op_chain.h"

#include "kernels/common/activations.h"

namespace nnrt::NNRT_ISA {
namespace {

constexpr int64_t kChunkElements = 1024;

// Element [row, channel] of a step's argument is first[row * stride + channel * step].
template <class T>
struct Source {
  const T* first;
  int64_t stride, step = 1;
};

// Computes output = function(a, b) on `rows` rows. Dense rows are merged into one.
template <class T, class Function>
[[gnu::noinline]] void map(OutputBlock<T> output, int64_t rows, Source<T> a, Source<T> b,
                           const Function function) {
  const int64_t width = output.channels;
  if (output.stride == width && a.stride == width * a.step && b.stride == width * b.step) {
    output.channels *= rows;
    rows = 1;
  }
  for (; rows > 0;
       --rows, output.first += output.stride, a.first += a.stride, b.first += b.stride) {
    const auto result = [&](int64_t i, auto count) NNRT_INLINE_LAMBDA {
      return function(load_wide(a.first + i * a.step, count),
                      load_wide(b.first + i * b.step, count));
    };
    int64_t done = 0;
    for (; done + 2 * kLanes <= output.channels; done += 2 * kLanes) {
      const F32 left = result(done, Whole{}), right = result(done + kLanes, Whole{});
      store_narrow(output.first + done, left);
      store_narrow(output.first + done + kLanes, right);
    }
    for_each_vector(output.channels - done, [&](int64_t i, auto count) NNRT_INLINE_LAMBDA {
      store_narrow(output.first + done + i, result(done + i, count), count);
    });
  }
}

template <class T>
void apply_step(const PostOp& step, OutputBlock<T> output, int64_t rows, Source<T> x, Source<T> y) {
  const F32 first = splat<F32>(step.settings[0]), second = splat<F32>(step.settings[1]);
#define NNRT_STEP(name, expression) \
  case PostOpFunction::name:        \
    return map(output, rows, x, y,  \
               [=](F32 a, [[maybe_unused]] F32 b) NNRT_INLINE_LAMBDA { return expression; })
  switch (PostOpFunction(step.function)) {
    case PostOpFunction::kSave:
      return;
      NNRT_STEP(kAdd, a + b);
      NNRT_STEP(kSubtract, a - b);
      NNRT_STEP(kMultiply, a * b);
      NNRT_STEP(kDivide, a / b);
      NNRT_STEP(kMaximum, max(a, b));
      NNRT_STEP(kMinimum, min(a, b));
      NNRT_STEP(kPrelu, prelu(a, b));
      NNRT_STEP(kSquaredDifference, (a - b) * (a - b));
      NNRT_STEP(kClip, clamp(a, first, second));
      NNRT_STEP(kLeakyRelu, prelu(a, first));
      NNRT_STEP(kElu, elu(a, first));
      NNRT_STEP(kHardSwish, hard_swish(a));
      NNRT_STEP(kLogistic, logistic(a));
      NNRT_STEP(kTanh, tanh(a));
      NNRT_STEP(kSoftplus, softplus(a));
      NNRT_STEP(kGelu, gelu(a));
      NNRT_STEP(kGeluByTanh, gelu_by_tanh(a));
      NNRT_STEP(kAbs, absolute(a));
      NNRT_STEP(kNeg, -a);
      NNRT_STEP(kSqrt, square_root(a));
      NNRT_STEP(kRsqrt, 1 / square_root(a));
      NNRT_STEP(kExp, exp(a));
      NNRT_STEP(kLog, log(a));
  }
}

// Runs the chain on a chunk that begins at [row, channel] of the tensor. Intermediate values
// alternate between dense buffers, so that saving one costs no copy.
template <class T>
void apply_to_chunk(const PostOpChain& chain, Source<T> value, OutputBlock<T> output, int64_t rows,
                    int64_t row, int64_t channel) {
  alignas(64) T buffers[2][kChunkElements], scalar[kLanes];
  Source<T> saved = value;
  int free = 0;
  for (const PostOp *step = chain.steps, *last = step + chain.length - 1; step <= last; ++step) {
    if (PostOpFunction(step->function) == PostOpFunction::kSave) {
      saved = value;
      free = saved.first == buffers[0];
      continue;
    }
    const T* operand = static_cast<const T*>(step->operand);
    Source<T> other = value;
    switch (PostOpOperand(step->operand_kind)) {
      case PostOpOperand::kNone:
        break;
      case PostOpOperand::kSaved:
        other = saved;
        break;
      case PostOpOperand::kScalar:
        store_narrow(scalar, load_splat(operand));
        other = {scalar, 0, 0};
        break;
      case PostOpOperand::kPerChannel:
        other = {operand + channel, 0};
        break;
      case PostOpOperand::kPerElement:
        other = {operand + row * chain.channels + channel, chain.channels};
    }
    const OutputBlock<T> to =
        step == last ? output : OutputBlock<T>{buffers[free], output.channels, output.channels};
    const bool swaps = step->operand_is_first;
    apply_step(*step, to, rows, swaps ? other : value, swaps ? value : other);
    value = {to.first, to.stride};
  }
}

template <class T>
void map_rows(const PostOpChain& chain, const T* input, OutputBlock<T> block, Range rows,
              int64_t channel) {
  const int64_t width = min(block.channels, kChunkElements), height = kChunkElements / width;
  for (int64_t row = rows.begin; row < rows.end; row += height) {
    for (int64_t left = 0; left < block.channels; left += width) {
      const int64_t offset = (row - rows.begin) * block.stride + left;
      apply_to_chunk<T>(chain, {input + offset, block.stride},
                        {block.first + offset, block.stride, min(width, block.channels - left)},
                        min(height, rows.end - row), row, channel + left);
    }
  }
}

// A work item is a row of `chain.channels` elements.
NNRT_STRUCT(Arguments, const void* input; void* output; int64_t rows; PostOpChain chain;);

Work measure(const Arguments& a) {
  return {a.rows, divide_up(a.chain.channels * a.chain.length, kLanes)};
}

template <class T>
void run(const Arguments& a, Range rows) {
  const int64_t channels = a.chain.channels, first = rows.begin * channels;
  map_rows<T>(a.chain, static_cast<const T*>(a.input) + first,
              {static_cast<T*>(a.output) + first, channels, channels}, rows, 0);
}

NNRT_KERNEL(post_op_chain, Floats, measure, run<T>);

}  // namespace

template <class T>
void apply_chain(const PostOpChain& chain, OutputBlock<T> block, Range rows, int64_t channel) {
  map_rows(chain, block.first, block, rows, channel);
}
template void apply_chain(const PostOpChain&, OutputBlock<float>, Range, int64_t);
template void apply_chain(const PostOpChain&, OutputBlock<Half>, Range, int64_t);

}  // namespace nnrt::NNRT_ISA
