"""What every verb that looks at a ranking takes: which results, and how to rank them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from resultsdb.api.target import Target
from resultsdb.errors import ResultsError
from resultsdb.experiment.names import name_key
from resultsdb.ingest.options import ReadOptions
from resultsdb.options.parameters import flag
from resultsdb.ranking.cache.analyses import find_analysis, save_settings, saved_analyses
from resultsdb.ranking.question import Question
from resultsdb.ranking.selection import check_exclusions
from resultsdb.ranking.settings import Settings
from resultsdb.store.base import CannotWriteError
from resultsdb.store.origins import origin_of
from resultsdb.tabular.rows import Rows


def answer(
    target: Target,
    work: Callable[[Question], Rows],
    options: Mapping[str, Any],
    files: Sequence[Any] = (),
    refresh: bool = False,
) -> Rows:
    """What `work` makes of the question. Pass `refresh` if it needs the ranking's verdicts."""
    with plain_errors(), ask(target, options, files, refresh) as question:
        return question.answered(work(question))


@contextmanager
def ask(
    target: Target, options: Mapping[str, Any], files: Sequence[Any] = (), refresh: bool = True
) -> Iterator[Question]:
    """`options` are `analysis` and the ranking's and, with `files`, those for reading them."""
    given = dict(options)
    given.pop("study", None)  # the target has it
    name = given.pop("analysis", None)
    if len(files):
        if name is not None:
            raise ResultsError(
                "Files are ranked in memory, with no saved analysis. Ingest them first."
            )
        from resultsdb.api.ingesting import study_in_memory

        settings, reading = Settings.among(given), ReadOptions.among(given)
        with study_in_memory(target, files, reading) as (store, study, account):
            check_exclusions(store, study, settings)
            yield Question(store, study, settings, target.progress, account=account)
        return
    for option in given.keys() & ReadOptions.parameters.keys() - Settings.parameters.keys():
        message = f"{flag(option)} says how to read files, and none was named."
        if option.endswith("_is_better"):
            message += " For stored results, use `resultsdb measure`."
        raise ResultsError(message)
    for may_refresh in (refresh, False):
        with target.open("read") as (store, study):
            analysis = find_analysis(store, study, name)
            check_exclusions(store, study, Settings.among(given))
            settings = analysis.settings.changed(given)
            is_saved = settings == analysis.settings
            if not (may_refresh and is_saved and not analysis.is_current):
                cached = analysis if is_saved and analysis.is_current else None
                origin = origin_of(store, study)
                if origin and not origin.is_current:
                    target.warn([origin.warning(study)])
                yield Question(store, study, settings, target.progress, cached, origin=origin)
                return
        _refresh_if_possible(target)


def save(
    target: Target, name: str, options: Mapping[str, Any], files: Sequence[Any], is_grouped: bool
) -> tuple[dict[str, Any], list[str]]:
    """Keep the settings as an analysis. Returns the options that now ask for it, and a note."""
    from resultsdb.manage.refresh import refresh_study
    from resultsdb.ranking.plan import make_plan

    if len(files):
        raise ResultsError(
            "Files are ranked in memory, so nothing can be saved. Ingest them first."
        )
    changes = dict(options)
    with target.open("write") as (store, study):
        settings = find_analysis(store, study, changes.pop("analysis", None)).settings
        settings = settings.changed(changes)
        check_exclusions(store, study, Settings.among(changes))
        # Tried first, so that what gives no ranking or no scores is not saved.
        plan = make_plan(store, study, settings, target.progress, with_other_learners=True)
        if settings.keeps_scores:
            from resultsdb.analysis.overall_scores import every_measure

            every_measure(plan)
        had_scores = any(
            old.settings.keeps_scores and name_key(old.name) == name_key(name)
            for old in saved_analyses(store, study)
        )
        saved = save_settings(store, study, name, settings)
        refresh_study(store, study, target.progress, planned=plan)
    without = ", without --by" if is_grouped else ""
    notes = [f"Saved as the analysis {saved.name}{without}."]
    if had_scores and not settings.keeps_scores:
        notes.append("Its scores have left learner_scores. `scores --save-as` puts some there.")
    return {"analysis": saved.name}, notes


@contextmanager
def plain_errors() -> Iterator[None]:
    """`resultsdb.stats` refuses bad input with a ValueError that gives the cause."""
    try:
        yield
    except ValueError as error:
        raise ResultsError(str(error)) from None


def _refresh_if_possible(target: Target) -> None:
    """Someone who cannot write just now gets the same answer, worked out in memory."""
    from resultsdb.manage.refresh import refresh_study

    with suppress(CannotWriteError), target.open("write", patient=False) as (store, study):
        refresh_study(store, study, target.progress)
