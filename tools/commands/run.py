"""`nnrt run`: runs a model on files, and prints output ranges or the top classes."""

from pathlib import Path
from typing import Annotated

import typer

import nnrt

from ..running import run_files
from ..terminal import plain, print_json, print_table
from . import (
    Arithmetic,
    AsJson,
    Device,
    Mean,
    ModelPath,
    Normalize,
    PixelMax,
    Shapes,
    Std,
    Threads,
    normalization_of,
    shapes_of,
    warn_of_inexact,
)


def command(
    path: ModelPath,
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT...", help=".npy, .npz or images.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save the outputs in this .npz file.")
    ] = None,
    labels: Annotated[
        Path | None,
        typer.Option(help="Name the top classes by this file's lines, not the model's."),
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="How many classes to print.")] = 5,
    mean: Mean = None,
    std: Std = None,
    device: Device = "cpu",
    threads: Threads = None,
    arithmetic: Arithmetic = None,
    shape: Shapes = None,
    as_json: AsJson = False,
    pixel_max: PixelMax = None,
    normalize: Normalize = None,
    draw: Annotated[
        Path | None,
        typer.Option(metavar="OUT.png", help="Draw the boxes, mask or keypoints on the image."),
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(help="The least score to draw: 0.5 for boxes, 0.3 for keypoints."),
    ] = None,
) -> None:
    """Run a model on arrays or images."""
    report = run_files(
        nnrt.load(path, shapes=shapes_of(shape)),
        inputs,
        device=device,
        threads=threads,
        normalization=normalization_of(mean, std, pixel_max, normalize),
        labels=labels,
        top=top,
        save_to=output,
        arithmetic=arithmetic,
        draw_to=draw,
        threshold=threshold,
    )
    warn_of_inexact(report.inexact)
    if as_json:
        print_json(report)
        return
    if labels is None:
        print_table(
            ["output", "type", "shape", "min>", "max>"],
            [
                (
                    o.name,
                    o.dtype,
                    list(o.shape),
                    *(f"{v:g}" for v in (o.least, o.greatest) if v is not None),
                )
                for o in report.outputs
            ],
        )
    for guesses in report.top or ():
        rows = [(f"{g.score:.4f}", g.index, g.label) for g in guesses]
        print_table(["score>", "class>", "label"], rows)
    if draw is not None:
        print(plain(f"Drew {report.drawn} in {draw}."))
