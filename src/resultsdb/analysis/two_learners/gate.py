"""May a new version replace the old one? A check for continuous integration."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from resultsdb.analysis.two_learners.collapses import fallen_datasets, p_collapse
from resultsdb.analysis.two_learners.differences import Differences, differences
from resultsdb.analysis.two_learners.head_to_head import only_these, rows_of, two_learners
from resultsdb.errors import ResultsError
from resultsdb.experiment.design import Design
from resultsdb.experiment.names import counted, listed
from resultsdb.ranking.cells import tested_cells
from resultsdb.ranking.plan import Cell, Plan, make_plan
from resultsdb.ranking.question import Question
from resultsdb.ranking.remarks import tests_used
from resultsdb.ranking.selection import check_sliced, select
from resultsdb.ranking.settings import Settings
from resultsdb.stats.arrays import defined
from resultsdb.stats.corrections import adjust
from resultsdb.stats.equality import equal
from resultsdb.stats.intervals import FEWEST_CASES
from resultsdb.stats.registry import TESTS
from resultsdb.store.designs import Designs
from resultsdb.tabular.grouping import Flags, Floats, Ints
from resultsdb.tabular.rows import Rows

PASSED, REGRESSED, UNDECIDABLE = 0, 3, 4
_MOST_ROWS_OF_A_PASS = 10


class GateRow(NamedTuple):
    dataset: str | None
    measure: str
    result: str
    new: float | None = None
    old: float | None = None
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    p_adjusted: float | None = None
    test: str | None = None
    n: int | None = None
    lacking: int = 0


class Evidence(NamedTuple):
    """What one cell says of a new version. The arrays of several cells stack on the last axis."""

    p_worse: Floats
    """Two-sided where the new version is behind, and else 1."""
    least_p: Floats
    p_collapse: Floats
    is_beyond_margin: Flags
    is_proven: Flags

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def gate(question: Question, names: tuple[str, str], margin: float, prove: bool) -> Rows:
    names = two_learners(question, names)
    lacking = list(_lacking(question, names))
    # On the cases that both have, so that what the old version lacks is no credit to the new.
    settings = _settings(question, names, "skip")
    plan = make_plan(question.store, question.study, settings, ranks_all=True)
    new, old = rows_of(plan, names).reshape(2, 1)
    tested = _cells_to_test(plan, new, old)
    rows = _rows(tested, margin, prove)
    falls = _untested_falls(plan, names, margin, rows)

    answer = _verdict(names, [*rows, *lacking, *falls], len(rows), margin, prove)
    if tested:
        answer.notes.append(_method(tested, settings, margin))
    if answer.exit_code == PASSED:
        if with_too_few := listed(_places(rows, "too_few_cases")):
            answer.warnings.append(f"Too few cases to find a regression in {with_too_few}.")
        answer.warnings += plan.selection.note_on_directions("gated")
        if not all(row.dataset for row in rows):
            answer.notes.append("A test across datasets can miss a regression on a few of them.")
        if len(rows) > _MOST_ROWS_OF_A_PASS:
            answer.notes.append(f"These are the {len(answer.rows)} cells nearest to a regression.")
    answer.details = [*([] if lacking else ["lacking"]), "test", "n", ("new", "old"), "p_adjusted"]
    return answer


def _verdict(
    names: tuple[str, str], rows: list[GateRow], n_cells: int, margin: float, prove: bool
) -> Rows:
    """The rows that decide, the exit code and its reason."""
    (new, old), cells = names, counted(n_cells, "cell")
    beyond = f", with a difference beyond {margin:g}," if margin else ""

    def answer(exit_code: int, results: tuple[str, ...], note: str) -> Rows:
        deciding = [row for row in rows if row.result in results] or rows[:_MOST_ROWS_OF_A_PASS]
        return Rows(GateRow._fields, deciding, notes=[note], exit_code=exit_code)

    faults = []
    if worse := _places(rows, "worse"):
        faults.append(f"is significantly worse than {old}{beyond} in {len(worse):,} of {cells}")
    if lacking := _places(rows, "lacks_cases"):
        faults.append(f"lacks or failed cases that {old} has, in {counted(len(lacking), 'cell')}")
    if faults:
        note = f"Regression: {new} {', and '.join(faults)}."
        return answer(REGRESSED, ("worse", "lacks_cases"), note)
    if collapsed := listed(_places(rows, "collapsed"), most=4):
        note = f"Undecided: {new} seems to have collapsed in {collapsed}, but no test can prove it."
        return answer(UNDECIDABLE, ("collapsed",), f"{note} Look at its cases, or run more.")
    if unproven := listed(_places(rows, "unproven"), most=4):
        note = f"Undecided: no interval shows {new} within {margin:g} of {old} in {unproven}."
        return answer(UNDECIDABLE, ("unproven",), f"{note} Run more cases, or widen --margin.")
    if len(_places(rows, "too_few_cases")) == n_cells:
        note = (
            f"Undecided: with so few cases for {cells}, no test could have found {new} worse than "
            f"{old}. Run more cases, or select fewer cells with --dataset and --measure."
        )
        return answer(UNDECIDABLE, (), note)
    if prove:
        return answer(PASSED, (), f"Passed: {new} is shown within {margin:g} of {old} in {cells}.")
    where = f"any of {cells}" if n_cells > 1 else _places(rows, rows[0].result)[0]
    note = f"Passed: {new} is not significantly worse than {old}{beyond} in {where}."
    return answer(PASSED, (), note)


def _places(rows: list[GateRow], result: str) -> list[str]:
    return [
        f"{row.measure} on {row.dataset}" if row.dataset else f"{row.measure} across datasets"
        for row in rows
        if row.result == result
    ]


def _method(tested: list[Differences], settings: Settings, margin: float) -> str:
    tests = []
    if any(_tests_the_mean(pair)[0] for pair in tested):
        tests.append("t-tests of the difference")
    if others := [pair.cell for pair in tested if not _tests_the_mean(pair)[0]]:
        tests.append(tests_used(others, settings))
    against = "a difference of 0, not the margin" if margin else "a difference of 0"
    relative = [pair.cell.measure.name for pair in tested if pair.is_relative]
    scale = f" Across datasets it is relative in {listed(relative)}." if relative else ""
    return (
        f"P-values are from {'; '.join(tests)}. They test {against}, at alpha {settings.alpha:g}, "
        f"with Holm's correction for {counted(len(tested), 'cell')}. The difference is new less "
        f"old, and low and high are its 95% interval.{scale}"
    )


def _cells_to_test(plan: Plan, new: Ints, old: Ints) -> list[Differences]:
    """A test across datasets cannot see a loss on one, so any that can be tested alone is."""
    cells = list(map(_paired_sooner, plan.cells))
    planned = [pair for pair in differences(plan, new, old, cells) if pair.n[0]]
    if plan.settings.across or plan.across == "cases":
        return planned
    by_cases = replace(plan, across="cases")
    cells = [
        _paired_sooner(cell)
        for cell, surveyed in zip(by_cases.cells, plan.counted, strict=True)
        if surveyed.coverage.n_values.min() >= FEWEST_CASES
    ]
    most = len(planned) + len(cells)
    alone = [
        pair
        for pair in differences(by_cases, new, old, cells)
        if pair.n[0] >= FEWEST_CASES and _least_p(pair)[0] * most < plan.settings.alpha
    ]
    n_alone = Counter(pair.cell.measure for pair in alone)
    return alone + [pair for pair in planned if n_alone[pair.cell.measure] < pair.n[0]]


def _paired_sooner(cell: Cell) -> Cell:
    """Ranks need six shared runs to gain by pairing them, and a t-test five."""
    if not cell.rules.paired_from:
        return cell
    return replace(cell, shared=(replace(cell.rules, paired_from=FEWEST_CASES),), slot=0)


def _rows(tested: list[Differences], margin: float, prove: bool) -> list[GateRow]:
    """The nearest to a regression first."""
    if not tested:
        return []
    evidence = Evidence.joined([weigh(pair, margin) for pair in tested])
    results, p_adjusted = decide(evidence, tested[0].plan.settings.alpha, prove)
    order = np.argsort(evidence.p_worse, kind="stable")
    return [_row(tested[i], str(results[i]), float(p_adjusted[i])) for i in order]


def _row(pair: Differences, result: str, p_adjusted: float) -> GateRow:
    figures = pair.tests["first_statistic"], pair.tests["second_statistic"], *pair.interval
    new, old, difference, low, high = (defined(values[0]) for values in figures)
    measure, test, n = pair.cell.measure.name, _test_of(pair), int(pair.n[0])
    return GateRow(
        pair.dataset, measure, result, new, old, difference, low, high, p_adjusted, test, n
    )


def _test_of(pair: Differences) -> str:
    n_larger = int(pair.tests["n_larger"][0])
    if not _tests_the_mean(pair)[0]:
        return pair.cell.rules.test_of(n_larger)
    if n_larger:
        return "welch-t"
    return "corrected-t" if pair.cell.choice.test_train_ratio else "paired-t"


def weigh(pairs: Differences, margin: float) -> Evidence:
    """With the first of each pair as the new version."""
    by_mean, room = _tests_the_mean(pairs), pairs.scaled(margin)
    shortfall = -pairs.sign * pairs.gaps.estimate
    p_value = np.where(by_mean, pairs.gaps.p_value(), pairs.p_value)
    is_behind = np.where(by_mean, shortfall > 0, pairs.tests["winner"] < 0)
    is_within = (np.abs(shortfall) <= room) | equal(np.abs(shortfall), room)
    least_lead, _ = pairs.leads(pairs.plan.settings.alpha / 2)
    return Evidence(
        p_worse=np.where(is_behind & ~np.isnan(p_value), p_value, 1.0),
        least_p=_least_p(pairs),
        p_collapse=np.where(shortfall > room, p_collapse(pairs), 1.0),
        is_beyond_margin=~is_within | (margin == 0),
        is_proven=least_lead >= -room,
    )


def decide(evidence: Evidence, alpha: float, prove: bool) -> tuple[NDArray[np.str_], Floats]:
    """Each cell's result, and its p-value with Holm's correction."""
    p_adjusted = adjust(evidence.p_worse, "holm")
    is_worse = p_adjusted < alpha
    results = {
        "worse": is_worse & evidence.is_beyond_margin,
        "collapsed": adjust(evidence.p_collapse, "holm") < alpha,
        "unproven": prove & ~evidence.is_proven,
        "within_margin": is_worse,
        "too_few_cases": (adjust(evidence.least_p, "bonferroni") >= alpha) & (not prove),
    }
    return np.select(list(results.values()), list(results), "ok"), p_adjusted


def _tests_the_mean(pairs: Differences) -> Flags:
    """Else the leaderboard's test decides, which on right-or-wrong scores is exact for the mean."""
    is_unasked = pairs.plan.settings.named_test is None
    return np.asarray(pairs.gaps.is_known & ~pairs.is_right_or_wrong & is_unasked)


