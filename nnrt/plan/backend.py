"""The protocol behind which a device keeps its kernels, its memory and its way of running plans."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, Self

from ..tensor.device_array import Value
from ..tensor.types import Array
from ..tensor.views import Buffer, Memory
from .launch import Launch, Program
from .structs import Pointer

if TYPE_CHECKING:
    from .constants import Constants
    from .recorder import Recorder


class Plan(Protocol):
    """A program that a backend has linked, ready to replay."""

    def memory(self, registers: Sequence[int], /) -> tuple[int, int]:
        """The arena's size and all the host memory of a run, given the shape program's results."""

    def run(self, inputs: tuple[Any, ...], outputs: tuple[Any, ...] = (), /) -> list[Any] | None:
        """Returns the outputs, new unless given, or None if an array does not fit the plan."""

    def profile(self, inputs: tuple[Any, ...], /) -> tuple[list[Any] | None, list[float]]:
        """As `run`, and also returns the seconds that each launch took."""


class Backend(Protocol):
    """A device that models compile for. Other layers ask what it can do, never for its name."""

    name: str  # The key under which operations register their executes.
    fallback: str | None  # The device that runs the operations for which this one has no execute.
    records_launches: bool  # False if executes return NumPy arrays instead of launching kernels.
    uses_host_memory: bool  # Whether plans read and write NumPy arrays in place.
    patches_arguments: bool  # Whether a plan adapts to new shapes, or must be specialized for each.
    red_zone: int  # Bytes left free after each arena buffer, for ASan to detect overruns.
    instruction_set: str | None

    @classmethod
    def open(cls) -> Self:
        """The backend for the current processor or GPU. Raises if the machine has none."""

    @staticmethod
    def instruction_sets() -> list[str]:
        """The values of NNRT_ISA that select different kernels on this machine, oldest first."""

    def has_kernel(self, name: str) -> bool:
        """Whether `lower` knows a kernel of this name."""

    def lower(self, rec: Recorder, kernel: object, arguments: Mapping[str, Any]) -> int:
        """Appends the launches for a kernel's name or handle. Returns its packed result's size."""

    def pointers_of(self, kernel: object, arguments: Mapping[str, Any]) -> list[Pointer]:
        """What a call reads and writes. Only a backend that cannot patch arguments is asked."""

    def to_device(self, value: Value) -> Value:
        """`value` where plans can read it, copied only if it lies elsewhere."""

    def upload(self, array: Array) -> Memory:
        """Device memory that holds a constant."""

    def allocate(self, size: int) -> Memory:
        """Aligned device memory of `size` bytes."""

    def fuse(
        self, launches: list[Launch], external: set[Buffer], constants: Constants
    ) -> list[Launch]:
        """Runs the backend's fusion passes. The `external` buffers keep their contents."""

    def link(self, program: Program, threads: int) -> Plan:
        """Resolves a program's addresses into a plan."""
