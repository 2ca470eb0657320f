"""Storing where results came from: facts about a run or a case, under the call that gave them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa

from resultsdb.experiment.credentials import all_masked
from resultsdb.ingest.batch import Batch, Info
from resultsdb.ingest.labels import coded, constant, encode
from resultsdb.ingest.load.intake import Changes, Intake
from resultsdb.ingest.load.ledger import group_codes
from resultsdb.ingest.load.merge import join
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study
from resultsdb.tabular.grouping import (
    Columns,
    Flags,
    Ints,
    concatenate,
    distinct,
    pair_keys,
    split,
    take,
)

# Facts are columns. A whole run has the case 0, and keys go by their codes.
_FACT = ("run_id", "case_id", "key", "value", "ingest_id")
_OWNERS = ("run_id", "case_id", "ingest_id")
_Keys = dict[str, int]


def load_info(
    intake: Intake, batch: Batch, of_every_run: Mapping[str, str], is_logged: bool
) -> Changes:
    """Call once the results are in. Nothing is overwritten, so that older results stay traceable.

    A fact that is already stored shows again only beside a result of this call, which can then be
    joined to it by its ingest. A call that `is_logged` records its other facts as repeats.
    """
    keys: _Keys = {}
    parts = [_of_rows(intake, batch.info, keys)] if batch.info else []
    parts += _of_runs(intake, batch, of_every_run, keys)
    if not any(len(part["run_id"]) for part in parts):
        return Changes()
    given = concatenate(parts)
    facts, is_stored = _distinct(given, _stored(intake, given, keys))
    is_repeat = is_stored.copy()
    if is_stored.any():
        is_repeat[is_stored] = ~_have_results(intake.store, take(facts, is_stored))
    changes = Changes(new=int((~is_repeat).sum()), unchanged=int(is_repeat.sum()))
    if changes or is_logged:
        facts["key"] = np.array(list(keys), object)[facts["key"]]
        if not facts["case_id"].all():
            facts["case_id"] = np.where(facts["case_id"], facts["case_id"], np.array(None))
        ids = intake.store.new_ids("info", len(is_repeat))
        intake.store.insert_lists(tables.info, {"id": ids, "is_repeat": is_repeat, **facts})
    return changes


def show_repeats(store: Store, run_ids: Ints) -> None:
    """After a removal: those that are now the first of their kind, or that now have results."""
    info = tables.info.c
    case = sa.func.coalesce(info.case_id, 0).label("case_id")
    first = sa.func.min(info.id).over(partition_by=info["run_id", "case_id", "key", "value"])
    query = sa.select(*info["id", "run_id", "ingest_id", "is_repeat"], case, first.label("first"))
    every = query.where(store.one_of(info.run_id, run_ids)).subquery().c
    facts = store.arrays(sa.select(*every["id", "first", *_OWNERS]).where(every.is_repeat))
    if len(facts["id"]):
        shows = (facts["id"] == facts["first"]) | _have_results(store, facts)
        store.update(tables.info, facts["id"][shows], is_repeat=False)


def facts_of_runs(key: str, facts: Sequence[tuple[str, str, str, int]]) -> Info:
    """From each one's learner, dataset, text and source."""
    learners, datasets, texts, sources = zip(*facts, strict=True)
    no_case, keys = constant("", len(facts)), constant(key, len(facts))
    source = np.array(sources, np.int32)
    return Info(encode(learners), encode(datasets), no_case, keys, encode(texts), source)


def stored_facts(store: Store, study: Study, key: str) -> Sequence[Any]:
    """The learner, dataset and text of each, the oldest first."""
    info = tables.info.c
    query = catalogue.with_run_names(info.value).order_by(info.id)
    return store.rows(query.where(tables.learners.c.study_id == study.id, info.key == key))


