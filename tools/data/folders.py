"""Samples from image files, labelled by the folders that hold them."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

import nnrt

from ..images import Normalization, own_normalization, read_image
from .sources import Sample, require_one_input

# Pillow opens these, but they are not pictures.
_OTHER_SUFFIXES = {".h5", ".hdf", ".mpg", ".mpeg", ".ps", ".eps"}


def holds_images(path: Path) -> bool:
    """Whether `path` is a folder or an image, as opposed to a file of arrays."""
    return path.is_dir() or (path.suffix.lower() not in (".npy", ".npz") and _is_image(path))


class ImageFolder:
    """Samples from one image or from the images under a folder, labelled by subfolder.

    There are labels if the folder has several subfolders and every image is in one. Numeric
    subfolder names are the class indices; otherwise the classes are numbered in sorted order.
    """

    def __init__(self, path: Path, model: nnrt.Model, normalization: Normalization | None) -> None:
        require_one_input(path, model.inputs)
        self._operand = model.inputs[0]
        self._normalization = normalization or own_normalization(model, 0)
        self._paths: list[Path] = [] if path.is_dir() else [path]
        self.skipped = 0
        numbers: Sequence[int] = ()
        if path.is_dir():
            self._gather(path)
            numbers = _class_numbers(path, self._paths, _class_count(model))
        self.count, self.has_labels = len(self._paths), bool(numbers)
        self._labels = [np.array([numbers[at]]) if numbers else None for at in range(self.count)]

    def __iter__(self) -> Iterator[Sample]:
        for number, (path, label) in enumerate(zip(self._paths, self._labels, strict=True)):
            image = read_image(path, self._operand, self._normalization)
            yield Sample((image,), label, f"{path}, sample {number}")

    def _gather(self, folder: Path) -> None:
        try:
            entries = sorted(folder.iterdir())
        except OSError as error:
            raise nnrt.FileError(f"cannot read {folder}: {error.strerror}") from None
        for entry in entries:
            is_cycle = entry.is_symlink() and folder.resolve().is_relative_to(entry.resolve())
            if _is_hidden(entry) or is_cycle:
                self.skipped += 1
            elif entry.is_dir():
                self._gather(entry)
            elif _is_image(entry):
                self._paths.append(entry)
            else:
                self.skipped += 1


def _class_numbers(folder: Path, images: Sequence[Path], classes: int | None) -> Sequence[int]:
    """The class of each image, or nothing. `classes` is the model's number of them, if known."""
    parts = [path.relative_to(folder).parts for path in images]
    names = sorted(x.name for x in folder.iterdir() if x.is_dir() and not _is_hidden(x))
    used = sorted({part[0] for part in parts if len(part) > 1})
    if len(names) < 2 or not used:
        return ()
    if stray := [part[0] for part in parts if len(part) == 1]:
        _warn(folder, f"has no labels, since {stray[0]!r} is in no class folder")
        return ()
    with suppress(ValueError):
        return [int(part[0]) for part in parts]
    # A folder without images is a class without samples, unless the model has no room for it.
    names = used if len(used) == classes else names
    empty = [name for name in names if name not in used]
    if classes is not None and len(names) != classes:
        _warn(
            folder,
            f"has {len(names)} class folders for the model's {classes} classes, so its labels may "
            f"be shifted: {names[:12]}{f', with no images in {empty[:5]}' if empty else ''}; "
            "name the folders by class number",
        )
    elif names != (expected := sorted(names, key=_natural_order)):
        a, b = next(pair for pair in zip(names, expected, strict=True) if pair[0] != pair[1])
        _warn(
            folder, f"has {a!r} as a class before {b!r}, since names are sorted by character code"
        )
    numbers = {name: number for number, name in enumerate(names)}
    return [numbers[part[0]] for part in parts]


def _natural_order(name: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name.lower())]


def _class_count(model: nnrt.Model) -> int | None:
    sizes = [size for size in (model.outputs[0].shape or ())[1:] if size != 1]
    return sizes[0] if len(sizes) == 1 else None


def _warn(folder: Path, text: str) -> None:
    warnings.warn(f"{folder} {text}", stacklevel=1)


def _is_image(path: Path) -> bool:
    suffix = path.suffix.lower()
    return Image.registered_extensions().get(suffix) in Image.OPEN and suffix not in _OTHER_SUFFIXES


def _is_hidden(path: Path) -> bool:
    return path.name.startswith(".") or path.name in ("__MACOSX", "__pycache__")
