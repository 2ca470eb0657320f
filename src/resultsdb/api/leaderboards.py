"""The verbs `leaderboard` and `demo`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from resultsdb.api.question import answer, save
from resultsdb.api.target import Target
from resultsdb.errors import ResultsError
from resultsdb.experiment.names import counted, name_key
from resultsdb.ranking.boards import DETAILS, boards
from resultsdb.ranking.leaderboard import LeaderboardRow
from resultsdb.ranking.question import Question
from resultsdb.store.tags import tag_keys
from resultsdb.tabular.rows import Rows


def leaderboard(
    target: Target,
    files: Sequence[Any] = (),
    *,
    top: int | None = None,
    save_as: str | None = None,
    by: str | None = None,
    since: str | None = None,
    **options: Any,
) -> Rows:
    """Learners by their share of possible losses; or what `by` asks for."""
    if since is not None and (len(files) or by is not None):
        raise ResultsError(
            "--since compares the stored ranking of learners. Leave out files and --by."
        )
    saved: list[str] = []
    if save_as is not None:
        options, saved = save(target, save_as, options, files, is_grouped=by is not None)

    def board(question: Question) -> Rows:
        if since is not None:
            from resultsdb.analysis.changes import changes_since

            return _first(changes_since(question, options.get("analysis"), since), top, "learner")
        if by is None or name_key(by) == "learner":
            return _learners(top, question)
        from resultsdb.analysis import parts

        if name_key(by) == "dataset":
            return _first(parts.datasets_by_losses(question), top, "dataset")
        if name_key(by) in tag_keys(question.store, question.study, "learner"):
            return _first(parts.parts_by_losses(question, by), top, "part")
        return boards(question, by, partial(_learners, top))

    rows = answer(target, board, options, files, refresh=True)
    rows.notes += saved
    return rows


def demo(target: Target) -> Rows:
    """The leaderboard of the example, which is ranked in memory."""
    here = Path(__file__).parent
    # A wheel carries the example inside the package, a checkout at its top.
    root = here if (here / "examples").is_dir() else here.parents[2]
    example = root / "examples" / "cross_validation.csv"
    board = leaderboard(target, [example])
    board.account = [line.replace(str(example), "the example") for line in board.account]
    board.notes.append("Nothing was stored. For your own results, run `resultsdb ingest FILE`.")
    return board


def _first(rows: Rows, top: int | None, noun: str) -> Rows:
    if top is not None and top < len(rows.rows):
        rows.notes = [f"The first {top:,} of {counted(len(rows.rows), noun)}.", *rows.notes]
        rows.rows = rows.rows[:top]
    return rows


def _learners(top: int | None, question: Question) -> Rows:
    board = question.leaderboard()
    unneeded = () if any(row.failed for row in board.rows) else ("failed",)
    rows = Rows(LeaderboardRow._fields, board.rows, board.warnings, board.notes, unneeded + DETAILS)
    if board.untested_scores is not None:
        rows.printed = _with_scores(board.rows[:top], board.untested_scores)
    return _first(rows, top, "learner")


def _with_scores(lines: list[LeaderboardRow], scores: dict[str, list[float | None]]) -> Rows:
    """In place of wins, ties and losses, which say nothing where no test could be significant."""
    rows = [
        (line.rank, line.learner, *figures, line.mean_rank, line.missing, line.failed)
        for line, *figures in zip(lines, *scores.values(), strict=False)
    ]
    columns = ("rank", "learner", *scores, "mean_rank", "missing", "failed")
    return Rows(columns, rows, details=["failed", "missing", *reversed(scores)])
