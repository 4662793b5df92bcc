"""The input arrays for one run of a model: read from files, or random."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

import nnrt
from nnrt.plugin import Array, Operand

from .data.arrays import StoredArray, archived_arrays
from .data.samples import converted
from .data.sources import select_keys
from .images import Normalization, own_normalization, read_image


def read_inputs(
    model: nnrt.Model, paths: Sequence[Path], normalization: Normalization | None = None
) -> list[Array]:
    """Reads all inputs from one `.npz` file, or each from its own `.npy`, `.npz` or image file.

    Arrays are found and converted as those of a data set are, but are run as one batch.
    """
    inputs = model.inputs
    if len(paths) == 1 and len(inputs) > 1 and paths[0].suffix.lower() == ".npz":
        paths = [paths[0]] * len(inputs)
    if len(paths) != len(inputs):
        names = [operand.name for operand in inputs]
        raise nnrt.InputError(f"the model takes the inputs {names}, but got {len(paths)} files")
    arrays = []
    for position, (path, operand) in enumerate(zip(paths, inputs, strict=True)):
        if path.suffix.lower() in (".npy", ".npz"):
            key = _key(path, operand, position, is_shared=paths.count(path) > 1)
            arrays.append(_as_input(path, StoredArray(path, key).whole(), operand, normalization))
        else:
            own = own_normalization(model, position)
            arrays.append(read_image(path, operand, normalization or own))
    return arrays


def _key(path: Path, operand: Operand, position: int, is_shared: bool) -> str | None:
    """The name of the input's array in an `.npz` file."""
    if path.suffix.lower() == ".npy":
        return None
    keys = archived_arrays(path)
    for key in (operand.name, f"input_{position}", f"arr_{position}"):
        if key in keys:
            return key
    if is_shared:
        raise nnrt.InputError(
            f"{path} has the arrays {keys}, but neither {operand.name!r} nor input_{position}"
        )
    return select_keys(str(path), keys, [operand])[0][0]


def _as_input(
    path: Path, values: Array, operand: Operand, normalization: Normalization | None
) -> Array:
    rank = values.ndim if operand.shape is None else len(operand.shape)
    if values.ndim == rank - 1:
        values = values[np.newaxis]
    elif values.ndim == rank + 1 and len(values) == 1:
        values = values.reshape(values.shape[1:])
    if values.dtype == operand.dtype and normalization is None:
        return values
    values = converted(f"{path}: input {operand.name!r}", values, operand, normalization)
    return operand.quant.quantize(values, operand.dtype) if operand.type.is_quantized else values


def random_inputs(model: nnrt.Model, seed: int = 0, dynamic: Sequence[int] = (1, 1)) -> list[Array]:
    """Generates seeded random inputs, with dynamic dimensions of `dynamic`.

    Its first entry is for the first axis, and its second for the others.
    Unquantized integer inputs are all 0, because they may be indices.
    """
    rng = np.random.default_rng(seed)
    arrays: list[Array] = []
    for operand in model.inputs:
        shape = [
            dynamic[axis > 0] if n is None else n for axis, n in enumerate(operand.shape or ())
        ]
        if operand.type.is_quantized:
            limits = np.iinfo(operand.dtype)
            arrays.append(rng.integers(limits.min, limits.max, shape, operand.dtype, endpoint=True))
        else:
            arrays.append(rng.random(shape).astype(operand.dtype))
    return arrays
