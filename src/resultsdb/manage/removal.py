"""Taking rows out of a study, with all that was there only for them."""

from collections.abc import Collection

import numpy as np
import sqlalchemy as sa

from resultsdb.grouping import Columns, take
from resultsdb.ingest.load.derived import Derived, datasets_with_predictions
from resultsdb.ingest.load.scores import summarise_again
from resultsdb.manage.removal_plan import CLASSES, NUMERIC, Removal, study_runs
from resultsdb.progress import Progress
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study
from resultsdb.store.tags import delete_tags


def remove_rows(store: Store, removal: Removal, progress: Progress) -> None:
    """In the caller's transaction. No ranking may still refer to what is left empty."""
    study, gone = removal.study, removal.columns()
    revision = catalogue.revision(store, study) + 1
    scores, numeric = take(gone, gone["measure_id"] > 0), take(gone, gone["measure_id"] == NUMERIC)
    _delete(store, tables.scores, scores)
    _delete(store, tables.numeric_predictions, numeric)
    _delete(store, tables.class_predictions, take(gone, gone["measure_id"] == CLASSES))
    removal.past.carry_out(store)
    _delete_measures(store, study, removal.measures.keys())
    thinned = [m for m in catalogue.measures(store, study) if m.id in scores["measure_id"]]
    summarise_again(store, np.unique(scores["run_id"]), thinned, revision, progress)
    if len(dataset_ids := datasets_with_predictions(store, study)):
        Derived(store, study, dataset_ids).write(np.unique(numeric["run_id"]), revision, progress)
    delete_tags(store, "learner", list(removal.learners))
    delete_tags(store, "dataset", list(removal.datasets))
    for table, ids in (
        (tables.runs, removal.runs),
        (tables.learners, removal.learners),
        (tables.datasets, removal.datasets),
        (tables.ingests, removal.ingests),
    ):
        store.delete(table, store.one_of(table.c.id, ids))
    _delete_unused_labels(store, study)
    _delete_unused_bare_parts(store)
    catalogue.mark_changed(store, study)


def _delete(store: Store, table: sa.Table, gone: Columns) -> None:
    """A scope is a product of sets of ids, so this takes no row outside it."""
    keys = (name for name in ("run_id", "measure_id", "ingest_id") if name in table.c)
    store.delete(table, *(store.one_of(table.c[name], np.unique(gone[name])) for name in keys))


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
    for table in (tested_runs, amended, tables.summaries):
        store.delete(table, store.one_of(table.c.measure_id, ids))
    store.delete(measures, store.one_of(measures.c.id, ids))


def _delete_unused_labels(store: Store, study: Study) -> None:
    """One that stayed would lend its spelling to later results."""
    run_ids = study_runs(store, study)["id"]
    numeric, classes = tables.numeric_predictions.c, tables.class_predictions.c
    keys = ("split_id", "instance_id")
    past = [tables.info.c.case_id, *tables.overwritten_scores.c["case_id", "split_id"]]
    uses = {
        tables.cases: [tables.scores.c.case_id, *numeric[keys], *classes[keys], *past],
        tables.classes: [classes.actual, classes.predicted],
    }
    for table, columns in uses.items():
        unused = store.arrays(sa.select(table.c.id).where(table.c.study_id == study.id))["id"]
        if table is tables.cases:
            paired = sa.select(tables.split_instances.c.case_id)
            unused = np.setdiff1d(unused, store.arrays(paired)["case_id"])
        for column in columns:
            ours = store.one_of(column.table.c.run_id, run_ids)
            used = sa.select(column.label("id")).where(ours, column.is_not(None)).distinct()
            unused = np.setdiff1d(unused, store.arrays(used)["id"])
        store.delete(table, store.one_of(table.c.id, unused))


def _delete_unused_bare_parts(store: Store) -> None:
    bare, runs, summaries = tables.bare_labels, tables.runs, tables.summaries
    scored = sa.exists().where(
        summaries.c.run_id == runs.c.id,
        runs.c.dataset_id == bare.c.dataset_id,
        summaries.c.measure_id == bare.c.measure_id,
    )
    store.delete(bare, ~scored)
