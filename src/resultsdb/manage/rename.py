"""Giving a learner, dataset, measure or study another name."""

from collections.abc import Iterator, Mapping, Sequence
from shlex import quote
from typing import Any

from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import describe
from resultsdb.experiment.names import clean_name, matching, name_key
from resultsdb.ingest.limits import storable
from resultsdb.ingest.load.derived import derive_again
from resultsdb.ingest.load.statements import about_measure, record
from resultsdb.ranking.cache.analyses import save_settings, saved_analyses
from resultsdb.ranking.selection import named
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study
from resultsdb.tabular.rows import Rows

_FROM_THE_NAME = ("direction", "has_units", "kind")
_TABLES = {
    "learner": tables.learners,
    "dataset": tables.datasets,
    "measure": tables.measures,
    "study": tables.studies,
}


def rename_study(store: Store, old: str, new: str) -> Rows:
    names, new = {study.id: study.name for study in catalogue.studies(store)}, _checked_name(new)
    return _report("study", names[_set_name(store, "study", names, old, new)], new)


def rename_in_study(store: Store, study: Study, kind: str, old: str, new: str) -> Rows:
    """Rename a learner, dataset or measure, in the saved analyses too."""
    names, new = catalogue.names(store, _TABLES[kind], study), _checked_name(new)
    renamed = _set_name(store, kind, names, old, new)
    report = _report(kind, names[renamed], new)
    if kind == "measure":
        report.notes += _describe_again(store, study, renamed, names[renamed])
        derive_again(store, study)
    report.notes += _follow_in_analyses(store, study, kind, names, {**names, renamed: new})
    return report


def _checked_name(text: str) -> str:
    name = clean_name(text)
    if not name:
        raise ResultsError("The new name is empty. Give one.")
    return storable(name)


def _report(kind: str, old: str, new: str) -> Rows:
    notes = [f"Renamed the {kind} {old} to {new}."]
    return Rows(("what", "old", "new"), [(kind, old, new)], notes=notes)


def _set_name(store: Store, kind: str, names: Mapping[int, str], old: str, new: str) -> int:
    renamed = named(names, old, kind)
    for other, name in names.items():
        if other != renamed and name_key(name) == name_key(new):
            raise ResultsError(
                f"There is already a {kind} {name}, and rename does not merge. Choose another "
                f"name, or first run `resultsdb remove --{kind} {quote(name)}`."
            )
    store.update(_TABLES[kind], [renamed], name=new, key=name_key(new))
    return renamed


def _describe_again(store: Store, study: Study, renamed: int, old: str) -> Iterator[str]:
    measure = next(measure for measure in catalogue.measures(store, study) if measure.id == renamed)
    if measure.from_predictions:
        raise ResultsError(f"{old} is worked out from predictions, and keeps its name.")
    spec = describe(measure.name)
    is_taken_on = spec.direction and not measure.direction
    facts = {key: getattr(spec if is_taken_on else measure, key) for key in _FROM_THE_NAME}
    record(store, [about_measure(renamed, facts | {"statistic": measure.statistic}, True)])
    if is_taken_on:
        store.update(tables.measures, [renamed], **facts)
        yield f"It had no direction, and takes that of its new name: {spec.direction} is better."
    elif spec.direction and spec.direction != measure.direction:
        yield (
            f"It keeps its direction: {measure.direction} is better. To change that, run "
            f"`resultsdb measure {quote(measure.name)} --{spec.direction}-is-better`."
        )


def _follow_in_analyses(
    store: Store, study: Study, kind: str, before: Mapping[int, str], after: Mapping[int, str]
) -> Iterator[str]:
    options = {kind: "selects"}
    if kind != "measure":
        options[f"without_{kind}"] = "leaves out"
    for analysis in saved_analyses(store, study):
        changes: dict[str, Any] = {
            option: tuple(_followed(getattr(analysis.settings, option), before, after))
            for option in options
        }
        baseline = analysis.settings.baseline
        if kind == "learner" and baseline:
            now = {name_key(name): after[learner] for learner, name in before.items()}
            changes["baseline"] = now.get(name_key(baseline), baseline)
        settings = analysis.settings.changed(changes)
        if settings != analysis.settings:
            save_settings(store, study, analysis.name, settings)
            yield f"The analysis {analysis.name} follows the new name."
        for option, verb in options.items():
            had = _picked(getattr(analysis.settings, option), before)
            for gained in _picked(changes[option], after) - had:
                name = after[gained]
                yield f"The analysis {analysis.name} now {verb} {name} too, by its new name."


def _followed(
    patterns: Sequence[str], before: Mapping[int, str], after: Mapping[int, str]
) -> Iterator[str]:
    """Each pattern while it is of use, and by name whatever it no longer selects."""
    for pattern in patterns:
        had, has = _picked([pattern], before), _picked([pattern], after)
        if has or not had:
            yield pattern
        yield from (after[lost] for lost in sorted(had - has))


def _picked(patterns: Sequence[str], names: Mapping[int, str]) -> set[int]:
    picked = set(matching(patterns, list(names.values())))
    return {name_id for name_id, name in names.items() if name in picked}
