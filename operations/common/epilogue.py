"""The epilogue of convolutions and dense layers: bias, requantization and fused activation."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nnrt.plugin import Array, Call, Output, Recorder, Tensor, View

from .activation import activate, bounds
from .rounding import (
    QUANT16,
    Rounding,
    fp32_multiplier,
    round_half_away,
    scale_fixed,
    scale_fp32,
    scale_half_up,
    to_q15,
)
from .wide_accumulators import WideEpilogue, needs_wide_sums, weight_bound

OUTPUT = Output(quantization="own")  # Requantized, so with its own scale and zero point.


_MODES = {
    "double-rounding": Rounding.GEMMLOWP,
    "double-rounding-up": Rounding.DOUBLE_UP,
    "single-rounding": Rounding.SINGLE,
    "single-rounding-fp32": Rounding.SINGLE,
    "q15": Rounding.HALF_UP,
    "fp32": Rounding.FP32,
    "fp64": Rounding.FP64,
}


def layer_family(name: str, weights: str = "filter") -> Callable[[Call], str | None]:
    """The `family` function of a layer, with the qualifiers by which runtimes choose a kernel."""

    def key(op: Call) -> str | None:
        if op.variant in QUANT16:
            bias = getattr(op, "bias", None)
            qualifier = ".bias32" * (bias is not None and bias.dtype == np.int32)
        else:
            is_fed = not getattr(op, weights).operand.is_constant
            qualifier = ".variable" if is_fed else ".int4" * (op.rounding == "litert-int4")
        return f"{name}.{op.variant.dtype}{qualifier}" if op.variant.is_quantized else None

    return key


def rounding_mode(op: Call) -> Rounding:
    """The kernels' requantization mode for a layer's rule."""
    return _MODES[op.rounding_rule or "double-rounding"]


def has_fp32_multipliers(op: Call) -> bool:
    """Whether a layer's rule derives its multipliers in float32, and not in float64."""
    return (op.rounding_rule or "").endswith("fp32")


def output_multipliers(op: Call, filter: Tensor) -> Array:
    """The requantization multipliers from accumulators to the output: per-tensor or per-channel."""
    if has_fp32_multipliers(op):
        return fp32_multiplier(op.input.scale, filter.scales.ravel(), op.output.scale)
    return np.asarray(op.input.scale * filter.scales.astype(np.float64).ravel() / op.output.scale)


def apply_epilogue(op: Call, filter: Tensor, accumulators: Array) -> Array:
    """Reference epilogue: adds the bias to channels-last accumulators, requantizes and clamps."""
    if op.bias is not None:
        accumulators = accumulators + op.bias.value
    if not op.output.is_quantized:
        return activate(op, accumulators)
    scaled = requantized(accumulators, output_multipliers(op, filter), rounding_mode(op))
    return activate(op, scaled + op.output.zero_point)


def requantized(accumulators: Array, multipliers: Array | float, rounding: Rounding) -> Array:
    """Reference requantization: multiplies and rounds, before the zero point and the clamp."""
    match rounding:
        case Rounding.FP64:
            return round_half_away(accumulators * multipliers)
        case Rounding.HALF_UP:
            return np.asarray(np.floor(accumulators * to_q15(multipliers) + 0.5))
        case Rounding.SINGLE | Rounding.DOUBLE_UP:
            return scale_half_up(accumulators, multipliers, rounding is Rounding.DOUBLE_UP)
    return (scale_fp32 if rounding is Rounding.FP32 else scale_fixed)(accumulators, multipliers)


class Epilogue(NamedTuple):
    """A layer's bias and requantization parameters, as the weight packing kernels take them."""

    bias: Tensor | View | None
    multipliers: View  # One per output channel of each GEMM in a batch.
    requant: dict[str, Any]  # RequantParams, which the compute kernel takes too.


def make_epilogue(
    rec: Recorder,
    input: Tensor,
    filter: Tensor,
    output: Tensor,
    multipliers: Array,
    bias: Tensor | View | None = None,
    limits: tuple[float, float] | None = None,
    rounding: Rounding = Rounding.GEMMLOWP,
) -> Epilogue:
    """Builds an Epilogue. `limits` clamp the output, and default to the range of its type."""
    low, high = limits or (-math.inf, math.inf)
    if output.is_quantized:
        type_range = np.iinfo(output.dtype)
        low, high = max(low, type_range.min), min(high, type_range.max)
    if rounding is Rounding.HALF_UP:
        multipliers, rounding = to_q15(multipliers), Rounding.SINGLE
    requant = {
        "low": low,
        "high": high,
        "input_zero_point": input.zero_point,
        "filter_zero_point": filter.zero_point,
        "output_zero_point": output.zero_point,
        "filter_is_signed": filter.dtype == np.int8,
        "rounding": rounding,
        "min_multiplier": min(multipliers.min(), 1.0),
        "largest_multiplier": min(multipliers.max(), 1.0),
    }
    return Epilogue(bias, rec.constant(multipliers, np.float64), requant)


def raw_epilogue(rec: Recorder) -> Epilogue:
    """The epilogue of an int16 or int32 GEMM that stores its accumulators as they are."""
    zeros = "input_zero_point filter_zero_point output_zero_point filter_is_signed rounding "
    zeros += "low high min_multiplier largest_multiplier"
    return Epilogue(None, rec.constant(0, np.float64), dict.fromkeys(zeros.split(), 0))


def layer_epilogue(
    op: Call, rec: Recorder, filter: Tensor, axis: int = 0
) -> Epilogue | WideEpilogue:
    """Builds the epilogue of a layer whose filter has its output channels on `axis`."""
    rounding, channels = rounding_mode(op), filter.shape[axis]
    multipliers, bias = np.zeros(1), op.bias
    if op.output.is_quantized:
        multipliers = np.broadcast_to(output_multipliers(op, filter), channels)
    limits, depth = bounds(op), math.prod(np.delete(np.array(filter.shape, object), axis))
    if needs_wide_sums(op.input, filter, op.bias, depth, axis):
        tensors, bound = (op.input, filter, op.output, op.bias), weight_bound(filter, depth, axis)
        if not (narrowed := _with_halved_dead_channels(op, multipliers, 255 * bound, rounding)):
            return WideEpilogue(*tensors, multipliers, limits, rounding, bound)
        bias, multipliers = rec.constant(narrowed[0], np.int32), narrowed[1]
    return make_epilogue(rec, op.input, filter, op.output, multipliers, bias, limits, rounding)


def _with_halved_dead_channels(
    op: Call, multipliers: Array, reach: int, rounding: Rounding
) -> tuple[Array, Array] | None:
    """An equivalent bias and multipliers under which int32 holds every sum, if there are such.

    Quantizers give a dead channel a tiny scale, and so a bias at the limit of int32. If no sum
    within `reach` of it changes the output, half the bias with twice the multiplier may serve.
    """
    if op.input.dtype.itemsize > 1 or op.bias is None or not op.bias.operand.is_constant:
        return None
    bias = op.bias.value.astype(np.int64)
    is_dead = np.abs(bias) + reach >= 2**31
    halved, doubled = np.where(is_dead, bias // 2, bias), multipliers * (1 + is_dead)
    sums = np.array([[-reach], [reach]])
    outputs = np.concatenate(
        [requantized(sums + b, m, rounding) for b, m in ((bias, multipliers), (halved, doubled))]
    )
    is_equal = reach < 2**30 and (outputs == outputs[0])[:, is_dead].all()
    return (halved, doubled) if is_equal else None
