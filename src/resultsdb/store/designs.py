"""Each dataset's stored design, and the parts of its cases."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import sqlalchemy as sa

from resultsdb.experiment.design import PARTS, STORED, Design, Part
from resultsdb.experiment.measures import is_held_out
from resultsdb.experiment.names import name_key
from resultsdb.store import tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Measure, Study, empty_label
from resultsdb.store.score_reader import ACCURACY
from resultsdb.tabular.grouping import Ints, distinct, look_up

_LARGEST_HOLDOUT = 0.75
"""Splits with more of the instances than this are one test set, with a few left out."""


def read_designs(store: Store, which: sa.ColumnElement[bool]) -> dict[int, Design]:
    """By dataset id, without `parts` and `bare`, which belong to a measure's cases."""
    datasets = tables.datasets
    query = sa.select(datasets.c.id, *datasets.c[STORED]).where(which)
    return {
        dataset: Design(
            **{name: value for name, value in zip(STORED, stored, strict=True) if value}
        )
        for dataset, *stored in store.rows(query)
    }


def read_bare_parts(store: Store, dataset_ids: Iterable[int]) -> dict[tuple[int, int], Part]:
    """By dataset and measure, the part that a bare label stands for."""
    table = tables.bare_labels
    query = sa.select(*table.c["dataset_id", "measure_id", "part"])
    rows = store.rows(query.where(store.one_of(table.c.dataset_id, dataset_ids)))
    return {(dataset, measure): part for dataset, measure, part in sorted(rows)}


def write_bare_parts(store: Store, parts: Mapping[tuple[int, int], str]) -> None:
    """By dataset and measure. The empty text leaves it unsaid."""
    table, dataset_ids = tables.bare_labels, {dataset for dataset, _ in parts}
    every = {**read_bare_parts(store, dataset_ids), **parts}
    store.delete(table, store.one_of(table.c.dataset_id, dataset_ids))
    rows = [{"dataset_id": d, "measure_id": m, "part": part} for (d, m), part in every.items()]
    store.insert(table, [row for row in rows if row["part"]])


