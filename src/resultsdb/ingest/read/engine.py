"""A large file's cells, which wait in a temporary Parquet file until a column is needed.

A table of DuckDB's would take several times the room, and spill more slowly than this is written.
"""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from resultsdb.ingest.labels import Floats
from resultsdb.ingest.read.categoricals import Text, constant, from_codes
from resultsdb.ingest.read.numerals import FAILED
from resultsdb.ingest.read.scratch import Scratch, literal

_FETCHED_ROWS = 2_000_000  # a fetch holds its rows twice
_GROUP_BYTES = 16 << 20  # each thread holds a few groups of rows while they are written
_CELL_BYTES = 16
_ROW = "file_row_number"
_FRACTION = re.compile(r"-?\d+\.\d*[1-9]\d*")
_COUNT = re.compile(r"0|[1-9][0-9]{0,8}")


def path_literal(path: Path) -> str:
    """DuckDB takes every path for a glob, so `r[1].csv` would read `r1.csv`."""
    return literal(re.sub(r"[*?\[]", r"[\g<0>]", os.path.abspath(path)))


def parquet_source(path: Path) -> str:
    return f"read_parquet({path_literal(path)}, hive_partitioning = false)"


class EngineCells:
    """The fields `c0`, `c1` and so on of a source, which are text but for its `doubles`.

    `row_bytes` is the text in an average row.

    `first` is the first rows as typed. The columns that are numbers there are parsed while they are
    loaded, which takes far less room than their text. The rare one that holds something else
    further down is loaded again.
    """

    def __init__(
        self,
        scratch: Scratch,
        source: str,
        width: int,
        row_bytes: int,
        first: Sequence[Sequence[str]] = (),
        doubles: Collection[int] = (),
    ) -> None:
        self._scratch, self._source, self._first = scratch, source, first
        self._engine = scratch.engine(width)
        self._again: dict[int, EngineCells] = {}
        heads = {at: head for at, head in enumerate(zip(*first, strict=True)) if at not in doubles}
        self._doubles, self._row_bytes = doubles, row_bytes
        self._scores = {at for at in heads if any(map(_FRACTION.fullmatch, heads[at]))}
        self._counts = {at for at in heads if all(map(_COUNT.fullmatch, heads[at]))}
        parsed = {at: _score(at) for at in self._scores} | {at: _count(at) for at in self._counts}
        fields = ", ".join(f"{parsed.get(at, f'c{at}')} as c{at}" for at in range(width))
        path = scratch.new_file()
        group = _GROUP_BYTES // (row_bytes + _CELL_BYTES * width) + 1
        copied = self._engine.execute(
            f"copy (select {fields} from {source}) to {literal(str(path))} (format parquet, "
            f"compression uncompressed, row_group_size {group})"
        )
        self.size: int = copied.fetchall()[0][0]
        self._held = parquet_source(path)

    def rows(self, rows: Sequence[int]) -> list[Sequence[str]]:
        if max(rows, default=-1) < len(self._first):
            return [self._first[row] for row in rows]
        wanted = f"{_ROW} between {min(rows)} and {max(rows)} and {_ROW} in {list(rows)}"
        query = f"select {_ROW}, columns(*)::varchar from {self._held} where {wanted}"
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
        if position in self._doubles or not np.isnan(values).any():
            return values
        if not self._engine.execute(f"from {self._held} where {number} is null limit 1").fetchall():
            return values
        return self._as_typed(position).numbers(0, mark) if position in self._counts else None

    def _as_typed(self, position: int) -> "EngineCells":
        if position not in self._again:
            column = f"(select c{position} as c0 from {self._source})"
            self._again[position] = EngineCells(self._scratch, column, 1, self._row_bytes)
        return self._again[position]

    def _words(self, typed: str) -> Text:
        words = self._scratch.new_table_name()
        self._engine.execute(
            f"create table {words} as select {typed} as word from {self._held} "
            f"group by word order by min({_ROW})"
        )
        fetched: Any = self._engine.execute(f"from {words}").fetchnumpy()
        names: list[str] = fetched["word"].tolist()
        if len(names) == 1:
            return constant(names[0], self.size)
        if len(names) == self.size:
            return from_codes(np.arange(self.size), names)
        codes = np.empty(self.size, np.int32)
        for rows in self._parts(f"{_ROW} as place, {typed} as word"):
            query = f"select place, w.rowid::int as code from ({rows}) join {words} w using (word)"
            part: Any = self._engine.execute(query).fetchnumpy()
            codes[part["place"]] = part["code"]
        return from_codes(codes, names)

    def _parts(self, fields: str) -> Iterator[str]:
        """Queries that together give the rows in order."""
        for start in range(0, self.size, _FETCHED_ROWS):
            rows = f"{_ROW} >= {start} and {_ROW} < {start + _FETCHED_ROWS}"
            yield f"select {fields} from {self._held} where {rows}"

    def _fetch(self, value: str, dtype: type) -> NDArray[Any]:
        values: NDArray[Any] = np.empty(self.size, dtype)
        for number, query in enumerate(self._parts(f"{value} as v")):
            start = number * _FETCHED_ROWS
            values[start : start + _FETCHED_ROWS] = self._engine.execute(query).fetchnumpy()["v"]
        return values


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
