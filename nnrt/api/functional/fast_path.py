"""The fast path for repeated eager calls, which skips argument binding and plan lookup.

For a small operation, those two steps take far longer than the kernel.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._native import call_key
from ...base.errors import out_of_memory
from ...tensor.arrays import imported
from ...tensor.device_array import DeviceArray, Value
from .eager import EagerCall

_MAX_FAST_PATHS = 64
_SEQUENCES = (list, tuple)
_ARRAYS = (np.ndarray, DeviceArray)


class FastPath:
    """A cached argument mapping for all eager calls with the same `call_key`."""

    def __init__(self, eager: EagerCall, arguments: Sequence[Any], arrays: Sequence[Value]) -> None:
        positions = {id(x): at for at, x in enumerate(arguments) if type(x) in _ARRAYS}
        self._eager = eager
        # Arrays made from Python numbers and lists. Their values are part of the call key.
        self._literals = tuple(array for array in arrays if id(array) not in positions)
        positions |= {id(array): at for at, array in enumerate(self._literals, len(arguments))}
        self._gather_inputs = _tuple_getter([positions[id(array)] for array in arrays])
        self._is_all_on_gpu = np.ndarray not in map(type, arguments)
        self._native = eager.native.handle if eager.native else None
        self._replay = self._native.replayer(None) if self._native else lambda arrays: None

    def run(self, arguments: tuple[Any, ...], out: Any) -> list[Any]:
        """Runs natively, or through the EagerCall if no plan fits the arrays yet."""
        arrays, native = self._gather_inputs(arguments + self._literals), self._native
        if native is not None:
            try:
                if out is None:
                    results = self._replay(arrays)
                else:
                    targets = tuple(out) if isinstance(out, _SEQUENCES) else (out,)
                    results = native.replay_into(arrays, targets, self._eager.in_place)
            except MemoryError:
                raise out_of_memory() from None
            if results is not None:
                return results
        elif out is None and self._is_all_on_gpu and (results := self._eager.run_checked(arrays)):
            return results
        return self._eager.run(arrays, out)


class FastPathCache(dict[bytes | None, FastPath]):
    """The fast paths of one `nnrt.ops` function by `call_key`, with FIFO eviction."""

    def insert(
        self, key: bytes, arguments: Sequence[Any], eager: EagerCall, arrays: Sequence[Value]
    ) -> None:
        """Caches a fast path for `key`, unless an ndarray argument needed conversion."""
        given = {id(value) for value in arguments if type(value) in _ARRAYS}
        if given.issubset(map(id, arrays)):
            for oldest in list(self)[: 1 - _MAX_FAST_PATHS]:
                self.pop(oldest, None)
            self[key] = FastPath(eager, arguments, arrays)


def gpu_call(
    positional: Sequence[Any], keywords: dict[str, Any]
) -> tuple[bytes | None, tuple[Any, ...], dict[str, Any]]:
    """Imports the GPU tensors among a call's arguments. Returns its key too, like `call_key`."""
    values = [*positional, *keywords.values()]
    described, places = values.copy(), []
    for at, value in enumerate(values):
        if hasattr(value, "__dlpack_device__"):
            if (array := imported(value)) is None:
                continue
            values[at], described[at] = array, (array.dtype.num, len(array.shape), id(array.driver))
            places.append(at)
    count = len(positional)
    key = call_key((*described, *keywords, places), {}) if places else None
    return (
        key and b"gpu" + key,
        tuple(values[:count]),
        dict(zip(keywords, values[count:], strict=True)),
    )


def distinct_view(value: Any) -> Any:
    """Returns a new view of an ndarray, so that every argument has a distinct `id`.

    FastPath maps arguments by identity, and an array passed twice may be two arrays next time.
    """
    return value.view() if type(value) is np.ndarray else value


def _tuple_getter(positions: Sequence[int]) -> Callable[[tuple[Any, ...]], tuple[Any, ...]]:
    """Like `operator.itemgetter`, but returns a tuple even for zero or one positions."""
    if len(positions) > 1:
        return operator.itemgetter(*positions)
    return operator.itemgetter(slice(positions[0], positions[0] + 1) if positions else slice(0))
