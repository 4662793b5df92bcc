// Attention for heads of any size, with an online softmax, and rotary embedding.
#include "cuda/common/thread_group.h"

namespace nnrt::cuda {

constexpr int kFeaturesPerLane = 4;

NNRT_ARGUMENTS(AttentionArgs, attention);

// One warp per query and per 128 features of its output. Each lane scores one of 32 keys, and the
// lanes then weigh those keys' values together.
void attention(const AttentionArgs& a) {
  const ThreadGroup<kWarp> warp;
  int64_t rest = warp.index;
  const auto next_index = [&](int64_t size) {
    const int64_t index = rest % size;
    rest /= size;
    return index;
  };
  constexpr int kSpan = kWarp * kFeaturesPerLane;
  const int64_t feature = next_index(divide_up(a.value_size, kSpan)) * kSpan + warp.rank;
  const int64_t position = next_index(a.queries), member = next_index(a.group);
  const int64_t head = next_index(a.heads), batch = rest;
  if (batch >= a.batches) return;
  const auto head_at = [&](const HeadStrides& s) { return batch * s.batch + head * s.head; };
  const auto row_at = [&](const HeadStrides& s) {
    return head_at(s) + member * s.member + position * s.position;
  };
  const auto score_of = [&](int64_t key) {
    const float* query = a.query + row_at(a.query_strides);
    const float* features = a.key + head_at(a.key_strides) + key * a.key_strides.position;
    float score = 0;
    for (int64_t i = 0; i < a.size; ++i) score = fmaf(query[i], features[i], score);
    score *= a.scale;
    if (a.softcap != 0) score = tanhf(score / a.softcap) * a.softcap;
    return a.mask ? score + a.mask[row_at(a.mask_strides) + key] : score;
  };

  const int64_t visible = a.is_causal ? a.keys - a.queries + position + 1 : a.keys;
  float maximum = -infinity(), sum = 0, results[kFeaturesPerLane] = {};
  for (int64_t first = 0; first < visible; first += kWarp) {
    const float score = first + warp.rank < visible ? score_of(first + warp.rank) : -infinity();
    const float largest = warp.reduce_max(max(maximum, score));
    const float offset = largest == -infinity() ? 0 : largest;  // -inf - -inf would be NaN.
    const float weight = expf(score - offset), correction = expf(maximum - offset);
    maximum = largest;
    sum = sum * correction + warp.sum(weight);
    for (float& result : results) result *= correction;
    for (int lane = 0; lane < min<int64_t>(visible - first, kWarp); ++lane) {
      const float shared = __shfl_sync(kAllLanes, weight, lane);
      const float* values =
          a.value + head_at(a.value_strides) + (first + lane) * a.value_strides.position;
      NNRT_UNROLL
      for (int i = 0; i < kFeaturesPerLane; ++i) {
        const int64_t at = feature + i * kWarp;
        if (at < a.value_size) results[i] = fmaf(shared, values[at], results[i]);
      }
    }
  }
  NNRT_UNROLL
  for (int i = 0; i < kFeaturesPerLane; ++i) {
    const float result = sum == 0 && a.zero_masked_rows ? 0 : results[i] / sum;
    const int64_t at = feature + i * kWarp;
    if (at < a.value_size) a.output[row_at(a.output_strides) + at] = result;
  }
}

NNRT_ARGUMENTS(RotaryArgs, rotary_embedding);

// One thread per output element.
void rotary_embedding(const RotaryArgs& a) {
  const int64_t i = thread_index() % a.length;
  int64_t rest = thread_index() / a.length, input = 0, angle = 0;
  for (int axis = 0; axis < a.rows.rank; rest /= a.rows.shape[axis++]) {
    input += rest % a.rows.shape[axis] * a.rows.first_strides[axis];
    angle += rest % a.rows.shape[axis] * a.rows.second_strides[axis];
  }
  if (rest > 0) return;
  const float* x = a.input + input;
  float result = x[i];
  if (i < 2 * a.pairs) {
    const bool is_second = a.is_interleaved ? i % 2 : i >= a.pairs;
    const int64_t distance = a.is_interleaved ? 1 : a.pairs;
    angle += a.has_angle_per_feature ? i : a.is_interleaved ? i / 2 : i % a.pairs;
    result =
        result * a.cos[angle] + (is_second ? x[i - distance] : -x[i + distance]) * a.sin[angle];
  }
  a.output[thread_index()] = result;
}

}  // namespace nnrt::cuda
