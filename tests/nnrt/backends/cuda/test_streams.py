"""Streams, several GPUs, other libraries' tensors, and what a run costs the host."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import nnrt
from nnrt import ops
from support.devices import assert_matches, model_of
from support.gpu import IS_REAL, cupy, on_gpu

pytestmark = pytest.mark.usefixtures("gpu")
only_emulated = pytest.mark.skipif(IS_REAL, reason="needs the stand-in for CuPy")
only_real = pytest.mark.skipif(not IS_REAL, reason="needs a GPU")
X = np.linspace(-3, 3, 70, dtype=np.float32).reshape(7, 10)
SPIN = 'extern "C" __global__ void spin() { for (auto t = clock64(); clock64() - t < 2e8;) {} }'


def softmaxes(x, length=6):
    for _ in range(length):
        x = ops.softmax(x, beta=9)
    return x


def written_late(values):
    """An array that the current stream has yet to fill with `values`."""
    array, source = on_gpu(np.zeros_like(values)), on_gpu(values)
    if IS_REAL:
        cupy.RawKernel(SPIN, "spin")((1,), (1,), ())
    cupy.copyto(array, source)
    return array


@pytest.fixture
def stream():
    yield cupy.cuda.Stream(non_blocking=True)
    cupy.cuda.Stream.null.use()


@pytest.fixture
def second_gpu():
    if cupy.cuda.runtime.getDeviceCount() < 2:
        pytest.skip("needs two GPUs")
    return cupy.cuda.Device(1)


@pytest.mark.parametrize("length", [1, 6])
def test_the_first_run_stays_on_the_stream_that_the_caller_uses(stream, length):
    compiled = model_of(lambda x: softmaxes(x, length), X).compile("cuda")
    stream.use()
    assert_matches(compiled.run(written_late(X))[0].get(), softmaxes(X, length))
    assert cupy.cuda.get_current_stream().ptr == stream.ptr


def test_an_array_from_the_default_stream_is_awaited(stream):
    compiled, x = model_of(softmaxes, X).compile("cuda"), written_late(X)
    with stream:
        assert_matches(compiled.run(x)[0].get(), softmaxes(X))


@only_emulated
def test_another_library_s_stream_is_awaited(stream):
    with stream:
        tensor = cupy.ForeignTensor(written_late(X), stream)
    assert_matches(ops.softmax(tensor).get(), ops.softmax(X))


@only_real
def test_pytorch_tensors_on_a_stream_of_its_own():
    import torch

    compiled = model_of(softmaxes, X).compile("cuda")
    x, source = torch.zeros(X.shape, device="cuda"), torch.from_numpy(X).cuda()
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        (y,) = compiled.run(x.copy_(source))
        assert_matches(torch.from_dlpack(y).cpu().numpy(), softmaxes(X))
        ops.softmax(x.T.contiguous().T, out=x)
        assert_matches(x.cpu().numpy(), ops.softmax(X))


def test_arrays_and_models_keep_their_gpu_in_any_thread(second_gpu):
    with second_gpu:
        x, compiled = on_gpu(X), model_of(softmaxes, X).compile("cuda")
    with ThreadPoolExecutor(1) as pool:
        for run in (lambda x: compiled.run(x)[0], softmaxes):
            y = pool.submit(run, x).result()
            assert y.device.id == 1
            assert_matches(y.get(), softmaxes(X))
    assert cupy.cuda.runtime.getDevice() == 0


def test_gpus_are_not_mixed(second_gpu):
    compiled, here = model_of(softmaxes, X).compile("cuda"), on_gpu(X)
    ops.add(here, here)
    with second_gpu:
        there = on_gpu(X)
        for call in (lambda: compiled.run(there), lambda: ops.add(here, there)):
            with pytest.raises(nnrt.InputError, match=r"on GPU 1, but .* for GPU 0"):
                call()
        with pytest.raises(nnrt.InputError, match="same device"):
            ops.softmax(here, out=there)


def test_a_spoiled_capture_gives_way_to_direct_launches(gpu, monkeypatch):
    compiled, launch = model_of(softmaxes, X).compile("cuda"), gpu.launch

    def disturbed(invocation, stream=None):
        if stream:
            thread = threading.Thread(target=synchronize)
            thread.start()
            thread.join()
        launch(invocation, stream)

    def synchronize():
        with pytest.raises(RuntimeError) if IS_REAL else gpu.active():
            cupy.cuda.Device(0).synchronize()

    monkeypatch.setattr(gpu, "launch", disturbed)
    assert_matches(compiled.run(X)[0], softmaxes(X))


def roi_align(features, count):
    boxes = on_gpu(np.tile(np.float32([0, 0, 5, 5]), (count, 1)))
    return ops.roi_align_v2(features, boxes, output_height=7, output_width=7, sampling_ratio=1)


@only_emulated
def test_eager_plans_hold_no_arenas():
    features = on_gpu(np.ones((1, 2, 6, 6), np.float32))
    roi_align(features, 2)
    before = cupy.counts["live bytes"]
    for count in range(3, 12):
        roi_align(features, count)
    assert cupy.counts["live bytes"] <= before + 4 * sum(range(3, 12))  # The batch indices.


@only_emulated
def test_a_warm_run_waits_once_and_copies_through_pinned_memory():
    compiled = model_of(softmaxes, X).compile("cuda")
    features = on_gpu(np.ones((1, 2, 6, 6), np.float32))
    for call in (lambda: compiled.run(X), lambda: roi_align(features, 3)):
        call()
        before = cupy.counts.copy()
        call()
        assert cupy.counts["waits"] == before["waits"] + 1
        assert cupy.counts["pageable copies"] == before["pageable copies"]


def test_repeated_eager_calls_follow_their_arguments():
    a, b = on_gpu(X), on_gpu(X**2)
    for x, y in [(a, a), (a, b), (b, a), (b[:3], a[:3]), (a, X), (a, 2.0), (a, 3.0), (b, 3.0)]:
        on_host = [each.get() if hasattr(each, "get") else each for each in (x, y)]
        assert_matches(ops.sub(x, b=y).get(), ops.sub(*on_host))
