"""Inspect's logs: `.eval`, which is a zip of JSON files, and plain JSON."""

import json
import math
import re
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import MeasureSpec, describe, word_set
from resultsdb.experiment.names import counted, listed
from resultsdb.ingest.tools.json_stream import JsonStream
from resultsdb.ingest.tools.log import (
    CaseScores,
    Found,
    Log,
    as_text,
    is_number,
    not_json,
    open_log,
    settings_of,
)

_START = re.compile(r'^\s*\{[^{}]*"eval"\s*:\s*\{\s*"(\w+_id|task|created|config)"')
COMPANIONS = word_set("logs.json listing.json eval-set.json")
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_SCORERS = word_set(
    "match includes pattern answer choice exact f1 math model_graded_qa model_graded_fact"
)
_OPERATIONAL = word_set("max_connections max_retries timeout attempt_timeout cache_prompt batch")
_INPUT_LETTERS = 500  # a log's summaries keep only the start of an input


def is_inspect(path: Path, head: str) -> bool:
    if head.startswith("PK"):
        return path.suffix == ".eval"
    return bool(_START.match(head)) and '"created"' in head


def read_inspect(paths: Sequence[Path]) -> Found:
    found, arguments = Found(), []
    for path in paths:
        contents = _Contents()
        try:
            (_read_zip if _is_zip(path) else _read_json)(path, contents)
        except json.JSONDecodeError as error:
            raise not_json(str(path), error) from None
        if (status := contents.header.get("status", "started")) in ("started", "cancelled"):
            found.notes.append(f"skipped a log that is {status}, not finished: {path.name}")
            continue
        found.logs.append(contents.log(path, found.notes))
        arguments.append(settings_of(contents.header["eval"].get("task_args") or {}))
    _place_task_arguments(found.logs, arguments)
    return found


def _place_task_arguments(logs: list[Log], arguments: list[dict[str, str]]) -> None:
    """They are settings of the learner, unless they choose other samples: then of the dataset."""
    by_task = defaultdict(list)
    for log, own in zip(logs, arguments, strict=True):
        by_task[log.dataset].append((log, own))
    for task, members in by_task.items():
        keys = sorted({key for _, own in members for key in own})
        differing = [key for key in keys if len({own.get(key) for _, own in members}) > 1]
        fullest = max((log.documents for log, _ in members), key=len)
        are_alike = all(log.documents.items() <= fullest.items() for log, _ in members)
        for log, own in members:
            if are_alike:
                log.settings |= own
            elif said := ", ".join(f"{key}={own[key]}" for key in differing if key in own):
                log.dataset = f"{task} ({said})"


@dataclass
class _Contents:
    """All of a log that matters: no prompt, output or transcript."""

    header: dict[str, Any] = field(default_factory=dict)
    samples: dict[tuple[str, str], dict[str, float]] = field(default_factory=dict)
    """The scores of each id and epoch; none if it ended in an error."""
    reduced: dict[str, dict[str, float]] = field(default_factory=lambda: defaultdict(dict))
    """By measure and id, where epochs were combined by something other than their mean."""
    graded: set[str] = field(default_factory=set)
    documents: dict[str, str] = field(default_factory=dict)

    def add_samples(self, stream: JsonStream) -> None:
        for _ in stream.items():
            sample = stream.value()
            scores = self.samples[str(sample["id"]), str(sample["epoch"])] = {}
            self.documents[str(sample["id"])] = _digest(sample.get("input"))
            for scorer, score in (
                {} if sample.get("error") else sample.get("scores") or {}
            ).items():
                for measure, value in _values(scorer, score.get("value")):
                    scores[measure] = _number(value)
                    if isinstance(value, str) and value in _GRADES:
                        self.graded.add(measure)

    def add_reductions(self, stream: JsonStream) -> None:
        for _ in stream.items():
            about, values = {}, []
            for key in stream.keys():  # noqa: SIM118
                if key != "samples":
                    about[key] = stream.value()
                    continue
                for _ in stream.items():
                    score = stream.value()
                    values.append((str(score["sample_id"]), score.get("value")))
            if (reducer := about.get("reducer") or "mean") != "mean":
                for sample, given in values:
                    for measure, value in _values(about["scorer"], given):
                        self.reduced[f"{measure},{reducer}"][sample] = _number(value)

    def log(self, path: Path, notes: list[str]) -> Log:
        about = self.header["eval"]
        config, plan = about.get("config") or {}, self.header.get("plan") or {}
        generation = (plan.get("config") or {}) | (about.get("model_generate_config") or {})
        settings = settings_of(
            (about.get("model_args") or {})
            | {key: value for key, value in generation.items() if key not in _OPERATIONAL}
            | {"solver": about.get("solver")}
            | (about.get("solver_args") or {})
            | {key: value for key, value in config.items() if key.endswith("_limit")}
        )
        log = Log(path, about["model"], about["task"], settings=settings, time=about["created"])
        log.is_complete = self.header["status"] == "success"
        log.documents, log.limit = self.documents, str(config.get("limit") or "")
        log.size = len(self.documents) or (about.get("dataset") or {}).get("samples") or 1
        log.dataset_tags = settings_of(about.get("task_attribs") or {})
        are_accuracies = self._add_totals(log) | self.graded
        # A sample that a broken run never reached has failed too.
        planned = [] if log.is_complete else (about.get("dataset") or {}).get("sample_ids") or []
        epochs = range(1, (config.get("epochs") or 1) + 1)
        keys = dict.fromkeys([*self.samples, *((str(i), str(e)) for i in planned for e in epochs)])
        ids, repeats = [key[0] for key in keys], [key[1] for key in keys]
        scored = dict.fromkeys(name for scores in self.samples.values() for name in scores)
        # Where every sample ended in an error, only the task says what was to be scored.
        meant = [each["name"] for each in about.get("scorers") or [] if keys]
        for measure in scored or meant:
            values = [self.samples.get(key, {}).get(measure, math.nan) for key in keys]
            log.cases[measure] = CaseScores(ids, np.array(values), repeats)
        for measure, by_id in self.reduced.items():
            values = [by_id.get(sample, math.nan) for sample in self.documents]
            log.cases[measure] = CaseScores(list(self.documents), np.array(values))
        for measure in [*log.totals, *log.cases]:
            scorer = measure.partition(",")[0]
            spec = describe(scorer.rpartition("/")[2])
            is_right = scorer in are_accuracies or scorer in _SCORERS
            log.specs[measure] = MeasureSpec("higher") if is_right and not spec.direction else spec
        if not log.cases:
            return log
        means = {measure: float(np.mean(cases.values)) for measure, cases in log.cases.items()}
        notes += _unlike_inspects(log, means)
        return replace(log, totals=means)

    def _add_totals(self, log: Log) -> set[str]:
        """Returns the measures that Inspect calls accuracies."""
        accuracies = set()
        for score in (self.header.get("results") or {}).get("scores") or []:
            name, scorer, metrics = score["name"], score["scorer"], score.get("metrics") or {}
            measure = name if name == scorer else f"{scorer}/{name}"
            if "accuracy" in metrics:
                accuracies.add(measure)
            total = (metrics.get("accuracy") or metrics.get("mean") or {}).get("value")
            if is_number(total):
                reducer = score.get("reducer") or "mean"
                log.totals[f"{measure},{reducer}".removesuffix(",mean")] = float(total)
        return accuracies


