"""How figures look, whatever the user's Matplotlib settings: colours, fonts and labels.

Names are measured, kept to a sane length, and never read as mathematics.
"""

import io
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from resultsdb.report.formats.escaping import single_lines

# Okabe and Ito's colours, which stay apart under every common colour blindness.
BLUE, VERMILION, GREEN, PURPLE = "#0072b2", "#d55e00", "#009e73", "#cc79a7"
ORANGE, SKY, INK, GREY, PALE = "#e69f00", "#56b4e9", "#222222", "#8a8a8a", "#dddddd"
FONT_SIZE = 8.0
POINT, GAP = 1 / 72, 0.06  # in inches
CREATOR = "resultsdb"
PHONE_WIDTH = 3.3

_LONGEST, _LONGEST_ON_A_PHONE = 56, 22
_FONTS_FOR_OTHER_SCRIPTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Arial Unicode MS")
_DPI = {"png": 200, "pdf": 200, "svg": 132}
# Without dates, the same results give the same file.
_METADATA: dict[str, dict[str, Any]] = {
    "png": {"Software": CREATOR},
    "svg": {"Creator": None, "Date": None, "Format": None, "Type": None},
    "pdf": {"Creator": CREATOR, "CreationDate": None},
}


class ShowableFigure(Figure):
    """A notebook shows a plain `Figure` only once pyplot has been used."""

    caption = ""
    """What the figure shows and how to read it, for a paper that sets its own captions."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return as_bytes(self, "png"), {"width": round(110 * self.get_figwidth())}


@cache
def font_families() -> tuple[str, ...]:
    installed = {font.name for font in fontManager.ttflist}
    others = [name for name in _FONTS_FOR_OTHER_SCRIPTS if name in installed]
    return ("DejaVu Sans", *others, "sans-serif")


@contextmanager
def house_style(width: float | None = None) -> Iterator[None]:
    """`width` is that of a figure which is free to choose. The user's settings come back after."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        # `lacks_glyphs` says this once, where Matplotlib would for each character.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(
            {
                "figure.figsize": (width or 5.4, 1),
                "font.family": list(font_families()),
                "font.size": FONT_SIZE,
                "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
                "text.parse_math": False,
                "text.hinting": "no_hinting",
                "axes.linewidth": 0.6,
                "axes.axisbelow": True,
                "axes.spines.top": False,
                "axes.spines.right": False,
                "grid.color": "#e8e8e8",
                "grid.linewidth": 0.5,
                "legend.frameon": False,
                "svg.fonttype": "none",
                "svg.hashsalt": CREATOR,
                "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
            }
        )
        yield


def free_width() -> float:
    """In inches, for a figure whose labels leave a choice."""
    return float(matplotlib.rcParams["figure.figsize"][0])


def is_for_a_phone() -> bool:
    return free_width() <= PHONE_WIDTH


def as_bytes(figure: Figure, format: str) -> bytes:
    file = io.BytesIO()
    with house_style():
        figure.savefig(file, format=format, dpi=_DPI[format], metadata=_METADATA[format])
    return file.getvalue()


def labels(names: Sequence[str]) -> list[str]:
    """A very long name loses its middle, unless that would make it look like another."""
    longest = _LONGEST_ON_A_PHONE if is_for_a_phone() else _LONGEST
    lines, half = single_lines(names), longest // 2
    short = [f"{x[:half]}…{x[1 - half :]}" if len(x) > longest else x for x in lines]
    uses = Counter(short)
    return [cut if uses[cut] == 1 else line for cut, line in zip(short, lines, strict=True)]


def label(name: str) -> str:
    return labels([name])[0]


def capitalised(title: str) -> str:
    return title[:1].upper() + title[1:]


def text_width(texts: Iterable[str], size: float = FONT_SIZE) -> float:
    """Of the widest, in inches."""
    return max(map(_ems, texts), default=0) * size * POINT


def _ems(text: str) -> float:
    """A little over, since each renderer rounds in its own way."""
    return 1.03 * sum(map(_advance, text))


@cache
def _advance(character: str) -> float:
    """Matplotlib measures the ink, so it goes between two bars."""
    font = FontProperties(family=list(font_families()), size=1)
    with_it, without = (
        text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
        for text in (f"|{character}|", "||")
    )
    return with_it - without


def wrapped(text: str, room: float, size: float = FONT_SIZE) -> list[str]:
    lines: list[str] = []
    for word in text.split(" "):
        if lines and text_width([f"{lines[-1]} {word}"], size) <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def name_rows(
    axes: Axes, names: Sequence[str], size: float, first: int = 0, indent: float = 0, **style: Any
) -> None:
    """Plain texts, since ticks take several times as long to make and draw."""
    at = axes.get_yaxis_transform()
    x = -(GAP + indent) * axes.figure.dpi / axes.bbox.width
    for y, name in enumerate(names, first):
        write(axes, x, y, name, size=size, ha="right", transform=at, **{"label": "row", **style})


def write(axes: Axes, x: float, y: float, text: str, **style: Any) -> Text:
    return axes.text(x, y, text, **{"va": "center_baseline", **style})


def lacks_glyphs(figure: Figure) -> list[str]:
    """The characters in the figure that none of its fonts can draw."""
    used = {character for text in figure.findobj(Text) for character in text.get_text()}
    fonts = [get_font(findfont(FontProperties(family=[name]))) for name in font_families()[:-1]]
    return sorted(c for c in used - {"\n"} if not any(f.get_char_index(ord(c)) for f in fonts))
