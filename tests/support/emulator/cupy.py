"""A stand-in for the part of CuPy that nnrt calls, with two devices and with streams.

A stream runs its work only when something waits for it. So work that is on the wrong stream, or
that nobody waits for, reads stale memory here every time, and on a GPU only now and then.
"""

import bisect
import collections
import ctypes
import threading
import types
import weakref

import numpy as np

DEVICES = 2
LOCK = threading.RLock()
counts = collections.Counter()  # Of "waits", "pageable copies" and "live bytes".
_streams = weakref.WeakValueDictionary()  # By `ptr`.
_allocations = []  # Sorted (address, end, device) triples. Pinned memory's device is None.
_freed = []  # Memory that queued work may still use, as a stream-ordered pool allows.


class CUDARuntimeError(RuntimeError):
    pass


class _ThreadState(threading.local):
    def __init__(self):
        self.device = 0
        self.streams = [Stream.null] * DEVICES
        self.entered = [[Stream.null] for _ in range(DEVICES)]


class Stream:
    """A non-blocking stream, or as `Stream.null` each device's default stream."""

    def __init__(self, non_blocking=True):
        assert non_blocking
        self.ptr = id(self) if hasattr(Stream, "null") else 0
        self._work, self._queued, self._done = collections.deque(), 0, 0
        self._captured = None
        _streams[self.ptr] = self

    def use(self):
        _state.streams[_state.device] = self
        return self

    def __enter__(self):
        _state.entered[_state.device].append(self)
        return self.use()

    def __exit__(self, *_):
        """Like CuPy, returns to the stream of the enclosing `with`, whatever `use` chose."""
        entered = _state.entered[_state.device]
        entered.pop()
        entered[-1].use()

    def queue(self, work):
        with LOCK:
            if self._captured is not None:
                self._captured.append(work)
            else:
                self._work.append(work)
                self._queued += 1

    def run_until(self, count):
        with LOCK:
            while self._done < count:
                self._done += 1
                try:
                    self._work.popleft()()
                except BaseException:
                    self._work.clear()
                    self._done = self._queued
                    raise
            if not any(stream._work for stream in list(_streams.values())):
                _freed.clear()

    def synchronize(self):
        counts["waits"] += 1
        self.run_until(self._queued)

    def record(self):
        event = Event()
        event.record(self)
        return event

    def wait_event(self, event):
        self.queue(event.run)

    def begin_capture(self):
        assert self.ptr, "the default stream cannot be captured"
        self._captured, self._is_spoiled = [], False

    def end_capture(self):
        work, self._captured = self._captured, None
        if self._is_spoiled:
            raise CUDARuntimeError("cudaErrorStreamCaptureInvalidated")
        return types.SimpleNamespace(launch=lambda: [*map(get_current_stream().queue, work)])


Stream.null = Stream()
_state = _ThreadState()


def get_current_stream(device_id=-1):
    return _state.streams[_state.device if device_id == -1 else device_id]


class Event:
    def record(self, stream=None):
        self._stream = stream or get_current_stream()
        self.position = self._stream._queued

    def run(self):
        self._stream.run_until(self.position)

    synchronize = run


class Device:
    compute_capability = "80"

    def __init__(self, number):
        self.id = number

    def __enter__(self):
        self._previous, _state.device = _state.device, self.id

    def __exit__(self, *_):
        _state.device = self._previous

    def synchronize(self):
        """Like CUDA, spoils every capture that is under way."""
        for stream in list(_streams.values()):
            stream._is_spoiled = True
            stream.synchronize()


class MemoryPointer:
    """New memory, in which 0xFF bytes are NaNs that expose reads before writes."""

    def __init__(self, size, device):
        self.device, memory = device, np.full(size + 256, 0xFF, np.uint8)
        self.bytes = memory[-memory.ctypes.data % 256 :][:size]
        self.ptr = self.bytes.ctypes.data if size else 0
        if size:
            with LOCK:
                bisect.insort(_allocations, entry := (self.ptr, self.ptr + size, device))
                counts["live bytes"] += size
            weakref.finalize(self, _free, entry, memory).atexit = False


