"""`--case-tag`: the instances that tags select, and grids cut down to them."""

from functools import reduce

import numpy as np
import sqlalchemy as sa

from resultsdb.ranking.grids import Grid, GridKey
from resultsdb.ranking.selection import TagCondition
from resultsdb.store import tables
from resultsdb.store.base import Store
from resultsdb.store.case_tags import InstanceTag, case_tag_values, tagged_instances
from resultsdb.store.catalogue import Measure, Study
from resultsdb.store.designs import Designs
from resultsdb.tabular.grouping import Flags, Ints, distinct

_NONE: Ints = np.empty(0, np.int64)


class Slice:
    """The instances with one of the values asked for under each key, and none that is excluded."""

    def __init__(
        self, store: Store, study: Study, measures: list[Measure], conditions: list[TagCondition]
    ) -> None:
        values: dict[tuple[str, bool], list[str]] = {}
        for condition in conditions:
            known = case_tag_values(store, study, condition.key)
            condition.holders({value: {condition.key: value} for _, value in known}, "instance")
            values.setdefault((condition.key, condition.excludes), []).append(condition.value)
        inside: list[Ints] = []
        outside: list[Ints] = []
        for (key, excludes), named in values.items():
            (outside if excludes else inside).append(tagged_instances(store, study, key, named))
        self._inside: Ints | None = reduce(np.intersect1d, inside) if inside else None
        self._outside: Ints = reduce(np.union1d, outside, _NONE)
        self._designs = Designs(store, study)
        self._measures = {measure.id: measure for measure in measures}
        datasets = tables.datasets
        restarting = sa.select(datasets.c.id).where(datasets.c.ids_restart)
        self._restarting = set(store.execute(restarting).scalars())

    def touches(self, dataset_id: int) -> bool:
        return self._inside is None or len(_on(self._inside, dataset_id)) > 0

    def fingerprint(self, dataset_id: int) -> bytes:
        """Empty where the dataset is left whole, which may then share the tests of the whole."""
        inside, outside = self._on(dataset_id)
        if inside is not None:
            return b"only" + np.setdiff1d(inside, outside).astype("<i8").tobytes()
        return b"without" + outside.astype("<i8").tobytes() if len(outside) else b""

    def cut(self, key: GridKey, grid: Grid, n_selected: int) -> Grid:
        if grid.own_ids is None:
            kept = self._holds(key, grid.case_ids)
            return Grid(grid.case_ids[kept], grid.values[:, kept], grid.failed[:, kept])
        rows, cases, values = grid.entries()
        labels, codes = distinct(cases)
        kept = self._holds(key, labels)[codes]
        return Grid.of_entries(len(grid.values), rows[kept], cases[kept], values[kept], n_selected)

    def narrowed(self, dataset_id: int, tag: InstanceTag) -> InstanceTag:
        kept = self._has(dataset_id, tag.instance_ids)
        used, codes = distinct(tag.codes[kept])
        return InstanceTag(tag.instance_ids[kept], codes, [tag.values[code] for code in used])

    def _holds(self, key: GridKey, labels: Ints) -> Flags:
        """A case that is no instance, such as a fold, mixes the slices, and so is in none."""
        inside, outside = self._on(key.dataset_id)
        if inside is None and not len(outside):
            return np.ones(len(labels), bool)
        measure = self._measures[key.measure_id]
        instances = self._designs.of_cases(key.dataset_id, labels, measure).codes.get("instance")
        if instances is None or (measure.from_predictions and key.dataset_id in self._restarting):
            return np.zeros(len(labels), bool)
        return self._has(key.dataset_id, instances)

    def _has(self, dataset_id: int, instances: Ints) -> Flags:
        inside, outside = self._on(dataset_id)
        is_inside = instances >= 0 if inside is None else np.isin(instances, inside)
        return is_inside & ~np.isin(instances, outside)

    def _on(self, dataset_id: int) -> tuple[Ints | None, Ints]:
        inside = None if self._inside is None else _on(self._inside, dataset_id)
        return inside, _on(self._outside, dataset_id)


def _on(pairs: Ints, dataset_id: int) -> Ints:
    """The instances of one dataset, from sorted keys of datasets and instances."""
    start, end = np.searchsorted(pairs, [dataset_id << 32, (dataset_id + 1) << 32])
    return pairs[start:end] & 0xFFFFFFFF
