"""CONV_2D, DEPTHWISE_CONV_2D and FULLY_CONNECTED, at sizes around SIMD and GEMM tile boundaries."""

import functools

import numpy as np
import pytest

import nnrt
from nnrt import Quantized, ops
from support.devices import DTYPES, check_devices, check_model, model_of, random_tensor, stored
from support.layers import KINDS, in_random_layout, random_layer, random_window
from support.litert import Fed, litert_result
from support.rewrites import kernels

CHANNELS = [1, 3, 4, 7, 8, 9, 16, 17, 24, 31, 32, 33, 48, 65, 80, 130]


@pytest.mark.parametrize("channels", CHANNELS)
@pytest.mark.parametrize("kind", KINDS)
def test_conv_2d(rng, kind, channels):
    taps, size, keywords = random_window(rng)
    depth = rng.choice(CHANNELS)
    layout, shape = in_random_layout(rng, rng.integers(1, 4), size, depth)
    x, weights, bias, output = random_layer(rng, kind, shape, (channels, *taps, depth), 0)
    check_devices(lambda x: ops.conv_2d(x, weights, bias, layout=layout, **keywords, **output), x)


@pytest.mark.parametrize("depth", CHANNELS)
@pytest.mark.parametrize("kind", KINDS)
def test_depthwise_conv_2d(rng, kind, depth):
    taps, size, keywords = random_window(rng)
    channels = depth * rng.choice([1, 1, 1, 2, 3])
    layout, shape = in_random_layout(rng, rng.integers(1, 4), size, depth)
    x, weights, bias, output = random_layer(rng, kind, shape, (1, *taps, channels), 3)
    check_devices(
        lambda x: ops.depthwise_conv_2d(x, weights, bias, layout=layout, **keywords, **output), x
    )


@pytest.mark.parametrize("dilation", [1, 2])
@pytest.mark.parametrize(("height", "width", "depth"), [(21, 3, 32), (5, 12, 43), (2, 70, 37)])
@pytest.mark.parametrize("side", [3, 5])
@pytest.mark.parametrize("kind", KINDS)
def test_depthwise_3x3_and_5x5_at_stride_1(rng, kind, side, height, width, depth, dilation):
    shape, filter = (2, height, width, depth), (1, side, side, depth)
    x, weights, bias, keywords = random_layer(rng, kind, shape, filter, 3)
    before = rng.integers(0, side * dilation, 2)
    keywords |= {"padding": np.c_[before, side * dilation - before].tolist(), "dilation": dilation}
    check_devices(lambda x: ops.depthwise_conv_2d(x, weights, bias, **keywords), x)


@pytest.mark.parametrize(
    ("rows", "size", "units"),
    [(1, 1, 1), (1, 300, 70), (1, 9, 300), (7, 33, 17), (500, 6, 40), (13, 9000, 5)],
)
@pytest.mark.parametrize("kind", KINDS)
def test_fully_connected(rng, kind, rows, size, units):
    x, weights, bias, output = random_layer(rng, kind, (rows, size), (units, size), 0)
    check_devices(lambda x: ops.fully_connected(x, weights, bias, **output), x)


def test_fully_connected_keeps_dims(rng):
    x, weights, bias, _ = random_layer(rng, "float32", (2, 3, 5), (4, 5), 0)
    (y,) = check_devices(lambda x: ops.fully_connected(x, weights, bias, keep_dims=True), x)
    np.testing.assert_allclose(y, x @ weights.T + bias, atol=1e-5, strict=True)
    with pytest.raises(nnrt.ModelError, match=r"rows of 5, but input has shape \[5, 6\]"):
        ops.fully_connected(x.reshape(5, 6), weights, keep_dims=True)


@pytest.mark.parametrize("function", [ops.conv_2d, ops.depthwise_conv_2d])
@pytest.mark.parametrize("dtype", DTYPES)
def test_weights_as_inputs_and_no_bias(rng, dtype, function):
    axis = 0 if function is ops.conv_2d else 3
    x, weights, bias, output = random_layer(rng, dtype, (1, 6, 5, 19), (1, 3, 3, 19), axis)
    if not dtype.startswith("float"):
        bias = np.asarray(bias)
    check_devices(lambda x, w, b: function(x, w, b, **output), x, weights, bias)
    check_devices(lambda x: function(x, weights, **output), x)


