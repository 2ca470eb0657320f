"""The critical-difference diagram. No bar joins two learners that differ."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from resultsdb.grouping import Flags, Floats
from resultsdb.names import counted
from resultsdb.report.figures import FigureRequest, text
from resultsdb.report.figures.sheet import AXIS, LINE, Sheet, first_of, row_pitch
from resultsdb.report.figures.style import BLUE, GREY, INK, Plot
from resultsdb.report.figures.text import GAP, labels
from resultsdb.report.from_analysis import rank_groups
from resultsdb.report.from_ranking import Findings
from resultsdb.stats.cliques import maximal_cliques

Group = tuple[int, ...]

_MOST_ON_ONE_AXIS = 20
_MOST_BROKEN_GROUPS = 8
_MOST_ROWS = 100
_AXIS_WIDTH, _WIDEST_NAME = 3.4, 2.0
_BAR_PITCH, _NAME_PITCH, _LANE, _CLEARANCE = 0.085, 0.17, 0.055, 0.2


def cd(findings: Findings, request: FigureRequest) -> Plot:
    measure = findings.measure(request.measure)
    found = rank_groups(findings, measure, request.post_hoc, request.uncorrected)
    shown = min(request.top or _MOST_ROWS, _MOST_ROWS)
    names, ranks = labels(found.learners[:shown]), found.mean_ranks[:shown]
    differ = found.differ[:shown, :shown]
    groups, remark = _groups(differ)
    parts = [f"A bar joins learners of which no two differ ({found.method}).", remark]
    parts += [*found.remarks, first_of(len(names), len(found.learners))]
    note, title = " ".join(filter(None, parts)), f"Mean rank on {text.label(found.measure.name)}"
    fits = len(names) <= _MOST_ON_ONE_AXIS and text.width(names) <= _WIDEST_NAME
    if fits and _are_apart(ranks, groups):
        last = len(names) if len(names) == len(found.learners) else int(np.ceil(ranks.max()))
        span = (1, max(last, 2))
        figure = _on_one_axis(names, ranks, groups, span, found.critical_difference, title, note)
    else:
        note += f" CD = {found.critical_difference:.2f}." if found.critical_difference else ""
        figure = _in_rows(names, ranks, groups, title, note)
    caption = f"Critical-difference diagram: mean ranks over the datasets on {found.measure.name}."
    return Plot(figure, caption)


def _groups(differ: Flags) -> tuple[list[Group], str]:
    """Every group if they are few, else those of neighbours, and what the reader must be told."""
    runs = _runs(differ)
    joined = np.eye(len(differ), dtype=bool)
    for run in runs:
        joined[np.ix_(run, run)] = True
    unjoined = int((~joined & ~differ).sum()) // 2
    if not unjoined:
        return runs, ""
    if len(differ) <= _MOST_ON_ONE_AXIS:
        cliques = maximal_cliques(~differ)
        if sum(map(_is_broken, cliques)) <= _MOST_BROKEN_GROUPS:
            return cliques, "A dotted line joins only the learners that it marks."
    return runs, f"Bars join neighbours only: {counted(unjoined, 'other pair')} did not differ."


def _runs(differ: Flags) -> list[Group]:
    """The longest runs of neighbours in which no two differ."""
    runs, end = [], 0
    for start in range(len(differ)):
        reached = end = max(end, start + 1)
        while end < len(differ) and not differ[end, start:end].any():
            end += 1
        if end > reached:
            runs.append(tuple(range(start, end)))
    return runs


def _is_broken(group: Group) -> bool:
    return group[-1] - group[0] >= len(group)


def _are_apart(ranks: Floats, groups: Sequence[Group]) -> bool:
    """Whether one axis can show who is in each group, which it cannot where ranks coincide."""
    close = 0.012 * max(len(ranks) - 1, ranks.max() - 1)
    for first, second in combinations(range(len(ranks)), 2):
        if ranks[second] - ranks[first] < close and any(
            (first in group) != (second in group) for group in groups
        ):
            return False
    return True


def _lanes(groups: Sequence[Group], inches: Floats) -> list[int]:
    """Groups share a lane only where they are too far apart to be taken for one."""
    ends: list[float] = []
    lanes = []
    for group in groups:
        lane = next((i for i, end in enumerate(ends) if end < inches[group[0]]), len(ends))
        ends[lane : lane + 1] = [inches[group[-1]] + _CLEARANCE]
        lanes.append(lane)
    return lanes


def _bar_style(group: Group) -> dict[str, object]:
    if _is_broken(group):
        return {"ls": ":", "lw": 1, "marker": "o", "ms": 4, "c": BLUE, "label": "group"}
    return {"lw": 2.6, "solid_capstyle": "round", "c": BLUE, "label": "group"}


def _on_one_axis(
    names: Sequence[str],
    ranks: Floats,
    groups: Sequence[Group],
    span: tuple[int, int],
    critical_difference: float | None,
    title: str,
    note: str,
) -> Figure:
    """Demšar's layout. The vertical coordinate is in inches below the axis."""
    lanes, n_left = _lanes(groups, ranks * _AXIS_WIDTH / span[1]), (len(names) + 1) // 2
    entries = [f"{name} ({rank:.2f})" for name, rank in zip(names, ranks, strict=True)]
    left, right = text.width(entries[:n_left]), text.width(entries[n_left:])
    first_name = (max(lanes, default=0) + 2.5) * _BAR_PITCH
    height, width = first_name + (n_left - 0.4) * _NAME_PITCH, max(_AXIS_WIDTH, text.width([title]))
    above = AXIS + (2 * LINE if critical_difference else 0)
    sheet = Sheet(left + width + right + 2 * GAP, height + above + GAP, footnote=note)
    axes = sheet.axes(left + GAP, GAP, width, height)
    overhang = 0.04 * (span[1] - span[0])
    low, high = span[0] - overhang, span[1] + overhang
    ticks = MaxNLocator(12, integer=True).tick_values(*span)
    axes.set_xticks(sorted({1, *(tick for tick in ticks if 1 + span[1] / 16 < tick <= span[1])}))
    axes.set(xlim=(low, high), ylim=(height, 0), yticks=[], xlabel=title)
    axes.spines[:].set_visible(False)
    axes.spines["top"].set(visible=True, bounds=span)
    axes.xaxis.set(ticks_position="top", label_position="top")
    gap, elbows = GAP / width * (high - low), []
    for index, (entry, rank) in enumerate(zip(entries, ranks, strict=True)):
        is_left = index < n_left
        y = first_name + (index if is_left else len(names) - 1 - index) * _NAME_PITCH
        elbows.append([(rank, 0), (rank, y), (low if is_left else high, y)])
        x, side = (low - gap, "right") if is_left else (high + gap, "left")
        text.write(axes, x, y, entry, ha=side, label="row")
    axes.add_collection(LineCollection(elbows, colors=INK, linewidths=0.6), autolim=False)
    for group, lane in zip(groups, lanes, strict=True):
        axes.plot(ranks[list(group)], [(lane + 1) * _BAR_PITCH] * len(group), **_bar_style(group))  # type: ignore[arg-type]
    if critical_difference:
        y, end = -AXIS - GAP, min(1 + critical_difference, high)
        axes.plot([1, end], [y, y], c=INK, lw=0.8, marker="|", clip_on=False)
        longer = ", longer than the axis" if end < 1 + critical_difference else ""
        text.write(axes, 1, y - 0.75 * LINE, f"CD = {critical_difference:.2f}{longer}")
    return sheet.figure


