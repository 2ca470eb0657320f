"""How good each learner is: one score over the datasets, with a 95% interval."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from resultsdb.analysis.samples import CaseValues, case_values
from resultsdb.analysis.wording import left_out
from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import is_share
from resultsdb.experiment.names import counted, listed
from resultsdb.ranking.plan import Plan, is_bounded
from resultsdb.ranking.settings import Settings
from resultsdb.stats import aggregates, intervals
from resultsdb.stats.aggregates import AGGREGATES, Aggregate, Contest
from resultsdb.stats.arrays import Ints, defined
from resultsdb.stats.intervals import FEWEST_CASES, FEWEST_TO_RESAMPLE, Estimates
from resultsdb.stats.settings import AggregateName
from resultsdb.stats.stability import shared_ranks
from resultsdb.store.catalogue import Measure
from resultsdb.tabular.grouping import Floats
from resultsdb.tabular.rows import Rows

_MOST_DRAWS = 200_000_000


@dataclass(frozen=True)
class MeasureScores:
    """The ranked learners, the best first. NaN bounds mean that there is no honest interval."""

    measure: Measure
    aggregate: AggregateName
    title: str
    """What the estimates are, such as `mean accuracy` or `win rate in rmse`."""
    higher_is_better: bool
    learners: list[str]
    rank: Ints
    estimate: Floats
    low: Floats
    high: Floats
    method: str
    """What the intervals are from."""
    caveats: list[str]
    """Why any interval is empty, and what else a reader must know. They name no option."""
    notes: list[str]
    """The method and the caveats, with the options that bear on them."""

    def lines(self) -> list[tuple[int, str, float | None, float | None, float | None]]:
        """Each learner's rank, name, estimate and bounds, as plain values."""
        figures = (map(defined, column) for column in (self.estimate, self.low, self.high))
        return list(zip(self.rank.tolist(), self.learners, *figures, strict=True))


@dataclass(frozen=True)
class _Field:
    """The ranked learners on one measure."""

    plan: Plan
    measure: Measure
    cells: list[int]
    """Places in `plan.counted`, in order of name, so that draws ignore the order of ingestion."""
    rows: Ints
    statistics: Floats  # [datasets, learners]
    groups: Ints
    """For each dataset, numbered from 0. They weigh the same, and by default each has one."""

    @property
    def n_groups(self) -> int:
        return int(self.groups.max()) + 1

    @property
    def group_sizes(self) -> Ints:
        """For each dataset."""
        return np.bincount(self.groups)[self.groups]

    @property
    def units(self) -> str:
        return "datasets" if self.n_groups == len(self.cells) else "groups of datasets"

    @property
    def is_higher(self) -> bool:
        return self.measure.direction == "higher"

    def cases(self) -> Iterator[CaseValues]:
        return case_values(self.plan, self.cells, self.rows)

    def contest(self, statistics: Floats, kind: Aggregate, normalize: bool) -> Contest:
        plain = Contest(statistics, self.is_higher, tolerance=self.plan.settings.tolerance)
        if kind.needs_baseline:
            baseline = self.rows.tolist().index(self.plan.baseline_row)
            errors = _errors(self.measure, self.statistics, statistics)
            return replace(plain, scores=errors, higher_is_better=False, baseline=baseline)
        if normalize and kind.has_units:
            scaled = aggregates.normalize(statistics, higher_is_better=self.is_higher)
            return replace(plain, scores=scaled, higher_is_better=True)
        return plain


