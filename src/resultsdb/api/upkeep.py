"""The verbs under `db`."""

from resultsdb.api.target import Target
from resultsdb.rows import Rows
from resultsdb.store import schema


def upgrade(target: Target) -> Rows:
    """Bring the database's schema up to this version's."""
    location = target.location
    before = schema.upgrade(location)
    note = f"{location} {'was already' if before == schema.HEAD else 'is now'} up to date."
    return Rows(("previous_revision", "revision"), [(before, schema.HEAD)], notes=[note])
