"""SOFTMAX and LOG_SOFTMAX. The quantized variants follow LiteRT's fixed point."""

import functools

import numpy as np

from nnrt.plugin import (
    FLOATS,
    KERNELS,
    QUANT8,
    Array,
    Call,
    Input,
    Option,
    Output,
    Recorder,
    float_scalar,
    register,
)

from ..common.operand_checks import check_positive
from ..common.q31 import reciprocal_q31
from ..common.rounding import QUANT16, multiply_q31, saturate, shift_right, typed_family
from . import quantized_softmax as fixed
from . import softmax_tables as tables
from .axis_shape import as_rows, axis_shape, same_shape_rule

BETA = Option("beta", float_scalar, default=1.0)

softmax = register(
    "SOFTMAX",
    """Computes exp(beta * input), normalized to sum to 1 along `axis`.

    Give the axis by keyword, as in `softmax(x, axis=1)`. The second positional argument is `beta`,
    as in NNAPI, so `softmax(x, 1)` works along the last axis.
    """,
    code=25,
    inputs=[Input("input", nnapi_rank=range(5)), BETA, Option("axis", default=-1, trailing=True)],
    outputs=[
        Output(
            quantization=lambda type: (
                (2**-15, 0) if type in QUANT16 else (1 / 256, np.iinfo(type.dtype).min)
            )
        )
    ],
    variants=FLOATS + QUANT8,
    extra_variants=QUANT16,
)
log_softmax = register(
    "LOG_SOFTMAX",
    """Computes the logarithm of SOFTMAX, and stays accurate where SOFTMAX would underflow.

    Give the axis by keyword: the second positional argument is `beta`, as in NNAPI.
    """,
    code=64,
    inputs=[Input("input"), BETA, Option("axis", default=-1)],
    outputs=[Output(quantization=lambda type: (1 / 16, np.iinfo(type.dtype).max))],
    variants=FLOATS,
    extra_variants=QUANT8,
)
softmax.family(typed_family("softmax"))
softmax.prepare(same_shape_rule)
log_softmax.prepare(same_shape_rule)


@softmax.validate
@log_softmax.validate
def validate(op: Call) -> None:
    """Requires a positive, finite `beta`."""
    check_positive(op, "beta")


def shifted_logits(op: Call) -> Array:
    """Returns beta * (input - max along `axis`), which is at most 0 and so cannot overflow exp."""
    logits = op.input.real
    return np.asarray((logits - logits.max(op.axis, keepdims=True)) * op.beta)


@softmax.execute("reference", FLOATS)
def reference(op: Call) -> Array:
    """Computes exp(x) / sum(exp(x)) along `axis`, on the max-shifted logits x."""
    exps = np.exp(shifted_logits(op))
    return np.asarray(exps / exps.sum(op.axis, keepdims=True))


@log_softmax.execute("reference", FLOATS)
def reference_log(op: Call) -> Array:
    """Computes x - log(sum(exp(x))) along `axis`, on the max-shifted logits x."""
    logits = shifted_logits(op)
    return np.asarray(logits - np.log(np.exp(logits).sum(op.axis, keepdims=True)))


def distances(op: Call) -> Array:
    """How many quantization steps each input lies below the maximum along `axis`."""
    logits = op.input.value.astype(np.int64)
    return np.asarray(logits.max(op.axis, keepdims=True) - logits)


@softmax.execute("reference", QUANT8)
def reference_quantized(op: Call) -> Array:
    """Computes softmax in gemmlowp's fixed point, or from a table."""
    if op.rounding_rule in tables.TABLE_RULES:
        return tables.softmax(op, distances(op))
    exps = fixed.powers(op, distances(op))
    mantissa, bits = np.frexp(shift_right(exps, 12).sum(op.axis, keepdims=True))  # Q12.19.
    reciprocal = reciprocal_q31((mantissa * 2**32).astype(np.int64) - 2**31)
    return saturate(shift_right(multiply_q31(reciprocal, exps), bits + 3), op.output)


@softmax.execute("reference", QUANT16)
def reference_int16(op: Call) -> Array:
    """Computes softmax with LiteRT's interpolated exponential and reciprocal."""
    exps = fixed.powers(op, distances(op))
    mantissa, bits = np.frexp(exps.sum(op.axis, keepdims=True))
    fraction = np.minimum(np.floor(mantissa * 2**17 + 0.5) - 2**16, 2**16 - 1).astype(np.int64)
    return saturate(shift_right(exps * fixed.reciprocal_q15(fraction), bits - 1), op.output)


@log_softmax.execute("reference", QUANT8)
def reference_quantized_log(op: Call) -> Array:
    """Computes log-softmax in Q5.26, and rounds to the output's steps of 1/16."""
    total = shift_right(fixed.powers(op, distances(op)), 12).sum(op.axis, keepdims=True)
    logits = fixed.logits_q26(op, distances(op))
    return saturate(shift_right(logits - fixed.log_q26(total), 22), op.output)


def record(family: str, op: Call, rec: Recorder) -> None:
    """Launches the float `softmax` or `log_softmax` kernel, as named by `family`."""
    shape = axis_shape(op.input.shape, op.axis)
    kernel = f"{family}_{op.input.dtype}"
    rec.launch(kernel, input=op.input, output=op.output, axis=shape, beta=op.beta)


softmax.execute(KERNELS, FLOATS)(functools.partial(record, "softmax"))
log_softmax.execute(KERNELS, FLOATS)(functools.partial(record, "log_softmax"))


@softmax.execute(KERNELS, QUANT8)
def record_quantized(op: Call, rec: Recorder) -> None:
    """Prepacks a lookup table of exponentials, then launches `softmax` with `axis` innermost."""
    if op.rounding_rule in tables.TABLE_RULES:
        with as_rows(op, rec) as rows:
            rec.launch(
                f"softmax_by_table_{op.input.dtype}",
                count=rows.pop("rows"),
                powers=rec.constant(tables.powers(op)),
                scale=op.output.scale,
                zero_point=op.output.zero_point,
                rule=tables.TABLE_RULES.index(op.rounding_rule),
                **rows,
            )
        return
    exps = rec.prepack("tabulate_softmax", step=op.beta * op.input.scale)
    with as_rows(op, rec) as rows:
        rec.launch(f"softmax_{op.input.dtype}", **rows, powers=exps)


@softmax.execute(KERNELS, QUANT16)
@log_softmax.execute(KERNELS, QUANT8)
def record_from_tables(op: Call, rec: Recorder) -> None:
    """Tabulates the rule for every distance below the maximum, and launches a kernel per row."""
    is_log, steps = op.variant in QUANT8, np.arange(256**op.input.dtype.itemsize)
    table = fixed.logits_q26(op, steps) if is_log else fixed.reciprocal_q15(steps)
    with as_rows(op, rec) as rows:
        rec.launch(
            f"{'log_' * is_log}softmax_row_{op.input.dtype}",
            count=rows.pop("rows"),
            powers=rec.constant(fixed.powers(op, steps).astype(np.int32)),
            table=rec.constant(table.astype(np.int32)),
            **rows,
        )
