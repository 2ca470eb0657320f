"""The report as a folder of LaTeX: parts to \\input, and a document that holds them all."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from string import Template
from typing import TYPE_CHECKING

from resultsdb.report.formats.columns import TextColumn
from resultsdb.report.formats.escaping import escape_latex, single_lines
from resultsdb.report.formats.markup import as_latex
from resultsdb.report.score_text import latex_caption, pages, tabular

if TYPE_CHECKING:  # a document has figures, and Matplotlib loads only to draw them
    from resultsdb.report.document import Document, Listing, Picture

MAIN_FILE = "report.tex"
FIRST_LINE = "% Written by resultsdb, which replaces this file as long as this line is here."

_ROWS_A_PAGE = 50
_OMEGA = 0x3C9
_GREEK_CAPITALS = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"


def as_files(document: Document) -> dict[str, bytes]:
    board = [column.text for column in document.leaderboard]
    key = " ".join(f"{term}: {meaning}" for term, meaning in document.key.items())
    parts = {
        "findings": _paragraphs([*document.cautions, *document.conclusions]),
        "methods": _paragraphs(document.methods),
        "leaderboard": _listing(board, f"{document.scope}. {key}", "leaderboard"),
        "figures": [line for picture in document.pictures for line in _figure(picture)],
    }
    inputs = []
    for number, table in enumerate(document.tables, start=1):
        name = f"scores-{number}"
        parts[name] = _floats("table", list(map(tabular, pages(table))), latex_caption(table), name)
        inputs.append(rf"\input{{{name}}}")
    parts["coverage"] = [line for listing in document.left_out for line in _left_out(listing)]
    main = Template(_template(MAIN_FILE)).substitute(
        title=_text(document.title), scores="\n".join(inputs)
    )
    whole_text = main + "".join(line for lines in parts.values() for line in lines)
    parts["preamble"] = [_template("preamble.tex"), *_other_scripts(whole_text)]
    parts[MAIN_FILE.removesuffix(".tex")] = [main]
    contents = {f"{picture.name}.pdf": picture.content for picture in document.pictures}
    for name, lines in parts.items():
        contents[f"{name}.tex"] = "\n".join([FIRST_LINE, *lines, ""]).encode()
    return contents


def _template(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text("utf-8").rstrip()


def _text(text: str) -> str:
    # The apostrophe of "learner's" is prose, and should curl.
    return re.sub(r"(?<=\w)\\textquotesingle\{\}s\b", "'s", escape_latex(single_lines([text])[0]))


def _floats(kind: str, bodies: Sequence[list[str]], caption: str, label: str) -> list[str]:
    lines = []
    for number, body in enumerate(bodies, start=1):
        part = f" Part {number} of {len(bodies)}." if len(bodies) > 1 else ""
        name = label if number == 1 else f"{label}-{number}"
        title = rf"\caption{{{caption}{part}}}\label{{{kind[:3]}:{name}}}"
        content = [r"{\footnotesize\resultsfit{%", *body[:-1], body[-1] + "}}"]
        inside = [title, r"\medskip", *content] if kind == "table" else [*content, title]
        lines += [rf"\begin{{{kind}}}[htbp]", r"\centering", *inside, rf"\end{{{kind}}}", ""]
        if number % 12 == 0:  # LaTeX can hold only so many floats at a time
            lines.append(r"\clearpage")
    if len(bodies) > 2:
        lines.append(r"\clearpage")
    return lines


def _paragraphs(texts: Iterable[str]) -> list[str]:
    return [line for text in texts for line in (_text(text), "")]


def _left_out(listing: Listing) -> Iterator[str]:
    """As a list, since a table could not wrap a long row of datasets."""
    yield from (rf"\paragraph{{{_text(listing.title)}.}}", r"\begin{itemize}")
    for row in zip(*(column.cells for column in listing.columns), strict=True):
        name, why, *datasets = map(escape_latex, row)
        yield rf"\item {name}: {why}" + "".join(f" Datasets: {names}." for names in datasets)
    yield r"\end{itemize}"


def _listing(columns: Sequence[TextColumn], caption: str, label: str) -> list[str]:
    bodies = []
    for first in range(0, len(columns[0].cells), _ROWS_A_PAGE):
        page = slice(first, first + _ROWS_A_PAGE)
        bodies.append(as_latex([column._replace(cells=column.cells[page]) for column in columns]))
    return _floats("table", bodies, _text(caption), label)


def _figure(picture: Picture) -> list[str]:
    body = [rf"\includegraphics{{{picture.name}.pdf}}"]
    return _floats("figure", [body], _text(picture.caption), picture.name)


def _other_scripts(text: str) -> Iterator[str]:
    """pdfLaTeX stops at a character that it does not know, so each gets a stand-in."""
    characters = sorted(character for character in set(text) if not character.isascii())
    if characters:
        yield r"\ifPDFTeX"
        for character in characters:
            yield (
                rf"\ifcsname u8:\detokenize{{{character}}}\endcsname\else"
                rf"\DeclareUnicodeCharacter{{{ord(character):04X}}}{{{_stand_in(character)}}}\fi"
            )
        yield r"\fi"


def _stand_in(character: str) -> str:
    kind, _, letter = unicodedata.name(character, "").replace("LAMDA", "LAMBDA").rpartition(" ")
    if kind == "GREEK SMALL LETTER" and ord(character) <= _OMEGA and letter != "OMICRON":
        return rf"\ensuremath{{\{letter.lower()}}}"
    if kind == "GREEK CAPITAL LETTER" and letter.title() in _GREEK_CAPITALS.split():
        return rf"\ensuremath{{\{letter.title()}}}"
    return rf"\texttt{{[U+{ord(character):04X}]}}"
