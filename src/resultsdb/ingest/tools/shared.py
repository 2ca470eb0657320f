"""What the tables of several tools need."""

from collections.abc import Sequence

import numpy as np

from resultsdb.experiment.credentials import names_secret
from resultsdb.experiment.measures import describe
from resultsdb.experiment.names import clean_case_label
from resultsdb.ingest.doubt import Doubt, Remedy
from resultsdb.ingest.infer.keys import candidates, usual_cases
from resultsdb.ingest.infer.plan import Plan, Use
from resultsdb.ingest.infer.row_names import failed_rows
from resultsdb.ingest.labels import Mask
from resultsdb.ingest.read.categoricals import where
from resultsdb.ingest.read.table import Column

_MOST_USUAL_FOLDS = 10


def with_folds(plan: Plan, splits: int, are_repeated: bool = False) -> Plan:
    """Many splits are as likely repeats of a few folds, which overlap and need another test."""
    design = plan.design
    if design.by_user or not (are_repeated or splits > _MOST_USUAL_FOLDS):
        return plan
    remedies: list[Remedy] = [
        {"folds": k} for k in (10, 5, 3, 2, 4) if k < splits and splits % k == 0
    ]
    raise Doubt(
        f"{plan.table.name} has {splits} splits, and does not say how they were drawn. Repeats of "
        "k folds overlap, and need another test than one round of folds does. For random splits, "
        "pass --test-train-ratio with the test size over the training size.",
        [*remedies[:3], *([] if are_repeated else [{"cases_are": "folds"}])],
    )


def with_settings(plan: Plan, prefix: str) -> Plan:
    """The columns that start so are the learner's tags."""
    keys = {
        column: column.name[len(prefix) :]
        for column in plan.free()
        if column.name.lower().startswith(prefix)
    }
    tags = [
        (Use("learner tag", "tool", called=key), plan.table.names(column, clean=clean_case_label))
        for column, key in keys.items()
        if not names_secret(key)
    ]
    return plan.adding(tags, keys) if tags else plan


def filled(plan: Plan, column: Column) -> Mask:
    return where(plan.table.text(column), str.strip)


def without_bystanders(plan: Plan, metrics: Sequence[Column] = ()) -> Plan:
    """Skip a tracker's runs that died before logging their settings, or only group others."""

    def gaps(columns: Sequence[Column]) -> Mask:
        return ~np.array([filled(plan, column) for column in columns], np.bool_).reshape(
            -1, plan.table.size
        )

    lacks_name = gaps(candidates(plan, "learner")[:1] + candidates(plan, "dataset")[:1]).any(axis=0)
    lacks_case = gaps(usual_cases(plan).of("case")).any(axis=0)
    quality = [
        column
        for column in plan.free()
        if describe(column.name).kind == "quality" and column.has_fractions
    ]
    known = [column for column in quality if describe(column.name).direction]
    is_idle = gaps(metrics or known or quality).all(axis=0)
    dropped = (is_idle & (lacks_name | lacks_case)) | (failed_rows(plan) & lacks_name)
    return plan.skipping(dropped, "runs with no result of their own")
