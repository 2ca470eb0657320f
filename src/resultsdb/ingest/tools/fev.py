"""The summaries of fev, the forecasting benchmark."""

from resultsdb.experiment.measures import MeasureSpec, describe
from resultsdb.ingest.infer.plan import Plan

# The scaled and the mean quantile loss, whose names mean other things elsewhere.
_FEV_MEASURES = {"sql": MeasureSpec("lower"), "mql": MeasureSpec("lower", has_units=True)}


def fev(plan: Plan) -> Plan | None:
    if not plan.has_columns("evalmetric", "testerror", "horizon"):
        return None
    dataset = [key for key in ("taskname", "datasetname", "datasetconfig") if plan.column(key)]
    plan = plan.tool("fev", learner="modelname", dataset=dataset[:1], case=[])
    specs = {c: _FEV_MEASURES.get(c.name.lower()) or describe(c.name) for c in plan.free()}
    known = [
        c for c, spec in specs.items() if spec.direction and (c.sample or spec.kind == "quality")
    ]
    if sum(specs[column].kind == "quality" for column in known) > 1:
        known = [column for column in known if column is not plan.column("testerror")]  # a copy
    measures = {c.key: _FEV_MEASURES[c.key] for c in known if c.key in _FEV_MEASURES}
    return plan.having(measures=measures).measuring({column: column.name for column in known})
