// Direct depthwise convolution over an indirection buffer. A work item is one output row.
//
// A row is split into spans in which each tap is always inside or always outside the image. Outside
// taps point into a padding buffer, so a span's pixel loop has no bounds checks. With few channels
// and a stride of 1, one channel block covers several pixels.
#include "kernels/common/window.h"
#include "kernels/depthwise/epilogue.h"
#include "kernels/depthwise/float_tiles.h"
#include "kernels/depthwise/microkernels.h"
#include "kernels/elementwise/post_op_chain.h"

namespace nnrt::NNRT_ISA {
namespace {

NNRT_STRUCT(Arguments,
  const void* input;
  const void* weights;  // Prepacked by pack_depthwise.
  void* output;
  Window window;
  int64_t channels;
  RequantParams requant;
  PostOpChain chain;  // Floats only.
);

// The sliding kernel takes several short rows per pass, to amortize each channel block's setup.
constexpr int64_t kMaxRowsPerPass = 16;
inline int64_t rows_per_pass(const WindowAxis& x) {
  return clamp<int64_t>(64 / x.output, 1, kMaxRowsPerPass);
}

template <class T>
struct Indirection {
  int64_t taps, count = 0, padding_bytes, scratch_bytes;
  int64_t interior_row = -2;  // The last row pointed at whose filter rows were all inside.
  int64_t* starts;            // First output column of each span, then the row's width.
  const T** inputs;           // Input pointers, [span, tap], for each span's first pixel.
  T* padding;
  InterleavedAcc* buffer;  // Accumulators awaiting requantization.

  Indirection(const Arguments& a, void* scratch) : taps(a.window.y.taps * a.window.x.taps) {
    const WindowAxis& x = a.window.x;
    const int64_t max_spans = min(x.output, 2 * x.taps + 1);
    const int64_t longest = max((x.output - 1) * x.stride + 1, x.input);
    const int64_t padding_size = longest * a.channels + DepthwiseBlock<T>::kChannels;
    BumpAllocator allocator(scratch);
    starts = allocator.take<int64_t>(max_spans + 1);
    inputs = allocator.take<const T*>(max_spans * taps);
    padding = allocator.take<T>(padding_size);
    buffer = allocator.take<InterleavedAcc>(Byte<T> ? rows_per_pass(x) * x.output : 0);
    padding_bytes = padding_size * sizeof(T);
    scratch_bytes = allocator.used();
  }

  void split_row(const WindowAxis& x) {
    for (starts[0] = 0; starts[count] < x.output; ++count) {
      int64_t length = x.output - starts[count];
      for (int64_t tap = 0; tap < x.taps; ++tap) {
        const int64_t source = input_index(x, starts[count], tap);
        if (source >= x.input) break;
        length = min(length, divide_up((source < 0 ? 0 : x.input) - source, x.stride));
      }
      starts[count + 1] = starts[count] + length;
    }
  }

  void point_at_row(const Arguments& a, int64_t row) {
    const WindowAxis &y = a.window.y, &x = a.window.x;
    const int64_t batch = row / y.output, output_y = row % y.output;
    const T* input = static_cast<const T*>(a.input);
    const bool is_interior =
        input_index(y, output_y, 0) >= 0 && is_inside(y, input_index(y, output_y, y.taps - 1));
    // From one interior row to the next, every pointer moves by the same distance.
    if (is_interior && output_y > 0 && row == interior_row + 1) {
      const int64_t step = y.stride * x.input * a.channels;
      for (int64_t i = 0; i < count * taps; ++i) inputs[i] += inputs[i] == padding ? 0 : step;
      interior_row = row;
      return;
    }
    if (is_interior) interior_row = row;
    for (int64_t tap_y = 0; tap_y < y.taps; ++tap_y) {
      const int64_t source_y = input_index(y, output_y, tap_y);
      for (int64_t tap_x = 0; tap_x < x.taps; ++tap_x) {
        const int64_t slot = tap_slot<T>(tap_y * x.taps + tap_x, taps);
        for (int64_t span = 0; span < count; ++span) {
          const int64_t source_x = input_index(x, starts[span], tap_x);
          const int64_t pixel = (batch * y.input + source_y) * x.input + source_x;
          const bool inside = is_inside(y, source_y) && is_inside(x, source_x);
          inputs[span * taps + slot] = inside ? input + pixel * a.channels : padding;
        }
      }
    }
  }

