"""CUDA convolutions and GEMMs, for every tile shape, vector width and GPU architecture."""

from dataclasses import replace

import numpy as np
import pytest

import nnrt
from nnrt import Quantized, ops
from nnrt.backends.cuda.launchers import implicit_gemm
from support.data import data_path
from support.devices import assert_matches, model_of, random_tensor, stored
from support.gpu import IS_REAL, emulating, on_gpu
from support.layers import random_layer

pytestmark = pytest.mark.usefixtures("gpu")
KINDS = ["float32", "float16", "uint8", "int8", "uint8 by channel"]


def check_model(model, *inputs):
    outputs = zip(model.compile("cuda").run(*inputs), model.compile().run(*inputs), strict=True)
    for actual, expected in outputs:
        assert_matches(actual, expected)


def check(function, *tensors):
    check_model(model_of(function, *tensors), *map(stored, tensors))


def check_convolution(rng, kind, depth, channels):
    x, weights, bias, output = random_layer(
        rng, kind, (2, 9, 16, depth), (channels, 3, 2, depth), 0
    )
    window = {"padding": "same", "stride": (1, 2), "dilation": (2, 1)}
    check(lambda x: ops.conv_2d(x, weights, bias, **window, **output), x)


@pytest.fixture(params=range(4))
def each_tile(request, monkeypatch):
    """Forces each candidate of the GEMM in turn."""

    def launch(rec, candidates, problem):
        grid, arguments = candidates[request.param % len(candidates)]
        rec.launch(grid, **arguments)

    monkeypatch.setattr(implicit_gemm, "launch_fastest", launch)


@pytest.mark.parametrize(("depth", "channels"), [(48, 72), (12, 33), (3, 4)])
@pytest.mark.parametrize("kind", KINDS)
def test_partial_tiles(rng, each_tile, kind, depth, channels):
    check_convolution(rng, kind, depth, channels)


@pytest.mark.parametrize("kind", ["float16", "uint8"])
@pytest.mark.parametrize("architecture", ["sm_61", "sm_75"])
def test_older_architectures(rng, each_tile, architecture, kind):
    with emulating(architecture):
        check_convolution(rng, kind, 16, 36)


@pytest.mark.parametrize(("rows", "depth", "channels"), [(130, 16, 70), (9, 208, 33), (70, 496, 8)])
@pytest.mark.parametrize("kind", ["float16", "int8 by channel"])
def test_plain_gemms(rng, each_tile, kind, rows, depth, channels):
    x, weights, bias, output = random_layer(
        rng, kind, (1, rows, 1, depth), (channels, 1, 1, depth), 0
    )
    check(lambda x: ops.conv_2d(x, weights, bias, **output), x)


@pytest.mark.parametrize(
    ("architecture", "kernel"), [("sm_75", "implicit"), ("sm_80", "pipelined")]
)
def test_the_fastest_tile_is_chosen_once_and_kept(rng, monkeypatch, tmp_path, architecture, kernel):
    x, weights, *_ = random_layer(rng, "float16", (40, 32), (24, 32), 0)
    model, timed, launched = model_of(lambda x: ops.fully_connected(x, weights), x), [], []
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with emulating(architecture) as driver:
        launch = driver.launch
        monkeypatch.setattr(
            driver, "time", lambda x: timed.append(str(x.grid)) or abs(len(timed) - 2)
        )
        monkeypatch.setattr(driver, "launch", lambda x: launched.append(str(x.grid)) or launch(x))
        for _ in range(2):
            check_model(model, x)
    assert len(set(timed)) == len(timed) > 2
    assert [name for name in launched if "gemm" in name] == [timed[1]] * 2
    assert timed[1].startswith(kernel)


def test_the_driver_times_a_launch(rng, gpu, monkeypatch, tmp_path):
    x, weights, *_ = random_layer(rng, "float16", (40, 32), (24, 32), 0)
    (driver,) = (each for each in type(gpu).__mro__ if each.__name__ == "CupyDriver")
    times, time = [], driver.time
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(gpu, "time", lambda x: times.append(time(gpu, x)) or times[-1])
    check(lambda x: ops.fully_connected(x, weights), x)
    assert times and all(0 < seconds < 0.01 for seconds in times)


