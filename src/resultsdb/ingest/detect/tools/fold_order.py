"""Which fold each row of `cross_validate`'s output is, since the format does not say."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.ingest.batch import Labels
from resultsdb.ingest.columns import Column
from resultsdb.ingest.detect.roles import Roles
from resultsdb.ingest.detect.vocabulary import is_size, is_unnamed
from resultsdb.ingest.labels import Floats, Rows, encode, groups, occurrence

# Scores in the order of their folds fall, or rise, this often in a row only by a freak.
_STEPS_OF_A_SORT = 12


def folds(roles: Roles, run: Sequence[Labels], scores: Sequence[Column]) -> Labels:
    """By pandas' index if it was kept, else by row order, unless that is plainly not the folds'."""
    codes, _ = groups(run)
    runs = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    # An index that was made a column is older than the one that took its place.
    indexes = [column for column in reversed(roles.free()) if _is_index(column, runs)]
    index = min(indexes, key=lambda column: is_unnamed(column.name), default=None)
    if index:
        roles.use("case", [index])
        places, _ = index.floats(".")
    else:
        roles.note("folds are numbered by row order")
        places = occurrence(run, first=0).codes.astype(float)
    runs = [rows[np.argsort(places[rows])] for rows in runs]
    restarts = index is not None and _restarts(places, runs)
    if not restarts or any((np.diff(places[rows]) == 0).any() for rows in runs):
        _check_settings(roles, [column for column in roles.free() if column not in scores], runs)
    # A lone run's index may have been made after sorting.
    if not restarts or len(runs) == 1:
        for column in scores:
            # Times may well grow with the fold, but not from the first row to the last.
            is_time = column.name.lower().endswith("time")
            _check_order(roles, column, [np.arange(len(codes))] if is_time else runs)
    if not restarts:
        _check_whole(roles, places, runs)
        places = places.copy()
        for rows in runs:
            places[rows] = np.unique(places[rows], return_inverse=True)[1]
    return encode(f"{fold:.0f}" for fold in places.tolist())


def _is_index(column: Column, runs: list[Rows]) -> bool:
    is_named_so = is_unnamed(column.name) or re.fullmatch(r"index|level_\d+", column.name)
    if not (is_named_so and all(cell.strip().isdecimal() for cell in column.text().names)):
        return False
    codes = column.text().codes
    return any(np.ptp(codes[rows]) for rows in runs)  # `explode` gives a run's rows one number


def _restarts(index: Floats, runs: list[Rows]) -> bool:
    """An index that starts again for each run is the fold. One that runs on gives the order."""
    longest = max(map(len, runs))
    is_lone = len(runs) == 1 and (np.diff(index[runs[0]]) == 1).any()
    repeats = is_lone or len(np.unique(index)) < len(index)
    return repeats and all(index[rows[0]] < longest for rows in runs)


def _check_settings(roles: Roles, spare: list[Column], runs: list[Rows]) -> None:
    """A setting holds for several rows at a time, unlike a timestamp."""
    for column in spare:
        values = column.text().codes
        counts = (Counter(values[rows].tolist()).values() for rows in runs)
        if not is_size(column.name) and any(len(each) > 1 and min(each) > 1 for each in counts):
            title = roles.table.title(column)
            raise _doubt(
                roles,
                f"one learner's rows on one dataset have several values in the column {title}",
                f"If it is the dataset, pass --dataset-column {title}; if a setting, name it and "
                "the learner's column each with --learner-column; if a repeat, pass "
                f"--case-column {title} --case-by-order",
            )


def _check_whole(roles: Roles, places: Floats, runs: list[Rows]) -> None:
    """After a dropped row, every later fold of that run would meet the wrong one."""
    datasets = roles.labels("dataset").codes
    sizes = {(datasets[rows[0]], len(rows)) for rows in runs}
    has_gap = any(len(set(np.diff(np.unique(places[rows])))) > 1 for rows in runs)
    if has_gap or len(sizes) > len(np.unique(datasets)):
        raise _doubt(
            roles,
            "some learner lacks rows that others have",
            "Keep the rows of failed folds, or add a column `fold` before dropping any",
        )


def _check_order(roles: Roles, column: Column, runs: list[Rows]) -> None:
    values, _ = column.floats(".")
    by_run = [values[rows] for rows in runs]
    rises = sum(np.count_nonzero(own[1:] > own[:-1]) for own in by_run)
    falls = sum(np.count_nonzero(own[1:] < own[:-1]) for own in by_run)
    if not (rises and falls) and rises + falls >= _STEPS_OF_A_SORT:
        raise _doubt(
            roles,
            f"the rows are sorted by {column.name!r}",
            "Add a column `fold` before sorting, or keep the rows in their first order",
        )
    varied = [own for own in by_run if len(set(own[np.isfinite(own)])) > 2]
    if column.name.lower().startswith("test_") and 2 * sum(map(_comes_again, varied)) > len(varied):
        raise _doubt(
            roles,
            f"the scores in {column.name!r} come again, as if the results were added twice",
            "Remove the repeats, or add a column `fold`",
        )


def _comes_again(scores: Floats) -> bool:
    periods = (n for n in range(3, len(scores) // 2 + 1) if len(scores) % n == 0)
    return any(np.array_equal(scores[n:], scores[:-n], equal_nan=True) for n in periods)


def _doubt(roles: Roles, cause: str, remedy: str) -> ResultsError:
    return ResultsError(
        f"{roles.table.name} does not number its folds, and {cause}. {remedy}. If each learner's "
        "rows are its folds, in order, pass --case-by-order."
    )
