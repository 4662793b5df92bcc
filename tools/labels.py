"""Label files, and which of their names belongs to which class."""

import ast
import csv
import io
import itertools
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import nnrt

_NUMBERED = re.compile(r"([0-9]{1,9})(?:\s*[:;,=]\s*|[.)]?\s+)(\S.*)")
_NUMBER_COLUMNS = ("index", "id", "class_id", "number", "class", "label", "")
_NAME_COLUMNS = ("display_name", "name", "class_name", "label", "class")
_MAX_LITERAL_BYTES = 1 << 23


def read_labels(path: Path) -> list[str]:
    """Reads a UTF-8 label file. See `parse_labels`."""
    try:
        return parse_labels(path.read_bytes(), str(path))
    except OSError as error:
        raise nnrt.FileError(f"cannot read {path}: {error.strerror}") from None


def parse_labels(data: bytes, name: str) -> list[str]:
    """The lines of a label file, which an error calls `name`. A line may start with its class.

    A list or a dict, in JSON or Python, and a CSV table that numbers its rows become such lines.
    """
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise nnrt.FileError(f"{name} must be UTF-8 text, but {error}") from None
    if text.lstrip()[:1] in ("[", "{") and len(data) <= _MAX_LITERAL_BYTES:
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return _lines_of(parse(text.strip()))
    lines = [line.strip() for line in text.rstrip().split("\n")]
    with suppress(csv.Error):
        return _table_lines(lines) or lines
    return lines


def _table_lines(lines: Sequence[str]) -> list[str]:
    """The rows of a table whose header names a column of numbers and one of names, or nothing."""
    for (at, line), delimiter in itertools.product(enumerate(lines[:10]), ",;\t"):
        header = [
            cell.strip().lower() for cell in next(csv.reader([line], delimiter=delimiter), [])
        ]
        number = next((header.index(each) for each in _NUMBER_COLUMNS if each in header), None)
        name = next((header.index(each) for each in _NAME_COLUMNS if each in header), None)
        if number is None or name is None or number == name:
            continue
        rows = csv.reader(lines[at + 1 :], delimiter=delimiter)
        cells = [
            (row[number].strip(), row[name].strip()) for row in rows if row[max(number, name) :]
        ]
        pairs = [(key.removesuffix(".0"), label) for key, label in cells]
        return [f"{key} {label or key}" for key, label in pairs if key.isdecimal()]
    return []


def _lines_of(value: Any) -> list[str]:
    def name(entry: Any) -> str:  # Keras's files have [synset, name].
        return str(entry[-1] if isinstance(entry, list) and entry else entry)

    if not isinstance(value, dict):
        return [name(entry) for entry in value]
    value = dict(value.get("id2label", value))  # A Hugging Face config.json.
    if all(isinstance(entry, int) for entry in value.values()):
        return [f"{number} {label}" for label, number in value.items()]
    return [f"{int(number)} {name(entry)}" for number, entry in value.items()]


def class_names(labels: Sequence[str], classes: int | None = None) -> dict[int, str]:
    """Maps class numbers to names, for an output with scores for this many `classes`, if known.

    Raises InputError if the labels do not fit that count.
    """
    filled = [label for label in labels if label]
    matches = [_NUMBERED.fullmatch(label) for label in filled]
    numbered = {int(match[1]): match[2] for match in matches if match}
    if filled and len(numbered) == len(filled):
        if classes is None or max(numbered) == classes - 1:
            return numbered
        # Numbers from 1, or with a background class. Others are part of the names: "20 euro".
        if max(numbered) - min(numbered) == len(numbered) - 1 and min(numbered) <= 1:
            labels = filled = [numbered[number] for number in sorted(numbered)]
    for names in (labels, filled):
        if classes in (None, len(names)):
            return dict(enumerate(names))
        # ImageNet label files often start with a background class that the model lacks.
        if len(names) - 1 == classes and names[0].strip("_").lower() == "background":
            return dict(enumerate(names[1:]))
    raise nnrt.InputError(
        f"there are {len(labels)} labels, but the output has {classes} classes; "
        f"the first is {''.join(labels[:1])[:40]!r}"
    )
