"""Quantized elementwise operations on all 8-bit inputs, bit-exact against LiteRT."""

import functools

import numpy as np
import pytest

import nnrt
from nnrt import Quantized, ops
from support.devices import (
    check_devices,
    check_model,
    model_of,
    random_output,
    random_tensor,
    stored,
)
from support.litert import Fed, litert_result

BOTH, SIGNED = ["uint8", "int8"], ["int8"]
TRIALS = 8


def every_value(rng, dtype, min_centered=-255):
    scale = float(np.float32(np.exp(rng.uniform(-6, -1))))
    zero_point = random_tensor(rng, (), dtype).zero_point
    values = np.arange(256, dtype=np.uint8).view(dtype)
    values = values[values.astype(int) - zero_point >= min_centered]
    return nnrt.Quantized(values, scale, zero_point)


def check(function, name, inputs, dtype, options=None, output=None, **fields):
    (ours,) = check_devices(functools.partial(function, **output or {}), *inputs)
    fed = [Fed(tensor) for tensor in inputs]
    theirs = litert_result(name, fed, dtype, options, **output or {}, **fields)
    np.testing.assert_array_equal(ours, theirs)


def cases(table):
    return [(name, dtype) for name, (dtypes, *_) in table.items() for dtype in dtypes]


# Per operation: LiteRT's dtypes, its options table, and an output scale from the input scales.
BINARY = {
    "ADD": (BOTH, "AddOptions", max),
    "SUB": (BOTH, "SubOptions", max),
    "MUL": (BOTH, "MulOptions", lambda a, b: 64 * a * b),
    "DIV": (BOTH, "DivOptions", lambda a, b: a / b / 4),
    "PRELU": (BOTH, None, lambda a, b: 2 * a * max(1, 32 * b)),
    "SQUARED_DIFFERENCE": (SIGNED, None, lambda a, b: 128 * max(a, b) ** 2),
}


@pytest.mark.parametrize(("name", "dtype"), cases(BINARY))
def test_arithmetic(name, dtype):
    rng = np.random.default_rng(0)
    _, options, output_scale = BINARY[name]
    for activation in range(4):
        a, b = every_value(rng, dtype), every_value(rng, dtype)
        left, right = a.values, b.values
        if name == "DIV":  # LiteRT rejects b = 0, and shifts by over 31 bits for small quotients.
            left = left[abs(left.astype(int) - a.zero_point) > 32]
            right = right[right != b.zero_point]
        grids = map(np.ascontiguousarray, np.meshgrid(left, right))
        inputs = [
            nnrt.Quantized(g, t.scale, t.zero_point) for g, t in zip(grids, (a, b), strict=True)
        ]
        output = random_output(rng, dtype, output_scale(a.scale, b.scale))
        function, fields = getattr(ops, name.lower()), {}
        if options:
            function = functools.partial(function, activation=activation)
            fields = {"fusedActivationFunction": activation}
        check(function, name, inputs, dtype, options, output, **fields)


# Per operation: LiteRT's dtypes, the nnrt function, and LiteRT's minimum input - zero_point.
UNARY = {
    "ABS": (SIGNED, ops.abs, -255),
    "EXP": (SIGNED, ops.exp, -255),
    "LOG": (SIGNED, ops.log, -255),
    "SQRT": (SIGNED, ops.sqrt, 0),
    "RSQRT": (SIGNED, ops.rsqrt, 0),
    "ELU": (SIGNED, ops.elu, -255),
    "RELU": (BOTH, ops.relu, -255),
    "RELU6": (BOTH, ops.relu6, -255),
    "RELU_N1_TO_1": (BOTH, ops.relu1, -255),
    "RELU_0_TO_1": (BOTH, functools.partial(ops.clip, low=0, high=1), -255),
    "HARD_SWISH": (BOTH, ops.hard_swish, -255),
}


@pytest.mark.parametrize(("name", "dtype"), cases(UNARY))
def test_functions(name, dtype):
    rng = np.random.default_rng(1)
    _, function, min_centered = UNARY[name]
    for _ in range(TRIALS):
        x = every_value(rng, dtype, min_centered)
        scale = 0.05 if name in ("LOG", "SQRT", "RSQRT") else x.scale
        if name == "EXP":  # LiteRT's EXP overflows int32 at larger input scales.
            x = nnrt.Quantized(x.values, min(x.scale, 0.0625), x.zero_point)
        check(function, name, [x], dtype, output=random_output(rng, dtype, scale))


@pytest.mark.parametrize("dtype", BOTH)
def test_functions_with_options(dtype):
    rng = np.random.default_rng(2)
    for alpha, approximate in zip([0.01, 0.2, -0.3, 1.5], [False, True] * 2, strict=True):
        x = every_value(rng, dtype)
        output = random_output(rng, dtype, x.scale)
        leaky = functools.partial(ops.leaky_relu, alpha=alpha)
        check(leaky, "LEAKY_RELU", [x], dtype, "LeakyReluOptions", output, alpha=alpha)
        gelu = functools.partial(ops.gelu, approximate=approximate)
        check(gelu, "GELU", [x], dtype, "GeluOptions", output, approximate=approximate)


