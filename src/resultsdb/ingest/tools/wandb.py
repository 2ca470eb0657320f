"""Runs as the web page of Weights & Biases downloads them."""

from resultsdb.ingest.infer.keys import has
from resultsdb.ingest.infer.plan import Plan
from resultsdb.ingest.tools.shared import without_bystanders


def downloaded(plan: Plan) -> Plan | None:
    if not plan.has_columns("name", "state", "runtime"):
        return None
    plan = plan.tool("Weights & Biases").marking("info", [plan.column("id")], "header")
    if not has(plan, "learner"):
        plan = plan.tool(plan.layout, learner="name")
    return without_bystanders(plan)
