"""The rows behind the view `learner_scores`."""

from typing import Any

from resultsdb.analysis.overall_scores import every_measure
from resultsdb.ranking.plan import Plan


def score_rows(plan: Plan, analysis_id: int) -> list[dict[str, Any]]:
    """For the table of that name, by the plan's own settings."""
    ids = {name: learner_id for learner_id, name in plan.selection.learners.items()}
    columns = ("measure_id", "aggregate", "learner_id", "rank", "estimate", "low", "high")
    rows = (
        (scored.measure.id, scored.aggregate, ids[learner], rank, *figures)
        for scored in every_measure(plan)
        for rank, learner, *figures in scored.lines()
    )
    return [
        dict(zip(columns, row, strict=True), analysis_id=analysis_id, line=line)
        for line, row in enumerate(rows)
    ]
