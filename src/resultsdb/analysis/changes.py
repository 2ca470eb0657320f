"""How a leaderboard has changed since a date or an ingest."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import counted, listed
from resultsdb.ranking.cache.analyses import Analysis, find_analysis
from resultsdb.ranking.cache.history import Method, Snapshot, find_snapshot, snapshot_rows
from resultsdb.ranking.leaderboard import Leaderboard, LeaderboardRow
from resultsdb.ranking.question import Question
from resultsdb.ranking.selection import measures_on_offer
from resultsdb.store import tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study
from resultsdb.tabular.rows import Rows

_NEW_COLUMNS = ("change", "previous_rank", "rank_change", "loss_pct_change")
_SPARE_COLUMNS = ("possible", "mean_rank", "missing", "ties", "failed", "wins", "losses", "score")


def changes_since(question: Question, name: str | None, since: str) -> Rows:
    """The question's leaderboard, beside the history of the analysis of that name."""
    store, study = question.store, question.study
    analysis = find_analysis(store, study, name)
    then = _snapshot_at(store, study, analysis, since.strip())
    last = find_snapshot(store, analysis.id)
    if question.cached and last:
        return _compared(question, question.leaderboard(), last.method, then)
    ranking = question.ranking()
    return _compared(question, ranking.leaderboard, Method.of(ranking), then)


def _snapshot_at(store: Store, study: Study, analysis: Analysis, since: str) -> Snapshot | None:
    """The leaderboard as it then stood. None if the study had no results yet."""
    snapshots, ingests = tables.snapshots, tables.ingests
    ours = sa.select(ingests.c.ingested_at).where(ingests.c.study_id == study.id)
    if since.isdecimal():
        is_it = ingests.c.id == min(int(since[:20]), 2**31 - 1)
        moment = store.execute(ours.where(is_it)).scalar()
        if not moment:
            raise ResultsError(
                f"Study {study.name} has no ingest {since}. `resultsdb list ingests` shows their "
                "ids. Write a date as 2026-03-31."
            )
        # The files of one call have an id each, and one time.
        call = ours.with_only_columns(ingests.c.id).where(ingests.c.ingested_at == moment)
        after_it = snapshots.c.last_ingest_id.in_(call)
        if snapshot := find_snapshot(store, analysis.id, after_it, first=True):
            return snapshot
    else:
        moment = _moment(since)
    snapshot = find_snapshot(store, analysis.id, snapshots.c.computed_at <= moment)
    if snapshot or not store.rows(ours.where(ingests.c.ingested_at <= moment).limit(1)):
        return snapshot
    first = find_snapshot(store, analysis.id, first=True)
    remedy = f" The first is from {_shown(first.computed_at)}." if first else ""
    raise ResultsError(
        f"No ranking of the analysis {analysis.name} had been stored by then.{remedy} "
        "`resultsdb list history` shows those there are, and `resultsdb refresh` stores one."
    )


def _compared(
    question: Question, board: Leaderboard, method: Method, then: Snapshot | None
) -> Rows:
    before = {row.learner: row for row in snapshot_rows(question.store, then)} if then else {}
    rows = [(*row, *_change(row, before.get(row.learner))) for row in board.rows]
    answer = Rows((*LeaderboardRow._fields, *_NEW_COLUMNS), rows, details=_SPARE_COLUMNS)
    if then:
        kinds = [row[-len(_NEW_COLUMNS)] for row in rows]
        answer.notes.append(
            f"Since the ranking of {_shown(then.computed_at)}: {kinds.count('new')} new, "
            f"{kinds.count('up')} up and {kinds.count('down')} down. A rise in rank is positive."
        )
        answer.warnings += _other_method(question, then.method, method)
    else:
        answer.notes.append("The study had no results then, so every learner is new.")
    if gone := sorted(before.keys() - {row.learner for row in board.rows}):
        answer.notes.append(f"{counted(len(gone), 'learner')} left the ranking: {listed(gone)}.")
    answer.warnings += board.warnings
    answer.notes += board.notes
    return answer


def _change(now: LeaderboardRow, then: LeaderboardRow | None) -> tuple[Any, ...]:
    if then is None:
        return "new", None, None, None
    if now.rank is None:
        return "unranked" if then.rank else "same", then.rank, None, None
    if then.rank is None:
        return "ranked", None, None, None
    rise = then.rank - now.rank
    loss_change = round((now.loss_pct or 0.0) - (then.loss_pct or 0.0), 6)
    if not rise:
        return "same", then.rank, rise, loss_change
    return "up" if rise > 0 else "down", then.rank, rise, loss_change


def _other_method(question: Question, then: Method, now: Method) -> Iterator[str]:
    may_mislead = "so a learner may have moved with the same results"
    if then.text != now.text:
        yield f"The method has changed, {may_mislead}. Then: {then.text}. Now: {now.text}."
    differing = {measure for measure, _ in then.measures.items() ^ now.measures.items()}
    if differing and then.measures:  # which are unknown from before an upgrade
        every = measures_on_offer(question.store, question.study, question.settings)
        names = {measure.id: measure.name for measure in every}
        which = listed(sorted({names.get(measure, "a removed measure") for measure in differing}))
        yield f"Whether or how to rank on {which} has changed, {may_mislead}."


def _moment(text: str) -> datetime:
    """A date means the start of that day, by this machine's clock unless it names a zone."""
    try:
        return datetime.fromisoformat(text).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ResultsError(
            f"--since takes a date such as 2026-03-31, a time such as '2026-03-31 14:00', or an "
            f"id from `resultsdb list ingests`, not {text!r}."
        ) from None


def _shown(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S}"
