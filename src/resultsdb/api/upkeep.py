"""The verbs under `db`."""

import os
from collections.abc import Iterable

from resultsdb.api.target import Target
from resultsdb.errors import ResultsError
from resultsdb.manage.check_derived import derived_faults
from resultsdb.manage.check_rankings import cache_faults
from resultsdb.names import counted
from resultsdb.ranking.cache.analyses import saved_analyses
from resultsdb.rows import Rows
from resultsdb.store import catalogue, integrity, schema
from resultsdb.store.copying import copy_tables
from resultsdb.store.location import locate


def upgrade(target: Target) -> Rows:
    """Bring the database's schema up to this version's."""
    location = target.location
    before, backup = schema.upgrade(location)
    outcome = {None: "is new, and empty", schema.HEAD: "was already up to date"}
    notes = [f"{location} {outcome.get(before, 'is now up to date')}."]
    if backup:
        notes.append(f"The file as it was is kept in {backup}.")
    return Rows(("previous_revision", "revision"), [(before, schema.HEAD)], notes=notes)


def check(target: Target) -> Rows:
    """Verify keys and references, and recompute all that is derived. Raises on a fault."""
    passed: list[tuple[str | None, str, str]] = []
    faults: list[str] = []

    def record(study: str | None, what: str, found: Iterable[str]) -> None:
        where = f"Study {study}, {what}: " if study else ""
        faults.extend(dict.fromkeys(where + fault for fault in found))
        passed.append((study, what, "ok"))

    with schema.open_store(target.location, "read") as store:
        record(None, "tables and views", integrity.lost_relations(store))
        name, chosen = target.study_name, []
        if not faults:
            record(None, "keys", integrity.repeated_keys(store))
            record(None, "references", integrity.broken_references(store))
            chosen = [catalogue.find_study(store, name)] if name else catalogue.studies(store)
        for study in [] if faults else chosen:
            record(
                study.name, "summaries and errors", derived_faults(store, study, target.progress)
            )
            for analysis in [] if faults else saved_analyses(store, study):
                what = f"analysis {analysis.name}"
                if analysis.is_current:
                    record(study.name, what, cache_faults(store, study, analysis, target.progress))
                else:
                    passed.append((study.name, what, "awaits a refresh"))
    if faults:
        found = "".join(f"\n  {fault}" for fault in faults)
        raise ResultsError(
            f"{target.location} has {counted(len(faults), 'fault')}:{found}\n"
            "`resultsdb refresh --from-scratch` rebuilds a study's tests and rankings. For other "
            "faults, go back to a copy, or ingest the files into a new database."
        )
    checked = f"The study {chosen[0].name} in {target.location}" if name else target.location
    return Rows(("study", "check", "result"), passed, notes=[f"{checked} is sound."])


def copy(target: Target, destination: str | os.PathLike[str]) -> Rows:
    """Copy one moment of the whole database into an empty one, and verify it."""
    source, other = target.location, locate(destination, target.progress)
    if source.is_same(other):
        raise ResultsError(f"{other} is the database itself. Name another to copy to.")
    with (
        schema.open_store(source, "read") as reading,
        schema.open_store(other, "create") as writing,
    ):
        if catalogue.studies(writing):
            raise ResultsError(f"{other} already has results. Copy to a new or empty database.")
        counts = copy_tables(reading, writing, target.progress)
    studies = counted(counts["studies"], "study", "studies")
    note = f"Copied {studies} from {source} to {other}, and verified {sum(counts.values()):,} rows."
    return Rows(("table", "rows"), list(counts.items()), notes=[note])


def grant_reader(target: Target, role: str) -> Rows:
    """Let a PostgreSQL role read the views, now and after upgrades."""
    with schema.open_store(target.location, "write") as store:
        store.grant_reader(role)
    return Rows(("reader",), [(role,)], notes=[f"{role} may now read {target.location}."])
