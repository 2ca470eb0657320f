"""Storing a batch, in the caller's transaction."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.experiment.credentials import masked
from resultsdb.experiment.measures import Direction
from resultsdb.experiment.names import listed, name_key
from resultsdb.ingest.batch import Batch, Scores
from resultsdb.ingest.info import stated_info
from resultsdb.ingest.load import study_measures
from resultsdb.ingest.load.case_tags import load_case_tags
from resultsdb.ingest.load.counting import renumbered
from resultsdb.ingest.load.definitions import with_definitions
from resultsdb.ingest.load.derived import NO_RUNS, Derived, datasets_with_predictions, derive_again
from resultsdb.ingest.load.designs import load_designs, stated_design
from resultsdb.ingest.load.info import load_info
from resultsdb.ingest.load.intake import Changes, Intake
from resultsdb.ingest.load.merge import Mode
from resultsdb.ingest.load.predictions import load_predictions
from resultsdb.ingest.load.replaced import refuse_mixed_runs
from resultsdb.ingest.load.scores import check_stored_scales, load_scores
from resultsdb.ingest.load.shards import (
    refuse_some_of_pooled_folds,
    refuse_unscorable_parts,
)
from resultsdb.ingest.load.statements import Statement, about_tags
from resultsdb.ingest.load.stored_variants import beside_stored
from resultsdb.ingest.options import ReadOptions
from resultsdb.runtime.progress import Progress
from resultsdb.store import catalogue
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Measure, Study
from resultsdb.store.shifts import shifts
from resultsdb.store.tags import OWNERS, Tagged, read_tags, write_tags
from resultsdb.tabular.grouping import Ints


@dataclass
class Loaded:
    ingest_ids: list[int] = field(default_factory=list)
    """One a source. None are logged when nothing changed."""
    changes: dict[str, Changes] = field(default_factory=dict)
    """By what was stored: `score`, `prediction` or `predicted class`."""
    measures: list[Measure] = field(default_factory=list)
    zero_actuals: int = 0
    warnings: list[str] = field(default_factory=list)
    info: Changes = field(default_factory=Changes)
    case_tags: Changes = field(default_factory=Changes)
    kept_tags: list[str] = field(default_factory=list)
    """In words, each stored tag that differs from the batch's and was not replaced."""
    variants: list[str] = field(default_factory=list)
    """The learners that were chosen by the settings of their model's stored runs."""


def load(
    store: Store, study: Study, batch: Batch, options: ReadOptions, mode: Mode, progress: Progress
) -> Loaded:
    """Takes the rows out of the batch, since what follows their storing needs the memory."""
    given, batch = batch, renumbered(batch, options.count_from)
    stated = stated_design(options.cases_are, options.folds, options.test_train_ratio)
    loaded = Loaded()
    batch, loaded.variants = beside_stored(store, study, batch)
    batch = with_definitions(store, study, batch, mode)
    intake = Intake(store, study, batch, mode, progress)
    gained_measures, predicting_runs = False, NO_RUNS
    if batch.class_predictions:
        loaded.changes["predicted class"], _ = load_predictions(intake, batch.class_predictions)
        refuse_unscorable_parts(intake, batch)
        refuse_some_of_pooled_folds(intake, batch)
    gained_direction = _load_scores(intake, batch, options, loaded)
    if batch.predictions:
        gained_measures = _add_error_measures(intake, batch, options, loaded)
        loaded.changes["prediction"], predicting_runs = load_predictions(intake, batch.predictions)
    if mode == "replace_runs":
        refuse_mixed_runs(intake, batch, options.measure)
    designed = load_designs(intake, batch, loaded.measures, stated)
    if batch.scores and loaded.changes["score"]:
        loaded.warnings += _check_counting(intake, batch.scores)
    tagged = _load_tags(intake, "learner", batch.tags, loaded)
    tagged |= _load_tags(intake, "dataset", batch.dataset_tags, loaded)
    if batch.case_tags:
        loaded.case_tags = load_case_tags(intake, batch.case_tags)
        loaded.kept_tags += loaded.case_tags.conflicts
    directed = _set_directions(intake, options) or gained_direction
    has_new_results = gained_measures or designed or any(loaded.changes.values())
    has_changed = has_new_results or tagged or bool(loaded.case_tags) or directed
    # A new file is logged even if it only repeats others, since they may be removed.
    is_logged = has_changed or intake.has_new_file()
    loaded.info = load_info(intake, batch, stated_info(options.info), is_logged)
    if is_logged or loaded.info:
        intake.write_log()
        loaded.ingest_ids = intake.ingest_ids.tolist()
    else:
        intake.leave_no_record()
    if has_changed or loaded.info:
        catalogue.mark_changed(store, study)
    if directed:
        used = {measure.id for measure in loaded.measures}
        loaded.measures = [m for m in catalogue.measures(store, study) if m.id in used]
    loaded.measures.sort(key=lambda measure: measure.id)
    has_classes = bool(batch.class_predictions)
    predicts = has_classes or bool(batch.predictions)
    given.drop_rows()
    batch.drop_rows()
    if has_new_results:
        loaded.zero_actuals = _derive(intake, predicts, predicting_runs, gained_measures)
    elif has_classes and loaded.ingest_ids:
        derive_again(store, study, progress)  # even a repeated part makes its split a shared one
    return loaded


