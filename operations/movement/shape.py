"""RANK and SHAPE. Both read only the input's shape, so their results are constants of the plan."""

import numpy as np

from nnrt.plugin import (
    ANY_TENSOR,
    INDICES,
    KERNELS,
    SYMBOLIC,
    Array,
    Call,
    Input,
    OperandType,
    Output,
    Recorder,
    Shape,
    register,
)

NNAPI_TENSORS = [type for type in OperandType if type.is_tensor and type < OperandType.MODEL]

rank = register(
    "RANK",
    "Returns the number of axes of a tensor, as a scalar.",
    code=101,
    inputs=[Input("input")],
    outputs=[Output(type=OperandType.INT32)],
    variants=NNAPI_TENSORS,
    extra_variants=ANY_TENSOR,
)
rank.execute(SYMBOLIC)(lambda op: op.input.rank)


@rank.prepare
def prepare_rank(op: Call) -> Shape:
    """Output is a scalar."""
    return ()


@rank.execute("reference")
def reference_rank(op: Call) -> Array:
    """Returns the input's `ndim` as a scalar."""
    return np.array(op.input.value.ndim)


@rank.execute(KERNELS)
def record_rank(op: Call, rec: Recorder) -> None:
    """Assigns the input's rank as a constant, so no kernel is launched."""
    rec.assign(op.output, rec.constant(op.input.rank, np.int32))


shape = register(
    "SHAPE",
    "Returns the dimensions of a tensor, as int32 or int64.",
    inputs=[Input("input")],
    outputs=[Output(type=INDICES)],
    variants=NNAPI_TENSORS,
    extra_variants=ANY_TENSOR,
)
shape.execute(SYMBOLIC)(lambda op: op.input.shape)


@shape.prepare
def prepare_shape(op: Call) -> Shape:
    """Output has one element for each axis of the input."""
    return (op.input.rank,)


@shape.execute("reference")
def reference_shape(op: Call) -> Array:
    """Returns the input's dimensions in the output's integer type."""
    return np.array(op.input.value.shape, op.output.dtype)


@shape.execute(KERNELS)
def record_shape(op: Call, rec: Recorder) -> None:
    """Assigns the input's dimensions as a constant, so no kernel is launched."""
    rec.assign(op.output, rec.constant(op.input.shape, op.output.dtype))
