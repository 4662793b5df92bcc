"""UNIDIRECTIONAL_SEQUENCE_GRU: the gated recurrent unit (Cho et al., 2014), as PyTorch has it."""

import numpy as np

from nnrt.plugin import (
    FLOATS,
    KERNELS,
    Array,
    Call,
    Input,
    Output,
    Recorder,
    Shape,
    register,
    require,
)

from ..common.float_conversion import from_float32
from .cell import check_shape
from .float_reference import ACTIVATION_FUNCTIONS
from .matrices import float_gemm, float_matrix, pack_floats
from .operands import state

gru = register(
    "UNIDIRECTIONAL_SEQUENCE_GRU",
    """A GRU over [steps, batches, size]. Returns the outputs of all steps, and the final state.

    Weights and biases stack the update gate, the reset gate and the candidate. The reset gate
    multiplies the candidate's recurrent product, `recurrent_bias` included.
    """,
    inputs=[
        Input("input", rank=3),
        Input("weights", rank=2),
        Input("recurrent_weights", rank=2),
        Input("bias", rank=1),
        Input("recurrent_bias", rank=1),
        state("hidden_state"),
    ],
    outputs=[Output(), Output("hidden_state_out")],
    variants=FLOATS,
)


@gru.prepare
def prepare(op: Call) -> list[Shape]:
    """Outputs are [steps, batches, units] and [batches, units]. Weights hold three gates."""
    (steps, batches, size), units = op.input.shape, op.recurrent_weights.shape[1]
    require(size * units > 0, "input and recurrent_weights must have rows of some elements")
    check_shape(op.weights, gates=3 * units, size=size)
    check_shape(op.recurrent_weights, gates=3 * units, units=units)
    for bias in (op.bias, op.recurrent_bias):
        check_shape(bias, gates=3 * units)
    check_shape(op.hidden_state, batches=batches, units=units)
    return [(steps, batches, units), (batches, units)]


@gru.execute("reference")
def reference(op: Call) -> list[Array]:
    """Runs the cell step by step."""
    sigmoid, sequence = ACTIVATION_FUNCTIONS["sigmoid"], np.empty(op.output.shape)
    hidden = op.hidden_state.real if op.hidden_state else np.zeros(op.output.shape[1:])
    for time, sums in enumerate(op.input.real @ op.weights.real.T + op.bias.real):
        recurrent = hidden @ op.recurrent_weights.real.T + op.recurrent_bias.real
        update, reset, _ = np.split(sigmoid(sums + recurrent), 3, axis=1)
        candidate = np.tanh(
            np.split(sums, 3, axis=1)[2] + reset * np.split(recurrent, 3, axis=1)[2]
        )
        sequence[time] = hidden = update * hidden + (1 - update) * candidate
    return [sequence, hidden]


@gru.execute(KERNELS)
def record(op: Call, rec: Recorder) -> None:
    """Launches one GEMM over all time steps, and the recurrent kernel."""
    steps, batches, units = op.output.shape
    with from_float32(rec, op.output) as output, from_float32(rec, op.hidden_state_out) as last:
        sequence = {
            "input_sums": float_gemm(rec, [op.input], [[op.weights]], "none"),
            "weights": pack_floats(rec, [op.recurrent_weights], op.recurrent_bias),
            "first_state": float_matrix(rec, op.hidden_state),
            "state": last,
            "output": output,
            **{"steps": steps, "batches": batches, "gates": 3},
            **dict.fromkeys(("units", "output_size", "output_stride"), units),
            **{"is_time_major": 1, "is_reversed": 0, "activation": 0, "input_quantization": 0},
        }
        gate = {"column": 0, "peephole": None, "norm": None, "bias": float_matrix(rec, op.bias)}
        rec.launch("rnn", sequence=sequence, gate=gate)
