"""Studies and the named things in them."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.experiment.design import PARTS, label_parts
from resultsdb.experiment.measures import Direction, Kind, Statistic
from resultsdb.experiment.names import are_numerals, clean_name, listed, name_key, name_keys
from resultsdb.store import tables
from resultsdb.store.base import NoDatabaseError, Query, Store

if TYPE_CHECKING:
    from resultsdb.store.base import Columns

DEFAULT = "default"
"""The name of the study that needs no name, and of the analysis that every study has."""

# With more names than this to look up, reading them all is quicker than listing them.
_MOST_KEYS_TO_LIST = 200
_MOST_NAME_BYTES = 2_600
STUDY = sa.bindparam("study", type_=sa.Integer)
"""Stands for a study's id, in a statement that is built only once."""


@dataclass(frozen=True)
class Study:
    id: int
    name: str


@dataclass(frozen=True)
class Measure:
    id: int
    """An rmse that is not stored has minus the id of mar, whose runs and cases it shares."""
    name: str
    direction: Direction | None
    statistic: Statistic
    kind: Kind
    has_units: bool
    from_predictions: bool
    tested_on_id: int

    @property
    def larger_value_is_better(self) -> bool:
        """For one case. pred25 is a share, the higher the better, of errors that are not."""
        return self.direction == "higher" and self.statistic != "pred25"


_studies = tables.studies.c
_STUDIES = sa.select(_studies.id, _studies.name).order_by(_studies.id)
_REVISION = sa.select(_studies.revision).where(_studies.id == STUDY)
_ADVANCE = sa.update(tables.studies).values(revision=_studies.revision + 1)


@cache
def _of_study(table: sa.Table, *columns: str) -> Query:
    return sa.select(*table.c[columns]).where(table.c.study_id == STUDY).order_by(table.c.id)


def studies(store: Store) -> list[Study]:
    return [Study(*row) for row in store.rows(_STUDIES)]


def find_study(store: Store, name: str | None) -> Study:
    """The study of that name or, with no name, the only one there is."""
    every = studies(store)
    if not every:
        raise NoDatabaseError(store.location)
    named = [study for study in every if name is None or name_key(study.name) == name_key(name)]
    if len(named) != 1:
        cause = "There are several studies" if name is None else f"There is no study {name}"
        names = listed((study.name for study in every), most=20)
        raise ResultsError(f"{cause}. Pass --study with one of: {names}.")
    return named[0]


def ensure_study(store: Store, name: str | None) -> Study:
    name = clean_name(DEFAULT if name is None else name)
    if not name:
        raise ResultsError("A study needs a name. Pass one to --study.")
    for study in studies(store):
        if name_key(study.name) == name_key(name):
            return study
    check_name(name)
    study = Study(store.new_ids("studies", 1)[0], name)
    row = {"id": study.id, "name": name, "key": name_key(name), "revision": 0}
    store.insert(tables.studies, [row])
    ensure_ids(store, tables.saved_analyses, study, [DEFAULT], {"settings": "{}"})
    return study


def check_name(name: str) -> None:
    """Refuse on both engines what PostgreSQL could not store or index."""
    if "\0" in name or len(name_key(name).encode(errors="replace")) > _MOST_NAME_BYTES:
        raise ResultsError(
            f"A name may take {_MOST_NAME_BYTES:,} bytes and have no NUL. Change {name[:40]!r}."
        )


def revision(store: Store, study: Study) -> int:
    return int(store.execute(_REVISION, study=study.id).scalar_one())


def mark_changed(store: Store, study: Study) -> None:
    """Move the study to its next revision, which makes its rankings stale."""
    store.execute(_ADVANCE.where(_studies.id == study.id))


def names(store: Store, table: sa.Table, study: Study) -> dict[int, str]:
    """The study's learners, datasets or the like, by id, oldest first."""
    return dict(store.rows(_of_study(table, "id", "name"), study=study.id))


def names_of(store: Store, table: sa.Table, ids: Iterable[int]) -> dict[int, str]:
    query = sa.select(table.c.id, table.c.name).where(store.one_of(table.c.id, ids))
    return dict(store.rows(query.order_by(table.c.id)))


def name_of(store: Store, table: sa.Table, wanted: int) -> str:
    return str(store.execute(sa.select(table.c.name).where(table.c.id == wanted)).scalar_one())


def empty_label(store: Store, study: Study) -> int:
    """The id of the case or split that stands for none, or -1."""
    cases = tables.cases
    query = sa.select(cases.c.id).where(cases.c.study_id == study.id, cases.c.key == "")
    return store.execute(query).scalar() or -1


def ensure_ids(
    store: Store,
    table: sa.Table,
    study: Study,
    wanted: Sequence[str],
    defaults: Mapping[str, Any] | None = None,
) -> list[int]:
    """The id of each name, which is added if it is new. The first spelling is kept."""
    keys = [name_key(name) for name in wanted]
    ids = {row.key: row.id for row in _stored_names(store, table, study, keys)}
    new: dict[str, str] = {}
    for key, name in zip(keys, wanted, strict=True):
        if key not in ids:
            new.setdefault(key, name)
    added = _add_names(store, table, study, list(new.values()), list(new), defaults)
    ids.update(zip(new, added, strict=True))
    return [ids[key] for key in keys]


