"""One result for each key. The same value twice is one result, and a value fills a failed one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import counted
from resultsdb.ingest.infer.completion import ask_about_ties, duplicate_key
from resultsdb.ingest.infer.plan import Plan
from resultsdb.ingest.labels import Floats
from resultsdb.ingest.read.categoricals import groups, row_keys, text_of, where


def origin(frame: pd.DataFrame, at: int, plans: Sequence[Plan]) -> tuple[Plan, int]:
    """The plan and the row of its table that a result came from. `plans` has one for each file."""
    return plans[frame["file"].iloc[at]], int(frame.index[at])


def place(frame: pd.DataFrame, at: int, plans: Sequence[Plan]) -> str:
    plan, row = origin(frame, at, plans)
    return f"{plan.table.place(row)}, column {frame['column'].iloc[at]!r}"


def without_repeats(
    frame: pd.DataFrame,
    typed: pd.DataFrame,
    key: list[str],
    plans: Sequence[Plan],
    repeated: set[int],
) -> pd.DataFrame:
    """Repeats whose values differ are refused. `typed` has the keys in their own spellings.

    `repeated` gains the files whose rows are kept in place of another file's.
    """
    if not _has_repeats(frame, key):
        return frame
    values = [
        _comparable(frame, name) for name in ("value", "predicted", "actual") if name in frame
    ]
    group, _ = groups([text_of(frame, name) for name in key])
    kept = pd.Series(np.isnan(values[0])).groupby(group).idxmin().to_numpy()
    differs = np.logical_or.reduce([(v != v[kept[group]]) & ~np.isnan(v) for v in values])
    if not differs.any():
        files = frame["file"].to_numpy()
        kept_files = files[kept[group]]
        is_dropped = kept[group] != np.arange(len(frame))
        is_tie = is_dropped & (kept_files == files) & ~np.isnan(values[0])
        if is_tie.any():
            ask_about_ties(plans[files[np.argmax(is_tie)]])
        repeated.update(np.unique(kept_files[kept_files != files]).tolist())
        return frame.iloc[np.sort(kept)]
    other = int(np.argmax(differs))
    one = int(kept[group[other]])
    places = place(frame, one, plans), place(frame, other, plans)
    for role in key:
        name, other_name = typed[role].iloc[[one, other]]
        if name != other_name:
            raise ResultsError(
                f"{name!r} at {places[0]} and {other_name!r} at {places[1]} differ only in letter "
                f"case, so they are one {role}, with two different values. If they are two, "
                "rename one; if not, remove one of the rows."
            )
    names = {role: frame[role].iloc[one] for role in key}
    spelled = ", ".join(f"{role} {name!r}" for role, name in names.items() if name)
    cause = (
        f"Duplicate key with different values: {spelled} is at {places[0]} and at {places[1]} "
        f"({counted(int(differs.sum()), 'conflict')} in all)."
    )
    raise duplicate_key(cause, *origin(frame, one, plans), *origin(frame, other, plans))


def _has_repeats(frame: pd.DataFrame, key: list[str]) -> bool:
    """By sorting, as the hash table of `DataFrame.duplicated` takes more memory than the frame."""
    keys = row_keys([text_of(frame, name) for name in key])
    if (keys[1:] > keys[:-1]).all():
        return False
    keys.sort()
    return bool((keys[1:] == keys[:-1]).any())


def _comparable(frame: pd.DataFrame, column: str) -> Floats:
    if not isinstance(frame[column].dtype, pd.CategoricalDtype):
        return frame[column].to_numpy()
    classes = text_of(frame, column)
    return np.where(where(classes, bool), classes.codes, np.nan)
