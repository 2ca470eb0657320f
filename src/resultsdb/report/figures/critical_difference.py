"""The critical-difference diagram. It marks every pair that does not differ, and no other."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from resultsdb.experiment.names import listed
from resultsdb.ranking.remarks import CORRECTION_NAMES
from resultsdb.report.figures import FigureRequest
from resultsdb.report.figures.sheet import (
    AXIS,
    LINE,
    NO_TIPS,
    Panel,
    Plot,
    Sheet,
    Tips,
    position_ticks,
    row_pitch,
    row_tips,
    title_within,
)
from resultsdb.report.figures.style import (
    BLUE,
    GAP,
    GREY,
    INK,
    PALE,
    POINT,
    ShowableFigure,
    free_width,
    is_for_a_phone,
    label,
    labels,
    name_rows,
    text_width,
    write,
)
from resultsdb.report.findings import Findings
from resultsdb.stats.many_datasets import covering_cliques
from resultsdb.tabular.grouping import Flags, Floats

Group = tuple[int, ...]

_MOST_ON_ONE_AXIS = 20
_MOST_BROKEN_GROUPS = 40
_MOST_ROWS = 100
_AXIS_WIDTH, _LEAST_APART = 3.4, 0.1
_MOST_ON_A_WHOLE_AXIS = 10
_BAR_PITCH, _NAME_PITCH, _LANE, _CLEARANCE = 0.085, 0.17, 0.055, 0.2
_GRID_KEY = (
    "Each row is a learner, and the dot on its line is its mean rank. In the grid, each column is "
    "the learner of that number. A blue square marks two learners that do not differ, a blank two "
    "that do, and a black dot a learner against itself"
)


def cd(findings: Findings, request: FigureRequest) -> Plot:
    measure, top = findings.measure(request.measure), min(request.top or _MOST_ROWS, _MOST_ROWS)
    friedman = findings.friedman(measure, request.uncorrected)
    shown = findings.among_first(friedman.learners, top)
    names = labels([friedman.learners[place] for place in shown])
    ranks, pairs = friedman.omnibus.mean_ranks[shown], friedman.post_hoc
    over = f"over {len(friedman.datasets):,} datasets, alpha {friedman.alpha:g}"
    remarks, critical = [], None
    if friedman.omnibus.p_value >= friedman.alpha:
        remarks.append(f"Friedman's test finds no difference (p = {friedman.omnibus.p_value:.2g}).")
    if request.post_hoc == "nemenyi":
        critical, method = pairs.nemenyi, f"Nemenyi test {over}"
        differ = np.abs(ranks[:, None] - ranks) >= critical
    else:
        differ = pairs.p_adjusted[np.ix_(shown, shown)] < friedman.alpha
        correction = CORRECTION_NAMES.get(friedman.correction, "no")
        method = f"signed-rank tests {over}, {correction} correction"
        if pairs.least_p_adjusted >= friedman.alpha:
            remarks.append("With so few datasets, no pair could have differed.")
    groups, title = _groups(differ), f"Mean rank on {label(measure.name)}"
    if groups is not None and len(names) <= _MOST_ON_ONE_AXIS and not is_for_a_phone():
        figure = _on_one_axis(names, ranks, groups, critical, title)
        tips = NO_TIPS
    else:
        remarks.append(f"CD = {critical:.2f}." if critical else "")
        figure, tips = _in_rows(names, ranks, groups, differ, title)
    if groups is None:
        reading = f"{_GRID_KEY} ({method})."
    else:
        reading = f"A bar joins learners of which no two differ ({method})."
        if any(map(_is_broken, groups)):
            reading += " A dotted line joins only the learners that it marks."
    caption = f"Critical-difference diagram: mean ranks over the datasets on {measure.name}."
    notes = [reading, *remarks, findings.shortened(top)]
    return Plot(figure, caption, notes, tips)


def _groups(differ: Flags) -> list[Group] | None:
    """Groups that between them join every pair that does not differ. None if it takes too many."""
    groups, are_all = covering_cliques(~differ, len(differ) + _MOST_BROKEN_GROUPS)
    most_broken = _MOST_BROKEN_GROUPS if len(differ) <= _MOST_ON_ONE_AXIS else 0
    return groups if are_all and sum(map(_is_broken, groups)) <= most_broken else None


def _is_broken(group: Group) -> bool:
    return group[-1] - group[0] >= len(group)


def _drawn_apart(ranks: Floats, gap: float) -> Floats:
    """Where ranks all but coincide, nobody could see which of them a bar takes in."""
    slack = ranks - gap * np.arange(len(ranks))
    to_the_right = np.maximum.accumulate(slack) - slack
    to_the_left = slack - np.minimum.accumulate(slack[::-1])[::-1]
    return np.asarray(ranks + (to_the_right - to_the_left) / 2)


def _lanes(groups: Sequence[Group], inches: Floats) -> list[int]:
    """Groups share a lane only where they are too far apart to be taken for one."""
    ends: list[float] = []
    lanes = []
    for group in groups:
        lane = next((i for i, end in enumerate(ends) if end < inches[group[0]]), len(ends))
        ends[lane : lane + 1] = [inches[group[-1]] + _CLEARANCE]
        lanes.append(lane)
    return lanes


def _bar_style(group: Group) -> dict[str, Any]:
    if _is_broken(group):
        return {"ls": ":", "lw": 1, "marker": "o", "ms": 4, "c": BLUE, "label": "group"}
    # The markers keep a bar in sight where its learners have one rank.
    return {"lw": 2.6, "marker": "o", "ms": 2.6, "mew": 0, "c": BLUE, "label": "group"}


def _on_one_axis(
    names: Sequence[str],
    ranks: Floats,
    groups: Sequence[Group],
    critical_difference: float | None,
    title: str,
) -> ShowableFigure:
    """Demšar's layout. The vertical coordinate is in inches below the axis."""
    first, last = math.floor(ranks.min()), math.floor(ranks.max()) + 1
    if len(names) <= _MOST_ON_A_WHOLE_AXIS:  # more would crowd into its middle
        first, last = 1, max(len(names), math.ceil(ranks.max()), 2)
    rank_an_inch, n_left = (last - first) / _AXIS_WIDTH, (len(names) + 1) // 2
    places = _drawn_apart(ranks, _LEAST_APART * rank_an_inch)
    lanes = _lanes(groups, places / rank_an_inch)
    entries = [f"{name} ({rank:.2f})" for name, rank in zip(names, ranks, strict=True)]
    left, right = text_width(entries[:n_left]), text_width(entries[n_left:])
    first_name = (max(lanes, default=0) + 3.5) * _BAR_PITCH
    height, width = first_name + (n_left - 0.4) * _NAME_PITCH, max(_AXIS_WIDTH, text_width([title]))
    above = AXIS + (2 * LINE if critical_difference else 0)
    sheet = Sheet(left + width + right + 2 * GAP, height + above + GAP)
    axes = sheet.axes(left + GAP, GAP, width, height)
    low, high = (
        min(first, places[0]) - 0.15 * rank_an_inch,
        max(last, places[-1]) + 0.15 * rank_an_inch,
    )
    axes.set_xticks(range(first, last + 1, math.ceil((last - first) / 12)))
    axes.set(xlim=(low, high), ylim=(height, 0), yticks=[], xlabel=title)
    axes.spines[:].set_visible(False)
    axes.spines["top"].set(visible=True, bounds=(first, last))
    axes.xaxis.set(ticks_position="top", label_position="top")
    gap, elbows = GAP / width * (high - low), []
    for index, (entry, rank, place) in enumerate(zip(entries, ranks, places, strict=True)):
        is_left = index < n_left
        y = first_name + (index if is_left else len(names) - 1 - index) * _NAME_PITCH
        elbows.append([(rank, 0), (place, _BAR_PITCH), (place, y), (low if is_left else high, y)])
        x, side = (low - gap, "right") if is_left else (high + gap, "left")
        write(axes, x, y, entry, ha=side, label="row")
    axes.add_collection(LineCollection(elbows, colors=INK, linewidths=0.6), autolim=False)
    for group, lane in zip(groups, lanes, strict=True):
        axes.plot(places[list(group)], [(lane + 2) * _BAR_PITCH] * len(group), **_bar_style(group))
    if critical_difference:
        y, end = -AXIS - GAP, min(first + critical_difference, high)
        axes.plot([first, end], [y, y], c=INK, lw=0.8, marker="|", clip_on=False)
        longer = ", longer than the axis" if end < first + critical_difference else ""
        write(axes, first, y - 0.75 * LINE, f"CD = {critical_difference:.2f}{longer}")
    return sheet.figure


