"""Launchers for hard NMS, region proposals and detection post-processing."""

import math

import numpy as np

from ....plan.recorder import Recorder
from ....tensor.views import View
from ..kernel import LaunchGrid
from . import EIGHT_BIT, FLOATS, Arguments, kernel, launcher
from .top_k import sort_scores

_CANDIDATE_WORDS = 4  # sizeof(Candidate) in hard_nms.cu, in 8-byte words.

HARD_NMS = kernel("detection/hard_nms.cu", "hard_nms")
LIST_PICKS = kernel("detection/hard_nms.cu", "list_picks")
PROPOSE = kernel("detection/hard_nms.cu", "propose_boxes", min_blocks=2)
LIST_PROPOSALS = kernel("detection/hard_nms.cu", "list_proposals")
TABULATE = kernel("detection/hard_nms.cu", "tabulate_scores", FLOATS + EIGHT_BIT, block=64)
DETECT = kernel("detection/hard_nms.cu", "detect", min_blocks=2)


def _nms_params(
    rec: Recorder, entries: View, max_kept: int, max_iou: float, max_per_class: int | None = None
) -> Arguments:
    """Builds the CUDA NmsParams struct for sorted `entries`, with scratch for the kept boxes."""
    lists, _, length, _ = entries.shape
    return Arguments(
        sorted=entries,
        kept=rec.temporary((lists, max_kept, _CANDIDATE_WORDS), np.int64),
        length=length,
        max_kept=max_kept,
        max_per_class=max_per_class or max_kept,
        max_iou=max_iou,
    )


def _launch_compaction(rec: Recorder, grid: LaunchGrid, total: View, arguments: Arguments) -> None:
    """Launches a kernel whose last block writes `total`, or zeroes `total` for an empty grid."""
    if grid.blocks:
        rec.launch(grid, **arguments)
    else:
        rec.copy(rec.constant(0, total.dtype), total)


@launcher("hard_nms")
def hard_nms(rec: Recorder, a: Arguments) -> None:
    """Sorts the scores of each (image, class) pair, then runs greedy NMS in one block per pair."""
    lists = a.batches * a.classes
    entries = sort_scores(rec, a.scores, (lists, a.length), a.length, a.min_score)
    nms = _nms_params(rec, entries, a.max_kept, a.max_overlap)
    rec.launch(HARD_NMS().blocks(lists), nms=nms, op=a)


@launcher("list_picks")
def list_picks(rec: Recorder, a: Arguments) -> None:
    """Concatenates the boxes that NMS kept into (image, class, box index) rows."""
    _launch_compaction(rec, LIST_PICKS().blocks(a.batches * a.classes), a.count, a)


@launcher("propose_boxes")
def propose_boxes(rec: Recorder, a: Arguments) -> None:
    """Sorts each image's anchors by score, decodes and suppresses them, and lists the survivors."""
    shape = a.batches, a.height * a.width * a.depth
    entries = sort_scores(rec, a.scores, shape, a.max_considered, -math.inf)
    nms = _nms_params(rec, entries, a.max_kept, a.max_overlap)
    arguments = Arguments(nms=nms, op=a, counts=rec.temporary([a.batches], np.int32))
    rec.launch(PROPOSE().blocks(a.batches), **arguments)
    _launch_compaction(rec, LIST_PROPOSALS().blocks(a.batches), a.count, arguments)


@launcher("detect", FLOATS + EIGHT_BIT)
def detect(rec: Recorder, a: Arguments, dtype: str) -> None:
    """Post-processes SSD outputs: sorts the scores, then decodes boxes and runs NMS."""
    table = rec.temporary((a.batches, a.classes * a.anchor_count), np.float32)
    max_scores = rec.temporary((a.batches, a.anchor_count), np.float32)
    rec.launch(TABULATE(dtype).threads(max_scores.size), op=a, table=table, max_scores=max_scores)

    scores, max_per_class = (table, a.max_per_class) if a.by_class else (max_scores, None)
    _, length = scores.shape
    entries = sort_scores(rec, scores, (a.batches, length), length, a.min_score)
    nms = _nms_params(rec, entries, a.max_kept, a.max_overlap, max_per_class)
    rec.launch(DETECT().blocks(a.batches), nms=nms, op=a, table=table)
