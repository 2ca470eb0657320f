"""Carry out a plan. Every layout becomes the same long frame, with a row for each result.

| Kind       | Columns                                              |
|------------|------------------------------------------------------|
| score      | learner, dataset, case, measure, value, step         |
| prediction | learner, dataset, split, instance, actual, predicted |
| class      | the same, with text for the actual and the predicted |

A result that failed has no value. `step` is there only with `--step`. Each row also has the `file`
and the `column` that it came from. Its index is its row in the plan's table, which has its line.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from resultsdb.experiment.measures import describe
from resultsdb.experiment.names import clean_name
from resultsdb.ingest.infer import row_names
from resultsdb.ingest.infer.plan import NAME_ROLES, Plan, Role
from resultsdb.ingest.infer.rows import step_numbers
from resultsdb.ingest.labels import Floats, Mask, Rows
from resultsdb.ingest.read.categoricals import (
    Text,
    combined,
    concatenated,
    encoded,
    from_codes,
    names_of,
)
from resultsdb.ingest.read.table import Column

Kind = Literal["score", "prediction", "class"]
SCORE_KEY = ["learner", "dataset", "case", "measure"]
PREDICTION_KEY = ["learner", "dataset", "split", "instance"]
_ROUNDING = 1e-6


@dataclass
class Melted:
    """A plan and its frame, which is made when it is first needed."""

    plan: Plan

    def amended(self, plan: Plan) -> "Melted":
        """The frame is kept where the plan gives the same results."""
        is_same = plan.table is self.plan.table and plan.of("score") == self.plan.of("score")
        melted = copy(self) if is_same else Melted(plan)
        melted.plan = plan
        return melted

    @property
    def kind(self) -> Kind:
        if not self.plan.of("predicted"):
            return "score"
        return "class" if self.plan.task == "classification" else "prediction"

    @cached_property
    def frame(self) -> pd.DataFrame:
        return (_scores if self.kind == "score" else _predictions)(self.plan, self.parts)

    @cached_property
    def parts(self) -> dict[str, Text]:
        """Of the cases in the table's rows, without those that the headers give."""
        return row_names.case_parts(self.plan)


def _scores(plan: Plan, parts: dict[str, Text]) -> pd.DataFrame:
    columns = plan.of("score")
    values = _values(plan, columns)
    learner, dataset, measure = (_names(plan, role, columns) for role in NAME_ROLES)
    partition = row_names.partition(plan)
    if partition is not None and names_of(partition) != ["test"]:
        halves = [_tiled(partition, len(columns)), measure]
        measure = combined(halves, lambda names: "_".join(names).removeprefix("test_"))
    case = _cases(plan, columns, parts)
    keys = {"learner": learner, "dataset": dataset, "case": case, "measure": measure}
    frame = _framed(plan, columns, {**keys, "value": values})
    for column in plan.of("step"):
        frame["step"] = np.tile(step_numbers(plan, column), len(columns))
    return frame[_present(plan, columns, values)] if plan.gaps_are_absent else frame


def _present(plan: Plan, columns: Sequence[Column], values: Floats) -> Mask:
    """A gap is a failed score only in a row that has no score of quality at all."""
    is_gap = np.isnan(values).reshape(len(columns), -1)
    kinds = [describe(plan.uses[column].names.get("measure", "")).kind for column in columns]
    is_lost = is_gap[np.array(kinds) == "quality"].all(axis=0)
    return np.asarray(~is_gap | is_lost).ravel()


def _predictions(plan: Plan, parts: dict[str, Text]) -> pd.DataFrame:
    (actual,), columns = plan.of("actual"), plan.of("predicted")
    instance = row_names.instances(plan)
    assert instance is not None
    cells: dict[str, Any] = {role: _names(plan, role, columns) for role in NAME_ROLES[:2]}
    cells["split"] = _tiled(row_names.case_labels(plan, parts), len(columns))
    cells["instance"] = _tiled(instance, len(columns))
    if plan.task == "classification":
        truth = row_names.actual_classes(plan, actual)
        answers = concatenated([_answers(plan, column, truth) for column in columns])
        cells |= {"actual": _tiled(truth, len(columns)), "predicted": answers}
        return _framed(plan, columns, cells)
    values = plan.numbers(actual)
    if not np.isfinite(values).all():
        problem = "the actual value is missing or infinite. Fill it in, or remove the row."
        raise plan.table.fault(int(np.argmin(np.isfinite(values))), actual, problem)
    cells["actual"] = values if len(columns) == 1 else np.tile(values, len(columns))
    return _framed(plan, columns, cells | {"predicted": _values(plan, columns)})


