"""What ingests and users say of learners, datasets and measures: tags, designs and the like.

The tables of those things hold the outcome. The statements are kept too, so that the outcome can
be worked out again without one ingest's. The first word on a thing stands until one overrides it.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from resultsdb.experiment.design import Design
from resultsdb.experiment.names import name_key
from resultsdb.store import tables
from resultsdb.store.base import Store


class Subject(NamedTuple):
    topic: Literal["tag", "design", "bare label", "measure"]
    learner_id: int | None = None
    dataset_id: int | None = None
    measure_id: int | None = None


class Statement(NamedTuple):
    subject: Subject
    values: Mapping[str, str]
    """The empty text says nothing, or else takes a tag away."""
    overrides: bool = False
    ingest_ids: Sequence[int | None] = (None,)
    """Those that made it, or None for the user."""


def about_tags(kind: str, owner_id: int, tags: Mapping[str, str], overrides: bool) -> Statement:
    is_learner = kind == "learner"
    subject = Subject("tag", owner_id) if is_learner else Subject("tag", dataset_id=owner_id)
    return Statement(subject, tags, overrides)


def about_design(dataset_id: int, design: Design, resets: bool = False) -> Statement:
    settings = {"reset": "yes"} if resets else {}
    return Statement(Subject("design", dataset_id=dataset_id), settings | design.settings())


def about_measure(measure_id: int, facts: Mapping[str, Any], overrides: bool) -> Statement:
    texts = {key: str(value).lower() for key, value in facts.items() if value is not None}
    return Statement(Subject("measure", measure_id=measure_id), texts, overrides)


def record_tags(store: Store, kind: str, wanted: Mapping[int, Mapping[str, str]]) -> None:
    """The user's, with the same keys for all. Older values can never count again, and go."""
    table, keys = tables.statements, {name_key(key) for tags in wanted.values() for key in tags}
    theirs = table.c.topic == "tag", store.one_of(table.c[f"{kind}_id"], wanted)
    spellings = store.execute(sa.select(table.c.key).where(*theirs).distinct()).scalars()
    store.delete(table, *theirs, table.c.key.in_([s for s in spellings if name_key(s) in keys]))
    record(store, (about_tags(kind, owner, tags, True) for owner, tags in wanted.items()))


def record(store: Store, statements: Iterable[Statement]) -> None:
    """Those of one turn are taken together, with the overriding ones last."""
    rows = [
        (*said.subject, ingest_id, key, value, said.overrides)
        for said in statements
        for ingest_id in said.ingest_ids
        for key, value in said.values.items()
    ]
    if rows:
        (turn,) = store.new_ids("statements", 1)
        names = (*Subject._fields, "ingest_id", "key", "value", "overrides")
        columns = dict(zip(names, zip(*rows, strict=True), strict=True))
        store.insert_lists(tables.statements, {**columns, "turn": [turn] * len(rows)})
