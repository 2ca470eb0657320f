"""A column of cells, whatever holds it."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from resultsdb.ingest.batch import Labels
from resultsdb.ingest.cells.labels import Floats, Rows, encode, take
from resultsdb.ingest.cells.numerals import are_ordinary, is_failed, is_number

_SAMPLE = 30
_FRACTION = re.compile(r"\.\d*[1-9]|\b0,\d|\d,(?!\d{3}\b)\d*[1-9]")
_TIME = re.compile(r"\d{4}-\d\d-\d\d|\d\d?:\d\d:\d\d|\d\d?/\d\d?/\d{4}")
_NO_NAME = re.compile(r"^\[|://|[0-9a-f]{24}|[0-9a-f]{8}-[0-9a-f]{4}-")


class Column(ABC):
    is_derived = False
    """Whether a detector added it to the file's own."""

    def __init__(self, name: str) -> None:
        self.name = name

    @abstractmethod
    def cells(self, start: int, stop: int) -> Sequence[str]:
        """A few cells as typed; a gap is empty."""

    @abstractmethod
    def text(self) -> Labels:
        """Every cell as typed, with names in order of first use."""

    @abstractmethod
    def floats(self, mark: str) -> tuple[Floats, Labels]:
        """Cells that are plain numbers with this decimal mark, else NaN; and the NaNs' text."""

    @cached_property
    def sample(self) -> list[str]:
        """Some cells that are neither empty nor failed."""
        first = list(self.cells(0, _SAMPLE))
        filled = first if are_ordinary(first) else [cell for cell in first if not is_failed(cell)]
        return filled or [cell for cell in self.text().names[:_SAMPLE] if not is_failed(cell)]

    @cached_property
    def is_numeric(self) -> bool:
        """Whether it is meant to hold numbers, though some cells may be wrong."""
        cells = self.sample
        return are_ordinary(cells) or 0 < len(cells) <= 2 * sum(map(is_number, cells))

    @cached_property
    def has_fractions(self) -> bool:
        """Whether it holds numbers that are not whole, which no fold, count or id is."""
        return any(map(_FRACTION.search, self.sample)) and self.is_numeric

    @property
    def is_time(self) -> bool:
        return bool(self.sample) and all(map(_TIME.match, self.sample))

    @property
    def could_name(self) -> bool:
        """Whether it holds something other than times, lists, addresses and digests."""
        return not self.is_time and not all(map(_NO_NAME.search, self.sample))


class ListColumn(Column):
    def __init__(self, name: str, cells: Sequence[str]) -> None:
        super().__init__(name)
        self._cells = cells
        self._text: Labels | None = None

    def cells(self, start: int, stop: int) -> Sequence[str]:
        return self._cells[start:stop]

    def text(self) -> Labels:
        self._text = self._text or encode(self._cells)
        return self._text

    def floats(self, mark: str) -> tuple[Floats, Labels]:
        values = plain_floats(self._cells, mark)
        return values, encode(self._cells[row] for row in np.flatnonzero(np.isnan(values)).tolist())


class PickedColumn(Column):
    """Some rows of another column."""

    def __init__(self, whole: Column, rows: Rows) -> None:
        super().__init__(whole.name)
        self._whole, self._rows = whole, rows
        self.is_derived = whole.is_derived
        self._text: Labels | None = None

    def cells(self, start: int, stop: int) -> Sequence[str]:
        rows: list[int] = self._rows[start:stop].tolist()
        span = self._whole.cells(rows[0], rows[-1] + 1) if rows else []
        return [span[row - rows[0]] for row in rows]

    def text(self) -> Labels:
        self._text = self._text or take(self._whole.text(), self._rows)
        return self._text

    def floats(self, mark: str) -> tuple[Floats, Labels]:
        values, odd = self._whole.floats(mark)
        is_odd = np.isnan(values)
        among_odd = np.cumsum(is_odd)[self._rows[is_odd[self._rows]]] - 1
        return values[self._rows], take(odd, among_odd)


class DerivedColumn(Column):
    """Names that were worked out from other cells."""

    def __init__(self, name: str, labels: Labels, is_own: bool = False) -> None:
        super().__init__(name)
        self._labels, self.is_derived = labels, not is_own

    def cells(self, start: int, stop: int) -> Sequence[str]:
        return [self._labels.names[code] for code in self._labels.codes[start:stop].tolist()]

    def text(self) -> Labels:
        return self._labels

    def floats(self, mark: str) -> tuple[Floats, Labels]:
        values = plain_floats(self._labels.names, mark)[self._labels.codes]
        return values, take(self._labels, np.isnan(values))


class NumberColumn(Column):
    """Numbers that a reader has already parsed. NaN is a gap."""

    def __init__(self, name: str, values: Floats) -> None:
        super().__init__(name)
        self._values = values

    def cells(self, start: int, stop: int) -> Sequence[str]:
        return [
            "" if math.isnan(each) else repr(each) for each in self._values[start:stop].tolist()
        ]

    def text(self) -> Labels:
        return encode(self.cells(0, len(self._values)))

    def floats(self, mark: str) -> tuple[Floats, Labels]:
        gaps = np.zeros(np.count_nonzero(np.isnan(self._values)), np.int32)
        return self._values.copy(), Labels([""] if len(gaps) else [], gaps)


def plain_floats(cells: Sequence[str], mark: str) -> Floats:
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
