"""From each model's logs to scores that can be compared: named learners, on shared cases."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import counted, listed, name_key
from resultsdb.ingest.batch import DOCUMENTS_TAG, Labels
from resultsdb.ingest.doubt import FROM_PATH, Doubt
from resultsdb.ingest.labels import Floats, constant, encode
from resultsdb.ingest.tools.log import CaseScores, Log
from resultsdb.ingest.variants import ModelRun, learner_names, variant_tags


class Series(NamedTuple):
    """One learner's scores by one measure, from one file."""

    path: Path
    learner: str
    dataset: str
    measure: str
    case: Labels
    values: Floats


@dataclass
class Combined:
    series: list[Series] = field(default_factory=list)
    tags: dict[str, dict[str, str]] = field(default_factory=dict)
    dataset_tags: dict[str, dict[str, str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    runs: dict[tuple[str, str], ModelRun] = field(default_factory=dict)


def combine(logs: Sequence[Log]) -> Combined:
    combined = Combined()
    by_learner: dict[str, list[Log]] = defaultdict(list)
    for learner, log in zip(learner_names(list(map(_as_run, logs))), logs, strict=True):
        by_learner[learner].append(log)
    by_dataset: dict[str, list[tuple[str, Log]]] = defaultdict(list)
    for learner, every in by_learner.items():
        kept = _without_reruns(every)
        if replaced := len(every) - len(kept):
            combined.notes.append(
                f"skipped {counted(replaced, 'log')} of {learner} for a later or fuller run"
            )
        combined.tags[learner] = variant_tags(learner, list(map(_as_run, kept)))
        for log in kept:
            by_dataset[log.dataset].append((learner, log))
    for dataset, runs in by_dataset.items():
        fullest = {
            log.subtask: log for _, log in sorted(runs, key=lambda run: len(run[1].documents))
        }
        _check_documents(runs, fullest)
        combined.notes += _limited(runs)
        combined.runs |= _runs(dataset, runs)
        stated = {key: value for _, log in runs[::-1] for key, value in log.dataset_tags.items()}
        if tags := stated | _documents_tag(fullest):
            combined.dataset_tags[dataset] = tags
        combined.series += _Dataset(runs, combined.notes).series()
    return combined


def _as_run(log: Log) -> ModelRun:
    return ModelRun(log.model, (log.dataset, log.subtask), log.settings)


def _runs(dataset: str, runs: list[tuple[str, Log]]) -> dict[tuple[str, str], ModelRun]:
    """One for each learner, whatever the subtasks, unless its settings are unknown or moot."""
    values: dict[tuple[str, str], dict[str, set[str]]] = {}
    for learner, log in runs:
        if (log.settings or log.time) and not log.is_named_by_user:
            own = values.setdefault((learner, log.model), defaultdict(set))
            for key, value in log.settings.items():
                own[key].add(value)
    return {
        (learner, dataset): ModelRun(
            model, name_key(dataset), {key: "/".join(sorted(each)) for key, each in own.items()}
        )
        for (learner, model), own in values.items()
    }


def _without_reruns(logs: list[Log]) -> list[Log]:
    def merit(log: Log) -> tuple[object, ...]:
        return log.is_complete, log.size, bool(log.cases), log.time or ""

    best = {(log.dataset, log.subtask): log for log in sorted(logs, key=merit)}
    return [log for log in logs if log.time is None or best[log.dataset, log.subtask] is log]


def _limited(runs: list[tuple[str, Log]]) -> Iterator[str]:
    most = {log.subtask: log.size for _, log in sorted(runs, key=lambda run: run[1].size)}
    for learner, log in runs:
        if log.limit and log.size < most[log.subtask]:
            yield (
                f"{learner} was run on {log.dataset} with a limit of {log.limit}, and others on "
                "more; it fails the usual cases that it lacks, unless you rank with --missing skip"
            )


def _documents_tag(fullest: dict[str, Log]) -> dict[str, str]:
    """What lets a later call check its documents against these."""
    documents = {
        f"{subtask}/{name}": digest
        for subtask, log in fullest.items()
        for name, digest in log.documents.items()
        if digest
    }
    ids = sorted(documents)
    key, value = (
        hashlib.sha256("\n".join(texts).encode(errors="replace")).hexdigest()[:8]
        for texts in (ids, map(documents.__getitem__, ids))
    )
    return {DOCUMENTS_TAG + key: value} if ids else {}


def _check_documents(runs: list[tuple[str, Log]], fullest: dict[str, Log]) -> None:
    """An id must stand for the same document in every run."""
    for _, log in runs:
        other = fullest[log.subtask]
        if log.documents == other.documents:
            continue
        if log.documents and other.documents and log.documents.keys().isdisjoint(other.documents):
            raise Doubt(
                f"{log.path} and {other.path} have no instance in common, so they are not runs on "
                "one dataset.",
                [{FROM_PATH: "dataset"}, {FROM_PATH: "any"}],
                "Say what their paths mean, as in --path-pattern '{learner}/{dataset}.txt'.",
            )
        differing = [
            name
            for name, digest in log.documents.items()
            if digest and (other.documents.get(name) or digest) != digest
        ]
        if differing:
            raise ResultsError(
                f"{log.path} and {other.path} are unpaired: under the same ids they hold different "
                f"documents ({listed(differing)}), so the runs used other versions or orders of "
                f"{log.subtask or log.dataset}. Run both on one version, or leave one out."
            )


class _Dataset:
    def __init__(self, runs: list[tuple[str, Log]], notes: list[str]) -> None:
        self._runs, self._notes = runs, notes
        self._name = runs[0][1].dataset
        every = (cases for _, log in runs for cases in log.cases.values())
        self._has_repeats = any(len(set(cases.repeats or ())) > 1 for cases in every)
        self._labelled: dict[str, tuple[CaseScores, Labels]] = {}

    def series(self) -> Iterator[Series]:
        measures = (name for _, log in self._runs for name in (*log.cases, *log.totals))
        for measure in dict.fromkeys(measures):
            by_learner: dict[str, list[Log]] = defaultdict(list)
            for learner, log in self._runs:
                if measure in log.cases or measure in log.totals:
                    by_learner[learner].append(log)
            lacking = [
                learner
                for learner, logs in by_learner.items()
                if any(measure not in log.cases for log in logs)
            ]
            if not lacking:
                yield from self._by_case(measure, by_learner)
                continue
            if len(lacking) < len(by_learner):
                self._notes.append(
                    f"totals are used on {self._name}, as there are no samples of {listed(lacking)}"
                )
            yield from self._totals(measure, by_learner)

    def _by_case(self, measure: str, by_learner: dict[str, list[Log]]) -> Iterator[Series]:
        for learner, logs in by_learner.items():
            for log in logs:
                cases = log.cases[measure]
                labels = self._labels(log.subtask, cases)
                yield Series(log.path, learner, self._name, measure, labels, cases.values)
            if (reported := _reported(measure, logs)) is not None and not math.isclose(
                reported, _pooled(measure, logs), rel_tol=1e-6
            ):
                self._notes.append(
                    f"every document of {self._name} counts alike, so its mean is not the tool's, "
                    "which weighs the subtasks"
                )

    def _labels(self, subtask: str, cases: CaseScores) -> Labels:
        """Most runs list the same cases, which then share their labels."""
        known = self._labelled.get(subtask)
        if known and (known[0].ids, known[0].repeats) == (cases.ids, cases.repeats):
            return known[1]
        names = [f"{subtask}/{name}" for name in cases.ids] if subtask else cases.ids
        if self._has_repeats and cases.repeats:
            pairs = zip(cases.repeats, names, strict=True)
            names = [f"repeat={repeat}, instance={name}" for repeat, name in pairs]
        self._labelled[subtask] = cases, encode(names)
        return self._labelled[subtask][1]

    def _totals(self, measure: str, by_learner: dict[str, list[Log]]) -> Iterator[Series]:
        subtasks = {log.subtask for logs in by_learner.values() for log in logs}
        for learner, logs in by_learner.items():
            if len({log.subtask for log in logs}) < len(subtasks):
                self._notes.append(f"skipped {learner} on {self._name}, of which it ran only part")
                continue
            totals = [(log.path, log.totals[measure]) for log in logs]
            if logs[0].subtask:
                reported = _reported(measure, logs)
                totals = [(logs[0].path, _pooled(measure, logs) if reported is None else reported)]
            for path, total in totals:
                yield Series(path, learner, self._name, measure, constant("", 1), np.array([total]))


def _reported(measure: str, logs: list[Log]) -> float | None:
    """A group's own figure, if one run of the tool gave all of these logs."""
    figures = {(log.time, log.group_totals.get(measure)) for log in logs}
    return figures.pop()[1] if len(figures) == 1 else None


def _pooled(measure: str, logs: list[Log]) -> float:
    return sum(log.totals[measure] * log.size for log in logs) / sum(log.size for log in logs)
