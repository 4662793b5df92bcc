"""nnrt's own conformance suite. Every module in this package is discovered automatically.

A case is written once, with the keywords of the operation's function in `nnrt.ops`:

    case("ADD", "broadcast", a=[[1, 2], [3, 4]], b=[1, 2], expect=[[2, 4], [4, 6]])

This command runs an operation's cases, and lists the variants that no case covers:

    nnrt conformance --op ADD

**Lists, Python numbers and `real(array)` are real values.** The case runs in every variant whose
types can represent them. Floats may round. Unquantized integers and bools must be exact, so only a
case of zeros and ones reaches a bool variant. Quantized inputs must span at most 255 multiples of a
common scale. Scales are chosen automatically: a bias gets the input's scale times the filter's,
16-bit types get 0.125, an output gets what the signature prescribes, and an option that becomes an
integer (a pad value) is quantized like the input. An operand that allows several types, such as a
filter that may be per-channel, is tested in each; `dtype=` fixes the output's type.

**NumPy arrays, `nnrt.Quantized` and `nnrt.Model` are used unchanged,** which restricts the case to
the variants that accept them. An int32 bias with a scale is a `Quantized` too. A variadic input is
a list of such values, and an omitted operand is left out.

Each NNAPI variant then runs in these forms: plain (the leading input is a model input and the
others are constants), relaxed, nchw (write the case in NHWC), weights_as_inputs and unknown_shapes.
"""

import importlib
import pkgutil
import runpy
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import nnrt
from nnrt.plugin import operations

from ..backends import describe
from ..case import Case
from ..expansion import expand
from ..written import CaseDef, real, wrap_real

__all__ = ["case", "real", "script_cases", "suite_cases"]

_definitions: dict[tuple[str, str], CaseDef] = {}


def case(
    operation: str,
    name: str,
    /,
    *,
    expect: Any = None,
    refused: str | None = None,
    only: str | None = None,
    tolerance: float = 0.0,
    steps: int | None = None,
    images: str | None = None,
    channel_axis: int = 0,
    **keywords: Any,
) -> None:
    """Adds a case to the suite. Exactly one of `expect` and `refused` is required.

    expect: The expected output, or a tuple of them. An entry may also be None to ignore the output,
        or a function that takes the raw output array and returns a failure message or None.
    refused: A substring of the expected error message. Use "timed out" for an infinite loop.
    only: The variants to keep, as in "float32 float16 quant8 quant8_signed int32 bool8".
    tolerance: An absolute tolerance for float outputs, where Android's (1e-5, or 0.005 in float16)
        is too tight. Indices and bools are always compared exactly.
    steps: The tolerance of quantized outputs, in quantization steps. The default is 1 for real
        expected values, and 0 for a `Quantized`.
    images: The inputs that the nchw form transposes, as in "scores deltas"; by default the leading
        input. Outputs of rank 4 are always transposed.
    channel_axis: The quantization axis of a per-channel operand.
    """
    if (expect is None) == (refused is None):
        raise nnrt.ModelError(f"the case {operation}/{name} needs one of expect= and refused=")
    if (operation, name) in _definitions:
        raise nnrt.ModelError(f"there is a case {operation}/{name} already")
    outputs = () if expect is None else expect if isinstance(expect, tuple) else (expect,)
    _definitions[operation, name] = CaseDef(
        operation=operation,
        name=name,
        keywords=keywords,
        expected=[wrap_real(output) for output in outputs],
        refusal=refused,
        only=None if only is None else only.split(),
        tolerance=tolerance,
        steps=steps,
        images=None if images is None else images.split(),
        channel_axis=channel_axis,
    )


def suite_cases(names: Collection[str] = ()) -> Iterator[Case]:
    """Yields the suite's cases in all variants and forms, for the named operations or for all."""
    return _expanded(definitions(), names)


def definitions() -> list[CaseDef]:
    """The suite's cases as they were written."""
    _import_case_modules()
    return list(_definitions.values())


def script_cases(path: Path, names: Collection[str] = ()) -> Iterator[Case]:
    """Like `suite_cases`, for the cases defined by a Python file. They do not join the suite."""
    _import_case_modules()
    suite = _definitions.copy()
    _definitions.clear()
    try:
        runpy.run_path(str(path))
        return _expanded(list(_definitions.values()), names)
    except (Exception, SystemExit) as error:
        raise nnrt.FileError(f"cannot run {path}: {describe(error)}") from error
    finally:
        _definitions.clear()
        _definitions.update(suite)


def _import_case_modules() -> None:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")


def _expanded(cases: list[CaseDef], names: Collection[str]) -> Iterator[Case]:
    registered = {operation.name: operation for operation in operations()}
    for case_def in cases:
        if names and case_def.operation not in names:
            continue
        if case_def.operation not in registered:
            raise nnrt.ModelError(
                f"the case {case_def.operation}/{case_def.name} names no operation"
            )
        yield from expand(case_def, registered[case_def.operation])
