"""From tests to verdicts, and from verdicts to each learner's standing in a cell.

The `comparisons` view applies the same thresholds to the stored tests.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from resultsdb.grouping import Flags, Floats, Ints, concatenate
from resultsdb.ranking.pair_tests import Duels
from resultsdb.ranking.plan import Cell, Plan, enough_for
from resultsdb.ranking.settings import Settings
from resultsdb.stats.corrections import adjust

COUNTS = ("wins", "ties", "losses", "too_few")
"""`too_few` counts the ties that had too few cases."""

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
class Standings:
    """The verdicts of one cell, counted for each learner."""

    cell: Cell
    enough_cases: int
    counts: NDArray[np.int64]  # [COUNTS, grid rows]
    entrant_ids: Ints  # [grid rows]
    most_differences: int = 0
    adjusted: tuple[Floats, Floats] = field(default_factory=lambda: (np.empty(0), np.empty(0)))
    """Under a correction, the distinct p-values in order and what each is adjusted to."""

    outcomes: NDArray[np.int8] | None = None
    """If asked for, [rows, rows]: 1 where the row beats the column, -1 where it loses, else 0."""

    def adjust(self, p_values: Floats) -> Floats:
        known, adjusted = self.adjusted
        if not len(known):
            return p_values
        found = adjusted.take(np.searchsorted(known, p_values), mode="clip")
        return np.where(np.isnan(p_values), np.nan, found)


def columns_needed(settings: Settings) -> list[str]:
    """What `Tally` reads of a test."""
    for_effect = ["twice_w_plus", "twice_w_minus"] if settings.min_effect else []
    return ["n", "n_nonzero", "p_value", "winner", *for_effect]


def effect_sizes(duels: Duels) -> Floats:
    """The rank-biserial correlation, positive where the first has the larger values."""
    plus, minus = duels["twice_w_plus"], duels["twice_w_minus"]
    return np.asarray((plus - minus) / np.where(plus + minus > 0, plus + minus, np.nan))


def judge(duels: Duels, standings: Standings, settings: Settings) -> tuple[Ints, Ints]:
    """Each pair's outcome (1 the first wins, -1 it loses, 0 a tie), and its place in REASONS."""
    significant = standings.adjust(duels["p_value"]) < settings.alpha
    negligible = np.zeros(len(significant), bool)
    if settings.min_effect:
        negligible = np.abs(effect_sizes(duels)) < settings.min_effect
    conditions = [
        significant & (duels["winner"] == 0),
        significant & negligible,
        significant,
        (duels["n"] > 0) & (duels["n_nonzero"] == 0),
        duels["n_nonzero"] < standings.enough_cases,
    ]
    # The first condition that holds gives the reason.
    reasons = np.zeros(len(significant), np.int8)
    is_open = np.ones(len(significant), bool)
    for condition in conditions:
        is_open &= ~condition
        reasons += is_open
    return (reasons == _SIGNIFICANT) * duels["winner"].astype(np.int8), reasons


def has_verdict(duels: Duels, cell: Cell) -> Flags:
    """Across datasets, two learners that share none are not compared."""
    return np.asarray((duels["n"] > 0) | (cell.key is not None))


class Tally:
    """Counts a cell's verdicts as its tests come in."""

    def __init__(self, plan: Plan, cell: Cell, entrant_ids: Ints, keep_outcomes: bool) -> None:
        n_rows = len(plan.grids.learner_ids)
        enough = enough_for(plan.settings, len(cell.contenders))
        counts = np.zeros((len(COUNTS), n_rows), np.int64)
        self.standings = Standings(cell, enough, counts, entrant_ids)
        if keep_outcomes:
            self.standings.outcomes = np.zeros((n_rows, n_rows), np.int8)
        self._settings = plan.settings
        self._baseline = plan.baseline_row
        self._contends = np.zeros(n_rows, bool)
        self._contends[cell.contenders] = True
        self._family: list[Duels] = []

    def add(self, duels: Duels, may_have_outsiders: bool = False) -> None:
        first, second = duels["first"], duels["second"]
        wanted = has_verdict(duels, self.standings.cell)
        if may_have_outsiders:
            wanted &= self._contends[first] & self._contends[second]
        if self._baseline is not None:
            wanted &= (first == self._baseline) | (second == self._baseline)
        index = slice(None) if wanted.all() else wanted
        names = ["first", "second", *columns_needed(self._settings)]
        duels = {name: duels[name][index] for name in names}
        if self._settings.correction == "none":
            self._count(duels)
        else:
            self._family.append(duels)

    def finish(self) -> Standings:
        if self._family:
            parts, self._family = self._family, []
            family = concatenate(parts)
            ordered = np.sort(family["p_value"][~np.isnan(family["p_value"])])
            is_new = np.diff(ordered, prepend=-1) > 0
            adjusted = adjust(ordered, self._settings.correction)
            self.standings.adjusted = ordered[is_new], adjusted[is_new]
            self._count(family)
        self._count_missing()
        return self.standings

    def _count(self, duels: Duels) -> None:
        standings = self.standings
        outcomes, reasons = judge(duels, standings, self._settings)
        if standings.outcomes is not None:
            standings.outcomes[duels["first"], duels["second"]] = outcomes
            standings.outcomes[duels["second"], duels["first"]] = -outcomes
        # 0 a win for the first, 1 a tie, 2 a loss, 3 a tie for want of cases.
        kinds = 1 - outcomes + 2 * (reasons == _TOO_FEW).view(np.int8)
        size = standings.counts.size
        as_first, as_second = (
            np.bincount(duels[side] * 4 + kinds, minlength=size).reshape(-1, 4).T
            for side in ("first", "second")
        )
        counts = as_first + as_second[[2, 1, 0, 3]]
        counts[1] += counts[3]
        standings.counts += counts
        most = int(duels["n_nonzero"].max(initial=0))
        standings.most_differences = max(standings.most_differences, most)

    def _count_missing(self) -> None:
        """A missing learner loses to every learner that is not, and ties with the others."""
        standings, cell = self.standings, self.standings.cell
        if not len(cell.missing):
            return
        rows = np.concatenate([cell.missing, cell.contenders])
        meet = cell.missing[:, None] != rows  # [missing, rows]
        if self._baseline is not None:
            meet &= (cell.missing[:, None] == self._baseline) | (rows == self._baseline)
        tied, lost = np.split(meet, [len(cell.missing)], axis=1)
        wins, ties, losses, _ = standings.counts
        wins[cell.contenders] += lost.sum(axis=0)
        ties[cell.missing] += tied.sum(axis=1)
        losses[cell.missing] += lost.sum(axis=1)
        if standings.outcomes is not None:
            standings.outcomes[np.ix_(cell.contenders, cell.missing)] = lost.T
            standings.outcomes[np.ix_(cell.missing, cell.contenders)] = -lost.astype(np.int8)
