"""Runs exported from MLflow and Weights & Biases, and OpenML's evaluations."""

import numpy as np

from resultsdb.ingest.blocks import Reading
from resultsdb.ingest.detect.long import read_measure_and_value, score_blocks
from resultsdb.ingest.detect.roles import Roles
from resultsdb.ingest.detect.rows import failed_rows
from resultsdb.ingest.labels import combine, where

_METRIC = "metrics."


def read_mlflow(roles: Roles) -> Reading | None:
    """`search_runs`, whose prefixes tell metrics from settings."""
    has_metrics = any(column.name.lower().startswith(_METRIC) for column in roles.free())
    if not (has_metrics and roles.has_columns("runid", "experimentid")):
        return None
    run, parent = roles.column("runid"), roles.column("mlflowparentrunid")
    if run and parent:
        parents = set(parent.text().names)
        roles.drop(where(run.text(), parents.__contains__), "parents of nested runs")
    _drop_nameless_failures(roles)
    metrics = [column for column in roles.free() if column.name.lower().startswith(_METRIC)]
    measures = {column: column.name[len(_METRIC) :] for column in metrics}
    return Reading("MLflow", score_blocks(roles, measures))


def read_tracker_table(roles: Roles) -> Reading | None:
    """What the web pages of MLflow and Weights & Biases download."""
    is_mlflow = roles.has_columns("runid", "status", "sourcetype")
    if not (is_mlflow or roles.has_columns("name", "state", "runtime")):
        return None
    _drop_nameless_failures(roles)
    return Reading("MLflow" if is_mlflow else "Weights & Biases", score_blocks(roles))


def read_openml(roles: Roles) -> Reading | None:
    """`list_evaluations`: a learner is a flow with one setup."""
    if not roles.has_columns("flowname", "setupid", "dataname", "function", "value"):
        return None
    roles.prefer("dataset", "dataname")
    if roles.prefer("learner", "flowname", "setupid"):
        parts = [roles.table.names(column, "learner") for column in roles.find("learner")]
        roles.derive("learner", combine(parts, " setup ".join))
    reading = read_measure_and_value(roles)
    return reading and Reading("OpenML evaluations", reading.blocks)


def _drop_nameless_failures(roles: Roles) -> None:
    """A run that died before logging its settings belongs to no learner."""
    if (failed := failed_rows(roles)) is None:
        return
    nameless = np.zeros(roles.table.size, np.bool_)
    for column in [*roles.find("learner")[:1], *roles.find("dataset")[:1]]:
        nameless |= where(column.text(), lambda cell: not cell.strip())
    roles.drop(failed & nameless, "failed runs with no learner or dataset")
