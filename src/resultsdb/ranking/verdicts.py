"""From tests to verdicts, and from verdicts to each learner's counts in a cell.

The `comparisons` view applies the same thresholds to the stored tests.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from resultsdb.ranking.leaderboard import Caution, Leaderboard, LeaderboardRow
from resultsdb.ranking.pair_tests import TestedPairs
from resultsdb.ranking.plan import Cell, Plan, enough_for, is_bounded
from resultsdb.ranking.settings import Settings
from resultsdb.stats.arrays import defined
from resultsdb.stats.corrections import adjust
from resultsdb.stats.registry import TESTS
from resultsdb.stats.summaries import row_statistic
from resultsdb.store.catalogue import Measure
from resultsdb.tabular.grouping import Flags, Floats, Ints, concatenate

COUNTS = ("wins", "ties", "losses", "too_few")
"""`too_few` counts the ties that had too few cases."""

_DECIMALS = 6

REASONS = (
    "equal_statistic",
    "negligible_effect",
    "significant",
    "identical",
    "too_few_cases",
    "not_significant",
)
_SIGNIFICANT, _TOO_FEW = REASONS.index("significant"), REASONS.index("too_few_cases")


@dataclass
class CellVerdicts:
    """The verdicts of one cell, counted for each learner."""

    cell: Cell
    enough_cases: int
    enough_unpaired: int
    """The same for the pairs that get a test that is not paired."""
    counts: NDArray[np.int64]  # [COUNTS, grid rows]
    tested_run_ids: Ints  # [grid rows]
    most_differences: int = 0
    adjusted: tuple[Floats, Floats] = field(default_factory=lambda: (np.empty(0), np.empty(0)))
    """Under a correction, the distinct p-values in order and what each is adjusted to."""

    outcomes: NDArray[np.int8] | None = None
    """If asked for, [rows, rows]: 1 where the row beats the column, -1 where it loses, else 0."""

    @property
    def fewest_enough(self) -> int:
        may_be_unpaired = any(not TESTS[name].is_paired for name in self.cell.choice.used)
        return self.enough_unpaired if may_be_unpaired else self.enough_cases

    @property
    def could_be_significant(self) -> bool:
        has_loss = self.counts[COUNTS.index("losses"), self.cell.present].any()
        return self.most_differences >= self.fewest_enough or bool(has_loss)

    def adjust(self, p_values: Floats) -> Floats:
        known, adjusted = self.adjusted
        if not len(known):
            return p_values
        looked_up = adjusted.take(np.searchsorted(known, p_values), mode="clip")
        return np.where(np.isnan(p_values), np.nan, looked_up)


@dataclass(frozen=True)
class Ranking:
    plan: Plan
    verdicts: list[CellVerdicts]
    """One for each of the plan's cells."""
    leaderboard: Leaderboard
    cautions: list[Caution]
    """The leaderboard's warnings."""


def effect_sizes(pairs: TestedPairs) -> Floats:
    """The rank-biserial correlation, positive where the first has the larger values."""
    plus, minus = pairs["twice_w_plus"], pairs["twice_w_minus"]
    return np.asarray((plus - minus) / np.where(plus + minus > 0, plus + minus, np.nan))


def judge(pairs: TestedPairs, verdicts: CellVerdicts, settings: Settings) -> tuple[Ints, Ints]:
    """Each pair's outcome (1 the first wins, -1 it loses, 0 a tie), and its place in REASONS."""
    significant = verdicts.adjust(pairs["p_value"]) < settings.alpha
    negligible = np.zeros(len(significant), bool)
    if settings.min_effect:
        negligible = np.abs(effect_sizes(pairs)) < settings.min_effect
    enough: Ints | int = verdicts.enough_cases
    if pairs["n_larger"].any():
        enough = np.where(pairs["n_larger"] > 0, verdicts.enough_unpaired, enough)
    conditions = [
        significant & (pairs["winner"] == 0),
        significant & negligible,
        significant,
        (pairs["n"] > 0) & (pairs["n_nonzero"] == 0),
        pairs["n_nonzero"] < enough,
    ]
    # The first condition that holds gives the reason.
    reasons = np.zeros(len(significant), np.int8)
    is_open = np.ones(len(significant), bool)
    for condition in conditions:
        is_open &= ~condition
        reasons += is_open
    return (reasons == _SIGNIFICANT) * pairs["winner"].astype(np.int8), reasons


