"""Find the table in rows of cells as people lay them out: titles, gaps, footnotes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile, islice, pairwise, takewhile, tee, zip_longest

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import describe
from resultsdb.experiment.names import counted
from resultsdb.ingest.limits import check_width
from resultsdb.ingest.read.numerals import is_failed, is_number, is_result
from resultsdb.ingest.read.table import Table, plain_table, stacked_tables
from resultsdb.ingest.vocabulary import (
    AGGREGATES,
    header_of_levels,
    is_measure,
    is_usual_header,
    roles_of_levels,
)

Line = tuple[int, Sequence[str]]
"""A row's number in the file, and its cells."""

SAMPLED_ROWS = 60
_MOST_TITLE_ROWS = 20
_BRACKETED = re.compile(r"(.*\S) *[(\[][^(\[]*[)\]]")
_FOOTNOTE = re.compile(r"[#*†]|(notes?|sources?|generated|exported|end of)\b|\(?\d+ rows", re.I)


class CellGrid:
    """Rows below their header. `unit` is what the file calls a row."""

    def __init__(
        self, name: str, lines: Iterable[Line], unit: str = "line", starts_with_header: bool = False
    ) -> None:
        self.name, self.unit = name, unit
        lines, ahead = tee(lines)
        sample = list(islice((line for line in ahead if _extent(line[1])), SAMPLED_ROWS))
        if not sample:
            raise ResultsError(f"{name} is empty.")
        title = 0 if starts_with_header else _title_block(sample)
        sample = sample[title:]
        rows = [cells for _, cells in sample]
        start = 0 if starts_with_header else _header_position(rows)
        check_width(name, _extent(rows[start]))
        start, end, cells = _joined_header(rows, start) or (start, start, list(rows[start]))
        self.header_line = sample[end][0]
        self.header = [cell.strip() for cell in cells]
        above = title + start
        self.notes = [f"skipped {counted(above, unit)} above the header"] if above else []
        body = rows[end + 1 :]
        if not starts_with_header and _has_row_names(self.header, body):
            self.header.insert(0, "")
        self.typed_width = len(self.header)
        del self.header[_width(self.header, body, is_sheet=unit == "row") :]
        self.header[0] = self.header[0].removeprefix("# ")
        self.header = [_of_means(cell, at, body) for at, cell in enumerate(self.header)]
        header_line = self.header_line
        self._rest = dropwhile(lambda line: line[0] <= header_line, lines)

    def rows(self) -> Iterator[Line]:
        """Each data row, as wide as the header."""
        width = len(self.header)
        previous = self.header_line
        lone: list[Line] = []  # rows of one cell: footnotes if nothing follows
        for line in self._rest:
            number, cells = line
            # In a table of one column, an empty cell is a failed score and keeps its place.
            if not any(map(str.strip, cells)) and not (width == 1 == len(cells)):
                continue
            is_lone = width > 1 and (len(cells) == 1 or not cells[1]) and _extent(cells) == 1
            if len(cells) != width and is_blank("".join(cells)):
                continue
            if is_lone and (lone or number > previous + 1 or _FOOTNOTE.match(cells[0])):
                lone.append(line)
                continue
            if lone:
                self._refuse_header(line)
                rows = (held for held in lone if len(held[1]) > 1 or held[1][0][0] != "#")
                yield from map(self._fitted, rows)
                lone.clear()
            previous = number
            yield line if len(cells) == width else self._fitted(line)
        if lone:
            self.notes.append(f"skipped the note at {self.unit} {lone[0][0]}")

    def table(self) -> Table:
        # Kept flat: a list for each row would have the garbage collector revisit them all.
        numbers, flat = [], list[str]()
        for number, cells in self.rows():
            numbers.append(number)
            flat += cells
        grid = np.array(flat, object).reshape(-1, len(self.header))
        table = plain_table(self.name, self.header, grid, numbers, self.unit)
        return replace(table, notes=self.notes)

    def _fitted(self, line: Line) -> Line:
        number, cells = line
        width = len(self.header)
        if len(cells) >= width >= _extent(cells):
            return number, cells[:width]
        self._refuse_header(line)
        count = len(cells) if len(cells) < width else _extent(cells)
        remedy = (
            "Give every column a header, and quote cells that contain the separator."
            if count > width
            else "The row may be cut short: complete it, leaving failed scores empty, or remove it."
        )
        raise ResultsError(
            f"{self.name}, {self.unit} {number}: a ragged row, with {counted(count, 'cell')} where "
            f"the header has {width}. {remedy}"
        )

    def _refuse_header(self, line: Line) -> None:
        if _is_header(line[1]):
            raise stacked_tables(f"{self.name}, {self.unit} {line[0]}")