def write_designs(store: Store, designs: Mapping[int, Design]) -> None:
    """The caller marks the study as changed."""
    alike: dict[Design, list[int]] = {}
    for dataset, design in designs.items():
        alike.setdefault(design, []).append(dataset)
    for design, ids in alike.items():
        store.update(tables.datasets, ids, **{name: getattr(design, name) for name in STORED})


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
        self._holdout_ratios: dict[int, float | None] = {}
        self.bare_parts = read_bare_parts(store, self.stated)
        for (dataset, _), part in self.bare_parts.items():
            if not self.stated[dataset].bare:
                self.stated[dataset] = replace(self.stated[dataset], bare=part)

    def of_cases(self, dataset_id: int, case_ids: Ints, measure: Measure) -> CaseParts:
        """The measures of one dataset can differ: accuracy by instance, say, and AUC by fold."""
        if measure.from_predictions or self.is_accuracy_by_instance(dataset_id, measure):
            # `ScoreReader` has already averaged each instance's predictions.
            return CaseParts(Design(frozenset({"instance"}), "instance"), {"instance": case_ids})
        parts = self.of_labels(dataset_id, case_ids, measure)
        if self._are_resamples(dataset_id, parts.design, measure):
            return replace(parts, design=replace(parts.design, cases_are="resamples"))
        return parts

    def _are_resamples(self, dataset_id: int, design: Design, measure: Measure) -> bool:
        """Repeating a measure of held-out data most likely means splitting the same data again."""
        if design.cases_are or design.folds or design.parts - {"seed"} != {"repeat"}:
            return False
        if design.repeats_are:
            return design.repeats_are == "resamples"
        return is_held_out(measure.name) and dataset_id not in self.accuracy_by_instance

    def is_accuracy_by_instance(self, dataset_id: int, measure: Measure) -> bool:
        return name_key(measure.name) == ACCURACY and dataset_id in self.accuracy_by_instance

    def of_labels(self, dataset_id: int, case_ids: Ints, measure: Measure) -> CaseParts:
        """The same, for the cases under which the measure's scores were given."""
        design = replace(
            self.stated[dataset_id], bare=self.bare_parts.get((dataset_id, measure.id))
        )
        said = design.cases_are or design.repeats_are
        if said == "resamples" and design.bare in (None, "fold") and not design.folds:
            design = replace(design, bare="repeat")
        spelled = {part: look_up(*known, case_ids) for part, known in self._spelled.items()}
        is_bare = case_ids != self._empty_label
        for codes in spelled.values():
            is_bare &= codes < 0
        if design.bare and is_bare.any():
            others = spelled.get(design.bare, np.full(len(case_ids), -1))
            spelled[design.bare] = np.where(is_bare, case_ids, others)
        present = {part: codes for part, codes in spelled.items() if (codes >= 0).any()}
        design = replace(design, parts=frozenset(present))
        is_said = design.cases_are or design.folds or design.test_train_ratio or design.by_order
        if present and present.keys() <= {"repeat", "seed"} and not is_said:
            design = replace(design, test_train_ratio=self._holdout_ratio(dataset_id))
        return CaseParts(design, present)

    def _holdout_ratio(self, dataset_id: int) -> float | None:
        """Of test to training size, where predicted classes show random splits of one dataset."""
        if self._has_classes_by_instance.get(dataset_id) is not False:
            return None
        if dataset_id not in self._holdout_ratios:
            table, runs = tables.class_predictions, tables.runs
            ours = table.c.run_id.in_(sa.select(runs.c.id).where(runs.c.dataset_id == dataset_id))

            def count(*columns: str) -> int:
                return self._store.count(sa.select(*table.c[columns]).where(ours).distinct())

            n_instances, ratio = count("instance_id"), None
            # Ids that start again in each split have several actuals.
            if count("instance_id", "actual") == n_instances < count("split_id", "instance_id"):
                size = count("run_id", "split_id", "instance_id") / count("run_id", "split_id")
                if size <= _LARGEST_HOLDOUT * n_instances:
                    ratio = size / (n_instances - size)
            self._holdout_ratios[dataset_id] = ratio
        return self._holdout_ratios[dataset_id]

    def repeats_of(self, case_ids: Ints, design: Design) -> Ints:
        """A number for each case's repeat and seed together, in their order.

        They are ordered here, and not by id or by the engine, so that every store gives one answer.
        """
        cases = tables.cases
        query = sa.select(*cases.c["id", "repeat", "seed", "name"])
        rows = self._store.rows(query.where(self._store.one_of(cases.c.id, distinct(case_ids)[0])))
        is_bare = design.bare in ("repeat", "seed")
        texts = {}
        for case, repeat, seed, name in sorted(rows):
            if is_bare and not repeat and not seed:
                seed = name
            texts[case] = repeat or "", seed or ""
        ordered = sorted(set(texts.values()), key=lambda pair: [(len(text), text) for text in pair])
        numbers = {pair: number for number, pair in enumerate(ordered)}
        by_case = np.array([numbers[pair] for pair in texts.values()])
        return look_up(np.array(list(texts)), by_case, case_ids)

    @cached_property
    def accuracy_by_instance(self) -> set[int]:
        return {dataset for dataset, is_so in self._has_classes_by_instance.items() if is_so}

    @cached_property
    def _has_classes_by_instance(self) -> dict[int, bool | None]:
        """By dataset. None where it has no predicted classes."""
        datasets = tables.datasets
        query = sa.select(*datasets.c["id", "accuracy_by_instance"])
        return dict(self._store.rows(query.where(datasets.c.study_id == self._study.id)))

    @cached_property
    def _empty_label(self) -> int:
        return empty_label(self._store, self._study)

    @cached_property
    def _spelled(self) -> dict[Part, tuple[Ints, Ints]]:
        """For each part, the cases whose labels spell it, in order, and their codes.

        A code is the id of the bare label with that value, so that `q1` and `seed=2, instance=q1`
        are one instance, or else of the first case that has it.
        """
        cases, bare = tables.cases, tables.cases.alias("bare")
        ours = cases.c.study_id == self._study.id
        counts = self._store.rows(sa.select(*map(sa.func.count, cases.c[PARTS])).where(ours))[0]
        spelled = {}
        for part in (part for part, count in zip(PARTS, counts, strict=True) if count):
            first = sa.func.min(cases.c.id).over(partition_by=cases.c[part])
            is_twin = (bare.c.study_id == self._study.id) & (bare.c.name == cases.c[part])
            rows = self._store.arrays(
                sa.select(cases.c.id, sa.func.coalesce(bare.c.id, first).label("code"))
                .outerjoin(bare, is_twin)
                .where(ours, cases.c[part].is_not(None))
            )
            order = np.argsort(rows["id"])
            spelled[part] = rows["id"][order], rows["code"][order]
        return spelled
