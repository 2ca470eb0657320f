"""Two learners side by side in each cell of a plan, as the leaderboard tests them."""

from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median_low

import numpy as np

from resultsdb.analysis.samples import selected_measures
from resultsdb.analysis.wording import ahead
from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import how_to_set_direction
from resultsdb.experiment.names import counted, listed
from resultsdb.options.declarations import Across
from resultsdb.ranking.choice import reasons_of
from resultsdb.ranking.grids import Grid
from resultsdb.ranking.pair_tests import CellValues, run_tests
from resultsdb.ranking.plan import Cell, Plan, make_plan
from resultsdb.ranking.question import Question
from resultsdb.ranking.selection import named
from resultsdb.ranking.settings import Settings
from resultsdb.stats.arrays import ONE_PAIR
from resultsdb.store import catalogue, tables
from resultsdb.store.catalogue import Measure
from resultsdb.tabular.grouping import Flags, Floats, Ints

OUTCOMES = {1: "win", 0: "tie", -1: "loss"}


@dataclass(frozen=True)
class Pairing:
    """Two learners in one cell. Across datasets, the datasets are the cases."""

    plan: Plan
    cell: Cell
    measure: Measure
    """The cell's own has a direction even where this has none."""
    rows: Ints
    grid: Grid
    """The two learners' values as they are tested."""

    @property
    def dataset(self) -> str | None:
        key = self.cell.key
        return self.plan.selection.datasets[key.dataset_id] if key else None

    @property
    def place(self) -> str:
        where = f"on {self.dataset}" if self.dataset else "across datasets"
        return f"{self.measure.name} {where}"

    @cached_property
    def is_missing(self) -> Flags:
        """[2]: who has too few results here to be tested."""
        return ~np.isin(self.rows, self.cell.present)

    @property
    def is_tested(self) -> bool:
        return not self.is_missing.any()

    @property
    def sign(self) -> int:
        """-1 where a smaller value is better. With no direction, the larger is taken as ahead."""
        return 1 if self.cell.rules.larger_value_is_better else -1

    @property
    def is_relative(self) -> bool:
        return self.cell.rules.test.relative

    @property
    def overlaps(self) -> bool:
        """Whether only a test that allows for the overlap of the cases is valid."""
        return self.cell.choice.needs_correction

    @cached_property
    def values(self) -> Floats:
        """[2, units]: NaN where a learner has no such unit, and infinitely bad where it failed."""
        if not self.cell.choice.record.is_paired:
            return self._prepared.unit_means
        pair = self._prepared.paired_units(*ONE_PAIR, self.cell.rules.test)
        return pair.values[np.append(pair.first, pair.second)]

    @property
    def leader(self) -> int:
        """1 for the first learner, -1 or 0: who wins, should a two-sided test be significant."""
        measures = [(self.cell.rules, self.cell.statistic[self.rows])]
        return int(run_tests(self._prepared, *ONE_PAIR, measures)[0]["winner"][0])

    @cached_property
    def _prepared(self) -> CellValues:
        return CellValues.of(self.grid, self.cell.rules.larger_value_is_better)


@dataclass(frozen=True)
class HeadToHead:
    a: str
    b: str
    plan: Plan
    pairings: list[Pairing]

    @property
    def across(self) -> Across:
        return self.plan.across

    @property
    def tested(self) -> list[Pairing]:
        return [pairing for pairing in self.pairings if pairing.is_tested]


def meet_in(cell: Cell, rows: Ints) -> bool:
    """Whether all these learners take part, if only as missing."""
    return bool(np.isin(rows, np.append(cell.present, cell.missing)).all())


def two_learners(question: Question, names: tuple[str, str]) -> tuple[str, str]:
    """As they are stored."""
    return _two_of(catalogue.names(question.store, tables.learners, question.study), names)


def _two_of(learners: dict[int, str], names: Sequence[str]) -> tuple[str, str]:
    a, b = (learners[named(learners, name, "learner")] for name in names)
    if a == b:
        raise ResultsError(f"Name two different learners, not {a} twice.")
    return a, b


def ranked_pair(
    plan: Plan, names: Sequence[str], ranked: Container[str], purpose: str
) -> tuple[str, str]:
    """As they are stored, if the leaderboard compares them."""
    pair = _two_of(plan.selection.learners, names)
    for name in pair:
        if name not in ranked:
            raise ResultsError(
                f"{name} is unranked, for want of results. Pass --missing skip to {purpose}."
            )
    if plan.baseline_row not in (None, *rows_of(plan, pair)):
        raise ResultsError(f"With --baseline, one of the two must be {plan.settings.baseline}.")
    return pair


def rows_of(plan: Plan, names: tuple[str, str]) -> Ints:
    return np.array([list(plan.selection.learners.values()).index(name) for name in names])