@pytest.mark.parametrize(
    "multiplier", [2.0**-40, 2.0**-24, 2.0**-3, 0.25, 0.4999999, 0.5, 1, 3.7, 1e12]
)
@pytest.mark.parametrize("function", [ops.conv_2d, ops.depthwise_conv_2d, ops.fully_connected])
@pytest.mark.parametrize("activation", ["none", "relu"])
@pytest.mark.parametrize("rounding", ["litert", "onnx"])
def test_ties_and_extreme_multipliers(function, multiplier, activation, rounding):
    x = Quantized(np.arange(-128, 128, dtype=np.int8).reshape(1, 16, 16, 1), 1.0)
    shape = {ops.conv_2d: (5, 1, 1, 1), ops.depthwise_conv_2d: (1, 1, 1, 5)}.get(function, (5, 1))
    weights = Quantized(np.array([1, -1, 3, 127, 1], np.int8).reshape(shape), 1.0)
    bias = np.array([0, 2, -(2**31) + 400, 2**31 - 20000, 2**23], np.int32)
    keywords = {"activation": activation, "rounding": rounding, "scale": 1 / multiplier}
    check_devices(lambda x: function(x, weights, bias, **keywords), x)


@pytest.mark.parametrize("exponent", [1, 2, 5, 8, 11, 13, 14, 15, 16])
@pytest.mark.parametrize("zero_point", [-128, 127])
def test_requantization_at_every_rounding_boundary(rng, exponent, zero_point):
    """Per-channel multipliers, with accumulators around each rounding boundary of the output."""
    boundaries = np.tile(np.arange(255), 24) + 0.5 - 128 - zero_point
    scales = (2.0**-exponent * rng.uniform(0.5, 0.99, boundaries.size)).astype(np.float32)
    weights = Quantized(np.ones((boundaries.size, 1, 1, 1), np.int8), scales, axis=0)
    x = Quantized(np.arange(-3, 4, dtype=np.int8).reshape(1, 1, 7, 1), 1.0)
    bias = (boundaries * 0.9999999 / scales).astype(np.int32)
    keywords = {"scale": 0.9999999, "zero_point": zero_point}
    (y,) = check_devices(lambda x: ops.conv_2d(x, weights, bias, **keywords), x)
    assert (y[0, 0, 0] != y[0, 0, -1]).mean() > 0.7


def test_quantized_layer_restores_the_fp_rounding_mode(rng):
    x, weights, bias, output = random_layer(rng, "int8", (1, 5, 5, 8), (8, 1, 1, 8), 0)
    ops.conv_2d(x, weights, bias, **output)
    assert ops.sub(np.float32([1]), np.float32([2**-30])).item() == 1


@pytest.mark.parametrize(
    ("function", "rank"),
    [
        (ops.conv_2d, 4),
        (ops.depthwise_conv_2d, 4),
        (ops.transpose_conv_2d, 4),
        (functools.partial(ops.grouped_conv_2d, groups=1), 4),
        (ops.fully_connected, 2),
        (ops.batch_matmul, 2),
    ],
)
def test_onnx_rounds_ties_to_even(function, rank):
    x = Quantized(np.array([-5, -3, -1, 1, 3, 5], np.int8).reshape(-1, *[1] * (rank - 1)), 1.0)
    one = Quantized(np.ones([1] * rank, np.int8), 1.0)
    (y,) = check_devices(lambda x: function(x, one, rounding="onnx", scale=2), x)
    assert y.ravel().tolist() == [-2, -2, 0, 0, 2, 2]


def test_8bit_dot_products_do_not_saturate():
    x = Quantized(np.full((1, 1, 1, 64), 255, np.uint8), 1.0)
    weights = Quantized(np.full((1, 1, 1, 64), 127, np.int8), [1.0], axis=0)
    (y,) = check_devices(lambda x: ops.conv_2d(x, weights, scale=20000), x)
    assert y.item() == 104


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_ten_convolutions_in_a_row(rng, dtype):
    def chain(x):
        for _ in range(10):
            weights = Quantized(
                rng.integers(-127, 128, (20, 3, 3, 20), np.int8), [0.001] * 20, axis=0
            )
            x = ops.conv_2d(x, weights, padding="same", scale=0.02, zero_point=x.zero_point)
        return x

    x = random_tensor(rng, (1, 24, 24, 20), dtype, 0.02)
    (y,) = check_devices(chain, Quantized(x.values, x.scale, 100))
    assert np.unique(y).size > 30


