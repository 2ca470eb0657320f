"""The table of a paper: datasets by learners, with the best marked and totals at the foot."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from resultsdb.analysis.samples import case_values
from resultsdb.experiment.names import listed
from resultsdb.ranking.plan import is_bounded
from resultsdb.report.findings import Findings, Outcomes, column_means, decimals_for, with_direction
from resultsdb.report.formats.escaping import single_lines
from resultsdb.stats.aggregates import Contest
from resultsdb.stats.summaries import row_std
from resultsdb.store.catalogue import Measure
from resultsdb.tabular.grouping import Flags, Floats

BETTER, WORSE, FAILED, MISSING = "▲", "▼", "†", "–"
_MARKS = {1: BETTER, 0: "", -1: WORSE}
_LARGEST_PLAIN, _SMALLEST_SCALE = 1e7, 1e-4
_STATISTICS = {
    "mean": "mean",
    "median": "median",
    "pred25": "share of cases",
    "root_mean": "root mean square",
}


class ScoreMatrix:
    """The table of one measure, in numbers. The first learner is the baseline, or the leader.

    Arrays are [datasets, learners] unless they say otherwise, with NaN where nothing is shown.
    """

    def __init__(self, findings: Findings, measure: Measure) -> None:
        self.measure, self.values = measure, findings.statistics(measure)
        self.learners, self.datasets = findings.learners, findings.datasets_of(measure)
        self.has_baseline, self.shown = findings.baseline is not None, findings.first
        self.tests = findings.tests
        self.skips_gaps, self.fate_of_failures = findings.skips_gaps, findings.fate_of_failures

        has_value, ranks = ~np.isnan(self.values), findings.ranks(measure)
        spreads, self.is_standard_error = _spreads(findings, measure)
        self.spreads = np.where(has_value, spreads, np.nan)
        self.ranks = np.where(has_value, ranks, len(self.learners) + 1)
        self.is_best = has_value & (self.ranks == self.ranks.min(axis=1, keepdims=True))
        self.has_failures = findings.has_failures(measure)
        self.means = _means(findings, measure, self.values)
        self.mean_ranks = column_means(ranks)

        outcomes = findings.outcomes_against(measure, 0)
        lead = ranks[:, :1] - ranks  # NaN where either takes no part
        self.overall: Outcomes | None = None  # [learners], from a test across the datasets
        self.marks: Outcomes | None = None  # the verdicts against a baseline on each dataset
        if findings.plan.across == "datasets":
            self.overall = outcomes[0]
            outcomes = np.sign(np.nan_to_num(lead)).astype(np.int8)
        elif self.has_baseline:
            self.marks = outcomes
        # [wins ties losses, learners], in datasets
        self.counts = np.array([(outcomes == k) & ~np.isnan(lead) for k in (1, 0, -1)]).sum(axis=1)


def _spreads(findings: Findings, measure: Measure) -> tuple[Floats, Flags]:
    """Of the values behind each mean. The SD of instances says how hard they are, not how sure."""
    cells = findings.plan.places_of(measure)
    spreads = np.full((len(cells), len(findings.rows)), np.nan)
    of_instances = np.zeros(len(cells), bool)
    if measure.statistic in ("mean", "pred25"):
        for i, cases in enumerate(case_values(findings.plan, cells, findings.rows)):
            of_instances[i] = findings.plan.counted[cells[i]].choice.kind == "instances"
            spreads[i] = cases.standard_errors() if of_instances[i] else row_std(cases.values)
    return spreads, of_instances


def _means(findings: Findings, measure: Measure, values: Floats) -> Floats | None:
    """Over the datasets. A missing result takes the worst learner's value, unless it is skipped."""
    is_uneven = findings.skips_gaps and np.isnan(values).any()
    if len(values) < 2 or is_uneven or not is_bounded(measure, values):
        return None
    return column_means(Contest(values, measure.direction == "higher").filled)


class Entry(NamedTuple):
    value: str
    spread: str = ""
    is_best: bool = False
    marks: str = ""

    def text(self) -> str:
        return f"{self.value} ± {self.spread}" if self.spread else self.value


