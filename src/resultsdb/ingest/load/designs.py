"""Joining what a file says of its datasets' designs to what is stored."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.experiment.design import STATED, CasesAre, Design, Part
from resultsdb.experiment.names import name_key
from resultsdb.ingest.batch import Batch
from resultsdb.ingest.load.intake import Intake
from resultsdb.ingest.load.statements import Statement, Subject, about_design
from resultsdb.store import tables
from resultsdb.store.catalogue import Measure
from resultsdb.store.designs import read_bare_parts, read_designs, write_designs
from resultsdb.tabular.grouping import Ints, distinct

_CASES_ARE: dict[Part, str] = {
    "instance": "instances",
    "fold": "folds",
    "repeat": "runs",
    "seed": "runs",
}
# Folds of one dataset differ in size by a row or so, and so do the ratios that files give.
_RATIO_TOLERANCE = 0.1


def stated_design(
    cases_are: CasesAre | None, folds: int | None, ratio: float | None, cluster: str | None = None
) -> Design:
    """What the user's options say."""
    if ratio is not None and not 0 < ratio < math.inf:
        raise ResultsError(f"--test-train-ratio must be above 0, such as 0.25, and not {ratio}.")
    design = Design(cases_are=cases_are, folds=folds, test_train_ratio=ratio, cluster_tag=cluster)
    return replace(design, by_user=bool(design.settings()))


def load_designs(intake: Intake, batch: Batch, measures: Sequence[Measure], stated: Design) -> bool:
    """`measures` begin with those of the batch's scores. Returns whether anything changed."""
    if not (batch.designs or batch.bare_parts or stated.by_user):
        return False
    given = {
        name: merge_designs(batch.designs.get(name_key(name), Design()), stated, name)
        for name in intake.datasets
    }
    ids = {intake.datasets[name]: name for name, design in given.items() if design.settings()}
    for dataset, name in ids.items():
        for said, ingest_ids in intake.speakers("dataset", name):
            design = merge_designs(said.designs.get(name_key(name), Design()), stated, name)
            intake.state(about_design(dataset, design), ingest_ids)
    changed = {}
    for dataset, old in _stored(intake, ids).items():
        merged = merge_designs(old, given[ids[dataset]], ids[dataset])
        if merged != old:
            changed[dataset] = merged
    write_designs(intake.store, changed)
    return _load_bare_parts(intake, batch, measures) or bool(changed)


def _stored(intake: Intake, dataset_ids: Collection[int]) -> dict[int, Design]:
    which = intake.store.one_of(tables.datasets.c.id, dataset_ids)
    return read_designs(intake.store, which) if dataset_ids else {}


def _load_bare_parts(intake: Intake, batch: Batch, measures: Sequence[Measure]) -> bool:
    scores = batch.scores
    if not scores:
        return False
    stored, rows = read_bare_parts(intake.store, intake.datasets.values()), []
    n_measures = len(scores.measure.names)
    cells: Ints = np.arange(len(scores.dataset.names))
    if n_measures > 1:
        cells = distinct(scores.dataset.codes * np.int64(n_measures) + scores.measure.codes)[0]
    for cell in cells.tolist():
        name, measure = scores.dataset.names[cell // n_measures], measures[cell % n_measures]
        new = _bare_part(batch, name, measure)
        dataset = intake.datasets[name]
        old = stored.get((dataset, measure.id))
        subject = Subject("bare label", dataset_id=dataset, measure_id=measure.id)
        for said, ingest_ids in intake.speakers("dataset", name):
            if new and _bare_part(said, name, measure) == new:
                intake.state(Statement(subject, {"part": new}), ingest_ids)
        if new and not old:
            rows.append({"dataset_id": dataset, "measure_id": measure.id, "part": new})
        elif new and old and _CASES_ARE[old] != _CASES_ARE[new]:
            if _stored(intake, [dataset])[dataset].cases_are:
                continue
            raise ResultsError(
                f"{name} has {measure.name} for each {old}, and these results have it for each "
                f"{new}, so nothing was stored. If they are the same cases, pass --cases-are "
                f"{_CASES_ARE[old]} or --cases-are {_CASES_ARE[new]}. If not, pass --study to "
                "keep them apart."
            )
    intake.store.insert(tables.bare_labels, rows)
    return bool(rows)


def _bare_part(batch: Batch, dataset: str, measure: Measure) -> Part | None:
    key = name_key(dataset)
    usual = batch.designs[key].bare if key in batch.designs else None
    return batch.bare_parts.get((key, name_key(measure.name)), usual)


def merge_designs(old: Design, new: Design, dataset: str) -> Design:
    """Each fills the other's gaps. The user outranks a file, and two files must agree."""
    first, second = (new, old) if new.by_user else (old, new)
    settled: dict[str, Any] = {}
    for field in STATED:
        one, other = getattr(first, field), getattr(second, field)
        if one and other and not first.by_user and not _agree(one, other):
            option = "--" + field.replace("_tag", "_column").replace("_", "-")
            raise ResultsError(
                f"Results for {dataset} disagree on their design, so nothing was stored. Pass "
                f"{option} {_spell(one)} or {option} {_spell(other)} to say which is right, or "
                "--study to keep different experiments apart."
            )
        settled[field] = one or other
    # Where headers differ, the more careful reading holds, whichever came first.
    settled["repeats_are"] = min(filter(None, [old.repeats_are, new.repeats_are]), default=None)
    return Design(**settled, by_order=old.by_order or new.by_order, by_user=first.by_user)


def _agree(one: Any, other: Any) -> bool:
    if isinstance(one, float):
        return math.isclose(one, other, rel_tol=_RATIO_TOLERANCE)
    return name_key(str(one)) == name_key(str(other))


def _spell(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)
