"""Stored values labelled by learner, dataset or tag, for an analysis of variance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from resultsdb.analysis.parts import tag_values
from resultsdb.analysis.samples import Samples, samples_of
from resultsdb.errors import ResultsError
from resultsdb.grouping import Flags, Floats, Ints
from resultsdb.names import counted, listed, name_key
from resultsdb.ranking.settings import Missing, Settings
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Measure, Study


@dataclass(frozen=True)
class Factor:
    name: str
    levels: list[str]
    codes: Ints  # [values]


@dataclass(frozen=True)
class Design:
    measure: Measure
    values: Floats
    factors: list[Factor]
    notes: list[str]
    """What was left out or pooled."""


def design(store: Store, study: Study, settings: Settings, by: Sequence[str]) -> Design:
    """With nothing in `by`, the factors are whichever of learner and dataset vary."""
    samples = samples_of(store, study, settings)
    varying = {"learner": len(samples.learners) > 1, "dataset": len(samples.datasets) > 1}
    names = [name_key(name) for name in by] or list(filter(varying.get, varying)) or ["learner"]
    if len(names) > 2 or len(set(names)) < len(names):
        raise ResultsError("Pass --by once, or twice with different factors.")
    labels: dict[str, Sequence[str | None]] = {"learner": samples.learners}
    for tag in set(names) - set(varying):
        labels[tag] = list(map(tag_values(store, study, tag).get, samples.learners))
    is_tagged = np.array([None not in own for own in zip(*labels.values(), strict=True)])
    notes = []
    if untagged := [samples.learners[row] for row in np.flatnonzero(~is_tagged)]:
        notes.append(f"Left out, for want of a tag: {listed(untagged)}.")

    cells = samples.cell_means()
    runs = is_tagged & (cells.sizes > 0)  # [datasets, learners]
    gaps, failures = is_tagged & ~runs, cells.failures * is_tagged
    if settings.missing == "common":
        incomplete = (gaps | (failures > 0)).any(axis=1)
        runs[incomplete] = False
        if incomplete.any():
            left_out = listed(samples.datasets[i] for i in np.flatnonzero(incomplete))
            notes.append(f"Left out, as a learner failed or is missing there: {left_out}.")
    # Crossed with the datasets, a learner is measured against the others on its own datasets.
    is_pooled = set(names) != set(varying)
    _refuse_holes(samples, failures, gaps & is_pooled, settings.missing)

    layers, rows = np.nonzero(runs)
    factors = []
    for name in names:
        of_run = (
            [samples.datasets[i] for i in layers]
            if name == "dataset"
            else ([str(labels[name][row]) for row in rows.tolist()])
        )
        codes = {level: code for code, level in enumerate(dict.fromkeys(of_run))}
        if len(codes) < 2:
            raise ResultsError(
                f"ANOVA by {name} needs two of them with values, and the selection has "
                f"{listed(f'only {level}' for level in codes) or 'none'}. "
                "Select more, or pass another --by."
            )
        by_value = np.repeat([codes[level] for level in of_run], cells.sizes[runs])
        factors.append(Factor(name, list(codes), by_value))
    if "dataset" not in names and len(set(layers)) > 1:
        notes.append(
            f"{counted(len(set(layers)), 'dataset')} are pooled, so their differences count as "
            "error. Select one with --dataset, or make them a factor with --by dataset."
        )
    values = np.concatenate(
        [grid.values[own].ravel() for grid, own in zip(samples.grids, runs, strict=True)]
    )
    values = values[~np.isnan(values)]
    if np.isinf(values).any():
        raise ResultsError(
            f"{samples.measure.name} has infinite values, which have no variance. "
            "Choose another --measure, or use `resultsdb stats friedman`."
        )
    return Design(samples.measure, values, factors, notes)


def _refuse_holes(samples: Samples, failures: Ints, gaps: Flags, missing: Missing) -> None:
    """A mean over only what a learner managed would favour one that crashes on hard problems."""
    for holes, cause in ((failures, "has failed scores"), (gaps, "has no results")):
        if missing == "lose" and holes.any():
            dataset, learner = np.argwhere(holes)[0]
            others = int(np.count_nonzero(holes)) - 1
            likewise = f" (and likewise {counted(others, 'other run')})" if others else ""
            raise ResultsError(
                f"{samples.learners[learner]} {cause} on {samples.datasets[dataset]}"
                f"{likewise}, "
                "and a mean of the rest could flatter it. Pass --missing common to keep the "
                "complete datasets only, or --missing skip to use what there is. "
                "`resultsdb stats friedman` counts failures against a learner."
            )
