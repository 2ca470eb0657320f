"""What every drawing builds on: room for its labels and legend, rows, and an axis for scores."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from resultsdb.report.figures.style import (
    FONT_SIZE,
    GAP,
    POINT,
    ShowableFigure,
    free_width,
    is_for_a_phone,
    name_rows,
    text_width,
    wrapped,
    write,
)
from resultsdb.tabular.grouping import Floats, Ints

EDGE = 0.08
LINE = 1.45 * FONT_SIZE * POINT
AXIS = 0.42
"""The height of a horizontal axis with its numbers and its title."""
VALUE_AXIS = 0.7
"""The width of a vertical one."""
PAGE_WIDTH = 6.6
MOST_NAMES = 160
"""With more rows or columns than this, names could not be read on any page."""
LARGEST = 1e150
"""Matplotlib's arithmetic overflows on larger values, so they are treated as infinite."""

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_ROWS_A_PANEL, _MOST_IN_LARGE_TYPE, _FEWEST_TO_SCROLL = 60, 64, 20
_PHONE_NAMES = 1.8  # the inches of a phone that the rows' names may take
_KEY = 4.3 * FONT_SIZE * POINT  # a legend's symbol and the space around it
_FOOTNOTE_SIZE = 7.0
_MARGIN, _TICK_PITCH = 0.2, 0.42


class Tips(NamedTuple):
    """What a page says of the parts of a figure."""

    boxes: Floats  # [parts, left top width height], in shares of the figure from its upper left
    text: Callable[[int], str]


NO_TIPS = Tips(np.empty((0, 4)), str)


class Plot(NamedTuple):
    figure: ShowableFigure
    caption: str
    """What it shows."""
    notes: Sequence[str] = ()
    """How to read it, and what it leaves out. Empty ones are passed over."""
    tips: Tips = NO_TIPS
    suits_a_phone: bool = False
    """Whether drawing it again for one would gain nothing."""

    def described(self, caption: str, *more_notes: str) -> "Plot":
        return self._replace(caption=caption, notes=[*self.notes, *more_notes])


class Sheet:
    """Positions are in inches from the lower left of the room that was asked for."""

    def __init__(self, width: float, height: float, legend: Sequence[str] = ()) -> None:
        entry = text_width(legend) + _KEY
        full = max(width, entry if legend else 0)
        self._legend = legend
        self._n_columns = max(1, min(len(legend), int(full / entry)))
        if sum(text_width([name]) + _KEY for name in legend) <= full:
            self._n_columns = max(1, len(legend))
        above = math.ceil(len(legend) / self._n_columns) * LINE * 1.1 + 2 * GAP if legend else 0
        self._left = EDGE + (full - width) / 2
        self._size = full + 2 * EDGE, height + above + 2 * EDGE
        self.figure = ShowableFigure(self._size, facecolor="white")

    def axes(self, left: float, bottom: float, width: float, height: float) -> Axes:
        across, up = self._size
        x, y = (self._left + left) / across, (EDGE + bottom) / up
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


def add_footnote(figure: ShowableFigure, note: str) -> None:
    """The figure grows downwards to hold it."""
    width, height = figure.get_size_inches()
    lines = wrapped(note, width - 2 * EDGE, _FOOTNOTE_SIZE)
    taller = height + len(lines) * LINE
    kept = height / taller
    for axes in figure.axes:
        x, y, across, up = axes.get_position().bounds
        axes.set_position((x, 1 - (1 - y) * kept, across, up * kept))
    figure.set_size_inches(width, taller)
    text = "\n".join(lines)
    figure.text(EDGE / width, EDGE / taller, text, size=_FOOTNOTE_SIZE, va="bottom", c="#444444")


def boxes_of(axes: Axes, lows: Floats, highs: Floats) -> Floats:
    """For `Tips`, from the [parts, x y] of opposite corners on the axes."""
    corners = [axes.transData.transform(xy) / axes.figure.bbox.size for xy in (lows, highs)]
    least, most = np.sort(corners, axis=0)
    return np.column_stack([least[:, 0], 1 - most[:, 1], most - least])


def point_tips(axes: Axes, points: Floats, text: Callable[[int], str]) -> Tips:
    width, height = 0.14 * axes.figure.dpi / np.array(axes.figure.bbox.size)
    reach = np.array([-width / 2, -height / 2, width, height])
    return Tips(boxes_of(axes, points, points) + reach, text)


def row_tips(panels: Sequence["Panel"], text: Callable[[int], str]) -> Tips:
    boxes = []
    for axes, rows in panels:
        left, right = (np.full(len(rows), x) for x in axes.get_xlim())
        boxes.append(boxes_of(axes, np.c_[left, rows - 0.5], np.c_[right, rows + 0.5]))
    return Tips(np.concatenate(boxes), text)


class Panel(NamedTuple):
    axes: Axes
    rows: Ints
    """Row i is at y = i."""


