"""What passes for folds or repeats must be like them: numbered, and in no telling order.

The tests take cases for draws of one kind. Protocols, horizons and steps are not.
"""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from resultsdb.experiment.names import are_numerals, listed
from resultsdb.ingest.doubt import TRUST, Doubt
from resultsdb.ingest.infer.completion import as_keys, last_step
from resultsdb.ingest.infer.explain import role_options
from resultsdb.ingest.infer.headers import differ_in_words
from resultsdb.ingest.read.categoricals import n_distinct, text_of
from resultsdb.ingest.read.table import Column
from resultsdb.ingest.tidy.axes import Axis
from resultsdb.ingest.vocabulary import CASE_ROLES

_FEWEST = 4  # three folds are in order every third time
_TREND = 3  # standard errors of a rank correlation
_UNNUMBERED = re.compile(r"^-1$|[^\d\s]\s*$")


def ask_about_cases(every: Iterable[Axis]) -> None:
    for axis in every:
        if axis.role != "case" or len(axis.names) < 2:
            continue
        if not axis.column:
            _ask_about_numbered_headers(axis)
        elif axis.column in axis.plan.uses:
            _ask_about_iterations(axis, axis.column)
            if axis.melted.kind == "score":
                _ask_about_words(axis, axis.column)


def _ask_about_words(axis: Axis, column: Column) -> None:
    """`oof` among the folds is a summary, and `random` and `scaffold` are kinds of split."""
    plan, part = axis.plan, CASE_ROLES.get(column.key)
    words = list(filter(_UNNUMBERED.search, axis.names))
    if part == "fold" and 0 < 2 * len(words) < len(axis.names):
        raise axis.doubt(words, "may be no fold, as the others have numbers.")
    # A `fold` may be called after the site that it leaves out, and a `case` anything.
    if plan.uses[column].basis != "header" or "fold" in column.key or part == "case":
        return
    if differ_in_words(axis.names) and _are_shared(axis):
        tests = [plan.keeping(column, name) for name in axis.names if name.lower() == "test"]
        raise Doubt(
            f"{plan.table.name}: {column.title} holds {listed(map(repr, axis.names), 4)}, which "
            "may be different conditions, and no repeats of one.",
            [*tests, *(as_keys(plan, {column: role}) for role in ("dataset", "learner")), TRUST],
        )


def _are_shared(axis: Axis) -> bool:
    """Names that each learner has to itself are those of runs."""
    return n_distinct([text_of(axis.melted.frame, "learner"), axis.by_row]) > len(axis.names)


def _ask_about_iterations(axis: Axis, column: Column) -> None:
    plan = axis.plan
    if CASE_ROLES.get(column.key) != "iteration" or plan.uses[column].basis != "header":
        return
    if "seed" in axis.melted.parts or _has_trend(axis):
        raise Doubt(
            f"{plan.table.name}: if {column.title} counts steps of training, only one step of each "
            "run is a result; if it counts repeats, all are.",
            [*last_step(plan, column), role_options(plan, "case")],
        )


def _ask_about_numbered_headers(axis: Axis) -> None:
    are_bare = are_numerals([column.name for column in axis.headers])
    if are_bare and not axis.plan.options.layout and _has_trend(axis):
        raise Doubt(
            f"{axis.plan.table.name}: the scores rise or fall along the columns "
            f"{listed(axis.names, 4)}, so those may be horizons or sizes, and no folds.",
            [{"layout": "datasets"}, TRUST],
        )


def _has_trend(axis: Axis) -> bool:
    """Whether, in most runs, scores follow the cases' numbers as they hardly would by chance."""
    if axis.melted.kind != "score" or len(axis.values) < _FEWEST or not are_numerals(axis.names):
        return False
    values = axis.values
    order = pd.Series(values.index.map(float), values.index).rank()
    with np.errstate(all="ignore"):  # of scores that never change
        trends = values.rank().corrwith(order).fillna(0)
    trend = trends.groupby(level=0).median().abs().median()  # each measure has its own direction
    return bool(trend >= min(_TREND / np.sqrt(len(values) - 1), 0.999))
