"""Rows as text, in each output format."""

from typing import assert_never

from resultsdb.report.columns import rounded_columns
from resultsdb.report.exact import as_csv, as_json
from resultsdb.report.markup import as_latex, as_markdown
from resultsdb.report.terminal import as_table
from resultsdb.rows import Format, Rows


def render(rows: Rows, format: Format, width: int | None = None) -> str:
    """The columns and rows, without warnings or notes. Every line ends with a newline.

    `width` is the terminal's, and only `table` heeds it.
    """
    return "".join(f"{line}\n" for line in _lines(rows, format, width))


def _lines(rows: Rows, format: Format, width: int | None) -> list[str]:
    if format == "json":
        return as_json(rows)
    if not rows.columns:
        return []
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
