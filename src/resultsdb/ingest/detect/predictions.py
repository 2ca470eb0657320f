"""One row for each instance: with a predicted column, or a column for each learner."""

import re
from collections.abc import Sequence

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.ingest.batch import Labels
from resultsdb.ingest.blocks import Block, ClassBlock, NumberBlock, Reading
from resultsdb.ingest.columns import Column
from resultsdb.ingest.detect.cases import case_columns, case_label, case_parts, column_parts
from resultsdb.ingest.detect.classes import class_labels, predicted_labels, probabilities
from resultsdb.ingest.detect.compound_headers import without_spreads
from resultsdb.ingest.detect.long import is_declared
from resultsdb.ingest.detect.roles import Roles
from resultsdb.ingest.detect.rows import drop_summaries, partition
from resultsdb.ingest.detect.vocabulary import (
    CASE_ROLES,
    ROLES,
    header_key,
    is_bookkeeping,
    is_interval_end,
    is_measure,
    is_size,
    is_unnamed,
)
from resultsdb.ingest.labels import Floats, groups, occurrence, where
from resultsdb.ingest.spellings import class_key
from resultsdb.measures import describe, name_words
from resultsdb.names import clean_case_label

_NOT_SPLITS = (None, "case", "instance")
_OFTEN_EXACT = 0.3  # a share of exact hits that quantities rarely reach
_FEW_CLASSES = 20
_MOST_NUMBERED_CLASSES = 1_000
_PREDICTED_BY = re.compile(
    r"(?:y_?)?pred(?:icted|ictions?)?[ _.:-]+(.+)|(.+?)[ _.:-]+(?:y_?)?pred(?:icted|ictions?)?",
    re.I,
)


def read_predictions(roles: Roles) -> Reading | None:
    options = roles.options
    _name_by_quantity(roles)
    actuals, predicted = roles.candidates("actual"), roles.candidates("predicted")
    if options.value_column or options.measure_column:
        return None
    if options.predicted_column or (actuals and predicted):
        return prediction_reading(roles, options.task)
    if not actuals:
        return None
    is_sure = options.actual_column or header_key(actuals[0].name) not in ROLES["actual"][-1]
    scores = [column for column in roles.free() if describe(column.name).kind != "spread"]
    has_measures = any(is_measure(column.name) for column in scores)
    if roles.candidates("learner") and is_sure and not has_measures:
        raise ResultsError(
            f"{roles.table.name} has actual values but no predictions. "
            f"Name one of {roles.headers()} with --predicted-column."
        )
    is_likely = is_sure or options.task or roles.candidates("instance") or roles.column("uniqueid")
    if options.actual_column or (is_likely and not has_measures and not roles.has("learner")):
        return prediction_reading(roles, options.task, by_order=True)
    return None


def prediction_reading(roles: Roles, task: str | None, by_order: bool = False) -> Reading:
    """`by_order` says that row order identifies an instance where no column does."""
    _take_projects_for_instances(roles)
    drop_summaries(roles)
    if part := partition(roles):
        held_out = "test" if "test" in part.names else None
        used = where(part, lambda name: name == held_out if held_out else "train" not in name)
        roles.drop(~used, "predictions outside the test set")
    if not roles.find("actual"):
        raise ResultsError(
            f"{roles.table.name} has predictions but no actual values. "
            f"Name one of {roles.headers()} with --actual-column."
        )
    actual = roles.find("actual")[0]
    dataset = roles.labels("dataset")
    if not roles.options.case_by_order or roles.options.instance_column:
        roles.find("instance")
    else:
        roles.use("ignored", roles.candidates("instance"))
    cases = case_columns(roles)
    if not roles.assigned("instance") and not roles.options.case_by_order:
        # What --case-column names is the instance, unless it is a fold or the like.
        splits = [c for c in cases if CASE_ROLES.get(header_key(c.name)) not in _NOT_SPLITS]
        roles.assign("instance", [column for column in cases if column not in splits])
        roles.assign("case", splits)
    split = case_label(roles, case_parts(roles, "split"))
    is_long = bool(roles.find("predicted"))
    if is_long:
        learners = {roles.find("predicted")[0]: roles.labels("learner")}
    else:
        learners = _learner_columns(roles, actual)
    of_splits = roles.design
    instance = _instances(roles, [next(iter(learners.values())), dataset, split], by_order)
    roles.design = of_splits

    numbers: dict[Column, Floats] = {}
    if task == "regression" or (task is None and actual.is_numeric):
        numbers = {column: roles.numbers(column) for column in [actual, *learners]}
        if not (finite := np.isfinite(numbers[actual])).all():
            problem = "the actual value is missing or infinite. Fill it in, or remove the row."
            raise roles.table.fault(int(np.argmin(finite)), actual, problem)
        if task is None and _could_be_classes(numbers[actual], [numbers[c] for c in learners]):
            if not (is_long and probabilities(roles, class_labels(roles, actual), None)):
                raise ResultsError(
                    f"{roles.table.name}: {actual.name!r} holds a few whole numbers, which could "
                    "be class labels or quantities. Pass --task classification or "
                    "--task regression."
                )
            numbers = {}
    blocks: list[Block] = []
    classes = None if numbers else class_labels(roles, actual)
    for column, learner in learners.items():
        key = column.name, learner, dataset, split, instance
        if classes:
            guessed = predicted_labels(roles, column, classes)
            chances = probabilities(roles, classes, guessed) if is_long else {}
            blocks.append(ClassBlock(*key, classes, guessed, chances))
        else:
            blocks.append(NumberBlock(*key, numbers[actual], numbers[column]))
    layout = "class predictions" if classes else "predictions"
    return Reading(layout if is_long else f"{layout}, a column for each learner", blocks)


