"""Figures of the scores themselves: box, interaction and scatter."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import Bbox

from resultsdb.analysis.matrices import percent
from resultsdb.analysis.samples import Samples, case_values
from resultsdb.analysis.two_learners.head_to_head import ranked_pair
from resultsdb.errors import ResultsError
from resultsdb.experiment.names import counted
from resultsdb.report.figures import FigureRequest, style
from resultsdb.report.figures.bars import draw_shares
from resultsdb.report.figures.sheet import (
    MOST_NAMES,
    VALUE_AXIS,
    Columns,
    Plot,
    Scale,
    Sheet,
    draw_bars,
    drawable,
    plane,
    plane_width,
    point_tips,
    row_panels,
    row_tips,
)
from resultsdb.report.figures.style import (
    BLUE,
    GAP,
    GREY,
    INK,
    PALE,
    POINT,
    SKY,
    VERMILION,
    capitalised,
    label,
    labels,
    text_width,
    write,
)
from resultsdb.report.findings import Findings, Outcomes, number, with_direction
from resultsdb.stats.summaries import row_statistic
from resultsdb.store import catalogue, tables
from resultsdb.store.catalogue import Measure
from resultsdb.tabular.grouping import Flags, Floats

_MOST_OUTLIERS = 1500
MOST_LINES = 100
_NAMED_OF_MANY = 4
MOST_NAMED_POINTS = 30
_LINES = (
    (BLUE, "o"),
    (VERMILION, "s"),
    (style.GREEN, "^"),
    (style.PURPLE, "D"),
    (style.ORANGE, "v"),
    (SKY, "P"),
    (INK, "X"),
)


class Box(NamedTuple):
    summary: Floats
    """The lower whisker, the three quartiles and the upper whisker."""
    outliers: Floats

    @classmethod
    def of(cls, sample: Floats) -> "Box":
        values = sample[drawable(sample)]
        if not values.size:
            return cls(np.full(5, np.nan), values)
        lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75])
        reach = 1.5 * (upper - lower)
        inside = (values >= lower - reach) & (values <= upper + reach)
        least, most = values[inside].min(initial=lower), values[inside].max(initial=upper)
        return cls(np.array([least, lower, median, upper, most]), values[~inside])


class Cases(NamedTuple):
    """A measure's values, as the leaderboard's own statistics sum them up."""

    label: str
    """What one value is."""
    statistic: str
    learners: list[str]
    datasets: list[str]
    values: list[Floats]  # for each dataset, [learners, cases]
    statistics: Floats  # [datasets, learners]
    notes: list[str]

    @classmethod
    def of(cls, findings: Findings, name: str | None, top: int | None = None) -> "Cases":
        try:
            measure = findings.measure(name)
        except ResultsError:
            return cls._unranked(findings, top)
        datasets, shown = findings.datasets_of(measure), findings.first(top)
        every = case_values(findings.plan, findings.plan.places_of(measure), findings.rows)
        values = [cases.scores[shown] for cases in every]
        statistic = f"mean {measure.name}" if measure.statistic == "mean" else measure.name
        label = measure.name if measure.statistic == "pred25" else _of_a_case(findings, measure)
        notes = _gaps(values, findings.has_failures(measure)[:, shown], findings.fate_of_failures)
        notes.append(findings.shortened(top))
        learners, statistics = findings.learners[shown], findings.statistics(measure)[:, shown]
        return cls(label, statistic, learners, datasets, values, statistics, notes)

    @classmethod
    def _unranked(cls, findings: Findings, top: int | None) -> "Cases":
        """One learner, or a measure with no direction, has no ranking but can still be shown."""
        stored = Samples(findings.question)
        label = _of_a_case(findings, stored.measure)
        learners, has_failures = stored.learners[:top], stored.failures[:, :top] > 0
        values = [grid.values[:top] for grid in stored.grids]
        # The mean of a run's other cases would reward crashing.
        means = np.where(has_failures, np.nan, stored.means()[:, :top])
        notes = _gaps(values, has_failures, "are left out")
        if learners != stored.learners:
            notes.append(f"The first {top:,} of {len(stored.learners):,} learners.")
        return cls(label, f"mean {label}", learners, stored.datasets, values, means, notes)


def _of_a_case(findings: Findings, measure: Measure) -> str:
    if measure.statistic == "root_mean":
        return "squared residual"
    return catalogue.name_of(findings.question.store, tables.measures, measure.tested_on_id)


def _gaps(values: Sequence[Floats], has_failures: Flags, fate: str) -> list[str]:
    n_failing = int(has_failures.sum())
    n_empty = sum(int(np.isnan(grid).all(axis=1).sum()) for grid in values)
    return [
        f"In {counted(n_failing, 'run')}, failed cases {fate}." if n_failing else "",
        f"Missing: {counted(n_empty, 'whole run')}." if n_empty else "",
    ]


def box(findings: Findings, request: FigureRequest) -> Plot:
    cases, by = Cases.of(findings, request.measure, request.top), request.by
    if by == "learner":
        names, pooled = cases.learners, counted(len(cases.datasets), "dataset")
        shown = list(np.concatenate(cases.values, axis=1))
    else:
        names, pooled = cases.datasets, counted(len(cases.learners), "learner")
        shown = [values.ravel() for values in cases.values]
    shown = [values[~np.isnan(values)] for values in shown]
    notes = [f"Each row has the cases of {pooled}." if not pooled.startswith("1 ") else ""]
    notes += cases.notes
    draw = _shares_right if is_right_or_wrong(np.concatenate(shown)) else _boxes
    plot = draw(names, shown, label(cases.label))
    caption = f"The spread of {cases.label}, by {by}."
    return plot.described(caption, *notes)


def is_right_or_wrong(values: Floats) -> bool:
    """Whether most are 0 or 1. Those between are means over an instance's samples."""
    values = values[~np.isnan(values)]
    n_zeros, n_ones = (values == 0).sum(), (values == 1).sum()
    is_share = values.size and values.min() == 0 and values.max() == 1
    return bool(is_share and 2 * (n_zeros + n_ones) > values.size)


