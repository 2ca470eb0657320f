"""CSV and TSV.

Python's `csv` defines what a file means. A large file goes to DuckDB instead: as it is if DuckDB
takes it in strict mode, and otherwise tidied by the same Python code.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path

import duckdb

from resultsdb.errors import ResultsError
from resultsdb.ingest.cells.columns import Column
from resultsdb.ingest.cells.table import Table
from resultsdb.ingest.files import File
from resultsdb.ingest.readers.engine import (
    EngineColumn,
    EngineTable,
    ParsedColumn,
    literal,
    path_literal,
)
from resultsdb.ingest.readers.grid import SAMPLED_ROWS, CellGrid, Line
from resultsdb.ingest.readers.scratch import Scratch
from resultsdb.ingest.readers.text import lines_of

LARGE_BYTES = 1 << 20
HEAD_BYTES = 1 << 18
_ENGINE_COLUMNS = 500  # it pays for every column, so very wide files are quicker in Python
_DELIMITERS = "\t;,|"  # on a tie the comma loses: it also appears in numbers and names
_LONGEST_CELL = 1 << 24
_FRACTION = re.compile(r"-?\d+\.\d*[1-9]\d*")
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


def read_delimited(file: File, text: str, scratch: Scratch) -> Table:
    dialect = _dialect(text[:HEAD_BYTES])

    def grid() -> CellGrid:
        return CellGrid(file.name, dialect.lines(file.name, lines_of(text)))

    found = grid()
    if len(text) < LARGE_BYTES or len(found.header) > _ENGINE_COLUMNS:
        return replace(found.table(), guarded=True)
    tidy = scratch.new_file()
    with tidy.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, quoting=csv.QUOTE_ALL).writerows(cells for _, cells in found.rows())
    try:
        return _load(grid, _source(tidy, ",", len(found.header)), scratch, found.notes)
    except duckdb.Error:
        return replace(grid().table(), guarded=True)


def read_clean(file: File, head: str, scratch: Scratch) -> Table | None:
    """A large UTF-8 file straight into DuckDB; None if anything about it is irregular."""
    dialect = _dialect(head)
    if dialect.is_weka or dialect.delimiter == " " or re.search('[\0\ufffd]|[,;\t|] +"', head):
        return None
    lines = list(islice(dialect.lines(file.name, lines_of(head), strict=False), 4 * SAMPLED_ROWS))
    if len(lines) <= SAMPLED_ROWS:
        return None
    found = CellGrid(file.name, lines[:-1])
    is_plain_top = found.header_line == 1 and lines[1][0] == 2
    if not is_plain_top or len(found.header) == 1 or found.typed_width > _ENGINE_COLUMNS:
        return None

    def grid() -> CellGrid:
        stream = scratch.enter_context(file.content.open(encoding="utf-8-sig", newline=""))
        return CellGrid(file.name, dialect.lines(file.name, stream, strict=False))

    width = len(found.header)
    fields = [f"c{number}" for number in range(found.typed_width)]
    irregular = [f"{field} is not null" for field in fields[width:]]
    # A row of one cell may be a footnote.
    irregular.append(f"(coalesce({', '.join(fields[1:])}) is null and c0 is not null)")
    # Blank rows go. The test of the first cell is the cheap one, and settles nearly every row.
    source = (
        f"{_source(file.content, dialect.delimiter, len(fields), has_header=True)} where case "
        f"when {' or '.join(irregular)} then error('irregular') "
        f"when c0 >= '!' then true else trim(concat({', '.join(fields)}), ' \t\xa0') <> '' end"
    )
    try:
        return _load(grid, source, scratch, [])
    except (duckdb.Error, UnicodeError):
        return None


def _source(path: Path, delimiter: str, width: int, has_header: bool = False) -> str:
    # A thread takes a buffer at a time, so a middling file needs smaller ones.
    buffer = min(max(path.stat().st_size // 4, 2 << 20), 8 << 20)
    return (
        f"read_csv({path_literal(path)}, auto_detect = false, header = {has_header}, "
        f"""delim = {literal(delimiter)}, quote = '"', escape = '"', strict_mode = true, """
        f"compression = 'none', hive_partitioning = false, buffer_size = {buffer}, "
        f"columns = {{{', '.join(f'c{number}: varchar' for number in range(width))}}})"
    )


def _load(grid: Callable[[], CellGrid], source: str, scratch: Scratch, notes: list[str]) -> Table:
    found = grid()
    width = len(found.header)
    rows = [cells for _, cells in islice(found.rows(), SAMPLED_ROWS)]
    heads = {f"c{number}": [cells[number] for cells in rows] for number in range(width)}
    parsed = {field for field, head in heads.items() if any(map(_FRACTION.fullmatch, head))}
    selected = ", ".join(ParsedColumn.fields(f) if f in parsed else f for f in heads)
    held = EngineTable(scratch, f"select {selected} from {source}", width)

    @cache
    def as_typed() -> EngineTable:
        return EngineTable(scratch, f"select {', '.join(sorted(parsed))} from {source}", width)

    def column(name: str, field: str) -> Column:
        if field not in parsed:
            return EngineColumn(name, held, field, head=heads[field])
        return ParsedColumn(
            name, held, field, heads[field], lambda: EngineColumn(name, as_typed(), field)
        )

    def locate(row: int) -> str:
        line = next(islice(grid().rows(), row, None), None)
        return f"line {line[0]}" if line else f"row {row + 1}"

    columns = list(map(column, found.header, heads))
    return Table(found.name, columns, held.size, locate, notes, guarded=True)


def _dialect(head: str) -> Dialect:
    if hint := _EXCEL_HINT.match(head):
        return Dialect(hint[1] if hint[1] in ",;\t|" else ",")
    is_weka = "Key_Scheme" in head[:1000] and not re.search(r'(^|[,;\t])"', head, re.M)
    present, top = [each for each in _DELIMITERS if each in head], next(lines_of(head), "")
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
    return Dialect(best if counts[best] else " " if regular_rows(" ") else "\t", is_weka)


def _is_one_column(head: str) -> bool:
    """A header over numbers with decimal commas."""
    return all(re.fullmatch(r"-?\d+,\d+", line) for line in head.splitlines()[1:SAMPLED_ROWS])
