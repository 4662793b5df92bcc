"""Epilogue fusion and concat elimination on the GPU keep results bit for bit."""

import runpy

import numpy as np
import pytest

import nnrt
from nnrt import ops
from support.data import ROOT
from support.devices import assert_matches, model_of, random_tensor
from support.gpu import on_gpu

pytestmark = pytest.mark.usefixtures("gpu")
PASSES = ["epilogue_fusion", "concat_elimination", "symbolic_shapes", "optional_kernels"]


def launches(model, x):
    """The number of launches with fusion. Also checks that it keeps the results."""
    fused, apart = (model.compile("cuda", rewrites=names) for names in (PASSES, PASSES[2:]))
    np.testing.assert_array_equal(fused.run(x)[0], apart.run(x)[0])
    assert_matches(fused.run(x)[0].astype(np.float16), model.compile().run(x)[0].astype(np.float16))
    return len(fused.profile(on_gpu(x)).steps)


def ramp(x):
    return np.linspace(-1, 1, x.shape[-1]).astype(x.dtype)


@pytest.mark.parametrize(
    "tail",
    [
        lambda y, x: ops.hard_swish(ops.prelu(ops.add(y, x), ramp(x))),
        lambda y, x: ops.sub(x, ops.mul(y, ops.logistic(y))),
        lambda y, x: ops.maximum(ops.div(ops.gelu(ops.mul(y, ramp(x))), 6.0), x),
    ],
)
@pytest.mark.parametrize(
    ("function", "filter"),
    [
        (ops.conv_2d, (24, 1, 1, 24)),
        (ops.conv_2d, (9, 2, 2, 9)),
        (ops.depthwise_conv_2d, (1, 3, 3, 12)),
        (ops.depthwise_conv_2d, (1, 2, 3, 9)),
        (lambda x, *_, **__: ops.abs(x), (1, 1, 1, 13)),
    ],
)
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_post_ops_join_their_layer(rng, dtype, function, filter, tail):
    x, weights = (random_tensor(rng, shape, dtype) for shape in ((2, 3, 5, filter[3]), filter))
    model = model_of(lambda x: tail(function(x, weights / 8, padding="same"), x), x)
    assert launches(model, x) == 1


@pytest.mark.parametrize("batch", [2, None])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_layers_write_into_a_concatenation(rng, dtype, batch):
    model, values = nnrt.Model(), random_tensor(rng, (2, 3, 5, 8), dtype)
    x = model.input("x", (batch, 3, 5, 8), dtype)
    filters = (random_tensor(rng, (channels, 1, 1, 8), dtype) / 4 for channels in (8, 5))
    first, second = (ops.conv_2d(x, filter) for filter in filters)
    model.output("y", ops.concatenation([ops.tanh(second), ops.add(first, x)], 3))
    assert launches(model, values) == 2


def test_mobilenet_v2_needs_no_launches_for_its_residual_adds():
    mobilenet = runpy.run_path(str(ROOT / "benchmarks/mobilenet.py"))
    model = mobilenet["build"](mobilenet["random_network"]("float16"), 16)
    image = on_gpu(np.ones((1, 16, 16, 3), np.float16))
    assert len(model.compile("cuda").profile(image).steps) <= 55
