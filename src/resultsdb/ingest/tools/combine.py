"""From each model's logs to scores that can be compared: named learners, on shared cases."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from resultsdb.experiment.names import counted, listed, name_key
from resultsdb.ingest.batch import Labels
from resultsdb.ingest.labels import Floats, constant, encode
from resultsdb.ingest.tools.log import CaseScores, Log
from resultsdb.ingest.tools.totals import check_totals, group_total, pooled
from resultsdb.ingest.variants import ModelRun, learner_names, variant_tags

_Runs = dict[str, list[Log]]
"""Of one dataset, by learner. A run has a log for each subtask, and for each range of samples."""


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


def combine(logs: Sequence[Log], is_trusted: bool) -> Combined:
    combined = Combined()
    model_runs = [ModelRun(log.model, (log.dataset, log.subtask), log.settings) for log in logs]
    by_learner: dict[str, list[ModelRun]] = defaultdict(list)
    by_dataset: dict[str, _Runs] = defaultdict(lambda: defaultdict(list))
    for learner, run, log in zip(learner_names(model_runs), model_runs, logs, strict=True):
        by_learner[learner].append(run)
        by_dataset[log.dataset][learner].append(log)
        combined.dataset_tags.setdefault(log.dataset, {}).update(log.dataset_tags)
    combined.tags = {learner: variant_tags(learner, runs) for learner, runs in by_learner.items()}
    for dataset, runs in by_dataset.items():
        for learner, given in runs.items():
            runs[learner] = list(_without_reruns(given))
            if reruns := len(given) - len(runs[learner]):
                skipped = counted(reruns, "log")
                combined.notes.append(f"skipped {skipped} of {learner} for a later or fuller run")
            if (given[0].settings or given[0].time) and not given[0].is_named_by_user:
                combined.runs[learner, dataset] = _whole_run(given)
        combined.notes += [*check_totals(runs, is_trusted), *_limited(dataset, runs)]
        combined.series += _Dataset(dataset, runs, combined.notes).series()
    return combined


def _whole_run(logs: list[Log]) -> ModelRun:
    values = defaultdict(set)
    for log in logs:
        for key, value in log.settings.items():
            values[key].add(value)
    settings = {key: "/".join(sorted(values[key])) for key in values}
    return ModelRun(logs[0].model, name_key(logs[0].dataset), settings)


def _without_reruns(logs: list[Log]) -> Iterator[Log]:
    """The best log of each task, and from the others the samples that it lacks."""

    def merit(log: Log) -> tuple[object, ...]:
        n_scores = max((len(cases.ids) for cases in log.cases.values()), default=0)
        return log.is_complete, log.size, n_scores, log.time or ""

    yield from (log for log in logs if log.time is None)
    covered: dict[str, set[str]] = {}
    for log in sorted((log for log in logs if log.time), key=merit, reverse=True):
        known = covered.get(log.subtask)
        if known is None:
            covered[log.subtask] = set(log.documents)
            yield log
        elif known and (new := log.documents.keys() - known):
            known.update(new)
            yield log if len(new) == len(log.documents) else _only(log, new)


def _only(log: Log, ids: set[str]) -> Log:
    """The tool's totals are not those of a part."""
    cases = {}
    for measure, (names, values, repeats) in log.cases.items():
        kept = np.array([name in ids for name in names])
        repeats = repeats and np.array(repeats)[kept].tolist()
        cases[measure] = CaseScores(np.array(names)[kept].tolist(), values[kept], repeats)
    return replace(log, cases=cases, totals={}, group_totals={}, size=len(ids))


def _limited(dataset: str, runs: _Runs) -> Iterator[str]:
    sizes = {name: sum(log.size for log in logs if log.documents) for name, logs in runs.items()}
    for learner, size in sizes.items():
        if 0 < size < max(sizes.values()):
            yield (
                f"{learner} has {size:,} of the {max(sizes.values()):,} instances of {dataset}; it "
                "fails the usual cases that it lacks, unless you rank with --missing skip"
            )


class _Dataset:
    def __init__(self, name: str, runs: _Runs, notes: list[str]) -> None:
        self._name, self._runs, self._notes = name, runs, notes
        self._logs = [log for logs in runs.values() for log in logs]
        scores = (cases for log in self._logs for cases in log.cases.values())
        self._has_repeats = any(len(set(cases.repeats or ())) > 1 for cases in scores)
        self._labelled: dict[str, tuple[CaseScores, Labels]] = {}

    def series(self) -> Iterator[Series]:
        for measure in dict.fromkeys(name for log in self._logs for name in log.measures):
            runs = {
                learner: scored
                for learner, logs in self._runs.items()
                if (scored := [log for log in logs if measure in log.measures])
            }
            lacking = [name for name in runs if any(measure not in log.cases for log in runs[name])]
            if 0 < len(lacking) < len(runs):
                self._notes.append(
                    f"totals are used on {self._name}, as there are no samples of {listed(lacking)}"
                )
            yield from self._totals(measure, runs) if lacking else self._by_case(measure, runs)

    def _by_case(self, measure: str, runs: _Runs) -> Iterator[Series]:
        for learner, logs in runs.items():
            for log in logs:
                cases = log.cases[measure]
                labels = self._labels(log.subtask, cases)
                yield Series(log.path, learner, self._name, measure, labels, cases.values)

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

    def _totals(self, measure: str, runs: _Runs) -> Iterator[Series]:
        subtasks = {log.subtask for logs in runs.values() for log in logs}
        for learner, logs in runs.items():
            if len({log.subtask for log in logs}) < len(subtasks):
                self._notes.append(f"skipped {learner} on {self._name}, of which it ran only part")
                continue
            totals = [(log.path, log.mean(measure)) for log in logs]
            if len(logs) > 1 and (logs[0].subtask or logs[0].time):  # or else they are duplicates
                stated = group_total(measure, logs)
                totals = [(logs[0].path, pooled(measure, logs) if math.isnan(stated) else stated)]
            for path, total in totals:
                yield Series(path, learner, self._name, measure, constant("", 1), np.array([total]))
