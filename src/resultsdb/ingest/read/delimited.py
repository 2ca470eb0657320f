"""CSV and TSV.

Python's `csv` defines what a file means, and reads it into memory. DuckDB reads a large one, if it
finds the same rows. pandas' own reader takes five times as long.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.ingest.read.engine import EngineCells, path_literal
from resultsdb.ingest.read.files import File
from resultsdb.ingest.read.grid import SAMPLED_ROWS, CellGrid, Line
from resultsdb.ingest.read.numerals import is_number
from resultsdb.ingest.read.printed import at_columns, at_wide_gaps, fractions, without_prose
from resultsdb.ingest.read.scratch import Scratch, literal
from resultsdb.ingest.read.table import Table, held_table
from resultsdb.ingest.read.text import lines_of
from resultsdb.ingest.vocabulary import is_usual_header

HEAD_BYTES = 1 << 18
_ENGINE_COLUMNS = 500  # it pays for every column, so very wide files are quicker in Python
_DELIMITERS = "\t;,|"  # on a tie the comma loses: it also appears in numbers and names
_GAPS = ("wide gaps", "columns", " ")  # of a printed table
_SHORTENED = re.compile(r"^\[\d+ rows x \d+ columns\]", re.M)
_LONGEST_CELL = 1 << 24
# UTF-16, a code fence, and a space before a quote.
_BEYOND_THE_ENGINE = re.compile(r'\0|^```|[,;\t|] +"')


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    """A character, or one of the `_GAPS`."""
    is_weka: bool = False
    """Weka quotes with ' and escapes with a backslash."""

    def lines(self, name: str, stream: Iterable[str], strict: bool = True) -> Iterator[Line]:
        if self.delimiter == "wide gaps":
            return without_prose(at_wide_gaps(stream))
        if self.delimiter == "columns":
            return without_prose(at_columns(stream))
        lines = self._delimited(name, stream, strict)
        return without_prose(lines) if self.delimiter == " " else lines

    def _delimited(self, name: str, stream: Iterable[str], strict: bool) -> Iterator[Line]:
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
        reader = csv.reader(
            stream,
            delimiter=self.delimiter,
            quotechar="'" if self.is_weka else '"',
            escapechar="\\" if self.is_weka else None,
            skipinitialspace=True,
            strict=strict,
        )
        number = 1
        try:
            for cells in reader:
                yield number, cells
                number = reader.line_num + 1
        except csv.Error as error:
            raise ResultsError(
                f"{name}, line {number}: the quotes do not pair up ({error}). Close the quote, "
                'and write a quote inside a quoted cell as "".'
            ) from None


def read_delimited(name: str, text: str) -> Table:
    if "..." in text[:HEAD_BYTES] and _SHORTENED.search(text[-1000:]):
        raise ResultsError(
            f"{name} shows only a part of its table, as pandas prints a large one. Save it with "
            "`to_csv` or `to_string`."
        )
    grid = CellGrid(name, _dialect(text[:HEAD_BYTES]).lines(name, lines_of(text)))
    return replace(grid.table(), guarded=True)


def read_large(file: File, head: str, scratch: Scratch) -> Table | None:
    """None if the file is not in UTF-8, or DuckDB cannot read it as Python does."""
    dialect = _dialect(head)
    if dialect.is_weka or dialect.delimiter in _GAPS or _BEYOND_THE_ENGINE.search(head):
        return None
    with (
        suppress(duckdb.Error, UnicodeError),
        file.content.open(encoding="utf-8-sig", newline="") as text,
    ):
        grid = CellGrid(file.name, dialect.lines(file.name, text))
        rows, width = grid.rows(), len(grid.header)
        first = list(islice(rows, SAMPLED_ROWS))
        if not first or grid.typed_width > _ENGINE_COLUMNS:
            return None
        start = first[0][0]
        source = _source(file.content, dialect.delimiter, start, width, grid.typed_width)
        if not (last_line := _last_line(file.content)):
            return None
        lines: Any = range(start, last_line + 1)
        row_bytes = file.content.stat().st_size // max(len(lines), 1)
        cells = EngineCells(scratch, source, width, row_bytes, [row for _, row in first])
        if len(lines) != cells.size:  # Python tells which lines are rows, and refuses a bad one
            lines = np.fromiter((number for number, _ in chain(first, rows)), np.int64)
        # Only at the end could DuckDB have kept a row that is none: a footnote.
        if len(lines) == cells.size and "".join(cells.rows([cells.size - 1])[0][1:]).strip():
            table = held_table(file.name, grid.header, cells, lines, "line")
            return replace(table, notes=grid.notes, guarded=True)
    return None


