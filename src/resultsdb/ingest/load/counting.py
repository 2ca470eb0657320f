"""Folds that some learners count from 0 and others from 1, which would pair off by one."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sqlalchemy as sa

from resultsdb.design import Design
from resultsdb.errors import ResultsError
from resultsdb.grouping import Flags, Ints, distinct, positions
from resultsdb.ingest.batch import Batch, Labels
from resultsdb.ingest.cells.labels import combine, groups, name_at
from resultsdb.names import listed, name_key
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study
from resultsdb.store.designs import Designs

_BARE = "case"
_OPTION = re.compile(rf"(fold|repeat|instance|{_BARE})=([01])")
_NUMBER = r"\d{1,9}"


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

    def warning(self) -> str:
        return (
            f"{self} If they are the same {self.part}s, they pair off by one. Store them again, "
            f"numbered alike: ingest takes --count-from {self.part}=0 --replace-runs."
        )

    def refusal(self, arriving: Collection[str]) -> ResultsError | None:
        """None if the learners that are arriving cannot settle it."""
        keys = set(map(name_key, arriving))
        movable = [keys.issuperset(map(name_key, names)) for names in self.learners]
        options = [f"--count-from {self.part}={first}" for first in (0, 1) if movable[1 - first]]
        otherwise = "give the absent ones as blank scores"
        if self.part in ("fold", _BARE):
            otherwise = f"pass --folds {self.count + 1}"
        if not options:
            return None
        return ResultsError(
            f"{self} They would pair off by one, so nothing was stored. If they are the same "
            f"{self.part}s, pass {' or '.join(options)}. If there are {self.count + 1} and each "
            f"learner lacks one, {otherwise}."
        )


def renumbered(batch: Batch, count_from: Sequence[str]) -> Batch:
    """With each learner's folds, or the like, starting where `--count-from fold=0` says."""
    for option in count_from:
        if not (match := _OPTION.fullmatch(option.replace(" ", "").lower())):
            raise ResultsError(
                f"--count-from takes fold, repeat, instance or {_BARE} with 0 or 1, as in fold=0, "
                f"and not {option}."
            )
        part, first = match[1], int(match[2])
        changes: dict[str, Any] = {}
        if scores := batch.scores:
            bare = (batch.designs.get(name_key(n), Design()).bare for n in scores.dataset.names)
            is_meant = np.array([part == _BARE or each in (None, part) for each in bare])
            case = _shifted(
                scores.case, scores.learner, part, first, is_meant[scores.dataset.codes]
            )
            changes["scores"] = replace(scores, case=case)
        for kind in ("predictions", "class_predictions"):
            if rows := getattr(batch, kind):
                name = "instance" if part == "instance" else "split"
                labels = _shifted(getattr(rows, name), rows.learner, part, first, True)
                changes[kind] = replace(rows, **{name: labels})
        batch = _with_info_moved(batch, replace(batch, **changes))
    return batch


def _with_info_moved(before: Batch, after: Batch) -> Batch:
    """Info stays with the results that it came with."""
    if not (info := before.info):
        return after
    moves = {}
    kinds = {"scores": "case", "predictions": "split", "class_predictions": "split"}
    for kind, name in kinds.items():
        if old := getattr(before, kind):
            columns = [old.learner, old.dataset, getattr(old, name)]
            new = getattr(getattr(after, kind), name)
            for row in groups(columns)[1].tolist():
                moves[tuple(name_key(name_at(each, row)) for each in columns)] = name_at(new, row)
    case = combine(
        [info.learner, info.dataset, info.case],
        lambda names: moves.get(tuple(map(name_key, names)), names[2]),
    )
    return replace(after, info=replace(info, case=case))


def _shifted(labels: Labels, learner: Labels, part: str, first: int, bare: Flags | bool) -> Labels:
    """`bare` says in which rows a label that is only a number is one of this part."""
    pattern = re.compile(rf"^{_NUMBER}$|(?:(?<=^{part}=)|(?<=, {part}=)){_NUMBER}(?=, |$)")
    found = (pattern.search(name) for name in labels.names)
    numbers = np.array([int(match[0]) if match else -1 for match in found])[labels.codes]
    is_bare = np.array([name.isdecimal() for name in labels.names])[labels.codes]
    counted = (numbers >= 0) & (bare | ~is_bare)
    least = np.full(len(learner.names), 2)
    np.minimum.at(least, learner.codes[counted], numbers[counted])
    moves = Labels(["", "moved"], (counted & (least == 1 - first)[learner.codes]).astype(np.int32))

    def spell(names: Sequence[str]) -> str:
        label, is_moved = names
        return pattern.sub(lambda n: str(int(n[0]) + 2 * first - 1), label) if is_moved else label

    return combine([labels, moves], spell)


