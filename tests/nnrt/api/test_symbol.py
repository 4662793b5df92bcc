"""Symbols read like NumPy arrays: each expression is evaluated on both."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices

import nnrt
from nnrt import ops

X = np.arange(1, 25, dtype=np.float32).reshape(2, 3, 4) / 4
W = np.arange(20, dtype=np.float32).reshape(4, 5)
SHAPES = [(2, 3, 4), (None, None, 4)]


def symbol(shape=(None, None, 4), dtype="float32"):
    return nnrt.Model().input("x", shape, dtype)


def check(function, shape, values=X):
    y, expected = function(symbol(shape, values.dtype)), np.asarray(function(values))
    y.model.output("y", y)
    assert y.ndim == expected.ndim
    for device in ("reference", "cpu"):
        (actual,) = y.model.compile(device).run(values)
        np.testing.assert_allclose(actual, expected, rtol=1e-6, strict=True)
    return y


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "expression",
    [
        "(1 - x) * 2 + x / 3 - 2 / x",
        "W[:, 0] + x * np.float32(2) - np.float32(3) * abs(-x) + +x",
        "x**2 + 2**x",
        "(1 - x) // 2 + (1 - x) % 2 + 7 // x + 7 % x",
        "(x < 2) | (x >= 5) & ~(x > 5.5) ^ (1 <= x)",
        "X[0, 1] < x",
        "x @ W",
        "W[:2, :3] @ x",
        "x @ x.mT",
        "x @ W[:, 0]",
        "x[0, 0] @ W",
        "x[0, 0] @ x[1, 1]",
        "x.T",
        "x.transpose(1, -1, 0)",
        "x.transpose((0, 2, 1))",
        "x.reshape(-1)",
        "x.reshape((-1, 2))",
        "x.reshape(x.shape[0], -1)",
        "x.reshape(*x.shape[:2], 2, -1)",
        "x.reshape(1, *x.shape[:2], 4)",
        "x[:, [2, -3]]",
        "x[None, 1:, np.array([[0], [1]]), -1]",
        "x[..., -(10**30) : 10**30]",
        "~x.astype('int32') & 6 | 1",
    ],
)
def test_expressions(expression, shape):
    check(lambda x: eval(expression, globals(), {"x": x}), shape)


@given(basic_indices(X.shape, allow_newaxis=True), st.sampled_from(SHAPES))
def test_basic_indices(key, shape):
    y = check(lambda x: x[key], shape)
    assert None in shape or y.shape == X[key].shape


def test_open_dimensions_are_values():
    x = symbol()
    batch, length = x.dim(0), x.dim(1)
    assert x.dim(-1) == 4
    assert x.reshape(None, None, 2, -1).shape == (None, None, 2, 2)
    results = x.reshape(batch * length, 4), x[:, : length - 1], ops.reshape(x, [length, -1])
    assert [each.shape for each in results[:2]] == [(None, 4), (None, None, 4)]
    assert ops.range(0, length, 1)[:, None].shape == (None, 1)
    assert ops.reshape(x, [None, -1]).shape == (None, None)
    for at, result in enumerate(results):
        x.model.output(str(at), result)
    compiled = x.model.compile()
    for values in (X, X[:1, :2]):
        expected = values.reshape(-1, 4), values[:, :-1], values.reshape(values.shape[1], -1)
        for actual, wanted in zip(compiled.run(values), expected, strict=True):
            np.testing.assert_array_equal(actual, wanted, strict=True)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("max(x, x + 1)", "no value until the model runs"),
        ("x[0, 0, 4]", "outside axis 2"),
        ("x[0, 0, 0, 0]", "too many indices"),
        ("x[x > 0]", "a mask cannot be an index"),
        ("x[0, :, [1]]", "one array"),
        ("x[[0], [1]]", "one array"),
        ("x[0.5]", "does not fit"),
        ("x.reshape(2, 2, None)", r"tensor.dim\(axis\)"),
        ("x.transpose(0, 1, 3)", "no axis 3"),
        ("x.astype('int32') / 2", "use // or astype"),
        ("x + symbol()", "different models"),
        ("x.named('y')", "cannot be renamed"),
        ("symbol(None)[0]", "must be known"),
    ],
)
def test_refusals(expression, message):
    with pytest.raises(nnrt.ModelError, match=message):
        eval(expression, globals(), {"x": symbol()})


def test_equality_hashing_and_truth_go_by_identity():
    x = symbol()
    y = x + 0
    assert (x == x, x == y, {x: 1, y: 2}[y], bool(x), np.iterable(x)) == (
        True,
        False,
        2,
        True,
        False,
    )


def test_numpy_scalars_act_as_python_numbers():
    for scalar in (1 / np.sqrt(8), np.float64(3), np.int64(2), np.float16(0.5)):
        expected = X * float(scalar)
        np.testing.assert_array_equal(ops.mul(X, scalar), expected, strict=True)
        np.testing.assert_array_equal(ops.mul(scalar, X), expected, strict=True)
        assert (scalar * symbol(dtype="float16")).dtype == np.float16
    assert ops.add(1, np.float16(2)).dtype == np.float16
    assert ops.softmax(X, beta=np.float64(2), axis=np.int64(1)).shape == X.shape
    y = symbol(()) * 2
    y.model.output("y", y)
    assert y.model.compile().run(np.sqrt(4)) == [4]


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("sigmoid", "logistic"),
        ("concat", "concatenation"),
        ("matmul", "batch_matmul"),
        ("conv2d", "conv_2d"),
        ("layer_norm", "layer_normalization"),
        ("softmx", "softmax"),
    ],
)
def test_a_missing_function_gets_a_suggestion(name, meant):
    with pytest.raises(AttributeError, match=f"did you mean {meant}"):
        getattr(ops, name)


def test_names_of_results_are_saved(tmp_path):
    x = symbol()
    first, second = ops.split((ops.relu(x, name="hidden") + 1).named("sum"), 2, 2, name="half")
    x.model.output("y", first * second)
    x.model.save(tmp_path / "model.nnrt")
    names = {operand.name for operand in nnrt.load(tmp_path / "model.nnrt").graph.operands}
    assert {"hidden", "sum", "half", "half:1"} <= names
    np.testing.assert_array_equal(ops.relu(X, name="unused"), X)
