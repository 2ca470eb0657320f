"""The verdicts between two learners, with what they rest on."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.names import counted
from resultsdb.ranking.grids import Grid
from resultsdb.ranking.pair_tests import CellValues, run_tests
from resultsdb.ranking.selection import named
from resultsdb.ranking.verdicts import (
    REASONS,
    CellVerdicts,
    Ranking,
    effect_sizes,
    has_verdict,
    judge,
)
from resultsdb.rows import Rows

_OUTCOMES = {1: "win", 0: "tie", -1: "loss"}


class Evidence(NamedTuple):
    """The columns of the `comparisons` view, for one learner against one opponent."""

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


def evidence(ranking: Ranking, learner: str, opponent: str) -> Iterator[Evidence]:
    plan = ranking.plan
    rows = np.array([_ranked_row(ranking, name) for name in (learner, opponent)])
    if rows[0] == rows[1]:
        raise ResultsError(f"Name two different learners, not {learner} twice.")
    if plan.baseline_row not in (None, *rows):
        raise ResultsError(f"With --baseline, one of the two must be {plan.settings.baseline}.")
    for verdicts, grid in zip(ranking.verdicts, plan.read_grids(plan.cells), strict=True):
        cell = verdicts.cell
        contends = np.isin(rows, cell.present)
        if contends.all():
            found = _tested(ranking, verdicts, grid, rows)
        elif (contends | np.isin(rows, cell.missing)).all():
            ours, theirs = np.where(contends, cell.statistic[rows], np.nan)
            outcome = _OUTCOMES[int(contends[0]) - int(contends[1])]
            found = {"outcome": outcome, "reason": "missing"}
            found |= {"statistic": _plain(ours), "opponent_statistic": _plain(theirs)}
        else:
            continue
        if found:
            dataset = plan.selection.datasets[cell.key.dataset_id] if cell.key else None
            yield Evidence(dataset, cell.measure.name, **found)


def _ranked_row(ranking: Ranking, name: str) -> int:
    learners = ranking.plan.selection.learners
    row = list(learners).index(named(learners, name, "learner"))
    if not ranking.plan.is_ranked[row]:
        raise ResultsError(
            f"{name} is unranked, for want of results. Pass --missing skip to compare what it has."
        )
    return row


def _tested(
    ranking: Ranking, verdicts: CellVerdicts, grid: Grid, rows: np.ndarray
) -> dict[str, Any]:
    cell = verdicts.cell
    prepared = CellValues.of(grid.of_rows(rows), cell.rules.larger_value_is_better)
    (pairs,) = run_tests(
        prepared, np.array([0]), np.array([1]), [(cell.rules, cell.statistic[rows])]
    )
    if not has_verdict(pairs, cell)[0]:
        return {}
    (outcome,), (reason,) = judge(pairs, verdicts, ranking.plan.settings)
    figures = {name: pairs[name] for name in ("n", "n_nonzero", "p_value")}
    figures |= {
        "w_plus": pairs["twice_w_plus"] / 2,
        "w_minus": pairs["twice_w_minus"] / 2,
        "p_adjusted": verdicts.adjust(pairs["p_value"]),
        "statistic": pairs["first_statistic"],
        "opponent_statistic": pairs["second_statistic"],
        "effect_size": effect_sizes(pairs) * (1 if cell.rules.larger_value_is_better else -1) + 0.0,
        "ranks_disagree": pairs["ranks_disagree"] & (outcome != 0),
    }
    plain = {name: _plain(values[0]) for name, values in figures.items()}
    return {"outcome": _OUTCOMES[outcome], "reason": REASONS[reason], **plain}


def _plain(value: np.generic) -> Any:
    return None if math.isnan(value.item()) else value.item()


_DETAILS: tuple[str | tuple[str, str], ...] = (
    ("w_plus", "w_minus"),
    "p_adjusted",
    "n_nonzero",
    "ranks_disagree",
    ("statistic", "opponent_statistic"),
    "n",
    "reason",
)


def compare(ranking: Ranking, learner: str, opponent: str) -> Rows:
    rows = list(evidence(ranking, learner, opponent))
    outcomes = Counter(row.outcome for row in rows)
    notes = [
        f"{learner} against {opponent}, across {ranking.plan.across}: "
        f"{counted(outcomes['win'], 'win')}, {counted(outcomes['tie'], 'tie')} and "
        f"{counted(outcomes['loss'], 'loss', 'losses')}. "
        f"A positive effect size favours {learner}."
    ]
    if disagreeing := sum(row.ranks_disagree for row in rows):
        notes.append(f"In {counted(disagreeing, 'cell')} the statistic decided against the ranks.")
    is_corrected = ranking.plan.settings.correction != "none"
    details = ["p_value" if is_corrected and name == "p_adjusted" else name for name in _DETAILS]
    return Rows(Evidence._fields, rows, ranking.leaderboard.warnings, notes, details)
