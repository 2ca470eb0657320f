"""Ranking a study again after a change, and telling the user what came of it."""

from resultsdb.errors import ResultsError
from resultsdb.ranking import rank
from resultsdb.ranking.cache.analyses import Analysis, saved_analyses
from resultsdb.ranking.plan import Plan
from resultsdb.ranking.selection import measures_on_offer
from resultsdb.ranking.workers import Workers
from resultsdb.runtime.progress import Progress
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import DEFAULT, Study


def commit_change(store: Store, study: Study, progress: Progress) -> list[str]:
    """Keep a change to the study, whatever then becomes of ranking it again."""
    catalogue.mark_changed(store, study)
    store.commit()
    return refresh_study(store, study, progress)


def refresh_study(
    store: Store,
    study: Study,
    progress: Progress,
    workers: Workers | None = None,
    planned: Plan | None = None,
) -> list[str]:
    """Returns what a user should know about the new rankings."""
    before = saved_analyses(store, study)
    if any(_names_unstored_measure(store, study, analysis) for analysis in before):
        from resultsdb.ingest.load.derived import derive_on_request

        derive_on_request(store, study, progress)
        planned = None
    notes = []

    def store_scores(analysis: Analysis, plan: Plan) -> None:
        from resultsdb.analysis.overall_scores import score_rows

        try:
            store.insert(tables.score_rows, score_rows(plan, analysis.id))
        except ResultsError as problem:
            notes.append(f"There are no scores in the analysis {analysis.name}. {problem}")

    rank.refresh(store, study, store_scores, progress, workers, planned)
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


def _names_unstored_measure(store: Store, study: Study, analysis: Analysis) -> bool:
    """A stored ranking can refer only to stored measures."""
    if not analysis.settings.measure:
        return False
    return any(measure.id < 0 for measure in measures_on_offer(store, study, analysis.settings))
