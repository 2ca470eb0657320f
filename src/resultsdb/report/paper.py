"""The report as a folder of LaTeX: parts to \\input, and a document that holds them all."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from resultsdb.report.document import Document, Picture, heading
from resultsdb.report.formats.columns import rounded_columns
from resultsdb.report.formats.escaping import escape_latex, single_lines
from resultsdb.report.formats.markup import as_latex
from resultsdb.report.score_table import ScoreTable
from resultsdb.report.score_text import latex_caption, pages, tabular
from resultsdb.rows import Rows

MAIN_FILE = "report.tex"
FIRST_LINE = "% Written by resultsdb, which replaces this file as long as this line is here."

_ROWS_A_PAGE = 50
_PREAMBLE = r"""\usepackage{booktabs}
\usepackage{graphicx}
\usepackage{iftex}
% Shrinks a table or figure only if it is too large for the page.
\newsavebox{\resultsbox}
\newcommand{\resultsfit}[1]{\sbox{\resultsbox}{#1}%
  \ifdim\wd\resultsbox>\linewidth
    \sbox{\resultsbox}{\resizebox{\linewidth}{!}{\usebox{\resultsbox}}}\fi
  \ifdim\dimexpr\ht\resultsbox+\dp\resultsbox\relax>0.88\textheight
    \sbox{\resultsbox}{\resizebox*{!}{0.88\textheight}{\usebox{\resultsbox}}}\fi
  \usebox{\resultsbox}}"""
_OMEGA = 0x3C9
_GREEK_CAPITALS = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"


def as_files(document: Document) -> dict[str, bytes]:
    parts = {
        "methods": [_text(document.methods)],
        "leaderboard": _listing(document.leaderboard, document.summary, "leaderboard"),
        "figures": [line for picture in document.pictures for line in _figure(picture)],
    }
    for number, table in enumerate(document.tables, start=1):
        parts[f"scores-{number}"] = _scores(table, f"scores-{number}")
    coverage = document.coverage
    parts["coverage"] = [_text(" ".join(coverage.notes)), ""]
    parts["coverage"] += _listing(coverage, "Learners with missing or failed results.", "coverage")
    main = _main(document, list(parts))
    every_line = [line for lines in [main, *parts.values()] for line in lines]
    parts |= {"preamble": [_PREAMBLE, *_other_scripts(every_line)], MAIN_FILE[:-4]: main}
    files = {
        f"{name}.tex": "\n".join([FIRST_LINE, *lines, ""]).encode() for name, lines in parts.items()
    }
    return {f"{picture.name}.pdf": picture.content for picture in document.pictures} | files


def _text(text: str) -> str:
    # The apostrophe of "learner's" is prose, and should curl.
    return re.sub(r"(?<=\w)\\textquotesingle\{\}s\b", "'s", escape_latex(single_lines([text])[0]))


def _main(document: Document, parts: Sequence[str]) -> list[str]:
    return [
        r"\documentclass[a4paper]{article}",
        r"\usepackage[margin=2cm]{geometry}",
        r"\IfFileExists{lmodern.sty}{\usepackage[T1]{fontenc}\usepackage{lmodern}}{}",
        r"\input{preamble}",
        r"\begin{document}",
        r"\sloppy",
        rf"\section*{{{_text(document.title)}}}",
        *(rf"\input{{{name}}}" + "\n" for name in ["methods", "coverage"]),
        *(rf"\input{{{name}}}" for name in parts if name not in ("methods", "coverage")),
        *(f"% {_text(omission)}" for omission in document.omissions),
        r"\end{document}",
    ]


def _floats(kind: str, bodies: Sequence[list[str]], caption: str, label: str) -> list[str]:
    lines = []
    for number, body in enumerate(bodies, start=1):
        part = f" Part {number} of {len(bodies)}." * (len(bodies) > 1)
        name = label if number == 1 else f"{label}-{number}"
        title = rf"\caption{{{caption}{part}}}\label{{{kind[:3]}:{name}}}"
        content = [r"{\footnotesize\resultsfit{%", *body[:-1], body[-1] + "}}"]
        inside = [title, r"\medskip", *content] if kind == "table" else [*content, title]
        lines += [rf"\begin{{{kind}}}[htbp]", r"\centering", *inside, rf"\end{{{kind}}}", ""]
        if number % 12 == 0:  # LaTeX can hold only so many floats at a time
            lines.append(r"\clearpage")
    return [*lines, *[r"\clearpage"] * (len(bodies) > 2)]


def _listing(rows: Rows, caption: str, label: str) -> list[str]:
    columns = [column._replace(name=heading(column.name)) for column in rounded_columns(rows)]
    bodies = [
        as_latex(
            [each._replace(cells=each.cells[first : first + _ROWS_A_PAGE]) for each in columns]
        )
        for first in range(0, len(rows.rows), _ROWS_A_PAGE)
    ]
    return _floats("table", bodies, _text(caption), label)


def _scores(table: ScoreTable, label: str) -> list[str]:
    return _floats("table", list(map(tabular, pages(table))), latex_caption(table), label)


def _figure(picture: Picture) -> list[str]:
    body = [rf"\includegraphics{{{picture.name}.pdf}}"]
    return _floats("figure", [body], _text(picture.caption), picture.name)


def _other_scripts(lines: Iterable[str]) -> Iterator[str]:
    """pdfLaTeX stops at a character that it does not know, so each gets a stand-in."""
    characters = sorted({x for line in lines if not line.isascii() for x in line if ord(x) > 127})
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