def _extent(cells: Sequence[str]) -> int:
    """The number of cells up to the last filled one."""
    size = len(cells)
    while size and not cells[size - 1].strip():
        size -= 1
    return size


def _width(header: list[str], body: list[Sequence[str]], is_sheet: bool) -> int:
    """Unnamed last columns count if they are in use. In text, a stray separator may fill one."""
    width = _extent(header)
    for at in range(width, len(header)):
        filled = [cells[at].strip() for cells in body if at < len(cells) and cells[at].strip()]
        is_in_use = 2 * len(filled) > len(body) and not all(map(str.isdecimal, filled))
        if is_in_use or (is_sheet and filled):
            width = at + 1
    return width


def _of_means(header: str, at: int, body: list[Sequence[str]]) -> str:
    """Over cells such as `68.4 (7.1)`, `Accuracy (SD)` names no spread."""
    parts = _BRACKETED.fullmatch(header)
    if not parts or describe(header).kind != "spread":
        return header
    cells = (cell for row in body for cell in row[at : at + 1])
    return parts[1] if any(is_number(c) and re.search(r"\d.*[(\[±]", c) for c in cells) else header


def is_blank(line: str) -> bool:
    """Or only a rule."""
    return not line.strip(" \t-=_*#~+|─━═")


def _is_data(cells: Sequence[str]) -> bool:
    return any(map(is_number, cells)) and not any(map(is_usual_header, cells))


def _is_header(cells: Sequence[str]) -> bool:
    return not any(map(is_number, cells)) and sum(map(is_usual_header, cells)) >= 2


def _title_block(lines: list[Line]) -> int:
    """The number of rows that are no table themselves, above a blank row and then a header."""
    gaps = (n for n in range(1, len(lines) - 1) if lines[n][0] > lines[n - 1][0] + 1)
    for below in takewhile(lambda n: n <= _MOST_TITLE_ROWS, gaps):
        block = [cells for _, cells in lines[:below]]
        widths = [_extent(cells) for cells in block]
        is_table = any(one == other > 2 for one, other in pairwise(widths))
        if is_table or any(map(_is_header, block[:-1])):
            break
        if _is_header(lines[below][1]) and any(map(is_number, lines[below + 1][1])):
            width = _extent(lines[below][1])
            return 0 if any(_is_data(row) and _extent(row) == width for row in block) else below
    return 0


def _header_position(rows: list[Sequence[str]]) -> int:
    """The first row that spans the table, unless that is data and the one above is a header."""
    extents = [_extent(cells) for cells in rows]
    counts = Counter(extent for extent in extents if extent > 1) or Counter(extents)
    usual = max(counts, key=lambda extent: (counts[extent], extent))
    for position, cells in enumerate(rows):
        if cells[0].startswith("#") and any(map(_is_header, rows[position + 1 : position + 2])):
            continue
        if cells[0] and not any(cells[1:2]) and roles_of_levels(_row(rows, position + 1)[:2]):
            continue  # it groups the columns, as `Setup` does over `model` and `dataset`
        if extents[position] >= usual or (position + 1 < len(rows) and _is_header(cells)):
            if extents[position] < usual and any(map(_is_header, rows[position + 1 :][:3])):
                continue
            has_short_header = position and extents[position - 1] > 1
            return position - 1 if _is_data(cells) and has_short_header else position
    return 0


