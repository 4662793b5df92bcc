"""Selects the GPU for tests: the emulator, or a real GPU if NNRT_TEST_GPU=1."""

import importlib
import os
import platform
from contextlib import contextmanager
from unittest import mock

import pytest

from nnrt.backends.cuda import backend

from . import emulator
from .emulator import Emulator

IS_REAL = bool(os.environ.get("NNRT_TEST_GPU"))
CAN_EMULATE = (platform.system(), platform.machine()) == ("Linux", "x86_64")
cupy = importlib.import_module("cupy") if IS_REAL else emulator.cupy


@contextmanager
def emulating(architecture=None):
    """Runs the `cuda` device on the emulator inside the `with` block, and yields GPU 0's driver."""
    if not CAN_EMULATE:
        pytest.skip("the emulator switches stacks in x86-64 assembly, on Linux")
    drivers = Emulator.for_architecture(architecture) if architecture else Emulator
    with mock.patch.object(backend, "driver_class", lambda: drivers):
        yield drivers.of(0)


@contextmanager
def with_gpu():
    """Yields the driver of the real GPU if NNRT_TEST_GPU is set, or else the emulator's."""
    if IS_REAL:
        yield backend.driver_class().current()
    else:
        with emulating() as driver:
            yield driver


def on_gpu(array):
    """Copies `array` to a CuPy array or its emulated stand-in. `get()` copies it to the host."""
    return cupy.asarray(array)
