"""From what a user asks to remove to what goes, in words and among the analyses."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from shlex import quote
from typing import Any

import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import as_pattern, counted, listed, name_key
from resultsdb.manage.remove_results import Removal, Scope, ingest_files, remove_results
from resultsdb.manage.undo_older import refuse_inexact
from resultsdb.ranking.cache import history
from resultsdb.ranking.cache.analyses import delete_ranking, save_settings, saved_analyses
from resultsdb.ranking.cache.pair_tests import forget_unused
from resultsdb.ranking.selection import matching, named
from resultsdb.ranking.settings import Settings
from resultsdb.runtime.progress import Progress
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import DEFAULT, Study
from resultsdb.tabular.rows import Rows

Choice = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Removed:
    study: Study
    results: Removal | None
    analyses: dict[int, str]
    takes_study: bool


def checked_choice(which: Mapping[str, Any], whole_study: bool) -> Choice:
    choice = {kind: tuple(map(str, names)) for kind, names in which.items() if names}
    if not choice and not whole_study:
        raise ResultsError(
            "Say what to remove with --learner, --dataset, --measure, --ingest or --analysis. "
            "To remove a whole study, name it with --study."
        )
    if "analysis" in choice and len(choice) > 1:
        raise ResultsError("An analysis holds no results. Pass --analysis alone.")
    return choice


def remove(store: Store, study: Study, choice: Choice, progress: Progress) -> Removed:
    """In the caller's transaction, which can be rolled back to learn what would go."""
    saved = saved_analyses(store, study)
    if "analysis" in choice:
        every = {analysis.id: analysis.name for analysis in saved}
        ids = [named(every, name, "analysis") for name in choice["analysis"]]
        removed = Removed(study, None, {chosen: every[chosen] for chosen in ids}, takes_study=False)
    else:
        scope = _scope(store, study, choice)
        refuse_inexact(store, study, scope.ingests)
        results = remove_results(store, study, scope, progress)
        if choice and not (results.holdings or results.measures or results.ingests):
            options = (f"--{kind} {name}" for kind, names in choice.items() for name in names)
            raise ResultsError(f"No results match all of {listed(options)}. Nothing was removed.")
        by_user = {a.id: a.name for a in saved if a.name != DEFAULT or a.settings != Settings()}
        takes_study = not choice or (results.is_everything and not by_user)
        removed = Removed(study, results, by_user if takes_study else {}, takes_study)
    _remove_rankings(store, removed)
    return removed


def _scope(store: Store, study: Study, choice: Choice) -> Scope:
    def ids(kind: str, table: sa.Table) -> list[int]:
        if kind not in choice:
            return []
        names = catalogue.names(store, table, study)
        _refuse_names_that_are_globs(kind, choice[kind], names.values())
        return list(matching(names, choice[kind], kind))

    ingests = {str(ingest): ingest for ingest in ingest_files(store, study)}
    for text in (text for text in choice.get("ingest", ()) if text not in ingests):
        raise ResultsError(
            f"Study {study.name} has no ingest {text}. `resultsdb list ingests` shows their ids."
        )
    return Scope(
        ids("learner", tables.learners),
        ids("dataset", tables.datasets),
        ids("measure", tables.measures),
        [ingests[text] for text in choice.get("ingest", ())],
    )


def _refuse_names_that_are_globs(kind: str, patterns: Sequence[str], names: Iterable[str]) -> None:
    """Run again once the name is gone, the same command would take it for a glob."""
    keys = set(map(name_key, names))
    for pattern in patterns:
        if as_pattern(pattern) != pattern and name_key(pattern) in keys:
            raise ResultsError(
                f"{pattern} is a {kind}'s name and also a glob, so nothing was removed. "
                f"To remove that {kind}, pass --{kind} {quote(as_pattern(pattern))}."
            )


def _remove_rankings(store: Store, removed: Removed) -> None:
    study, results, saved = removed.study, removed.results, tables.saved_analyses
    # A stale ranking may stay in the views only while all that it names is there.
    loses_names = results and (results.learners or results.datasets or results.measures)
    for analysis in saved_analyses(store, study):
        if removed.takes_study or loses_names or analysis.id in removed.analyses:
            delete_ranking(store, analysis.id)
        if removed.takes_study or (analysis.id in removed.analyses and analysis.name != DEFAULT):
            history.forget_analysis(store, analysis.id)
            store.delete(saved, saved.c.id == analysis.id)
        elif analysis.id in removed.analyses:
            save_settings(store, study, DEFAULT, Settings())
    if results:
        history.forget_learners(store, results.learners)
    elif all(analysis.is_current for analysis in saved_analyses(store, study)):
        forget_unused(store, study)  # otherwise the refresh does, once it has used them
    if removed.takes_study:
        store.delete(tables.studies, tables.studies.c.id == study.id)


def describe_removal(removed: Removed, heading: str) -> Rows:
    rows: list[tuple[str, int, str | None]] = []
    groups: dict[str, list[str]] = {}
    notes = []
    if results := removed.results:
        rows += [(kind, count, None) for kind, count in results.counts.items()]
        groups = {
            "learners": list(results.learners.values()),
            "datasets": list(results.datasets.values()),
            "measures": list(results.measures.values()),
            "ingests": [f"{ingest} ({file})" for ingest, file in results.ingests.items()],
        }
        for noun, count in results.restored.items():
            older = counted(count, f"older {noun}")
            notes.append(f"Coming back: {older} that it had replaced.")
    groups["analyses"] = list(removed.analyses.values())
    if removed.takes_study:
        groups["the study itself"] = [removed.study.name]
    elif DEFAULT in groups["analyses"]:
        notes.append("Every study has the analysis default, so it only loses its settings.")
    rows += [(kind, len(names), listed(names, 8)) for kind, names in groups.items()]
    rows = [row for row in rows if row[1]]
    lines = [f"  {kind}: {names or format(count, ',')}" for kind, count, names in rows]
    return Rows(("what", "count", "names"), rows, notes=[heading, *lines, *notes])
