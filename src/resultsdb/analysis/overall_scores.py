"""How good each learner is: one score over the datasets, with a 95% interval."""

from collections.abc import Iterator
from itertools import chain, compress
from typing import Any

import numpy as np

from resultsdb.analysis.samples import CaseValues, case_values
from resultsdb.analysis.wording import left_out
from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import is_share
from resultsdb.experiment.names import counted, listed
from resultsdb.ranking.plan import Plan, is_bounded
from resultsdb.stats import aggregates, intervals
from resultsdb.stats.aggregates import AGGREGATES, Aggregate, Contest
from resultsdb.stats.arrays import defined
from resultsdb.stats.intervals import FEWEST_CASES, FEWEST_TO_RESAMPLE, Estimates
from resultsdb.stats.stability import shared_ranks
from resultsdb.store.catalogue import Measure
from resultsdb.tabular.grouping import Floats
from resultsdb.tabular.rows import Rows

_MOST_DRAWS = 200_000_000


class MeasureScores:
    """The ranked learners, the best first. NaN bounds mean that there is no honest interval.

    Attributes:
        title: What the estimates are, such as `mean accuracy` or `win rate in rmse`.
        method: What the intervals are from.
        caveats: Why any interval is empty, and what else a reader must know. They name no option.
        notes: The method and the caveats, with the options that bear on them.
    """

    def __init__(self, plan: Plan, measure: Measure) -> None:
        self._plan, self.measure, how = plan, measure, plan.settings
        self._is_higher, self._rows = measure.direction == "higher", np.flatnonzero(plan.is_ranked)
        cells = [i for i in plan.places_of(measure) if plan.present[i].any()]
        if not cells:
            raise ResultsError(f"No ranked learner has {measure.name}. Pass another --measure.")
        # In order of name, so that draws ignore the order of ingestion.
        self._cells = sorted(cells, key=lambda i: plan.datasets_at([i]))
        self._statistics = plan.own_statistics[self._cells][:, self._rows]
        self._is_bounded = is_bounded(measure, self._statistics)
        self.aggregate = how.aggregate or (
            "mean" if how.normalize or self._is_bounded else "win-rate"
        )
        kind = self._kind = AGGREGATES[self.aggregate]
        self.caveats = self._form_groups()
        self._check()
        estimates, self.method, needs = self._estimate()

        is_in_units = kind.has_units and not how.normalize
        self.higher_is_better = self._is_higher or not is_in_units
        subject = f"normalized {measure.name}" if how.normalize and kind.has_units else measure.name
        self.title = f"{kind.title} {subject}" if kind.has_units else f"{kind.title} in {subject}"
        names = list(compress(plan.selection.learners.values(), plan.is_ranked))
        ranks = shared_ranks(-estimates.estimate if self.higher_is_better else estimates.estimate)
        order = np.lexsort((np.array(names), ranks))
        self.learners, self.rank = [names[i] for i in order], ranks[order]
        self.estimate, self.low, self.high = (figures[order] for figures in estimates)

        self.caveats += self._on_what_is_lacking(estimates, names, needs)
        source = f"low and high are 95% intervals, from {self.method}."
        self.notes = [source, *self.caveats] if self.has_intervals else [*self.caveats]
        if is_in_units and not self._is_bounded:
            self.caveats.append("Datasets with large values weigh the most.")
            self.notes.append(f"{self.caveats[-1]} --normalize evens them out.")

    @property
    def has_intervals(self) -> bool:
        return not np.isnan(self.low).all()

    def lines(self) -> list[tuple[int, str, float | None, float | None, float | None]]:
        """Each learner's rank, name, estimate and bounds, as plain values."""
        figures = (map(defined, column) for column in (self.estimate, self.low, self.high))
        return list(zip(self.rank.tolist(), self.learners, *figures, strict=True))

    def _form_groups(self) -> list[str]:
        """They weigh the same, and by default each has one dataset. Returns any caveat."""
        selection, tag = self._plan.selection, self._plan.settings.weight_by
        dataset_ids = [self._plan.counted[i].key.dataset_id for i in self._cells]
        values = {} if tag is None else selection.dataset_groups(tag)
        numbers: dict[str | int, int] = {}
        groups = [numbers.setdefault(values.get(i, i), len(numbers)) for i in dataset_ids]
        self._groups, self._group_sizes = np.array(groups), np.bincount(groups)[groups]
        self._n_groups = len(numbers)
        self._units = "datasets" if len(numbers) == len(groups) else "groups of datasets"
        if not tag:
            return []
        sizes = f"{counted(len(groups), 'dataset')} in {counted(len(numbers), 'group')}"
        caveat = f"Each {tag} weighs the same: {sizes}."
        if untagged := listed(selection.datasets[i] for i in dataset_ids if i not in values):
            caveat += f" Each dataset without that tag is a group of its own: {untagged}."
        return [caveat]

    def _check(self) -> None:
        plan, kind, how = self._plan, self._kind, self._plan.settings
        if kind.needs_baseline and plan.baseline_row is None:
            raise ResultsError(
                f"The {kind.title} is relative to a learner. Name it with --baseline."
            )
        if kind.needs_baseline and how.normalize:
            raise ResultsError(f"The {kind.title} has a scale of its own. Drop --normalize.")
        if len(self._cells) < kind.fewest_datasets:
            raise ResultsError(
                f"The {kind.title} needs several datasets. Pass another --aggregate."
            )
        if kind.pools_runs and self.measure.statistic == "root_mean":
            raise ResultsError(
                f"A single prediction has no {self.measure.name}. Pass another --aggregate."
            )
        if how.missing == "skip" and np.isnan(self._statistics).any():
            raise ResultsError(
                "Some learners lack datasets, and scores over different datasets cannot be "
                "compared. Pass --missing lose to count them as last there, or --missing common."
            )
        check_resamples(how.resamples, len(self._rows))

    def _estimate(self) -> tuple[Estimates, str, str]:
        """With the method, and what an interval needs if there are too few results for some."""
        kind, how = self._kind, self._plan.settings
        draws = f"{counted(how.resamples, 'resample')} (seed {how.seed})"
        every = case_values(self._plan, self._cells, self._rows)
        if kind.pools_runs:
            return self._of_pooled_runs(every, draws)
        if self._n_groups < FEWEST_TO_RESAMPLE:
            return self._from_cases(list(every), draws)
        contest = self._contest(self._statistics)
        estimates = aggregates.over_datasets(
            kind, contest, how.resamples, how.seed, groups=self._groups
        )
        return estimates, f"{draws} of the {self._n_groups:,} {self._units}", ""

    def _contest(self, statistics: Floats) -> Contest:
        how = self._plan.settings
        if self._kind.needs_baseline:
            baseline = int(np.argmax(self._rows == self._plan.baseline_row))
            errors = _errors(self.measure, self._statistics, statistics)
            return Contest(errors, False, baseline, how.tolerance)
        if how.normalize and self._kind.has_units:
            scaled = aggregates.normalize(statistics, higher_is_better=self._is_higher)
            return Contest(scaled, True, tolerance=how.tolerance)
        return Contest(statistics, self._is_higher, tolerance=how.tolerance)

    def _of_pooled_runs(
        self, every: Iterator[CaseValues], draws: str
    ) -> tuple[Estimates, str, str]:
        runs, ratios, how = [], [], self._plan.settings
        for statistics, cases in zip(self._statistics, every, strict=True):
            worst = (np.nanargmin if self._is_higher else np.nanargmax)(statistics)
            values = np.where(np.isnan(statistics)[:, None], cases.scores[worst], cases.scores)
            if how.normalize:
                values = aggregates.on_scale_of(values, statistics[None], self._is_higher)
            runs.append(values)
            ratios.append(cases.test_train_ratio)
        estimates = aggregates.interquartile_mean(
            runs,
            test_train_ratio=ratios,
            groups=self._groups,
            resamples=how.resamples,
            seed=how.seed,
        )
        sizes = np.array([(~np.isnan(values)).sum(axis=1).min() for values in runs])
        has_few = sizes.min() < 2 or (sizes - 1).sum() < FEWEST_TO_RESAMPLE - 1
        method = f"{draws} of the runs within each dataset, and so hold for these datasets only"
        needs = f"2 runs on each dataset, and {FEWEST_TO_RESAMPLE - 1} besides each dataset's first"
        return estimates, method, needs if has_few else ""

    def _from_cases(self, every: list[CaseValues], drawn: str) -> tuple[Estimates, str, str]:
        """Too few datasets to resample are taken as given."""
        kind, how = self._kind, self._plan.settings
        sizes = np.array([cases.sizes for cases in every])
        terms = kind.terms(self._contest(self._statistics))
        terms, weights = aggregates.group_means(terms, self._groups), 1 / self._group_sizes
        finish = kind.finish(terms)
        estimate = finish(terms.mean(axis=0, keepdims=True))[0]
        df = (weights @ np.maximum(sizes - 1, 0)).round() * (sizes != 1).all(axis=0)
        source = listed(dict.fromkeys(cases.description for cases in every))
        if kind.has_units and not how.normalize and every[0].statistic == "mean":
            estimates, name = self._of_means(every, estimate)
            method, fewest = f"{name} over {source}", FEWEST_CASES
        else:
            draws = np.zeros((how.resamples, len(self._rows)))
            for cases, group, weight in zip(every, self._groups.tolist(), weights, strict=True):
                # One seed for a group, so that variants with the same cases get the same draws.
                statistics = cases.resampled(how.resamples, how.seed + group)
                draws += kind.terms(self._contest(statistics)) * weight / self._n_groups
            n_cases = (weights @ sizes).round()
            draws = finish(draws)
            estimates = intervals.percentile_interval(estimate, draws, n_cases, df)
            if not (kind.has_units or kind.needs_baseline):
                estimates = _allowing_for_bias(estimates, draws, kind)
            method, fewest = f"{drawn} of {source}", FEWEST_TO_RESAMPLE
        needs = f"{fewest} cases"
        if len(every) > 1:
            method += ", and so hold for these datasets only"
            needs = (
                f"{FEWEST_TO_RESAMPLE} {self._units}, or 2 cases on each and {fewest - 1} besides"
            )
        has_few = (df[sizes.any(axis=0)] < fewest - 1).any()
        return estimates, method, needs if has_few else ""

    def _of_means(self, every: list[CaseValues], estimate: Floats) -> tuple[Estimates, str]:
        """With the method's name. No error is below 0, and no share above 1."""
        measure, sizes = self.measure, self._group_sizes
        # A group's datasets may well err together, so they are no surer than one of them.
        means = [
            mean._replace(error=mean.error * size**0.5, df=mean.df / size)
            for mean, size in zip(
                (cases.means(cases.values) for cases in every), sizes, strict=True
            )
        ]
        weights = 1 / sizes / self._n_groups
        mean = intervals.mean_of_datasets(means, weights) if len(means) > 1 else means[0]
        _, low, high = mean.interval()
        values = np.hstack([cases.scores for cases in every])
        least = 0 if measure.direction == "lower" and not (values < 0).any() else -np.inf
        is_fraction = (
            measure.direction == "higher" and not measure.has_units and not (values > 1).any()
        )
        low, high = np.clip([low, high], least, 1 if is_fraction else np.inf)
        name = "Wilson's method" if np.isinf(mean.df).all() else "Student's t"
        return Estimates(estimate, low, high), name

    def _on_what_is_lacking(
        self, estimates: Estimates, names: list[str], needs: str
    ) -> Iterator[str]:
        is_empty = np.isnan(estimates.low)
        if self._kind.needs_baseline and not is_empty.all():
            is_empty &= self._rows != self._plan.baseline_row
        without = listed(name for name, empty in zip(names, is_empty, strict=True) if empty)
        if without and needs:
            whose = "" if is_empty.all() else f" for {without}"
            yield f"There is no interval{whose}: an honest one needs {needs}."
        elif without:
            yield (
                f"There is no interval for {without} in {self.measure.name}: the results do not "
                "vary, or some are missing or not finite."
            )
        if gaps := int(np.isnan(self._statistics).sum()):
            what = counted(gaps, "missing result")
            fate = (
                "level with the baseline"
                if self._kind.needs_baseline
                else "last, with the worst value,"
            )
            yield f"Counted as {fate} in {self.measure.name}: {what}."


