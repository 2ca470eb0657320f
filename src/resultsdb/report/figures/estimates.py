"""Figures of how good each learner is over all the datasets: scores, profile and tradeoff."""

from dataclasses import replace

import numpy as np

from resultsdb.analysis.overall_scores import MeasureScores, Scoring
from resultsdb.analysis.samples import case_values, samples_of
from resultsdb.errors import ResultsError
from resultsdb.experiment.names import counted, listed
from resultsdb.ranking.selection import named
from resultsdb.report.figures import FigureRequest
from resultsdb.report.figures.distributions import (
    MOST_LINES,
    VALUE_AXIS,
    draw_lines,
    line_legend,
    name_points,
)
from resultsdb.report.figures.sheet import (
    AXIS,
    MOST_NAMES,
    Plot,
    Scale,
    Sheet,
    drawable,
    free_width,
    point_tips,
    row_panels,
    row_tips,
    shortened,
)
from resultsdb.report.figures.style import (
    BLUE,
    GAP,
    GREY,
    INK,
    SKY,
    capitalised,
    label,
    labels,
    text_width,
)
from resultsdb.report.findings import (
    Findings,
    column_means,
    has_intervals,
    number,
    numbers,
    spell_estimate,
)
from resultsdb.stats import aggregates
from resultsdb.store import catalogue
from resultsdb.store.catalogue import Measure
from resultsdb.tabular.grouping import Flags, Floats

_HEIGHT = 3.2
_MOST_STEPS = 400
_MOST_NAMED_POINTS = 30


def scores(findings: Findings, request: FigureRequest) -> Plot:
    overall, top = _scores(findings, request), request.top
    names, estimate, low, high = (
        overall.learners[:top],
        overall.estimate[:top],
        overall.low[:top],
        overall.high[:top],
    )
    scale = Scale.of(np.concatenate([estimate, low, high]))
    sheet, panels = row_panels(labels(names), scale.title(_title(overall)), numbers(estimate))
    is_dense, at = len(names) > MOST_NAMES, np.where(drawable(estimate), estimate, np.nan)
    for axes, rows in panels:
        starts, ends = (end[rows].clip(scale.low, scale.high) for end in (low, high))
        axes.hlines(
            rows,
            starts,
            ends,
            SKY if is_dense else BLUE,
            lw=0.4 if is_dense else 1.4,
            label="intervals",
        )
        axes.plot(at[rows], rows, "o", c=INK, ms=1 if is_dense else 3.5, mew=0, label="estimates")
        scale.apply(axes, "x", 6 if len(panels) == 1 else 4)
    caption = f"Each learner's {overall.title}."
    overlap = "Two learners can differ significantly although their intervals overlap."
    notes = [
        *_interval_notes(overall),
        overlap if not np.isnan(low).all() else "",
        shortened(len(names), len(overall.learners)),
    ]
    tips = row_tips(panels, lambda row: f"{names[row]}: {spell_estimate(overall, row)}")
    return Plot(sheet.figure, caption, notes, tips)


def _scores(findings: Findings, request: FigureRequest) -> MeasureScores:
    how = Scoring(request.aggregate, request.normalize, seed=request.seed)
    how = replace(how, resamples=request.resamples or how.resamples)
    return findings.scores(findings.measure(request.measure), how)


def _title(overall: MeasureScores) -> str:
    title, direction = label(overall.title), "higher" if overall.higher_is_better else "lower"
    return f"{capitalised(title)} ({direction} is better)"


def _interval_notes(overall: MeasureScores) -> list[str]:
    return [
        f"Lines are 95% intervals, from {overall.method}." if has_intervals(overall) else "",
        *overall.caveats,
    ]


