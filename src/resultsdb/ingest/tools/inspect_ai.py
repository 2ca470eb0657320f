"""Inspect's logs: `.eval`, which is a zip of JSON files, and plain JSON."""

import math
import re
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import MeasureSpec, describe, word_set
from resultsdb.ingest.tools.log import CaseScores, Log, grouped, is_figure, settings_of
from resultsdb.ingest.tools.log_files import JsonStream, as_text, open_log, read_text

_START = re.compile(r'\s*\{[^{}]*"(eval|plan|results|stats|samples|reductions)"\s*:\s*[\[{]')
COMPANIONS = word_set("logs.json listing.json eval-set.json")
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_SCORERS = word_set(
    "match includes pattern answer choice exact f1 math model_graded_qa model_graded_fact"
)
# Inspect leaves these out of its own `task_identifier`. The second kind only choose the samples, or
# say how they are run and logged.
_TRANSPORT = word_set("""
    max_retries max_transient_retries timeout attempt_timeout stream_idle_timeout max_connections
    adaptive_connections batch cache cache_prompt
""")
_OPERATIONAL = re.compile(
    r"limit|(sample|epochs|log|sandbox)_\w+|epochs|(fail|retry)_on_error|continue_on_fail"
    r"|max_(?!messages)\w+|score_display|notification|acp_server"
)
_MEDIUM = re.compile(r"\(\w+\)")  # what a log's summaries put for an image or a sound
_INPUT_LETTERS = 500  # a log's summaries keep only the start of an input


def is_inspect(path: Path, head: str) -> bool:
    if head.startswith("PK"):
        return path.suffix == ".eval"
    if not _START.match(head):
        return False
    with suppress(ResultsError, RecursionError), as_text(open_log(path)) as text:
        stream = JsonStream(text, path)
        members = ((key, stream.value()) for key in stream.keys())  # noqa: SIM118
        about = next((value for key, value in members if key == "eval"), None)
        return isinstance(about, dict) and {"task", "model", "created"} <= about.keys()
    return False


def read_inspect(paths: Sequence[Path], notes: list[str]) -> list[Log]:
    arguments: dict[Log, dict[str, str]] = {}
    for path in paths:
        contents = _Contents()
        if read_text(path, 2) == "PK":
            _read_zip(path, contents)
        else:
            with as_text(open_log(path)) as text:
                contents.add(JsonStream(text, path))
        if (status := contents.header.get("status", "started")) in ("started", "cancelled"):
            notes.append(f"skipped a log that is {status}, not finished: {path.name}")
        else:
            given = contents.header["eval"].get("task_args") or {}
            arguments[contents.log(path)] = settings_of(given)
    _place_task_arguments(arguments)
    return list(arguments)


def _place_task_arguments(arguments: dict[Log, dict[str, str]]) -> None:
    """They are settings of the learner, unless they choose other samples: then of the dataset."""
    for task, members in grouped(arguments.items(), lambda item: item[0].dataset).items():
        shared = set.intersection(*(set(given.items()) for _, given in members))
        # By the arguments, since a run may come in several ranges.
        samples = defaultdict[object, set[tuple[str, str]]](set)
        for log, given in members:
            samples[frozenset(given.items())].update(log.documents.items())
        are_alike = set().union(*samples.values()) in samples.values()
        for log, given in members:
            if are_alike:
                log.settings |= given
            elif said := ", ".join(map("=".join, sorted(given.items() - shared))):
                log.dataset = f"{task} ({said})"