@pytest.mark.parametrize("dtype", BOTH)
def test_functions_with_fixed_scales(dtype):
    rng, type_min = np.random.default_rng(3), int(np.iinfo(dtype).min)
    for _ in range(TRIALS):
        x = every_value(rng, dtype)
        for name, scale, zero_point in [("LOGISTIC", 1 / 256, 0), ("TANH", 1 / 128, 128)]:
            (ours,) = check_devices(getattr(ops, name.lower()), x)
            theirs = litert_result(
                name, [Fed(x)], dtype, scale=scale, zero_point=type_min + zero_point
            )
            np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("dtype", BOTH)
def test_small_quotients_and_division_by_zero(dtype):
    rng = np.random.default_rng(6)
    a, b = every_value(rng, dtype), every_value(rng, dtype)
    b = nnrt.Quantized(b.values[:, None], b.scale, b.zero_point)
    output = random_output(rng, dtype, a.scale / b.scale)
    (actual,) = check_devices(functools.partial(ops.div, **output), a, b)
    with np.errstate(all="ignore"):
        exact = ops.quantize(a.dequantize() / b.dequantize(), dtype=dtype, **output)
    np.testing.assert_allclose(actual.astype(int), exact.values, atol=1)


@pytest.mark.parametrize("target", BOTH)
@pytest.mark.parametrize("source", ["float32", *BOTH])
def test_quantize(source, target):
    rng = np.random.default_rng(4)
    for _ in range(TRIALS):
        output = random_output(rng, target, 0.03)
        ties = (np.arange(-600, 600) * output["scale"] / 2).astype(np.float32)
        x = ties if source == "float32" else every_value(rng, source)
        check(functools.partial(ops.quantize, dtype=target), "QUANTIZE", [x], target, None, output)


@pytest.mark.parametrize("dtype", BOTH)
def test_dequantize(dtype):
    x = every_value(np.random.default_rng(5), dtype)
    np.testing.assert_array_equal(
        ops.dequantize(x), litert_result("DEQUANTIZE", [Fed(x)], "float32")
    )


@pytest.mark.parametrize(
    "scales", [(1e-38, 1e38), (1e38, 1e-38), (1, 1e-7), (1e-7, 1), (1e-45, 1e-45)]
)
def test_extreme_scales(scales):
    values = np.array([-128, -1, 0, 1, 127], np.int8)
    a, b = (nnrt.Quantized(v, scales[0]) for v in (values, values[:, None].copy()))

    def all_operations(x, y):
        binary = [getattr(ops, name.lower())(x, y, scale=scales[1]) for name in BINARY]
        return binary + [function(x, scale=scales[1]) for _, function, _ in UNARY.values()]

    total, difference, *_ = check_devices(all_operations, a, b)
    for actual, sign in [(total, 1), (difference, -1)]:
        exact = (stored(a) + sign * stored(b).astype(float)) * scales[0] / scales[1]
        np.testing.assert_allclose(actual, np.clip(exact, -128, 127), atol=1)


@pytest.mark.parametrize(
    ("function", "is_quantized"),
    [
        (functools.partial(ops.quantize, dtype="int8"), False),
        (functools.partial(ops.quantize, dtype="int8"), True),
        (lambda x, **keywords: ops.add(x, Quantized(np.int8([7]), 0.3, 7), **keywords), True),
        (lambda x, **keywords: ops.mul(x, Quantized(np.int8([4]), 0.25), **keywords), True),
    ],
)
def test_onnx_rounds_ties_to_even(function, is_quantized):
    odd = np.array([-5, -3, -1, 1, 3, 5, 127])
    x = Quantized(odd.astype(np.int8), 1.0) if is_quantized else odd.astype(np.float32)
    output = {"scale": 2, "zero_point": 101}
    (y,) = check_devices(lambda x: function(x, rounding="onnx", **output), x)
    assert y.tolist() == [99, 99, 101, 101, 103, 103, 127]


@pytest.mark.parametrize("size", [1e-40, 1e-20, 1, 1e14, 1e38])
@pytest.mark.parametrize("function", [ops.add, ops.mul])
@pytest.mark.parametrize("dtype", BOTH)
def test_onnx_arithmetic_on_every_pair(rng, dtype, function, size):
    a, b = every_value(rng, dtype), every_value(rng, dtype)
    a = Quantized(a.values[:, None], float(np.float32(a.scale * size)), a.zero_point)
    output = random_output(rng, dtype, a.scale * (1 if function is ops.add else 2))
    check_devices(functools.partial(function, rounding="onnx", **output), a, b)


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
@pytest.mark.parametrize("function", [ops.add, ops.sub, ops.mul, ops.prelu])
def test_fast_rules_agree_on_all_pairs_of_inputs(rng, function, dtype):
    pairs, used = np.indices((256, 256)).astype(dtype), set()
    for trial in range(16):
        scales = 2.0 ** rng.integers(-7, -3, 3) if trial < 4 else rng.uniform(0.002, 0.1, 3)
        a, b, y = (random_tensor(rng, (), dtype, float(np.float32(scale))) for scale in scales)
        a, b = (Quantized(v, x.scale, x.zero_point) for v, x in zip(pairs, (a, b), strict=True))
        model = model_of(functools.partial(function, scale=y.scale, zero_point=y.zero_point), a, b)
        check_model(model, *pairs)
        used |= {step.kernel for step in model.compile(threads=1).profile(*pairs).steps}
    assert (f"fitted_sum_{dtype}" in used) == (function in (ops.add, ops.sub))
