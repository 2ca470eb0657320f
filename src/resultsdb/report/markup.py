"""Tables for documents: Markdown and LaTeX."""

import re
from collections.abc import Callable, Sequence

from resultsdb.report.columns import Column
from resultsdb.report.escaping import escape_latex, escape_markdown
from resultsdb.report.terminal import aligned, column_width

_NARROWEST = 3  # Some Markdown readers want three characters in a rule.


def as_markdown(columns: Sequence[Column]) -> list[str]:
    escaped = [_escaped(column, escape_markdown, escape_markdown) for column in columns]
    header, *body = _aligned_rows(escaped)
    rule = ["-" * (_width(column) - 1) + (":" if column.is_numeric else "-") for column in escaped]
    return [f"| {' | '.join(row)} |" for row in [header, rule, *body]]


def as_latex(columns: Sequence[Column]) -> list[str]:
    """A `tabular` for the booktabs package."""
    rows = _aligned_rows([_escaped(column, escape_latex, _latex_number) for column in columns])
    header, *body = (" & ".join(row) + r" \\" for row in rows)
    alignment = "".join("r" if column.is_numeric else "l" for column in columns)
    return [
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        header,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
    ]


def _escaped(column: Column, text: Callable[[str], str], number: Callable[[str], str]) -> Column:
    cells = list(map(number if column.is_numeric else text, column.cells))
    return column._replace(name=text(column.name), cells=cells)


def _width(column: Column) -> int:
    return max(column_width(column), _NARROWEST)


def _aligned_rows(columns: Sequence[Column]) -> list[Sequence[str]]:
    """The header and the rows, padded so that the source reads as a table too."""
    padded = [
        [aligned(text, column, width) for text in [column.name, *column.cells]]
        for column, width in zip(columns, map(_width, columns), strict=True)
    ]
    return list(zip(*padded, strict=True))


def _latex_number(text: str) -> str:
    formula = re.sub(r"e\+?(-?)0*(\d+)", r"\\times10^{\1\2}", text)
    formula = re.sub(r"inf|Infinity", r"\\infty", formula)
    return f"${formula}$" if formula != text or text.startswith("-") else text
