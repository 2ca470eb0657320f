"""Taking results out of a study, with all that they leave empty."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import listed
from resultsdb.ingest.load.definitions import check_stored_definitions
from resultsdb.ingest.load.derived import Derived, datasets_with_predictions
from resultsdb.ingest.load.failures import drop_lone_failures
from resultsdb.ingest.load.info import show_repeats
from resultsdb.ingest.load.scores import check_stored_scales, summarise_again
from resultsdb.manage.holdings import (
    OF_CLASSES,
    OF_NUMBERS,
    PAST,
    REPEATED,
    RESULTS,
    STANDING,
    holdings,
)
from resultsdb.manage.undo_rows import Undoing, Within, are_within
from resultsdb.manage.undo_statements import withdraw_statements
from resultsdb.runtime.progress import Progress
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Measure, Study
from resultsdb.store.tables import CASE_TAGS, SCORES, Ledger
from resultsdb.tabular.grouping import Columns, Flags, Ints, pair_keys, take


@dataclass(frozen=True)
class Scope:
    """Rows go if they belong to one of the ids of every kind given. None at all: every row."""

    learners: Collection[int] = ()
    datasets: Collection[int] = ()
    measures: Collection[int] = ()
    ingests: Collection[int] = ()


@dataclass(frozen=True)
class Removal:
    """Two are equal only if they take the same rows, since a new row has a new ingest."""

    holdings: list[int]
    """The run and ingest of all that went."""
    counts: dict[str, int]
    restored: dict[str, int]
    learners: dict[int, str]
    """Those left empty, as are the datasets, measures and ingests."""
    datasets: dict[int, str]
    measures: dict[int, str]
    ingests: dict[int, str]
    is_everything: bool


def remove_results(store: Store, study: Study, scope: Scope, progress: Progress) -> Removal:
    """No ranking may go on referring to what is left empty."""
    runs, measures = catalogue.runs(store, study), catalogue.measures(store, study)
    chosen = runs["id"][_is_among(runs, learner_id=scope.learners, dataset_id=scope.datasets)]
    measure_ids = _with_stand_ins(scope, measures)
    before, undoing = holdings(store, runs["id"]), Undoing(store, study, scope.ingests)
    in_scope = _is_among(before, measure_id=measure_ids, ingest_id=scope.ingests)
    gone = take(before, in_scope & np.isin(before["run_id"], chosen))
    restored = {
        stand_in: _take_rows(store, ledger, chosen, measure_ids, undoing if scope.ingests else None)
        for ledger, stand_in in RESULTS
        if not (stand_in and measure_ids and stand_in not in measure_ids)
    }
    drop_lone_failures(store, np.unique(gone["run_id"]))
    after = holdings(store, runs["id"])
    standing = take(after, after["role"] == STANDING)
    lost_info, info = _take_info(store, runs["id"], chosen, scope, gone, after)

    touched = np.union1d(gone["run_id"], lost_info["run_id"])
    emptied = np.setdiff1d(touched, np.union1d(standing["run_id"], info["run_id"]))
    staying = take(runs, ~np.isin(runs["id"], emptied))
    learners, datasets = (
        catalogue.names_of(store, table, np.setdiff1d(runs[name], staying[name]))
        for table, name in ((tables.learners, "learner_id"), (tables.datasets, "dataset_id"))
    )
    _delete(store, tables.runs, emptied)
    _delete(store, tables.learners, learners)
    _delete(store, tables.datasets, datasets)
    unscored = _unscored(measures, measure_ids, standing)
    after = take(
        after, ~np.isin(after["run_id"], emptied) & ~np.isin(after["measure_id"], unscored)
    )
    ingests = _take_ingests(store, study, scope, [before, lost_info], [after, info], staying)
    lost_measures = catalogue.names_of(store, tables.measures, unscored)
    lost_measures |= _unstated(store, measures, unscored)
    _delete_measures(store, study, lost_measures)
    show_repeats(store, touched)
    _derive_again(store, study, gone, progress)
    if any(restored.values()):
        with _refusing("their scale"):
            revision = catalogue.revision(store, study) + 1
            check_stored_scales(store, catalogue.measures(store, study), revision)
    if scope.ingests:
        with _refusing("the definition of a dataset"):
            check_stored_definitions(store, study)
    _delete_unused_labels(store, study, staying)
    catalogue.mark_changed(store, study)

    counts = {
        noun: _n_standing(before, stand_in)
        - _n_standing(after, stand_in)
        + restored.get(stand_in, 0)
        for noun, stand_in in (
            ("scores", None),
            ("predictions", OF_NUMBERS),
            ("predicted classes", OF_CLASSES),
        )
    }
    counts["replaced scores"] = int(
        gone["n"][(gone["role"] == PAST) & (gone["measure_id"] > 0)].sum()
    )
    counts |= {"rows of info": int(lost_info["is_shown"].sum()), "whole runs": len(emptied)}
    back = {"score": restored[None], "prediction": sum(restored.values()) - restored[None]}
    owners = [pair_keys(rows["run_id"], rows["ingest_id"]) for rows in (gone, lost_info)]
    return Removal(
        np.union1d(*owners).tolist(),
        counts,
        {noun: count for noun, count in back.items() if count},
        learners,
        datasets,
        lost_measures,
        ingests,
        is_everything=not len(staying["id"]),
    )


def ingest_files(store: Store, study: Study) -> dict[int, str]:
    ingests = tables.ingests
    query = sa.select(*ingests.c["id", "file"]).where(ingests.c.study_id == study.id)
    return dict(store.rows(query.order_by(ingests.c.id)))


def _is_among(rows: Columns, **wanted: Collection[int]) -> Flags:
    """No ids stand for all."""
    is_among = np.ones(len(next(iter(rows.values()))), bool)
    for name, ids in wanted.items():
        if ids:
            is_among &= np.isin(rows[name], list(ids))
    return is_among


def _with_stand_ins(scope: Scope, measures: list[Measure]) -> set[int]:
    """Predictions go with the last of their measures."""
    given = {measure.id for measure in measures if not measure.from_predictions}
    derived = {measure.id: measure.name for measure in measures if measure.from_predictions}
    chosen = set(scope.measures)
    if given and chosen >= given:
        chosen.add(OF_CLASSES)
    if derived and chosen >= derived.keys():
        chosen.add(OF_NUMBERS)
    elif chosen & derived.keys() and (scope.learners or scope.datasets or scope.ingests):
        names = listed(name for measure, name in derived.items() if measure in chosen)
        raise ResultsError(
            f"{names} is worked out for every run that has predictions. Pass --measure alone, or "
            "leave it out to remove the predictions."
        )
    return chosen


def _n_standing(held: Columns, stand_in: int | None) -> int:
    is_kind = held["measure_id"] == stand_in if stand_in else held["measure_id"] > 0
    return int(held["n"][is_kind & (held["role"] == STANDING)].sum())


def _take_rows(
    store: Store, ledger: Ledger, run_ids: Ints, measure_ids: set[int], undoing: Undoing | None
) -> int:
    """Returns how many older rows come back."""
    within: Within = {"run_id": run_ids}
    if ledger is SCORES and measure_ids:
        within = {**within, "measure_id": measure_ids}
    if undoing:
        return undoing.withdraw_rows(ledger, within)
    for table in ledger.tables:
        store.delete(table, *are_within(store, table, within))
    return 0


def _take_info(
    store: Store, run_ids: Ints, chosen: Ints, scope: Scope, gone: Columns, after: Columns
) -> tuple[Columns, Columns]:
    """What goes and what stays. Where only some measures go, info goes with its last results."""
    table = tables.info.c
    is_shown = sa.case((table.is_repeat, 0), else_=1).label("is_shown")
    query = sa.select(*table["id", "run_id", "ingest_id"], is_shown)
    info = store.arrays(query.where(store.one_of(table.run_id, run_ids)))
    goes = np.isin(info["run_id"], chosen) & _is_among(info, ingest_id=scope.ingests)
    if scope.measures:
        owners, bereft, kept = (pair_keys(r["run_id"], r["ingest_id"]) for r in (info, gone, after))
        goes = np.isin(owners, np.setdiff1d(bereft, kept))
        goes |= np.isin(info["run_id"], np.setdiff1d(gone["run_id"], after["run_id"]))
    store.delete(tables.info, store.one_of(table.id, info["id"][goes]))
    return take(info, goes), take(info, ~goes)


def _unscored(measures: list[Measure], chosen: set[int], standing: Columns) -> list[int]:
    scored = set(standing["measure_id"].tolist())
    if OF_NUMBERS in scored:
        derived = {measure.id for measure in measures if measure.from_predictions}
        scored |= derived if OF_NUMBERS in chosen else derived - chosen
    return [measure.id for measure in measures if measure.id not in scored]


def _unstated(store: Store, measures: list[Measure], gone: list[int]) -> dict[int, str]:
    """The measures from predictions that only undone ingests had asked for, unless that is all."""
    derived = {m.id: m.name for m in measures if m.from_predictions and m.id not in gone}
    column = tables.statements.c.measure_id
    query = sa.select(column).where(store.one_of(column, derived)).distinct()
    stated = set(store.execute(query).scalars())
    return {measure: name for measure, name in derived.items() if stated and measure not in stated}


def _take_ingests(
    store: Store,
    study: Study,
    scope: Scope,
    before: list[Columns],
    after: list[Columns],
    runs: Columns,
) -> dict[int, str]:
    """Those left with nothing. What they said goes too if they were named, and otherwise stays."""
    had, has = (
        {i for rows in parts for i in rows["ingest_id"].tolist()} for parts in (before, after)
    )
    files, within = ingest_files(store, study), {"dataset_id": np.unique(runs["dataset_id"])}
    if not len(runs["id"]):
        had.update(files)
    if not (scope.learners or scope.datasets or scope.measures):
        had.update(scope.ingests)
    if undone := (had - has).intersection(scope.ingests):
        Undoing(store, study, undone).withdraw_rows(CASE_TAGS, within)
        withdraw_statements(store, study, undone)
    for table in CASE_TAGS.tables:
        query = sa.select(table.c.ingest_id).where(*are_within(store, table, within))
        has.update(store.execute(query.distinct()).scalars())
    statements = tables.statements
    are_theirs = store.one_of(statements.c.ingest_id, had - has)
    store.execute(sa.update(statements).values(ingest_id=None).where(are_theirs))
    store.delete(tables.ingests, store.one_of(tables.ingests.c.id, had - has))
    return {ingest: file for ingest, file in files.items() if ingest in had - has}


def _delete(store: Store, table: sa.Table, ids: Collection[int] | Ints) -> None:
    """With all that was ingested about them."""
    if len(ids):
        for column in (*tables.referring(table), table.c.id):
            store.delete(column.table, store.one_of(column, ids))


@contextmanager
def _refusing(subject: str) -> Iterator[None]:
    """Around one of the checks that an ingest has to pass."""
    try:
        yield
    except ResultsError:
        raise ResultsError(
            f"The results that would come back disagree with other learners' on {subject}, so "
            "nothing was removed. Remove their learner with --learner instead."
        ) from None


def _derive_again(store: Store, study: Study, gone: Columns, progress: Progress) -> None:
    revision = catalogue.revision(store, study) + 1
    scores = take(gone, (gone["measure_id"] > 0) & (gone["role"] != REPEATED))
    measures = catalogue.measures(store, study)
    changed = [m for m in measures if m.id in scores["measure_id"] and not m.from_predictions]
    summarise_again(store, np.unique(scores["run_id"]), changed, revision, progress)
    dataset_ids = datasets_with_predictions(store, study)
    if len(dataset_ids):
        predicting = np.unique(gone["run_id"][gone["measure_id"] == OF_NUMBERS])
        with _refusing("an actual value"):
            derived = Derived(store, study, dataset_ids)
        derived.write(predicting, revision, progress)
    runs, summaries = tables.runs, tables.summaries
    for table in (tables.bare_labels, tables.statements):
        is_scored = sa.exists().where(
            summaries.c.run_id == runs.c.id,
            runs.c.dataset_id == table.c.dataset_id,
            summaries.c.measure_id == table.c.measure_id,
        )
        is_of_cell = table.c.dataset_id.is_not(None), table.c.measure_id.is_not(None)
        store.delete(table, *is_of_cell, ~is_scored)


def _delete_measures(store: Store, study: Study, ids: Collection[int]) -> None:
    measures, amended, tested_runs = tables.measures, tables.amended_scores, tables.tested_runs
    # mdmre and pred25 are tested on errors that may go by the id of a measure that goes.
    heirs: dict[int, int] = {}
    for measure in catalogue.measures(store, study):
        if measure.id not in ids and measure.tested_on_id in ids:
            heirs.setdefault(measure.tested_on_id, measure.id)
    for holder, heir in heirs.items():
        for column in (amended.c.measure_id, measures.c.tested_on_id):
            store.execute(sa.update(column.table).values({column: heir}).where(column == holder))
    tested = sa.select(tested_runs.c.id).where(store.one_of(tested_runs.c.measure_id, ids))
    for table in (tables.pair_tests, tables.pair_statistics):
        store.delete(table, table.c.first_id.in_(tested))
    store.delete(tested_runs, store.one_of(tested_runs.c.measure_id, ids))
    _delete(store, measures, ids)


def _delete_unused_labels(store: Store, study: Study, runs: Columns) -> None:
    """One that stayed would lend its spelling to later results."""
    owners = {"run_id": runs["id"], "dataset_id": runs["dataset_id"]}
    for labels in (tables.cases, tables.classes, tables.case_tag_keys, tables.case_tag_values):
        unused = store.arrays(sa.select(labels.c.id).where(labels.c.study_id == study.id))["id"]
        for column in tables.referring(labels):
            owner = next(c for c in column.table.c if c.name in owners)
            ours = store.one_of(owner, owners[owner.name]), column.is_not(None)
            if len(unused):
                used = sa.select(column.label("id")).where(*ours).distinct()
                unused = np.setdiff1d(unused, store.arrays(used)["id"])
        store.delete(labels, store.one_of(labels.c.id, unused))
