"""The `tabular`s of a LaTeX file."""

import re
from collections.abc import Iterator
from typing import Any

from pylatexenc import latex2text, latexwalker
from pylatexenc.macrospec import EnvironmentSpec, MacroSpec

from resultsdb.errors import ResultsError
from resultsdb.ingest import limits
from resultsdb.ingest.read.grid import Line
from resultsdb.ingest.read.numerals import is_number, is_result
from resultsdb.ingest.read.sheets import measure_in

Node = Any

_TABULARS = {"tabular": "[{", "tabular*": "{[{", "tabularx": "{[{", "longtable": "[{"}
# The arguments of macros that the parser does not know. Of these, the last is the cell's text.
_WRAPPERS = {
    "multicolumn": "{{{",
    "multirow": "[{[{[{",
    "textcolor": "[{{",
    "colorbox": "[{{",
    "rotatebox": "[{{",
    "makecell": "[{",
    **dict.fromkeys(["mathbf", "boldsymbol", "texttt"], "{"),
}
# Of these, nothing is text.
_SILENT = {
    **dict.fromkeys(["toprule", "midrule", "bottomrule", "addlinespace"], "["),
    **dict.fromkeys(["hline", "hdashline", "bf", "bfseries", "small", "scriptsize", "tiny"], ""),
    **dict.fromkeys(["cline", "cmidrule", "rowcolor", "cellcolor", "color", "footnote"], "[{"),
    **dict.fromkeys(["cite", "citep", "citet", "citeyearpar"], "*[[{"),
    **dict.fromkeys(["caption", "label", "textsuperscript", "tnote"], "[{"),
    "specialrule": "{{{",
}
_TRIMMED_RULE = re.compile(r"(?<=\\cmidrule)\([^()]*\)")
_RAISED_MARK = re.compile(r"\^[*\u2217†‡⋆§]+|_(?=\s*[±(])")


def latex_tables(name: str, text: str) -> Iterator[tuple[str, list[Line]]]:
    """Each table's rows, with any measure that its caption names."""
    grammar = latexwalker.get_default_latex_context_db()
    grammar.add_context_category(
        "tables",
        prepend=True,
        macros=[MacroSpec(*macro) for macro in (_WRAPPERS | _SILENT).items()],
        environments=[EnvironmentSpec(*tabular) for tabular in _TABULARS.items()],
    )
    source = _TRIMMED_RULE.sub("", re.sub(r"\r\n?", "\n", text))
    walker = latexwalker.LatexWalker(source, grammar, tolerant_parsing=True)
    writer = _writer()
    try:
        for caption, tabular in _tabulars(walker.get_latex_nodes()[0], []):
            lines: list[Line] = []
            for end, texts in _rows(name, tabular, writer):
                line = walker.pos_to_lineno_colno(end)[0]
                # Rows are told apart by their lines, though several may be typed on one.
                lines.append((max(line, lines[-1][0] + 1) if lines else line, texts))
            # Without any title above the rows, or note below them.
            if rows := [at for at, (_, texts) in enumerate(lines) if len(texts) > 1]:
                lines = lines[rows[0] : rows[-1] + 1]
                yield measure_in(" ".join(writer.nodelist_to_text(caption).split())), lines
    except (latexwalker.LatexWalkerError, RecursionError, LookupError, AttributeError, TypeError):
        raise ResultsError(
            f"{name} is not LaTeX that can be read. Check that its braces pair up."
        ) from None


def _writer() -> Any:
    def last_argument(node: Node, l2tobj: Any) -> str:
        return str(l2tobj.nodelist_to_text(node.nodeargd.argnlist[-1:]))

    words = latex2text.get_default_latex_context_db()
    macros = [latex2text.MacroTextSpec(name, last_argument) for name in _WRAPPERS]
    macros += [latex2text.MacroTextSpec(name, discard=True) for name in _SILENT]
    words.add_context_category("tables", prepend=True, macros=macros)
    return latex2text.LatexNodes2Text(words)


def _tabulars(nodes: list[Node], caption: list[Node]) -> Iterator[tuple[list[Node], Node]]:
    """Each with the caption beside it or around it, unless there are several."""
    captions = [node for node in nodes if getattr(node, "macroname", None) == "caption"]
    if captions:
        caption = captions[0].nodeargd.argnlist[-1:] if len(captions) == 1 else []
    for node in filter(None, nodes):
        if getattr(node, "environmentname", None) in _TABULARS:
            yield caption, node
        else:
            arguments = getattr(getattr(node, "nodeargd", None), "argnlist", None) or []
            yield from _tabulars([*arguments, *(getattr(node, "nodelist", None) or [])], caption)


def _split(nodes: list[Node], attribute: str, mark: str) -> list[list[Node]]:
    parts: list[list[Node]] = [[]]
    for node in nodes:
        if getattr(node, attribute, None) == mark:
            parts.append([])
        else:
            parts[-1].append(node)
    return parts


def _rows(name: str, tabular: Node, writer: Any) -> Iterator[tuple[int, list[str]]]:
    """Each with its place in the source. A name that spans rows of scores belongs to each."""
    spanning: dict[tuple[int, int], str] = {}
    rows = _split(tabular.nodelist, "macroname", "\\")
    for number, row in enumerate(rows):
        cells, texts, heights = _split(row, "specials_chars", "&"), list[str](), {}
        for cell in cells:
            heights[len(texts)] = min(_span(cell, "multirow", writer), len(rows))
            width = _span(cell, "multicolumn", writer) if len(cells) > 1 else 1
            limits.check_width(name, width)
            texts += [_text(cell, writer), *[""] * (width - 1)]
        if any(map(is_result, filter(None, texts))):  # else it is a header or a title
            for at in (at for at in heights if texts[at] and not is_number(texts[at])):
                spanning |= {(number + down, at): texts[at] for down in range(1, heights[at])}
        texts = [text or spanning.get((number, at), "") for at, text in enumerate(texts)]
        if any(texts):
            yield row[-1].pos, texts


def _text(cell: list[Node], writer: Any) -> str:
    text = " ".join(_RAISED_MARK.sub("", writer.nodelist_to_text(cell)).split())
    # An author's own macro is all of the name in \ours, and its start in \ours-large.
    if not text or (re.match(r"[-(]\w", text) and not is_number(text)):
        macros = dict.fromkeys(node.macroname for node in cell if hasattr(node, "macroname"))
        unknown = (macro for macro in macros if not writer.latex_context.get_macro_spec(macro))
        text = "".join(unknown) + text
    return text


def _span(cell: list[Node], macro: str, writer: Any) -> int:
    nodes = [node for node in cell if getattr(node, "macroname", None) == macro]
    counts = (writer.nodelist_to_text([a]) for n in nodes for a in n.nodeargd.argnlist[:2] if a)
    return next((int(count) for count in counts if re.fullmatch(" *[0-9]{1,9} *", count)), 1)
