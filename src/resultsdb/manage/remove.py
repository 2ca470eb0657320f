"""From what a user asks to remove to what goes, in words and in the store."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from shlex import quote
from typing import Any

import numpy as np
import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import as_pattern, counted, listed, name_key
from resultsdb.ingest.load.derived import Derived, datasets_with_predictions
from resultsdb.ingest.load.scores import summarise_again
from resultsdb.manage.removal_past import Scope
from resultsdb.manage.removal_plan import (
    CLASSES,
    NUMERIC,
    Removal,
    ingest_files,
    plan_removal,
)
from resultsdb.ranking.cache import history
from resultsdb.ranking.cache.analyses import delete_ranking, save_settings, saved_analyses
from resultsdb.ranking.cache.pair_tests import forget_unused
from resultsdb.ranking.selection import matching, named
from resultsdb.ranking.settings import Settings
from resultsdb.runtime.progress import Progress
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import DEFAULT, Study
from resultsdb.store.tags import delete_tags
from resultsdb.tabular.grouping import Columns, take
from resultsdb.tabular.rows import Rows

Choice = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class RemovalPlan:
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


def plan_for(store: Store, study: Study, choice: Choice) -> RemovalPlan:
    saved = saved_analyses(store, study)
    if "analysis" in choice:
        every = {analysis.id: analysis.name for analysis in saved}
        ids = [named(every, name, "analysis") for name in choice["analysis"]]
        return RemovalPlan(
            study, None, {chosen: every[chosen] for chosen in ids}, takes_study=False
        )
    results = plan_removal(store, study, _scope(store, study, choice))
    if choice and not (results.holdings or results.measures or results.ingests or results.past):
        options = (f"--{kind} {name}" for kind, names in choice.items() for name in names)
        raise ResultsError(f"No results match all of {listed(options)}. Nothing was removed.")
    by_user = {a.id: a.name for a in saved if a.name != DEFAULT or a.settings != Settings()}
    takes_study = not choice or (results.is_everything and not by_user)
    return RemovalPlan(study, results, by_user if takes_study else {}, takes_study)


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
        _remove_rows(store, results, progress)
    elif all(analysis.is_current for analysis in saved_analyses(store, study)):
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
            "ingests": [f"{ingest} ({file})" for ingest, file in results.ingests.items()],
        }
        if count := results.past.n_restored:
            notes.append(f"Coming back: {counted(count, 'older score')} that it had replaced.")
        if results.past.n_unrestorable:
            notes.append(
                "It replaced results in runs of predictions. Those do not come back, and they "
                "leave replaced_scores. Ingest the older file again."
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


def _remove_rows(store: Store, removal: Removal, progress: Progress) -> None:
    """In the caller's transaction. No ranking may still refer to what is left empty."""
    study, gone = removal.study, removal.columns()
    revision = catalogue.revision(store, study) + 1
    scores, numeric = take(gone, gone["measure_id"] > 0), take(gone, gone["measure_id"] == NUMERIC)
    _delete(store, tables.scores, scores)
    _delete(store, tables.numeric_predictions, numeric)
    _delete(store, tables.class_predictions, take(gone, gone["measure_id"] == CLASSES))
    removal.past.carry_out(store)
    _delete_measures(store, study, removal.measures.keys())
    run_ids, measure_ids = (
        np.union1d(scores[name], removal.past.restored[name]) for name in ("run_id", "measure_id")
    )
    changed = [measure for measure in catalogue.measures(store, study) if measure.id in measure_ids]
    summarise_again(store, run_ids, changed, revision, progress)
    dataset_ids = datasets_with_predictions(store, study)
    if len(dataset_ids):
        Derived(store, study, dataset_ids).write(np.unique(numeric["run_id"]), revision, progress)
    delete_tags(store, "learner", list(removal.learners))
    delete_tags(store, "dataset", list(removal.datasets))
    _remove_case_tags(store, removal)
    for table, ids in (
        (tables.runs, removal.runs),
        (tables.learners, removal.learners),
        (tables.datasets, removal.datasets),
        (tables.ingests, removal.ingests),
    ):
        store.delete(table, store.one_of(table.c.id, ids))
    _delete_unused_labels(store, study)
    _delete_unused_bare_parts(store)
    catalogue.mark_changed(store, study)


