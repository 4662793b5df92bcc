"""Generates the files that derive from the operation registry and from ONNX's schemas.

`make generated` runs this module from the repository root.
"""

import inspect
import math
import sys
import textwrap
from pathlib import Path
from typing import Any

import nnrt
from nnrt.plugin import (
    Input,
    OperandType,
    Operation,
    allowed_types,
    arithmetics,
    operations,
    pass_names,
)

from . import operation_reference

_STUB_HEADER = """\
# Generated from the registry by `make generated`.
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from numpy.typing import ArrayLike, DTypeLike, NDArray
from typing_extensions import TypeVar

from .api.model import Model
from .api.quantized import Quantized
from .api.symbol import Symbol

_Data: TypeAlias = Quantized | ArrayLike
# Result types. If any input is a Symbol, so is the result; the comments describe eager calls.
# The result is Quantized if the leading input is, and an array otherwise.
_Like = TypeVar("_Like", bound=Symbol | Quantized, default=NDArray[Any])  # type: ignore[misc]
# The result is always an array.
_Array = TypeVar("_Array", bound=Symbol, default=NDArray[Any])  # type: ignore[misc]
# The result is Quantized or an array, depending on the other arguments.
_Either = TypeVar("_Either", bound=Symbol, default=Any)

def __getattr__(name: str) -> Callable[..., Any]: ...
"""

_INDEX = '''\
"""The index by which operation modules are imported on first use. From `make generated`."""

# For each built-in operation: the module of nnrt.operations that registers it.
MODULES = {{
{modules}}}
# For each pass of such a module, in order: the module, and the operations if it is a rule.
PASSES: dict[str, tuple[str, tuple[str, ...]]] = {{
{passes}}}
'''
_BUILT_INS = "nnrt.operations."

_SCHEMA_TABLE = '''\
"""The schemas of ONNX's standard operators, from the `onnx` package by `make generated`."""

from typing import Any

OLDEST_OPSET, NEWEST_OPSET = {oldest}, {newest}

# For each version of an operator, oldest first: (the opset that brought it, whether it has a
# function body, the maximum number of inputs, inputs, attributes).
# An input is (name, whether it is required, type variable, bit mask of TensorProto data types).
# An attribute is (name, kind, default or None).
SCHEMAS: dict[str, tuple[tuple[Any, ...], ...]] = {{
{schemas}}}
'''
_OLDEST_OPSET, _NEWEST_OPSET = 7, 29  # The range that the importer's translators implement.

_OUTPUT_KEYWORDS = {
    "dtype": "DTypeLike | None",
    "scale": "float | None",
    "zero_point": "int | None",
    "name": "str | None",
    "out": "NDArray[Any] | Quantized | Sequence[Any] | None",
}


_RULES_HEADER = """\
# The rules of each arithmetic

<!-- Generated from the registered arithmetics by `make generated`. -->

A row names a family of operations and qualifiers, and the longest row that fits an operation
decides. A rule marked ? is not known to give the target's bytes.
[Other runtimes](targets.md) has the formulas and the method.

"""


def stub() -> str:
    """Returns the text of nnrt/ops.pyi, with a typed function per operation."""
    return _STUB_HEADER + "".join(_declaration(operation) for operation in operations())


def _declaration(operation: Operation) -> str:
    signature = operation.signature
    parameters = inspect.signature(getattr(nnrt.ops, operation.function_name)).parameters
    result, lines = _result_variable(operation), []
    for parameter in parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in lines:
            lines.append("*")
        # Python has no literal for an infinite default.
        shown = "..." if parameter.default in (math.inf, -math.inf) else repr(parameter.default)
        default = "" if parameter.default is parameter.empty else f" = {shown}"
        lines.append(f"{parameter.name}: {_annotation(operation, parameter, result)}{default}")
    if signature.outputs[0].at_least is not None:
        result = f"list[{result}]"
    elif any(output.trailing for output in signature.outputs):
        result = "Any"
    elif len(signature.outputs) > 1:
        result = f"tuple[{', '.join([result] * len(signature.outputs))}]"
    listed = "".join(f"    {line},\n" for line in lines)
    doc = textwrap.indent(f'"""{inspect.cleandoc(operation.doc)}"""', "    ")
    return f"\ndef {operation.function_name}(\n{listed}) -> {result}:\n{doc}\n"


def _result_variable(operation: Operation) -> str:
    """Returns the name of the stub's TypeVar that describes the operation's result."""
    signature = operation.signature
    pairs = {
        (lead.is_quantized, type.is_quantized)
        for lead in signature.variants
        for output in signature.outputs
        for type in allowed_types(output.type, lead)
    }
    if not any(result for _, result in pairs):
        return "_Array"
    return "_Like" if all(lead == result for lead, result in pairs) else "_Either"


