"""Tiled fusion gives exactly the results of the separate launches."""

import math

import numpy as np
import pytest

from nnrt import ops
from nnrt.backends.cpu import tiled_fusion
from nnrt.tools.conformance import run
from support.devices import DTYPES, ISAS, model_of, random_tensor, stored, using
from support.rewrites import kernels, layer, without


@pytest.mark.parametrize("cache", [16 << 10, 48 << 10])
@pytest.mark.parametrize(
    "keywords",
    [
        {"padding": "same"},
        {"padding": "same", "dilation": 2},
        {"padding": "same", "stride": 2},
        {"padding": "valid", "stride": (4, 1)},
        {"padding": ((9, 7), (0, 1))},
    ],
)
@pytest.mark.parametrize("images", [1, 3])
@pytest.mark.parametrize("dtype", DTYPES)
def test_tiled_groups(rng, monkeypatch, dtype, images, keywords, cache):
    def block(x):
        y = layer(rng, ops.conv_2d, x, (19, 3, 3, 6), padding="same", activation="relu")
        y = layer(rng, ops.depthwise_conv_2d, y, (1, 3, 3, 19), **keywords)
        y = layer(rng, ops.conv_2d, y, (6, 1, 1, 19))
        return ops.add(y, x, scale=y.scale or None) if y.shape == x.shape else y

    monkeypatch.setattr(tiled_fusion, "_CACHE_BYTES", cache)
    monkeypatch.setattr(tiled_fusion, "_MIN_SPILL", 0)
    monkeypatch.setattr(tiled_fusion, "_MAX_REPEATED_WORK", math.inf)
    x = random_tensor(rng, (images, 70, 11, 6), dtype)
    model = model_of(block, x)
    for isa in ISAS:
        with using(isa):
            (apart,) = model.compile(rewrites=without("tiled_fusion")).run(stored(x))
            for threads in (1, 2, 5):
                (together,) = model.compile(threads=threads).run(stored(x))
                np.testing.assert_array_equal(together, apart)
    if cache > 16 << 10 or images > 1:
        assert any(" > " in name for name in kernels(model, x))
    assert not any(" > " in name for name in kernels(model, x, rewrites=without("tiled_fusion")))


def test_random_graphs_with_a_small_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(tiled_fusion, "_CACHE_BYTES", 12 << 10)
    monkeypatch.setattr(tiled_fusion, "_MIN_SPILL", 0)
    monkeypatch.setattr(tiled_fusion, "_MAX_REPEATED_WORK", math.inf)
    assert run(random=60, seed=1000, save_to=tmp_path).ok