def _remove_case_tags(store: Store, removal: Removal) -> None:
    """They stay as long as their dataset does, under the study's first ingest if theirs goes."""
    tags, ingests = tables.tags_of_cases, tables.ingests
    store.delete(tags, store.one_of(tags.c.dataset_id, removal.datasets))
    staying = ingests.c.study_id == removal.study.id, ~store.one_of(ingests.c.id, removal.ingests)
    heir = sa.select(sa.func.min(ingests.c.id)).where(*staying).scalar_subquery()
    orphaned = store.one_of(tags.c.ingest_id, removal.ingests)
    store.execute(sa.update(tags).values(ingest_id=heir).where(orphaned))
    for table, column in (
        (tables.case_tag_keys, tags.c.key_id),
        (tables.case_tag_values, tags.c.value_id),
    ):
        is_used = sa.exists().where(column == table.c.id)
        store.delete(table, table.c.study_id == removal.study.id, ~is_used)


def _delete(store: Store, table: sa.Table, gone: Columns) -> None:
    """A scope is a product of sets of ids, so this takes no row outside it."""
    keys = (name for name in ("run_id", "measure_id", "ingest_id") if name in table.c)
    store.delete(table, *(store.one_of(table.c[name], np.unique(gone[name])) for name in keys))


def _delete_measures(store: Store, study: Study, ids: Collection[int]) -> None:
    measures, amended, tested_runs = tables.measures, tables.amended_scores, tables.tested_runs
    # mdmre and pred25 are tested on errors that may go by the id of a measure that goes.
    heirs: dict[int, int] = {}
    for measure in catalogue.measures(store, study):
        if measure.id not in ids and measure.tested_on_id in ids:
            heirs.setdefault(measure.tested_on_id, measure.id)
    for holder, heir in heirs.items():
        for column in (amended.c.measure_id, measures.c.tested_on_id):
            store.execute(sa.update(column.table).values({column: heir}).where(column == holder))
    tested = sa.select(tested_runs.c.id).where(store.one_of(tested_runs.c.measure_id, ids))
    for table in (tables.pair_tests, tables.pair_statistics):
        store.delete(table, table.c.first_id.in_(tested))
    for table in (tested_runs, amended, tables.summaries):
        store.delete(table, store.one_of(table.c.measure_id, ids))
    store.delete(measures, store.one_of(measures.c.id, ids))


def _delete_unused_labels(store: Store, study: Study) -> None:
    """One that stayed would lend its spelling to later results."""
    run_ids = catalogue.runs(store, study)["id"]
    numeric, classes = tables.numeric_predictions.c, tables.class_predictions.c
    keys = ("split_id", "instance_id")
    past = [tables.info.c.case_id, *tables.overwritten_scores.c["case_id", "split_id"]]
    uses = {
        tables.cases: [tables.scores.c.case_id, *numeric[keys], *classes[keys], *past],
        tables.classes: [classes.actual, classes.predicted],
    }
    for table, columns in uses.items():
        unused = store.arrays(sa.select(table.c.id).where(table.c.study_id == study.id))["id"]
        if table is tables.cases:
            for column in (tables.split_instances.c.case_id, tables.tags_of_cases.c.instance_id):
                unused = np.setdiff1d(unused, store.arrays(sa.select(column))[column.name])
        for column in columns:
            ours = store.one_of(column.table.c.run_id, run_ids)
            used = sa.select(column.label("id")).where(ours, column.is_not(None)).distinct()
            unused = np.setdiff1d(unused, store.arrays(used)["id"])
        store.delete(table, store.one_of(table.c.id, unused))


def _delete_unused_bare_parts(store: Store) -> None:
    bare, runs, summaries = tables.bare_labels, tables.runs, tables.summaries
    scored = sa.exists().where(
        summaries.c.run_id == runs.c.id,
        runs.c.dataset_id == bare.c.dataset_id,
        summaries.c.measure_id == bare.c.measure_id,
    )
    store.delete(bare, ~scored)
