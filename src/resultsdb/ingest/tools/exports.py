"""Our own exports. They name everything themselves, so they need no inference and no checks."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from resultsdb.errors import ResultsError
from resultsdb.experiment.design import PARTS, Design
from resultsdb.experiment.measures import describe
from resultsdb.experiment.names import clean_case_label, listed, name_key
from resultsdb.ingest.export_format import CHECKSUM, COLUMNS, PROPERTIES, RECORD
from resultsdb.ingest.infer.plan import Plan
from resultsdb.ingest.labels import Rows
from resultsdb.ingest.limits import name_problem
from resultsdb.ingest.read.categoricals import constant, names_of, renamed, trimmed, where
from resultsdb.ingest.read.table import Column, Table
from resultsdb.ingest.tidy.melt import Kind
from resultsdb.ingest.tidy.tables import Tidy
from resultsdb.options.parameters import flag

_RESULTS: dict[str, Kind] = {"score": "score", "prediction": "prediction", "class": "class"}
_NUMBERS = ("value", "actual", "predicted")
_LABELS = ("case_label", "instance", "actual_class", "predicted_class")
_MAY_BE_EMPTY = ("case_label", "predicted_class")
_TIDY_NAMES = {
    "case_label": "case",
    "actual_class": "actual",
    "predicted_class": "predicted",
    "property": "key",
    "setting": "value",
}
_USED_OPTIONS = (
    *("measure", "decimal", "trust_scales", "higher_is_better", "lower_is_better", "info"),
    *("count_from", "cases_are", "folds", "test_train_ratio"),
)


def is_export(table: Table) -> bool:
    return any(header.lower() == RECORD for header in table.headers)


def read_export(plan: Plan) -> Tidy:
    plan, table = plan.having(layout="resultsdb export", measures={}), plan.table
    if flags := [flag(option) for option in plan.options.stated() if option not in _USED_OPTIONS]:
        plan = plan.noting(f"an export names everything itself, so it ignores {listed(flags)}")
    record = table.names(_column(table, RECORD), "kind of record")
    tidy = Tidy(plan, is_export=True)
    for kind in filter(CHECKSUM.__ne__, names_of(record)):
        rows = np.flatnonzero(where(record, kind.__eq__))
        if kind not in COLUMNS:
            raise _fault(table, rows[0], RECORD, f"one of {', '.join(COLUMNS)}")
        cells = {_TIDY_NAMES.get(h, h): _cells(plan, kind, h, rows) for h in COLUMNS[kind]}
        _add(tidy, kind, pd.DataFrame(cells, rows, copy=False))
    return tidy


def _column(table: Table, header: str) -> Column:
    for column in table.columns:
        if column.name.lower() == header:
            return column
    raise ResultsError(
        f"{table.name} is an export that has lost its column {header}. Export it again."
    )


def _fault(table: Table, row: Any, header: str, wanted: str) -> ResultsError:
    problem = f"this must be {wanted}. Correct it, or export the study again."
    return table.fault(int(row), _column(table, header), problem)


def _cells(plan: Plan, kind: str, header: str, rows: Rows) -> Any:
    table, column = plan.table, _column(plan.table, header)
    if header in _NUMBERS:
        values = table.numbers(column, plan.options.decimal or "point")[rows]
        if header == "actual" and not np.isfinite(values).all():
            raise _fault(table, rows[np.argmin(np.isfinite(values))], header, "a finite number")
        return values
    if header in ("property", "setting"):  # info is any text, and stays as it was typed
        typed, spell = (
            trimmed(table.text(column)[rows]),
            table.as_typed if kind == "info" else table.spelled,
        )
        text = renamed(typed, list(map(spell, names_of(typed))))
        if kind != "info" and where(text, name_problem).any():
            raise _fault(table, rows[np.argmax(where(text, name_problem))], header, "a short name")
    else:
        text = trimmed(
            table.names(column, clean=clean_case_label if header in _LABELS else str)[rows]
        )
    if header not in _MAY_BE_EMPTY and not all(map(str.strip, names_of(text))):
        raise _fault(table, rows[np.argmin(where(text, str.strip))], header, "filled in")
    return text


def _add(tidy: Tidy, kind: str, frame: pd.DataFrame) -> None:
    file = np.zeros(len(frame), np.int32)
    if kind in _RESULTS:
        frame = frame if kind == "score" else frame.rename(columns={"case": "split"})
        column = constant(COLUMNS[kind][-1], len(frame))
        tidy.results[_RESULTS[kind]] = frame.assign(file=file, column=column)
    elif kind == "info":
        tidy.info.append(frame.assign(file=file))
    elif kind.endswith("tag"):
        tidy.tags.append(frame)
    else:
        add = {"measure": _add_measure, "design": _add_design, "bare label": _add_bare_label}[kind]
        for row, *names in frame.itertuples():
            add(tidy, row, *names)


def _add_measure(tidy: Tidy, row: int, measure: str, key: str, value: str) -> None:
    plan = tidy.plan
    if key not in PROPERTIES:
        raise _fault(plan.table, row, "property", f"one of {', '.join(PROPERTIES)}")
    if value not in PROPERTIES[key]:
        raise _fault(plan.table, row, "setting", f"one of {', '.join(PROPERTIES[key])}")
    spec = plan.measures.get(name_key(measure)) or describe(measure)
    spec = replace(spec, **{key: PROPERTIES[key][value]})
    tidy.plan = plan.having(measures={**plan.measures, name_key(measure): spec})


def _add_design(tidy: Tidy, row: int, dataset: str, key: str, value: str) -> None:
    design = tidy.designs.get(name_key(dataset), Design())
    try:
        tidy.designs[name_key(dataset)] = design.with_setting(key, value)
    except ValueError as wanted:
        raise _fault(tidy.plan.table, row, "setting", str(wanted)) from None


def _add_bare_label(tidy: Tidy, row: int, dataset: str, measure: str, value: str) -> None:
    if value not in PARTS:
        raise _fault(tidy.plan.table, row, "setting", f"one of {', '.join(PARTS)}")
    tidy.bare_parts[name_key(dataset), name_key(measure)] = PARTS[PARTS.index(value)]
    tidy.designs.setdefault(name_key(dataset), Design())
