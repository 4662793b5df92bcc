"""CompiledModel, and the validation and conversion of its inputs."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.errors import InputError, ModelError, out_of_memory
from ..base.limits import check_shape
from ..ir.edit import collecting_declined
from ..ir.graph import Graph
from ..ir.operand import Operand
from ..passes.arithmetic import fuse_as_target, inexact_nodes
from ..passes.pipeline import run_passes
from ..plan.backend import Backend
from ..plan.settings import Settings
from ..runtime.executor import Executor
from ..runtime.segments import Profile
from ..tensor.arrays import as_value, cast, is_literal, plain
from ..tensor.device_array import DeviceArray, Value, is_on_gpu
from ..tensor.shapes import format_shape, shapes_agree
from ..tensor.types import Array
from .quantized import Quantized
from .settings import make_settings

if TYPE_CHECKING:
    from .model import Model


class CompiledModel:
    """A model compiled for one device, as returned by `Model.compile`.

    A compiled model is thread-safe, and can be pickled.

    Attributes:
        inputs, outputs: The input and output Operands, in order and with their names.
        device: The device's name: "cpu", "cuda" or "reference".
        threads: The number of threads that one run may use.
        inexact: With an arithmetic, the operations that are not known to give its target's bytes.
    """

    def __init__(self, model: Model, settings: Settings) -> None:
        self._model = model
        self._settings = settings
        graph = self._graph_to_run(model.graph)
        self.inputs = model.inputs
        self.outputs = model.outputs
        self.device = settings.backend.name
        self.threads = settings.threads
        self.inexact: list[str] = []
        try:
            with collecting_declined() as self._declined:
                if settings.arithmetic:
                    graph = fuse_as_target(graph, settings.arithmetic)
                if settings.passes:
                    evaluate = functools.partial(evaluate_constants, settings)
                    graph = run_passes(graph, settings.passes, self.device, evaluate)
            if settings.arithmetic:
                self.inexact = [*dict.fromkeys(map(str, inexact_nodes(graph, settings.arithmetic)))]
            self._executor = self._make_executor(graph)
        except MemoryError:
            raise out_of_memory() from None

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles the model and settings. Unpickling recompiles for the receiving machine."""
        settings = self._settings
        compile_args = self.device, self.threads, settings.loop_timeout, settings.passes
        recompile = functools.partial(_recompile, arithmetic=settings.arithmetic)
        return recompile, (type(self), self._model, *compile_args)

    def run(self, /, *inputs: Any, **named: Any) -> list[Array]:
        """Runs the model and returns a list of its outputs, which the caller owns.

        Inputs are passed by position or by name. Each is an array or DLPack tensor of the input's
        dtype, a Quantized, a Python number or list, or None to omit an optional input. Invalid
        inputs raise InputError. On "cuda", the outputs are CuPy arrays if any input is on the GPU.
        """
        try:
            if named:
                inputs = self._bind_inputs(inputs, named)
            outputs = self._executor.replay(inputs)
            return self._run_converted(self._convert_inputs(inputs)) if outputs is None else outputs
        except MemoryError:
            raise out_of_memory() from None

    def profile(self, /, *inputs: Any, **named: Any) -> Profile:
        """Runs the model once, and returns the executed steps, their times and the arena size.

        Takes the same arguments as `run`.
        """
        profile = Profile(declined=list(self._declined))
        self._executor.run(self._convert_inputs(self._bind_inputs(inputs, named)), profile)
        return profile

    def reset_state(self) -> None:
        """Resets the carried state to its initial value.

        Has no effect without `carry_state`, since every run then starts from the initial one.
        """

    def _graph_to_run(self, graph: Graph) -> Graph:
        return replace(graph, states=())  # Each run starts from the variables' initial values.

    def _make_executor(self, graph: Graph) -> Executor:
        executor = Executor(graph, self._settings)
        executor.warm_up()
        return executor

    def _run_converted(self, inputs: Sequence[Value | None]) -> list[Any]:
        return self._export_outputs(self._executor.run(inputs), inputs)

    def _export_outputs(self, outputs: list[Value], inputs: Sequence[Value | None]) -> list[Any]:
        """Returns the outputs as GPU arrays if any input is on the GPU, else as NumPy arrays."""
        gpu_input = next((value for value in inputs if isinstance(value, DeviceArray)), None)
        if gpu_input is None:
            return [np.asarray(value) for value in outputs]
        driver = gpu_input.driver
        return [driver.export(DeviceArray.of(driver, value)) for value in outputs]

    def _bind_inputs(self, inputs: tuple[Any, ...], named: Mapping[str, Any]) -> tuple[Any, ...]:
        """Merges positional and named inputs into one tuple in the model's input order."""
        rest = self.inputs[len(inputs) :]
        if len(named) == len(rest):
            try:
                return (*inputs, *[named[operand.name] for operand in rest])
            except KeyError:
                pass
        names = [operand.name for operand in self.inputs]
        for name in named:
            if name not in names:
                raise InputError(f"the model has no input {name!r}; its inputs are {names}")
            if names.index(name) < len(inputs):
                raise InputError(f"input {name!r} is given both by position and by name")
        missing = [operand.name for operand in rest if operand.name not in named]
        raise InputError(f"inputs {missing} are missing")

    def _convert_inputs(self, inputs: Sequence[Any]) -> list[Value | None]:
        if len(inputs) != len(self.inputs):
            names = [operand.name for operand in self.inputs]
            raise InputError(f"the model takes the inputs {names}, but got {len(inputs)} of them")
        return [
            None if value is None else _as_input(value, operand, self._settings.backend)
            for value, operand in zip(inputs, self.inputs, strict=True)
        ]


