"""What mlr3's `score` gives."""

from resultsdb.ingest.infer.plan import Plan
from resultsdb.ingest.tools.shared import with_folds


def mlr3(plan: Plan) -> Plan | None:
    """An `iteration` is a split, of whichever kind `resampling_id` says."""
    kinds, splits = plan.column("resamplingid"), plan.column("iteration")
    if not (kinds and splits and plan.has_columns("learnerid")):
        return None
    plan = plan.tool("mlr3").marking("ignored", [plan.column("nr")], "tool", "row numbers")
    kind = plan.table.distinct(kinds)
    if kind == ["repeated_cv"]:
        plan = with_folds(plan, len(plan.table.distinct(splits)), are_repeated=True)
    return plan.designing(bare="fold") if kind in (["cv"], ["repeated_cv"]) else plan
