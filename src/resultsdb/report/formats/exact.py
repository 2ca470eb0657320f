"""CSV and JSON: the formats for programs, in which nothing is rounded."""

import csv
import json
import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from types import SimpleNamespace

from resultsdb.tabular.formula_guard import guard_formula
from resultsdb.tabular.rows import Rows


def is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def exact_text(value: object) -> str:
    """Any value that a query can return, in full."""
    match value:
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case Decimal():
            return format(value, "f")
        case bytes() | bytearray() | memoryview():
            return "\\x" + value.hex()
        case list() | tuple() | dict():
            return _json_value(value)
        case _:
            return str(value)


def as_csv(rows: Rows) -> list[str]:
    records: list[str] = []
    # Written with CRLF and then trimmed, or a lone carriage return would go unquoted.
    csv.writer(SimpleNamespace(write=records.append)).writerows(
        map(_csv_field, row) for row in [rows.columns, *rows.rows]
    )
    return [record.removesuffix("\r\n") for record in records]


def as_json(rows: Rows) -> list[str]:
    """A list of objects, one a line."""
    if not rows.rows:
        return ["[]"]
    keys = [_json_string(name) for name in _distinct(rows.columns)]
    objects = [_json_object(keys, row) for row in rows.rows]
    return ["[", *(f"  {text}," for text in objects[:-1]), f"  {objects[-1]}", "]"]


def _csv_field(value: object) -> str:
    text = exact_text(value)
    return text if is_number(value) else guard_formula(text)


def _distinct(names: Sequence[str]) -> list[str]:
    """`a, a` as `a, a_2`: JSON readers keep one value a key."""
    keys: list[str] = []
    for name in names:
        key, copy = name, 1
        while key in keys or (copy > 1 and key in names):
            copy += 1
            key = f"{name}_{copy}"
        keys.append(key)
    return keys


def _json_value(value: object) -> str:
    match value:
        case None:
            return "null"
        case float() | Decimal() if not math.isfinite(value):
            # JSON has no such numbers. Python's float() and JavaScript's Number() read these.
            return f'"{json.dumps(float(value))}"'
        case int() | float() | Decimal():
            return exact_text(value)
        case list() | tuple():
            return "[" + ", ".join(map(_json_value, value)) + "]"
        case dict():
            return _json_object([_json_string(exact_text(key)) for key in value], value.values())
        case _:
            return _json_string(exact_text(value))


def _json_object(keys: Iterable[str], values: Iterable[object]) -> str:
    members = (f"{key}: {_json_value(value)}" for key, value in zip(keys, values, strict=True))
    return "{" + ", ".join(members) + "}"


def _json_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())
