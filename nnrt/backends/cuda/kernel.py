"""Handles for a CUDA kernel, for its template instances, and for a launch grid of an instance."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ...base.errors import ModelError, UnsupportedError
from ...base.fork_safety import cached_property
from ...plan.structs import StructLayout
from ...tensor.symbolic import is_symbolic
from .source import CudaSource, source_of

_MAX_BLOCKS = 2**31 - 1
_MAX_THREADS = 1024
# The C++ spelling of NumPy's dtype names. Other template arguments are passed through.
_CPP_NAMES = {
    "float16": "Half",
    "float32": "float",
    "float64": "double",
    "True": "true",
    "False": "false",
} | {f"{sign}int{bits}": f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)}


class CudaKernel:
    """A CUDA kernel: the function `void name(const Arguments&)` in `code`, run by each thread.

    The function may return a KernelError instead of void. If it is a template, each of `choices`
    lists the values of one parameter, with types under NumPy's names; a tuple among the values
    fills several parameters.
    """

    def __init__(self, code: str, name: str, *choices: Iterable[object], block: int = 256) -> None:
        if not 1 <= block <= _MAX_THREADS:
            raise ModelError(f"kernel {name}: a block has 1 to {_MAX_THREADS} threads, not {block}")
        self._code = code
        self.name = name
        self.block = block
        self._bounds = f"({block})"  # The arguments of __launch_bounds__.
        combinations = map(_in_cpp, itertools.product(*choices))
        self.instances = {arguments: Instance(self, arguments) for arguments in combinations}

    def __call__(self, *arguments: object) -> Instance:
        """The template instance for these template arguments."""
        instance = self.instances.get(_in_cpp(arguments))
        if instance is None:
            raise UnsupportedError(f"the cuda device has no {Instance(self, _in_cpp(arguments))}")
        return instance

    @property
    def source(self) -> CudaSource:
        """The kernel's code, with the prelude and its includes inlined."""
        return source_of(self._code)

    @cached_property
    def _signature(self) -> tuple[str, str]:
        signature = self.source.signature(self.name)
        if signature is None:
            raise ModelError(
                f"the CUDA source lacks `void {self.name}(const Arguments& arguments)`, "
                "where Arguments is an NNRT_STRUCT"
            )
        return signature

    @property
    def may_fail(self) -> bool:
        """Whether the kernel returns a KernelError."""
        return self._signature[0] != "void"

    @cached_property
    def layout(self) -> StructLayout:
        """The layout of the kernel's argument struct."""
        structs = self.source.structs
        return StructLayout(structs[self._signature[1]], structs)

    def unit(self, instances: Iterable[Instance]) -> str:
        """A translation unit with an entry point for each of `instances`."""
        struct = self._signature[1]
        entries = [f"NNRT_ENTRY({one.entry}, {self._bounds}, {struct}, {one})" for one in instances]
        check = f'static_assert(sizeof({struct}) == {self.layout.size}, "Python lays it out so");'
        return "\n".join([self.source.text, "namespace nnrt::cuda {", check, *entries, "}\n"])


class Instance(NamedTuple):
    """A CUDA kernel with its template arguments chosen."""

    kernel: CudaKernel
    arguments: tuple[str, ...]

    def __str__(self) -> str:
        return self.kernel.name + (f"<{', '.join(self.arguments)}>" if self.arguments else "")

    @property
    def entry(self) -> str:
        """The name of the instance's __global__ function."""
        return f"{self.kernel.name}_{list(self.kernel.instances).index(self.arguments)}"

    def blocks(self, count: int) -> LaunchGrid:
        """A launch grid of `count` thread blocks."""
        if not 0 <= count <= _MAX_BLOCKS:
            raise UnsupportedError(f"a grid has up to {_MAX_BLOCKS} blocks, but needs {count}")
        return LaunchGrid(self, count if is_symbolic(count) else int(count))

    def threads(self, count: int) -> LaunchGrid:
        """A launch grid of at least `count` threads, rounded up to whole blocks."""
        return self.blocks(-(-count // self.kernel.block))


class LaunchGrid(NamedTuple):
    """A kernel instance and its block count, which `Recorder.launch` takes instead of a name."""

    instance: Instance
    blocks: int

    def __str__(self) -> str:
        return str(self.instance)


def _in_cpp(arguments: Sequence[object]) -> tuple[str, ...]:
    flat = [part for one in arguments for part in (one if isinstance(one, tuple) else [one])]
    return tuple(_CPP_NAMES.get(str(part), str(part)) for part in flat)
