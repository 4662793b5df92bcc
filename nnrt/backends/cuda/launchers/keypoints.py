"""Launcher for heatmap keypoint extraction."""

from ....plan.recorder import Recorder
from . import EIGHT_BIT, FLOATS, Arguments, divide_up, kernel, launcher

_PACK = 4
KEYPOINTS = kernel(
    "regions/keypoints.cu", "find_keypoints", FLOATS + EIGHT_BIT, (1, _PACK), min_blocks=2
)


@launcher("find_keypoints", FLOATS + EIGHT_BIT)
def find_keypoints(rec: Recorder, a: Arguments, dtype: str) -> None:
    """Finds each heatmap's refined peak, with one block per 256 maps of an interleaved stack."""
    splits = divide_up(a.depth, KEYPOINTS.block)
    vectorize = splits == 1 and a.size**2 * a.depth % _PACK == 0 and a.heatmap.offset % _PACK == 0
    stacks = a.count * a.keypoints // a.depth
    rec.launch(KEYPOINTS(dtype, _PACK if vectorize else 1).blocks(stacks * splits), **a)
