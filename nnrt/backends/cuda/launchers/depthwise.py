"""Launchers for depthwise convolution and its weight prepacking."""

from ....plan.recorder import Recorder
from . import EIGHT_BIT, FLOATS, Arguments, divide_up, kernel, launcher
from .common import divisor
from .layer import alignment, as_signed, channel_params_size, check_counts, instance_type

STRIP = 4
CHANNELS = 4  # Per thread, where alignment allows. More would lower the occupancy.
TYPES = (*FLOATS, "int8")
SPECIALIZED = ((3, 1, 2), (3, 2, 2))  # The taps, the stride, and the output rows of a thread.
GENERIC = (0, 0, 1)

PACK = kernel("depthwise/depthwise.cu", "pack_depthwise", TYPES)
DEPTHWISE = kernel(
    "depthwise/depthwise.cu",
    "depthwise",
    TYPES,
    [*((CHANNELS, *window) for window in (*SPECIALIZED, GENERIC)), (1, *GENERIC)],
    block=128,
    min_blocks=3,
)


@launcher("pack_depthwise", FLOATS + EIGHT_BIT)
def pack_depthwise(rec: Recorder, a: Arguments, dtype: str) -> int:
    """Prepacks a filter and bias as DepthwiseWeights, and returns their size in bytes."""
    size = a.taps * a.channels
    rec.launch(PACK(instance_type(dtype)).threads(size), **as_signed(a, dtype))
    return int(divide_up(size, 8) * 8 * 4 + a.channels * channel_params_size(dtype))


@launcher("depthwise", FLOATS + EIGHT_BIT)
def depthwise(rec: Recorder, a: Arguments, dtype: str) -> None:
    """Picks the vector width and the window specialization, and launches one thread per strip."""
    batches, y, x = a.window
    count = CHANNELS if alignment(a.input, a.output.offset, a.channels) >= CHANNELS else 1
    is_square = (y.taps, y.stride, y.dilation, x.dilation) == (x.taps, x.stride, 1, 1)
    is_near = max(y.padding, x.padding, y.output * y.stride, x.output * x.stride) < 2**30
    if (window := (x.taps, x.stride, 2)) not in SPECIALIZED or not (
        is_square and is_near and count > 1
    ):
        window = GENERIC
    packs, strips, height = (
        a.channels // count,
        divide_up(x.output, STRIP),
        divide_up(y.output, window[2]),
    )
    threads = batches * strips * height * packs
    check_counts(a, {"bytes in a pixel": a.channels * a.input.dtype.itemsize, "strips": threads})
    rec.launch(
        DEPTHWISE(instance_type(dtype), count, *window).threads(threads),
        layer=as_signed(a, dtype),
        threads=threads,
        packs=divisor(packs),
        height=divisor(height),
        strips=divisor(strips),
        input_is_signed=dtype == "int8",
    )
