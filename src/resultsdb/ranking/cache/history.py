"""Keeping each stored leaderboard that differs from the last, with the method that gave it."""

import json
from collections.abc import Collection, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

import sqlalchemy as sa

from resultsdb.options.declarations import QuestionOptions
from resultsdb.options.parameters import declared, flag, several
from resultsdb.ranking.leaderboard import LeaderboardRow
from resultsdb.store import tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study
from resultsdb.store.tables import RULES_VERSION

if TYPE_CHECKING:
    from resultsdb.ranking.verdicts import Ranking

FIGURES = tuple(field for field in LeaderboardRow._fields if field != "learner")


class Method(NamedTuple):
    """All that decides a leaderboard, besides the results."""

    text: str
    measures: dict[int, str]
    """Each ranked measure's direction and statistic. By id, since a new name is no change."""

    @classmethod
    def of(cls, ranking: "Ranking") -> "Method":
        cells = [verdicts.cell for verdicts in ranking.verdicts]
        used = {test for cell in cells for test in cell.choice.used or [cell.choice.test]}
        tests = " and ".join(sorted(used))
        options = "".join(
            f" {flag(name)} {item}"
            for name, value in ranking.plan.settings.stated().items()
            if name in declared(QuestionOptions)
            for item in several(value)
        )
        text = f"{tests} across {ranking.leaderboard.across}, rules {RULES_VERSION}"
        measures = (cell.measure for cell in cells)
        return cls(
            f"{text}, with{options}" if options else text,
            {measure.id: f"{measure.direction} {measure.statistic}" for measure in measures},
        )


class Snapshot(NamedTuple):
    id: int
    computed_at: datetime
    last_ingest_id: int | None
    method: Method


def find_snapshot(
    store: Store, analysis_id: int, *conditions: sa.ColumnElement[bool], first: bool = False
) -> Snapshot | None:
    """The last of the analysis's snapshots that meet the conditions, or else the `first`."""
    table = tables.snapshots
    query = (
        sa.select(*table.c["id", "computed_at", "last_ingest_id", "method", "measures"])
        .where(table.c.analysis_id == analysis_id, *conditions)
        .order_by(table.c.id if first else table.c.id.desc())
    )
    for snapshot_id, time, last_ingest_id, text, measures in store.rows(query.limit(1)):
        by_id = {int(measure): rule for measure, rule in json.loads(measures).items()}
        return Snapshot(snapshot_id, time, last_ingest_id, Method(text, by_id))
    return None


def snapshot_rows(store: Store, snapshot: Snapshot) -> list[LeaderboardRow]:
    rows, learners = tables.snapshot_rows, tables.learners
    columns = (learners.c.name if f == "learner" else rows.c[f] for f in LeaderboardRow._fields)
    query = (
        sa.select(*columns)
        .join_from(rows, learners, learners.c.id == rows.c.learner_id)
        .where(rows.c.snapshot_id == snapshot.id)
    )
    return [LeaderboardRow(*row) for row in store.rows(query.order_by(rows.c.line))]


def are_alike(first: Collection[LeaderboardRow], second: Collection[LeaderboardRow]) -> bool:
    """But for round-off, and for the order of equals, which follows their names."""

    def rounded(row: LeaderboardRow) -> tuple[Any, ...]:
        return tuple(f"{value:.9g}" if isinstance(value, float) else value for value in row)

    return len(first) == len(second) and set(map(rounded, first)) == set(map(rounded, second))


def keep_snapshot(store: Store, study: Study, analysis_id: int, ranking: "Ranking") -> None:
    """Call once the ranking is stored."""
    method, last = Method.of(ranking), find_snapshot(store, analysis_id)
    rows_now = ranking.leaderboard.rows
    if last and last.method == method and are_alike(snapshot_rows(store, last), rows_now):
        return
    (snapshot_id,) = store.new_ids("snapshots", 1)
    ingests, rankings, board = tables.ingests, tables.rankings, tables.leaderboard_rows
    latest = sa.select(sa.func.max(ingests.c.id)).where(ingests.c.study_id == study.id)
    heading = sa.select(
        sa.literal(snapshot_id).label("id"),
        *rankings.c["analysis_id", "computed_at"],
        latest.scalar_subquery().label("last_ingest_id"),
        sa.literal(method.text).label("method"),
        sa.literal(json.dumps(method.measures)).label("measures"),
    ).where(rankings.c.analysis_id == analysis_id)
    rows = sa.select(
        sa.literal(snapshot_id).label("snapshot_id"), *board.c["line", "learner_id", *FIGURES]
    ).where(board.c.analysis_id == analysis_id)
    for table, query in ((tables.snapshots, heading), (tables.snapshot_rows, rows)):
        store.execute(sa.insert(table).from_select(query.selected_columns.keys(), query))


def forget_analysis(store: Store, analysis_id: int) -> None:
    snapshots, rows = tables.snapshots, tables.snapshot_rows
    ours = snapshots.c.analysis_id == analysis_id
    store.delete(rows, rows.c.snapshot_id.in_(sa.select(snapshots.c.id).where(ours)))
    store.delete(snapshots, ours)


def follow_new_ids(
    store: Store, learners: Mapping[int, int | None], measures: Mapping[int, int | None]
) -> None:
    """For those that were removed and stored again. None is for one that did not come back."""
    snapshots, rows = tables.snapshots, tables.snapshot_rows
    theirs = sa.select(rows.c.snapshot_id).where(store.one_of(rows.c.learner_id, learners))
    query = sa.select(*snapshots.c["id", "measures"]).where(snapshots.c.id.in_(theirs))
    for snapshot_id, text in store.rows(query):
        rules = {measures.get(int(old)) or old: rule for old, rule in json.loads(text).items()}
        store.update(snapshots, [snapshot_id], measures=json.dumps(rules))
    for old, new in learners.items():
        if new:
            store.execute(sa.update(rows).values(learner_id=new).where(rows.c.learner_id == old))
    forget_learners(store, [old for old, new in learners.items() if not new])


def forget_learners(store: Store, learner_ids: Collection[int]) -> None:
    """The others keep the places that they had."""
    if learner_ids:
        snapshots, rows = tables.snapshots, tables.snapshot_rows
        store.delete(rows, store.one_of(rows.c.learner_id, learner_ids))
        store.delete(snapshots, snapshots.c.id.not_in(sa.select(rows.c.snapshot_id).distinct()))
