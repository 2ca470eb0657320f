"""The verbs `leaderboard` and `demo`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from resultsdb.api.question import Question, ask
from resultsdb.api.target import Target
from resultsdb.errors import ResultsError
from resultsdb.names import counted
from resultsdb.ranking.analyses import cached_leaderboard, find_analysis, save_settings
from resultsdb.ranking.leaderboard import Leaderboard, Place
from resultsdb.rows import Rows


def leaderboard(
    target: Target,
    files: Sequence[Any] = (),
    *,
    top: int | None = None,
    save_as: str | None = None,
    **options: Any,
) -> Rows:
    """Learners by their share of possible losses."""
    if top is not None and top < 1:
        raise ResultsError(f"--top must be at least 1, not {top}.")
    if save_as is not None and len(files):
        raise ResultsError(
            "Files are ranked in memory, so nothing can be saved. Ingest them first."
        )
    if save_as is not None:
        return _as_rows(_save(target, save_as, options), top)
    with ask(target, options, files) as question:
        return _as_rows(answer(target, question), top, question.account)


def demo(target: Target) -> Rows:
    """The leaderboard of the example, which is ranked in memory."""
    here = Path(__file__).parent
    # A wheel carries the example inside the package, a checkout at its top.
    root = here if (here / "examples").is_dir() else here.parents[2]
    board = leaderboard(target, [root / "examples" / "cross_validation.csv"])
    board.notes.append("Nothing was stored. For your own results, run `resultsdb ingest FILE`.")
    return board


def answer(target: Target, question: Question) -> Leaderboard:
    if question.cached:
        return cached_leaderboard(question.store, question.cached)
    from resultsdb.ranking.rank import rank

    return rank(question.store, question.study, question.settings, target.progress).leaderboard


def _save(target: Target, name: str, options: Mapping[str, Any]) -> Leaderboard:
    from resultsdb.ranking.plan import make_plan
    from resultsdb.ranking.rank import refresh

    changes = dict(options)
    with target.open("write") as (store, study):
        settings = find_analysis(store, study, changes.pop("analysis", None)).settings
        settings = settings.changed(changes)
        make_plan(store, study, settings, target.progress)  # what gives no ranking is not saved
        save_settings(store, study, name, settings)
        refresh(store, study, target.progress)
        analysis = find_analysis(store, study, name)
        board = cached_leaderboard(store, analysis)
    board.notes.append(f"Saved as the analysis {analysis.name}.")
    return board


def _as_rows(board: Leaderboard, top: int | None, account: Sequence[str] = ()) -> Rows:
    places, notes = board.places[:top], board.notes
    if len(places) < len(board.places):
        notes = [f"The first {len(places):,} of {counted(len(board.places), 'learner')}.", *notes]
    details = ("possible", "mean_rank", "missing", "ties")
    return Rows(Place._fields, places, board.warnings, notes, details, list(account))