def _shares_right(names: Sequence[str], samples: Sequence[Floats], measure: str) -> Plot:
    """Boxes of zeros and ones all look alike, so the share of each is drawn."""
    counts = np.array([[(x == 1).sum(), (x % 1 > 0).sum(), (x == 0).sum()] for x in samples]).T
    colours = {"Scored 1": BLUE, "In between": SKY, "Scored 0": PALE}
    if not counts[1].any():
        counts, _ = counts[::2], colours.pop("In between")
    means = [number(sample.mean()) if sample.size else "–" for sample in samples]
    sheet, panels = row_panels(labels(names), f"Cases (%), by {measure}", means, list(colours))
    draw_shares(panels, percent(counts, counts.sum(axis=0)), colours)
    sheet.legend([Patch(color=colour) for colour in colours.values()])

    def describe(row: int) -> str:
        parts = (f"{n:,} {x.lower()}" for n, x in zip(counts[:, row], colours, strict=True))
        return f"{names[row]}: {', '.join(parts)}"

    return Plot(sheet.figure, "", ["Beside each bar is its mean."], row_tips(panels, describe))


def _boxes(names: Sequence[str], samples: Sequence[Floats], measure: str) -> Plot:
    boxes = [Box.of(sample) for sample in samples]
    summaries = np.array([box.summary for box in boxes])
    outliers = np.concatenate([box.outliers for box in boxes])
    outlier_rows = np.repeat(np.arange(len(boxes)), [len(box.outliers) for box in boxes])
    notes = ["Median and quartiles; whiskers reach the last value within 1.5 IQR."]
    if len(outliers) > _MOST_OUTLIERS:
        notes.append(f"The {len(outliers):,} values beyond them are not drawn.")
        outliers, outlier_rows = outliers[:0], outlier_rows[:0]
    if n_infinite := sum(int((~drawable(sample)).sum()) for sample in samples):
        notes.append(f"Left out: {counted(n_infinite, 'infinite value')}.")
    scale = Scale.of(np.concatenate([summaries.ravel(), outliers]))
    sheet, panels = row_panels(labels(names), scale.title(f"{measure} per case"))
    least, lower, median, upper, most = summaries.T
    for panel in panels:
        axes, rows = panel
        width = 0.2 if len(boxes) > MOST_NAMES else 0.6
        axes.hlines(rows, least[rows], most[rows], GREY, lw=width, zorder=0.9, label="whiskers")
        draw_bars(panel, lower, upper, SKY, "quartiles", thickness=0.66)
        axes.vlines(median[rows], rows - 0.36, rows + 0.36, INK, lw=1.1, label="medians")
        here = np.isin(outlier_rows, rows)
        axes.plot(outliers[here], outlier_rows[here], "o", c=INK, ms=2, mew=0, label="outliers")
        scale.apply(axes, "x")

    def describe(row: int) -> str:
        low, middle, high = map(number, summaries[row, 1:4])
        return f"{names[row]}: median {middle}, quartiles {low} and {high}"

    return Plot(sheet.figure, "", notes, row_tips(panels, describe))


