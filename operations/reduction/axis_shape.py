"""Views a tensor as [outer, length, inner], for kernels that work along one axis."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from nnrt.plugin import Call, Recorder, Shape

from ..common.axes import normalize_axis, transposed


class AxisShape(NamedTuple):
    """Mirrors AxisShape in native/kernels/reduction/axis_reduce.h. `length` is reduced over."""

    outer: int
    length: int
    inner: int


def axis_shape(shape: Shape, first: int, last: int | None = None) -> AxisShape:
    """Collapses `shape` around axis `first`, or around axes `first` to `last` merged into one."""
    start = normalize_axis(first, len(shape))
    stop = normalize_axis(first if last is None else last, len(shape)) + 1
    return AxisShape(*map(math.prod, (shape[:start], shape[start:stop], shape[stop:])))


def same_shape_rule(op: Call) -> Shape:
    """Output has the input's shape, which must have `axis`."""
    normalize_axis(op.axis, op.input.rank)
    return tuple(op.input.shape)


@contextmanager
def as_rows(op: Call, rec: Recorder) -> Iterator[dict[str, Any]]:
    """Yields kernel arguments with `axis` innermost, transposing input and output if necessary."""
    axis = normalize_axis(op.axis, op.input.rank)
    order = [*(other for other in range(op.input.rank) if other != axis), axis]
    with transposed(rec, op.input, op.output, order) as (rows, output):
        length = rows.shape[-1]
        yield {"input": rows, "output": output, "rows": rows.size // length, "length": length}
