"""Testing pairs of learners, and saying who wins should the test be significant.

Arrays in and arrays out, with no database, so that any worker can run it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from resultsdb.experiment.measures import Statistic
from resultsdb.ranking.grids import Grid
from resultsdb.stats._kernels.inner_products import common_means
from resultsdb.stats.arrays import Ints
from resultsdb.stats.bits import Bits, as_bits, count_both, count_each
from resultsdb.stats.equality import equal
from resultsdb.stats.pairs import compare_rows
from resultsdb.stats.registry import RANK_SUM, TESTS, PairsOfRows
from resultsdb.stats.right_or_wrong import RightOrWrong
from resultsdb.stats.settings import DEFAULT_TOLERANCE, PairTest, TestName
from resultsdb.stats.summaries import row_statistic
from resultsdb.tabular.grouping import Flags, Floats, distinct, distinct_pairs, split

_VALUES_A_BLOCK = 130_000

TestedPairs = dict[str, NDArray[Any]]
"""By column, one entry a pair: the two rows, the test, the winner and the two statistics.

`n_larger` is the size of the larger sample under a test that is not paired, and else 0.
"""


@dataclass(frozen=True)
class Rules:
    """All that a pair's evidence depends on, besides its values."""

    test: PairTest
    larger_value_is_better: bool
    statistic: Statistic
    larger_statistic_is_better: bool
    ranks_decide: bool
    paired_from: int | None = None
    """If set, a pair that shares fewer cases gets the rank-sum test."""

    @property
    def unpaired_test(self) -> PairTest:
        """The test of the pairs whose `n_larger` is not 0."""
        return replace(self.test, name=RANK_SUM.name) if self.paired_from else self.test

    def test_of(self, n_larger: int) -> TestName:
        return (self.unpaired_test if n_larger else self.test).name


Measures = Sequence[tuple[Rules, Floats]]
"""Measures that share their tests, each with every row's statistic over all its values."""


@dataclass(frozen=True)
class CellValues:
    """One grid, made ready for any number of tests."""

    grid: Grid
    larger_is_better: bool
    values: Floats  # [learners, cases], NaN where there is no row, infinitely bad where failed
    valued: Bits
    failed: Bits
    case_sets: NDArray[np.int32]  # [learners], equal for those with values for the same cases
    right_or_wrong: RightOrWrong | None

    @classmethod
    def of(cls, grid: Grid, larger_is_better: bool) -> "CellValues":
        valued, values = as_bits(~np.isnan(grid.values)), grid.values
        sets = valued if grid.own_ids is None else np.hstack([valued.view(np.int64), grid.own_ids])
        case_sets = _numbered_alike(sets)
        if grid.failed.any():
            values = np.where(grid.failed, -np.inf if larger_is_better else np.inf, values)
        bits = RightOrWrong.of(values)
        return cls(grid, larger_is_better, values, valued, as_bits(grid.failed), case_sets, bits)

    @cached_property
    def unit_means(self) -> Floats:
        """[learners, units]"""
        return self.grid.units.means(self.values, self.grid.case_ids)

    @cached_property
    def sizes(self) -> Ints:
        """Each row's units."""
        return count_each(as_bits(~np.isnan(self.unit_means))).astype(np.int32)

    @cached_property
    def samples(self) -> Floats:
        """Each row's units without the gaps between them, for tests that do not pair."""
        return np.sort(self.unit_means, axis=1)[:, : max(self.sizes.max(), 1)].copy()

    def cost_of_a_pair(self, test: PairTest) -> int:
        """In the differences that could be ranked in the same time."""
        is_quick = not self.grid.units.groups and (
            self.right_or_wrong or not TESTS[test.name].has_ranks
        )
        return max(self.valued.shape[1] if is_quick else int(self.sizes.max()), 1)

    def paired_units(self, first: Ints, second: Ints, test: PairTest) -> PairsOfRows:
        """These pairs as a paired test sees them. A unit covers the cases that both have."""
        units, case_ids, record = self.grid.units, self.grid.case_ids, TESTS[test.name]
        if not units.groups:
            values = self.values if record.has_ranks else units.finite(self.values)
            return PairsOfRows(values, first, second, self.right_or_wrong, units.seeds)
        pool = units.weighted if record.tests_the_mean else units.means
        case_sets = _numbered_alike(self.valued | self.failed)
        pooled, rows, places = _where_both_have(
            self.values,
            case_sets,
            first,
            second,
            lambda common: pool(units.finite(common), case_ids),
        )
        seeds = units.seeds.of_rows(rows)
        return PairsOfRows(pooled, places[0], places[1], None, seeds, units.balance)


