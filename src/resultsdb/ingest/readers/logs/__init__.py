"""The logs of evaluation harnesses, which spread one experiment over many files.

Only all of a tool's files together tell what its learners are called and whether their cases pair,
so they become one table. To add a tool, write a module like the others and list it in `_TOOLS`.
"""

import hashlib
import json
import os
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from resultsdb.errors import ResultsError, UnnamedLearnerError
from resultsdb.experiment.design import Part
from resultsdb.experiment.measures import MeasureSpec
from resultsdb.experiment.names import counted, name_key
from resultsdb.ingest.batch import Labels
from resultsdb.ingest.cells.columns import Column, DerivedColumn, NumberColumn
from resultsdb.ingest.cells.labels import concatenate, encode
from resultsdb.ingest.cells.table import Table
from resultsdb.ingest.files import PathPattern
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.readers.logs import aslib, inspect_ai, lm_eval, mteb, trec
from resultsdb.ingest.readers.logs.combine import combine
from resultsdb.ingest.readers.logs.log import Found, Log, open_log
from resultsdb.ingest.variants import ModelRun

_HEAD_BYTES = 4_096
_MOST_NOTES = 8
_UNREADABLE = (OSError, EOFError, zlib.error)
# What a file that starts like a tool's log, but holds something else, leads to.
_MISSHAPEN = (KeyError, IndexError, TypeError, AttributeError, ValueError, RecursionError)


@dataclass(frozen=True)
class Tool:
    name: str
    recognises: Callable[[Path, str], bool]
    """From a file's path and its first lines."""
    read: Callable[[Sequence[Path]], Found]
    companions: Collection[str] = ()
    """The names of the other files that it writes beside its logs, which hold no results."""


_TOOLS = (
    Tool("lm-evaluation-harness", lm_eval.is_lm_eval, lm_eval.read_lm_eval),
    Tool("Inspect", inspect_ai.is_inspect, inspect_ai.read_inspect, inspect_ai.COMPANIONS),
    Tool("MTEB", mteb.is_mteb, mteb.read_mteb, mteb.COMPANIONS),
    Tool("ASlib", aslib.is_aslib, aslib.read_aslib, aslib.COMPANIONS),
    Tool("trec_eval or ir_measures", trec.is_trec, trec.read_trec),
)


@dataclass
class LogTable(Table):
    """A row for each score, and what the tool states beside them."""

    tool: str = ""
    checksum: str = ""
    """Of the scores, since a log is mostly prompts, which are not read."""
    part: Part | None = None
    measures: dict[str, MeasureSpec] = field(default_factory=dict)
    tags: dict[str, dict[str, str]] = field(default_factory=dict)
    dataset_tags: dict[str, dict[str, str]] = field(default_factory=dict)
    runs: dict[tuple[str, str], ModelRun] = field(default_factory=dict)


def tool_of(path: Path) -> Tool | None:
    if not path.is_file():  # a pipe can be read only once
        return None
    try:
        with open_log(path) as stream:
            start = stream.read(_HEAD_BYTES)
        head = start.decode(json.detect_encoding(start), "replace")
        return next((tool for tool in _TOOLS if tool.recognises(path, head)), None)
    except _UNREADABLE:
        return None  # The reader of any other file says what is wrong with it.


def by_tool(
    paths: Iterable[Path], tool_of: Callable[[Path], Tool | None]
) -> tuple[dict[Tool, list[Path]], set[Path]]:
    """Each tool's logs, and every path that is one of them or belongs beside them."""
    logs: dict[Tool, list[Path]] = defaultdict(list)
    every = list(dict.fromkeys(paths))
    for path in every:
        if tool := tool_of(path):
            logs[tool].append(path)
    taken = {path for own in logs.values() for path in own}
    for tool, own in logs.items():
        folders = {path.parent for path in own}
        taken.update(p for p in every if p.name in tool.companions and p.parent in folders)
    return logs, taken