def _in_rows(
    names: Sequence[str], ranks: Floats, groups: Sequence[Group], title: str, note: str
) -> Figure:
    """A row for each learner, with the bars upright beside them."""
    pitch, size = row_pitch(len(names))
    lanes = _lanes(groups, pitch * np.arange(len(names), dtype=float))
    left, width = text.width(names, size) + GAP, max(2.8, text.width([title]))
    n_lanes, height = max(lanes, default=0) + 1, len(names) * pitch
    lane_width = max(_LANE, min(0.12, 1.2 / n_lanes))
    sheet = Sheet(left + width + (n_lanes + 2) * lane_width + GAP, height + AXIS, footnote=note)
    axes, limits = sheet.axes(left, AXIS, width, height), (len(names) - 0.5, -0.5)
    axes.hlines(range(len(names)), 0, ranks, GREY, linewidths=0.4)
    axes.plot(ranks, range(len(names)), "o", c=INK, ms=3, label="ranks")
    axes.set(xlim=(0, 1.04 * ranks.max()), ylim=limits, yticks=[], xlabel=title)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axes.grid(axis="x")
    text.name_rows(axes, names, size)
    bars = sheet.axes(left + width + GAP, AXIS, (n_lanes + 1) * lane_width, height)
    bars.set(xlim=(-1, n_lanes), ylim=limits, xticks=[], yticks=[], frame_on=False)
    bars.hlines(range(len(names)), -1, n_lanes, "#dddddd", linewidths=0.4, zorder=0)
    for group, lane in zip(groups, lanes, strict=True):
        bars.plot([lane] * len(group), group, **_bar_style(group))  # type: ignore[arg-type]
    return sheet.figure
