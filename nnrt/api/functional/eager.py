"""Eager calls: runs an operation as a cached single-node model with dynamic input shapes."""

from __future__ import annotations

import functools
import os
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from ...backends import eager_device
from ...base.errors import InputError, out_of_memory
from ...ir.graph import Graph
from ...ir.operand import Operand
from ...ir.outputs import OutputSpec
from ...ir.registry import Operation
from ...tensor.arrays import as_value, plain
from ...tensor.device_array import DeviceArray, MemoryDriver, Value, address_of, transfer
from ...tensor.quant import QuantParams
from ...tensor.shapes import PartialShape, format_shape
from ...tensor.types import OperandType
from ..model import Model
from ..quantized import Quantized
from .binding import Argument, BoundCall, ConstantArg
from .symbolic import add_to_model


class _ArgumentKey(NamedTuple):
    """The cache key of one argument: the properties that the compiled model depends on."""

    type: OperandType
    quant: QuantParams
    shape: PartialShape  # None unless per-channel scales or the number of outputs depend on it.
    subgraph: Graph | None

    @staticmethod
    def of(operand: Operand, keeps_shape: bool) -> _ArgumentKey:
        quant = operand.quant
        if quant.axis is None and not keeps_shape:
            return _ArgumentKey(operand.type, quant, None, operand.subgraph)
        return _ArgumentKey(operand.type, quant, operand.shape, None)

    def argument(self, model: Model, name: str) -> Argument:
        """Creates the matching argument in `model`: a subgraph constant or a new input."""
        if self.subgraph is not None:
            return ConstantArg(Operand(self.type, (), subgraph=self.subgraph), None)
        shape = self.shape if self.type.is_tensor else ()
        return model._add_input(Operand(self.type, shape, name=name).with_quant(self.quant))


class EagerCall:
    """A compiled single-node model, with support for `out=` and for Quantized results."""

    def __init__(self, model: Model, operation: Operation, gpu: MemoryDriver | None) -> None:
        self._name = operation.name
        with gpu.active() if gpu else nullcontext():
            self._compiled = model.compile(eager_device(gpu is not None))
        self._gpu = gpu
        self._outputs = self._compiled.outputs
        self.takes_any_shape = not any(operand.shape for operand in self._compiled.inputs)
        self._is_quantized = any(output.type.is_quantized for output in self._outputs)
        declared = operation.signature.named_outputs(len(self._outputs))
        positions = {operand.name: at for at, operand in enumerate(self._compiled.inputs)}
        # For each output, the position of the input that it may overwrite in place, or -1.
        self.in_place = tuple(positions.get(output.in_place or "", -1) for _, output in declared)
        # Runs the call without Python, unless its results must be wrapped as Quantized.
        self.native = None if self._is_quantized else self._compiled._executor.native

    def run(self, arrays: Sequence[Value], out: Any = None) -> list[Any]:
        """Runs the operation and returns its outputs, which are written to `out` if given."""
        if out is not None:
            given = list(out) if isinstance(out, list | tuple) else [out]
            try:
                self._run_into(arrays, self._validate_out(given))
            except MemoryError:
                raise out_of_memory() from None
            return given
        results = self._compiled.run(*arrays)
        if not self._is_quantized:
            return results
        return [
            Quantized(array, output.scale, output.zero_point) if output.type.is_quantized else array
            for array, output in zip(results, self._outputs, strict=True)
        ]

    def run_checked(self, arrays: Sequence[Value]) -> list[Any] | None:
        """Runs on GPU arrays whose types, ranks and GPU an earlier `run` has accepted."""
        if self._gpu is None or self._is_quantized:
            return None
        gpu = self._gpu
        return [gpu.export(DeviceArray.of(gpu, x)) for x in self._compiled._executor.run(arrays)]

    def _validate_out(self, given: Sequence[Any]) -> tuple[Value, ...]:
        """Validates the `out=` arguments against the outputs, and returns them as arrays."""
        if len(given) != len(self._outputs):
            raise InputError(
                f"{self._name}: out has {len(given)} arrays for {len(self._outputs)} outputs"
            )
        targets = []
        for target, output in zip(given, self._outputs, strict=True):
            if isinstance(target, Quantized):
                scale = float(np.float32(target.scale))
                if (scale, target.zero_point) != (output.scale, output.zero_point):
                    raise InputError(f"{self._name}: out must be quantized as the result, {output}")
                target = target.values
            array = as_value(target) if hasattr(target, "__dlpack__") else None
            if array is None or not _is_writable(array):
                raise InputError(f"{self._name}: out must be an array that can be written")
            if getattr(array, "driver", None) is not self._gpu:
                raise InputError(f"{self._name}: out must be on the same device as the inputs")
            if array.dtype != output.dtype:
                raise InputError(f"{self._name}: out must be {output.dtype}, but is {array.dtype}")
            targets.append(array)
        return tuple(targets)

    def _run_into(self, arrays: Sequence[Value], targets: tuple[Value, ...]) -> None:
        executor, arrays = self._compiled._executor, [plain(array) for array in arrays]
        if self._can_write_directly(arrays, targets) and executor.run_into(arrays, targets):
            return
        results = executor.run(arrays)
        for target, result in zip(targets, results, strict=True):
            if target.shape != result.shape:
                raise InputError(
                    f"{self._name}: out must have shape {format_shape(result.shape)}, "
                    f"but has {format_shape(target.shape)}"
                )
        for target, result in zip(targets, results, strict=True):
            if isinstance(target, DeviceArray):
                with target.driver.active():
                    transfer(target.driver, result, target)
            else:
                target[...] = result

    def _can_write_directly(self, arrays: Sequence[Value], targets: Sequence[Value]) -> bool:
        """Whether kernels may write directly to `targets`: only in-place aliasing is allowed."""
        for position, (target, in_place) in enumerate(zip(targets, self.in_place, strict=True)):
            if any(_may_overlap(target, other) for other in targets[:position]):
                return False
            for at, array in enumerate(arrays):
                if _may_overlap(target, array) and not (
                    at == in_place and _is_same_memory(target, array)
                ):
                    return False
        return True


