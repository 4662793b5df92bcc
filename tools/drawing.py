"""Draws boxes, masks and keypoints on an image, for `nnrt run --draw`."""

import colorsys
import itertools
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import nnrt
from nnrt.files import replacing

from .decoding import Boxes, Keypoints, Mask
from .images import open_image
from .terminal import plain

# Chains of connected points among COCO's 17: the face, the arms, the trunk and the legs.
_SKELETON = [(3, 1, 0, 2, 4), (9, 7, 5, 6, 8, 10), (5, 11, 12, 6), (11, 13, 15), (12, 14, 16)]


def draw(
    source: Path,
    found: Boxes | Keypoints | Mask,
    names: Mapping[int, str],
    threshold: float | None,
    target: Path,
) -> str:
    """Saves `source` as `target`, with what scores `threshold` or more. Returns what it drew."""
    format = Image.registered_extensions().get(target.suffix.lower())
    if format not in ("PNG", "JPEG", "BMP", "TIFF", "WEBP"):
        raise nnrt.InputError(f"cannot write {target}: the suffix must be an image's, such as .png")
    if target.exists() and target.samefile(source):
        raise nnrt.InputError(f"{target} is the input image; choose another name")
    opened = open_image(source)
    image = Image.alpha_composite(Image.new("RGBA", opened.size, "white"), opened).convert("RGB")
    if threshold is None:
        threshold = 0.3 if isinstance(found, Keypoints) else 0.5
    match found:
        case Boxes():
            count, noun = _draw_boxes(image, found, names, threshold), "box"
        case Keypoints():
            count, noun = _draw_poses(image, found, threshold), "keypoint"
        case Mask():
            count, noun = _draw_mask(image, found, names), "class"
    with replacing(target) as file:
        image.save(file, format)
    return f"{count} {noun}{'' if count == 1 else 's' if noun == 'keypoint' else 'es'}"


def _draw_boxes(image: Image.Image, boxes: Boxes, names: Mapping[int, str], least: float) -> int:
    shown = np.flatnonzero(boxes.scores >= least)
    for at in shown[::-1]:
        number, points = int(boxes.classes[at]), boxes.corners[at].clip(0, 1).reshape(2, 2)
        corners = (np.sort(points, axis=0) * np.subtract(image.size, 1)).ravel().tolist()
        ImageDraw.Draw(image).rectangle(corners, outline=_colour(number), width=_line_width(image))
        _caption(image, corners[:2], f"{names.get(number, '')} {boxes.scores[at]:.2f}", number)
    return len(shown)


def _draw_poses(image: Image.Image, keypoints: Keypoints, least: float) -> int:
    pen, width = ImageDraw.Draw(image), _line_width(image)
    for number, pose in enumerate(keypoints.poses):
        points, is_shown = (pose[:, :2].clip(0, 1) * image.size).tolist(), pose[:, 2] >= least
        for chain in _SKELETON if len(pose) == 17 else ():
            for a, b in itertools.pairwise(chain):
                if is_shown[a] and is_shown[b]:
                    pen.line([*points[a], *points[b]], _colour(number + 1), width)
        for x, y in itertools.compress(points, is_shown):
            pen.ellipse(
                [x - 2 * width, y - 2 * width, x + 2 * width, y + 2 * width], _colour(number)
            )
    return int(np.sum(keypoints.poses[..., 2] >= least))


def _draw_mask(image: Image.Image, mask: Mask, names: Mapping[int, str]) -> int:
    """Tints every class but 0, the background, and lists them in the corner."""
    classes, positions = np.unique(mask.classes, return_inverse=True)
    palette = np.array([(*_colour(n), 128 if n else 0) for n in classes.tolist()], np.uint8)
    tint = Image.fromarray(palette[positions.reshape(mask.classes.shape)])
    tint = tint.resize(image.size, Image.Resampling.NEAREST)
    image.paste(tint, mask=tint)
    top = 0.0
    for number in classes[classes != 0].tolist():
        top = _caption(image, [0, top], names.get(number, f"class {number}"), number)
    return int(np.count_nonzero(classes))


def _caption(image: Image.Image, corner: list[float], text: str, number: int) -> float:
    """Writes text on the class's colour, and returns the y below it."""
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(6 * _line_width(image))
    text = f" {plain(text).strip()[:60]} "
    *_, right, bottom = pen.textbbox((corner[0], corner[1]), text, font)
    pen.rectangle([*corner, right, bottom + 2], _colour(number))
    pen.text((corner[0], corner[1]), text, "black", font)
    return bottom + 3


def _line_width(image: Image.Image) -> int:
    return max(2, max(image.size) // 250)


def _colour(number: int) -> tuple[int, int, int]:
    """A bright colour. Steps of the golden ratio keep the hues of nearby classes apart."""
    red, green, blue = (
        int(255 * x) for x in colorsys.hsv_to_rgb((0.3 + number * 0.618) % 1, 0.7, 1)
    )
    return red, green, blue
