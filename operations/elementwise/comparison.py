"""Comparison and logical operations with NumPy-style broadcasting."""

import functools
from collections.abc import Sequence

import numpy as np

from nnrt.plugin import (
    FLOATS,
    INT32,
    KERNELS,
    QUANT8,
    SYMBOLIC,
    Array,
    Call,
    Input,
    OperandType,
    Output,
    Recorder,
    Tensor,
    register,
)

from ..common.broadcast import broadcast_rule, operands
from ..common.float_conversion import as_float32
from ..common.rounding import QUANT16
from .lookup import launch_pair_table, minus_zero_point, share_quantization
from .variants import BOOL, WIDE

# a > b runs as b < a, and a >= b as b <= a.
MIRRORED = {"greater": "less", "greater_equal": "less_equal"}


def differ_in_quantization(op: Call) -> bool:
    """Whether a and b are quantized with different scales or zero points."""
    return op.variant.is_quantized and not share_quantization(op.a, op.b)


def dequantized(values: Array, tensor: Tensor) -> Array:
    """Dequantizes `values` of `tensor` to float32, the precision in which NNAPI compares."""
    return np.asarray(minus_zero_point(values, tensor) * tensor.scale, np.float32)


def register_predicate(
    code: int,
    doc: str,
    formula: np.ufunc,
    variants: Sequence[OperandType] = FLOATS + QUANT8 + INT32 + BOOL,
    extra_variants: Sequence[OperandType] = WIDE + QUANT16,
) -> None:
    """Registers the boolean-valued binary operation that is named after the ufunc `formula`."""
    name = formula.__name__
    operation = register(
        name.upper(),
        f"{doc}, broadcast as in NumPy.",
        code=code,
        inputs=[Input("a"), Input("b")],
        outputs=[Output(type=BOOL)],
        variants=variants,
        extra_variants=extra_variants,
    )
    operation.prepare(broadcast_rule("a", "b"))

    def evaluate(op: Call, a: Array, b: Array) -> Array:
        if differ_in_quantization(op) or op.variant in QUANT16:
            a, b = dequantized(a, op.a), dequantized(b, op.b)
        return np.asarray(formula(a, b))

    operation.execute(["reference", SYMBOLIC])(lambda op: evaluate(op, op.a.value, op.b.value))

    @operation.execute(KERNELS)
    def record(op: Call, rec: Recorder) -> None:
        """Launches the comparison kernel, or a table lookup if a and b differ in quantization."""
        a, b, output = op.a.view, op.b.view, op.output.view
        if op.variant in QUANT16:  # Distinct int16 values stay distinct in float32.
            a, b = as_float32(rec, op.a), as_float32(rec, op.b)
        if differ_in_quantization(op) and op.variant in QUANT8:
            launch_pair_table(rec, functools.partial(evaluate, op), a, b, output)
        elif name in MIRRORED:
            rec.launch(f"{MIRRORED[name]}_{a.dtype}", operands=operands(b, a, output))
        else:
            rec.launch(f"{name}_{a.dtype}", operands=operands(a, b, output))


register_predicate(48, "a == b", np.equal)
register_predicate(68, "a != b", np.not_equal)
register_predicate(58, "a < b", np.less)
register_predicate(59, "a <= b", np.less_equal)
register_predicate(53, "a > b", np.greater)
register_predicate(54, "a >= b", np.greater_equal)
register_predicate(61, "a and b", np.logical_and, BOOL, ())
register_predicate(63, "a or b", np.logical_or, BOOL, ())

logical_not = register(
    "LOGICAL_NOT", "True where the input is false.", code=62, inputs=[Input("input")], variants=BOOL
)
logical_not.execute("reference")(lambda op: np.logical_not(op.input.value))


@logical_not.execute(KERNELS)
def record_not(op: Call, rec: Recorder) -> None:
    """Launches LOGICAL_NOT as the comparison input == False."""
    false = rec.constant(False)
    rec.launch("equal_bool", operands=operands(op.input.view, false, op.output.view))
