"""`nnrt compare`: numerical comparison of two models, or of one on back ends or arithmetics."""

from pathlib import Path
from typing import Annotated, Any

import typer

import nnrt
from nnrt.plugin import arithmetics

from ..comparison import (
    BACKENDS,
    TOLERANCE,
    Divergence,
    DumpMatch,
    compare,
    compare_arithmetics,
    find_divergence,
    match_dump,
)
from ..comparison.results import Result
from ..data import dask_executor
from ..report import check_report, print_summary, write_report
from ..terminal import print_json, showing_progress
from . import (
    AsJson,
    Dask,
    Mean,
    Normalize,
    PixelMax,
    Report,
    Shapes,
    Std,
    Threads,
    normalization_of,
    shapes_of,
)


def command(
    a: Annotated[Path, typer.Argument(metavar="A", help="The baseline model.")],
    b: Annotated[
        str | None,
        typer.Argument(
            metavar="[B]",
            help="Another model, a device's tensors in an .npz, or one of "
            f"{', '.join(BACKENDS)}. Without B, A runs under each arithmetic.",
        ),
    ] = None,
    inputs: Annotated[
        Path | None,
        typer.Option(metavar="DATA", help="A .npy or .npz file, or a folder of images."),
    ] = None,
    arithmetic: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only this arithmetic, such as xnnpack; repeatable."),
    ] = None,
    report: Report = None,
    layers: Annotated[bool, typer.Option("--layers", help="Print every layer.")] = False,
    study: Annotated[
        int | None, typer.Option(min=1, help="Samples for ranking the layers. By default 12 to 64.")
    ] = None,
    device: Annotated[
        str | None, typer.Option(help="Device for A when B is a back end. By default cpu.")
    ] = None,
    tolerance: Annotated[
        float, typer.Option(help="If B is a back end: float tolerance, relative to max |tensor|.")
    ] = TOLERANCE,
    mean: Mean = None,
    std: Std = None,
    threads: Threads = None,
    dask: Dask = None,
    shape: Shapes = None,
    as_json: AsJson = False,
    pixel_max: PixelMax = None,
    normalize: Normalize = None,
) -> None:
    """Find where and why two models, devices or runtimes differ."""
    names = [name.strip() for option in arithmetic or () for name in option.split(",")]
    known = [each.name for each in arithmetics()]
    if b is not None and b in known and b not in BACKENDS:
        names.insert(0, b)
        b = None
    is_dump = b is not None and Path(b).suffix.lower() == ".npz"
    if b is not None and b not in BACKENDS:
        if not Path(b).suffix:
            raise nnrt.InputError(
                f"B must be a model's file or one of {(*BACKENDS, *known)}, but is {b!r}"
            )
        if device is not None:
            raise nnrt.InputError("--device is for one model on two devices; two models run on cpu")
        if names and not is_dump:
            raise nnrt.InputError("--arithmetic is for one model; two models follow their files")
    if b in BACKENDS and len(names) > 1:
        raise nnrt.InputError(f"one arithmetic is compared with {b} at a time, but got {names}")
    if report is not None:
        check_report(report)
    result: Result
    shared: dict[str, Any] = {
        "normalization": normalization_of(mean, std, pixel_max, normalize),
        "shapes": shapes_of(shape),
    }
    with dask_executor(dask) as executor, showing_progress() as progress:
        options: dict[str, Any] = shared | {
            "threads": threads,
            "executor": executor,
            "progress": progress,
        }
        if b is not None and is_dump:
            result = match_dump(a, b, inputs, names, tolerance=tolerance, **shared)
        elif inputs is None:
            raise typer.BadParameter("it is needed unless B is a dump", param_hint="--inputs")
        elif b is None:
            result = compare_arithmetics(a, inputs, names, device=device or "cpu", **options)
        elif b in BACKENDS:
            options |= {"tolerance": tolerance, "arithmetic": next(iter(names), None)}
            result = find_divergence(a, b, inputs, device=device or "cpu", **options)
        else:
            result = compare(a, b, inputs, study=study, **options)
    if report is not None:
        write_report(result, report)
    if as_json:
        print_json(result)
    else:
        print_summary(result, every_layer=layers)
    if (isinstance(result, Divergence) and not result.agrees) or (
        isinstance(result, DumpMatch) and not result.matches
    ):
        raise typer.Exit(1)
