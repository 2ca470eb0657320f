"""OpenML's evaluations."""

from resultsdb.ingest.infer.layouts import unpack
from resultsdb.ingest.infer.plan import Plan
from resultsdb.ingest.read.categoricals import combined
from resultsdb.ingest.tools.shared import with_folds


def openml(plan: Plan) -> Plan | None:
    """`list_evaluations`: a learner is a flow with one setup."""
    if not plan.has_columns("flowname", "setupid", "dataname", "function", "value"):
        return None
    plan = plan.tool("OpenML evaluations", dataset="dataname", measure="function")
    if "learner" not in plan.settled:
        columns = list(filter(None, map(plan.column, ("flowname", "setupid"))))
        parts = [plan.table.names(column, "learner") for column in columns]
        plan = plan.deriving("learner", combined(parts, " setup ".join), columns)
    lists, value = plan.column("values"), plan.column("value")
    if not (lists and lists.sample and value) or value.sample:
        return plan
    plan = unpack(plan, {lists: {}})
    return with_folds(plan, len(plan.of("score")))
