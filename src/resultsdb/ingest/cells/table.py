"""What a reader makes of a file: named columns of text that know where their rows came from."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import are_numerals, clean_name, name_key
from resultsdb.ingest.batch import Labels
from resultsdb.ingest.cells import limits
from resultsdb.ingest.cells.columns import Column, PickedColumn, plain_floats
from resultsdb.ingest.cells.labels import Floats, Mask, Rows, constant, first_row, renamed
from resultsdb.ingest.cells.numerals import (
    UnclearNumber,
    decimal_marks,
    is_number,
    may_be_grouped,
    parse_number,
)
from resultsdb.ingest.vocabulary import header_key
from resultsdb.tabular.formula_guard import unguard_formula

_ROWS_TO_NEXT_HEADER = 4
_LOOKED_AT = 30
_TRUTHS = {"true": "1", "false": "0", "yes": "1", "no": "0"}


@dataclass
class Table:
    name: str
    columns: Sequence[Column]
    size: int
    locate: Callable[[int], str]
    """Where a row of the file is, as `line 12`."""
    notes: list[str] = field(default_factory=list)
    says: Mapping[str, str] = field(default_factory=dict)
    """What the file states outside its columns, such as its `learner` or its `sheet`."""
    guarded: bool = False
    """Whether names may have the apostrophe that keeps spreadsheets from running them."""
    kept: Rows | None = None
    """The rows of the file that are left, when some were dropped."""

    def __post_init__(self) -> None:
        check_width(self.name, len(self.columns))

    @cached_property
    def by_key(self) -> dict[str, list[Column]]:
        """The columns by their `header_key`."""
        found: dict[str, list[Column]] = {}
        for column in self.columns:
            found.setdefault(header_key(column.name), []).append(column)
        return found

    def without(self, dropped: Mask) -> "Table":
        rows = np.flatnonzero(~dropped)
        return replace(
            self,
            columns=[PickedColumn(column, rows) for column in self.columns],
            size=len(rows),
            kept=rows if self.kept is None else self.kept[rows],
        )

    def row(self, row: int) -> list[str]:
        return [column.cells(row, row + 1)[0] for column in self.columns]

    def place(self, row: int) -> str:
        return f"{self.name}, {self.locate(row if self.kept is None else int(self.kept[row]))}"

    def fault(self, row: int, column: Column, problem: str) -> ResultsError:
        """The error for a bad cell, unless the cause is a second table."""
        for near in range(row, min(row + _ROWS_TO_NEXT_HEADER, self.size)):
            self._refuse_header_at(near)
        return ResultsError(f"{self.place(row)}, column {self.title(column)}: {problem}")

    def title(self, column: Column) -> str:
        return repr(column.name) if column.name else str(self.columns.index(column) + 1)

    def spelled(self, text: str) -> str:
        return clean_name(self.as_typed(text))

    def as_typed(self, text: str) -> str:
        return unguard_formula(text) if self.guarded else text

    def names(
        self, column: Column, needed: str | None = None, clean: Callable[[str], str] | None = None
    ) -> Labels:
        """A column as stored names. `needed` says what an empty cell lacks."""
        text = column.text()
        if column.name in text.names:
            self._refuse_header_at(first_row(text, column.name))
        if are_numerals(text.names) and not name_problem(max(text.names, key=len)):
            return text
        names = [self.spelled(name) for name in text.names]
        if clean:
            names = [clean(name) for name in names]
        for typed, name in zip(text.names, names, strict=True):
            if not name and needed:
                problem = f"the {needed} is empty. Fill it in, or remove the row."
                raise self.fault(first_row(text, typed), column, problem)
            if unfit := name_problem(name):
                raise self.fault(first_row(text, typed), column, unfit)
        return renamed(text, names)

    def constant(self, name: str) -> Labels:
        """One name for every row."""
        if not (name := clean_name(name)):
            raise ResultsError(f"{self.name}: a name is empty.")
        return self.checked(constant(name, self.size))

    def checked(self, labels: Labels) -> Labels:
        if problem := next(filter(None, map(name_problem, labels.names)), None):
            raise ResultsError(f"{self.name}: {problem}")
        return labels

    def first_numbers(self, column: Column, decimal: str | None) -> Floats:
        """The first rows of a column, to see what it looks like. What is no number is NaN."""
        cells = column.cells(0, _LOOKED_AT)
        mark = "," if decimal == "comma" or "," in self._decimal_marks(column, []) else "."
        values = plain_floats(cells, mark)
        for row in np.flatnonzero(np.isnan(values)).tolist():
            with suppress(ValueError):
                values[row] = parse_number(cells[row], mark)
        return values

    def numbers(self, column: Column, decimal: str | None, keep: bool = False) -> Floats:
        """A column as scores, NaN where one failed. `keep` saves them for the next to ask."""
        values = self._kept_numbers.pop(column, None)
        values = self._parsed(column, decimal) if values is None else values
        if keep:
            self._kept_numbers[column] = values
        return values

    @cached_property
    def _kept_numbers(self) -> dict[Column, Floats]:
        return {}

    def _parsed(self, column: Column, decimal: str | None) -> Floats:
        stated = {"point": ".", "comma": ","}.get(decimal or "")
        marks = {stated} if stated else self._decimal_marks(column, [])
        values, odd = column.floats("," if "," in marks else ".")
        if odd.names and not stated:
            late = self._decimal_marks(column, odd.names)
            if "," in late - marks:
                values, odd = column.floats(",")
            marks |= late
        if not odd.names:
            return values
        odd_rows = np.flatnonzero(np.isnan(values))
        truths = _TRUTHS if len(odd_rows) == len(values) else {}
        parsed = []
        for cell in odd.names:
            try:
                typed = truths.get(cell.strip().lower(), cell)
                parsed.append(parse_number(typed, stated or _mark_of(cell, marks)))
            except ValueError as error:
                row = int(odd_rows[first_row(odd, cell)])
                raise self.fault(row, column, _number_problem(cell, error)) from None
        values[odd_rows] = np.array(parsed, np.float64)[odd.codes]
        return values

    def _decimal_marks(self, column: Column, more: list[str]) -> set[str]:
        """Those that the column shows, or failing that, the rest of the table."""
        cells = [*column.sample, *more]
        if not may_be_grouped(cells):
            return set()
        return decimal_marks(cells) or decimal_marks(
            cell for other in self.columns for cell in other.sample
        )

    def _refuse_header_at(self, row: int) -> None:
        cells = self.row(row)
        header = {name_key(column.name) for column in self.columns} - {""}
        repeated = {name_key(cell) for cell in cells if not is_number(cell)} & header
        if len(repeated) >= 2 and 2 * len(repeated) >= len(header):
            raise stacked_tables(self.place(row))


def stacked_tables(place: str) -> ResultsError:
    return ResultsError(
        f"{place}: a second header, so several tables are stacked here. Save each table as its "
        "own file, or make them one table with a column that tells them apart."
    )


def check_width(name: str, columns: int) -> None:
    if columns > limits.COLUMNS:
        raise ResultsError(
            f"{name} has {columns:,} columns; the limit is {limits.COLUMNS:,}. "
            "Write one row for each score."
        )


def check_cells(name: str, rows: int, columns: int, most: int = limits.JSON_CELLS) -> None:
    check_width(name, columns)
    if rows * columns > most:
        raise ResultsError(
            f"{name} spans {rows:,} rows and {columns:,} columns; the limit for its format is "
            f"{most:,} cells. Remove stray cells, or save it as CSV or Parquet."
        )


def name_problem(name: str) -> str | None:
    """Why a name cannot be stored."""
    if len(name) > limits.NAME_LENGTH:
        return f"{name[:30]!r}... is longer than {limits.NAME_LENGTH:,} characters. Shorten it."
    if "\0" in name:
        return f"{name!r} has a NUL character, which a database cannot store. Remove it."
    if not name.isascii() and any("\ud800" <= letter <= "\udfff" for letter in name):
        return f"{name!r} is not valid Unicode. Rename it."
    return None


def _mark_of(cell: str, marks: set[str]) -> str | None:
    """Among decimal commas `1.234` stays unclear: it may as well have been typed with a point."""
    if not marks:
        return None if "," in cell else "."
    if marks == {","} and "." not in cell:
        return ","
    return "." if marks == {"."} else None


def _number_problem(cell: str, error: ValueError) -> str:
    if isinstance(error, UnclearNumber):
        return (
            f"the mark in {cell!r} may be decimal or may separate thousands. "
            "Pass --decimal point or --decimal comma."
        )
    return f"{cell[:60]!r} is not a number. Correct it, or leave it empty if the run failed."