def _answers(plan: Plan, column: Column, truth: Text) -> Text:
    answers = row_names.predicted_classes(plan, column, truth)
    for failed in map(plan.table.text, plan.of("failed")):
        answers = combined([answers, failed], lambda names: "" if names[1] else names[0])
    return answers


def chances(plan: Plan) -> pd.DataFrame:
    """A row for each probability: the `entry` of the frame that it belongs to, and its `label`."""
    size, entries, labels, values = plan.table.size, list[Rows](), list[str](), list[Floats]()
    classes = names_of(row_names.actual_classes(plan, plan.of("actual")[0]))
    for place, predicted in enumerate(plan.of("predicted")):
        by_class = {
            plan.uses[column].called: _chances(plan, column)
            for column in plan.of("probability")
            if plan.uses[column].names == plan.uses[predicted].names
        }
        others = set(classes) - set(by_class)
        if len(by_class) == len(others) == 1:
            by_class[others.pop()] = 1 - next(iter(by_class.values()))
        entries += [np.arange(size) + place * size for _ in by_class]
        labels += by_class
        values += by_class.values()
    frame = pd.DataFrame(
        {
            "entry": np.array(entries, np.intp).ravel(),
            "label": _repeated(encoded(labels), size),
            "chance": np.array(values, np.float64).ravel(),
        }
    )
    return frame.dropna()


def _chances(plan: Plan, column: Column) -> Floats:
    values = _values(plan, [column])
    outside = (values < -_ROUNDING) | (values > 1 + _ROUNDING)
    if outside.any():
        problem = "a probability must be between 0 and 1. Correct it, or pass --ignore-column."
        raise plan.table.fault(int(np.argmax(outside)), column, problem)
    return values


def _framed(plan: Plan, columns: Sequence[Column], cells: dict[str, Any]) -> pd.DataFrame:
    """The cells are those of the first of these columns, then those of the second, and so on."""
    size, files = plan.table.size, plan.table.files
    if len(columns) == 1:  # a range and zeros take no memory
        index: Any = pd.RangeIndex(size)
        file = np.zeros(size, np.int32) if files is None else files
    else:
        index = np.tile(np.arange(size, dtype=np.int32), len(columns))
        file = np.zeros(len(index), np.int32) if files is None else np.tile(files, len(columns))
    column = _repeated(encoded(column.name for column in columns), size)
    return pd.DataFrame({**cells, "file": file, "column": column}, index, copy=False)


def _values(plan: Plan, columns: Sequence[Column]) -> Floats:
    """NaN in the rows of failed runs, whatever they reported."""
    values = list(map(plan.numbers, columns))
    if plan.of("failed"):
        values = list(np.where(row_names.failed_rows(plan), np.nan, values))
    return values[0] if len(values) == 1 else np.concatenate(values)


def _names(plan: Plan, role: Role, columns: Sequence[Column]) -> Text:
    """A header's name outranks the file's, and is joined to a column's."""
    headers = [plan.uses[column].names.get(role, "") for column in columns]
    in_headers = plan.table.checked(encoded(map(clean_name, headers)))
    if all(headers) and not plan.of(role):
        return _repeated(in_headers, plan.table.size)
    in_rows = row_names.row_names(plan, role)
    assert in_rows is not None
    if not any(headers):
        return _tiled(in_rows, len(columns))
    parts = [_repeated(in_headers, plan.table.size), _tiled(in_rows, len(columns))]
    if plan.of(role):
        return plan.table.checked(combined(parts, lambda names: "_".join(filter(None, names))))
    return combined(parts, lambda names: names[0] or names[1])


def _cases(plan: Plan, columns: Sequence[Column], in_rows: dict[str, Text]) -> Text:
    in_headers = header_parts(plan, columns)
    if not in_headers:
        return _tiled(row_names.case_labels(plan, in_rows), len(columns))
    parts = {part: _tiled(labels, len(columns)) for part, labels in in_rows.items()}
    for part, labels in in_headers.items():
        parts[f"inner {part}" if part in in_rows else part] = _repeated(labels, plan.table.size)
    return plan.table.checked(row_names.case_labels(plan, parts))


def header_parts(plan: Plan, columns: Sequence[Column]) -> dict[str, Text]:
    """The parts of cases that headers give, with a label for each column."""
    headers = [plan.uses[column].names for column in columns]
    parts = dict.fromkeys(part for names in headers for part in names if part not in NAME_ROLES)
    return {part: encoded(names.get(part, "") for names in headers) for part in parts}


def _tiled(text: Text, times: int) -> Text:
    return text if times == 1 else from_codes(np.tile(text.codes, times), names_of(text))


def _repeated(text: Text, times: int) -> Text:
    if len(text.categories) == 1:
        return from_codes(np.zeros(len(text) * times, np.int8), names_of(text))
    return from_codes(np.repeat(text.codes, times), names_of(text))
