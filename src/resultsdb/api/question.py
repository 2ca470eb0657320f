"""What every verb that looks at a ranking takes: which results, and how to rank them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from resultsdb.api.target import Target
from resultsdb.errors import ResultsError
from resultsdb.ingest.options import ReadOptions
from resultsdb.options.parameters import flag
from resultsdb.ranking.cache.analyses import find_analysis, save_settings
from resultsdb.ranking.question import Question
from resultsdb.ranking.selection import check_exclusions
from resultsdb.ranking.settings import Settings
from resultsdb.store.base import CannotWriteError
from resultsdb.store.origins import origin_of

if TYPE_CHECKING:
    from resultsdb.ranking.verdicts import Ranking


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
        with _from_files(target, files, given) as question:
            yield question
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
                yield Question(store, study, settings, cached, origin=origin)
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
            from resultsdb.analysis.saved_scores import score_rows

            score_rows(plan, analysis_id=0)
        saved = save_settings(store, study, name, settings)
        refresh_study(store, study, target.progress, planned=plan)
    without = ", without --by" if is_grouped else ""
    return {"analysis": saved.name}, [f"Saved as the analysis {saved.name}{without}."]


@contextmanager
def read(
    target: Target, options: Mapping[str, Any], files: Sequence[Any] = ()
) -> Iterator[Question]:
    """Like `ask`, but a stale ranking is left as it is, since no verdict of it is needed."""
    with plain_errors(), ask(target, options, files, refresh=False) as question:
        yield question


@contextmanager
def ranked(target: Target, options: Mapping[str, Any]) -> Iterator["Ranking"]:
    """The whole ranking, with every pair's test."""
    from resultsdb.ranking.rank import rank

    with ask(target, options) as question:
        yield rank(question.store, question.study, question.settings, target.progress)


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


@contextmanager
def _from_files(target: Target, files: Sequence[Any], given: dict[str, Any]) -> Iterator[Question]:
    from resultsdb.api.ingesting import study_in_memory

    settings, reading = Settings.among(given), ReadOptions.among(given)
    with study_in_memory(target, files, reading) as (store, study, account):
        check_exclusions(store, study, settings)
        yield Question(store, study, settings, account=account)
