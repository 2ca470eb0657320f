"""Recomputing what was derived at ingest, to compare."""

from collections.abc import Iterator

import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.grouping import concatenate, take
from resultsdb.ingest.load.derived import Derived, datasets_with_predictions
from resultsdb.ingest.load.merge import differing_runs
from resultsdb.ingest.load.scores import fresh_summaries
from resultsdb.manage.removal_plan import study_runs
from resultsdb.progress import Progress
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study

_SERIES = ("run_id", "measure_id")
_FIGURES = ("n", "n_failed", "statistic", "mean", "median", "std")


def derived_faults(store: Store, study: Study, progress: Progress) -> Iterator[str]:
    """Where the summaries, or the facts about predictions, do not follow from what was ingested."""
    run_ids, summaries = study_runs(store, study)["id"], tables.summaries
    stored = store.arrays(sa.select(summaries).where(store.one_of(summaries.c.run_id, run_ids)))
    fresh = fresh_summaries(store, run_ids, catalogue.measures(store, study), 0, progress)
    if len(
        differing_runs(stored, concatenate([take(stored, slice(0)), *fresh]), _SERIES, _FIGURES)
    ):
        yield "Run summaries do not follow from the scores and predictions."
    try:
        dataset_ids = datasets_with_predictions(store, study)
        if len(dataset_ids) and not Derived(store, study, dataset_ids).is_stored:
            yield "What is recorded of splits and left-out predictions does not follow from them."
    except ResultsError:
        yield "Learners disagree on an actual value."
