"""The top classes of a classifier, a segmenter or a detector."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

import nnrt
from nnrt.plugin import Array, Operand

from .labels import class_names


@dataclass(frozen=True)
class Guess:
    """One predicted class, with its label and score."""

    index: int
    label: str
    score: float


def real_values(values: Array, operand: Operand) -> Array:
    """Dequantizes the values of a quantized operand to float32. Other values pass through."""
    if not operand.type.is_quantized:
        return values
    return operand.quant.dequantize(values).astype(np.float32)


def top_classes(scores: Array, labels: Sequence[str], count: int = 5) -> list[list[Guess]]:
    """Returns the top `count` classes of each batch item.

    Classes lie along the last axis longer than 1 or, if the labels fit only that, along axis 1. For
    a segmentation map, a class's score is the fraction of positions where it is the argmax.
    """
    scores = np.atleast_2d(scores)
    axis = max((axis for axis in range(1, scores.ndim) if scores.shape[axis] != 1), default=-1)
    try:
        names = class_names(labels, scores.shape[axis])
    except nnrt.InputError as error:
        with suppress(nnrt.InputError):
            class_names(labels, scores.shape[1])
            return top_classes(np.moveaxis(scores, 1, -1), labels, count)
        raise error
    if scores.size == 0:
        return []
    items = scores.reshape(len(scores), -1, scores.shape[axis])
    if items.shape[1] > 1:
        return top_areas(items.argmax(-1), names, count)
    return [_ranked(np.arange(item.size), item[0], names, count) for item in items]


def top_areas(masks: Array, names: Mapping[int, str], count: int) -> list[list[Guess]]:
    """Returns the classes that cover most of each class map, scored by their share of it."""
    ranked = []
    for mask in masks:
        classes, areas = np.unique(np.append(mask, list(names)), return_counts=True)
        areas -= np.isin(classes, list(names))
        ranked.append(_ranked(classes, areas / max(mask.size, 1), names, count))
    return ranked


def top_detections(
    classes: Array, scores: Array, names: Mapping[int, str], count: int = 5
) -> list[list[Guess]]:
    """Returns the `count` best detections of each batch item, from their classes and scores."""
    rows = zip(np.atleast_2d(classes), np.atleast_2d(scores), strict=True)
    return [_ranked(np.nan_to_num(n).ravel(), row.ravel(), names, count) for n, row in rows]


def _ranked(classes: Array, scores: Array, names: Mapping[int, str], count: int) -> list[Guess]:
    best = np.argsort(-scores.astype(np.float64), kind="stable")[:count]
    numbers = map(int, classes[best])
    return [
        Guess(n, names.get(n, f"class {n}"), float(score))
        for n, score in zip(numbers, scores[best], strict=True)
    ]
