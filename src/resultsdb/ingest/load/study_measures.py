"""A study's measures: adding them, and setting their direction and statistic."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from shlex import quote
from typing import Any

import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import (
    ERROR_MEASURES,
    ON_REQUEST,
    OTHER_NAMES,
    Direction,
    MeasureSpec,
    describe,
)
from resultsdb.experiment.names import listed, matching, name_key
from resultsdb.ingest.load.intake import Intake
from resultsdb.ingest.load.statements import Statement, about_measure, record
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Measure, Study


def score_measures(
    intake: Intake, names: Sequence[str], known: Mapping[str, MeasureSpec], directed: Sequence[str]
) -> tuple[list[Measure], bool]:
    """The measure of each name, added if it is new, and whether a stored one gained a direction.

    `known` are the specs that the files state, and `directed` the names that options direct.
    """
    store, stored = intake.store, _by_key(intake.store, intake.study)
    _refuse_mixing([stored.get(name_key(name)) for name in names], from_predictions=False)
    specs = {name: known.get(name_key(name)) or describe(name) for name in names}
    new = {name: spec for name, spec in specs.items() if name_key(name) not in stored}
    stored |= {name_key(m.name): m for m in _add(store, intake.study, new, tested_on=None)}
    undisputed, has_gained = set(map(name_key, directed)), False
    for name in names:
        key = name_key(name)
        for said, ingest_ids in intake.speakers("measure", name):
            measure, spec = stored[key], said.measures.get(key) or describe(name)
            intake.state(about_measure(measure.id, asdict(spec), False), ingest_ids)
            if spec.direction and not measure.direction:
                store.update(tables.measures, [measure.id], direction=spec.direction)
                stored[key], has_gained = replace(measure, direction=spec.direction), True
            elif key in said.measures.keys() - undisputed:
                _refuse_opposite(measure, spec.direction)
    return [stored[name_key(name)] for name in names], has_gained


def _refuse_opposite(measure: Measure, direction: Direction | None) -> None:
    if direction and direction != measure.direction:
        name = quote(measure.name)
        raise ResultsError(
            f"Some results say that {direction} is better for {measure.name}, and the study's "
            f"others that {measure.direction} is. Nothing was stored. If they are the same "
            f"measure, pass --{measure.direction}-is-better {name} or --{direction}-is-better "
            f"{name} to say which is right for all. If not, pass another --study, or first run "
            "`resultsdb rename measure`."
        )


def error_measures(
    store: Store,
    study: Study,
    patterns: Sequence[str],
    known: Mapping[str, MeasureSpec],
    intake: Intake | None = None,
) -> tuple[list[Measure], bool]:
    """The study's measures from predictions, with those selected added, and whether any was."""
    patterns = patterns or [name for name in known if name in ERROR_MEASURES]
    keys = [OTHER_NAMES.get(key, key) for key in map(name_key, patterns)]
    stored = _by_key(store, study)
    wanted = matching(keys or ["*"], [name for name in ERROR_MEASURES if name != ON_REQUEST])
    if ON_REQUEST in keys and (ON_REQUEST not in stored or stored[ON_REQUEST].from_predictions):
        wanted.append(ON_REQUEST)
    if not wanted:
        raise ResultsError(f"Predictions give {listed(ERROR_MEASURES, 8)}. Pass one to --measure.")
    _refuse_mixing([stored.get(name) for name in wanted], from_predictions=True)
    derived = [measure for measure in stored.values() if measure.from_predictions]
    holders = {ERROR_MEASURES[name_key(m.name)].tested_on: m.tested_on_id for m in derived}
    if derived:  # whose ranking is not to change by the way
        known = {ON_REQUEST: replace(ERROR_MEASURES[ON_REQUEST].spec, kind="secondary"), **known}
    specs = {name: known.get(name) or ERROR_MEASURES[name].spec for name in wanted}
    new = {name: spec for name, spec in specs.items() if name not in stored}
    derived += _add(store, study, new, holders)
    for measure in derived:
        if spec := specs.get(measure.name):
            _say(store, about_measure(measure.id, asdict(spec), False), intake)
    return derived, bool(new)


def set_direction(
    store: Store, measure: Measure, direction: Direction, intake: Intake | None = None
) -> bool:
    """As the user says, by a command or by an option of `intake`. Returns whether it changed."""
    _say(store, about_measure(measure.id, {"direction": direction}, True), intake)
    if measure.direction == direction:
        return False
    if measure.from_predictions:
        raise ResultsError(f"{measure.name} comes from predictions: {measure.direction} is better.")
    store.update(tables.measures, [measure.id], direction=direction)
    return True


def set_statistic(store: Store, measure: Measure, statistic: str) -> bool:
    """Returns whether that changed anything."""
    if statistic not in ("mean", "median"):
        raise ResultsError(f"--statistic takes mean or median, not {statistic}.")
    if measure.statistic in ("pred25", "root_mean"):
        raise ResultsError(f"{measure.name} is defined by its statistic, and has no other.")
    record(store, [about_measure(measure.id, {"statistic": statistic}, True)])
    if measure.statistic == statistic:
        return False
    describe_measure(store, measure.id, statistic=statistic)
    return True


def describe_measure(store: Store, measure_id: int, **facts: Any) -> None:
    """Its runs' summaries follow its statistic."""
    store.update(tables.measures, [measure_id], **facts)
    if facts.get("statistic") in ("mean", "median"):
        summaries = tables.summaries
        update = sa.update(summaries).values(statistic=summaries.c[facts["statistic"]])
        store.execute(update.where(summaries.c.measure_id == measure_id))


def _say(store: Store, statement: Statement, intake: Intake | None) -> None:
    """For all the files of the call, or else for the user."""
    if intake:
        intake.state(statement)
    else:
        record(store, [statement])


def _by_key(store: Store, study: Study) -> dict[str, Measure]:
    return {name_key(measure.name): measure for measure in catalogue.measures(store, study)}


def _refuse_mixing(measures: Sequence[Measure | None], from_predictions: bool) -> None:
    clashing = [m.name for m in measures if m and m.from_predictions != from_predictions]
    if clashing:
        raise ResultsError(
            f"One study cannot have {listed(clashing, 7)} both as given scores and from "
            "predictions. Pass another --study, or --measure to keep only other measures."
        )


def _add(
    store: Store, study: Study, specs: Mapping[str, MeasureSpec], tested_on: dict[str, int] | None
) -> list[Measure]:
    """For measures from predictions, `tested_on` says which measure holds each kind of error."""
    added = []
    for new_id, name in zip(store.new_ids("measures", len(specs)), specs, strict=True):
        holder = new_id
        if tested_on is not None:
            holder = tested_on.setdefault(ERROR_MEASURES[name].tested_on, new_id)
        facts: dict[str, Any] = asdict(specs[name]) | {"from_predictions": tested_on is not None}
        added.append(Measure(new_id, name, tested_on_id=holder, **facts))
    rows = [asdict(m) | {"study_id": study.id, "key": name_key(m.name)} for m in added]
    store.insert(tables.measures, rows)
    return added
