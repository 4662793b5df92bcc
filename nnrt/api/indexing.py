"""NumPy's indexing, and shapes with open dimensions, in terms of a model's operations."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.errors import ModelError
from ..tensor.shapes import format_shape

if TYPE_CHECKING:
    from .symbol import Symbol

_INT32_MAX = 2**31 - 1


def indexed(x: Symbol, key: Any) -> Symbol:
    """`x[key]`, as a GATHER for the one array of indices, a STRIDED_SLICE, and EXPAND_DIMS."""
    entries = _without_ellipsis(x, list(key) if isinstance(key, tuple) else [key])
    by_axis = [entry for entry in entries if entry is not None]
    result, kept = x, [entry for entry in entries if not _is_integer(entry)]
    if any(_is_integer(entry) or _is_proper_slice(entry) for entry in by_axis):
        result = _sliced(x, by_axis)
    for axis, entry in enumerate(kept):
        if entry is None:
            result = x.model._add("EXPAND_DIMS", input=result, axis=axis)
    for axis, entry in enumerate(kept):
        if _is_array(entry):
            result = x.model._add(
                "GATHER", input=result, axis=axis, indices=entry, allow_negative=True
            )
    return result


def _is_integer(entry: Any) -> bool:
    return isinstance(entry, int | np.integer) and not isinstance(entry, bool)


def _is_proper_slice(entry: Any) -> bool:
    return isinstance(entry, slice) and entry != slice(None)


def _is_array(entry: Any) -> bool:
    return not (entry is None or entry is ... or isinstance(entry, slice) or _is_integer(entry))


def _without_ellipsis(x: Symbol, entries: list[Any]) -> list[Any]:
    """Checks the entries of an index, and completes them to one for each axis, besides None."""
    arrays = [entry for entry in entries if _is_array(entry)]
    if any(getattr(each, "dtype", np.asarray(each).dtype).kind == "b" for each in arrays):
        raise ModelError("a mask cannot be an index; use ops.select, or ops.nonzero and gather_nd")
    # NumPy moves the array's axes to the front if slices separate it from an integer.
    places = [at for at, entry in enumerate(entries) if _is_array(entry) or _is_integer(entry)]
    if len(arrays) > 1 or (arrays and places[-1] - places[0] >= len(places)):
        raise ModelError(
            "an index takes one array, with any integers next to it; "
            "index twice, or use ops.gather_nd"
        )
    ellipses = [at for at, entry in enumerate(entries) if entry is ...]
    spare = x.ndim - sum(entry is not None for entry in entries) + len(ellipses)
    if spare < 0 or len(ellipses) > 1:
        raise ModelError(f"too many indices for the shape {format_shape(x.shape)}")
    at = ellipses[0] if ellipses else len(entries)
    return [*entries[:at], *[slice(None)] * spare, *entries[at + 1 :]]


def _sliced(x: Symbol, entries: Sequence[Any]) -> Symbol:
    parts = []
    for axis, (entry, size) in enumerate(zip(entries, x._dims, strict=True)):
        if _is_integer(entry):
            if size is not None and not -size <= entry < size:
                raise ModelError(f"index {entry} is outside axis {axis} of {format_shape(x.shape)}")
            entry = slice(entry, int(entry) + 1 or None)
        parts.append(entry if isinstance(entry, slice) else slice(None))

    def bounds(name: str, default: int) -> list[Any]:
        values = [default if (value := getattr(part, name)) is None else value for part in parts]
        return [min(max(int(n), -_INT32_MAX), _INT32_MAX) if _is_integer(n) else n for n in values]

    return x.model._add(
        "STRIDED_SLICE",
        tuple(
            size if part == slice(None) else None
            for entry, part, size in zip(entries, parts, x._dims, strict=True)
            if not _is_integer(entry)
        ),
        input=x,
        begin=bounds("start", 0),
        end=bounds("stop", 0),
        strides=bounds("step", 1),
        begin_mask=sum((part.start is None) << axis for axis, part in enumerate(parts)),
        end_mask=sum((part.stop is None) << axis for axis, part in enumerate(parts)),
        shrink_axis_mask=sum(_is_integer(entry) << axis for axis, entry in enumerate(entries)),
        allow_scalar=True,
    )


def reshape_arguments(x: Symbol, shape: Sequence[Any]) -> dict[str, Any]:
    """The arguments of RESHAPE for a shape in which None stands for an open dimension of `x`."""
    places = [at for at, size in enumerate(shape) if size is None]
    sizes = [size for size in shape if size is not None]
    if not places:
        return {}
    opens = [axis for axis, size in enumerate(x._dims) if size is None]
    if len(places) == len(opens) and all(map(_is_integer, sizes)) and sizes.count(-1) == 1:
        # The open dimensions cancel, so the inferred one is known already.
        total, rest = math.prod(size for size in x._dims if size is not None), -math.prod(sizes)
        if rest > 0 and total and total % rest == 0:
            shape = [total // rest if size == -1 else size for size in shape]
    if set(places) <= set(opens) and 0 not in sizes:
        return {"shape": [0 if size is None else size for size in shape], "zero_keeps_size": True}
    if len(places) != len(opens):
        raise ModelError(
            f"it is not clear which dimension of {format_shape(x.shape)} None stands for; "
            "give it as tensor.dim(axis)"
        )
    dims = map(x.dim, opens)
    return {"shape": [next(dims) if size is None else size for size in shape]}