def scores_of(plan: Plan, measure: Measure) -> MeasureScores:
    how, field = plan.settings, _field(plan, measure)
    name = how.aggregate or (
        "mean" if how.normalize or is_bounded(measure, field.statistics) else "win-rate"
    )
    kind = AGGREGATES[name]
    _check(field, kind, how)
    if kind.pools_runs:
        estimates, method, needs = _of_pooled_runs(field, how)
    elif field.n_groups < FEWEST_TO_RESAMPLE:
        estimates, method, needs = _from_cases(field, kind, how)
    else:
        contest = field.contest(field.statistics, kind, how.normalize)
        estimates = aggregates.over_datasets(
            kind, contest, how.resamples, how.seed, groups=field.groups
        )
        method, needs = f"{_draws(how)} of the {field.n_groups:,} {field.units}", ""

    is_in_units = kind.has_units and not how.normalize
    is_higher = field.is_higher or not is_in_units
    every = list(plan.selection.learners.values())
    names = [every[row] for row in field.rows]
    ranks = shared_ranks(-estimates.estimate if is_higher else estimates.estimate)
    order = np.lexsort((names, ranks))
    subject = f"normalized {measure.name}" if how.normalize and kind.has_units else measure.name
    title = f"{kind.title} {subject}" if kind.has_units else f"{kind.title} in {subject}"
    said = list(_caveats(estimates, names, needs, field, kind, is_in_units))
    if how.weight_by:
        said.insert(0, (_weighting(field, how.weight_by), ""))
    notes = [f"{caveat} {hint}".strip() for caveat, hint in said]
    if not np.isnan(estimates.low).all():
        notes.insert(0, f"low and high are 95% intervals, from {method}.")
    caveats = [caveat for caveat, _ in said]
    estimate, low, high = (figures[order] for figures in estimates)
    learners, ranks = [names[i] for i in order], ranks[order]
    return MeasureScores(
        measure,
        name,
        title,
        is_higher,
        learners,
        ranks,
        estimate,
        low,
        high,
        method,
        caveats,
        notes,
    )


def every_measure(plan: Plan) -> list[MeasureScores]:
    return [scores_of(plan, measure) for measure in plan.measures]


def scores(plan: Plan, top: int | None) -> Rows:
    every = every_measure(plan)
    rows = [
        (rank, learner, scored.measure.name, *figures)
        for scored in every
        for rank, learner, *figures in scored.lines()[:top]
    ]
    notes = [f"The estimate is the {listed((scored.title for scored in every), most=8)}."]
    notes += dict.fromkeys(chain.from_iterable(scored.notes for scored in every))
    columns = ("rank", "learner", "measure", "estimate", "low", "high")
    details = ["measure"] if len(every) < 2 else []
    return Rows(columns, rows, notes=[*notes, *left_out(plan)], details=details)


def _field(plan: Plan, measure: Measure) -> _Field:
    datasets, rows = plan.selection.datasets, np.flatnonzero(plan.is_ranked)
    cells = [
        i
        for i, cell in enumerate(plan.counted)
        if cell.measure == measure and plan.present[i].any()
    ]
    cells.sort(key=lambda i: datasets[plan.counted[i].key.dataset_id])
    if not cells:
        raise ResultsError(f"No ranked learner has {measure.name}. Pass another --measure.")
    dataset_ids, tag = [plan.counted[i].key.dataset_id for i in cells], plan.settings.weight_by
    values = {} if tag is None else plan.selection.dataset_groups(tag)
    numbers: dict[str | int, int] = {}  # a dataset without the tag is a group of its own
    groups = np.array([numbers.setdefault(values.get(i, i), len(numbers)) for i in dataset_ids])
    return _Field(plan, measure, cells, rows, plan.own_statistics[cells][:, rows], groups)


def _weighting(field: _Field, tag: str) -> str:
    values, plan = field.plan.selection.dataset_groups(tag), field.plan
    dataset_ids = (plan.counted[i].key.dataset_id for i in field.cells)
    untagged = listed(plan.selection.datasets[i] for i in dataset_ids if i not in values)
    alone = f" Each dataset without that tag is a group of its own: {untagged}." if untagged else ""
    datasets, groups = counted(len(field.cells), "dataset"), counted(field.n_groups, "group")
    return f"Each {tag} weighs the same: {datasets} in {groups}.{alone}"


def _draws(how: Settings) -> str:
    return f"{counted(how.resamples, 'resample')} (seed {how.seed})"