def _annotation(operation: Operation, parameter: inspect.Parameter, result: str) -> str:
    declared = operation.signature.parameters.get(parameter.name)
    if declared is None:
        return _OUTPUT_KEYWORDS[parameter.name]
    if not isinstance(declared, Input):
        text = declared.annotation
    elif OperandType.MODEL in operation.signature.types_of(declared):
        text = "Model"
    else:
        sets_result = result == "_Like" and declared is operation.signature.lead
        text = f"{result} | {'ArrayLike' if sets_result else '_Data'}"
        text = text if declared.at_least is None else f"Sequence[{text}]"
    return f"{text} | None" if parameter.default is None else text


def arithmetic_rules() -> str:
    """Returns the text of docs/arithmetic-rules.md: each arithmetic's rule for each key."""
    known = arithmetics()
    keys = {key for each in known for key in (*each.rules, *each.unverified)}
    rows = [["Operations", *(f"`{each.name}`" for each in known)], ["---"] * (len(known) + 1)]
    rows.append(["Checked against", *(each.checked for each in known)])
    words: dict[str, dict[str, list[str]]] = {}
    for key in sorted(keys):
        rows.append([f"`{key}`", *(x.rule(key) + " ?" * (not x.is_verified(key)) for x in known)])
        for each in known:
            users = words.setdefault(each.rule(key), {}).setdefault(each.explain(key), [])
            users += {key.partition(".")[0]} - {*users}
    join = ", ".join
    legend = [
        f"- `{name}`{f' ({join(users)})' * (len(texts) > 1)} {text}.\n"
        for name, texts in sorted(words.items())
        for text, users in texts.items()
    ]
    return _RULES_HEADER + "".join([*(f"| {' | '.join(row)} |\n" for row in rows), "\n", *legend])


def index() -> str:
    """Returns the text of nnrt/ir/built_ins.py: the module of each operation and pass."""
    modules = [
        f"    {each.name!r}: {each.module.removeprefix(_BUILT_INS)!r},\n"
        for each in operations()
        if each.module.startswith(_BUILT_INS)
    ]
    passes = [
        f"    {name!r}: {(path.removeprefix(_BUILT_INS), tuple(getattr(found, 'needs', ())))},\n"
        for name in pass_names()
        for path, module in sorted(sys.modules.items())
        if path.startswith(_BUILT_INS)
        if getattr(found := vars(module).get(name), "__module__", None) == path
    ]
    return _INDEX.format(modules="".join(modules), passes="".join(passes))


def onnx_schemas() -> str:
    """Returns the text of the ONNX importer's table of schemas, which spares it `import onnx`."""
    from onnx import defs

    lines = []
    opsets = range(_OLDEST_OPSET, _NEWEST_OPSET + 1)
    for name in sorted({each.name for each in defs.get_all_schemas() if not each.domain}):
        schemas = (defs.get_schema(name, opset) for opset in opsets if defs.has(name, opset))
        if versions := {schema.since_version: schema for schema in schemas}:
            rows = "".join(f"        {_schema_row(schema)},\n" for schema in versions.values())
            lines.append(f"    {name!r}: (\n{rows}    ),\n")
    return _SCHEMA_TABLE.format(oldest=opsets[0], newest=opsets[-1], schemas="".join(lines))


def _schema_row(schema: Any) -> tuple[Any, ...]:
    from onnx import TensorProto, helper

    def plain(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(plain, value))
        return value.decode() if isinstance(value, bytes) else value

    bits = {f"tensor({name.lower()})": 1 << code for name, code in TensorProto.DataType.items()}
    inputs = tuple(
        (
            x.name,
            x.option.name != "Optional",
            x.type_str * x.is_homogeneous,
            sum(bits.get(t, 0) for t in x.types),
        )
        for x in schema.inputs
    )
    attributes = tuple(
        (name, entry.type.name, plain(helper.get_attribute_value(entry.default_value)))
        for name, entry in sorted(schema.attributes.items())
    )
    has_body = schema.has_function or schema.has_context_dependent_function
    return schema.since_version, has_body, schema.max_input, inputs, attributes


FILES = {
    "nnrt/ops.pyi": stub,
    "docs/operations.md": operation_reference.page,
    "docs/arithmetic-rules.md": arithmetic_rules,
    "nnrt/ir/built_ins.py": index,
    "nnrt/formats/onnx/schema_table.py": onnx_schemas,
}

if __name__ == "__main__":
    for path, make in FILES.items():
        Path(path).write_text(make(), encoding="utf-8")
