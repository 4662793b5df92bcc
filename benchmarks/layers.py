"""Times every distinct layer of the models under a folder, as a share of its roofline.

    python benchmarks/layers.py FOLDER [--slowest 30]

The roofline (Williams et al., 2009) is the longer of two times: the layer's nominal MACs at the
core's peak rate, and its bytes at the rate of a copy of that size. Layers run in their models, on
one thread and unfused. Winograd and the paired GEMM can pass 100%.
"""

import argparse
import functools
import timeit
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

import models  # First, since it limits NumPy's threads.
import numpy as np

import nnrt
from nnrt.plugin import format_shape, pass_names

PASSES = [name for name in pass_names() if name not in ("epilogue_fusion", "tiled_fusion")]
MIN_SECONDS = 5e-6  # Shorter layers are mostly the overhead of a launch.


class Layer(NamedTuple):
    """One layer's shapes and kernel, its time, and the time at its roofline."""

    description: str
    kernel: str
    seconds: float
    bound: float


@functools.cache
def copy_rate(size: int) -> float:
    """Bytes read plus written per second, by a copy that moves 2 ** `size` of them."""
    source, target = np.ones((2, 1 << max(size - 1, 16)), np.uint8)
    return 2 * source.size / min(timeit.repeat(lambda: np.copyto(target, source), number=1))


def layers_of(path: Path, peaks: dict[str, float]) -> Iterator[Layer]:
    """Profiles a model, and yields its convolutions and dense layers."""
    model = nnrt.load(path)
    inputs = models.inputs_of(path, model)
    model = nnrt.load(
        path, shapes={x.name: y.shape for x, y in zip(model.inputs, inputs, strict=True)}
    )
    compiled, graph = model.compile(threads=1, rewrites=PASSES), model.graph
    nodes = {(node.number, node.operation.name): node for node in graph.nodes}
    for runs in zip(*(compiled.profile(*inputs).steps for _ in range(9)), strict=False):
        step, seconds = runs[0], median(run.seconds for run in runs)
        node = nodes.get((step.number, step.operation))
        if node and step.macs and seconds >= MIN_SECONDS:
            shapes = [
                format_shape(graph.operands[i].shape) for i in (*node.reads[:2], node.outputs[0])
            ]
            peak = peaks["int8" if "int8" in step.kernel else "float"]
            bound = max(step.macs / peak, step.bytes / copy_rate(step.bytes.bit_length()))
            yield Layer("{} * {} = {}".format(*shapes), step.kernel, seconds, bound)


def main() -> None:
    """Prints each kernel's share of the roofline, and then the layers that are furthest from it."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--slowest", type=int, default=30)
    options = parser.parse_args()
    peaks = models.measure_peaks()
    found = (
        layer for path in models.models_under(options.folder) for layer in layers_of(path, peaks)
    )
    layers = sorted({x[:2]: x for x in found}.values(), key=lambda x: x.bound / x.seconds)
    models.print_row("Kernel", "Layers", "Lowest", "Median")
    models.print_row("---", *["--:"] * 3)
    for kernel in sorted({layer.kernel for layer in layers}):
        shares = [x.bound / x.seconds for x in layers if x.kernel == kernel]
        models.print_row(kernel, str(len(shares)), f"{shares[0]:.0%}", f"{median(shares):.0%}")
    print()
    for description, kernel, seconds, bound in layers[: options.slowest]:
        print(f"{bound / seconds:4.0%} {seconds * 1e6:8.1f} us  {kernel:24} {description}")


if __name__ == "__main__":
    main()
