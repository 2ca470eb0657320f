"""Tables for documents: Markdown and LaTeX."""

import re
from collections.abc import Callable, Sequence

from resultsdb.report.formats.columns import TextColumn
from resultsdb.report.formats.escaping import escape_latex, escape_markdown
from resultsdb.report.formats.terminal import aligned, column_width

_NARROWEST = 3  # Some Markdown readers want three characters in a rule.


def as_markdown(columns: Sequence[TextColumn]) -> list[str]:
    escaped = [_escaped(column, escape_markdown, escape_markdown) for column in columns]
    return markdown_table(escaped)


def as_latex(columns: Sequence[TextColumn]) -> list[str]:
    return booktabs([_escaped(column, escape_latex, latex_number) for column in columns])


def markdown_table(escaped: Sequence[TextColumn]) -> list[str]:
    header, *body = _aligned_rows(escaped)
    rule = ["-" * (_width(column) - 1) + (":" if column.is_numeric else "-") for column in escaped]
    return [f"| {' | '.join(row)} |" for row in [header, rule, *body]]


def booktabs(escaped: Sequence[TextColumn], n_closing: int = 0) -> list[str]:
    """A `tabular` for the booktabs package, with a rule above its last `n_closing` rows."""
    header, *body = (" & ".join(row) + r" \\" for row in _aligned_rows(escaped))
    if n_closing:
        body.insert(-n_closing, r"\midrule")
    alignment = "".join("r" if column.is_numeric else "l" for column in escaped)
    return [
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        header,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
    ]


def _escaped(
    column: TextColumn, text: Callable[[str], str], number: Callable[[str], str]
) -> TextColumn:
    cells = list(map(number if column.is_numeric else text, column.cells))
    return column._replace(name=text(column.name), cells=cells)


def _width(column: TextColumn) -> int:
    return max(column_width(column), _NARROWEST)


def _aligned_rows(columns: Sequence[TextColumn]) -> list[Sequence[str]]:
    """The header and the rows, padded so that the source reads as a table too."""
    padded = [
        [aligned(text, column, width) for text in [column.name, *column.cells]]
        for column, width in zip(columns, map(_width, columns), strict=True)
    ]
    return list(zip(*padded, strict=True))


def latex_number(text: str) -> str:
    formula = re.sub(r"e\+?(-?)0*(\d+)", r"\\times10^{\1\2}", text)
    formula = re.sub(r"inf|Infinity", r"\\infty", formula)
    return f"${formula}$" if formula != text or text.startswith("-") else text
