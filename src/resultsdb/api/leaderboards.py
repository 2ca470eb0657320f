"""The verbs `leaderboard` and `demo`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from resultsdb.api.question import ask, save
from resultsdb.api.target import Target
from resultsdb.errors import ResultsError
from resultsdb.experiment.names import counted, name_key
from resultsdb.ranking.boards import boards, group_tags
from resultsdb.ranking.cache.analyses import cached_leaderboard
from resultsdb.ranking.leaderboard import Leaderboard, LeaderboardRow
from resultsdb.ranking.question import Question
from resultsdb.store.tags import tag_keys
from resultsdb.tabular.rows import Rows

_DETAILS = ("possible", "mean_rank", "failed", "missing", "ties", "score")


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
    with ask(target, options, files) as question:
        if since is not None:
            from resultsdb.analysis.changes import changes_since

            changes = changes_since(question, options.get("analysis"), since, target.progress)
            rows = _first(changes, top, "learner")
        elif by is None or name_key(by) == "learner":
            rows = _learners(target, top, question)
        elif name_key(by) == "dataset":
            rows = _first(_datasets(target, question), top, "dataset")
        elif _is_tag_of_learners(question, by):
            rows = _first(_parts(target, question, by), top, "part")
        else:
            rows = boards(question, by, partial(_learners, target, top))
    rows.notes = [*rows.notes, *saved]
    return question.answered(rows)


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


def answer(target: Target, question: Question) -> Leaderboard:
    if question.cached:
        return cached_leaderboard(question.store, question.cached)
    from resultsdb.ranking.rank import rank

    return rank(question.store, question.study, question.settings, target.progress).leaderboard


def _first(rows: Rows, top: int | None, noun: str) -> Rows:
    if top is not None and top < len(rows.rows):
        rows.notes = [f"The first {top:,} of {counted(len(rows.rows), noun)}.", *rows.notes]
        rows.rows = rows.rows[:top]
    return rows


def _learners(target: Target, top: int | None, question: Question) -> Rows:
    board = answer(target, question)
    unneeded = () if any(row.failed for row in board.rows) else ("failed",)
    rows = Rows(
        LeaderboardRow._fields, board.rows, board.warnings, board.notes, unneeded + _DETAILS
    )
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


def _datasets(target: Target, question: Question) -> Rows:
    from resultsdb.analysis.parts import DatasetPlace, dataset_places
    from resultsdb.ranking.rank import rank

    ranking = rank(question.store, question.study, question.settings, target.progress)
    board, meaning = ranking.leaderboard, "More losses mean that a dataset tells more learners"
    notes = [f"{meaning} apart; 50% is the most there can be.", *board.notes]
    return Rows(DatasetPlace._fields, dataset_places(ranking), board.warnings, notes)


def _is_tag_of_learners(question: Question, tag: str) -> bool:
    """Refuses one that is no tag of anything."""
    of_learners = tag_keys(question.store, question.study, "learner")
    if name_key(tag) in of_learners:
        return True
    if name_key(tag) in group_tags(question):
        return False
    known = ["learner", "dataset", *sorted(of_learners | group_tags(question))]
    raise ResultsError(
        f"Nothing has a tag {tag}. --by takes {', '.join(known)}, "
        "or a tag set with `resultsdb tag`."
    )


def _parts(target: Target, question: Question, tag: str) -> Rows:
    from resultsdb.analysis.parts import Part, parts, tag_values

    values = tag_values(question.store, question.study, tag)
    board = answer(target, question)
    rows, notes = parts(board, values, tag, question.settings.missing)
    column = "part" if name_key(tag) in Part._fields else name_key(tag)
    columns = [column if name == "part" else name for name in Part._fields]
    return Rows(columns, rows, board.warnings, [*notes, *board.notes], _DETAILS)
