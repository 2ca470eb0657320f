"""The verbs `scores` and `select`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from resultsdb.analysis import overall_scores as scoring
from resultsdb.api.question import read
from resultsdb.api.target import Target
from resultsdb.errors import ResultsError
from resultsdb.experiment.names import name_key
from resultsdb.ranking.boards import boards
from resultsdb.ranking.plan import make_plan
from resultsdb.ranking.question import Question
from resultsdb.tabular.rows import Rows


def scores(
    target: Target, files: Sequence[Any], *, top: int | None, by: str | None, **options: Any
) -> Rows:
    how = scoring.Scoring(**{name: options.pop(name) for name in vars(scoring.Scoring())})

    def board(question: Question) -> Rows:
        plan = make_plan(question.store, question.study, question.settings, target.progress)
        return scoring.scores(plan, how, top)

    with read(target, options, files) as question:
        return question.answered(boards(question, by, board))


def select(
    target: Target, by: str, on: str, into: str, *, no_refresh: bool, **options: Any
) -> Rows:
    from resultsdb.analysis.tuning import store_tuned, tune
    from resultsdb.manage.refresh import refresh_study

    with read(target, options) as question:
        if name_key(str(into)) == name_key(question.study.name):
            raise ResultsError(
                f"{into} holds the learners to choose from. Pass another study to --into."
            )
        batch, chosen = tune(question, str(by), str(on))
    with replace(target, study=str(into)).open("create") as (store, study):
        store_tuned(store, study, batch, chosen, target.progress)
        store.commit()
        if not no_refresh:
            chosen.notes += refresh_study(store, study, target.progress)
    return question.answered(chosen)
