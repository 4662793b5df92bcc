"""Launchers for attention and rotary embedding."""

from ....plan.recorder import Recorder
from . import WARP, Arguments, divide_up, kernel, launcher

_FEATURES_PER_WARP = 128
_QUERIES_PER_TILE = 16

ATTENTION = kernel("attention/attention.cu", "attention")
TILED = kernel("attention/tiled_attention.cu", "tiled_attention", block=4 * WARP)
ROTARY_EMBEDDING = kernel("attention/attention.cu", "rotary_embedding")


@launcher("attention")
def attention(rec: Recorder, a: Arguments) -> None:
    """Launches a block per tile of queries, or for wide heads a warp per query and 128 features."""
    if max(a.size, a.value_size) <= _FEATURES_PER_WARP and a.group * a.queries < 2**31:
        tiles = divide_up(a.group * a.queries, _QUERIES_PER_TILE)
        rec.launch(TILED().blocks(a.batches * a.heads * tiles), **a)
        return
    rows = a.batches * a.heads * a.group * a.queries
    rec.launch(ATTENTION().threads(rows * divide_up(a.value_size, _FEATURES_PER_WARP) * WARP), **a)


@launcher("rotary_embedding")
def rotary_embedding(rec: Recorder, a: Arguments) -> None:
    """Launches a thread for each element."""
    rec.launch(ROTARY_EMBEDDING().threads(a.output.size), **a)
