"""Which cells count, how learners are compared, and who is missing where.

A learner should gain nothing by crashing on hard problems, or by having too few results to lose.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from resultsdb.grouping import Flags, Ints
from resultsdb.options import Across, Missing
from resultsdb.ranking.grids import Grid


@dataclass(frozen=True)
class Coverage:
    """How fully the selected learners fill one grid."""

    has_row: Flags  # [learners]
    has_value: Flags  # [learners]
    has_failure: Flags  # [learners]
    n_usual: int
    """The cases with a value from more than half of the learners that have any."""
    usual_values: Ints  # [learners]
    stray_cases: tuple[int, int] | None
    """If a learner has none of the usual cases, the id of one that it has and of a usual one."""
    rival_cases: tuple[int, int] | None
    """Two cases, if each learner has one or the other and all of the rest."""

    @classmethod
    def of(cls, grid: Grid, n_learners: int) -> "Coverage":
        valued = ~np.isnan(grid.values[:n_learners])
        has_value = np.asarray(valued.any(axis=1))
        has_failure = np.asarray(grid.failed[:n_learners].any(axis=1))
        per_case = valued.sum(axis=0)
        usual = 2 * per_case > has_value.sum()
        usual_values = (valued & usual).sum(axis=1)
        strays, examples = np.flatnonzero(has_value & (usual_values == 0)), None
        if len(strays) and usual.any():
            own, other = grid.case_ids[[valued[strays[0]].argmax(), usual.argmax()]].tolist()
            examples = own, other
        has_row = has_value | has_failure
        partial, rivals = np.flatnonzero((per_case > 0) & (per_case < has_value.sum())), None
        if len(partial) == 2 and (valued[has_value][:, partial].sum(axis=1) == 1).all():
            one, other = grid.case_ids[partial].tolist()
            rivals = one, other
        n_usual = int(usual.sum())
        return cls(has_row, has_value, has_failure, n_usual, usual_values, examples, rivals)

    @property
    def is_stray(self) -> Flags:
        """Who has values, but for none of the usual cases."""
        return np.asarray(self.has_value & (self.usual_values == 0) & (self.n_usual > 0))

    def counts(self, missing: Missing) -> bool:
        widely_run = missing == "skip" or 2 * self.has_row.sum() >= len(self.has_row)
        return bool(widely_run and self.has_value.any())

    def missing_learners(self, across: Across, missing: Missing, enough: int) -> Flags:
        absent = ~self.has_value
        if across == "datasets" or missing == "skip" or not self.n_usual:
            return absent
        too_few = (self.usual_values < enough) & (self.n_usual >= enough)
        return np.asarray(absent | (2 * self.usual_values <= self.n_usual) | too_few)


def natural_comparison(counted: Sequence[Coverage], enough: int) -> Across:
    """Across cases where most cells have enough of them for a test to be significant."""
    testable = sum(coverage.n_usual >= enough for coverage in counted)
    return "cases" if 2 * testable > len(counted) else "datasets"
