"""Which learners, datasets and measures a ranking covers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from shlex import quote
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import ON_REQUEST, OTHER_NAMES, how_to_set_direction, name_words
from resultsdb.experiment.names import listed, name_key, unmatched
from resultsdb.experiment.names import matching as matching_names
from resultsdb.ranking.settings import Settings
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Measure, Study
from resultsdb.store.tags import Tagged, read_tags

if TYPE_CHECKING:
    from resultsdb.ranking.slices import Slice

Owner = TypeVar("Owner")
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
    read_dataset_tags: Callable[[], dict[int, dict[str, str]]]
    instances: "Slice | None" = None
    """None where all cases count."""

    def note_on_directions(self, participle: str) -> list[str]:
        """On the measures of quality that were passed over for want of one."""
        passed_over = self.measures_passed_over
        names = [m.name for m in passed_over if m.kind == "quality" and not m.direction]
        if not names:
            return []
        return [
            f"Not {participle}, as no direction is known: {listed(names, most=4)}. "
            f"Set one with {how_to_set_direction(names[0])}."
        ]

    def dataset_groups(self, tag: str) -> dict[int, str]:
        """For each dataset of the study that has this tag, the key of its value."""
        tags, key = self.read_dataset_tags(), name_key(tag)
        groups = {i: name_key(by_key[key]) for i, by_key in tags.items() if key in by_key}
        if not groups:
            keys = listed(sorted(set().union(*tags.values())), 12)
            hint = f"Their tags are {keys}." if keys else "Set one with `resultsdb tag`."
            raise ResultsError(f"No dataset has a tag {tag}. {hint}")
        return groups


class TagCondition(NamedTuple):
    """KEY=VALUE, or KEY!=VALUE."""

    key: str
    value: str
    excludes: bool

    @classmethod
    def parse(cls, pair: str) -> "TagCondition":
        key, equals, value = pair.partition("=")
        if not equals:
            raise ResultsError(f"A tag is selected as KEY=VALUE or KEY!=VALUE, not {pair}.")
        return cls(name_key(key.removesuffix("!")), value.strip(), key.endswith("!"))

    def holders(self, tags: Mapping[Owner, Mapping[str, str]], noun: str) -> set[Owner]:
        """Those that have the value. There must be some, unless they are to be left out."""
        values = {owner: by_key[self.key] for owner, by_key in tags.items() if self.key in by_key}
        wanted = name_key(self.value)
        owners = {owner for owner, value in values.items() if name_key(value) == wanted}
        if not owners and not self.excludes:
            setting = "`ingest --tag-column`" if noun == "instance" else "`resultsdb tag`"
            known = listed(sorted(set(values.values())))
            hint = f"Its values are {known}." if known else f"Set tags with {setting}."
            raise ResultsError(f"No {noun} has the tag {self.key}={self.value}. {hint}")
        return owners


def select(
    store: Store, study: Study, settings: Settings, only: Measure | None = None
) -> Selection:
    """`only` takes the place of the settings' measures, and needs no direction."""
    runs = select_runs(store, study, settings)
    if only:
        return replace(runs, measures=[only])
    measures = _measures_to_rank(runs.every_measure, settings.measure)
    passed_over = [] if settings.measure else [m for m in runs.every_measure if m not in measures]
    return replace(runs, measures=measures, measures_passed_over=passed_over)


def select_runs(store: Store, study: Study, settings: Settings) -> Selection:
    """The learners and the datasets, with no measure chosen yet."""
    every_learner = catalogue.names(store, tables.learners, study)
    learners = _chosen(every_learner, settings.learner, settings.without_learner, "learner")
    learners = _with_tags(store, study, "learner", learners, settings.tag)
    baseline_id = None
    if settings.baseline is not None:
        baseline_id = named(every_learner, settings.baseline, "learner")
        learners = dict(sorted({**learners, baseline_id: every_learner[baseline_id]}.items()))
    every_dataset = catalogue.names(store, tables.datasets, study)
    datasets = _chosen(every_dataset, settings.dataset, settings.without_dataset, "dataset")
    if every_dataset and not datasets:
        raise ResultsError("--without-dataset leaves no dataset. Leave out fewer.")
    datasets = _with_tags(store, study, "dataset", datasets, settings.dataset_tag)
    if settings.dataset_tag and not datasets:
        raise ResultsError(f"No selected dataset has {listed(settings.dataset_tag)}.")
    every = measures_on_offer(store, study, settings)
    instances = None
    if settings.case_tag:
        from resultsdb.ranking.slices import Slice  # late, as a cached ranking needs no NumPy

        instances = Slice(store, study, every, list(map(TagCondition.parse, settings.case_tag)))
        datasets = {i: name for i, name in datasets.items() if instances.touches(i)}
        if not datasets:
            raise ResultsError(f"No selected instance has {listed(settings.case_tag)}.")
    others = [learner_id for learner_id in every_learner if learner_id not in learners]
    tags = cache(partial(read_tags, store, study, "dataset"))
    return Selection(learners, others, datasets, [], [], baseline_id, every, tags, instances)


