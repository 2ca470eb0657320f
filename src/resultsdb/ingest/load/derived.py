"""What follows from a dataset's predictions, kept in step with them."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields

import numpy as np
import sqlalchemy as sa

from resultsdb.experiment.measures import ON_REQUEST
from resultsdb.ingest.load.left_out import amendments
from resultsdb.ingest.load.merge import differing_runs
from resultsdb.ingest.load.predictions import Actuals, inspect_actuals
from resultsdb.ingest.load.scores import summarise_again
from resultsdb.ingest.load.shards import shared_splits
from resultsdb.ingest.load.study_measures import error_measures
from resultsdb.runtime.progress import Progress, silent
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Measure, Study
from resultsdb.store.designs import Designs
from resultsdb.store.score_reader import ACCURACY
from resultsdb.tabular.grouping import Columns, Ints, concatenate, distinct, pair_keys, take

NO_RUNS: Ints = np.empty(0, np.int32)
_WITH_PREDICTIONS = sa.select(tables.datasets.c.id).where(
    tables.datasets.c.study_id == catalogue.STUDY,
    sa.func.coalesce(*tables.datasets.c["accuracy_by_instance", "ids_restart"]).is_not(None),
)


@dataclass(frozen=True)
class PredictionFacts:
    """Columns of `datasets`. Each is None without predictions of its kind."""

    ids_restart: bool | None = None
    instances_repeat: bool | None = None
    zero_actuals: int | None = None
    accuracy_by_instance: bool | None = None


class Derived:
    """Worked out afresh for some datasets, beside what is stored. Refuses clashing actuals."""

    def __init__(self, store: Store, study: Study, dataset_ids: Ints) -> None:
        self._store, self._study = store, study
        self._measures = catalogue.measures(store, study)
        runs, datasets, amended = tables.runs, tables.datasets, tables.amended_scores
        query = sa.select(runs.c.id, runs.c.dataset_id)
        self._runs = store.arrays(query.where(store.one_of(runs.c.dataset_id, dataset_ids)))
        self._numbers = inspect_actuals(store, tables.numeric_predictions, self._runs["id"])
        self._classes = inspect_actuals(store, tables.class_predictions, self._runs["id"])
        self.facts = dict(self._facts(dataset_ids.tolist()))

        columns = (datasets.c[field.name] for field in fields(PredictionFacts))
        query = sa.select(datasets.c.id, *columns).where(store.one_of(datasets.c.id, dataset_ids))
        self._stored_facts = {row.id: PredictionFacts(*row[1:]) for row in store.rows(query)}
        query = sa.select(amended).where(store.one_of(amended.c.run_id, self._runs["id"]))
        self._stored_amendments = store.arrays(query)
        none = take(self._stored_amendments, slice(0))
        self._amendments = concatenate([none, *self._amend()])

    @property
    def run_ids(self) -> Ints:
        return self._runs["id"]

    @property
    def is_stored(self) -> bool:
        return self.facts == self._stored_facts and not len(self._amended_anew())

    def write(self, changed_run_ids: Ints, revision: int, progress: Progress) -> None:
        """`changed_run_ids` are the runs whose numeric predictions have changed."""
        store = self._store
        updates: dict[PredictionFacts, list[int]] = {}
        relabelled, paired_anew = [], []
        for dataset, now in self.facts.items():
            before = self._stored_facts[dataset]
            if now != before:
                updates.setdefault(now, []).append(dataset)
            if bool(now.ids_restart) != bool(before.ids_restart):
                relabelled.append(dataset)
            if bool(now.accuracy_by_instance) != bool(before.accuracy_by_instance):
                paired_anew.append(dataset)
        for facts, ids in updates.items():
            store.update(tables.datasets, ids, **asdict(facts))
        self._name_split_instances()
        amended = self._amended_anew()
        if len(amended):
            table = tables.amended_scores
            store.delete(table, store.one_of(table.c.run_id, self._runs["id"]))
            store.insert_arrays(table, self._amendments)

        errors = [measure for measure in self._measures if measure.from_predictions]
        stale = np.unique(np.concatenate([changed_run_ids, amended, self._runs_on(relabelled)]))
        summarise_again(store, stale, errors, revision, progress)
        # Scores that have just been stored were summarised without their amendments.
        given = [measure for measure in self._measures if not measure.from_predictions]
        stale = np.concatenate([amended, self._amendments["run_id"], self._runs_on(paired_anew)])
        summarise_again(store, np.unique(stale), given, revision, progress)

    def _runs_on(self, dataset_ids: Sequence[int]) -> Ints:
        return self._runs["id"][np.isin(self._runs["dataset_id"], dataset_ids)]

    def _facts(self, dataset_ids: list[int]) -> Iterator[tuple[int, PredictionFacts]]:
        designs = Designs(self._store, self._study) if self._classes else None
        accuracy = next((m for m in self._measures if m.name.lower() == ACCURACY), None)
        for dataset in dataset_ids:
            by_instance = None
            classes = self._classes.get(dataset)
            if designs and classes:
                by_instance = self._pairs_on_instances(dataset, classes, designs, accuracy)
            if numbers := self._numbers.get(dataset):
                facts = numbers.ids_restart, numbers.instances_repeat, numbers.n_zero
                yield dataset, PredictionFacts(*facts, by_instance)
            else:
                yield dataset, PredictionFacts(accuracy_by_instance=by_instance)

    def _pairs_on_instances(
        self, dataset: int, classes: Actuals, designs: Designs, accuracy: Measure | None
    ) -> bool:
        """Whether the splits are samples of the same instances, and all accuracies are theirs.

        Folds and resamples whose rows are merely numbered alike can look the same, so the design
        must agree.
        """
        if not accuracy or not len(classes.alike_splits):
            return False
        design = designs.of_labels(dataset, classes.alike_splits, accuracy).design
        resamples = design.by_order or design.folds or design.test_train_ratio
        are_repeats = bool(design.parts) and design.parts <= {"repeat", "seed"}
        are_samples = are_repeats and not resamples and design.repeats_are != "resamples"
        if not (design.cases_are == "instances" if design.cases_are else are_samples):
            return False
        scores, predictions = tables.scores, tables.class_predictions
        ours = self._runs_on([dataset])
        predicted = sa.select(predictions.c.run_id, predictions.c.split_id)
        scored = sa.select(scores.c.run_id, scores.c.case_id)
        others = sa.except_(
            scored.where(
                scores.c.measure_id == accuracy.id, self._store.one_of(scores.c.run_id, ours)
            ),
            predicted.where(self._store.one_of(predictions.c.run_id, ours)),
        )
        return not self._store.rows(others.limit(1))

    def _amend(self) -> Iterator[Columns]:
        """Where each prediction is a case of its own, the ranking sees that one is absent."""
        for dataset, numbers in self._numbers.items():
            if numbers.instances_repeat and numbers.is_uneven:
                runs = self._runs_on([dataset])
                yield from amendments(self._store, tables.NUMBERS, runs, self._measures, NO_RUNS)
        shared = shared_splits(self._store, self.run_ids) if self._classes else NO_RUNS
        for dataset, classes in self._classes.items():
            runs = self._runs_on([dataset])
            if classes.is_uneven or np.isin(shared >> 32, runs).any():
                yield from amendments(self._store, tables.CLASSES, runs, self._measures, shared)

    def _amended_anew(self) -> Ints:
        keys = ("run_id", "measure_id", "case_id")
        return differing_runs(self._stored_amendments, self._amendments, keys, ["value"])

    def _name_split_instances(self) -> None:
        """Where ids restart, each pair of a split and an instance is a case with its own label."""
        store, table = self._store, tables.split_instances
        if before := [d for d, facts in self._stored_facts.items() if facts.ids_restart]:
            store.delete(table, store.one_of(table.c.dataset_id, before))
        parts = [actuals.cases for actuals in self._numbers.values() if actuals.cases]
        if not parts:
            return
        rows, cases = concatenate(parts), tables.cases
        pairs, codes = distinct(pair_keys(rows["split_id"], rows["instance_id"]))
        wanted = np.union1d(rows["split_id"], rows["instance_id"])
        names = catalogue.names_of(store, cases, wanted)
        named = ((names[pair >> 32], names[pair & 0xFFFFFFFF]) for pair in pairs.tolist())
        labels = [f"{split}, instance={name}" if split else name for split, name in named]
        ids = np.array(catalogue.ensure_label_ids(store, cases, self._study, labels), np.int32)
        store.insert_arrays(table, rows | {"case_id": ids[codes]})


def datasets_with_predictions(store: Store, study: Study) -> Ints:
    """By what was last derived."""
    return np.array(store.execute(_WITH_PREDICTIONS, study=study.id).scalars().all(), np.int32)


def derive_again(store: Store, study: Study, progress: Progress = silent) -> None:
    """After an upgrade, or a change to a study's designs or to the names of its measures."""
    dataset_ids = datasets_with_predictions(store, study)
    if not len(dataset_ids):
        return
    derived = Derived(store, study, dataset_ids)
    if not derived.is_stored:
        derived.write(NO_RUNS, catalogue.revision(store, study) + 1, progress)
        catalogue.mark_changed(store, study)


def derive_on_request(store: Store, study: Study, progress: Progress) -> None:
    """Give a study of predictions its rmse, and leave its ranking by the other measures alone."""
    measures, _ = error_measures(store, study, [ON_REQUEST], {})
    derive_again(store, study, progress)
    run_ids, revision = catalogue.runs(store, study)["id"], catalogue.revision(store, study) + 1
    summarise_again(store, run_ids, measures[-1:], revision, progress)
    catalogue.mark_changed(store, study)