def _least_p(pairs: Differences) -> Floats:
    rules = pairs.cell.rules
    sizes = zip(pairs.n.tolist(), pairs.tests["n_larger"].tolist(), strict=True)
    least = [TESTS[rules.test_of(larger)].least_p(n, larger or n) for n, larger in sizes]
    # A few differences that do not vary have no p-value, and say nothing.
    return np.select([_tests_the_mean(pairs), np.isnan(pairs.p_value)], [0, 1], least)


def _untested_falls(
    plan: Plan, names: tuple[str, str], margin: float, rows: list[GateRow]
) -> Iterator[GateRow]:
    """Where a dataset has too few cases for a test of its own, its score alone must tell."""
    has_test = {
        (row.dataset, row.measure)
        for row in rows
        if row.result != "too_few_cases" and (row.n or 0) >= FEWEST_CASES
    }
    for measure in plan.selection.measures:
        for dataset, new, old in fallen_datasets(plan, measure, rows_of(plan, names), margin):
            if (dataset, measure.name) not in has_test:
                yield GateRow(dataset, measure.name, "collapsed", new, old, new - old)


def _settings(question: Question, names: tuple[str, str], missing: str) -> Settings:
    alone = {"missing": missing, "correction": "none", "min_effect": 0}
    return only_these(question.settings, names).changed(alone)


