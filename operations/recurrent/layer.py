"""Runs floating-point cells over a sequence. Implements the six RNN and LSTM operations."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np

from nnrt.plugin import KERNELS, Array, Call, Operation, Recorder, Shape, Tensor, View, require

from ..common.float_conversion import from_float32
from ..hybrid.activations import RULES
from .cell import GATES, Cell, check_shape
from .float_reference import rounded_input, run_cell
from .matrices import float_gemm, float_matrix, pack_floats
from .operands import ACTIVATIONS

ReadCell = Callable[[Call, str], Cell]


class Direction(NamedTuple):
    """One forward or backward pass of a cell over its input sequences."""

    cell: Cell
    inputs: Sequence[Tensor]
    reverse: bool = False


class RecurrentLayer:
    """An RNN or LSTM call as one or two directions. An input of rank 2 is a single time step.

    The outputs are the sequences and then, if requested, each direction's final states. A
    single-step operation lists its states first, and LSTM has a scratch buffer before those.
    """

    def __init__(self, op: Call, read_cell: ReadCell) -> None:
        self._op = op
        self._is_step = op.input.rank == 2
        self._is_time_major = self._is_step or op.time_major
        dims: Shape = (1, *op.input.shape) if self._is_step else op.input.shape
        self._steps = dims[0 if self._is_time_major else 1]
        self._batches = dims[1 if self._is_time_major else 0]
        is_bidirectional = hasattr(op, "merge_outputs")
        if is_bidirectional:
            self._directions = _both_directions(op, read_cell)
        else:
            self._directions = [Direction(read_cell(op, ""), [op.input])]
        self._is_merged = is_bidirectional and op.merge_outputs
        self._num_sequences = 1 if self._is_merged else len(self._directions)
        cell = self._directions[0].cell
        self._scratch = [(self._batches, cell.channels)] if self._is_step and cell.is_lstm else []

    def _ordered(self, scratch: list[Any], sequences: list[Any], states: list[Any]) -> list[Any]:
        """Concatenates the three groups of outputs in the order of the operation's signature."""
        return [*scratch, *states, *sequences] if self._is_step else [*sequences, *states]

    def prepare(self) -> list[Shape]:
        """Checks the cells and the output count. Returns the sequence and final state shapes."""
        for direction in self._directions:
            direction.cell.check_shapes(self._batches, direction.inputs)
        cells = [direction.cell for direction in self._directions]
        widths = [cell.output_size for cell in cells]
        rows = self._op.input.shape[:-1]
        sequences = [(*rows, width) for width in ([sum(widths)] if self._is_merged else widths)]
        states = [shape for cell in cells for shape in cell.state_shapes(self._batches)]
        shapes = self._ordered(self._scratch, sequences, states)
        count = len(self._op.outputs)
        require(
            count in (len(sequences), len(shapes)),
            f"takes {len(sequences)} or {len(shapes)} outputs when merge_outputs is "
            f"{self._is_merged}, but got {count}",
        )
        return shapes

    def reference(self) -> list[Array]:
        """Runs each direction step by step in NumPy, and concatenates merged outputs."""
        sequences, states = [], []
        for direction in self._directions:
            sequence, last = self._run_in_numpy(direction)
            sequences.append(sequence)
            states += last
        if self._is_merged:
            sequences = [np.concatenate(sequences, axis=-1)]
        return self._ordered([np.zeros(shape) for shape in self._scratch], sequences, states)

    def _run_in_numpy(self, direction: Direction) -> tuple[Array, list[Array]]:
        def time_major(values: Array) -> Array:
            if self._is_step:
                return values[None]
            return values if self._is_time_major else values.swapaxes(0, 1)

        cell = direction.cell
        inputs = [
            time_major(rounded_input(x, self._op.input_quantization)) for x in direction.inputs
        ]
        states = [
            state.real if state else np.zeros(shape)
            for state, shape in zip(cell.states, cell.state_shapes(self._batches), strict=True)
        ]
        sequence = np.empty((*self._op.input.shape[:-1], cell.output_size))
        for time in range(self._steps)[:: -1 if direction.reverse else 1]:
            states = run_cell(self._op, cell, [values[time] for values in inputs], states)
            time_major(sequence)[time] = states[0]
        return sequence, states

    def record(self, rec: Recorder) -> None:
        """Launches, per direction, one GEMM over all time steps and the recurrent kernel."""
        with ExitStack() as stores:
            views = [stores.enter_context(from_float32(rec, output)) for output in self._op.outputs]
            if self._scratch:
                rec.copy(rec.constant(0, np.float32), views.pop(0))
            if self._is_step:
                views.insert(0, views.pop())
            sequences, states = views[: self._num_sequences], iter(views[self._num_sequences :])
            if self._is_merged:
                (merged,), split = sequences, self._directions[0].cell.output_size
                sequences = [merged.along(2, 0, split), merged.along(2, split, merged.shape[2])]
            for direction, sequence in zip(self._directions, sequences, strict=True):
                shapes = direction.cell.state_shapes(self._batches)
                last = [next(states, rec.temporary(shape, np.float32)) for shape in shapes]
                self._launch(rec, direction, sequence, last)

    def _launch(
        self, rec: Recorder, direction: Direction, output: View, states: list[View]
    ) -> None:
        op, cell = self._op, direction.cell
        gates = cell.gates.values()
        weights = [gate.input_weights for gate in gates]
        arguments = {
            "input_sums": float_gemm(rec, direction.inputs, weights, op.input_quantization),
            "weights": pack_floats(rec, [gate.recurrent_weights for gate in gates]),
            "first_state": float_matrix(rec, cell.states[0]),
            "state": states[0],
            "output": output,
            "steps": self._steps,
            "batches": self._batches,
            "gates": len(gates),
            "units": cell.units,
            "output_size": cell.output_size,
            "output_stride": output.strides[-2],
            "is_time_major": self._is_time_major,
            "is_reversed": direction.reverse,
            "activation": ACTIVATIONS.index(op.activation),
            "input_quantization": RULES.index(op.input_quantization),
        }
        if not cell.is_lstm:
            rec.launch("rnn", sequence=arguments, gate=_gate_arguments(rec, cell, "output"))
            return
        rec.launch(
            "lstm",
            sequence=arguments,
            **{f"{name}_gate": _gate_arguments(rec, cell, name) for name in GATES},
            first_cell_state=float_matrix(rec, cell.states[1]),
            cell_state=states[1],
            projection=cell.projection
            and pack_floats(rec, [cell.projection], cell.projection_bias),
            cell_clip=op.cell_clip or math.inf,
            projection_clip=op.projection_clip or math.inf,
        )


