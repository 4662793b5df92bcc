// A product of 8-bit rows with packed weights that stops at the 32-bit sums, for layers that do
// more with them than an epilogue can. An item is a tile of rows by one panel of channels.
#include "kernels/patches.h"

namespace nnrt::NNRT_ISA {
namespace {

NNRT_STRUCT(Arguments,
  const void* input;
  const void* weights;  // From pack_recurrent.
  int32_t* sums;
  int64_t rows, depth, channels;
  Numerics numerics;
);

template <class T>
Patches<T> patches_of(const Arguments& a, Carver& carver) {
  constexpr WindowAxis kPoint = {1, 1, 1, 1, 1, 0};
  return {{a.rows, kPoint, kPoint}, a.depth, a.depth, 1, kTileRows, a.numerics, carver};
}

template <class T>
Work measure(const Arguments& a) {
  const PackedWeights<T> packed(a.channels, a.depth);
  Carver carver(nullptr);
  patches_of<T>(a, carver);
  return {.items = divide_up(a.rows, kTileRows) * packed.panels,
          .cycles_per_item = min<int64_t>(a.rows, kTileRows) * kTileVectors * packed.groups,
          .scratch_bytes = carver.used()};
}

template <class T>
void multiply(const Arguments& a, Range items, void* scratch) {
  PackedWeights<T> packed(a.channels, a.depth);
  packed.locate(a.weights, 0);
  Carver carver(scratch);
  Patches<T> patches = patches_of<T>(a, carver);
  patches.open(static_cast<const T*>(a.input), a.rows);
  for (int64_t tile = items.begin / packed.panels; tile * packed.panels < items.end; ++tile) {
    const int64_t first = tile * kTileRows, start = tile * packed.panels;
    const auto rows = patches.rows(first, min<int64_t>(a.rows - first, kTileRows));
    const Range panels = {max<int64_t>(items.begin - start, 0),
                          min(items.end - start, packed.panels)};
    multiply_panels(rows, packed, panels, [&a, first](int64_t row, int64_t vector, I32 sums) {
      const int lanes = static_cast<int>(min<int64_t>(a.channels - vector * kLanes, kLanes));
      store(a.sums + (first + row) * a.channels + vector * kLanes, sums, lanes);
    });
  }
}

NNRT_KERNEL(integer_sums, Bytes, measure<T>, multiply<T>);

}  // namespace
}  // namespace nnrt::NNRT_ISA