def _is_writable(array: Value) -> bool:
    return not array.is_copy if isinstance(array, DeviceArray) else array.flags.writeable


def _may_overlap(a: Value, b: Value) -> bool:
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return np.may_share_memory(a, b)
    return -b.nbytes < address_of(b) - address_of(a) < a.nbytes


def _is_same_memory(a: Value, b: Value) -> bool:
    """Whether two arrays alias exactly. Assumes contiguous arrays, as plans take no others."""
    return a is b or (address_of(a), a.shape) == (address_of(b), b.shape)


def _environment() -> object:
    """The environment variables that `compile` reads. Cached models and `call_key` use them."""
    return os.environ.get("NNRT_ISA"), os.environ.get("NNRT_THREADS")


def prepare_eager(bound: BoundCall) -> tuple[EagerCall, list[Value]]:
    """Returns the cached or newly compiled EagerCall for `bound`, and its input arrays."""
    arrays: list[Value] = []
    keys, signature = [], bound.operation.signature
    for entry in signature.inputs:
        name, listed = entry.name, bound.tensors[entry.name]
        # A vector's length may decide how many outputs there are, as in SPLIT_V.
        keeps_shape = entry.rank == 1 and signature.outputs[0].at_least is not None
        constants = [argument for argument in listed if isinstance(argument, ConstantArg)]
        arrays += [constant.value for constant in constants if constant.value is not None]
        keys.append((name, tuple(_ArgumentKey.of(each.operand, keeps_shape) for each in constants)))
    options = tuple(bound.options.items())
    gpu = next((array.driver for array in arrays if isinstance(array, DeviceArray)), None)
    eager = _compile(bound.operation, tuple(keys), options, bound.spec, gpu, _environment())
    return eager, arrays


@functools.lru_cache(maxsize=128)
def _compile(
    operation: Operation,
    keys: tuple[tuple[str, tuple[_ArgumentKey, ...]], ...],
    options: tuple[tuple[str, Any], ...],
    spec: OutputSpec,
    gpu: MemoryDriver | None,
    _env: object,
) -> EagerCall:
    """Builds and compiles a single-node model. `_env` only serves as part of the cache key."""
    model = Model()
    tensors = {name: [key.argument(model, name) for key in listed] for name, listed in keys}
    results = add_to_model(model, BoundCall(operation, tensors, dict(options), spec))
    for position, result in enumerate(results):
        model.output(f"output_{position}", result)
    return EagerCall(model, operation, gpu)
