"""The `cpu` backend's kernel lookup, fusion passes and linking."""

from __future__ import annotations

import functools
import operator
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ... import _native
from ...base.errors import InputError, ModelError, UnsupportedError, error_context
from ...plan.backend import Plan
from ...plan.constants import Constants
from ...plan.fusion.concat_elimination import eliminate_concats
from ...plan.fusion.copy_propagation import bypass_copies, propagate_copies
from ...plan.fusion.epilogue_fusion import fuse_epilogues
from ...plan.launch import Launch, Program
from ...plan.memory_planner import ALIGNMENT
from ...plan.recorder import Recorder
from ...plan.structs import Pointer, StructLayout
from ...tensor.device_array import Value
from ...tensor.symbolic import Dim, Integer, MeasuredSize
from ...tensor.types import Array
from ...tensor.views import Buffer, Memory
from .tiled_fusion import fuse_tiled

# The instruction sets that each value of NNRT_ISA allows.
_CAPS = {
    "baseline": ("baseline",),
    "avx2": ("baseline", "avx2"),
    "avxvnni": ("baseline", "avx2", "avxvnni"),
    "avx512": ("baseline", "avx2", "avxvnni", "avx512"),
    "neon": ("baseline", "neon"),
}

_plugin_kernels: dict[str, _native.Kernel] = {}


class CpuBackend:
    """Implements `Backend` with the kernels of one instruction set."""

    name = "cpu"
    fallback: str | None = None
    records_launches, uses_host_memory, red_zone = True, True, _native.RED_ZONE
    patches_arguments = True

    def __init__(self, instruction_set: str) -> None:
        self.instruction_set: str | None = instruction_set
        self._kernels = _native.kernels_for(instruction_set)

    @classmethod
    def open(cls) -> CpuBackend:
        """The backend for the newest instruction set that the processor and NNRT_ISA allow."""
        return _capped(os.environ.get("NNRT_ISA", ""))

    @staticmethod
    def instruction_sets() -> list[str]:
        """The instruction sets that this build has and this processor runs, oldest first."""
        return _native.supported_isas()

    def has_kernel(self, name: str) -> bool:
        """Whether this instruction set, or a plugin, has the kernel."""
        return name in self._kernels or name in _plugin_kernels

    def lower(self, rec: Recorder, kernel: object, arguments: Mapping[str, Any]) -> int:
        """Appends one launch of a native kernel, and returns the size of the kernel's `result`."""
        name = str(kernel)
        found = self._kernels.get(name) or _plugin_kernels.get(name)
        if found is None or not isinstance(kernel, str):
            raise UnsupportedError(f"the cpu device has no kernel {name!r}")
        launch = Launch(name, found, *_layout_of(found.fields).pack(arguments))
        rec.launches.append(launch)
        return found.measure(launch.arguments).result_bytes if "result" in arguments else 0

    def pointers_of(self, kernel: object, arguments: Mapping[str, Any]) -> list[Pointer]:
        """Never asked, since native plans patch their arguments."""
        raise NotImplementedError

    def to_device(self, value: Value) -> Array:
        """`value` as a NumPy array, downloaded if it is on a GPU."""
        return np.asarray(value)

    def upload(self, array: Array) -> Memory:
        """The array's own memory, since kernels read constants in place."""
        return Memory(array.ctypes.data, array)

    def allocate(self, size: int) -> Memory:
        """Host memory aligned to a cache line, with a poisoned red zone after it under ASan."""
        # The slack lifts ASan's blocks past 1 KiB, below which NumPy would reuse them poisoned.
        owner = np.empty(size + ALIGNMENT + 4 * _native.RED_ZONE, np.uint8)
        address = owner.ctypes.data + -owner.ctypes.data % ALIGNMENT
        _native.poison(address + size, owner.ctypes.data + owner.size - address - size)
        return Memory(address, owner)

    def fuse(
        self, launches: list[Launch], external: set[Buffer], constants: Constants
    ) -> list[Launch]:
        """Runs the enabled fusion passes. Tiled fusion is last, as its launches are opaque."""
        settings = constants.settings
        if "epilogue_fusion" in settings.passes:
            launches = fuse_epilogues(launches, external, constants)
        if "concat_elimination" in settings.passes:
            launches = eliminate_concats(launches, external, constants)
        if "copy_propagation" in settings.passes:
            launches = bypass_copies(launches, external, constants)
            launches = propagate_copies(launches, external, constants)
        if "tiled_fusion" in settings.passes:
            launches = fuse_tiled(launches, external, self._kernels, settings.threads)
        return launches

    def link(self, program: Program, threads: int) -> Plan:
        """Builds a native plan: constants get their addresses, and other pointers relocations."""
        # The skyline that places buffers for other shapes stacks them in this order.
        buffers = sorted(program.offsets, key=program.offsets.__getitem__)
        tensors = [
            None if view is None else view.buffer for view in (*program.inputs, *program.outputs)
        ]
        slots = {buffer: slot for slot, buffer in enumerate(buffers, len(tensors))}
        slots |= {buffer: slot for slot, buffer in enumerate(tensors) if buffer}
        launches = [_linked(launch, slots) for launch in program.launches]
        sizes = [
            None if isinstance(each.size, MeasuredSize) else _encoded(each.size) for each in buffers
        ]
        extended = {output: slots[input] for output, input in program.extends.items()}
        return _native.Plan(
            program.shapes.compile(),
            launches,
            buffers=[(n, *program.lifetimes[x][1:]) for n, x in zip(sizes, buffers, strict=True)],
            inputs=[np.dtype(np.void) if view is None else view.dtype for view in program.inputs],
            outputs=[
                (v.dtype, [*map(_encoded, v.shape)], extended.get(v.buffer, -1))
                for v in program.outputs
            ],
            threads=threads,
            on_error=program.raise_error,  # This reference also keeps the constants alive.
        )


