"""May a new version replace the old one? A check for continuous integration."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from resultsdb.analysis.two_learners.head_to_head import (
    Pairing,
    only_these,
    pairings,
    rows_of,
    tests_used,
    two_learners,
)
from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import how_to_set_direction
from resultsdb.experiment.names import counted, listed
from resultsdb.ranking.cells import tested_cells
from resultsdb.ranking.pair_tests import Rules, TestedPairs
from resultsdb.ranking.plan import Plan, make_plan
from resultsdb.ranking.question import Question
from resultsdb.ranking.selection import select
from resultsdb.ranking.settings import Settings
from resultsdb.stats.arrays import defined
from resultsdb.stats.corrections import adjust
from resultsdb.stats.equality import equal
from resultsdb.stats.intervals import FEWEST_CASES, MOST_DF_WITH_OVERLAP
from resultsdb.stats.registry import CORRECTED_T
from resultsdb.store.designs import Designs
from resultsdb.tabular.grouping import Flags, Floats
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


def gate(question: Question, names: tuple[str, str], margin: float) -> Rows:
    names = two_learners(question, names)
    new, old = names
    alpha = question.settings.alpha
    lacking = list(_lacking(question, names))
    # On the cases that both have, so that what the old version lacks is no credit to the new.
    settings = _settings(question, names, "skip")
    plan = make_plan(question.store, question.study, settings, ranks_all=True)
    shared = _cells_to_test(plan, names, question.settings.across is not None)
    tested = [with_gates_test(pairing, len(shared)) for pairing in shared]
    p_values = np.array([p_worse(pairing.tests, pairing.rules)[0] for pairing in tested])
    p_adjusted, is_able = holm(p_values, np.array(list(map(least_p, tested))), alpha)
    order = np.argsort(p_values, kind="stable")
    rows = [_row(tested[i], p_adjusted[i], is_able[i], margin) for i in order]
    worse = [row for row in rows if row.result == "worse"]
    cells = counted(len(rows), "cell")
    worse_than = f"worse than {old} by more than {margin:g}" if margin else f"worse than {old}"

    answer = Rows(GateRow._fields, rows[:_MOST_ROWS_OF_A_PASS], exit_code=PASSED)
    answer.details = ["test", "n", ("new", "old"), "p_adjusted"]
    faults = []
    if worse:
        faults.append(f"is significantly {worse_than} in {len(worse):,} of {cells}")
    if lacking:
        faults.append(f"lacks or failed cases that {old} has, in {counted(len(lacking), 'cell')}")
    else:
        answer.details = ["lacking", *answer.details]
    if faults:
        answer.exit_code, answer.rows = REGRESSED, [*worse, *lacking]
        answer.notes.append(f"Regression: {new} {', and '.join(faults)}.")
    elif not is_able.any():
        answer.exit_code = UNDECIDABLE
        answer.notes.append(
            f"Undecided: with so few cases for {cells}, no test could have found {new} worse than "
            f"{old}. Run more cases, or select fewer cells with --dataset and --measure."
        )
    else:
        where = f"any of {cells}" if len(rows) > 1 else tested[0].place
        answer.notes.append(f"Passed: {new} is not significantly {worse_than} in {where}.")
        answer.warnings += _ungated(plan, [tested[i].place for i in np.flatnonzero(~is_able)])
    if tested:
        answer.notes.append(
            f"{tests_used(tested)} Alpha is {alpha:g}, with Holm's correction for {cells}. "
            "The difference is new less old, and low and high are its 95% interval."
        )
    if answer.exit_code == PASSED and not all(pairing.dataset for pairing in tested):
        answer.notes.append("A test across datasets can miss a regression on a few of them.")
    if not faults and len(rows) > _MOST_ROWS_OF_A_PASS:
        answer.notes.append(
            f"These are the {len(answer.rows)} cells that came nearest to a regression."
        )
    return answer


def _cells_to_test(plan: Plan, names: tuple[str, str], is_across_given: bool) -> list[Pairing]:
    """A test across datasets cannot see a collapse on one, so any that can be tested alone is."""
    rows = rows_of(plan, names)
    planned = [pairing for pairing in pairings(plan, rows) if pairing.n]
    has_cases = any(cell.coverage.n_values.min() >= FEWEST_CASES for cell in plan.counted)
    if is_across_given or plan.across == "cases" or not has_cases:
        return planned
    cells = [pairing for pairing in pairings(replace(plan, across="cases"), rows) if pairing.n]
    most = len(planned) + sum(pairing.n >= FEWEST_CASES for pairing in cells)
    alone, pooled = [], set()
    for pairing in cells:
        has_enough = pairing.n >= FEWEST_CASES
        if has_enough and least_p(with_gates_test(pairing, most)) * most < plan.settings.alpha:
            alone.append(pairing)
        else:
            pooled.add(pairing.measure)
    return alone + [pairing for pairing in planned if pairing.measure in pooled]


def _ungated(plan: Plan, with_too_few: list[str]) -> Iterator[str]:
    if with_too_few:
        yield f"Too few cases to find a regression in {listed(with_too_few)}."
    passed_over = plan.selection.measures_passed_over
    if undirected := [m.name for m in passed_over if m.kind == "quality" and not m.direction]:
        yield (
            f"Not gated, as no direction is known: {listed(undirected, most=4)}. "
            f"Set one with {how_to_set_direction(undirected[0])}."
        )


def holm(p_values: Floats, least: Floats, alpha: float) -> tuple[Floats, Flags]:
    """The adjusted p-values of the cells on the last axis, and which could be significant alone."""
    return adjust(p_values, "holm"), adjust(least, "bonferroni") < alpha


def _settings(question: Question, names: tuple[str, str], missing: str) -> Settings:
    alone = {"missing": missing, "correction": "none", "min_effect": 0}
    return only_these(question.settings, names).changed(alone)


def with_gates_test(pairing: Pairing, n_cells: int) -> Pairing:
    """Ten folds or seeds have no p-value by ranks that 26 cells would leave significant.

    So there the t-test decides. It does for any folds, where ranks overstate small p-values.
    """
    settings, choice = pairing.plan.settings, pairing.cell.choice
    is_blunt = choice.kind == "runs" and least_p(pairing) * n_cells >= settings.alpha
    n_shared = np.count_nonzero(~np.isnan(pairing.values).any(axis=0))
    if settings.named_test or not (choice.kind == "folds" or is_blunt) or n_shared < FEWEST_CASES:
        return pairing
    test = replace(
        pairing.rules.test, name=CORRECTED_T.name, test_train_ratio=choice.test_train_ratio
    )
    return replace(pairing, rules=replace(pairing.rules, test=test, paired_from=None))


def least_p(pairing: Pairing) -> float:
    if pairing.test.allows_for_overlap and pairing.n < FEWEST_CASES and np.isnan(pairing.p_value):
        return 1.0  # so few differences that do not vary say nothing
    return pairing.test.least_p(pairing.n, int(pairing.tests["n_larger"][0]) or pairing.n)


def p_worse(tests: TestedPairs, rules: Rules) -> Floats:
    """The two-sided p-value where the first is behind, and else 1.

    A correction leans on the far tail, where repeated folds must not count as new data.
    """
    p_values, df = tests["p_value"], tests["n"] - 1
    if rules.test.test_train_ratio:
        from scipy.special import stdtr, stdtrit

        capped = 2 * stdtr(MOST_DF_WITH_OVERLAP, -np.abs(stdtrit(df, p_values / 2)))
        p_values = np.where((df > MOST_DF_WITH_OVERLAP) & (p_values > 0), capped, p_values)
    return np.where((tests["winner"] < 0) & ~np.isnan(p_values), p_values, 1.0)


def _row(pairing: Pairing, p_adjusted: float, is_able: bool, margin: float) -> GateRow:
    tests = pairing.tests
    new, old = (float(tests[f"{side}_statistic"][0]) for side in ("first", "second"))
    difference, low, high = pairing.difference()
    result = "ok" if is_able else "too_few_cases"
    if pairing.verdict(p_value=p_adjusted)[0] < 0:
        shortfall = np.inf if difference is None else abs(difference)
        is_within = margin and (shortfall <= margin or equal(shortfall, margin))
        result = "within_margin" if is_within else "worse"
    figures = defined(new), defined(old), difference, low, high, float(p_adjusted)
    return GateRow(
        pairing.dataset, pairing.measure.name, result, *figures, pairing.test.name, pairing.n
    )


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
        count = np.count_nonzero(has_old & ~has_new)
        parts = designs.of_cases(cell.key.dataset_id, grid.case_ids, cell.measure)
        # Other instances or folds than the old version's are no substitute for them.
        is_fixed = "instance" in parts.codes or list(parts.codes) == ["fold"]
        are_runs = parts.design.cases_are == "runs" or not is_fixed
        if cell.is_independent and has_new.any() and are_runs:
            failed_new, failed_old = grid.failed.sum(axis=1)
            more_failures = failed_new - failed_old if has_old.any() else 0
            count = np.maximum(np.count_nonzero(has_old & grid.failed[0]), more_failures)
        if count:
            dataset = selection.datasets[cell.key.dataset_id]
            yield GateRow(dataset, cell.measure.name, "lacks_cases", lacking=int(count))
    if not has_old_values:
        raise ResultsError(
            f"{names[1]} has no score for the selected datasets and measures, so there is nothing "
            f"to hold {names[0]} to."
        )
