"""Arithmetic on shapes is done while recording, and leaves nothing in the plan."""

import numpy as np
import pytest

import nnrt
from nnrt import ops
from support.devices import check_model


def open_model(function):
    model = nnrt.Model()
    for position, result in enumerate(function(model.input("x", (None, None, 4)))):
        model.output(f"y{position}", result)
    return model


def ramp(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_flattening_by_shape_is_one_plan_without_its_arithmetic(dtype):
    def flatten(x):
        batch = ops.gather(ops.shape(x, dtype=dtype), 0, [0])
        rows = ops.reshape(ops.add(x, x), ops.concatenation([batch, np.array([-1], dtype)]))
        return [ops.mul(rows, rows)]

    compiled = open_model(flatten).compile()
    for x in (ramp(2, 3, 4), ramp(3, 2, 4), ramp(2, 3, 4)):
        np.testing.assert_array_equal(compiled.run(x)[0], 4 * x.reshape(len(x), -1) ** 2)
        profile = compiled.profile(x)
        assert (profile.segments, [step.operation for step in profile.steps]) == (1, ["ADD > MUL"])


@pytest.mark.parametrize("rows", [0, 3, 2000])
def test_folded_values_feed_kernels_and_outputs(rows):
    def function(x):
        shape = ops.shape(x)
        backwards = ops.range(ops.add(ops.gather(shape, 0, 0), -1), -1, -1)
        return [shape, ops.gather(x, 0, backwards), ops.fill(shape, 2)]

    x = ramp(rows, 2, 4)
    expected = [x.shape, x[::-1], np.full_like(x, 2)]
    for actual, wanted in zip(check_model(open_model(function), x), expected, strict=True):
        np.testing.assert_array_equal(actual, wanted)


def test_a_folded_output_belongs_to_the_caller():
    compiled, x = open_model(lambda x: [ops.shape(x)]).compile(), ramp(1, 2, 4)
    compiled.run(x)[0][:] = 0
    assert compiled.run(x)[0].tolist() == [1, 2, 4]


def test_a_kernel_error_while_folding_names_its_operation():
    def function(x):
        return [ops.gather([10, 20, 30], 0, ops.gather(ops.shape(x), 0, [0]))]

    compiled = open_model(function).compile()
    with pytest.raises(nnrt.ModelError, match=r"GATHER \(operation 2\): indices must be in"):
        compiled.run(ramp(3, 1, 4))
    assert compiled.run(ramp(2, 1, 4))[0].tolist() == [30]


def test_a_random_operation_is_never_folded():
    def draw(x):
        logits = ops.fill(ops.gather(ops.shape(x), 0, [0, 2]), 0.0)
        return [ops.random_multinomial(logits, 100, [0, 0])]

    compiled, x = open_model(draw).compile(), ramp(1, 2, 4)
    assert not np.array_equal(compiled.run(x), compiled.run(x))
