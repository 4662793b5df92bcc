"""Converts user-supplied values to arrays that kernels can read."""

from typing import Any, TypeVar

import numpy as np

from ..base.errors import ModelError
from ..base.limits import MEMORY
from ..base.mapping import mapping_of
from .device_array import DeviceArray, Value, dlpack_importers, is_on_gpu
from .types import Array

ArrayT = TypeVar("ArrayT", Array, Value)


def is_literal(value: object) -> bool:
    """Whether `value` is a Python scalar, list, tuple or range, which carries no dtype."""
    return isinstance(value, bool | int | float | list | tuple | range) and not isinstance(
        value, np.generic
    )


def as_array(value: Any) -> Array:
    """Converts `value` to a NumPy array, or raises ModelError.

    NumPy arrays and DLPack CPU tensors are not copied. GPU tensors are copied to the host.
    """
    try:
        if is_on_gpu(value):
            return np.asarray(as_value(value))
        if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
            return np.from_dlpack(value)
        array = np.asarray(value)
    except (TypeError, ValueError, BufferError, RuntimeError) as error:
        raise ModelError(f"cannot read a {type(value).__name__} as an array: {error}") from None
    if array.dtype.kind not in "biuf":
        raise ModelError(
            f"expected real numbers, but got a {type(value).__name__} of {array.dtype}"
        )
    return array


def as_value(value: Any) -> Value:
    """Like `as_array`, but a GPU tensor stays on the GPU and is returned as a DeviceArray."""
    if isinstance(value, DeviceArray):
        return value
    is_foreign = not isinstance(value, np.ndarray) and hasattr(value, "__dlpack_device__")
    array = imported(value) if is_foreign else None
    return as_array(value) if array is None else array


def imported(tensor: Any) -> DeviceArray | None:
    """Imports a DLPack tensor that is on a GPU. Returns None for one that is elsewhere."""
    kind, number = tensor.__dlpack_device__()
    try:
        return dlpack_importers[kind](tensor, number) if kind in dlpack_importers else None
    except (TypeError, ValueError, BufferError, RuntimeError) as error:
        raise ModelError(f"cannot read a {type(tensor).__name__} as an array: {error}") from None


def cast(value: object, dtype: np.dtype[Any]) -> Array:
    """Copies `value` to `dtype`. A cast to float may round; any other cast must be exact."""
    array = as_array(value)
    MEMORY.check(array.size * dtype.itemsize, "a copy needs")
    with np.errstate(all="ignore"):
        result = array.astype(dtype, order="C")
    if dtype.kind != "f" and array.dtype != dtype and not np.array_equal(result, array):
        raise ModelError(f"{array[result != array].flat[0]} does not fit in {dtype}")
    return result


def pack_nibbles(values: Array) -> Array:
    """Packs 4-bit integers two to a byte along the last axis, the first in the low half."""
    packed = values[..., ::2] & 15
    packed[..., : values.shape[-1] // 2] |= values[..., 1::2] << 4
    return np.asarray(packed)


def unpack_nibbles(packed: Array) -> Array:
    """The inverse of `pack_nibbles`. int8 bytes hold two's-complement nibbles."""
    return np.stack([packed << 4 >> 4, packed >> 4], -1).reshape(*packed.shape[:-1], -1)


def as_constant(array: Array) -> Array:
    """Returns `array` read-only and `plain`. A view of a mapped file keeps its layout."""
    array = array if mapping_of(array) is not None else plain(array)
    array.setflags(write=False)
    return array


def plain(array: ArrayT) -> ArrayT:
    """Returns `array` C-contiguous, aligned and in native byte order, copying only if needed."""
    if isinstance(array, DeviceArray):
        return array
    if array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative:
        return array
    MEMORY.check(array.nbytes, "a contiguous copy needs")
    return array.astype(array.dtype.newbyteorder("="), order="C")