def every_measure(plan: Plan) -> list[MeasureScores]:
    return [MeasureScores(plan, measure) for measure in plan.measures]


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


def score_rows(plan: Plan, analysis_id: int) -> list[dict[str, Any]]:
    """For the table behind the view `learner_scores`, by the plan's own settings."""
    ids = {name: learner_id for learner_id, name in plan.selection.learners.items()}
    columns = ("measure_id", "aggregate", "learner_id", "rank", "estimate", "low", "high")
    rows = (
        (scored.measure.id, scored.aggregate, ids[learner], rank, *figures)
        for scored in every_measure(plan)
        for rank, learner, *figures in scored.lines()
    )
    return [
        dict(zip(columns, row, strict=True), analysis_id=analysis_id, line=line)
        for line, row in enumerate(rows)
    ]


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


def _allowing_for_bias(estimates: Estimates, draws: Floats, kind: Aggregate) -> Estimates:
    """Noise pulls ranks to the middle, once in the estimate and again in each resample."""
    estimate, low, high = estimates
    pull = 2 * (estimate - np.median(draws, axis=0))
    bounds = np.array([low + pull.clip(max=0), high + pull.clip(min=0)])
    return Estimates(estimate, *(bounds.clip(0, 1) if kind is AGGREGATES["win-rate"] else bounds))
