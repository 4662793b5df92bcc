"""NVRTC compiles every instance of every built-in kernel to a cubin. No GPU is needed."""

import importlib
import re
import struct
import subprocess
from pathlib import Path

import pytest

import nnrt
from nnrt.backends.cuda.backend import built_in_kernels
from nnrt.backends.cuda.launchers.implicit_gemm import PIPELINED_GEMM

pytest.importorskip("cupy")
nvrtc = importlib.import_module("nnrt.backends.cuda.nvrtc")
NO_SPILLS = "--ptxas-options=--warn-on-spills", "--ptxas-options=--warning-as-error"


@pytest.mark.parametrize("architecture", ["sm_75", "sm_80", "sm_90"])
@pytest.mark.parametrize("kernel", built_in_kernels(), ids=lambda kernel: kernel.name)
def test_every_instance_compiles_without_spills(kernel, architecture):
    instances = kernel.instances.values()
    cubin = nvrtc.compile_cubin(kernel.unit(instances), architecture, *NO_SPILLS)
    assert all(instance.entry.encode() in cubin for instance in instances)
    # The driver loads the cubin from a file, so its ELF header tables must not be truncated.
    programs, sections, _, _, *sizes = struct.unpack_from("<QQIH4H", cubin, 32)
    assert max(programs + sizes[0] * sizes[1], sections + sizes[2] * sizes[3]) <= len(cubin)


def test_a_spill_is_an_error():
    instances = PIPELINED_GEMM.instances.values()
    starved = PIPELINED_GEMM.unit(instances).replace("(128, 3)", "(128, 16)")
    with pytest.raises(nnrt.ModelError, match="spill"):
        nvrtc.compile_cubin(starved, "sm_80", *NO_SPILLS)


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
def test_the_gemm_loop_has_at_most_4_other_instructions_per_mma(tmp_path, architecture):
    instances, cubin = PIPELINED_GEMM.instances.values(), tmp_path / "gemm.cubin"
    cubin.write_bytes(nvrtc.compile_cubin(PIPELINED_GEMM.unit(instances), architecture))
    folders = importlib.import_module("nvidia").__path__
    (nvdisasm,) = (path for folder in folders for path in Path(folder).glob("*/bin/nvdisasm"))
    sass = subprocess.check_output([nvdisasm, "-c", cubin], text=True)
    ratios = []
    for label, loop in re.findall(r"^(?=(\.L_x_\d+):(.*))", sass, re.MULTILINE | re.DOTALL):
        body, branch, _ = loop.rpartition(f"`({label})")
        if branch and (mmas := len(re.findall(r" [HI]MMA\.", body))):
            ratios.append((body.count(";") + 1 - mmas) / mmas)
    assert len(ratios) == len(instances) and max(ratios) <= 4


def test_a_gpu_too_old_for_this_nvrtc_is_told_of_cuda12():
    with pytest.raises(nnrt.UnsupportedError, match="cuda12"), nvrtc.cubin_file("", "sm_30"):
        pass


def test_a_compile_error_is_reported():
    with pytest.raises(nnrt.ModelError, match='identifier "nothing" is undefined'):
        nvrtc.compile_cubin("int f() { return nothing; }", "sm_80")


@pytest.mark.parametrize("can_cache", [True, False])
def test_cubin_file_exists_with_or_without_a_cache(tmp_path, monkeypatch, can_cache):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path if can_cache else tmp_path / "file"))
    with nvrtc.cubin_file("__global__ void f() {}", "sm_80") as path:
        assert path.read_bytes().startswith(b"\x7fELF")
    assert path.exists() == can_cache
