"""Undoing what ingests said: the other statements about the same things are heard again."""

from collections.abc import Collection, Mapping
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.experiment.design import Design
from resultsdb.experiment.names import name_key
from resultsdb.ingest.load.designs import merge_designs
from resultsdb.ingest.load.statements import Subject
from resultsdb.ingest.load.study_measures import describe_measure
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study
from resultsdb.store.designs import write_bare_parts, write_designs
from resultsdb.store.tags import write_tags


def withdraw_statements(store: Store, study: Study, ingest_ids: Collection[int]) -> None:
    table = tables.statements
    are_theirs = store.one_of(table.c.ingest_id, ingest_ids)
    theirs = store.rows(sa.select(*table.c[Subject._fields], table.c.key).where(are_theirs))
    store.delete(table, are_theirs)
    keys: dict[Subject, list[str]] = {}
    for *subject, key in theirs:
        keys.setdefault(Subject(*subject), []).append(key)
    designs, learner_tags, dataset_tags, parts = {}, {}, {}, {}
    for subject, said in _statements_about(store, keys).items():
        values = _first_words(keys[subject], said)
        match subject:
            case ("tag", int(learner), _, _):
                learner_tags[learner] = values
            case ("tag", _, int(dataset), _):
                dataset_tags[dataset] = values
            case ("design", _, int(dataset), _):
                designs[dataset] = _design(store, dataset, said)
            case ("bare label", _, int(dataset), int(measure)):
                parts[dataset, measure] = values["part"]
            case ("measure", _, _, int(measure)):
                _refuse_opposites(store, measure, values.get("direction"), said)
                _describe_measure(store, measure, values)
    write_designs(store, designs)
    write_bare_parts(store, parts)
    write_tags(store, study, "learner", learner_tags)
    write_tags(store, study, "dataset", dataset_tags)


def _design(store: Store, dataset_id: int, said: list[Any]) -> Design:
    design = Design()
    for _, rows in groupby(said, lambda row: (row.turn, row.ingest_id)):
        stated = Design()
        for row in rows:
            if row.key == "reset":
                design = Design(by_order=design.by_order)
            else:
                stated = stated.with_setting(row.key, row.value)
        try:
            design = merge_designs(design, stated, "")
        except ResultsError:
            name = catalogue.name_of(store, tables.datasets, dataset_id)
            raise ResultsError(
                f"The other ingests disagree on the design of {name}, and only this one said "
                "which is right. Nothing was removed. Say so with `resultsdb design` first."
            ) from None
    return design


def _refuse_opposites(
    store: Store, measure_id: int, direction: str | None, said: list[Any]
) -> None:
    directing = [row for row in said if row.key == "direction"]
    if len({row.value for row in directing}) > 1 and not any(row.overrides for row in directing):
        (measure,) = store.rows(
            sa.select(tables.measures).where(tables.measures.c.id == measure_id)
        )
        if measure.direction != direction:
            raise ResultsError(
                f"The other ingests disagree on the direction of {measure.name}, and only this one "
                "said which is right. Nothing was removed. Say so with `resultsdb measure` first."
            )


def _describe_measure(store: Store, measure_id: int, values: Mapping[str, str]) -> None:
    facts: dict[str, Any] = {key: value for key, value in values.items() if value}
    if "has_units" in facts:
        facts["has_units"] = facts["has_units"] == "true"
    describe_measure(store, measure_id, **({"direction": None} | facts))


def _statements_about(store: Store, subjects: Collection[Subject]) -> dict[Subject, list[Any]]:
    """In the order in which they were made."""
    table = tables.statements.c
    may_be_ours = (
        store.one_of(table[name], filter(None, (getattr(subject, name) for subject in subjects)))
        for name in Subject._fields[1:]
    )
    query = sa.select(tables.statements).where(sa.or_(*may_be_ours))
    said: dict[Subject, list[Any]] = {subject: [] for subject in subjects}
    for row in store.rows(query.order_by(table.turn, table.overrides, table.ingest_id)):
        subject = Subject(row.topic, row.learner_id, row.dataset_id, row.measure_id)
        said.get(subject, []).append(row)
    return said


def _first_words(keys: list[str], said: list[Any]) -> dict[str, str]:
    """By key, the first value that was stated, or the last that overrode it, or else no text."""
    words = {name_key(key): (key, "") for key in keys}
    for row in said:
        _, value = words.get(name_key(row.key), (row.key, ""))
        if row.overrides or not value:
            words[name_key(row.key)] = row.key, row.value
    return dict(words.values())
