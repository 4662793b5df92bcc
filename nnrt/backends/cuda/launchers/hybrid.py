"""Launchers for the kernels of hybrid layers in native/cuda/hybrid."""

from collections.abc import Callable

from ....plan.recorder import Recorder
from . import BUSY_THREADS, WARP, Arguments, divide_up, kernel, launcher

PACK = kernel("hybrid/hybrid_gemm.cu", "pack_hybrid")
GEMM = kernel("hybrid/hybrid_gemm.cu", "hybrid_gemm")
GEMV = kernel("hybrid/hybrid_gemm.cu", "hybrid_gemv")


@launcher("pack_hybrid")
def pack_hybrid(rec: Recorder, a: Arguments) -> int:
    """Prepacks weights as PackedRows, and returns their size in bytes."""
    channels, depth, block_size, bits, *_ = a.layout
    blocks = channels * divide_up(depth, block_size)
    rec.launch(PACK().threads(blocks), **a)
    return int(blocks * (8 + block_size * bits // 8))


@launcher("hybrid_gemm")
def hybrid_gemm(rec: Recorder, a: Arguments) -> None:
    """Launches a thread for each output, or if those are few, a warp for each of its blocks."""
    channels, depth, block_size, *_ = a.layout
    if a.output.size < BUSY_THREADS and depth >= 4 * block_size:
        rec.launch(GEMV().blocks(a.rows * divide_up(channels, WARP)), **a)
    else:
        rec.launch(GEMM().threads(a.output.size), **a)


def _forward(file: str, name: str, threads: Callable[[Arguments], int]) -> None:
    """Registers a kernel that takes the CPU kernel's arguments as they are."""
    declared = kernel(f"hybrid/{file}", name)
    launcher(name)(lambda rec, a: rec.launch(declared().threads(threads(a)), **a))


_forward("quantize_input.cu", "find_ranges", lambda a: a.ranges.size // 2 * WARP)
_forward("quantize_input.cu", "quantize_input", lambda a: a.rows * WARP)
_forward("quantize_input.cu", "dynamic_fake_quantize", lambda a: a.rows * WARP)
_forward("hybrid_gemm.cu", "hybrid_gather", lambda a: a.output.size)
_forward("hybrid_convolution.cu", "hybrid_im2col", lambda a: a.patches.size)
_forward("hybrid_convolution.cu", "hybrid_depthwise", lambda a: a.output.size)
