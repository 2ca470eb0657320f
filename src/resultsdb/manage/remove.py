"""From what a user asks to remove to what goes, in words and in the store."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from shlex import quote
from typing import Any

import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.manage.removal import remove_rows
from resultsdb.manage.removal_plan import (
    CLASSES,
    NUMERIC,
    Removal,
    Scope,
    ingest_files,
    plan_removal,
)
from resultsdb.names import as_pattern, listed, name_key
from resultsdb.progress import Progress
from resultsdb.ranking.cache import history
from resultsdb.ranking.cache.analyses import delete_ranking, save_settings, saved_analyses
from resultsdb.ranking.cache.pair_tests import forget_unused
from resultsdb.ranking.selection import matching, named
from resultsdb.ranking.settings import Settings
from resultsdb.rows import Rows
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import DEFAULT, Study

Choice = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class RemovalPlan:
    study: Study
    results: Removal | None
    analyses: dict[int, str]
    takes_study: bool
    may_have_overwritten: bool = False
    """Whether an ingest that was named came after one that stays. What it replaced is not kept."""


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


def plan_for(store: Store, study: Study, choice: Choice) -> RemovalPlan:
    saved = saved_analyses(store, study)
    if "analysis" in choice:
        every = {each.id: each.name for each in saved}
        ids = [named(every, name, "analysis") for name in choice["analysis"]]
        return RemovalPlan(study, None, {each: every[each] for each in ids}, takes_study=False)
    results = plan_removal(store, study, _scope(store, study, choice))
    if choice and not (results.holdings or results.measures or results.ingests or results.past):
        options = (f"--{kind} {name}" for kind, names in choice.items() for name in names)
        raise ResultsError(f"No results match all of {listed(options)}. Nothing was removed.")
    own = {e.id: e.name for e in saved if e.name != DEFAULT or e.settings != Settings()}
    takes_study = not choice or (results.is_everything and not own)
    latest = max(map(int, choice.get("ingest", [0])))
    is_later = any(
        each < latest for each in ingest_files(store, study).keys() - results.ingests.keys()
    )
    return RemovalPlan(study, results, own if takes_study else {}, takes_study, is_later)


def _scope(store: Store, study: Study, choice: Choice) -> Scope:
    def ids(kind: str, table: sa.Table) -> list[int]:
        if kind not in choice:
            return []
        names = catalogue.names(store, table, study)
        _refuse_names_that_are_globs(kind, choice[kind], names.values())
        return list(matching(names, choice[kind], kind))

    ingests = {str(each): each for each in ingest_files(store, study)}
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


def carry_out(store: Store, plan: RemovalPlan, progress: Progress) -> None:
    study, results, saved = plan.study, plan.results, tables.saved_analyses
    # A stale ranking may stay in the views only while all that it names is there.
    loses_names = results and (results.learners or results.datasets or results.measures)
    for analysis in saved_analyses(store, study):
        if plan.takes_study or loses_names or analysis.id in plan.analyses:
            delete_ranking(store, analysis.id)
        if plan.takes_study or (analysis.id in plan.analyses and analysis.name != DEFAULT):
            history.forget_analysis(store, analysis.id)
            store.delete(saved, saved.c.id == analysis.id)
        elif analysis.id in plan.analyses:
            save_settings(store, study, DEFAULT, Settings())
    if results:
        history.forget_learners(store, results.learners)
        remove_rows(store, results, progress)
    elif all(each.is_current for each in saved_analyses(store, study)):
        forget_unused(store, study)  # otherwise the refresh does, once it has used them
    if plan.takes_study:
        store.delete(tables.studies, tables.studies.c.id == study.id)


def describe_removal(plan: RemovalPlan, heading: str) -> Rows:
    rows: list[tuple[str, int, str | None]] = []
    groups: dict[str, list[str]] = {}
    notes = []
    if results := plan.results:
        gone = results.columns()
        kinds = {
            "scores": gone["measure_id"] > 0,
            "predictions": gone["measure_id"] == NUMERIC,
            "predicted classes": gone["measure_id"] == CLASSES,
        }
        rows += [(kind, int(gone["n"][mask].sum()), None) for kind, mask in kinds.items()]
        rows.append(("replaced scores", results.past.n_replaced, None))
        rows.append(("rows of info", len(results.past.info_ids), None))
        rows.append(("whole runs", len(results.runs), None))
        groups = {
            "learners": list(results.learners.values()),
            "datasets": list(results.datasets.values()),
            "measures": list(results.measures.values()),
            "ingests": [f"{each} ({file})" for each, file in results.ingests.items()],
        }
    if plan.may_have_overwritten:
        notes.append(
            "If it overwrote older values, they do not come back, and they leave replaced_scores."
            " Ingest them again."
        )
    groups["analyses"] = list(plan.analyses.values())
    if plan.takes_study:
        groups["the study itself"] = [plan.study.name]
    elif DEFAULT in groups["analyses"]:
        notes.append("Every study has the analysis default, so it only loses its settings.")
    rows += [(kind, len(names), listed(names, 8)) for kind, names in groups.items()]
    rows = [row for row in rows if row[1]]
    lines = [f"  {kind}: {names or format(count, ',')}" for kind, count, names in rows]
    return Rows(("what", "count", "names"), rows, notes=[heading, *lines, *notes])