def _lacking(question: Question, names: tuple[str, str]) -> Iterator[GateRow]:
    """Fewer independent runs are no fault, but more failed ones are."""
    store, study, settings = question.store, question.study, _settings(question, names, "lose")
    selection, designs = select(store, study, settings), Designs(store, study)
    rows = [list(selection.learners.values()).index(name) for name in names]
    has_old_values = False
    for cell, both in tested_cells(store, study, settings):
        grid = both.of_rows(rows)
        has_new, has_old = ~np.isnan(grid.values)
        has_old_values |= has_old.any()
        design = designs.of_cases(cell.key.dataset_id, grid.case_ids, cell.measure).design
        count = np.count_nonzero(has_old & ~has_new)
        if cell.is_independent and has_new.any() and _are_replaceable(design):
            failed_new, failed_old = grid.failed.sum(axis=1)
            more_failures = failed_new - failed_old if has_old.any() else 0
            count = np.maximum(np.count_nonzero(has_old & grid.failed[0]), more_failures)
        if count:
            dataset = selection.datasets[cell.key.dataset_id]
            yield GateRow(dataset, cell.measure.name, "lacks_cases", lacking=int(count))
    if not has_old_values:
        check_sliced(settings)
        raise ResultsError(
            f"{names[1]} has no score for the selected datasets and measures, so there is nothing "
            f"to hold {names[0]} to."
        )


def _are_replaceable(design: Design) -> bool:
    """Other seeds are as good as the old version's, but other instances or folds are not."""
    is_fixed = "instance" in design.parts or design.parts == {"fold"}
    return design.cases_are == "runs" or not is_fixed
