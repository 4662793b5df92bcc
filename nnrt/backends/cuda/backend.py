"""The `cuda` backend, which hands each CPU kernel launch to that kernel's CUDA launcher."""

import functools
import importlib
import pkgutil
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from ...base.errors import ModelError, UnsupportedError
from ...plan.backend import Plan
from ...plan.constants import Constants
from ...plan.fusion.concat_elimination import eliminate_concats
from ...plan.fusion.epilogue_fusion import fuse_epilogues
from ...plan.launch import Launch, Program
from ...plan.recorder import Recorder
from ...plan.structs import Pointer
from ...tensor.device_array import DeviceArray, Value, dlpack_importers
from ...tensor.types import Array
from ...tensor.views import Buffer, Memory
from . import launchers
from .driver import Driver
from .kernel import CudaKernel, LaunchGrid
from .plan import CudaPlan
from .source import cpu_layout

if TYPE_CHECKING:
    from .cupy_driver import CupyDriver


class CudaBackend:
    """Implements `Backend` on one GPU."""

    name = "cuda"
    fallback: str | None = "cpu"
    records_launches, uses_host_memory, red_zone = True, False, 0
    patches_arguments = False  # Launchers derive grids, tiles and magic divisors from the sizes.

    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.instruction_set: str | None = driver.architecture

    @classmethod
    def open(cls) -> Self:
        """The backend for CuPy's current GPU."""
        return cls(driver_class().current())

    @staticmethod
    def instruction_sets() -> list[str]:
        """NNRT_ISA has no effect on a GPU."""
        return []

    def has_kernel(self, name: str) -> bool:
        """Whether the CPU kernel of this name has a CUDA launcher, or the GPU has cp.async."""
        if name == "pipelined_gemm":
            return int(self.driver.architecture.removeprefix("sm_")) >= 80
        return name in all_launchers()

    def pointers_of(self, kernel: object, arguments: Mapping[str, Any]) -> list[Pointer]:
        """The pointers of a call as its caller gave them, before a launcher reshapes any."""
        layout = (
            kernel.instance.kernel.layout if isinstance(kernel, LaunchGrid) else cpu_layout(kernel)
        )
        return layout.pointers(arguments)

    def lower(self, rec: Recorder, kernel: object, arguments: Mapping[str, Any]) -> int:
        """Appends a launch grid as it is, or runs the launcher for a CPU kernel's name."""
        if isinstance(kernel, LaunchGrid):
            packed = kernel.instance.kernel.layout.pack(arguments)
            if kernel.blocks:  # CuPy would run an empty grid as one block.
                rec.launches.append(Launch(str(kernel), kernel, *packed))
            return 0
        launcher = all_launchers().get(str(kernel))
        if launcher is None:
            raise UnsupportedError(f"the cuda device has no kernel {kernel!r}")
        return launcher(rec, launchers.Arguments.of(arguments)) or 0

    def to_device(self, value: Value) -> DeviceArray:
        """`value` on the GPU, uploaded if it is on the host. One on another GPU is refused."""
        if isinstance(value, DeviceArray) and value.driver is not self.driver:
            raise ModelError(
                f"it is on {value.driver}, but the model is compiled for {self.driver}"
            )
        return DeviceArray.of(self.driver, value)

    def upload(self, array: Array) -> Memory:
        """Copies a constant into device memory."""
        return self.to_device(array).memory

    def allocate(self, size: int) -> Memory:
        """Device memory from the driver's pool."""
        with self.driver.active():
            return self.driver.allocate(size)

    def fuse(
        self, launches: list[Launch], external: set[Buffer], constants: Constants
    ) -> list[Launch]:
        """Runs epilogue fusion and concat elimination, if they are enabled."""
        if "epilogue_fusion" in constants.settings.passes:
            launches = fuse_epilogues(launches, external, constants)
        if "concat_elimination" in constants.settings.passes:
            launches = eliminate_concats(launches, external, constants)
        return launches

    def link(self, program: Program, threads: int) -> Plan:
        """Tunes, compiles and loads the program's kernels. `threads` concerns only the CPU."""
        return CudaPlan(program, self.driver)


@functools.cache
def all_launchers() -> Mapping[str, launchers.Launcher]:
    """Imports every launcher module, and returns the launchers by CPU kernel name."""
    for module in pkgutil.iter_modules(launchers.__path__):
        importlib.import_module(f"{launchers.__name__}.{module.name}")
    return launchers.by_cpu_kernel


def built_in_kernels() -> list[CudaKernel]:
    """Every CUDA kernel that the launchers declare."""
    all_launchers()
    return list(launchers.declared)


def driver_class() -> "type[CupyDriver]":
    """The class of the GPUs' drivers. CuPy is imported only here, on first use."""
    try:
        from .cupy_driver import CupyDriver
    except ImportError as error:
        raise UnsupportedError(
            "the cuda device needs CuPy: install nnrt with the extra [cuda12] or [cuda13], "
            f"whichever CUDA version nvidia-smi shows ({' '.join(str(error).split())})"
        ) from None
    return CupyDriver


def _adopt(tensor: Any, number: int) -> DeviceArray:
    return driver_class().of(number).adopt(tensor)


dlpack_importers.update({2: _adopt, 13: _adopt})  # DLPack's kDLCUDA and kDLCUDAManaged.
