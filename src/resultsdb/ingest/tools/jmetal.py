"""jMetal's summary of quality indicators."""

from resultsdb.experiment.measures import MeasureSpec
from resultsdb.ingest.infer.plan import Plan


def jmetal(plan: Plan) -> Plan | None:
    """`QualityIndicatorSummary.csv`. Elsewhere, `GD` and `SPREAD` mean other things."""
    if not plan.has_columns("algorithm", "problem", "executionid", "indicatorname"):
        return None
    lower = MeasureSpec("lower")
    measures = dict.fromkeys(["ep", "gd", "spread", "sp", "gspread", "ahd", "er"], lower)
    return plan.designing(cases_are=plan.design.cases_are or "runs").having(measures=measures)
