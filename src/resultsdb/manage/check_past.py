"""Verifying what is kept of the past. It cannot be worked out again, but it must hang together."""

from collections.abc import Iterator

import sqlalchemy as sa

from resultsdb.experiment.names import counted
from resultsdb.ranking.cache.analyses import cached_leaderboard, saved_analyses
from resultsdb.ranking.cache.history import are_alike, find_snapshot, snapshot_rows
from resultsdb.store import tables
from resultsdb.store.base import Query, Store
from resultsdb.store.catalogue import Study


def past_faults(store: Store, study: Study) -> Iterator[str]:
    info, old, rows = tables.info, tables.overwritten_scores, tables.snapshot_rows
    ingests = sa.select(tables.ingests.c.id).where(tables.ingests.c.study_id == study.id)
    learners = sa.select(tables.learners.c.id).where(tables.learners.c.study_id == study.id)
    runs = sa.select(tables.runs.c.id).where(tables.runs.c.learner_id.in_(learners))
    # A score that never stood is replaced by its own ingest, and met those of an earlier one.
    columns = ("run_id", "measure_id", "ingest_id")
    given = sa.union_all(*(sa.select(*table.c[columns]) for table in (tables.scores, old)))
    run, measure, ingest = given.subquery().c
    firsts = sa.select(run, measure, sa.func.min(ingest)).group_by(run, measure)
    is_by_first = sa.tuple_(old.c.run_id, old.c.measure_id, old.c.replaced_by).in_(firsts)
    wrong: dict[tuple[str, str], Query] = {
        ("row of info", "came by another study's ingest"): sa.select(info).where(
            info.c.run_id.in_(runs), info.c.ingest_id.not_in(ingests)
        ),
        ("replaced score", "went by no later ingest of the study"): sa.select(old).where(
            old.c.run_id.in_(runs),
            (old.c.replaced_by < old.c.ingest_id) | old.c.replaced_by.not_in(ingests) | is_by_first,
        ),
        ("row of history", "has counts that do not add up"): sa.select(rows).where(
            rows.c.learner_id.in_(learners),
            (rows.c.wins + rows.c.ties + rows.c.losses != rows.c.possible)
            | (sa.func.abs(rows.c.loss_pct * rows.c.possible - 100 * rows.c.losses) > 0.5),
        ),
    }
    for (noun, fault), query in wrong.items():
        if count := store.count(query):
            yield f"A {noun} {fault}, in {counted(count, 'place')}."
    for analysis in saved_analyses(store, study):
        if analysis.is_current and analysis.across:
            last, board = find_snapshot(store, analysis.id), cached_leaderboard(store, analysis)
            if not (last and are_alike(snapshot_rows(store, last), board.rows)):
                yield f"The history of the analysis {analysis.name} ends in another leaderboard."
