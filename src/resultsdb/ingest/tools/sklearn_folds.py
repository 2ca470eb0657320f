"""What scikit-learn's `cross_validate` returns, which does not say which fold each row is."""

import re

import numpy as np
import pandas as pd

from resultsdb.ingest.doubt import Doubt, Remedy
from resultsdb.ingest.infer.completion import as_keys
from resultsdb.ingest.infer.keys import usual, usual_cases
from resultsdb.ingest.infer.plan import Plan
from resultsdb.ingest.infer.row_names import case_parts, run_keys
from resultsdb.ingest.labels import Rows
from resultsdb.ingest.read.categoricals import encoded, groups
from resultsdb.ingest.read.table import Column
from resultsdb.ingest.tools.shared import with_folds
from resultsdb.ingest.tools.sklearn_search import measure_name
from resultsdb.ingest.vocabulary import is_size, is_unnamed

_SCORE = re.compile(r"(test|train)_.+|(fit|score)_time", re.I)
# Scores in the order of their folds fall, or rise, this often in a row only by a freak.
_STEPS_OF_A_SORT = 12


def cross_validate(plan: Plan) -> Plan | None:
    """The fold is in a column, or in pandas' index if that was kept, or is the row's place."""
    if not plan.has_columns("fittime", "scoretime"):
        return None
    scores = [column for column in plan.free() if _SCORE.fullmatch(column.name)]
    if len(scores) <= 2:
        return None
    plan = plan.tool("scikit-learn cross_validate")
    if "learner" in plan.names:
        plan = plan.marking("ignored", [plan.column("estimator")], "tool", "the fitted models")
    plan = plan.measuring({column: measure_name(plan, column.name) for column in scores})
    by_order = plan.design.by_order
    plan = usual_cases(usual(plan.designing(by_order=False), "learner", "dataset"))
    parts = case_parts(plan)
    if "fold" in parts:
        return with_folds(plan, len(parts["fold"].categories))
    if "case" in parts or (plan.options.case_column and not by_order):
        return plan
    run, _ = groups([*run_keys(plan), *parts.values()])
    index = [] if by_order else _index(plan, run)
    places = pd.Series(plan.numbers(index[0]) if index else np.arange(len(run)))
    # An index that starts again for each run is the fold. One that runs on gives the order.
    is_lone = not run.any() and places.min() < len(run) and (np.diff(np.sort(places)) == 1).any()
    restarts = bool(index) and (is_lone or places.duplicated().any())
    folds = places if restarts else places.groupby(run).rank(method="first") - 1
    if not by_order and (not restarts or pd.DataFrame([run, folds]).T.duplicated().any()):
        _refuse_settings(plan, run)
    if not by_order and (is_lone or not restarts):  # a lone run's index may be newer than a sort
        _refuse_other_orders(plan, run, scores, places.rank() if restarts else places)
    if folds.nunique() == 1:
        return plan
    plan = plan if index else plan.noting("folds are numbered by row order")
    labels = encoded(f"{fold:.0f}" for fold in folds)
    return with_folds(plan.deriving("case", labels, index, "fold"), folds.nunique())


def _index(plan: Plan, run: Rows) -> list[Column]:
    """One that was made a column is older than the one that took its place."""
    columns = sorted(plan.free(), key=lambda column: (is_unnamed(column.name), -column.position))
    return [
        column
        for column in columns
        if (is_unnamed(column.name) or re.fullmatch(r"index|level_\d+", column.name))
        and all(map(str.isdecimal, plan.table.distinct(column)))
        and pd.Series(plan.numbers(column)).groupby(run).nunique().max() > 1
    ][:1]


def _refuse_settings(plan: Plan, run: Rows) -> None:
    """A setting holds for several rows at a time, unlike a timestamp."""
    for column in plan.free():
        sizes = pd.Series(run).groupby([run, plan.table.text(column).codes]).size()
        is_split = len(sizes) > run.max() + 1 and sizes.min() > 1
        if is_split and not (is_size(column.name) or is_unnamed(column.name)):
            cause = f"the rows of one run have several values in the column {column.title}"
            remedies = [as_keys(plan, {column: role}) for role in ("learner", "dataset")]
            as_repeat = {"case_column": [plan.header(column)], "case_by_order": True}
            raise _doubt(
                plan, cause, [*(remedies if plan.of("dataset") else remedies[::-1]), as_repeat]
            )


def _refuse_other_orders(
    plan: Plan, run: Rows, scores: list[Column], places: "pd.Series[float]"
) -> None:
    """Rows that were sorted, added twice or partly dropped would meet the wrong folds."""
    order = np.argsort(places.to_numpy(), kind="stable")
    values = pd.DataFrame({column.name: plan.numbers(column)[order] for column in scores})
    # Times may well grow with the fold, but not from the first row to the last.
    times = values.filter(regex="(?i)time$")
    steps = values.drop(columns=times.columns).groupby(run[order]).diff().join(times.diff())
    rises, falls = (steps > 0).sum(), (steps < 0).sum()
    is_sorted = (rises * falls == 0) & (rises + falls >= _STEPS_OF_A_SORT)
    if is_sorted.any():
        raise _doubt(plan, f"the rows are sorted by {is_sorted.idxmax()!r}")
    if 2 * values.assign(run=run[order]).dropna().duplicated().sum() >= len(run) > 5:
        raise _doubt(plan, "its rows come again, as if the results were added twice")
    datasets = [plan.table.text(column).codes for column in plan.of("dataset")]
    sizes = pd.Series(np.bincount(run)[run]).groupby([*datasets, np.zeros(len(run))])
    strides = places.iloc[order].groupby(run[order]).diff().groupby(run[order])
    if sizes.nunique().max() > 1 or strides.nunique().max() > 1:
        raise _doubt(plan, "some learner lacks rows that others have")


def _doubt(plan: Plan, cause: str, remedies: list[Remedy] | None = None) -> Doubt:
    return Doubt(
        f"{plan.table.name} does not number its folds, and {cause}.",
        remedies or [],
        "Add a column `fold` before sorting or dropping rows. If each learner's rows are its "
        "folds, in order, pass --case-by-order.",
    )
