"""Each dataset's stored design, and the parts of its cases."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import sqlalchemy as sa

from resultsdb.design import PARTS, STORED, Design, Part
from resultsdb.grouping import Ints, distinct, look_up
from resultsdb.names import name_key
from resultsdb.store import tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Measure, Study
from resultsdb.store.scores import ACCURACY


def read_designs(store: Store, which: sa.ColumnElement[bool]) -> dict[int, Design]:
    """By dataset id, without `parts` and `bare`, which belong to a measure's cases."""
    datasets = tables.datasets
    query = sa.select(datasets.c.id, *datasets.c[STORED]).where(which)
    return {
        dataset: Design(frozenset(), None, cases_are, folds, ratio, bool(by_order), bool(by_user))
        for dataset, cases_are, folds, ratio, by_order, by_user in store.rows(query)
    }


def read_bare_parts(store: Store, dataset_ids: Iterable[int]) -> dict[tuple[int, int], Part]:
    """By dataset and measure, the part that a bare label stands for."""
    table = tables.bare_labels
    query = sa.select(*table.c["dataset_id", "measure_id", "part"])
    rows = store.rows(query.where(store.one_of(table.c.dataset_id, dataset_ids)))
    return {(dataset, measure): part for dataset, measure, part in sorted(rows)}


def write_designs(store: Store, designs: Mapping[int, Design]) -> None:
    """The caller marks the study as changed."""
    alike: dict[Design, list[int]] = {}
    for dataset, design in designs.items():
        alike.setdefault(design, []).append(dataset)
    for design, ids in alike.items():
        update = sa.update(tables.datasets).values({name: getattr(design, name) for name in STORED})
        store.execute(update.where(store.one_of(tables.datasets.c.id, ids)))


@dataclass(frozen=True)
class CaseParts:
    """The cases of one dataset under one measure."""

    design: Design
    """With the parts that these cases have."""
    codes: dict[Part, Ints]
    """For each of those parts, a number for each case: equal where the part is, -1 without it."""

    def count(self, part: Part) -> int:
        """How many different folds, seeds or the like there are."""
        codes = self.codes.get(part)
        return 0 if codes is None else len(distinct(codes[codes >= 0])[0])


class Designs:
    """A study's designs. Labels are looked at once, by the engine, however many cells there are."""

    def __init__(self, store: Store, study: Study) -> None:
        self._store, self._study = store, study
        self.stated = read_designs(store, tables.datasets.c.study_id == study.id)
        """By dataset id. `bare` is that of the dataset's first measure to have one."""
        self.bare_parts = read_bare_parts(store, self.stated)
        for (dataset, _), part in self.bare_parts.items():
            if not self.stated[dataset].bare:
                self.stated[dataset] = replace(self.stated[dataset], bare=part)

    def of_cases(self, dataset_id: int, case_ids: Ints, measure: Measure) -> CaseParts:
        """The measures of one dataset can differ: accuracy by instance, say, and AUC by fold."""
        is_accuracy = name_key(measure.name) == ACCURACY
        if measure.from_predictions or (is_accuracy and dataset_id in self.accuracy_by_instance):
            # `ScoreReader` has already averaged each instance's predictions.
            return CaseParts(Design(frozenset({"instance"}), "instance"), {"instance": case_ids})
        return self.of_labels(dataset_id, case_ids, measure)

    def of_labels(self, dataset_id: int, case_ids: Ints, measure: Measure) -> CaseParts:
        """The same, for the cases under which the measure's scores were given."""
        design = replace(
            self.stated[dataset_id], bare=self.bare_parts.get((dataset_id, measure.id))
        )
        spelled = {part: look_up(*found, case_ids) for part, found in self._spelled.items()}
        is_bare = case_ids != self._empty_label
        for codes in spelled.values():
            is_bare &= codes < 0
        if design.bare and is_bare.any():
            others = spelled.get(design.bare, np.full(len(case_ids), -1))
            spelled[design.bare] = np.where(is_bare, case_ids, others)
        present = {part: codes for part, codes in spelled.items() if (codes >= 0).any()}
        return CaseParts(replace(design, parts=frozenset(present)), present)

    def repeats_of(self, case_ids: Ints) -> Ints:
        """A number for each case's repeat and seed together, in their order. -1 with neither."""
        return look_up(*self._repeats, case_ids)

    @cached_property
    def _repeats(self) -> tuple[Ints, Ints]:
        """Ordered here, and not by id or by the engine, so that every store gives one answer."""
        cases = tables.cases
        query = sa.select(*cases.c["id", "repeat", "seed"]).order_by(cases.c.id)
        rows = self._store.rows(
            query.where(cases.c.study_id == self._study.id, cases.c.fold.is_not(None))
        )
        texts = {row[0]: (row[1] or "", row[2] or "") for row in rows if row[1] or row[2]}
        ordered = sorted(set(texts.values()), key=lambda own: [(len(t), t) for t in own])
        numbers = {own: number for number, own in enumerate(ordered)}
        return np.array(list(texts), np.int64), np.array([numbers[t] for t in texts.values()])

    @cached_property
    def accuracy_by_instance(self) -> set[int]:
        query = sa.select(tables.datasets.c.id).where(tables.datasets.c.accuracy_by_instance)
        return set(self._store.execute(query).scalars())

    @cached_property
    def _empty_label(self) -> int:
        cases = tables.cases
        query = sa.select(cases.c.id).where(cases.c.study_id == self._study.id, cases.c.key == "")
        return self._store.execute(query).scalar() or -1

    @cached_property
    def _spelled(self) -> dict[Part, tuple[Ints, Ints]]:
        """For each part, the cases whose labels spell it, in order, and their codes.

        A code is the id of the bare label with that value, so that `q1` and `seed=2, instance=q1`
        are one instance, or else of the first case that has it.
        """
        cases, bare = tables.cases, tables.cases.alias("bare")
        ours = cases.c.study_id == self._study.id
        counts = self._store.rows(sa.select(*map(sa.func.count, cases.c[PARTS])).where(ours))[0]
        found = {}
        for part in (part for part, count in zip(PARTS, counts, strict=True) if count):
            first = sa.func.min(cases.c.id).over(partition_by=cases.c[part])
            is_twin = (bare.c.study_id == self._study.id) & (bare.c.name == cases.c[part])
            rows = self._store.arrays(
                sa.select(cases.c.id, sa.func.coalesce(bare.c.id, first).label("code"))
                .outerjoin(bare, is_twin)
                .where(ours, cases.c[part].is_not(None))
            )
            order = np.argsort(rows["id"])
            found[part] = rows["id"][order], rows["code"][order]
        return found
