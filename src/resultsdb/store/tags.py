"""The tags of learners and of datasets."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import sqlalchemy as sa

from resultsdb.experiment.names import clean_name, name_key
from resultsdb.store import tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study

Tagged = Literal["learner", "dataset"]
OWNERS = {"learner": tables.learners, "dataset": tables.datasets}
_TAGS = {"learner": tables.tags, "dataset": tables.tags_of_datasets}


def tag_rows(store: Store, study: Study, kind: Tagged) -> Sequence[Any]:
    """Each tag's `owner_id`, `owner`, `key`, the key's spelling as `name`, and `value`."""
    owners, tags = OWNERS[kind], _TAGS[kind]
    owner = owners.c.id.label("owner_id"), owners.c.name.label("owner")
    query = (
        sa.select(*owner, *tags.c["key", "name", "value"])
        .join_from(tags, owners, owners.c.id == tags.c[f"{kind}_id"])
        .where(owners.c.study_id == study.id)
    )
    return store.rows(query.order_by(owners.c.id, tags.c.key))


def read_tags(store: Store, study: Study, kind: Tagged) -> dict[int, dict[str, str]]:
    """For the id of each that has tags, their values by key."""
    tags: dict[int, dict[str, str]] = {}
    for row in tag_rows(store, study, kind):
        tags.setdefault(row.owner_id, {})[row.key] = row.value
    return tags


def tag_keys(store: Store, study: Study, kind: Tagged) -> set[str]:
    return {row.key for row in tag_rows(store, study, kind)}


def write_tags(
    store: Store, study: Study, kind: Tagged, wanted: Mapping[int, Mapping[str, str]]
) -> bool:
    """Add or overwrite tags, or remove those with an empty value. Returns whether any changed."""
    stored, tags, owner = read_tags(store, study, kind), _TAGS[kind], f"{kind}_id"
    changes: dict[str, dict[int, dict[str, Any]]] = {}
    for owner_id, pairs in wanted.items():
        for name, value in pairs.items():
            key = name_key(name)
            if stored.get(owner_id, {}).get(key, "") != clean_name(value):
                row = {"name": clean_name(name), "key": key, "value": clean_name(value)}
                changes.setdefault(key, {})[owner_id] = {owner: owner_id, **row}
    for key, rows in changes.items():
        store.delete(tags, tags.c.key == key, store.one_of(tags.c[owner], rows))
        store.insert(tags, [row for row in rows.values() if row["value"]])
    return bool(changes)
