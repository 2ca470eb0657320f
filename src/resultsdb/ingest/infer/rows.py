"""What a header says of the rows: which are wanted, finished, of the test set, or at which step."""

import re

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import clean_case_label, listed, matching, name_key
from resultsdb.ingest.doubt import Doubt
from resultsdb.ingest.infer.keys import candidates, named
from resultsdb.ingest.infer.plan import Plan
from resultsdb.ingest.labels import Floats
from resultsdb.ingest.read.categoricals import n_distinct, names_of, renamed, where
from resultsdb.ingest.read.numerals import is_number, plain_floats
from resultsdb.ingest.read.table import Column
from resultsdb.ingest.vocabulary import (
    OTHER_STEPS,
    PARTITION_HEADERS,
    PARTITIONS,
    STEPS,
    TRAINING,
    TRUTHS,
    is_failure_flag,
    is_ranked,
    is_status_header,
    is_summary,
    status_of,
    step_key,
)

_CONDITION = re.compile(r"(.+?)(!?=)(.*)", re.S)
_SET_FLAG = re.compile(r"(is|in)?(train|test)(ing)?(set)?")
_UNIT = re.compile(r"%|[mµnk]?[smg]|sec(ond)?s?|min|h|[kmg]i?b|db|[(\[]\D{1,12}[)\]]|-?", re.I)
_NUMBER_AT_END = re.compile(r"\D*(\d+)")
_CLEAN_EXITS = ("", "0", "10", "20")  # SAT solvers end with 10 or 20


def without_units(plan: Plan) -> Plan:
    """A first row such as `, , %, s` belongs to the header."""
    size, columns = plan.table.size, plan.table.columns
    filled = [column for column in columns if column.first.strip("-")]
    names = [column for column in columns if column.sample and not column.is_numeric]
    # With no names to lack, a row of dashes is a fold that failed.
    if size < 2 or not (filled or names) or not all(column.is_numeric for column in filled):
        return plan
    if all(_UNIT.fullmatch(column.first) for column in columns):
        return plan.skipping(np.arange(size) == 0, "units")
    if names and not plan.options.where and not any(is_number(column.first) for column in filled):
        raise Doubt(
            f"{plan.table.place(0)} has no name and no number, so it may be a second header row.",
            [plan.leaving_out(names[0], [names[0].first])],
        )
    return plan


def chosen(plan: Plan) -> Plan:
    """Apply `--where`. Values given for one column are alternatives."""
    if not plan.options.where:
        return plan
    wanted: dict[tuple[Column, str], list[str]] = {}
    for condition in plan.options.where:
        match = _CONDITION.fullmatch(condition)
        if not match:
            raise ResultsError(f"--where needs COLUMN=VALUE or COLUMN!=VALUE, not {condition!r}.")
        column = named(plan, match[1].strip(), "where")
        wanted.setdefault((column, match[2]), []).append(clean_case_label(match[3]))
    dropped = np.zeros(plan.table.size, np.bool_)
    for (column, sign), values in wanted.items():
        cells = plan.table.names(column, clean=clean_case_label)
        is_named = where(cells, set(matching(values, names_of(cells))).__contains__)
        dropped |= is_named if sign == "!=" else ~is_named
    if dropped.all():
        return plan.passed_over("no row meets --where")
    return plan.skipping(dropped, "what --where leaves out")


def held_by_where(plan: Plan) -> list[Column]:
    """The columns that `--where` holds to a value, which are then no scores."""
    headers = [cond.partition("=")[0] for cond in plan.options.where if "!=" not in cond]
    return [named(plan, header.strip(), "where") for header in headers]


def with_statuses(plan: Plan) -> Plan:
    """Fail the runs that a status or a flag says have failed, and skip the unfinished ones."""
    for column in plan.free():
        statuses = _statuses(plan, column)
        if not statuses:
            continue
        plan = plan.marking("status", [column], "header")
        if set(statuses.values()) != {"finished"}:
            text = plan.table.text(column)
            status = renamed(text, [statuses[cell] for cell in names_of(text)])
            plan = plan.failing(where(status, "failed".__eq__))
            plan = plan.skipping(where(status, "unfinished".__eq__), "unfinished runs")
    return plan


def _statuses(plan: Plan, column: Column) -> dict[str, str]:
    """What each cell says of its run. Empty unless the column tells how runs ended."""
    if column.sample and is_failure_flag(column.name) and not plan.is_declared(column.name):
        flags = {"true": "failed", "false": "finished", "": "finished"}
        said = {cell: flags.get(cell.lower(), "") for cell in plan.table.distinct(column)}
        return said if all(said.values()) else {}
    if column.key in ("exitcode", "returncode"):
        # Beside a score, the code may be that of the program under test.
        if any(map(is_ranked, plan.table.headers)):
            return {}
        return {
            cell: "finished" if clean_case_label(cell) in _CLEAN_EXITS else "failed"
            for cell in plan.table.distinct(column)
        }
    if not is_status_header(column.name):
        return {}
    cells = plan.table.distinct(column)
    unknown = [cell for cell in cells if status_of(cell) is None]
    if len(unknown) == sum(bool(cell.strip()) for cell in cells):
        return {}
    if unknown and not any(condition.startswith(column.name) for condition in plan.options.where):
        raise Doubt(
            f"{plan.table.name}: it is not known whether a {column.name} of "
            f"{listed(map(repr, unknown))} means that the run has a result.",
            [plan.leaving_out(column, unknown[:10]), plan.keeping(column, "*")],
        )
    return {cell: status_of(cell) or "finished" for cell in cells}


