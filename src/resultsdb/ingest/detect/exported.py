"""What `resultsdb export` writes: one long table whose first column says what each row is."""

from dataclasses import replace
from typing import Any, get_args

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.experiment.design import PARTS, Design
from resultsdb.experiment.measures import Direction, Kind, Statistic, describe
from resultsdb.experiment.names import clean_case_label, name_key
from resultsdb.ingest.batch import Info, Labels
from resultsdb.ingest.cells.columns import Column
from resultsdb.ingest.cells.labels import Floats, Mask, name_at, renamed, take, where
from resultsdb.ingest.cells.table import Table, name_problem
from resultsdb.ingest.gather.blocks import Block, ClassBlock, NumberBlock, Reading, ScoreBlock
from resultsdb.ingest.options import ReadOptions

LAYOUT = "resultsdb export"
RECORD = "resultsdb_record"
COLUMNS = {
    "prediction": ("learner", "dataset", "case_label", "instance", "actual", "predicted"),
    "class": ("learner", "dataset", "case_label", "instance", "actual_class", "predicted_class"),
    "score": ("learner", "dataset", "case_label", "measure", "value"),
    "measure": ("measure", "property", "setting"),
    "tag": ("learner", "property", "setting"),
    "design": ("dataset", "property", "setting"),
    "bare label": ("dataset", "measure", "setting"),
    "dataset_tag": ("dataset", "property", "setting"),
    "info": ("learner", "dataset", "case_label", "property", "setting"),
}
"""The columns that each kind of row fills. A prediction's `case_label` is its split."""
PROPERTIES: dict[str, dict[str, Any]] = {
    "direction": {"unknown": None} | {each: each for each in get_args(Direction)},
    "statistic": {each: each for each in get_args(Statistic)},
    "kind": {each: each for each in get_args(Kind)},
    "has_units": {"yes": True, "no": False},
}
"""Of a measure, with each value by its spelling."""

_LABELS = ("case_label", "instance", "actual_class", "predicted_class")
_MAY_BE_EMPTY = ("case_label", "predicted_class")


def is_export(table: Table) -> bool:
    return table.size > 0 and any(column.name.lower() == RECORD for column in table.columns)


def read_exported(table: Table, options: ReadOptions) -> Reading:
    """An export names everything itself, so it needs no plan."""
    cells = _Cells(table, options.decimal or "point")
    record = cells.names(RECORD, np.ones(table.size, np.bool_))
    cells.refuse(where(record, lambda n: n not in COLUMNS), RECORD, f"one of {', '.join(COLUMNS)}")
    rows = {kind: where(record, kind.__eq__) for kind in record.names}
    reading = Reading(LAYOUT, [])
    for kind, mask in rows.items():
        if kind == "measure":
            _read_measures(cells, mask, reading)
        elif kind == "design":
            _read_designs(cells, mask, reading)
        elif kind == "bare label":
            _read_bare_labels(cells, mask, reading)
        elif kind == "info":
            reading.info.append(_info(cells, mask))
        elif kind == "tag":
            for _, learner, key, value in cells.properties("learner", mask):
                reading.tags.setdefault(learner, {})[key] = value
        elif kind == "dataset_tag":
            for _, dataset, key, value in cells.properties("dataset", mask):
                reading.dataset_tags.setdefault(dataset, {})[key] = value
        else:
            reading.blocks.append(_block(cells, kind, mask))
    return reading


