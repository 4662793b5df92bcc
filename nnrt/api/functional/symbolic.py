"""Symbolic calls: adds a call of `nnrt.ops` to a model as a node."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ...ir.builder import checked_constant
from ...ir.call import Call
from ...ir.operand import Operand
from ...ir.outputs import output_operands
from ..symbol import Symbol
from .binding import Argument, BoundCall

if TYPE_CHECKING:
    from ..model import Model


def add_to_model(model: Model, bound: BoundCall) -> list[Symbol]:
    """Adds a node for `bound` to `model`, with arrays as constants, and returns its outputs."""
    builder = model._mutable_builder()

    def index_of(argument: Argument) -> int:
        if isinstance(argument, Symbol):
            return argument.index
        if argument.value is None:
            return builder.add(argument.operand)
        return builder.add(checked_constant(argument.operand, argument.value))

    inputs: dict[str, int | tuple[int, ...] | None] = {}
    for entry in bound.operation.signature.inputs:
        indices = tuple(index_of(argument) for argument in bound.tensors[entry.name])
        inputs[entry.name] = next(iter(indices), None) if entry.at_least is None else indices

    def results(call: Call) -> Sequence[Operand]:
        operands = output_operands(bound.operation, bound.spec, call)
        return operands if bound.shape is None else [replace(operands[0], shape=bound.shape)]

    outputs = builder.add_named(bound.operation, inputs, bound.options, results)
    return [Symbol(model, index) for index in outputs]
