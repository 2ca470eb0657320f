"""Verifying a database: its keys and references, and all that is derived from the results."""

from collections.abc import Iterable, Iterator

import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import counted
from resultsdb.ingest.load.derived import Derived, datasets_with_predictions
from resultsdb.ingest.load.merge import differing_runs
from resultsdb.ingest.load.scores import fresh_summaries
from resultsdb.manage.check_past import past_faults
from resultsdb.manage.check_rankings import cache_faults
from resultsdb.ranking.cache.analyses import saved_analyses
from resultsdb.runtime.progress import Progress
from resultsdb.store import catalogue, integrity, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study
from resultsdb.tabular.grouping import concatenate, take
from resultsdb.tabular.rows import Rows

_SERIES = ("run_id", "measure_id")
_FIGURES = ("n", "n_failed", "statistic", "mean", "median", "std")


def check_database(store: Store, name: str | None, progress: Progress) -> Rows:
    """The study of that name, or all of them. Raises on a fault."""
    passed: list[tuple[str | None, str, str]] = []
    faults: list[str] = []

    def record(study: str | None, what: str, problems: Iterable[str]) -> None:
        where = f"Study {study}, {what}: " if study else ""
        faults.extend(dict.fromkeys(where + fault for fault in problems))
        passed.append((study, what, "ok"))

    record(None, "tables and views", integrity.lost_relations(store))
    chosen = []
    if not faults:
        record(None, "keys", integrity.repeated_keys(store))
        record(None, "references", integrity.broken_references(store))
        chosen = [catalogue.find_study(store, name)] if name else catalogue.studies(store)
    for study in [] if faults else chosen:
        record(study.name, "summaries and errors", _derived_faults(store, study, progress))
        for analysis in [] if faults else saved_analyses(store, study):
            what = f"analysis {analysis.name}"
            if analysis.is_current:
                record(study.name, what, cache_faults(store, study, analysis, progress))
            else:
                passed.append((study.name, what, "awaits a refresh"))
        if not faults:
            record(study.name, "info and history", past_faults(store, study))
    if faults:
        lines = "".join(f"\n  {fault}" for fault in faults)
        raise ResultsError(
            f"{store.location} has {counted(len(faults), 'fault')}:{lines}\n"
            "`resultsdb refresh --from-scratch` rebuilds a study's tests and rankings. For other "
            "faults, go back to a copy, or ingest the files into a new database."
        )
    checked = f"The study {chosen[0].name} in {store.location}" if name else store.location
    return Rows(("study", "check", "result"), passed, notes=[f"{checked} is sound."])


def _derived_faults(store: Store, study: Study, progress: Progress) -> Iterator[str]:
    """Where the summaries, or the facts about predictions, do not follow from what was ingested."""
    run_ids, summaries = catalogue.runs(store, study)["id"], tables.summaries
    stored = store.arrays(sa.select(summaries).where(store.one_of(summaries.c.run_id, run_ids)))
    fresh = fresh_summaries(store, run_ids, catalogue.measures(store, study), 0, progress)
    expected = concatenate([take(stored, slice(0)), *fresh])
    if len(differing_runs(stored, expected, _SERIES, _FIGURES)):
        yield "Run summaries do not follow from the scores and predictions."
    try:
        dataset_ids = datasets_with_predictions(store, study)
        if len(dataset_ids) and not Derived(store, study, dataset_ids).is_stored:
            yield "What is recorded of splits and left-out predictions does not follow from them."
    except ResultsError:
        yield "Learners disagree on an actual value."
