"""What a reader makes of a file: a frame of text, whose index holds each row's line."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import are_numerals, clean_name, name_key
from resultsdb.ingest import limits
from resultsdb.ingest.labels import Codes, Floats, Mask, Rows
from resultsdb.ingest.read import numerals
from resultsdb.ingest.read.categoricals import Text, encoded, names_of, renamed, trimmed
from resultsdb.ingest.read.engine import EngineCells
from resultsdb.ingest.read.numerals import are_ordinary, is_failed, is_number
from resultsdb.ingest.vocabulary import TRUTHS, header_key
from resultsdb.tabular.formula_guard import unguard_formula

SAMPLE = 30
"""How many of its first rows show what a column holds."""
_ROWS_TO_NEXT_HEADER = 4
_FRACTION = re.compile(r"\.\d*[1-9]|\b0,\d|\d,(?!\d{3}\b)\d*[1-9]")
_TIME = re.compile(r"\d{4}-\d\d-\d\d|\d\d?:\d\d:\d\d|\d\d?/\d\d?/\d{4}")
_NO_NAME = re.compile(r"^\[|://|[0-9a-f]{24}|[0-9a-f]{8}-[0-9a-f]{4}-")


class Column:
    """A column's header, and what its first cells show. The table has its cells."""

    def __init__(self, position: int, name: str, first: str, sample: list[str]) -> None:
        self.position, self.name, self.key = position, name, header_key(name)
        self.first = first
        self.sample = sample
        """Some cells that are neither empty nor failed."""
        self.is_numeric = are_ordinary(sample) or 0 < len(sample) <= 2 * sum(map(is_number, sample))
        """Whether it is meant to hold numbers, though some cells may be wrong."""
        self.has_fractions = self.is_numeric and any(map(_FRACTION.search, sample))
        """No fold, count or id has them."""

    @property
    def title(self) -> str:
        return repr(self.name) if self.name else str(self.position + 1)

    @property
    def is_time(self) -> bool:
        return bool(self.sample) and all(map(_TIME.match, self.sample))

    @property
    def could_name(self) -> bool:
        """Whether it holds something other than times, lists, addresses and digests."""
        return not self.is_time and not all(map(_NO_NAME.search, self.sample))


