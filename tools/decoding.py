"""Recognizes the outputs of detectors, segmenters and pose models by their layouts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import nnrt
from nnrt.plugin import Array, format_shape

_MAX_OVERLAP = 0.4  # The intersection over union above which NMS drops a box.
_MAX_BOXES = 100
_MIN_MASK_SIDE = 16


class Boxes(NamedTuple):
    """Detections, best first. Corners are (left, top, right, bottom), from 0 to 1."""

    corners: Array
    scores: Array
    classes: Array


class Keypoints(NamedTuple):
    """For each pose, its points as (x, y, score), with coordinates from 0 to 1."""

    poses: Array


class Mask(NamedTuple):
    """A class number for each position of a [height, width] grid over the image."""

    classes: Array


def decode(outputs: Sequence[Array], size: tuple[int, int] | None) -> Boxes | Keypoints | Mask:
    """Decodes the first batch item of dequantized outputs, for an input of (height, width).

    Raises UnsupportedError for a layout that it does not know.
    """
    items = [np.nan_to_num(each[0]) for each in outputs if each.ndim and len(each)]
    for decoder in (_ssd, _scored_boxes, _anchor_offsets, _pose, _dense_grid, _mask):
        if (found := decoder(items, size or (0, 0))) is not None:
            return found
    shapes = ", ".join(format_shape(each.shape) for each in outputs)
    raise nnrt.UnsupportedError(
        f"outputs of {shapes} are not a known layout of boxes, a mask or keypoints"
    )


def _ssd(items: Sequence[Array], size: tuple[int, int]) -> Boxes | None:
    """TFLite's detection postprocessing: boxes in (y, x) order, classes, scores and a count."""
    ordered = sorted(items, key=np.ndim)
    if [each.ndim for each in ordered] != [0, 1, 1, 2]:
        return None
    count, classes, scores, boxes = ordered
    if not boxes.shape == (len(classes), 4) == (len(scores), 4):
        return None
    if np.any(classes != classes.round()):  # TensorFlow 2 lists the scores first.
        classes, scores = scores, classes
    best = np.argsort(-scores[: max(int(count), 0)], kind="stable")
    return Boxes(boxes[best][:, [1, 0, 3, 2]], scores[best], classes[best])


def _scored_boxes(items: Sequence[Array], size: tuple[int, int]) -> Boxes | None:
    """Boxes [n, 4] in (x, y) order beside scores [n, classes], where class 0 is the background."""
    if len(items) != 2 or any(each.ndim != 2 or len(each) != len(items[0]) for each in items):
        return None
    scores, boxes = sorted(items, key=lambda each: each.shape[1] == 4)
    if boxes.shape[1] != 4 or scores.shape[1] < 2:
        return None
    return _suppressed(boxes, scores[:, 1:].max(1), scores[:, 1:].argmax(1) + 1)


def _anchor_offsets(items: Sequence[Array], size: tuple[int, int]) -> Boxes | None:
    """BlazeFace (Bazarevsky et al., 2019): a logit and a box in pixels for each anchor.

    Its two grids have 2 and 6 anchors in each cell.
    """
    if len(items) != 2 or any(each.ndim != 2 or len(each) != len(items[0]) for each in items):
        return None
    logits, offsets = sorted(items, key=lambda each: each.shape[1])
    if logits.shape[1] != 1 or offsets.shape[1] < 4 or min(size) < 32:
        return None
    for stride in (8, 16):
        grids = [_cells(*(-(-n // (stride << level)) for n in size)) for level in (0, 1)]
        anchors = np.vstack([grids[0].repeat(2, 0), grids[1].repeat(6, 0)])
        if len(anchors) == len(logits):
            centres, sides = anchors + offsets[:, :2] / size[::-1], offsets[:, 2:4] / size[::-1]
            scores = _logistic(logits[:, 0])
            return _suppressed(_corners(centres, sides), scores, np.zeros(len(scores)))
    return None


def _dense_grid(items: Sequence[Array], size: tuple[int, int]) -> Boxes | None:
    """FastestDet: [5 + classes, height, width] of objectness, a box and class probabilities."""
    if len(items) != 1 or items[0].ndim != 3 or len(items[0]) < 6 or not items[0].size:
        return None
    _, height, width = items[0].shape
    cells = items[0].reshape(-1, height * width).T
    if cells[:, 0].min() < 0 or not np.allclose(cells[:, 5:].sum(1), 1, atol=0.1):
        return None
    centres = _cells(height, width) + (np.tanh(cells[:, 1:3]) - 0.5) / (width, height)
    scores = cells[:, 0] ** 0.6 * cells[:, 5:].max(1) ** 0.4
    return _suppressed(_corners(centres, _logistic(cells[:, 3:5])), scores, cells[:, 5:].argmax(1))


def _pose(items: Sequence[Array], size: tuple[int, int]) -> Keypoints | None:
    """MoveNet: [poses, points, 3] of (y, x, score)."""
    if len(items) != 1 or items[0].ndim != 3 or items[0].shape[2] != 3:
        return None
    return Keypoints(items[0][..., [1, 0, 2]]) if len(items[0]) < _MIN_MASK_SIDE else None


def _mask(items: Sequence[Array], size: tuple[int, int]) -> Mask | None:
    """Class numbers [height, width], or scores with the classes on the first or last axis."""
    values = items[0].squeeze() if items else np.zeros(0)
    if values.ndim == 3:
        # The class axis is the one that leaves the input's proportions.
        ratio = size[0] / size[1] if min(size) else 1
        first, last = (abs(h / max(w, 1) - ratio) for h, w in (values.shape[1:], values.shape[:2]))
        is_first = (first, values.shape[0]) < (last, values.shape[2])
        values = values.argmax(0 if is_first else 2) if values.size else values
    if values.ndim != 2 or min(values.shape) < _MIN_MASK_SIDE:
        return None
    if values.dtype.kind != "f":
        return Mask(values.astype(np.int64))
    return Mask(values.round().astype(np.int64)) if 0 <= values.min() <= values.max() <= 1 else None


def _cells(height: int, width: int) -> Array:
    """The (x, y) centres of a grid's cells, in row-major order."""
    return np.asarray((np.argwhere(np.ones((height, width)))[:, ::-1] + 0.5) / (width, height))


def _corners(centres: Array, sides: Array) -> Array:
    return np.hstack([centres - sides / 2, centres + sides / 2])


def _logistic(x: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(x / 2))


def _suppressed(corners: Array, scores: Array, classes: Array) -> Boxes:
    """The boxes that non-maximum suppression keeps."""
    boxes, ranks = corners[None].astype(np.float32), scores[None, None].astype(np.float32)
    kept = nnrt.ops.non_max_suppression(boxes, ranks, _MAX_BOXES, _MAX_OVERLAP)[:, 2]
    return Boxes(corners[kept], scores[kept], classes[kept])