def _numbered_alike(sets: NDArray[Any]) -> NDArray[np.int32]:
    """A number for each row, which equal rows share."""
    seen: dict[bytes, int] = {}
    numbers = np.zeros(len(sets), np.int32)
    for row in np.flatnonzero((sets != sets[0]).any(axis=1)).tolist():
        numbers[row] = seen.setdefault(sets[row].tobytes(), len(seen) + 1)
    return numbers


def run_tests(
    cell: CellValues, first: ArrayLike, second: ArrayLike, measures: Measures
) -> list[TestedPairs]:
    """Test rows `first` against rows `second` once, and decide for each measure that shares it."""
    rules = measures[0][0]
    first, second = np.asarray(first, np.int64), np.asarray(second, np.int64)
    parts, is_unpaired = [], np.ones(len(first), bool)
    if TESTS[rules.test.name].is_paired:
        for index, aligned in _aligned(cell, first, second):
            held = aligned.valued | aligned.failed
            held_by_all = np.bitwise_count(np.bitwise_and.reduce(held)).sum()
            if rules.paired_from and held_by_all < rules.paired_from:
                shared = count_both(held, held, first[index], second[index])
                index = index[shared >= rules.paired_from]
            if len(index) == len(first):
                return _paired(cell, aligned, first, second, measures)
            is_unpaired[index] = False
            if len(index):
                parts.append((index, _paired(cell, aligned, first[index], second[index], measures)))
    index = np.flatnonzero(is_unpaired)
    unpaired = _unpaired(cell, first[index], second[index], measures)
    if not parts:
        return unpaired
    parts.append((index, unpaired))
    order = np.empty(len(first), np.int64)
    order[np.concatenate([index for index, _ in parts])] = np.arange(len(first))
    return [
        {name: np.concatenate([part[i][name] for _, part in parts])[order] for name in columns}
        for i, columns in enumerate(unpaired)
    ]


def _aligned(cell: CellValues, first: Ints, second: Ints) -> Iterator[tuple[Ints, CellValues]]:
    """The pairs in groups, each with values whose columns pair up for them."""
    grid = cell.grid
    if grid.own_ids is None:
        yield np.arange(len(first)), cell
        return
    shares = grid.shares_own_cases
    is_tangled = shares[first] & shares[second]
    yield np.flatnonzero(~is_tangled), CellValues.of(grid.aligned(), cell.larger_is_better)
    tangled = np.flatnonzero(is_tangled)
    rows, codes = distinct(first[tangled])
    for row, index in zip(rows.tolist(), split(codes, len(rows)), strict=True):
        yield tangled[index], CellValues.of(grid.aligned(row), cell.larger_is_better)


def _paired(
    cell: CellValues, aligned: CellValues, first: Ints, second: Ints, measures: Measures
) -> list[TestedPairs]:
    test = measures[0][0].test
    tested = _figures(aligned.paired_units(first, second, test), test)
    tested |= {"first": first, "second": second}
    tested["n_larger"] = np.zeros(len(first), np.int32)
    tested["cases_differ"] = cell.case_sets[first] != cell.case_sets[second]
    ragged = np.flatnonzero(tested["cases_differ"])
    rows = first[ragged], second[ragged]
    lone_failure = np.zeros(len(first), bool)
    if aligned.failed.any():
        n_ours = count_both(aligned.failed, aligned.valued, *rows)
        lone_failure[ragged] = n_ours + count_both(aligned.valued, aligned.failed, *rows) > 0
    results = []
    for rules, statistic in measures:
        ours, theirs = statistic[first], statistic[second]
        if len(ragged):
            ours[ragged], theirs[ragged] = _on_common_cases(aligned, *rows, rules)
        results.append(_decided(tested, ours, theirs, lone_failure, rules))
    return results


