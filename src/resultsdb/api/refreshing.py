"""The verb `refresh`."""

from contextlib import nullcontext

from resultsdb.api.target import Target
from resultsdb.progress import Progress
from resultsdb.ranking import rank
from resultsdb.ranking.cache.analyses import saved_analyses
from resultsdb.ranking.workers import Workers, dask_cluster
from resultsdb.rows import Rows
from resultsdb.store.base import Store
from resultsdb.store.catalogue import DEFAULT, Study


def refresh(target: Target, *, scheduler: str | None = None, from_scratch: bool = False) -> Rows:
    """Bring the study's rankings up to date, on this machine or on a Dask cluster."""
    cluster = dask_cluster(scheduler) if scheduler else nullcontext()
    with cluster as workers, target.open("write") as (store, study):
        if from_scratch:
            rank.forget_cache(store, study)
        notes = refresh_study(store, study, target.progress, workers)
        rows = [(each.name, each.across, each.problem) for each in saved_analyses(store, study)]
    notes.append(f"The rankings of study {study.name} are up to date.")
    return Rows(("analysis", "across", "problem"), rows, notes=notes)


def refresh_study(
    store: Store, study: Study, progress: Progress, workers: Workers | None = None
) -> list[str]:
    """Returns what a user should know about the new rankings."""
    before = saved_analyses(store, study)
    rank.refresh(store, study, progress, workers)
    notes = []
    for old, new in zip(before, saved_analyses(store, study), strict=True):
        which = "" if new.name == DEFAULT else f" in the analysis {new.name}"
        if new.problem:
            notes.append(f"There is no ranking{which} yet. {new.problem}")
        elif old.across is None:
            notes.append(f"Learners are compared across {new.across}{which}.")
        elif old.across != new.across:
            notes.append(f"Learners are now compared across {new.across}{which}, not {old.across}.")
        if new.name == DEFAULT:
            notes += new.warnings
    return notes