def _encoded(size: Integer) -> int:
    """A `Size` of native/runtime/shape_program.h."""
    return ~size.register if type(size) is Dim else operator.index(size)


def _linked(launch: Launch, slots: Mapping[Buffer, int]) -> Any:
    arguments, relocations = bytearray(launch.arguments), []
    patches = [(x.field, x.bytes, x.value.register, x.is_float) for x in launch.patches]
    for field, view, _ in launch.pointers:
        buffer, offset = view.buffer, view.offset * view.dtype.itemsize
        if buffer.memory is None:
            relocations.append((field, slots[buffer], _encoded(offset)))
        elif isinstance(address := buffer.memory.address + offset, Dim):
            patches.append((field, 8, address.register, False))
        else:
            arguments[field : field + 8] = address.to_bytes(8, sys.byteorder)
    return launch.kernel, bytes(arguments), patches, relocations


@functools.cache
def _layout_of(fields: str) -> StructLayout:
    return StructLayout(fields, _native.shared_structs())


def register_kernel(name: str, capsule: object) -> None:
    """Registers a plugin's C++ kernel, a capsule made with nnrt/kernel.h, for the CPU."""
    if name in _plugin_kernels or name in _native.kernels_for("baseline"):
        raise ModelError(f"a kernel named {name} is registered already")
    with error_context(f"kernel {name}"):
        _plugin_kernels[name] = _native.Kernel(capsule)


def is_plugin_kernel(name: str) -> bool:
    """Whether `register_kernel` added a kernel of this name."""
    return name in _plugin_kernels


def include_folder() -> str:
    """The include folder in which a C++ compiler finds nnrt/kernel.h."""
    return str(Path(_native.__file__).with_name("include"))


@functools.cache
def _capped(cap: str) -> CpuBackend:
    if cap and cap not in _CAPS:
        raise InputError(f"NNRT_ISA must be one of {', '.join(_CAPS)}, but is {cap!r}")
    allowed = [isa for isa in _native.supported_isas() if not cap or isa in _CAPS[cap]]
    if not allowed:
        raise UnsupportedError(f"this build has no kernels for {cap or 'this processor'}")
    return CpuBackend(allowed[-1])