def _unlike_inspects(log: Log, means: dict[str, float]) -> Iterator[str]:
    """Where a mean here will not be the figure that the log states, what that is and why."""
    differing = [
        measure
        for measure, total in log.totals.items()
        if not math.isclose(total, means.get(measure, total), rel_tol=1e-6, abs_tol=1e-9)
    ]
    if not differing:
        return
    figures = listed([f"{measure} {log.totals[measure]:.4g}" for measure in differing], most=3)
    failed = max(int(np.isnan(log.cases[measure].values).sum()) for measure in differing)
    cause = (
        f"it leaves out {counted(failed, 'sample')} with an error or no score, and here such a "
        "sample fails and takes the worst score of any sample"
        if failed
        else "its metric is not the plain mean of the samples' values"
    )
    yield f"the means of {log.model} on {log.dataset} are not Inspect's ({figures}): {cause}"


def _is_zip(path: Path) -> bool:
    with open_log(path) as stream:
        return stream.read(2) == b"PK"


def _read_json(path: Path, contents: _Contents) -> None:
    with open_log(path) as file:
        stream = JsonStream(as_text(file))
        for key in stream.keys():  # noqa: SIM118
            if key == "samples":
                contents.add_samples(stream)
            elif key == "reductions":
                contents.add_reductions(stream)
            else:
                contents.header[key] = stream.value()


def _read_zip(path: Path, contents: _Contents) -> None:
    if sys.version_info >= (3, 14):
        import zipfile

        from compression.zstd import ZstdError
    else:
        from backports.zstd import ZstdError, zipfile

    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            for name, add in (
                ("header.json", lambda stream: contents.header.update(stream.value())),
                ("summaries.json", contents.add_samples),
                ("reductions.json", contents.add_reductions),
            ):
                if name in names:
                    with archive.open(name) as member:
                        add(JsonStream(as_text(member)))
    except (zipfile.BadZipFile, ZstdError, zlib.error, EOFError) as error:
        raise ResultsError(f"{path} is a damaged log ({error}). Copy it again.") from None


def _values(scorer: str, value: object) -> Iterator[tuple[str, object]]:
    """A scorer gives one value, or one for each of its keys. A list is no score."""
    if isinstance(value, dict):
        yield from ((f"{scorer}/{key}", inner) for key, inner in value.items())
    elif not isinstance(value, list):
        yield scorer, value


def _number(value: object) -> float:
    """As Inspect's `value_to_float`. What it leaves unscored has failed."""
    if not isinstance(value, str):
        return float(value) if is_number(value) else math.nan
    with suppress(ValueError):
        return float(value)
    return _GRADES.get(value, float(value.lower() in ("yes", "true")))


def _digest(given: Any) -> str:
    """Of a text, or of the last of several messages."""
    if isinstance(given, list) and given:
        given = given[-1].get("content")
    if isinstance(given, list):
        given = next((part.get("text") for part in given if part.get("type") == "text"), None)
    text = str(given)[:_INPUT_LETTERS]
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"
