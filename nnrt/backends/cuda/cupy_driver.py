"""The driver for a GPU, through CuPy."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import cupy
from cupy.cuda import runtime

from ...base.errors import ExecutionError, UnsupportedError
from ...tensor.device_array import DeviceArray
from ...tensor.views import Memory
from .driver import Invocation
from .kernel import Instance
from .nvrtc import cubin_file

_INSUFFICIENT_DRIVER = 35
_FAILURES = runtime.CUDARuntimeError, cupy.cuda.driver.CUDADriverError
_TIMED_LAUNCHES = 8


class _OnDevice:
    """Makes a GPU current, and turns CuPy's exceptions into ExecutionError."""

    __slots__ = "_number", "_previous"

    def __init__(self, number: int) -> None:
        self._number = number

    def __enter__(self) -> None:
        self._previous = runtime.getDevice()
        if self._previous != self._number:
            runtime.setDevice(self._number)

    def __exit__(self, type: object, error: BaseException | None, traceback: object) -> None:
        if self._previous != self._number:
            runtime.setDevice(self._previous)
        if error is None:
            return
        if isinstance(error, cupy.cuda.memory.OutOfMemoryError):
            raise ExecutionError(
                f"the GPU is out of memory; try a smaller batch, or free some ({error})"
            ) from None
        if isinstance(error, _FAILURES):
            raise ExecutionError(f"the GPU failed: {error}") from error


class CupyDriver:
    """Implements `Driver` for the GPU with a given device number."""

    @classmethod
    @functools.cache
    def of(cls, number: int) -> CupyDriver:
        """The one driver of a GPU."""
        return cls(number)

    @classmethod
    def current(cls) -> CupyDriver:
        """The driver for CuPy's current GPU. Raises, with advice, if no GPU can be used."""
        try:
            runtime.getDeviceCount()
            return cls.of(runtime.getDevice())
        except runtime.CUDARuntimeError as error:
            advice = (
                "install an NVIDIA driver that is at least as new as CuPy's CUDA version"
                if error.status == _INSUFFICIENT_DRIVER
                else "check nvidia-smi and CUDA_VISIBLE_DEVICES, and start workers without fork"
            )
            raise UnsupportedError(f"no GPU can be used ({error}); {advice}") from None

    def __init__(self, number: int) -> None:
        self._number = number
        self._kernels: dict[Instance, Any] = {}
        self.architecture = f"sm_{cupy.cuda.Device(number).compute_capability}"
        self.model: str = runtime.getDeviceProperties(number)["name"].decode()

    def __str__(self) -> str:
        return f"GPU {self._number}"

    def active(self) -> _OnDevice:
        """Makes this GPU current, and turns CuPy's exceptions into ExecutionError."""
        return _OnDevice(self._number)

    def allocate(self, size: int) -> Memory:
        """Allocates from CuPy's memory pool."""
        pointer = cupy.cuda.alloc(size)
        return Memory(pointer.ptr, pointer)

    def pinned(self, size: int) -> Memory:
        """Allocates from CuPy's pool of page-locked memory."""
        pointer = cupy.cuda.alloc_pinned_memory(size)
        return Memory(pointer.ptr, pointer)

    def fill(self, address: int, byte: int, size: int) -> None:
        """Queues a cudaMemsetAsync on the current stream."""
        runtime.memsetAsync(address, byte, size, cupy.cuda.get_current_stream().ptr)

    def copy(self, source: int, destination: int, size: int) -> None:
        """Queues a cudaMemcpyAsync on the current stream."""
        if size:  # An empty array has a null address.
            stream = cupy.cuda.get_current_stream()
            runtime.memcpyAsync(destination, source, size, runtime.memcpyDefault, stream.ptr)

    def load(self, instance: Instance) -> None:
        """Loads the instance's cubin as a RawModule, compiling it on a cache miss."""
        if instance not in self._kernels:
            with cubin_file(instance.kernel.unit([instance]), self.architecture) as path:
                module = cupy.RawModule(path=str(path))
                self._kernels[instance] = module.get_function(instance.entry)

    def launch(self, invocation: Invocation, stream: Any = None) -> None:
        """Launches a one-dimensional grid on `stream`, or else on the current stream."""
        (instance, blocks), arguments, guard, _ = invocation
        kernel = self._kernels[instance]
        kernel((blocks,), (instance.kernel.block,), (arguments, guard), stream=stream)

    def capture(self, invocations: Sequence[Invocation]) -> Callable[[], None] | None:
        """Records the launches into a CUDA graph. Another thread's synchronize can spoil that."""
        # The default stream cannot be captured. This one is never made current, since leaving
        # `with stream` would also undo the caller's `use()` of a stream.
        stream = cupy.cuda.Stream(non_blocking=True)
        stream.begin_capture()
        with suppress(*_FAILURES):  # Direct launches will raise any error that lasts.
            try:
                for invocation in invocations:
                    self.launch(invocation, stream)
            finally:
                launch: Callable[[], None] = stream.end_capture().launch
            return launch
        return None

    def time(self, invocation: Invocation) -> float:
        """Times repeats of a launch between two events, as a graph if they can be captured."""
        repeats = [invocation] * _TIMED_LAUNCHES
        run = self.capture(repeats) or (lambda: list(map(self.launch, repeats)))
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        run()
        start.record()
        run()
        end.record()
        end.synchronize()
        return float(cupy.cuda.get_elapsed_time(start, end)) / 1e3 / _TIMED_LAUNCHES

    def synchronize(self) -> None:
        """Waits for the current stream."""
        cupy.cuda.get_current_stream().synchronize()

    def adopt(self, tensor: Any) -> DeviceArray:
        """Imports a tensor that is on this GPU, and makes the current stream wait for it."""
        array, stream = tensor, cupy.cuda.get_current_stream(self._number)
        if (is_foreign := not isinstance(tensor, cupy.ndarray)) or stream.ptr:
            with self.active():
                if is_foreign:
                    array = cupy.from_dlpack(tensor)
                else:  # A CuPy array does not know its stream, which may also be the default one.
                    stream.wait_event(cupy.cuda.Stream.null.record())
        if is_copy := not array.flags.c_contiguous:
            with self.active():
                array = array.copy(order="C")
        memory = Memory(array.data.ptr, array.data)
        return DeviceArray(self, memory, array.shape, array.dtype, is_copy)

    def export(self, array: DeviceArray) -> Any:
        """Wraps the array as a CuPy array, without a copy."""
        return cupy.ndarray(array.shape, array.dtype, array.memory.owner)
