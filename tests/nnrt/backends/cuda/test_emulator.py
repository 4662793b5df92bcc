"""Bugs injected into a small CUDA kernel, which the emulator or argument checks must detect."""

import functools
from contextlib import nullcontext

import numpy as np
import pytest

import nnrt
from nnrt.backends.cuda.launchers.implicit_gemm import PIPELINED_GEMM
from nnrt.plugin import CudaKernel, Input, register
from support.devices import assert_matches, model_of
from support.emulator import KernelFault, ptx
from support.gpu import emulating

pytestmark = pytest.mark.usefixtures("scratch_registry")

# Reverses each tile of 64 elements through shared memory.
CORRECT = """
NNRT_STRUCT(Arguments, const float* input; float* output; int32_t size;);
void reverse(const Arguments& a) {
  __shared__ float tile[64];
  const int i = nnrt::cuda::thread_index();
  tile[threadIdx.x] = a.input[i];
  __syncthreads();
  a.output[i] = __shfl_xor_sync(0xffffffff, tile[63 - threadIdx.x], 0);
}
"""
X = np.arange(128, dtype=np.float32)


def run(code, **changes):
    kernel = CudaKernel(code, "reverse", block=64)

    @register("REVERSE_TILES", inputs=[Input("x")]).execute("cuda")
    def record(op, rec):
        arguments = {"input": op.x, "output": op.output, "size": op.x.size}
        rec.launch(kernel().threads(op.x.size), **arguments | changes)

    model = nnrt.Model()
    model.output("y", nnrt.ops.reverse_tiles(model.input("x", X.shape)))
    with emulating():
        return model.compile("cuda").run(X)[0]


def test_a_correct_kernel_passes():
    np.testing.assert_array_equal(run(CORRECT), X.reshape(2, 64)[:, ::-1].ravel())


@pytest.mark.parametrize(
    ("original", "buggy", "message"),
    [
        ("a.output[i]", "a.output[i + 1]", "a write out of bounds, in thread 63 of block 1"),
        ("a.input[i]", "a.input[i - 1]", "a read out of bounds, in thread 0 of block 0"),
        ("a.output[i]", "const_cast<float*>(a.input)[i]", "a write out of bounds"),
        ("__syncthreads();", "", "a race in shared memory"),
        ("__syncthreads();", "__syncwarp();", "a race in shared memory"),
        ("a.output[i]", "a.output[i / 2]", "a race in global memory"),
        ("a.output[i]", "a.output[threadIdx.x]", "a race in global memory, in thread 0 of block 1"),
        ("const int i", "if (threadIdx.x >= 32) return; int i", "only some warps reach"),
        ("a.output[i] =", "if (i % 2) a.output[i] =", "only some threads reach"),
        ("tile[63 -", "tile[64 -", "an index beyond an array"),
        ("a.input[i]", "nnrt::cuda::load_pack<4>(a.input + 1).at[0]", "a misaligned access"),
    ],
)
def test_an_injected_bug_is_caught(original, buggy, message):
    with pytest.raises(KernelFault, match=message):
        run(CORRECT.replace(original, buggy))


@pytest.mark.parametrize(
    ("code", "changes", "message"),
    [
        (CORRECT, {"size": 2.5}, "size is int32_t, and cannot hold"),
        (CORRECT, {"size": 2**31}, "size is int32_t, and cannot hold"),
        (
            CORRECT.replace("const float*", "const int32_t*"),
            {},
            "points at int32_t, but got float32",
        ),
        (CORRECT, {"length": 1}, "the kernel takes"),
    ],
)
def test_a_wrong_scalar_type_is_caught(code, changes, message):
    with pytest.raises(nnrt.Error, match=message):
        run(code, **changes)


@pytest.mark.parametrize(
    ("original", "buggy", "failure"),
    [
        ("", "", None),
        ('"r"(a[1]), "r"(a[2])', '"r"(a[2]), "r"(a[1])', AssertionError),
        (
            "wait_for_copies<kStages - 2>",
            "wait_for_copies<kStages - 1>",
            (AssertionError, KernelFault),
        ),
        ("__syncthreads();  // This tile", "//", KernelFault),
    ],
)
def test_a_bug_in_the_assembly_or_the_pipeline_is_caught(
    rng, monkeypatch, original, buggy, failure
):
    pytest.importorskip("cupy")
    x, weights = rng.standard_normal((2, 16, 128)).astype(np.float16)
    model, unit = model_of(lambda x: nnrt.ops.fully_connected(x, weights), x), PIPELINED_GEMM.unit
    instance = PIPELINED_GEMM("float16", 64, 64)
    assert original in unit([instance])
    monkeypatch.setattr(PIPELINED_GEMM, "unit", lambda each: unit(each).replace(original, buggy))
    module = ptx.module_of.__wrapped__(instance, "sm_80")
    with emulating("sm_80") as driver, pytest.raises(failure) if failure else nullcontext():
        monkeypatch.setattr(driver, "time", lambda x: x.grid.instance != instance)
        monkeypatch.setattr(driver, "model", "planted")
        monkeypatch.setitem(driver._kernels, instance, functools.partial(driver._queue, module))
        assert_matches(model.compile("cuda").run(x)[0], model.compile().run(x)[0])
