"""What becomes of stored rows when new ones with the same keys arrive."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from resultsdb.stats.equality import equal
from resultsdb.tabular.grouping import Columns, Flags, Ints, concatenate

Mode = Literal["add", "replace", "replace_runs"]

_ROUND_OFF = 1e-9


@dataclass(frozen=True)
class Merge:
    is_new: Flags  # [incoming]: no stored row has its key
    overwrites: Flags  # [incoming]: it takes a stored row's place
    is_kept: Flags  # [stored]
    is_older: Flags  # [stored]: no incoming row has its key
    repeats: tuple[Ints, Ints]
    """Incoming rows that are already stored, and those stored rows."""
    conflicts: tuple[Ints, Ints]
    """Incoming rows that may not overwrite, and the stored rows that they differ from."""

    @property
    def is_written(self) -> Flags:
        return self.is_new | self.overwrites


def merge(
    stored: Columns,
    incoming: Columns,
    keys: Sequence[str],
    values: Sequence[str],
    mode: Mode,
    tolerance: float,
) -> Merge:
    """The same value again changes nothing, and a real one may fill a failed one (NaN)."""
    n_stored, n_incoming = len(stored[keys[0]]), len(incoming[keys[0]])
    old, new = same_keys(stored, incoming, keys) if n_stored else np.empty((2, 0), np.int64)
    differs, may_fill = np.zeros(len(old), bool), np.ones(len(old), bool)
    for name in values:
        before, after = stored[name][old].astype(float), incoming[name][new].astype(float)
        same = equal(before, after, tolerance if mode == "add" else 0.0)
        same |= np.isnan(before) & np.isnan(after)
        differs |= ~same
        may_fill &= same | np.isnan(before)
    refused = differs & ~may_fill & (mode == "add")
    is_new, overwrites = np.ones(n_incoming, bool), np.zeros(n_incoming, bool)
    is_new[new], overwrites[new] = False, differs & ~refused
    is_older, is_kept = np.ones(n_stored, bool), np.full(n_stored, mode != "replace_runs")
    is_older[old], is_kept[old] = False, ~differs | refused
    repeats, conflicts = (new[~differs], old[~differs]), (new[refused], old[refused])
    return Merge(is_new, overwrites, is_kept, is_older, repeats, conflicts)


def differing_runs(
    stored: Columns, fresh: Columns, keys: Sequence[str], values: Sequence[str]
) -> Ints:
    """The runs with a row that is in one table only, or that differs by more than round-off."""
    merged = merge(stored, fresh, keys, values, "add", _ROUND_OFF)
    differs = np.ones(len(fresh["run_id"]), bool)
    differs[merged.repeats[0]] = False
    return np.union1d(stored["run_id"][merged.is_older], fresh["run_id"][differs])


def join(first: Columns, second: Columns) -> Columns:
    if not len(next(iter(first.values()))):
        return second
    return concatenate([first, second])


def same_keys(stored: Columns, incoming: Columns, keys: Sequence[str]) -> tuple[Ints, Ints]:
    """The stored rows whose key comes again, and the incoming rows that have it."""
    both = [np.concatenate([stored[name], incoming[name]]) for name in keys]
    order = np.lexsort(both[::-1])  # stable, so a stored row comes just before its twin
    repeats = np.ones(len(order) - 1, bool)
    for column in both:
        ordered = column[order]
        repeats &= ordered[1:] == ordered[:-1]
    return order[:-1][repeats], order[1:][repeats] - len(stored[keys[0]])
