"""Launcher for strided copies."""

import numpy as np

from ....plan.recorder import Recorder
from ....tensor.views import View
from . import Arguments, common, divide_up, kernel, launcher
from .common import WORD_SIZES, divisor, strided_layout, word_size

TILE_SIDES = {1: 64, 2: 64, 4: 32, 8: 32}  # Side of a transpose tile, by word size in bytes.
TILE_THREADS = 256
MIN_TILED_AXIS = 8  # On shorter axes most of a tile is idle, and the caches do as well.

COPY = kernel("movement/copy.cu", "copy", WORD_SIZES)
COMPACT = kernel("movement/copy.cu", "compact", WORD_SIZES[:-1])
TRANSPOSE = kernel(
    "movement/copy.cu", "transpose", TILE_SIDES.items(), [TILE_THREADS], block=TILE_THREADS
)


@launcher("copy")
def copy(rec: Recorder, a: Arguments) -> None:
    """Picks a tiled transpose, a gather into vector stores, or the general strided copy."""
    src, dst = widen_to_words(*common.walk_views(a.source, a.destination, a.walk))
    size, count = src.dtype.itemsize, src.size
    pointers = {"src": src, "dst": dst}
    if (axis := transposed_axis(src, dst)) is not None:
        transpose(rec, src, dst, axis)
    elif dst.is_contiguous and can_compact(dst):
        layout = strided_layout(src)
        length = common.elements_per_thread(common.pack_length(src.dtype), layout)
        grid = COMPACT(size).threads(divide_up(count, length))
        rec.launch(grid, **pointers, src_layout=layout, count=count, per_thread=length)
    else:
        layouts = {"src_layout": strided_layout(src), "dst_layout": strided_layout(dst)}
        rec.launch(common.word_grid(COPY(size), count), **pointers, **layouts, count=count)
    # Concat elimination needs the caller's views, which begin at the same addresses.
    launch, views = rec.launches[-1], (a.source, a.destination)
    launch.pointers = [p._replace(view=v) for p, v in zip(launch.pointers, views, strict=True)]


def can_compact(dst: View) -> bool:
    """Whether the destination is 16-byte aligned and its words are narrower than 16 bytes."""
    return dst.dtype.itemsize < word_size(common.byte_offset(dst)) == WORD_SIZES[-1]


def widen_to_words(src: View, dst: View) -> tuple[View, View]:
    """Reinterprets a copy's views so that contiguous elements form the widest possible words."""
    if (src.strides[-1], dst.strides[-1]) != (1, 1):
        return src, dst
    element = src.dtype.itemsize
    counts = [n for view in (src, dst) for n in (view.offset, *view.strides[:-1])]
    size = word_size(*(count * element for count in (src.shape[-1], *counts)))
    joined, word = size // element, np.dtype(f"V{size}")

    def widened(view: View) -> View:
        shape = (*view.shape[:-1], view.shape[-1] // joined)
        strides = (*(stride // joined for stride in view.strides[:-1]), 1)
        rank = len(shape) - (shape[-1] == 1 and len(shape) > 1)
        return View(view.buffer, word, shape[:rank], strides[:rank], view.offset // joined)

    return widened(src), widened(dst)


def transposed_axis(src: View, dst: View) -> int | None:
    """The source's contiguous axis if the copy is a transpose worth tiling, or else None."""
    *outer, inner = src.strides
    is_transposed = 1 in outer and abs(inner) > 1 and dst.strides[-1] == 1
    if not is_transposed or src.dtype.itemsize not in TILE_SIDES:
        return None
    axis = outer.index(1)
    return axis if min(src.shape[axis], src.shape[-1]) >= MIN_TILED_AXIS else None


def transpose(rec: Recorder, src: View, dst: View, y: int) -> None:
    """Launches the shared-memory tiled transpose between axis `y` and the innermost axis."""
    size, x = src.dtype.itemsize, len(src.shape) - 1
    side = TILE_SIDES[size]
    order = [*(axis for axis in range(x) if axis != y), y, x]
    src, dst = src.transpose(order), dst.transpose(order)
    origins = (*[slice(None)] * (x - 1), slice(None, None, side), slice(None, None, side))
    tiles = src[origins]
    rec.launch(
        TRANSPOSE(size, side, TILE_THREADS).blocks(tiles.size),
        src=src,
        dst=dst,
        src_layout=strided_layout(tiles),
        dst_layout=strided_layout(dst[origins]),
        tiles_x=divisor(tiles.shape[-1]),
        tiles_y=divisor(tiles.shape[-2]),
        width=src.shape[-1],
        height=src.shape[-2],
        src_x_stride=src.strides[-1],
        dst_y_stride=dst.strides[-2],
    )
