"""What benchmark suites write: tsml and aeon, the AutoML Benchmark, fev and TabArena."""

import re

from resultsdb.experiment.measures import MeasureSpec, describe
from resultsdb.ingest.detect.keys import candidates
from resultsdb.ingest.detect.predictions import of_instances
from resultsdb.ingest.detect.scores import columns_are
from resultsdb.ingest.files import stem
from resultsdb.ingest.plan import ReadingPlan

# The corner cell says what the columns are.
_TSML_CORNERS = {"resamples:": "case", "folds:": "case", "estimators:": "learner"}

_FRAMEWORK = (
    r"(?P<learner>(?i:h2o|auto|tpot|gama|flaml|lightautoml|mljar|constant|(tuned)?randomforest)"
    r"[^/_]*)"
)
_AMLB_PATHS = (
    r"(?P<learner>[^/.]+)\.[^/]+/predictions/(?P<dataset>[^/]+)/(?P<fold>\d+)/predictions\.csv$",
    rf"/{_FRAMEWORK}_(?P<dataset>[^/]+)_(?P<fold>\d+)(_predictions)?\.csv$",
    rf"/(?P<dataset>[^/]+)_{_FRAMEWORK}_(?P<fold>\d+)(_predictions)?\.csv$",
)

# The scaled and the mean quantile loss, whose names mean other things elsewhere.
_FEV_MEASURES = {"sql": MeasureSpec("lower"), "mql": MeasureSpec("lower", has_units=True)}


def tsml_results(plan: ReadingPlan) -> ReadingPlan | None:
    corner = plan.table.columns[0]
    if not (across := _TSML_CORNERS.get(corner.name.lower())):
        return None
    plan = plan.tool("tsml results").settling("dataset", [corner], "tool")
    first, _, last = stem(plan.path).rpartition("_") if plan.path else ("", "", "")
    if across == "case":
        plan = plan.designing(bare="repeat")
        plan = plan.naming(learner=first, measure=last) if first else plan
    elif first and last == "mean":
        plan = plan.naming(measure=first)
    return columns_are(plan, across, "tool")


def tsml_predictions(plan: ReadingPlan) -> ReadingPlan | None:
    says = plan.table.says
    if "tsml" not in says:
        return None
    plan = plan.tool("tsml predictions").having(task=says["task"])
    if says["tsml"] == "train":
        return plan.passed_over("these are predictions on the training set")
    return of_instances(plan, by_order=True)


def amlb_results(plan: ReadingPlan) -> ReadingPlan | None:
    if not plan.has_columns("task", "framework", "fold", "result", "id"):
        return None
    # Each framework draws its own seed.
    plan = plan.tool("AutoML Benchmark", learner="framework", dataset="task", case="fold")
    # `result` repeats one of these, a different one from task to task.
    known = [
        c for c in plan.free() if describe(c.name).direction and (c.is_numeric or not c.sample)
    ]
    quality = [c for c in known if c.sample and describe(c.name).kind == "quality"]
    if not quality and plan.has_columns("metric"):
        return plan
    # A finished run leaves the measures of other kinds of task empty.
    return plan.measuring({column: column.name for column in known}).having(gaps_are_absent=True)


def amlb_predictions(plan: ReadingPlan) -> ReadingPlan | None:
    headers = [column.name for column in plan.table.columns]
    if headers[-2:] != ["predictions", "truth"] or candidates(plan, "learner"):
        return None
    is_named = plan.options.as_learner or plan.options.as_dataset
    paths = _AMLB_PATHS[:1] if is_named else _AMLB_PATHS
    path = plan.path.absolute().as_posix() if plan.path else ""
    found = [match.groupdict() for each in paths if (match := re.search(each, path))]
    plan = plan.tool("AutoML Benchmark predictions").naming(**found[0] if len(found) == 1 else {})
    return of_instances(plan, by_order=True)


def fev(plan: ReadingPlan) -> ReadingPlan | None:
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
    own = {key: _FEV_MEASURES[key] for c in known if (key := c.name.lower()) in _FEV_MEASURES}
    return plan.having(measures=own).measuring({column: column.name for column in known})


def tabarena(plan: ReadingPlan) -> ReadingPlan | None:
    """Its folds are repeats of three."""
    if not plan.has_columns("method", "fold", "metricerror", "timetrains"):
        return None
    return plan.tool("TabArena").designing(folds=plan.design.folds or 3)


def jmetal(plan: ReadingPlan) -> ReadingPlan | None:
    """`QualityIndicatorSummary.csv`. Elsewhere, `GD` and `SPREAD` mean other things."""
    if not plan.has_columns("algorithm", "problem", "executionid", "indicatorname"):
        return None
    lower = MeasureSpec("lower")
    measures = dict.fromkeys(["ep", "gd", "spread", "sp", "gspread", "ahd", "er"], lower)
    return plan.designing(cases_are=plan.design.cases_are or "runs").having(measures=measures)
