"""Writes the manual's page of operations from the registry and the conformance suite."""

import inspect
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

import nnrt
from nnrt.plugin import Input, OperandType, Operation, Output, allowed_types, operations

from .catalog import catalog
from .conformance.suite import definitions
from .conformance.written import CaseDef, Real

_HEADER = """\
# Operations

<!-- Generated from the registry and the conformance suite by `make generated`. -->

Every variant runs on all three devices. IF and WHILE are native on the CPU, and elsewhere decide
in Python. `quant8` is uint8 and `quant8_signed` is int8. [Building graphs](building-graphs.md)
explains the keywords that the functions share, and [rounding](rounding.md) specifies the quantized
arithmetic.

The type of one operand selects the variant, and "the same" stands for that type. The examples need
`import numpy as np`, `from numpy import inf, nan` and `from nnrt import Quantized, ops`.

| Operation | NNAPI's code | Variants | On `cpu` | On `cuda` |
| --- | --: | --- | --- | --- |
"""
_MAX_EXAMPLE = 260  # Characters. A longer example gives shapes in place of values.


def page() -> str:
    """Returns the text of docs/operations.md: the support table and a section per operation."""
    rows, sections = [], []
    for entry, operation in zip(catalog(), operations(), strict=True):
        support = " | ".join(map(entry.runs_on, ("cpu", "cuda")))
        code = "" if entry.code is None else entry.code
        link = f"[{entry.name}](#{entry.name.lower()})"
        rows.append(f"| {link} | {code} | {', '.join(entry.variants)} | {support} |\n")
        parts = [f"## {entry.name}", _wrapped(entry.call, " " * 4), entry.doc]
        parts += [_operands(operation), _shape_rule(operation), _example(operation)]
        sections.append("".join(f"\n{part}\n" for part in parts))
    return _HEADER + "".join(rows + sections)


def _wrapped(text: str, indent: str = "", continuation: str = " " * 4) -> str:
    options: dict[str, Any] = {"initial_indent": indent, "subsequent_indent": indent + continuation}
    return textwrap.fill(text, 96, break_long_words=False, break_on_hyphens=False, **options)


def _operands(operation: Operation) -> str:
    signature = operation.signature
    rows = ["| Operand | Type | Notes |", "| --- | --- | --- |"]
    for each in (*signature.parameters.values(), *signature.outputs):
        if isinstance(each, Input | Output):
            is_lead = each is signature.lead
            type = "Selects the variant" if is_lead else _types(each, signature.variants)
            rows.append(f"| `{each.name}` | {type} | {', '.join(_notes(each))} |")
        else:
            names = ", ".join(f'`"{name}"`' for name in getattr(each, "names", ()) if name)
            type = names or each.annotation.replace(" | ", " or ").replace("[", r"\[")
            rows.append(f"| `{each.name}` | {type} | option |")
    return "\n".join(rows)


def _types(operand: Input | Output, variants: Sequence[OperandType]) -> str:
    """The types that an operand may have, with the variants in which they differ from the usual."""
    groups: dict[str, list[str]] = {}
    is_fixed = len({allowed_types(operand.type, lead) for lead in variants}) == 1
    for lead in variants:
        types = dict.fromkeys(allowed_types(operand.type, lead))
        names = ["the same" if each is lead and not is_fixed else each.variant for each in types]
        groups.setdefault(" or ".join(names) if len(names) < 9 else "any", []).append(lead.variant)
    usual, *others = groups
    return "; ".join([usual, *(f"for {', '.join(groups[text])}: {text}" for text in others)])


def _notes(operand: Input | Output) -> Iterator[str]:
    if isinstance(operand, Output):
        yield "output"
    elif isinstance(operand.rank, range):
        yield f"rank {operand.rank[0]} to {operand.rank[-1]}"
    elif operand.rank is not None:
        yield f"rank {operand.rank}"
    if operand.at_least is not None:
        yield "a list"
    if operand.trailing or getattr(operand, "optional", False):
        yield "optional"


