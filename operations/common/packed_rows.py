"""Weight prepacking and launches for the GEMMs of hybrid layers and of large dense layers."""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from nnrt.plugin import ModelError, Recorder, Tensor, View

from .post_ops import Kind, Steps, accept_chains, gemm_arguments

# Smaller float32 weights stay in the cache, and take the general GEMM.
_MIN_LARGE_WEIGHTS = 100_000
_WIDEST_PANEL = 64


class Layout(NamedTuple):
    """Mirrors HybridLayout in native/kernels/hybrid/packed_weights.h."""

    channels: int
    depth: int
    block_size: int
    bits: int
    has_zero_points: bool = False
    has_sums: bool = False


class PackedRows(NamedTuple):
    """A prepacked [channels, depth] matrix. A dense layer and an embedding may share one."""

    view: View
    layout: Layout

    def gather(self, rec: Recorder, positions: View, output: View) -> None:
        """Launches the dequantization of the rows at in-range int32 `positions`."""
        arguments = {"weights": self.view, "indices": positions, "layout": self.layout}
        rec.launch("hybrid_gather", output=output, count=positions.size, **arguments)


def padded_block(size: int) -> int:
    """A block's length in whole words of 4-bit weights."""
    return -(-size // 8) * 8


def pack_rows(
    rec: Recorder,
    layout: Layout,
    weights: View,
    scales: View | None = None,
    zero_points: View | None = None,
) -> PackedRows:
    """Prepacks `weights`, which may be stored transposed. The parameters are [channels, blocks]."""
    packed = rec.prepack(
        "pack_hybrid",
        weights=weights,
        scales=scales,
        zero_points=zero_points,
        layout=layout,
        scale_strides=scales.strides if scales else (),
        zero_point_strides=zero_points.strides if zero_points else (),
        is_signed=weights.dtype == np.int8,
        channels_last=not weights.is_contiguous,
    )
    return PackedRows(packed, layout)


def try_pack_floats(rec: Recorder, matrix: Tensor) -> PackedRows | None:
    """Prepacks a large float32 constant, as bfloat16 if that holds every weight exactly.

    It does for most language models, which are trained in bfloat16 and widened for export.
    """
    values = matrix.operand.value
    if values is None or values.dtype != np.float32 or values.ndim != 2:
        return None
    channels, depth = values.shape
    wastes_lanes = channels % _WIDEST_PANEL and channels < 8 * _WIDEST_PANEL
    if values.size < _MIN_LARGE_WEIGHTS or wastes_lanes or not rec.offers("large_gemm"):
        return None
    layout, weights = Layout(channels, depth, padded_block(depth), 32), rec.stored_view(matrix)
    if not (rec.sample(matrix).view(np.uint32) << 16).any():
        with suppress(ModelError):  # A weight beyond the sample may need float32.
            return pack_rows(rec, layout._replace(bits=16), weights)
    return pack_rows(rec, layout, weights)


class RowsGemm(NamedTuple):
    """A GEMM on packed rows, which fusion can launch again with another epilogue.

    `source` is float32, or with `params` the int8 result of dynamic quantization.
    """

    source: View
    weights: PackedRows
    bias: View | None
    params: View | None = None
    scale_last: bool = False
    fused_scales: View | None = None  # Applied with the bias by an FMA, not the packed scales.

    def launch(
        self, rec: Recorder, output: View, bounds: tuple[float, float], steps: Steps = ()
    ) -> None:
        """Records the GEMM into a [rows, channels] `output`, clamped to `bounds`."""
        # A first per-channel addend is a bias, which leaves room for a residual.
        has_bias = self.bias or self.fused_scales  # An FMA would round it differently.
        adds_bias = steps and (steps[0].function, steps[0].operand_kind) == (
            "add",
            Kind.PER_CHANNEL,
        )
        if adds_bias and not has_bias and bounds == (-math.inf, math.inf):
            return self._replace(bias=steps[0].operand).launch(rec, output, bounds, steps[1:])
        fused = gemm_arguments(rec, steps, output, {"low": bounds[0], "high": bounds[1]})
        rec.launch(
            "hybrid_gemm" if self.weights.layout.bits < 16 else "large_gemm",
            input=self.source,
            params=self.params,
            weights=self.weights.view,
            bias=self.bias,
            fused_scales=self.fused_scales,
            output=output,
            rows=output.shape[0],
            output_stride=output.strides[0],
            layout=self.weights.layout,
            is_quantized=self.params is not None,
            scale_last=self.scale_last,
            post_ops=fused["post_ops"],
            **fused["requant"],
        )
        rec.count_macs(output.size * self.weights.layout.depth)
        accept_chains(rec, steps, output, lambda rec, to, all: self.launch(rec, to, bounds, all))
