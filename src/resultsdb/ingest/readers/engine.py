"""Columns held by DuckDB, for large files. No query binds a parameter: that imports pandas."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from resultsdb.ingest.batch import Labels
from resultsdb.ingest.columns import Column
from resultsdb.ingest.labels import Floats, in_order_of_use
from resultsdb.ingest.scratch import Scratch

_FETCHED_ROWS = 8 * 122_880  # whole row groups; a fetch holds its rows twice


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def path_literal(path: Path) -> str:
    """DuckDB takes every path for a glob, so `r[1].csv` would read `r1.csv`."""
    return literal(re.sub(r"[*?\[]", r"[\g<0>]", os.path.abspath(path)))


class EngineTable:
    """The result of a query whose columns are `c0`, `c1`, ..."""

    def __init__(self, scratch: Scratch, query: str, width: int) -> None:
        self.scratch = scratch
        self.name = scratch.new_name()
        self.engine = scratch.engine(width)
        created = self.engine.execute(f"create table {self.name} as {query}").fetchall()
        self.size: int = created[0][0]

    def columns(self, headers: Sequence[str], doubles: Sequence[int] = ()) -> list[Column]:
        return [
            _EngineColumn(header, self, f"c{number}", number in doubles)
            for number, header in enumerate(headers)
        ]

    def fetch(self, value: str, dtype: type, condition: str = "true") -> NDArray[Any]:
        found: NDArray[Any] = np.empty(self.size, dtype)
        filled = 0
        for start in range(0, self.size, _FETCHED_ROWS):
            rows = f"rowid >= {start} and rowid < {start + _FETCHED_ROWS}"
            query = f"select {value} as v from {self.name} where {rows} and {condition}"
            chunk = self.engine.execute(query).fetchnumpy()["v"]
            found[filled : filled + len(chunk)] = chunk
            filled += len(chunk)
        return found[:filled]


class _EngineColumn(Column):
    def __init__(self, name: str, table: EngineTable, field: str, is_double: bool) -> None:
        super().__init__(name)
        self._table, self._field, self._is_double = table, field, is_double
        self._typed = f"coalesce({field}::varchar, '')"
        self._text: Labels | None = None

    def cells(self, start: int, stop: int) -> Sequence[str]:
        rows = f"rowid >= {start} and rowid < {stop}"
        query = f"select {self._typed} from {self._table.name} where {rows}"
        return [cell for (cell,) in self._table.engine.execute(query).fetchall()]

    def text(self) -> Labels:
        self._text = self._text or self._encode("true")
        return self._text

    def floats(self, mark: str) -> tuple[Floats, Labels]:
        number = field = self._field
        if mark == "," and not self._is_double:
            number = f"if(contains({field}, '.'), null, replace({field}, ',', '.'))"
        if not self._is_double:  # the cast alone would read 1_0 as 10
            number = f"if(contains({field}, '_'), null, try_cast({number} as double))"
        number = f"coalesce({number}, 'nan'::double)"
        values = self._table.fetch(number, np.float64)
        if not np.isnan(values).any():
            return values, Labels([], np.zeros(0, np.int32))
        return values, self._encode(f"isnan({number})")

    def _encode(self, condition: str) -> Labels:
        table, enum = self._table, self._table.scratch.new_name()
        distinct = f"select distinct {self._typed} from {table.name} where {condition}"
        table.engine.execute(f"create type {enum} as enum ({distinct})")
        names = table.engine.execute(f"select enum_range(null::{enum})").fetchall()[0][0]
        codes = table.fetch(f"enum_code({self._typed}::{enum})", np.int32, condition)
        return in_order_of_use(Labels(names, codes))
