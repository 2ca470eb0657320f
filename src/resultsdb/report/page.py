"""The report as one HTML file, which needs no network."""

import base64
import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.resources import files

from resultsdb.report import drill_down
from resultsdb.report.document import Document, Picture, heading
from resultsdb.report.formats.columns import rounded_columns
from resultsdb.report.formats.escaping import printable, single_lines
from resultsdb.report.score_table import Entry, Line, ScoreTable
from resultsdb.rows import Rows

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_PIXELS_AN_INCH = 125  # so that 8-point text is about as large as the page's


def as_html(document: Document) -> str:
    style, script = (
        files(__package__).joinpath("templates", name).read_text("utf-8")
        for name in ("page.css", "page.js")
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"{_POLICY}; script-src 'sha256-{digest}'"
    sections = {
        "Leaderboard": _leaderboard(document),
        "Figures": "".join(map(_figure, document.pictures)),
        "Scores": "".join(_scores(x, len(document.tables) == 1) for x in document.tables),
        "Coverage": _coverage(document.coverage),
        "Methods": _paragraphs([document.methods]),
        "Left out": _paragraphs(document.omissions),
    }
    anchors = {name: name.lower().replace(" ", "-") for name, body in sections.items() if body}
    links = "".join(f'<a href="#{anchor}">{name}</a>' for name, anchor in anchors.items())
    main = "\n".join(
        f'<section id="{anchor}"><h2>{name}</h2>\n{sections[name]}</section>'
        for name, anchor in anchors.items()
    )
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{_text(document.title)}</title>
<style>{style}</style>
</head>
<body>
<header><h1>{_text(document.title)}</h1>{_paragraphs([document.summary])}<nav>{links}</nav></header>
<main>
{main}
</main>
<dialog id="losses" aria-labelledby="losses-title">
<form method="dialog"><h2 id="losses-title"></h2><button>Close</button></form>
<p id="losses-summary"></p><div id="losses-list"></div>
</dialog>
<script type="application/json" id="verdicts">{_verdicts(document)}</script>
<script type="module">{script}</script>
</body>
</html>
"""


def _text(text: str) -> str:
    return escape(printable(text))


def _paragraphs(texts: Iterable[str], kind: str = "") -> str:
    opening = f'<p class="{kind}">' if kind else "<p>"
    return "".join(f"{opening}{_text(text)}</p>\n" for text in texts)


def _scrolling(content: str, label: str, kind: str = "") -> str:
    """Wide content scrolls by itself, by keyboard too, so that the page never does."""
    attributes = f'class="scroll {kind}" tabindex="0" role="region" aria-label="{_text(label)}"'
    return f"<div {attributes}>{content}</div>\n"


def _verdicts(document: Document) -> str:
    data = drill_down.encode(document.outcomes)
    data["learners"] = single_lines(data["learners"])
    for names in ("datasets", "measures"):
        data[names] = single_lines([name or "Across datasets" for name in data[names]])
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def _leaderboard(document: Document) -> str:
    board, columns = document.leaderboard, rounded_columns(document.leaderboard)
    index_of = {name: index for index, name in enumerate(document.outcomes.learners)}
    head = "".join(
        f'<th scope="col" class="{column.name}"{" aria-sort=ascending" * (column.name == "rank")}>'
        f"<button>{heading(column.name)}</button></th>"
        for column in columns
    )

    def cells(row: int) -> Iterator[str]:
        for column, value in zip(columns, board.rows[row], strict=True):
            text = escape(column.cells[row])
            if column.name == "learner":
                if value in index_of:
                    text = f'<button data-learner="{index_of[value]}">{text}</button>'
                yield f'<th scope="row" class="learner">{text}</th>'
            else:
                exact = f' data-value="{value}"' if isinstance(value, float) else ""
                yield f'<td class="{column.name}"{exact}>{text}</td>'

    body = "\n".join(f"<tr>{''.join(cells(row))}</tr>" for row in range(len(board.rows)))
    table = f'<table id="board"><thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table>'
    return (
        _paragraphs(board.warnings, "warning")
        + "<p>Choose a heading to sort by it, or a learner to see whom it loses to.</p>"
        + '<p><label>Filter learners <input id="filter" type="search"></label> '
        + '<output id="shown" for="filter"></output></p>'
        + _scrolling(table, "Leaderboard", "tall")
        + _paragraphs(board.notes, "note")
    )


def _figure(picture: Picture) -> str:
    width, height = (round(side * _PIXELS_AN_INCH) for side in (picture.width, picture.height))
    # An image cannot run scripts or clash with the ids of another, as inline SVG can.
    image = (
        f'<img alt="{_text(picture.caption)}" width="{width}" height="{height}" '
        f'style="min-width:{round(0.4 * width)}px" '
        f'src="data:image/svg+xml;base64,{base64.b64encode(picture.content).decode()}">'
    )
    caption = f"<figcaption><h3>{_text(picture.title)}</h3>{_text(picture.caption)}</figcaption>"
    return f'<figure id="{picture.name}">{caption}{_scrolling(image, picture.title)}</figure>\n'


def _scores(table: ScoreTable, is_open: bool) -> str:
    def cell(entry: Entry) -> str:
        text = f"<b>{entry.text()}</b>" if entry.is_best else entry.text()
        return f"<td>{text}{entry.marks and f'<sup>{entry.marks}</sup>'}"

    def rows(lines: Sequence[Line]) -> str:
        return "\n".join(
            f'<tr><th scope="row">{escape(line.name)}{"".join(map(cell, line.entries))}'
            for line in lines
        )

    head = "".join(f'<th scope="col">{escape(name)}' for name in ["Dataset", *table.learners])
    grid = (
        f'<table class="scores"><thead><tr>{head}<tbody>{rows(table.body)}'
        f"<tfoot>{rows(table.foot)}</table>"
    )
    return (
        f"<details{' open' * is_open}><summary>{escape(table.title)}</summary>"
        f"{_scrolling(grid, table.title, 'tall')}"
        f"{_paragraphs([f'The best of each row is in bold. {table.key}'], 'note')}</details>\n"
    )


def _coverage(coverage: Rows) -> str:
    if not coverage.rows:
        return _paragraphs(coverage.notes)
    columns = rounded_columns(coverage)
    kinds = ["" if column.is_numeric else ' class="words"' for column in columns]
    head = "".join(
        f'<th scope="col"{kind}>{heading(column.name)}'
        for column, kind in zip(columns, kinds, strict=True)
    )
    body = "".join(
        "<tr>" + "".join(f"<td{kind}>{escape(x)}" for x, kind in zip(row, kinds, strict=True))
        for row in zip(*(column.cells for column in columns), strict=True)
    )
    table = f"<table><thead><tr>{head}<tbody>{body}</table>"
    return _paragraphs(coverage.notes) + _scrolling(table, "Gaps and failures", "tall")
