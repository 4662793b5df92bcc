"""Generates the functions of `nnrt.ops` from the operations' signatures."""

import difflib
import functools
from collections.abc import Callable, Sequence
from inspect import Parameter, Signature
from typing import Any

from ..._native import call_key
from ...base.errors import ModelError, error_context
from ...ir import registry
from ...ir.parameters import REQUIRED, allowed_types
from ...ir.registry import Operation
from .binding import bind_call
from .eager import prepare_eager
from .fast_path import FastPathCache, distinct_view, gpu_call
from .symbolic import add_to_model

# What NumPy, PyTorch and ONNX call the operations whose names are spelled quite differently here.
_SYNONYMS = {
    "avg_pool2d": "average_pool_2d",
    "cat": "concatenation",
    "clamp": "clip",
    "concatenate": "concatenation",
    "dense": "fully_connected",
    "divide": "div",
    "dot": "batch_matmul",
    "flip": "reverse",
    "linear": "fully_connected",
    "multiply": "mul",
    "negative": "neg",
    "permute": "transpose",
    "sigmoid": "logistic",
    "stack": "pack",
    "subtract": "sub",
    "sum": "reduce_sum",
    "take": "gather",
    "unsqueeze": "expand_dims",
    "where": "select",
}


def python_signature(operation: Operation) -> Signature:
    """Builds the Python signature of an operation's function, with parameters in NNAPI's order.

    Parameters are keyword-only from the first required one that follows a default. `dtype`,
    `scale`, `zero_point`, `name` and `out` are appended where they apply.
    """
    signature = operation.signature
    parameters: list[Parameter] = []
    kind: Any = Parameter.POSITIONAL_OR_KEYWORD
    for name in signature.parameters:
        default = signature.default(name)
        if default is REQUIRED and parameters and parameters[-1].default is not Parameter.empty:
            kind = Parameter.KEYWORD_ONLY
        shown = Parameter.empty if default is REQUIRED else default
        parameters.append(Parameter(name, kind, default=shown))

    first = signature.outputs[0]
    types = [allowed_types(first.type, lead) for lead in signature.variants]
    keywords = []
    if first.at_least is None and any(len(choices) > 1 for choices in types):
        keywords.append("dtype")
    if first.quantization in ("own", "either") and any(t.is_quantized for c in types for t in c):
        keywords += ["scale", "zero_point"]
    parameters += [
        Parameter(name, Parameter.KEYWORD_ONLY, default=None)
        for name in [*keywords, "name", "out"]
        if name not in signature.parameters
    ]
    return Signature(parameters)


def function_named(name: str) -> Callable[..., Any]:
    """The function of `nnrt.ops` with this name. Raises AttributeError if there is none."""
    operation = None if name.startswith("_") else registry.find(name.removesuffix("_").upper())
    if operation is None or name != operation.function_name:
        raise AttributeError(f"nnrt.ops has no operation {name!r}; {_advice(name)}")
    return _make_function(operation)


def _advice(name: str) -> str:
    """Suggests the functions that someone who asked for `name` may have meant."""
    names = [] if name.startswith("_") else function_names()
    word = _SYNONYMS.get(name.lower(), name.lower())
    letters = word.replace("_", "")
    found = [each for each in names if letters == each.replace("_", "")]
    found = found or sorted((each for each in names if letters in each.replace("_", "")), key=len)
    found = found[:3] or difflib.get_close_matches(word, names, cutoff=0.7)
    return f"did you mean {' or '.join(found)}?" if found else "`nnrt ops` lists them"


def function_names() -> list[str]:
    """The names of all functions of `nnrt.ops`."""
    return [operation.function_name for operation in registry.operations()]


@functools.cache
def _make_function(operation: Operation) -> Callable[..., Any]:
    signature = python_signature(operation)
    returns_list = operation.signature.outputs[0].at_least is not None
    fast_paths = FastPathCache()

    def slow_path(
        key: bytes | None, positional: Sequence[Any], keywords: dict[str, Any], out: Any
    ) -> list[Any]:
        positional = [distinct_view(value) for value in positional]
        keywords = {name: distinct_view(value) for name, value in keywords.items()}
        with error_context(operation.name):
            try:
                bound = bind_call(operation, signature.bind(*positional, **keywords).arguments)
            except TypeError as error:
                raise ModelError(f"{error}; it takes {signature}") from None
        if (model := bound.model) is not None:
            if out is not None:
                raise ModelError(f"{operation.name}: out= is for arrays, not for a model's tensors")
            symbols = add_to_model(model, bound)
            if "name" not in operation.signature.parameters and (name := keywords.get("name")):
                for at, symbol in enumerate(symbols):
                    symbol.named(f"{name}:{at}" if at else name)
            return symbols
        eager, arrays = prepare_eager(bound)
        results = eager.run(arrays, out)
        if key is not None and eager.takes_any_shape:
            fast_paths.insert(key, [*positional, *keywords.values()], eager, arrays)
        return results

    def function(*positional: Any, out: Any = None, **keywords: Any) -> Any:
        if (key := call_key(positional, keywords)) is None:
            try:
                key, positional, keywords = gpu_call(positional, keywords)
            except ModelError:
                key = None  # Binding will raise it again, with the argument's name.
        if (fast_path := fast_paths.get(key)) is None:
            results = slow_path(key, positional, keywords, out)
        else:
            results = fast_path.run(
                (*positional, *keywords.values()) if keywords else positional, out
            )
        return results if returns_list else results[0] if len(results) == 1 else tuple(results)

    function.__name__ = function.__qualname__ = operation.function_name
    function.__module__ = "nnrt.ops"
    function.__doc__ = operation.doc
    function.__signature__ = signature  # type: ignore[attr-defined]
    return function
