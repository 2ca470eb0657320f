"""Storing the tags of instances."""

import numpy as np
import sqlalchemy as sa

from resultsdb.ingest.batch import CaseTags
from resultsdb.ingest.load.intake import Changes, Intake, describe_row
from resultsdb.ingest.load.merge import join, merge
from resultsdb.store import catalogue, tables
from resultsdb.tabular.grouping import Columns, take

_KEY = ("dataset_id", "key_id", "instance_id")


def load_case_tags(intake: Intake, tags: CaseTags) -> Changes:
    """As with other tags, adding keeps a stored value that differs. Those are the `conflicts`."""
    store, table = intake.store, tables.tags_of_cases
    dataset_ids = intake.ids(tables.datasets, tags.dataset)
    incoming: Columns = {
        "dataset_id": dataset_ids[tags.dataset.codes],
        "key_id": intake.ids(tables.case_tag_keys, tags.key)[tags.key.codes],
        "instance_id": intake.ids(tables.cases, tags.instance)[tags.instance.codes],
        "ingest_id": np.full(len(tags.key.codes), intake.ingest_ids[0]),
        "value_id": intake.ids(tables.case_tag_values, tags.value)[tags.value.codes],
    }
    ours = store.one_of(table.c.dataset_id, dataset_ids)
    stored = store.arrays(sa.select(table).where(ours))
    is_adding = intake.mode == "add"
    merged = merge(stored, incoming, _KEY, ["value_id"], "add" if is_adding else "replace", 0.0)
    changes = Changes(new=int(merged.is_new.sum()))
    for new, old in changes.conflicts_to_show(merged):
        _, where = describe_row(slice(0, None), new, dataset=tags.dataset, instance=tags.instance)
        key, value = (labels.names[labels.codes[new]] for labels in (tags.key, tags.value))
        kept = catalogue.name_of(store, tables.case_tag_values, int(stored["value_id"][old]))
        changes.conflicts.append(f"{where} has {key}={kept}, not {value}")
    if is_adding or not merged.overwrites.any():
        store.insert_arrays(table, take(incoming, merged.is_new))
    else:
        changes.overwritten = int(merged.overwrites.sum())
        store.delete(table, ours)
        kept_rows = take(stored, merged.is_kept)
        store.insert_arrays(table, join(kept_rows, take(incoming, merged.is_written)))
    return changes