def ensure_label_ids(
    store: Store, table: sa.Table, study: Study, wanted: Sequence[str]
) -> list[int]:
    """The same for cases and classes, where `aB` and `Ab` side by side are two things.

    A label takes the stored one of its spelling, or else the one that differs only in letter
    case, if neither has a rival spelling.
    """
    spellings = list(dict.fromkeys(wanted))
    keys = name_keys(spellings)
    stored = _stored_names(store, table, study, keys)
    if len(spellings) == len(wanted) and {key for _, _, key in stored}.isdisjoint(keys):
        return _add_names(store, table, study, spellings, keys)
    ids: dict[str, int] = {name: label_id for label_id, name, _ in stored}
    new = [(name, key) for name, key in zip(spellings, keys, strict=True) if name not in ids]
    if new and stored:
        by_key = {key: label_id for label_id, _, key in stored}
        rivals = Counter([*keys, *(key for _, _, key in stored)])
        ids.update((name, by_key[key]) for name, key in new if key in by_key and rivals[key] == 2)
        new = [(name, key) for name, key in new if name not in ids]
    if new:
        names, new_keys = zip(*new, strict=True)
        ids.update(zip(names, _add_names(store, table, study, names, new_keys), strict=True))
    return [ids[name] for name in wanted]


def _stored_names(store: Store, table: sa.Table, study: Study, keys: list[str]) -> Sequence[Any]:
    """The id, name and key of at least those with these keys."""
    if len(keys) > _MOST_KEYS_TO_LIST:
        return store.rows(_named(table), study=study.id)
    return store.rows(_named(table, by_keys=True), study=study.id, keys=keys) if keys else []


@cache
def _named(table: sa.Table, by_keys: bool = False) -> Query:
    query = sa.select(*table.c["id", "name", "key"]).where(table.c.study_id == STUDY)
    return query.where(table.c.key.in_(sa.bindparam("keys"))) if by_keys else query


def _add_names(
    store: Store,
    table: sa.Table,
    study: Study,
    names: Sequence[str],
    keys: Sequence[str],
    defaults: Mapping[str, Any] | None = None,
) -> list[int]:
    if not names:
        return []
    shared = {"study_id": study.id, **(defaults or {})}
    columns: dict[str, Sequence[Any]] = {
        name: [value] * len(names) for name, value in shared.items()
    }
    if table is tables.cases:
        spelled = [] if are_numerals(names) else list(map(label_parts, names))
        for part in set(PARTS).intersection(set().union(*spelled)):
            columns[part] = [parts.get(part) for parts in spelled]
    else:
        for name in names:
            check_name(name)
    ids = store.new_ids(table.name, len(names))
    store.insert_lists(table, columns | {"id": ids, "name": names, "key": keys})
    return list(ids)


def measures(store: Store, study: Study) -> list[Measure]:
    query = _of_study(tables.measures, *Measure.__annotations__)
    return [Measure(*row) for row in store.rows(query, study=study.id)]


def runs(store: Store, study: Study) -> "Columns":
    """The id, learner_id and dataset_id of each, oldest first."""
    table, learners = tables.runs, tables.learners
    query = sa.select(table).join(learners).where(learners.c.study_id == study.id)
    return store.arrays(query.order_by(table.c.id))


def with_run_names(*columns: sa.Column[Any]) -> Query:
    """Each row's learner and dataset, and then these columns of a table with a `run_id`."""
    runs, table = tables.runs, columns[0].table
    query = sa.select(tables.learners.c.name, tables.datasets.c.name, *columns)
    query = query.join_from(table, runs, runs.c.id == table.c.run_id)
    return query.join_from(runs, tables.learners).join_from(runs, tables.datasets)


def run_names(store: Store, run_id: int) -> tuple[str, str]:
    """Of its learner and its dataset."""
    (run,) = store.rows(sa.select(tables.runs).where(tables.runs.c.id == run_id))
    learner = name_of(store, tables.learners, run.learner_id)
    return learner, name_of(store, tables.datasets, run.dataset_id)


def in_words(store: Store, column: sa.Column[Any], value: float) -> str:
    """A number of this column for a message, or the name of which it is the id."""
    if math.isnan(value):
        return "failed"
    parent = tables.parent_of(column)
    return repr(float(value)) if parent is None else name_of(store, parent, int(value))


def key_in_words(store: Store, table: sa.Table, run_id: int, **ids: int) -> str:
    """Such as `learner a, dataset d, split 0`."""
    learner, dataset = run_names(store, int(run_id))
    names = {"learner": learner, "dataset": dataset}
    for column, value in ids.items():
        names[column.removesuffix("_id")] = in_words(store, table.c[column], value)
    return ", ".join(f"{noun} {name}" for noun, name in names.items() if name)
