"""INSTANCE_NORMALIZATION (Ulyanov et al., 2016) and LAYER_NORMALIZATION (Ba et al., 2016).

Both normalize to zero mean and unit variance with the same kernel, over different axes.
"""

from dataclasses import replace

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
    View,
    float_scalar,
    format_shape,
    register,
    require,
)

from ..common.layout import LAYOUT, TO_NHWC
from .axis_shape import axis_shape, same_shape_rule

EPSILON = Option("epsilon", float_scalar, default=1e-5)


def standardized(op: Call, axes: tuple[int, ...]) -> Array:
    """Returns (input - mean) / sqrt(variance + epsilon), with the statistics taken over `axes`."""
    values = op.input.real
    deviations = values - values.mean(axes, keepdims=True)
    return np.asarray(deviations / np.sqrt(values.var(axes, keepdims=True) + op.epsilon))


instance_normalization = register(
    "INSTANCE_NORMALIZATION",
    "(input - mean) / sqrt(variance + epsilon) * gamma + beta, for each channel of each image.",
    code=57,
    inputs=[
        Input("input", rank=4),
        Option("gamma", float_scalar, default=1.0),
        Option("beta", float_scalar, default=0.0),
        EPSILON,
        replace(LAYOUT, trailing=False),
    ],
    variants=FLOATS,
)


@instance_normalization.execute("reference")
def reference_instance(op: Call) -> Array:
    """Standardizes over height and width, then applies the scalars `gamma` and `beta`."""
    return np.asarray(standardized(op, TO_NHWC[op.layout][1:3]) * op.gamma + op.beta)


@instance_normalization.execute(KERNELS)
def record_instance(op: Call, rec: Recorder) -> None:
    """Launches `standardize` over the merged height and width, with scalar `gamma` and `beta`."""
    rec.launch(
        f"standardize_{op.input.dtype}",
        input=op.input,
        scale=None,
        bias=None,
        output=op.output,
        axis=axis_shape(op.input.shape, *TO_NHWC[op.layout][1:3]),
        gamma=op.gamma,
        beta=op.beta,
        epsilon=op.epsilon,
        is_centered=True,
    )


layer_normalization = register(
    "LAYER_NORMALIZATION",
    """(input - mean) / sqrt(variance + epsilon) * gamma + beta, over the axes from `axis` on.

    `gamma` and `beta` are broadcast to those axes.
    """,
    inputs=[
        Input("input"),
        Input("gamma", optional=True),
        Input("beta", optional=True),
        Option("axis", default=-1),
        replace(EPSILON, type=OperandType.FLOAT32),
    ],
    variants=FLOATS,
)


def layer_shape(op: Call, *parameters: Tensor | None) -> Shape:
    """Output has the input's shape. The `parameters` must broadcast to the normalized axes."""
    shape = same_shape_rule(op)
    layer = shape[op.axis :]
    for tensor in filter(None, parameters):
        mismatch = (
            f"{tensor.name} {format_shape(tensor.shape)} cannot be broadcast to "
            f"the normalized axes {format_shape(layer)}"
        )
        require(tensor.rank <= len(shape), mismatch)
        for size, dim in zip(tensor.shape[::-1], layer[::-1] + (1,) * len(shape), strict=False):
            require((size == dim) | (size == 1), mismatch)
    return shape


@layer_normalization.prepare
def prepare_layer(op: Call) -> Shape:
    """Output has the input's shape."""
    return layer_shape(op, op.gamma, op.beta)


@layer_normalization.execute("reference")
def reference_layer(op: Call) -> Array:
    """Standardizes over the axes from `axis` on, then applies the optional `gamma` and `beta`."""
    result = standardized(op, tuple(range(op.input.rank)[op.axis :]))
    if op.gamma is not None:
        result = result * op.gamma.real
    return result if op.beta is None else np.asarray(result + op.beta.real)


def launch_layer_norm(op: Call, rec: Recorder, beta: Tensor | None, is_centered: bool) -> None:
    """Launches `standardize`, with `gamma` and `beta` expanded to one value per row element."""
    layer = op.input.shape[op.axis :]
    affine_shape = (1,) * (op.input.rank - len(layer)) + layer

    def expanded(tensor: Tensor | None) -> View | None:
        return None if tensor is None else rec.contiguous(tensor.view.broadcast_to(affine_shape))

    rec.launch(
        f"standardize_{op.input.dtype}",
        input=op.input,
        scale=expanded(op.gamma),
        bias=expanded(beta),
        output=op.output,
        axis=axis_shape(op.input.shape, op.axis, -1),
        gamma=1,
        beta=0,
        epsilon=op.epsilon,
        is_centered=is_centered,
    )


layer_normalization.execute(KERNELS)(lambda op, rec: launch_layer_norm(op, rec, op.beta, True))
