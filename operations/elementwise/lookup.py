"""Lookup tables, which run any function of one int16 tensor, or of one or two 8-bit ones."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nnrt.plugin import Array, Recorder, Tensor, View

from ..common.broadcast import operands
from ..common.gather import launch_gather
from .cast import converted


def _all_values(view: View) -> Array:
    size = view.dtype.itemsize
    return np.arange(256**size, dtype=f"u{size}").view(view.dtype)


class LookupTable(NamedTuple):
    """A 256-entry table lookup as a post-op, so that consecutive lookups compose into one."""

    entries: Array  # Indexed by the input reinterpreted as uint8.
    output: View


class PairFunction(NamedTuple):
    """A function of two 8-bit tensors as a post-op. If one is a table of the other, so is this."""

    function: Callable[[Array, Array], Array]
    a: View
    b: View
    output: View


def offer_pair_function(
    rec: Recorder, function: Callable[[Array, Array], Array], a: View, b: View, output: View
) -> None:
    """Offers the last launch, output = function(a, b), to the lookup that computes `a` or `b`."""
    if all(x.dtype.itemsize == 1 and x.size == output.size for x in (a, b, output)):
        rec.offer_post_op(PairFunction(function, a, b, output))


def launch_table(
    rec: Recorder, function: Callable[[Array], Array], source: View, output: View
) -> None:
    """Tabulates `function` over all input values, and launches the byte lookup or a gather."""
    with np.errstate(all="ignore"):
        entries = np.asarray(function(_all_values(source))).astype(output.dtype)
    if source.dtype.itemsize == output.dtype.itemsize == 1:
        _launch_lookup(rec, source, LookupTable(entries, output))
        return
    unsigned = replace(source, dtype=np.dtype(f"u{source.dtype.itemsize}"))
    launch_gather(rec, rec.constant(entries), 0, converted(rec, unsigned, np.int32), output)


def _launch_lookup(rec: Recorder, source: View, table: LookupTable) -> None:
    entries, output = table

    def fuse(rec: Recorder, post_op: object) -> None:
        if isinstance(post_op, LookupTable):
            composed = post_op.entries[entries.view(np.uint8)]
            _launch_lookup(rec, source, LookupTable(composed, post_op.output))
        elif isinstance(post_op, PairFunction) and source.is_whole:
            function, a, b, result = post_op
            known = {source.buffer: _all_values(source), output.buffer: entries}
            if all(x.buffer in known and x.is_whole for x in (a, b)):
                with np.errstate(all="ignore"):
                    composed = function(*(known[x.buffer].view(x.dtype) for x in (a, b)))
                _launch_lookup(rec, source, LookupTable(composed.astype(result.dtype), result))

    constant = rec.constant(entries)
    rec.launch("look_up", input=source, table=constant, output=output, count=source.size)
    rec.offer_post_op(table)
    rec.accept_post_ops(fuse)
    rec.allow_tiling()


def launch_pair_table(
    rec: Recorder, function: Callable[[Array, Array], Array], a: View, b: View, output: View
) -> None:
    """Tabulates `function` over all 256 x 256 input pairs and launches a broadcasting lookup."""
    # The table is indexed [b, a]: b is more often the broadcast operand, and then selects one row.
    with np.errstate(all="ignore"):
        table = rec.constant(function(_all_values(a), _all_values(b)[:, None]), output.dtype)
    rec.launch("look_up_pairs", operands=operands(a, b, output), table=table)
    offer_pair_function(rec, function, a, b, output)


def minus_zero_point(values: Array, tensor: Tensor) -> Array:
    """Subtracts the zero point of `tensor` from quantized `values`, in int64."""
    return values.astype(np.int64) - tensor.zero_point


def share_quantization(first: Tensor, *others: Tensor) -> bool:
    """Whether all the tensors have the same scale and zero point."""
    return all((t.scale, t.zero_point) == (first.scale, first.zero_point) for t in others)
