"""May a new version replace the old one? A check for continuous integration."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from resultsdb.analysis.two_learners.differences import Differences, differences
from resultsdb.analysis.two_learners.head_to_head import only_these, rows_of, two_learners
from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import how_to_set_direction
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
from resultsdb.stats.intervals import FEWEST_CASES, Uncertain
from resultsdb.stats.registry import TESTS
from resultsdb.store.designs import Designs
from resultsdb.tabular.grouping import Flags, Floats, Ints
from resultsdb.tabular.rows import Rows

PASSED, REGRESSED, UNDECIDABLE = 0, 3, 4
_MOST_ROWS_OF_A_PASS = 10
_COLLAPSE = 0.2
"""The least fall, as a share of the larger score, that is called a collapse."""
_SWOLLEN = 25
"""A variance this many times the old one has swollen, on however few cases."""
_SWOLLEN_BY_CHANCE = 0.005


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


def gate(question: Question, names: tuple[str, str], margin: float, prove: bool) -> Rows:
    names = two_learners(question, names)
    lacking = list(_lacking(question, names))
    # On the cases that both have, so that what the old version lacks is no credit to the new.
    settings = _settings(question, names, "skip")
    plan = make_plan(question.store, question.study, settings, ranks_all=True)
    tested = _cells_to_test(plan, *rows_of(plan, names).reshape(2, 1))
    rows = _rows(tested, margin, prove)
    able = [row for row in rows if row.result != "too_few_cases"]
    has_test = {row[:2] for row in able if row.n and row.n >= FEWEST_CASES}
    falls = [row for row in _falls(plan, names, margin) if row[:2] not in has_test]

    answer = _verdict(names, [*rows, *lacking, *falls], len(rows), margin, prove)
    if answer.exit_code == PASSED:
        answer.warnings += _ungated(plan, _places(rows, "too_few_cases"))
    if tested:
        answer.notes.append(_method(tested, settings, margin))
    if answer.exit_code == PASSED and not all(row.dataset for row in rows):
        answer.notes.append("A test across datasets can miss a regression on a few of them.")
    if answer.exit_code == PASSED and len(rows) > _MOST_ROWS_OF_A_PASS:
        answer.notes.append(f"These are the {len(answer.rows)} cells nearest to a regression.")
    answer.details = ["test", "n", ("new", "old"), "p_adjusted"]
    if not lacking:
        answer.details = ["lacking", *answer.details]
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
    evidence = Evidence(*map(np.concatenate, zip(*(weigh(p, margin) for p in tested), strict=True)))
    results, p_adjusted = decide(evidence, tested[0].plan.settings.alpha, prove)
    order = np.argsort(evidence.p_worse, kind="stable")
    return [_row(tested[i], str(results[i]), float(p_adjusted[i])) for i in order]


def _row(pair: Differences, result: str, p_adjusted: float) -> GateRow:
    tests = pair.tests
    test: str = pair.cell.rules.test_of(int(tests["n_larger"][0]))
    if _tests_the_mean(pair)[0]:
        test = "corrected-t" if pair.cell.choice.test_train_ratio else "paired-t"
        test = "welch-t" if tests["n_larger"][0] else test
    figures = tests["first_statistic"], tests["second_statistic"], *pair.interval
    new, old, difference, low, high = (defined(values[0]) for values in figures)
    measure, n = pair.cell.measure.name, int(pair.n[0])
    return GateRow(
        pair.dataset, measure, result, new, old, difference, low, high, p_adjusted, test, n
    )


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
        p_collapse=np.where(shortfall > room, _p_collapse(pairs), 1.0),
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
    gaps = pairs.gaps
    is_marked = np.isinf(gaps.df) & (pairs.cell.key is not None)
    return np.asarray(gaps.is_known & ~is_marked & (not pairs.plan.settings.named_test))


def _least_p(pairs: Differences) -> Floats:
    rules = pairs.cell.rules
    sizes = zip(pairs.n.tolist(), pairs.tests["n_larger"].tolist(), strict=True)
    least = [TESTS[rules.test_of(larger)].least_p(n, larger or n) for n, larger in sizes]
    # A few differences that do not vary have no p-value, and say nothing.
    return np.select([_tests_the_mean(pairs), np.isnan(pairs.p_value)], [0, 1], least)


def _p_collapse(pairs: Differences) -> Floats:
    """A collapse swells the variance that hides it. Where it has, test by the old spread alone."""
    from scipy.special import fdtri

    is_infinite = np.isinf(pairs.gaps.estimate)
    if not pairs.cell.key:
        return np.where(is_infinite, 0.0, 1.0)
    cases = pairs.cases()
    worst = (np.fmin if pairs.sign > 0 else np.fmax).reduce(cases.scores[pairs.first], axis=1)
    has_fallen = _has_fallen(worst, pairs.tests["second_statistic"], pairs.sign)
    # Values far above the usual size count by their logarithm, or any skewed error would swell.
    usual = np.nanmedian(np.abs(cases.values)).clip(max=1e300) or 1.0
    means = np.array(replace(cases, values=usual * np.arcsinh(cases.values / usual)).means())
    new, old = Uncertain(*means[:, pairs.first]), Uncertain(*means[:, pairs.second])
    swollen = np.fmin(fdtri(new.n - 1, old.n - 1, 1 - _SWOLLEN_BY_CHANCE), _SWOLLEN)
    with np.errstate(invalid="ignore", over="ignore"):
        has_swollen = new.n * new.error**2 > swollen * old.n * old.error**2
        error = old.error * np.sqrt(1 + old.n / np.maximum(new.n, 1))
        p_value = Uncertain.student(new.estimate - old.estimate, error, old.df, old.n).p_value()
    is_suspect = has_swollen & has_fallen & np.isfinite(pairs.gaps.df) & ~np.isnan(p_value)
    return np.select([is_infinite, is_suspect], [0, p_value], 1)


def _has_fallen(new: Floats, old: Floats, sign: int) -> Flags:
    with np.errstate(invalid="ignore"):
        fall = sign * (old - new)
    size = np.maximum(np.abs(old), np.abs(new))
    return np.asarray((fall > _COLLAPSE * size) | (fall == np.inf))


def _falls(plan: Plan, names: tuple[str, str], margin: float) -> Iterator[GateRow]:
    """The datasets whose score has collapsed. Noise would show as like gains on other datasets."""
    for measure in plan.selection.measures:
        cells = [i for i, cell in enumerate(plan.counted) if cell.measure == measure]
        new, old = plan.own_statistics[cells][:, rows_of(plan, names)].T
        sign = 1 if measure.direction == "higher" else -1
        with np.errstate(invalid="ignore"):
            falls = sign * (old - new)
            scaled = falls / (np.abs(new) + np.abs(old)) if measure.has_units else falls
        noise = np.max(-scaled, where=np.isfinite(scaled), initial=0)
        is_unlike = (scaled > 2 * noise) | np.isinf(falls)
        for i in np.flatnonzero(_has_fallen(new, old, sign) & is_unlike & (falls > margin)):
            dataset = plan.selection.datasets[plan.counted[cells[i]].key.dataset_id]
            figures = float(new[i]), float(old[i]), float(new[i] - old[i])
            yield GateRow(dataset, measure.name, "collapsed", *figures)


def _ungated(plan: Plan, with_too_few: list[str]) -> Iterator[str]:
    if with_too_few:
        yield f"Too few cases to find a regression in {listed(with_too_few)}."
    passed_over = plan.selection.measures_passed_over
    if undirected := [m.name for m in passed_over if m.kind == "quality" and not m.direction]:
        yield (
            f"Not gated, as no direction is known: {listed(undirected, most=4)}. "
            f"Set one with {how_to_set_direction(undirected[0])}."
        )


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
        check_sliced(settings)
        raise ResultsError(
            f"{names[1]} has no score for the selected datasets and measures, so there is nothing "
            f"to hold {names[0]} to."
        )
