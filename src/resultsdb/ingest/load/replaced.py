"""Keeping the scores that `--replace` overwrites and `--replace-runs` drops."""

import numpy as np
import sqlalchemy as sa

from resultsdb.experiment.measures import ERROR_MEASURES
from resultsdb.ingest.load.intake import Intake
from resultsdb.ingest.load.merge import same_keys
from resultsdb.stats.prediction_errors import prediction_errors
from resultsdb.store import tables
from resultsdb.tabular.grouping import Columns, Ints, look_up, take

_SCORE_KEY = ("run_id", "measure_id", "case_id")
_PREDICTION_KEY = ("run_id", "split_id", "instance_id")


def keep_scores(intake: Intake, gone: Columns, incoming: Columns) -> None:
    if intake.mode != "add" and len(gone["run_id"]):
        replaced_by = _successors(gone, incoming, _SCORE_KEY)
        intake.store.insert_arrays(tables.overwritten_scores, gone | {"replaced_by": replaced_by})


def keep_errors(intake: Intake, gone: Columns, incoming: Columns) -> None:
    """Of numeric predictions, one for each prediction, even where `results` pools several."""
    if intake.mode == "add" or not len(gone["run_id"]):
        return
    store, measures = intake.store, tables.measures
    ours = measures.c.study_id == intake.study.id, measures.c.from_predictions
    found = store.rows(sa.select(measures.c.id, measures.c.key).where(*ours))
    tested_on = {measure: ERROR_MEASURES[key].tested_on for measure, key in found}
    errors = prediction_errors(gone["actual"], gone["predicted"], set(tested_on.values()))
    shared = {name: gone[name] for name in ("run_id", "split_id", "ingest_id")}
    shared["case_id"] = gone["instance_id"]
    shared["replaced_by"] = _successors(gone, incoming, _PREDICTION_KEY)
    for measure, name in tested_on.items():
        own: Columns = {
            "measure_id": np.full(len(errors[name]), measure, np.int32),
            "value": errors[name],
        }
        rows = shared | own
        if ERROR_MEASURES[name].is_ratio:
            rows = take(rows, gone["actual"] != 0)
        store.insert_arrays(tables.overwritten_scores, rows)


def _successors(gone: Columns, incoming: Columns, key: tuple[str, ...]) -> Ints:
    """The ingest of the row that takes each one's place, or else of its run's first new row."""
    runs, first = np.unique(incoming["run_id"], return_index=True)
    found = look_up(runs, incoming["ingest_id"][first], gone["run_id"]).astype(np.int32)
    old, new = same_keys(gone, incoming, key)
    found[old] = incoming["ingest_id"][new]
    return found