def interaction(findings: Findings, request: FigureRequest) -> Plot:
    cases = Cases.of(findings, request.measure, request.top or MOST_LINES)
    if len(cases.datasets) < 2:
        raise ResultsError(
            "An interaction needs two datasets, and there is one. Use `resultsdb plot box`."
        )
    means = np.where(drawable(cases.statistics), cases.statistics, np.nan)
    # From low means to high, or the zigzag between datasets would hide where lines cross.
    order = np.argsort(row_statistic(means, "median"), kind="stable")
    means, datasets = means[order], [cases.datasets[i] for i in order]
    columns, scale = Columns.of("Datasets", labels(datasets), plane_width()), Scale.of(means)
    title = scale.title(capitalised(label(cases.statistic)))
    width, height = columns.width, max(2.8, text_width([title]))
    legend = line_legend(cases.learners)
    sheet = Sheet(VALUE_AXIS + width + 0.2, columns.below + height + GAP, legend)
    axes = sheet.axes(VALUE_AXIS, columns.below, width, height)
    lines = [np.column_stack([np.arange(len(line)), line]) for line in means.T]
    sheet.legend(draw_lines(axes, lines, ms=4 if len(datasets) <= 40 else 2.5))
    scale.apply(axes, "y")
    columns.name(axes)
    axes.set_ylabel(title)
    axes.grid(axis="y")
    gaps = "A gap is a run with no finite value." if np.isnan(means).any() else ""
    caption = (
        f"The {cases.statistic} of each learner on each dataset. Lines that are not parallel "
        "suggest that the better learner depends on the dataset."
    )
    at = np.argwhere(~np.isnan(means))

    def describe(index: int) -> str:
        dataset, line = at[index].tolist()
        learner = cases.learners[line]
        return f"{learner} on {datasets[dataset]}: {number(means[dataset, line])}"

    tips = point_tips(axes, np.column_stack([at[:, 0], means[*at.T]]), describe)
    return Plot(sheet.figure, caption, [gaps, *cases.notes], tips)


def line_legend(learners: Sequence[str]) -> list[str]:
    """A few learners each have a colour. Of more, only the first do."""
    if len(learners) <= len(_LINES):
        return labels(learners)
    return [*labels(learners[:_NAMED_OF_MANY]), f"{len(learners) - _NAMED_OF_MANY:,} others"]


def draw_lines(axes: Axes, lines: Sequence[Floats], **look: Any) -> list[Line2D]:
    """The handles for `line_legend`."""
    n_named = len(lines) if len(lines) <= len(_LINES) else _NAMED_OF_MANY
    others = LineCollection(lines[n_named:], colors="#cccccc", linewidths=0.5, label="others")
    axes.add_collection(others, autolim=False)
    handles = [
        axes.plot(*line.T, c=colour, marker=marker, lw=1, zorder=20 - i, label="line", **look)[0]
        for i, (line, (colour, marker)) in enumerate(zip(lines[:n_named], _LINES, strict=False))
    ]
    return [*handles, Line2D([], [], c="#cccccc")] if len(lines) > n_named else handles


