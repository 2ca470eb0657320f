"""The verbs `scores` and `select`."""

from collections.abc import Sequence
from dataclasses import replace
from shlex import quote
from typing import Any

from resultsdb.analysis import overall_scores as scoring
from resultsdb.api.question import answer, ask, plain_errors, save
from resultsdb.api.target import Target
from resultsdb.errors import ResultsError
from resultsdb.experiment.names import name_key
from resultsdb.ranking.boards import boards
from resultsdb.ranking.plan import make_plan
from resultsdb.ranking.question import Question
from resultsdb.tabular.rows import Rows


def scores(
    target: Target,
    files: Sequence[Any],
    *,
    top: int | None,
    by: str | None,
    save_as: str | None,
    **options: Any,
) -> Rows:
    def board(question: Question) -> Rows:
        plan = make_plan(question.store, question.study, question.settings, question.progress)
        return scoring.scores(plan, top)

    saved: list[str] = []
    if save_as is not None:
        kept = {**options, "keeps_scores": True}
        options, saved = save(target, save_as, kept, files, is_grouped=by is not None)
    rows = answer(target, lambda question: boards(question, by, board), options, files)
    rows.notes += saved
    return rows


def select(
    target: Target, by: str, on: str, into: str, *, no_refresh: bool, **options: Any
) -> Rows:
    from resultsdb.analysis.tuning import tune
    from resultsdb.manage.refresh import refresh_study
    from resultsdb.manage.selection import store_selection

    with plain_errors(), ask(target, options, refresh=False) as question:
        if name_key(str(into)) == name_key(question.study.name):
            raise ResultsError(
                f"{into} holds the learners to choose from. Pass another study to --into."
            )
        batch, provenance, chosen = tune(question, str(by), str(on))
    with replace(target, study=str(into)).open("create") as (store, study):
        store_selection(store, study, batch, provenance, target.progress)
        store.commit()
        command = f"resultsdb leaderboard --study {quote(study.name)}"
        chosen.notes.append(f"Stored in study {study.name}: see `{command}`.")
        if not no_refresh:
            chosen.notes += refresh_study(store, study, target.progress)
    return question.answered(chosen)
