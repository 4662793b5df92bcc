"""The executor: runs a graph segment by segment, and records a plan where none fits the shapes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ..base.errors import Error, ModelError, error_context
from ..base.limits import MEMORY
from ..ir.graph import Graph
from ..plan.backend import Backend, Plan
from ..plan.constants import Constants
from ..plan.settings import Settings
from ..tensor.arrays import plain
from ..tensor.device_array import Value
from ..tensor.shapes import Shape, format_shape, shapes_agree
from ..tensor.types import Array
from .native_executor import NativeExecutor, native_executor
from .recording import Recording
from .segments import HostScope, NativeSegment, Profile, Values, run_on_host, transferred

PLANS_PER_SEGMENT = 16
_MIN_PREPACKED_BYTES = 32 << 20
_GUESSED_LENGTH = 224  # For a dynamic dimension other than the batch, which is guessed to be 1.


class Executor:
    """Runs one graph. `shared` lets all uses of a subgraph share one executor.

    `replay` is the fast path, which does no work in Python. It checks its inputs natively, and
    returns None if no plan fits them or the graph has a node that only Python can run. `extends`
    maps an operand to the input whose bytes it begins with, for state that grows in place.

    The cache of segments takes no lock, which a fork could leave held. At worst two threads record
    the same segment.
    """

    def __init__(
        self,
        graph: Graph,
        settings: Settings,
        shared: dict[Graph, Executor] | None = None,
        extends: Mapping[int, int] | None = None,
    ) -> None:
        self._graph = graph
        self._settings = settings
        self._extends = extends or {}
        self._constants = {
            name: Constants(device, settings) for name, device in settings.recorders.items()
        }
        self._segments: dict[int, tuple[NativeSegment, ...]] = {}  # By position, oldest first.
        shared = {} if shared is None else shared
        for subgraph in graph.subgraphs:
            if subgraph not in shared:
                shared[subgraph] = Executor(subgraph, settings, shared)
        self._subgraphs = {subgraph: shared[subgraph] for subgraph in graph.subgraphs}
        self._produced = {index for node in graph.nodes for index in node.outputs}
        self._devices: list[str] = []  # For each node, the device whose execute it uses.
        self._executes: list[Callable[..., Any]] = []
        for node in graph.nodes:
            with error_context(str(node)):
                variant = node.operation.signature.lead_of(node, graph.operands).type
                device, execute = node.operation.execute_for(settings.backend.name, variant)
            self._devices.append(device)
            self._executes.append(execute)
        backend = settings.backend
        self._is_on_device = self._devices[:1] == [backend.name] and not backend.uses_host_memory
        self._whole_plans: dict[object, tuple[Plan, list[int]] | None] = {}  # By input shapes.
        inner = {subgraph: each.native for subgraph, each in self._subgraphs.items()}
        self.native: NativeExecutor | None = native_executor(
            graph, settings, self._devices, inner, self._record_for_native
        )
        self.replay: Callable[[tuple[Any, ...]], list[Array] | None] = (
            self.native.handle.replayer(None) if self.native else lambda arrays: None
        )

    def warm_up(self, state: Sequence[Array] = ()) -> None:
        """Records the first segment before any run. `state` has the values of the last inputs.

        With dynamic dimensions that takes a guess, which pays only if there are many weights to
        prepack: they serve every later plan.
        """
        graph = self._graph
        shapes: dict[int, Any] = {index: graph.operands[index].shape for index in graph.inputs}
        if None in shapes.values() or not graph.nodes or self._devices[0] not in self._constants:
            return
        if not any(None in shape for shape in shapes.values()):
            self._record(0, shapes, None, is_symbolic=False)
            return
        weights = sum(each.value.nbytes for each in graph.operands if each.value is not None)
        if weights >= _MIN_PREPACKED_BYTES and "symbolic_shapes" in self._settings.passes:
            for index, shape in shapes.items():
                guesses = [1, *[_GUESSED_LENGTH] * len(shape)]
                shapes[index] = tuple(
                    y if x is None else x for x, y in zip(shape, guesses, strict=False)
                )
            shapes.update(zip(graph.inputs[::-1], (x.shape for x in state[::-1]), strict=False))
            with suppress(Error):
                self._record(0, shapes, None, is_symbolic=True)

    def run(self, inputs: Sequence[Value | None], profile: Profile | None = None) -> list[Any]:
        """Runs the graph on contiguous arrays that have been checked against its inputs."""
        if self.native and profile is None:
            outputs = self.native.handle.run(tuple(inputs), None)
            if outputs is not None:
                return outputs
        if profile is None and self._is_on_device and (whole := self._whole_plan(inputs)):
            plan, order = whole
            return plan.run(tuple([inputs[at] for at in order])) or []
        return self.run_in_python(inputs, profile)

    def _whole_plan(self, inputs: Sequence[Value | None]) -> tuple[Plan, list[int]] | None:
        """The plan that runs the whole graph on inputs of these shapes, and those it reads."""
        key = tuple([None if value is None else value.shape for value in inputs])
        if key in (known := self._whole_plans):
            return known[key]
        segment, registers = self.segment_at(0, dict(zip(self._graph.inputs, inputs, strict=True)))
        found = None
        if self._is_whole(segment) and not segment.program.shapes.read_inputs:
            order = [self._graph.inputs.index(index) for index in segment.inputs]
            found = segment.plan_for(registers)[1], order
        self._whole_plans = dict([*self._whole_plans.items(), (key, found)][-PLANS_PER_SEGMENT:])
        return found

    def run_in_python(
        self, inputs: Sequence[Value | None], profile: Profile | None = None
    ) -> list[Any]:
        """As `run`, with Python between the segments. Any invalid input raises its error here."""
        graph = self._graph
        values: Values = dict(zip(graph.inputs, inputs, strict=True))
        position = 0
        while position < len(graph.nodes):
            if self._devices[position] in self._constants:
                position = self._run_segment(position, values, profile)
            else:
                node = graph.nodes[position]
                scope = HostScope(graph, node, values, self._run_subgraph, self._settings, profile)
                run_on_host(self._executes[position], scope, self._live_bytes(values))
                position += 1
            values = {i: v for i, v in values.items() if graph.last_use.get(i, -1) >= position}
            if profile is not None:
                profile.segments += 1
        if profile is not None and self._constants:
            profile.instruction_set = self._settings.backend.instruction_set
        return self._outputs(values)

    def run_into(self, inputs: Sequence[Value], outputs: tuple[Value, ...]) -> bool:
        """Writes straight into `outputs` if one plan covers the graph. Returns whether it did."""
        backend = self._settings.backend
        if self._devices[0] != backend.name or not backend.records_launches:
            return False
        values: Values = dict(zip(self._graph.inputs, inputs, strict=True))
        segment, registers = self.segment_at(0, values)
        held = tuple(backend.to_device(inputs[self._graph.inputs.index(i)]) for i in segment.inputs)
        return (
            self._is_whole(segment)
            and segment.plan_for(registers)[1].run(held, outputs) is not None
        )

    def segment_at(self, position: int, values: Values) -> tuple[NativeSegment, Sequence[int]]:
        """The segment from `position` on that fits `values`, and its shape program's results."""
        for segment in self._segments.get(position, ()):
            if (registers := segment.bind(values)) is not None:
                return segment, registers
        shapes = {index: None if value is None else value.shape for index, value in values.items()}
        is_symbolic = "symbolic_shapes" in self._settings.passes
        recorded = self._record(position, shapes, values, is_symbolic)
        if recorded is None:
            raise ModelError(f"{self._graph.nodes[position]}: it needs the value of its own output")
        return recorded, recorded.program.shapes.examples

    def _run_segment(self, position: int, values: Values, profile: Profile | None) -> int:
        segment, registers = self.segment_at(position, values)
        host_bytes = segment.plan_for(registers)[1].memory(registers)[1]
        MEMORY.check(self._live_bytes(values) + host_bytes, "the run needs")
        given, backend = (
            {index: values[index] for index in segment.inputs},
            self._backend_at(position),
        )
        for index, value in given.items():
            if value is not None and isinstance(value, np.ndarray) != backend.uses_host_memory:
                consumer = next(
                    node for node in self._graph.nodes[position:] if index in node.reads
                )
                given[index] = transferred(value, backend.to_device, consumer, profile)
        values.update(segment.run(given, registers, profile))
        return segment.end

    def _live_bytes(self, values: Values) -> int:
        results = (value for index, value in values.items() if index in self._produced)
        return sum(value.nbytes for value in results if isinstance(value, np.ndarray))

    def _backend_at(self, position: int) -> Backend:
        return self._settings.recorders[self._devices[position]]

    def _record_for_native(self, position: int, values: Values) -> None:
        self.segment_at(position, values)
        self._publish(position)  # Another thread may have published an older list meanwhile.

    def _record(
        self,
        position: int,
        shapes: Mapping[int, Shape | None],
        values: Values | None,
        is_symbolic: bool,
    ) -> NativeSegment | None:
        """Records, links and caches the segment from `position` on, if it can cover any node."""
        places = self._devices
        others = (at for at in range(position, len(places)) if places[at] != places[position])
        executes = self._executes[: next(others, len(places))]
        constants = self._constants[places[position]]
        recording = Recording(self._graph, constants, shapes, values, is_symbolic)
        try:
            end = recording.record(position, executes)
            # Before a run, a node that needs an input's value ends the segment too soon.
            stops_early = values is None and any(
                shapes.keys() & x.reads for x in self._graph.nodes[end : end + 1]
            )
            if end == position or stops_early:
                return None
            segment = recording.link(end, self._extends)
            plan = segment.plan_for(recording.env.examples)[1]
            MEMORY.check(plan.memory(recording.env.examples)[1], "the run needs")
        except Exception as error:
            if recording.env.is_static:
                raise
            # Either the shapes are invalid, or a plugin needs real ints. Static shapes tell which.
            reason = str(error)
        else:
            self._segments[position] = (*self._segments.get(position, ()), segment)[
                -PLANS_PER_SEGMENT:
            ]
            self._publish(position)
            return segment
        finally:
            recording.env.close()
        static = self._record(position, shapes, values, is_symbolic=False)
        if static is not None:
            static.static_reason = reason
        return static

    def _publish(self, position: int) -> None:
        if self.native:
            segments = self._segments[position]
            self.native.publish(
                position, [(x, position == 0 and self._is_whole(x)) for x in segments]
            )

    def _is_whole(self, segment: NativeSegment) -> bool:
        graph = self._graph
        reaches_end = segment.end == len(graph.nodes) and not segment.trimmed
        return reaches_end and tuple(segment.outputs) == graph.outputs

    def _outputs(self, values: Values) -> list[Value]:
        """The graph outputs. Inputs, constants and repeats are copied, as the caller owns each."""
        outputs, seen = [], set()
        for index in self._graph.outputs:
            operand = self._graph.operands[index]
            value = values.get(index, operand.value)
            if value is None:
                raise ModelError(f"operand {index} is an output of the model, but is omitted")
            if not shapes_agree(operand.shape, value.shape):
                raise ModelError(
                    f"operand {index} is declared as {format_shape(operand.shape)}, "
                    f"but comes to {format_shape(value.shape)}"
                )
            outputs.append(value if index in self._produced and index not in seen else value.copy())
            seen.add(index)
        return outputs

    def _run_subgraph(self, graph: Graph, inputs: Sequence[Value]) -> list[Any]:
        executor = self._subgraphs[graph]
        outputs = executor.replay(tuple(inputs))
        if outputs is not None:
            return outputs
        for position, (index, array) in enumerate(zip(graph.inputs, inputs, strict=True)):
            operand = graph.operands[index]
            if array.dtype != operand.dtype or not shapes_agree(operand.shape, array.shape):
                raise ModelError(
                    f"a subgraph's input {position} is {operand}, "
                    f"but got {array.dtype} {format_shape(array.shape)}"
                )
        return executor.run([plain(array) for array in inputs])
