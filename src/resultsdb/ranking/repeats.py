"""Repeats of a cross-validation or a hold-out that the learners do not all share.

Each repeat draws on the whole dataset, so having fewer of them hides no hard case, and having them
under other seeds is no failure.
"""

from dataclasses import dataclass

import numpy as np

from resultsdb.ranking.grids import Grid
from resultsdb.tabular.grouping import Flags, Ints, distinct

_UNLABELLED = 2**30
"""Above any stored id: for a fold that is known only under the seeds of other repeats."""


@dataclass(frozen=True)
class PairedRepeats:
    grid: Grid
    folds: Ints  # [columns], -1 for the packed ones
    is_due: Flags  # [learners, columns]
    """The cases of the repeats that a learner has begun, or all of them if it has begun none."""
    places: bytes
    """The repeats in whose place others were put. Empty if none were."""


def pair_repeats(
    grid: Grid, n_selected: int, labels: Ints, folds: Ints, repeats: Ints
) -> PairedRepeats:
    """Put each learner's rare repeats, in order, in the place of the common ones that it lacks.

    Where the seeds drew the folds, such pairs are arbitrary, which costs power but is valid. Where
    they seeded only the learners, the pairs are the right ones. `folds` and `repeats` number the
    parts of the grid's `labels`.
    """
    rows, cases, values = grid.entries()
    at = np.searchsorted(labels, cases)
    folds, repeats = distinct(folds)[1], distinct(repeats)[1]
    n_rows, n_folds, n_repeats = len(grid.values), int(folds.max()) + 1, int(repeats.max()) + 1
    has = np.zeros((n_rows, n_repeats), bool)
    has[rows, repeats[at]] = True
    has_value = ~np.isnan(grid.values[:n_selected]).all(axis=1)
    holders = has[:n_selected][has_value].sum(axis=0)
    order = np.argsort(-holders, kind="stable")[: has.sum(axis=1).max()]
    is_common = 2 * holders > has_value.sum()

    owners, rare = np.nonzero(has & ~is_common)
    free_first = np.argsort((has & is_common)[:, order], axis=1, kind="stable")
    targets = order[free_first[owners, np.arange(len(owners)) - np.searchsorted(owners, owners)]]
    ids = _UNLABELLED + np.arange(n_repeats * n_folds)
    keys = repeats.astype(np.int64) * n_folds + folds
    places = b""
    if (targets != rare).any():
        ids[keys] = labels
        moves = ~is_common[repeats[at]]
        wanted = rows[moves].astype(np.int64) * n_repeats + repeats[at][moves]
        target = targets[np.searchsorted(owners * n_repeats + rare, wanted)]
        cases[moves] = ids[target * n_folds + folds[at][moves]]
        grid = Grid.of_entries(n_rows, rows, cases, values, n_selected)
        has[owners, rare] = False
        has[owners, targets] = True
        places = ids.reshape(-1, n_folds)[order].tobytes() + bytes(is_common[order])

    unlabelled = grid.case_ids >= _UNLABELLED
    known = keys[np.searchsorted(labels, grid.case_ids).clip(max=len(labels) - 1)]
    repeat, fold = np.divmod(np.where(unlabelled, grid.case_ids - _UNLABELLED, known), n_folds)
    is_due = has[:, repeat] | ~has.any(axis=1, keepdims=True)
    return PairedRepeats(grid, np.where(grid.case_ids < 0, -1, fold), is_due, places)
