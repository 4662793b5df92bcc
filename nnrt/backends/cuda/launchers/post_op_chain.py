"""Launcher for a chain of post-ops that follows no layer."""

from ....plan.recorder import Recorder
from . import FLOATS, Arguments, divide_up, kernel, launcher
from .common import divisor, pack_length

POST_OP_CHAIN = kernel("elementwise/post_op_chain.cu", "post_op_chain", FLOATS)


@launcher("post_op_chain", FLOATS)
def post_op_chain(rec: Recorder, a: Arguments, dtype: str) -> None:
    """Launches a thread for each pack. Without a per-channel operand, the tensor is one row."""
    if a.chain.channels == 1:
        a = Arguments(a, rows=1, chain=Arguments(a.chain, channels=a.rows))
    packs = divide_up(a.chain.channels, pack_length(dtype))
    rec.launch(POST_OP_CHAIN(dtype).threads(a.rows * packs), params=a, packs=divisor(packs))
