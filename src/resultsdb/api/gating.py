"""The verb `gate`, whose two versions may be stored or in files."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from resultsdb.analysis.two_learners import gate as gating
from resultsdb.api.question import ask, plain_errors
from resultsdb.api.target import Target
from resultsdb.errors import ResultsError, UnnamedLearnerError
from resultsdb.experiment.names import clean_name, listed, name_key
from resultsdb.ingest.batch import Batch, Labels
from resultsdb.ingest.load.load import load
from resultsdb.ingest.options import ReadOptions
from resultsdb.ranking.question import Question
from resultsdb.ranking.selection import named
from resultsdb.ranking.settings import Settings
from resultsdb.report.formats.render import with_notes_in_markdown
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study
from resultsdb.store.copying import copy_learner
from resultsdb.store.location import in_memory
from resultsdb.store.schema import open_store
from resultsdb.tabular.rows import Rows


def gate(
    target: Target, new: Any, old: Any, /, *, margin: float, prove: bool, **options: Any
) -> Rows:
    with plain_errors(), _versions(target, new, old, options) as (question, names):
        rows = gating.gate(question, names, margin, prove)
    return with_notes_in_markdown(question.answered(rows))


def _is_file(version: Any) -> bool:
    """A folder needs a slash, since one is often named after a stored learner."""
    if not isinstance(version, str):
        return not isinstance(version, int | float)
    return version == "-" or os.path.isfile(version) or (os.path.isdir(version) and "/" in version)


@contextmanager
def _versions(
    target: Target, new: Any, old: Any, options: dict[str, Any]
) -> Iterator[tuple[Question, tuple[str, str]]]:
    """A file joins the other version in a study of their own, so the database is at most read."""
    if not (_is_file(new) or _is_file(old)):
        with ask(target, options, refresh=False) as question:
            yield question, (str(new), str(old))
        return
    names = _name(new, "new"), _name(old, "old")
    if name_key(names[0]) == name_key(names[1]):
        raise ResultsError(f"Name two different versions, not {names[0]} twice.")
    versions = dict(zip(names, (new, old), strict=True))
    files = {name: version for name, version in versions.items() if _is_file(version)}
    stored_names = [name for name in names if name not in files]
    how = ReadOptions.among(options)
    with open_store(in_memory(), "create") as store:
        if stored_names:
            study, settings = _copy_stored(target, stored_names[0], options, store)
        else:
            study, settings = catalogue.ensure_study(store, None), Settings.among(options)
        datasets = catalogue.names(store, tables.datasets, study).values()
        for batch in _read_files(target, files, how, datasets):
            load(store, study, batch, how, "add", target.progress)
        yield Question(store, study, settings, target.progress), names


def _copy_stored(
    target: Target, name: str, options: dict[str, Any], store: Store
) -> tuple[Study, Settings]:
    """Bring a stored learner into `store`, with what its study says of measures and designs."""
    asked = {key: options[key] for key in options.keys() & {"analysis", *Settings.parameters}}
    with ask(target, asked, refresh=False) as stored:
        learners = catalogue.names(stored.store, tables.learners, stored.study)
        copy_learner(stored.store, store, stored.study, named(learners, name, "learner"))
        return stored.study, stored.settings


def _read_files(
    target: Target, files: dict[str, Any], how: ReadOptions, stored_datasets: Collection[str]
) -> list[Batch]:
    """A file that names no dataset is taken as one of its own name, which `new.csv` is not. So
    where each version has one dataset, such a file gets that of the other version."""
    batches = {name: _from_file(target, file, name, how) for name, file in files.items()}
    datasets = [name for batch in batches.values() for name in _names(batch, "dataset").values()]
    datasets += stored_datasets
    stems = {name_key(Path(name).stem) for name in files}
    stated = [name for name in datasets if name_key(name) not in stems]
    if len(datasets) == len(set(map(name_key, datasets))) == 2 and len(stated) < 2:
        how = how.changed({"as_dataset": stated[0] if stated else "results"})
        for name, file in files.items():
            if _names(batches[name], "dataset").keys() <= stems:
                batches[name] = _from_file(target, file, name, how)
    return list(batches.values())


def _name(version: Any, otherwise: str) -> str:
    has_name = isinstance(version, str | int | float | os.PathLike) and version != "-"
    return clean_name(str(version)) if has_name else otherwise


def _from_file(target: Target, file: Any, name: str, how: ReadOptions) -> Batch:
    """A file of one version has no need to name its learner."""
    from resultsdb.ingest.pipeline import read as read_files  # with pandas

    try:
        return _called(name, read_files([file], how, target.progress))
    except UnnamedLearnerError:
        if isinstance(file, str) and file == "-":
            raise  # standard input cannot be read again
    return _called(name, read_files([file], how.changed({"as_learner": name}), target.progress))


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
