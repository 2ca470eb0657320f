"""The verbs `sql` and `list`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import sqlalchemy as sa

from resultsdb.api.target import Target
from resultsdb.errors import ResultsError
from resultsdb.experiment.names import listed
from resultsdb.options.parameters import flag
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Query, Store
from resultsdb.store.catalogue import Study
from resultsdb.store.origins import outdated_studies
from resultsdb.store.schema import open_store
from resultsdb.store.tags import OWNERS, Tagged, read_tags
from resultsdb.tabular.rows import Rows


def sql(target: Target, query: str) -> Rows:
    """One statement that only reads. The views cover every study."""
    with open_store(target.location, "read") as store:
        behind = sa.text("select distinct study from analyses where not is_current order by study")
        stale = store.execute(behind).scalars().all()
        outdated = [study.name for study in outdated_studies(store)]
        rows = store.query(query)
    if outdated:
        rows.warnings.append(
            f"The selections in {listed(outdated)} are not current. Run `resultsdb select` again."
        )
    if stale := [name for name in stale if name not in outdated]:
        rows.warnings.append(
            f"The rankings of {listed(stale)} are older than the results. Run `resultsdb refresh`."
        )
    return rows


def list_things(target: Target, what: str, **selection: Any) -> Rows:
    """The studies, or one study's learners, datasets, history, missing results and the like."""
    if what == "missing":
        from resultsdb.analysis.gaps import missing
        from resultsdb.api.question import answer

        return answer(target, missing, selection)
    for option in selection:
        raise ResultsError(f"{flag(option)} selects only for `list missing`. Leave it out.")
    if what == "studies":
        with open_store(target.location, "read") as store:
            return _studies(store)
    with target.open("read") as (store, study):
        return _OF_A_STUDY[what](store, study)


def measures(store: Store, study: Study) -> Rows:
    columns = "measure direction statistic kind ranked_by_default"
    return _from_view(store, study, "study_measures", columns)


def _studies(store: Store) -> Rows:
    parts = (tables.learners, tables.datasets, tables.measures, tables.ingests)
    counts = (
        sa.select(sa.func.count()).where(part.c.study_id == tables.studies.c.id).scalar_subquery()
        for part in parts
    )
    rows = _sorted(store, sa.select(tables.studies.c.name, *counts))
    return Rows(("study", *(part.name for part in parts)), rows)


def _contents(kind: Tagged, store: Store, study: Study) -> Rows:
    """Each learner or each dataset, with its runs, its scores and its tags."""
    runs, summaries, table = tables.runs, tables.summaries, OWNERS[kind]
    counts: dict[str, sa.ColumnElement[int]] = {
        "datasets" if kind == "learner" else "learners": sa.func.count(runs.c.id.distinct()),
        "scores": sa.cast(sa.func.sum(summaries.c.n), sa.BigInteger),
        "failed": sa.cast(sa.func.sum(summaries.c.n_failed), sa.BigInteger),
    }
    if kind == "dataset":
        counts["cases"] = sa.func.max(summaries.c.n)
    query = (
        sa.select(table.c.name, *counts.values(), table.c.id)
        .join_from(table, runs, runs.c[f"{kind}_id"] == table.c.id)
        .outerjoin(summaries, summaries.c.run_id == runs.c.id)
        .where(table.c.study_id == study.id)
        .group_by(table.c.id, table.c.name)
    )
    tags = read_tags(store, study, kind)
    rows = [
        (*row, ", ".join(map("=".join, sorted(tags.get(owner, {}).items()))))
        for *row, owner in _sorted(store, query)
    ]
    return Rows((kind, *counts, "tags"), rows)


def _ingests(store: Store, study: Study) -> Rows:
    rows = _from_view(store, study, "ingest_log", "ingest_id file layout rows time checksum")
    rows.details = ("checksum", "layout")
    return rows


def _analyses(store: Store, study: Study) -> Rows:
    columns = "analysis test alpha across is_current settings computed_at problem"
    rows = _from_view(store, study, "analyses", columns)
    rows.details = ("problem", "computed_at", "test")
    return rows


def _history(store: Store, study: Study) -> Rows:
    snapshots, rows, saved = tables.snapshots, tables.snapshot_rows, tables.saved_analyses
    ours = sa.select(snapshots.c.id).join(saved, saved.c.id == snapshots.c.analysis_id)
    ours = ours.where(saved.c.study_id == study.id)
    in_ours = rows.c.snapshot_id.in_(ours)
    counted = sa.select(rows.c.snapshot_id, sa.func.count()).group_by(rows.c.snapshot_id)
    sizes = dict(store.rows(counted.where(in_ours)))
    names = catalogue.names(store, tables.learners, study)
    leaders: dict[int, list[str]] = {}
    first = sa.select(*rows.c["snapshot_id", "learner_id"]).where(in_ours, rows.c.rank == 1)
    for snapshot, learner in store.rows(first.order_by(rows.c.line)):
        leaders.setdefault(snapshot, []).append(names[learner])
    query = ours.outerjoin(tables.ingests, tables.ingests.c.id == snapshots.c.last_ingest_id)
    query = query.add_columns(saved.c.name, snapshots.c.computed_at, tables.ingests.c.id)
    history = [
        (*heading, sizes[snapshot], listed(leaders.get(snapshot, []), 3) or None, method)
        for snapshot, *heading, method in store.rows(
            query.add_columns(snapshots.c.method).order_by(snapshots.c.id)
        )
    ]
    columns = ("analysis", "computed_at", "last_ingest_id", "learners", "first", "method")
    return Rows(columns, history, details=("method",))


def _from_view(store: Store, study: Study, view: str, columns: str) -> Rows:
    names = columns.split()
    query: Query = sa.select(*(sa.column(sa.quoted_name(name, True)) for name in names))
    query = query.select_from(sa.table(view)).where(sa.column("study") == study.name)
    return Rows(names, _sorted(store, query))


def _sorted(store: Store, query: Query) -> list[tuple[Any, ...]]:
    """By the first column, and here, since servers each have their own order for text."""
    return sorted(map(tuple, store.rows(query)), key=lambda row: row[0])


_OF_A_STUDY: dict[str, Callable[[Store, Study], Rows]] = {
    "learners": partial(_contents, "learner"),
    "datasets": partial(_contents, "dataset"),
    "measures": measures,
    "ingests": _ingests,
    "analyses": _analyses,
    "history": _history,
}
