"""The Recorder, through which an operation's execute launches kernels."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..base.mapping import private
from ..ir.call import Tensor
from ..tensor.symbolic import Dim, example_of, is_symbolic
from ..tensor.types import Array
from ..tensor.views import Buffer, View, walk
from .constants import Constants
from .launch import Launch, RowTiling
from .structs import map_arguments

T = TypeVar("T")

_BYTE = np.dtype(np.uint8)
_INTEGERS_PER_LAUNCH = 8  # As in native/kernels/movement/write_integers.cpp.


# What `Recorder.once` has computed from each buffer of a plan: (its key, the result) pairs.
Derived = dict[Buffer, list[tuple[object, Any]]]


class Trim(NamedTuple):
    """An output of data-dependent length: the first `length` of `rows`."""

    rows: View
    length: View


class DeferredCall(NamedTuple):
    """The `kernel` of a launch with symbolic arguments, on a backend that cannot patch them."""

    kernel: object
    arguments: Mapping[str, Any]


class Recorder:
    """Collects one node's kernel launches. Nothing runs until the plan is replayed."""

    def __init__(self, constants: Constants, derived: Derived | None = None) -> None:
        self._constants = constants
        self._derived = {} if derived is None else derived
        self.launches: list[Launch] = []
        self.aliases: dict[int, View] = {}
        self.trims: dict[int, Trim] = {}

    def offers(self, kernel: str) -> bool:
        """Whether an optional kernel may be used: the device has it, and the user allows it."""
        is_enabled = "optional_kernels" in self._constants.settings.passes
        return is_enabled and self._constants.backend.has_kernel(kernel)

    def launch(self, kernel: object, /, **arguments: Any) -> None:
        """Records a call of `kernel`, which is a name or the launch grid of a CudaKernel.

        `arguments` are the fields of the kernel's struct. A pointer takes a Tensor, a View or None,
        and a nested struct takes a dict or a named tuple.
        """
        self._record(kernel, arguments)

    def check(self, kernel: object, refusal: str, /, **arguments: Any) -> None:
        """As `launch`, for a kernel that may return a KernelError.

        The run then fails with the given message, in which {position} and {value} stand for the
        KernelError's fields.
        """
        start = len(self.launches)
        self.launch(kernel, **arguments)
        for launch in self.launches[start:]:
            launch.error_message = refusal

    def allow_tiling(self, window: Any = None, kernel: str | None = None) -> None:
        """Lets the last launch take part in tiled fusion. `RowTiling` explains the arguments."""
        self._amend(tiling=RowTiling(window, kernel))

    def allow_retargeting(self, record: Callable[[Recorder, View], None]) -> None:
        """Lets concat elimination redirect the last launch's output.

        `record(rec, output)` must repeat the launch, with an output of the same shape whose last
        stride is 1.
        """
        self._amend(retarget=record)

    def allow_strides(self, record: Callable[[Recorder, Callable[[View], View]], None]) -> None:
        """Lets copy propagation remove the copies into and out of the last launch.

        `record(rec, original)` must repeat the launch. For each of its views it may use
        `original(view)`, which has the same elements in row-major order, but any shape and strides.
        """
        self._amend(restride=record)

    def once(self, source: View, key: object, launch: Callable[[], T]) -> T:
        """Returns `launch()`, or its earlier result in this plan for equal `source` and `key`."""
        if source.buffer.memory is not None:  # Launches on constants may be folded out of the plan.
            return launch()
        earlier = self._derived.setdefault(source.buffer, [])
        for known, result in earlier:
            if known == (source, key):
                return result  # type: ignore[no-any-return]
        earlier.append(((source, key), result := launch()))
        return result

    def offer_post_op(self, post_op: object) -> None:
        """Offers the last launch, as `post_op`, for fusion into the epilogue of its producer."""
        self._amend(post_op=post_op)

    def accept_post_ops(self, record: Callable[[Recorder, Any], None]) -> None:
        """Lets epilogue fusion merge a consumer into the last launch.

        `record(rec, post_op)` must repeat the launch with the post-op applied, or record nothing to
        decline.
        """
        self._amend(fuse_post_op=record)

    def count_macs(self, count: int) -> None:
        """Sets the number of multiply-accumulates that profiles report for the last launch."""
        self._amend(macs=count)

    def prepack(self, kernel: str, /, **arguments: Any) -> View:
        """Launches a kernel that chooses the layout of its `result`, such as a weight packer.

        If the kernel reads only constants, it runs now, once for the model, and a KernelError
        raises ModelError here. Otherwise it runs in every run, and so does a kernel that tabulates
        symbolic dimensions and reads nothing.
        """
        views, dims = _views_and_dims(arguments)
        is_constant = all(view.buffer.memory for view in views) and bool(views or not dims)
        if is_constant and dims:
            arguments = map_arguments(arguments, _pinned)
        start, buffer = len(self.launches), Buffer(0)
        arguments["result"] = View.over(buffer, (), _BYTE)
        buffer.size = self._record(kernel, arguments)
        if is_constant:
            self.launches, packers = self.launches[:start], self.launches[start:]
            buffer = self._constants.prepacked(packers, buffer)
        elif env := next((dim.env for dim in dims), None):
            buffer.size = env.measured_size(buffer.size)
        return View.over(buffer, (buffer.size,), _BYTE)

    def constant(self, values: ArrayLike, dtype: DTypeLike | None = None) -> View:
        """A view of `values` in the device's memory. Equal constants share one buffer.

        Integers may be symbolic dimensions, which a launch then writes in each run.
        """
        if dtype is not None and np.dtype(dtype) in (np.int32, np.int64):
            if is_symbolic(values):
                return self._integers([values], dtype).reshape(())
            if isinstance(values, tuple | list) and any(map(is_symbolic, values)):
                return self._integers(values, dtype)
        array = np.asarray(values, dtype)
        data = array.tobytes()  # Serves as the cache key and as the storage.
        copy = np.frombuffer(data, array.dtype).reshape(array.shape)
        return self._constants.view(copy, key=(array.dtype, data))

    def _integers(self, values: Sequence[Any], dtype: DTypeLike) -> View:
        """Launches the writing of `values`, some of which are symbolic, as int32 or int64."""
        view, limits = self.temporary([len(values)], dtype), np.iinfo(np.dtype(dtype).name)
        if not all(limits.min <= value <= limits.max for value in values):
            raise OverflowError(f"{values} do not fit {view.dtype}")
        for start in range(0, len(values), _INTEGERS_PER_LAUNCH):
            part = values[start : start + _INTEGERS_PER_LAUNCH]
            output = view[start : start + len(part)]
            self.launch(f"write_integers_{view.dtype}", output=output, values=part, count=len(part))
        return view

    def stored_view(self, tensor: Tensor) -> View:
        """As `tensor.view`, but a constant that is stored transposed keeps its strides."""
        value = tensor.operand.value
        if value is None or value.flags.c_contiguous or not value.flags.f_contiguous:
            return tensor.view
        stored = self._constants.view(value.T, key=("transposed", tensor.index))
        return stored.transpose(range(value.ndim)[::-1])

    def sample(self, tensor: Tensor) -> Array:
        """Up to 1,024 consecutive stored elements of a constant, without reading the others."""
        return private(tensor.value.ravel("K")[:1024])

    def temporary(self, shape: Sequence[int], dtype: DTypeLike) -> View:
        """A view of arena memory, which is live from the first launch that uses it to the last."""
        return View.fresh(shape, np.dtype(dtype))

    def copy(self, source: View, destination: View) -> None:
        """Records a bitwise strided copy between two views. The source is broadcast."""
        if source.dtype.itemsize != destination.dtype.itemsize:
            raise TypeError(f"cannot copy {source.dtype} to {destination.dtype}")
        if destination.size == 0:
            return
        # Axes follow the destination's memory order, since strided writes cost more than reads.
        strides = [abs(example_of(stride)) for stride in destination.strides]
        order = sorted(range(len(strides)), key=lambda axis: -strides[axis])
        source = source.broadcast_to(destination.shape)
        self.launch(
            "copy",
            source=source,
            destination=destination,
            walk=walk(source.transpose(order), destination.transpose(order)),
            element_bytes=source.dtype.itemsize,
        )
        self.allow_retargeting(lambda rec, target: rec.copy(source, target))

    def concat_copy(self, source: View, destination: View) -> None:
        """A copy into a slice that no other launch writes, which concat elimination may remove."""
        if destination.size:
            self.copy(source, destination)
            self._amend(is_concat_copy=source.size == destination.size)

    def contiguous(self, view: View) -> View:
        """`view` itself if it is contiguous, and otherwise a contiguous copy of it."""
        if view.is_contiguous:
            return view
        copy = self.temporary(view.shape, view.dtype)
        self.copy(view, copy)
        return copy

    def assign(self, output: Tensor, view: View) -> None:
        """Makes `view` the value of `output`, by aliasing if the view is contiguous."""
        self.aliases[output.index] = self.contiguous(view).reshape(output.shape)

    def trim(self, output: Tensor, rows: View, count: View) -> None:
        """Makes `output` the first `count` of `rows`, where a launch computes the integer `count`.

        The output's length then depends on data, so the segment ends after this node.
        """
        self.trims[output.index] = Trim(rows, count)

    def _lower(self, kernel: object, arguments: Mapping[str, Any]) -> int:
        return self._constants.backend.lower(self, kernel, arguments)

    def _record(self, kernel: object, arguments: Mapping[str, Any]) -> int:
        """Lowers a call now, or for each shape if it has symbols that the backend cannot patch."""
        backend = self._constants.backend
        if backend.patches_arguments:
            return self._lower(kernel, arguments)
        _, dims = _views_and_dims((kernel, arguments))
        if dims:
            call = DeferredCall(kernel, map_arguments(arguments, lambda leaf: leaf))
            self.launches.append(Launch(str(kernel), call, b"", backend.pointers_of(*call)))
            return 0
        return self._lower(*map_arguments((kernel, arguments), _pinned))

    def _amend(self, **fields: Any) -> None:
        for name, value in fields.items() if self.launches else ():
            setattr(self.launches[-1], name, value)


def _views_and_dims(arguments: Any) -> tuple[list[View], list[Dim]]:
    """The views among a launch's arguments, and the Dims that are still open, in views too."""
    leaves: list[Any] = []
    map_arguments(arguments, leaves.append)
    views = [leaf for leaf in leaves if type(leaf) is View]
    leaves += (x for view in views for x in (*view.shape, *view.strides, view.offset))
    return views, [leaf for leaf in leaves if type(leaf) is Dim and leaf.low != leaf.high]


def _pinned(leaf: Any) -> Any:
    return leaf.mapped(int, leaf.buffer) if type(leaf) is View else int(leaf)
