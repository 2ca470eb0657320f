"""Room on the page: a figure with margins that its labels, legend and footnote fit."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from resultsdb.report.figures import text
from resultsdb.report.figures.style import FONT_SIZE, ShowableFigure
from resultsdb.report.figures.text import GAP, POINT

EDGE = 0.08
LINE = 1.45 * FONT_SIZE * POINT
AXIS = 0.42
"""The height of a horizontal axis with its numbers and its title."""
PAGE_WIDTH = 6.6
MOST_NAMES = 160
"""With more rows or columns than this, names could not be read on any page."""

_ROWS_A_PANEL = 60
_KEY = 4.3 * FONT_SIZE * POINT  # a legend's symbol and the space around it
_FOOTNOTE_SIZE = 7.0


class Sheet:
    """Positions are in inches from the lower left of the room that was asked for."""

    def __init__(
        self, width: float, height: float, legend: Sequence[str] = (), footnote: str = ""
    ) -> None:
        entry = text.width(legend) + _KEY
        full = max(width, entry if legend else 0)
        self._legend = legend
        self._n_columns = max(1, min(len(legend), int(full / entry)))
        if sum(text.width([each]) + _KEY for each in legend) <= full:
            self._n_columns = max(1, len(legend))
        above = -(-len(legend) // self._n_columns) * LINE * 1.1 + 2 * GAP if legend else 0
        lines = text.wrapped(footnote, full, _FOOTNOTE_SIZE) if footnote else []
        self._left, self._bottom = EDGE + (full - width) / 2, EDGE + len(lines) * LINE
        self._size = full + 2 * EDGE, self._bottom + height + above + EDGE
        self.figure = ShowableFigure(self._size, facecolor="white")
        if lines:
            x, y = EDGE / self._size[0], EDGE / self._size[1]
            self.figure.text(x, y, "\n".join(lines), size=_FOOTNOTE_SIZE, va="bottom", c="#444444")

    def axes(self, left: float, bottom: float, width: float, height: float) -> Axes:
        across, up = self._size
        x, y = (self._left + left) / across, (self._bottom + bottom) / up
        return self.figure.add_axes((x, y, width / across, height / up))

    def legend(self, handles: Sequence[Artist]) -> None:
        # Set afterwards: a legend drops entries whose label starts with an underscore.
        legend = self.figure.legend(
            handles,
            ["-"] * len(handles),
            loc="upper center",
            ncols=self._n_columns,
            columnspacing=1.2,
            handlelength=1.8,
            borderaxespad=0.3,
        )
        for entry, label in zip(legend.get_texts(), self._legend, strict=True):
            entry.set_text(label)


class Panel(NamedTuple):
    axes: Axes
    rows: slice
    """Row i is at y = i."""


def row_pitch(n_rows: int) -> tuple[float, float]:
    """The height of a row in inches, and the size of its label in points."""
    if n_rows <= 12:
        return 0.26, FONT_SIZE
    if n_rows <= 40:
        return 0.165, FONT_SIZE
    if n_rows <= 64:
        return 0.135, 7.0
    return (0.1, 6.0) if n_rows <= 80 else (0.084, 5.0)


def first_of(n_shown: int, n_all: int) -> str:
    return f"The first {n_shown:,} of {n_all:,} learners." if n_shown < n_all else ""


def row_panels(
    names: Sequence[str],
    title: str,
    values: Sequence[str] = (),
    legend: Sequence[str] = (),
    footnote: str = "",
) -> tuple[Sheet, list[Panel]]:
    """A row for each name, with its value at the right. A long list goes on in the next panel."""
    n_rows = len(names)
    if n_rows > MOST_NAMES:
        return _unnamed_rows(n_rows, title, legend, footnote)
    n_panels = 1 if n_rows <= _ROWS_A_PANEL else 2
    each = -(-n_rows // n_panels)
    pitch, size = row_pitch(each)
    left, right = text.width(names, size) + GAP, max(text.width(values, size) + GAP, 0.25)
    room = (PAGE_WIDTH if n_panels > 1 else 5.4) / n_panels - left - right - 2 * GAP
    width = max(room, 1.5 if n_panels > 1 else 2.8, text.width([title]))
    step, height = left + width + right + 2 * GAP, each * pitch
    sheet = Sheet(n_panels * step - 2 * GAP, height + AXIS, legend, footnote)
    panels = []
    for index, first in enumerate(range(0, n_rows, each)):
        axes, rows = (
            sheet.axes(index * step + left, AXIS, width, height),
            slice(first, first + each),
        )
        axes.set(ylim=(first + each - 0.5, first - 0.5), yticks=[], xlabel=title)
        axes.grid(axis="x")
        text.name_rows(axes, names[rows], size, first)
        at = axes.get_yaxis_transform()
        for y, value in enumerate(values[rows], first):
            x = 1 + right / width
            text.write(axes, x, y, value, size=size, ha="right", transform=at, label="value")
        panels.append(Panel(axes, rows))
    return sheet, panels


def _unnamed_rows(
    n_rows: int, title: str, legend: Sequence[str], footnote: str
) -> tuple[Sheet, list[Panel]]:
    width, height = max(4.6, text.width([title])), 5.0
    footnote = f"{footnote} {n_rows:,} rows are too many to name.".strip()
    sheet = Sheet(width + 0.9, height + AXIS + GAP, legend, footnote)
    axes = sheet.axes(0.65, AXIS, width, height)
    axes.set(ylim=(n_rows - 0.5, -0.5), xlabel=title, ylabel="Position in the order")
    axes.set_yticks(*position_ticks(n_rows))
    axes.grid(axis="x")
    return sheet, [Panel(axes, slice(0, n_rows))]


def position_ticks(count: int) -> tuple[list[int], list[str]]:
    """Ticks that count from 1, for places that count from 0."""
    step = next(s * 10**p for p in range(1, 9) for s in (1, 2, 5) if count <= 6 * s * 10**p)
    positions = [1, *range(step, count + 1, step)]
    return [each - 1 for each in positions], [f"{each:,}" for each in positions]
