"""The protocol for a GPU driver, which cupy_driver.py implements."""

from __future__ import annotations

import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, cast

import numpy as np

from ...plan.launch import Launch
from ...plan.structs import Pointer
from ...tensor.device_array import DeviceArray, MemoryDriver
from ...tensor.types import Array
from ...tensor.views import Buffer, Memory
from .kernel import Instance, LaunchGrid

_ADDRESS, _GUARD = struct.Struct("Q"), struct.Struct("QQ")


class Invocation(NamedTuple):
    """A launch with its addresses resolved. `guard` is a packed ErrorGuard of prelude.h.

    Both structs are arrays of one opaque element, which CuPy passes to a kernel by value.
    """

    grid: LaunchGrid
    arguments: Array
    guard: Array
    pointers: Sequence[Pointer]

    @staticmethod
    def of(
        launch: Launch, addresses: Mapping[Buffer, int], status: int = 0, number: int = 0
    ) -> Invocation:
        """Resolves launch `number` of a plan. `status` is the address of its error slot, or 0."""
        arguments = bytearray(launch.arguments)
        for field, view, _ in launch.pointers:
            address = addresses[view.buffer] + view.offset * view.dtype.itemsize
            _ADDRESS.pack_into(arguments, field, address)
        grid = cast("LaunchGrid", launch.kernel)
        guard = _GUARD.pack(status, number)
        return Invocation(grid, _opaque(arguments), _opaque(guard), launch.pointers)


def _opaque(data: bytes | bytearray) -> Array:
    return np.frombuffer(data, f"V{len(data)}")


class Driver(MemoryDriver, Protocol):
    """All that the `cuda` backend asks of a GPU. Work is queued in order on the caller's stream."""

    architecture: str
    model: str  # The product's name, under which tuned tile shapes are cached.

    def pinned(self, size: int) -> Memory:
        """Page-locked host memory, which the GPU copies to and from while the host goes on."""

    def fill(self, address: int, byte: int, size: int) -> None:
        """Queues the filling of device memory with one byte."""

    def load(self, instance: Instance) -> None:
        """Compiles and loads a kernel instance, unless it is loaded already."""

    def launch(self, invocation: Invocation) -> None:
        """Queues one kernel launch."""

    def capture(self, invocations: Sequence[Invocation]) -> Callable[[], None] | None:
        """The function that queues the launches as a CUDA graph, or None if the capture fails."""

    def time(self, invocation: Invocation) -> float:
        """The seconds that a launch takes on the GPU, without the host's share."""

    def adopt(self, tensor: Any) -> DeviceArray:
        """Imports another library's GPU array, with a copy only if it is not contiguous."""
