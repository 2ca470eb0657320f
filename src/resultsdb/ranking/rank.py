"""Ranking a study, for the moment or for the cache."""

from collections.abc import Callable
from contextlib import nullcontext

from resultsdb.errors import ResultsError
from resultsdb.ranking import remarks
from resultsdb.ranking.all_pairs import judge_cells
from resultsdb.ranking.cache.analyses import Analysis, delete_ranking, saved_analyses
from resultsdb.ranking.cache.pair_tests import PairWriter, forget_unused, schedule_tests
from resultsdb.ranking.cache.rankings import EarlierVerdicts, store_problem, store_ranking
from resultsdb.ranking.leaderboard import Leaderboard, LeaderboardRow
from resultsdb.ranking.plan import Plan, make_plan
from resultsdb.ranking.settings import Settings
from resultsdb.ranking.verdicts import (
    CellVerdicts,
    Ranking,
    is_untested,
    leaderboard_rows,
    mean_scores,
)
from resultsdb.ranking.workers import Workers
from resultsdb.runtime.progress import Progress, silent
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study

_PAIRS_IN_MANY_INSERTS = 300_000


def rank(
    store: Store,
    study: Study,
    settings: Settings,
    progress: Progress = silent,
    keep_outcomes: bool = False,
) -> Ranking:
    """Rank with any settings, using whatever is cached and writing nothing.

    `keep_outcomes` keeps every pair's verdict in the verdicts, besides the counts.
    """
    plan = make_plan(store, study, settings, progress)
    alike = [saved for saved in saved_analyses(store, study) if saved.settings == settings]
    head_start = (
        EarlierVerdicts(store, alike[0]).head_start if alike and not keep_outcomes else None
    )
    schedules = schedule_tests(store, plan, storing=False)
    verdicts = judge_cells(store, plan, schedules, progress, None, head_start, None, keep_outcomes)
    return _finish(store, plan, verdicts)


def refresh(
    store: Store,
    study: Study,
    store_scores: Callable[[Analysis, Plan], None],
    progress: Progress = silent,
    workers: Workers | None = None,
    planned: Plan | None = None,
) -> None:
    """Bring every analysis of the study up to date. Finished work is committed as it goes.

    `planned` serves any analysis that has its settings. `store_scores` is called for each one that
    keeps scores, which are then committed with its ranking.
    """
    stale = [analysis for analysis in saved_analyses(store, study) if not analysis.is_current]
    for analysis in stale:
        try:
            plan = (
                planned
                if planned and planned.settings == analysis.settings
                else make_plan(store, study, analysis.settings, progress, with_other_learners=True)
            )
        except ResultsError as problem:
            store_problem(store, study, analysis, str(problem))
        else:
            _rank_and_store(store, study, analysis, plan, progress, workers)
            if analysis.settings.keeps_scores:
                store_scores(analysis, plan)
        if analysis is stale[-1]:
            forget_unused(store, study)
        store.commit()


def forget_cache(store: Store, study: Study) -> None:
    """Delete the study's rankings and tests."""
    for analysis in saved_analyses(store, study):
        delete_ranking(store, analysis.id)
    forget_unused(store, study)


def _rank_and_store(
    store: Store,
    study: Study,
    analysis: Analysis,
    plan: Plan,
    progress: Progress,
    workers: Workers | None,
) -> None:
    writer, earlier = PairWriter(store, plan), EarlierVerdicts(store, analysis)
    schedules = schedule_tests(store, plan, storing=True)
    # Changing the engine's threads for each insert would also make it give back its memory.
    is_long = sum(schedule.n_new_pairs for schedule in schedules) > _PAIRS_IN_MANY_INSERTS
    with store.one_thread() if is_long else nullcontext():
        verdicts = judge_cells(
            store, plan, schedules, progress, writer, earlier.head_start, workers
        )
        writer.flush()
    store_ranking(store, study, analysis, _finish(store, plan, verdicts))


def _finish(store: Store, plan: Plan, verdicts: list[CellVerdicts]) -> Ranking:
    rows = leaderboard_rows(plan, verdicts)
    cautions = remarks.cautions(store, plan, verdicts, rows)
    notes = remarks.notes(store, plan, verdicts, rows)
    scores = _scores_by_measure(plan, rows) if is_untested(verdicts) else None
    board = Leaderboard(rows, plan.across, list(map(str, cautions)), notes, scores)
    return Ranking(plan, verdicts, board, cautions)


def _scores_by_measure(plan: Plan, rows: list[LeaderboardRow]) -> dict[str, list[float | None]]:
    scores = {}
    for measure in dict.fromkeys(cell.measure for cell in plan.counted):
        of = dict(zip(plan.selection.learners.values(), mean_scores(plan, measure), strict=True))
        scores[measure.name] = [of[row.learner] if row.rank else None for row in rows]
    return scores
