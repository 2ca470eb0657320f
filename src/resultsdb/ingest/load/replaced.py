"""What replacing leaves behind: the errors of old predictions, and no old measures."""

from collections.abc import Sequence
from shlex import quote

import numpy as np
import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import ERROR_MEASURES
from resultsdb.experiment.names import as_pattern, listed, matching, name_key
from resultsdb.ingest.batch import Batch
from resultsdb.ingest.load.intake import Intake
from resultsdb.stats.prediction_errors import prediction_errors
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study
from resultsdb.tabular.grouping import Columns, Ints, distinct, pair_keys, take


def keep_errors(store: Store, study: Study, gone: Columns) -> None:
    """For the view `replaced_scores`: one for each prediction, even where they pool."""
    if not len(gone["run_id"]):
        return
    tested_on = {
        measure.id: ERROR_MEASURES[name_key(measure.name)].tested_on
        for measure in catalogue.measures(store, study)
        if measure.from_predictions
    }
    errors = prediction_errors(gone["actual"], gone["predicted"], set(tested_on.values()))
    shared = {name: gone[name] for name in ("run_id", "split_id", "ingest_id", "replaced_by")}
    shared["case_id"] = gone["instance_id"]
    for measure, name in tested_on.items():
        measure_ids = np.full(len(errors[name]), measure, np.int32)
        rows: Columns = shared | {"measure_id": measure_ids, "value": errors[name]}
        if ERROR_MEASURES[name].is_ratio:
            rows = take(rows, gone["actual"] != 0)
        store.insert_arrays(tables.SCORES.past, rows)


def refuse_mixed_runs(intake: Intake, batch: Batch, patterns: Sequence[str]) -> None:
    """`--replace-runs` must bring each measure of a run that `--measure` does not leave out."""
    store, measures = intake.store, catalogue.measures(intake.store, intake.study)
    ids = {name_key(measure.name): measure.id for measure in measures}
    given: list[Ints] = [np.empty(0, np.int64)]
    if scores := batch.scores:
        run_ids, runs = intake.runs(scores.learner, scores.dataset)
        measure_ids = np.array([ids[name_key(name)] for name in scores.measure.names])
        series, _ = distinct(runs * np.int64(len(measure_ids)) + scores.measure.codes)
        runs, places = np.divmod(series, len(measure_ids))
        given.append(pair_keys(run_ids[runs], measure_ids[places]))
    if predictions := batch.predictions:
        run_ids, _ = intake.runs(predictions.learner, predictions.dataset)
        given += [pair_keys(run_ids, np.array(m.id)) for m in measures if m.from_predictions]
    series, summaries = np.concatenate(given), tables.summaries.c
    meant = [ids[key] for key in matching(patterns or ["*"], list(ids))]
    query = sa.select(summaries.run_id, summaries.measure_id).order_by(summaries.run_id)
    ours = store.one_of(summaries.run_id, series >> 32), store.one_of(summaries.measure_id, meant)
    stored = store.arrays(query.where(*ours))
    lacking = take(stored, ~np.isin(pair_keys(stored["run_id"], stored["measure_id"]), series))
    if len(lacking["run_id"]):
        run_id = lacking["run_id"][0]
        old = lacking["measure_id"][lacking["run_id"] == run_id]
        new = series[series >> 32 == run_id] & 0xFFFFFFFF
        older, newer = ([m.name for m in measures if m.id in some] for some in (old, new))
        raise _mixing(store, int(run_id), listed(older), newer)
    if scores and not patterns:
        unpredicted = np.unique(series >> 32)
        if classes := batch.class_predictions:
            unpredicted = np.setdiff1d(
                unpredicted, intake.runs(classes.learner, classes.dataset)[0]
            )
        column = tables.class_predictions.c.run_id
        for (run_id,) in store.rows(
            sa.select(column).where(store.one_of(column, unpredicted)).limit(1)
        ):
            raise _mixing(store, run_id, "predicted classes", scores.measure.names)


def _mixing(store: Store, run_id: int, older: str, newer: Sequence[str]) -> ResultsError:
    learner, dataset = catalogue.run_names(store, run_id)
    options = " ".join(f"--measure {quote(as_pattern(name))}" for name in newer)
    return ResultsError(
        f"{learner} on {dataset} has {older}, which these results lack. Its run would mix two "
        f"versions, so nothing was stored. To keep those, pass {options}. To drop them, first run "
        f"`resultsdb remove --learner {quote(as_pattern(learner))} --dataset "
        f"{quote(as_pattern(dataset))}`."
    )