def _source(path: Path, delimiter: str, start: int, width: int, typed_width: int) -> str:
    """The rows from that line on, without any that are blank, ragged or otherwise faulty."""
    fields = [f"c{number}" for number in range(typed_width)]
    # The test of the first cell is the cheap one, and settles nearly every row.
    is_filled = f"regexp_matches(concat({', '.join(fields)}), '[^\\s\\pZ]')"
    tests = [f"if(c0 between '!' and '~', true, {is_filled})"]
    tests += [f"{field} is null" for field in fields[width:]]
    # A thread takes a buffer at a time, so a middling file needs smaller ones.
    buffer = min(max(path.stat().st_size // 4, 2 << 20), 8 << 20)
    return (
        f"read_csv({path_literal(path)}, auto_detect = false, header = false, skip = {start - 1}, "
        f"""delim = {literal(delimiter)}, quote = '"', escape = '"', ignore_errors = true, """
        f"compression = 'none', hive_partitioning = false, buffer_size = {buffer}, "
        f"columns = {{{', '.join(f'{field}: varchar' for field in fields)}}}) "
        f"where {' and '.join(tests)}"
    )


def _last_line(path: Path) -> int | None:
    """The number of the last one that is not empty. None if DuckDB might keep a cell's quotes."""
    breaks, last = 0, b""
    with path.open("rb") as stream:
        while block := stream.read(1 << 20):
            if b'"' in block and b'  "' in last[-2:] + block:
                return None
            breaks += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            last = block
    return breaks - last.count(b"\n", len(last.rstrip(b"\r\n"))) + 1


def _dialect(head: str) -> Dialect:
    """The one that gives the most rows of one width."""
    is_weka = "Key_Scheme" in head[:1000] and not re.search(r'(^|[,;\t])"', head, re.M)
    top = list(islice(filter(str.strip, lines_of(head)), SAMPLED_ROWS))
    present = [mark for mark in _DELIMITERS if mark in head]
    if len(present) == 1 and all(present[0] in line for line in top) and '"' not in top[0]:
        return Dialect(present[0], is_weka)  # as most files are, without parsing them twice

    def regular_rows(delimiter: str) -> int:
        lines = Dialect(delimiter, is_weka).lines("", lines_of(head), strict=False)
        widths = Counter(len(cells) for _, cells in islice(lines, SAMPLED_ROWS) if cells)
        if widths[1] == 1 == next(iter(widths), 1) and delimiter == "," and _is_one_column(head):
            return 0
        return max((count for width, count in widths.items() if width > 1), default=0)

    counts = {mark: regular_rows(mark) if mark in head else 0 for mark in _DELIMITERS}
    best = max(counts, key=counts.__getitem__)
    if counts[best] < len(top) and " " in head:
        rival = best if counts[best] > 1 else "\n"  # which no header holds
        fits = {gap: _fit(Dialect(gap), head, rival) for gap in _GAPS}
        gap = max(fits, key=fits.__getitem__)
        best = gap if fits[gap].lines > counts[best] else best
    return Dialect(best, is_weka)


class _Fit(NamedTuple):
    """What a printed table has, if it is read in one way. The best way frees the most numbers."""

    fractions: int = 0
    lines: int = 0


def _fit(dialect: Dialect, head: str, rival: str) -> _Fit:
    lines = dict(dialect.lines("", islice(lines_of(head), SAMPLED_ROWS), strict=False))
    try:
        grid = CellGrid("", lines.items())
    except ResultsError:
        return _Fit()
    above = [lines[at] for at in lines if at < grid.header_line]
    rows = [lines[at] for at in lines if at > grid.header_line]
    rows = [cells for cells in rows if len(cells) == grid.typed_width > 1]
    is_row = any(map(is_number, grid.header)) and not is_usual_header(grid.header[0])
    loses_rows = above and (is_row or fractions(above))
    if not rows or loses_rows or rival in "".join(grid.header):
        return _Fit()
    return _Fit(fractions(rows), len(rows) + 1)


def _is_one_column(head: str) -> bool:
    """A header over numbers with decimal commas."""
    return all(re.fullmatch(r"-?\d+,\d+", line) for line in head.splitlines()[1:SAMPLED_ROWS])