@pytest.mark.parametrize("depth", [16, 5])
@pytest.mark.parametrize("kind", KINDS)
def test_groups_and_transposed_convolution(rng, kind, depth):
    x, weights, bias, output = random_layer(rng, kind, (1, 5, 4, 3 * depth), (12, 2, 2, depth), 0)
    check(lambda x: ops.grouped_conv_2d(x, weights, bias, groups=3, **output), x)
    x, weights, bias, output = random_layer(rng, kind, (2, 3, 4, depth), (6, 3, 2, depth), 0)
    check(lambda x: ops.transpose_conv_2d(x, weights, bias, stride=(2, 3), **output), x)


@pytest.mark.parametrize("transpose_b", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "float16", "uint8", "int8", "int32"])
def test_batch_matmul_of_two_run_time_operands(rng, dtype, transpose_b):
    shapes = (3, 19, 70), (3, 35, 70) if transpose_b else (3, 70, 35)
    if dtype == "int32":
        a, b = (rng.integers(-(2**31), 2**31, shape, np.int32) for shape in shapes)
    else:
        a, b = (random_tensor(rng, shape, dtype, 0.02) for shape in shapes)
    output = {"scale": 2.0, "zero_point": 64} if dtype.endswith("int8") else {}
    check(lambda a, b: ops.batch_matmul(a, b, transpose_b=transpose_b, **output), a, b)


@pytest.mark.parametrize(
    ("channels", "taps", "stride", "dilation"),
    [
        (40, 3, 1, 1),
        (40, 3, (1, 2), 1),
        (12, 3, 2, 1),
        (8, 3, (2, 1), 1),
        (8, 3, 1, 2),
        (8, 5, 2, 1),
        (7, 3, 1, 1),
    ],
)
@pytest.mark.parametrize("kind", KINDS)
def test_depthwise(rng, kind, channels, taps, stride, dilation):
    shapes = (2, 7, 13, channels), (1, taps, taps, channels)
    x, weights, bias, output = random_layer(rng, kind, *shapes, 3)
    window = {"padding": "same", "stride": stride, "dilation": dilation, "activation": "relu6"}
    check(lambda x: ops.depthwise_conv_2d(x, weights, bias, **window, **output), x)


@pytest.mark.parametrize(("function", "axis"), [(ops.conv_2d, 0), (ops.depthwise_conv_2d, 3)])
@pytest.mark.parametrize("kind", KINDS)
def test_a_misaligned_input(rng, kind, function, axis):
    x, weights, bias, output = random_layer(rng, kind, (1 + 4 * 4 * 16,), (1, 3, 3, 16), axis)

    def layer(x):
        image = ops.reshape(ops.slice(x, [1], [-1]), [1, 4, 4, 16])
        return function(image, weights, bias, **output)

    check(layer, x)


@pytest.mark.parametrize("multiplier", [2.0**-40, 2.0**-24, 0.25, 0.5, 3.7, 1e12])
@pytest.mark.parametrize("rounding", ["litert", "onnx"])
def test_ties_and_extreme_multipliers(rounding, multiplier):
    x = Quantized(np.arange(-128, 128, dtype=np.int8).reshape(1, 16, 16, 1), 1.0)
    weights = Quantized(np.int8([1, -1, 3, 127, 1]).reshape(5, 1, 1, 1), 1.0)
    bias = np.int32([0, 2, -(2**31) + 400, 2**31 - 20000, 2**23])
    check(lambda x: ops.conv_2d(x, weights, bias, rounding=rounding, scale=1 / multiplier), x)


def test_a_window_that_overflows_32_bits_is_rejected():
    x, weights = np.ones((1, 1, 1, 1), np.float32), np.ones((1, 1, 9, 1), np.float32)
    check(lambda x: ops.conv_2d(x, weights, padding="same", dilation=2**29), x)
    model = model_of(lambda x: ops.conv_2d(x, weights, padding="same", dilation=2**30), x)
    with pytest.raises(nnrt.UnsupportedError, match="windows span up to"):
        model.compile("cuda").run(x)


@pytest.mark.parametrize(
    "name", ["resnet8_int8", "kws_dscnn_int8"] + ["mobilenet_v2_1.0_224_int8"] * IS_REAL
)
def test_a_whole_network_equals_the_cpu_in_every_layer(name):
    graph = nnrt.load(data_path(f"models/{name}.tflite")).graph
    outputs = tuple(index for node in graph.nodes for index in node.outputs)
    model = nnrt.Model.from_graph(replace(graph, outputs=outputs), ["x"], list(map(str, outputs)))
    with np.load(data_path(f"models/{name}.npz")) as sample:
        x = sample["input_0"]
    check_model(model, x)
    kernels = [step.kernel for step in model.compile("cuda").profile(on_gpu(x)).steps]
    assert "copy to host" not in kernels