def only_these(settings: Settings, names: tuple[str, str]) -> Settings:
    return replace(settings, learner=names, without_learner=(), tag=(), baseline=None)


def head_to_head(
    question: Question, names: tuple[str, str], test: str, preferred: Across | None = None
) -> HeadToHead:
    """As the leaderboard sees the two under this test. If it does not rank both, as it would alone.

    Unless the settings say otherwise, one dataset is compared across its cases, single scores
    across datasets, and the rest as `preferred`, or as on the leaderboard.
    """
    store, study, given = question.store, question.study, question.settings
    names = two_learners(question, names)
    measures = {measure.id: measure for measure in selected_measures(question)}
    directed = [replace(m, direction=m.direction or "higher") for m in measures.values()]
    alone = {"test": test, "correction": "none"}

    def plan_across(across: Across | None) -> Plan:
        settings = given.changed(alone | {"across": across})
        with suppress(ResultsError, ValueError):
            plan = make_plan(store, study, settings, measures=directed)
            if plan.is_ranked[rows_of(plan, names)].all():
                return plan
        return make_plan(
            store, study, only_these(settings, names), measures=directed, ranks_all=True
        )

    plan = plan_across(given.across or preferred)
    if not given.across and (plan.n_datasets == 1 or not _has_cases(plan)):
        only: Across = "cases" if plan.n_datasets == 1 else "datasets"
        plan = plan if plan.across == only else plan_across(only)
    rows = rows_of(plan, names)
    for name, row in zip(names, rows, strict=True):
        if not any(cell.coverage.n_rows[row] for cell in plan.counted):
            raise ResultsError(
                f"{name} has no results for the selected datasets and measures. "
                "See what there is with `resultsdb list learners`."
            )
    shared = [cell for cell in plan.cells if meet_in(cell, rows)]
    cells = [
        Pairing(plan, cell, measures[cell.measure.id], rows, grid.of_rows(rows))
        for cell, grid in zip(shared, plan.read_grids(shared), strict=True)
    ]
    if not cells:
        raise ResultsError(
            f"{names[0]} and {names[1]} share no selected dataset. Pass --missing lose."
        )
    _refuse_undirected_failures(plan, rows, cells)
    return HeadToHead(*names, plan, cells)


def _has_cases(plan: Plan) -> bool:
    """Whether a typical run has more than one case."""
    return median_low(int(cell.coverage.n_rows.max()) for cell in plan.counted) > 1


def _refuse_undirected_failures(plan: Plan, rows: Ints, cells: list[Pairing]) -> None:
    failing = {cell.measure.id for cell in plan.counted if cell.coverage.has_failure[rows].any()}
    for pairing in cells:
        has_failure = pairing.measure.id in failing or pairing.grid.failed.any()
        if has_failure and pairing.measure.direction is None and plan.settings.missing != "skip":
            name = pairing.measure.name
            raise ResultsError(
                f"A failed or missing score counts as the worst, and for {name} it is "
                f"not known which that is. Say so with {how_to_set_direction(name)}, "
                "or leave such scores out with --missing skip."
            )


def sign_note(pair: HeadToHead) -> str:
    words = dict.fromkeys(ahead(pairing.measure) for pairing in pair.pairings)
    return f"Effects are positive where {pair.a} is {' or '.join(words)}."


def coverage_notes(pair: HeadToHead, is_paired: bool = True) -> Iterator[str]:
    """What the two learners lack, and what was done about it."""
    tested = pair.tested
    unit = "case" if pair.across == "cases" else "dataset"
    if failures := sum(int(pairing.grid.failed.sum()) for pairing in tested):
        what = "failed or absent score" if pair.across == "cases" else "failed or missing result"
        yield f"Counted as infinitely bad: {counted(failures, what)}. See --missing skip."
    lone = [np.not_equal(*np.isnan(pairing.values)).sum() for pairing in tested]
    if is_paired and any(lone):
        yield (
            f"Left out of the pairs: {counted(int(max(lone)), unit)} that only one learner has"
            + ("." if len(tested) == 1 else " (the most in any row).")
        )
    if untested := [p.dataset or p.measure.name for p in pair.pairings if not p.is_tested]:
        yield f"Not tested, as a learner has too few results: {listed(dict.fromkeys(untested), 4)}."
    relative = [pairing.measure.name for pairing in tested if pairing.is_relative]
    if relative and is_paired:
        yield f"Differences in {listed(relative)} are relative: (a − b) / (|a| + |b|)."
    if pair.across == "cases":
        if tested:
            yield f"The cases are {reasons_of(pairing.cell.choice for pairing in tested)}."
    elif _has_cases(pair.plan):
        yield "Each dataset gives one value a learner. --across cases tests each dataset apart."
