"""A CUDA emulator: runs nnrt's CuPy driver and the unmodified CUDA sources on the CPU.

It detects out-of-bounds and misaligned accesses, data races in shared and global memory, divergent
barriers and shuffles, and work on the wrong stream or device. With NNRT_TEST_PTX set, it runs the
PTX that NVRTC emits in place of g++'s build of the sources. It says nothing of speed.
"""

import functools
import importlib.util
import os
import struct
import sys
import threading
import types
import zlib
from unittest import mock

import numpy as np

from . import cupy, kernels, ptx
from .cupy import ndarray as GpuArray
from .kernels import KernelFault

__all__ = ["Emulator", "GpuArray", "KernelFault", "cupy"]

STATUS_BYTES = 24


def _driver_module():
    """A second copy of nnrt's CuPy driver, which has the stand-in for CuPy."""
    name = "nnrt.backends.cuda"
    nvrtc = types.SimpleNamespace(cubin_file=None)
    stand_ins = {"cupy": cupy, "cupy.cuda": cupy.cuda, f"{name}.nvrtc": nvrtc}
    importlib.import_module(f"{name}.backend")
    spec = importlib.util.find_spec(f"{name}.cupy_driver")
    module = importlib.util.module_from_spec(spec)
    with mock.patch.dict(sys.modules, stand_ins):
        spec.loader.exec_module(module)
    return module


def _extents(invocation):
    """The buffers behind a launch's pointers, and its error slot."""
    status, _ = struct.unpack("QQ", invocation.guard)
    extents = [(status, STATUS_BYTES * bool(status), True)]
    for field, view, is_written in invocation.pointers:
        (address,) = struct.unpack_from("Q", invocation.arguments, field)
        extents.append((address - view.offset * view.dtype.itemsize, view.buffer.size, is_written))
    return extents


class Emulator(_driver_module().CupyDriver):
    """nnrt's own driver on the stand-in for CuPy, with kernels that are compiled for the host."""

    _current = threading.local()
    _architecture = os.environ.get("NNRT_TEST_ARCHITECTURE", "sm_80")

    def __init__(self, number):
        super().__init__(number)
        self.architecture = self.model = self._architecture

    @staticmethod
    @functools.cache
    def for_architecture(architecture):
        """The emulator of another generation of GPUs."""
        return type("Emulator", (Emulator,), {"_architecture": architecture})

    def load(self, instance):
        if instance not in self._kernels:
            with cupy.LOCK:
                if ptx.LOG and self.architecture >= "sm_75":  # NVRTC 13 has nothing older.
                    module = ptx.module_of(instance, self.architecture)
                else:
                    module = kernels.module_of(instance.kernel, self.architecture)
            self._kernels[instance] = functools.partial(self._queue, module)

    def launch(self, invocation, stream=None):
        self._current.invocation = invocation
        ptx.log_launch(invocation.grid.instance)
        super().launch(invocation, stream)

    def time(self, invocation):
        """An arbitrary time, which spreads the tests over all tile shapes without running each."""
        return zlib.crc32(f"{invocation.grid} {invocation.grid.blocks}".encode())

    def _queue(self, module, grid, block, structs, stream):
        """Stands in for a RawKernel."""
        invocation = self._current.invocation
        assert (*grid, *block) == (invocation.grid.blocks, invocation.grid.instance.kernel.block)
        assert [x.size for x in structs] == [1, 1]
        arguments, guard = map(np.ndarray.tobytes, structs)
        invocation = invocation._replace(arguments=arguments, guard=guard)
        extents = _extents(invocation)
        cupy.check_device(self._number, *(address for address, size, _ in extents if size))
        work = functools.partial(kernels.run_grid, module, invocation, extents)
        (stream or cupy.cuda.get_current_stream()).queue(work)
