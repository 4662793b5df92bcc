"""Compiles CUDA source to cubins with NVRTC, which needs no GPU or driver.

CuPy's own compiler is avoided because it appends -ftz=true, which would flush the subnormal numbers
that the CPU keeps.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cupy.cuda import nvrtc

from ...base.errors import FileError, ModelError, UnsupportedError
from ...base.files import replacing
from .cache import cache_path

# Rounding is part of the contract, so only fmaf() may fuse a multiply with an add.
_OPTIONS = ["--std=c++17", "--device-as-default-execution-space", "--fmad=false"]


def compile_cubin(text: str, architecture: str, *options: str) -> bytes:
    """The cubin for a translation unit. A compile error raises ModelError with the log."""
    with compiled(text, architecture, *options) as program:
        # CuPy drops the cubin's final zero byte, as if it ended a string, so it is put back.
        return bytes(nvrtc.getCUBIN(program)) + b"\0"


@contextmanager
def compiled(text: str, architecture: str, *options: str) -> Iterator[int]:
    """Yields NVRTC's handle of a compiled program."""
    program = nvrtc.createProgram(text, "kernel.cu", [], [])
    try:
        nvrtc.compileProgram(program, [*_OPTIONS, *options, f"--gpu-architecture={architecture}"])
        yield program
    except nvrtc.NVRTCError:
        log = nvrtc.getProgramLog(program).strip()
        raise ModelError(f"NVRTC cannot compile a kernel for {architecture}: {log}") from None
    finally:
        nvrtc.destroyProgram(program)


@contextmanager
def cubin_file(text: str, architecture: str) -> Iterator[Path]:
    """Yields the path of a compiled cubin: in the user's cache, or else a temporary file."""
    version = _version()
    if int(architecture.removeprefix("sm_")) < min(nvrtc.getSupportedArchs()):
        raise UnsupportedError(
            f"NVRTC {version[0]} does not compile for this GPU ({architecture}); "
            "install nnrt with the extra [cuda12] in place of [cuda13]"
        )
    path = cache_path((text, architecture, _OPTIONS, version), ".cubin")
    with suppress(OSError, FileError):
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as file:
                file.write(compile_cubin(text, architecture))
    if os.access(path, os.R_OK):
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, path.name)
        path.write_bytes(compile_cubin(text, architecture))
        yield path


def _version() -> tuple[int, int]:
    try:
        major, minor = nvrtc.getVersion()
    except RuntimeError as error:
        raise UnsupportedError(
            f"NVRTC is missing; nnrt's extras [cuda12] and [cuda13] bring it ({error})"
        ) from None
    return major, minor
