"""Storing predictions of numbers or classes, whose actuals must agree."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.ingest.batch import ClassPredictions, Labels, Predictions
from resultsdb.ingest.load.intake import Changes, Intake
from resultsdb.ingest.load.ledger import Arrival, standing_beside
from resultsdb.ingest.load.replaced import keep_errors
from resultsdb.stats.equality import equal
from resultsdb.stats.settings import DEFAULT_TOLERANCE
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.tabular.grouping import (
    Columns,
    Flags,
    Floats,
    Ints,
    concatenate,
    distinct,
    split,
    take,
)

_PREDICTIONS_A_PART = 1_000_000
# The engine groups this many instances in memory. Each further pass has to scan the rows again.
_INSTANCES_A_PASS, _MOST_PASSES = 250_000, 8
_VALUES = ("actual", "predicted")


def load_predictions(
    intake: Intake, predictions: Predictions | ClassPredictions
) -> tuple[Changes, Ints]:
    """Returns what changed, and the runs in which it did."""
    store = intake.store
    run_ids, run_codes = intake.runs(predictions.learner, predictions.dataset)
    split_ids = intake.ids(tables.cases, predictions.split)
    instance_ids = intake.ids(tables.cases, predictions.instance)
    if isinstance(predictions, Predictions):
        ledger = tables.NUMBERS
        actual, predicted = predictions.actual, predictions.predicted
    else:
        ledger = tables.CLASSES
        actual, predicted = (_class_ids(intake, getattr(predictions, name)) for name in _VALUES)
    changes, changed_runs = Changes(), []
    for index in intake.in_parts(
        "Storing predictions", run_codes, len(run_ids), _PREDICTIONS_A_PART
    ):
        incoming: Columns = {
            "run_id": run_ids[run_codes[index]],
            "split_id": split_ids[predictions.split.codes[index]],
            "instance_id": instance_ids[predictions.instance.codes[index]],
            "ingest_id": intake.ingest_ids[predictions.source[index]],
            "actual": actual[index],
            "predicted": predicted[index],
        }
        arrival = Arrival.of(
            ledger, standing_beside(store, ledger, incoming), incoming, intake.mode
        )
        changes.count(arrival.merged, partial(intake.describe_conflict, arrival))
        if not changes.n_conflicts:
            gone = arrival.write(store)
            if ledger is tables.NUMBERS and intake.mode != "add":
                keep_errors(store, intake.study, gone)
            changed_runs += [distinct(rows["run_id"])[0] for rows in (gone, arrival.written)]
        del incoming, arrival  # the next part can then take their memory
    changes.refuse_conflicts("prediction")
    return changes, np.unique(np.concatenate(changed_runs))


def _class_ids(intake: Intake, labels: Labels) -> Floats:
    """Each row's class id, or NaN where the label is empty."""
    ids = intake.ids_unless_empty(tables.classes, labels)
    return np.where(ids > 0, ids, np.nan)[labels.codes]


@dataclass(frozen=True)
class Actuals:
    ids_restart: bool
    """Whether an instance id means another instance in another split."""
    instances_repeat: bool
    """Whether one instance is in several splits."""
    n_zero: int
    is_uneven: bool
    """Whether some instances of a split have more predictions than others."""
    alike_splits: Ints
    """The splits, if they all have the same instances, and otherwise none."""
    cases: Columns | None
    """Where ids restart, the dataset_id, split_id and instance_id of each case."""


def inspect_actuals(store: Store, table: sa.Table, run_ids: Ints) -> dict[int, Actuals]:
    """By dataset, given all of its runs. Raises where two have different actuals for one case."""
    parts = list(_actuals_by_case(store, table, run_ids))
    if not parts:
        return {}
    seen, cases = concatenate(parts), tables.cases
    tolerance = DEFAULT_TOLERANCE if table is tables.numeric_predictions else 0.0
    no_split = sa.select(cases.c.id).where(
        cases.c.key == "", store.one_of(cases.c.id, distinct(seen["split_id"])[0])
    )
    has_split = ~np.isin(seen["split_id"], store.arrays(no_split)["id"])
    # Actuals that differ between splits, while each split agrees with itself, are other instances.
    _check(store, table, seen, equal(seen["least"], seen["most"], tolerance), by_split=True)
    in_splits = take(seen, has_split)
    restarting = in_splits["dataset_id"][~equal(*_over_splits(in_splits)[:2], tolerance)]
    restarts = np.isin(seen["dataset_id"], restarting)
    least, most, is_first = _over_splits(seen)
    agree = restarts | equal(least, most, tolerance)
    _check(store, table, seen | {"least": least, "most": most}, agree, by_split=False)
    seen |= {"has_split": has_split, "restarts": restarts, "is_first": is_first | restarts}
    dataset_ids, codes = distinct(seen["dataset_id"])
    indexes = split(codes, len(dataset_ids))
    return {d: _actuals(take(seen, i)) for d, i in zip(dataset_ids.tolist(), indexes, strict=True)}