def with_partition(plan: Plan) -> Plan:
    """Find what says which set a row is of. Training scores must never pass for a fold's."""
    for column in plan.free():
        if _names_sets(plan, column):
            return plan.marking("partition", [column], "header")
    for column in plan.free():
        flag = _SET_FLAG.fullmatch(column.key)
        if not flag or column.has_fractions or (column.is_numeric and not flag[1]):
            continue
        truths = [
            TRUTHS.get(clean_case_label(cell).lower()) for cell in plan.table.distinct(column)
        ]
        sets = ["train" if truth == (flag[2] == "train") else "test" for truth in truths]
        # With one value beside scores, it is a setting of the run.
        are_predictions = candidates(plan, "actual") and candidates(plan, "predicted")
        if None not in truths and (len(set(sets)) > 1 or are_predictions):
            return plan.deriving("partition", renamed(plan.table.text(column), sets), [column])
    return plan


def _names_sets(plan: Plan, column: Column) -> bool:
    if column.key not in PARTITION_HEADERS and column.first.lower() not in PARTITIONS:
        return False
    if not column.sample or column.is_numeric:
        return False
    if column.key in PARTITION_HEADERS and PARTITIONS.issuperset(map(name_key, column.sample)):
        return True
    names = set(map(name_key, plan.table.distinct(column)))
    has_training = not TRAINING.isdisjoint(names) and len(names) > 1
    return has_training and (column.key == "split" or names <= PARTITIONS)


def with_steps(plan: Plan) -> Plan:
    """Find the column that `--step` speaks of. Which row is a run's last takes the whole call."""
    if not plan.options.step:
        return plan
    free = {step_key(column.name): column for column in reversed(plan.free()) if column.sample}
    steps = [free[key] for key in STEPS if key in free]
    steps = steps or [free[key] for key in OTHER_STEPS if key in free]
    steps = [column for column in steps if len(plan.table.distinct(column)) > 1] or steps
    if not steps:
        return plan
    if len(steps) > 1 and plan.options.step not in ("last", "final"):
        raise Doubt(
            f"{plan.table.name}: --step could count {listed(column.title for column in steps)}.",
            [plan.ignoring(column for column in steps if column is not kept) for kept in steps],
            "Leave out the others with --ignore-column.",
        )
    plan = plan.marking("step", steps[:1], "header")
    plan = plan.marking("ignored", steps[1:], "header", "it counts steps too")
    return plan.skipping(np.isnan(step_numbers(plan, steps[0])), "rows with no step")


def without_nameless_totals(plan: Plan) -> Plan:
    """A row that lacks a name, and has `Total` or the like in another column."""
    table = plan.table
    keys = plan.of("learner", "dataset", "measure", "case")
    lacking = [key for key in keys if not all(map(str.strip, table.distinct(key)))]
    if not lacking:
        return plan
    is_named = np.all([where(table.text(key), str.strip) for key in lacking], axis=0)
    words = (table.text(column) for column in table.columns if not column.has_fractions)
    totals = [where(text, lambda cell: is_summary(cell) or cell == "All") for text in words]
    if all(key in plan.of("case") for key in lacking):  # a run may have no cases
        totals = [where(table.text(key), "All".__eq__) for key in keys]
    return plan.skipping(~is_named & np.any(totals, axis=0), "summaries (totals)")


def filled_down(plan: Plan) -> Plan:
    """A name that is written only on the first of its rows holds for those below it."""
    table, starts_group = plan.table, np.zeros(plan.table.size, np.bool_)
    keys = plan.of("learner", "dataset", "measure", "case", "instance", "partition", "step")
    for column in plan.of("learner")[:1] + plan.of("dataset")[:1] + plan.of("measure"):
        is_innermost = all(column.position >= key.position for key in keys)
        if is_innermost or all(map(str.strip, table.distinct(column))):
            continue
        text = table.text(column)
        is_named = where(text, str.strip)
        is_repeated = is_named[1:] & (text.codes[1:] == text.codes[:-1]) & ~starts_group[1:]
        if is_named[0] and not is_repeated.any():
            above = np.maximum.accumulate(np.where(is_named, np.arange(table.size), 0))
            table, starts_group = table.replacing(column, text[above]), starts_group | is_named
    if table is plan.table or n_distinct(list(map(table.text, keys))) < table.size:
        return plan
    return plan.having(table=table).noting("an empty name is the same as the one above")


def step_numbers(plan: Plan, column: Column) -> Floats:
    """`checkpoint-500` is step 500. NaN where a row has none."""
    text = plan.table.text(column)
    matches = ((cell, _NUMBER_AT_END.fullmatch(cell)) for cell in names_of(text))
    cells = [match[1] if match and cell[0] != "-" else cell for cell, match in matches]
    return np.asarray(plain_floats(cells)[text.codes])
