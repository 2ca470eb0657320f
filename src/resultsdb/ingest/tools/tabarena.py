"""TabArena's results."""

from resultsdb.ingest.infer.plan import Plan


def tabarena(plan: Plan) -> Plan | None:
    """Its folds are repeats of three."""
    if not plan.has_columns("method", "fold", "metricerror", "timetrains"):
        return None
    return plan.tool("TabArena").designing(folds=plan.design.folds or 3)
