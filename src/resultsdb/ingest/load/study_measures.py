"""A study's measures: adding them, and setting their direction and statistic."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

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
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Measure, Study


def score_measures(
    store: Store, study: Study, names: Sequence[str], known: Mapping[str, MeasureSpec]
) -> list[Measure]:
    """The measure of each name, added if it is new."""
    stored = _by_key(store, study)
    _refuse_mixing([stored.get(name_key(name)) for name in names], from_predictions=False)
    new = [name for name in names if name_key(name) not in stored]
    specs = [known.get(name_key(name)) or describe(name) for name in new]
    for measure in _add(store, study, new, specs, tested_on=None):
        stored[name_key(measure.name)] = measure
    return [stored[name_key(name)] for name in names]


def error_measures(
    store: Store, study: Study, patterns: Sequence[str], known: Mapping[str, MeasureSpec]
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
    new = [name for name in wanted if name not in stored]
    if derived:  # whose ranking is not to change by the way
        known = {ON_REQUEST: replace(ERROR_MEASURES[ON_REQUEST].spec, kind="secondary"), **known}
    specs = [known.get(name) or ERROR_MEASURES[name].spec for name in new]
    added = _add(store, study, new, specs, holders)
    return derived + added, bool(added)


def set_direction(store: Store, measure: Measure, direction: Direction) -> bool:
    """Returns whether that changed anything."""
    if measure.direction == direction:
        return False
    if measure.from_predictions:
        raise ResultsError(f"{measure.name} comes from predictions: {measure.direction} is better.")
    _update(store, measure, direction=direction)
    return True


def set_statistic(store: Store, measure: Measure, statistic: str) -> bool:
    """Returns whether that changed anything."""
    if statistic not in ("mean", "median"):
        raise ResultsError(f"--statistic takes mean or median, not {statistic}.")
    if measure.statistic == statistic:
        return False
    if measure.statistic in ("pred25", "root_mean"):
        raise ResultsError(f"{measure.name} is defined by its statistic, and has no other.")
    _update(store, measure, statistic=statistic)
    summaries = tables.summaries
    update = sa.update(summaries).values(statistic=summaries.c[statistic])
    store.execute(update.where(summaries.c.measure_id == measure.id))
    return True


def _update(store: Store, measure: Measure, **values: str) -> None:
    store.execute(
        sa.update(tables.measures).values(values).where(tables.measures.c.id == measure.id)
    )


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
    store: Store,
    study: Study,
    names: Sequence[str],
    specs: Sequence[MeasureSpec],
    tested_on: dict[str, int] | None,
) -> list[Measure]:
    """For measures from predictions, `tested_on` says which measure holds each kind of error."""
    added = []
    for own, name, spec in zip(store.new_ids("measures", len(names)), names, specs, strict=True):
        holder = (
            own if tested_on is None else tested_on.setdefault(ERROR_MEASURES[name].tested_on, own)
        )
        added.append(
            Measure(
                own,
                name,
                spec.direction,
                spec.statistic,
                spec.kind,
                spec.has_units,
                tested_on is not None,
                holder,
            )
        )
    rows = [asdict(each) | {"study_id": study.id, "key": name_key(each.name)} for each in added]
    store.insert(tables.measures, rows)
    return added