def _check(field: _Field, kind: Aggregate, how: Settings) -> None:
    plan = field.plan
    if kind.needs_baseline and plan.baseline_row is None:
        raise ResultsError(f"The {kind.title} is relative to a learner. Name it with --baseline.")
    if kind.needs_baseline and how.normalize:
        raise ResultsError(f"The {kind.title} has a scale of its own. Drop --normalize.")
    if len(field.cells) < kind.fewest_datasets:
        raise ResultsError(f"The {kind.title} needs several datasets. Pass another --aggregate.")
    if kind.pools_runs and field.measure.statistic == "root_mean":
        raise ResultsError(
            f"A single prediction has no {field.measure.name}. Pass another --aggregate."
        )
    if plan.settings.missing == "skip" and np.isnan(field.statistics).any():
        raise ResultsError(
            "Some learners lack datasets, and scores over different datasets cannot be compared. "
            "Pass --missing lose to count them as last there, or --missing common."
        )
    check_resamples(how.resamples, len(field.rows))


def check_resamples(resamples: int, n_learners: int) -> None:
    most = _MOST_DRAWS // n_learners
    if not 1 <= resamples <= most:
        raise ResultsError(f"--resamples must be from 1 to {most:,}, not {resamples}.")


def _errors(measure: Measure, statistics: Floats, values: Floats) -> Floats:
    """How far each value falls short of a perfect one."""
    perfect = 0.0 if measure.direction == "lower" or measure.has_units else 1.0
    if perfect and is_share(measure.name) and (statistics > 1).any():
        perfect = 100.0
    sign = -1 if measure.direction == "higher" else 1
    if (sign * (statistics - perfect) < 0).any():
        raise ResultsError(
            f"A skill score compares errors, and {measure.name} has values beyond {perfect:g}, so "
            "its perfect value is not known. Pass --aggregate win-rate or elo."
        )
    return np.maximum(sign * (values - perfect), 0)


def _of_pooled_runs(field: _Field, how: Settings) -> tuple[Estimates, str, str]:
    runs, ratios = [], []
    for statistics, cases in zip(field.statistics, field.cases(), strict=True):
        worst = (np.nanargmin if field.is_higher else np.nanargmax)(statistics)
        values = np.where(np.isnan(statistics)[:, None], cases.scores[worst], cases.scores)
        if how.normalize:
            values = aggregates.on_scale_of(values, statistics[None], field.is_higher)
        runs.append(values)
        ratios.append(cases.test_train_ratio)
    estimates = aggregates.interquartile_mean(
        runs, test_train_ratio=ratios, groups=field.groups, resamples=how.resamples, seed=how.seed
    )
    sizes = np.array([(~np.isnan(values)).sum(axis=1).min() for values in runs])
    has_few = sizes.min() < 2 or (sizes - 1).sum() < FEWEST_TO_RESAMPLE - 1
    method = f"{_draws(how)} of the runs within each dataset, and so hold for these datasets only"
    needs = f"2 runs on each dataset, and {FEWEST_TO_RESAMPLE - 1} besides each dataset's first"
    return estimates, method, needs if has_few else ""


