"""The `reference` backend: each operation runs its NumPy definition, one node at a time."""

from typing import NoReturn, Self

from ..base.errors import UnsupportedError


class ReferenceBackend:
    """A backend with no kernels. The executor runs its executes as it runs host code."""

    name = "reference"
    fallback: str | None = None
    records_launches, uses_host_memory, red_zone = False, True, 0
    patches_arguments = False
    instruction_set: str | None = None

    @classmethod
    def open(cls) -> Self:
        """NumPy runs on every machine."""
        return cls()

    @staticmethod
    def instruction_sets() -> list[str]:
        """NNRT_ISA has no effect on NumPy."""
        return []

    def has_kernel(self, name: str) -> bool:
        """The reference shares no arithmetic with the kernels that it judges."""
        return False

    def _unsupported(self, *_: object, **__: object) -> NoReturn:
        raise UnsupportedError("the reference device records no launches")

    lower = pointers_of = to_device = upload = allocate = fuse = link = _unsupported
