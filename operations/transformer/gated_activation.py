"""GATED_ACTIVATION: the SwiGLU and GEGLU gates of a transformer's MLP (Shazeer, 2020)."""

from collections.abc import Callable

from nnrt.plugin import FLOATS, Call, Choice, Input, Tensor, register

from ..common.broadcast import broadcast_rule
from ..elementwise.activations import exact_gelu, exp, tanh_gelu
from ..elementwise.binary import BinaryCall, BinaryFunction, implement_binary

_GATES = {
    "silu": BinaryFunction("silu_gate", lambda gate, value: gate / (1 + exp(-gate)) * value),
    "gelu": BinaryFunction("gelu_gate", lambda gate, value: exact_gelu(gate) * value),
    "gelu_tanh": BinaryFunction("gelu_tanh_gate", lambda gate, value: tanh_gelu(gate) * value),
}

gated_activation = register(
    "GATED_ACTIVATION",
    'function(gate) * value, with broadcasting. `function` is "silu", "gelu" or "gelu_tanh".',
    inputs=[Input("gate"), Input("value"), Choice("function", names=tuple(_GATES), default="silu")],
    variants=FLOATS,
)
gated_activation.prepare(broadcast_rule("gate", "value"))


def call_of(op: Call) -> BinaryCall:
    """The call as a broadcasting binary function."""
    return BinaryCall(_GATES[op.function], op.gate, op.value, op.output)


implement_binary(gated_activation, call_of)


@gated_activation.decomposition
def decomposition(op: Call, apply: Callable[..., Tensor]) -> Tensor:
    """The activation, and a MUL."""
    if op.function == "silu":
        activated = apply("MUL", a=op.gate, b=apply("LOGISTIC", input=op.gate))
    else:
        activated = apply("GELU", input=op.gate, approximate=op.function == "gelu_tanh")
    return apply("MUL", a=activated, b=op.value)
