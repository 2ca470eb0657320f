"""Class labels and their probabilities in a table of predictions."""

import re

import numpy as np

from resultsdb.ingest.batch import Labels
from resultsdb.ingest.columns import Column
from resultsdb.ingest.detect.roles import Roles
from resultsdb.ingest.detect.vocabulary import header_key
from resultsdb.ingest.labels import Floats, first_row, renamed, where
from resultsdb.ingest.numerals import is_failed, is_number
from resultsdb.names import clean_case_label, name_key

_OF_CLASS = re.compile(
    r"(?:y_|pred_)?(?:p|prob|proba|probability|confidence)(?:[ _.]class)?[ _.(:]+(.+?)\)?"
    r"|(?:p|prob|proba)(\d+)|(.+)[ _.](?:prob|proba|probability)",
    re.I,
)
_OF_POSITIVE = ("probability", "prob", "proba", "yprob", "yproba", "yscore", "predproba", "score")
_POSITIVE = ("1", "true", "yes", "positive", "pos")
_ROUNDING = 1e-6


def class_labels(roles: Roles, column: Column) -> Labels:
    return roles.table.names(column, "actual class", clean_case_label)


def predicted_labels(roles: Roles, column: Column, actual: Labels) -> Labels:
    """`NA` is a failed prediction, unless it is one of the classes."""
    labels = roles.table.names(column, clean=clean_case_label)
    classes = set(map(name_key, actual.names))
    unknown = [name for name in labels.names if name_key(name) not in classes]
    failed = set(filter(is_failed, unknown))
    strange = [name for name in unknown if name not in failed]
    for name in strange:
        if is_number(name) and not name.lstrip("-").isdigit():
            raise roles.table.fault(
                first_row(labels, name),
                column,
                f"{name!r} is not a class such as {actual.names[0]!r}. Spell predicted and actual "
                "classes alike, with probabilities in columns of their own; for quantities, pass "
                "--task regression.",
            )
    return renamed(labels, ["" if name in failed else name for name in labels.names])


def probabilities(roles: Roles, actual: Labels, predicted: Labels | None) -> dict[str, Floats]:
    """By class: from columns named after the classes, or one for the positive class of two."""
    classes = list(dict.fromkeys(map(name_key, actual.names)))
    columns: dict[str, Column] = {}
    for column in roles.free():
        match = _OF_CLASS.fullmatch(column.name)
        for spelling in column.name, match[match.lastindex or 0] if match else "":
            if (name := name_key(clean_case_label(spelling))) in classes and column.is_numeric:
                columns[name] = column
    positive = next((name for name in classes if name in _POSITIVE), None)
    if not columns and positive and len(classes) == 2:
        single = [c for c in roles.free() if header_key(c.name) in _OF_POSITIVE and c.is_numeric]
        if single and _is_chance_of(positive, roles.numbers(single[0]), predicted):
            columns[positive] = single[0]
    if len(columns) < (1 if len(classes) == 2 else 2) and len(columns) < len(classes):
        return {}
    found = {name: roles.numbers(column) for name, column in columns.items()}
    for name, values in found.items():
        if (outside := (values < -_ROUNDING) | (values > 1 + _ROUNDING)).any():
            problem = "a probability must be between 0 and 1. Correct it, or rename the column."
            raise roles.table.fault(int(np.argmax(outside)), columns[name], problem)
    if len(classes) == 2 and len(found) == 1:
        ((name, values),) = found.items()
        found[classes[1 - classes.index(name)]] = 1 - values
    for column in _of_unseen_classes(roles, columns, np.sum(list(found.values()), axis=0)):
        columns[column.name], found[column.name] = column, roles.numbers(column)
    if predicted:
        roles.use("probability", list(columns.values()))
    return found


def _of_unseen_classes(roles: Roles, known: dict[str, Column], total: Floats) -> list[Column]:
    """Columns headed like the known ones that make up the rest: classes with no instance here."""
    if not np.any(total < 1 - _ROUNDING):
        return []
    name, first = next(iter(known.items()))
    start, _, end = name_key(first.name).rpartition(name)
    others = {name_key(c.name): c for c in roles.free() if c not in known.values()}
    alike = [c for key, c in others.items() if key.startswith(start) and key.endswith(end)]
    values = {column: column.floats(".")[0] for column in alike if column.is_numeric}
    return [c for c, own in values.items() if not ((own < 0) | (total + own > 1.05)).any()]


def _is_chance_of(positive: str, values: Floats, predicted: Labels | None) -> bool:
    """Not a margin, nor the confidence in whichever class was predicted."""
    if ((values < 0) | (values > 1)).any():
        return False
    if predicted is None:
        return True
    against = values[where(predicted, lambda name: name and name_key(name) != positive)]
    return bool(2 * np.count_nonzero(against > 0.5) <= len(against))
