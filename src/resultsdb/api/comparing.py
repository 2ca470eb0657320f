"""The verb `compare`."""

from collections import Counter
from typing import Any

from resultsdb.analysis.evidence import Evidence, evidence
from resultsdb.api.question import ask
from resultsdb.api.target import Target
from resultsdb.names import counted
from resultsdb.ranking.rank import rank
from resultsdb.rows import Rows

_DETAILS: tuple[str | tuple[str, str], ...] = (
    ("w_plus", "w_minus"),
    "p_adjusted",
    "n_nonzero",
    "ranks_disagree",
    ("statistic", "opponent_statistic"),
    "n",
    "reason",
)


def compare(target: Target, learner: str, opponent: str, /, **options: Any) -> Rows:
    """The verdict for `learner` against `opponent` in every cell, with its evidence."""
    with ask(target, options) as question:
        ranking = rank(question.store, question.study, question.settings, target.progress)
        rows = list(evidence(ranking, str(learner), str(opponent)))
    outcomes = Counter(row.outcome for row in rows)
    notes = [
        f"{learner} against {opponent}, across {ranking.plan.across}: "
        f"{counted(outcomes['win'], 'win')}, {counted(outcomes['tie'], 'tie')} and "
        f"{counted(outcomes['loss'], 'loss', 'losses')}. "
        f"A positive effect size favours {learner}."
    ]
    if disagreeing := sum(row.ranks_disagree for row in rows):
        notes.append(f"In {counted(disagreeing, 'cell')} the statistic decided against the ranks.")
    is_corrected = question.settings.correction != "none"
    details = ["p_value" if is_corrected and name == "p_adjusted" else name for name in _DETAILS]
    return Rows(Evidence._fields, rows, ranking.leaderboard.warnings, notes, details)
