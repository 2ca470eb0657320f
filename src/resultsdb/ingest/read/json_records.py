"""JSON and JSON Lines: records, columns, nested objects, and each of pandas' orients."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import SPREADS, describe, name_words
from resultsdb.ingest import limits
from resultsdb.ingest.limits import check_cells
from resultsdb.ingest.read.numerals import is_number
from resultsdb.ingest.read.table import Table, plain_table
from resultsdb.ingest.vocabulary import (
    CASE_ROLES,
    OTHER_STEPS,
    ROLES,
    STEPS,
    header_key,
    is_measure,
    is_usual_header,
    step_key,
)

_PLURALS = {k for group in (*ROLES["learner"], *ROLES["dataset"]) for k in group if k.endswith("s")}
_SUMMARY_WORDS = SPREADS | {"mean", "avg", "average", "median"}

Record = dict[str, Any]

# Numbers stay as typed, like the cells of any other file.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_FILLED = re.compile(r"\S")
_START = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{\]])')


def is_json(head: str) -> bool:
    return bool(_START.match(head))


def read_json(name: str, text: str) -> Table:
    try:
        documents = _documents(text)
        first, second = next(documents), next(documents, None)
        if second is None:
            return _table(name, "record", enumerate(_records(first[1]), 1))
        return _table(name, "line", chain([first, second], documents))
    except json.JSONDecodeError as error:
        raise ResultsError(
            f"{name}, line {error.lineno}, character {error.colno}: not valid JSON ({error.msg}). "
            "Correct it; if a job was cut short, remove the unfinished record."
        ) from None
    except RecursionError:
        raise ResultsError(
            f"{name} nests deeper than {limits.JSON_DEPTH} levels. Write one flat record a row."
        ) from None


def _documents(text: str) -> Iterator[tuple[int, Any]]:
    line, counted_to, end = 1, 0, 0
    while filled := _FILLED.search(text, end):
        start = filled.start()
        line += text.count("\n", counted_to, start)
        counted_to = start
        document, end = _DECODER.raw_decode(text, start)
        yield line, document


def _records(document: Any) -> Iterable[Any]:
    if not isinstance(document, dict):
        rows = document if isinstance(document, list) else [document]
        is_grid = rows and all(isinstance(row, list) for row in rows)
        return _under_header(rows[0], rows[1:]) if is_grid else rows
    document = _with_named_records(document)
    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        rows = _under_header(document["columns"], document["data"])
        index = document.get("index")
        if not isinstance(index, list) or len(index) != len(rows):
            return rows
        return [
            {"": label, **row} if isinstance(row, dict) else row
            for label, row in zip(index, rows, strict=True)
        ]
    if (
        _are_all(values, list)
        and len(set(map(len, values))) == 1
        and not all(map(_are_records, values))
    ):
        return (dict(zip(document, row, strict=True)) for row in zip(*values, strict=True))
    if sum(map(_are_records, values)) == 1:
        return _unnested(document)
    if _are_all(values, dict):
        if all(key.isdigit() for key in document):
            return values
        if not any(isinstance(cell, list | dict) for value in values for cell in value.values()):
            return _by_inner_key(document)
    return _by_levels(document, {})


def _with_named_records(document: Record) -> Record:
    """`"models": {"svm": {...}, "rf": {...}}` is a list of records, unless others have scores."""
    if _PLURALS.isdisjoint(map(header_key, document)):  # which spares most files the search
        return document
    scored = [key for key, value in document.items() if _has_scores(value)]
    if len(scored) != 1 or header_key(key := scored[0]) not in _PLURALS:
        return document
    if not all(map(_has_scores, document[key].values())):
        return document
    return document | {key: [{key: name} | member for name, member in document[key].items()]}


def _has_scores(value: Any) -> bool:
    members = value.items() if isinstance(value, dict) else ()
    return any(is_measure(key) or _has_scores(member) for key, member in members)


def _unnested(record: Record) -> Iterator[Record]:
    """The records in its one list of them, at any depth, each with the names around it."""
    (inner,) = filter(_are_records, record.values())
    # A number in an object beside the list, as in `summary.accuracy`, is about all of them.
    around = {
        key: value
        for key, value in _flattened(record)
        if not isinstance(value, list) and (key in record or _is_name(key, value))
    }
    for member in inner:
        for row in _unnested(member) if _nests_results(member) else [member]:
            yield around | row


def _is_name(key: str, value: Any) -> bool:
    return is_usual_header(key) and not is_number(str(value))


def _nests_results(record: Record) -> bool:
    """Whether its scores are in a list of records, unlike a score beside a list of messages."""
    lists = list(filter(_are_records, record.values()))
    if len(lists) != 1 or any(is_measure(key) for key, _ in _flattened(record)):
        return False
    return any(map(is_usual_header, lists[0][0])) or _nests_results(lists[0][0])


def _are_all(values: list[Any], kind: type) -> bool:
    return bool(values) and all(isinstance(value, kind) for value in values)


def _are_records(value: Any) -> bool:
    return isinstance(value, list) and _are_all(value, dict)


def _under_header(header: list[Any], rows: list[Any]) -> list[Any]:
    names = list(map(_text, header))
    fits = len(set(names)) == len(names)
    return [
        dict(zip(names, row, strict=True))
        if fits and isinstance(row, list) and len(row) == len(names)
        else None
        for row in rows
    ]


def _by_inner_key(document: dict[str, Record]) -> list[Record]:
    """`{column: {row: cell}}`, unless it is the inner keys that are headers."""
    rows = list(dict.fromkeys(row for cells in document.values() for row in cells))
    if any(map(is_usual_header, rows[:100])) and not any(map(is_usual_header, document)):
        return [{"": key, **cells} for key, cells in document.items()]
    check_cells("The JSON object", len(rows), len(document))
    return [{"": row} | {key: cells.get(row) for key, cells in document.items()} for row in rows]


def _by_levels(value: Any, keys: Record) -> Iterator[Record]:
    """`{learner: {dataset: ...}}` gives the columns `level 1` and `level 2`."""
    if len(keys) > limits.JSON_DEPTH:  # each level is a cell in every row
        raise RecursionError
    if _are_records(value):
        yield from (keys | record for record in value)
    elif not isinstance(value, dict):
        yield keys | {"score": value}
    elif any(map(is_usual_header, value)):
        yield keys | value
    else:
        for key, inner in value.items():
            yield from _by_levels(inner, keys | {f"level {len(keys) + 1}": key})


def _table(name: str, unit: str, records: Iterable[tuple[int, Any]]) -> Table:
    columns: dict[str, list[str]] = {}
    numbers: list[int] = []
    for number, record in records:
        if not isinstance(record, dict):
            raise ResultsError(
                f"{name}, {unit} {number}: expected an object such as "
                '{"learner": "svm", "accuracy": 0.9}, or a list that fits the header.'
            )
        for row in _rows(record):
            for key, cell in row.items():
                if key not in columns:
                    check_cells(name, len(numbers), len(columns) + 1)
                    columns[key] = []
                cells = columns[key]
                if len(cells) < len(numbers):
                    cells += [""] * (len(numbers) - len(cells))
                cells.append(cell if isinstance(cell, str) else _text(cell))
            numbers.append(number)
    if not columns:
        raise ResultsError(f"{name} is empty.")
    check_cells(name, len(numbers), len(columns))
    filled = [cells + [""] * (len(numbers) - len(cells)) for cells in columns.values()]
    headers = [key.strip() for key in columns]
    return plain_table(name, headers, np.array(filled, object).T, numbers, unit)


def _rows(record: Record) -> list[Record]:
    """A flat record, or one for each fold where it lists the scores of its folds or steps."""
    if all(isinstance(cell, str) for cell in record.values()):
        return [record]
    if _nests_results(record):
        return [row for inner in _unnested(record) for row in _rows(inner)]
    flat = dict(_flattened(record))
    lists = {key: cell for key, cell in flat.items() if isinstance(cell, list)}
    steps = {len(cell) for key, cell in lists.items() if _counts_steps(key)}
    listed = {
        key: cell
        for key, cell in lists.items()
        if (len(cell) in steps if steps else _lists_cases(key))
    }
    if len(lengths := set(map(len, listed.values()))) != 1 or lengths == {0}:
        return [flat]
    # Repeated in each fold, a mean would pass for a score of that fold.
    listed_words = [set(name_words(key)) - {"scores"} for key in listed]
    for key in flat.keys() - listed.keys():
        words = set(name_words(key))
        if words & _SUMMARY_WORDS and words - _SUMMARY_WORDS - {"scores"} in listed_words:
            del flat[key]
    folds = zip(*listed.values(), strict=True)
    return [flat | dict(zip(listed, fold, strict=True)) for fold in folds]


def _lists_cases(key: str) -> bool:
    """The two ends of an interval are no folds."""
    return (is_measure(key) and describe(key).kind != "spread") or header_key(key) in CASE_ROLES


def _counts_steps(key: str) -> bool:
    return step_key(key) in (*STEPS, *OTHER_STEPS)


def _flattened(record: Record, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_text, value))}]"
    if isinstance(value, dict):
        return ", ".join(f"{key}={_text(item)}" for key, item in value.items())
    return "" if value is None else str(value)
