"""What scikit-learn's `cross_validate` returns, which does not say which fold each row is."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from resultsdb.ingest.doubt import Doubt, Remedy
from resultsdb.ingest.infer.keys import usual, usual_cases
from resultsdb.ingest.infer.plan import ROLE_OPTIONS, Plan, Role
from resultsdb.ingest.infer.row_names import case_parts, run_keys
from resultsdb.ingest.labels import Floats, Rows
from resultsdb.ingest.read.categoricals import (
    Text,
    constant,
    encoded,
    groups,
    numbered,
)
from resultsdb.ingest.read.table import Column
from resultsdb.ingest.tools.shared import with_folds
from resultsdb.ingest.tools.sklearn_search import measure_name
from resultsdb.ingest.vocabulary import is_size, is_unnamed

_SCORE = re.compile(r"(test|train)_.+|(fit|score)_time", re.I)


_SETTING_ROLES: tuple[Role, ...] = ("learner", "dataset")
# Scores in the order of their folds fall, or rise, this often in a row only by a freak.
_STEPS_OF_A_SORT = 12


def cross_validate(plan: Plan) -> Plan | None:
    if not plan.has_columns("fittime", "scoretime"):
        return None
    measures = {c: measure_name(plan, c.name) for c in plan.free() if _SCORE.fullmatch(c.name)}
    if len(measures) <= 2:
        return None
    plan = plan.tool("scikit-learn cross_validate")
    if "learner" in plan.names:
        plan = plan.marking("ignored", [plan.column("estimator")], "tool", "the fitted models")
    plan = plan.measuring(measures)
    by_order, is_stated = plan.design.by_order, bool(plan.options.case_column)
    plan = usual_cases(usual(plan.designing(by_order=False), "learner", "dataset"))
    parts = case_parts(plan)
    if "fold" in parts:
        return with_folds(plan, len(parts["fold"].categories))
    if "case" in parts or (is_stated and not by_order):
        return plan
    run = [*run_keys(plan), *parts.values()]
    if by_order:
        index, fold = list[Column](), numbered(run, first=0)
    else:
        index, fold = _folds(plan, run, list(measures))
    if len(fold.categories) == 1:
        return plan
    plan = plan if index else plan.noting("folds are numbered by row order")
    return with_folds(plan.deriving("case", fold, index, "fold"), len(fold.categories))


def _folds(plan: Plan, run: list[Text], scores: list[Column]) -> tuple[list[Column], Text]:
    """By pandas' index if it was kept, else by row order, unless that is plainly not the folds'."""
    codes, _ = groups(run)
    runs = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    # An index that was made a column is older than the one that took its place.
    indexes = [column for column in reversed(plan.free()) if _is_index(plan, column, runs)]
    index = sorted(indexes, key=lambda column: is_unnamed(column.name))[:1]
    places = plan.numbers(index[0]) if index else numbered(run, first=0).codes.astype(float)
    runs = [rows[np.argsort(places[rows])] for rows in runs]
    restarts = bool(index) and _restarts(places, runs)
    if not restarts or any((np.diff(places[rows]) == 0).any() for rows in runs):
        _check_settings(plan, [column for column in plan.free() if column not in index], runs)
    # A lone run's index may have been made after sorting.
    if not restarts or len(runs) == 1:
        for column in scores:
            # Times may well grow with the fold, but not from the first row to the last.
            is_time = column.name.lower().endswith("time")
            _check_order(plan, column, [np.arange(len(codes))] if is_time else runs)
    if not restarts:
        _check_whole(plan, places, runs)
        places = places.copy()
        for rows in runs:
            places[rows] = np.unique(places[rows], return_inverse=True)[1]
    return index, encoded(f"{fold:.0f}" for fold in places.tolist())


def _is_index(plan: Plan, column: Column, runs: list[Rows]) -> bool:
    is_named_so = is_unnamed(column.name) or re.fullmatch(r"index|level_\d+", column.name)
    if not (is_named_so and all(cell.strip().isdecimal() for cell in plan.table.distinct(column))):
        return False
    codes = plan.table.text(column).codes
    return any(np.ptp(codes[rows]) for rows in runs)  # `explode` gives a run's rows one number


def _restarts(index: Floats, runs: list[Rows]) -> bool:
    """An index that starts again for each run is the fold. One that runs on gives the order."""
    longest = max(map(len, runs))
    is_lone = len(runs) == 1 and (np.diff(index[runs[0]]) == 1).any()
    repeats = is_lone or len(np.unique(index)) < len(index)
    return repeats and all(index[rows[0]] < longest for rows in runs)


def _check_settings(plan: Plan, spare: list[Column], runs: list[Rows]) -> None:
    """A setting holds for several rows at a time, unlike a timestamp."""
    for column in spare:
        values = plan.table.text(column).codes
        counts = (Counter(values[rows].tolist()).values() for rows in runs)
        if not is_size(column.name) and any(len(sizes) > 1 and min(sizes) > 1 for sizes in counts):
            raise _doubt(
                plan,
                f"the rows of one run have several values in the column {column.title}",
                "It may be a setting, the dataset or a repeat",
                [
                    {ROLE_OPTIONS[role]: [*map(plan.header, [*plan.of(role), column])]}
                    for role in (_SETTING_ROLES if plan.of("dataset") else _SETTING_ROLES[::-1])
                ]
                + [{"case_column": [plan.header(column)], "case_by_order": True}],
            )


def _check_whole(plan: Plan, places: Floats, runs: list[Rows]) -> None:
    """After a dropped row, every later fold of that run would meet the wrong one."""
    datasets, _ = groups([constant("", plan.table.size), *map(plan.table.text, plan.of("dataset"))])
    sizes = {(datasets[rows[0]], len(rows)) for rows in runs}
    has_gap = any(len(set(np.diff(np.unique(places[rows])))) > 1 for rows in runs)
    if has_gap or len(sizes) > len(np.unique(datasets)):
        raise _doubt(
            plan,
            "some learner lacks rows that others have",
            "Keep the rows of failed folds, or add a column `fold` before dropping any",
        )


def _check_order(plan: Plan, column: Column, runs: list[Rows]) -> None:
    values = plan.numbers(column)
    by_run = [values[rows] for rows in runs]
    rises = sum(np.count_nonzero(run[1:] > run[:-1]) for run in by_run)
    falls = sum(np.count_nonzero(run[1:] < run[:-1]) for run in by_run)
    if not (rises and falls) and rises + falls >= _STEPS_OF_A_SORT:
        raise _doubt(
            plan,
            f"the rows are sorted by {column.name!r}",
            "Add a column `fold` before sorting, or keep the rows in their first order",
        )
    varied = [run for run in by_run if len(set(run[np.isfinite(run)])) > 2]
    if column.name.lower().startswith("test_") and 2 * sum(map(_comes_again, varied)) > len(varied):
        raise _doubt(
            plan,
            f"the scores in {column.name!r} come again, as if the results were added twice",
            "Remove the repeats, or add a column `fold`",
        )


def _comes_again(scores: Floats) -> bool:
    periods = (n for n in range(3, len(scores) // 2 + 1) if len(scores) % n == 0)
    return any(np.array_equal(scores[n:], scores[:-n], equal_nan=True) for n in periods)


def _doubt(plan: Plan, cause: str, remedy: str, remedies: Sequence[Remedy] = ()) -> Doubt:
    return Doubt(
        f"{plan.table.name} does not number its folds, and {cause}. {remedy}.",
        remedies,
        "If each learner's rows are its folds, in order, pass --case-by-order.",
    )
