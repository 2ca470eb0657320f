"""Names as labels: measured, kept to a sane length, and never read as mathematics."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from resultsdb.report.figures.style import FONT_SIZE, font_families
from resultsdb.report.formats.escaping import single_lines

POINT = 1 / 72
GAP = 0.06
_LONGEST = 56


def labels(names: Sequence[str]) -> list[str]:
    """A very long name loses its middle, unless that would make it look like another."""
    lines, half = single_lines(names), _LONGEST // 2
    short = [f"{x[:half]}…{x[1 - half :]}" if len(x) > _LONGEST else x for x in lines]
    uses = Counter(short)
    return [cut if uses[cut] == 1 else line for cut, line in zip(short, lines, strict=True)]


def label(name: str) -> str:
    return labels([name])[0]


def width(texts: Iterable[str], size: float = FONT_SIZE) -> float:
    """Of the widest, in inches."""
    return max(map(_ems, texts), default=0) * size * POINT


@lru_cache(maxsize=4096)
def _ems(text: str) -> float:
    font = FontProperties(family=list(font_families()), size=1)
    # A little over, since each renderer rounds in its own way.
    return 1.03 * text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]


def wrapped(text: str, room: float, size: float = FONT_SIZE) -> list[str]:
    lines: list[str] = []
    for word in text.split(" "):
        if lines and width([f"{lines[-1]} {word}"], size) <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def name_rows(axes: Axes, names: Sequence[str], size: float, first: int = 0) -> None:
    """Plain texts, since ticks take several times as long to make and draw."""
    at = axes.get_yaxis_transform()
    x = -GAP / (axes.get_position().width * axes.figure.bbox_inches.width)  # type: ignore[union-attr]
    for y, name in enumerate(names, first):
        write(axes, x, y, name, size=size, ha="right", transform=at, label="row")


def name_columns(axes: Axes, names: Sequence[str], size: float, upright: bool) -> None:
    at = axes.get_xaxis_transform()
    y = -GAP / (axes.get_position().height * axes.figure.bbox_inches.height)  # type: ignore[union-attr]
    turned = {"ha": "right", "rotation": 90, "rotation_mode": "anchor"}
    placing: dict[str, Any] = {"ha": "center", "va": "top"} if upright else turned
    for x, name in enumerate(names):
        write(axes, x, y, name, size=size, transform=at, label="column", **placing)


def write(axes: Axes, x: float, y: float, text: str, **style: Any) -> Text:
    return axes.text(x, y, text, **{"va": "center_baseline", **style})


def lacks_glyphs(figure: Figure) -> list[str]:
    """The characters in the figure that none of its fonts can draw."""
    used = {character for text in figure.findobj(Text) for character in text.get_text()}
    fonts = [get_font(findfont(FontProperties(family=[name]))) for name in font_families()[:-1]]
    return sorted(c for c in used - {"\n"} if not any(f.get_char_index(ord(c)) for f in fonts))