class NoNumber(ResultsError):
    """A cell that should hold a number and does not."""

    def __init__(self, fault: ResultsError, column: Column, cell: str) -> None:
        super().__init__(str(fault))
        self.column, self.cell = column, cell


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    headers: Sequence[str]
    cells: pd.DataFrame
    """A column for each position: the file's own, and then those that were derived from them."""
    unit: str = "line"
    """What the file calls a row."""
    notes: Sequence[str] = ()
    says: Mapping[str, str] = field(default_factory=dict)
    """What the file states outside its columns, such as its `learner` or its `sheet`."""
    guarded: bool = False
    """Whether names may have the apostrophe that keeps spreadsheets from running them."""
    is_plain: bool = False
    """Whether the frame is one array of text, with nothing derived."""
    held: EngineCells | None = None
    """The cells of a large file, which stay outside the frame until a column is needed."""
    kept: Rows | None = None
    """Each row's position in `held`, once some rows have been dropped."""
    columns: Sequence[Column] = ()
    """As `described` gives them."""
    file_names: Sequence[str] = ()
    files: Codes | None = None
    """Each row's position in `file_names`, where the table was made of several files."""

    @property
    def size(self) -> int:
        return len(self.cells.index)

    @cached_property
    def by_key(self) -> dict[str, list[Column]]:
        by_key: dict[str, list[Column]] = {}
        for column in self.columns[: len(self.headers)]:
            by_key.setdefault(column.key, []).append(column)
        return by_key

    def is_derived(self, column: Column) -> bool:
        return column.position >= len(self.headers)

    # Making other tables

    def described(self) -> "Table":
        limits.check_width(self.name, len(self.headers))
        heads = list(zip(*self.rows(range(min(self.size, SAMPLE))), strict=True))
        columns = map(self._column, range(len(self.headers)), self.headers, heads)
        return replace(self, columns=list(columns))

    def without(self, dropped: Mask) -> "Table":
        files = None if self.files is None else self.files[~dropped]
        kept = np.flatnonzero(~dropped) if self.kept is None else self.kept[~dropped]
        return replace(self, cells=self.cells[~dropped], files=files, kept=kept)

    def adding(self, texts: Sequence[tuple[str, Text]]) -> "Table":
        """With these derived columns after its others."""
        start = len(self.columns)
        added = {at: text for at, (_, text) in enumerate(texts, start)}
        cells = pd.concat([self.cells, pd.DataFrame(added, self.cells.index)], axis=1)
        table = replace(self, cells=cells, is_plain=False)
        columns = [
            table._column(at, name, text[:SAMPLE].tolist())
            for at, (name, text) in enumerate(texts, start)
        ]
        return replace(table, columns=[*self.columns, *columns])

    def replacing(self, column: Column, text: Text) -> "Table":
        cells = self.cells.copy(deep=False)
        cells[column.position] = text
        return replace(self, cells=cells, is_plain=False)

    def _column(self, position: int, name: str, head: Sequence[str]) -> Column:
        sample = (
            list(head) if are_ordinary(head) else [cell for cell in head if not is_failed(cell)]
        )
        if not sample and self.size > SAMPLE:
            sample = [
                cell for cell in names_of(self._text(position))[:SAMPLE] if not is_failed(cell)
            ]
        return Column(position, name, head[0].strip(), sample)

    # Cells

    def rows(self, rows: Sequence[int]) -> list[Sequence[str]]:
        """The file's own cells in a few rows."""
        if self.held:
            return self.held.rows(rows if self.kept is None else self.kept[rows].tolist())
        if self.is_plain:
            return list(self.cells.to_numpy()[rows].tolist())
        few = self.cells.iloc[list(rows), : len(self.headers)]
        return list(zip(*(spelled_out(cells) for _, cells in few.items()), strict=True))

    def text(self, column: Column) -> Text:
        """Every cell as typed, with names in order of first use."""
        return self._text(column.position)

    def distinct(self, column: Column) -> list[str]:
        if self.is_plain:
            return list(dict.fromkeys(self.cells.to_numpy()[:, column.position].tolist()))
        return names_of(self.text(column))

    @cached_property
    def _fetched(self) -> dict[object, Any]:
        return {}

    def _text(self, position: int) -> Text:
        if position not in self._fetched:
            if self.held and position not in self.cells.columns:
                text = self.held.text(position)
                text = text if self.kept is None else trimmed(text[self.kept])
            else:
                text = trimmed(as_text(self.cells[position]))
            self._fetched[position] = text
        fetched: Text = self._fetched[position]
        return fetched

    # Names

    def as_typed(self, cell: str) -> str:
        return unguard_formula(cell) if self.guarded else cell

    def spelled(self, cell: str) -> str:
        return clean_name(self.as_typed(cell))

    def names(
        self, column: Column, needed: str | None = None, clean: Callable[[str], str] = str
    ) -> Text:
        """A column as stored names. `needed` says what an empty cell lacks."""
        text = self.text(column)
        typed = names_of(text)
        if column.name in typed:
            self._refuse_header_at(self.first_row(column, column.name))
        if are_numerals(typed) and not limits.name_problem(max(typed, key=len)):
            return text
        names = [clean(self.spelled(cell)) for cell in typed]
        for cell, name in zip(typed, names, strict=True):
            if not name and needed:
                problem = f"the {needed} is empty. Fill it in, or remove the row."
                raise self.fault(self.first_row(column, cell), column, problem)
            if unfit := limits.name_problem(name):
                raise self.fault(self.first_row(column, cell), column, unfit)
        return renamed(text, names)

    def checked(self, text: Text) -> Text:
        """Names that were put together must fit the limits too."""
        if problem := next(filter(None, map(limits.name_problem, names_of(text))), None):
            raise ResultsError(f"{self.name}: {problem}")
        return text

    # Numbers

    def numbers(self, column: Column, decimal: str | None = None) -> Floats:
        """A column as scores, NaN where one failed. Nobody may change them."""
        if (column, decimal) not in self._fetched:
            self._fetched[column, decimal] = self._numbers(column, decimal)
        values: Floats = self._fetched[column, decimal]
        return values

    def _numbers(self, column: Column, decimal: str | None) -> Floats:
        mark = "," if "," in self._marks(column, decimal) else "."
        if self.held and column.position not in self.cells.columns:
            values = self.held.numbers(column.position, mark)
            if values is not None:
                return values if self.kept is None else values[self.kept]
        else:
            cells = self.cells[column.position]
            if cells.dtype.kind in "iuf":
                return cells.to_numpy(np.float64, na_value=np.nan)
            if cells.dtype == object:
                return self._parsed(column, cells.tolist(), decimal)
        text = self.text(column)
        return np.asarray(self._parsed(column, names_of(text), decimal)[text.codes])

    def _parsed(self, column: Column, cells: list[str], decimal: str | None) -> Floats:
        marks = self._marks(column, decimal)
        values = numerals.plain_floats(cells, "," if "," in marks else ".")
        odd = [cells[row] for row in np.flatnonzero(np.isnan(values)).tolist()]
        if not odd:
            return values
        late = self._marks(column, decimal, odd)
        if "," in late - marks:
            values = numerals.plain_floats(cells, ",")
        rows = np.flatnonzero(np.isnan(values)).tolist()
        truths = {
            word: str(int(truth)) for word, truth in TRUTHS.items() if len(rows) == len(cells)
        }
        parsed = {}
        for cell in dict.fromkeys(cells[row] for row in rows):
            mark = min(marks) if decimal else numerals.mark_for(cell, marks | late)
            try:
                parsed[cell] = numerals.parse_number(truths.get(cell.strip().lower(), cell), mark)
            except ValueError as error:
                problem = _number_problem(cell, error)
                fault = self.fault(self.first_row(column, cell), column, problem)
                raise NoNumber(fault, column, cell) from None
        values[rows] = [parsed[cells[row]] for row in rows]
        return values

    def _marks(self, column: Column, decimal: str | None, more: Sequence[str] = ()) -> set[str]:
        """The decimal marks that the column shows, or failing that, the rest of the table."""
        if decimal:
            return {"," if decimal == "comma" else "."}
        cells = [*column.sample, *more]
        if not numerals.may_be_grouped(cells):
            return set()
        others = (cell for other in self.columns for cell in other.sample)
        return numerals.decimal_marks(cells) or numerals.decimal_marks(others)

    # Saying where

    def first_row(self, column: Column, cell: str) -> int:
        text = self.text(column)
        return int(np.argmax(text.codes == names_of(text).index(cell)))

    def place(self, row: int) -> str:
        name = self.name if self.files is None else self.file_names[self.files[row]]
        return f"{name}, {self.unit} {self.cells.index[row]}"

    def fault(self, row: int, column: Column, problem: str) -> ResultsError:
        """The error for a bad cell, unless the cause is a second table."""
        for near in range(row, min(row + _ROWS_TO_NEXT_HEADER, self.size)):
            self._refuse_header_at(near)
        return ResultsError(f"{self.place(row)}, column {column.title}: {problem}")

    def _refuse_header_at(self, row: int) -> None:
        header = set(map(name_key, self.headers)) - {""}
        repeated = {name_key(cell) for cell in self.rows([row])[0] if not is_number(cell)} & header
        if len(repeated) >= 2 and 2 * len(repeated) >= len(header):
            raise stacked_tables(self.place(row))


