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
    new, old = names = two_learners(question, names)
    alpha = question.settings.alpha
    lacking, plan = list(_lacking(question, names)), _plan(question, names)
    shared = _cells_to_test(plan, names, question.settings.across is not None)
    tested = [with_gates_test(each, len(shared)) for each in shared]
    p_values = np.array([p_worse(each.tests, each.rules)[0] for each in tested])
    p_adjusted, is_able = holm(p_values, np.array(list(map(least_p, tested))), alpha)
    found = [
        _row(tested[i], p_adjusted[i], is_able[i], margin)
        for i in np.argsort(p_values, kind="stable")
    ]
    worse = [row for row in found if row.result == "worse"]
    cells = counted(len(found), "cell")
    beyond = f" by more than {margin:g}" * bool(margin)
    warnings, exit_code = [], REGRESSED
    if worse or lacking:
        faults = [f"is significantly worse than {old}{beyond} in {len(worse):,} of {cells}"] * bool(
            worse
        )
        faults += [
            f"lacks or failed cases that {old} has, in {counted(len(lacking), 'cell')}"
        ] * bool(lacking)
        headline, found = f"Regression: {new} {', and '.join(faults)}.", [*worse, *lacking]
    elif not is_able.any():
        exit_code = UNDECIDABLE
        headline = (
            f"Undecided: with so few cases for {cells}, no test could have found {new} worse than "
            f"{old}. Run more cases, or select fewer cells with --dataset and --measure."
        )
    else:
        exit_code = PASSED
        where = f"any of {cells}" if len(found) > 1 else tested[0].place
        headline = f"Passed: {new} is not significantly worse than {old}{beyond} in {where}."
        if unable := [each.place for each, able in zip(tested, is_able, strict=True) if not able]:
            warnings.append(f"Too few cases to find a regression in {listed(unable)}.")
        warnings += _ungated(plan)
    method = (
        f"{tests_used(tested)} Alpha is {alpha:g}, with Holm's correction for {cells}. "
        "The difference is new less old, and low and high are its 95% interval."
    )
    details: list[str | tuple[str, str]] = ["lacking"] * (not lacking)
    details += ["test", "n", ("new", "old"), "p_adjusted"]
    notes = [headline, *[method] * bool(tested)]
    if exit_code == PASSED and not all(each.dataset for each in tested):
        notes.append("A test across datasets can miss a regression on a few of them.")
    if exit_code != REGRESSED and len(found) > _MOST_ROWS_OF_A_PASS:
        found = found[:_MOST_ROWS_OF_A_PASS]
        notes.append(f"These are the {len(found)} cells that came nearest to a regression.")
    return Rows(GateRow._fields, found, warnings, notes, details, exit_code=exit_code)


def _plan(question: Question, names: tuple[str, str]) -> Plan:
    """On the cases that both have, so that what the old version lacks is no credit to the new."""
    settings = _settings(question, names, "skip")
    return make_plan(question.store, question.study, settings, ranks_all=True)


def _cells_to_test(plan: Plan, names: tuple[str, str], is_across_given: bool) -> list[Pairing]:
    """A test across datasets cannot see a collapse on one, so any that can be tested alone is."""

    def shared(plan: Plan) -> list[Pairing]:
        return [each for each in pairings(plan, rows_of(plan, names)) if each.tests["n"][0]]

    found = shared(plan)
    has_cases = any(cell.coverage.n_values.min() >= FEWEST_CASES for cell in plan.counted)
    if is_across_given or plan.across == "cases" or not has_cases:
        return found
    cells = shared(replace(plan, across="cases"))
    enough = [each for each in cells if each.tests["n"][0] >= FEWEST_CASES]
    most = len(enough) + len(found)
    is_able = {
        id(e) for e in enough if least_p(with_gates_test(e, most)) * most < plan.settings.alpha
    }
    pooled = {each.measure for each in cells if id(each) not in is_able}
    return [e for e in enough if id(e) in is_able] + [e for e in found if e.measure in pooled]


def _ungated(plan: Plan) -> Iterator[str]:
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
    n, n_larger = (int(pairing.tests[name][0]) for name in ("n", "n_larger"))
    if (
        pairing.test.allows_for_overlap
        and n < FEWEST_CASES
        and np.isnan(pairing.tests["p_value"][0])
    ):
        return 1.0  # so few differences that do not vary say nothing
    return pairing.test.least_p(n, n_larger or n)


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
        pairing.dataset,
        pairing.measure.name,
        result,
        *figures,
        pairing.test.name,
        int(tests["n"][0]),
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
        if (
            cell.is_independent
            and has_new.any()
            and (parts.design.cases_are == "runs" or not is_fixed)
        ):
            more_failures = int(np.subtract(*grid.failed.sum(axis=1))) * has_old.any()
            count = max(np.count_nonzero(has_old & grid.failed[0]), more_failures)
        if count:
            dataset = selection.datasets[cell.key.dataset_id]
            yield GateRow(dataset, cell.measure.name, "lacks_cases", lacking=int(count))
    if not has_old_values:
        raise ResultsError(
            f"{names[1]} has no score for the selected datasets and measures, so there is nothing "
            f"to hold {names[0]} to."
        )
