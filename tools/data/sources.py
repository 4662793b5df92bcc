"""Sample sources (arrays, files and iterables), before values are validated."""

import os
import pickle
import tempfile
import warnings
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import nnrt
from nnrt.plugin import Array, Operand, format_shape

from .arrays import StoredArray, archived_arrays

_LABEL_KEYS = ("y", "labels", "Y", "label", "target", "targets")


class Sample(NamedTuple):
    """The inputs and labels for one run. `place` names the sample's origin in error messages."""

    inputs: tuple[Array, ...]
    labels: Array | None
    place: str


class Columns:
    """Samples from one array per model input, stacked along axis 0, in memory or in a file."""

    def __init__(
        self,
        name: str,
        inputs: Sequence[Operand],
        arrays: Sequence[Array | StoredArray],
        labels: Array | StoredArray | None,
        first: int = 0,
    ) -> None:
        self._name, self._first = name, first
        # With fewer arrays than inputs, the key-value cache starts empty.
        caches = enumerate(inputs) if len(arrays) < len(inputs) else ()
        self._empty = {at: _empty_cache(x) for at, x in caches if x not in _without_cache(inputs)}
        inputs = _without_cache(inputs) if self._empty else inputs
        self._columns = [
            _Column(f"{name}, sample {first}", *pair) for pair in zip(inputs, arrays, strict=True)
        ]
        self.count = self._columns[0].count
        for operand, column in zip(inputs, self._columns, strict=True):
            if column.count != self.count:
                raise nnrt.InputError(
                    f"{name} has {self.count} samples for input {inputs[0].name!r}, "
                    f"but {column.count} for input {operand.name!r}"
                )
        self._labels = labels
        self.has_labels = labels is not None
        if labels is not None:
            rows, length = self.count * self._columns[0].rows, (labels.shape or (1,))[0]
            if length != rows:
                lacking = "label" if length < rows else "inputs"
                raise nnrt.InputError(
                    f"{name} has {length} labels for {rows} samples: "
                    f"sample {first + min(length, rows)} has no {lacking}"
                )

    def __iter__(self) -> Iterator[Sample]:
        labels: Iterable[Array | None] = repeat(None)
        if self._labels is not None:
            labels = _blocks(self._labels, self._columns[0].rows)
        rows = zip(zip(*self._columns, strict=True), labels, strict=False)
        for number, (inputs, label) in enumerate(rows, self._first):
            arrays = list(inputs)
            for position, cache in self._empty.items():
                arrays.insert(position, cache)
            yield Sample(tuple(arrays), label, f"{self._name}, sample {number}")


def _without_cache(inputs: Sequence[Operand]) -> Sequence[Operand]:
    return [x for x in inputs if not x.name.startswith("past_key_values.")] or inputs


def _empty_cache(operand: Operand) -> Array:
    """Zeros, where an open batch is 1 and an open length 0."""
    dims = enumerate(operand.shape or ())
    return np.zeros([int(not axis) if size is None else size for axis, size in dims], operand.dtype)


class _Column:
    """Splits an array into one input's samples. Comparing ranks tells if it has a batch axis."""

    def __init__(self, place: str, operand: Operand, array: Array | StoredArray) -> None:
        self._array = array
        shape = operand.shape
        self._surplus = 0 if shape is None else len(array.shape) - len(shape)
        self.rows = (shape[0] or 1) if shape and self._surplus == 0 else 1
        self._is_one_sample = self._surplus < 0 or not array.shape
        length = 1 if self._is_one_sample else array.shape[0]
        self.count: int = length // self.rows
        if length % self.rows or abs(self._surplus) > 1:
            raise nnrt.InputError(
                f"{place}: input {operand.name!r} must have shape {format_shape(shape)}, "
                f"but the data has {format_shape(array.shape)}"
            )

    def __iter__(self) -> Iterator[Array]:
        if self._is_one_sample:
            whole = _whole(self._array)
            yield whole[np.newaxis] if self._surplus else whole
        else:
            for block in _blocks(self._array, self.rows):
                yield np.asarray(block[0]) if self._surplus else block


def _whole(array: Array | StoredArray) -> Array:
    return array.whole() if isinstance(array, StoredArray) else array


def _blocks(array: Array | StoredArray, rows: int) -> Iterator[Array]:
    if isinstance(array, StoredArray) and array.shape:
        return array.blocks(rows)
    whole = np.atleast_1d(_whole(array))
    return (whole[start : start + rows] for start in range(0, len(whole), rows))


