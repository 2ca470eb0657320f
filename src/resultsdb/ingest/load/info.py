"""Storing where results came from: facts about a run or a case, under the call that gave them."""

from collections.abc import Iterator, Mapping

import numpy as np
import sqlalchemy as sa

from resultsdb.experiment.credentials import masked
from resultsdb.ingest.batch import Batch, Info
from resultsdb.ingest.labels import coded
from resultsdb.ingest.load.intake import Changes, Intake
from resultsdb.store import catalogue, tables
from resultsdb.tabular.grouping import Columns, Flags, Stretches, concatenate, distinct, take

# Facts are columns of numbers. A whole run has the case 0, and texts go by their codes.
_FACT = ("run_id", "case_id", "key", "value")
_Texts = dict[str, int]


def load_info(intake: Intake, batch: Batch, of_every_run: Mapping[str, str]) -> Changes:
    """Call once the results are in. Nothing is overwritten, so that older results stay traceable.

    A fact that is already stored is stored again only beside a result of this call, which can
    then be joined to it by its ingest.
    """
    texts: _Texts = {}
    parts = [_of_rows(intake, batch.info, texts)] if batch.info else []
    parts += _of_runs(intake, batch, of_every_run, texts)
    if not parts or not len((given := concatenate(parts))["run_id"]):
        return Changes()
    facts, is_stored = _distinct(given, _stored(intake, given, texts))
    is_new = ~is_stored
    if is_stored.any():
        is_new[is_stored] = _have_new_results(intake, take(facts, is_stored))
    new, count = take(facts, is_new), int(is_new.sum())
    if count:
        spelled = np.array(list(texts), object)
        new = new | {name: spelled[new[name]] for name in ("key", "value")}
        new["case_id"] = np.where(new["case_id"] > 0, new["case_id"], np.array(None))
        columns = {name: column.tolist() for name, column in new.items()}
        ids = intake.store.new_ids("info", count)
        intake.store.insert_lists(tables.info, {"id": ids, **columns})
    return Changes(new=count, unchanged=len(is_new) - count)


def _of_rows(intake: Intake, info: Info, texts: _Texts) -> Columns:
    run_ids, run_codes = intake.runs(info.learner, info.dataset)
    labels = list(filter(None, info.case.names))
    case_ids = np.zeros(len(info.case.names), np.int32)
    case_ids[list(map(bool, info.case.names))] = catalogue.ensure_label_ids(
        intake.store, tables.cases, intake.study, labels
    )
    n_keys = len(info.key.names)
    facts, fact_codes = distinct(info.value.codes.astype(np.int64) * n_keys + info.key.codes)
    values = (
        _storable(info.value.names[fact // n_keys], info.key.names[fact % n_keys])
        for fact in facts.tolist()
    )
    return {
        "run_id": run_ids[run_codes],
        "case_id": case_ids[info.case.codes],
        "key": coded(map(_storable, info.key.names), texts)[info.key.codes],
        "value": coded(values, texts)[fact_codes],
        "ingest_id": intake.ingest_ids[info.source],
    }


def _of_runs(
    intake: Intake, batch: Batch, pairs: Mapping[str, str], texts: _Texts
) -> Iterator[Columns]:
    for rows in (batch.scores, batch.predictions, batch.class_predictions, batch.info):
        if rows and pairs:
            run_ids, run_codes = intake.runs(rows.learner, rows.dataset)
            found = distinct(run_codes.astype(np.int64) * len(batch.sources) + rows.source)[0]
            runs, sources = np.divmod(found, len(batch.sources))
            for name, text in pairs.items():
                key, value = coded([_storable(name), _storable(text, name)], texts)
                own = np.broadcast_arrays(run_ids[runs], 0, key, value, intake.ingest_ids[sources])
                yield dict(zip((*_FACT, "ingest_id"), own, strict=True))


def _stored(intake: Intake, given: Columns, texts: _Texts) -> Columns:
    """The facts that these runs and cases have, each with the ingest 0."""
    store, info = intake.store, tables.info.c
    case = sa.func.coalesce(info.case_id, 0)
    query = sa.select(info.run_id, case, info.key, info.value).where(
        store.one_of(info.run_id, distinct(given["run_id"])[0]),
        store.one_of(case, distinct(given["case_id"])[0]),
    )
    rows = store.rows(query)
    runs, cases, keys, values = ([row[i] for row in rows] for i in range(len(_FACT)))
    columns = np.array([runs, cases, coded(keys, texts), coded(values, texts)], np.int32)
    return dict(zip(_FACT, columns, strict=True)) | {"ingest_id": np.zeros(len(rows), np.int32)}


def _distinct(given: Columns, stored: Columns) -> tuple[Columns, Flags]:
    """The given facts in their order, once for each ingest, and which of them are stored."""
    both = concatenate([given, stored])
    order = np.lexsort([both[name] for name in ("ingest_id", *reversed(_FACT))])
    both = take(both, order)
    alike = Stretches.of(*(both[name] for name in _FACT))
    is_stored = np.repeat(both["ingest_id"][alike.starts] == 0, alike.lengths)
    firsts = Stretches.of(*both.values()).starts
    firsts = firsts[both["ingest_id"][firsts] > 0]
    firsts = firsts[np.argsort(order[firsts])]
    return take(both, firsts), is_stored[firsts]


def _have_new_results(intake: Intake, facts: Columns) -> Flags:
    """Whether each fact's ingest gave a result to its run or case."""
    store, written = intake.store, set[tuple[int, ...]]()
    for case in (
        tables.scores.c.case_id,
        tables.numeric_predictions.c.split_id,
        tables.class_predictions.c.split_id,
    ):
        run, ingest = case.table.c["run_id", "ingest_id"]
        query = sa.select(run, case, ingest).where(
            store.one_of(run, distinct(facts["run_id"])[0]), store.one_of(ingest, intake.ingest_ids)
        )
        rows = store.rows(query.distinct())
        written.update(map(tuple, rows), ((run, 0, ingest) for run, _, ingest in rows))
    owners = (facts[name].tolist() for name in ("run_id", "case_id", "ingest_id"))
    return np.array([each in written for each in zip(*owners, strict=True)])


def _storable(text: str, key: str = "") -> str:
    """A failure's message may hold anything, such as a NUL or the URL of a database."""
    if not text.isprintable():
        text = text.encode(errors="replace").decode().replace("\0", "\ufffd")
    return masked(text, key)
