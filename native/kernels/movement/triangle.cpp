// Packs and unpacks the lower triangles of square matrices, row-major. Work item: one matrix row.
#include "kernels/common/common.h"

namespace nnrt::NNRT_ISA {
namespace {

NNRT_SHARED_STRUCT(Triangles, int64_t count, size, element_bytes;);

NNRT_STRUCT(PackArguments, const void* source; void* destination; Triangles shape;);
NNRT_STRUCT(UnpackArguments,
  const void* source;
  const void* zeros;  // One matrix row of zeros, to fill the upper triangle.
  void* destination;
  Triangles shape;
);

template <class Arguments>
Work measure(const Arguments& a) {
  return {.items = a.shape.count * a.shape.size,
          .cycles_per_item = a.shape.size * a.shape.element_bytes / 16 + 10};
}

// Calls body(matrix offset, packed offset, packed length) for each row, all in bytes.
template <class Body>
NNRT_INLINE void for_each_row(const Triangles shape, Range rows, Body body) {
  const int64_t size = shape.size, bytes = shape.element_bytes;
  int64_t row = rows.begin % size;
  int64_t packed = rows.begin / size * (size * (size + 1) / 2) + row * (row + 1) / 2;
  for (int64_t item = rows.begin; item < rows.end; ++item) {
    body(item * size * bytes, packed * bytes, (row + 1) * bytes);
    packed += ++row;
    if (row == size) row = 0;
  }
}

NNRT_INLINE void copy_bytes(void* to, int64_t to_at, const void* from, int64_t from_at,
                            int64_t size) {
  __builtin_memcpy(static_cast<char*>(to) + to_at, static_cast<const char*>(from) + from_at, size);
}

void pack(const PackArguments& a, Range rows) {
  const int64_t ahead = 4 * a.shape.size * a.shape.element_bytes;
  for_each_row(a.shape, rows, [a, ahead](int64_t square, int64_t packed, int64_t length) {
    // The hardware prefetcher would run on into the upper triangle, and miss the start of each row.
    for (int64_t i = 0; i < min<int64_t>(length, 4096); i += 64) {
      __builtin_prefetch(static_cast<const char*>(a.source) + square + ahead + i);
    }
    copy_bytes(a.destination, packed, a.source, square, length);
  });
}

void unpack(const UnpackArguments& a, Range rows) {
  const int64_t width = a.shape.size * a.shape.element_bytes;
  for_each_row(a.shape, rows, [a, width](int64_t square, int64_t packed, int64_t length) {
    copy_bytes(a.destination, square, a.source, packed, length);
    copy_bytes(a.destination, square + length, a.zeros, 0, width - length);
  });
}

NNRT_KERNEL(pack_triangles, Untyped, measure<PackArguments>, pack);
NNRT_KERNEL(unpack_triangles, Untyped, measure<UnpackArguments>, unpack);

}  // namespace
}  // namespace nnrt::NNRT_ISA
