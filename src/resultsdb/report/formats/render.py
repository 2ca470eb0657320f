"""Rows as text, in each output format."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import assert_never

from resultsdb.report.formats.columns import rounded_columns
from resultsdb.report.formats.escaping import escape_markdown, single_lines
from resultsdb.report.formats.exact import as_csv, as_json
from resultsdb.report.formats.markup import as_latex, as_markdown
from resultsdb.report.formats.terminal import as_table
from resultsdb.tabular.rows import Format, Rows


@dataclass
class LaidOutRows(Rows):
    """Exact rows for programs, with a layout of their own for people."""

    layout: Callable[[Format, int | None], list[str]] = field(kw_only=True)


def render(rows: Rows, format: Format, width: int | None = None) -> str:
    """The columns and rows, without warnings or notes. Every line ends with a newline.

    `width` is the terminal's, and only `table` heeds it.
    """
    return "".join(f"{line}\n" for line in _lines(rows, format, width))


def with_notes_in_markdown(rows: Rows) -> Rows:
    """For a pull request, which gets only standard output. The first note heads the table."""

    def layout(format: Format, width: int | None) -> list[str]:
        if format != "markdown":
            return _lines(rows, format, width)
        used = [i for i in range(len(rows.columns)) if any(row[i] is not None for row in rows.rows)]
        columns, *values = ([row[i] for i in used] for row in (rows.columns, *rows.rows))
        table = _lines(Rows(columns, values), format, width)
        headline, *rest = map(escape_markdown, single_lines([*rows.notes, *rows.warnings]))
        return [f"**{headline}**", "", *table, *(line for note in rest for line in ("", note))]

    return LaidOutRows(**vars(rows), layout=layout)


def _lines(rows: Rows, format: Format, width: int | None) -> list[str]:
    if format == "json":
        return as_json(rows)
    if not rows.columns:
        return []
    if isinstance(rows, LaidOutRows) and format != "csv":
        return rows.layout(format, width)
    if rows.printed and format != "csv":
        rows = rows.printed
    match format:
        case "csv":
            return as_csv(rows)
        case "table":
            return as_table(rounded_columns(rows), rows.details, width)
        case "markdown":
            return as_markdown(rounded_columns(rows))
        case "latex":
            return as_latex(rounded_columns(rows))
        case _:
            assert_never(format)
