"""Reading the tags of instances, of which a dataset can have millions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from resultsdb.experiment.names import name_key
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study
from resultsdb.tabular.grouping import Columns, Ints, distinct, look_up, pair_keys


@dataclass(frozen=True)
class InstanceTag:
    """One key's values on one dataset. Instance `instance_ids[i]` has `values[codes[i]]`."""

    instance_ids: Ints
    """In order. They are the numbers that `CaseParts.codes["instance"]` has."""
    codes: Ints
    values: list[str]
    """Sorted as text, so that the codes do not depend on the order of ingests."""

    def codes_of(self, instance_ids: Ints) -> Ints:
        """-1 for an instance without the tag."""
        return look_up(self.instance_ids, self.codes, instance_ids)


def case_tag_keys(store: Store, study: Study) -> dict[int, list[str]]:
    """By the id of each dataset that has tags of instances, their keys."""
    tags, keys = tables.tags_of_cases, tables.case_tag_keys
    query = (
        sa.select(tags.c.dataset_id, keys.c.name)
        .join_from(tags, keys, keys.c.id == tags.c.key_id)
        .where(keys.c.study_id == study.id)
    )
    by_dataset: dict[int, list[str]] = {}
    for dataset_id, key in sorted(store.rows(query.distinct())):
        by_dataset.setdefault(dataset_id, []).append(key)
    return by_dataset


def read_case_tag(store: Store, dataset_id: int, key: str) -> InstanceTag:
    """Empty where the dataset's instances have no such tag."""
    tags, keys = tables.tags_of_cases, tables.case_tag_keys
    key_ids = sa.select(keys.c.id).where(keys.c.key == name_key(key))
    rows = store.arrays(
        sa.select(tags.c.instance_id, tags.c.value_id)
        .where(tags.c.dataset_id == dataset_id, tags.c.key_id.in_(key_ids))
        .order_by(tags.c.instance_id)
    )
    value_ids, codes = distinct(rows["value_id"])
    texts = list(catalogue.names_of(store, tables.case_tag_values, value_ids).values())
    values, recoded = np.unique(np.array(texts, object), return_inverse=True)
    return InstanceTag(rows["instance_id"], recoded[codes], values.tolist())


def case_tag_values(store: Store, study: Study, key: str) -> list[tuple[int, str]]:
    """Each dataset's id with each value that its instances have under this key."""
    tags, values = tables.tags_of_cases, tables.case_tag_values
    query = (
        sa.select(tags.c.dataset_id, values.c.name)
        .join_from(tags, values, values.c.id == tags.c.value_id)
        .where(_has_key(study, key))
    )
    return sorted((dataset_id, value) for dataset_id, value in store.rows(query.distinct()))


def tagged_instances(store: Store, study: Study, key: str, wanted: Sequence[str]) -> Ints:
    """Those with one of the values, as the sorted `pair_keys` of their datasets and themselves."""
    tags, values = tables.tags_of_cases, tables.case_tag_values
    value_ids = sa.select(values.c.id).where(values.c.key.in_(list(map(name_key, wanted))))
    query = sa.select(tags.c.dataset_id, tags.c.instance_id)
    rows = store.arrays(query.where(_has_key(study, key), tags.c.value_id.in_(value_ids)))
    return np.sort(pair_keys(rows["dataset_id"], rows["instance_id"]))


def _has_key(study: Study, key: str) -> sa.ColumnElement[bool]:
    keys = tables.case_tag_keys
    key_ids = sa.select(keys.c.id).where(keys.c.study_id == study.id, keys.c.key == name_key(key))
    return tables.tags_of_cases.c.key_id.in_(key_ids)


def every_case_tag(store: Store, dataset_ids: Iterable[int]) -> Columns:
    tags = tables.tags_of_cases.c
    query = sa.select(*tags["dataset_id", "instance_id", "key_id", "value_id"])
    return store.arrays(query.where(store.one_of(tags.dataset_id, dataset_ids)))