def has_verdict(pairs: TestedPairs, cell: Cell) -> Flags:
    """Across datasets, two learners that share none are not compared."""
    return np.asarray(pairs["n"] > 0) if cell.key is None else np.ones(len(pairs["n"]), bool)


class VerdictCounter:
    """Counts a cell's verdicts as its tests come in."""

    def __init__(self, plan: Plan, cell: Cell, tested_run_ids: Ints, keep_outcomes: bool) -> None:
        n_rows = len(plan.grids.learner_ids)
        tests = cell.rules.test, cell.rules.unpaired_test
        paired, unpaired = (enough_for(plan.settings, len(cell.present), test) for test in tests)
        counts = np.zeros((len(COUNTS), n_rows), np.int64)
        self.verdicts = CellVerdicts(cell, paired, unpaired, counts, tested_run_ids)
        if keep_outcomes:
            self.verdicts.outcomes = np.zeros((n_rows, n_rows), np.int8)
        self._settings = plan.settings
        self._baseline = plan.baseline_row
        self._contends = np.zeros(n_rows, bool)
        self._contends[cell.present] = True
        self._family: list[TestedPairs] = []

    def add(self, pairs: TestedPairs, may_have_outsiders: bool = False) -> None:
        first, second = pairs["first"], pairs["second"]
        wanted = has_verdict(pairs, self.verdicts.cell)
        if may_have_outsiders:
            wanted &= self._contends[first] & self._contends[second]
        if self._baseline is not None:
            wanted &= (first == self._baseline) | (second == self._baseline)
        index = slice(None) if wanted.all() else wanted
        for_effect = ["twice_w_plus", "twice_w_minus"] if self._settings.min_effect else []
        names = ["first", "second", "n", "n_nonzero", "n_larger", "p_value", "winner", *for_effect]
        pairs = {name: pairs[name][index] for name in names}
        if self._settings.correction == "none":
            self._count(pairs)
        else:
            self._family.append(pairs)

    def finish(self) -> CellVerdicts:
        if self._family:
            parts, self._family = self._family, []
            family = concatenate(parts)
            ordered = np.sort(family["p_value"][~np.isnan(family["p_value"])])
            is_new = np.diff(ordered, prepend=-1) > 0
            adjusted = adjust(ordered, self._settings.correction)
            self.verdicts.adjusted = ordered[is_new], adjusted[is_new]
            self._count(family)
        self._count_missing()
        return self.verdicts

    def _count(self, pairs: TestedPairs) -> None:
        verdicts = self.verdicts
        outcomes, reasons = judge(pairs, verdicts, self._settings)
        if verdicts.outcomes is not None:
            verdicts.outcomes[pairs["first"], pairs["second"]] = outcomes
            verdicts.outcomes[pairs["second"], pairs["first"]] = -outcomes
        # 0 a win for the first, 1 a tie, 2 a loss, 3 a tie for want of cases.
        kinds = 1 - outcomes + 2 * (reasons == _TOO_FEW).view(np.int8)
        size = verdicts.counts.size
        as_first, as_second = (
            np.bincount(pairs[side] * 4 + kinds, minlength=size).reshape(-1, 4).T
            for side in ("first", "second")
        )
        counts = as_first + as_second[[2, 1, 0, 3]]
        counts[1] += counts[3]
        verdicts.counts += counts
        most = int(pairs["n_nonzero"].max(initial=0))
        verdicts.most_differences = max(verdicts.most_differences, most)

    def _count_missing(self) -> None:
        """A missing learner loses to every learner that is not, and ties with the others."""
        verdicts, cell = self.verdicts, self.verdicts.cell
        if not len(cell.missing):
            return
        rows = np.concatenate([cell.missing, cell.present])
        meet = cell.missing[:, None] != rows  # [missing, rows]
        if self._baseline is not None:
            meet &= (cell.missing[:, None] == self._baseline) | (rows == self._baseline)
        tied, lost = np.split(meet, [len(cell.missing)], axis=1)
        wins, ties, losses, _ = verdicts.counts
        wins[cell.present] += lost.sum(axis=0)
        ties[cell.missing] += tied.sum(axis=1)
        losses[cell.missing] += lost.sum(axis=1)
        if verdicts.outcomes is not None:
            verdicts.outcomes[np.ix_(cell.present, cell.missing)] = lost.T
            verdicts.outcomes[np.ix_(cell.missing, cell.present)] = -lost.astype(np.int8)


