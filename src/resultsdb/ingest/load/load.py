"""Storing a batch, in the caller's transaction."""

from dataclasses import dataclass, field

import numpy as np
import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.grouping import Ints
from resultsdb.ingest.batch import Batch, ClassPredictions, Predictions
from resultsdb.ingest.load import study_measures
from resultsdb.ingest.load.designs import load_designs
from resultsdb.ingest.load.error_measures import derive_errors
from resultsdb.ingest.load.intake import Changes, Intake
from resultsdb.ingest.load.merge import Mode
from resultsdb.ingest.load.predictions import inspect_actuals, load_predictions
from resultsdb.ingest.load.scores import check_stored_scales, load_scores
from resultsdb.ingest.options import ReadOptions
from resultsdb.measures import Direction
from resultsdb.names import listed, name_key
from resultsdb.progress import Progress
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Measure, Study


@dataclass
class Loaded:
    ingest_ids: list[int] = field(default_factory=list)
    """One a source. None are logged when nothing changed."""
    changes: dict[str, Changes] = field(default_factory=dict)
    """By what was stored: `score`, `prediction` or `predicted class`."""
    measures: list[Measure] = field(default_factory=list)
    zero_actuals: int = 0


def load(
    store: Store, study: Study, batch: Batch, options: ReadOptions, mode: Mode, progress: Progress
) -> Loaded:
    intake, loaded = Intake(store, study, batch.sources, mode, progress), Loaded()
    if batch.scores:
        names = batch.scores.measure.names
        loaded.measures = study_measures.score_measures(store, study, names, batch.measures)
        loaded.changes["score"] = load_scores(intake, batch.scores, loaded.measures)
        if not options.trust_scales:
            check_stored_scales(store, loaded.measures, intake.revision)
    gained_measures = False
    if batch.predictions:
        gained_measures = _load_numeric(intake, batch, batch.predictions, options, loaded)
    if batch.class_predictions:
        _load_classes(intake, batch.class_predictions, loaded)
    designed = load_designs(store, study, batch.designs)
    learner_ids = catalogue.ensure_ids(store, tables.learners, study, list(batch.tags))
    tags = dict(zip(learner_ids, batch.tags.values(), strict=True))
    changed = [
        gained_measures,
        designed,
        bool(tags) and catalogue.set_tags(store, study, tags),
        _set_directions(store, study, options),
    ]
    if any(loaded.changes.values()):
        intake.write_log()
        loaded.ingest_ids = intake.ingest_ids.tolist()
    if any(changed) or loaded.ingest_ids:
        catalogue.mark_changed(store, study)
    used = {measure.id for measure in loaded.measures}
    loaded.measures = [each for each in catalogue.measures(store, study) if each.id in used]
    return loaded


def _load_numeric(
    intake: Intake, batch: Batch, predictions: Predictions, options: ReadOptions, loaded: Loaded
) -> bool:
    """Returns whether the study gained error measures."""
    store, study = intake.store, intake.study
    # An export describes the error measures that its study had, and holds no scores for them.
    scored = set(map(name_key, batch.scores.measure.names if batch.scores else ()))
    known = {key: spec for key, spec in batch.measures.items() if key not in scored}
    measures, gained = study_measures.error_measures(store, study, options.measure, known)
    loaded.measures += measures
    loaded.changes["prediction"], run_ids = load_predictions(intake, predictions)
    if gained:
        run_ids = _runs_with_predictions(store, study)
    if len(run_ids):
        loaded.zero_actuals = derive_errors(store, study, run_ids, intake.revision, intake.progress)
    return gained


def _load_classes(intake: Intake, predictions: ClassPredictions, loaded: Loaded) -> None:
    loaded.changes["predicted class"], _ = load_predictions(intake, predictions)
    dataset_ids = intake.ids(tables.datasets, predictions.dataset)
    inspect_actuals(intake.store, tables.class_predictions, dataset_ids)


def _runs_with_predictions(store: Store, study: Study) -> Ints:
    runs, learners = tables.runs, tables.learners
    query = (
        sa.select(runs.c.id)
        .join_from(runs, learners, learners.c.id == runs.c.learner_id)
        .where(learners.c.study_id == study.id)
        .where(runs.c.id.in_(sa.select(tables.numeric_predictions.c.run_id)))
    )
    return np.sort(store.arrays(query)["id"])


def _set_directions(store: Store, study: Study, options: ReadOptions) -> bool:
    wanted: dict[Direction, tuple[str, ...]] = {
        "higher": tuple(options.higher_is_better),
        "lower": tuple(options.lower_is_better),
    }
    if not any(wanted.values()):
        return False
    measures = {name_key(each.name): each for each in catalogue.measures(store, study)}
    changed, seen = False, set()
    for direction, names in wanted.items():
        for key in dict.fromkeys(map(name_key, names)):
            if key not in measures:
                known = listed((each.name for each in measures.values()), most=12)
                raise ResultsError(
                    f"--{direction}-is-better: no measure is {key}. There is {known}."
                )
            if key in seen:
                raise ResultsError(f"Higher and lower cannot both be better for {key}. Pass one.")
            seen.add(key)
            changed |= study_measures.set_direction(store, measures[key], direction)
    return changed
