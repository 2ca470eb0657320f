"""Tables of battles, in which a judge says which of two learners did better."""

from resultsdb.errors import ResultsError
from resultsdb.ingest.infer.plan import Plan
from resultsdb.ingest.read.table import Column


def refuse_battles(plan: Plan) -> None:
    """They are known by a `winner` beside the two columns of rivals."""
    winner = plan.column("winner", "preferred", "preference")
    if plan.has_columns("winnermodela", "winnermodelb") or (winner and _picks_a_side(plan, winner)):
        raise ResultsError(
            f"{plan.table.name} holds pairwise preferences, which are not read: a score is of one "
            "learner. Give each learner's win rate against a fixed opponent, for each question."
        )


def _picks_a_side(plan: Plan, winner: Column) -> bool:
    if winner in plan.uses or plan.of("score"):
        return False
    sides = [
        column for column in plan.free() if column.name in winner.sample and not column.is_numeric
    ]
    return len(sides) == 2 or plan.has_columns("modela", "modelb")