@pytest.mark.parametrize("attempt", range(3))
@pytest.mark.parametrize("kind", ["uint8", "int8 by channel"])
@pytest.mark.parametrize("name", ["CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"])
def test_equals_litert(rng, name, kind, attempt):
    # Enough outputs to expose a multiplier that is wrong in its last bits.
    window = {"strideH": 1, "strideW": 1, "dilationHFactor": 1, "dilationWFactor": 1, "padding": 1}
    shape, axis, options, fields = {
        "CONV_2D": ((32, 1, 1, 16), 0, "Conv2DOptions", window),
        "DEPTHWISE_CONV_2D": ((1, 3, 3, 16), 3, "DepthwiseConv2DOptions", window),
        "FULLY_CONNECTED": ((32, 16), 0, "FullyConnectedOptions", {}),
    }[name]
    x, weights, bias, output = random_layer(rng, kind, (1, 150, 150, 16), shape, axis)
    scaled_bias = Quantized(bias, x.scale * weights.scale)
    inputs = [Fed(x), weights, scaled_bias]
    expected = litert_result(name, inputs, x.values.dtype, options, **fields, **output)
    actual = getattr(ops, name.lower())(x, weights, bias, **output)
    np.testing.assert_array_equal(stored(actual), expected)


@pytest.mark.parametrize(
    ("filter_shape", "keywords", "message"),
    [
        ((4, 3, 3, 16), {}, "filter has 16 input channels, but input has 32"),
        ((4, 9, 3, 32), {}, "spans a height of 9, but the padded input has only 8"),
        ((3, 3, 3, 32), {}, "bias has 4 elements for 3 output channels"),
        ((4, 3, 32), {}, r"filter must have rank 4, but has shape \[4, 3, 32\]"),
        ((4, 3, 3, 32), {"stride": 0}, "stride must be at least 1, but is 0"),
        ((4, 3, 3, 32), {"padding": "full"}, "padding must be one of 'same'"),
        ((4, 3, 3, 32), {"padding": (1, 2, 3)}, "top, bottom"),
        ((4, 3, 3, 32), {"activation": 7}, "activation must be one of"),
    ],
)
def test_error_messages(filter_shape, keywords, message):
    x, weights = np.zeros((1, 8, 8, 32), np.float32), np.zeros(filter_shape, np.float32)
    with pytest.raises(nnrt.ModelError, match=f"CONV_2D.*{message}"):
        ops.conv_2d(x, weights, np.zeros(4, np.float32), **keywords)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_convolutions_with_few_output_channels(rng, dtype):
    for _ in range(40):
        taps, size, keywords = random_window(rng)
        depth, channels = rng.integers(6, 45), rng.integers(1, 5)
        shapes = (rng.integers(1, 3), *size * [1, 3], depth), (channels, *taps, depth)
        x, weights, bias, _ = random_layer(rng, dtype, *shapes, 0)
        check_devices(functools.partial(ops.conv_2d, filter=weights, bias=bias, **keywords), x)


@pytest.mark.parametrize("taps", [(3, 3), (5, 5), (7, 7), (1, 9), (9, 1), (2, 3)])
@pytest.mark.parametrize(("stride", "dilation"), [(1, 1), (2, 1), (1, 2), (1, 5), (3, 2)])
@pytest.mark.parametrize("kind", ["float32", "int8"])
def test_depthwise_rows_of_any_length(rng, kind, taps, stride, dilation):
    for width, channels in ((1, 40), (7, 1), (16, 16), (17, 6), (45, 35)):
        x, weights, bias, output = random_layer(
            rng, kind, (2, 11, width, channels), (1, *taps, channels), 3
        )
        keywords = {"padding": "same", "stride": stride, "dilation": dilation, **output}
        layer = ops.conv_2d if channels == 1 else ops.depthwise_conv_2d
        check_devices(functools.partial(layer, filter=weights, bias=bias, **keywords), x)


@pytest.mark.parametrize(("scale", "kernel"), [(1e-9, "convolution"), (1e-5, "extract_digit")])
def test_a_bias_at_the_limit_of_int32_needs_wide_sums_only_if_its_channel_varies(
    rng, scale, kernel
):
    x = random_tensor(rng, (1, 9, 9, 40), "int8", 1.0)
    values = rng.integers(-127, 128, (3, 1, 1, 40), np.int8)
    weights = nnrt.Quantized(values, np.float32([1e-3, scale, scale]), axis=0)
    bias = np.int32([5, 2**31 - 1, -(2**31)])
    model = model_of(lambda x: ops.conv_2d(x, weights, bias, scale=1.0), x)
    check_model(model, x.values)
    assert kernel in kernels(model, x)[0]
