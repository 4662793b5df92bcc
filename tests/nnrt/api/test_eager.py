"""Tests eager calls of `nnrt.ops`, including `out=` and the fast path for repeated calls."""

import numpy as np
import pytest

import nnrt
from nnrt import ops
from nnrt.tensor.arrays import as_array


def test_python_numbers_take_the_type_of_the_array():
    for dtype in (np.float32, np.float16, np.int32):
        result = ops.add(1, np.array([1, 2], dtype))
        np.testing.assert_array_equal(result, np.array([2, 3], dtype), strict=True)


def test_repeated_calls_see_new_values_shapes_and_options():
    for size in (1, 4, 1):
        a = np.arange(size, dtype=np.float32) - 2
        for scalar in (1, 2):
            assert ops.add(a, scalar).tolist() == (a + scalar).tolist()
        assert ops.add(a, a).tolist() == (2 * a).tolist()
        assert ops.add(a, a + 1).tolist() == (2 * a + 1).tolist()
        assert ops.add(a, a, activation="relu").tolist() == np.maximum(2 * a, 0).tolist()


def test_quantized_results_carry_their_scale():
    quantized = ops.quantize([0.0, 1.0], dtype="int8", scale=0.5, zero_point=-3)
    total = ops.add(quantized, quantized, scale=0.25)
    assert (quantized.values.tolist(), total.dequantize().tolist()) == ([-3, -1], [0, 2])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: ops.add(x), "missing a required argument: 'b'"),
        (lambda x: ops.add(x, x, strides=1), "unexpected keyword argument 'strides'"),
        (lambda x: ops.add(x, x, activation="gelu"), "activation must be one of 'none'"),
        (lambda x: ops.add(x, x.astype(np.float16)), "b must be TENSOR_FLOAT32"),
        (lambda x: ops.add(x, x[:2]), "cannot be broadcast"),
        (lambda x: ops.softmax(x.astype(np.uint8)), "give it a scale"),
        (lambda x: ops.quantize(x), "needs scale="),
        (lambda x: ops.add(x, x, out=x[:2]), r"out must have shape \[3\]"),
        (lambda x: ops.add(x, x, out=x.astype(int)), "out must be float32"),
        (lambda x: ops.add(x, x, out=np.broadcast_to(x, 3)), "can be written"),
    ],
)
def test_invalid_arguments_raise_descriptive_errors(call, message):
    with pytest.raises(nnrt.Error, match=message):
        call(np.ones(3, np.float32))


@pytest.mark.parametrize(
    "select_out",
    [
        lambda memory: memory[:50],  # `out` is exactly the input.
        lambda memory: memory[7:57],  # `out` partially overlaps the input.
        lambda memory: memory[50:],
        lambda memory: memory[::2],
    ],
)
def test_out_may_alias_the_input_or_be_strided(select_out):
    for _ in range(3):
        memory = np.arange(100, dtype=np.float32)
        out = select_out(memory)
        assert ops.mul(memory[:50], 2, out=out) is out
        assert out.tolist() == list(range(0, 100, 2))


def test_dlpack_shares_memory():
    array = np.ones(3, np.float32)

    class DLPackTensor:
        __dlpack__, __dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    assert np.shares_memory(as_array(DLPackTensor()), array)
    ops.add(DLPackTensor(), 1, out=DLPackTensor())
    assert array.tolist() == [2, 2, 2]


def test_fast_path_sees_new_shape_operand_values():
    x, shape = np.arange(6, dtype=np.float32), [2, 3]
    for _ in range(2):
        for shape[:] in [2, 3], [3, 2]:
            assert ops.reshape(x, shape).shape == tuple(shape)
            assert ops.reshape(x, np.int32(shape)).shape == tuple(shape)


def test_fast_path_accepts_any_layout_and_revalidates_out():
    x, read_only = np.arange(4, dtype=np.float32), np.zeros(4, np.float32)
    read_only.flags.writeable = False
    for same in x, x, x.repeat(2)[::2], x.astype(">f4"):
        assert ops.neg(same, out=np.empty(4, np.float32)).tolist() == [0, -1, -2, -3]
    for out in read_only, np.empty(5, np.float32), (), [x, x], 3:
        with pytest.raises(nnrt.InputError):
            ops.neg(x, out=out)


def test_fast_path_sees_environment_changes(monkeypatch):
    x = np.ones(3, np.float32)
    ops.neg(x)
    monkeypatch.setenv("NNRT_ISA", "none")
    with pytest.raises(nnrt.InputError, match="NNRT_ISA"):
        ops.neg(x)


def test_the_length_of_an_operand_may_decide_the_number_of_outputs():
    x = np.arange(6, dtype=np.float32)
    for sizes in ([1, -1], [1, 2, 3], [4, 2]):
        assert len(ops.split_v(x, np.int32(sizes))) == len(sizes)
