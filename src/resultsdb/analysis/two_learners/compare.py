"""The verdicts between two learners, with what they rest on."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from resultsdb.analysis.two_learners.head_to_head import (
    OUTCOMES,
    Pairing,
    pairings,
    rows_of,
    tests_used,
)
from resultsdb.analysis.wording import p_is
from resultsdb.errors import ResultsError
from resultsdb.experiment.names import counted
from resultsdb.ranking.grids import Grid
from resultsdb.ranking.pair_tests import CellValues, run_tests
from resultsdb.ranking.plan import Cell, Plan, mean_makes_sense
from resultsdb.ranking.remarks import CORRECTION_NAMES
from resultsdb.ranking.selection import named
from resultsdb.ranking.verdicts import (
    CellVerdicts,
    Ranking,
    VerdictCounter,
    effect_sizes,
    has_verdict,
    judge,
)
from resultsdb.stats.arrays import defined
from resultsdb.stats.corrections import adjust
from resultsdb.stats.intervals import FEWEST_CASES, FEWEST_TO_RESAMPLE
from resultsdb.stats.settings import Correction
from resultsdb.store.catalogue import Measure
from resultsdb.tabular.grouping import Floats, Ints
from resultsdb.tabular.rows import Rows

_DETAILS: tuple[str | tuple[str, str], ...] = (
    ("w_plus", "w_minus"),
    "p_adjusted",
    "n_nonzero",
    "ranks_disagree",
    ("statistic", "opponent_statistic"),
    "test",
    "effect_size",
    "n",
    "reason",
)


class Evidence(NamedTuple):
    """The columns of the `comparisons` view for one pair, and their difference."""

    dataset: str | None
    measure: str
    outcome: str
    reason: str
    n: int | None = None
    n_nonzero: int | None = None
    w_plus: float | None = None
    w_minus: float | None = None
    p_value: float | None = None
    p_adjusted: float | None = None
    statistic: float | None = None
    opponent_statistic: float | None = None
    effect_size: float | None = None
    ranks_disagree: bool = False
    test: str | None = None
    difference: float | None = None
    low: float | None = None
    high: float | None = None


def compare(ranking: Ranking, names: tuple[str, str], over_cells: Correction | None) -> Rows:
    """`over_cells` is a correction for all the cells of this pair."""
    plan, (learner, opponent) = ranking.plan, names
    rows = _ranked_rows(plan, names)
    cells = list(filter(_is_judged, pairings(plan, rows)))
    by_cell = {id(judged.cell): judged for judged in ranking.verdicts}
    verdicts = [by_cell[id(pairing.cell)] for pairing in cells]
    if over_cells:
        p_values = np.array([pairing.p_value for pairing in cells if pairing.is_tested])
        order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
        adjusted = p_values[order], adjust(p_values, over_cells)[order]
        verdicts = [replace(judged, adjusted=adjusted) for judged in verdicts]
    evidence = list(map(_evidence, cells, verdicts))

    outcomes = Counter(row.outcome for row in evidence)
    notes = [
        f"{learner} against {opponent}, across {plan.across}: "
        f"{counted(outcomes['win'], 'win')}, {counted(outcomes['tie'], 'tie')} and "
        f"{counted(outcomes['loss'], 'loss', 'losses')}. {tests_used(cells)}".strip(),
        *_correction_notes(plan, over_cells, len(cells)),
        f"A positive effect size favours {learner}. The difference is {learner}'s score less "
        f"{opponent}'s, and low and high are its 95% interval.{_why_empty(plan, evidence, cells)}",
    ]
    if disagreeing := sum(row.ranks_disagree for row in evidence):
        notes.append(f"In {counted(disagreeing, 'cell')} the statistic decided against the ranks.")
    if plan.across == "cases" and plan.n_datasets > 1:
        notes += [_overall_note(pairing, names) for pairing in pairings(_over_datasets(plan), rows)]
    is_corrected = over_cells or plan.settings.correction != "none"
    details = ["p_value" if is_corrected and name == "p_adjusted" else name for name in _DETAILS]
    return Rows(Evidence._fields, evidence, ranking.leaderboard.warnings, notes, details)


def overall(plan: Plan, measure: Measure, first: Ints, second: Ints) -> tuple[Ints, Floats]:
    """The outcome (1, 0 or -1) and p-value of each pair of rows, as `compare` ends with them.

    Over several datasets that is the test of own statistics, and on one the test of its cases.
    The plan's correction is made over the pairs given, so give all of them. A pair with a missing
    learner has no p-value.
    """
    plan = _over_datasets(plan) if sum(c.measure == measure for c in plan.counted) > 1 else plan
    (cell,) = (cell for cell in plan.cells if cell.measure == measure)
    (grid,) = plan.read_grids([cell])
    return _judge_pairs(plan, cell, grid, first, second)


def against_one(ranking: Ranking, measure: Measure, rows: Ints, opponent: int) -> Ints:
    """[cells, rows]: the ranking's outcomes against one row.

    Testing these few pairs again is far quicker than reading the tests of all.
    """
    of_measure = [judged for judged in ranking.verdicts if judged.cell.measure == measure]
    grids, is_other = (
        ranking.plan.read_grids([judged.cell for judged in of_measure]),
        rows != opponent,
    )
    pairs = rows[is_other], np.full(is_other.sum(), opponent, rows.dtype)
    outcomes = np.zeros((len(of_measure), len(rows)), np.int8)
    for row, verdicts, grid in zip(outcomes, of_measure, grids, strict=True):
        row[is_other], _ = _judge_pairs(ranking.plan, verdicts.cell, grid, *pairs, verdicts)
    return outcomes


def _judge_pairs(
    plan: Plan,
    cell: Cell,
    grid: Grid,
    first: Ints,
    second: Ints,
    verdicts: CellVerdicts | None = None,
) -> tuple[Ints, Floats]:
    """Outcomes and p-values, corrected as in `verdicts` or else over these pairs."""
    is_present = [np.isin(rows, cell.present) for rows in (first, second)]
    is_missing = [np.isin(rows, cell.missing) for rows in (first, second)]
    outcomes = (is_present[0] & is_missing[1]).astype(np.int8) - (is_present[1] & is_missing[0])
    p_values, both = np.full(len(first), np.nan), is_present[0] & is_present[1]
    if both.any():
        values = CellValues.of(grid, cell.rules.larger_value_is_better)
        (tests,) = run_tests(values, first[both], second[both], [(cell.rules, cell.statistic)])
        if verdicts is None:
            counter = VerdictCounter(plan, cell, cell.present[:0], keep_outcomes=False)
            counter.add(tests)
            verdicts = counter.finish()
        outcomes[both], _ = judge(tests, verdicts, plan.settings)
        p_values[both] = verdicts.adjust(tests["p_value"])
    return outcomes, p_values


def _over_datasets(plan: Plan) -> Plan:
    """With the same own statistics as `mean_rank`. There, each pair's p-value stands alone."""
    if plan.across == "datasets":
        return plan
    return replace(plan, across="datasets", settings=plan.settings.changed({"correction": "none"}))


