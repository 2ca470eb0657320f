"""Figures of how good each learner is over all the datasets: scores, profile and tradeoff."""

import numpy as np

from resultsdb.analysis.overall_scores import MeasureScores
from resultsdb.analysis.samples import Samples, case_values
from resultsdb.errors import ResultsError
from resultsdb.experiment.names import counted, listed
from resultsdb.ranking.selection import measure_named
from resultsdb.report.figures import FigureRequest
from resultsdb.report.figures.distributions import (
    MOST_LINES,
    MOST_NAMED_POINTS,
    draw_lines,
    line_legend,
    name_points,
)
from resultsdb.report.figures.sheet import (
    MOST_NAMES,
    Plot,
    Scale,
    drawable,
    plane,
    point_tips,
    row_panels,
    row_tips,
)
from resultsdb.report.figures.style import BLUE, GREY, INK, SKY, capitalised, label, labels
from resultsdb.report.findings import (
    Findings,
    column_means,
    number,
    numbers,
    spell_estimate,
)
from resultsdb.stats import aggregates
from resultsdb.store import catalogue
from resultsdb.store.catalogue import Measure
from resultsdb.tabular.grouping import Floats, Ints

_MOST_STEPS = 400


def scores(findings: Findings, request: FigureRequest) -> Plot:
    overall = findings.scores(findings.measure(request.measure))
    shown = findings.among_first(overall.learners, request.top)
    names = [overall.learners[place] for place in shown]
    estimate, low, high = overall.estimate[shown], overall.low[shown], overall.high[shown]
    scale = Scale.of(np.concatenate([estimate, low, high]))
    sheet, panels = row_panels(labels(names), scale.title(_title(overall)), numbers(estimate))
    at = np.where(drawable(estimate), estimate, np.nan)
    colour, thickness, size = (SKY, 0.4, 1) if len(names) > MOST_NAMES else (BLUE, 1.4, 3.5)
    for axes, rows in panels:
        starts, ends = (end[rows].clip(scale.low, scale.high) for end in (low, high))
        axes.hlines(rows, starts, ends, colour, lw=thickness, label="intervals")
        axes.plot(at[rows], rows, "o", c=INK, ms=size, mew=0, label="estimates")
        scale.apply(axes, "x")
    caption = f"Each learner's {overall.title}."
    overlap = "Two learners can differ significantly although their intervals overlap."
    notes = [
        *_interval_notes(overall),
        overlap if not np.isnan(low).all() else "",
        findings.shortened(request.top),
    ]
    tips = row_tips(panels, lambda row: f"{names[row]}: {spell_estimate(overall, shown[row])}")
    return Plot(sheet.figure, caption, notes, tips)


def _title(overall: MeasureScores) -> str:
    title, direction = label(overall.title), "higher" if overall.higher_is_better else "lower"
    return f"{capitalised(title)} ({direction} is better)"


def _interval_notes(overall: MeasureScores) -> list[str]:
    return [
        f"Lines are 95% intervals, from {overall.method}." if overall.has_intervals else "",
        *overall.caveats,
    ]


def profile(findings: Findings, request: FigureRequest) -> Plot:
    measure, top = findings.measure(request.measure), request.top or MOST_LINES
    statistics, shown = findings.statistics(measure), findings.first(top)
    results, noun = _results(findings, measure)
    results, title, is_higher = _on_one_scale(results, statistics, measure, request.normalize)
    scale, steps, shares = _shares_reaching([values[shown] for values in results], is_higher)
    reach, names = "at least" if is_higher else "at most", findings.learners[shown]
    up = f"{noun.capitalize()}s with {reach} this (%)"
    sheet, axes = plane(scale.title(title), up, line_legend(names))
    corners = np.repeat(steps, 2)[1:]
    lines = [np.column_stack([corners, np.repeat(row, 2)[:-1]]) for row in shares]
    sheet.legend(draw_lines(axes, lines, ms=4, markevery=0.15))
    scale.apply(axes, "x")
    axes.set_ylim(-2, 102)
    caption = (
        f"Performance profile: the share of {noun}s on which each learner's {measure.name} is "
        f"{reach} a given value. A higher curve is better."
    )
    gaps = "A missing result reaches no value." if np.isnan(statistics[:, shown]).any() else ""
    marks = np.unique(np.linspace(1, len(steps) - 2, 40).astype(int))
    places = [(row, step) for row in range(len(names[:7])) for step in marks.tolist()]

    def describe(index: int) -> str:
        row, step = places[index]
        return f"{names[row]}: {reach} {number(steps[step])} on {shares[row, step]:.0f}% of {noun}s"

    points = np.array([(steps[step], shares[row, step]) for row, step in places])
    notes = [gaps, findings.shortened(top)]
    return Plot(sheet.figure, caption, notes, point_tips(axes, points, describe))


def _on_one_scale(
    results: list[Floats], statistics: Floats, measure: Measure, normalize: bool
) -> tuple[list[Floats], str, bool]:
    """Each dataset's results, the scale's title, and whether higher is better on it."""
    name, is_higher = label(measure.name), measure.direction == "higher"
    if not normalize and (not measure.has_units or len(statistics) == 1):
        return results, name, is_higher
    datasets = zip(results, statistics, strict=True)
    if normalize or is_higher or np.nanmin(statistics) <= 0:
        scaled = [aggregates.on_scale_of(values, row[None], is_higher) for values, row in datasets]
        return scaled, f"{name}, from each dataset's worst (0) to its best (1)", True
    with np.errstate(over="ignore", invalid="ignore"):
        ratios = [values / np.fmin.reduce(row) for values, row in datasets]
    return ratios, f"{name} as a multiple of each dataset's best", False


