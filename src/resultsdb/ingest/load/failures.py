"""A failure that is logged without scores is a failed score under every measure of its run.

A file's row has a blank for each of its measures. A job that fails names none, and its run may gain
them only later.
"""

import numpy as np
import sqlalchemy as sa

from resultsdb.ingest.load.ledger import delete_series, group_codes
from resultsdb.store import tables
from resultsdb.store.base import Query, Store
from resultsdb.store.catalogue import STUDY, Study
from resultsdb.store.tables import SCORES
from resultsdb.tabular.grouping import Columns, Ints, concatenate, distinct, take

LOGGED_FAILURE = "logged failure"
"""The layout of such an ingest. Its info names the case."""

_scores, _info, _ingests = tables.scores.c, tables.info.c, tables.ingests.c
_OF_THE_RUN = _scores.run_id == _info.run_id
_OF_THE_CASE = _OF_THE_RUN & (_scores.case_id == _info.case_id)
_LOGGED = sa.select(_ingests.id).filter_by(study_id=STUDY, layout=LOGGED_FAILURE).limit(1)


def has_logged_failures(store: Store, study: Study) -> bool:
    return bool(store.execute(_LOGGED, study=study.id).scalar())


def fail_new_series(store: Store, incoming: Columns) -> Columns:
    """Call before these scores arrive, so that they meet the failures. Returns what it stored."""
    still_stands = sa.exists().where(_OF_THE_CASE) | ~sa.exists().where(_OF_THE_RUN)
    failures = store.arrays(_failures(store, distinct(incoming["run_id"])[0]).where(still_stands))
    run_ids = distinct(failures["run_id"])[0]
    given = take(incoming, np.isin(incoming["run_id"], run_ids))
    series = set(zip(given["run_id"].tolist(), given["measure_id"].tolist(), strict=True))
    return _store_failed(store, failures, series - _series(store, run_ids))


def fail_older_logs(store: Store, run_ids: Ints) -> Ints:
    """Older versions kept such a failure as info alone. Returns the runs that gain scores."""
    failures = store.arrays(_failures(store, run_ids).where(~sa.exists().where(_OF_THE_CASE)))
    failing = distinct(failures["run_id"])[0]
    _store_failed(store, failures, _series(store, failing))
    return failing


def drop_lone_failures(store: Store, run_ids: Ints) -> None:
    """After a removal: the series in which nothing is left but such failures."""
    given = sa.union_all(
        *(
            sa.select(*table.c[(*SCORES.series, "ingest_id")]).where(
                store.one_of(table.c.run_id, run_ids)
            )
            for table in SCORES.tables
        )
    ).subquery()
    lone = store.arrays(
        sa.select(*given.c[SCORES.series])
        .join(tables.ingests, _ingests.id == given.c.ingest_id)
        .group_by(*given.c[SCORES.series])
        .having(sa.func.bool_and(_ingests.layout == LOGGED_FAILURE))
    )
    for table in SCORES.tables:
        delete_series(store, SCORES, table, lone)


def _failures(store: Store, run_ids: Ints) -> Query:
    """Those whose case has not succeeded since, oldest first."""
    has_succeeded = sa.exists().where(_OF_THE_CASE, _scores.value.is_not(None))
    return (
        sa.select(*_info["run_id", "case_id", "ingest_id"])
        .join(tables.ingests, _ingests.id == _info.ingest_id)
        .where(store.one_of(_info.run_id, run_ids), _info.case_id.is_not(None))
        .where(_ingests.layout == LOGGED_FAILURE, ~has_succeeded)
        .distinct()
        .order_by(_info.ingest_id)
    )


def _series(store: Store, run_ids: Ints) -> set[tuple[int, int]]:
    query = sa.select(*_scores[SCORES.series]).where(store.one_of(_scores.run_id, run_ids))
    return set(map(tuple, store.rows(query.distinct())))


def _store_failed(store: Store, failures: Columns, series: set[tuple[int, int]]) -> Columns:
    """A case that failed twice stands under its first ingest."""
    parts = []
    for run_id, measure_id in [(0, 0), *sorted(series)]:  # the first gives the columns
        part = take(failures, failures["run_id"] == run_id)
        parts.append(part | {"measure_id": np.full(len(part["run_id"]), measure_id, np.int32)})
    rows = concatenate(parts)
    rows["value"] = np.full(len(rows["run_id"]), np.nan)
    is_first = np.zeros(len(rows["run_id"]), bool)
    is_first[np.unique(group_codes(rows, SCORES.key), return_index=True)[1]] = True
    store.insert_arrays(SCORES.standing, take(rows, is_first))
    store.insert_arrays(SCORES.past, take(rows | {"replaced_by": rows["ingest_id"]}, ~is_first))
    return take(rows, is_first)
