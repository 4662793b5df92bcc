"""The subcommands of `nnrt`, each a thin wrapper around a tool, and their shared options."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

import nnrt

from ..images import IMAGENET, Normalization
from ..terminal import plain, summarized

ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A .tflite, .onnx or .nnrt file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON in place of text.")]
Device = Annotated[str, typer.Option(help="cpu, cuda or reference.")]
Arithmetic = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="Give the bytes of this runtime: litert-reference, tflite-micro, xnnpack, "
        "onnxruntime, xnnpack-arm64 or onnxruntime-arm64.",
    ),
]
Threads = Annotated[
    int | None, typer.Option(help="Thread count. By default NNRT_THREADS, or all usable CPUs.")
]
Shapes = Annotated[
    list[str] | None,
    typer.Option(
        "--shape",
        metavar="NAME=1,320,320,3",
        help="Give an input this shape, with ? or -1 for a dynamic dimension; repeatable.",
    ),
]
Mean = Annotated[
    str | None, typer.Option(help="Subtract this from pixels of 0 to 255: one number, or R,G,B.")
]
Std = Annotated[str | None, typer.Option(help="Divide pixels by this, after --mean.")]
PixelMax = Annotated[
    float | None,
    typer.Option(help="Give 1 if --mean and --std are for pixels of 0 to 1, as torchvision's are."),
]
Normalize = Annotated[
    str | None, typer.Option(metavar="imagenet", help="Use ImageNet's mean and std.")
]
Report = Annotated[
    Path | None, typer.Option(metavar="OUT.html", help="Write a report as one HTML page.")
]
Dask = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Distribute samples over this Dask scheduler's workers."),
]


def normalization_of(
    mean: str | None, std: str | None, pixel_max: float | None = None, preset: str | None = None
) -> Normalization | None:
    """Parses --mean, --std, --pixel-max and --normalize. Returns None if none was given."""
    if mean is None and std is None and pixel_max is None:
        if preset is not None and preset.lower() != "imagenet":
            raise nnrt.InputError(f"--normalize takes imagenet, but got {preset!r}")
        return IMAGENET if preset else None
    if preset is not None:
        raise nnrt.InputError("--normalize sets the mean and std; give either it or them")
    return Normalization(_numbers("--mean", mean or "0"), _numbers("--std", std or "1"), pixel_max)


def warn_of_inexact(operations: Sequence[str]) -> None:
    """Names on stderr the operations that an arithmetic is not known to predict exactly."""
    if operations:
        print(plain(f"Not known to be exact: {summarized(operations)}."), file=sys.stderr)


def shapes_of(options: list[str] | None) -> dict[str, list[int | None]]:
    """Parses the --shape options into the `shapes` argument of `nnrt.load`."""
    shapes: dict[str, list[int | None]] = {}
    for option in options or ():
        name, _, dims = option.rpartition("=")  # A tensor's name may itself contain "=".
        words = [word.strip() for word in dims.split(",")] if dims else []
        if not name or not all(re.fullmatch(r"\?|-1|[0-9]{1,30}", word) for word in words):
            raise nnrt.InputError(
                "--shape takes NAME=1,320,320,3, with ? or -1 for a dynamic dimension, "
                f"but got {option!r}"
            )
        if name in shapes:
            raise nnrt.InputError(f"--shape is given twice for {name!r}")
        shapes[name] = [None if word in ("?", "-1") else int(word) for word in words]
    return shapes


def _numbers(option: str, text: str) -> list[float]:
    try:
        return [float(word) for word in text.replace(",", " ").split()]
    except ValueError:
        raise nnrt.InputError(f"{option} takes numbers such as 127.5, but got {text!r}") from None
