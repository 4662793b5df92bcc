"""`nnrt quantize`: post-training quantization of a float model."""

from pathlib import Path
from typing import Annotated, Any

import typer

import nnrt

from ..comparison import compare
from ..data import dask_executor
from ..inspection import describe_model
from ..quantization import quantize
from ..report import check_report, write_report
from ..terminal import format_bytes, plain, print_json, print_table, showing_progress
from . import (
    AsJson,
    Dask,
    Mean,
    ModelPath,
    Normalize,
    PixelMax,
    Report,
    Shapes,
    Std,
    normalization_of,
    shapes_of,
)


def command(
    path: ModelPath,
    output: Annotated[Path, typer.Option("--output", "-o", help="A .nnrt, .tflite or .onnx file.")],
    calibration: Annotated[
        Path | None, typer.Option(metavar="DATA", help="A .npy, a .npz or a folder of images.")
    ] = None,
    validation: Annotated[
        Path | None, typer.Option(metavar="DATA", help="Held-out data to evaluate the result on.")
    ] = None,
    dtype: Annotated[
        str | None, typer.Option(help="int8 (default), uint8, int16x8, dynamic, int4 or float16.")
    ] = None,
    io: Annotated[
        str | None, typer.Option(help="Inputs and outputs: float (default) or integer.")
    ] = None,
    ranges: Annotated[str | None, typer.Option(help="mse (default), minmax or percentile.")] = None,
    equalize: Annotated[
        bool | None, typer.Option(help="Apply cross-layer equalization. On by default.")
    ] = None,
    correct: Annotated[
        bool | None, typer.Option(help="Apply GPTQ rounding and bias correction. On by default.")
    ] = None,
    separate_ranges: Annotated[
        bool | None, typer.Option(help="Concatenate mixed ranges in float. On by default.")
    ] = None,
    keep_float: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Keep a layer, operation or pattern float; repeatable."),
    ] = None,
    max_drop: Annotated[
        float | None, typer.Option(help="Lose at most this many percentage points of top-1.")
    ] = None,
    min_sqnr: Annotated[
        float | None, typer.Option(help="Reach this SQNR, in dB, at every output.")
    ] = None,
    recipe: Annotated[
        Path | None, typer.Option(help="Reuse the settings in an earlier run's recipe file.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(help="tflite-micro: int8 throughout, on its operators alone.")
    ] = None,
    report: Report = None,
    mean: Mean = None,
    std: Std = None,
    dask: Dask = None,
    shape: Shapes = None,
    as_json: AsJson = False,
    pixel_max: PixelMax = None,
    normalize: Normalize = None,
) -> None:
    """Quantize a float model, and save it with its recipe, OUTPUT.recipe.json."""
    _check_output(output, path)
    eval_data = validation or calibration
    if report is not None:
        check_report(report)
        if eval_data is None:
            raise nnrt.InputError("--report needs data: give --validation or --calibration")
    choices: dict[str, Any] = {
        "dtype": dtype,
        "io": io,
        "ranges": ranges,
        "equalize": equalize,
        "correct": correct,
        "separate_ranges": separate_ranges,
        "keep_float": keep_float or None,
    }
    shapes = shapes_of(shape)
    with dask_executor(dask) as executor, showing_progress() as progress:
        result = quantize(
            model := nnrt.load(path, shapes=shapes),
            calibration,
            recipe=recipe,
            target=target,
            suffix=output.suffix.lower(),
            max_drop=max_drop,
            min_sqnr=min_sqnr,
            validation=validation,
            normalization=normalization_of(mean, std, pixel_max, normalize),
            executor=executor,
            progress=progress,
            **{name: value for name, value in choices.items() if value is not None},
        )
        recipe_path = output.with_name(f"{output.name}.recipe.json")
        result.model.save(output)
        result.recipe.save(recipe_path)
        if report is not None and eval_data is not None:
            comparison = compare(
                path,
                output,
                eval_data,
                shapes=shapes,
                is_held_out=validation not in (None, calibration),
                normalization=normalization_of(mean, std, pixel_max, normalize),
                executor=executor,
                progress=progress,
            )
            write_report(comparison, report)

    summary, size, original = result.summary, output.stat().st_size, path.stat().st_size
    if path.suffix.lower() == ".onnx":  # Its weights may be in other files.
        original = max(original, describe_model(model).constant_bytes)
    if as_json:
        files = {"output": str(output), "bytes": size, "original_bytes": original}
        print_json({**files, "recipe": result.recipe, "summary": summary})
    else:
        if summary.in_float:
            rows = [(layer.name, layer.operation, layer.reason) for layer in summary.in_float]
            print_table(["in float", "operation", "reason"], rows)
            print()
        written = f"{output} ({format_bytes(size)}, {size / original:.0%} of the original)"
        for line in (*summary.lines(), f"Wrote {written} and {recipe_path}."):
            print(plain(line))
        if report is not None:
            print(plain(f"The report is {report}."))
    if summary.meets_target is False:
        raise typer.Exit(1)


def _check_output(output: Path, model: Path) -> None:
    """Rejects a bad output path up front, before the slow quantization starts."""
    if output.suffix.lower() not in (".nnrt", ".tflite", ".onnx"):
        raise nnrt.InputError(f"cannot write {output}: the suffix must be .nnrt, .tflite or .onnx")
    if not output.parent.is_dir():
        raise nnrt.FileError(f"cannot write {output}: there is no folder {output.parent}")
    if output.exists() and model.exists() and output.samefile(model):
        raise nnrt.InputError(f"{output} is the float model; choose another output")
