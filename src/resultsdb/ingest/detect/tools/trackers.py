"""Runs exported from MLflow, Weights & Biases and Optuna, and OpenML's evaluations."""

import numpy as np

from resultsdb.experiment.measures import describe
from resultsdb.experiment.names import clean_case_label, matching
from resultsdb.ingest.apply import Keys
from resultsdb.ingest.cells.columns import Column
from resultsdb.ingest.cells.labels import Mask, combine, renamed, where
from resultsdb.ingest.detect.keys import candidates, has, usual_cases
from resultsdb.ingest.detect.scores import unpack
from resultsdb.ingest.detect.tools.scikit_learn import with_folds
from resultsdb.ingest.plan import ReadingPlan

_METRIC = "metrics."


def mlflow(plan: ReadingPlan) -> ReadingPlan | None:
    """`search_runs`, whose prefixes tell metrics from settings."""
    if not (_metrics(plan) and plan.has_columns("runid", "experimentid")):
        return None
    named = candidates(plan, "learner")
    if any(column.name.startswith("params.") for column in named):
        tags = [column for column in named if column.name.startswith("tags.")]
        plan = plan.marking("ignored", tags, "tool", "a parameter names the learner")
    plan = _without_bystanders(_one_generation(plan.tool("MLflow")))
    metrics = {c: name for c, name in _metrics(plan).items() if c.sample} or _metrics(plan)
    return plan.measuring(metrics)


def downloaded_table(plan: ReadingPlan) -> ReadingPlan | None:
    """What the web pages of MLflow and Weights & Biases download."""
    is_mlflow = plan.has_columns("runid", "name", "status") or plan.has_columns(
        "runid", "sourcetype"
    )
    if not (is_mlflow or plan.has_columns("name", "state", "runtime")):
        return None
    name = "MLflow" if is_mlflow else "Weights & Biases"
    plan = plan.tool(name) if has(plan, "learner") else plan.tool(name, learner="name")
    return _without_bystanders(plan)


def openml(plan: ReadingPlan) -> ReadingPlan | None:
    """`list_evaluations`: a learner is a flow with one setup."""
    if not plan.has_columns("flowname", "setupid", "dataname", "function", "value"):
        return None
    plan = plan.tool("OpenML evaluations", dataset="dataname", measure="function")
    if "learner" not in plan.settled:
        columns = list(filter(None, map(plan.column, ("flowname", "setupid"))))
        parts = [plan.table.names(column, "learner") for column in columns]
        plan = plan.deriving("learner", combine(parts, " setup ".join), columns)
    lists, value = plan.column("values"), plan.column("value")
    if not (lists and lists.sample and value) or value.sample:
        return plan
    plan = unpack(plan, {lists: {}})
    return with_folds(plan, len(plan.of("score")))


def optuna(plan: ReadingPlan) -> ReadingPlan | None:
    """`trials_dataframe`: each trial is a learner."""
    number = plan.column("number")
    if not (number and plan.has_columns("state", "datetimestart")):
        return None
    plan = plan.tool("Optuna trials", case=[])
    if "learner" not in plan.settled:
        study = f"{plan.names['learner']} " if "learner" in plan.names else ""
        trials = plan.table.names(number, "trial")
        names = renamed(trials, [f"{study}trial {name}" for name in trials.names])
        plan = plan.deriving("learner", names, [number])
    for column in [c for c in plan.free() if c.name.startswith("params_")]:
        setting = plan.table.names(column, clean=clean_case_label)
        plan = plan.deriving("learner tag", setting, [column], column.name.removeprefix("params_"))
    values = [c for c in plan.free() if c.name == "value" or c.name.startswith("values_")]
    lone = plan.names.get("measure") or (*plan.options.directed, "value")[0]
    measures = {c: lone if len(values) == 1 else c.name.removeprefix("values_") for c in values}
    return plan.measuring(measures)


def _metrics(plan: ReadingPlan) -> dict[Column, str]:
    return {c: c.name[len(_METRIC) :] for c in plan.free() if c.name.lower().startswith(_METRIC)}


def _filled(column: Column) -> Mask:
    return where(column.text(), str.strip)


def _one_generation(plan: ReadingPlan) -> ReadingPlan:
    """Nested runs are their parent's folds, or the trials of a search whose result it holds."""
    run, parent = plan.column("runid"), plan.column("mlflowparentrunid")
    if not (run and parent):
        return plan
    is_parent = where(run.text(), set(parent.text().names).__contains__)
    is_child = _filled(parent) & ~is_parent
    metrics = _metrics(plan)
    wanted = matching(plan.options.measure or ["*"], list(metrics.values()))
    is_result = any(
        name in wanted and _filled(c)[is_parent].any() and not _filled(c)[is_child].any()
        for c, name in metrics.items()
        if describe(name).kind == "quality" or plan.options.measure
    )
    are_cases = any(_filled(column)[is_child].any() for column in usual_cases(plan).of("case"))
    are_named = any(_filled(column)[is_parent].all() for column in candidates(plan, "learner"))
    if is_result and not are_cases and (are_named or not candidates(plan, "learner")):
        return plan.skipping(is_child, "nested runs, whose parents hold the result")
    return plan.skipping(is_parent, "parents of nested runs")


def _without_bystanders(plan: ReadingPlan) -> ReadingPlan:
    """Runs that died before logging their settings, and runs that only group others."""
    keys = [*candidates(plan, "learner")[:1], *candidates(plan, "dataset")[:1]]
    lacks_name, lacks_case, is_idle = (np.full(plan.table.size, n == 2) for n in range(3))
    for column in keys:
        lacks_name |= ~_filled(column)
    for column in usual_cases(plan).of("case"):
        lacks_case |= ~_filled(column)
    quality = [c for c in plan.free() if describe(c.name).kind == "quality" and c.has_fractions]
    for column in _metrics(plan) or [c for c in quality if describe(c.name).direction] or quality:
        is_idle &= ~_filled(column)
    failed = Keys(plan).failed
    dropped = is_idle & (lacks_name | lacks_case) | (
        False if failed is None else failed & lacks_name
    )
    return plan.skipping(dropped, "runs with no result of their own")
