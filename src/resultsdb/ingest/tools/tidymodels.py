"""What tidymodels' `collect_metrics` and `collect_predictions` give."""

from resultsdb.ingest.infer.keys import has
from resultsdb.ingest.infer.plan import Plan


def tidymodels(plan: Plan) -> Plan | None:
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
    if config and (len(plan.table.distinct(config)) > 1 or not (learner or has(plan, "learner"))):
        learner = [*(learner or filter(None, [plan.column("model")])), config]
    return plan.settling("learner", learner, "tool") if learner else plan
