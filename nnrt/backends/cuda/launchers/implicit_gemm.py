"""Launcher for convolutions and matrix products, as a pipelined or an implicit GEMM."""

from typing import Any, NamedTuple

from ....plan.recorder import Recorder
from ..kernel import LaunchGrid
from ..tuning import launch_fastest
from . import FLOATS, WARP, Arguments, divide_up, kernel, launcher
from .common import divisor
from .layer import GEMM_TYPES, alignment, as_signed, check_counts, instance_type


class TileShape(NamedTuple):
    """The thread-block tile of the GEMM: output pixels (M) by output channels (N)."""

    rows: int
    columns: int
    split_k: int  # Number of K partitions among the block's warps.

    def counts(self, pixels: int, channels: int) -> tuple[int, int]:
        """The number of tiles along M and along N."""
        return divide_up(pixels, self.rows), divide_up(channels, self.columns)


LARGE, MEDIUM, SPLIT_K = TileShape(128, 64, 1), TileShape(128, 32, 1), TileShape(16, 32, 4)
PIPELINED_TILES = LARGE, MEDIUM, TileShape(64, 64, 1)

IMPLICIT_GEMM = kernel(
    "gemm/implicit_gemm.cu",
    "implicit_gemm",
    [(dtype, *tile) for dtype in (*FLOATS, "int8") for tile in (LARGE, MEDIUM, SPLIT_K)]
    + [("int32", *SPLIT_K)],
    block=4 * WARP,
    min_blocks=2,
)
PIPELINED_GEMM = kernel(
    "gemm/pipelined_gemm.cu",
    "pipelined_gemm",
    ("float16", "int8"),
    [tile[:2] for tile in PIPELINED_TILES],
    block=4 * WARP,
    min_blocks=3,
)


def _is_plain_gemm(a: Arguments, dtype: str) -> bool:
    """Whether the rows of the input are the GEMM's as they are: aligned, and needing no offsets."""
    _, *axes = a.window
    is_pointwise = all((x.taps, x.stride, x.padding, x.input) == (1, 1, 0, x.output) for x in axes)
    is_aligned = _input_alignment(a) * a.input.dtype.itemsize == 16
    is_symmetric = dtype == "int8" and as_signed(a, dtype).requant.filter_zero_point == 0
    return is_pointwise and is_aligned and (dtype == "float16" or is_symmetric)


def _input_alignment(a: Arguments) -> int:
    return alignment(a.input, a.input_channels, a.input_stride, a.input_step)


@launcher("convolution", GEMM_TYPES)
def convolution(rec: Recorder, a: Arguments, dtype: str) -> None:
    """Launches one thread block per output tile of each group. The GPU times the tile shapes."""
    batches, y, x = a.window
    pixels, depth = batches * y.output * x.output, y.taps * x.taps * a.input_channels
    check_counts(a, {"channels": a.output_channels, "weights for a channel": depth})
    arguments = {
        "layer": as_signed(a, dtype),
        "pixels": pixels,
        "depth": depth,
        "width": divisor(x.output),
        "height": divisor(y.output),
        "filter_width": divisor(x.taps),
        "input_channels": divisor(a.input_channels),
        "input_is_signed": dtype == "int8",
        "input_alignment": _input_alignment(a),
    }

    def candidate(tile: TileShape, is_pipelined: bool = False) -> tuple[LaunchGrid, dict[str, Any]]:
        rows, columns = tile.counts(pixels, a.output_channels)
        instance = (
            PIPELINED_GEMM(dtype, *tile[:2])
            if is_pipelined
            else IMPLICIT_GEMM(instance_type(dtype), *tile)
        )
        counts = {"row_tiles": divisor(rows), "column_tiles": divisor(columns)}
        return instance.blocks(a.groups * rows * columns), arguments | counts

    candidates = [candidate(SPLIT_K)]
    if dtype != "int32" and pixels > SPLIT_K.rows // 2:
        is_pipelined = _is_plain_gemm(a, dtype) and rec.offers("pipelined_gemm")
        tiles = PIPELINED_TILES if is_pipelined else (LARGE, MEDIUM)
        candidates += [candidate(tile, is_pipelined) for tile in tiles]
    # Pixel counts within a factor of 2 share a choice, so that new shapes seldom need timing.
    problem = a.groups, pixels.bit_length(), a.output_channels, depth, x.taps, x.stride
    launch_fastest(rec, candidates, problem)