def profile(findings: Findings, request: FigureRequest) -> Plot:
    measure = findings.measure(request.measure)
    statistics, is_higher = findings.statistics(measure).values, measure.direction == "higher"
    n_shown = len(findings.learners[: request.top or MOST_LINES])
    parts, noun = _results(findings, measure)
    title, reach = label(measure.name), "at least" if is_higher else "at most"
    is_relative = measure.has_units and len(statistics) > 1
    if request.normalize or (is_relative and (is_higher or not (np.nanmin(statistics) > 0))):
        parts = [
            aggregates.on_scale_of(x, y[None], is_higher)
            for x, y in zip(parts, statistics, strict=True)
        ]
        title, reach = f"{title}, from each dataset's worst (0) to its best (1)", "at least"
    elif is_relative:
        with np.errstate(over="ignore", invalid="ignore"):
            parts = [
                x / best for x, best in zip(parts, np.fmin.reduce(statistics, axis=1), strict=True)
            ]
        title = f"{title} as a multiple of each dataset's best"
    values = np.concatenate(parts, axis=1)[:n_shown]
    # Every dataset weighs the same, and a missing result reaches no score.
    weights = np.concatenate([_weights(row[:n_shown]) for row in parts], axis=1) / len(parts)
    steps = np.unique(values[drawable(values)])
    if len(steps) > _MOST_STEPS:
        steps = np.quantile(steps, np.linspace(0, 1, _MOST_STEPS), method="nearest")
    scale, sign = Scale.of(steps), -1 if reach == "at least" else 1
    steps = np.array([scale.low, *steps, scale.high])[::sign]
    shares = 100 * np.array(
        [(sign * x <= sign * steps[:, None]) @ y for x, y in zip(values, weights, strict=True)]
    )
    corners = np.repeat(steps, 2)[1:]
    lines = [np.column_stack([corners, np.repeat(row, 2)[:-1]]) for row in shares]
    width = max(free_width() - VALUE_AXIS - 0.2, text_width([scale.title(title)]))
    sheet = Sheet(
        VALUE_AXIS + width + 0.2, AXIS + _HEIGHT + GAP, line_legend(findings.learners[:n_shown])
    )
    axes = sheet.axes(VALUE_AXIS, AXIS, width, _HEIGHT)
    sheet.legend(draw_lines(axes, lines, ms=4, markevery=0.15))
    scale.apply(axes, "x")
    axes.set(
        ylim=(-2, 102),
        xlabel=scale.title(title),
        ylabel=f"{noun.capitalize()}s with {reach} this (%)",
    )
    axes.grid()
    caption = (
        f"Performance profile: the share of {noun}s on which each learner's {measure.name} is "
        f"{reach} a given value. A higher curve is better."
    )
    gaps = "A missing result reaches no value." if np.isnan(statistics[:, :n_shown]).any() else ""
    marks = np.unique(np.linspace(1, len(steps) - 2, 40).astype(int))
    places = [(row, step) for row in range(min(n_shown, 7)) for step in marks.tolist()]

    def describe(index: int) -> str:
        row, step = places[index]
        share = f"{shares[row, step]:.0f}% of {noun}s"
        return f"{findings.learners[row]}: {reach} {number(steps[step])} on {share}"

    tips = point_tips(axes, np.array([(steps[x], shares[y, x]) for y, x in places]), describe)
    return Plot(sheet.figure, caption, [gaps, shortened(n_shown, len(findings.learners))], tips)


def _results(findings: Findings, measure: Measure) -> tuple[list[Floats], str]:
    """[learners, results] for each dataset: its independent runs, else its one statistic."""
    every = list(case_values(findings.ranking.plan, findings.cells_of(measure), findings.rows))
    if len(every) == 1 or all(cases.noun == "run" for cases in every):
        return [cases.values for cases in every], every[0].noun
    return list(findings.statistics(measure).values[:, :, None]), "dataset"


def _weights(values: Floats) -> Floats:
    has_value = ~np.isnan(values)
    return np.asarray(has_value / np.maximum(has_value.sum(axis=1, keepdims=True), 1))


