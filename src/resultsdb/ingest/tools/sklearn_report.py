"""scikit-learn's `classification_report`, saved as a table."""

from itertools import product

from resultsdb.ingest.infer.plan import Plan, Use
from resultsdb.ingest.read.categoricals import encoded, where

# The measures of a classification report, by the two names of their cell.
_REPORTED = {frozenset(["accuracy", "f1-score"]): "accuracy"} | {
    frozenset([f"{average} avg", score]): f"{average}_{score.removesuffix('-score')}"
    for average in ("micro", "macro", "weighted", "samples")
    for score in ("precision", "recall", "f1-score")
}


def classification_report(plan: Plan) -> Plan | None:
    """Either way up. Its classes are neither learners nor datasets, so the averages are read."""
    if not (plan.has_columns("f1score", "support") or plan.has_columns("macroavg", "weightedavg")):
        return None
    corners = (
        column
        for column in plan.free()
        if {"macro avg", "f1-score"} & set(plan.table.distinct(column))
    )
    corner = next(corners, None)
    if "score" in plan.settled or not corner:
        return None
    unread = ~where(plan.table.text(corner), frozenset[str]().union(*_REPORTED).__contains__)
    plan = plan.tool("scikit-learn classification_report")
    plan = plan.changing({corner: Use("input", "tool", called="measure")})
    plan = plan.skipping(unread, "single classes and their sizes")
    rows, scores, inputs = plan.table.text(corner).tolist(), [], []
    for column, row in product(plan.free(), dict.fromkeys(rows)):
        if measure := _REPORTED.get(frozenset([row, column.name])):
            cells = zip(rows, plan.table.text(column).tolist(), strict=True)
            text = encoded(cell if name == row else "" for name, cell in cells)
            scores.append((Use("score", "tool", names={"measure": measure}, called=measure), text))
            inputs.append(column)
    return plan.adding(scores, inputs).having(gaps_are_absent=True) if scores else None
