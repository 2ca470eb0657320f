"""Storing scores, and each run's summary of them."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.ingest.batch import Scores
from resultsdb.ingest.labels import constant, encode
from resultsdb.ingest.load.failures import fail_new_series, has_logged_failures
from resultsdb.ingest.load.intake import Changes, Intake
from resultsdb.ingest.load.ledger import Arrival, delete_series, in_series, standing_beside
from resultsdb.ingest.load.merge import join
from resultsdb.ingest.load.shards import without_shards_conflicts
from resultsdb.ingest.scales import check_scales, may_be_percent
from resultsdb.runtime.background import meanwhile
from resultsdb.runtime.progress import Progress
from resultsdb.stats.summaries import row_statistic, row_summary
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Measure
from resultsdb.store.score_reader import ScoreReader
from resultsdb.store.tables import SCORES
from resultsdb.tabular.grouping import (
    Columns,
    Ints,
    as_matrices,
    batches,
    concatenate,
    distinct,
    take,
)

_SCORES_A_PART = 2_000_000
_ROWS_WORTH_A_THREAD = 50_000
_ROWS_A_SUMMARY = 1_000_000
_SUMMARIES_UNDER_WAY = 2
_summaries = tables.summaries.c
_MIXED_MEASURES = (
    sa.select(_summaries.measure_id)
    .where(_summaries.mean > 0)
    .group_by(_summaries.measure_id)
    .having(sa.func.min(_summaries.mean) <= 1, sa.func.max(_summaries.mean) > 1)
)


def load_scores(
    intake: Intake, scores: Scores, measures: Sequence[Measure], of_classes: bool
) -> Changes:
    """`measures` are the study's, in the order of the scores' measure names."""
    store = intake.store
    run_ids, run_codes = intake.runs(scores.learner, scores.dataset)
    case_ids = intake.ids(tables.cases, scores.case)
    measure_ids = np.array([measure.id for measure in measures], np.int32)
    changes, from_logs = Changes(), np.array([source.is_log for source in intake.sources])
    has_failures = has_logged_failures(store, intake.study)
    for index in intake.in_parts("Storing scores", run_codes, len(run_ids), _SCORES_A_PART):
        incoming: Columns = {
            "run_id": run_ids[run_codes[index]],
            "measure_id": measure_ids[scores.measure.codes[index]],
            "case_id": case_ids[scores.case.codes[index]],
            "ingest_id": intake.ingest_ids[scores.source[index]],
            "value": scores.value[index],
        }
        failed = fail_new_series(store, incoming) if has_failures else take(incoming, slice(0))
        changes.new += len(failed["value"])
        arrival = Arrival.of(
            SCORES, standing_beside(store, SCORES, incoming), incoming, intake.mode
        )
        if from_logs.any():
            no_case = np.array([catalogue.empty_label(store, intake.study)])
            arrival = arrival.with_samples_over_totals(from_logs[scores.source[index]], no_case)
        if of_classes:
            arrival = without_shards_conflicts(store, arrival)
        changes.count(arrival.merged, partial(intake.describe_conflict, arrival))
        if not changes.n_conflicts:
            _write(intake, arrival, failed, measures)
    changes.refuse_conflicts("score")
    return changes


def _write(intake: Intake, arrival: Arrival, failed: Columns, measures: Sequence[Measure]) -> None:
    store, stored, kept, written = intake.store, arrival.stored, arrival.kept, arrival.written
    changed = join(take(stored, ~arrival.merged.is_kept), written)
    changed = join(failed, changed)
    now = join(take(kept, in_series(SCORES, kept, changed)), written)
    summaries = _summarising(now, measures, intake.revision) if len(now["value"]) else list
    arrival.write(store)
    delete_series(store, SCORES, tables.summaries, take(stored, in_series(SCORES, stored, changed)))
    _store_summaries(store, summaries())


def _summarising(
    scores: Columns, measures: Sequence[Measure], revision: int
) -> Callable[[], list[Columns]]:
    is_long = len(scores["value"]) > _ROWS_WORTH_A_THREAD
    return meanwhile(partial(summarise, scores, measures, revision), is_long)


def summarise(scores: Columns, measures: Sequence[Measure], revision: int) -> list[Columns]:
    """Rows of `summaries` for the whole runs in `scores`, under each measure tested on them."""
    run_ids, run_codes = distinct(scores["run_id"])
    measure_ids, measure_codes = distinct(scores["measure_id"])
    series, codes = distinct(run_codes * len(measure_ids) + measure_codes)
    sharing = [m for m in measures if m.tested_on_id in measure_ids]
    statistics = {"mean", "median", *(measure.statistic for measure in sharing)}
    figures: Columns = {name: np.empty(len(series)) for name in (*statistics, "std")}
    counts = {name: np.empty(len(series), np.int32) for name in ("n", "n_failed")}
    for groups, values in as_matrices(codes, len(series), scores["value"]):
        for name, column in zip(("mean", "median", "std"), row_summary(values), strict=True):
            figures[name][groups] = column
        for statistic in statistics - {"mean", "median"}:
            figures[statistic][groups] = row_statistic(values, statistic)
        counts["n"][groups] = values.shape[1]
        counts["n_failed"][groups] = np.isnan(values).sum(axis=1)
    runs, tested_on = np.divmod(series, len(measure_ids))
    shared = {name: figures[name] for name in ("mean", "median", "std")} | counts
    shared |= {"run_id": run_ids[runs], "revision": np.full(len(series), revision, np.int32)}
    return [
        take(
            shared
            | {"measure_id": np.full(len(series), measure.id, np.int32)}
            | {"statistic": figures[measure.statistic]},
            measure_ids[tested_on] == measure.tested_on_id,
        )
        for measure in sharing
    ]


def summarise_again(
    store: Store, run_ids: Ints, measures: Sequence[Measure], revision: int, progress: Progress
) -> None:
    """Replace these runs' summaries under these measures."""
    if len(run_ids) and measures:
        table = tables.summaries
        ours = store.one_of(table.c.measure_id, [measure.id for measure in measures])
        store.delete(table, store.one_of(table.c.run_id, run_ids), ours)
        _store_summaries(store, list(fresh_summaries(store, run_ids, measures, revision, progress)))


