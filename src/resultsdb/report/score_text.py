"""The table of scores in a terminal, in Markdown and in LaTeX."""

import math
import textwrap
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from resultsdb.ranking.question import Question
from resultsdb.report.findings import Findings
from resultsdb.report.formats.columns import TextColumn
from resultsdb.report.formats.escaping import escape_latex, escape_markdown, single_lines
from resultsdb.report.formats.markup import booktabs, latex_number, markdown_table
from resultsdb.report.formats.render import LaidOutRows
from resultsdb.report.formats.terminal import as_table, column_width
from resultsdb.report.score_table import (
    BETTER,
    FAILED,
    MISSING,
    WORSE,
    Entry,
    Line,
    ScoreMatrix,
    ScoreTable,
    exact_rows,
    lay_out,
)
from resultsdb.tabular.rows import Format

_MOST_IN_ONE_TABULAR = 12
_LEAST_SCALE = 0.72  # to which a report shrinks a table, rather than split it
_CHARACTERS_A_PAGE, _ROWS_A_PAGE = 132, 48  # at \footnotesize
_LATEX_SIGNS = {BETTER: r"\uparrow", WORSE: r"\downarrow", FAILED: r"\dagger", "±": r"\pm"}


def score_rows(question: Question, top: int | None, decimals: int | None) -> LaidOutRows:
    """Datasets by learners, for each ranked measure."""
    findings = Findings(question, keep_outcomes=False)
    matrices = [ScoreMatrix(findings, measure) for measure in findings.measures]
    board = findings.ranking.leaderboard
    columns = ["measure", "dataset", "quantity", *findings.learners[matrices[0].shown(top)]]
    rows = [row for scores in matrices for row in exact_rows(scores, top)]
    layout = partial(_lines, matrices, question.settings.selection_notes, top, decimals)
    return LaidOutRows(columns, rows, board.warnings, board.notes, layout=layout)


def _lines(
    matrices: Sequence[ScoreMatrix],
    selection: list[str],
    top: int | None,
    decimals: int | None,
    format: Format,
    width: int | None,
) -> list[str]:
    write = {"markdown": _markdown, "latex": _latex}.get(format, partial(_terminal, width=width))
    tables = [lay_out(scores, top, decimals) for scores in matrices]
    if format != "table":  # it is pasted elsewhere, without the notes
        tables = [t._replace(key=" ".join([t.key, *single_lines(selection)])) for t in tables]
    parts = [part for table in tables for part in write(table)]
    return [line for part in parts for line in ["", *part]][1:]


def _terminal(table: ScoreTable, width: int | None) -> Iterator[list[str]]:
    def columns(block: ScoreTable) -> list[TextColumn]:
        names, *learners = _columns(block, str, str)
        for index, column in enumerate(learners):
            entries = [line.entries[index] for line in [*block.body, *block.foot]]
            ends = [f"*{entry.marks}" if entry.is_best else entry.marks for entry in entries]
            room = max(map(len, ends))  # kept in every row, so that the digits line up
            cells = [x.text() + end.ljust(room) for x, end in zip(entries, ends, strict=True)]
            learners[index] = column._replace(name=column.name + " " * room, cells=cells)
        return [names, *learners]

    names, *widths = (column_width(column) + 2 for column in columns(table))
    yield [table.title]
    for block in table.blocks(widths, width + 2 - names) if width else [table]:
        header, rule, *rows = as_table(columns(block), (), None)
        yield [header, rule, *rows[: len(block.body)], rule, *rows[len(block.body) :]]
    key = f"* is the best of its row. {table.key}"
    yield textwrap.wrap(key, width) if width else [key]


def _markdown(table: ScoreTable) -> Iterator[list[str]]:
    def cell(entry: Entry) -> str:
        text = f"**{entry.text()}**" if entry.is_best else entry.text()
        return f"{text} {entry.marks}".rstrip()

    # The measure's name must not start the line, where `#` or `-` would be markup.
    yield [escape_markdown(f"Scores on {table.title}")]
    yield markdown_table(_columns(table, escape_markdown, cell))
    yield [escape_markdown(f"The best of each row is in bold. {table.key}")]


def _latex(table: ScoreTable) -> Iterator[list[str]]:
    is_narrow = len(table.learners) <= _MOST_IN_ONE_TABULAR
    yield [f"% {latex_caption(table)}"]
    yield from map(tabular, [table] if is_narrow else pages(table))


def latex_caption(table: ScoreTable) -> str:
    caption = escape_latex(f"Scores on {table.title} The best of each row is in bold. {table.key}")
    return caption.translate(str.maketrans({x: f"${y}$" for x, y in _LATEX_SIGNS.items()}))


def pages(table: ScoreTable) -> Iterator[ScoreTable]:
    """In pieces that each fit a page. The closing rows come with the last datasets."""
    names, *widths = (
        column_width(column) + 3 for column in _columns(table, str, lambda x: x.text() + x.marks)
    )
    n_pages = math.ceil(len(table.body) / _ROWS_A_PAGE)
    n_rows = math.ceil(len(table.body) / n_pages)
    is_whole = _LEAST_SCALE * (names + sum(widths)) <= _CHARACTERS_A_PAGE
    for block in [table] if is_whole else table.blocks(widths, _CHARACTERS_A_PAGE - min(names, 40)):
        for first in range(0, len(block.body), n_rows):
            is_last = first + n_rows >= len(block.body)
            body = block.body[first : first + n_rows]
            yield block._replace(body=body, foot=block.foot if is_last else [])


def tabular(table: ScoreTable) -> list[str]:
    return booktabs(_columns(table, escape_latex, _latex_cell), n_closing=len(table.foot))


def _latex_cell(entry: Entry) -> str:
    text = "--" if entry.value == MISSING else latex_number(entry.value)
    text += rf"\,$\pm$\,{latex_number(entry.spread)}" if entry.spread else ""
    if entry.is_best:
        text = rf"\textbf{{\boldmath {text}}}" if "$" in text else rf"\textbf{{{text}}}"
    signs = "".join(_LATEX_SIGNS[mark] for mark in entry.marks)
    # Marks hang in the gap between columns, so that the digits line up.
    return rf"{text}\rlap{{$^{{{signs}}}$}}" if signs else text


def _columns(
    table: ScoreTable, name: Callable[[str], str], cell: Callable[[Entry], str]
) -> list[TextColumn]:
    lines: list[Line] = [*table.body, *table.foot]
    learners = (
        TextColumn(name(learner), [cell(line.entries[index]) for line in lines], is_numeric=True)
        for index, learner in enumerate(table.learners)
    )
    return [TextColumn("Dataset", [name(line.name) for line in lines], is_numeric=False), *learners]
