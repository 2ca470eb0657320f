"""Which learners, datasets and measures a ranking covers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from shlex import quote

from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import how_to_set_direction, name_words
from resultsdb.experiment.names import listed, name_key, unmatched
from resultsdb.experiment.names import matching as matching_names
from resultsdb.ranking.settings import Settings
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Measure, Study
from resultsdb.store.tags import Tagged, read_tags

_VALIDATION = {"val", "valid", "validation"}


@dataclass(frozen=True)
class Selection:
    learners: dict[int, str]
    """By id. In a ranking's arrays, a learner's row is its position here."""
    other_learner_ids: list[int]
    datasets: dict[int, str]
    measures: list[Measure]
    measures_passed_over: list[Measure]
    """Those that are not ranked by default, when none was asked for by name."""
    baseline_id: int | None
    every_measure: list[Measure]


def select(
    store: Store, study: Study, settings: Settings, only: Measure | None = None
) -> Selection:
    """`only` takes the place of the settings' measures, and needs no direction."""
    runs = select_runs(store, study, settings)
    if only:
        return replace(runs, measures=[only])
    measures, passed_over = _measures(runs.every_measure, settings.measure)
    return replace(runs, measures=measures, measures_passed_over=passed_over)


def select_runs(store: Store, study: Study, settings: Settings) -> Selection:
    """The learners and the datasets, with no measure chosen yet."""
    every_learner = catalogue.names(store, tables.learners, study)
    learners = matching(every_learner, settings.learner, "learner")
    if settings.tag:
        learners = _only(learners, _tagged(store, study, "learner", settings.tag))
    baseline_id = None
    if settings.baseline is not None:
        baseline_id = named(every_learner, settings.baseline, "learner")
        learners = dict(sorted({**learners, baseline_id: every_learner[baseline_id]}.items()))
    datasets = matching(catalogue.names(store, tables.datasets, study), settings.dataset, "dataset")
    if settings.dataset_tag:
        datasets = _only(datasets, _tagged(store, study, "dataset", settings.dataset_tag))
        if not datasets:
            raise ResultsError(f"No selected dataset has {listed(settings.dataset_tag)}.")
    every = catalogue.measures(store, study)
    others = [learner_id for learner_id in every_learner if learner_id not in learners]
    return Selection(learners, others, datasets, [], [], baseline_id, every)


def matching(names: Mapping[int, str], patterns: Sequence[str], noun: str) -> dict[int, str]:
    """Those that a pattern names exactly or, failing that, matches as a glob. No pattern: all."""
    if not patterns:
        return dict(names)
    every = list(names.values())
    if missing := unmatched(patterns, every):
        raise _unknown(names, missing[0], noun)
    chosen = set(matching_names(patterns, every))
    return {name_id: name for name_id, name in names.items() if name in chosen}


def named(names: Mapping[int, str], name: str, noun: str) -> int:
    """The id of the one with this name."""
    for name_id, known in names.items():
        if name_key(known) == name_key(name):
            return name_id
    raise _unknown(names, name, noun)


def ranked_by_default(every: Sequence[Measure]) -> list[Measure]:
    """Validation scores chose the models, so they count only where there are no others."""
    qualities = [measure for measure in every if measure.direction and measure.kind == "quality"]
    held_out = [m for m in qualities if _VALIDATION.isdisjoint(name_words(m.name))]
    return held_out or qualities


def sole_measure(measures: Sequence[Measure]) -> Measure:
    if len(measures) > 1:
        names = listed((measure.name for measure in measures), most=12)
        raise ResultsError(f"This takes one measure. Pass --measure with one of {names}.")
    return measures[0]


def _only(names: Mapping[int, str], ids: set[int]) -> dict[int, str]:
    return {name_id: name for name_id, name in names.items() if name_id in ids}


def _unknown(names: Mapping[int, str], wanted: str, noun: str) -> ResultsError:
    from difflib import get_close_matches

    close = get_close_matches(wanted, list(names.values()), n=1)
    hint = f"Did you mean {close[0]}?" if close else f"There is {listed(names.values()) or 'none'}."
    return ResultsError(f"No {noun} matches {wanted}. {hint}")


def _tagged(store: Store, study: Study, kind: Tagged, pairs: Sequence[str]) -> set[int]:
    """Those with every key asked for, and one of the values asked for with that key."""
    tags = read_tags(store, study, kind)
    option = "--tag" if kind == "learner" else "--dataset-tag"
    by_key: dict[str, set[int]] = {}
    for pair in pairs:
        key, equals, value = map(name_key, pair.partition("="))
        if not equals:
            raise ResultsError(f"{option} takes KEY=VALUE, not {pair}.")
        values = {owner: by_name[key] for owner, by_name in tags.items() if key in by_name}
        owners = {owner for owner, text in values.items() if name_key(text) == value}
        if not owners:
            known = listed(sorted(set(values.values())))
            hint = f"Its values are {known}." if known else "Set tags with `resultsdb tag`."
            raise ResultsError(f"No {kind} has the tag {pair}. {hint}")
        by_key.setdefault(key, set()).update(owners)
    return set.intersection(*by_key.values())


def _measures(every: list[Measure], patterns: Sequence[str]) -> tuple[list[Measure], list[Measure]]:
    if patterns:
        ids = matching({measure.id: measure.name for measure in every}, patterns, "measure")
        chosen = [measure for measure in every if measure.id in ids]
        for measure in chosen:
            if measure.direction is None:
                raise _no_direction([measure.name])
        return chosen, []
    chosen = ranked_by_default(every)
    if not chosen:
        undirected = [measure.name for measure in every if measure.direction is None]
        if undirected:
            raise _no_direction(undirected)
        names = listed(measure.name for measure in every)
        raise ResultsError(
            f"No measure is ranked by default. Pass --measure to rank by {names}."
            if every
            else "The study has no results. Store some with `resultsdb ingest FILE`."
        )
    return chosen, [measure for measure in every if measure not in chosen]


def _no_direction(names: list[str]) -> ResultsError:
    return ResultsError(
        f"It is not known whether higher or lower is better for {listed(names)}. "
        f"Say which with {how_to_set_direction(names[0])}, "
        f"or read the file with --higher-is-better {quote(names[0])}."
    )
