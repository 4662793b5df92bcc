"""Atomic file writes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .errors import FileError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Opens a temporary file that atomically replaces `path` if the `with` block succeeds.

    On failure, `path` is left untouched. An OSError is raised as a FileError. An existing file
    keeps its permissions, and a symbolic link stays a link to it.
    """
    target = Path(os.path.realpath(path))
    temporary = target.parent / f".{target.name[:40]}.{os.urandom(8).hex()}.part"
    try:
        with temporary.open("wb") as file:
            with suppress(FileNotFoundError):
                temporary.chmod(target.stat().st_mode & 0o777)
            yield file
        temporary.replace(target)
    except OSError as error:
        raise FileError(f"cannot write {path}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            temporary.unlink()