def _load_scores(intake: Intake, batch: Batch, options: ReadOptions, loaded: Loaded) -> bool:
    """Returns whether a stored measure gained a direction."""
    if not batch.scores:
        return False
    loaded.measures, gained_direction = study_measures.score_measures(
        intake, batch.scores.measure.names, batch.measures, options.directed
    )
    changes = load_scores(intake, batch.scores, loaded.measures, bool(batch.class_predictions))
    loaded.changes = {"score": changes, **loaded.changes}
    if not options.trust_scales:
        check_stored_scales(intake.store, loaded.measures, intake.revision)
    return gained_direction


def _add_error_measures(intake: Intake, batch: Batch, options: ReadOptions, loaded: Loaded) -> bool:
    """Returns whether the study gained error measures."""
    # An export describes the error measures that its study had, and holds no scores for them.
    scored = set(map(name_key, batch.scores.measure.names if batch.scores else ()))
    known = {key: spec for key, spec in batch.measures.items() if key not in scored}
    measures, gained = study_measures.error_measures(
        intake.store, intake.study, options.measure, known, intake
    )
    loaded.measures += measures
    return gained


def _check_counting(intake: Intake, scores: Scores) -> list[str]:
    """Folds that come one a call can come in any order, so there a shift may only seem one."""
    shifted = list(shifts(intake.store, intake.study, intake.datasets.values()))
    for shift in shifted if len(scores.case.names) > 1 else ():
        if refusal := shift.refusal(scores.learner.names):
            raise refusal
    return [shift.problem() for shift in shifted[:1]]


def _derive(intake: Intake, predicts: bool, changed_run_ids: Ints, gained_measures: bool) -> int:
    """Bring up to date what follows from predictions. Returns how many actuals here are 0."""
    store, study = intake.store, intake.study
    dataset_ids = datasets_with_predictions(store, study)
    touched = np.array(list(intake.datasets.values()), np.int32)
    if len(dataset_ids) and not gained_measures:
        dataset_ids = np.intersect1d(dataset_ids, touched)
    if predicts:
        dataset_ids = np.union1d(dataset_ids, touched)
    if not len(dataset_ids):
        return 0
    derived = Derived(store, study, dataset_ids)
    stale = derived.run_ids if gained_measures else changed_run_ids
    derived.write(stale, intake.revision, intake.progress)
    return sum(facts.zero_actuals or 0 for facts in derived.facts.values()) if len(stale) else 0


def _load_tags(
    intake: Intake, kind: Tagged, given: Mapping[str, Mapping[str, str]], loaded: Loaded
) -> bool:
    """Returns whether any changed. A stored value may be the user's own, so adding keeps it."""
    if not given:
        return False
    store, study = intake.store, intake.study
    ids = {name_key(name): i for i, name in catalogue.names(store, OWNERS[kind], study).items()}
    stored = read_tags(store, study, kind) if intake.mode == "add" else {}
    wanted: dict[int, dict[str, str]] = {}
    for name in (name for name in given if name_key(name) in ids):
        owner = ids[name_key(name)]
        tags = {key: masked(text, key) for key, text in given[name].items()}
        _state_tags(intake, kind, name, about_tags(kind, owner, tags, intake.mode != "add"))
        for key, value in tags.items():
            old = masked(stored.get(owner, {}).get(name_key(key)) or "", key)  # 0.2 masked none
            if not old:
                wanted.setdefault(owner, {})[key] = value
            elif name_key(old) != name_key(value):
                loaded.kept_tags.append(f"{name} has {key}={old}, not {value}")
    return write_tags(store, study, kind, wanted)


def _state_tags(intake: Intake, kind: Tagged, name: str, statement: Statement) -> None:
    """Each file has said the keys that it gave, and those that the load itself has added."""
    speakers = intake.speakers(kind, name)
    tags = [(s.tags if kind == "learner" else s.dataset_tags).get(name, {}) for s, _ in speakers]
    added = statement.values.keys() - set().union(*tags)
    for (_, ingest_ids), given in zip(speakers, tags, strict=True):
        values = {key: text for key, text in statement.values.items() if key in {*given, *added}}
        intake.state(statement._replace(values=values), ingest_ids)


def _set_directions(intake: Intake, options: ReadOptions) -> bool:
    store, study = intake.store, intake.study
    wanted: dict[Direction, tuple[str, ...]] = {
        "higher": tuple(options.higher_is_better),
        "lower": tuple(options.lower_is_better),
    }
    if not any(wanted.values()):
        return False
    measures = {name_key(m.name): m for m in catalogue.measures(store, study)}
    changed, seen = False, set()
    for direction, names in wanted.items():
        for key in dict.fromkeys(map(name_key, names)):
            if key not in measures:
                known = listed((m.name for m in measures.values()), most=12)
                raise ResultsError(
                    f"--{direction}-is-better: no measure is {key}. There is {known}."
                )
            if key in seen:
                raise ResultsError(f"Higher and lower cannot both be better for {key}. Pass one.")
            seen.add(key)
            changed |= study_measures.set_direction(store, measures[key], direction, intake)
    return changed
