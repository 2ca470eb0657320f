"""Tables whose columns of numbers are learners, datasets or folds."""

import re

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.ingest.blocks import Block, Reading, ScoreBlock
from resultsdb.ingest.columns import Column
from resultsdb.ingest.detect.cases import case_label, score_case_parts
from resultsdb.ingest.detect.compound_headers import names_and_measures, restated, without_spreads
from resultsdb.ingest.detect.long import is_declared, no_measure
from resultsdb.ingest.detect.roles import Roles
from resultsdb.ingest.detect.rows import drop_summaries, partition
from resultsdb.ingest.detect.vocabulary import (
    CASE_ROLES,
    could_be_baseline,
    header_key,
    is_average,
    is_generic_measure,
    is_parameter_count,
    is_size,
    is_summary,
    is_unnamed,
    is_usual_learner,
)
from resultsdb.ingest.files import stem
from resultsdb.ingest.labels import Floats, where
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
    _drop_margins(roles, down)
    drop_summaries(roles, is_wide=True)
    if part := partition(roles):
        roles.drop(
            ~where(part, lambda name: name.startswith("test")), "scores outside the test set"
        )
    headers = _headers(roles, across)
    measures = {column: measure for column, (_, measure) in headers.items() if measure}
    names = {role: roles.labels(role) for role in (down if measures else [*down, "measure"])}
    parts = score_case_parts(roles, list(names.values()))
    values = {column: roles.numbers(column) for column in headers}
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
            names[across] = roles.constant(headers[column][0])
        if measures:
            names["measure"] = roles.constant(measures[column])
        run = names["learner"], names["dataset"]
        blocks.append(ScoreBlock(column.name, *run, case, names["measure"], value, present))
    return Reading(f"a column for each {across}", blocks)


def _headers(roles: Roles, across: str) -> dict[Column, tuple[str, str]]:
    """The name that each column of scores gives, and its measure if it gives one."""
    columns = {roles.table.spelled(c.name): c for c in _score_columns(roles, across)}
    names = without_spreads(list(columns))
    if not roles.options.layout and (both := restated(list(names))):
        raise ResultsError(
            f"{roles.table.name}: {both[0]!r} and {both[1]!r} may sum up the same scores. Keep "
            f"only the means; if each column is a {across} of its own, pass --layout {across}s."
        )
    pairs = None
    if across != "case" and not roles.find("measure"):
        pairs = names_and_measures(list(names.values()))
    if pairs and roles.given("measure") and len({name_key(m) for _, m in pairs}) == 1:
        pairs = [(name, "") for name, _ in pairs]
    pairs = pairs or [(name, "") for name in names.values()]
    return {columns[header]: pair for header, pair in zip(names, pairs, strict=True)}


def _drop_margins(roles: Roles, down: list[str]) -> None:
    """`pivot_table` calls both its last row and its last column `All`. Either alone is a name."""
    last, size = roles.table.columns[-1], roles.table.size
    if last.name != "All" and not last.name.endswith("_All"):
        return
    keys = [column for role in down for column in roles.find(role)]
    keys += [column for column in roles.table.columns if header_key(column.name) in CASE_ROLES]
    if any(column.cells(size - 1, size)[0] == "All" for column in keys):
        roles.use("ignored", [c for c in roles.free() if c.name.rpartition("_")[2] == "All"])
        roles.drop(np.arange(size) == size - 1, "summaries (All)")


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
    headers = list(without_spreads([column.name for column in columns]).values())
    pairs = names_and_measures(headers)
    in_header = any(map(is_usual_learner, [name for name, _ in pairs] if pairs else headers))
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
    if corner and (role := _role_of_rows(roles, corner, across)):
        roles.assign(role, [corner])
        roles.drop(where(corner.text(), is_summary), "summaries")
    elif corner and missing:
        is_learner = across == "case" and "learner" in missing
        roles.assign("learner" if is_learner else missing[0], [corner])
    if not roles.has("measure") and not roles.options.directed:
        hints = [corner.name if corner else "", stem(roles.path) if roles.path else ""]
        if hint := next((hint for hint in hints if describe(hint).direction), None):
            roles.defaults["measure"] = hint


def _role_of_rows(roles: Roles, corner: Column, across: str) -> str | None:
    """Rows called `accuracy` and `f1`, or `Fold 1` and `Fold 2`, are not datasets."""
    names = [name.strip() for name in corner.sample if not is_summary(name)]
    if not names:
        return None
    known = sum(bool(describe(name).direction) for name in names)
    if 2 * known > len(names) > 1 and not roles.has("measure"):
        return "measure"
    numbered = [_NUMBERED.fullmatch(name[:100]) for name in names]
    are_cases = all(match and match[1].lower() in CASE_ROLES for match in numbered)
    if are_cases and across != "case" and roles.assigned("case") is None:
        return "case"
    return None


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
        # Where learners differ and no row name repeats, it names the rows and not datasets.
        has_several = any(len(column.text().names) > 1 for column in roles.find("learner"))
        if not has_several or len(corner.text().names) < roles.table.size:
            roles.assign("dataset", [corner])


def _score_columns(roles: Roles, across: str) -> list[Column]:
    keys = {c for role in ("learner", "dataset") if role != across for c in roles.candidates(role)}

    def holds_scores(column: Column) -> bool:
        name = column.name
        if column in keys or is_unnamed(name) or (column.sample and not column.is_numeric):
            return False
        if is_parameter_count(name):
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
    return len(others) > 1 and _restates(column.name, values[column], np.array(others))


def _is_summary_row(roles: Roles, learner: str, values: dict[Column, Floats]) -> bool:
    found = is_summary(learner)
    if found and could_be_baseline(learner):
        learners, grid = roles.labels("learner"), np.array(list(values.values())).T
        own, others = grid[where(learners, learner.__eq__)], grid[~where(learners, is_summary)]
        found = len(own) == 1 and len(others) > 1 and _restates(learner, own[0], others)
    if found:
        roles.note(f"skipped the summary row {learner!r}")
    return found


def _restates(name: str, own: Floats, others: Floats) -> bool:
    """`Mean` is a summary if it is the mean of the rest, and otherwise a learner. So is `Max`."""
    whole = np.isfinite(others).all(axis=0)
    own, others = own[whole], others[:, whole]
    if not is_average(name):
        return any(np.array_equal(own, end) for end in (others.min(axis=0), others.max(axis=0)))
    with np.errstate(all="ignore"):
        averages = others.mean(axis=0), np.median(others, axis=0)
        return any(np.allclose(own, average, rtol=_ROUNDING) for average in averages)
