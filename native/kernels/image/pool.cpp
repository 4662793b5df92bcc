// Max, average and L2 pooling over windows clipped to the image. Work item: one output pixel.
#include "kernels/common/window.h"
#include "portable/pool_window.h"

namespace nnrt::NNRT_ISA {
namespace {

NNRT_STRUCT(Arguments,
  const void* input;
  void* output;
  Window window;
  int64_t channels;
  // With counts_padding, averages count padding as `zero_point`, up to padded_bottom/padded_right.
  int64_t counts_padding, padded_bottom, padded_right, zero_point;
  float low, high;
);

struct MaxPool {
  template <class V>
  static V identity() {
    return splat<V>(std::is_same_v<V, F32> ? -__builtin_inff() : -32768);
  }
  template <class V>
  static V add(V best, V values) {
    return values == values ? max(best, values) : values;  // Propagates NaN, as a sum does.
  }
  static auto merge(auto a, auto b) { return add(a, b); }
  static auto finish(auto best, int64_t) { return best; }
};

struct AvgPool {
  template <class V>
  static V identity() {
    return V{};
  }
  static auto add(auto sums, auto values) { return sums + values; }
  static auto merge(auto a, auto b) { return a + b; }
  static F32 finish(F32 sums, int64_t count) { return sums / static_cast<float>(count); }
  // Rounded integer mean, ties away from zero. Division truncates to the exact quotient, in
  // float32 too if the sum is under 2^24.
  static I32 finish(I32 sums, int64_t count) {
    const I32 half = splat<I32>(static_cast<int32_t>(count / 2));
    const I32 nudged = sums + (sums < 0 ? -half : half);
    if (count < 500) return convert<I32>(convert<F32>(nudged) / static_cast<float>(count));
    return __builtin_convertvector(
        __builtin_convertvector(nudged, Vector<double, kLanes>) / static_cast<double>(count), I32);
  }
};

struct L2Pool : AvgPool {
  static F32 add(F32 sums, F32 values) { return multiply_add(values, values, sums); }
  static F32 finish(F32 sums, int64_t count) { return square_root(AvgPool::finish(sums, count)); }
};

template <class Pool, class T>
NNRT_INLINE void pool_widened(const Arguments& a, const PoolWindow<T>& window, T* output) {
  using V = Wide<T>;
  const V low = splat<V>(a.low), high = splat<V>(a.high);
  const V padding = splat<V>(window.padding * a.zero_point);
  const auto pool = [&](int64_t channel, auto count) NNRT_INLINE_LAMBDA {
    V total = Pool::template identity<V>() + padding;
    // Per-row partial results keep large sums accurate and dependency chains short.
    for (int64_t y = 0; y < window.rows; ++y) {
      const T* row = window.corner + y * window.row_step + channel;
      V partial = Pool::template identity<V>();
      for (int64_t x = 0; x < window.columns; ++x) {
        partial = Pool::add(partial, load_wide(row + x * window.column_step, count));
      }
      total = Pool::merge(total, partial);
    }
    store_narrow(output + channel, clamp(Pool::finish(total, window.size()), low, high), count);
  };
  if (a.channels < kLanes) return pool(0, static_cast<int>(a.channels));
  // The last channel vector overlaps the previous one, which avoids a partial load and store.
  for (int64_t start = 0; start < a.channels; start += kLanes) {
    pool(min(start, a.channels - kLanes), Whole{});
  }
}

// Max pooling of int8 or uint8 in 8-bit lanes, without widening.
template <class V, class T>
NNRT_INLINE void max_pool_8bit(const Arguments& a, const PoolWindow<T>& window, T* output) {
  constexpr int64_t kWidth = sizeof(V);
  const V low = splat<V>(static_cast<T>(a.low)), high = splat<V>(static_cast<T>(a.high));
  for (int64_t start = 0; start < a.channels; start += kWidth) {
    const int64_t channel = min(start, a.channels - kWidth);
    V best = low;
    for (int64_t y = 0; y < window.rows; ++y) {
      const T* row = window.corner + y * window.row_step + channel;
      for (int64_t x = 0; x < window.columns; ++x) {
        best = max(best, load<V>(row + x * window.column_step));
      }
    }
    store(output + channel, min(best, high));
  }
}

template <class T>
void average_large_window(const Arguments& a, const PoolWindow<T>& window, T* output) {
  for (int64_t channel = 0; channel < a.channels; ++channel) {
    double sum = static_cast<double>(window.padding) * a.zero_point;
    for (int64_t y = 0; y < window.rows; ++y) {
      const T* row = window.corner + y * window.row_step + channel;
      for (int64_t x = 0; x < window.columns; ++x) sum += row[x * window.column_step];
    }
    output[channel] = clamp<double>(__builtin_round(sum / window.size()), a.low, a.high);
  }
}

template <class Pool, class T>
NNRT_INLINE void pool_pixel(const Arguments& a, const PoolWindow<T>& window, T* output) {
  if constexpr (Byte<T> && std::is_same_v<Pool, MaxPool>) {
    if (a.channels >= 4 * kLanes) return max_pool_8bit<Vector<T>>(a, window, output);
    if (a.channels >= 16) return max_pool_8bit<Vector<T, 16>>(a, window, output);
  } else if constexpr (!Floating<T> && std::is_same_v<Pool, AvgPool>) {
    if (window.size() > kMaxBytesInSum >> 8 * (sizeof(T) - 1))
      return average_large_window(a, window, output);
  }
  pool_widened<Pool>(a, window, output);
}

Work measure(const Arguments& a) {
  const int64_t taps =
      min(a.window.y.taps, a.window.y.input) * min(a.window.x.taps, a.window.x.input);
  return {.items = output_pixels(a.window),
          .cycles_per_item = divide_up(a.channels, kLanes) * (taps + 4)};
}

template <class T, class Pool>
void pool(const Arguments& arguments, Range pixels) {
  const Arguments a = arguments;
  const WindowAxis x = a.window.x;
  // Windows up to this column end inside the image.
  const int64_t last_whole = min((x.input + x.padding - dilated_size(x)) / x.stride, x.output - 1);
  Pixel pixel(a.window, pixels.begin);
  for (int64_t index = pixels.begin; index < pixels.end; pixel.advance(a.window)) {
    PoolWindow<T> window = pool_window<T>(a, pixel.batch, pixel.y, pixel.x);
    // The whole windows of a row differ only in their corners.
    const int64_t count =
        window.columns == x.taps ? min(last_whole + 1 - pixel.x, pixels.end - index) : 1;
    const auto pool_run = [&](PoolWindow<T> each) NNRT_INLINE_LAMBDA {
      for (int64_t i = index; i < index + count; ++i, each.corner += x.stride * a.channels) {
        pool_pixel<Pool>(a, each, static_cast<T*>(a.output) + i * a.channels);
      }
    };
    // Most pools are squares up to 3x3. A constant size lets the compiler unroll the loops.
    if (window.rows == window.columns && window.rows > 0 && window.rows <= 3) {
      with_constant<3>(window.rows, [&]<int Side>() NNRT_INLINE_LAMBDA {
        window.rows = window.columns = Side;
        pool_run(window);
      });
    } else {
      pool_run(window);
    }
    index += count;
    pixel.x += count - 1;
  }
}

NNRT_KERNEL(max_pool, Activations, measure, pool<T, MaxPool>);
NNRT_KERNEL(average_pool, Activations, measure, pool<T, AvgPool>);
NNRT_KERNEL(l2_pool, Floats, measure, pool<T, L2Pool>);

}  // namespace
}  // namespace nnrt::NNRT_ISA
