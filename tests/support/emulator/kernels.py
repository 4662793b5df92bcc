"""Compiles CUDA kernels for the host, and runs their grids under the checks of runtime.cpp."""

import ctypes
import functools
import hashlib
import os
import subprocess
from pathlib import Path

import numpy as np

from ..data import ROOT

HERE = Path(__file__).parent
CACHE = ROOT / "build" / "emulator"
COMPILE = ["g++", "-std=c++17", "-fPIC", "-fno-exceptions", "-pipe"]
KERNEL_FLAGS = [
    *["-O1", "-ffp-contract=off", "-fno-strict-aliasing", "-fwrapv", "-fno-gnu-unique"],
    *["-fno-builtin", "-fvisibility=hidden", "-fsanitize=thread", "-w"],
    "-fsanitize=bounds,alignment,integer-divide-by-zero,float-cast-overflow",
    "--param=tsan-instrument-func-entry-exit=0",
    *["-include", HERE / "builtins.h"],
]
EXPORT = 'extern "C" __attribute__((visibility("default")))'
LAYOUT = f"""
extern "C" __attribute__((visibility("hidden"))) char __ehdr_start[], __bss_start[], _end[];
{EXPORT} char* const layout[] = {{__ehdr_start, __bss_start, _end}};
"""


class KernelFault(BaseException):
    """A detected kernel bug. Not an Exception, so no test mistakes it for an expected error."""


def build_library(text, flags, link_flags=()):
    """Compiles C++ source to a shared library, cached by content, and returns its path."""
    headers = [path.read_text() for path in sorted(HERE.glob("*.h"))]
    library = CACHE / f"{hashlib.sha256(repr((text, flags, headers)).encode()).hexdigest()}.so"
    if not library.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = library.with_suffix(f".{os.getpid()}")
        compiled = partial.with_suffix(f".{os.getpid()}.o")
        command = [*COMPILE, *flags, f"-I{HERE}", "-xc++", "-", "-c", "-o", compiled]
        subprocess.run(command, input=text, text=True, check=True)
        # Link in a separate step, so that the sanitizers' runtime libraries are left out.
        subprocess.run(["g++", "-shared", *link_flags, compiled, "-o", partial], check=True)
        compiled.unlink()
        partial.replace(library)
    return str(library)


@functools.cache
def runtime():
    library = ctypes.CDLL(
        build_library((HERE / "runtime.cpp").read_text(), ["-O2"]), ctypes.RTLD_GLOBAL
    )
    library.run_grid.restype = ctypes.c_char_p
    return library


@functools.cache
def module_of(kernel, architecture):
    """Loads a kernel's instances, compiled for the host with every memory access instrumented."""
    instances = kernel.instances.values()
    calls = [
        f"{EXPORT} void call_{one.entry}(const void* arguments, const void* guard) "
        f"{{ call(nnrt::cuda::{one.entry}, arguments, guard); }}"
        for one in instances
    ]
    text = "\n".join([kernel.unit(instances), *calls, LAYOUT])
    runtime()
    define = f"-DNNRT_EMULATED_ARCHITECTURE={architecture.removeprefix('sm_')}0"
    return ctypes.CDLL(build_library(text, [*KERNEL_FLAGS, define], ["-nostartfiles"]))


def run_grid(module, invocation, extents):
    """Runs one launch, which may touch `extents` alone: (address, size, is written) triples."""
    (instance, blocks), table = invocation.grid, np.array(extents, np.uint64)
    failure = runtime().run_grid(
        module[f"call_{instance.entry}"],
        module.layout,
        blocks,
        instance.kernel.block,
        bytes(invocation.arguments),
        invocation.guard,
        ctypes.c_void_p(table.ctypes.data),
        len(table),
    )
    if failure:
        raise KernelFault(f"{instance}: {failure.decode()}")
