"""Runs a model on array or image files, for `nnrt run`."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import nnrt
from nnrt.files import replacing
from nnrt.plugin import Array, Operand

from .classes import Guess, real_values, top_areas, top_classes, top_detections
from .decoding import Boxes, Keypoints, Mask, decode
from .drawing import draw
from .images import Normalization, image_layout
from .inputs import read_inputs
from .labels import class_names, parse_labels, read_labels


@dataclass(frozen=True)
class OutputSummary:
    """One model output. `least` and `greatest` are its min and max, dequantized if need be."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    least: float | None
    greatest: float | None


@dataclass(frozen=True)
class RunReport:
    """The result of `run_files`. With labels, `top` has each batch item's top classes."""

    outputs: list[OutputSummary]
    top: list[list[Guess]] | None
    inexact: Sequence[str] = ()  # As in `CompiledModel`.
    drawn: str | None = None  # What the picture shows, such as "2 boxes".


def run_files(
    model: nnrt.Model,
    paths: Sequence[Path],
    *,
    device: str = "cpu",
    threads: int | None = None,
    normalization: Normalization | None = None,
    labels: Path | None = None,
    top: int = 5,
    save_to: Path | None = None,
    arithmetic: str | None = None,
    draw_to: Path | None = None,
    threshold: float | None = None,
) -> RunReport:
    """Runs a model on input files and summarizes the outputs.

    Without `normalization` or `labels`, those in the model's file are used.
    `save_to` names a .npz file for the raw (not dequantized) outputs: output_0, output_1, ...
    `draw_to` names a picture of the first input with the boxes, mask or keypoints that score at
    least `threshold`: by default 0.5 for a box, and 0.3 for a keypoint.
    """
    names = None if labels is None else read_labels(labels)
    compiled = model.compile(device, threads=threads, arithmetic=arithmetic)
    arrays = read_inputs(model, paths, normalization)
    results = compiled.run(*arrays)
    pairs = list(zip(results, model.outputs, strict=True))
    reals = [real_values(*pair) for pair in pairs]
    size = _image_size(model, arrays)
    guesses = (
        _own_guesses(model, reals, top) if names is None else _guesses(reals, size, names, top)
    )
    drawn = None
    if draw_to is not None:
        if not paths or paths[0].suffix.lower() in (".npy", ".npz"):
            raise nnrt.InputError("--draw needs an image as the first input")
        lines = names or next((lines for _, lines, _ in _own_labels(model)), [])
        drawn = draw(paths[0], decode(reals, size), class_names(lines), threshold, draw_to)
    if save_to is not None:
        with replacing(save_to) as file:
            outputs = {f"output_{position}": array for position, array in enumerate(results)}
            np.savez(file, allow_pickle=False, **outputs)
    return RunReport([_summary(*pair) for pair in pairs], guesses, compiled.inexact, drawn)


def _image_size(model: nnrt.Model, arrays: Sequence[Array]) -> tuple[int, int] | None:
    """The (height, width) of the first input, if it is an image."""
    with suppress(nnrt.InputError, IndexError):
        axes = image_layout(model.inputs[0])
        return arrays[0].shape[axes.index("h")], arrays[0].shape[axes.index("w")]
    return None


def _guesses(
    reals: Sequence[Array], size: tuple[int, int] | None, labels: Sequence[str], top: int
) -> list[list[Guess]]:
    """The top detections, or the top classes of the first output that the labels fit."""
    found: Boxes | Keypoints | Mask | None = None
    with suppress(nnrt.UnsupportedError):
        found = decode(reals, size) if size else None
    if isinstance(found, Boxes):
        return top_detections(found.classes, found.scores, class_names(labels), top)
    if isinstance(found, Mask) and reals[0].dtype.kind != "f":
        return top_areas(reals[0], class_names(labels), top)
    errors = []
    for values in reals:
        try:
            return top_classes(values, labels, top)
        except nnrt.InputError as error:
            errors.append(error)
    raise errors[0]


def _own_labels(model: nnrt.Model) -> Iterator[tuple[int, list[str], bool]]:
    """For each label file in the model: its output, its lines, and whether that holds numbers."""
    for position in range(len(model.outputs)):
        if labels := model.metadata.labels(position):
            with suppress(nnrt.Error):  # The user asked for no labels, so bad ones stop no run.
                yield position, parse_labels(labels.text, "the model's labels"), labels.by_value


def _own_guesses(model: nnrt.Model, reals: Sequence[Array], top: int) -> list[list[Guess]] | None:
    """The top classes or detections, by the first label file in the model that fits its output."""
    metadata = model.metadata
    scores = [x for at, x in enumerate(reals) if metadata.name(at).lower().startswith("score")]
    for position, lines, by_value in _own_labels(model):
        with suppress(nnrt.Error):
            if not by_value:
                return top_classes(reals[position], lines, top)
            if scores and scores[0].shape == reals[position].shape:
                return top_detections(reals[position], scores[0], class_names(lines), top)
    return None


def _summary(values: Array, operand: Operand) -> OutputSummary:
    real = real_values(values, operand)
    low, high = (float(real.min()), float(real.max())) if real.size else (None, None)
    return OutputSummary(operand.name, values.dtype.name, values.shape, low, high)