def shifts(store: Store, study: Study, dataset_ids: Collection[int]) -> Iterator[Shift]:
    """Among the stored scores. Seeds and repeats alone are other runs, and may be any numbers."""
    cases = tables.cases
    numbers = {
        _BARE: cases.c.name,
        "fold": cases.c.fold,
        "repeat": sa.case((cases.c.fold.is_not(None), cases.c.repeat)),
    }
    starting = sa.or_(*(number.in_(["0", "1"]) for number in numbers.values()))
    query = sa.select(cases.c.id, *numbers.values()).where(cases.c.study_id == study.id, starting)
    rows, designs = store.rows(query), None
    for place, (part, number) in enumerate(numbers.items(), start=1):
        zeros, ones = ([row[0] for row in rows if row[place] == first] for first in "01")
        for dataset, measure in _uneven_starts(store, dataset_ids, zeros, ones):
            designs = designs or Designs(store, study)
            design = designs.stated[dataset]
            named = designs.bare_parts.get((dataset, measure), _BARE) if part == _BARE else part
            are_runs = part == _BARE and named in ("seed", "repeat") and not design.cases_are
            if are_runs or design.cases_are == "runs":
                continue
            found = _shift(store, dataset, measure, number)
            if found and not (design.by_user and design.folds == found[0] + 1):
                yield Shift(catalogue.name_of(store, tables.datasets, dataset), named, *found)


def _uneven_starts(
    store: Store, dataset_ids: Collection[int], zeros: list[int], ones: list[int]
) -> Sequence[Any]:
    """The datasets and measures where some runs have a case 0, and some have only a case 1."""
    if not zeros or not ones:
        return []
    scores, runs, one_of = tables.scores, tables.runs, store.one_of
    has_zero = sa.func.max(sa.case((one_of(scores.c.case_id, zeros), 1), else_=0))
    starts = (
        sa.select(runs.c.dataset_id, scores.c.measure_id, has_zero.label("has_zero"))
        .join_from(scores, runs, runs.c.id == scores.c.run_id)
        .where(one_of(runs.c.dataset_id, dataset_ids), one_of(scores.c.case_id, zeros + ones))
        .group_by(runs.c.dataset_id, scores.c.measure_id, scores.c.run_id)
        .subquery()
    )
    cell = starts.c["dataset_id", "measure_id"]
    is_uneven = sa.func.min(starts.c.has_zero) < sa.func.max(starts.c.has_zero)
    return store.rows(sa.select(*cell).group_by(*cell).having(is_uneven).order_by(*cell))


def _shift(
    store: Store, dataset: int, measure: int, number: sa.ColumnElement[Any]
) -> tuple[int, tuple[list[str], list[str]]] | None:
    scores, runs, cases, learners = tables.scores, tables.runs, tables.cases, tables.learners
    rows = store.arrays(
        sa.select(runs.c.learner_id, scores.c.case_id)
        .join_from(scores, runs, runs.c.id == scores.c.run_id)
        .where(runs.c.dataset_id == dataset, scores.c.measure_id == measure)
    )
    used = store.one_of(cases.c.id, distinct(rows["case_id"])[0])
    labels = store.rows(sa.select(cases.c.id, number).where(used))
    numbered = [(own, int(text)) for own, text in labels if re.fullmatch(_NUMBER, text or "")]
    case_ids, numbers = np.array(numbered, np.int64).T
    places = positions(case_ids, rows["case_id"])
    pairs = np.unique(
        rows["learner_id"][places >= 0].astype(np.int64) << 32 | numbers[places[places >= 0]]
    )
    learner_ids, starts, counts = np.unique(pairs >> 32, return_index=True, return_counts=True)
    least, most = pairs[starts] & 0xFFFFFFFF, pairs[starts + counts - 1] & 0xFFFFFFFF
    count = int(most.max())
    sides: list[Ints] = [
        learner_ids[(counts == count) & (least == n) & (most == count - 1 + n)] for n in (0, 1)
    ]
    # A learner with both ends shows that they are all different cases.
    if count < 2 or not all(map(len, sides)) or ((least == 0) & (most == count)).any():
        return None
    names = dict(
        store.rows(
            sa.select(*learners.c["id", "name"]).where(store.one_of(learners.c.id, learner_ids))
        )
    )
    from_zero, from_one = ([names[each] for each in side.tolist()] for side in sides)
    return count, (from_zero, from_one)
