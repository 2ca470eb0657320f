"""The cells of a printed table. Spaces also part words, so there are several ways to find them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby

from resultsdb.ingest.read.grid import Line, is_blank
from resultsdb.ingest.read.numerals import is_failed, is_number, is_result


def at_wide_gaps(lines: Iterable[str]) -> Iterator[Line]:
    return enumerate((re.split("  +", line.strip()) for line in lines), 1)


def at_columns(lines: Iterable[str]) -> Iterator[Line]:
    """As pandas and R print: lines of one length, whose columns may be a single space apart."""
    every = [line.rstrip("\r\n") for line in lines]
    filled = (line for line in enumerate(every, 1) if not (line[1] and is_blank(line[1])))
    runs = (dict(run) for length, run in groupby(filled, lambda line: len(line[1])) if length)
    # Of two runs of one length, the table is the one with decimal points.
    table = max(runs, key=lambda run: (len(run), str(run).count(".")), default={})
    columns = list(_columns(list(table.values())))
    for number, cells in at_wide_gaps(every):
        yield number, [table[number][at].strip() for at in columns] if number in table else cells


def _columns(lines: list[str]) -> Iterator[slice]:
    """Each ends at a blank in every line, and has both a header and cells, but for an index."""
    top = 1 if re.search(r"\d", "".join(lines[1:2])) else 2
    ink = "".join("x" if "".join(at).strip() else " " for at in zip(*lines, strict=True))
    start = 0
    for gap in re.finditer("(?<=x) +", ink):
        column = slice(start, gap.start())
        cells = [line[column].strip() for line in lines]
        if len(gap[0]) > 1 or (not start and "".join(cells).isdecimal()):
            is_end = any(cells[:top]) or not start
        else:  # a header's edge, since names may have a space at one place
            is_end = any(line[gap.start() - 1 : gap.end() + 1].strip() for line in lines[:top])
            is_end &= any(cells[:top])
        if is_end and any(cells[top:]):
            yield column
            start = gap.end()
    yield slice(start, None)


def without_prose(lines: Iterable[Line]) -> Iterator[Line]:
    """A line is one cell, as a title or note is in CSV, unless it is of a table or right above."""
    filled = (line for line in lines if not is_blank("".join(line[1])))
    above: Line = (0, ())
    last_row: Sequence[str] = ()
    line, below = next(filled, above), next(filled, above)
    for after in chain(filled, [above] * 2 if line[0] else []):
        number, cells = line
        if _are_alike(above, line) or _are_alike(line, below) or _is_row(cells, last_row):
            last_row = cells
            yield line
        elif below[1] and _is_row(below[1], after[1]):
            last_row = cells
            is_indexed = len(below[1]) == len(cells) + 1 and below[1][0].isdecimal()
            yield number, ["", *cells] if is_indexed else cells
        else:
            yield number, [" ".join(cells)]
        above, line, below = line, below, after


def _are_alike(line: Line, below: Line) -> bool:
    return line[0] + 1 == below[0] and len(line[1]) == len(below[1]) and not _is_labelled(line[1])


def _is_row(cells: Sequence[str], other: Sequence[str]) -> bool:
    """It has scores where the other has, or may be a row that is damaged and must not be lost."""
    if _is_labelled(cells):
        return len(cells) == len(other) and (_is_labelled(other) or len(cells) == 2)
    scores = (cell for cell, theirs in zip(cells, other, strict=False) if is_number(theirs))
    if len(cells) == len(other) and all(map(is_result, scores)):
        return True
    has_scores = fractions([cells]) or any(map(is_failed, cells[1:]))
    return any(map(is_number, cells[-1:])) or bool(has_scores and any(map(is_number, other)))


def _is_labelled(cells: Sequence[str]) -> bool:
    """As `Best accuracy: 0.9`."""
    return len(cells) > 1 and cells[-2].endswith(":")


def fractions(rows: Iterable[Sequence[str]]) -> int:
    return sum("." in cell and is_number(cell) for cells in rows for cell in cells)