def _in_rows(
    names: Sequence[str], ranks: Floats, groups: Sequence[Group] | None, differ: Flags, title: str
) -> tuple[ShowableFigure, Tips]:
    """A row for each learner, beside upright bars or, without groups, a square for each pair."""
    count, (pitch, size) = len(names), row_pitch(len(names))
    rows = np.arange(count)
    lanes = _lanes(groups or [], pitch * rows.astype(float))
    n_lanes = count if groups is None else max(lanes, default=0) + 1
    room = free_width() / (2 if groups is None else 5)
    beside = n_lanes * max(_LANE, min(0.12, room / n_lanes))
    written = names if groups is not None else [f"{i}. {x}" for i, x in enumerate(names, 1)]
    left, height = text_width(written, size) + GAP, count * pitch
    title, width, below = title_within(title, max(free_width() - left - beside - 4 * GAP, 1.1))
    sheet = Sheet(left + width + beside + 4 * GAP, height + below)
    axes, limits = sheet.axes(left, below, width, height), (count - 0.5, -0.5)
    axes.hlines(rows, 0, ranks, GREY, linewidths=0.4)
    axes.plot(ranks, rows, "o", c=INK, ms=3, label="ranks")
    axes.set(xlim=(0, 1.04 * ranks.max()), ylim=limits, yticks=[], xlabel=title)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axes.grid(axis="x")
    name_rows(axes, written, size)
    bars = sheet.axes(left + width + 3 * GAP, below, beside, height)
    bars.set(xlim=(-0.5, n_lanes - 0.5), ylim=limits, xticks=[], yticks=[], frame_on=False)
    bars.hlines(rows, -1, n_lanes, PALE, linewidths=0.4, zorder=0)
    for group, lane in zip(groups or [], lanes, strict=True):
        bars.plot([lane] * len(group), group, **_bar_style(group))
    alike = ~differ & (rows[:, None] != rows)
    if groups is None:
        side = 0.8 * min(beside / count, pitch) / POINT
        bars.plot(*np.nonzero(alike), "s", c=BLUE, ms=side, mew=0, label="alike")
        bars.plot(rows, rows, "o", c=INK, ms=side / 2, mew=0)
        bars.set_xticks(*position_ticks(count))
        bars.grid(axis="x")
        bars.set_xlabel("Does not differ from")

    def describe(row: int) -> str:
        others = listed((names[i] for i in np.flatnonzero(alike[row]).tolist()), most=12)
        verdict = (
            f"Does not differ from {others}" if others else "Differs from all the others shown"
        )
        return f"{names[row]}: mean rank {ranks[row]:.2f}. {verdict}."

    boxes = row_tips([Panel(axes, rows)], describe).boxes
    boxes[:, 2] = 1 - boxes[:, 0]  # as far as the bars
    return sheet.figure, Tips(boxes, describe)
