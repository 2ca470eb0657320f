"""Tables whose columns of numbers are learners, datasets or folds."""

import re

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.ingest.blocks import Block, Reading, ScoreBlock
from resultsdb.ingest.columns import Column
from resultsdb.ingest.files import stem
from resultsdb.ingest.labels import Floats, where
from resultsdb.ingest.layouts.cases import case_label, score_case_parts
from resultsdb.ingest.layouts.long import is_declared, no_measure
from resultsdb.ingest.layouts.roles import Roles
from resultsdb.ingest.layouts.rows import drop_summaries, partition
from resultsdb.ingest.layouts.vocabulary import (
    CASE_ROLES,
    could_be_baseline,
    header_key,
    is_generic_measure,
    is_size,
    is_summary,
    is_unnamed,
    is_usual_learner,
)
from resultsdb.measures import describe
from resultsdb.names import listed, name_key

_NUMBERED = re.compile(r"([a-z]*)[ _#.=-]*(\d+)(?:\.0)?", re.I)
_ROUNDING = 0.01


def read_wide(roles: Roles) -> Reading | None:
    options = roles.options
    if options.layout == "measures" or options.value_column:
        return None
    layout = options.layout or _layout(roles)
    if not layout:
        _name_index(roles)
    return wide_reading(roles, layout) if layout else None


def wide_reading(roles: Roles, layout: str) -> Reading:
    """`layout` says what the columns are: `learners`, `datasets` or `cases`."""
    across = layout.removesuffix("s")
    down = [role for role in ("dataset", "learner") if role != across]
    _name_rows(roles, down, across)
    if across != "case":
        roles.assign(across, [])
    drop_summaries(roles, is_wide=True)
    if part := partition(roles):
        roles.drop(
            ~where(part, lambda name: name.startswith("test")), "scores outside the test set"
        )
    names = {role: roles.labels(role) for role in [*down, "measure"]}
    parts = score_case_parts(roles, list(names.values()))
    values = {column: roles.numbers(column) for column in _score_columns(roles, across)}
    if not values:
        raise no_measure(roles)

    present = None
    if across == "learner":
        values = {c: v for c, v in values.items() if not _is_average_column(c, values)}
    elif across == "dataset":
        present = ~where(names["learner"], lambda name: _is_summary_row(roles, name, values))
    roles.use(across, list(values))
    case = case_label(roles, parts)
    blocks: list[Block] = []
    for column, value in values.items():
        if across == "case":
            role, label = _numbered(column) or ("fold", column.name)
            role = f"inner {role}" if role in parts else role
            case = case_label(roles, parts | {role: roles.constant(label)})
        else:
            names[across] = roles.constant(roles.table.spelled(column.name))
        run = names["learner"], names["dataset"]
        blocks.append(ScoreBlock(column.name, *run, case, names["measure"], value, present))
    return Reading(f"a column for each {across}", blocks)


def _layout(roles: Roles) -> str | None:
    columns = _score_columns(roles, "case")
    if not columns:
        return None
    if _are_folds(columns):
        return "cases"
    if _are_measures(roles, columns):
        return None
    has_learner, has_dataset = roles.has("learner"), roles.has("dataset")
    is_named = bool(roles.given("measure") or roles.options.directed)
    if (has_learner and has_dataset) or (len(columns) < 2 and (has_learner or not is_named)):
        return None
    corner = _corner(roles)
    in_header = any(is_usual_learner(column.name) for column in columns)
    in_rows = bool(corner and any(map(is_usual_learner, corner.sample)))
    if has_learner:
        if is_named and roles.find("learner"):
            return "datasets"
    elif roles.find("dataset") or (in_header and not in_rows) or (has_dataset and not corner):
        return "learners"
    elif in_rows and not in_header:
        return None if has_dataset else "datasets"
    raise ResultsError(
        f"{roles.table.name}: nothing says what the columns "
        f"{listed((repr(column.name) for column in columns), 4)} are. Pass --layout learners or "
        "--layout datasets, with --as-measure NAME; or --layout measures."
    )


def _are_folds(columns: list[Column]) -> bool:
    numbered = [found for column in columns if (found := _numbered(column))]
    if len(numbered) < max(len(columns), 2):
        return False
    numbers = [int(number) for _, number in numbered]
    has_words = all(column.name[0].isalpha() for column in columns)
    # Bare numbers may be the ids of datasets, unless they count up from the start.
    return has_words or (min(numbers) <= 1 and max(numbers) - min(numbers) < len(numbers))