def check_exclusions(store: Store, study: Study, typed: Settings) -> None:
    """One that matches nothing is a slip when it is typed. Once saved, it outlives its object."""
    if typed.without_learner or typed.without_dataset:
        left_out = Settings(learner=typed.without_learner, dataset=typed.without_dataset)
        select_runs(store, study, left_out)
    for option in ("tag", "dataset_tag", "case_tag"):
        for pair in getattr(typed, option):
            if TagCondition.parse(pair).excludes:
                select_runs(store, study, Settings.among({option: pair.replace("!=", "=", 1)}))


def check_sliced(settings: Settings) -> None:
    """For where a selection turns out to have no scores."""
    if settings.case_tag:
        raise ResultsError(
            "A tag of instances needs scores by instance, and the selected measures have none for "
            "those instances. A score by fold mixes the slices, and classes that were predicted "
            "in folds are scored by fold. To slice those, ingest them into another study with "
            "--ignore-column for the fold."
        )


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


def measure_named(every: Sequence[Measure], name: str) -> Measure:
    return every[named(dict(enumerate(measure.name for measure in every)), name, "measure")]


def measures_named(every: Sequence[Measure], patterns: Sequence[str]) -> list[Measure]:
    """`mae` is the `mar` of predictions, unless it is a measure of its own."""
    names = {measure.id: measure.name for measure in every}
    derived = {measure.name for measure in every if measure.from_predictions}
    keys = set(map(name_key, names.values()))
    aliases = {
        other: name for other, name in OTHER_NAMES.items() if name in derived and other not in keys
    }
    ids = matching(names, [aliases.get(name_key(typed), typed) for typed in patterns], "measure")
    return [measure for measure in every if measure.id in ids]


def measures_on_offer(store: Store, study: Study, settings: Settings) -> list[Measure]:
    """The stored ones, and the rmse of predictions if the settings name it."""
    every = catalogue.measures(store, study)
    by_key = {name_key(measure.name): measure for measure in every}
    is_asked_for = ON_REQUEST in map(name_key, settings.measure) and ON_REQUEST not in by_key
    mar = by_key.get("mar")
    if is_asked_for and mar and mar.from_predictions:
        rmse = replace(mar, name=ON_REQUEST, statistic="root_mean", kind="secondary")
        every.append(replace(rmse, id=-mar.id, tested_on_id=-mar.id))
    return every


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


def _chosen(
    names: Mapping[int, str], patterns: Sequence[str], without: Sequence[str], noun: str
) -> dict[int, str]:
    left_out = set(matching_names(without, list(names.values()))) if without else set()
    return {i: name for i, name in matching(names, patterns, noun).items() if name not in left_out}


def _unknown(names: Mapping[int, str], wanted: str, noun: str) -> ResultsError:
    from difflib import get_close_matches

    close = get_close_matches(wanted, list(names.values()), n=1)
    hint = f"Did you mean {close[0]}?" if close else f"There is {listed(names.values()) or 'none'}."
    return ResultsError(f"No {noun} matches {wanted}. {hint}")


def _with_tags(
    store: Store, study: Study, kind: Tagged, names: dict[int, str], pairs: Sequence[str]
) -> dict[int, str]:
    """Those with one of the values asked for under each key, and none that is excluded."""
    if not pairs:
        return names
    tags, kept = read_tags(store, study, kind), set(names)
    by_key: dict[str, set[int]] = {}
    for condition in map(TagCondition.parse, pairs):
        if condition.excludes:
            kept -= condition.holders(tags, kind)
        else:
            by_key.setdefault(condition.key, set()).update(condition.holders(tags, kind))
    kept.intersection_update(*by_key.values())
    return {name_id: name for name_id, name in names.items() if name_id in kept}


def _measures_to_rank(every: list[Measure], patterns: Sequence[str]) -> list[Measure]:
    chosen = measures_named(every, patterns) if patterns else ranked_by_default(every)
    if not chosen:
        check_has_results(every)
    if undirected := [measure.name for measure in chosen or every if measure.direction is None]:
        raise _no_direction(undirected[:1] if patterns else undirected)
    if not chosen:
        names = listed(measure.name for measure in every)
        raise ResultsError(f"No measure is ranked by default. Pass --measure to rank by {names}.")
    return chosen


def check_has_results(every: Sequence[Measure]) -> None:
    if not every:
        raise ResultsError("The study has no results. Store some with `resultsdb ingest FILE`.")


def _no_direction(names: list[str]) -> ResultsError:
    return ResultsError(
        f"It is not known whether higher or lower is better for {listed(names)}. "
        f"Say which with {how_to_set_direction(names[0])}, "
        f"or read the file with --higher-is-better {quote(names[0])}."
    )