def _shape_rule(operation: Operation) -> str:
    rule = operation.shape_rule
    text = inspect.getdoc(rule) if rule else f"The same as `{operation.signature.lead.name}`."
    assert text, f"the shape rule of {operation.name} needs a docstring"
    return "**Shape.** " + text.partition("\n\n")[0]


def _example(operation: Operation) -> str:
    """The first short case of the suite that runs as written, or else the shapes of one."""
    cases = [each for each in definitions() if each.operation == operation.name and each.expected]
    for by_value in (True, False):
        for case in cases:
            with suppress(nnrt.Error, TypeError, ValueError, SyntaxError):
                call, result = _call(operation, case, by_value)
                if not by_value or len(call + result) <= _MAX_EXAMPLE:
                    return f"```py\n{_wrapped(call)}\n{_wrapped(result, '# ', '')}\n```"
    assert operation.name in ("IF", "WHILE"), f"{operation.name} needs a plain case"
    return "[Building graphs](building-graphs.md#branches-and-loops) has an example."


def _call(operation: Operation, case: CaseDef, by_value: bool) -> tuple[str, str]:
    """The text of a case's call and of its result. Raises TypeError if it cannot be written."""
    function = getattr(nnrt.ops, operation.function_name)
    inputs = {each.name for each in operation.signature.inputs}
    arguments = [
        f"{name}={_source(value, by_value) if name in inputs else repr(value)}"
        for name, value in case.keywords.items()
    ]
    first = case.expected[0]
    if isinstance(first, nnrt.Quantized) and "scale" not in operation.signature.parameters:
        spec = (
            f"dtype={first.values.dtype.name!r}, scale={first.scale}, zero_point={first.zero_point}"
        )
        arguments += [spec] * ("dtype" in inspect.signature(function).parameters)
    call = f"ops.{operation.function_name}({', '.join(arguments)})"
    names = {"np": np, "ops": nnrt.ops, "Quantized": nnrt.Quantized, "inf": np.inf, "nan": np.nan}
    results = eval(call, names)
    results = results if isinstance(results, list | tuple) else [results]
    arrays: list[Any] = [getattr(each, "values", each) for each in results]
    if not by_value:
        return call, "; ".join(f"{each.dtype} of shape {each.shape}" for each in arrays)
    # The case's values are shown, since the last digits of a result depend on the processor.
    expected = [np.asarray(getattr(each, "values", each)) for each in case.expected]
    if len(arrays) != len(expected) or not all(map(_agree, arrays, expected)):
        raise TypeError("the case needs another variant")
    return call, "; ".join(
        _source(Real(b.astype(a.dtype))) for a, b in zip(arrays, expected, strict=True)
    )


def _listed(values: Any) -> Any:
    return np.asarray(values).tolist()


def _agree(actual: Any, expected: Any) -> bool:
    is_alike = actual.size and actual.shape == expected.shape
    return bool(is_alike and np.allclose(actual, expected, atol=1e-3, equal_nan=True))


def _source(value: Any, by_value: bool = True) -> str:
    """Python source for an argument. Unless `by_value`, large tensors are all ones."""
    if isinstance(value, nnrt.Quantized):
        last = value.zero_point if value.axis is None else f"axis={value.axis}"
        return f"Quantized({_source(value.values, by_value)}, {_listed(value.scale)}, {last})"
    if isinstance(value, list | tuple) and any(
        isinstance(x, Real | np.ndarray | nnrt.Quantized) for x in value
    ):
        return f"[{', '.join(_source(each, by_value) for each in value)}]"
    if isinstance(value, str | bool | None):
        return repr(value)
    array = value.values if isinstance(value, Real) else np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise TypeError("not an array")
    is_typed = isinstance(value, np.ndarray | np.generic)
    if not by_value and array.size > 4:
        return f"np.ones({array.shape}, np.{array.dtype if is_typed else 'float32'})"
    text = repr((array.astype(float).round(5) if array.dtype.kind == "f" else array).tolist())
    return f"np.{array.dtype}({text})" if is_typed else text
