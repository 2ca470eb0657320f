"""Which fold each row of `cross_validate`'s output is, since the format does not say."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.ingest.batch import Labels
from resultsdb.ingest.columns import Column
from resultsdb.ingest.labels import Floats, Rows, encode, groups, occurrence
from resultsdb.ingest.layouts.roles import Roles
from resultsdb.ingest.layouts.vocabulary import header_key, is_unnamed

# Scores in the order of their folds fall, or rise, this often in a row only by a freak.
_STEPS_OF_A_SORT = 12


def folds(roles: Roles, run: Sequence[Labels], scores: Sequence[Column]) -> Labels:
    """By pandas' index if it was kept, else by row order, unless that is plainly not the folds'."""
    codes, _ = groups(run)
    runs = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    spare = [column for column in roles.free() if column not in scores]
    index = next(filter(_is_index, reversed(spare)), None)
    for column in spare:
        if column is not index and _splits_a_run(column.text().codes, runs):
            title = roles.table.title(column)
            raise _doubt(
                roles,
                f"one learner's rows on one dataset have several values in the column {title}",
                f"If it is the dataset, pass --dataset-column {title}; if a setting, name it and "
                "the learner's column each with --learner-column; if a repeat, pass "
                f"--case-column {title} --case-by-order",
            )
    if index:
        roles.use("case", [index])
        numbers, _ = index.floats(".")
        runs = [rows[np.argsort(numbers[rows])] for rows in runs]
        found = _by_index(numbers, runs)
    else:
        roles.note("folds are numbered by row order")
        found = occurrence(run, first=0)
    for column in scores:
        if column.name.lower().startswith("test_"):
            _check_order(roles, column, runs)
    return found


def _is_index(column: Column) -> bool:
    is_named_so = is_unnamed(column.name) or header_key(column.name) == "index"
    return is_named_so and all(cell.strip().isdecimal() for cell in column.text().names)


def _splits_a_run(values: np.ndarray, runs: list[Rows]) -> bool:
    """A setting holds for several rows at a time, unlike a timestamp."""
    counts = (Counter(values[rows].tolist()).values() for rows in runs)
    return any(len(each) > 1 and min(each) > 1 for each in counts)


def _by_index(index: Floats, runs: list[Rows]) -> Labels:
    """An index that starts again for each run is the fold. One that runs on gives the order."""
    longest = max(map(len, runs))
    repeats = len(runs) == 1 or len(np.unique(index)) < len(index)
    if not (repeats and all(index[rows].min() < longest for rows in runs)):
        index = index.copy()
        for rows in runs:
            index[rows] = np.unique(index[rows], return_inverse=True)[1]
    return encode(f"{fold:.0f}" for fold in index.tolist())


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
    if 2 * sum(map(_comes_again, varied)) > len(varied):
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