def fresh_summaries(
    store: Store, run_ids: Ints, measures: Sequence[Measure], revision: int, progress: Progress
) -> Iterator[Columns]:
    """From what is stored, a few runs at a time."""
    holders = np.unique([measure.tested_on_id for measure in measures])
    reader, sizes = ScoreReader(store, holders), Counter[int]()
    for is_derived in {measure.from_predictions for measure in measures}:
        table = tables.numeric_predictions if is_derived else tables.scores
        query = sa.select(table.c.run_id, sa.func.count()).group_by(table.c.run_id)
        sizes.update(dict(store.rows(query.where(store.one_of(table.c.run_id, run_ids)))))
    pending = deque[Callable[[], list[Columns]]]()
    done, ordered = 0, sorted(sizes)
    for some in batches(ordered, map(sizes.__getitem__, ordered), _ROWS_A_SUMMARY):
        progress("Summarising", done, len(sizes))
        done += len(some)
        for scores in reader.read(np.array(some), holders):
            if len(scores["value"]):
                if len(pending) == _SUMMARIES_UNDER_WAY:
                    yield from pending.popleft()()
                pending.append(_summarising(scores, measures, revision))
    for summaries in pending:
        yield from summaries()


def _store_summaries(store: Store, parts: Sequence[Columns]) -> None:
    if parts:
        store.insert_arrays(tables.summaries, concatenate(parts))


def check_stored_scales(store: Store, measures: Sequence[Measure], revision: int) -> None:
    """Judges by each run's mean. A mix that was stored before `revision` was trusted then."""
    candidates = {measure.id: measure.name for measure in measures if may_be_percent(measure.name)}
    if not candidates:
        return
    mixed = _MIXED_MEASURES.where(store.one_of(_summaries.measure_id, candidates))
    for (measure_id,) in store.rows(mixed):
        query = catalogue.with_run_names(_summaries.mean, _summaries.revision)
        means = store.rows(query.where(_summaries.measure_id == measure_id, _summaries.mean > 0))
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
