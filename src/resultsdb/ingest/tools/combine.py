"""From each model's logs to scores that can be compared: named learners, on shared cases."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress
from typing import NamedTuple

import numpy as np

from resultsdb.experiment.names import counted, listed
from resultsdb.ingest.batch import Labels
from resultsdb.ingest.labels import Floats, constant, encode
from resultsdb.ingest.tools.log import CaseScores, Log, grouped
from resultsdb.ingest.tools.totals import check_totals, group_total, pooled

_Runs = dict[str, list[Log]]
"""Of one dataset, by learner. A run has a log for each subtask, and for each range of samples."""


class Series(NamedTuple):
    """One learner's scores by one measure, from one file."""

    log: Log
    measure: str
    case: Labels
    values: Floats


def combine(logs: Sequence[Log], notes: list[str], is_trusted: bool) -> Iterator[Series]:
    for dataset, of_dataset in grouped(logs, lambda log: log.dataset).items():
        runs = grouped(of_dataset, lambda log: log.learner)
        for learner, given in runs.items():
            runs[learner] = list(_without_reruns(given))
            if reruns := len(given) - len(runs[learner]):
                skipped = counted(reruns, "log")
                notes.append(f"skipped {skipped} of {learner} for a later or fuller run")
        notes += [*check_totals(runs, is_trusted), *_limited(dataset, runs)]
        yield from _series(dataset, [log for run in runs.values() for log in run], notes)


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
        kept = [name in ids for name in names]
        cases[measure] = CaseScores(
            list(compress(names, kept)), values[kept], list(compress(repeats, kept))
        )
    return replace(log, cases=cases, totals={}, group_totals={}, size=len(ids))


def _limited(dataset: str, runs: _Runs) -> Iterator[str]:
    sizes = {name: sum(log.size for log in logs if log.documents) for name, logs in runs.items()}
    for learner, size in sizes.items():
        if 0 < size < max(sizes.values()):
            yield (
                f"{learner} has {size:,} of the {max(sizes.values()):,} instances of {dataset}; it "
                "fails the usual cases that it lacks, unless you rank with --missing skip"
            )


def _series(dataset: str, logs: list[Log], notes: list[str]) -> Iterator[Series]:
    has_repeats = any(len(set(cases.repeats)) > 1 for log in logs for cases in log.cases.values())
    labels = cache(_labels)  # most runs list the same cases
    for measure in dict.fromkeys(name for log in logs for name in log.measures):
        scored = [log for log in logs if measure in log.measures]
        if lacking := dict.fromkeys(log.learner for log in scored if measure not in log.cases):
            if any(log.learner not in lacking for log in scored):
                notes.append(
                    f"totals are used on {dataset}, as there are no samples of {listed(lacking)}"
                )
            yield from _totals(measure, scored, notes)
            continue
        for log in scored:
            ids, values, repeats = log.cases[measure]
            cases = labels(log.subtask, tuple(ids), tuple(repeats) if has_repeats else ())
            yield Series(log, measure, cases, values)


def _labels(subtask: str, ids: Sequence[str], repeats: Sequence[str]) -> Labels:
    names = [f"{subtask}/{name}" for name in ids] if subtask else ids
    return encode(map("repeat={}, instance={}".format, repeats, names) if repeats else names)


def _totals(measure: str, scored: list[Log], notes: list[str]) -> Iterator[Series]:
    subtasks = {log.subtask for log in scored}
    for learner, logs in grouped(scored, lambda log: log.learner).items():
        if {log.subtask for log in logs} < subtasks:
            notes.append(f"skipped {learner} on {logs[0].dataset}, of which it ran only part")
            continue
        totals = [log.mean(measure) for log in logs]
        if len(logs) > 1 and (logs[0].subtask or logs[0].time):  # or else they are duplicates
            stated = group_total(measure, logs)
            totals = [pooled(measure, logs) if math.isnan(stated) else stated]
        for log, total in zip(logs, totals, strict=False):
            yield Series(log, measure, constant("", 1), np.array([total]))
