"""What tidymodels' `collect_metrics` and `collect_predictions`, and mlr3's `score` give."""

from resultsdb.ingest.detect.keys import has
from resultsdb.ingest.detect.tools.scikit_learn import with_folds
from resultsdb.ingest.plan import ReadingPlan


def tidymodels(plan: ReadingPlan) -> ReadingPlan | None:
    columns = {column.name: column for column in plan.table.columns}
    if {".metric", ".estimator"} <= columns.keys():
        plan = plan.marking("ignored", [columns[".estimator"]], "tool", "it is `binary` or `macro`")
        plan = plan.tool("tidymodels", score="estimate" if ".estimate" in columns else "mean")
    elif ".row" in columns and columns.keys() & {".pred", ".pred_class"}:
        plan = plan.tool("tidymodels", instance="row")
    else:
        return None
    plan = plan.tool("tidymodels", case=["id", "id2"]) if "id" in columns else plan
    learner = [columns["wflow_id"]] if "wflow_id" in columns else []
    config = columns.get(".config")
    # A workflow that was not tuned has one configuration.
    if config and (len(config.text().names) > 1 or not (learner or has(plan, "learner"))):
        learner = [*(learner or filter(None, [plan.column("model")])), config]
    return plan.settling("learner", learner, "tool") if learner else plan


def mlr3(plan: ReadingPlan) -> ReadingPlan | None:
    """An `iteration` is a split, of whichever kind `resampling_id` says."""
    kinds = plan.column("resamplingid")
    if not (kinds and (splits := plan.column("iteration")) and plan.has_columns("learnerid")):
        return None
    plan = plan.tool("mlr3").marking("ignored", [plan.column("nr")], "tool", "row numbers")
    if kinds.text().names == ["cv"]:
        return plan.designing(bare="fold")
    if kinds.text().names == ["repeated_cv"]:
        return with_folds(plan, len(splits.text().names), are_repeated=True).designing(bare="fold")
    return plan
