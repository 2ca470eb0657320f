"""The logs of evaluation harnesses, which spread one experiment over many files.

Only all of a tool's files together tell what its learners are called and whether their cases pair,
so they become one table.
"""

import hashlib
import os
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from resultsdb.errors import ResultsError, UnnamedLearnerError
from resultsdb.experiment.credentials import masked
from resultsdb.experiment.names import counted, name_key
from resultsdb.ingest.batch import Labels
from resultsdb.ingest.infer import keys, steps
from resultsdb.ingest.infer.plan import Plan
from resultsdb.ingest.labels import concatenate, encode
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.read.categoricals import from_labels
from resultsdb.ingest.read.patterns import PathPattern
from resultsdb.ingest.read.table import Table
from resultsdb.ingest.tools.combine import Series, combine
from resultsdb.ingest.tools.log import Log, grouped
from resultsdb.ingest.tools.log_files import read_text
from resultsdb.ingest.tools.tasks import definitions, name_opposites
from resultsdb.ingest.variants import ModelRun, learner_names, variant_tags

_HEAD_LETTERS = 4_096
_MOST_NOTES = 8
_UNREADABLE = (EOFError, zlib.error)
# What a file that starts like a tool's log, but holds something else, leads to.
_MISSHAPEN = (LookupError, TypeError, AttributeError, ValueError, OverflowError, RecursionError)


@dataclass(frozen=True)
class LogFormat:
    name: str
    recognises: Callable[[Path, str], bool]
    """From a file's path and its first lines."""
    read: Callable[[Sequence[Path], list[str]], list[Log]]
    """From all of its files in a call. It adds to the notes."""
    companions: Collection[str] = ()
    """The names of the other files that it writes beside its logs, which hold no results."""


class Logs(NamedTuple):
    """All the logs of one tool, as a table with a row for each score."""

    plan: Plan
    checksum: str
    """Of the scores, since a log is mostly prompts, which are not read."""
    runs: dict[tuple[str, str], ModelRun]


def format_of(path: Path, formats: Sequence[LogFormat]) -> LogFormat | None:
    if not path.is_file():  # a pipe can be read only once
        return None
    try:
        head = read_text(path, _HEAD_LETTERS)
        return next((tool for tool in formats if tool.recognises(path, head)), None)
    except (OSError, *_UNREADABLE):
        return None  # The reader of any other file says what is wrong with it.


def by_tool(
    paths: Iterable[Path], tool_of: Callable[[Path], LogFormat | None]
) -> tuple[dict[LogFormat, list[Path]], set[Path]]:
    """Each tool's logs, and every path that is one of them or belongs beside them."""
    every = list(dict.fromkeys(paths))
    logs = {tool: files for tool, files in grouped(every, tool_of).items() if tool}
    taken = {path for files in logs.values() for path in files}
    for tool, files in logs.items():
        folders = {path.parent for path in files}
        taken.update(p for p in every if p.name in tool.companions and p.parent in folders)
    return logs, taken


def read_logs(tool: LogFormat, paths: Sequence[Path], options: ReadOptions) -> Logs:
    name = str(paths[0]) if len(paths) == 1 else _folder(paths)
    try:
        return _read(tool, paths, name, options)
    except (*_MISSHAPEN, *_UNREADABLE) as error:
        raise ResultsError(
            f"{name} looks like the output of {tool.name}, but is damaged or of a version that "
            f"cannot be read ({type(error).__name__}: {error})."
        ) from None


def _read(tool: LogFormat, paths: Sequence[Path], name: str, options: ReadOptions) -> Logs:
    notes: list[str] = []
    logs = tool.read(paths, notes)
    _name_as_the_user_says(logs, options)
    defined = definitions(logs, options.unlike_tasks)
    name_opposites(logs)
    for log, learner in zip(logs, learner_names(list(map(_run, logs))), strict=True):
        log.learner = learner
    if not (series := list(combine(logs, notes, options.trust_scales))):
        raise ResultsError(" ".join([f"{name}: there are no scores.", *notes[:1]]))
    notes = list(dict.fromkeys(notes))
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"and {counted(len(notes) - _MOST_NOTES, 'more note')} like these"]
    table, checksum = _table(name, series, notes)
    # One log may tell a measure's direction where another, which has no scores, cannot.
    specs = [item for log in logs for item in log.specs.items()]
    specs.sort(key=lambda item: bool(item[1].direction))
    measures = {name_key(measure): spec for measure, spec in specs}
    plan = _tagged(Plan(table, options, measures=measures, definitions=defined), logs)
    plan = keys.stated(steps.chosen_rows(plan), {}).designing(bare=logs[0].part)
    layout = f"{tool.name}, {counted(len(paths), 'file')}" if len(paths) > 1 else tool.name
    if not plan.reads_nothing:
        roles = {role: role for role in ("learner", "dataset", "case", "measure")}
        plan = steps.wanted_measures(plan.tool(layout, score="value", **roles))
    return Logs(plan.having(layout=layout), checksum, dict(_whole_runs(logs)))


