"""Winograd convolution agrees with the reference, and can be switched off."""

import numpy as np
import pytest

import nnrt
from nnrt import ops
from support.devices import check_model, model_of, stored, using
from support.layers import KINDS, random_layer
from support.rewrites import kernels, without


@pytest.mark.parametrize(
    ("shape", "channels", "padding"),
    [
        ((1, 6, 6, 16), 16, "same"),
        ((2, 9, 13, 17), 23, "valid"),
        ((3, 7, 20, 40), 70, ((0, 3), (4, 1))),
        ((1, 15, 8, 129), 33, "same"),
        ((1, 12, 12, 16), 16, "same"),
        ((2, 13, 22, 19), 41, ((0, 3), (4, 1))),
        ((1, 23, 21, 140), 130, "valid"),
    ],
)
@pytest.mark.parametrize("kind", KINDS)
def test_winograd(rng, kind, shape, channels, padding):
    x, weights, bias, output = random_layer(rng, kind, shape, (channels, 3, 3, shape[3]), 0)
    model = model_of(lambda x: ops.conv_2d(x, weights, bias, padding=padding, **output), x)
    check_model(model, stored(x))
    with using("baseline"):
        has_large_tiles = kind.startswith("float") and min(shape[1:3]) > 10 and channels < 100
        assert kernels(model, x) == [f"winograd{'_4x4' * has_large_tiles}_{kind.split()[0]}"]
        assert kernels(model, x, rewrites=without("optional_kernels"))[0].startswith("convolution")


@pytest.mark.parametrize("depth", [917, 918])
def test_winograd_does_not_overflow(depth):
    x = nnrt.Quantized(np.full((1, 8, 8, depth), 255, np.uint8), 1.0)
    weights = nnrt.Quantized(np.zeros((16, 3, 3, depth), np.uint8), 1.0, 255)
    model = model_of(lambda x: ops.conv_2d(x, weights, scale=2.0**23, zero_point=100), x)
    assert (check_model(model, x.values)[0] == 36).all()
