"""Launchers for the matrix, cost and gradients of an EMD matching.

Match arguments are the named tuples of operations/points.
"""

from typing import Any

import numpy as np

from ....plan.recorder import Recorder
from ....tensor.views import View
from . import WARP, Arguments, kernel, launcher
from .match_levels import WARP_POINTS, all_pairs_grid

WRITE = kernel("points/match_sums.cu", "write_match", WARP_POINTS, block=128, min_blocks=2)
SUM = kernel("points/match_sums.cu", "sum_match", WARP_POINTS, block=128, min_blocks=2)
SUM_ROWS = kernel("points/match_sums.cu", "sum_rows", ("float32", "float64"))


def _match_side(match: Any, *, of_rows: bool) -> Arguments:
    """Builds the CUDA MatchSide struct, indexed from the row cloud or from the column cloud."""
    rows, columns = (match.rows, 1, match.u), (match.columns, match.rows.size, match.v)
    own, others = (rows, columns) if of_rows else (columns, rows)
    names = "own", "own_stride", "own_factors", "others", "other_stride", "other_factors"
    sides = zip(names, own + others, strict=True)
    return Arguments(sides, matrix=match.matrix, lambdas=match.lambdas, levels=match.levels)


def _sum_rows(rec: Recorder, terms: View, sums: View) -> None:
    rows, length = terms.shape
    grid = SUM_ROWS(sums.dtype).threads(sums.size * WARP)
    rec.launch(grid, terms=terms, sums=sums, rows=rows, length=length, splits=sums.size // rows)


@launcher("write_match")
def write_match(rec: Recorder, a: Arguments) -> None:
    """Materializes the match matrix from the factors of every level."""
    columns = _match_side(a.match, of_rows=False)
    rec.launch(all_pairs_grid(WRITE, columns.own), columns=columns, matrix=a.matrix)


@launcher("sum_match")
def sum_match(rec: Recorder, a: Arguments) -> None:
    """Computes partial costs and both gradients. All of grad1 goes to the start of `pulls`."""
    rows, columns = _match_side(a.match, of_rows=True), _match_side(a.match, of_rows=False)
    costs = rec.temporary((columns.own.batch, columns.own.size), np.float64)
    rec.launch(all_pairs_grid(SUM, columns.own), side=columns, costs=costs, gradient=a.grad2)
    _sum_rows(rec, costs, a.costs)
    if a.pulls is not None:
        rec.launch(all_pairs_grid(SUM, rows.own), side=rows, costs=None, gradient=a.pulls)


@launcher("reduce_gradients")
def reduce_gradients(rec: Recorder, a: Arguments) -> None:
    """Copies grad1 out of `pulls`, where sum_match has already reduced it."""
    rec.copy(a.pulls.reshape([a.pulls.size])[: a.grad1.size].reshape(a.grad1.shape), a.grad1)


@launcher("reduce_costs")
def reduce_costs(rec: Recorder, a: Arguments) -> None:
    """Sums the partial costs of each pair of clouds."""
    _sum_rows(rec, a.costs, a.cost)
