"""Numbers as people write them: `91.2%`, `0,91`, `**0.91 ± 0.02**`, `68.4(7.1)`, `3 [2, 4]`."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np

from resultsdb.ingest.labels import Floats

_ORDINARY = re.compile(r"-?[0-9]{1,99}(?:\.[0-9]*)?")
FAILED = re.compile(
    r"|[-–—−?.]+|[-+]?nan|#?n/?a|n\.a\.?|<na>|nat|none|null|nil|missing|\\n|fail(ed|ure)?|error"
    r"|crash(ed)?|time[ -]?out|timed out|oom|oot|dnf|#(div/0!|value!|num!|null!)"
    r"|(n/a|failed|timeout|oom) \([^\d()]*\)",
    re.I,
)
_EMPHASIS = re.compile(
    r"\\(?:text|math)(?:bf|it|rm)|\\(?:underline|emph|bf)|</?(?:b|i|u|em|strong|ins)>"
    r"|[*`{}$†‡•◦↑↓\u200b\ufeff]|^[_']+|_+$|\\(?=%)"
)
_WRAPPED = re.compile(r"(?:tensor|np\.float\d+|\d+ ?/ ?\d+ *(?=.*%))\(([^,()]+)(?:, \w+=[^()]*)?\)")
_DIGITS = r"(?:\d[\d.,'’ ]*|[.,]\d+)(?:e[-+]?\d+)?"
_MEAN = rf"[-+]?(?:{_DIGITS}|inf(?:inity)?|nan)"
_SPREAD = rf"(?:{_DIGITS}|inf|nan) *%?"
_PLUS_MINUS = r"(?:±|\+/?-|\\pm|&plusmn;|\+)"
_ASIDE = rf"\( *(?:(?:{_PLUS_MINUS}|-)? *{_SPREAD}|\d+ ?/ ?\d+|none|n/?a|ref\.?|-) *\)"
_INTERVAL = rf"[\[(] *{_MEAN} *%? *(?:[,;-]+|to) *{_MEAN} *%? *[\])]"
_NUMBER = re.compile(
    rf"(?P<mean>{_MEAN}) *(?P<percent>%)? *"
    rf"(?:{_PLUS_MINUS} *(?P<spread>{_SPREAD})|{_ASIDE}|{_INTERVAL})?(?: +v| *\(n ?= ?\d+\))?",
    re.I,
)
_TO_ASCII = str.maketrans(
    {"−": "-", "–": "-", "∞": "inf", "\xa0": " ", "\u202f": " ", "\u2009": " "}
)
_TO_ASCII |= {wide: chr(wide - 0xFEE0) for wide in range(0xFF01, 0xFF5F)}  # full-width forms
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?P<mark>[.,'’ ])\d{3}(?:(?P=mark)\d{3})*")
_UNCLEAR = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_ORDINARY_LINES = re.compile(rf"{_ORDINARY.pattern}(?:\n{_ORDINARY.pattern})*+")
_UNCLEAR_LINE = re.compile(rf"^{_UNCLEAR.pattern}$", re.M)


class UnclearNumber(ValueError):
    """`1,234`, where nothing says whether the mark is decimal."""


def is_failed(cell: str) -> bool:
    return not _ORDINARY.fullmatch(cell) and _kind(cell) == "failed"


def is_number(cell: str) -> bool:
    return bool(_ORDINARY.fullmatch(cell)) or _kind(cell) == "number"


def is_result(cell: str) -> bool:
    """A number, or what stands for a failed one."""
    return is_number(cell) or is_failed(cell)


@lru_cache(maxsize=4096)  # names come again and again
def _kind(cell: str) -> str:
    if FAILED.fullmatch(_plain(cell)):
        return "failed"
    try:
        return "text" if math.isnan(parse_number(cell, ".")) else "number"
    except ValueError:
        return "text"


def are_ordinary(cells: Sequence[str]) -> bool:
    """Whether all are plain numbers, found in one go."""
    text = "\n".join(cells)
    return text.count("\n") < len(cells) and bool(_ORDINARY_LINES.fullmatch(text))


def may_be_grouped(cells: Iterable[str]) -> bool:
    """Whether the decimal mark could matter to any of these cells."""
    text = "\n".join(cells)
    return "," in text or bool(_UNCLEAR_LINE.search(text))


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that some cell uses in a way that can only be decimal."""
    matches = (_NUMBER.fullmatch(_plain(cell)) for cell in cells if "," in cell or "." in cell)
    means = (match["mean"].strip() for match in matches if match)
    return {_last_mark(mean) for mean in means if not _GROUPED.fullmatch(mean)} - {""}


def parse_number(cell: str, mark: str | None) -> float:
    """The score in a cell, NaN if it failed. `mark` is the decimal mark, where that is known."""
    text = _plain(cell)
    if FAILED.fullmatch(text):
        return math.nan
    match = _NUMBER.fullmatch(text)
    if not match:
        raise ValueError(cell)
    digits, _, exponent = match["mean"].strip().lower().partition("e")
    if digits[-1].isalpha():
        return float(digits)
    is_percent = match["percent"] or (match["spread"] or "").endswith("%")
    # Moving the exponent, unlike dividing, makes 91.2% the very same float as 0.912.
    return float(f"{_with_point(digits, mark)}e{int(exponent or 0) - (2 if is_percent else 0)}")


def mark_for(cell: str, marks: set[str]) -> str | None:
    """Among decimal commas `1.234` stays unclear: it may as well have been typed with a point."""
    if not marks:
        return None if "," in cell else "."
    if marks == {","} and "." not in cell:
        return ","
    return "." if marks == {"."} else None


def plain_floats(cells: Sequence[str], mark: str = ".") -> Floats:
    """The cells that are plain numbers with this decimal mark, and NaN for the rest."""
    if mark == ",":
        cells = ["" if "." in cell else cell.replace(",", ".") for cell in cells]
    with suppress(ValueError):
        if "_" not in "".join(cells):  # Python reads 1_0 as 10
            return np.array(cells, np.float64)
    return np.array([_plain_float(cell) for cell in cells], np.float64)


def _plain_float(cell: str) -> float:
    try:
        return math.nan if "_" in cell else float(cell)
    except ValueError:
        return math.nan


def _with_point(digits: str, mark: str | None) -> str:
    last = _last_mark(digits)
    if _UNCLEAR.fullmatch(digits):
        if mark is None:
            raise UnclearNumber(digits)
        return digits.replace(last, "." if last == mark else "")
    has_fraction = last and not _GROUPED.fullmatch(digits)
    whole, _, fraction = digits.rpartition(last) if has_fraction else (digits, "", "")
    if grouped := _GROUPED.fullmatch(whole):
        whole = whole.replace(grouped["mark"], "")
    return f"{whole}.{fraction}"


def _last_mark(digits: str) -> str:
    position = max(digits.rfind("."), digits.rfind(","))
    return digits[position] if position >= 0 else ""


def _plain(cell: str) -> str:
    text = cell.strip()
    if len(text) > 200:  # no number is this long, and the patterns are not linear
        return "text"
    text = _EMPHASIS.sub("", text.translate(_TO_ASCII)).strip()
    return wrapped[1] if (wrapped := _WRAPPED.fullmatch(text)) else text