def read_logs(tool: Tool, paths: Sequence[Path], options: ReadOptions) -> LogTable:
    name = str(paths[0]) if len(paths) == 1 else _folder(paths)
    try:
        found = tool.read(paths)
    except (*_MISSHAPEN, EOFError, zlib.error) as error:
        raise ResultsError(
            f"{name} looks like the output of {tool.name}, but is damaged or of a version that "
            f"cannot be read ({type(error).__name__}: {error})."
        ) from None
    logs = _as_the_user_says(found.logs, options)
    combined = combine(logs)
    if not (series := combined.series):
        raise ResultsError(" ".join([f"{name}: there are no scores.", *found.notes[:1]]))
    sizes = [len(each.values) for each in series]
    ends = np.cumsum(sizes)
    keys = {}
    for role in "learner", "dataset", "measure":
        names = encode(getattr(each, role) for each in series)
        keys[role] = Labels(names.names, np.repeat(names.codes, sizes))
    keys["case"] = concatenate([each.case for each in series])
    values = np.concatenate([each.values for each in series])
    digest = hashlib.sha256(values.data)
    for labels in keys.values():
        digest.update(ascii(labels.names).encode() + labels.codes.tobytes())
    columns: list[Column] = [DerivedColumn(role, keys[role], is_own=True) for role in keys]
    specs = [item for log in logs for item in log.specs.items()]
    files = [each.path for each in series]
    notes = list(dict.fromkeys([*found.notes, *combined.notes]))
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"and {counted(len(notes) - _MOST_NOTES, 'more note')} like these"]
    return LogTable(
        name,
        [*columns, NumberColumn("value", values)],
        len(values),
        lambda row: f"a score of {files[int(np.searchsorted(ends, row, side='right'))].name}",
        notes,
        tool=f"{tool.name}, {counted(len(paths), 'file')}" if len(paths) > 1 else tool.name,
        checksum=digest.hexdigest(),
        part=logs[0].part,
        measures={name_key(name): spec for name, spec in sorted(specs, key=_is_directed)},
        tags=combined.tags,
        dataset_tags=combined.dataset_tags,
        runs=combined.runs,
    )


def _is_directed(named: tuple[str, MeasureSpec]) -> bool:
    """One log may tell a measure's direction where another, which has no scores, cannot."""
    return bool(named[1].direction)


def _folder(paths: Sequence[Path]) -> str:
    are_relative = not any(path.is_absolute() for path in paths)
    return os.path.commonpath([path if are_relative else path.absolute() for path in paths]) or "."


def _as_the_user_says(logs: list[Log], options: ReadOptions) -> list[Log]:
    """`--as-learner`, `--as-dataset` and `--path-pattern` outrank the names in the logs."""
    for role, attribute in ("learner", "model"), ("dataset", "dataset"):
        count = len({getattr(log, attribute) for log in logs})
        if getattr(options, f"as_{role}") and count > 1:
            raise ResultsError(
                f"--as-{role} names one {role}, but these logs have {count}. Read them one at a "
                f"time, or pass a --path-pattern with {{{role}}}."
            )
    pattern = PathPattern(options.path_pattern) if options.path_pattern else None
    named = []
    for log in logs:
        said = dict(pattern.names(log.path)) if pattern else {}
        own = said.pop("learner", None) or options.as_learner
        model = own or log.model
        dataset = said.pop("dataset", None) or options.as_dataset or log.dataset
        if not (model and dataset):
            raise (ResultsError if model else UnnamedLearnerError)(
                f"{log.path} is a harness's log, but does not say its model and task. Give it back "
                "its name and folder, pass --as-learner and --as-dataset, or say what its path "
                "means, as in --path-pattern '{learner}/{dataset}.jsonl'."
            )
        # Two models under one name must not pass for a run and its rerun.
        was = {"model": log.model} if model != log.model and log.time else {}
        log = replace(log, model=model, dataset=dataset, is_named_by_user=bool(own))
        named.append(replace(log, settings=log.settings | said | was))
    return named