  // Elements that can be read from every pointer of a span without overrunning the input.
  int64_t readable(const Arguments& a, int64_t span) const {
    const int64_t size = a.window.batches * a.window.y.input * a.window.x.input * a.channels;
    int64_t min_size = INT64_MAX;
    for (int64_t tap = span * taps; tap < (span + 1) * taps; ++tap) {
      if (inputs[tap] == padding) continue;
      min_size = min(min_size, static_cast<const T*>(a.input) + size - inputs[tap]);
    }
    return min_size;
  }
};

// Computes one output row of an 8-bit layer that has at least one full channel block.
template <class T, int Taps>
[[gnu::noinline]] void dwconv_blocks(const Arguments& a, const Indirection<T>& spans,
                                     DepthwiseEpilogue<T> output) {
  const int64_t taps = Taps == kAnyTaps ? spans.taps : Taps;
  const int64_t channels = a.channels, step = a.window.x.stride * channels;
  T* const row = output.first;
  for (int64_t block_id = 0; block_id < num_blocks<T>(channels); ++block_id) {
    const int64_t channel = first_channel<T>(block_id, channels);
    DepthwiseBlock<T>* block = block_at<T>(a.weights, block_id, taps);
    const Microkernel<T, Taps> filter(block);
    output.first = row + channel;
    int64_t x = 0;
    for (int64_t span = 0; span < spans.count; ++span) {
      const RegArray<const T*, Taps> inputs(spans.inputs + span * taps);
      const int64_t end = spans.starts[span + 1];
      for (int64_t offset = channel; x != end; ++x, offset += step) {
        output.put(x, filter.apply(inputs, taps, offset, Whole{}), Whole{});
      }
    }
    output.finish(block, {0, x}, DepthwiseBlock<T>::kChannels);
  }
}

// Slides the filter along one row of one channel block, in one pass per dilation phase.
template <class T, int Side, class Microkernel>
NNRT_INLINE void slide_along(const Microkernel& filter, const RegArray<const T*, Side> lines,
                             const T* padding, const WindowAxis& x, int64_t channel,
                             int64_t channels, auto put) {
  const int64_t step = x.dilation * channels;
  const uint64_t line_size = x.input * channels;
  for (int64_t first = 0; first < min(x.dilation, x.output); ++first) {
    typename Microkernel::template PartialAcc<Side> partial{};
    int64_t offset = input_index(x, first, 0) * channels + channel - step;
    const auto next = [&]() NNRT_INLINE_LAMBDA {
      const bool inside = static_cast<uint64_t>(offset += step) < line_size;
      if (inside) [[likely]]
        return filter.slide(partial, lines.items, offset);
      return filter.slide_padding(partial, padding);
    };
    // The first Side - 1 columns finish no output; unrolling lets the compiler drop dead MACs.
    repeat<Side - 1>(Side - 1, [&](int) NNRT_INLINE_LAMBDA { next(); });
    for (int64_t index = first; index < x.output; index += x.dilation) put(index, next());
  }
}

// Sliding-window kernel for 8-bit 3x3 and 5x5 filters of stride 1, with at least one full channel
// block.
template <class T, int Taps, int Side>
[[gnu::noinline]] void dwconv_sliding(const Arguments& a, const T* padding, Range rows,
                                      DepthwiseEpilogue<T> output) {
  const WindowAxis y = a.window.y, x = a.window.x;
  const int64_t channels = a.channels, count = rows.end - rows.begin;
  const T* lines[kMaxRowsPerPass][Side];
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const T* image = static_cast<const T*>(a.input) + row / y.output * y.input * x.input * channels;
    for (int tap = 0; tap < Side; ++tap) {
      const int64_t source = input_index(y, row % y.output, tap);
      lines[row - rows.begin][tap] =
          is_inside(y, source) ? image + source * x.input * channels : padding;
    }
  }
  T* const start = output.first;
  for (int64_t block_id = 0; block_id < num_blocks<T>(channels); ++block_id) {
    const int64_t channel = first_channel<T>(block_id, channels);
    DepthwiseBlock<T>* block = block_at<T>(a.weights, block_id, Side * Side);
    const Microkernel<T, Taps> filter(block);
    output.first = start + channel;
    for (int64_t row = 0; row < count; ++row) {
      slide_along<T, Side>(filter, RegArray<const T*, Side>(lines[row]), padding, x, channel,
                           channels, [&](int64_t index, auto acc) NNRT_INLINE_LAMBDA {
                             output.put(row * x.output + index, acc, Whole{});
                           });
    }
    output.finish(block, {0, count * x.output}, DepthwiseBlock<T>::kChannels);
  }
}

// Computes a row with fewer channels than a block. Slow partial loads occur only at the input end.
template <class T, int Taps>
[[gnu::noinline]] void dwconv_narrow(const Arguments& a, const Indirection<T>& spans,
                                     DepthwiseEpilogue<T> output) {
  constexpr int kBlock = DepthwiseBlock<T>::kChannels;
  const int64_t taps = Taps == kAnyTaps ? spans.taps : Taps;
  const int size =
      static_cast<int>((a.window.x.stride == 1 ? kBlock / a.channels : 1) * a.channels);
  const int64_t step = size * a.window.x.stride;
  DepthwiseBlock<T>* block = block_at<T>(a.weights, 0, taps);
  const Microkernel<T, Taps> filter(block);
  output.stride = size;
  for (int64_t span = 0; span < spans.count; ++span) {
    const T* const* pointers = spans.inputs + span * taps;
    const RegArray<const T*, Taps> inputs(pointers);
    const int64_t last_whole_load = spans.readable(a, span) - kBlock;
    const int64_t length = (spans.starts[span + 1] - spans.starts[span]) * a.channels;
    int64_t index = 0;
    int count = size;
    for (; index * size < length; ++index) {
      const int64_t offset = index * step;
      count = static_cast<int>(min<int64_t>(size, length - index * size));
      if (offset > last_whole_load) [[unlikely]] {
        const RegArray<const T*, kAnyTaps> all(pointers);
        output.put(index, Microkernel<T, kAnyTaps>(block).apply(all, taps, offset, count), count);
      } else {
        output.put(index, filter.apply(inputs, taps, offset, Whole{}), count);
      }
    }
    output.finish(block, {0, index - 1}, size);
    output.finish(block, {index - 1, index}, count);
    output.first += length;
  }
}

template <class T>
void apply_post_ops(const Arguments& a, Range pixels) {
  if (!a.chain.length) return;
  T* first = static_cast<T*>(a.output) + pixels.begin * a.channels;
  apply_chain<T>(a.chain, {first, a.channels, a.channels}, pixels, 0);
}

// Computes rows of a float layer that has at least one full vector of channels.
template <class T, class Tiles>
void dwconv_tiled(const Arguments& a, Range rows) {
  const WindowAxis &y = a.window.y, &x = a.window.x;
  const int64_t line_size = x.input * a.channels;
  // Post-ops run after each chunk of a row, which fits in L1.
  const int64_t chunk = round_up(2048 / a.channels + 1, kTilePixels * Tiles::output_step(x));
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const int64_t top = input_index(y, row % y.output, 0);
    Range inside = {0, y.taps};
    while (inside.begin < inside.end && top + inside.begin * y.dilation < 0) ++inside.begin;
    while (inside.begin < inside.end && top + (inside.end - 1) * y.dilation >= y.input)
      --inside.end;
    const int64_t line = row / y.output * y.input + top + inside.begin * y.dilation;
    const DepthwiseRow<T> operands = {a.weights,
                                      a.channels,
                                      y.taps * x.taps,
                                      x,
                                      inside,
                                      static_cast<const T*>(a.input) + line * line_size,
                                      y.dilation * line_size,
                                      static_cast<T*>(a.output) + row * x.output * a.channels,
                                      a.requant.low,
                                      a.requant.high};
    for (int64_t first = 0; first < x.output; first += chunk) {
      const int64_t end = min(first + chunk, x.output);
      Tiles::compute(operands, {first, end});
      apply_post_ops<T>(a, {row * x.output + first, row * x.output + end});
    }
  }
}