class _Cells:
    def __init__(self, table: Table, decimal: str) -> None:
        self.table, self.decimal = table, decimal

    def column(self, header: str) -> Column:
        for column in self.table.columns:
            if column.name.lower() == header:
                return column
        raise ResultsError(
            f"{self.table.name} is an export that has lost its column {header}. Export it again."
        )

    def fault(self, row: int, header: str, wanted: str) -> ResultsError:
        problem = f"this must be {wanted}. Correct it, or export the study again."
        return self.table.fault(row, self.column(header), problem)

    def refuse(self, wrong: Mask, header: str, wanted: str) -> None:
        if wrong.any():
            raise self.fault(int(np.argmax(wrong)), header, wanted)

    def names(self, header: str, rows: Mask) -> Labels:
        """For every row of the table, but checked only in these."""
        clean = clean_case_label if header in _LABELS else None
        labels = self.table.names(self.column(header), clean=clean)
        if header not in _MAY_BE_EMPTY:
            self.refuse(rows & ~where(labels, bool), header, "filled in")
        return labels

    def numbers(self, header: str) -> Floats:
        return self.table.numbers(self.column(header), self.decimal)

    def properties(self, owner: str, rows: Mask) -> list[tuple[int, str, str, str]]:
        """Each row's number, owner, property and setting, the last two in their own spelling."""
        owners, found = self.names(owner, rows), []
        texts = [self.column(header).text() for header in ("property", "setting")]
        for row in np.flatnonzero(rows).tolist():
            key, value = (self.table.spelled(name_at(text, row)) for text in texts)
            if not (key and value) or name_problem(key) or name_problem(value):
                raise self.fault(row, "setting", "a named property's value")
            found.append((row, name_at(owners, row), key, value))
        return found


def _block(cells: _Cells, kind: str, rows: Mask) -> Block:
    *headers, last = COLUMNS[kind]
    if kind == "score":
        learner, dataset, case, measure = (cells.names(header, rows) for header in headers)
        return ScoreBlock(last, learner, dataset, case, measure, cells.numbers(last), rows)
    learner, dataset, split, instance = (take(cells.names(h, rows), rows) for h in headers[:4])
    if kind == "class":
        truth, answer = (take(cells.names(header, rows), rows) for header in (headers[4], last))
        return ClassBlock(last, learner, dataset, split, instance, truth, answer, {})
    actual, predicted = cells.numbers("actual"), cells.numbers(last)
    cells.refuse(rows & ~np.isfinite(actual), "actual", "a finite number")
    return NumberBlock(last, learner, dataset, split, instance, actual[rows], predicted[rows])


def _info(cells: _Cells, rows: Mask) -> Info:
    learner, dataset, case = (take(cells.names(h, rows), rows) for h in COLUMNS["info"][:3])
    texts = [cells.column(header).text() for header in COLUMNS["info"][3:]]
    for header, text in zip(COLUMNS["info"][3:], texts, strict=True):
        cells.refuse(rows & ~where(text, str.strip), header, "filled in")
    key, value = (take(renamed(t, list(map(cells.table.as_typed, t.names))), rows) for t in texts)
    return Info(learner, dataset, case, key, value, np.zeros(len(key.codes), np.int32))


def _read_measures(cells: _Cells, rows: Mask, reading: Reading) -> None:
    for row, name, key, value in cells.properties("measure", rows):
        if key not in PROPERTIES:
            raise cells.fault(row, "property", f"one of {', '.join(PROPERTIES)}")
        if value not in PROPERTIES[key]:
            raise cells.fault(row, "setting", f"one of {', '.join(PROPERTIES[key])}")
        spec = reading.measures.get(name_key(name)) or describe(name)
        reading.measures[name_key(name)] = replace(spec, **{key: PROPERTIES[key][value]})


def _read_designs(cells: _Cells, rows: Mask, reading: Reading) -> None:
    for row, dataset, key, value in cells.properties("dataset", rows):
        try:
            design = reading.designs.get(name_key(dataset), Design())
            reading.designs[name_key(dataset)] = design.with_setting(key, value)
        except ValueError as wanted:
            raise cells.fault(row, "setting", str(wanted)) from None


def _read_bare_labels(cells: _Cells, rows: Mask, reading: Reading) -> None:
    dataset, measure = (cells.names(header, rows) for header in ("dataset", "measure"))
    part = cells.column("setting").text()  # in other rows it is free text
    for row in np.flatnonzero(rows).tolist():
        if not (found := next((each for each in PARTS if each == name_at(part, row)), None)):
            raise cells.fault(row, "setting", f"one of {', '.join(PARTS)}")
        key = name_key(name_at(dataset, row))
        reading.bare_parts[key, name_key(name_at(measure, row))] = found
        reading.designs.setdefault(key, Design())
