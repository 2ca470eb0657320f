"""Telling a harness's runs from the stored runs of the same model that had other settings."""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from resultsdb.experiment.credentials import masked
from resultsdb.experiment.names import name_key
from resultsdb.ingest.batch import Batch
from resultsdb.ingest.info import joined_info
from resultsdb.ingest.labels import combine
from resultsdb.ingest.load.info import facts_of_runs, stored_facts
from resultsdb.ingest.variants import ModelRun, learner_names, variant_tags
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study

_KEY = "harness_settings"


def beside_stored(store: Store, study: Study, batch: Batch) -> tuple[Batch, list[str]]:
    """The batch with its runs under the right learners, and those that it did not name itself.

    Each run's settings join its info, which is how a later call knows them.
    """
    given = {
        (name_key(learner), name_key(dataset)): (learner, number, run)
        for number, source in enumerate(batch.sources)
        for (learner, dataset), run in source.runs.items()
    }
    if not (given and batch.scores):
        return batch, []
    scores, runs = batch.scores, [run for _, _, run in given.values()]
    stored = _stored_runs(store, study, {run.model for run in runs})
    known = {run.model for _, run in stored}
    names = {
        key: name if given[key][2].model in known else given[key][0]
        for key, name in zip(given, learner_names(runs, stored), strict=True)
    }
    if len({(name, dataset) for (_, dataset), name in names.items()}) < len(names):
        names = {
            key: name for key, (name, _, _) in given.items()
        }  # only a subtask tells them apart
    facts: list[tuple[str, str, str, int]] = []
    by_learner: dict[str, list[ModelRun]] = defaultdict(list)

    def rename(learner: str, dataset: str) -> str:
        if (key := (name_key(learner), name_key(dataset))) not in given:
            return learner
        _, source, run = given[key]
        text = json.dumps([run.model, run.settings], ensure_ascii=False, sort_keys=True)
        facts.append((names[key], dataset, text, source))
        by_learner[names[key]].append(run)
        return names[key]

    learner = combine([scores.learner, scores.dataset], lambda pair: rename(*pair))
    if not facts:
        return batch, []
    settings = facts_of_runs(_KEY, facts)
    tags = {name: tags for name, tags in batch.tags.items() if name in learner.names}
    tags |= {name: variant_tags(name, members) for name, members in by_learner.items()}
    info = joined_info([settings, batch.info] if batch.info else [settings])
    others = [name for name in learner.names if name not in scores.learner.names]
    return replace(batch, scores=replace(scores, learner=learner), tags=tags, info=info), others


def _stored_runs(store: Store, study: Study, models: set[str]) -> list[tuple[str, ModelRun]]:
    as_stored = {masked(model): model for model in models}
    latest = {}
    for learner, dataset, text in stored_facts(store, study, _KEY):
        with suppress(ValueError, TypeError, KeyError):  # anybody may have used the key
            model, settings = json.loads(text)
            run = ModelRun(as_stored[masked(model)], name_key(dataset), dict(settings))
            latest[learner, dataset] = learner, run
    return list(latest.values())
