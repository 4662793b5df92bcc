"""Assembles CUDA code into one self-contained text, and parses its argument structs."""

import functools
import re
from pathlib import Path

from ... import _native
from ...base.errors import UnsupportedError
from ...plan.structs import StructLayout

NATIVE = Path(_native.__file__).with_name("native")

_INCLUDE = re.compile(r'^ *#include "(.+)"|^#pragma once', re.MULTILINE)
_CPU_STRUCT = re.compile(r"^ *NNRT_ARGUMENTS\((\w+), (\w+)\);", re.MULTILINE)
_STRUCT = re.compile(r"^ *NNRT_STRUCT\((\w+),(.*?)\);", re.MULTILINE | re.DOTALL)
_COMMENT = re.compile(r"//.*")


class CudaSource:
    """The prelude followed by `code`, with each included file inlined once.

    `NNRT_ARGUMENTS(Name, kernel)` expands to the argument struct of that CPU kernel, and the CPU
    kernels' shared structs come with the prelude.
    """

    def __init__(self, code: str) -> None:
        self._included: set[str] = set()
        text = self._inlined(f'#include "cuda/prelude.h"\n{code}')
        text = text.replace("\nNNRT_SHARED_STRUCTS;", "\n" + _shared_structs())
        self.text = _CPU_STRUCT.sub(lambda use: _declare(use[1], _cpu_fields(use[2])), text)
        self._bare = _COMMENT.sub("", self.text)
        self.structs = {name: " ".join(body.split()) for name, body in _STRUCT.findall(self._bare)}

    def signature(self, function: str) -> tuple[str, str] | None:
        """A kernel function's return type and the name of its argument struct, if it is found."""
        found = re.search(rf"\b(void|KernelError|Fault) {function}\(const (\w+)& \w+\)", self._bare)
        return (found[1], found[2]) if found and found[2] in self.structs else None

    def _inlined(self, text: str) -> str:
        def content(directive: re.Match[str]) -> str:
            name = directive[1]
            if name is None or name in self._included:
                return ""
            self._included.add(name)
            return self._inlined((NATIVE / name).read_text(encoding="utf-8"))

        return _INCLUDE.sub(content, text)


source_of = functools.cache(CudaSource)


def _declare(name: str, fields: str) -> str:
    return f"NNRT_STRUCT({name}, {fields});"


@functools.cache
def _cpu_fields(kernel: str) -> str:
    if (found := _cpu_kernels().get(kernel)) is None:
        raise UnsupportedError(f"the cuda device has no kernel {kernel!r}")
    return found.fields


@functools.cache
def _cpu_kernels() -> dict[str, _native.Kernel]:
    return _native.kernels_for(_native.supported_isas()[0])


@functools.cache
def cpu_layout(kernel: object) -> StructLayout:
    """The layout of the arguments that a CPU kernel, and so its launcher, takes."""
    return StructLayout(_cpu_fields(str(kernel)), _native.shared_structs())


@functools.cache
def _shared_structs() -> str:
    """The declarations of the CPU kernels' shared structs, nested structs first."""
    shared = _native.shared_structs()

    def depth(name: str) -> int:
        return 1 + max(map(depth, shared.keys() & re.findall(r"\w+", shared[name])), default=0)

    return "\n".join(_declare(name, shared[name]) for name in sorted(shared, key=depth))
