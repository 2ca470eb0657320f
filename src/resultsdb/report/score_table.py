"""The table of a paper: datasets by learners, with the best marked and totals at the foot."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from resultsdb.analysis.samples import case_values
from resultsdb.experiment.names import listed
from resultsdb.ranking.plan import mean_makes_sense
from resultsdb.report.findings import Findings, Outcomes, column_means, decimals_for, with_direction
from resultsdb.report.formats.escaping import single_lines
from resultsdb.stats.aggregates import Contest
from resultsdb.stats.summaries import row_std
from resultsdb.store.catalogue import Measure
from resultsdb.tabular.grouping import Flags, Floats, Ints

BETTER, WORSE, FAILED, MISSING = "▲", "▼", "†", "–"
_MARKS = {1: BETTER, 0: "", -1: WORSE}
_LARGEST_PLAIN, _SMALLEST_SCALE = 1e7, 1e-4
_STATISTICS = {"mean": "mean", "median": "median", "pred25": "share of cases"}


@dataclass(frozen=True)
class ScoreMatrix:
    """The table of one measure, in numbers. The first learner is the baseline, or the leader."""

    measure: Measure
    learners: list[str]
    datasets: list[str]
    values: Floats  # [datasets, learners], NaN where a learner is missing
    spreads: Floats  # NaN where there is none to show
    is_standard_error: Flags  # [datasets]
    is_best: Flags
    has_failures: Flags
    against_first: Outcomes  # [datasets, learners]
    counts: Ints  # [wins ties losses, learners], in datasets
    overall: Outcomes | None
    """Across datasets, the verdicts against the first. `against_first` only compares values."""
    means: Floats | None
    mean_ranks: Floats
    has_baseline: bool
    tests: str
    skips_gaps: bool
    fate_of_failures: str

    @classmethod
    def of(cls, findings: Findings, measure: Measure) -> "ScoreMatrix":
        found = findings.statistics(measure)
        has_value = ~np.isnan(found.values)
        spreads, is_standard_error = _spreads(findings, measure)
        ranks = np.where(has_value, found.ranks, np.inf)
        against, overall = findings.outcomes_against(measure, 0), None
        lead = found.ranks[:, :1] - found.ranks  # NaN where either takes no part
        if findings.ranking.plan.across == "datasets":
            against, overall = np.sign(np.nan_to_num(lead)).astype(np.int8), against[0]
        return cls(
            measure,
            found.learners,
            found.datasets,
            found.values,
            np.where(has_value, spreads, np.nan),
            is_standard_error,
            has_value & (ranks == ranks.min(axis=1, keepdims=True)),
            has_value & findings.has_failures(measure),
            against,
            np.array([((against == each) & ~np.isnan(lead)).sum(axis=0) for each in (1, 0, -1)]),
            overall,
            _means(findings, measure, found.values),
            column_means(found.ranks),
            findings.baseline is not None,
            findings.tests,
            findings.skips_gaps,
            findings.fate_of_failures,
        )

    @property
    def marks(self) -> Outcomes | None:
        """The verdicts against a baseline on each dataset."""
        return self.against_first if self.has_baseline and self.overall is None else None

    def shown(self, top: int | None) -> slice:
        return slice(top and top + self.has_baseline)


def _spreads(findings: Findings, measure: Measure) -> tuple[Floats, Flags]:
    """Of the values behind each mean. The SD of instances says how hard they are, not how sure."""
    cells = findings.cells_of(measure)
    spreads, of_instances = (
        np.full((len(cells), len(findings.rows)), np.nan),
        np.zeros(len(cells), bool),
    )
    if measure.statistic != "median":
        for i, cases in enumerate(case_values(findings.ranking.plan, cells, findings.rows)):
            of_instances[i] = cases.noun == "instance"
            spreads[i] = cases.standard_errors() if of_instances[i] else row_std(cases.values)
    return spreads, of_instances


def _means(findings: Findings, measure: Measure, values: Floats) -> Floats | None:
    """Over the datasets. A missing result takes the worst learner's value, unless it is skipped."""
    is_uneven = findings.skips_gaps and np.isnan(values).any()
    if len(values) < 2 or is_uneven or not mean_makes_sense(measure, len(values)):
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
        """As many learners at a time as fit."""
        chosen: list[int] = []
        for index, width in enumerate(widths):
            if chosen and sum(widths[i] for i in chosen) + width > room:
                yield self.columns(chosen)
                chosen = []
            chosen.append(index)
        yield self.columns(chosen)


