"""Benchmarks the cuda device against PyTorch, after checking that their results agree.

    python benchmarks/gpu.py              # needs a GPU, CuPy, torch and, for one row, torchvision
    python benchmarks/gpu.py --dry-run    # tiny sizes on the CPU, to test this script itself

Inputs and outputs stay in GPU memory. Each time is the latency of one call from Python, including
device synchronization. A ratio above 1 means that nnrt is faster.
"""

import argparse
import functools
from collections.abc import Callable
from typing import NamedTuple

import mobilenet
import torch
from torch.nn import functional

from nnrt import ops
from nnrt.tools.terminal import format_seconds, print_table
from nnrt.tools.timing import time_in_turns


class GpuWorkload(NamedTuple):
    """One workload as an nnrt call and a peer call. `target` is the speedup to aim for."""

    work: str
    peer: str
    ours: Callable
    theirs: Callable
    target: float


def check_agreement(ours, theirs, tolerance):
    """Asserts that two tensors agree within `tolerance` times the peer's largest magnitude."""
    ours, theirs = torch.from_dlpack(ours).float(), theirs.float()
    torch.testing.assert_close(ours, theirs, rtol=0, atol=tolerance * theirs.abs().max().item())


def as_cuda_graph(function):
    """Captures a function without arguments as a CUDA graph, and returns its replay function."""
    warm_up = torch.cuda.Stream()
    warm_up.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(warm_up):
        for _ in range(3):
            function()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = function()

    def replay():
        graph.replay()
        return result

    return replay


def torch_mobilenet(network, device):
    """Returns the PyTorch equivalent of `mobilenet.build`: NHWC images, channels-last layers."""

    def move(layer):
        filter, bias = (torch.from_numpy(x).to(device) for x in (layer.filter, layer.bias))
        return layer._replace(filter=filter, bias=bias)

    def convolve(x, layer):
        filter, groups = layer.filter.permute(0, 3, 1, 2), x.shape[1] // layer.filter.shape[3]
        x = functional.conv2d(x, filter, layer.bias, layer.stride, layer.padding, groups=groups)
        return functional.relu6(x, inplace=True) if layer.activation == "relu6" else x

    last = move(network.classifier)
    moved = mobilenet.MobileNetV2([list(map(move, block)) for block in network.blocks], last)

    def classify(images):
        features = moved.features(images.permute(0, 3, 1, 2), convolve, torch.add).mean((2, 3))
        return functional.linear(features, last.filter.flatten(1), last.bias)

    return classify


def mobilenets(device):
    """Yields float16 MobileNetV2 at two batch sizes, against PyTorch under a CUDA graph."""
    size, batches = (224, [1, 64]) if device == "cuda" else (32, [1, 2])
    network = mobilenet.random_network("float16")
    compiled = mobilenet.build(network, size).compile(device)
    classify = torch_mobilenet(network, device)
    for batch in batches:
        images = torch.randn(batch, size, size, 3, dtype=torch.float16, device=device)
        ours, theirs = functools.partial(compiled.run, images), functools.partial(classify, images)
        theirs = as_cuda_graph(theirs) if device == "cuda" else theirs
        check_agreement(ours()[0], theirs(), 2e-2)
        work = f"MobileNetV2, float16, batch {batch}"
        yield GpuWorkload(work, "PyTorch, CUDA graph", ours, theirs, 1.5 if batch == 1 else 1)


def roi_align(device):
    """Yields ROI_ALIGN_V2 against torchvision, or nothing if torchvision cannot be imported."""
    try:
        from torchvision.ops import roi_align
    except (ImportError, RuntimeError) as error:  # RuntimeError: built for another torch version.
        print(f"The row of ROI_ALIGN_V2 is missing, since torchvision does not load: {error}")
        return
    channels, count = (256, 1000) if device == "cuda" else (4, 10)
    features = torch.randn(1, channels, 200, 272, device=device)
    sides = 16 + 496 * torch.rand(count, 2, device=device)
    corners = (sides.new_tensor([4 * 272, 4 * 200]) - sides) * torch.rand_like(sides)
    rois = torch.hstack([corners, corners + sides])
    options = {"spatial_scale": 0.25, "sampling_ratio": 2, "aligned": True}
    size = {"output_height": 7, "output_width": 7}
    ours = functools.partial(ops.roi_align_v2, features, rois, **size, **options)
    theirs = functools.partial(roi_align, features, functional.pad(rois, (1, 0)), 7, **options)
    check_agreement(ours(), theirs(), 1e-4)
    work = f"ROI_ALIGN_V2, 1x{channels}x200x272, {count} boxes"
    yield GpuWorkload(work, "torchvision", ours, theirs, 1.5)