def title_within(title: str, width: float) -> tuple[str, float, float]:
    """The title of a horizontal axis in lines, and then the axis' width and height."""
    lines = wrapped(title, width)
    return "\n".join(lines), max(width, text_width(lines)), AXIS + (len(lines) - 1) * LINE


def plane_width() -> float:
    return free_width() - VALUE_AXIS - _MARGIN


def plane(
    across: str, up: str, legend: Sequence[str], width: float = 0, height: float = 3.2
) -> tuple[Sheet, Axes]:
    """Two axes of values, with these titles."""
    across, width, below = title_within(across, width or plane_width())
    height = max(height, text_width([up]))
    sheet = Sheet(VALUE_AXIS + width + _MARGIN, below + height + GAP, legend)
    axes = sheet.axes(VALUE_AXIS, below, width, height)
    axes.set(xlabel=across, ylabel=up)
    axes.grid()
    return sheet, axes


class Columns(NamedTuple):
    """A column for each name. The names are upright if they fit, and too many are numbered."""

    title: str
    n_columns: int
    names: list[str]
    size: float
    is_upright: bool
    width: float
    """Of them all."""
    below: float
    """The height that the names take."""

    @classmethod
    def of(cls, title: str, names: list[str], room: float, narrowest: float = 0) -> "Columns":
        count = len(names)
        if count > MOST_NAMES:
            return cls(f"{title}, by position", count, [], 0, True, max(room, 4), AXIS)
        pitch, size = row_pitch(max(count, _MOST_IN_LARGE_TYPE) if count > 32 else count)
        named = text_width(names, size) + GAP
        is_upright = count * named <= room
        width = max(count * pitch, count * narrowest, room)
        return cls("", count, names, size, is_upright, width, GAP + (LINE if is_upright else named))

    def name(self, axes: Axes) -> None:
        axes.set_xticks(*(([],) if self.names else position_ticks(self.n_columns)))
        axes.set(xlim=(-0.5, self.n_columns - 0.5), xlabel=self.title)
        at, y = axes.get_xaxis_transform(), -GAP * axes.figure.dpi / axes.bbox.height
        turned = {"ha": "right", "rotation": 90, "rotation_mode": "anchor"}
        placing: dict[str, Any] = {"ha": "center", "va": "top"} if self.is_upright else turned
        for x, name in enumerate(self.names):
            write(axes, x, y, name, size=self.size, transform=at, label="column", **placing)


def row_pitch(n_rows: int) -> tuple[float, float]:
    """The height of a row in inches, and the size of its label in points."""
    if n_rows <= 12:
        return 0.26, FONT_SIZE
    if n_rows <= 40:
        return 0.165, FONT_SIZE
    if n_rows <= _MOST_IN_LARGE_TYPE or is_for_a_phone():
        return 0.135, 7.0
    return (0.1, 6.0) if n_rows <= 80 else (0.084, 5.0)


def scrolls_anyway(n_columns: int, names: Sequence[str]) -> bool:
    """Whether a grid with these rows is too wide for any phone, but legible on one as it is."""
    is_legible = max(n_columns, len(names)) <= _MOST_IN_LARGE_TYPE
    return n_columns >= _FEWEST_TO_SCROLL and is_legible and text_width(names) < _PHONE_NAMES


def row_panels(
    names: Sequence[str], title: str, values: Sequence[str] = (), legend: Sequence[str] = ()
) -> tuple[Sheet, list[Panel]]:
    """A row for each name. A long list goes on in the next panel.

    A row's value stands between its name and its bar, where it cannot be taken for another's.
    """
    n_rows = len(names)
    if n_rows > MOST_NAMES:
        return _unnamed_rows(n_rows, title, legend)
    n_panels = 1 if n_rows <= _ROWS_A_PANEL or is_for_a_phone() else 2
    per_panel = math.ceil(n_rows / n_panels)
    pitch, size = row_pitch(per_panel)
    indent = text_width(values, size) + 2 * GAP if values else 0
    left, right = text_width(names, size) + GAP + indent, _MARGIN
    room = max(free_width(), PAGE_WIDTH if n_panels > 1 else 0) / n_panels
    title, width, below = title_within(title, max(room - left - right, 0.36 * room))
    step, height = left + width + right, per_panel * pitch
    sheet = Sheet(n_panels * step, height + below, legend)
    panels = []
    for index, first in enumerate(range(0, n_rows, per_panel)):
        axes = sheet.axes(index * step + left, below, width, height)
        rows = slice(first, first + per_panel)
        axes.set(ylim=(first + per_panel - 0.5, first - 0.5), yticks=[], xlabel=title)
        axes.grid(axis="x")
        name_rows(axes, names[rows], size, first, indent)
        name_rows(axes, values[rows], size, first, label="value", c="#555555")
        panels.append(Panel(axes, np.arange(n_rows)[rows]))
    return sheet, panels