class Line(NamedTuple):
    name: str
    entries: Sequence[Entry]


class ScoreTable(NamedTuple):
    """Rounded and marked, but in no format yet. Names are single printable lines."""

    title: str
    learners: Sequence[str]
    body: Sequence[Line]
    foot: Sequence[Line]
    key: str
    """What the marks mean, other than that of the best."""
    corner: str = "Dataset"

    def transposed(self) -> "ScoreTable":
        """With a line for each learner, for a few datasets."""
        lines = [*self.body, *self.foot]
        body = [Line(x, [line.entries[i] for line in lines]) for i, x in enumerate(self.learners)]
        return self._replace(learners=[x.name for x in lines], body=body, foot=[], corner="Learner")

    def columns(self, chosen: Sequence[int]) -> "ScoreTable":
        def cut(lines: Sequence[Line]) -> list[Line]:
            return [Line(line.name, [line.entries[i] for i in chosen]) for line in lines]

        learners = [self.learners[i] for i in chosen]
        return self._replace(learners=learners, body=cut(self.body), foot=cut(self.foot))

    def blocks(self, widths: Sequence[float], room: float) -> Iterator["ScoreTable"]:
        """The fewest that fit, with the learners shared out evenly."""
        for n_blocks in range(1, len(widths) + 1):
            parts = [part.tolist() for part in np.array_split(range(len(widths)), n_blocks)]
            if all(sum(widths[i] for i in part) <= room or len(part) == 1 for part in parts):
                break
        return map(self.columns, parts)


def lay_out(scores: ScoreMatrix, top: int | None = None, decimals: int | None = None) -> ScoreTable:
    shown = scores.shown(top)
    marks = np.full(scores.values.shape, "", object)
    if scores.marks is not None:
        for outcome, mark in _MARKS.items():
            marks[~np.isnan(scores.values) & (scores.marks == outcome)] = mark
    marks[scores.has_failures] += FAILED
    body = []
    for row, name in enumerate(single_lines(scores.datasets)):
        write = _writer(scores.values[row], decimals)
        arrays = scores.values, scores.spreads, scores.is_best, marks
        cells = zip(*(array[row, shown].tolist() for array in arrays), strict=True)
        entries = [Entry(*write(value, spread), best, mark) for value, spread, best, mark in cells]
        body.append(Line(name, entries))
    title, key = single_lines([_title(scores, shown), _key(scores, shown)])
    foot = list(_foot(scores, shown, decimals))
    return ScoreTable(title, single_lines(scores.learners[shown]), body, foot, key)


def exact_rows(scores: ScoreMatrix, top: int | None) -> Iterator[tuple[Any, ...]]:
    """The same table in numbers: (measure, dataset, quantity, a value for each learner)."""
    shown, measure = scores.shown(top), scores.measure
    has_spreads, has_failures = not np.isnan(scores.spreads).all(), scores.has_failures.any()
    for row, dataset in enumerate(scores.datasets):
        quantities: dict[str, Any] = {measure.statistic: scores.values}
        if has_spreads:
            quantities["se" if scores.is_standard_error[row] else "sd"] = scores.spreads
        quantities["is_best"] = scores.is_best.view(np.int8)
        if scores.marks is not None:
            quantities["against_baseline"] = scores.marks
        if has_failures:
            quantities["has_failures"] = scores.has_failures.view(np.int8)
        for quantity, values in quantities.items():
            yield measure.name, dataset, quantity, *_plain(values[row, shown])
    if scores.means is not None:
        yield measure.name, None, "overall_mean", *_plain(scores.means[shown])
    for quantity, counts in zip(("wins", "ties", "losses"), scores.counts, strict=True):
        yield measure.name, None, quantity, None, *counts[shown][1:].tolist()
    yield measure.name, None, "mean_rank", *_plain(scores.mean_ranks[shown])


def _plain(values: Floats) -> list[float | None]:
    return [None if math.isnan(value) else value for value in values.tolist()]


