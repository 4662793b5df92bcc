"""NumPy-style broadcasting for elementwise operations."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

from nnrt.plugin import UNKNOWN, Call, Shape, Tensor, View, format_shape, require, walk


def broadcast_shape(*tensors: Tensor, ignored: int = 0) -> Shape:
    """The broadcast shape of `tensors`, leaving out the last `ignored` axes of each."""
    described = " and ".join(f"{tensor.name} {format_shape(tensor.shape)}" for tensor in tensors)
    message = f"{described} cannot be broadcast together"
    shapes = [tensor.shape[: -ignored or None] for tensor in tensors]
    return functools.reduce(lambda a, b: broadcast_pair(a, b, message), shapes)


def broadcast_pair(a: Shape, b: Shape, message: str) -> Shape:
    """Broadcasts two shapes, whose dimensions may be UNKNOWN. A mismatch raises with `message`."""
    dims = []
    for m, n in itertools.zip_longest(a[::-1], b[::-1], fillvalue=1):
        known = [dim for dim in (m, n) if dim is not UNKNOWN and dim != 1]
        require(len(known) < 2 or m == n, message)
        dims.append(known[0] if known else m * n)
    return tuple(dims[::-1])


def operands(a: View, b: View, output: View) -> dict[str, Any]:
    """Builds the `Operands` struct of a binary elementwise kernel from contiguous views."""
    a, b = a.broadcast_to(output.shape), b.broadcast_to(output.shape)
    return {"a": a, "b": b, "output": output, "walk": walk(a, b)}


def broadcast_rule(*inputs: str) -> Callable[[Call], Shape]:
    """The shape rule of an operation that broadcasts the inputs of these names."""

    def prepare(op: Call) -> Shape:
        """Output has the broadcast of the inputs' shapes."""
        return broadcast_shape(*(getattr(op, name) for name in inputs))

    return prepare
