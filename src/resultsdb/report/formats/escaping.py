"""Users' text, made to stay text in a terminal, in Markdown and in LaTeX."""

import re
from collections.abc import Sequence

# An underscore inside a word means nothing to Markdown, and names are full of them.
_MARKDOWN_MARKUP = r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])"

_LATEX_MARKUP = str.maketrans(
    {
        **{character: "\\" + character for character in "#$%&_{}"},
        # At the start of a row, these would be read as arguments of the line break before it.
        **{character: "{" + character + "}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "'": r"\textquotesingle{}",
        '"': r"\texttt{\char34}",
    }
)


def printable(text: str) -> str:
    """Spell out control and invisible characters (`\\x1b`), keeping newlines and tabs."""
    return text if text.isprintable() else _spell_out(text, keep="\n\t")


def single_lines(texts: Sequence[str]) -> Sequence[str]:
    """Each text as one printable line. Different texts stay different."""
    if all(text.isprintable() for text in texts):
        return texts
    return [_spell_out(text.replace("\\", "\\\\")) for text in texts]


def escape_markdown(line: str) -> str:
    return re.sub(_MARKDOWN_MARKUP, r"\\\g<0>", line)


def escape_latex(line: str) -> str:
    # TeX would join `--` into a dash, `,,` into a quote, and two spaces into one.
    return re.sub(r"([-, ])(?=\1)", r"\1{}", line.translate(_LATEX_MARKUP))


def _spell_out(text: str, keep: str = "") -> str:
    return "".join(
        character if character.isprintable() or character in keep else ascii(character)[1:-1]
        for character in text
    )
