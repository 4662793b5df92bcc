"""Weight prepacking and kernel launches for GEMM, convolution and depthwise convolution."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nnrt.plugin import ModelError, Recorder, Tensor, View

from .conv_fast_paths import PixelLayout, try_launch_fast_path, try_launch_single_pixel
from .epilogue import Epilogue, raw_epilogue
from .post_ops import Steps, accept_chains, chain_arguments, gemm_arguments
from .wide_accumulators import WideEpilogue
from .window import Window, WindowAxis

_MAX_PAIRED_DEPTH = 1 << 16  # Bounds the packer's scratch, which is linear in the GEMM depth.


def rearrange_weights(rec: Recorder, weights: Tensor, arrange: Callable[[Any], Any]) -> View:
    """Returns `arrange(weights)` as a contiguous view. `arrange` slices or transposes.

    `arrange` must accept both arrays and views. Constant weights are rearranged at record time, so
    that the result is a constant too and is prepacked only once.
    """
    view = arrange(weights.view)
    if weights.operand.is_constant and not view.is_contiguous:
        return rec.constant(arrange(weights.value))
    return rec.contiguous(view)


def gemm_window(rows: int) -> Window:
    """The window that expresses a plain GEMM as a 1x1 convolution over `rows` one-pixel images."""
    point = WindowAxis(input=1, output=1, taps=1)
    return Window(rows, point, point)


def pack_weights(
    rec: Recorder,
    filter: View,
    dtype: np.dtype[Any],
    epilogue: Epilogue,
    runs: int = 1,
    consumer: str = "convolution",
) -> View:
    """Prepacks a [groups, channels, depth] filter for a GEMM with inputs of `dtype`.

    `runs` is the number of contiguous input runs per im2col patch. `consumer` names the kernel
    family that reads the packed weights.
    """
    groups, channels, depth = filter.shape
    return rec.prepack(
        f"pack_{consumer}_{dtype}",
        filter=filter,
        groups=groups,
        channels=channels,
        depth=depth,
        runs=runs,
        channels_last=not filter.is_contiguous,
        **epilogue._asdict(),
    )


def try_pack_paired(rec: Recorder, source: View, filter: View, epilogue: Epilogue) -> View | None:
    """Prepacks for paired convolution (exact vpmaddubsw GEMM), or returns None if that is unfit.

    None means that the device lacks the kernel, or that the general kernel is the faster choice.
    """
    groups, channels, depth = filter.shape
    bias = epilogue.bias.view if isinstance(epilogue.bias, Tensor) else epilogue.bias
    is_constant = all(view is None or view.buffer.memory for view in (filter, bias))
    # The paired kernel copies multi-pixel im2col patches, which pays off only with many channels.
    is_wide = depth == source.shape[2] or (channels >= 32 and source.shape[2] >= 8)
    eligible = groups == 1 and is_constant and filter.is_contiguous and is_wide
    eligible = eligible and depth <= _MAX_PAIRED_DEPTH
    if not (eligible and rec.offers(f"paired_convolution_{source.dtype}")):
        return None
    try:
        arguments = {"filter": filter, "channels": channels, "depth": depth, **epilogue._asdict()}
        return rec.prepack(f"pack_paired_{source.dtype}", **arguments)
    except ModelError:  # The weights are so large that the general kernel is faster.
        return None


def launch_gemm(
    rec: Recorder, source: View, filter: View, output: View, window: Window, epilogue: Epilogue
) -> None:
    """Launches a grouped convolution as one GEMM over im2col patches per group.

    `source` and `output` are [groups, pixels, channels], with unit channel stride. `filter` is
    [groups, output channels, taps * input channels], and is contiguous either as given or with its
    last two axes swapped.
    """
    groups, channels, depth = filter.shape
    # Contiguous input runs per im2col patch.
    runs = window.y.taps * (1 if window.x.dilation == 1 else window.x.taps)
    paired = try_pack_paired(rec, source, filter, epilogue)
    weights = paired or pack_weights(rec, filter, source.dtype, epilogue, runs)
    family = "paired_convolution" if paired else "convolution"
    gemm = _PackedGemm(
        family, source, weights, window, groups, channels, depth, runs, epilogue.requant
    )
    gemm.launch(rec, output)


class _PackedGemm(NamedTuple):
    """A GEMM with prepacked weights, which fusion can launch again with another epilogue."""

    family: str
    source: View
    weights: View
    window: Window
    groups: int
    channels: int
    depth: int
    runs: int
    requant: dict[str, Any]

    def launch(self, rec: Recorder, output: View, steps: Steps = ()) -> None:
        """Records the GEMM into `output`, and offers it to the fusion passes."""
        family, source, weights, window, groups, channels, depth, runs, requant = self
        rec.launch(
            f"{family}_{source.dtype}",
            input=source,
            weights=weights,
            output=output,
            window=window,
            input_channels=source.shape[2],
            output_channels=channels,
            input_stride=source.strides[1],
            output_stride=output.strides[1],
            runs=runs,
            groups=groups,
            input_step=source.strides[0],
            output_step=output.strides[0],
            **gemm_arguments(rec, steps, output, requant),
        )
        rec.count_macs(output.size * depth)
        rec.allow_retargeting(lambda rec, to: self.launch(rec, to, steps))
        if groups == 1 and source.dtype not in (np.int16, np.int32):
            rec.allow_tiling(window, f"{family}_by_pixels_{source.dtype}")
        if groups == 1:
            accept_chains(rec, steps, output, self.launch)


def launch_convolution(
    rec: Recorder,
    source: View,
    filter: View,
    output: View,
    window: Window,
    epilogue: Epilogue | WideEpilogue,
    groups: int = 1,
) -> None:
    """Launches a convolution with the best kernel available: Winograd, GEMV or im2col GEMM.

    All views are contiguous. The images are NHWC, and `filter` has its output channels first.
    """

    def split_groups(image: View) -> View:
        *pixels, channels = image.shape
        return image.reshape((math.prod(pixels), groups, channels // groups)).transpose((1, 0, 2))

    if isinstance(epilogue, WideEpilogue):
        raw = functools.partial(launch_convolution, rec, epilogue=raw_epilogue(rec), groups=groups)
        epilogue.launch(rec, source, filter, output, functools.partial(raw, window=window))
        return
    if groups == 1 and try_launch_fast_path(rec, source, filter, output, window, epilogue):
        return
    window = _along_rows(window)
    is_filter = filter.shape[0] == filter.shape[-1] == groups == 1 and window.x.taps > 1
    if is_filter and window.x.stride == 1 and source.dtype not in (np.int16, np.int32):
        # From one channel to one: the depthwise kernel fills its vectors with neighbouring pixels.
        launch_depthwise(rec, source, filter, output, window, epilogue)
        return
    channels, *patch = filter.shape
    filters = filter.reshape((groups, channels // groups, math.prod(patch)))
    launch_gemm(rec, split_groups(source), filters, split_groups(output), window, epilogue)


def launch_depthwise(
    rec: Recorder,
    source: View,
    filter: View,
    output: View,
    window: Window,
    epilogue: Epilogue | WideEpilogue,
) -> None:
    """Launches a depthwise convolution on contiguous, channels-last views.

    For a depth multiplier above 1, each input channel is first repeated that many times.
    """
    channels = filter.shape[-1]
    if isinstance(epilogue, WideEpilogue):
        raw = functools.partial(_launch_raw_depthwise, rec, window)
        epilogue.launch(rec, source, filter, output, raw)
        return
    if channels == source.shape[-1] and try_launch_single_pixel(
        rec, source, filter, output, window, epilogue, PixelLayout.DEPTHWISE
    ):
        return
    if source.shape[-1] == 1 and channels > 1:  # With one input channel, this is a convolution.
        filters = filter.reshape((1, filter.size // channels, channels)).transpose((0, 2, 1))
        images = source.reshape((1, source.size, 1))
        results = output.reshape((1, output.size // channels, channels))
        launch_gemm(rec, images, filters, results, _along_rows(window), epilogue)
        return
    weights = rec.prepack(
        f"pack_depthwise_{source.dtype}",
        filter=filter,
        channels=channels,
        taps=filter.size // channels,
        **epilogue._asdict(),
    )
    layer: dict[str, Any] = {"input": _repeated(rec, source, channels), "weights": weights}
    layer |= {"window": _along_rows(window), "requant": epilogue.requant}
    _launch_packed_depthwise(layer, rec, output.reshape((output.size // channels, channels)), ())


def _launch_packed_depthwise(
    layer: dict[str, Any], rec: Recorder, output: View, steps: Steps
) -> None:
    window, channels = layer["window"], output.shape[1]
    chain = chain_arguments(steps, channels)
    rec.launch(f"depthwise_{output.dtype}", output=output, channels=channels, chain=chain, **layer)
    rec.count_macs(output.size * window.y.taps * window.x.taps)
    rec.allow_tiling(window)
    accept_chains(rec, steps, output, functools.partial(_launch_packed_depthwise, layer))


def _along_rows(window: Window) -> Window:
    """Transposes the window of an image one pixel wide, since kernels vectorize along rows."""
    batches, y, x = window
    is_column = (x.taps, x.padding, x.input, x.output) == (1, 0, 1, 1)
    return Window(batches, x, y) if is_column else window


def _repeated(rec: Recorder, source: View, channels: int) -> View:
    """`source` with each channel repeated, up to `channels` in all."""
    shape = source.size, channels // source.shape[-1]
    return rec.contiguous(source.reshape((source.size, 1)).broadcast_to(shape))


def _launch_raw_depthwise(
    rec: Recorder, window: Window, source: View, filter: View, sums: View
) -> None:
    """Launches the int16 depthwise kernel, or for int32 a grouped convolution."""
    if source.dtype == np.int32:
        filter = rec.contiguous(filter.transpose((3, 1, 2, 0)))
        launch_convolution(rec, source, filter, sums, window, raw_epilogue(rec), source.shape[-1])
        return
    channels = filter.shape[-1]
    input = _repeated(rec, source, channels)
    weights = replace(filter, dtype=np.dtype(np.uint16))
    rec.launch(
        "wide_depthwise", input=input, weights=weights, sums=sums, window=window, channels=channels
    )
    rec.count_macs(sums.size * window.y.taps * window.x.taps)
