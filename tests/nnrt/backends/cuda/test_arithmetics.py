"""The CUDA kernels that serve only other runtimes' arithmetics, and 16-bit pools."""

import numpy as np
import pytest

from nnrt import Quantized, ops
from support.devices import check_model, check_on_gpu, model_of, random_tensor


@pytest.mark.parametrize("arithmetic", ["xnnpack", "onnxruntime"])
@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_pools_means_and_softmax(rng, dtype, arithmetic):
    def results(x):
        return ops.average_pool_2d(x, filter_size=3), ops.mean(x, [1, 2]), ops.softmax(x)

    x = random_tensor(rng, (2, 5, 7, 11), dtype)
    check_model(model_of(results, x), x.values, on_cuda=True, arithmetic=arithmetic)


@pytest.mark.parametrize("size", [2, 9, 23])
def test_16_bit_pools(rng, size):
    x = Quantized(rng.integers(-32768, 32768, (1, 23, 23, 8), np.int16), 0.01)
    check_on_gpu(lambda x: ops.average_pool_2d(x, filter_size=size), x)
