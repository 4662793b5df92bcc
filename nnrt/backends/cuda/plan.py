"""Replays a program on the GPU, launch by launch or as a CUDA graph."""

from __future__ import annotations

import ctypes
import struct
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from ...plan.launch import Program
from ...tensor.device_array import DeviceArray, Value
from ...tensor.types import Array
from ...tensor.views import Buffer, Memory, View
from .driver import Driver, Invocation
from .kernel import LaunchGrid
from .tuning import tuned

# A CUDA graph's addresses are fixed, so the caller's arrays must be copied in and out. For a few
# launches or for large arrays, that costs more than the graph saves.
_MAX_DIRECT_LAUNCHES = 4
_BYTES_WORTH_A_LAUNCH = 8 << 20
_VECTOR_BYTES = 16  # Vectorized loads need every buffer to have this alignment.
_STATUS = struct.Struct("QQQ")  # prelude.h's Status, which is all ones while no launch has failed.


class _Frame(NamedTuple):
    """The memory of one run. The arena ends with the error slot."""

    arena: Memory
    staged: Mapping[Buffer, Memory] = {}  # A CUDA graph's fixed copies of inputs and outputs.
    graph: Callable[[], None] | None = None


class CudaPlan:
    """Implements `Plan` on a GPU. A run queues all its copies and launches, and then waits once.

    Inputs may be NumPy arrays. If all of them are, so are the outputs.
    """

    def __init__(self, program: Program, driver: Driver) -> None:
        self._program = program
        self._driver = driver
        with driver.active():
            self._launches = [tuned(launch, driver) for launch in program.launches]
            instances = [cast(LaunchGrid, launch.kernel).instance for launch in self._launches]
            for instance in instances:
                driver.load(instance)
        checks = [at for at, instance in enumerate(instances) if instance.kernel.may_fail]
        self._first_check = min(checks, default=len(instances))
        self._has_checks = bool(checks)
        used = {p.view.buffer for launch in self._launches for p in launch.pointers}
        self._constants = {buffer: buffer.memory.address for buffer in used if buffer.memory}
        self._read = [(at, x) for at, x in enumerate(program.inputs) if x and x.buffer in used]
        self._status_offset = program.arena_bytes + -program.arena_bytes % _VECTOR_BYTES
        self._external = {x.buffer for x in (*(view for _, view in self._read), *program.outputs)}
        copying = sum(buffer.size for buffer in self._external) // _BYTES_WORTH_A_LAUNCH
        self._wants_graph = len(instances) > _MAX_DIRECT_LAUNCHES + copying
        self._recent: tuple[list[int], list[Invocation]] = [], []
        self._idle: list[_Frame] = []  # Frames with graphs. Concurrent runs each take their own.

    def memory(self, registers: Sequence[int], /) -> tuple[int, int]:
        """The arena's size. Runs allocate no host memory."""
        return self._program.arena_bytes, 0

    def run(self, inputs: tuple[Any, ...], outputs: tuple[Any, ...] = (), /) -> list[Any] | None:
        """Queues the launches and waits for them. Returns None if a given output does not fit."""
        if outputs and not all(map(_fits, outputs, self._program.outputs)):
            return None
        return self._run(inputs, outputs, None)

    def profile(self, inputs: tuple[Any, ...], /) -> tuple[list[Any] | None, list[float]]:
        """Runs with a synchronization after each launch, so times include the launch latency."""
        seconds: list[float] = []
        return self._run(inputs, (), seconds), seconds

    def _run(
        self, inputs: Sequence[Any], given: Sequence[DeviceArray], seconds: list[float] | None
    ) -> list[Any]:
        driver, views = self._driver, self._program.outputs
        kinds = set(map(type, inputs))
        is_for_host = not given and DeviceArray not in kinds and np.ndarray in kinds
        with driver.active():
            frame = self._take_frame(self._wants_graph and seconds is None)
            status = frame.arena.address + self._status_offset
            places, pending = dict(frame.staged), [frame.arena]
            results: list[Memory] = []
            try:
                for at, view in self._read:
                    pending.append(self._place_input(inputs[at], view.buffer, places))
                allocate = driver.pinned if is_for_host else driver.allocate
                for at, view in enumerate(views):
                    size = view.buffer.size
                    results.append(given[at].memory if given else allocate(size))
                    if view.buffer not in places:
                        places[view.buffer] = driver.allocate(size) if is_for_host else results[at]
                if self._has_checks:
                    driver.fill(status, 0xFF, _STATUS.size)
                if frame.graph:
                    frame.graph()
                else:
                    self._launch(self._invocations(frame.arena, places), seconds)
                for view, result in zip(views, results, strict=True):
                    if (place := places[view.buffer]) is not result:
                        driver.copy(place.address, result.address, view.buffer.size)
                if self._has_checks:
                    pending.append(report := driver.pinned(_STATUS.size))
                    driver.copy(status, report.address, _STATUS.size)
            finally:
                driver.synchronize()  # Until then, `pending` keeps the copies' memory alive.
        if frame.graph:
            self._idle.append(frame)
        if self._has_checks:
            self._check(ctypes.string_at(report.address, _STATUS.size))
        pairs = zip(results, views, strict=True)
        if is_for_host:
            return [_host_copy(memory, view) for memory, view in pairs]
        return list(given) or [DeviceArray(driver, memory, x.shape, x.dtype) for memory, x in pairs]

    def _place_input(self, array: Value, buffer: Buffer, places: dict[Buffer, Memory]) -> Memory:
        """Gives an input a place where kernels can read it. Returns the source of any copy."""
        driver = self._driver
        if isinstance(array, DeviceArray):
            source = array.memory
            if buffer not in places and source.address % _VECTOR_BYTES == 0:
                places[buffer] = source
                return source
        else:
            source = driver.pinned(buffer.size)
            ctypes.memmove(source.address, array.ctypes.data, buffer.size)
        if buffer not in places:
            places[buffer] = driver.allocate(buffer.size)
        driver.copy(source.address, places[buffer].address, buffer.size)
        return source

    def _launch(self, invocations: Sequence[Invocation], seconds: list[float] | None) -> None:
        for invocation in invocations:
            if seconds is None:
                self._driver.launch(invocation)
                continue
            start = time.perf_counter()
            self._driver.launch(invocation)
            self._driver.synchronize()
            seconds.append(time.perf_counter() - start)

    def _take_frame(self, wants_graph: bool) -> _Frame:
        """An idle frame with a graph, or a new one. Without a graph, it lasts for one run."""
        if wants_graph:
            try:
                return self._idle.pop()
            except IndexError:
                pass
        driver = self._driver
        arena = driver.allocate(self._status_offset + _STATUS.size)
        if not wants_graph:
            return _Frame(arena)
        staged = {buffer: driver.allocate(buffer.size) for buffer in self._external}
        return _Frame(arena, staged, driver.capture(self._invocations(arena, staged)))

    def _invocations(self, arena: Memory, places: Mapping[Buffer, Memory]) -> list[Invocation]:
        # CuPy's pool tends to hand a loop the same memory in every iteration.
        key = [arena.address, *[places[buffer].address for buffer in self._external]]
        if (recent := self._recent)[0] == key:
            return recent[1]
        addresses, status = self._constants.copy(), arena.address + self._status_offset
        for buffer, offset in self._program.offsets.items():
            addresses[buffer] = arena.address + offset
        for buffer, memory in places.items():
            addresses[buffer] = memory.address
        invocations = [
            Invocation.of(launch, addresses, status * (number >= self._first_check), number)
            for number, launch in enumerate(self._launches)
        ]
        self._recent = key, invocations
        return invocations

    def _check(self, status: bytes) -> None:
        """Raises the error of the first launch that failed, with its position and value."""
        launch, high, low = _STATUS.unpack(status)
        if launch < len(self._launches):
            (value,) = struct.unpack("d", struct.pack("II", low % 2**32, high % 2**32))
            self._program.raise_error(launch, high >> 32, value)


def _fits(array: DeviceArray, view: View) -> bool:
    is_aligned = array.memory.address % _VECTOR_BYTES == 0
    return is_aligned and (array.shape, array.dtype) == (view.shape, view.dtype)


def _host_copy(memory: Memory, view: View) -> Array:
    array = np.empty(view.shape, view.dtype)
    ctypes.memmove(array.ctypes.data, memory.address, array.nbytes)
    return array
