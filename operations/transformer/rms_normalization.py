"""RMS_NORMALIZATION (Zhang and Sennrich, 2019): a layer normalization that subtracts no mean."""

from collections.abc import Callable

import numpy as np

from nnrt.plugin import (
    FLOATS,
    KERNELS,
    Array,
    Call,
    Input,
    OperandType,
    Option,
    Recorder,
    Shape,
    Tensor,
    register,
)

from ..reduction.standardization import launch_layer_norm, layer_shape

rms_normalization = register(
    "RMS_NORMALIZATION",
    """input / sqrt(mean(input ** 2) + epsilon) * gamma, over the axes from `axis` on.

    `gamma` is broadcast to those axes.
    """,
    inputs=[
        Input("input"),
        Input("gamma", optional="extension"),
        Option("axis", default=-1),
        Option("epsilon", OperandType.FLOAT32, default=1e-5),
    ],
    variants=FLOATS,
)


@rms_normalization.prepare
def prepare(op: Call) -> Shape:
    """Output has the input's shape."""
    return layer_shape(op, op.gamma)


@rms_normalization.execute("reference")
def reference(op: Call) -> Array:
    """Divides by the root mean square over the axes from `axis` on, then applies `gamma`."""
    values, axes = op.input.real, tuple(range(op.input.rank)[op.axis :])
    result = values / np.sqrt(np.square(values).mean(axes, keepdims=True) + op.epsilon)
    return np.asarray(result if op.gamma is None else result * op.gamma.real)


@rms_normalization.execute(KERNELS)
def record(op: Call, rec: Recorder) -> None:
    """Launches layer normalization's kernel, with the mean taken to be 0."""
    launch_layer_norm(op, rec, beta=None, is_centered=False)


@rms_normalization.decomposition
def decomposition(op: Call, apply: Callable[..., Tensor]) -> Tensor:
    """A MEAN of squares and an RSQRT, in float32, whose range the squares need."""
    x = op.input if op.input.dtype == np.float32 else apply("CAST", input=op.input, to=np.float32)
    axes = np.arange(x.rank, dtype=np.int32)[op.axis :]
    variance = apply("MEAN", input=apply("MUL", a=x, b=x), axes=axes, keep_dims=True)
    factors = apply("RSQRT", input=apply("ADD", a=variance, b=np.float32(op.epsilon)))
    result = apply("MUL", a=x, b=factors)
    result = result if x is op.input else apply("CAST", input=result, to=op.input.dtype)
    return apply("MUL", a=result, b=op.gamma) if op.gamma else result