def _gate_arguments(rec: Recorder, cell: Cell, name: str) -> dict[str, Any]:
    gate = cell.gates.get(name)
    parts = ("peephole", "norm", "bias")
    vectors = {part: float_matrix(rec, getattr(gate, part, None)) for part in parts}
    return {"column": list(cell.gates).index(name) * cell.units if gate else 0, **vectors}


def _both_directions(op: Call, read_cell: ReadCell) -> list[Direction]:
    """The forward and backward passes of a bidirectional operation.

    With auxiliary weights, `aux_input` feeds both cells (NNAPI's cross-linking). Without them, it
    replaces the input of the backward cell (parallel linking).
    """
    fw, bw = read_cell(op, "fw_"), read_cell(op, "bw_")
    aux = op.aux_input
    # An empty aux_input counts as omitted, unless it is a sequence with zero steps or batches.
    if aux is not None and (aux.shape[2] if aux.rank == 3 else aux.size) == 0:
        aux = None
    if aux is not None:
        axes = ("steps", "batches") if op.time_major else ("batches", "steps")
        rows = dict(zip(axes, op.input.shape, strict=False))
        check_shape(aux, **rows, aux_input_size=aux.shape[-1] if aux.rank else 1)
    gates = fw.gates["output"], bw.gates["output"]
    linked = [gate.aux_weights for gate in gates if gate.aux_weights]
    if not linked:
        return [Direction(fw, [op.input]), Direction(bw, [aux or op.input], reverse=True)]
    require(aux, f"{linked[0].name} is given, so aux_input must be too")
    require(len(linked) == 2, f"{linked[0].name} is given, so the other direction's must be too")
    return [Direction(fw, [op.input, aux]), Direction(bw, [op.input, aux], reverse=True)]


def implement_recurrent(operation: Operation, read_cell: ReadCell) -> None:
    """Attaches the prepare, reference and record hooks. `read_cell(op, prefix)` returns a Cell."""

    @operation.prepare
    def prepare(op: Call) -> Any:
        """Output has the input's steps and batches, and the units. A state is [batches, units]."""
        return RecurrentLayer(op, read_cell).prepare()

    operation.execute("reference")(lambda op: RecurrentLayer(op, read_cell).reference())
    operation.execute(KERNELS)(lambda op, rec: RecurrentLayer(op, read_cell).record(rec))
