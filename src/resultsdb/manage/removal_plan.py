"""What a removal would take from a study, worked out without changing it."""

from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import listed
from resultsdb.manage.removal_past import PastRemoval, Scope, plan_past
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study
from resultsdb.tabular.grouping import Columns, Flags, Ints, concatenate, positions, take

# Predictions have no measure, so these stand in for one.
NUMERIC, CLASSES = -1, -2


@dataclass(frozen=True)
class Removal:
    """Two are equal only if they take the same rows, since a new row has a new ingest."""

    study: Study
    holdings: list[tuple[int, int, int, int]]
    """The run, measure, ingest and number of the rows that go."""
    runs: list[int]
    """Those left empty, as are the learners, datasets, measures and ingests."""
    learners: dict[int, str]
    datasets: dict[int, str]
    measures: dict[int, str]
    ingests: dict[int, str]
    is_everything: bool
    past: PastRemoval

    def columns(self) -> Columns:
        values = np.array(self.holdings, np.int64).reshape(-1, 4).T
        return dict(zip(("run_id", "measure_id", "ingest_id", "n"), values, strict=True))


def plan_removal(store: Store, study: Study, scope: Scope) -> Removal:
    measures = catalogue.measures(store, study)
    given = {measure.id for measure in measures if not measure.from_predictions}
    derived = {measure.id: measure.name for measure in measures if measure.from_predictions}
    chosen = set(scope.measures)
    held = holdings(store, study)
    goes: Flags = np.ones(len(held["n"]), bool)
    if derived and chosen >= derived.keys():
        chosen = chosen - derived.keys() | {NUMERIC}
    if given and chosen >= given:
        chosen.add(CLASSES)
    dropped = chosen & derived.keys()
    if dropped and (scope.learners or scope.datasets or scope.ingests):
        raise ResultsError(
            f"{listed(derived[m] for m in sorted(dropped))} is worked out for every run that "
            "has predictions. Pass --measure alone, or leave it out to remove the predictions."
        )
    wanted = (scope.learners, scope.datasets, chosen, scope.ingests)
    for kind, ids in zip(("learner", "dataset", "measure", "ingest"), wanted, strict=True):
        if ids:
            goes &= np.isin(held[f"{kind}_id"], list(ids))
    gone, kept = take(held, goes), take(held, ~goes)

    def emptied(kind: str) -> list[int]:
        return list(np.setdiff1d(gone_too[f"{kind}_id"], kept_too[f"{kind}_id"]).tolist())

    lost = set(np.setdiff1d(gone["measure_id"], kept["measure_id"]).tolist())
    lost |= derived.keys() if NUMERIC in lost else dropped
    past, gone_too, kept_too = plan_past(
        store, catalogue.runs(store, study), scope, gone, kept, lost
    )
    logged = set(emptied("ingest"))
    if not (scope.learners or scope.datasets or scope.measures):
        logged.update(scope.ingests)  # even one whose rows have all been overwritten since
    is_everything = not len(kept_too["run_id"])
    columns = (gone[name].tolist() for name in ("run_id", "measure_id", "ingest_id", "n"))
    return Removal(
        study,
        sorted(zip(*columns, strict=True)),
        emptied("run"),
        catalogue.names_of(store, tables.learners, emptied("learner")),
        catalogue.names_of(store, tables.datasets, emptied("dataset")),
        catalogue.names_of(store, tables.measures, past.lost_measures),
        {i: file for i, file in ingest_files(store, study).items() if is_everything or i in logged},
        is_everything,
        past,
    )


def ingest_files(store: Store, study: Study) -> dict[int, str]:
    ingests = tables.ingests
    query = sa.select(*ingests.c["id", "file"]).where(ingests.c.study_id == study.id)
    return dict(store.rows(query.order_by(ingests.c.id)))


def holdings(store: Store, study: Study) -> Columns:
    """How many of the ingested rows each run has, by measure and ingest."""
    runs, parts = catalogue.runs(store, study), []
    for table, stand_in in (
        (tables.scores, None),
        (tables.numeric_predictions, NUMERIC),
        (tables.class_predictions, CLASSES),
    ):
        keys = [table.c.run_id, table.c.ingest_id, *([] if stand_in else [table.c.measure_id])]
        query = sa.select(*keys, sa.cast(sa.func.count(), sa.BigInteger).label("n"))
        counts = store.arrays(query.where(store.one_of(table.c.run_id, runs["id"])).group_by(*keys))
        parts.append(
            counts | {"measure_id": np.full(len(counts["n"]), stand_in)} if stand_in else counts
        )
    held = concatenate(parts)
    places: Ints = positions(runs["id"], held["run_id"])
    return held | {name: runs[name][places] for name in ("learner_id", "dataset_id")}
