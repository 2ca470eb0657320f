"""The verb `gate`, whose two versions may be stored or in files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from resultsdb.analysis.two_learners import gate as gating
from resultsdb.api.question import plain_errors, read
from resultsdb.api.target import Target
from resultsdb.errors import ResultsError
from resultsdb.experiment.names import clean_name, listed, name_key
from resultsdb.ingest import read as reading
from resultsdb.ingest.batch import Batch, Labels
from resultsdb.ingest.load.load import load
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.readers.scratch import Scratch
from resultsdb.manage.export import Export
from resultsdb.ranking.question import Question
from resultsdb.ranking.selection import named
from resultsdb.ranking.settings import Settings
from resultsdb.report.formats.render import with_notes_in_markdown
from resultsdb.store import catalogue, tables
from resultsdb.store.location import in_memory
from resultsdb.store.schema import open_store
from resultsdb.tabular.rows import Rows


def gate(target: Target, new: Any, old: Any, /, *, margin: float, **options: Any) -> Rows:
    if _is_file(new) or _is_file(old):
        with plain_errors(), _in_memory(target, new, old, options) as (question, names):
            return with_notes_in_markdown(gating.gate(question, names, margin))
    with read(target, options) as question:
        return with_notes_in_markdown(gating.gate(question, (str(new), str(old)), margin))


def _is_file(version: Any) -> bool:
    """A folder needs a slash, since one is often named after a stored learner."""
    if not isinstance(version, str):
        return not isinstance(version, int | float)
    return version == "-" or os.path.isfile(version) or (os.path.isdir(version) and "/" in version)


@contextmanager
def _in_memory(
    target: Target, new: Any, old: Any, options: dict[str, Any]
) -> Iterator[tuple[Question, tuple[str, str]]]:
    """A study of the two versions alone, so that the database is at most read."""
    how = ReadOptions(**{name: options[name] for name in options.keys() & ReadOptions.parameters})
    chosen = {name: options[name] for name in options.keys() & {"analysis", *Settings.parameters}}
    settings, batches = None, []
    names = _name(new, "new"), _name(old, "old")
    if name_key(names[0]) == name_key(names[1]):
        raise ResultsError(f"Name two different versions, not {names[0]} twice.")
    versions = list(zip((new, old), names, strict=True))
    files = [(version, name) for version, name in versions if _is_file(version)]
    # First, so that what the study says of its measures and designs holds.
    for name in (name for version, name in versions if not _is_file(version)):
        with read(target, chosen) as stored:
            batches.append(_called(name, _from_store(target, stored, name)))
            settings = stored.settings
    batches += [_from_file(target, file, name, how) for file, name in files]
    datasets = [_names(batch, "dataset") for batch in batches]
    if len(datasets[0]) == len(datasets[1]) == 1 and datasets[0].keys() != datasets[1].keys():
        # A file that names no dataset is taken as one of its own name, which `new.csv` is not.
        stems = {name_key(Path(name).stem) for _, name in files}
        given = [name for each in datasets for key, name in each.items() if key not in stems]
        if len(given) < 2:
            how = how.changed({"as_dataset": given[0] if given else "results"})
            for i, (file, name) in enumerate(files, start=2 - len(files)):
                if datasets[i].keys() <= stems:
                    batches[i] = _from_file(target, file, name, how)
    with open_store(in_memory(), "create") as store:
        study = catalogue.ensure_study(store, None)
        for i, batch in enumerate(batches):
            load(
                store,
                study,
                batch,
                how if i >= 2 - len(files) else ReadOptions(),
                "add",
                target.progress,
            )
        yield Question(store, study, settings or Settings().changed(chosen)), names


def _name(version: Any, otherwise: str) -> str:
    has_name = isinstance(version, str | int | float | os.PathLike) and version != "-"
    return clean_name(str(version)) if has_name else otherwise


def _from_file(target: Target, file: Any, name: str, how: ReadOptions) -> Batch:
    """A file of one version has no need to name its learner."""
    try:
        return _called(name, reading.read([file], how, target.progress))
    except ResultsError as error:
        if "--as-learner" not in str(error) or (isinstance(file, str) and file == "-"):
            raise
    return _called(name, reading.read([file], how.changed({"as_learner": name}), target.progress))


def _from_store(target: Target, question: Question, name: str) -> Batch:
    """By way of an export, which carries predictions, designs and directions alike."""
    store, study = question.store, question.study
    learner_id = named(catalogue.names(store, tables.learners, study), name, "learner")
    with Scratch() as scratch:
        export, path = Export(scratch, str), scratch.new_file().with_suffix(".parquet")
        export.take(store, study, target.progress, learner_id)
        export.write(path, "format parquet")
        return reading.read([path], ReadOptions(), target.progress)


def _parts(batch: Batch) -> dict[str, Any]:
    parts = {key: getattr(batch, key) for key in ("scores", "predictions", "class_predictions")}
    return {key: part for key, part in parts.items() if part}


def _names(batch: Batch, role: str) -> dict[str, str]:
    """By key."""
    every = (name for part in _parts(batch).values() for name in getattr(part, role).names)
    return {name_key(name): name for name in every}


def _called(name: str, batch: Batch) -> Batch:
    """Two versions often have one learner's name."""
    parts, learners = _parts(batch), _names(batch, "learner")
    if len(learners) != 1:
        raise ResultsError(
            f"A version is one learner, and {name} has {listed(learners.values()) or 'none'}. "
            "Keep one with --where COLUMN=VALUE, or ingest the file and name its learners."
        )
    renamed = {key: replace(p, learner=Labels([name], p.learner.codes)) for key, p in parts.items()}
    return replace(batch, tags={}, info=None, **renamed)