def _unnamed_rows(n_rows: int, title: str, legend: Sequence[str]) -> tuple[Sheet, list[Panel]]:
    sheet, axes = plane(title, "Position in the order", legend, height=5)
    axes.set_ylim(n_rows - 0.5, -0.5)
    axes.set_yticks(*position_ticks(n_rows))
    axes.grid(False, axis="y")
    return sheet, [Panel(axes, np.arange(n_rows))]


def draw_bars(
    panel: Panel, starts: Floats, ends: Floats, colour: str, name: str, thickness: float = 0.74
) -> None:
    """One collection, which is far quicker than a patch for each bar."""
    is_dense = len(starts) > MOST_NAMES
    rows, half = panel.rows, 0.5 if is_dense else thickness / 2
    x = np.stack([starts[rows], ends[rows], ends[rows], starts[rows]], axis=1)
    corners = np.stack([x, rows[:, None] + np.array([-half, -half, half, half])], axis=2)
    bars = PolyCollection(
        list(corners), facecolors=colour, linewidths=0, antialiaseds=not is_dense, label=name
    )
    bars.set_rasterized(is_dense)
    panel.axes.add_collection(bars, autolim=False)


def position_ticks(count: int) -> tuple[list[int], list[str]]:
    """Ticks that count from 1, for places that count from 0."""
    step = next(s * 10**p for p in range(1, 9) for s in (1, 2, 5) if count <= 6 * s * 10**p)
    positions = [1, *range(step, count + 1, step)]
    return [place - 1 for place in positions], [f"{place:,}" for place in positions]


def drawable(values: Floats) -> np.ndarray:
    return np.asarray(np.abs(values) < LARGEST)


class Scale(NamedTuple):
    kind: Literal["linear", "log", "symlog"]
    low: float
    high: float
    linear_below: float = 1.0

    @classmethod
    def of(cls, values: Floats, wide_ratio: float = 100) -> "Scale":
        values = values[drawable(values)]
        if not values.size:
            return cls("linear", 0, 1)
        low, high, sizes = float(values.min()), float(values.max()), np.abs(values[values != 0])
        small = float(np.quantile(sizes, 0.2)) if sizes.size else 1.0
        # Linear, unless that would squeeze a fifth of the values into a corner.
        is_wide = high > wide_ratio * low > 0 and high > wide_ratio / 4 * small
        if not is_wide and max(-low, high) < wide_ratio * small:
            pad = 0.05 * ((high - low) or abs(high) or 1)
            return cls("linear", low - pad, high + pad)
        if low * wide_ratio > small:
            factor = (high / low) ** 0.04
            return cls("log", low / factor, high * factor)
        unit = 10 ** float(np.floor(np.log10(small)))
        return cls("symlog", min(1.6 * low, -0.2 * unit), max(1.6 * high, 0.2 * unit), unit)

    def title(self, label: str) -> str:
        return label if self.kind == "linear" else f"{label}, log scale"

    def apply(self, axes: Axes, direction: Literal["x", "y"]) -> None:
        pixels = axes.bbox.width if direction == "x" else axes.bbox.height
        most_ticks = int(np.clip(pixels / axes.figure.dpi / _TICK_PITCH, 2, 6))
        set_scale = axes.set_xscale if direction == "x" else axes.set_yscale
        axis = axes.xaxis if direction == "x" else axes.yaxis
        if self.kind == "linear":
            locator = MaxNLocator(most_ticks, steps=[1, 2, 2.5, 5, 10], min_n_ticks=2)
            ticks = locator.tick_values(self.low, self.high)
            shown = [float(tick) for tick in ticks if self.low <= tick <= self.high]
            axis.set_major_formatter(FuncFormatter(lambda value, _: _plain(value)))
        else:
            options = {"linthresh": self.linear_below} if self.kind == "symlog" else {}
            set_scale(self.kind, **options)
            shown = self._powers(most_ticks)
            axis.set_major_formatter(FuncFormatter(lambda value, _: _power(value)))
            axis.set_minor_locator(NullLocator())
        axis.set_ticks(shown)
        axes.set(**{f"{direction}lim": (self.low, self.high)})

    def _powers(self, most: int) -> list[float]:
        least = self.low if self.kind == "log" else self.linear_below
        exponents = range(int(np.floor(np.log10(least))), 151)
        powers = [10.0**exponent for exponent in exponents]
        every = [*(-power for power in reversed(powers)), 0.0, *powers]
        inside = [tick for tick in every if self.low <= tick <= self.high]
        step = math.ceil(len(inside) / most) or 1
        return inside[(inside.index(0.0) if 0.0 in inside else 0) % step :: step]


def _plain(value: float) -> str:
    return f"{value:z.6g}".replace("e+0", "e").replace("e+", "e").replace("-", "−")


def _power(value: float) -> str:
    if value == 0 or 0.01 <= abs(value) <= 1000:
        return _plain(value)
    exponent = str(round(float(np.log10(abs(value))))).translate(_SUPERSCRIPTS)
    return f"{'−' if value < 0 else ''}10{exponent}"
