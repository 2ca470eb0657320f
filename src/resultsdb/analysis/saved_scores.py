"""The rows behind the view `learner_scores`."""

from typing import Any

from resultsdb.analysis.overall_scores import every_measure
from resultsdb.ranking.plan import Plan
from resultsdb.stats.arrays import defined


def score_rows(plan: Plan, analysis_id: int) -> list[dict[str, Any]]:
    """For the table of that name, by the plan's own settings."""
    ids = {name: learner_id for learner_id, name in plan.selection.learners.items()}
    rows: list[dict[str, Any]] = []
    for scored in every_measure(plan):
        for place, learner in enumerate(scored.learners):
            rows.append(
                {
                    "analysis_id": analysis_id,
                    "line": len(rows),
                    "measure_id": scored.measure.id,
                    "learner_id": ids[learner],
                    "rank": int(scored.rank[place]),
                    "aggregate": scored.aggregate,
                    "estimate": defined(scored.estimate[place]),
                    "low": defined(scored.low[place]),
                    "high": defined(scored.high[place]),
                }
            )
    return rows
