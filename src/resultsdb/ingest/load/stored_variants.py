"""Telling a harness's runs from the stored runs of the same model that had other settings."""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

import numpy as np
import sqlalchemy as sa

from resultsdb.experiment.names import name_key
from resultsdb.ingest.batch import Batch, Info
from resultsdb.ingest.info import joined_info
from resultsdb.ingest.labels import combine, constant, encode
from resultsdb.ingest.variants import ModelRun, learner_names, variant_tags
from resultsdb.store import tables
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
        names = {key: own for key, (own, _, _) in given.items()}  # only a subtask tells them apart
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
    learners, datasets, texts, sources = zip(*facts, strict=True)
    no_case, keys = constant("", len(facts)), constant(_KEY, len(facts))
    own = Info(
        encode(learners), encode(datasets), no_case, keys, encode(texts), np.array(sources, "i4")
    )
    tags = {name: tags for name, tags in batch.tags.items() if name in learner.names}
    tags |= {name: variant_tags(name, members) for name, members in by_learner.items()}
    info = joined_info([own, batch.info] if batch.info else [own])
    others = [name for name in learner.names if name not in scores.learner.names]
    return replace(batch, scores=replace(scores, learner=learner), tags=tags, info=info), others


def _stored_runs(store: Store, study: Study, models: set[str]) -> list[tuple[str, ModelRun]]:
    info, runs, learners, datasets = tables.info, tables.runs, tables.learners, tables.datasets
    query = (
        sa.select(learners.c.name, datasets.c.key, info.c.value)
        .join_from(info, runs, runs.c.id == info.c.run_id)
        .join(learners, learners.c.id == runs.c.learner_id)
        .join(datasets, datasets.c.id == runs.c.dataset_id)
        .where(learners.c.study_id == study.id, info.c.key == _KEY)
        .order_by(info.c.id)
    )
    latest = {}
    for learner, dataset, text in store.rows(query):
        with suppress(ValueError, TypeError):  # anybody may have used the key
            model, settings = json.loads(text)
            if model in models:
                latest[learner, dataset] = learner, ModelRun(model, dataset, dict(settings))
    return list(latest.values())
