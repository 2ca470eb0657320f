"""Where the results that `select` stored came from, and whether they still stand."""

from typing import NamedTuple

import sqlalchemy as sa

from resultsdb.store import tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study

SELECTION = "selection"
"""The layout of such an ingest."""
_OUTDATED = sa.select(sa.table("_outdated_selections", sa.column("study_id")))


class Provenance(NamedTuple):
    """Of a selection that is yet to be stored."""

    source: Study
    revision: int
    chosen_by: str


class Origin(NamedTuple):
    ingest_id: int
    description: str
    source_id: int | None
    chosen_by: str | None
    """The measure. Like the source, it is unknown for what an older release stored."""
    is_current: bool

    def warning(self, study: Study) -> str:
        return (
            f"Study {study.name} is not current: it or its source has changed since it was "
            f"selected ({self.description}). Run `resultsdb select` again."
        )


def origins(store: Store, study: Study) -> list[Origin]:
    """Empty for any other study. Only an older release left more than one."""
    ingests = tables.ingests
    is_current = ingests.c.study_id.not_in(_OUTDATED)
    query = sa.select(*ingests.c["id", "file", "source_id", "chosen_by"], is_current)
    query = query.where(ingests.c.study_id == study.id, ingests.c.layout == SELECTION)
    return [Origin(*row) for row in store.rows(query.order_by(ingests.c.id))]


def origin_of(store: Store, study: Study) -> Origin | None:
    return max(origins(store, study), default=None)


def outdated_studies(store: Store) -> list[Study]:
    studies = tables.studies
    query = sa.select(*studies.c["id", "name"]).where(studies.c.id.in_(_OUTDATED))
    return [Study(*row) for row in store.rows(query.order_by(studies.c.name))]