def evaluate_constants(settings: Settings, graph: Graph) -> list[Any]:
    """Runs a graph that has no inputs, for constant folding."""
    return Executor(graph, settings).run([])


def _recompile(
    cls: type[CompiledModel], model: Model, *arguments: Any, arithmetic: Any = None
) -> CompiledModel:
    device, threads, loop_timeout, passes, *rest = arguments
    return cls(model, make_settings(device, threads, loop_timeout, passes, arithmetic), *rest)


def _as_input(value: Any, operand: Operand, backend: Backend) -> Value:
    """Converts one argument of `run` to a contiguous array, and checks its dtype and shape."""
    try:
        if isinstance(value, Quantized):
            value = _quantized_values(value, operand)
        if backend.uses_host_memory and is_on_gpu(value):
            raise ModelError(f"it is on a GPU, but the model is compiled for {backend.name}")
        is_number = isinstance(value, np.generic) or is_literal(value)
        array = cast(value, operand.dtype) if is_number else as_value(value)
        if isinstance(array, DeviceArray):
            array = backend.to_device(array)
    except ModelError as error:
        raise InputError(f"input {operand.name!r}: {error}") from None
    if array.dtype.newbyteorder("=") != operand.dtype:
        raise InputError(f"input {operand.name!r} must be {operand.dtype}, but is {array.dtype}")
    if not operand.type.is_tensor and array.size == 1:
        return plain(array).reshape(())
    if array.shape != operand.shape and not shapes_agree(operand.shape, array.shape):
        raise InputError(
            f"input {operand.name!r} must have shape {format_shape(operand.shape)}, "
            f"but has {format_shape(array.shape)}"
        )
    check_shape(f"input {operand.name!r}", array.shape)
    return plain(array)


def _quantized_values(value: Quantized, operand: Operand) -> Array:
    """Returns the integers of `value`, whose quantization parameters must match `operand`."""
    scale = np.float32(operand.quant.scale)
    if not np.array_equal(np.float32(value.scale), scale) or value.zero_point != operand.zero_point:
        raise ModelError(
            f"it is {operand}, but got scale {value.scale} and zero point {value.zero_point}"
        )
    return value.values
