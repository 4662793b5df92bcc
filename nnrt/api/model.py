"""Model, the graph-building API (NNAPI style or through `nnrt.ops`), and `load`."""

from __future__ import annotations

import dataclasses
import functools
import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import formats
from ..backends import REFERENCE
from ..base.errors import ModelError, error_context
from ..formats.metadata import Metadata
from ..ir import registry
from ..ir.arithmetic import Arithmetic
from ..ir.builder import GraphBuilder, checked_constant
from ..ir.graph import Graph, NamedGraph
from ..ir.operand import Operand, make_operand
from ..tensor.shapes import PartialShape
from ..tensor.types import OperandType, named_type, tensor_type
from .compiled import CompiledModel, evaluate_constants
from .functional.binding import bind_call
from .functional.symbolic import add_to_model
from .settings import make_settings
from .stateful import StatefulModel
from .symbol import Symbol


class Model:
    """A graph of operations, mutable until it is finished, compiled or saved.

    Build a model with `input`, the functions of `nnrt.ops` and `output`, or in NNAPI's style with
    `add_operand`, `set_operand_value`, `add_operation` and `identify_inputs_and_outputs`. Then call
    `compile` to run it. Invalid operands and operations raise ModelError.
    """

    def __init__(self) -> None:
        self._builder = GraphBuilder()
        self._input_names: list[str] = []
        self._outputs: dict[str, int] = {}
        self._relaxed = False
        self._metadata = Metadata()
        self._graph: Graph | None = None

    @classmethod
    def from_graph(
        cls, graph: Graph, inputs: Sequence[str], outputs: Sequence[str], like: Model | None = None
    ) -> Model:
        """Creates a finished model from a Graph, such as an edited copy of `model.graph`.

        The graph is validated and topologically sorted, and its shapes are inferred. `inputs` and
        `outputs` give a unique name to each of the graph's inputs and outputs. The model gets
        the metadata of `like`, without that file's other signatures.
        """
        builder = GraphBuilder()
        builder.operands = list(graph.operands)
        builder.inputs = dict.fromkeys(graph.inputs)
        builder.states = list(graph.states)
        for node in graph.nodes:
            builder.add_node(node)
        metadata = None if like is None else dataclasses.replace(like.metadata, _others={})
        return cls._of_graph(builder.build(graph.outputs, graph.relaxed), inputs, outputs, metadata)

    @classmethod
    def _of_graph(
        cls,
        graph: Graph,
        inputs: Sequence[str],
        outputs: Sequence[str],
        metadata: Metadata | None = None,
    ) -> Model:
        """Like `from_graph`, but skips validation, for a graph fresh from a GraphBuilder."""
        counts = len(graph.inputs), len(graph.outputs)
        if counts != (len(inputs), len(outputs)) or counts != (len(set(inputs)), len(set(outputs))):
            raise ModelError("each input and each output needs a name of its own")
        model = cls()
        model._graph, model._metadata = graph, metadata or Metadata()
        model._builder.operands = list(graph.operands)
        model._builder.inputs = dict.fromkeys(graph.inputs)
        model._input_names = list(inputs)
        model._outputs = dict(zip(outputs, graph.outputs, strict=True))
        return model

    @property
    def inputs(self) -> list[Operand]:
        """The input Operands, each with `name`, `type`, `dtype`, `shape`, `scale`, `zero_point`."""
        return self._named_operands(zip(self._input_names, self._builder.inputs, strict=True))

    @property
    def outputs(self) -> list[Operand]:
        """The output Operands, in the order in which `CompiledModel.run` returns their values."""
        return self._named_operands(self._outputs.items())

    @property
    def metadata(self) -> Metadata:
        """The metadata and the packed files of the file that the model was loaded from."""
        return self._metadata

    @property
    def graph(self) -> Graph:
        """The model's immutable Graph. Accessing this property finishes the model."""
        if self._graph is None:
            self._graph = self._builder.build(list(self._outputs.values()), self._relaxed)
        for file in self._graph._mapped_files:
            file.check()
        return self._graph

    def input(
        self,
        name: str,
        shape: Sequence[int | None] | None,
        dtype: DTypeLike | OperandType = "float32",
        *,
        scale: float = 0.0,
        zero_point: int = 0,
    ) -> Symbol:
        """Adds a named input and returns its Symbol.

        None in `shape` marks a dynamic dimension, and `shape=None` an unknown rank. An 8-bit or
        16-bit integer `dtype` with a nonzero `scale` makes the input quantized.
        """
        self._check_name(name, self._input_names, "input")
        with error_context(f"input {name!r}"):
            type = tensor_type(dtype, quantized=bool(scale))
            return self._add_input(make_operand(type, shape, scale, zero_point, name=name))

    def output(self, name: str, tensor: Symbol) -> None:
        """Marks `tensor` as the model's next output, under a unique `name`."""
        self._check_name(name, self._outputs, "output")
        if not isinstance(tensor, Symbol) or tensor.model is not self:
            raise ModelError(f"output {name!r} must be a tensor of this model, but is {tensor!r}")
        self._outputs[name] = tensor.index

    def add_operand(
        self,
        type: OperandType | str | int,
        shape: Sequence[int] = (),
        scale: float = 0.0,
        zero_point: int = 0,
        channel_quant: tuple[int, ArrayLike] | None = None,
    ) -> int:
        """Adds an operand and returns its index, like NNAPI's ANeuralNetworksModel_addOperand.

        `type` is an OperandType, its name or its code. As in NNAPI, a dimension of 0 is dynamic,
        and a tensor of shape () has unknown rank. `channel_quant` is (axis, scales), for
        TENSOR_QUANT8_SYMM_PER_CHANNEL.
        """
        builder = self._mutable_builder()
        with error_context(f"operand {len(builder.operands)}"):
            dims = [size or None for size in shape] if np.iterable(shape) else shape
            operand = make_operand(named_type(type), dims or None, scale, zero_point, channel_quant)
        return builder.add(operand)

    def set_operand_value(self, index: int, value: ArrayLike | Model | None) -> None:
        """Makes operand `index` a constant that holds a copy of `value`.

        None omits an optional operand. The value of a MODEL operand is a Model, which this call
        finishes.
        """
        operands = self._mutable_builder().operands
        (index,) = self._indices([index], "set_operand_value")
        operand = operands[index]
        with error_context(f"operand {index} ({operand.type})"):
            if value is None:
                operands[index] = replace(operand, value=None, subgraph=None, omitted=True)
            elif isinstance(value, Model) != (operand.type is OperandType.MODEL):
                raise ModelError(f"a {type(value).__name__} cannot be its value")
            elif value is self:
                raise ModelError("a model cannot refer to itself")
            elif isinstance(value, Model):
                operands[index] = replace(operand, subgraph=value.graph, omitted=False)
            else:
                operands[index] = checked_constant(operand, value)

    def add_operation(self, type: object, inputs: Sequence[int], outputs: Sequence[int]) -> None:
        """Adds an operation, like NNAPI's ANeuralNetworksModel_addOperation.

        `type` is the operation's name, an enum member of that name, or its NNAPI code. `inputs`
        and `outputs` are operand indices in NNAPI's order. Operations may be added in any order.
        """
        builder, operation = self._mutable_builder(), registry.lookup(type)
        builder.add_positional(
            operation, self._indices(inputs, operation.name), self._indices(outputs, operation.name)
        )

    def identify_inputs_and_outputs(self, inputs: Sequence[int], outputs: Sequence[int]) -> None:
        """Sets the model's inputs and outputs by operand index, replacing any earlier ones.

        Outputs are named output_0, output_1, ..., and unnamed inputs input_0, input_1, ...
        """
        builder = self._mutable_builder()
        inputs = self._indices(inputs, "the model's inputs")
        outputs = self._indices(outputs, "the model's outputs")
        seen: set[int] = set()
        for index in (*inputs, *outputs):
            if index in seen:
                raise ModelError(f"operand {index} is listed twice among the inputs and outputs")
            if builder.operands[index].type is OperandType.MODEL:
                raise ModelError(f"operand {index} is a MODEL, which cannot be an input or output")
            seen.add(index)
        builder.inputs = dict.fromkeys(inputs)
        self._input_names = [builder.operands[i].name or f"input_{n}" for n, i in enumerate(inputs)]
        self._outputs = {f"output_{n}": index for n, index in enumerate(outputs)}

    def relax_float32_to_float16(self, allow: bool = True) -> None:
        """Allows float32 operations to use float16's range and precision.

        The flag is saved with the model, but no device makes use of it.
        """
        self._mutable_builder()
        self._relaxed = allow

    def finish(self) -> None:
        """Validates the model and makes it immutable. `compile` and `save` do this implicitly."""
        _ = self.graph

    def compile(
        self,
        device: str = "cpu",
        *,
        threads: int | None = None,
        loop_timeout: float = 2.0,
        rewrites: bool | Iterable[str] = True,
        carry_state: bool | str | Mapping[str, str] = False,
        arithmetic: str | Arithmetic | None = None,
    ) -> CompiledModel:
        """Finishes the model and compiles it for a device.

        Args:
            device: "cpu", "cuda", or "reference" for the NumPy definition of each operation.
            threads: Threads per run, from 1 to 256. Defaults to NNRT_THREADS, or else to the number
                of processors available to the process.
            loop_timeout: The time limit of each WHILE loop, in seconds.
            rewrites: True enables all optimization passes, and False runs the graph as written.
                A list of names from `nnrt.plugin.pass_names()` enables only those passes.
            carry_state: True makes a loaded model's variables keep their values between runs. A
                dict from output names to input names also feeds those outputs to the next run, and
                "kv_cache" pairs `present.*` with `past_key_values.*`.
            arithmetic: The runtime whose bytes quantized operations give, such as "tflite-micro" or
                "xnnpack". By default they follow the rule of the model's file. The result's
                `inexact` lists the operations that may still differ from that runtime.
        """
        settings = make_settings(device, threads, loop_timeout, rewrites, arithmetic)
        if carry_state:
            return StatefulModel(self, settings, carry_state)
        return CompiledModel(self, settings)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Finishes the model and writes it atomically, in the format given by the path's suffix."""
        formats.write(self._named_graph, path)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (formats.encode(self._named_graph, ".nnrt"),)

    @property
    def _named_graph(self) -> NamedGraph:
        return NamedGraph(self.graph, self._input_names, list(self._outputs), self._metadata)

    def _add_input(self, operand: Operand) -> Symbol:
        index = self._mutable_builder().add_input(operand)
        self._input_names.append(operand.name)
        return Symbol(self, index)

    def _add(self, operation: str, known_shape: PartialShape = None, **arguments: Any) -> Symbol:
        """Adds an operation with one output, as its function in `nnrt.ops` does."""
        with error_context(operation):
            bound = bind_call(registry.lookup(operation), arguments)
        assert bound.model is self
        return add_to_model(self, replace(bound, shape=known_shape or bound.shape))[0]

    def _name_result(self, index: int, name: str) -> None:
        operands = self._mutable_builder().operands
        if not isinstance(name, str):
            raise ModelError(f"a tensor's name must be a string, but is {name!r}")
        if index in self._builder.inputs:
            raise ModelError(f"the input {operands[index].name!r} cannot be renamed")
        operands[index] = replace(operands[index], name=name)

    def _mutable_builder(self) -> GraphBuilder:
        """Returns the graph builder, or raises ModelError if the model is finished."""
        if self._graph is not None:
            raise ModelError("the model is finished, and can no longer be changed")
        return self._builder

    def _check_name(self, name: str, taken: Iterable[str], kind: str) -> None:
        self._mutable_builder()
        if not isinstance(name, str):
            raise ModelError(f"an {kind}'s name must be a string, but is {name!r}")
        if name in taken:
            raise ModelError(f"the model has an {kind} named {name!r} already")

    def _indices(self, given: Sequence[int], context: str) -> list[int]:
        try:
            indices = [operator.index(index) for index in given]
        except TypeError:
            raise ModelError(f"{context}: expected operand indices, but got {given!r}") from None
        count = len(self._builder.operands)
        for index in indices:
            if not 0 <= index < count:
                raise ModelError(f"{context}: there is no operand {index}; the model has {count}")
        return indices

    def _named_operands(self, entries: Iterable[tuple[str, int]]) -> list[Operand]:
        return [replace(self._builder.operands[index], name=name) for name, index in entries]


def load(
    path: str | os.PathLike[str],
    *,
    signature: str | None = None,
    shapes: Mapping[str, Sequence[int | None]] | None = None,
) -> Model:
    """Loads a `.tflite`, `.onnx` or `.nnrt` file as a finished Model.

    The format is detected from the file's contents. `signature` selects a TFLite SignatureDef,
    which then also names the inputs and outputs. `shapes` replaces the shapes of the inputs that it
    names, with None for a dynamic dimension. A missing or corrupt file raises FileError.
    """
    reference = make_settings(REFERENCE, threads=1, loop_timeout=2.0, rewrites=False)
    evaluate = functools.partial(evaluate_constants, reference)
    contents = formats.read(path, signature, {} if shapes is None else shapes, evaluate)
    for file in contents.graph._mapped_files:
        file.release()
    with error_context(str(path)):
        return Model._of_graph(*contents)


def _unpickle(data: bytes) -> Model:
    return Model._of_graph(*formats.decode_nnrt(data))