def _from_cases(field: _Field, kind: Aggregate, how: Settings) -> tuple[Estimates, str, str]:
    """Too few datasets to resample are taken as given."""
    every = list(field.cases())
    sizes = np.array([(~np.isnan(cases.values)).sum(axis=1) for cases in every])
    terms = kind.terms(field.contest(field.statistics, kind, how.normalize))
    terms, weights = aggregates.group_means(terms, field.groups), 1 / field.group_sizes
    finish = kind.finish(terms)
    estimate = finish(terms.mean(axis=0, keepdims=True))[0]
    df = (weights @ np.maximum(sizes - 1, 0)).round() * (sizes != 1).all(axis=0)
    source = listed(dict.fromkeys(cases.description for cases in every))
    if kind.has_units and not how.normalize and every[0].statistic == "mean":
        estimates, name = _of_means(field, every, estimate)
        method, fewest = f"{name} over {source}", FEWEST_CASES
    else:
        draws = np.zeros((how.resamples, len(field.rows)))
        for cases, group, weight in zip(every, field.groups.tolist(), weights, strict=True):
            # One seed for a group, so that variants with the same cases get the same draws.
            statistics = cases.resampled(how.resamples, how.seed + group)
            contest = field.contest(statistics, kind, how.normalize)
            draws += kind.terms(contest) * weight / field.n_groups
        n_cases = (weights @ sizes).round()
        draws = finish(draws)
        estimates = intervals.percentile_interval(estimate, draws, n_cases, df)
        if not (kind.has_units or kind.needs_baseline):
            estimates = _allowing_for_bias(estimates, draws, kind)
        method, fewest = f"{_draws(how)} of {source}", FEWEST_TO_RESAMPLE
    needs = f"{fewest} cases"
    if len(every) > 1:
        method += ", and so hold for these datasets only"
        needs = f"{FEWEST_TO_RESAMPLE} {field.units}, or 2 cases on each and {fewest - 1} besides"
    has_few = (df[sizes.any(axis=0)] < fewest - 1).any()
    return estimates, method, needs if has_few else ""


def _allowing_for_bias(estimates: Estimates, draws: Floats, kind: Aggregate) -> Estimates:
    """Noise pulls ranks to the middle, once in the estimate and again in each resample."""
    estimate, low, high = estimates
    pull = 2 * (estimate - np.median(draws, axis=0))
    bounds = np.array([low + pull.clip(max=0), high + pull.clip(min=0)])
    return Estimates(estimate, *(bounds.clip(0, 1) if kind is AGGREGATES["win-rate"] else bounds))


def _of_means(field: _Field, every: list[CaseValues], estimate: Floats) -> tuple[Estimates, str]:
    """With the method's name. No error is below 0, and no share above 1."""
    measure, sizes = field.measure, field.group_sizes
    # A group's datasets may well err together, so they are no surer than one of them.
    means = [
        mean._replace(error=mean.error * size**0.5, df=mean.df / size)
        for mean, size in zip((cases.means() for cases in every), sizes, strict=True)
    ]
    weights = 1 / sizes / field.n_groups
    mean = intervals.mean_of_datasets(means, weights) if len(means) > 1 else means[0]
    _, low, high = mean.interval()
    values = np.hstack([cases.scores for cases in every])
    least = 0 if measure.direction == "lower" and not (values < 0).any() else -np.inf
    is_fraction = measure.direction == "higher" and not measure.has_units and not (values > 1).any()
    low, high = np.clip([low, high], least, 1 if is_fraction else np.inf)
    name = "Wilson's method" if np.isinf(mean.df).all() else "Student's t"
    return Estimates(estimate, low, high), name


def _caveats(
    estimates: Estimates,
    names: list[str],
    needs: str,
    field: _Field,
    kind: Aggregate,
    is_in_units: bool,
) -> Iterator[tuple[str, str]]:
    """Each with any option that helps."""
    is_empty = np.isnan(estimates.low)
    if kind.needs_baseline and not is_empty.all():
        is_empty &= field.rows != field.plan.baseline_row
    without = listed(name for name, empty in zip(names, is_empty, strict=True) if empty)
    if without and needs:
        whose = "" if is_empty.all() else f" for {without}"
        yield f"There is no interval{whose}: an honest one needs {needs}.", ""
    elif without:
        yield (
            f"There is no interval for {without} in {field.measure.name}: the results do not "
            "vary, or some are missing or not finite.",
            "",
        )
    if gaps := int(np.isnan(field.statistics).sum()):
        what = counted(gaps, "missing result")
        fate = "level with the baseline" if kind.needs_baseline else "last, with the worst value,"
        yield f"Counted as {fate} in {field.measure.name}: {what}.", ""
    if is_in_units and not is_bounded(field.measure, field.statistics):
        yield "Datasets with large values weigh the most.", "--normalize evens them out."
