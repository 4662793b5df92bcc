"""CUDA attention and hybrid layers, in the sizes that choose each of their kernels."""

import numpy as np
import pytest

from nnrt import ops
from support.devices import check_gpu_equals_cpu, check_on_gpu, random_tensor


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize(("queries", "keys", "size"), [(1, 70, 64), (19, 45, 24), (3, 5, 136)])
def test_attention(rng, queries, keys, size, causal):
    shapes = (2, 4, queries, size), (2, 2, keys, size), (2, 2, keys, size), (queries, keys)
    tensors = [random_tensor(rng, shape, "float32") for shape in shapes]
    check_on_gpu(lambda *all: ops.attention(*all, causal=causal), *tensors)


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize(("rows", "blocks"), [(1, 9), (3, 4), (2, 2)])
def test_hybrid_layers_have_the_cpu_s_bits(rng, rows, blocks, bits):
    weights = rng.integers(0, 256, (37, blocks * 4 * bits), np.uint8)
    scales = rng.uniform(0.01, 0.1, (37, blocks)).astype(np.float32)
    options = {"bits": bits, "block_size": 32, "input_quantization": "blockwise"}
    x = random_tensor(rng, (rows, 32 * blocks), "float32")
    check_gpu_equals_cpu(lambda x: ops.hybrid_fully_connected(x, weights, scales, **options), x)
