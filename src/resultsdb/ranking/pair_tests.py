"""Testing pairs of learners, and saying who wins should the test be significant.

Arrays in and arrays out, with no database, so that any worker can run it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from resultsdb.grouping import Flags, Floats, Ints
from resultsdb.measures import Statistic
from resultsdb.stats.equality import equal
from resultsdb.stats.pairs import compare_pairs
from resultsdb.stats.settings import PairTest
from resultsdb.stats.summaries import row_statistic

_VALUES_A_BLOCK = 250_000

TestedPairs = dict[str, NDArray[Any]]
"""By column, one entry a pair: the two rows, the test, the winner and the two statistics."""


@dataclass(frozen=True)
class Rules:
    """All that a pair's evidence depends on, besides its scores."""

    test: PairTest
    larger_value_is_better: bool
    statistic: Statistic
    larger_statistic_is_better: bool
    ranks_decide: bool
    failures_ignored: bool


@dataclass(frozen=True)
class CellValues:
    """One grid, made ready for any number of tests."""

    values: Floats  # [learners, cases], NaN where there is no row, infinitely bad where failed
    failed: Flags | None
    case_sets: Ints  # [learners], equal for those with values for the same cases

    @classmethod
    def of(cls, values: Floats, failed: Flags, larger_is_better: bool) -> "CellValues":
        seen: dict[bytes, int] = {}
        gaps, case_sets = np.isnan(values), np.zeros(len(values), np.int32)
        for row in np.flatnonzero(gaps.any(axis=1)).tolist():
            case_sets[row] = seen.setdefault(np.packbits(gaps[row]).tobytes(), len(seen) + 1)
        if not failed.any():
            return cls(values, None, case_sets)
        worst = -np.inf if larger_is_better else np.inf
        return cls(np.where(failed, worst, values), failed, case_sets)


def run_tests(
    prepared: CellValues, first: Ints, second: Ints, measures: Sequence[tuple[Rules, Floats]]
) -> list[TestedPairs]:
    """Test rows `first` against rows `second` once, and decide for each measure that shares it.

    A measure comes with each row's statistic over all its values.
    """
    tested = compare_pairs(prepared.values, first, second, measures[0][0].test)
    cases_differ = prepared.case_sets[first] != prepared.case_sets[second]
    ragged = np.flatnonzero(cases_differ)
    larger_ranks = np.sign(tested.w_plus - tested.w_minus).astype(np.int8)
    figures = {
        "n": tested.n,
        "n_nonzero": tested.n_nonzero,
        "twice_w_plus": (2 * tested.w_plus).astype(np.int64),
        "twice_w_minus": (2 * tested.w_minus).astype(np.int64),
        "p_value": tested.p_value,
    }
    results = []
    for rules, statistic in measures:
        ours, theirs = statistic[first], statistic[second]
        lone_failure = np.zeros(len(first), bool)
        ours[ragged], theirs[ragged], lone_failure[ragged] = _on_common_cases(
            prepared, first[ragged], second[ragged], rules
        )
        by_ranks = larger_ranks if rules.larger_value_is_better else -larger_ranks
        winner = by_ranks
        if not rules.ranks_decide:
            undecidable = np.isinf(ours) & np.isinf(theirs) | np.isnan(ours) | np.isnan(theirs)
            winner = np.where(lone_failure | undecidable, by_ranks, _better(ours, theirs, rules))
        results.append(
            {
                "first": first,
                "second": second,
                **figures,
                "winner": winner,
                "ranks_disagree": winner * by_ranks < 0,
                "cases_differ": cases_differ,
                "first_statistic": ours,
                "second_statistic": theirs,
            }
        )
    return results


def _better(ours: Floats, theirs: Floats, rules: Rules) -> NDArray[np.int8]:
    better = (ours > theirs) == rules.larger_statistic_is_better
    signs: NDArray[np.int8] = better.astype(np.int8) * 2 - 1
    signs[equal(ours, theirs, rules.test.tolerance)] = 0
    return signs


def _on_common_cases(
    prepared: CellValues, first: Ints, second: Ints, rules: Rules
) -> tuple[Floats, Floats, Flags]:
    """Each side's statistic where both have a value, and whether a case failed on one side only."""
    statistics, lone_failure = np.empty((2, len(first))), np.zeros(len(first), bool)
    step = max(_VALUES_A_BLOCK // max(prepared.values.shape[1], 1), 1)
    for start in range(0, len(first), step):
        block = slice(start, start + step)
        rows = np.stack([first[block], second[block]])
        values = prepared.values[rows]  # [2, pairs, cases]
        unused = np.isnan(values)
        is_paired = rules.test.name != "rank-sum"
        if is_paired:
            unused[:] = unused[0] | unused[1]
        if prepared.failed is not None:
            failed = prepared.failed[rows] & ~unused
            lone_failure[block] = (failed[0] != failed[1]).any(axis=1)
            unused |= failed[0] | failed[1] if is_paired else failed
        values[unused] = np.nan
        statistics[:, block] = row_statistic(
            values.reshape(-1, values.shape[2]), rules.statistic, rules.test.tolerance
        ).reshape(2, -1)
    return statistics[0], statistics[1], lone_failure
