"""A large file's cells, which DuckDB holds until a column is needed, and spills if it must."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from resultsdb.ingest import limits
from resultsdb.ingest.labels import Floats
from resultsdb.ingest.read.categoricals import Text, constant, from_codes
from resultsdb.ingest.read.numerals import is_failed
from resultsdb.ingest.read.scratch import Scratch, literal

_FETCHED_ROWS = 16 * 122_880  # whole row groups; a fetch holds its rows twice
_ENUM_NAMES = 1_000  # casting to an enum beats a join, but every query pays for each of its names
_MOST_FAILURE_WORDS = 100


def path_literal(path: Path) -> str:
    """DuckDB takes every path for a glob, so `r[1].csv` would read `r1.csv`."""
    return literal(re.sub(r"[*?\[]", r"[\g<0>]", os.path.abspath(path)))


class EngineCells:
    """The fields `c0`, `c1` and so on of a source, which are text but for its `doubles`.

    Those that are `parsed` while loading keep their text only where it is no plain number.
    `first` is the first rows as typed, if they are at hand.
    """

    def __init__(
        self,
        scratch: Scratch,
        source: str,
        width: int,
        doubles: Collection[int] = (),
        parsed: Collection[int] = (),
        first: Sequence[Sequence[str]] = (),
    ) -> None:
        self._scratch, self._source, self._width, self._first = scratch, source, width, first
        self._doubles, self._parsed = doubles, parsed
        self._name, self._engine = scratch.new_table_name(), scratch.engine(width)
        fields = ", ".join(
            f"{_number(at)} as n{at}, if(n{at} is null, c{at}, null) as odd{at}"
            if at in parsed
            else f"c{at}"
            for at in range(width)
        )
        created = self._engine.execute(
            f"create table {self._name} as select {fields} from {source}"
        )
        self.size: int = created.fetchall()[0][0]
        if self.size > limits.MANY_ROWS:
            scratch.spare_memory(width)

    def rows(self, rows: Sequence[int]) -> list[Sequence[str]]:
        if max(rows, default=-1) < len(self._first):
            return [self._first[row] for row in rows]
        fields = ", ".join(map(self._typed, range(self._width)))
        wanted = f"rowid between {min(rows)} and {max(rows)} and rowid in {list(rows)}"
        fetched = self._engine.execute(f"select rowid, {fields} from {self._name} where {wanted}")
        by_row = {row: cells for row, *cells in fetched.fetchall()}
        return [by_row[row] for row in rows]

    def text(self, position: int) -> Text:
        if position in self._parsed:  # it holds names after all, in which 1.10 is not 1.1
            return self._as_typed.text(position)
        typed = self._typed(position)
        if self.rows([0])[0][position].isdecimal():
            # Row numbers and the like are told apart far sooner as numbers than as text.
            number = f"try_cast({typed} as integer)"
            numbers = self._fetch(f"if({number}::varchar = {typed}, {number}, -1)", np.int32)
            if numbers.min() >= 0:
                codes, distinct = pd.factorize(numbers)
                return from_codes(codes, list(map(str, distinct.tolist())))
        return self._words(typed)

    def numbers(self, position: int, mark: str) -> Floats | None:
        """None unless every cell is a plain number with this decimal mark, or has failed."""
        if position in self._doubles:
            return self._fetch(f"coalesce(c{position}, 'nan'::double)", np.float64)
        if position in self._parsed and mark != ".":
            return self._as_typed.numbers(position, mark)
        number = f"n{position}" if position in self._parsed else _number(position, mark)
        values = self._fetch(f"coalesce({number}, 'nan'::double)", np.float64)
        if not np.isnan(values).any():
            return values
        odd = self._engine.execute(
            f"select distinct {self._typed(position)} from {self._name} where {number} is null "
            f"limit {_MOST_FAILURE_WORDS}"
        ).fetchall()
        are_failed = len(odd) < _MOST_FAILURE_WORDS and all(is_failed(cell) for (cell,) in odd)
        return values if are_failed else None

    @cached_property
    def _as_typed(self) -> "EngineCells":
        return EngineCells(self._scratch, self._source, self._width)

    def _typed(self, position: int) -> str:
        if position in self._parsed:
            return f"coalesce(odd{position}, n{position}::varchar, '')"
        return f"coalesce(c{position}::varchar, '')"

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


def _number(position: int, mark: str = ".") -> str:
    """A text field as a double, NULL unless it is a plain number."""
    field = f"c{position}"
    text, is_odd = field, f"contains({field}, '_')"  # the cast alone would read 1_0 as 10
    if mark == ",":
        text, is_odd = f"replace({field}, ',', '.')", f"{is_odd} or contains({field}, '.')"
    return f"if({is_odd}, null, try_cast({text} as double))"
