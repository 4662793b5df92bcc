"""Binary arithmetic operations with NumPy-style broadcasting."""

from collections.abc import Callable, Sequence

import numpy as np

from nnrt.plugin import (
    FLOATS,
    INT32,
    QUANT8,
    Call,
    Input,
    OperandType,
    Operation,
    Option,
    Output,
    TypeRule,
    register,
    require,
    same,
)

from ..common.activation import ACTIVATION, bounds
from ..common.broadcast import broadcast_rule
from ..common.layer_operands import weight_types
from ..common.rounding import QUANT16, ROUNDING, typed_family
from . import binary
from .binary import BinaryCall, BinaryFunction, implement_binary
from .variants import FLOAT64, INTEGERS, WIDE

NUMBERS = FLOATS + QUANT8 + INT32


def register_arithmetic(
    name: str,
    code: int,
    doc: str,
    function_of: Callable[[Call], BinaryFunction],
    variants: Sequence[OperandType] = NUMBERS,
    options: Sequence[Option] = (),
) -> Operation:
    """Registers a binary operation that has a fused activation: ADD, SUB, MUL or DIV."""
    tensors = [Input("a", nnapi_rank=range(5)), Input("b", nnapi_rank=range(5))]
    operation = register(
        name,
        doc,
        code=code,
        inputs=[*tensors, ACTIVATION, *options, ROUNDING],
        outputs=[Output(quantization="own", in_place="a")],
        variants=variants,
        extra_variants=NUMBERS + WIDE + QUANT16,
    )

    @operation.validate
    def validate(op: Call) -> None:
        """Rejects a fused activation on int32 and int64 tensors."""
        is_allowed = op.activation == "none" or op.variant not in INTEGERS
        require(is_allowed, f"integers take no activation, but got {op.activation}")

    def call_of(op: Call) -> BinaryCall:
        a, b, rule = op.a, op.b, op.rounding_rule
        if rule == "fp32-fma" and (a.shape or (1,))[-1] == 1 != (b.shape or (1,))[-1]:
            a, b = b, a  # ONNX Runtime makes the operand that is constant along a row the second.
        return BinaryCall(function_of(op), a, b, op.output, bounds(op), rule=rule)

    operation.family(typed_family(name.lower()))
    operation.prepare(broadcast_rule("a", "b"))
    implement_binary(operation, call_of)
    return operation


def register_binary(
    name: str,
    code: int | None,
    doc: str,
    function: BinaryFunction,
    variants: Sequence[OperandType] = NUMBERS,
    extra_variants: Sequence[OperandType] = WIDE,
    operands: tuple[str, str] = ("a", "b"),
    second: TypeRule = same,
) -> None:
    """Registers a binary operation that has no options."""
    operation = register(
        name,
        doc,
        code=code,
        inputs=[Input(operands[0]), Input(operands[1], second)],
        outputs=[
            Output(quantization="either" if function.selects else "own", in_place=operands[0])
        ],
        variants=variants,
        extra_variants=extra_variants,
    )

    def call_of(op: Call) -> BinaryCall:
        a, b = (getattr(op, operand) for operand in operands)
        return BinaryCall(function, a, b, op.output, rule=op.rounding_rule)

    operation.family(typed_family("elementwise"))
    operation.prepare(broadcast_rule(*operands))
    implement_binary(operation, call_of)


def division(op: Call) -> BinaryFunction:
    """Selects floor division for integers without `truncate`, and otherwise plain division."""
    return binary.FLOOR_DIVIDE if op.variant in INTEGERS and not op.truncate else binary.DIVIDE


register_arithmetic("ADD", 0, "a + b, broadcast as in NumPy.", lambda _: binary.ADD)
register_arithmetic("SUB", 36, "a - b, broadcast as in NumPy.", lambda _: binary.SUBTRACT)
mul = register_arithmetic("MUL", 18, "a * b, broadcast as in NumPy.", lambda _: binary.MULTIPLY)
register_arithmetic(
    "DIV",
    30,
    "a / b, broadcast as in NumPy. Integers round down, or toward zero with `truncate`, and "
    "give 0 where b is 0.",
    division,
    variants=FLOATS + INT32,
    options=[Option("truncate", OperandType.BOOL, default=False, keyword_only=True)],
)


@mul.validate_nnapi
def validate_product_scale(op: Call) -> None:
    """Requires output scale > a's scale * b's scale, as NNAPI does for a quantized MUL."""
    if op.output.is_quantized:
        with np.errstate(over="ignore"):
            product = float(np.float32(op.a.scale * op.b.scale))
        require(
            op.output.scale > product,
            f"output must have a scale above {product:g}, the product of a's and b's, "
            f"but has {op.output.scale:g}",
        )


register_binary(
    "MAXIMUM",
    65,
    "b where a < b, and elsewhere a, also for NaN.",
    binary.MAXIMUM,
    extra_variants=WIDE + QUANT16,
)
register_binary(
    "MINIMUM",
    66,
    "b where b < a, and elsewhere a, also for NaN.",
    binary.MINIMUM,
    extra_variants=WIDE + QUANT16,
)
register_binary(
    "POW",
    70,
    "base ** exponent, with C's special cases. Integers truncate where the exponent is negative.",
    binary.POWER,
    variants=FLOATS,
    extra_variants=NUMBERS + WIDE,
    operands=("base", "exponent"),
)
register_binary(
    "PRELU",
    71,
    "alpha * input where the input is negative, and elsewhere the input.",
    binary.PRELU,
    variants=FLOATS + QUANT8,
    extra_variants=QUANT16,
    operands=("input", "alpha"),
    second=weight_types,
)
register_binary(
    "SQUARED_DIFFERENCE",
    None,
    "(a - b) ** 2.",
    binary.SQUARED_DIFFERENCE,
    extra_variants=WIDE + QUANT16,
)
register_binary("ATAN2", None, "The angle of (x, y) = (b, a).", binary.ATAN2, FLOATS, FLOAT64)
for name, doc, function in [
    ("FLOOR_DIV", "a / b, rounded down.", binary.FLOOR_DIVIDE),
    ("FLOOR_MOD", "The remainder of a / b that has the sign of b.", binary.FLOOR_MOD),
    ("MOD", "The remainder of a / b that has the sign of a.", binary.MOD),
]:
    register_binary(name, None, f"{doc} Integers give 0 where b is 0.", function, FLOATS + INT32)