def _numbered(column: Column) -> tuple[str, str] | None:
    """`Fold 3` is the case role `fold` with the label `3`."""
    match = _NUMBERED.fullmatch(column.name[:100])
    role = match and CASE_ROLES.get(match[1].lower() or "fold")
    return (role, match[2]) if match and role else None


def _are_measures(roles: Roles, columns: list[Column]) -> bool:
    given = name_key(roles.given("measure") or "")
    for column in columns:
        is_named = name_key(column.name) == given or is_declared(roles, column.name)
        if is_named or is_generic_measure(column.name):
            return True
    known = sum(bool(describe(column.name).direction) for column in columns)
    # A learner or a dataset may happen to share its name with a measure.
    return 2 * known >= len(columns) if given else known > 0


def _corner(roles: Roles) -> Column | None:
    """The first free column of text."""
    for column in roles.free():
        if column.sample and not column.is_numeric:
            return None if header_key(column.name) in CASE_ROLES else column
        if not is_unnamed(column.name):
            break
    return None


def _name_rows(roles: Roles, down: list[str], across: str) -> None:
    corner = _corner(roles)
    first = roles.table.columns[0]
    if not corner and is_unnamed(first.name) and first in roles.free() and not _counts_rows(first):
        corner = first  # datasets named by their ids
    missing = [role for role in down if not roles.has(role)]
    if corner and missing:
        is_learner = across == "case" and "learner" in missing
        roles.assign("learner" if is_learner else missing[0], [corner])
    if not roles.has("measure") and not roles.options.directed:
        hints = [corner.name if corner else "", stem(roles.path) if roles.path else ""]
        if hint := next((hint for hint in hints if describe(hint).direction), None):
            roles.defaults["measure"] = hint


def _counts_rows(column: Column) -> bool:
    return not column.sample or column.sample[0].strip() in ("0", "1")


def _name_index(roles: Roles) -> None:
    """An unnamed column of text beside the measures holds whichever name is lacking."""
    corner = _corner(roles)
    if not corner or not is_unnamed(corner.name):
        return
    if not roles.has("learner"):
        if roles.has("dataset") or any(map(is_usual_learner, corner.sample)):
            roles.assign("learner", [corner])
    elif not roles.has("dataset"):
        roles.assign("dataset", [corner])


def _score_columns(roles: Roles, across: str) -> list[Column]:
    keys = {c for role in ("learner", "dataset") if role != across for c in roles.candidates(role)}

    def holds_scores(column: Column) -> bool:
        name = column.name
        if column in keys or is_unnamed(name) or (column.sample and not column.is_numeric):
            return False
        if header_key(name) in CASE_ROLES or is_size(name):
            return column.has_fractions
        if is_summary(name):
            return across == "learner" and could_be_baseline(name)
        return bool(roles.options.layout) or describe(name).kind != "cost"

    return [column for column in roles.free() if holds_scores(column)]


def _is_average_column(column: Column, values: dict[Column, Floats]) -> bool:
    if not could_be_baseline(column.name):
        return False
    others = [value for other, value in values.items() if not could_be_baseline(other.name)]
    return len(others) > 1 and _is_average_of(values[column], np.array(others))


def _is_summary_row(roles: Roles, learner: str, values: dict[Column, Floats]) -> bool:
    found = is_summary(learner)
    if found and could_be_baseline(learner):
        learners, grid = roles.labels("learner"), np.array(list(values.values())).T
        own, others = grid[where(learners, learner.__eq__)], grid[~where(learners, is_summary)]
        found = len(own) == 1 and len(others) > 1 and _is_average_of(own[0], others)
    if found:
        roles.note(f"skipped the summary row {learner!r}")
    return found


def _is_average_of(own: Floats, others: Floats) -> bool:
    """`Mean` is a summary if it is the mean of the rest, and otherwise a baseline learner."""
    whole = np.isfinite(others).all(axis=0)
    with np.errstate(all="ignore"):
        averages = others[:, whole].mean(axis=0), np.median(others[:, whole], axis=0)
        return any(np.allclose(own[whole], average, rtol=_ROUNDING) for average in averages)
