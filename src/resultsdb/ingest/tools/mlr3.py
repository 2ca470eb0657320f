"""What mlr3's `score` gives."""

from resultsdb.ingest.infer.plan import Plan
from resultsdb.ingest.tools.shared import with_folds


def mlr3(plan: Plan) -> Plan | None:
    """An `iteration` is a split, of whichever kind `resampling_id` says."""
    kinds, splits = plan.column("resamplingid"), plan.column("iteration")
    if not (kinds and splits and plan.has_columns("learnerid")):
        return None
    plan = plan.tool("mlr3").marking("ignored", [plan.column("nr")], "tool", "row numbers")
    if plan.table.distinct(kinds) == ["cv"]:
        return plan.designing(bare="fold")
    if plan.table.distinct(kinds) == ["repeated_cv"]:
        return with_folds(plan, len(plan.table.distinct(splits)), are_repeated=True).designing(
            bare="fold"
        )
    return plan
