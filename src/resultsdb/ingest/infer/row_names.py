"""What a plan's key columns, and the names of its files, say of each row."""

from collections.abc import Mapping, Sequence

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.experiment.credentials import masked, names_secret
from resultsdb.experiment.design import PARTS
from resultsdb.experiment.names import clean_case_label, clean_name, name_key
from resultsdb.ingest.cases import part_names, spell_case
from resultsdb.ingest.infer.plan import NAME_ROLES, Plan, Role
from resultsdb.ingest.labels import Mask
from resultsdb.ingest.read.categoricals import (
    Text,
    combined,
    constant,
    encoded,
    from_codes,
    groups,
    names_of,
    numbered,
    renamed,
    where,
)
from resultsdb.ingest.read.numerals import is_failed, is_number
from resultsdb.ingest.read.table import Column
from resultsdb.ingest.vocabulary import ROLES

# Our own output leaves these empty for a run that has no cases or no splits.
_MAY_BE_EMPTY = ("case", "caselabel", "split")


def row_names(plan: Plan, role: Role) -> Text | None:
    """The learner, dataset or measure. None where only the headers give it."""
    if not (columns := plan.of(role)):
        return of_files(plan, role) if role in plan.names else None
    parts = [plan.table.names(columns[0], role), *map(plan.table.names, columns[1:])]
    if role == "learner":
        parts = list(map(_without_credentials, columns, parts))
    if len(parts) == 1:
        return parts[0]
    return plan.table.checked(combined(parts, lambda names: "_".join(filter(None, names))))


def _without_credentials(column: Column, names: Text) -> Text:
    """A learner may be named after its settings, or by an id that looks like a key."""
    if any(column.key in headers for headers in ROLES["learner"]):
        return names
    key = column.name if names_secret(column.name) else "id"
    return renamed(names, [masked(name, key) for name in names_of(names)])


def of_files(plan: Plan, role: str) -> Text:
    table, clean = plan.table, clean_name if role in NAME_ROLES else clean_case_label
    names = [clean(names[role]) for names in plan.names_by_file or [plan.names]]
    if not all(names):
        raise ResultsError(f"{table.name}: a name is empty.")
    if table.files is None:
        return table.checked(constant(names[0], table.size))
    return table.checked(encoded(names)[table.files])


def partition(plan: Plan) -> Text | None:
    columns = plan.of("partition")
    return plan.table.names(columns[0], "partition", name_key) if columns else None


def run_keys(plan: Plan) -> list[Text]:
    """What rows are counted within, when they pair by order."""
    table = plan.table
    keys = [row_names(plan, role) for role in NAME_ROLES if plan.of(role)]
    keys += [partition(plan), *map(table.text, plan.of("step"))]
    file = constant("", table.size)
    if table.files is not None:
        file = from_codes(table.files, [str(n) for n in range(len(table.file_names))])
    filled = (text for text in keys if text is not None)
    return [file, *(renamed(text, list(map(name_key, names_of(text)))) for text in filled)]


def case_parts(plan: Plan) -> dict[str, Text]:
    """Such as the `repeat` and the `fold`. For predictions, they make the split."""
    are_scores = not plan.of("predicted")
    by_order = are_scores and plan.design.by_order
    parts = column_parts(plan, plan.of("case"), may_lack=are_scores and not by_order)
    for part in ("case", *PARTS):
        if part not in plan.names:
            continue
        labels = of_files(plan, part)
        if part not in parts:
            parts[part] = labels
        elif not _are_equal(parts[part], labels):
            parts[f"file {part}"] = labels
    if by_order:
        parts["order"] = numbered([*run_keys(plan), *parts.values()])
    return parts


def _are_equal(one: Text, other: Text) -> bool:
    examples = groups([one, other])[1]
    return bool(one[examples].tolist() == other[examples].tolist())


def column_parts(plan: Plan, columns: Sequence[Column], may_lack: bool = False) -> dict[str, Text]:
    """With `may_lack`, a column may be empty for a whole run, as a seed can be."""
    parts = {}
    for column, usual in zip(columns, part_names([column.name for column in columns]), strict=True):
        part = plan.uses[column].called or usual
        is_needed = column.key not in _MAY_BE_EMPTY
        noun = "instance" if part == "instance" else "case"
        needed = noun if is_needed and not may_lack else None
        labels = parts[part] = plan.table.names(column, needed, clean_case_label)
        if is_needed and may_lack and "" in names_of(labels):
            run, filled = groups(run_keys(plan))[0], where(labels, bool)
            gaps = ~filled & (np.bincount(run, filled) > 0)[run]
            if gaps.any():
                problem = "the case is empty. Fill it in, or remove the row."
                raise plan.table.fault(int(np.argmax(gaps)), column, problem)
    return parts


def case_labels(plan: Plan, parts: Mapping[str, Text]) -> Text:
    if len(parts) < 2:
        return next(iter(parts.values()), constant("", plan.table.size))
    labels = combined([*parts.values()], lambda n: spell_case(dict(zip(parts, n, strict=True))))
    return plan.table.checked(labels)


def instances(plan: Plan) -> Text | None:
    """Of predictions, or of the scores whose cases have such a part."""
    if not plan.of("predicted"):
        return case_parts(plan).get("instance")
    if columns := plan.of("instance"):
        return case_labels(plan, column_parts(plan, columns))
    return numbered([*run_keys(plan), *case_parts(plan).values()])


def failed_rows(plan: Plan) -> Mask:
    failed = np.zeros(plan.table.size, np.bool_)
    for column in plan.of("failed"):
        failed |= where(plan.table.text(column), bool)
    return failed


def actual_classes(plan: Plan, column: Column) -> Text:
    return plan.table.names(column, "actual class", clean_case_label)


def predicted_classes(plan: Plan, column: Column, actual: Text) -> Text:
    """`NA` is a failed prediction, unless it is one of the classes."""
    labels = plan.table.names(column, clean=clean_case_label)
    classes = set(map(name_key, names_of(actual)))
    unknown = [name for name in names_of(labels) if name_key(name) not in classes]
    for name in unknown:
        if is_number(name) and not name.lstrip("-").isdigit():
            raise plan.table.fault(
                int(np.argmax(where(labels, name.__eq__))),
                column,
                f"{name!r} is not a class such as {actual[0]!r}. Spell predicted and actual "
                "classes alike, with probabilities in columns of their own; for quantities, pass "
                "--task regression.",
            )
    failed = set(filter(is_failed, unknown))
    return renamed(labels, ["" if name in failed else name for name in names_of(labels)])