def scatter(findings: Findings, request: FigureRequest) -> Plot:
    measure = findings.measure(request.measure)
    names = ranked_pair(findings.plan, request.learners, findings.learners, "plot it")
    pair, (first, second) = list(map(findings.learners.index, names)), labels(names)
    points, ranks = findings.statistics(measure)[:, pair], findings.ranks(measure)[:, pair]
    is_drawn = drawable(points).all(axis=1)
    points = points[is_drawn]
    scale, what = Scale.of(points), with_direction(replace(measure, name=label(measure.name)))
    outcomes = findings.outcomes_against(measure, pair[1])[:, pair[0]]
    notes = [
        f"Each point is a dataset: {scale.title(what)}.",
        f"Verdicts are from {findings.tests}.",
    ]
    kinds = [f"{first} wins", "Ties", f"{second} wins"]
    if findings.plan.across == "datasets":  # so no dataset has a verdict of its own
        verdict = {1: kinds[0], 0: "they tie", -1: kinds[2]}[outcomes[0]]
        notes.append(f"Overall, {verdict}.")
        kinds = [f"{first} is better", "Equal", f"{second} is better"]
        outcomes = np.sign(ranks[:, 1] - ranks[:, 0])
    if not is_drawn.all():
        left_out = counted(int((~is_drawn).sum()), "dataset")
        notes.append(f"Not drawn or counted: {left_out} with a missing or infinite value.")
    if n_failing := int(findings.has_failures(measure)[is_drawn][:, pair].any(axis=1).sum()):
        where = counted(n_failing, "dataset")
        notes.append(f"On {where}, failed cases {findings.fate_of_failures}.")
    sheet, axes = _square(points, scale, (first, second), kinds, outcomes[is_drawn])
    if len(points) <= MOST_NAMED_POINTS:
        name_points(
            axes, points, np.array(labels(findings.datasets_of(measure)))[is_drawn].tolist()
        )
    return Plot(sheet.figure, f"{names[0]} against {names[1]} on {measure.name}.", notes)


def _square(
    points: Floats, scale: Scale, titles: tuple[str, str], kinds: list[str], outcomes: Outcomes
) -> tuple[Sheet, Axes]:
    """`kinds` are the words for a win, a tie and a loss."""
    groups = [points[outcomes == outcome] for outcome in (1, 0, -1)]
    legend = [f"{kind}: {len(group):,}" for kind, group in zip(kinds, groups, strict=True)]
    side = max(3.8, text_width(titles))
    sheet, axes = plane(*titles, legend, side, side)
    axes.plot([0, 1], [0, 1], c=GREY, lw=0.6, transform=axes.transAxes)
    handles = [
        axes.plot(*group.T, marker, c=colour, ms=5, mew=0, label="points")[0]
        for group, marker, colour in zip(groups, "^ov", (BLUE, GREY, VERMILION), strict=True)
    ]
    sheet.legend(handles)
    scale.apply(axes, "x")
    scale.apply(axes, "y")
    return sheet, axes


def name_points(axes: Axes, points: Floats, names: list[str], lift: float = 0) -> None:
    """Each name goes beside its point if there is room, and away from the diagonal if it can.

    `lift` moves the names on the right up by so many lines, and those on the left down.
    """
    dpi, size = axes.figure.dpi, 7.0
    centres, radius, half = axes.transData.transform(points), 3 * POINT * dpi, 4.2 * POINT * dpi
    taken = [Bbox([centre - radius, centre + radius]) for centre in centres]
    for point, (x, level), name in zip(points, centres, names, strict=True):
        length = text_width([name], size) * dpi
        sides = (1, -1) if lift or point[0] >= point[1] else (-1, 1)
        for flip, sign in product((1, -1), sides):
            y = level + 2 * half * lift * sign * flip
            near, far = x + sign * 1.7 * radius, x + sign * (1.7 * radius + length)
            room = Bbox([[min(near, far), y - half], [max(near, far), y + half]])
            if axes.bbox.contains(far, y) and not room.count_overlaps(taken):
                taken.append(room)
                at = axes.transData.inverted().transform((near, y))
                side = "left" if sign > 0 else "right"
                write(axes, at[0], at[1], name, size=size, ha=side, c="#444444")
                break
