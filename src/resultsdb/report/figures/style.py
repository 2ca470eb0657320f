"""How figures look, whatever the user's Matplotlib settings, and how they become files."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

# Okabe and Ito's colours, which stay apart under every common colour blindness.
BLUE, VERMILION, GREEN, PURPLE = "#0072b2", "#d55e00", "#009e73", "#cc79a7"
ORANGE, SKY, INK, GREY, PALE = "#e69f00", "#56b4e9", "#222222", "#8a8a8a", "#dddddd"
FONT_SIZE = 8.0
CREATOR = "resultsdb"

_FONTS_FOR_OTHER_SCRIPTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Arial Unicode MS")
# Without dates, the same results give the same file.
_METADATA: dict[str, dict[str, Any]] = {
    "png": {"Software": CREATOR},
    "svg": {"Creator": None, "Date": None, "Format": None, "Type": None},
    "pdf": {"Creator": CREATOR, "CreationDate": None},
}


class ShowableFigure(Figure):
    """A notebook shows a plain `Figure` only once pyplot has been used."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return as_bytes(self, "png"), {"width": round(110 * self.get_figwidth())}


class Plot(NamedTuple):
    figure: Figure
    caption: str


@cache
def font_families() -> tuple[str, ...]:
    installed = {font.name for font in fontManager.ttflist}
    others = [name for name in _FONTS_FOR_OTHER_SCRIPTS if name in installed]
    return ("DejaVu Sans", *others, "sans-serif")


@contextmanager
def house_style() -> Iterator[None]:
    """The user's settings are back in place afterwards."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        # `lacks_glyphs` says this once, where Matplotlib would for each character.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(
            {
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


def as_bytes(figure: Figure, format: str) -> bytes:
    file = io.BytesIO()
    with house_style():
        figure.savefig(file, format=format, dpi=200, metadata=_METADATA[format])
    return file.getvalue()