def _ranked_rows(plan: Plan, names: tuple[str, str]) -> Ints:
    learners = plan.selection.learners
    a, b = (learners[named(learners, name, "learner")] for name in names)
    rows = rows_of(plan, (a, b))
    for name, row in zip(names, rows, strict=True):
        if not plan.is_ranked[row]:
            raise ResultsError(
                f"{name} is unranked, for want of results. "
                "Pass --missing skip to compare what it has."
            )
    if a == b:
        raise ResultsError(f"Name two different learners, not {a} twice.")
    if plan.baseline_row not in (None, *rows):
        raise ResultsError(f"With --baseline, one of the two must be {plan.settings.baseline}.")
    return rows


def _is_judged(pairing: Pairing) -> bool:
    return not pairing.is_tested or bool(has_verdict(pairing.tests, pairing.cell)[0])


def _evidence(pairing: Pairing, verdicts: CellVerdicts) -> Evidence:
    outcome, reason = pairing.verdict(verdicts)
    row = Evidence(pairing.dataset, pairing.measure.name, OUTCOMES[outcome], reason)
    if not pairing.is_tested:
        first, second = np.where(pairing.is_missing, np.nan, pairing.cell.statistic[pairing.rows])
        return row._replace(statistic=defined(first), opponent_statistic=defined(second))
    tests = {name: values[0] for name, values in pairing.tests.items()}
    difference, low, high = pairing.difference()
    return row._replace(
        n=pairing.n,
        n_nonzero=int(tests["n_nonzero"]),
        w_plus=defined(tests["twice_w_plus"] / 2),
        w_minus=defined(tests["twice_w_minus"] / 2),
        p_value=defined(pairing.p_value),
        p_adjusted=defined(verdicts.adjust(pairing.tests["p_value"])[0]),
        statistic=defined(tests["first_statistic"]),
        opponent_statistic=defined(tests["second_statistic"]),
        effect_size=defined(effect_sizes(pairing.tests)[0] * pairing.sign + 0.0),
        ranks_disagree=bool(outcome and tests["ranks_disagree"]),
        test=pairing.test.name,
        difference=difference,
        low=low,
        high=high,
    )


def _correction_notes(plan: Plan, over_cells: Correction | None, n_cells: int) -> Iterator[str]:
    if over_cells:
        name = CORRECTION_NAMES[over_cells]
        yield f"P-values have the {name} correction for this pair's {counted(n_cells, 'cell')}."
    elif plan.settings.correction != "none":
        yield (
            f"P-values have the {CORRECTION_NAMES[plan.settings.correction]} correction for the "
            "pairs in each cell. --correct-over cells corrects for this pair's cells instead."
        )


def _why_empty(plan: Plan, evidence: list[Evidence], cells: list[Pairing]) -> str:
    without = [p for p, row in zip(cells, evidence, strict=True) if row.test and row.low is None]
    if not without:
        return ""
    if plan.across == "cases":
        fewest = FEWEST_TO_RESAMPLE if without[0].measure.statistic == "median" else FEWEST_CASES
        return f" An interval needs {fewest} cases, with finite differences that vary."
    if not mean_makes_sense(without[0].measure, without[0].cell.n_cases):
        return " A measure with units has none across datasets, since the largest would decide."
    return f" An interval needs {FEWEST_TO_RESAMPLE} datasets, with finite differences that vary."


def _overall_note(pairing: Pairing, names: tuple[str, str]) -> str:
    a, b = names
    outcome, reason = pairing.verdict()
    verdict = f"{a} is {'better' if outcome > 0 else 'worse'} than {b}"
    if not outcome:
        verdict = "neither is significantly better"
        if reason == "too_few_cases":
            verdict += ", as too few datasets differ"
    figures = f"{pairing.title} test"
    if not math.isnan(pairing.p_value):
        figures += f", {p_is(pairing.p_value)}"
    difference, low, high = pairing.difference()
    if difference is not None and mean_makes_sense(pairing.measure, pairing.n):
        figures += f"; mean difference {difference:.3g}"
        figures += "" if low is None else f", from {low:.3g} to {high:.3g}"
    return f"Over {counted(pairing.n, 'dataset')} in {pairing.measure.name}, {verdict} ({figures})."