def _run(log: Log) -> ModelRun:
    return ModelRun(log.model, (log.dataset, log.subtask), log.settings)


def _whole_runs(logs: list[Log]) -> Iterator[tuple[tuple[str, str], ModelRun]]:
    """By learner and dataset, those that may be renamed beside the stored variants of a model."""
    for key, (log, *others) in grouped(logs, lambda log: (log.learner, log.dataset)).items():
        if (log.settings or log.time) and not log.is_named_by_user:
            stated = sorted({item for part in (log, *others) for item in part.settings.items()})
            by_name = grouped(stated, lambda item: item[0])
            settings = {name: "/".join(value for _, value in by_name[name]) for name in by_name}
            yield key, ModelRun(log.model, name_key(log.dataset), settings)


def _tagged(plan: Plan, logs: list[Log]) -> Plan:
    by_learner = grouped(logs, lambda log: log.learner)
    tags = {name: variant_tags(name, list(map(_run, own))) for name, own in by_learner.items()}
    dataset_tags: dict[str, dict[str, str]] = {}
    for log in logs:
        dataset_tags.setdefault(log.dataset, {}).update(log.dataset_tags)
    return plan.having(tags=tags, dataset_tags=dataset_tags)


def _table(name: str, series: list[Series], notes: list[str]) -> tuple[Table, str]:
    """In place of a line, each row has the name of its file."""
    sizes = [len(one.values) for one in series]

    def repeated(names: Iterable[str]) -> Labels:
        once = encode(names)
        return Labels(once.names, np.repeat(once.codes, sizes))

    columns = {
        "learner": repeated(one.log.learner for one in series),
        "dataset": repeated(one.log.dataset for one in series),
        "measure": repeated(one.measure for one in series),
        "case": concatenate([one.case for one in series]),
    }
    values = np.concatenate([one.values for one in series])
    digest = hashlib.sha256(values.data)
    for labels in columns.values():
        digest.update(ascii(labels.names).encode() + labels.codes.tobytes())
    index = pd.CategoricalIndex(from_labels(repeated(one.log.path.name for one in series)))
    arrays = dict(enumerate([*map(from_labels, columns.values()), values]))
    cells = pd.DataFrame(arrays, index, copy=False)
    table = Table(name, [*columns, "value"], cells, "a score of", notes)
    return table.described(), digest.hexdigest()


def _folder(paths: Sequence[Path]) -> str:
    are_relative = not any(path.is_absolute() for path in paths)
    return os.path.commonpath([path if are_relative else path.absolute() for path in paths]) or "."


def _name_as_the_user_says(logs: list[Log], options: ReadOptions) -> None:
    """`--as-learner`, `--as-dataset` and `--path-pattern` outrank the names in the logs."""
    for role, attribute in ("learner", "model"), ("dataset", "dataset"):
        count = len({getattr(log, attribute) for log in logs})
        if getattr(options, f"as_{role}") and count > 1:
            raise ResultsError(
                f"--as-{role} names one {role}, but these logs have {count}. Read them one at a "
                f"time, or pass a --path-pattern with {{{role}}}."
            )
    pattern = PathPattern(options.path_pattern) if options.path_pattern else None
    for log in logs:
        log.model = masked(log.model, "model_id")
        said = dict(pattern.names(log.path)) if pattern else {}
        learner = said.pop("learner", None) or options.as_learner
        model = learner or log.model
        dataset = said.pop("dataset", None) or options.as_dataset or log.dataset
        if not (model and dataset):
            raise (ResultsError if model else UnnamedLearnerError)(
                f"{log.path} is a harness's log, but does not say its model and task. Give it back "
                "its name and folder, pass --as-learner and --as-dataset, or say what its path "
                "means, as in --path-pattern '{learner}/{dataset}.jsonl'."
            )
        if model != log.model and log.time:  # or two models might pass for a run and its rerun
            said["model"] = log.model
        log.model, log.dataset, log.is_named_by_user = model, dataset, bool(learner)
        log.settings = log.settings | said
