// Depthwise convolution. An item of work is one row of the output.
//
// A row is cut into spans within which each tap stays either on the image or off it. A tap off the
// image points into a line of padding, so that the loop over a span's pixels has no conditions.
// With few channels and a stride of 1, one block holds several pixels.
#include "kernels/depthwise_filters.h"
#include "kernels/window.h"

namespace nnrt::NNRT_ISA {
namespace {

NNRT_STRUCT(Arguments,
  const void* input;
  const void* weights;  // From pack_depthwise.
  void* output;
  Window window;
  int64_t channels;
  Numerics numerics;
);

template <class T>
struct Spans {
  int64_t taps, count = 0, padding_bytes, scratch_bytes;
  int64_t* starts;    // Of each span, and then the row's end.
  const T** sources;  // For each span and tap, what its first pixel reads.
  T* padding;

  Spans(const Arguments& a, void* scratch) : taps(a.window.y.taps * a.window.x.taps) {
    const WindowAxis& x = a.window.x;
    const int64_t most = min(x.output, 2 * x.taps + 1);
    const int64_t longest = max((x.output - 1) * x.stride + 1, x.input);
    const int64_t padding_size = longest * a.channels + DepthwiseBlock<T>::kChannels;
    Carver carver(scratch);
    starts = carver.take<int64_t>(most + 1);
    sources = carver.take<const T*>(most * taps);
    padding = carver.take<T>(padding_size);
    padding_bytes = padding_size * sizeof(T);
    scratch_bytes = carver.used();
  }

  void cut(const WindowAxis& x) {
    for (starts[0] = 0; starts[count] < x.output; ++count) {
      int64_t length = x.output - starts[count];
      for (int64_t tap = 0; tap < x.taps; ++tap) {
        const int64_t source = source_of(x, starts[count], tap);
        if (source >= x.input) break;
        length = min(length, divide_up((source < 0 ? 0 : x.input) - source, x.stride));
      }
      starts[count + 1] = starts[count] + length;
    }
  }

  void aim(const Arguments& a, int64_t row) {
    const WindowAxis &y = a.window.y, &x = a.window.x;
    const int64_t batch = row / y.output, output_y = row % y.output;
    const T* input = static_cast<const T*>(a.input);
    for (int64_t span = 0; span < count; ++span) {
      for (int64_t tap_y = 0; tap_y < y.taps; ++tap_y) {
        const int64_t source_y = source_of(y, output_y, tap_y);
        for (int64_t tap_x = 0; tap_x < x.taps; ++tap_x) {
          const int64_t source_x = source_of(x, starts[span], tap_x);
          const int64_t pixel = (batch * y.input + source_y) * x.input + source_x;
          const bool inside = is_inside(y, source_y) && is_inside(x, source_x);
          sources[span * taps + slot_of(tap_y * x.taps + tap_x, taps)] =
              inside ? input + pixel * a.channels : padding;
        }
      }
    }
  }

