"""Holding a call's results to the definitions of the stored datasets.

A definition is kept as info of each run, so it goes wherever the run or its ingest goes.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import name_key
from resultsdb.ingest.batch import Batch, Info
from resultsdb.ingest.definitions import Defined, agreed
from resultsdb.ingest.doubt import Doubt
from resultsdb.ingest.info import joined_info
from resultsdb.ingest.labels import groups, name_at
from resultsdb.ingest.load.info import facts_of_runs, stored_facts
from resultsdb.ingest.load.merge import Mode
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study

_KEY = "dataset_definition"
_WAY_OUT = "To change the task, pass --replace-runs with new results for all its stored runs."
_Latest = dict[tuple[str, str], Defined]


class UnlikeStoredError(ResultsError):
    """The results cannot join this study, but they can be stored in another."""


def with_definitions(store: Store, study: Study, batch: Batch, mode: Mode) -> Batch:
    """The batch with its sources' definitions among its info, unless stored ones differ."""
    if facts := list(_of_sources(batch)):
        info = facts_of_runs(_KEY, facts)
        batch = replace(batch, info=joined_info([batch.info, info] if batch.info else [info]))
    if batch.info and _KEY in batch.info.key.names:  # an export has them there already
        given = _latest(_in_info(batch.info), "the results of {}")
        stored = _latest(stored_facts(store, study, _KEY), "the stored ones of {}")
        datasets = {dataset for _, dataset in given}
        replaced = given if mode == "replace_runs" else {}
        kept = [stored[run] for run in stored if run[1] in datasets and run not in replaced]
        try:
            agreed([*kept, *given.values()])
        except Doubt as doubt:
            cause = doubt.cause[0].upper() + doubt.cause[1:]
            raise UnlikeStoredError(f"{cause} Nothing was stored. {_WAY_OUT}") from None
    return batch


def check_stored_definitions(store: Store, study: Study) -> None:
    """Undoing an ingest can bring back the results of a task that it had changed."""
    agreed(_latest(stored_facts(store, study, _KEY), "{}").values())


def _of_sources(batch: Batch) -> Iterator[tuple[str, str, str, int]]:
    if not (batch.scores and any(source.definitions for source in batch.sources)):
        return
    scores = batch.scores
    texts = {
        (number, name_key(dataset)): json.dumps(definition, ensure_ascii=False, sort_keys=True)
        for number, source in enumerate(batch.sources)
        for dataset, definition in source.definitions.items()
        if definition
    }
    for row in groups([scores.learner, scores.dataset])[1].tolist():
        dataset, source = name_at(scores.dataset, row), int(scores.source[row])
        if text := texts.get((source, name_key(dataset))):
            yield name_at(scores.learner, row), dataset, text, source


def _in_info(info: Info) -> Iterator[tuple[str, str, str]]:
    for row in np.flatnonzero(info.key.codes == info.key.names.index(_KEY)).tolist():
        yield name_at(info.learner, row), name_at(info.dataset, row), name_at(info.value, row)


def _latest(facts: Iterable[tuple[str, str, str]], whose: str) -> _Latest:
    """By the keys of a run. Info is never overwritten, so a replaced run has its former too."""
    latest: _Latest = {}
    for learner, dataset, text in facts:
        run = name_key(learner), name_key(dataset)
        former = latest[run].definition if run in latest else {}
        with suppress(ValueError, TypeError):  # anybody may have used the key
            latest[run] = Defined(whose.format(learner), dataset, {**former, **json.loads(text)})
    return latest
