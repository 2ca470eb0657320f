"""Finding folds that some learners count from 0 and others from 1, which would pair off by one."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import listed, name_key
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study
from resultsdb.store.designs import Designs
from resultsdb.tabular.grouping import Ints, distinct, pair_keys, positions

BARE = "case"
NUMBER = r"\d{1,9}"
_cases, _runs, _scores = tables.cases.c, tables.runs.c, tables.scores.c
_NUMBERS = {
    BARE: _cases.name,
    "fold": _cases.fold,
    "repeat": sa.case((_cases.fold.is_not(None), _cases.repeat)),
}
_FIRST_CASES = sa.select(_cases.id, *_NUMBERS.values()).where(
    _cases.study_id == catalogue.STUDY,
    sa.or_(*(number.in_(["0", "1"]) for number in _NUMBERS.values())),
)
_RUNS = (
    sa.select(_runs.dataset_id, _scores.measure_id)
    .join_from(tables.scores, tables.runs, _runs.id == _scores.run_id)
    .group_by(_runs.dataset_id, _scores.measure_id, _scores.run_id)
)
_CELL = sa.column("dataset_id", sa.Integer), sa.column("measure_id", sa.Integer)
_UNEVEN = sa.select(*_CELL).group_by(*_CELL).order_by(*_CELL)
_UNEVEN = _UNEVEN.having(sa.text("min(has_zero) < max(has_zero)"))


@dataclass(frozen=True)
class Shift:
    """On one dataset, some learners have the numbers 0 to `count` - 1, and others 1 to `count`."""

    dataset: str
    part: str
    count: int
    learners: tuple[list[str], list[str]]
    """Those that count from 0, and those that count from 1."""

    def __str__(self) -> str:
        from_zero, from_one = (listed(names, most=3) for names in self.learners)
        return (
            f"On {self.dataset}, the {self.part}s are 0 to {self.count - 1} for {from_zero}, but "
            f"1 to {self.count} for {from_one}."
        )

    def problem(self) -> str:
        """Of scores that are already stored."""
        return (
            f"{self} They would pair off by one, so they cannot be compared. If they are the same "
            f"{self.part}s, run `resultsdb export all.csv` and then `resultsdb ingest all.csv "
            f"--count-from {self.part}=0 --replace-runs`. If there are {self.count + 1} or more, "
            "store the absent ones, with blank scores if they failed."
        )

    def refusal(self, arriving: Collection[str]) -> ResultsError | None:
        """None if the learners that are arriving cannot settle it."""
        keys = set(map(name_key, arriving))
        from_zero, from_one = self.learners
        options = [
            f"--count-from {self.part}={first}"
            for first, moved in ((0, from_one), (1, from_zero))
            if keys.issuperset(map(name_key, moved))
        ]
        otherwise = "give the absent ones as blank scores"
        if self.part in ("fold", BARE):
            otherwise = f"pass --folds {self.count + 1}"
        if not options:
            return None
        return ResultsError(
            f"{self} They would pair off by one, so nothing was stored. If they are the same "
            f"{self.part}s, pass {' or '.join(options)}. If there are {self.count + 1} and each "
            f"learner lacks one, {otherwise}."
        )


def shifts(store: Store, study: Study, dataset_ids: Collection[int]) -> Iterator[Shift]:
    """Among the stored scores. Seeds and repeats alone are other runs, and may be any numbers."""
    rows, designs = store.rows(_FIRST_CASES, study=study.id), None
    for place, (part, number) in enumerate(_NUMBERS.items(), start=1):
        zeros, ones = ([row[0] for row in rows if row[place] == first] for first in "01")
        for dataset, measure in _uneven_starts(store, dataset_ids, zeros, ones):
            designs = designs or Designs(store, study)
            design = designs.stated[dataset]
            named = designs.bare_parts.get((dataset, measure), BARE) if part == BARE else part
            are_runs = part == BARE and named in ("seed", "repeat") and not design.cases_are
            if are_runs or design.cases_are == "runs":
                continue
            count, learners = _shift(store, dataset, measure, number)
            if all(learners) and not (design.by_user and design.folds == count + 1):
                name = catalogue.name_of(store, tables.datasets, dataset)
                yield Shift(name, named, count, learners)


def refuse_shifts(
    store: Store, study: Study, dataset_ids: Collection[int], learners: Collection[str]
) -> None:
    """Before these learners are compared. `db.log` and older versions can store a shift."""
    for shift in shifts(store, study, dataset_ids):
        if not any(set(side).isdisjoint(learners) for side in shift.learners):
            raise ResultsError(shift.problem())


def _uneven_starts(
    store: Store, dataset_ids: Collection[int], zeros: list[int], ones: list[int]
) -> Sequence[Any]:
    """The datasets and measures where some runs have a case 0, and some have only a case 1."""
    if not zeros or not ones:
        return []
    one_of, case = store.one_of, _scores.case_id
    has_zero = sa.func.max(sa.case((one_of(case, zeros), 1), else_=0))
    starts = _RUNS.add_columns(has_zero.label("has_zero")).where(
        one_of(_runs.dataset_id, dataset_ids), one_of(case, zeros + ones)
    )
    return store.rows(_UNEVEN.select_from(starts.subquery()))


def _shift(
    store: Store, dataset: int, measure: int, number: sa.ColumnElement[Any]
) -> tuple[int, tuple[list[str], list[str]]]:
    """The highest number, and the learners that lack only it, and that lack only 0."""
    scores, runs, cases, learners = tables.scores, tables.runs, tables.cases, tables.learners
    rows = store.arrays(
        sa.select(runs.c.learner_id, scores.c.case_id)
        .join_from(scores, runs, runs.c.id == scores.c.run_id)
        .where(runs.c.dataset_id == dataset, scores.c.measure_id == measure)
    )
    used = store.one_of(cases.c.id, distinct(rows["case_id"])[0])
    labels = store.rows(sa.select(cases.c.id, number).where(used))
    numbered = [(case, int(text)) for case, text in labels if re.fullmatch(NUMBER, text or "")]
    case_ids, numbers = np.array(numbered, np.int64).T
    places = positions(case_ids, rows["case_id"])
    pairs = np.unique(pair_keys(rows["learner_id"][places >= 0], numbers[places[places >= 0]]))
    learner_ids, starts, counts = np.unique(pairs >> 32, return_index=True, return_counts=True)
    least, most = pairs[starts] & 0xFFFFFFFF, pairs[starts + counts - 1] & 0xFFFFFFFF
    count = int(most.max())
    sides: list[Ints] = [
        learner_ids[(counts == count) & (least == n) & (most == count - 1 + n)] for n in (0, 1)
    ]
    # A learner with both ends shows that they are all different cases.
    if count < 2 or ((least == 0) & (most == count)).any():
        return count, ([], [])
    from_zero, from_one = (list(catalogue.names_of(store, learners, ids).values()) for ids in sides)
    return count, (from_zero, from_one)