template <class T, int Taps>
[[gnu::noinline]] void dwconv_rows(const Arguments& a, Indirection<T>& spans, Range rows,
                                   DepthwiseEpilogue<T> output) {
  constexpr int kSide = Taps == 9 ? 3 : 5;
  const WindowAxis &y = a.window.y, &x = a.window.x;
  const bool is_short = a.channels < DepthwiseBlock<T>::kChannels;
  const bool slides = !is_short && y.taps == kSide && x.taps == kSide && x.stride == 1;
  output.stride = a.channels;
  const int64_t pass_rows = slides ? rows_per_pass(x) : 1;
  for (int64_t row = rows.begin; row < rows.end; row += pass_rows) {
    output.first = static_cast<T*>(a.output) + row * x.output * a.channels;
    if (!slides) spans.point_at_row(a, row);
    if (is_short) dwconv_narrow<T, Taps>(a, spans, output);
    if constexpr (Floating<T>) {
      apply_post_ops<T>(a, {row * x.output, (row + 1) * x.output});
    } else if (slides) {
      dwconv_sliding<T, Taps, kSide>(a, spans.padding, {row, min(row + pass_rows, rows.end)},
                                     output);
    } else if (!is_short) {
      dwconv_blocks<T, Taps>(a, spans, output);
    }
  }
}

template <class T>
Work measure(const Arguments& a) {
  const Indirection<T> spans(a, nullptr);
  return {.items = a.window.batches * a.window.y.output,
          .cycles_per_item = a.window.x.output * divide_up(a.channels, kLanes) * spans.taps,
          .scratch_bytes = spans.scratch_bytes};
}

template <class T>
void convolve(const Arguments& a, Range rows, void* scratch) {
  if constexpr (Floating<T>) {
    if (a.channels >= kLanes) {
      return with_tiles<T>(a.window.x, [&]<class Tiles>() { dwconv_tiled<T, Tiles>(a, rows); });
    }
  }
  Indirection<T> spans(a, scratch);
  spans.split_row(a.window.x);
  __builtin_memset(spans.padding, a.requant.input_zero_point, spans.padding_bytes);
  const auto filter = spans.taps == 9 ? dwconv_rows<T, 9> : dwconv_rows<T, kAnyTaps>;
  using Output = DepthwiseEpilogue<T>;
  if constexpr (Byte<T>) {
    const ByteClamp<T> bound(a.requant);
    with_requant<false>(a.requant, [&]<class Requant>() {
      filter(a, spans, rows, Output{&bound, spans.buffer, Output::template requantize_by<Requant>});
    });
  } else {
    filter(a, spans, rows, Output{FloatBounds(a.requant.low, a.requant.high)});
  }
}

NNRT_KERNEL(depthwise, FloatsAndBytes, measure<T>, convolve<T>);

}  // namespace
}  // namespace nnrt::NNRT_ISA
