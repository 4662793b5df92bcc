"""Binds the arguments of an `nnrt.ops` call to the operation's signature and infers their types."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...base.errors import ModelError, error_context
from ...ir.operand import Operand
from ...ir.outputs import OutputSpec
from ...ir.parameters import Input, allowed_types
from ...ir.registry import Operation
from ...tensor.arrays import as_value, cast, is_literal
from ...tensor.device_array import Value
from ...tensor.shapes import PartialShape
from ...tensor.types import OperandType, tensor_type
from ..indexing import reshape_arguments
from ..quantized import Quantized, quantized_operand
from ..symbol import Symbol

if TYPE_CHECKING:
    from ..model import Model


class ConstantArg(NamedTuple):
    """A concrete argument (an array or a subgraph), as opposed to a Symbol."""

    operand: Operand
    value: Value | None  # None if the operand is a subgraph.


Argument = Symbol | ConstantArg


@dataclass(frozen=True)
class BoundCall:
    """A call of `nnrt.ops` with typed tensor arguments and parsed options.

    `tensors` maps each input's name to its arguments: none if omitted, several if variadic.
    """

    operation: Operation
    tensors: Mapping[str, Sequence[Argument]]
    options: Mapping[str, Any]
    spec: OutputSpec
    shape: PartialShape = None  # The first output's dimensions, as far as the call tells them.

    @property
    def model(self) -> Model | None:
        """The model that the call's Symbols belong to, or None for an eager call."""
        arguments = [argument for listed in self.tensors.values() for argument in listed]
        models = {argument.model for argument in arguments if isinstance(argument, Symbol)}
        if len(models) > 1:
            raise ModelError(f"{self.operation.name}: its operands belong to different models")
        return models.pop() if models else None


def bind_call(operation: Operation, given: Mapping[str, Any]) -> BoundCall:
    """Converts the arguments `given`, keyed by parameter name, to a BoundCall."""
    signature = operation.signature
    # Shape inference finds nothing where it needs a computed value, but indexing needs the rank.
    shape: PartialShape = (None,) if operation.name == "RANGE" else None
    if operation.name == "RESHAPE" and _has_open_dimensions(given["shape"]):
        if isinstance(given["input"], Symbol):
            given = {**given, **reshape_arguments(given["input"], given["shape"])}
        shape = tuple(n if isinstance(n, int) and n > 0 else None for n in given["shape"])
    values = [
        (entry, [_packed(value) for value in _as_list(entry, given.get(entry.name))])
        for entry in signature.inputs
    ]
    # A tensor selects the variant, or else a NumPy scalar. Numbers and lists adopt its type.
    peers = [v for entry, listed in values if entry.type is signature.lead.type for v in listed]
    lead = signature.variants[0]
    if peers:
        with error_context(signature.lead.name):
            typed = min(peers, key=lambda value: (is_literal(value), isinstance(value, np.generic)))
            leader = _convert_argument(typed, signature.variants)
            lead = leader.type if isinstance(leader, Symbol) else leader.operand.type

    tensors = {}
    for entry, listed in values:
        with error_context(entry.name):
            allowed = allowed_types(entry.type, lead)
            tensors[entry.name] = [_convert_argument(value, allowed) for value in listed]
    spec = OutputSpec(
        *(None if key in signature.parameters else given.get(key) for key in OutputSpec._fields)
    )
    hash(spec)  # Raises TypeError for an array-valued scale while the caller can report it.
    return BoundCall(operation, tensors, signature.parse_options(given), spec, shape)


def _as_list(parameter: Input, value: Any) -> Sequence[Any]:
    if parameter.at_least is None or value is None:
        return [] if value is None else [value]
    if not isinstance(value, list | tuple):
        raise ModelError(f"{parameter.name} must be a list, but is a {type(value).__name__}")
    return value


def _has_open_dimensions(shape: Any) -> bool:
    return isinstance(shape, list | tuple) and any(isinstance(n, Symbol | None) for n in shape)


def _packed(value: Any) -> Any:
    """Turns a list that holds Symbols, such as a shape with open dimensions, into one Symbol."""
    for item in value if isinstance(value, list | tuple) else ():
        if isinstance(item, Symbol):
            return item.model._add("PACK", axis=0, inputs=value)
    return value


def _convert_argument(value: Any, allowed: Sequence[OperandType]) -> Argument:
    """Converts one argument, casting literals and integer indices to an `allowed` type."""
    if isinstance(value, Symbol):
        return value
    if hasattr(value.__class__, "graph"):  # A Model, whose module imports this one.
        return ConstantArg(Operand(OperandType.MODEL, (), subgraph=value.graph), None)
    if isinstance(value, Quantized):
        array = as_value(value.values)
        return ConstantArg(_symmetric_if_required(quantized_operand(value, array), allowed), array)
    array = as_value(value)
    scalars = [t for t in allowed if not t.is_tensor and array.ndim == 0 and t.dtype.kind != "O"]
    choices = scalars or [t for t in allowed if t.is_tensor]
    # As in NumPy, indices may have any integer dtype.
    is_index = choices[:1] == [OperandType.TENSOR_INT32] and array.dtype.kind in "iu"
    is_allowed = any(choice.dtype == array.dtype for choice in choices)
    adapts = is_index or isinstance(value, np.generic)
    if choices and (is_literal(value) or (adapts and not is_allowed)):
        if choices[0].is_quantized:
            raise ModelError("it needs a scale, as in nnrt.Quantized(values, scale, zero_point)")
        same_kind = [t for t in scalars if t.dtype.kind == array.dtype.kind]
        array = cast(array, (same_kind or choices)[0].dtype)
    type = next((t for t in scalars if t.dtype == array.dtype), None)
    type = tensor_type(array.dtype) if type is None else type
    return ConstantArg(Operand(type, array.shape), array)


def _symmetric_if_required(operand: Operand, allowed: Sequence[OperandType]) -> Operand:
    """Retypes int8 with zero point 0 as QUANT8_SYMM if the asymmetric type is not allowed."""
    signed, symmetric = OperandType.TENSOR_QUANT8_ASYMM_SIGNED, OperandType.TENSOR_QUANT8_SYMM
    is_ambiguous = operand.type is signed and operand.zero_point == 0
    if is_ambiguous and symmetric in allowed and signed not in allowed:
        return replace(operand, type=symmetric)
    return operand