def torch_emd_cost(a, b):
    """EMD_COST's approximate matching (Fan, Su and Guibas, 2017) in PyTorch tensor operations.

    The clouds must be of equal size. Each level's [batch, n, n] weight matrix is materialized.
    """
    squares = sum((a[:, :, None, axis] - b[:, None, :, axis]).square_() for axis in range(3))
    distances, cost = squares.sqrt(), 0
    supply = demand = torch.ones_like(a[:, :, :1])
    for level in [-(4.0**power) for power in range(8, -2, -1)] + [0.0]:
        closeness = (level * squares).exp_()
        spread = supply / (1e-9 + closeness @ demand)
        offered = demand * (closeness.mT @ spread)
        share = (demand / (1e-9 + offered)).clamp(max=1)
        accepted = demand * share
        cost += (spread * ((closeness * distances) @ accepted)).sum((1, 2))
        supply = spread * (1e-9 + closeness @ (demand - accepted))
        demand = (demand - offered * share).clamp(min=0)
    return cost


def emd(device):
    """Yields EMD_COST against the same algorithm in PyTorch tensor operations."""
    clouds, points = (32, 2048) if device == "cuda" else (2, 64)
    a, b = torch.rand(2, clouds, points, 3, device=device)
    ours, theirs = functools.partial(ops.emd_cost, a, b), functools.partial(torch_emd_cost, a, b)
    check_agreement(ours(), theirs(), 2e-3)
    yield GpuWorkload(f"EMD_COST, {clouds} clouds of {points}", "PyTorch tensors", ours, theirs, 10)


def binary(device):
    """Yields a per-channel BINARY_OP add against a device copy with the same memory traffic.

    The tensor is large enough that neither caches nor call overhead matter.
    """
    side = 1024 if device == "cuda" else 8
    a, b = torch.randn(256, side, side, device=device), torch.randn(256, device=device)
    out = torch.empty_like(a)
    ours = functools.partial(ops.binary_op, a, b, kind="add", out=out)
    ours()
    check_agreement(out, a + b[:, None, None], 0)
    work = f"BINARY_OP add, 256x{side}x{side} per-channel"
    yield GpuWorkload(work, "a copy", ours, functools.partial(out.copy_, a), 0.8)


def synced(call):
    """Wraps a PyTorch call to synchronize the device, as nnrt's calls do before they return."""
    return lambda: (call(), torch.cuda.synchronize())


def main():
    """Runs every GPU benchmark and prints a table."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--dry-run", action="store_true", help="tiny sizes on the CPU")
    device = "cpu" if parser.parse_args().dry_run else "cuda"
    if device == "cuda" and not torch.cuda.is_available():
        parser.exit(1, "PyTorch finds no GPU; --dry-run tries this script without one.\n")
    print(torch.cuda.get_device_name() if device == "cuda" else "A dry run: times mean nothing.")
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    torch.backends.cudnn.benchmark = True
    rows = []
    try:
        for comparisons in (mobilenets, roi_align, emd, binary):
            for work, peer, ours, theirs, target in comparisons(device):
                calls = {"ours": ours, "theirs": synced(theirs) if device == "cuda" else theirs}
                own, other = time_in_turns(calls, 3.0 if device == "cuda" else 0.01).values()
                times = [format_seconds(seconds) for seconds in (own, other)]
                rows.append((work, peer, *times, f"{other / own:.2f}", target))
    finally:  # Print the finished rows even if a later benchmark fails.
        print_table(["workload", "peer", "ours>", "theirs>", "ratio>", "target>"], rows)


if __name__ == "__main__":
    main()