  // How far the sources of a span may be read on, before one leaves the input.
  int64_t readable(const Arguments& a, int64_t span) const {
    const int64_t size = a.window.batches * a.window.y.input * a.window.x.input * a.channels;
    int64_t least = INT64_MAX;
    for (int64_t tap = span * taps; tap < (span + 1) * taps; ++tap) {
      if (sources[tap] == padding) continue;
      least = min(least, static_cast<const T*>(a.input) + size - sources[tap]);
    }
    return least;
  }
};

// For layers that have a whole block of channels.
template <class T, int Taps, class Filter>
[[gnu::noinline]] void filter_whole_blocks(const Arguments& a, const Spans<T>& spans, T* row) {
  constexpr int kPlaces = Filter::kPlaces;
  const int64_t taps = Taps == kAnyTaps ? spans.taps : Taps;
  const int64_t channels = a.channels, step = a.window.x.stride * channels;
  const Numerics numerics = a.numerics;
  for (int64_t block = 0; block < count_blocks<T>(channels); ++block) {
    const int64_t channel = first_channel<T>(block, channels);
    const Filter filter(block_at<T>(a.weights, block, taps), numerics);
    T* output = row + channel;
    for (int64_t span = 0; span < spans.count; ++span) {
      const Held<const T*, Taps> sources(spans.sources + span * taps);
      const T* const end = row + channel + spans.starts[span + 1] * channels;
      Stride from = {channel, step};
      if constexpr (kPlaces > 1) {
        for (; end - output >= kPlaces * channels; output += kPlaces * channels) {
          filter.template apply<kPlaces>(sources, taps, from, output, channels, Whole{}, Whole{});
          from.offset += kPlaces * step;
        }
      }
      for (; output != end; from.offset += step, output += channels) {
        filter.template apply<1>(sources, taps, from, output, 0, Whole{}, Whole{});
      }
    }
  }
}

// The same for a square filter with a stride of 1. With dilation, the row is several rows whose
// pixels take turns.
template <class T, int Side, class Filter>
[[gnu::noinline]] void slide_whole_blocks(const Arguments& a, const T* padding, int64_t row,
                                          T* output) {
  const WindowAxis y = a.window.y, x = a.window.x;
  const int64_t channels = a.channels, step = x.dilation * channels;
  const Numerics numerics = a.numerics;
  const T* image = static_cast<const T*>(a.input) + row / y.output * y.input * x.input * channels;
  const T* lines[Side];
  repeat<Side>(Side, [&](int tap) NNRT_INLINE_LAMBDA {
    const int64_t source = source_of(y, row % y.output, tap);
    lines[tap] = is_inside(y, source) ? image + source * x.input * channels : padding;
  });
  const uint64_t line_size = x.input * channels;
  const T* const end = output + x.output * channels;
  for (int64_t block = 0; block < count_blocks<T>(channels); ++block) {
    const int64_t channel = first_channel<T>(block, channels);
    const Filter filter(block_at<T>(a.weights, block, Side * Side), numerics);
    for (int64_t first = 0; first < min(x.dilation, x.output); ++first) {
      typename Filter::template Unfinished<Side> rest{};
      int64_t offset = source_of(x, first, 0) * channels + channel - step;
      const auto next = [&]() NNRT_INLINE_LAMBDA {
        const bool inside = static_cast<uint64_t>(offset += step) < line_size;
        if (inside) [[likely]]
          return filter.slide(rest, lines, offset);
        return filter.slide_off(rest, padding);
      };
      // The first columns finish no output, and unrolled they skip the sums that nothing needs.
      repeat<Side - 1>(Side - 1, [&](int) NNRT_INLINE_LAMBDA { next(); });
      for (T* to = output + first * channels + channel; to < end; to += step)
        filter.put(to, next());
    }
  }
}

template <class T, class Filter>
[[gnu::noinline]] void filter_at_end(const Arguments& a, DepthwiseBlock<T>* block,
                                     const T* const* sources, Stride from, T* output, int count) {
  Filter(block, a.numerics)
      .template apply<1>(Held<const T*, kAnyTaps>(sources), a.window.y.taps * a.window.x.taps, from,
                         output, 0, count, count);
}

// Fewer channels than a block. A partial load is slow, so it is kept for the input's very end.
template <class T, int Taps, class Filter, class EndFilter>
[[gnu::noinline]] void filter_short_block(const Arguments& a, const Spans<T>& spans, T* row) {
  constexpr int kBlock = DepthwiseBlock<T>::kChannels;
  const int64_t taps = Taps == kAnyTaps ? spans.taps : Taps;
  const int64_t size = (a.window.x.stride == 1 ? kBlock / a.channels : 1) * a.channels;
  const int64_t step = size * a.window.x.stride;
  const Numerics numerics = a.numerics;
  DepthwiseBlock<T>* block = block_at<T>(a.weights, 0, taps);
  const Filter filter(block, numerics);
  for (int64_t span = 0; span < spans.count; ++span) {
    const Held<const T*, Taps> sources(spans.sources + span * taps);
    const int64_t last_whole_load = spans.readable(a, span) - kBlock;
    T* output = row + spans.starts[span] * a.channels;
    const T* const end = row + spans.starts[span + 1] * a.channels;
    for (Stride from = {0, 0}; output < end; from.offset += step, output += size) {
      const int count = static_cast<int>(min(size, end - output));
      if (from.offset > last_whole_load) [[unlikely]] {
        filter_at_end<T, EndFilter>(a, block, spans.sources + span * taps, from, output, count);
      } else {
        filter.template apply<1>(sources, taps, from, output, 0, Whole{}, count);
      }
    }
  }
}

template <class T, int Taps, class Filter, class EndFilter>
void filter_rows(const Arguments& a, Spans<T>& spans, Range rows) {
  constexpr int kSide = Taps == 9 ? 3 : 5;
  const WindowAxis &y = a.window.y, &x = a.window.x;
  const bool is_short = a.channels < DepthwiseBlock<T>::kChannels;
  const bool slides = !is_short && y.taps == kSide && x.taps == kSide && x.stride == 1;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    T* output = static_cast<T*>(a.output) + row * x.output * a.channels;
    if (slides) {
      slide_whole_blocks<T, kSide, Filter>(a, spans.padding, row, output);
    } else if (spans.aim(a, row); is_short) {
      filter_short_block<T, Taps, Filter, EndFilter>(a, spans, output);
    } else {
      filter_whole_blocks<T, Taps, Filter>(a, spans, output);
    }
  }
}

template <class T, int Taps>
void choose_filter(const Arguments& a, Spans<T>& spans, Range rows) {
  if constexpr (Floating<T>) {
    filter_rows<T, Taps, FloatFilter<T, Taps>, FloatFilter<T, kAnyTaps>>(a, spans, rows);
  } else {
    with_rounding<false>(a.numerics, [&]<class Rule>() {
      filter_rows<T, Taps, ByteFilter<T, Taps, Rule>, ByteFilter<T, kAnyTaps, Rule>>(a, spans,
                                                                                     rows);
    });
  }
}

template <class T>
Work measure(const Arguments& a) {
  const Spans<T> spans(a, nullptr);
  return {.items = a.window.batches * a.window.y.output,
          .cycles_per_item = a.window.x.output * divide_up(a.channels, kLanes) * spans.taps,
          .scratch_bytes = spans.scratch_bytes};
}

template <class T>
void convolve(const Arguments& a, Range rows, void* scratch) {
  Spans<T> spans(a, scratch);
  spans.cut(a.window.x);
  __builtin_memset(spans.padding, a.numerics.input_zero_point, spans.padding_bytes);
  if (spans.taps == 9) {
    choose_filter<T, 9>(a, spans, rows);
  } else {
    choose_filter<T, kAnyTaps>(a, spans, rows);
  }
}

NNRT_KERNEL(depthwise, FloatsAndBytes, measure<T>, convolve<T>);

}  // namespace
}  // namespace nnrt::NNRT_ISA