def plain_table(name: str, headers: Sequence[str], grid: Any, lines: Any, unit: str) -> Table:
    """`grid` is an array of text, with a row for each line."""
    return Table(name, headers, _plain_frame(grid, lines), unit, is_plain=True)


def held_table(
    name: str, headers: Sequence[str], cells: EngineCells, lines: Any, unit: str
) -> Table:
    return Table(name, headers, pd.DataFrame(index=lines), unit, held=cells)


def joined(tables: Sequence[Table]) -> Table:
    """Plain tables with one header, end to end."""
    grid = np.concatenate([table.cells.to_numpy() for table in tables])
    lines = np.concatenate([table.cells.index.to_numpy() for table in tables])
    files = np.repeat(np.arange(len(tables), dtype=np.int32), [table.size for table in tables])
    names = [table.name for table in tables]
    return replace(tables[0], cells=_plain_frame(grid, lines), files=files, file_names=names)


def _plain_frame(grid: Any, lines: Any) -> pd.DataFrame:
    return pd.DataFrame(grid, np.asarray(lines, np.int64), dtype=object, copy=False)


def as_text(cells: "pd.Series[Any]") -> Text:
    if isinstance(cells.array, pd.Categorical):
        return cells.array
    if cells.dtype == object:
        return encoded(cells.tolist())
    codes, values = pd.factorize(cells, use_na_sentinel=False)
    return encoded(spelled_out(pd.Series(values)))[codes]


def spelled_out(cells: "pd.Series[Any]") -> list[str]:
    values = zip(cells.tolist(), cells.isna().tolist(), strict=True)
    return ["" if is_gap else str(value) for value, is_gap in values]


def stacked_tables(place: str) -> ResultsError:
    return ResultsError(
        f"{place}: a second header, so several tables are stacked here. Save each table as its "
        "own file, or make them one table with a column that tells them apart."
    )


def _number_problem(cell: str, error: ValueError) -> str:
    if isinstance(error, numerals.UnclearNumber):
        return (
            f"the mark in {cell!r} may be decimal or may separate thousands. "
            "Pass --decimal point or --decimal comma."
        )
    return f"{cell[:60]!r} is not a number. Correct it, or leave it empty if the run failed."
