"""Registration of unary elementwise operations. Quantized variants run as lookup tables."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from nnrt.plugin import (
    FLOATS,
    KERNELS,
    QUANT8,
    Array,
    Call,
    Input,
    OperandType,
    Operation,
    Option,
    Output,
    Recorder,
    register,
)

from ..common.post_ops import offer_unary
from ..common.rounding import QUANT16, saturate, typed_family
from . import int16_rounding
from . import unary_rounding as rounding
from .lookup import launch_table, minus_zero_point
from .variants import FLOAT64, INTEGERS

# The functions of native/portable/wide_types.h, in its order.
FLOAT64_FUNCTIONS = """floor ceil round sqrt rsqrt exp log sin cos erf clip leaky_relu elu
hard_swish logistic tanh softplus gelu gelu_by_tanh""".split()  # noqa: SIM905


class UnaryFunction(NamedTuple):
    """A unary elementwise function: its kernel name, NumPy formula and quantized rounding rule.

    `rule` comes from unary_rounding. If it is None, the formula is evaluated in float32 and
    quantized. `int16_rule` replaces it for int16, where LiteRT has another.
    """

    kernel: str
    formula: Callable[[Array], Any]
    rule: Callable[[Call, Array], Array] | None = None
    settings: tuple[float, ...] = ()  # Scalar kernel parameters, such as alpha or clip bounds.
    int16_rule: Callable[[Call, Array], Array] | None = None


OWN_SCALE = Output(quantization="own", in_place="input")


def via_float64(function: Callable[[Array], Any]) -> Callable[[Array], Array]:
    """Evaluates `function` in float64 and rounds once, as NumPy's float32 results vary by CPU."""
    return lambda x: np.asarray(function(np.asarray(x, np.float64)), x.dtype)


def tabulated(kernel: str, formula: Callable[[Array], Any]) -> UnaryFunction:
    """A function whose int16 rule is LiteRT's interpolated table of `formula`."""
    rule = functools.partial(int16_rounding.from_table, formula=formula)
    return UnaryFunction(kernel, formula, int16_rule=rule)


def eval_quantized(function: UnaryFunction, op: Call, values: Array) -> Array:
    """Applies `function` to quantized input `values` and returns quantized outputs."""
    rule = function.rule or functools.partial(rounding.in_float32, formula=function.formula)
    rule = (op.variant in QUANT16 and function.int16_rule) or rule
    name = op.rounding_rule or ""  # Of the other rules, only one is defined for int16.
    if (other := rounding.OTHER_RULES.get(name)) and (
        op.variant in QUANT8 or name == "dequantized"
    ):
        rule = functools.partial(other, function=function)
    return saturate(rule(op, minus_zero_point(values, op.input)), op.output)


def register_unary(
    name: str,
    code: int | None,
    doc: str,
    function: UnaryFunction | Callable[[Call], UnaryFunction],
    *,
    options: Sequence[Option] = (),
    output: Output = OWN_SCALE,
    variants: Sequence[OperandType] = FLOATS,
    extra_variants: Sequence[OperandType] = (),
    nnapi_rank: range | None = None,
) -> Operation:
    """Registers a unary operation, always with quantized and float64 variants.

    `function` is a UnaryFunction, or a callable that builds one from the call's options.
    """
    operation = register(
        name,
        doc,
        code=code,
        inputs=[Input("input", nnapi_rank=nnapi_rank), *options],
        outputs=[output],
        variants=variants if code is not None else (*variants, *QUANT8),
        extra_variants=tuple(dict.fromkeys((*QUANT8, *extra_variants, *QUANT16, *FLOAT64))),
    )

    has_family = name in ("LOGISTIC", "TANH", "LEAKY_RELU", "HARD_SWISH")
    operation.family(typed_family(name.lower() if has_family else "elementwise"))

    def function_of(op: Call) -> UnaryFunction:
        return function if isinstance(function, UnaryFunction) else function(op)

    @operation.execute("reference")
    def reference(op: Call) -> Any:
        """Evaluates the formula, or if quantized the function's rounding rule."""
        if op.input.is_quantized:
            return eval_quantized(function_of(op), op, op.input.value)
        return function_of(op).formula(op.input.value if op.variant in INTEGERS else op.input.real)

    @operation.execute(KERNELS)
    def record(op: Call, rec: Recorder) -> None:
        """Launches a table lookup if quantized, or else the function's own kernel."""
        chosen = function_of(op)
        if op.input.is_quantized:
            table = functools.partial(eval_quantized, chosen, op)
            launch_table(rec, table, op.input.view, op.output.view)
        elif op.variant in FLOAT64 and chosen.kernel in FLOAT64_FUNCTIONS:
            rec.launch(
                "unary_item_float64",
                input=op.input,
                output=op.output,
                count=op.input.size,
                function=FLOAT64_FUNCTIONS.index(chosen.kernel),
                settings=chosen.settings,
            )
        else:
            rec.launch(
                f"{chosen.kernel}_{op.input.dtype}",
                input=op.input,
                output=op.output,
                count=op.input.size,
                settings=chosen.settings,
            )
            offer_unary(rec, chosen.kernel, op.input.view, op.output.view, chosen.settings)
            rec.allow_tiling()

    return operation
