"""Figures of the scores themselves: box, interaction and scatter."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox

from resultsdb.grouping import Floats
from resultsdb.names import counted
from resultsdb.report.figures import FigureRequest, style, text
from resultsdb.report.figures.bars import draw_bars
from resultsdb.report.figures.scales import Scale, drawable
from resultsdb.report.figures.sheet import (
    AXIS,
    LINE,
    MOST_NAMES,
    Sheet,
    first_of,
    position_ticks,
    row_panels,
    row_pitch,
)
from resultsdb.report.figures.style import BLUE, GREY, INK, SKY, VERMILION, Plot
from resultsdb.report.figures.text import GAP, POINT, label, labels
from resultsdb.report.from_analysis import Cases
from resultsdb.report.from_ranking import Findings
from resultsdb.stats.summaries import row_statistic

_MOST_OUTLIERS = 1500
_MOST_GREY_LINES = 100
_MOST_NAMED_POINTS = 30
_VALUE_AXIS = 0.8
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


def box(findings: Findings, request: FigureRequest) -> Plot:
    samples, top = Cases.of(findings, request.measure).samples(request.by), request.top
    shown = samples.values[:top]
    boxes = [Box.of(sample) for sample in shown]
    summaries = np.array([each.summary for each in boxes])
    outliers = np.concatenate([each.outliers for each in boxes])
    outlier_rows = np.repeat(np.arange(len(boxes)), [len(each.outliers) for each in boxes])
    notes = [
        "Median and quartiles; whiskers reach the last value within 1.5 IQR.",
        *samples.remarks,
    ]
    if len(outliers) > _MOST_OUTLIERS:
        notes.append(f"The {len(outliers):,} values beyond them are not drawn.")
        outliers, outlier_rows = outliers[:0], outlier_rows[:0]
    if n_infinite := sum(int((~drawable(sample)).sum()) for sample in shown):
        notes.append(f"Left out: {counted(n_infinite, 'infinite value')}.")
    notes.append(first_of(len(shown), len(samples.values)))
    scale = Scale.of(np.concatenate([summaries.ravel(), outliers]))
    names, title = labels(samples.names[:top]), scale.title(f"{label(samples.label)} per case")
    sheet, panels = row_panels(names, title, footnote=" ".join(notes).strip())
    least, lower, median, upper, most = summaries.T
    for panel in panels:
        axes, rows = panel.axes, np.arange(len(boxes))[panel.rows]
        width = 0.2 if len(boxes) > MOST_NAMES else 0.6
        axes.hlines(rows, least[rows], most[rows], GREY, lw=width, zorder=0.9, label="whiskers")
        draw_bars(panel, lower, upper, SKY, "quartiles", thickness=0.66)
        axes.vlines(median[rows], rows - 0.36, rows + 0.36, INK, lw=1.1, label="medians")
        here = np.isin(outlier_rows, rows)
        axes.plot(outliers[here], outlier_rows[here], "o", c=INK, ms=2, mew=0, label="outliers")
        scale.apply(axes, "x", 6 if len(panels) == 1 else 5)
    return Plot(sheet.figure, f"The spread of {samples.label}, by {samples.by}.")


def interaction(findings: Findings, request: FigureRequest) -> Plot:
    found, top = Cases.of(findings, request.measure).means(), request.top
    n_datasets, n_shown = len(found.datasets), len(found.learners[: top or _MOST_GREY_LINES])
    means = np.where(drawable(found.means), found.means, np.nan)[:, :n_shown]
    # From low means to high, or the zigzag between datasets would hide where lines cross.
    order = np.argsort(row_statistic(means, "median"), kind="stable")
    means = means[order]
    n_named = n_shown if n_shown <= len(_LINES) else 4
    legend = labels(found.learners[:n_named])
    legend += [f"{n_shown - n_named:,} others"] * (n_shown > n_named)
    names = labels([found.datasets[i] for i in order]) if n_datasets <= MOST_NAMES else []
    pitch, size = row_pitch(n_datasets)
    width, named_width = max(4.6, len(names) * pitch), text.width(names, size)
    upright = n_datasets * (named_width + GAP) <= width
    below = (LINE if upright else named_width) + 2 * GAP if names else AXIS
    scale = Scale.of(means.ravel())
    title = scale.title(f"Mean {label(found.label)}")
    height = max(2.8, text.width([title]))
    gaps = "A gap is a run that is missing, failed or infinite." if np.isnan(means).any() else ""
    note = f"{gaps} {first_of(n_shown, len(found.learners))}".strip()
    sheet = Sheet(_VALUE_AXIS + width + 0.2, below + height + GAP, legend, note)
    axes, x = sheet.axes(_VALUE_AXIS, below, width, height), np.arange(n_datasets)
    others = [np.column_stack([x, line]) for line in means.T[n_named:]]
    axes.add_collection(LineCollection(others, colors="#cccccc", linewidths=0.5, label="others"))
    marker_size = 4 if n_datasets <= 40 else 2.5
    handles = [
        axes.plot(x, line, c=colour, marker=marker, ms=marker_size, lw=1, label="means")[0]
        for line, (colour, marker) in zip(means.T[:n_named], _LINES, strict=False)
    ]
    for place, handle in enumerate(handles):
        handle.set_zorder(20 - place)
    scale.apply(axes, "y")
    axes.set_xticks(*(([],) if names else position_ticks(n_datasets)))
    axes.set(xlim=(-0.5, n_datasets - 0.5), ylabel=title, xlabel="" if names else "Datasets")
    axes.grid(axis="y")
    text.name_columns(axes, names, size, upright)
    sheet.legend([*handles, Line2D([], [], c="#cccccc")][: len(legend)])
    caption = (
        f"The mean {found.label} of each learner on each dataset. Lines that are not parallel "
        "suggest that the better learner depends on the dataset."
    )
    return Plot(sheet.figure, caption)


def scatter(findings: Findings, request: FigureRequest) -> Plot:
    found = findings.head_to_head(findings.measure(request.measure), request.learners)
    first, second = labels([found.first, found.second])
    is_drawn = drawable(found.values).all(axis=1)
    points, outcomes = found.values[is_drawn], found.outcomes[is_drawn]
    verb, level = ("wins", "Ties") if found.overall is None else ("is better", "Equal")
    kinds = {1: (f"{first} {verb}", BLUE, "^"), 0: (level, GREY, "o")}
    kinds[-1] = (f"{second} {verb}", VERMILION, "v")
    legend = [f"{name}: {(outcomes == kind).sum():,}" for kind, (name, _, _) in kinds.items()]
    scale = Scale.of(points.ravel())
    measure = found.measure._replace(name=label(found.measure.name))
    notes = [f"Each point is a dataset: {scale.title(str(measure))}."]
    if found.overall is not None:
        verdict = {1: f"{first} wins", 0: "they tie", -1: f"{second} wins"}[found.overall]
        notes.append(f"Tested across datasets, {verdict}.")
    if not is_drawn.all():
        left_out = counted(int((~is_drawn).sum()), "dataset")
        notes.append(f"Not drawn or counted: {left_out} with a missing or infinite value.")
    if n_failing := int(found.has_failures[is_drawn].sum()):
        where = counted(n_failing, "dataset")
        notes.append(f"On {where}, failed cases take the worst value of any learner.")
    side = max(3.8, text.width([first, second]))
    sheet = Sheet(_VALUE_AXIS + side + 0.3, AXIS + side + GAP, legend, " ".join(notes))
    axes = sheet.axes(_VALUE_AXIS, AXIS, side, side)
    axes.plot([0, 1], [0, 1], c=GREY, lw=0.6, transform=axes.transAxes)
    handles = [
        axes.plot(*points[outcomes == kind].T, marker, c=colour, ms=5, mew=0, label="points")[0]
        for kind, (_, colour, marker) in kinds.items()
    ]
    scale.apply(axes, "x")
    scale.apply(axes, "y")
    axes.set(xlabel=first, ylabel=second)
    axes.grid()
    if len(points) <= _MOST_NAMED_POINTS:
        _name_points(axes, points, np.array(labels(found.datasets))[is_drawn].tolist())
    sheet.legend(handles)
    return Plot(sheet.figure, f"{found.first} against {found.second} on {found.measure.name}.")


def _name_points(axes: Axes, points: Floats, names: list[str]) -> None:
    """Each name goes beside its point if there is room, and away from the diagonal if it can."""
    dpi, size = axes.figure.dpi, 6.5
    centres, radius, half = axes.transData.transform(points), 3 * POINT * dpi, 4.2 * POINT * dpi
    taken = [Bbox([centre - radius, centre + radius]) for centre in centres]
    for point, (x, y), name in zip(points, centres, names, strict=True):
        length = text.width([name], size) * dpi
        for sign in (1, -1) if point[0] >= point[1] else (-1, 1):
            near, far = x + sign * 1.7 * radius, x + sign * (1.7 * radius + length)
            room = Bbox([[min(near, far), y - half], [max(near, far), y + half]])
            if axes.bbox.containsx(far) and not room.count_overlaps(taken):
                taken.append(room)
                at = axes.transData.inverted().transform((near, y))
                side = "left" if sign > 0 else "right"
                text.write(axes, at[0], at[1], name, size=size, ha=side, c="#444444")
                break
