"""Catching fractions that join stored percentages, or the reverse."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.ingest.batch import Scores
from resultsdb.ingest.labels import constant, encode
from resultsdb.ingest.scales import check_scales, may_be_percent
from resultsdb.store import tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Measure


def check_stored_scales(store: Store, measures: Sequence[Measure], revision: int) -> None:
    """Judges by each run's mean. A mix that was stored before `revision` was trusted then."""
    summaries, runs, learners, datasets = (
        tables.summaries,
        tables.runs,
        tables.learners,
        tables.datasets,
    )
    candidates = {measure.id: measure.name for measure in measures if may_be_percent(measure.name)}
    if not candidates:
        return
    mixed = (
        sa.select(summaries.c.measure_id)
        .where(store.one_of(summaries.c.measure_id, candidates), summaries.c.mean > 0)
        .group_by(summaries.c.measure_id)
        .having(sa.func.min(summaries.c.mean) <= 1, sa.func.max(summaries.c.mean) > 1)
    )
    for (measure_id,) in store.rows(mixed):
        means = store.rows(
            sa.select(learners.c.name, datasets.c.name, *summaries.c["mean", "revision"])
            .join_from(summaries, runs, runs.c.id == summaries.c.run_id)
            .join(learners, learners.c.id == runs.c.learner_id)
            .join(datasets, datasets.c.id == runs.c.dataset_id)
            .where(summaries.c.measure_id == measure_id, summaries.c.mean > 0)
        )
        name, older = candidates[measure_id], [row for row in means if row.revision < revision]
        if older and (fault := _fault(name, means)) and not _fault(name, older):
            raise fault


def _fault(measure: str, means: Sequence[Any]) -> ResultsError | None:
    learners, datasets, values, _ = zip(*means, strict=True)
    same = constant(measure, len(values))
    try:
        check_scales(
            Scores(encode(learners), encode(datasets), same, same, np.array(values), same.codes)
        )
    except ResultsError as fault:
        return fault
    return None