def leaderboard_rows(plan: Plan, verdicts: Sequence[CellVerdicts]) -> list[LeaderboardRow]:
    totals = np.sum([cell.counts[:3] for cell in verdicts], axis=0).T.tolist()
    missing = plan.is_missing.sum(axis=0).tolist()
    failed = plan.cases_of_each(lambda coverage: coverage.n_failed).tolist()
    n_ranks = np.maximum((~np.isnan(plan.cell_ranks)).sum(axis=0), 1)
    mean_ranks = (np.nansum(plan.cell_ranks, axis=0) / n_ranks).tolist()
    measure, *others = {cell.measure for cell in plan.counted}
    scores = [None] * len(failed) if others else mean_scores(plan, measure)
    ranked, unranked = [], []
    for row, name in enumerate(plan.selection.learners.values()):
        wins, ties, losses = totals[row]
        possible = wins + ties + losses
        if row == plan.baseline_row:
            continue
        if possible:
            counts = wins, ties, losses, possible, 100 * losses / possible, missing[row]
            ranked.append(
                LeaderboardRow(0, name, *counts, mean_ranks[row], failed[row], scores[row])
            )
        else:
            nothing = None, None, None, None, None
            unranked.append(
                LeaderboardRow(None, name, *nothing, missing[row], None, failed[row], None)
            )
    return [
        *_in_order(ranked, is_untested(verdicts)),
        *sorted(unranked, key=lambda row: row.learner),
    ]


def is_untested(verdicts: Sequence[CellVerdicts]) -> bool:
    return not any(cell.could_be_significant for cell in verdicts)


def mean_scores(plan: Plan, measure: Measure) -> list[float | None]:
    """Each learner's mean over the datasets. Where it is missing, it takes the worst value."""
    cells = plan.places_of(measure)
    if not is_bounded(measure, plan.own_statistics[cells]):
        return [None] * len(plan.selection.learners)
    scores = plan.own_statistics[cells]
    if plan.settings.missing != "skip":
        worst = (np.fmin if measure.direction == "higher" else np.fmax).reduce(scores, axis=1)
        scores = np.where(plan.present[cells], scores, worst[:, None])
    return list(map(defined, row_statistic(scores.T, "mean")))


def _in_order(ranked: Sequence[LeaderboardRow], by_mean_rank: bool) -> list[LeaderboardRow]:
    """Sorted and numbered, and then rounded. Learners with the same standing share a rank."""

    def standing(row: LeaderboardRow) -> tuple[float | None, ...]:
        return (row.mean_rank,) if by_mean_rank else (row.loss_pct, -(row.wins or 0))

    ordered = sorted(ranked, key=lambda row: (standing(row), row.mean_rank, row.learner))
    ranks: dict[object, int] = {}
    return [
        row._replace(
            rank=ranks.setdefault(standing(row), line),
            loss_pct=round(row.loss_pct or 0.0, _DECIMALS),
            mean_rank=round(row.mean_rank or 0.0, _DECIMALS),
        )
        for line, row in enumerate(ordered, start=1)
    ]
