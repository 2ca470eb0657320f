"""The AutoML Benchmark's results and predictions."""

import re
from collections.abc import Sequence
from pathlib import Path

from resultsdb.experiment.measures import describe
from resultsdb.ingest.infer.keys import candidates
from resultsdb.ingest.infer.plan import Plan
from resultsdb.ingest.infer.predictions import of_instances

_FRAMEWORK = (
    r"(?P<learner>(?i:h2o|auto|tpot|gama|flaml|lightautoml|mljar|constant|(tuned)?randomforest)"
    r"[^/_]*)"
)
_AMLB_PATHS = (
    r"(?P<learner>[^/.]+)\.[^/]+/predictions/(?P<dataset>[^/]+)/(?P<fold>\d+)/predictions\.csv$",
    rf"/{_FRAMEWORK}_(?P<dataset>[^/]+)_(?P<fold>\d+)(_predictions)?\.csv$",
    rf"/(?P<dataset>[^/]+)_{_FRAMEWORK}_(?P<fold>\d+)(_predictions)?\.csv$",
)


def amlb_results(plan: Plan) -> Plan | None:
    if not plan.has_columns("task", "framework", "fold", "result", "id"):
        return None
    # Each framework draws its own seed.
    plan = plan.tool("AutoML Benchmark", learner="framework", dataset="task", case="fold")
    # `result` repeats one of these, a different one from task to task.
    known = [
        column
        for column in plan.free()
        if describe(column.name).direction and (column.is_numeric or not column.sample)
    ]
    quality = [
        column for column in known if column.sample and describe(column.name).kind == "quality"
    ]
    if not quality and plan.has_columns("metric"):
        return plan
    # A finished run leaves the measures of other kinds of task empty.
    return plan.measuring({column: column.name for column in known}).having(gaps_are_absent=True)


def amlb_predictions(plan: Plan) -> Plan | None:
    if list(plan.table.headers[-2:]) != ["predictions", "truth"] or candidates(plan, "learner"):
        return None
    is_named = plan.options.as_learner or plan.options.as_dataset
    paths = _AMLB_PATHS[:1] if is_named else _AMLB_PATHS
    path = plan.path.absolute().as_posix() if plan.path else ""
    fits = list(filter(None, (re.search(pattern, path) for pattern in paths)))
    plan = plan.tool("AutoML Benchmark predictions").naming(
        **fits[0].groupdict() if len(fits) == 1 else {}
    )
    return of_instances(plan, by_order=True)


def by_products(paths: Sequence[Path]) -> list[Path]:
    return [path.with_name("metadata.json") for path in paths if path.name == "predictions.csv"]
