"""Convolution fast paths that some devices offer: Winograd, GEMV, few channels, and one pixel."""

import enum
from typing import Any

from nnrt.plugin import Recorder, View

from .epilogue import Epilogue
from .post_ops import Steps, accept_chains, chain_arguments
from .window import Window

_MAX_DOT_PRODUCTS = 4  # The channels that fit the narrowest vector.
_MAX_PIXEL_WEIGHTS = 8192  # With more, loading them as int16 costs more than the setup saves.


class PixelLayout(enum.IntEnum):
    """The weight layouts of native/kernels/convolution/single_pixel.cpp."""

    GEMV, DOT_PRODUCTS, DEPTHWISE = range(3)


def try_launch_fast_path(
    rec: Recorder, source: View, filter: View, output: View, window: Window, epilogue: Epilogue
) -> bool:
    """Launches a fast path if one suits the convolution, and returns whether one did.

    The arguments are those of `launch_convolution`.
    """
    layout = PixelLayout.GEMV if filter.shape[0] > _MAX_DOT_PRODUCTS else PixelLayout.DOT_PRODUCTS
    if try_launch_single_pixel(rec, source, filter, output, window, epilogue, layout):
        return True
    pixels = output.reshape((output.size // filter.shape[0], filter.shape[0]))
    if rec.offers(f"winograd_{source.dtype}") and suits_winograd(filter, window):
        launch_winograd(rec, source, filter, pixels, window, epilogue)
    elif rec.offers(f"few_channels_{source.dtype}") and suits_few_channels(filter, window):
        launch_few_channels(rec, source, filter, pixels, window, epilogue)
    elif rec.offers(f"gemv_{source.dtype}") and suits_gemv(filter, window):
        launch_gemv(rec, source, filter, output, epilogue)
    else:
        return False
    return True


def try_launch_single_pixel(
    rec: Recorder,
    source: View,
    filter: View,
    output: View,
    window: Window,
    epilogue: Epilogue,
    layout: PixelLayout,
) -> bool:
    """Launches a small 8-bit layer whose only output pixel reads a contiguous part of the input."""
    kernel, (batches, y, x) = f"single_pixel_{source.dtype}", window
    if not (rec.offers(kernel) and filter.buffer.memory and filter.is_contiguous):
        return False
    is_dense = all((axis.output, axis.dilation, axis.padding) == (1, 1, 0) for axis in (y, x))
    if not (is_dense and batches == 1 and y.taps <= y.input and x.taps == x.input):
        return False
    if (
        layout is PixelLayout.GEMV and filter.size > _MAX_PIXEL_WEIGHTS
    ) or filter.size > 8 * _MAX_PIXEL_WEIGHTS:
        return False
    # A multiplier of 0 rules out the FMA requantizer, whose change of rounding mode is slow.
    requant, channels = {**epilogue.requant, "min_multiplier": 0}, output.size
    layer = {
        "channels": channels,
        "depth": filter.size // channels,
        "layout": layout,
        "requant": requant,
    }
    weights = rec.prepack(
        "pack_single_pixel",
        filter=filter,
        bias=epilogue.bias,
        multipliers=epilogue.multipliers,
        layer=layer,
    )
    _launch_single_pixel(
        rec, kernel, output.reshape((channels,)), input=source, weights=weights, layer=layer
    )
    return True


def _launch_single_pixel(rec: Recorder, kernel: str, output: View, **arguments: Any) -> None:
    rec.launch(kernel, output=output, **arguments)
    rec.count_macs(output.size * arguments["layer"]["depth"])
    rec.allow_retargeting(lambda rec, to: _launch_single_pixel(rec, kernel, to, **arguments))


def suits_winograd(filter: View, window: Window) -> bool:
    """Whether Winograd applies, and saves more multiplications than its transforms cost.

    The batch size is ignored, so that an image gives the same result in a batch of any size.
    """
    y, x = window.y, window.x
    if any((axis.taps, axis.stride, axis.dilation) != (3, 1, 1) for axis in (y, x)):
        return False
    channels, depth = filter.shape[0], filter.shape[-1]
    # Integer Winograd computes 4 times each accumulator, which must fit in int32.
    can_overflow = filter.dtype.kind != "f" and 4 * 9 * depth * 255**2 >= 2**31
    is_large = min(channels, depth) >= 16 and y.output >= 6 and x.output >= 6
    # Transformed weights are 16/9 as large, so loading them dominates the time on a small image.
    is_memory_bound = channels * depth > 128 * 256 and y.output * x.output < 100
    is_constant = filter.buffer.memory is not None
    return is_large and is_constant and not is_memory_bound and not can_overflow


def suits_large_tiles(filter: View, window: Window) -> bool:
    """Whether F(4x4, 3x3) beats F(2x2, 3x3): it needs enough tiles to reuse 4 times the weights."""
    weights, pixels = filter.shape[0] * filter.shape[-1], window.y.output * window.x.output
    is_tiled_well = window.y.output >= 10 and window.x.output >= 10
    return is_tiled_well and pixels >= (120 if weights <= 128 * 128 else 400)


def launch_winograd(
    rec: Recorder, source: View, filter: View, output: View, window: Window, epilogue: Epilogue
) -> None:
    """Launches Winograd convolution (Lavin and Gray, 2016). `output` is [pixels, channels]."""
    channels, depth, kernel = filter.shape[0], filter.shape[-1], f"winograd_4x4_{source.dtype}"
    if not (rec.offers(kernel) and suits_large_tiles(filter, window)):
        kernel = f"winograd_{source.dtype}"
    packing = {"filter": filter, "channels": channels, "depth": depth, **epilogue._asdict()}
    weights = rec.prepack(f"pack_{kernel}", **packing)
    layer = {"input": source, "weights": weights, "window": window, "input_channels": depth}
    _launch_layer(rec, output, (), kernel, layer | {"requant": epilogue.requant})


def _launch_layer(
    rec: Recorder, output: View, steps: Steps, kernel: str, layer: dict[str, Any]
) -> None:
    """Launches a kernel that takes a strided [pixels, channels] output and a chain of post-ops."""
    channels, (_, y, x) = output.shape[1], layer["window"]
    results = {"output": output, "output_channels": channels, "output_stride": output.strides[0]}
    rec.launch(kernel, chain=chain_arguments(steps, channels), **results, **layer)
    rec.count_macs(output.size * y.taps * x.taps * layer["input_channels"])
    rec.allow_retargeting(lambda rec, to: _launch_layer(rec, to, steps, kernel, layer))
    accept_chains(
        rec, steps, output, lambda rec, to, all: _launch_layer(rec, to, all, kernel, layer)
    )


def suits_few_channels(filter: View, window: Window) -> bool:
    """Whether vectors along the patch are fuller than vectors across the output channels."""
    run = filter.shape[-1] * (window.x.taps if window.x.dilation == 1 else 1)
    return filter.shape[0] <= _MAX_DOT_PRODUCTS and run >= 6 * filter.shape[0]


def launch_few_channels(
    rec: Recorder, source: View, filter: View, output: View, window: Window, epilogue: Epilogue
) -> None:
    """Launches a convolution as one dot product per output. The filter is read as it is stored."""
    layer: dict[str, Any] = {
        "input": source,
        "filter": filter,
        "bias": epilogue.bias,
        "window": window,
    }
    layer |= {"input_channels": filter.shape[-1], "requant": epilogue.requant}
    _launch_layer(rec, output, (), f"few_channels_{source.dtype}", layer)


def suits_gemv(filter: View, window: Window) -> bool:
    """Whether the convolution is a single matrix-vector product that is large enough for GEMV."""
    axes = window.y, window.x
    is_one_pixel = all((a.input, a.output, a.taps, a.padding) == (1, 1, 1, 0) for a in axes)
    return is_one_pixel and window.batches == 1 and filter.shape[0] >= 32 and filter.shape[-1] >= 64


def launch_gemv(
    rec: Recorder, source: View, filter: View, output: View, epilogue: Epilogue
) -> None:
    """Launches a matrix-vector product. Only the bias and the multipliers are prepacked."""
    rec.launch(
        f"gemv_{source.dtype}",
        input=source,
        filter=filter,
        columns=rec.prepack("pack_columns", channels=output.size, **epilogue._asdict()),
        output=output,
        channels=output.size,
        depth=source.size,
        requant=epilogue.requant,
    )
    rec.count_macs(filter.size)
