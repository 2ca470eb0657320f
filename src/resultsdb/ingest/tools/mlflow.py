"""Runs from MLflow's `search_runs`, or as its web page downloads them."""

from resultsdb.experiment.measures import describe
from resultsdb.experiment.names import matching
from resultsdb.ingest.infer.keys import candidates, has, usual_cases
from resultsdb.ingest.infer.plan import Plan
from resultsdb.ingest.read.categoricals import where
from resultsdb.ingest.read.table import Column
from resultsdb.ingest.tools.shared import filled, without_bystanders

_METRIC = "metrics."


def mlflow(plan: Plan) -> Plan | None:
    """`search_runs`, whose prefixes tell metrics from settings."""
    if not (_metrics(plan) and plan.has_columns("runid", "experimentid")):
        return None
    named = candidates(plan, "learner")
    if any(column.name.startswith("params.") for column in named):
        tags = [column for column in named if column.name.startswith("tags.")]
        plan = plan.marking("ignored", tags, "tool", "a parameter names the learner")
    plan = _one_generation(plan.tool("MLflow"))
    plan = without_bystanders(plan, list(_metrics(plan)))
    metrics = {
        column: name for column, name in _metrics(plan).items() if filled(plan, column).any()
    } or _metrics(plan)
    return plan.measuring(metrics)


def downloaded(plan: Plan) -> Plan | None:
    if not (plan.has_columns("runid", "name", "status") or plan.has_columns("runid", "sourcetype")):
        return None
    plan = plan.tool("MLflow") if has(plan, "learner") else plan.tool("MLflow", learner="name")
    return without_bystanders(plan)


def _metrics(plan: Plan) -> dict[Column, str]:
    return {
        column: column.name[len(_METRIC) :]
        for column in plan.free()
        if column.name.lower().startswith(_METRIC)
    }


def _one_generation(plan: Plan) -> Plan:
    """Nested runs are their parent's folds, or the trials of a search whose result it holds."""
    run, parent = plan.column("runid"), plan.column("mlflowparentrunid")
    if not (run and parent):
        return plan
    is_parent = where(plan.table.text(run), set(plan.table.distinct(parent)).__contains__)
    is_child = filled(plan, parent) & ~is_parent
    metrics = _metrics(plan)
    wanted = matching(plan.options.measure or ["*"], list(metrics.values()))
    is_result = any(
        name in wanted
        and filled(plan, column)[is_parent].any()
        and not filled(plan, column)[is_child].any()
        for column, name in metrics.items()
        if describe(name).kind == "quality" or plan.options.measure
    )
    are_cases = any(filled(plan, column)[is_child].any() for column in usual_cases(plan).of("case"))
    are_named = any(filled(plan, column)[is_parent].all() for column in candidates(plan, "learner"))
    if is_result and not are_cases and (are_named or not candidates(plan, "learner")):
        return plan.skipping(is_child, "nested runs, whose parents hold the result")
    return plan.skipping(is_parent, "parents of nested runs")
