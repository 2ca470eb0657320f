"""Columns as people read them: rounded alike, and one printable line a value."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from resultsdb.report.formats.escaping import single_lines
from resultsdb.report.formats.exact import exact_text, is_number
from resultsdb.tabular.rows import Rows

_P_VALUE_COLUMNS = ("p", "p_value", "p_adjusted")
_TWO_DECIMAL_ENDINGS = ("_pct", "mean_rank")
_SIGNIFICANT_DIGITS = 4
_MOST_DECIMALS = 6
# Magnitudes outside these bounds are written in scientific notation.
_SMALLEST_PLAIN, _LARGEST_PLAIN = 1e-4, 1e12


class TextColumn(NamedTuple):
    name: str
    cells: Sequence[str]
    is_numeric: bool


def rounded_columns(rows: Rows) -> list[TextColumn]:
    return [
        rounded_column(name, [row[index] for row in rows.rows])
        for index, name in enumerate(single_lines(rows.columns))
    ]


def rounded_column(name: str, values: Sequence[Any]) -> TextColumn:
    present = [value for value in values if value is not None]
    floats = [value for value in present if isinstance(value, float)]
    write: Callable[[float], str]
    if name in _P_VALUE_COLUMNS:
        write = _p_value
    elif name.endswith(_TWO_DECIMAL_ENDINGS):
        write = "{:z.2f}".format
    else:
        write = partial(_rounded, decimals=_decimals(floats))
    cells = [write(value) if isinstance(value, float) else exact_text(value) for value in values]
    return TextColumn(name, single_lines(cells), bool(present) and all(map(is_number, present)))


def _p_value(p: float) -> str:
    if p == 0:  # No test gives 0: the value was too small for a float.
        return "<1e-300"
    return f"{p:.1e}" if abs(p) < 0.001 else f"{p:.4f}"


def _is_plain(value: float) -> bool:
    return _SMALLEST_PLAIN <= abs(value) < _LARGEST_PLAIN


def _decimals(values: Sequence[float]) -> int:
    """Enough for the smallest value's leading digits, but no column of trailing zeros."""
    magnitudes = {abs(value) for value in values if _is_plain(value)}
    if not magnitudes:
        return 0
    wanted = _SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(min(magnitudes)))
    most = min(max(wanted, 2), _MOST_DECIMALS)
    for decimals in range(most):
        if all(round(value, decimals) == value for value in magnitudes):
            return decimals
    return most


def _rounded(value: float, decimals: int) -> str:
    if value == 0 or _is_plain(value):
        return f"{value:z.{decimals}f}"
    return f"{value:.{_SIGNIFICANT_DIGITS - 1}e}"
