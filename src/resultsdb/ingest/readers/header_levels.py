"""Headers of two rows, as pandas writes `agg` and `pivot_table`, and as papers group columns."""

from collections.abc import Sequence
from itertools import takewhile, zip_longest

from resultsdb.ingest.numerals import is_failed, is_number
from resultsdb.ingest.vocabulary import header_of_levels, is_usual_header, roles_of_levels
from resultsdb.measures import word_set

_AGGREGATES = word_set("mean median std sem var min max sum count")


def joined_header(rows: Sequence[Sequence[str]], start: int) -> tuple[int, int, list[str]] | None:
    """The first and last row of such a header at `start`, and its names, as `accuracy_mean`."""
    above, header, below = (_row(rows, start + step) for step in (-1, 0, 1))
    is_named = _level_names(header, below, _row(rows, start + 2))
    if is_named or _is_lower_level(header, below, rows[start + 2 :]):
        first = start
    elif any(above[1:]) and (_repeats(header) or (not above[0] and _names_index(below, above))):
        first = start - 1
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
    return _is_index_row(cells, upper) and all(map(is_usual_header, filter(None, cells)))


def _is_lower_level(upper: list[str], lower: list[str], body: Sequence[Sequence[str]]) -> bool:
    """Whether `lower` has words where the rows below have scores, under a row that needs them."""
    if any(map(is_number, lower)):
        return False
    scored = {at for cells in body[:5] for at, cell in enumerate(cells) if is_number(cell)}
    words = {at: cell for at, cell in enumerate(lower) if at in scored and not is_failed(cell)}
    if not words or lower == upper:
        return False
    is_merged = any(at > _indent(upper) and not any(upper[at : at + 1]) for at in words)
    return is_merged or _repeats(upper) or _AGGREGATES.issuperset(words.values())
