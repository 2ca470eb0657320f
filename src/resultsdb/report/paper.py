"""The report as a folder of LaTeX: parts to \\input, and a document that holds them all."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files
from string import Template

from resultsdb.report.document import Document, Gap
from resultsdb.report.formats.columns import TextColumn
from resultsdb.report.formats.escaping import escape_latex, single_lines
from resultsdb.report.formats.markup import as_latex
from resultsdb.report.score_text import latex_caption, pages, tabular

MAIN_FILE = "report.tex"

_ROWS_A_PAGE = 50
_OMEGA = 0x3C9
_GREEK_CAPITALS = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"


def as_files(title: str, boards: dict[str, Document]) -> dict[str, bytes]:
    """The files of each board after the first start with `board2-`, and so on."""
    contents: dict[str, bytes] = {}
    parts, body = {}, []
    for number, (name, board) in enumerate(boards.items(), start=1):
        prefix = f"board{number}-" if number > 1 else ""
        if len(boards) > 1:
            body.append(rf"\section*{{{_text(name)}}}")
        for part, lines in _parts(board, prefix).items():
            parts[prefix + part] = lines
            heading = rf"\subsection*{{{part.title()}}}" if part in ("findings", "methods") else ""
            body.append(rf"{heading}\input{{{prefix}{part}}}")
        body.append(r"\clearpage")
        contents |= {f"{prefix}{x.name}.pdf": x.drawings[0].content for x in board.pictures}
    main = Template(_template(MAIN_FILE)).substitute(title=_text(title), body="\n".join(body))
    parts[MAIN_FILE.removesuffix(".tex")] = [main]
    whole_text = "".join(line for lines in parts.values() for line in lines)
    parts["preamble"] = [_template("preamble.tex"), *_other_scripts(whole_text)]
    for name, lines in parts.items():
        contents[f"{name}.tex"] = "\n".join([*lines, ""]).encode()
    return contents


def _parts(board: Document, prefix: str) -> dict[str, list[str]]:
    columns = [column.text for column in board.leaderboard]
    key = " ".join(f"{term}: {meaning}" for term, meaning in board.key.items())
    parts = {
        "findings": _paragraphs([*board.cautions, *board.conclusions]),
        "methods": _paragraphs(board.methods),
        "coverage": [line for listing in board.left_out.items() for line in _left_out(*listing)],
        "leaderboard": _listing(columns, f"{board.scope}. {key}", f"{prefix}leaderboard"),
        "figures": _paragraphs(board.undrawn),
    }
    for picture in board.pictures:
        body, label = [rf"\includegraphics{{{prefix}{picture.name}.pdf}}"], prefix + picture.name
        parts["figures"] += _floats("figure", [body], _text(picture.caption), label)
    for number, table in enumerate(board.tables, start=1):
        name, bodies = f"scores-{number}", list(map(tabular, pages(table)))
        parts[name] = _floats("table", bodies, latex_caption(table), prefix + name)
    return parts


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


def _left_out(title: str, gaps: Sequence[Gap]) -> Iterator[str]:
    yield from (rf"\paragraph{{{_text(title)}.}}", r"\begin{itemize}")
    for name, reason, datasets in gaps:
        where = f" Datasets: {', '.join(datasets)}." if datasets else ""
        yield rf"\item{{}} {_text(f'{name}: {reason}{where}')}"
    yield r"\end{itemize}"


def _listing(columns: Sequence[TextColumn], caption: str, label: str) -> list[str]:
    bodies = []
    for first in range(0, len(columns[0].cells), _ROWS_A_PAGE):
        page = slice(first, first + _ROWS_A_PAGE)
        bodies.append(as_latex([column._replace(cells=column.cells[page]) for column in columns]))
    return _floats("table", bodies, _text(caption), label)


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
