"""Storing scores, and each run's summary of them."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.ingest.batch import Scores
from resultsdb.ingest.labels import constant, encode
from resultsdb.ingest.load.intake import Changes, Intake, describe_row, describe_value
from resultsdb.ingest.load.merge import Merge, join, merge
from resultsdb.ingest.load.replaced import keep_scores
from resultsdb.ingest.scales import check_scales, may_be_percent
from resultsdb.runtime.background import meanwhile
from resultsdb.runtime.progress import Progress
from resultsdb.stats.settings import DEFAULT_TOLERANCE
from resultsdb.stats.summaries import row_statistic, row_summary
from resultsdb.store import tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Measure
from resultsdb.store.score_reader import ScoreReader
from resultsdb.tabular.grouping import (
    Columns,
    Flags,
    Ints,
    as_matrices,
    batches,
    concatenate,
    distinct,
    positions,
    take,
)

_SCORES_A_PART = 2_000_000
_ROWS_WORTH_A_THREAD = 50_000
_ROWS_A_SUMMARY = 1_000_000
_SUMMARIES_UNDER_WAY = 2
_KEY = ("run_id", "measure_id", "case_id")


def load_scores(intake: Intake, scores: Scores, measures: Sequence[Measure]) -> Changes:
    """`measures` are the study's, in the order of the scores' measure names."""
    run_ids, run_codes = intake.runs(scores.learner, scores.dataset)
    case_ids = intake.ids(tables.cases, scores.case)
    measure_ids = np.array([measure.id for measure in measures], np.int32)
    changes, from_logs = Changes(), np.array([source.is_log for source in intake.sources])
    for index in intake.in_parts("Storing scores", run_codes, len(run_ids), _SCORES_A_PART):
        incoming: Columns = {
            "run_id": run_ids[run_codes[index]],
            "measure_id": measure_ids[scores.measure.codes[index]],
            "case_id": case_ids[scores.case.codes[index]],
            "ingest_id": intake.ingest_ids[scores.source[index]],
            "value": scores.value[index],
        }
        stored = _stored_series(intake.store, incoming)
        outdated = np.zeros(len(stored["value"]), bool)
        if len(outdated) and (is_log := from_logs[scores.source[index]]).any():
            is_needed, outdated = _totals_give_way(intake, stored, incoming, is_log)
            changes.unchanged += int(np.count_nonzero(~is_needed))
            index, incoming = np.arange(len(run_codes))[index][is_needed], take(incoming, is_needed)
            in_series = _in_series(stored, incoming)
            stored, outdated = take(stored, in_series), outdated[in_series]
        merged = merge(stored, incoming, _KEY, ["value"], intake.mode, DEFAULT_TOLERANCE)
        merged = replace(merged, is_kept=merged.is_kept & ~outdated)
        changes.count(merged)
        for new, old in changes.conflicts_to_show(merged):
            labels = {
                noun: getattr(scores, noun) for noun in ("learner", "dataset", "case", "measure")
            }
            row, where = describe_row(index, new, **labels)
            changes.conflicts.append(
                f"{where}: {describe_value(stored['value'][old])} is stored, and "
                f"{intake.sources[scores.source[row]].name} has {describe_value(scores.value[row])}"
            )
        if not changes.n_conflicts:
            _write(intake, stored, incoming, merged, measures)
    changes.refuse_conflicts("score")
    return changes


def _totals_give_way(
    intake: Intake, stored: Columns, incoming: Columns, is_log: Flags
) -> tuple[Flags, Flags]:
    """A harness's samples replace its total, whichever came first.

    Returns which incoming scores are needed, and which stored ones are outdated.
    """
    cases = tables.cases
    query = sa.select(cases.c.id).where(cases.c.study_id == intake.study.id, cases.c.key == "")
    no_case = intake.store.arrays(query)["id"]
    was_total, is_total = (np.isin(each["case_id"], no_case) for each in (stored, incoming))
    is_spare = is_log & is_total & _in_series(incoming, take(stored, ~was_total))
    outdated = was_total & _in_series(stored, take(incoming, is_log & ~is_total))
    return ~is_spare | (intake.mode == "replace_runs"), outdated


def _stored_series(store: Store, incoming: Columns) -> Columns:
    """What is stored for the runs, under the measures that each of them comes with."""
    scores = tables.scores
    stored = store.arrays(
        sa.select(scores).where(
            store.one_of(scores.c.run_id, distinct(incoming["run_id"])[0]),
            store.one_of(scores.c.measure_id, distinct(incoming["measure_id"])[0]),
        )
    )
    return take(stored, _in_series(stored, incoming))


def _write(
    intake: Intake, stored: Columns, incoming: Columns, merged: Merge, measures: Sequence[Measure]
) -> None:
    store = intake.store
    written, gone = take(incoming, merged.is_written), take(stored, ~merged.is_kept)
    kept = take(stored, merged.is_kept)
    keep_scores(intake, gone, incoming)
    changed = join(gone, written)
    if not len(changed["run_id"]):
        return
    now = join(take(kept, _in_series(kept, changed)), written)
    summaries = _summarising(now, measures, intake.revision)
    # A run's scores under one measure are deleted together, and those that stay are put back.
    delete_series(store, tables.scores, gone["run_id"], gone["measure_id"])
    store.insert_arrays(tables.scores, join(take(kept, _in_series(kept, gone)), written))
    before = take(stored, _in_series(stored, changed))
    delete_series(store, tables.summaries, before["run_id"], before["measure_id"])
    store_summaries(store, summaries())


def _summarising(
    scores: Columns, measures: Sequence[Measure], revision: int
) -> Callable[[], list[Columns]]:
    is_long = len(scores["value"]) > _ROWS_WORTH_A_THREAD
    return meanwhile(partial(summarise, scores, measures, revision), is_long)


def _in_series(scores: Columns, others: Columns) -> Flags:
    """Which scores share their run and measure with one of the others."""
    if not len(scores["run_id"]) or not len(others["run_id"]):
        return np.zeros(len(scores["run_id"]), bool)
    runs, run_codes = distinct(others["run_id"])
    measures, measure_codes = distinct(others["measure_id"])
    # One spare row and column, for the position -1.
    present = np.zeros((len(runs) + 1, len(measures) + 1), bool)
    present[run_codes, measure_codes] = True
    return present[positions(runs, scores["run_id"]), positions(measures, scores["measure_id"])]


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
        for name, found in zip(("mean", "median", "std"), row_summary(values), strict=True):
            figures[name][groups] = found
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
        store_summaries(store, list(fresh_summaries(store, run_ids, measures, revision, progress)))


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


def store_summaries(store: Store, parts: Sequence[Columns]) -> None:
    if parts:
        store.insert_arrays(tables.summaries, concatenate(parts))


def delete_series(store: Store, table: sa.Table, run_ids: Ints, measure_ids: Ints) -> None:
    """Delete the scores or summaries of each run under the measure given beside it."""
    by_runs: dict[bytes, tuple[Ints, list[int]]] = {}
    for measure_id in distinct(measure_ids)[0].tolist():
        runs, _ = distinct(run_ids[measure_ids == measure_id])
        by_runs.setdefault(runs.tobytes(), (runs, []))[1].append(measure_id)
    for runs, measures in by_runs.values():
        store.delete(
            table, store.one_of(table.c.run_id, runs), store.one_of(table.c.measure_id, measures)
        )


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
