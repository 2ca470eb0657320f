"""CSV and TSV.

Python's `csv` defines what a file means. DuckDB holds the cells of a large one, and reads it too
if it is so regular that both must read it alike. pandas' own reader takes five times as long.
"""

import csv
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from resultsdb.errors import ResultsError
from resultsdb.ingest.labels import Rows
from resultsdb.ingest.read.engine import EngineCells, path_literal
from resultsdb.ingest.read.files import File
from resultsdb.ingest.read.grid import SAMPLED_ROWS, CellGrid, Line, as_arrays
from resultsdb.ingest.read.scratch import Scratch, literal
from resultsdb.ingest.read.table import Table, held_table
from resultsdb.ingest.read.text import lines_of

HEAD_BYTES = 1 << 18
_ENGINE_COLUMNS = 500  # it pays for every column, so very wide files are quicker in Python
_HELD_CHARACTERS = 8 << 20
_CELLS_AT_ONCE = 500_000
_DELIMITERS = "\t;,|"  # on a tie the comma loses: it also appears in numbers and names
_LONGEST_CELL = 1 << 24
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\W*?[\r\n]')


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    is_weka: bool = False
    """Weka quotes with ' and escapes with a backslash."""

    def lines(self, name: str, stream: Iterable[str], strict: bool = True) -> Iterator[Line]:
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


def read_delimited(name: str, text: str, scratch: Scratch) -> Table:
    grid = CellGrid(name, _dialect(text[:HEAD_BYTES]).lines(name, lines_of(text)))
    is_held = len(text) >= _HELD_CHARACTERS and len(grid.header) <= _ENGINE_COLUMNS
    return replace(_handed_over(grid, scratch) if is_held else grid.table(), guarded=True)


def _handed_over(grid: CellGrid, scratch: Scratch) -> Table:
    """The rows go to DuckDB a part at a time."""
    width, rows, lines = len(grid.header), grid.rows(), array("q")
    engine, source = scratch.engine(width), scratch.new_table_name()
    engine.execute(f"create table {source} ({', '.join(f'c{at} varchar' for at in range(width))})")
    while True:
        numbers, part = as_arrays(islice(rows, _CELLS_AT_ONCE // width), width)
        if not numbers:
            break
        lines.extend(numbers)
        engine.append(source, pd.DataFrame(part, dtype=object))
    cells = EngineCells(scratch, source, width)
    table = held_table(grid.name, grid.header, cells, np.asarray(lines), "line")
    return replace(table, notes=grid.notes)


def read_large(file: File, head: str, scratch: Scratch) -> Table | None:
    """None unless the file is UTF-8, and has only full rows below a header on its first line."""
    dialect = _dialect(head)
    if dialect.is_weka or dialect.delimiter == " " or re.search('[\0\ufffd]|[,;\t|] +"', head):
        return None
    lines = list(islice(dialect.lines(file.name, lines_of(head), strict=False), 4 * SAMPLED_ROWS))
    if len(lines) <= SAMPLED_ROWS:
        return None
    grid = CellGrid(file.name, lines[:-1])
    is_plain_top = grid.header_line == 1 and lines[1][0] == 2
    if not is_plain_top or len(grid.header) == 1 or grid.typed_width > _ENGINE_COLUMNS:
        return None
    first = [cells for _, cells in islice(grid.rows(), SAMPLED_ROWS)]
    source = _source(file.content, dialect.delimiter, len(grid.header), grid.typed_width)
    try:
        cells = EngineCells(scratch, source, len(grid.header), first)
    except (duckdb.Error, UnicodeError):
        return None
    row_lines = _row_lines(file.content, dialect, cells.size)
    if len(row_lines) != cells.size:
        return None
    return replace(held_table(file.name, grid.header, cells, row_lines, "line"), guarded=True)


def _source(path: Path, delimiter: str, width: int, typed_width: int) -> str:
    """A query that fails at a row which is too long, or may be a footnote or blank."""
    fields = [f"c{number}" for number in range(typed_width)]
    irregular = [f"{field} is not null" for field in fields[width:]]
    irregular.append(f"coalesce({', '.join(fields[1:])}) is null")
    # The test of the first cell is the cheap one, and settles nearly every row.
    is_blank = f"trim(concat({', '.join(fields)}), ' \t\xa0') = ''"
    # A thread takes a buffer at a time, so a middling file needs smaller ones.
    buffer = min(max(path.stat().st_size // 4, 2 << 20), 8 << 20)
    return (
        f"read_csv({path_literal(path)}, auto_detect = false, header = true, "
        f"""delim = {literal(delimiter)}, quote = '"', escape = '"', strict_mode = true, """
        f"compression = 'none', hive_partitioning = false, buffer_size = {buffer}, "
        f"columns = {{{', '.join(f'{field}: varchar' for field in fields)}}}) "
        f"where case when {' or '.join(irregular)} then error('irregular') "
        f"when c0 >= '!' then true when {is_blank} then error('irregular') else true end"
    )


def _row_lines(path: Path, dialect: Dialect, size: int) -> range | Rows:
    """The line on which each row starts. Mostly, counting the lines shows that each has one."""
    breaks, last = 0, b""
    with path.open("rb") as stream:
        while block := stream.read(1 << 20):
            breaks += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            last = block
    if breaks - last.count(b"\n", len(last.rstrip())) == size:
        return range(2, size + 2)
    with path.open(encoding="utf-8-sig", newline="") as text:
        starts = (line for line, cells in dialect.lines("", text, strict=False) if cells)
        return np.fromiter(starts, np.int64)[1:]


def _dialect(head: str) -> Dialect:
    if hint := _EXCEL_HINT.match(head):
        return Dialect(hint[1] if hint[1] in ",;\t|" else ",")
    is_weka = "Key_Scheme" in head[:1000] and not re.search(r'(^|[,;\t])"', head, re.M)
    present, top = [mark for mark in _DELIMITERS if mark in head], next(lines_of(head), "")
    if len(present) == 1 and present[0] in top and not re.search("[\"']", top):
        return Dialect(present[0], is_weka)

    def regular_rows(delimiter: str) -> int:
        if delimiter not in head:
            return 0
        lines = Dialect(delimiter, is_weka).lines("", lines_of(head), strict=False)
        widths = Counter(len(cells) for _, cells in islice(lines, SAMPLED_ROWS) if cells)
        first = next(iter(widths), 1)
        if delimiter == " ":
            has_row_names = list(widths) == [first, first + 1] and widths[first] == 1
            return first > 1 and (len(widths) == 1 or has_row_names)
        if widths[1] == 1 == first and delimiter == "," and _is_one_column(head):
            return 0
        return max((count for width, count in widths.items() if width > 1), default=0)

    counts = {delimiter: regular_rows(delimiter) for delimiter in _DELIMITERS}
    best = max(counts, key=counts.__getitem__)
    if counts[best]:
        return Dialect(best, is_weka)
    return Dialect(" " if regular_rows(" ") else "\t", is_weka)


def _is_one_column(head: str) -> bool:
    """A header over numbers with decimal commas."""
    return all(re.fullmatch(r"-?\d+,\d+", line) for line in head.splitlines()[1:SAMPLED_ROWS])