@dataclass
class _Contents:
    """All of a log that matters: no prompt, output or transcript."""

    header: dict[str, Any] = field(default_factory=dict)
    samples: dict[tuple[str, str], dict[str, float]] = field(default_factory=dict)
    """The scores of each id and epoch, which it may have even if it ended in an error."""
    reduced: dict[str, dict[str, float]] = field(default_factory=lambda: defaultdict(dict))
    """By measure and id, where epochs were combined by something other than their mean."""
    graded: set[str] = field(default_factory=set)
    documents: dict[str, str] = field(default_factory=dict)

    def add(self, stream: JsonStream) -> None:
        for key in stream.keys():  # noqa: SIM118
            if key == "samples":
                self.add_samples(stream)
            elif key == "reductions":
                self.add_reductions(stream)
            else:
                self.header[key] = stream.value()

    def add_samples(self, stream: JsonStream) -> None:
        for _ in stream.items():
            sample = stream.value()
            scores = self.samples[str(sample["id"]), str(sample["epoch"])] = {}
            self.documents[str(sample["id"])] = _digest(sample.get("input"))
            for scorer, score in (sample.get("scores") or {}).items():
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

    def log(self, path: Path) -> Log:
        about = self.header["eval"]
        log = Log(path, about["model"], about["task"], time=about["created"])
        log.settings = _settings(about, self.header.get("plan") or {})
        log.definition = settings_of({"version": about.get("task_version")})
        log.is_complete, log.documents = self.header["status"] == "success", self.documents
        log.size = len(self.documents) or (about.get("dataset") or {}).get("samples") or 1
        log.dataset_tags = settings_of(about.get("task_attribs") or {})
        are_accuracies = self._add_totals(log) | self.graded
        # A sample that a broken run never reached has failed too.
        planned = [] if log.is_complete else (about.get("dataset") or {}).get("sample_ids") or []
        epochs = range(1, ((about.get("config") or {}).get("epochs") or 1) + 1)
        keys = dict.fromkeys([*self.samples, *((str(i), str(e)) for i in planned for e in epochs)])
        ids, repeats = [key[0] for key in keys], [key[1] for key in keys]
        scored = dict.fromkeys(name for scores in self.samples.values() for name in scores)
        # Where every sample ended in an error, only the task says what was to be scored.
        meant = [scorer["name"] for scorer in about.get("scorers") or [] if keys]
        for measure in scored or meant:
            values = [self.samples.get(key, {}).get(measure, math.nan) for key in keys]
            log.cases[measure] = CaseScores(ids, np.array(values), repeats)
        for measure, by_id in self.reduced.items():
            values = [by_id.get(sample, math.nan) for sample in self.documents]
            log.cases[measure] = CaseScores(list(self.documents), np.array(values))
        for measure in log.measures:
            scorer = measure.partition(",")[0]
            spec = describe(scorer.rpartition("/")[2])
            is_right = scorer in are_accuracies or scorer in _SCORERS
            log.specs[measure] = MeasureSpec("higher") if is_right and not spec.direction else spec
        return log

    def _add_totals(self, log: Log) -> set[str]:
        """Returns the measures that Inspect calls accuracies."""
        accuracies = set()
        for score in (self.header.get("results") or {}).get("scores") or []:
            name, scorer, metrics = score["name"], score["scorer"], score.get("metrics") or {}
            measure = name if name == scorer else f"{scorer}/{name}"
            if "accuracy" in metrics:
                accuracies.add(measure)
            total = (metrics.get("accuracy") or metrics.get("mean") or {}).get("value")
            if is_figure(total):
                reducer = score.get("reducer") or "mean"
                log.totals[f"{measure},{reducer}".removesuffix(",mean")] = float(total)
        return accuracies


def _settings(about: dict[str, Any], plan: dict[str, Any]) -> dict[str, str]:
    def generation(config: dict[str, Any] | None) -> dict[str, Any]:
        return {key: value for key, value in (config or {}).items() if key not in _TRANSPORT}

    settings = generation(plan.get("config")) | generation(about.get("model_generate_config"))
    settings |= (about.get("model_args") or {}) | (about.get("solver_args") or {})
    config = about.get("config") or {}
    settings |= {key: config[key] or None for key in config if not _OPERATIONAL.fullmatch(key)}
    for role, models in (about.get("model_roles") or {}).items():
        for number, model in enumerate(models if isinstance(models, list) else [models]):
            given = generation(model.get("config")) | (model.get("args") or {})
            settings[f"{role}{number or ''}"] = {"model": model["model"], **given}
    steps = [(s["solver"], s.get("params_passed", s.get("params"))) for s in plan.get("steps", [])]
    names = "+".join(name for name, _ in steps)
    settings["plan"] = steps if any(arguments for _, arguments in steps) else names
    settings["scorers"] = [(s["name"], s.get("options")) for s in about.get("scorers") or []]
    return settings_of(settings | {"solver": about.get("solver")})


def _read_zip(path: Path, contents: _Contents) -> None:
    if sys.version_info >= (3, 14):
        import zipfile

        from compression.zstd import ZstdError
    else:
        from backports.zstd import ZstdError, zipfile

    try:
        with zipfile.ZipFile(path) as archive:
            for name, add in (
                ("header.json", contents.add),
                ("summaries.json", contents.add_samples),
                ("reductions.json", contents.add_reductions),
            ):
                if name in archive.namelist():
                    with as_text(archive.open(name)) as text:
                        add(JsonStream(text, path / name))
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
    if is_figure(value):
        return float(value)
    if not isinstance(value, str):
        return math.nan
    return _GRADES.get(value, float(value.lower() in ("yes", "true")))


def _digest(given: Any) -> str:
    """Of a text, or of the last of several messages."""
    if isinstance(given, list) and given:
        given = given[-1].get("content")
    if isinstance(given, list):
        texts = (part["text"] for part in given if part.get("type") == "text")
        given = next((text for text in texts if not _MEDIUM.fullmatch(text)), None)
    text = str(given)[:_INPUT_LETTERS]
    return f"{zlib.crc32(text.encode(errors='replace')):08x}"
