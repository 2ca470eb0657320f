"""The verdicts between two learners, with what they rest on."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from resultsdb.analysis.two_learners.differences import Differences, differences, overall
from resultsdb.analysis.two_learners.head_to_head import OUTCOMES, meet_in, ranked_pair, rows_of
from resultsdb.experiment.names import counted, listed
from resultsdb.ranking.plan import Plan
from resultsdb.ranking.question import Question
from resultsdb.ranking.remarks import CORRECTION_NAMES, tests_used
from resultsdb.ranking.verdicts import CellVerdicts, effect_sizes
from resultsdb.stats.arrays import defined
from resultsdb.stats.corrections import adjust
from resultsdb.stats.intervals import FEWEST_CASES, FEWEST_TO_RESAMPLE
from resultsdb.stats.settings import Correction
from resultsdb.tabular.grouping import Ints
from resultsdb.tabular.rows import Rows

_MOST_SPLITS_TOLD = 3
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


def compare(
    question: Question, names: tuple[str, str], over_cells: Correction | None, margin: float | None
) -> Rows:
    """`over_cells` is a correction for all the cells of this pair."""
    ranking = question.ranking()
    plan, (learner, opponent) = ranking.plan, names
    ranked = compress(plan.selection.learners.values(), plan.is_ranked)
    rows = rows_of(plan, ranked_pair(plan, names, set(ranked), "compare what it has"))
    first, second = rows.reshape(2, 1)
    verdicts = [judged for judged in ranking.verdicts if meet_in(judged.cell, rows)]
    if over_cells:
        verdicts = _corrected_over_cells(plan, first, second, verdicts, over_cells)
    evidence, standings, splits, overalls = [], [], [], []
    for pair in differences(plan, first, second, verdicts):
        if pair.is_tested[0] or pair.cell.key:
            evidence.append(_evidence(pair))
            standings.append(None if margin is None else _standing(pair, margin))
        if pair.dataset and pair.disagrees[0]:
            splits.append(_in_words(pair))
    if plan.n_datasets > 1:
        overalls = [overall(plan, m, first, second, verdicts) for m in plan.measures]

    outcomes = Counter(row.outcome for row in evidence)
    tests = tests_used([judged.cell for judged in verdicts], plan.settings)
    notes = [
        f"{learner} against {opponent}, across {plan.across}: "
        f"{counted(outcomes['win'], 'win')}, {counted(outcomes['tie'], 'tie')} and "
        f"{counted(outcomes['loss'], 'loss', 'losses')}{f', by {tests}' if tests else ''}.",
        *_correction_notes(plan, over_cells, len(evidence)),
        f"A positive effect size favours {learner}. The difference is {learner}'s score less "
        f"{opponent}'s, and low and high are its 95% interval.",
        *_difference_notes(evidence, overalls),
        *splits[:_MOST_SPLITS_TOLD],
    ]
    if len(splits) > _MOST_SPLITS_TOLD:
        notes.append(f"In all, the ranks and the scores disagree in {len(splits):,} cells.")
    if margin is not None:
        notes.append(
            f"within_margin is from two one-sided tests of the difference against ±{margin:g}, "
            f"each at alpha {plan.settings.alpha:g}."
        )
    notes += [_in_words(pair) for pair in overalls if pair.is_tested[0]]
    is_corrected = over_cells or plan.settings.correction != "none"
    details = ["p_value" if is_corrected and name == "p_adjusted" else name for name in _DETAILS]
    answer = Rows(Evidence._fields, evidence, ranking.leaderboard.warnings, notes, details)
    if margin is not None:
        answer.columns = (*Evidence._fields, "within_margin")
        answer.rows = [(*row, standing) for row, standing in zip(evidence, standings, strict=True)]
    return answer


def _corrected_over_cells(
    plan: Plan, first: Ints, second: Ints, verdicts: list[CellVerdicts], correction: Correction
) -> list[CellVerdicts]:
    p_values = np.array([pair.p_value[0] for pair in differences(plan, first, second, verdicts)])
    p_values = np.sort(p_values[~np.isnan(p_values)])
    return [
        replace(judged, adjusted=(p_values, adjust(p_values, correction))) for judged in verdicts
    ]


def _evidence(pair: Differences) -> Evidence:
    cell, outcome = pair.cell, int(pair.outcome[0])
    row = Evidence(pair.dataset, cell.measure.name, OUTCOMES[outcome], pair.reason(0))
    if not pair.is_tested[0]:
        rows = np.append(pair.first, pair.second)
        first, second = np.where(np.isin(rows, cell.present), cell.statistic[rows], np.nan)
        return row._replace(statistic=defined(first), opponent_statistic=defined(second))
    tests = {name: values[0] for name, values in pair.tests.items()}
    effect_size = effect_sizes(pair.tests)[0] * (1 if cell.rules.larger_value_is_better else -1)
    difference, low, high = (defined(figures[0]) for figures in pair.interval)
    return row._replace(
        n=int(pair.n[0]),
        n_nonzero=int(tests["n_nonzero"]),
        w_plus=defined(tests["twice_w_plus"] / 2) if cell.choice.record.has_ranks else None,
        w_minus=defined(tests["twice_w_minus"] / 2) if cell.choice.record.has_ranks else None,
        p_value=defined(pair.p_value[0]),
        p_adjusted=defined(pair.p_adjusted[0]),
        statistic=defined(tests["first_statistic"]),
        opponent_statistic=defined(tests["second_statistic"]),
        effect_size=defined(effect_size + 0.0),
        ranks_disagree=bool(outcome and tests["ranks_disagree"]),
        test=cell.rules.test_of(int(tests["n_larger"])),
        difference=difference,
        low=low,
        high=high,
    )


def _in_words(pair: Differences) -> str:
    where = f"On {pair.dataset}" if pair.dataset else f"Over {counted(int(pair.n[0]), 'dataset')}"
    return f"{where} in {pair.cell.measure.name}, {pair.in_words(0)}, by {pair.tests_used}."


def _standing(pair: Differences, margin: float) -> str:
    """By two one-sided tests: that the first is not worse by the margin, and not better by it."""
    least, most = pair.leads(pair.plan.settings.alpha)
    room = pair.scaled(margin)
    if not least[0] >= -room[0]:
        return "unknown"
    return "equivalent" if most[0] <= room[0] else "no worse"


def _correction_notes(plan: Plan, over_cells: Correction | None, n_cells: int) -> Iterator[str]:
    if over_cells:
        name = CORRECTION_NAMES[over_cells]
        yield f"P-values have the {name} correction for this pair's {counted(n_cells, 'cell')}."
    elif plan.settings.correction != "none":
        yield (
            f"P-values have the {CORRECTION_NAMES[plan.settings.correction]} correction for the "
            "pairs in each cell. --correct-over cells corrects for this pair's cells instead."
        )


def _difference_notes(evidence: list[Evidence], overalls: list[Differences]) -> Iterator[str]:
    if any(row.test and row.low is None for row in evidence):
        yield (
            f"An interval needs finite differences that vary, on {FEWEST_CASES} cases "
            f"({FEWEST_TO_RESAMPLE} for a median) or {FEWEST_TO_RESAMPLE} datasets."
        )
    if any(pair.is_from_cases for pair in overalls):
        yield "An interval over so few datasets is from their cases, and holds for them only."
    if relative := listed(pair.cell.measure.name for pair in overalls if pair.is_relative):
        yield f"Over datasets, a difference in {relative} is relative to the two scores' mean."
