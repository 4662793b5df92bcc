"""Benchmarks every model under a folder against each peer that can run it, on 1 and 2 threads.

    make bench
    python benchmarks/models.py [--folder DIR] [--only WORD] [--threads N...] [--chart FILE.svg]

Prints the tables in docs/performance.md. Models in subfolders count once for each subfolder, which
is their source. Inputs are `input_0`, `input_1`, ... of the .npz file named after the model if
there is one, and random otherwise. The peak MAC rate needs a C++ compiler and x86.
"""

import argparse
import itertools
import os
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from xml.sax.saxutils import escape

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

import nnrt
from nnrt.plugin import Array
from nnrt.tools.inputs import random_inputs
from nnrt.tools.peers import PEERS
from nnrt.tools.timing import time_in_turns

ROOT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Timing:
    """A model's median latency in nnrt and in the fastest peer runtime."""

    seconds: float
    peer: str
    peer_seconds: float

    @property
    def ratio(self) -> float:
        """nnrt's speedup over the fastest peer."""
        return self.peer_seconds / self.seconds


def measure(
    path: Path, model: nnrt.Model, inputs: list[Array], threads: int, seconds: float
) -> Timing:
    """Times one model in nnrt and in every peer that can run it, interleaved."""
    compiled = model.compile(threads=threads)
    calls = {"nnrt": lambda: compiled.run(*inputs)}
    for name, start in PEERS.items():
        # Skip LiteRT on ONNX models: it would run nnrt's conversion, which is not typical use.
        if name != "litert" or path.suffix == ".tflite":
            try:
                calls[name] = start(path, inputs, threads)
            except nnrt.UnsupportedError as error:
                if "pip install" in str(error):
                    raise
    if len(calls) == 1:
        raise SystemExit(f"no peer can run {path}")
    times = time_in_turns(calls, seconds)
    ours = times.pop("nnrt")
    return Timing(ours, *min(times.items(), key=lambda entry: entry[1]))


def measure_peaks() -> dict[str, float]:
    """Compiles and runs peak.cpp, and returns the peak MACs per second in float and in int8."""
    instruction_set = os.environ.get("NNRT_ISA") or nnrt.plugin.instruction_sets()[-1]
    native, header = ROOT / "native", instruction_set.replace("avxvnni", "avx2")
    flags = ["-std=c++20", "-O2", "-march=native", "-w", f"-I{native}", f"-I{native / 'include'}"]
    flags += [f"-DNNRT_ISA={instruction_set}", f'-DNNRT_ISA_HEADER="simd/{header}.h"']
    flags += ["-mno-avxvnni"] * (instruction_set == "avx2")
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "peak")
        subprocess.run(["c++", *flags, ROOT / "benchmarks/peak.cpp", "-o", program], check=True)
        floats, integers = map(float, subprocess.check_output([program]).split())
    print(f"{instruction_set}, at most {floats:.0f} GMAC/s in float and {integers:.0f} in int8\n")
    return {"float": floats * 1e9, "int8": integers * 1e9}


def seconds_at_peak(model: nnrt.Model, inputs: list[Array], peaks: dict[str, float]) -> float:
    """Returns the compute-bound time of a model: its nominal MAC count at the peak MAC rate."""
    steps = model.compile(threads=1).profile(*inputs).steps
    return sum(s.macs / peaks["int8" if "int8" in s.kernel else "float"] for s in steps)


def chart(ratios: dict[str, list[float]]) -> str:
    """Renders each model's speedups on 1 and 2 threads as an SVG bar chart."""
    left, unit, height = 250, 500 / max(map(max, ratios.values())), 22
    marks = []
    for row, (name, pair) in enumerate(sorted(ratios.items(), key=lambda entry: -entry[1][0])):
        top = 34 + row * height
        marks.append(f'<text x="{left - 8}" y="{top + 12}" text-anchor="end">{escape(name)}</text>')
        for y, ratio, colour in zip((top, top + 9), pair, ("#1f5fa8", "#8db8e2"), strict=True):
            marks.append(f'<path d="M{left} {y}h{ratio * unit:.0f}v8H{left}z" fill="{colour}"/>')
        label = " / ".join(f"{ratio:.2f}" for ratio in pair)
        marks.append(
            f'<text x="{left + max(*pair, 1) * unit + 6:.0f}" y="{top + 12}">{label}</text>'
        )
    bottom = 38 + len(ratios) * height
    title = "The fastest peer's time over nnrt's, on 1 thread (dark) and on 2. The line marks 1."
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 840 {bottom}" font-size="12"',
            ' font-family="sans-serif"><rect width="100%" height="100%" fill="white"/>',
            f'<text x="{left}" y="18">{title}</text>',
            *marks,
            f'<path d="M{left + unit:.0f} 28V{bottom}" stroke="black"/></svg>\n',
        ]
    )


def models_under(folder: Path) -> list[Path]:
    """The model files in a folder and its subfolders."""
    return sorted([*folder.rglob("*.tflite"), *folder.rglob("*.onnx")])


def inputs_of(path: Path, model: nnrt.Model) -> list[Array]:
    """The inputs saved beside a model, or else random ones."""
    for npz in (path.with_name(f"{path.name}.npz"), path.with_suffix(".npz")):
        if npz.exists():
            return [np.load(npz)[f"input_{number}"] for number in range(len(model.inputs))]
    return random_inputs(model)


def print_row(*cells: str) -> None:
    """Prints one row of a Markdown table."""
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    """Benchmarks the selected models and prints a Markdown table."""
    shared = Path(os.environ.get("NNRT_TEST_DATA", ROOT.parent / "shared"))
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--folder", type=Path, default=shared / "models")
    parser.add_argument("--only", default="", help="only the models whose paths contain this")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--seconds", type=float, default=0.5, help="measuring time per runtime")
    parser.add_argument("--chart", type=Path)
    options = parser.parse_args()

    paths = [path for path in models_under(options.folder) if options.only in str(path)]
    if not paths:
        parser.error(f"{options.folder} has no such models")
    peaks = measure_peaks()
    titles = [(f"ms on {threads}", "Fastest peer", "Ratio") for threads in options.threads]
    print_row("Model", "Of peak", *itertools.chain(*titles))
    print_row("---", "--:", *["--:", "---", "--:"] * len(titles))
    ratios, sources = {}, defaultdict(list)
    for path in paths:
        model, name = nnrt.load(path), path.relative_to(options.folder)
        inputs = inputs_of(path, model)
        timings = [measure(path, model, inputs, n, options.seconds) for n in options.threads]
        cells = [str(name), f"{seconds_at_peak(model, inputs, peaks) / timings[0].seconds:.0%}"]
        for one in timings:
            peer = f"{one.peer} {one.peer_seconds * 1e3:.3g}"
            cells += [f"{one.seconds * 1e3:.3g}", peer, f"{one.ratio:.2f}"]
        print_row(*cells)
        ratios[str(name)] = [one.ratio for one in timings]
        sources[name.parts[0]].append(ratios[str(name)])
    by_source = [map(geometric_mean, zip(*rows, strict=True)) for rows in sources.values()]
    means = [("", "", f"**{geometric_mean(x):.2f}**") for x in zip(*by_source, strict=True)]
    print_row("**Geometric mean**", "", *itertools.chain(*means))
    slower = sum(row[0] < 0.95 for row in ratios.values())
    print(f"\n{slower} of {len(ratios)} models, from {len(sources)} sources, are under 0.95.")
    if options.chart:
        options.chart.write_text(chart(ratios), encoding="utf-8")


if __name__ == "__main__":
    main()