def _has_row_names(header: list[str], body: list[Sequence[str]]) -> bool:
    """R's `write.table` gives the row names no header cell."""
    if not body or any(len(cells) != len(header) + 1 or not cells[-1] for cells in body):
        return False
    if [cells[0] for cells in body] == [str(n + 1) for n in range(len(body))]:
        return not header[0] or not is_number(body[0][-1]) or "." in body[0][-1]
    scores = [cell for cells in body for cell in cells[1:]]
    return (
        not any(map(is_usual_header, header))
        and all(map(is_result, scores))
        and any("." in cell for cell in scores)
    )


# Headers of two rows, as pandas writes `agg` and `pivot_table`, and as papers group columns.


def _joined_header(rows: Sequence[Sequence[str]], start: int) -> tuple[int, int, list[str]] | None:
    """The first and last row of such a header at `start`, and its names, as `accuracy_mean`."""
    above, header, below = (_row(rows, start + step) for step in (-1, 0, 1))
    # With fewer cells and no gaps, nothing shows which columns each is over.
    is_laid_over = any(above[1:]) and (len(above) >= len(header) or not all(above))
    is_named = _level_names(header, below, _row(rows, start + 2))
    if is_named or _is_lower_level(header, below, rows[start + 2 :]):
        first = start
    elif is_laid_over and (_repeats(header) or (not above[0] and _names_index(below, above))):
        first = start - 1
    elif _names_index(below, header):
        index = _extent(below)
        return start, start + 1, below[:index] + header[index:]
    else:
        return None
    upper, lower, after = (_row(rows, first + step) for step in range(3))
    levels = _level_names(upper, lower, after)
    index = sum(map(bool, after)) if levels else _indent(upper)
    names, group = [], ""
    for top, bottom in zip_longest(upper, lower, fillvalue=""):
        group = top or (group if bottom else "")  # a merged cell is filled only at its left
        names.append(header_of_levels(levels, (group, bottom)))
    if not (levels or _is_index_row(after, upper)):
        return first, first + 1, names
    # pandas names the index on a row of its own, below the name of the columns' level.
    names[:index] = (after + [""] * index)[:index]
    return first, first + 2, names


def _row(rows: Sequence[Sequence[str]], position: int) -> list[str]:
    return [cell.strip() for cell in rows[position]] if 0 <= position < len(rows) else []


def _indent(cells: list[str]) -> int:
    return next((position for position, cell in enumerate(cells) if cell), len(cells))


def _repeats(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return len(set(filled)) < len(filled)


def _is_index_row(cells: list[str], upper: list[str]) -> bool:
    return any(cells) and not any(cells[_indent(upper) :])


def _level_names(upper: list[str], lower: list[str], after: list[str]) -> list[str]:
    """As `dataset` above `model` above `fold`, where `pivot_table` was given two columns."""
    index = len(list(takewhile(bool, after)))
    if not 0 < index < len(upper) - 1 or any(after[index:]):
        return []
    levels = ["".join(row[:index]) for row in (upper, lower)]
    return levels if roles_of_levels(levels) else []


def _names_index(cells: list[str], upper: list[str]) -> bool:
    """Whether a row only has the headers of the first columns, which have no other but a role."""
    index = _extent(cells)
    names = filter(None, [*cells, *upper[:index]])
    is_short = 0 < index < _extent(upper)
    return is_short and all(is_usual_header(name) and not is_measure(name) for name in names)


def _is_lower_level(upper: list[str], lower: list[str], body: Sequence[Sequence[str]]) -> bool:
    """Whether `lower` has words where the rows below have scores, under a row that needs them."""
    if any(map(is_number, lower)) and not AGGREGATES.issuperset(filter(None, lower)):
        return False
    scored = {at for cells in body[:5] for at, cell in enumerate(cells) if is_number(cell)}
    words = {at: cell for at, cell in enumerate(lower) if at in scored and not is_failed(cell)}
    if not words or lower == upper:
        return False
    is_merged = any(at > _indent(upper) and not any(upper[at : at + 1]) for at in words)
    return is_merged or _repeats(upper) or AGGREGATES.issuperset(words.values())