def _writer(values: Floats, decimals: int | None) -> Callable[[float, float], tuple[str, str]]:
    """A row has the decimals of its typical value, but for values of quite another size."""
    sizes = np.abs(values[(np.abs(values) < _LARGEST_PLAIN) & (values != 0)])
    typical = float(np.quantile(sizes, 0.5, method="lower")) if sizes.size else 1.0

    def write(value: float, spread: float) -> tuple[str, str]:
        if math.isnan(value):
            return MISSING, ""
        is_typical = typical / 30 <= abs(value) <= typical * 30 or not 0 < abs(value) < math.inf
        scale = typical if is_typical else abs(value)
        return digits(value, scale), "" if math.isnan(spread) else digits(spread, scale)

    def digits(value: float, scale: float) -> str:
        if decimals is None and scale < _SMALLEST_SCALE:
            return f"{value:.2e}" if value else "0"
        if abs(value) >= _LARGEST_PLAIN:
            return f"{value:.2e}"
        return f"{value:z.{decimals_for(scale) if decimals is None else decimals}f}"

    return write


def _foot(scores: ScoreMatrix, shown: slice, decimals: int | None) -> Iterator[Line]:
    if scores.means is not None:
        write = _writer(scores.means, decimals)
        best = (np.fmax if scores.measure.direction == "higher" else np.fmin).reduce(scores.means)
        means = scores.means[shown].tolist()
        yield Line("Mean", [Entry(*write(x, math.nan), is_best=bool(x == best)) for x in means])
    totals = [Entry("/".join(map(str, counts))) for counts in scores.counts[:, shown].T.tolist()]
    if scores.overall is not None:
        totals = [total._replace(marks=_MARKS[scores.overall[i]]) for i, total in enumerate(totals)]
    totals[0] = Entry("baseline" if scores.has_baseline else "leader")
    yield Line("Wins/ties/losses", totals)
    least = np.fmin.reduce(scores.mean_ranks)
    ranks = [
        Entry(MISSING if math.isnan(rank) else f"{rank:.2f}", is_best=bool(rank == least))
        for rank in scores.mean_ranks[shown].tolist()
    ]
    yield Line("Mean rank", ranks)


def _title(scores: ScoreMatrix, shown: slice) -> str:
    n_shown, n_all = len(scores.learners[shown]), len(scores.learners)
    is_standard_error = scores.is_standard_error[~np.isnan(scores.spreads).all(axis=1)]
    title = f"{with_direction(scores.measure)}: {_STATISTICS[scores.measure.statistic]}"
    if is_standard_error.any():
        title += " ± standard error"
        if not is_standard_error.all():
            datasets = list(compress(scores.datasets, scores.is_standard_error))
            title += f" on {listed(datasets, most=len(datasets))}, and ± SD elsewhere"
    elif is_standard_error.size:
        title += " ± SD"
    if n_shown < n_all:
        title += f", for the first {n_shown:,} of {n_all:,} learners"
    return f"{title}."


def _key(scores: ScoreMatrix, shown: slice) -> str:
    parts = [f"Wins, ties and losses count datasets, against {scores.learners[0]}"]
    marks = f"{BETTER} is a significant win against it and {WORSE} a loss"
    if scores.overall is None:
        parts[0] += f" ({scores.tests})."
        if scores.has_baseline:
            parts.append(f"{marks}.")
    else:
        parts[0] += f", by their values alone. {marks} ({scores.tests})."
    if len(scores.learners[shown]) < len(scores.learners):
        parts.append("The best and the ranks take in the learners that are not shown.")
    if np.isnan(scores.values[:, shown]).any():
        fate = "is left out" if scores.skips_gaps else "counts as a loss"
        if scores.means is not None:
            fate += " and takes the worst learner's value in the mean"
        parts.append(f"{MISSING} is a missing result, which {fate}.")
    if scores.has_failures[:, shown].any():
        parts.append(f"{FAILED} has failed cases, which {scores.fate_of_failures}.")
    return " ".join(parts)
