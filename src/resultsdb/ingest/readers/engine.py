"""Columns held by DuckDB, for large files. No query binds a parameter: that imports pandas."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from resultsdb.experiment.names import are_numerals
from resultsdb.ingest.batch import Labels
from resultsdb.ingest.cells import limits
from resultsdb.ingest.cells.columns import Column
from resultsdb.ingest.cells.labels import Floats, constant, encode
from resultsdb.ingest.readers.scratch import Scratch
from resultsdb.tabular.grouping import distinct, positions

_FETCHED_ROWS = 16 * 122_880  # whole row groups; a fetch holds its rows twice
_ENUM_NAMES = 1_000  # casting to an enum beats a join, but every query pays for each of its names


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def path_literal(path: Path) -> str:
    """DuckDB takes every path for a glob, so `r[1].csv` would read `r1.csv`."""
    return literal(re.sub(r"[*?\[]", r"[\g<0>]", os.path.abspath(path)))


def plain_number(field: str, mark: str = ".") -> str:
    """A text field as a double, NULL unless it is a plain number."""
    text = f"replace({field}, ',', '.')" if mark == "," else field
    is_odd = f"contains({field}, '_')"  # the cast alone would read 1_0 as 10
    if mark == ",":
        is_odd += f" or contains({field}, '.')"
    return f"if({is_odd}, null, try_cast({text} as double))"


class EngineTable:
    """The result of a query."""

    def __init__(self, scratch: Scratch, query: str, width: int) -> None:
        self.scratch = scratch
        self.name = scratch.new_table_name()
        self.engine = scratch.engine(width)
        created = self.engine.execute(f"create table {self.name} as {query}").fetchall()
        self.size: int = created[0][0]
        if self.size > limits.MANY_ROWS:
            scratch.spare_memory(width)

    def chunks(self, fields: str, condition: str = "true") -> Iterator[str]:
        """Queries that together give the rows in order."""
        for start in range(0, self.size, _FETCHED_ROWS):
            rows = f"rowid >= {start} and rowid < {start + _FETCHED_ROWS}"
            yield f"select {fields} from {self.name} where {rows} and {condition}"

    def fetch(self, value: str, dtype: type, condition: str = "true") -> NDArray[Any]:
        queries = self.chunks(f"{value} as v", condition)
        chunks: Iterator[Any] = (self.engine.sql(query).fetchnumpy()["v"] for query in queries)
        if 0 < self.size <= _FETCHED_ROWS:
            return np.asarray(next(chunks), dtype)
        found: NDArray[Any] = np.empty(self.size, dtype)
        filled = 0
        for chunk in chunks:
            found[filled : filled + len(chunk)] = chunk
            filled += len(chunk)
        return found[:filled]

    def encode(self, text: str, condition: str = "true") -> Labels:
        """Of the rows that meet the condition."""
        words = self.scratch.new_table_name()
        self.engine.execute(
            f"create table {words} as select {text} as word from {self.name} where {condition} "
            "group by word order by min(rowid)"
        )
        fetched: Any = self.engine.execute(f"from {words}").fetchnumpy()
        names: list[str] = fetched["word"].tolist()
        if len(names) == 1 and condition == "true":
            return constant(names[0], self.size)
        if len(names) <= _ENUM_NAMES:
            self.engine.execute(f"create type {words}_enum as enum (from {words})")
            return Labels(
                names, self.fetch(f"enum_code({text}::{words}_enum)", np.int32, condition)
            )
        if are_numerals(names) and max(map(len, names)) < 10:
            # Row numbers and the like are looked up by their value, which is quicker than a join.
            numbers = np.array(names, np.int32)
            if numbers.max() < 10 * len(names) and len(distinct(numbers)[0]) == len(names):
                found = self.fetch(f"{text}::integer", np.int32, condition)
                by_number = positions(numbers, np.arange(numbers.max() + 1))
                return Labels(names, np.asarray(by_number[found], np.int32))
        codes = np.full(self.size, -1, np.int32)
        for rows in self.chunks(f"rowid as place, {text} as word", condition):
            query = (
                f"select place, {words}.rowid::int as code from ({rows}) join {words} using (word)"
            )
            chunk = self.engine.sql(query).fetchnumpy()
            codes[chunk["place"]] = chunk["code"]
        return Labels(names, codes if condition == "true" else codes[codes >= 0])

    def floats(self, number: str, text: str) -> tuple[Floats, Labels]:
        number = f"coalesce({number}, 'nan'::double)"
        values = self.fetch(number, np.float64)
        return values, self.encode(text, f"isnan({number})") if np.isnan(values).any() else encode(
            []
        )


class EngineColumn(Column):
    """A field of text or of doubles. `head` is its first cells, if they are at hand."""

    def __init__(
        self,
        name: str,
        table: EngineTable,
        field: str,
        is_double: bool = False,
        head: Sequence[str] = (),
    ) -> None:
        super().__init__(name)
        self._table, self._field, self._is_double, self._head = table, field, is_double, head
        self._typed = f"coalesce({field}::varchar, '')"
        self._text: Labels | None = None

    def cells(self, start: int, stop: int) -> Sequence[str]:
        if stop <= len(self._head):
            return self._head[start:stop]
        rows = f"rowid >= {start} and rowid < {stop}"
        query = f"select {self._typed} from {self._table.name} where {rows}"
        return [cell for (cell,) in self._table.engine.execute(query).fetchall()]

    def text(self) -> Labels:
        self._text = self._text or self._table.encode(self._typed)
        return self._text

    def floats(self, mark: str) -> tuple[Floats, Labels]:
        number = self._field if self._is_double else plain_number(self._field, mark)
        return self._table.floats(number, self._typed)


class ParsedColumn(Column):
    """Scores parsed while loading, which keeps the text only of cells that are not plain numbers.

    `reload` gives the column as typed, should it turn out to hold names.
    """

    def __init__(
        self,
        name: str,
        table: EngineTable,
        field: str,
        head: Sequence[str],
        reload: Callable[[], Column],
    ) -> None:
        super().__init__(name)
        self._table, self._field, self._head, self._reload = table, field, head, cache(reload)

    @staticmethod
    def fields(field: str) -> str:
        """What the table must select for it."""
        number = f"{field}_number"
        return (
            f"{plain_number(field)} as {number}, if({number} is null, {field}, null) as {field}_odd"
        )

    def cells(self, start: int, stop: int) -> Sequence[str]:
        is_near = stop <= len(self._head)
        return self._head[start:stop] if is_near else self._reload().cells(start, stop)

    def text(self) -> Labels:
        return self._reload().text()

    def floats(self, mark: str) -> tuple[Floats, Labels]:
        if mark != ".":
            return self._reload().floats(mark)
        return self._table.floats(f"{self._field}_number", f"coalesce({self._field}_odd, '')")
