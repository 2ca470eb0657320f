"""A large file's cells, which DuckDB holds until a column is needed, and spills if it must."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from resultsdb.ingest import limits
from resultsdb.ingest.labels import Floats
from resultsdb.ingest.read.categoricals import Text, constant, from_codes
from resultsdb.ingest.read.numerals import FAILED
from resultsdb.ingest.read.scratch import Scratch, literal

_FETCHED_ROWS = 16 * 122_880  # whole row groups; a fetch holds its rows twice
_ENUM_NAMES = 1_000  # casting to an enum beats a join, but every query pays for each of its names
_FRACTION = re.compile(r"-?\d+\.\d*[1-9]\d*")
_COUNT = re.compile(r"0|[1-9][0-9]{0,8}")


def path_literal(path: Path) -> str:
    """DuckDB takes every path for a glob, so `r[1].csv` would read `r1.csv`."""
    return literal(re.sub(r"[*?\[]", r"[\g<0>]", os.path.abspath(path)))


class EngineCells:
    """The fields `c0`, `c1` and so on of a source, which are text but for its `doubles`.

    `first` is the first rows as typed. The columns that are numbers there are parsed while they are
    loaded, which takes far less room than their text. The rare one that holds something else
    further down is loaded again.
    """

    def __init__(
        self,
        scratch: Scratch,
        source: str,
        width: int,
        first: Sequence[Sequence[str]] = (),
        doubles: Collection[int] = (),
    ) -> None:
        self._scratch, self._source, self._width, self._first = scratch, source, width, first
        self._name, self._engine = scratch.new_table_name(), scratch.engine(width)
        self._again: dict[int, EngineCells] = {}
        heads = {at: head for at, head in enumerate(zip(*first, strict=True)) if at not in doubles}
        self._doubles = doubles
        self._scores = {at for at in heads if any(map(_FRACTION.fullmatch, heads[at]))}
        self._counts = {at for at in heads if all(map(_COUNT.fullmatch, heads[at]))}
        parsed = {at: _score(at) for at in self._scores} | {at: _count(at) for at in self._counts}
        fields = ", ".join(f"{parsed.get(at, f'c{at}')} as c{at}" for at in range(width))
        created = self._engine.execute(
            f"create table {self._name} as select {fields} from {source}"
        )
        self.size: int = created.fetchall()[0][0]
        self._spare_memory()

    def rows(self, rows: Sequence[int]) -> list[Sequence[str]]:
        if max(rows, default=-1) < len(self._first):
            return [self._first[row] for row in rows]
        wanted = f"rowid between {min(rows)} and {max(rows)} and rowid in {list(rows)}"
        query = f"select rowid, columns(*)::varchar from {self._name} where {wanted}"
        by_row = {row: cells for row, *cells in self._engine.execute(query).fetchall()}
        columns: list[Sequence[Any]] = list(zip(*map(by_row.__getitem__, rows), strict=True))
        for at in self._scores | self._counts:
            if None in columns[at]:
                columns[at] = [cell for (cell,) in self._as_typed(at).rows(rows)]
            else:
                columns[at] = [cell.replace("nan", "") for cell in columns[at]]
        return [[cell or "" for cell in cells] for cells in zip(*columns, strict=True)]

    def text(self, position: int) -> Text:
        if position in self._counts:
            codes = self._fetch(f"coalesce(c{position}, -1)", np.int32)
            distinct = pd.Index(pd.unique(codes))
            if distinct.min() >= 0:
                for part in np.array_split(codes, self.size // _FETCHED_ROWS + 1):
                    part[:] = distinct.get_indexer(pd.Index(part))
                return from_codes(codes, list(map(str, distinct.tolist())))
        if position in self._scores | self._counts:  # as a name, 1.10 is not 1.1
            return self._as_typed(position).text(0)
        return self._words(f"coalesce(c{position}::varchar, '')")

    def numbers(self, position: int, mark: str) -> Floats | None:
        """None unless every cell is a plain number with this decimal mark, or has failed."""
        if position in self._scores and mark != ".":
            return self._as_typed(position).numbers(0, mark)
        is_number = position in {*self._doubles, *self._scores, *self._counts}
        number = f"c{position}" if is_number else _score(position, mark)
        values = self._fetch(f"coalesce({number}::double, 'nan')", np.float64)
        self._spare_memory()
        if position in self._doubles or not np.isnan(values).any():
            return values
        if not self._engine.execute(f"from {self._name} where {number} is null limit 1").fetchall():
            return values
        return self._as_typed(position).numbers(0, mark) if position in self._counts else None

    def _as_typed(self, position: int) -> "EngineCells":
        if position not in self._again:
            column = f"(select c{position} as c0 from {self._source})"
            self._again[position] = EngineCells(self._scratch, column, 1)
        return self._again[position]

    def _words(self, typed: str) -> Text:
        words = self._scratch.new_table_name()
        self._engine.execute(
            f"create table {words} as select {typed} as word from {self._name} "
            "group by word order by min(rowid)"
        )
        fetched: Any = self._engine.execute(f"from {words}").fetchnumpy()
        names: list[str] = fetched["word"].tolist()
        if len(names) == 1:
            return constant(names[0], self.size)
        if len(names) == self.size:
            return from_codes(np.arange(self.size), names)
        if len(names) <= _ENUM_NAMES:
            self._engine.execute(f"create type {words}_enum as enum (from {words})")
            return from_codes(self._fetch(f"enum_code({typed}::{words}_enum)", np.int16), names)
        codes = np.empty(self.size, np.int32)
        for rows in self._parts(f"rowid as place, {typed} as word"):
            query = f"select place, w.rowid::int as code from ({rows}) join {words} w using (word)"
            part: Any = self._engine.sql(query).fetchnumpy()
            codes[part["place"]] = part["code"]
        return from_codes(codes, names)

    def _parts(self, fields: str) -> Iterator[str]:
        """Queries that together give the rows in order."""
        for start in range(0, self.size, _FETCHED_ROWS):
            rows = f"rowid >= {start} and rowid < {start + _FETCHED_ROWS}"
            yield f"select {fields} from {self._name} where {rows}"

    def _fetch(self, value: str, dtype: type) -> NDArray[Any]:
        values: NDArray[Any] = np.empty(self.size, dtype)
        for number, query in enumerate(self._parts(f"{value} as v")):
            start = number * _FETCHED_ROWS
            values[start : start + _FETCHED_ROWS] = self._engine.sql(query).fetchnumpy()["v"]
        return values

    def _spare_memory(self) -> None:
        if self.size > limits.MANY_ROWS:
            self._scratch.spare_memory()


def _score(position: int, mark: str = ".") -> str:
    """A text field as a double: NaN if it has failed, and NULL if it is no plain number."""
    field = f"c{position}"
    text, is_odd = field, f"contains({field}, '_')"  # the cast alone would read 1_0 as 10
    if mark == ",":
        text, is_odd = f"replace({field}, ',', '.')", f"{is_odd} or contains({field}, '.')"
    has_failed = f"regexp_full_match(trim(coalesce({field}, '')), {literal(FAILED.pattern)}, 'i')"
    return (
        f"coalesce(if({is_odd}, null, try_cast({text} as double)), "
        f"if({has_failed}, 'nan'::double, null))"
    )


def _count(position: int) -> str:
    """A text field as a whole number, NULL unless that spells it exactly."""
    number = f"try_cast(c{position} as integer)"
    return f"if({number}::varchar = c{position}, {number}, null)"