def _actuals_by_case(store: Store, table: sa.Table, run_ids: Ints) -> Iterator[Columns]:
    """Each case's least and greatest actual and its number of predictions, in parts."""
    runs, instance, ours = tables.runs, table.c.instance_id, store.one_of(table.c.run_id, run_ids)
    ((first, last),) = store.rows(
        sa.select(sa.func.min(instance), sa.func.max(instance)).where(ours)
    )
    if first is None:
        return
    keys = [runs.c.dataset_id, table.c.split_id, instance]
    actual = sa.cast(table.c.actual, sa.Double)
    query = (
        sa.select(*keys, sa.func.min(actual).label("least"), sa.func.max(actual).label("most"))
        .add_columns(sa.cast(sa.func.count(), sa.Integer).label("n"))
        .join_from(table, runs, runs.c.id == table.c.run_id)
        .where(ours)
        .group_by(*keys)
    )
    step = max(_INSTANCES_A_PASS, (last - first) // _MOST_PASSES + 1)
    for start in range(first, last + 1, step):
        yield store.arrays(query.where(instance.between(start, min(start + step - 1, last))))


def _actuals(seen: Columns) -> Actuals:
    restarts, n_instances = bool(seen["restarts"][0]), int(seen["is_first"].sum())
    split_ids, splits = distinct(seen["split_id"])
    most = np.zeros(len(split_ids), np.int32)
    np.maximum.at(most, splits, seen["n"])
    are_alike = not restarts and n_instances * len(split_ids) == len(splits)
    keys = ("dataset_id", "split_id", "instance_id")
    return Actuals(
        ids_restart=restarts,
        instances_repeat=n_instances < len(splits),
        n_zero=int((seen["is_first"] & (seen["most"] == 0)).sum()),
        is_uneven=bool((seen["has_split"] & (seen["n"] < most[splits])).any()),
        alike_splits=split_ids if are_alike and seen["has_split"].all() else split_ids[:0],
        cases={name: seen[name] for name in keys} if restarts else None,
    )


def _over_splits(seen: Columns) -> tuple[Floats, Floats, Flags]:
    """For each row, its instance's least and greatest actual, and whether it is its first row."""
    instances, instance_codes = distinct(seen["instance_id"])
    datasets = distinct(seen["dataset_id"])[1].astype(np.int64)
    groups, codes = distinct(datasets * len(instances) + instance_codes)
    least, most = np.full(len(groups), np.inf), np.full(len(groups), -np.inf)
    np.minimum.at(least, codes, seen["least"])
    np.maximum.at(most, codes, seen["most"])
    chosen, is_first = np.empty(len(groups), np.int64), np.zeros(len(codes), bool)
    chosen[codes] = np.arange(len(codes))
    is_first[chosen] = True
    return least[codes], most[codes], is_first


def _check(store: Store, table: sa.Table, seen: Columns, agree: Flags, by_split: bool) -> None:
    if agree.all():
        return
    wrong = take(seen, ~agree)
    first = np.lexsort([wrong[name] for name in ("instance_id", "split_id", "dataset_id")])[0]
    case = {name: column[first].item() for name, column in wrong.items()}
    witnesses = store.rows(
        catalogue.with_run_names(table.c.actual)
        .where(tables.runs.c.dataset_id == case["dataset_id"])
        .where(table.c.instance_id == case["instance_id"])
        .where(table.c.split_id == case["split_id"] if by_split else sa.true())
        .order_by(table.c.actual, tables.learners.c.id)
    )
    claims = (
        f"{name} has {catalogue.in_words(store, table.c.actual, actual)}"
        for name, _, actual in (witnesses[0], witnesses[-1])
    )
    where = catalogue.name_of(store, tables.cases, case["split_id"]) if by_split else ""
    raise ResultsError(
        "Learners disagree on the actual value of instance "
        f"{catalogue.name_of(store, tables.cases, case['instance_id'])}"
        f"{f' in split {where}' if where else ''} of "
        f"{witnesses[0][1]}: {' and '.join(claims)}. "
        "Nothing was stored. Pass --instance-column and --case-column to name what identifies an "
        "instance, or correct the files."
    )