def from_file(path: Path, inputs: Sequence[Operand]) -> Columns:
    """The samples in a `.npy` or `.npz` file."""
    if path.suffix.lower() == ".npz":
        keys, label = select_keys(str(path), archived_arrays(path), inputs)
        arrays = [StoredArray(path, key) for key in keys]
        labels = None if label is None else StoredArray(path, label)
        if (
            label not in _LABEL_KEYS[:2]
            and labels is not None
            and not _may_label(labels, arrays[0])
        ):
            warnings.warn(
                f"{path}: {label!r} is not used, since it is not a class number for each sample",
                stacklevel=1,
            )
            labels = None
        return Columns(str(path), inputs, arrays, labels)
    if path.suffix.lower() != ".npy":
        problem = (
            "is not a .npy file, a .npz file, an image or a folder"
            if path.exists()
            else "does not exist"
        )
        raise nnrt.FileError(f"{path} {problem}")
    require_one_input(path, _without_cache(inputs))
    return Columns(str(path), inputs, [StoredArray(path)], None)


def _may_label(labels: StoredArray, inputs: StoredArray) -> bool:
    if labels.shape[:1] != inputs.shape[:1] or len(labels.shape) > 2:
        return False
    return are_class_indices(labels.whole())


def are_class_indices(labels: Array) -> bool:
    """Whether all values are whole numbers from 0 on."""
    if labels.dtype.kind not in "fiub" or not np.isfinite(labels).all():
        return False
    return bool(np.all((labels >= 0) & (labels == labels.astype(np.float64).round())))


def from_object(name: str, item: Any, inputs: Sequence[Operand], first: int = 0) -> Columns:
    """The samples in an array, a mapping of arrays, or a tuple of inputs and optional labels."""
    place, labels = f"{name}, sample {first}", None
    if isinstance(item, Mapping):
        keys, label = select_keys(place, list(item), inputs)
        values, labels = [item[key] for key in keys], None if label is None else item[label]
    elif isinstance(item, tuple) or (isinstance(item, list) and item and hasattr(item[0], "shape")):
        values = list(item)
        if len(values) == len(inputs) + 1:
            labels = values.pop()
    else:
        values = [item]
    if len(values) not in (len(inputs), len(_without_cache(inputs))):
        names = [operand.name for operand in inputs]
        raise nnrt.InputError(f"{place}: the inputs are {names}, but it has {len(values)} arrays")
    try:
        arrays = [np.asarray(value) for value in values]
        labels = None if labels is None else np.asarray(labels)
    except (TypeError, ValueError) as error:
        raise nnrt.InputError(f"{place} is not an array: {error}") from None
    return Columns(name, inputs, arrays, labels, first)


def select_keys(
    place: str, keys: Sequence[str], inputs: Sequence[Operand]
) -> tuple[list[str], str | None]:
    """The keys that hold the model's inputs, and the key that holds the labels, if any."""
    if not any(key.startswith("past_key_values.") for key in keys):
        inputs = _without_cache(inputs)
    names = [operand.name for operand in inputs]
    candidates = (*_LABEL_KEYS, f"arr_{len(names)}")  # The last is from `np.savez(file, x, y)`.
    label = next((key for key in candidates if key in keys and key not in names), None)
    others = [key for key in keys if key != label]
    numbered = [[f"{stem}_{n}" for n in range(len(names))] for stem in ("input", "arr")]
    for wanted in (names, ["x"], *numbered, others if len(names) == 1 else []):
        if len(wanted) == len(names) and set(wanted) <= set(keys):
            return wanted, label
    alternative = " or 'x'" if len(names) == 1 else ""
    raise nnrt.InputError(f"{place} has the arrays {list(keys)}, but needs {names}{alternative}")


def require_one_input(path: Path, inputs: Sequence[Operand]) -> None:
    """Raises InputError if the model has several inputs, which this file cannot serve."""
    if len(inputs) > 1:
        names = [operand.name for operand in inputs]
        raise nnrt.InputError(f"{path} serves one input; for {names}, use those names in a .npz")


@contextmanager
def _spooling(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise nnrt.FileError(
            f"cannot copy {name} to a temporary file: {error.strerror}; TMPDIR names the folder"
        ) from None


class Spool:
    """Spools an iterable to a temporary file, since it may be single-use or nondeterministic."""

    def __init__(self, name: str, items: Iterable[Any], inputs: Sequence[Operand]) -> None:
        self.count, self.has_labels = 0, False
        with _spooling(name):
            descriptor, path = tempfile.mkstemp(prefix="nnrt-samples-")
        self._path = Path(path)
        weakref.finalize(self, self._path.unlink, missing_ok=True)
        with os.fdopen(descriptor, "wb", buffering=0) as file:
            for item in items:
                columns = from_object(name, item, inputs, self.count)
                if self.count and columns.has_labels != self.has_labels:
                    raise nnrt.InputError(
                        f"{name}, sample {self.count}: all samples must have labels, or none"
                    )
                for sample in columns:
                    rest = memoryview(pickle.dumps(sample))
                    with _spooling(name):
                        while rest:
                            rest = rest[file.write(rest) :]
                self.count += columns.count
                self.has_labels = columns.has_labels

    def __iter__(self) -> Iterator[Sample]:
        with self._path.open("rb") as file:
            for _ in range(self.count):
                yield pickle.load(file)
