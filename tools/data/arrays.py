"""Streaming reads of arrays in `.npy` and `.npz` files."""

import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import IO

import numpy as np
from numpy.lib import format as npy

import nnrt
from nnrt.plugin import Array

_FAULTS = (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error, TokenError)


class StoredArray:
    """An array in a `.npy` file, or under `key` in an `.npz` file, read only on demand."""

    def __init__(self, path: Path, key: str | None = None) -> None:
        self._path, self._key = path, key
        with self._opened() as file:
            self.shape, self._is_fortran, self.dtype = _read_header(file)

    def blocks(self, rows: int) -> Iterator[Array]:
        """Yields the array in blocks of `rows` along the first axis."""
        with self._opened() as file:
            if self._is_fortran:  # In Fortran order, a row is not contiguous in the file.
                whole = npy.read_array(file)
                yield from (whole[start : start + rows] for start in range(0, len(whole), rows))
                return
            _read_header(file)
            shape = (rows, *self.shape[1:])
            size = math.prod(shape) * self.dtype.itemsize
            for start in range(0, self.shape[0], rows):
                content = file.read(size)
                if len(content) < size:
                    raise EOFError(f"it ends in row {start} of {self.shape[0]}")
                yield np.frombuffer(content, self.dtype).reshape(shape)

    def whole(self) -> Array:
        """Reads the entire array into memory."""
        with self._opened() as file:
            return npy.read_array(file)

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        with _reading(self._path), ExitStack() as stack:
            if self._key is None:
                yield stack.enter_context(self._path.open("rb"))
            else:
                archive = stack.enter_context(zipfile.ZipFile(self._path))
                yield stack.enter_context(archive.open(f"{self._key}.npy"))


def archived_arrays(path: Path) -> list[str]:
    """The names of the arrays in an `.npz` file."""
    with _reading(path), zipfile.ZipFile(path) as archive:
        return [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]


def _read_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    is_version_1 = npy.read_magic(file) == (1, 0)
    read = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
    shape, is_fortran, dtype = read(file)
    if dtype.hasobject:
        raise ValueError("it holds Python objects, not numbers")
    return shape, is_fortran, dtype


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except _FAULTS as error:
        reason = getattr(error, "strerror", None) or error
        raise nnrt.FileError(f"cannot read {path}: {reason}") from None
