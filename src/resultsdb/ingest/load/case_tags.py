"""Storing the tags of instances."""

from itertools import chain

import numpy as np
import sqlalchemy as sa

from resultsdb.ingest.batch import CaseTags
from resultsdb.ingest.labels import name_at
from resultsdb.ingest.load.intake import Changes, Intake
from resultsdb.ingest.load.ledger import Arrival, standing_beside
from resultsdb.store import tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import in_words
from resultsdb.store.tables import CASE_TAGS
from resultsdb.tabular.grouping import Columns


def load_case_tags(intake: Intake, tags: CaseTags) -> Changes:
    """As with other tags, adding keeps a stored value that differs. Those are the `conflicts`."""
    store, dataset_ids = intake.store, intake.ids(tables.datasets, tags.dataset)
    givers = [_givers(intake, name) for name in tags.dataset.names]
    incoming: Columns = {
        "dataset_id": dataset_ids[tags.dataset.codes],
        "key_id": intake.ids(tables.case_tag_keys, tags.key)[tags.key.codes],
        "instance_id": intake.ids(tables.cases, tags.instance)[tags.instance.codes],
        "ingest_id": np.array([ingests[0] for ingests in givers], np.int32)[tags.dataset.codes],
        "value_id": intake.ids(tables.case_tag_values, tags.value)[tags.value.codes],
    }
    stored = standing_beside(store, CASE_TAGS, incoming)
    arrival = Arrival.of(CASE_TAGS, stored, incoming, "add" if intake.mode == "add" else "replace")

    def describe(new: int, old: int) -> str:
        named = tags.dataset, tags.instance, tags.key, tags.value
        dataset, instance, key, value = (name_at(labels, new) for labels in named)
        kept = in_words(store, CASE_TAGS.standing.c.value_id, arrival.stored["value_id"][old])
        return f"dataset {dataset}, instance {instance} has {key}={kept}, not {value}"

    changes = Changes()
    changes.count(arrival.merged, describe)
    arrival.write(store)
    for dataset_id, (first, *others) in zip(dataset_ids.tolist(), givers, strict=True):
        if others:
            _repeat(store, dataset_id, first, others)
    return changes


def _givers(intake: Intake, dataset: str) -> list[int]:
    speakers = intake.speakers("dataset", dataset)
    tagging = [ids for said, ids in speakers if said.case_tags] or [ids for _, ids in speakers]
    return sorted(chain(*tagging))


def _repeat(store: Store, dataset_id: int, first: int, others: list[int]) -> None:
    """A dataset's tags came with each of the call's files on it, so the others repeat the first."""
    standing, past, repeats = CASE_TAGS.tables
    for source, target, query in (
        (
            standing,
            repeats,
            sa.select(*standing.c[CASE_TAGS.series], standing.c.ingest_id.label("holder_id")),
        ),
        (repeats, repeats, sa.select(repeats)),
        (past, past, sa.select(past)),
    ):
        theirs = source.c.dataset_id == dataset_id, source.c.ingest_id == first
        rows = store.arrays(query.where(*theirs).distinct())
        size = len(rows["key_id"])
        copies = {name: np.tile(column, len(others)) for name, column in rows.items()}
        owners = {"ingest_id", "replaced_by"}.intersection(target.c.keys())
        store.insert_arrays(target, copies | dict.fromkeys(owners, np.repeat(others, size)))