def _name_by_quantity(roles: Roles) -> None:
    """`Actual Effort`, beside `Predicted Effort` or a column for each learner."""
    free = {header_key(column.name): column for column in roles.free()}
    keys = [key for key, column in free.items() if name_words(column.name)[:1] == ["actual"]]
    has_scores = any(
        is_declared(roles, c.name)
        or (describe(c.name).direction and not describe(c.name).has_units)
        for c in free.values()
    )
    if len(keys) != 1 or has_scores or roles.given("measure") or roles.candidates("actual"):
        return
    predicted = free.get(keys[0].replace("actual", "predicted", 1))
    if predicted and not roles.candidates("predicted"):
        roles.assign("predicted", [predicted])
    if roles.candidates("predicted") or not (roles.candidates("learner") or is_measure(keys[0])):
        roles.assign("actual", [free[keys[0]]])


def _take_projects_for_instances(roles: Roles) -> None:
    """A `project` is a dataset in defect prediction, but one row in effort estimation."""
    project = roles.column("project")
    if not project or project not in roles.free() or roles.candidates("instance"):
        return
    run = [column.text() for column in (project, *roles.candidates("learner"))]
    if len(groups(run)[1]) == roles.table.size:
        roles.assign("instance", [project])


def _instances(roles: Roles, run: Sequence[Labels], by_order: bool) -> Labels:
    if columns := roles.assigned("instance"):
        return case_label(roles, column_parts(roles, columns))
    if not (by_order or roles.options.case_by_order):
        first = roles.table.columns[0]
        has_index = is_unnamed(first.name) and len(first.text().names) < roles.table.size
        raise ResultsError(
            f"{roles.table.name} does not say which instance each prediction is for. Pass "
            f"--instance-column{' (1 for the unnamed index)' * has_index}, or --case-by-order if "
            "every learner lists the instances in the same order."
        )
    roles.note("instances are numbered by row order")
    return occurrence(run)


def _learner_columns(roles: Roles, actual: Column) -> dict[Column, Labels]:
    free = [c for c in roles.free() if not is_unnamed(c.name) and not is_size(c.name)]
    estimates = without_spreads([column.name for column in free])
    free = [c for c in free if c.name in estimates and not is_interval_end(c.name)]
    if actual.is_numeric:
        free = [c for c in free if c.has_fractions or not is_bookkeeping(c.name)]
    marked = {c: match for c in free if (match := _PREDICTED_BY.fullmatch(c.name))}
    names = {column: match[1] or match[2] for column, match in marked.items()}
    if not names:
        classes = (
            set()
            if actual.is_numeric
            else {class_key(clean_case_label(n)) for n in actual.text().names}
        )
        names = {
            column: column.name
            for column in free
            if not column.sample
            or (
                classes & {class_key(clean_case_label(n)) for n in column.sample}
                if classes
                else column.is_numeric
            )
        }
    if not names:
        raise ResultsError(
            f"{roles.table.name} has no predictions beside {actual.name!r}. "
            f"Name one of {roles.headers()} with --predicted-column."
        )
    roles.use("learner", list(names))
    return {column: roles.constant(roles.table.spelled(name)) for column, name in names.items()}


def _could_be_classes(actual: Floats, predictions: list[Floats]) -> bool:
    if not (_are_whole(actual[:1000]) and _are_whole(actual)):
        return False
    if actual.min() >= 0 and actual.max() <= 1:  # then fractions may be probabilities
        return True
    if not all(map(_are_whole, predictions)):
        return False
    if any(np.mean(values == actual) > _OFTEN_EXACT for values in predictions):
        return True
    used = np.unique(np.concatenate([np.unique(values) for values in [actual, *predictions]]))
    used = used[~np.isnan(used)]
    is_numbering = used[0] in (0, 1) and used[-1] <= min(len(used), _MOST_NUMBERED_CLASSES)
    return len(used) <= _FEW_CLASSES or bool(is_numbering)


def _are_whole(values: Floats) -> bool:
    return not (np.floor(values) < values).any()
