// Attention in tiles of queries and keys (Dao et al., 2022), for heads of up to 128 features.
//
// A thread block takes 16 queries of one key-value head, and stages 32 keys and values at a time in
// shared memory. Each lane scores one key for its warp's 4 queries, and then sums 4 features.
#include "cuda/common/thread_group.h"

namespace nnrt::cuda {

constexpr int kWarps = 4, kWarpQueries = 4, kQueries = kWarps * kWarpQueries;
constexpr int kMaxFeatures = 128, kLaneFeatures = kMaxFeatures / kWarp;

NNRT_ARGUMENTS(AttentionArgs, attention);

void tiled_attention(const AttentionArgs& a) {
  __shared__ struct {
    Pack<float, kWarpQueries> queries[kWarps][kMaxFeatures];
    float keys[kWarp][kMaxFeatures + 1];  // Padded so that the lanes' rows use different banks.
    float values[kWarp][kMaxFeatures];
  } shared;
  const ThreadGroup<kWarp> lanes;
  const int warp = threadIdx.x / kWarp, lane = lanes.rank;
  const int size = a.size, value_size = a.value_size;

  // The rows of a head are its queries by [position, member of the group].
  const uint32_t group = a.group, rows = a.queries * group,
                 tiles = (rows + kQueries - 1) / kQueries;
  const uint32_t first_row = blockIdx.x % tiles * kQueries, heads = a.heads;
  const uint32_t head = blockIdx.x / tiles % heads, batch = blockIdx.x / tiles / heads;
  const auto head_at = [&](const HeadStrides& s) { return batch * s.batch + head * s.head; };
  const auto row_of = [&](int query) {
    return min(first_row + warp * kWarpQueries + query, rows - 1);
  };
  const auto row_at = [&](const HeadStrides& s, int query) {
    return head_at(s) + row_of(query) % group * s.member + row_of(query) / group * s.position;
  };
  const auto visible_from = [&](uint32_t row) {
    return a.is_causal ? a.keys - a.queries + row / group + 1 : a.keys;
  };

  float maxima[kWarpQueries], sums[kWarpQueries] = {}, results[kWarpQueries][kLaneFeatures] = {};
  NNRT_UNROLL
  for (int query = 0; query < kWarpQueries; ++query) {
    maxima[query] = -infinity();
    const float* features = a.query + row_at(a.query_strides, query);
    for (int i = lane; i < size; i += kWarp) shared.queries[warp][i].at[query] = features[i];
  }

  const int64_t end = visible_from(min(first_row + kQueries, rows) - 1);
  for (int64_t first = 0; first < end; first += kWarp) {
    const int count = min<int64_t>(end - first, kWarp);
    __syncthreads();
    for (int key = warp; key < count; key += kWarps) {
      const float* keys = a.key + head_at(a.key_strides) + (first + key) * a.key_strides.position;
      const float* values =
          a.value + head_at(a.value_strides) + (first + key) * a.value_strides.position;
      for (int i = lane; i < size; i += kWarp) shared.keys[key][i] = keys[i];
      for (int i = lane; i < value_size; i += kWarp) shared.values[key][i] = values[i];
    }
    __syncthreads();
    if (first_row + warp * kWarpQueries >= rows) continue;

    float weights[kWarpQueries] = {};
    for (int i = 0; i < size; ++i) {
      const Pack<float, kWarpQueries> queries = shared.queries[warp][i];
      const float key = shared.keys[min(lane, count - 1)][i];
      NNRT_UNROLL
      for (int query = 0; query < kWarpQueries; ++query) {
        weights[query] = fmaf(queries.at[query], key, weights[query]);
      }
    }
    int64_t visible[kWarpQueries];
    NNRT_UNROLL
    for (int query = 0; query < kWarpQueries; ++query) {
      visible[query] = visible_from(row_of(query)) - first;
      float score = -infinity();
      if (lane < visible[query]) {
        score = weights[query] * a.scale;
        if (a.softcap != 0) score = tanhf(score / a.softcap) * a.softcap;
        if (a.mask) score += a.mask[row_at(a.mask_strides, query) + first + lane];
      }
      // The online softmax (Milakov and Gimelshein, 2018).
      const float largest = lanes.reduce_max(max(maxima[query], score));
      const float offset = largest == -infinity() ? 0 : largest;  // -inf - -inf would be NaN.
      const float correction = expf(maxima[query] - offset);
      weights[query] = expf(score - offset);
      maxima[query] = largest;
      sums[query] = sums[query] * correction + lanes.sum(weights[query]);
      for (float& result : results[query]) result *= correction;
    }
    for (int key = 0; key < count; ++key) {
      float values[kLaneFeatures];
      NNRT_UNROLL
      for (int i = 0; i < kLaneFeatures; ++i) values[i] = shared.values[key][lane + i * kWarp];
      NNRT_UNROLL
      for (int query = 0; query < kWarpQueries; ++query) {
        const float weight = __shfl_sync(kAllLanes, weights[query], key);
        if (key >= visible[query]) continue;  // A hidden value may be infinite.
        NNRT_UNROLL
        for (int i = 0; i < kLaneFeatures; ++i)
          results[query][i] = fmaf(weight, values[i], results[query][i]);
      }
    }
  }

  NNRT_UNROLL
  for (int query = 0; query < kWarpQueries; ++query) {
    if (first_row + warp * kWarpQueries + query >= rows) break;
    float* output = a.output + row_at(a.output_strides, query);
    NNRT_UNROLL
    for (int i = 0; i < kLaneFeatures; ++i) {
      const float result =
          sums[query] == 0 && a.zero_masked_rows ? 0 : results[query][i] / sums[query];
      if (lane + i * kWarp < value_size) output[lane + i * kWarp] = result;
    }
  }
}

}  // namespace nnrt::cuda