def lay_out(scores: ScoreMatrix, top: int | None = None, decimals: int | None = None) -> ScoreTable:
    shown = scores.shown(top)
    marks = np.zeros(scores.values.shape, np.int8) if scores.marks is None else scores.marks
    marks = marks * ~np.isnan(scores.values)  # a missing result was not tested
    body = []
    for row, name in enumerate(single_lines(scores.datasets)):
        write = _writer(scores.values[row], decimals)
        facts = (scores.values, scores.spreads, scores.is_best, marks, scores.has_failures)
        entries = [
            Entry(*write(value, spread), is_best, _MARKS[mark] + FAILED * has_failures)
            for value, spread, is_best, mark, has_failures in zip(
                *(each[row, shown].tolist() for each in facts), strict=True
            )
        ]
        body.append(Line(name, entries))
    title, key = single_lines([_title(scores, shown), _key(scores, shown)])
    foot = list(_foot(scores, shown, decimals))
    return ScoreTable(title, single_lines(scores.learners[shown]), body, foot, key)


def exact_rows(scores: ScoreMatrix, top: int | None) -> Iterator[tuple[Any, ...]]:
    """The same table in numbers: (measure, dataset, quantity, a value for each learner)."""
    shown, measure = scores.shown(top), scores.measure
    for row, dataset in enumerate(scores.datasets):
        spread = "se" if scores.is_standard_error[row] else "sd"
        quantities: dict[str, Any] = {
            measure.statistic: scores.values,
            spread: None if np.isnan(scores.spreads).all() else scores.spreads,
            "is_best": scores.is_best.view(np.int8),
            "against_baseline": scores.marks,
            "has_failures": scores.has_failures.view(np.int8)
            if scores.has_failures.any()
            else None,
        }
        for quantity, values in quantities.items():
            if values is not None:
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
        is_tiny = decimals is None and scale < _SMALLEST_SCALE
        places = decimals if decimals is not None else 0 if is_tiny else decimals_for(scale)
        first, second = (
            f"{x:.2e}" if x and (is_tiny or abs(x) >= _LARGEST_PLAIN) else f"{x:z.{places}f}"
            for x in (value, spread)
        )
        return first, "" if math.isnan(spread) else second

    return write


def _foot(scores: ScoreMatrix, shown: slice, decimals: int | None) -> Iterator[Line]:
    if scores.means is not None:
        write = _writer(scores.means, decimals)
        best = (np.nanmax if scores.measure.direction == "higher" else np.nanmin)(scores.means)
        means = scores.means[shown].tolist()
        yield Line("Mean", [Entry(*write(x, math.nan), is_best=bool(x == best)) for x in means])
    totals = [Entry("/".join(map(str, each))) for each in scores.counts[:, shown].T.tolist()]
    if scores.overall is not None:
        totals = [x._replace(marks=_MARKS[y]) for x, y in zip(totals, scores.overall, strict=False)]
    totals[0] = Entry("baseline" if scores.has_baseline else "leader")
    yield Line("Wins/ties/losses", totals)
    least = np.nanmin(scores.mean_ranks)
    ranks = [
        Entry(MISSING if math.isnan(rank) else f"{rank:.2f}", is_best=bool(rank == least))
        for rank in scores.mean_ranks[shown].tolist()
    ]
    yield Line("Mean rank", ranks)


def _title(scores: ScoreMatrix, shown: slice) -> str:
    n_shown, n_all = len(scores.learners[shown]), len(scores.learners)
    kinds = set(scores.is_standard_error[~np.isnan(scores.spreads).all(axis=1)].tolist())
    spread = " ± standard error" if True in kinds else " ± SD" * bool(kinds)
    if len(kinds) > 1:
        instances = np.array(scores.datasets)[scores.is_standard_error].tolist()
        spread += f" on {listed(instances, most=len(instances))}, and ± SD elsewhere"
    first = f", for the first {n_shown:,} of {n_all:,} learners" * (n_shown < n_all)
    statistic = _STATISTICS[scores.measure.statistic]
    return f"{with_direction(scores.measure)}: {statistic}{spread}{first}."


def _key(scores: ScoreMatrix, shown: slice) -> str:
    parts = [f"Wins, ties and losses count datasets, against {scores.learners[0]}"]
    marks = f"{BETTER} is significantly better than it and {WORSE} worse"
    if scores.overall is None:
        parts[0] += f" ({scores.tests})."
        parts += [f"{marks}."] * scores.has_baseline
    else:
        parts[0] += f", by their values alone. {marks} ({scores.tests})."
    if len(scores.learners[shown]) < len(scores.learners):
        parts.append("The best and the ranks take in the learners that are not shown.")
    if np.isnan(scores.values[:, shown]).any():
        fate = "is left out" if scores.skips_gaps else "counts as a loss"
        fate += " and takes the worst learner's value in the mean" * (scores.means is not None)
        parts.append(f"{MISSING} is a missing result, which {fate}.")
    if scores.has_failures[:, shown].any():
        parts.append(f"{FAILED} has failed cases, which {scores.fate_of_failures}.")
    return " ".join(parts)
