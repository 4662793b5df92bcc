"""Launchers: the host code that implements each CPU kernel name with CUDA kernels.

Each module is named after the file in native/cuda that it serves, and is discovered automatically.
A launcher picks template instances and grid sizes from the CPU kernel's arguments, so one execute
function serves both devices.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias, TypeVar

from ....ir.call import Tensor
from ....plan.recorder import Recorder
from ..kernel import CudaKernel

FLOATS = ("float32", "float16")
EIGHT_BIT = ("uint8", "int8")
ACTIVATIONS = (*FLOATS, *EIGHT_BIT, "int16")
NUMBERS = (*FLOATS, "float64", "int32", "int64")
WARP = 32
BUSY_THREADS = 2**17  # Roughly the thread count that saturates a large GPU.


class Arguments(dict[str, Any]):
    """A launch's arguments by name, also readable as attributes. Pointers are Views or None."""

    @staticmethod
    def of(value: Any) -> Any:
        """Converts nested mappings to Arguments and Tensors to their Views."""
        if isinstance(value, Mapping):
            return Arguments({name: Arguments.of(part) for name, part in value.items()})
        return value.view if isinstance(value, Tensor) else value

    def __getattr__(self, name: str) -> Any:
        return self[name]


Launcher: TypeAlias = Callable[[Recorder, Arguments], int | None]
LauncherT = TypeVar("LauncherT", bound=Callable[..., int | None])

by_cpu_kernel: dict[str, Launcher] = {}
declared: list[CudaKernel] = []


def kernel(
    file: str, name: str, *choices: Iterable[object], block: int = 256, min_blocks: int = 0
) -> CudaKernel:
    """Declares a built-in CudaKernel in native/cuda/`file`. The tests compile all its instances.

    `min_blocks` are to fit a multiprocessor. Without it, ptxas may spill registers to fit more.
    """
    declared.append(new := CudaKernel(f'#include "cuda/{file}"', name, *choices, block=block))
    if min_blocks:
        new._bounds = f"({block}, {min_blocks})"
    return new


def launcher(family: str, dtypes: Iterable[str] | None = None) -> Callable[[LauncherT], LauncherT]:
    """Registers the decorated function as the launcher of a family of CPU kernels.

    `function(rec, arguments, dtype=...)` handles `<family>_<dtype>` for each of `dtypes`. Without
    `dtypes`, `function(rec, arguments)` handles `<family>`. The launcher of a prepacking kernel
    returns the size of its `result` in bytes.
    """

    def register(function: LauncherT) -> LauncherT:
        if dtypes is None:
            by_cpu_kernel[family] = function
        for dtype in dtypes or ():
            by_cpu_kernel[f"{family}_{dtype}"] = functools.partial(function, dtype=dtype)
        return function

    return register


def enum_value(kernel: CudaKernel, enum: str, name: str) -> int:
    """Looks up an `enum class` value in a kernel's source: "floor_mod" finds kFloorMod."""
    (enumerators,) = re.findall(rf"enum class {enum} {{(.*?)}}", kernel.source.text, re.DOTALL)
    words = "".join(word.capitalize() for word in name.split("_"))
    return re.findall(r"\w+", enumerators).index(f"k{words}")


def divide_up(a: int, b: int) -> int:
    """Ceiling division."""
    return -(-a // b)
