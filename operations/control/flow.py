"""IF and WHILE. On the CPU they run natively. Other devices leave the decisions to Python."""

import time
from collections.abc import Sequence

import numpy as np

from nnrt.plugin import (
    CONTROL_FLOW,
    Array,
    Branch,
    Call,
    ExecutionError,
    Input,
    Loop,
    ModelError,
    Operand,
    OperandType,
    Output,
    Tensor,
    format_shape,
    register,
    require,
    shapes_agree,
)

ANY_VALUE = [type for type in OperandType if type is not OperandType.MODEL]
TIMED_OUT = "the loop timed out after {seconds:g} s; compile(loop_timeout=seconds) allows it more"


def check_match(what: str, found: Sequence[Operand], wanted: Sequence[Operand]) -> None:
    """Requires two operand lists to match in length, types, quantization and known dimensions."""
    require(len(found) == len(wanted), f"{what} are {len(found)} in number, not {len(wanted)}")
    for position, (a, b) in enumerate(zip(found, wanted, strict=True)):
        require(
            (a.type, a.scale, a.zero_point) == (b.type, b.scale, b.zero_point)
            and shapes_agree(a.shape, b.shape),
            f"{what} have {a} at position {position}, where {b} is needed",
        )


def check_condition(what: str, type: OperandType, shape: Sequence[int | None] | None) -> None:
    """Requires a boolean condition: shape [1] as in NNAPI, or a scalar as in some model files."""
    require(
        type is OperandType.TENSOR_BOOL8 and shape in (None, (), (None,), (1,)),
        f"{what} must be TENSOR_BOOL8 [1], but is {type} {format_shape(shape)}",
    )


def is_true(what: str, flag: Array) -> bool:
    """Returns the value of a condition tensor, which must have exactly one element."""
    if flag.size != 1:
        raise ModelError(f"{what} must have shape [1], but has {format_shape(flag.shape)}")
    return bool(flag.item())


def operands(tensors: Sequence[Tensor]) -> list[Operand]:
    """Returns the declared operand of each tensor."""
    return [tensor.operand for tensor in tensors]


def with_unknown_shapes(outputs: Sequence[Operand]) -> list[Operand]:
    """Returns operands with the types and quantization of `outputs`, but unknown tensor shapes."""
    return [
        Operand(o.type, None if o.type.is_tensor else (), o.scale, o.zero_point) for o in outputs
    ]


if_ = register(
    "IF",
    "Runs `then_model` on `inputs` if `condition` is true, and otherwise `else_model`.",
    code=96,
    inputs=[
        Input("condition", nnapi_rank=1),
        Input("then_model", OperandType.MODEL),
        Input("else_model", OperandType.MODEL),
        Input("inputs", ANY_VALUE, at_least=0),
    ],
    outputs=[Output("outputs", ANY_VALUE, quantization="own", at_least=1)],
    variants=[OperandType.TENSOR_BOOL8],
)
if_.results(lambda op: with_unknown_shapes(op.then_model.outputs))
if_.execute(CONTROL_FLOW)(lambda op: Branch(op.then_model, op.else_model, op.inputs, op.condition))


@if_.validate
def validate_if(op: Call) -> None:
    """Requires a boolean condition, and both branches to match the node's inputs and outputs."""
    check_condition("condition", op.condition.type, op.condition.operand.shape)
    for model in (op.then_model, op.else_model):
        check_match(f"{model.name}'s inputs", model.inputs, operands(op.inputs))
        check_match(f"{model.name}'s outputs", model.outputs, operands(op.outputs))


@if_.prepare
def prepare_if(op: Call) -> list[object]:
    """An output's shape is known only if both branches declare the same shape."""
    pairs = zip(op.then_model.outputs, op.else_model.outputs, strict=True)
    return [a.shape if a.shape == b.shape else None for a, b in pairs]


@if_.execute("host")
def run_if(op: Call) -> list[Array]:
    """Reads the condition on the host, and runs the selected branch on the device's tensors."""
    chosen = op.then_model if is_true("condition", op.condition.value) else op.else_model
    return list(chosen.run([tensor.device_value for tensor in op.inputs]))


while_ = register(
    "WHILE",
    """Runs `body` while `condition` returns true. Both models take all of `inputs`.

    Each iteration's outputs replace the leading inputs. Their final values are returned.
    """,
    code=97,
    inputs=[
        Input("condition"),
        Input("body", OperandType.MODEL),
        Input("inputs", ANY_VALUE, at_least=1),
    ],
    outputs=[Output("outputs", ANY_VALUE, quantization="own", at_least=1)],
    variants=[OperandType.MODEL],
)
while_.results(lambda op: with_unknown_shapes(op.body.outputs))
while_.execute(CONTROL_FLOW)(lambda op: Loop(op.condition, op.body, op.inputs, TIMED_OUT))


@while_.prepare
def prepare_while(op: Call) -> list[None]:
    """The outputs' shapes are known only when the loop ends."""
    return [None] * len(op.outputs)


@while_.validate
def validate_while(op: Call) -> None:
    """Requires one boolean from `condition`, and body outputs that match the leading inputs."""
    inputs, body = operands(op.inputs), op.body
    check_match("condition's inputs", op.condition.inputs, inputs)
    flags = op.condition.outputs
    require(len(flags) == 1, f"condition must have 1 output, but has {len(flags)}")
    check_condition("condition's output", flags[0].type, flags[0].shape)
    check_match("body's inputs", body.inputs, inputs)
    check_match("body's outputs", body.outputs, body.inputs[: len(body.outputs)])
    check_match("the outputs", operands(op.outputs), body.outputs[: len(op.outputs)])


@while_.execute("host")
def run_while(op: Call) -> list[Array]:
    """Alternates `condition` and `body` from the host, and raises after `loop_timeout` seconds."""
    deadline = time.monotonic() + op.loop_timeout
    state = [tensor.device_value for tensor in op.inputs]
    while is_true("condition's output", np.asarray(op.condition.run(state)[0])):
        if time.monotonic() > deadline:
            raise ExecutionError(TIMED_OUT.format(seconds=op.loop_timeout))
        state[: len(op.body.outputs)] = op.body.run(state)
    return state