def _free(entry, memory):
    with LOCK:
        _allocations.remove(entry)
        counts["live bytes"] -= entry[1] - entry[0]
        _freed.append(memory)


def _allocation_at(address):
    with LOCK:
        at = bisect.bisect(_allocations, (address + 1,))
        entry = _allocations[at - 1 : at]
    return entry[0] if entry and entry[0][0] <= address < entry[0][1] else None


def check_device(device, *addresses):
    """Asserts that a kernel of `device` is launched there, on that device's memory."""
    assert _state.device == device, "a launch while another GPU is current"
    owners = {(_allocation_at(address) or [None])[-1] for address in addresses}
    assert owners <= {device}, "a launch on memory that its GPU does not have"


def _copy(destination, source, size, kind, stream):
    stream = _streams[stream]
    stream.queue(lambda: ctypes.memmove(destination, source, size))
    if not (_allocation_at(source) and _allocation_at(destination)):
        counts["pageable copies"] += 1
        stream.run_until(stream._queued)


class ndarray:
    """A GPU array, which NumPy cannot read."""

    def __init__(self, shape, dtype, memory):
        size = np.prod(shape, dtype=int) * np.dtype(dtype).itemsize
        self._view(memory, memory.bytes[:size].view(dtype).reshape(shape))

    def _view(self, memory, values):
        self._memory, self._values = memory, values
        self.shape, self.dtype, self.flags = values.shape, values.dtype, values.flags
        self.device = Device(memory.device)
        first = values.ctypes.data if values.size else 0
        contents = memory.bytes[first - memory.ptr :]
        self.data = types.SimpleNamespace(ptr=first, bytes=contents, device=memory.device, _=memory)
        return self

    def __dlpack_device__(self):
        return 2, self.device.id

    def __dlpack__(self, **_):
        raise BufferError("it is not on the host")

    def __getitem__(self, key):
        return object.__new__(ndarray)._view(self._memory, self._values[key])

    def copy(self, order):
        result = ndarray(self.shape, self.dtype, cuda.alloc(self._values.nbytes))
        copyto(result, self)
        return result

    def get(self):
        with self.device:
            get_current_stream().run_until(get_current_stream()._queued)
        return self._values.copy()


def asarray(values):
    values = np.asarray(values)
    array = ndarray(values.shape, values.dtype, cuda.alloc(values.nbytes))
    array._values[...] = values
    return array


def copyto(destination, source):
    get_current_stream().queue(lambda: np.copyto(destination._values, source._values))


class ForeignTensor:
    """Another library's tensor, which was produced on a stream of that library's."""

    def __init__(self, array, stream):
        self.array, self.stream, self.__dlpack_device__ = array, stream, array.__dlpack_device__

    def __dlpack__(self, **_):
        raise BufferError("it is not on the host")


def from_dlpack(tensor):
    with tensor.array.device:
        get_current_stream().wait_event(tensor.stream.record())
    return tensor.array


cuda = types.SimpleNamespace(
    Device=Device,
    Event=Event,
    Stream=Stream,
    alloc=lambda size: MemoryPointer(size, _state.device),
    alloc_pinned_memory=lambda size: MemoryPointer(size, None),
    get_current_stream=get_current_stream,
    get_elapsed_time=lambda start, end: end.position - start.position,
    driver=types.SimpleNamespace(CUDADriverError=CUDARuntimeError),
    memory=types.SimpleNamespace(OutOfMemoryError=MemoryError),
    runtime=types.SimpleNamespace(
        CUDARuntimeError=CUDARuntimeError,
        getDevice=lambda: _state.device,
        getDeviceCount=lambda: DEVICES,
        getDeviceProperties=lambda number: {"name": b"emulator"},
        setDevice=lambda number: setattr(_state, "device", number),
        memcpyAsync=_copy,
        memcpyDefault=4,
        memsetAsync=lambda address, byte, size, stream: _streams[stream].queue(
            lambda: ctypes.memset(address, byte, size)
        ),
    ),
)