def _of_rows(intake: Intake, info: Info, keys: _Keys) -> Columns:
    run_ids, run_codes = intake.runs(info.learner, info.dataset)
    texts, values = np.array(info.value.names, object), np.empty(len(run_codes), object)
    for key, rows in zip(info.key.names, split(info.key.codes, len(info.key.names)), strict=True):
        used, codes = distinct(info.value.codes[rows])
        values[rows] = np.array(_storable(texts[used].tolist(), key), object)[codes]
    return {
        "run_id": run_ids[run_codes],
        "case_id": intake.ids_unless_empty(tables.cases, info.case)[info.case.codes],
        "key": coded(_storable(info.key.names), keys)[info.key.codes],
        "value": values,
        "ingest_id": intake.ingest_ids[info.source],
    }


def _of_runs(
    intake: Intake, batch: Batch, pairs: Mapping[str, str], keys: _Keys
) -> Iterator[Columns]:
    for rows in (batch.scores, batch.predictions, batch.class_predictions, batch.info):
        if rows and pairs:
            run_ids, run_codes = intake.runs(rows.learner, rows.dataset)
            pairs_of_codes = distinct(
                run_codes.astype(np.int64) * len(batch.sources) + rows.source
            )[0]
            runs, sources = np.divmod(pairs_of_codes, len(batch.sources))
            for name, text in pairs.items():
                key = coded(_storable([name]), keys)
                value = np.array(_storable([text], name), object)
                columns = np.broadcast_arrays(
                    run_ids[runs], 0, key, value, intake.ingest_ids[sources]
                )
                yield dict(zip(_FACT, columns, strict=True))


def _stored(intake: Intake, given: Columns, keys: _Keys) -> Columns:
    """The facts that these runs and cases have, each with the ingest 0."""
    store, info = intake.store, tables.info.c
    case = sa.func.coalesce(info.case_id, 0)
    query = sa.select(info.run_id, case, info.key, info.value).where(
        store.one_of(info.run_id, distinct(given["run_id"])[0]),
        store.one_of(case, distinct(given["case_id"])[0]),
        info.is_repeat.is_not(True),
    )
    rows = store.rows(query)
    runs, cases, names, values = ([row[i] for row in rows] for i in range(4))
    ids = np.array([runs, cases, coded(names, keys), [0] * len(rows)], np.int32)
    return dict(zip(_FACT, (*ids[:3], np.array(values, object), ids[3]), strict=True))


def _distinct(given: Columns, stored: Columns) -> tuple[Columns, Flags]:
    """The given facts in their order, once for each ingest, and which of them are stored."""
    both, n_stored = join(stored, given), len(stored["key"])
    place = group_codes(both, ("run_id", "case_id", "key"))
    # Texts are slow to compare, and most are alone in their place.
    has_rival, text = np.bincount(place)[place] > 1, np.zeros(len(place), np.int32)
    text[has_rival] = encode(both["value"][has_rival]).codes
    fact = group_codes({"place": place, "text": text}, ("place", "text"))
    is_first = np.zeros(len(fact), bool)
    is_first[np.unique(pair_keys(fact, both["ingest_id"]), return_index=True)[1]] = True
    is_first[:n_stored] = False
    return take(both, is_first), np.isin(fact[is_first], fact[:n_stored])


def _have_results(store: Store, facts: Columns) -> Flags:
    """Whether each fact's ingest gave a result to its run or case."""
    written = set[tuple[int, ...]]()
    for case in (
        tables.scores.c.case_id,
        tables.numeric_predictions.c.split_id,
        tables.class_predictions.c.split_id,
    ):
        run, ingest = case.table.c["run_id", "ingest_id"]
        query = sa.select(run, case, ingest).where(
            store.one_of(run, distinct(facts["run_id"])[0]),
            store.one_of(ingest, distinct(facts["ingest_id"])[0]),
        )
        rows = store.rows(query.distinct())
        written.update(map(tuple, rows), ((run, 0, ingest) for run, _, ingest in rows))
    owners = (facts[name].tolist() for name in _OWNERS)
    return np.array([owner in written for owner in zip(*owners, strict=True)])


def _storable(texts: list[str], key: str = "") -> list[str]:
    """A failure's message may hold anything, such as a NUL or the URL of a database."""
    if not "".join(texts).isprintable():
        texts = [text.encode(errors="replace").decode().replace("\0", "\ufffd") for text in texts]
    return all_masked(texts, key)
