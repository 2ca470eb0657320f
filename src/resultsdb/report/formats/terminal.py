"""A table that fits the terminal."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from resultsdb.experiment.names import listed
from resultsdb.report.formats.columns import TextColumn

_GAP = "  "
_TIGHT_GAP = " "
_CONTINUATION = "  "
_NARROWEST_TEXT = 12
# A word or number with the punctuation before it. A space thus starts the next line, where it
# shows, and `a b` cannot wrap to look like `ab`.
_WORD = r"[\W_]*(?:\d\.\d|\de[+-]\d|[^\W_])+|[\W_]+"


def as_table(
    columns: Sequence[TextColumn], details: Sequence[str | tuple[str, str]], width: int | None
) -> list[str]:
    """Narrow the gaps, leave out `details` in order, wrap text; else give each value a line."""
    columns = [c for c in columns if c.name not in details or any(c.cells) or not c.cells]
    if width is None:
        return _grid(columns, [column_width(column) for column in columns], _GAP)
    shown, left_out = list(columns), list[str]()
    for detail in details:
        together = (detail,) if isinstance(detail, str) else detail
        others = [column for column in shown if column.name not in together]
        if 0 < len(others) < len(shown) and not _fits(shown, _TIGHT_GAP, width):
            shown = others
            left_out += together
    if _fits(shown, _TIGHT_GAP, width):
        gap = _GAP if _fits(shown, _GAP, width) else _TIGHT_GAP
        lines = _grid(shown, [column_width(column) for column in shown], gap)
    elif widths := _fitted_widths(shown, width):
        lines = _grid(shown, widths, _GAP)
    else:
        return _records(columns, width)
    if left_out:
        names = listed(left_out, most=len(left_out))
        note = f"Left out to fit: {names} (see --format csv)."
        lines += textwrap.wrap(note, width, subsequent_indent=_CONTINUATION, break_on_hyphens=False)
    return lines


def text_width(text: str) -> int:
    """The terminal cells that one printable line takes."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def column_width(column: TextColumn) -> int:
    return max(map(text_width, [column.name, *column.cells]))


def aligned(text: str, column: TextColumn, width: int) -> str:
    padding = " " * (width - text_width(text))
    return padding + text if column.is_numeric else text + padding


def _total(widths: Sequence[int], gap: str) -> int:
    return sum(widths) + len(gap) * (len(widths) - 1)


def _fits(columns: Sequence[TextColumn], gap: str, width: int) -> bool:
    return _total([column_width(column) for column in columns], gap) <= width


def _fitted_widths(columns: Sequence[TextColumn], width: int) -> list[int] | None:
    """Narrow the widest text columns until all fit. None if they cannot."""
    natural = [column_width(column) for column in columns]
    for limit in range(max(width, _NARROWEST_TEXT), _NARROWEST_TEXT - 1, -1):
        widths = [
            full if column.is_numeric else min(full, limit)
            for column, full in zip(columns, natural, strict=True)
        ]
        if _total(widths, _GAP) <= width:
            return widths
    return None


def _grid(columns: Sequence[TextColumn], widths: Sequence[int], gap: str) -> list[str]:
    def lines(texts: Sequence[str]) -> Iterator[str]:
        for parts in zip_longest(*map(_wrap, texts, widths), fillvalue=""):
            yield gap.join(map(aligned, parts, columns, widths)).rstrip()

    rows = zip(*(column.cells for column in columns), strict=True)
    return [
        *lines([column.name for column in columns]),
        gap.join("-" * width for width in widths),
        *(line for row in rows for line in lines(row)),
    ]


def _records(columns: Sequence[TextColumn], width: int) -> list[str]:
    if not columns[0].cells:
        return [column.name for column in columns]
    labels = TextColumn("", [column.name for column in columns], is_numeric=False)
    label_width = column_width(labels)
    room = max(width - label_width - len(_GAP), _NARROWEST_TEXT)
    lines = []
    for row in zip(*(column.cells for column in columns), strict=True):
        lines.append("")
        for column, cell in zip(columns, row, strict=True):
            parts = [cell] if column.is_numeric else _wrap(cell, room)
            for label, part in zip_longest([column.name], parts, fillvalue=""):
                lines.append((aligned(label, labels, label_width) + _GAP + part).rstrip())
    return lines[1:]


def _wrap(text: str, width: int) -> list[str]:
    """Break between words where possible, keeping every character."""
    if text_width(text) <= width:
        return [text]
    lines = [""]
    for word in re.findall(_WORD, text):
        fits_a_line = text_width(_CONTINUATION + word) <= width
        for piece in [word] if fits_a_line else word:
            if lines[-1] and text_width(lines[-1] + piece) > width:
                lines.append(_CONTINUATION)
            lines[-1] += piece
    return lines
