"""A header proposes a role, and the values must bear it out. These are the checks, in their order.

Each returns the plan, amended if it has found something to leave out or to mark, or raises `Doubt`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import describe, is_share, word_set
from resultsdb.experiment.names import clean_case_label, counted, listed, name_key
from resultsdb.ingest.doubt import TRUST, Doubt
from resultsdb.ingest.infer.completion import as_keys, completions, key_remedies
from resultsdb.ingest.infer.plan import UNWANTED, Plan, Use
from resultsdb.ingest.infer.rows import held_by_where
from resultsdb.ingest.info import is_failure_key, tells_of_failure
from resultsdb.ingest.labels import Mask
from resultsdb.ingest.read.categoricals import text_of, where
from resultsdb.ingest.read.numerals import is_number
from resultsdb.ingest.read.table import Column, NoNumber
from resultsdb.ingest.tidy.melt import Melted
from resultsdb.ingest.tidy.summaries import derived, named_like_a_summary
from resultsdb.ingest.tidy.tags import constant_within
from resultsdb.ingest.tidy.unlike import unlike
from resultsdb.ingest.vocabulary import CASE_ROLES, TRUTHS, is_failure_word, is_ranked, status_of

_SUCCESS_FLAGS = word_set(
    "found solved success successful succeeded ok finished completed feasible"
)
_MOST_OUTCOMES = 12
_FAR_ABOVE_ONE = 1.5


@dataclass(frozen=True)
class Check:
    name: str
    run: Callable[[Melted], Plan]
    covers_tools: bool = True
    """Whether it is needed where a recognised tool has said what the columns are."""
    may_be_trusted: bool = True
    """Whether `--trust-scales` settles its doubts."""


def checked(melted: Melted) -> Melted:
    """Whatever can be settled is settled first, since that may also settle a doubt."""
    plan, doubts = melted.plan, list[Doubt]()
    for check in CHECKS:
        try:
            amended = check.run(melted) if check.covers_tools or not plan.is_of_tool else plan
        except Doubt as doubt:
            if not (check.may_be_trusted and plan.options.trust_scales):
                doubts.append(doubt)
            continue
        except ResultsError as error:  # a bad cell may well be in what is doubted
            raise (doubts[0] if doubts else _with_remedies(plan, error)) from None
        if amended is not plan:
            return checked(melted.amended(amended))
    if doubts:
        raise _with_other_roles(plan, doubts[0])
    return melted


def _with_other_roles(plan: Plan, doubt: Doubt) -> Doubt:
    """Columns that are unlike may be what tells the rows apart, or a measure each."""
    scores = plan.of("score")
    if not plan.is_wide or plan.table.files is not None:
        return doubt
    sets = [columns for columns in completions(plan) if set(columns) & set(scores)]
    doubt.remedies += key_remedies(plan, sets)
    is_stated = plan.options.layout or plan.options.as_measure
    if not (is_stated or any(is_ranked(column.name) for column in scores)):
        doubt.remedies.append({"layout": "measures"})
    return doubt


def _with_remedies(plan: Plan, error: ResultsError) -> ResultsError:
    """A mistyped score must be corrected. A word may be a setting, or stand for no result."""
    if not isinstance(error, NoNumber):
        return error
    column, is_word = error.column, not any(map(str.isdigit, error.cell))
    if plan.is_wide:
        leaving_out = plan.leaving_out(column, [error.cell])
        return Doubt(str(error), [leaving_out]) if _is_row_of_words(plan, error) else error
    remedies = [] if is_ranked(column.name) else [plan.ignoring([column])]
    if is_word and any(map(is_number, column.sample)):
        remedies.append(plan.leaving_out(column, [error.cell.strip()]))
    elif is_word:
        remedies = [as_keys(plan, {column: "learner"}), plan.ignoring([column])]
    return Doubt(str(error), remedies)


def _is_row_of_words(plan: Plan, error: NoNumber) -> bool:
    """Whether the rows with that cell have several scores, and none is a number."""
    rows = where(plan.table.text(error.column), error.cell.__eq__)
    cells = [plan.table.text(column)[rows] for column in plan.of("score")]
    return len(cells) > 1 and not any(is_number(cell) for text in cells for cell in text)


def may_have_failed(melted: Melted) -> Plan:
    """Failing fast must never win, whatever the column that tells of it is called."""
    plan = melted.plan
    if plan.of("status", "failed"):
        return plan
    spare = [column for column in plan.free() if column not in held_by_where(plan)]
    if _ranks_only_costs(plan):
        unwanted = [column for column, use in plan.uses.items() if use is UNWANTED]
        for column in filter(_holds_truths, [*spare, *unwanted]):
            if len(set(map(name_key, plan.table.distinct(column)))) > 1:
                return _unsolved(plan, column)
    if plan.is_wide or len(plan.of("predicted")) > 1:
        return plan
    for column in [] if plan.is_of_tool else filter(_holds_outcomes, spare):
        outcomes = plan.table.distinct(column)
        failures = list(filter(is_failure_word, outcomes)) if len(outcomes) < _MOST_OUTCOMES else []
        rows = where(plan.table.text(column), failures.__contains__) if failures else None
        if rows is not None and _placeholders(plan, rows).any():
            return _with_outcomes(plan, column, failures)
    return _with_exceptions(plan)


def _ranks_only_costs(plan: Plan) -> bool:
    names = [
        plan.uses[column].names.get("measure", plan.names.get("measure"))
        for column in plan.of("score")
    ]
    specs = [describe(name) for name in names if name]
    kinds = {spec.kind for spec in specs if spec.direction}
    return kinds == {"cost"} and not plan.options.directed


def _holds_truths(column: Column) -> bool:
    cells = set(map(name_key, column.sample))
    is_flag = not column.is_numeric or column.key in _SUCCESS_FLAGS
    return bool(cells) and is_flag and cells <= TRUTHS.keys()


def _holds_outcomes(column: Column) -> bool:
    return not column.is_numeric and column.could_name and len(set(column.sample)) < _MOST_OUTCOMES


def _unsolved(plan: Plan, column: Column) -> Plan:
    if column.key.removeprefix("is") in _SUCCESS_FLAGS:
        is_false = where(plan.table.text(column), lambda cell: TRUTHS.get(name_key(cell)) is False)
        return _failed_as_told(plan.changing({column: Use("status", "values")}), [column], is_false)
    cells = sorted(plan.table.distinct(column), key=lambda cell: not TRUTHS.get(name_key(cell)))
    raise Doubt(
        f"{plan.table.name} has only costs to rank, and {column.title} may say which runs did "
        "their job. One that gave up at once would win.",
        [*(plan.keeping(column, cell) for cell in cells[:2]), plan.ignoring([column])],
    )


def _with_outcomes(plan: Plan, column: Column, failures: list[str]) -> Plan:
    others = [cell for cell in plan.table.distinct(column) if cell not in failures]
    if any(status_of(cell) != "finished" for cell in others):
        raise Doubt(
            f"{plan.table.name}: {column.title} holds {listed(map(repr, failures))}, so those "
            "runs may have failed. To say that they have, call the column `status`.",
            [plan.leaving_out(column, failures), plan.ignoring([column])],
        )
    rows = where(plan.table.text(column), failures.__contains__)
    return _failed_as_told(plan.changing({column: Use("status", "values")}), [column], rows)


def _with_exceptions(plan: Plan) -> Plan:
    messages = [column for column in plan.of("info") if is_failure_key(column.name)]
    if not messages:
        return plan
    marks = [
        where(plan.table.text(column), partial(tells_of_failure, column.name))
        for column in messages
    ]
    failed = _placeholders(plan, np.logical_or.reduce(marks))
    return _failed_as_told(plan, messages, failed) if failed.any() else plan


def _placeholders(plan: Plan, rows: Mask) -> Mask:
    """Of the rows that tell of a failure, those whose results only stand in for true ones."""
    scores = plan.of("score")
    if not scores:
        return rows
    scores = [column for column in scores if describe(column.name).kind != "cost"] or scores
    parts = [plan.uses[column].called or CASE_ROLES.get(column.key) for column in plan.of("case")]
    values = np.array([*map(plan.numbers, scores)])
    # Beside the mark for one question, the failure may be why the answer is wrong.
    are_marks = "instance" in parts and all(
        describe(column.name).direction != "lower" for column in scores
    )
    if are_marks or np.isin(np.nan_to_num(values), (0, 1)).all():
        return np.zeros_like(rows)
    # Beside a gap among true scores, it explains the gap.
    return np.asarray(rows & (~np.isnan(values).any(axis=0) | (values == 0).any(axis=0)))


def _failed_as_told(plan: Plan, columns: list[Column], rows: Mask) -> Plan:
    return plan.failing(rows).noting(
        f"failed, as {listed(column.name for column in columns)} says: "
        f"{counted(int(rows.sum()), 'row')}; "
        "--ignore-column keeps their values"
    )


def impossible(melted: Melted) -> Plan:
    """A share that is infinite, negative, or far above 1 in a run whose others are fractions."""
    plan = melted.plan
    if melted.kind != "score":
        return plan
    frame = melted.frame
    measure, value = text_of(frame, "measure"), frame["value"].to_numpy()
    directed = set(map(name_key, plan.options.directed))
    is_rate = where(measure, lambda name: _is_rate(name) and name_key(name) not in directed)
    is_odd = is_rate & (np.isinf(value) | (value < 0))
    is_high = is_rate & (value > _FAR_ABOVE_ONE)
    if is_high.any() and (is_rate & (value <= 1)).any():
        fractions = frame.assign(is_fraction=value <= 1, is_known=~np.isnan(value))
        for keys in ["learner", "dataset", "measure"], ["dataset", "measure"]:
            grouped = fractions.groupby(keys, observed=True)[["is_fraction", "is_known"]]
            counts = grouped.transform("sum").to_numpy()
            is_high &= 4 * counts[:, 0] >= 3 * counts[:, 1]
        is_odd |= is_high
    if not is_odd.any():
        return plan
    at = int(np.argmax(is_odd))
    header, rows = frame["column"].iloc[at], frame.index[is_odd][:10]
    columns = [
        column
        for column in plan.of("score")
        if column.name == header and not plan.table.is_derived(column)
    ]
    cells = {
        cells[column.position] for cells in plan.table.rows(rows.tolist()) for column in columns
    }
    raise Doubt(
        f"{plan.table.place(rows[0])}, column {header!r}: {value[at]:g} cannot be the "
        f"{measure[at]} of {frame['learner'].iloc[at]!r}, by its sign or its other values "
        f"({counted(int(is_odd.sum()), 'value')} in all). Correct it, or leave it empty if the "
        "run failed.",
        [
            *(plan.leaving_out(column, sorted(map(clean_case_label, cells))) for column in columns),
            TRUST,
        ],
    )


def _is_rate(measure: str) -> bool:
    """An error rate may pass 1, and only does its learner harm if it is wrong."""
    return is_share(measure) and describe(measure).direction == "higher"


CHECKS = (
    Check("named like a summary", named_like_a_summary),
    Check("may have failed", may_have_failed, may_be_trusted=False),
    Check("derived", derived, covers_tools=False),
    Check("unlike", unlike, covers_tools=False),
    Check("constant within", constant_within, may_be_trusted=False),
    Check("impossible", impossible, covers_tools=False),
)
