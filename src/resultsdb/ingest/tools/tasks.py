"""Which logs are of one task, and which way each task's measures point."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from resultsdb.experiment.measures import describe
from resultsdb.experiment.names import listed
from resultsdb.ingest.definitions import DOCUMENTS, Defined, agreed
from resultsdb.ingest.doubt import FROM_PATH, Doubt
from resultsdb.ingest.tools.log import Log, grouped


def definitions(logs: list[Log], unlike_tasks: str | None) -> dict[str, dict[str, str]]:
    """Those of the datasets, once the logs' names for them tell unlike tasks apart."""
    for log in logs:
        stated = {} if unlike_tasks == "pair" else log.definition
        log.definition = stated | _documents(log.documents)
    if unlike_tasks == "separate":
        for task in _by_task(logs):
            _separate(task)
    for task in _by_task(logs):
        _check_documents(task)
    statements = []
    for log in logs:
        prefix = f"{log.subtask}/" if log.subtask else ""
        definition = {prefix + key: value for key, value in log.definition.items()}
        statements.append(Defined(str(log.path), log.dataset, definition))
    return agreed(statements)


def _documents(documents: Mapping[str, str]) -> dict[str, str]:
    ids = sorted(name for name in documents if documents[name])
    return {DOCUMENTS + _digest(ids): _digest(map(documents.__getitem__, ids))} if ids else {}


def _digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(texts).encode(errors="replace")).hexdigest()[:8]


def _by_task(logs: list[Log]) -> Iterable[list[Log]]:
    return grouped(logs, lambda log: (log.dataset, log.subtask)).values()


def _separate(logs: list[Log]) -> None:
    """By the first difference, which is the tool's own word if it has one."""
    stated = Counter(key for key, _ in {item for log in logs for item in log.definition.items()})
    for log in logs:
        if keys := [key for key in log.definition if stated[key] > 1]:
            log.dataset += f" ({keys[0].partition('_')[0]}={log.definition[keys[0]]})"


def _check_documents(logs: list[Log]) -> None:
    """The models on one task share instances, and an id stands for the same document in each."""
    by_model: dict[str, dict[str, str]] = defaultdict(dict)
    for log in logs:
        by_model[log.model].update(log.documents)
    other = max(logs, key=lambda log: len(by_model[log.model]))
    known = by_model[other.model]
    for log in (log for log in logs if not log.documents.items() <= known.items()):
        if known.keys().isdisjoint(by_model[log.model]):
            raise Doubt(
                f"{log.path} and {other.path} have no instance in common, so they are not runs on "
                "one dataset.",
                [{FROM_PATH: "dataset"}, {FROM_PATH: "any"}],
                "Say what their paths mean, as in --path-pattern '{learner}/{dataset}.txt'.",
            )
        shared = (name for name, digest in log.documents.items() if digest and known.get(name))
        if differing := [name for name in shared if log.documents[name] != known[name]]:
            raise Doubt(
                f"{log.path} and the logs of {other.model} are unpaired: under the same ids they "
                f"hold different documents ({listed(differing)}).",
                [{"unlike_tasks": "separate"}],
                "Run both on one version of the task, or leave one out.",
            )


def name_opposites(logs: list[Log]) -> None:
    """A measure has one direction, so one that a task turns round is another measure."""
    stated = {(name, spec.direction) for log in logs for name, spec in log.specs.items()}
    for log in logs:
        for name, spec in list(log.specs.items()):
            usual = describe(name.partition(",")[0]).direction
            if not usual and (name, "higher") in stated:
                usual = "higher"
            if usual and spec.direction not in (None, usual):
                fields: list[dict[str, Any]] = [log.specs, log.cases, log.totals, log.group_totals]
                for values in (values for values in fields if name in values):
                    values[f"{name} ({spec.direction} is better)"] = values.pop(name)
