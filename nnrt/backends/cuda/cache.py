"""The folder in which compiled kernels and tuned tile shapes outlive a process."""

import hashlib
import os
from pathlib import Path


def cache_path(key: object, suffix: str) -> Path:
    """The file for `key`, whose `repr` must name all that the file's content depends on."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "nnrt")
    return folder / f"{hashlib.sha256(repr(key).encode()).hexdigest()}{suffix}"
