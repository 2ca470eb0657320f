"""What follows a new schema: deriving and ranking by today's rules, and saying what changed."""

from collections.abc import Iterator
from itertools import islice
from shlex import quote

import sqlalchemy as sa

from resultsdb.experiment.names import listed
from resultsdb.ingest.load.derived import derive_again
from resultsdb.ingest.load.failures import fail_older_logs
from resultsdb.ingest.load.scores import summarise_again
from resultsdb.manage.design import unsaid_designs
from resultsdb.manage.refresh import refresh_study
from resultsdb.ranking.cache.analyses import Analysis, cached_leaderboard, saved_analyses
from resultsdb.ranking.cache.history import find_snapshot, snapshot_rows
from resultsdb.runtime.progress import Progress, silent
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study
from resultsdb.store.origins import origin_of
from resultsdb.store.shifts import shifts

# A counter that holds the last snapshot of the older version, until the upgrade is finished.
_UNFINISHED = "upgrade"


def begin(store: Store) -> None:
    """In the transaction that changes the schema."""
    for study in catalogue.studies(store):
        failing = fail_older_logs(store, catalogue.runs(store, study)["id"])
        if len(failing):
            catalogue.mark_changed(store, study)
            given = [m for m in catalogue.measures(store, study) if not m.from_predictions]
            summarise_again(store, failing, given, catalogue.revision(store, study), silent)
        derive_again(store, study)
    if _last_old_snapshot(store) is None:
        last = store.execute(sa.select(sa.func.max(tables.snapshots.c.id))).scalar()
        store.insert(tables.counters, [{"name": _UNFINISHED, "last_id": last or 0}])


def finish(store: Store, progress: Progress) -> list[str]:
    """Rank every study, unless the last upgrade got that far. Returns warnings."""
    last_old = _last_old_snapshot(store)
    if last_old is None:
        return []
    warnings = []
    for study in catalogue.studies(store):
        refresh_study(store, study, progress)
        warnings += [f"Study {study.name}: {text}" for text in _remarks(store, study, last_old)]
    store.delete(tables.counters, tables.counters.c.name == _UNFINISHED)
    return warnings


def _last_old_snapshot(store: Store) -> int | None:
    counters = tables.counters.c
    return store.execute(sa.select(counters.last_id).where(counters.name == _UNFINISHED)).scalar()


def _remarks(store: Store, study: Study, last_old: int) -> Iterator[str]:
    for shift in islice(shifts(store, study, catalogue.names(store, tables.datasets, study)), 1):
        yield shift.problem()
    origin = origin_of(store, study)
    if origin and not origin.is_current:
        yield (
            f"Its selection ({origin.description}) is not current, since an older version made "
            "it. Run `resultsdb select` again."
        )
    for analysis in saved_analyses(store, study):
        if change := _change(store, analysis, last_old):
            yield f"The ranking of the analysis {analysis.name} has changed. {change}"
    designs = list(unsaid_designs(store, study))
    command = f"resultsdb design --study {quote(study.name)} --dataset"
    if unstated := list(dict.fromkeys(name for name, design in designs if not design.parts)):
        yield (
            f"Nothing says what the cases of {listed(unstated)} are, and that picks the test. If "
            f"they are folds, run `{command} {quote(unstated[0])} --cases-are folds`, and likewise "
            "for runs or instances."
        )
    guessed = (name for name, design in designs if design.cases_are and not design.repeats_are)
    if resampled := list(dict.fromkeys(guessed)):
        yield (
            f"The repeats of {listed(resampled)} are now tested as overlapping resamples, so wins "
            "may have become ties. Their header was not stored. If they are independent runs or "
            f"trials, run `{command} {quote(resampled[0])} --cases-are runs`, and likewise for any "
            "others."
        )


def _change(store: Store, analysis: Analysis, last_old: int) -> str | None:
    snapshot = find_snapshot(store, analysis.id, tables.snapshots.c.id <= last_old)
    if not snapshot:
        return None
    if analysis.problem:
        return f"There is now none. {analysis.problem}"
    old = {row.learner: row.rank for row in snapshot_rows(store, snapshot)}
    new = {row.learner: row.rank for row in cached_leaderboard(store, analysis).rows}
    moves = [
        f"{name} from {rank or 'unranked'} to {new.get(name) or 'unranked'}"
        for name, rank in old.items()
        if new.get(name) != rank
    ]
    return f"Ranks moved: {listed(moves)}." if moves else None
