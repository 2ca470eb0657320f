"""Storing where results came from: facts about a run or a case, under the call that gave them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from resultsdb.errors import URL_PASSWORD
from resultsdb.grouping import distinct
from resultsdb.ingest.batch import Batch, Info
from resultsdb.ingest.load.intake import Changes, Intake
from resultsdb.store import catalogue, tables


class _Fact(NamedTuple):
    run_id: int
    case_id: int | None
    key: str
    value: str
    ingest_id: int


def load_info(intake: Intake, batch: Batch, of_every_run: Mapping[str, str]) -> Changes:
    """Call once the results are in. Nothing is overwritten, so that older results stay traceable.

    A fact that is already stored is stored again only beside a result of this call, which can
    then be joined to it by its ingest.
    """
    store, info = intake.store, tables.info
    given = [*_of_rows(intake, batch.info)] if batch.info else []
    facts = list(dict.fromkeys([*given, *_of_runs(intake, batch, of_every_run)]))
    if not facts:
        return Changes()
    query = sa.select(*info.c[_Fact._fields[:-1]]).where(
        store.one_of(info.c.run_id, (fact.run_id for fact in facts)),
        info.c.case_id.is_(None)
        | store.one_of(info.c.case_id, (fact.case_id for fact in facts if fact.case_id)),
    )
    stored = set(map(tuple, store.rows(query)))
    repeated = {fact.run_id for fact in facts if fact[:-1] in stored}
    written = _written(intake, repeated) if repeated else set()
    new = [
        fact
        for fact in facts
        if fact[:-1] not in stored or (fact.run_id, fact.case_id, fact.ingest_id) in written
    ]
    if new:
        columns = dict(zip(_Fact._fields, zip(*new, strict=True), strict=True))
        store.insert_lists(info, {"id": list(store.new_ids("info", len(new))), **columns})
    return Changes(new=len(new), unchanged=len(facts) - len(new))


def _of_rows(intake: Intake, info: Info) -> Iterator[_Fact]:
    run_ids, run_codes = intake.runs(info.learner, info.dataset)
    labels = list(filter(None, info.case.names))
    ids = catalogue.ensure_label_ids(intake.store, tables.cases, intake.study, labels)
    by_code = (
        list(map(dict(zip(labels, ids, strict=True)).get, info.case.names)),
        list(map(_storable, info.key.names)),
        list(map(_storable, info.value.names)),
    )
    columns = (
        np.array(names, object)[column.codes]
        for names, column in zip(by_code, (info.case, info.key, info.value), strict=True)
    )
    return map(
        _Fact, run_ids[run_codes].tolist(), *columns, intake.ingest_ids[info.source].tolist()
    )


def _of_runs(intake: Intake, batch: Batch, pairs: Mapping[str, str]) -> Iterator[_Fact]:
    texts = [(_storable(key), _storable(value)) for key, value in pairs.items()]
    for rows in (batch.scores, batch.predictions, batch.class_predictions, batch.info):
        if rows and texts:
            run_ids, run_codes = intake.runs(rows.learner, rows.dataset)
            found = distinct(run_codes.astype(np.int64) * len(batch.sources) + rows.source)[0]
            runs, sources = np.divmod(found, len(batch.sources))
            for run, ingest in zip(
                run_ids[runs].tolist(), intake.ingest_ids[sources].tolist(), strict=True
            ):
                yield from (_Fact(run, None, key, value, ingest) for key, value in texts)


def _written(intake: Intake, run_ids: set[int]) -> set[tuple[int, int | None, int]]:
    """The runs and cases to which this call gave a result, each with its ingest."""
    store, found = intake.store, set[tuple[int, int | None, int]]()
    for case in (
        tables.scores.c.case_id,
        tables.numeric_predictions.c.split_id,
        tables.class_predictions.c.split_id,
    ):
        run, ingest = case.table.c["run_id", "ingest_id"]
        ours = store.one_of(run, run_ids), store.one_of(ingest, intake.ingest_ids)
        rows = store.rows(sa.select(run, case, ingest).where(*ours).distinct())
        found.update(map(tuple, rows), ((run, None, ingest) for run, _, ingest in rows))
    return found


def _storable(text: str) -> str:
    """A failure's message may hold anything, such as a NUL or the URL of a database."""
    if text.isalnum():  # as most ids and hashes are
        return text
    text = text.encode(errors="replace").decode().replace("\0", "\ufffd")
    return URL_PASSWORD.sub(r"\1\2***", text)