def tradeoff(findings: Findings, request: FigureRequest) -> Plot:
    overall, cost = _scores(findings, request), _cost_measure(findings, request.cost)
    costs, notes = _mean_costs(findings, cost, overall.learners)
    shown = np.flatnonzero(drawable(costs) & drawable(overall.estimate))
    if len(shown) < len(costs):
        lacking = listed(x for i, x in enumerate(overall.learners) if i not in shown)
        notes.append(f"Not drawn, for want of a finite value: {lacking}.")
    points = np.column_stack([costs, overall.estimate])[shown]
    signs = np.array(
        [-1 if cost.direction == "higher" else 1, -1 if overall.higher_is_better else 1]
    )
    on_front = _pareto_front(points * signs)
    front = np.flatnonzero(on_front)[np.argsort(signs[0] * points[on_front, 0])].tolist()
    # In a crowd, only the front has room for names and intervals.
    detailed = list(front)
    if len(points) <= _MOST_NAMED_POINTS:
        detailed += np.flatnonzero(~on_front).tolist()
    across = Scale.of(points[:, 0], wide_ratio=20)
    up = Scale.of(np.r_[points[:, 1], overall.low[shown[detailed]], overall.high[shown[detailed]]])
    titles = across.title(f"Mean {label(cost.name)}"), up.title(_title(overall))
    width = max(free_width() - VALUE_AXIS - 0.2, text_width(titles[:1]))
    height = max(_HEIGHT, text_width(titles[1:]))
    legend = ["Pareto front"] if on_front.all() else ["Pareto front", "Others"]
    sheet = Sheet(VALUE_AXIS + width + 0.2, AXIS + height + GAP, legend)
    axes = sheet.axes(VALUE_AXIS, AXIS, width, height)
    starts, ends = (
        end[shown[detailed]].clip(up.low, up.high) for end in (overall.low, overall.high)
    )
    axes.vlines(points[detailed, 0], starts, ends, GREY, lw=0.6, alpha=0.6, label="intervals")
    (others,) = axes.plot(*points[~on_front].T, "o", c=GREY, ms=4, mew=0, label="others")
    (line,) = axes.plot(*points[front].T, "D-", c=BLUE, ms=4, lw=1, ds="steps-post", label="front")
    across.apply(axes, "x")
    up.apply(axes, "y")
    axes.set(xlabel=titles[0], ylabel=titles[1])
    axes.grid()
    names = [overall.learners[end] for end in shown]
    name_points(axes, points[detailed], labels([names[i] for i in detailed]), 0.8 * signs[1])
    sheet.legend([line, others][: len(legend)])
    notes.insert(
        0, f"On the front, from the cheapest: {listed(labels([names[i] for i in front]), 12)}."
    )
    caption = (
        f"Each learner's {overall.title} against its mean {cost.name}. A learner is on the Pareto "
        "front if no other is as good on both and better on one."
    )

    def describe(i: int) -> str:
        score = spell_estimate(overall, shown[i])
        return f"{names[i]}: {score}, {cost.name} {number(points[i, 0])}"

    return Plot(
        sheet.figure,
        caption,
        [*_interval_notes(overall), *notes],
        point_tips(axes, points, describe),
    )


def _cost_measure(findings: Findings, name: str | None) -> Measure:
    every = {
        measure.id: measure
        for measure in catalogue.measures(findings.question.store, findings.question.study)
    }
    if name is not None:
        return every[named({key: measure.name for key, measure in every.items()}, name, "measure")]
    costs = [measure for measure in every.values() if measure.kind == "cost"]
    if len(costs) != 1:
        known = (
            f"there are {listed(measure.name for measure in costs)}"
            if costs
            else "none is known as one"
        )
        raise ResultsError(f"A tradeoff needs one cost, and {known}. Name it with --cost MEASURE.")
    return costs[0]


def _mean_costs(findings: Findings, cost: Measure, learners: list[str]) -> tuple[Floats, list[str]]:
    """Over the datasets where all have one, or failing on a large dataset would look cheap."""
    question = findings.question
    samples = samples_of(question.store, question.study, question.settings, cost)
    means = np.array([column_means(grid.values.T) for grid in samples.grids])
    means = means[np.isin(samples.datasets, findings.datasets)]
    by_name = dict(zip(samples.learners, means.T, strict=True))
    means = np.array([by_name.get(name, np.full(len(means), np.nan)) for name in learners]).T
    has_any = ~np.isnan(means).all(axis=0)
    is_shared = ~np.isnan(means[:, has_any]).any(axis=1)
    if not (has_any.any() and is_shared.any()):
        raise ResultsError(
            f"No ranked dataset has {cost.name} for every learner. Select some with --learner."
        )
    n_shared = int(is_shared.sum())
    note = f"The cost is over the {counted(n_shared, 'dataset')} on which every learner has one."
    return column_means(means[is_shared]), [note] if n_shared < len(findings.datasets) else []


def _pareto_front(points: Floats) -> Flags:
    """Where less is better on both sides."""
    no_worse = (points[:, None] <= points).all(axis=2)
    return np.asarray(~(no_worse & ~no_worse.T).any(axis=0))
