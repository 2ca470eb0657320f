"""Rows that are not ordinary results: summaries, unfinished and failed runs, training sets."""

import numpy as np

from resultsdb.ingest.batch import Labels
from resultsdb.ingest.columns import Column
from resultsdb.ingest.detect.roles import Roles
from resultsdb.ingest.detect.vocabulary import (
    CASE_ROLES,
    PARTITION_HEADERS,
    PARTITIONS,
    header_key,
    is_average,
    is_summary,
)
from resultsdb.ingest.labels import Mask, where
from resultsdb.names import listed, name_key

_FAILED = ("failed", "failure", "fail", "error", "crashed", "killed", "timeout", "oom", "memout")
_UNFINISHED = ("running", "scheduled", "pending", "queued")
_MOST_NAMES = 100_000  # more are ids, and not worth a pattern match each


def drop_summaries(roles: Roles, is_wide: bool = False) -> None:
    """`Average` as a dataset or fold, or any summary word in a row whose other names are empty."""
    names = [*roles.find("learner"), *roles.find("dataset")]
    cases = [
        c
        for c in roles.table.columns
        if CASE_ROLES.get(header_key(c.name)) in ("fold", "repeat", "seed")
    ]
    dropped = np.zeros(roles.table.size, np.bool_)
    words: list[str] = []
    for column in names + cases:
        text = column.text()
        found = {name for name in text.names[:_MOST_NAMES] if is_summary(name)}
        if not found:
            continue
        rows = where(text, found.__contains__)
        is_dataset = column in roles.find("dataset")
        if column not in cases and not (is_dataset and is_wide):
            is_sure = where(text, is_average) if is_dataset else np.zeros_like(rows)
            for other in names:
                is_sure |= where(other.text(), lambda name: not name.strip())
            rows &= is_sure
        words += [text.names[code] for code in np.unique(text.codes[rows])]
        dropped |= rows
    roles.drop(dropped, f"summaries ({listed(words)})")


def drop_unfinished(roles: Roles) -> None:
    if status := _status(roles):
        unfinished = where(status.text(), lambda name: name_key(name) in _UNFINISHED)
        roles.drop(unfinished, "unfinished runs")


def failed_rows(roles: Roles) -> Mask | None:
    if not (status := _status(roles)):
        return None
    roles.use("status", [status])
    return where(status.text(), lambda name: name_key(name) in _FAILED)


def partition(roles: Roles) -> Labels | None:
    """The column that says train or test. Its values are not folds, whatever its header."""
    for column in roles.free():
        if header_key(column.name) in PARTITION_HEADERS and column.sample:
            names = {name_key(cell) for cell in column.sample}
            if names.issubset(PARTITIONS):
                roles.use("partition", [column])
                return roles.table.names(column, "partition", name_key)
    return None


def _status(roles: Roles) -> Column | None:
    return roles.column("status") or roles.column("state")