def _shares_reaching(results: list[Floats], is_higher: bool) -> tuple[Scale, Floats, Floats]:
    """Steps from the best value to the worst, and [learners, steps] percentages that reach them."""
    values = np.concatenate(results, axis=1)
    # Every dataset weighs the same, and a missing result reaches no score.
    weights = np.concatenate(list(map(_weights, results)), axis=1) / len(results)
    steps = np.unique(values[drawable(values)])
    if len(steps) > _MOST_STEPS:
        steps = np.quantile(steps, np.linspace(0, 1, _MOST_STEPS), method="nearest")
    scale = Scale.of(steps)
    steps = limits = np.array([scale.low, *steps, scale.high])
    if is_higher:
        steps, limits, values = steps[::-1], -steps[::-1], -values
    shares = [
        (row <= limits[:, None]) @ weight for row, weight in zip(values, weights, strict=True)
    ]
    return scale, steps, 100 * np.array(shares)


def _results(findings: Findings, measure: Measure) -> tuple[list[Floats], str]:
    """[learners, results] for each dataset: its independent runs, else its one statistic."""
    every = list(case_values(findings.plan, findings.plan.places_of(measure), findings.rows))
    if len(every) == 1 or all(cases.noun == "run" for cases in every):
        return [cases.scores for cases in every], every[0].noun
    return list(findings.statistics(measure)[:, :, None]), "dataset"


def _weights(values: Floats) -> Floats:
    has_value = ~np.isnan(values)
    return np.asarray(has_value / np.maximum(has_value.sum(axis=1, keepdims=True), 1))


def tradeoff(findings: Findings, request: FigureRequest) -> Plot:
    overall = findings.scores(findings.measure(request.measure))
    cost = _cost_measure(findings, request.cost)
    costs, notes = _mean_costs(findings, cost, overall.learners)
    names, points = overall.learners, np.column_stack([costs, overall.estimate])
    is_drawn = drawable(points).all(axis=1)
    if not is_drawn.all():
        lacking = listed(names[place] for place in np.flatnonzero(~is_drawn))
        notes.append(f"Not drawn, for want of a finite value: {lacking}.")
    drawn = np.flatnonzero(is_drawn)
    signs = np.where([cost.direction == "higher", overall.higher_is_better], -1, 1)
    front = drawn[_pareto_front(points[drawn] * signs)]
    others = np.setdiff1d(drawn, front)
    # In a crowd, only the front has room for names and intervals.
    detailed = front if len(drawn) > MOST_NAMED_POINTS else np.append(front, others)
    bounds = np.array([overall.low[detailed], overall.high[detailed]])
    across = Scale.of(costs[drawn], wide_ratio=20)
    up = Scale.of(np.append(overall.estimate[drawn], bounds))

    legend = ["Pareto front", "Others"] if others.size else ["Pareto front"]
    sheet, axes = plane(across.title(f"Mean {label(cost.name)}"), up.title(_title(overall)), legend)
    starts, ends = bounds.clip(up.low, up.high)
    axes.vlines(costs[detailed], starts, ends, GREY, lw=0.6, alpha=0.6, label="intervals")
    (dots,) = axes.plot(*points[others].T, "o", c=GREY, ms=4, mew=0, label="others")
    (line,) = axes.plot(*points[front].T, "D-", c=BLUE, ms=4, lw=1, ds="steps-post", label="front")
    across.apply(axes, "x")
    up.apply(axes, "y")
    written = labels([names[place] for place in detailed])
    name_points(axes, points[detailed], written, 0.8 * signs[1])
    sheet.legend([line, dots][: len(legend)])
    caption = (
        f"Each learner's {overall.title} against its mean {cost.name}. A learner is on the Pareto "
        "front if no other is as good on both and better on one."
    )
    cheapest = f"On the front, from the cheapest: {listed(written[: len(front)], 12)}."

    def describe(index: int) -> str:
        at = drawn[index]
        return f"{names[at]}: {spell_estimate(overall, at)}, {cost.name} {number(costs[at])}"

    tips = point_tips(axes, points[drawn], describe)
    return Plot(sheet.figure, caption, [*_interval_notes(overall), cheapest, *notes], tips)


def _cost_measure(findings: Findings, name: str | None) -> Measure:
    every = catalogue.measures(findings.question.store, findings.question.study)
    if name is not None:
        return measure_named(every, name)
    costs = [measure for measure in every if measure.kind == "cost"]
    if len(costs) != 1:
        names = listed(measure.name for measure in costs)
        known = f"there are {names}" if costs else "none is known as one"
        raise ResultsError(f"A tradeoff needs one cost, and {known}. Name it with --cost MEASURE.")
    return costs[0]


def _mean_costs(findings: Findings, cost: Measure, learners: list[str]) -> tuple[Floats, list[str]]:
    """Over the datasets where all have one, or failing on a large dataset would look cheap."""
    samples = Samples(findings.question, cost)
    means = samples.means()[np.isin(samples.datasets, findings.datasets)]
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


def _pareto_front(points: Floats) -> Ints:
    """Where less is better on both sides, in order of the first."""
    no_worse = (points[:, None] <= points).all(axis=2)
    front = np.flatnonzero(~(no_worse & ~no_worse.T).any(axis=0))
    return front[np.argsort(points[front, 0])]
