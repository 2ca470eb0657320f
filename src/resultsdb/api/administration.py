"""The verbs under `db`."""

import os

from resultsdb.api.target import Target
from resultsdb.errors import ResultsError
from resultsdb.experiment.names import counted
from resultsdb.store import catalogue, schema
from resultsdb.store.copying import copy_tables
from resultsdb.store.location import locate
from resultsdb.tabular.rows import Rows


def upgrade(target: Target) -> Rows:
    """Bring the database's schema up to this version's."""
    from resultsdb.manage.upgrade import begin, finish

    location = target.location
    before, backup = schema.upgrade(location, begin)
    with schema.open_store(location, "write") as store:
        warnings = finish(store, target.progress)
    outcome = {None: "is new, and empty", schema.HEAD: "was already up to date"}
    notes = [f"{location} {outcome.get(before, 'is now up to date')}."]
    if backup:
        notes.append(f"The file as it was is kept in {backup}.")
    return Rows(
        ("previous_revision", "revision"), [(before, schema.HEAD)], notes=notes, warnings=warnings
    )


def check(target: Target) -> Rows:
    """Verify keys and references, and recompute all that is derived. Raises on a fault."""
    from resultsdb.manage.check import check_database

    with schema.open_store(target.location, "read") as store:
        return check_database(store, target.study_name, target.progress)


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


def compact(target: Target) -> Rows:
    location = target.location
    with schema.open_store(location, "read"):
        pass  # which refuses a database that is not ours
    before, after = location.compact()
    sizes = f"{before / 1e6:,.1f} MB, and now takes {after / 1e6:,.1f} MB"
    return Rows(("bytes_before", "bytes"), [(before, after)], notes=[f"{location} took {sizes}."])
