"""Verifying a database: its keys and references, and all that is derived from the results."""

from collections.abc import Iterable

from resultsdb.errors import ResultsError
from resultsdb.manage.check_derived import derived_faults
from resultsdb.manage.check_rankings import cache_faults
from resultsdb.names import counted
from resultsdb.progress import Progress
from resultsdb.ranking.cache.analyses import saved_analyses
from resultsdb.rows import Rows
from resultsdb.store import catalogue, integrity
from resultsdb.store.base import Store


def check_database(store: Store, name: str | None, progress: Progress) -> Rows:
    """The study of that name, or all of them. Raises on a fault."""
    passed: list[tuple[str | None, str, str]] = []
    faults: list[str] = []

    def record(study: str | None, what: str, found: Iterable[str]) -> None:
        where = f"Study {study}, {what}: " if study else ""
        faults.extend(dict.fromkeys(where + fault for fault in found))
        passed.append((study, what, "ok"))

    record(None, "tables and views", integrity.lost_relations(store))
    chosen = []
    if not faults:
        record(None, "keys", integrity.repeated_keys(store))
        record(None, "references", integrity.broken_references(store))
        chosen = [catalogue.find_study(store, name)] if name else catalogue.studies(store)
    for study in [] if faults else chosen:
        record(study.name, "summaries and errors", derived_faults(store, study, progress))
        for analysis in [] if faults else saved_analyses(store, study):
            what = f"analysis {analysis.name}"
            if analysis.is_current:
                record(study.name, what, cache_faults(store, study, analysis, progress))
            else:
                passed.append((study.name, what, "awaits a refresh"))
    if faults:
        found = "".join(f"\n  {fault}" for fault in faults)
        raise ResultsError(
            f"{store.location} has {counted(len(faults), 'fault')}:{found}\n"
            "`resultsdb refresh --from-scratch` rebuilds a study's tests and rankings. For other "
            "faults, go back to a copy, or ingest the files into a new database."
        )
    checked = f"The study {chosen[0].name} in {store.location}" if name else store.location
    return Rows(("study", "check", "result"), passed, notes=[f"{checked} is sound."])
