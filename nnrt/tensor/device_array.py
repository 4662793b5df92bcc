"""Arrays in GPU memory, with the subset of the ndarray interface that the executor uses."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeAlias

import numpy as np

from .shapes import Shape
from .types import Array
from .views import Memory

# Maps a DLPack device type to the function that imports a tensor from the GPU of a number.
dlpack_importers: dict[int, Callable[[Any, int], DeviceArray]] = {}


class MemoryDriver(Hashable, Protocol):
    """The part of a GPU driver that manages memory. Work is queued on the caller's stream."""

    def active(self) -> AbstractContextManager[None]:
        """Returns the context that all driver calls need. GPU failures become nnrt errors."""

    def allocate(self, size: int) -> Memory:
        """Allocates `size` bytes of device memory."""

    def copy(self, source: int, destination: int, size: int) -> None:
        """Queues a copy of `size` bytes. Each address may be a host or a device address."""

    def synchronize(self) -> None:
        """Waits for all queued work."""

    def export(self, array: DeviceArray) -> Any:
        """Wraps `array` in the array type that users get back."""


@dataclass(eq=False, slots=True)
class DeviceArray:
    """A C-contiguous array in GPU memory. No writes to it are pending outside of a plan's run.

    `is_copy` is set if importing a non-contiguous tensor required a copy, in which case writes do
    not reach the original tensor.
    """

    driver: MemoryDriver
    memory: Memory
    shape: Shape
    dtype: np.dtype[Any]
    is_copy: bool = False

    @staticmethod
    def empty(driver: MemoryDriver, shape: Shape, dtype: np.dtype[Any]) -> DeviceArray:
        """Allocates an uninitialized device array."""
        return DeviceArray(driver, driver.allocate(math.prod(shape) * dtype.itemsize), shape, dtype)

    @staticmethod
    def copy_of(driver: MemoryDriver, array: Value) -> DeviceArray:
        """Copies a host or device array into a new device array."""
        with driver.active():
            copy = DeviceArray.empty(driver, array.shape, array.dtype)
            transfer(driver, array, copy)
        return copy

    @staticmethod
    def of(driver: MemoryDriver, array: Value) -> DeviceArray:
        """Uploads a host array, or returns a device array unchanged."""
        return array if isinstance(array, DeviceArray) else DeviceArray.copy_of(driver, array)

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The size of the elements in bytes."""
        return self.size * self.dtype.itemsize

    def __array__(self, dtype: object = None, copy: object = None) -> Array:
        array = np.empty(self.shape, self.dtype)
        with self.driver.active():
            transfer(self.driver, self, array)
        return array

    def __getitem__(self, first_rows: slice) -> DeviceArray:
        """Supports only `array[:n]`, a view of the first n rows."""
        return self.reshape((first_rows.stop, *self.shape[1:]))

    def reshape(self, shape: Shape) -> DeviceArray:
        """Returns a view of the same device memory with another shape."""
        return replace(self, shape=shape)

    def copy(self) -> DeviceArray:
        """Returns a copy in newly allocated device memory."""
        return DeviceArray.copy_of(self.driver, self)


Value: TypeAlias = Array | DeviceArray  # Tensor data in host or GPU memory.


def address_of(array: Value) -> int:
    """Returns the host or device address of an array's first element."""
    return array.memory.address if isinstance(array, DeviceArray) else array.ctypes.data


def transfer(driver: MemoryDriver, source: Value, destination: Value) -> None:
    """Copies between contiguous host or device arrays, and waits for the copy to finish."""
    driver.copy(address_of(source), address_of(destination), source.nbytes)
    driver.synchronize()


def is_on_gpu(tensor: Any) -> bool:
    """Whether `tensor` is a DeviceArray, or a DLPack tensor on a GPU that a backend can import."""
    if isinstance(tensor, np.ndarray | DeviceArray):
        return isinstance(tensor, DeviceArray)
    device = getattr(tensor, "__dlpack_device__", None)
    return device is not None and device()[0] in dlpack_importers
