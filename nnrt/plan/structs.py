"""Packs a kernel's argument struct by field name, by parsing the struct's C declaration."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ..ir.call import Tensor
from ..tensor.symbolic import Dim, Integer
from ..tensor.views import View

_FORMATS = {
    "int8_t": "b",
    "uint8_t": "B",
    "int16_t": "h",
    "uint16_t": "H",
    "int32_t": "i",
    "uint32_t": "I",
    "int64_t": "q",
    "uint64_t": "Q",
    "float": "f",
    "double": "d",
}


class Pointer(NamedTuple):
    """A pointer field of an argument struct: its byte offset, and the view that it addresses."""

    field: int
    view: View
    is_written: bool


class Patch(NamedTuple):
    """A field of an argument struct that a plan sets anew for each shape."""

    field: int
    bytes: int
    value: Integer
    is_float: bool


class _Field(NamedTuple):
    name: str
    offset: int
    type: str
    length: int | None  # None unless the field is an array.
    is_pointer: bool
    is_const: bool
    nested: StructLayout | None


class StructLayout:
    """The field offsets of a C struct. `structs` has the declarations of nested ones, by name."""

    def __init__(self, declaration: str, structs: Mapping[str, str]) -> None:
        self._fields: list[_Field] = []
        self._scalars: list[_Field] = []  # Every number in the struct, nested ones included.
        self.alignment = 1
        end = 0
        for const, type, declarators in re.findall(r"(const )?(\w+)([^;]+);", declaration):
            for star, name, count in re.findall(r"(\*?)\s*(\w+)(?:\[(\d+)\])?", declarators):
                nested = None
                if star or type in _FORMATS:
                    size = alignment = struct.calcsize("P" if star else _FORMATS[type])
                elif type in structs:
                    nested = StructLayout(structs[type], structs)
                    size, alignment = nested.size, nested.alignment
                else:
                    raise TypeError(f"a kernel's arguments cannot hold {name}, of type {type}")
                offset, length = _round_up(end, alignment), int(count) if count else None
                field = _Field(name, offset, type, length, bool(star), bool(const), nested)
                self._fields.append(field)
                end = offset + size * (length or 1)
                if nested:
                    self._scalars += [
                        x._replace(offset=at + x.offset)
                        for at in range(offset, end, size)
                        for x in nested._scalars
                    ]
                elif not star:
                    self._scalars += [field._replace(offset=at) for at in range(offset, end, size)]
                self.alignment = max(self.alignment, alignment)
        self.size: int = _round_up(end, self.alignment)
        self._names = {field.name for field in self._fields}
        format, end = "=", 0
        for scalar in self._scalars:
            format += f"{scalar.offset - end}x{_FORMATS[scalar.type]}"
            end = scalar.offset + struct.calcsize(_FORMATS[scalar.type])
        self._struct = struct.Struct(f"{format}{self.size - end}x")

    def pack(self, values: Mapping[str, Any]) -> tuple[bytes, list[Pointer], list[Patch]]:
        """Returns the example's struct with null pointers, and the fields that a plan fills in."""
        numbers: list[Any] = []
        pointers: list[Pointer] = []
        patches = []
        self._flatten(values, 0, numbers, pointers)
        if Dim in map(type, numbers):
            for at, number in enumerate(numbers):
                if type(number) is Dim and (patch := _patch(self._scalars[at], number)):
                    patches.append(patch)
                    numbers[at] = number.example
        try:
            return self._struct.pack(*numbers), pointers, patches
        except struct.error:
            field, number = next(x for x in zip(self._scalars, numbers, strict=True) if _misfit(*x))
            raise TypeError(f"{field.name} is {field.type}, and cannot hold {number}") from None

    def pointers(self, values: Mapping[str, Any]) -> list[Pointer]:
        """The pointers among `values`, in the order of their fields."""
        self._flatten(values, 0, [], pointers := list[Pointer]())
        return pointers

    def _flatten(
        self, values: Any, start: int, numbers: list[Any], pointers: list[Pointer]
    ) -> None:
        if isinstance(values, tuple):
            values = values._asdict()  # type: ignore[attr-defined]
        if values.keys() != self._names:
            raise TypeError(f"the kernel takes {sorted(self._names)}, but got {sorted(values)}")
        for name, offset, type, length, is_pointer, is_const, nested in self._fields:
            value = values[name]
            if is_pointer:
                if value is not None:
                    view = value.view if isinstance(value, Tensor) else value
                    if type != "void" and view.dtype != _FORMATS[type]:
                        raise TypeError(f"{name} points at {type}, but got {view.dtype}")
                    pointers.append(Pointer(start + offset, view, not is_const))
            elif length is None and nested:
                nested._flatten(value, start + offset, numbers, pointers)
            elif length is None:
                numbers.append(value)
            elif len(value) > length:
                raise TypeError(f"{name} holds {length} items, but got {len(value)}")
            elif nested:
                for index, item in enumerate(value):
                    nested._flatten(item, start + offset + index * nested.size, numbers, pointers)
                numbers += [0] * ((length - len(value)) * len(nested._scalars))
            else:
                numbers += (*value, *[0] * (length - len(value)))


def map_arguments(value: Any, function: Callable[[Any], Any]) -> Any:
    """Applies `function` to each Dim and View in a launch's arguments. Tensors become Views."""
    if type(value) in (int, float, bool):
        return value
    if isinstance(value, Tensor):
        return function(value.view)
    if type(value) is Dim or isinstance(value, View):
        return function(value)
    if isinstance(value, Mapping):
        return {name: map_arguments(part, function) for name, part in value.items()}
    if isinstance(value, tuple | list):
        parts = [map_arguments(part, function) for part in value]
        return getattr(type(value), "_make", tuple)(parts)
    return value


def _patch(field: _Field, dim: Dim) -> Patch | None:
    """Guards that `dim` fits a field. None if it does not, or is a constant by now."""
    code = _FORMATS[field.type]
    size = struct.calcsize(code)
    low = 0 if code.isupper() else -(1 << 8 * size - 1)
    is_patched = dim.low != dim.high and (code in "fd" or low <= dim < low + 256**size)
    return Patch(field.offset, size, dim, code in "fd") if is_patched else None


def _misfit(field: _Field, number: Any) -> bool:
    try:
        struct.pack(f"={_FORMATS[field.type]}", number)
    except struct.error:
        return True
    return False


def _round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple
