"""A data set that is validated against a model's inputs and streamed on every pass."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

import nnrt
from nnrt.plugin import Array, Operand, format_shape, shapes_agree

from ..classes import real_values
from ..images import Normalization
from .folders import ImageFolder, holds_images
from .sources import Columns, Sample, Spool, are_class_indices, from_file, from_object

__all__ = ["Data", "Sample", "Samples"]

# A .npy file, a .npz file, an image or a folder of images; an array, a mapping or a tuple of
# arrays; or an iterable of arrays, mappings or tuples, each a sample or a batch.
Data: TypeAlias = str | os.PathLike[str] | Iterable[Any]


class Samples:
    """A re-iterable data set for a model. Raises InputError for data that does not fit the model.
    Each sample includes the batch axis. Values for a quantized input are dequantized (real) values.
    """

    def __init__(
        self, data: Data, model: nnrt.Model, normalization: Normalization | None = None
    ) -> None:
        self._inputs = inputs = model.inputs
        self._normalization = normalization
        self._source: Columns | ImageFolder | Spool
        self.skipped = 0  # Number of hidden or non-image files in an image folder.
        self.name = str(data) if isinstance(data, str | os.PathLike) else "the data"
        if not inputs:
            raise nnrt.InputError(f"the model has no inputs to take {self.name}")
        if isinstance(data, str | os.PathLike) and holds_images(Path(data)):
            self._source = ImageFolder(Path(data), model, normalization)
            self.skipped, self._normalization = self._source.skipped, None
        elif isinstance(data, str | os.PathLike):
            self._source = from_file(Path(data), inputs)
        elif isinstance(data, np.ndarray | Mapping) or _is_columns(data, len(inputs)):
            self._source = from_object(self.name, data, inputs)
        elif isinstance(data, Iterable):
            self._source = Spool(self.name, data, inputs)
        else:
            raise nnrt.InputError(f"data must be a path, arrays or an iterable, but is {data!r}")
        self.has_labels = self._source.has_labels
        if not len(self):
            others = f", only {self.skipped} hidden or other files" if self.skipped else ""
            raise nnrt.InputError(f"{self.name} has no samples{others}")

    @classmethod
    def of(
        cls, data: Data, model: nnrt.Model, normalization: Normalization | None = None
    ) -> "Samples":
        """Wraps `data` in Samples, unless it is a Samples object already."""
        return data if isinstance(data, cls) else cls(data, model, normalization)

    def __len__(self) -> int:
        return self._source.count

    def __iter__(self) -> Iterator[Sample]:
        for inputs, labels, place in self._source:
            pairs = zip(inputs, self._inputs, strict=True)
            checked = tuple(
                self._checked_input(f"{place}: input {o.name!r}", v, o) for v, o in pairs
            )
            if labels is not None and not are_class_indices(labels):
                raise nnrt.InputError(
                    f"{place}: a label must be a class's number, but is {labels.squeeze()}"
                )
            yield Sample(checked, labels, place)

    def _checked_input(self, subject: str, values: Array, operand: Operand) -> Array:
        if not shapes_agree(operand.shape, values.shape):
            raise nnrt.InputError(
                f"{subject} must have shape {format_shape(operand.shape)}, "
                f"but has {format_shape(values.shape)}"
            )
        values = converted(subject, values, operand, self._normalization)
        if not np.isfinite(values).all():
            where = np.argwhere(~np.isfinite(values))[0].tolist()
            value = "NaN" if np.isnan(values[tuple(where)]) else "an infinity"
            raise nnrt.InputError(f"{subject} must be finite, but has {value} at {where}")
        return values


def converted(
    subject: str, values: Array, operand: Operand, normalization: Normalization | None
) -> Array:
    """Converts data to the input's dtype, or to dequantized float32 for a quantized input."""
    is_real = operand.dtype.kind == "f" or operand.type.is_quantized
    if values.dtype.kind not in "fiub":
        raise nnrt.InputError(f"{subject} must be {operand.dtype}, but is {values.dtype}")
    if is_real and normalization is not None:
        values = _normalized(values, normalization)
    elif values.dtype == operand.dtype:
        values = real_values(values, operand)
    with np.errstate(over="ignore", invalid="ignore"):
        result = values.astype(np.float32 if operand.type.is_quantized else operand.dtype)
    if not is_real and (result != values).any():
        raise nnrt.InputError(
            f"{subject} must be {operand.dtype}, but is {values.dtype}, "
            f"with the value {values[result != values].flat[0]}"
        )
    return result


def _is_columns(data: object, inputs: int) -> bool:
    """Whether `data` is a tuple of whole arrays such as `(x, y)`, not a tuple of samples."""
    if not isinstance(data, tuple) or len(data) not in (inputs, inputs + 1):
        return False
    if not isinstance(data[0], np.ndarray):
        return False
    return len(data) == inputs or np.ndim(data[-1]) < data[0].ndim or inputs > 1


def _normalized(values: Array, normalization: Normalization) -> Array:
    values = np.atleast_1d(values)
    channels = max(len(normalization.mean), len(normalization.std))
    is_channels_first = values.ndim == 4 and values.shape[1] == channels != values.shape[-1]
    axis = 1 if is_channels_first else -1
    return np.moveaxis(normalization.apply(np.moveaxis(values, axis, -1)), -1, axis)