def _unpaired(cell: CellValues, first: Ints, second: Ints, measures: Measures) -> list[TestedPairs]:
    samples = cell.samples if len(first) else cell.values[:, :1]
    tested = _figures(PairsOfRows(samples, first, second, None), measures[0][0].unpaired_test)
    tested["n_larger"] = np.maximum(cell.sizes[first], cell.sizes[second])
    tested["cases_differ"] = np.zeros(len(first), bool)
    has_failure = np.asarray(cell.failed.any(axis=1))
    any_failure = has_failure[first] | has_failure[second]
    return [
        _decided(tested, statistic[first], statistic[second], any_failure, rules)
        for rules, statistic in measures
    ]


def _figures(pairs: PairsOfRows, test: PairTest) -> TestedPairs:
    tested = compare_rows(pairs, test)
    return {
        "first": pairs.first,
        "second": pairs.second,
        "n": tested.n,
        "n_nonzero": tested.n_nonzero,
        "twice_w_plus": (2 * tested.w_plus).astype(np.int64),
        "twice_w_minus": (2 * tested.w_minus).astype(np.int64),
        "p_value": tested.p_value,
    }


def _decided(
    tested: TestedPairs, ours: Floats, theirs: Floats, has_failure: Flags, rules: Rules
) -> TestedPairs:
    """The statistics pick the winner, unless they leave a failure out or cannot be compared."""
    larger_ranks = np.sign(tested["twice_w_plus"] - tested["twice_w_minus"]).astype(np.int8)
    winner = by_ranks = larger_ranks if rules.larger_value_is_better else -larger_ranks
    if not rules.ranks_decide:
        by_statistic = ((ours > theirs) == rules.larger_statistic_is_better).astype(np.int8) * 2 - 1
        by_statistic[equal(ours, theirs, rules.test.tolerance)] = 0
        undecidable = np.isinf(ours) & np.isinf(theirs) | np.isnan(ours) | np.isnan(theirs)
        winner = np.where(has_failure | undecidable, by_ranks, by_statistic)
    return {
        **tested,
        "winner": winner,
        "ranks_disagree": winner * by_ranks < 0,
        "first_statistic": ours,
        "second_statistic": theirs,
    }


def _on_common_cases(cell: CellValues, first: Ints, second: Ints, rules: Rules) -> Floats:
    """[2, pairs]: each side's statistic where both have a value."""
    values, bits = cell.grid.values, cell.right_or_wrong
    if bits and rules.statistic == "mean" and np.array_equal(bits.high | bits.low, cell.valued):
        return bits.common_means(first, second)
    both = np.full((2, len(first)), np.nan)
    if rules.statistic == "mean" and rules.test.tolerance >= DEFAULT_TOLERANCE:  # last bits differ
        both = common_means(values, first, second)
    rest = np.flatnonzero(~np.isfinite(both).all(axis=0))
    sum_up = partial(row_statistic, statistic=rules.statistic, tolerance=rules.test.tolerance)
    statistics, _, places = _where_both_have(
        values, cell.case_sets, first[rest], second[rest], sum_up
    )
    both[:, rest] = statistics[places]
    return both


def _where_both_have(
    values: Floats,
    case_sets: NDArray[np.int32],
    first: Ints,
    second: Ints,
    sum_up: Callable[[Floats], Floats],
) -> tuple[Floats, Ints, Ints]:
    """Sum up each side of each pair over their common cases.

    That is done once for all the opponents that have the same cases. Returns the summaries, the
    row behind each, and the place among them of each side, as [2, pairs].
    """
    example = np.zeros(len(values), np.int64)
    example[case_sets] = np.arange(len(values))
    ours, theirs = np.concatenate([first, second]), np.concatenate([second, first])
    their_sets, rows, places = distinct_pairs(case_sets[theirs], ours)
    summaries = []
    step = max(_VALUES_A_BLOCK // max(values.shape[1], 1), 1)
    for start in range(0, max(len(rows), 1), step):
        block = slice(start, start + step)
        common = values.take(example[their_sets[block]], axis=0)
        # Adding NaN hides a value and adding 0 keeps it, which is quicker than choosing.
        common.clip(0, 0, out=common)
        common += values.take(rows[block], axis=0)
        summaries.append(sum_up(common))
    return np.concatenate(summaries), rows.astype(np.int64), places.reshape(2, -1).astype(np.int64)
