"""The rows that are no ordinary results, in any layout: unwanted, unfinished, failed, summaries."""

import re
from functools import partial

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import describe, name_words
from resultsdb.experiment.names import clean_case_label, counted, listed, matching
from resultsdb.ingest.batch import Labels
from resultsdb.ingest.cells.columns import Column, DerivedColumn
from resultsdb.ingest.cells.labels import (
    Floats,
    Mask,
    constant,
    groups,
    in_order_of_use,
    renamed,
    take,
    where,
)
from resultsdb.ingest.check import TRUST, last_place
from resultsdb.ingest.detect.keys import candidates, named
from resultsdb.ingest.detect.scores import is_declared
from resultsdb.ingest.gather.curves import step_numbers
from resultsdb.ingest.gather.info import is_failure_key, tells_of_failure
from resultsdb.ingest.plan import Doubt, ReadingPlan, Remedy, Use
from resultsdb.ingest.vocabulary import (
    CASE_ROLES,
    OTHER_STEPS,
    STEPS,
    could_be_baseline,
    header_key,
    is_average,
    is_failure_flag,
    is_status_header,
    is_summary,
    is_unnamed,
    status_of,
    step_key,
)

_CONDITION = re.compile(r"(.+?)(!?=)(.*)", re.S)
_MOST_NAMES = 100_000  # more are ids, and not worth a pattern match each
_COMPARED_ROWS = 20
_NEARLY = 0.02
_DESCRIBED = frozenset(["count", "mean", "std", "25%", "50%", "75%"])  # by pandas' `describe`
_SET_FLAG = re.compile(r"(is|in)?(train|test)(ing)?(set)?")
_TRUTHS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
_UNIT = re.compile(r"%|[mµnk]?[smg]|sec(ond)?s?|min|h|[kmg]i?b|db|[(\[]\D{1,12}[)\]]|-?", re.I)


def without_units(plan: ReadingPlan) -> ReadingPlan:
    """A first row such as `, , %, s` belongs to the header."""
    size, columns = plan.table.size, plan.table.columns
    if size < 2 or not all(_UNIT.fullmatch(column.cells(0, 1)[0].strip()) for column in columns):
        return plan
    filled = [column for column in columns if column.cells(0, 1)[0].strip("- ")]
    has_names = any(column.sample and not column.is_numeric for column in columns)
    # With no names to lack, a row of dashes is a fold that failed.
    is_units = (filled or has_names) and all(column.is_numeric for column in filled)
    return plan.skipping(np.arange(size) == 0, "units") if is_units else plan


def chosen(plan: ReadingPlan) -> ReadingPlan:
    """Apply `--where`. Values given for one column are alternatives."""
    if not plan.options.where:
        return plan
    wanted: dict[tuple[Column, str], list[str]] = {}
    for condition in plan.options.where:
        if not (match := _CONDITION.fullmatch(condition)):
            raise ResultsError(f"--where needs COLUMN=VALUE or COLUMN!=VALUE, not {condition!r}.")
        column = named(plan, match[1].strip(), "where")
        wanted.setdefault((column, match[2]), []).append(clean_case_label(match[3]))
    dropped = np.zeros(plan.table.size, np.bool_)
    for (column, sign), values in wanted.items():
        cells = plan.table.names(column, clean=clean_case_label)
        dropped |= where(cells, set(matching(values, cells.names)).__contains__) == (sign == "!=")
    if dropped.all():
        return plan.passed_over("no row meets --where")
    return plan.skipping(dropped, "what --where leaves out")


def finished(plan: ReadingPlan) -> ReadingPlan:
    """Find the columns that say how a run ended, and skip the runs that have not."""
    for column in plan.free():
        if (flagged := _flagged(plan, column)) is not None:
            plan = plan.deriving("status", _statuses(flagged), [column])
        if not is_status_header(column.name):
            continue
        names = column.text().names
        unknown = [name for name in names if status_of(name) is None]
        if len(unknown) == sum(bool(name.strip()) for name in names):
            continue
        if unknown and not any(c.startswith(column.name) for c in plan.options.where):
            raise Doubt(
                f"{plan.table.name}: it is not known whether a {column.name} of "
                f"{listed(map(repr, unknown))} means that the run has a result.",
                [plan.leaving_out(column, unknown[:10]), plan.keeping(column, "*")],
            )
        plan = plan.marking("status", [column], "header")
    marks = [where(c.text(), lambda n: status_of(n) == "unfinished") for c in plan.of("status")]
    return plan.skipping(np.logical_or.reduce(marks), "unfinished runs") if marks else plan


def _statuses(failed: Mask) -> Labels:
    return in_order_of_use(Labels(["ok", "failed"], failed.astype(np.int32)))


def _flagged(plan: ReadingPlan, column: Column) -> Mask | None:
    """The rows that failed, by a column such as `timed_out` or `exit_code`."""
    if is_failure_flag(column.name) and not is_declared(plan, column.name):
        are_flags = {name.lower() for name in column.text().names} <= {"true", "false", ""}
        return where(column.text(), lambda name: name.lower() == "true") if are_flags else None
    if header_key(column.name) not in ("exitcode", "returncode"):
        return None
    # Beside a score, the code may be that of the program under test. SAT solvers end with 10 or 20.
    specs = [describe(each.name) for each in plan.table.columns]
    if any(spec.direction and spec.kind == "quality" for spec in specs):
        return None
    return where(column.text(), lambda name: clean_case_label(name) not in ("", "0", "10", "20"))


def with_exceptions(plan: ReadingPlan) -> ReadingPlan:
    """What a run reports beside an exception is a placeholder, unless a status says otherwise."""
    messages = [column for column in plan.of("info") if is_failure_key(column.name)]
    if not messages or plan.of("status") or _is_wide(plan) or len(plan.of("predicted")) > 1:
        return plan
    marks = [where(c.text(), partial(tells_of_failure, c.name)) for c in messages]
    failed = np.logical_or.reduce(marks)
    if scores := plan.of("score"):
        # Beside the mark for one question, the exception may be why the answer is wrong.
        scores = [c for c in scores if describe(c.name).kind != "cost"] or scores
        parts = [plan.uses[c].called or CASE_ROLES.get(header_key(c.name)) for c in plan.of("case")]
        values = np.array([*map(plan.numbers, scores)])
        if "instance" in parts or np.isin(np.nan_to_num(values), (0, 1)).all():
            return plan
        # Beside a gap among true scores, it explains the gap.
        failed &= ~np.isnan(values).any(axis=0) | (values == 0).any(axis=0)
    if not failed.any():
        return plan
    return plan.deriving("status", _statuses(failed)).noting(
        f"failed, as {listed(c.name for c in messages)} says: {counted(int(failed.sum()), 'row')}; "
        "--ignore-column keeps their values"
    )


def with_set_flag(plan: ReadingPlan) -> ReadingPlan:
    """`is_train` or `is_test` says what a column of `train` and `test` would."""
    for column in [] if plan.of("partition") else plan.free():
        if not (flag := _SET_FLAG.fullmatch(header_key(column.name))) or column.has_fractions:
            continue
        cells = [clean_case_label(name).lower() for name in column.text().names]
        if not _TRUTHS.keys() >= set(cells) or (column.is_numeric and not flag[1]):
            continue
        sets = ["train" if _TRUTHS[cell] == (flag[2] == "train") else "test" for cell in cells]
        # With one value beside scores, it is a setting of the run.
        if len(set(sets)) > 1 or (candidates(plan, "actual") and candidates(plan, "predicted")):
            return plan.deriving("partition", renamed(column.text(), sets), [column])
    return plan


def with_steps(plan: ReadingPlan) -> ReadingPlan:
    """Find the column that `--step` speaks of. Which row is a run's last takes the whole call."""
    if not plan.options.step:
        return plan
    free = {step_key(column.name): column for column in reversed(plan.free()) if column.sample}
    found = [free[key] for key in STEPS if key in free]
    if not (found := found or [free[key] for key in OTHER_STEPS if key in free]):
        return plan
    found = [column for column in found if len(column.text().names) > 1] or found
    if len(found) > 1 and plan.options.step != "last":
        raise Doubt(
            f"{plan.table.name}: --step could count {listed(repr(c.name) for c in found)}.",
            [plan.ignoring(c for c in found if c is not kept) for kept in found],
            "Leave out the others with --ignore-column.",
        )
    plan = plan.marking("step", found[:1], "header")
    plan = plan.marking("ignored", found[1:], "header", "it counts steps too")
    return plan.skipping(np.isnan(step_numbers(found[0])), "rows with no step")


def without_totals(plan: ReadingPlan) -> ReadingPlan:
    """Last rows with `all` or the like in two columns, though one of them holds numbers."""

    def is_total(cell: str) -> bool:
        return cell[:1].isalpha() and (cell.lower() == "all" or is_average(cell))

    size = plan.table.size
    words = [c for c in plan.table.columns if "." not in c.cells(0, 1)[0]]  # scores are not asked
    marked = [c for c in words if is_total(c.cells(size - 1, size)[0]) and not c.has_fractions]
    if len({column.is_numeric for column in marked}) < 2:
        return plan
    rows = np.logical_and.reduce([where(column.text(), is_total) for column in marked])
    return plan.skipping(rows, "summaries (totals)")


def without_summaries(plan: ReadingPlan) -> ReadingPlan:
    """Skip what sums up other rows or columns: by its name where that is sure, else its values."""
    plan = _without_named_summaries(_without_margins(plan))
    if plan.of("predicted"):
        return plan
    return _without_summary_learners(_without_summary_columns(plan))


def _is_wide(plan: ReadingPlan) -> bool:
    return any(plan.uses[column].names.keys() - {"measure"} for column in plan.of("score"))


def _without_margins(plan: ReadingPlan) -> ReadingPlan:
    """`pivot_table` calls both its last row and its last column `All`."""
    margins = [c for c in plan.of("score") if "All" in re.split("_|=|, ", c.name)]
    keys = plan.of("learner", "dataset", "case", "measure")
    size = plan.table.size
    has_margin = plan.table.columns[-1].name.rpartition("_")[2] == "All"
    if not (has_margin and any(column.cells(size - 1, size)[0] == "All" for column in keys)):
        return plan
    return _dropping(plan, margins).skipping(np.arange(size) == size - 1, "summaries (All)")


def _dropping(plan: ReadingPlan, columns: list[Column]) -> ReadingPlan:
    summary = Use("ignored", "guess", "it sums up other columns")
    return plan.changing(dict.fromkeys(columns, summary))


def _without_named_summaries(plan: ReadingPlan) -> ReadingPlan:
    """A single word such as `sum` or `SD` may be a name, but not at the edge of a wide table."""
    names, is_wide = plan.of("learner", "dataset"), _is_wide(plan)
    # Rows that pair by order may still have a fold column, in which the summaries are named.
    parts = ("fold", "repeat", "seed")
    cases = [c for c in plan.table.columns if CASE_ROLES.get(header_key(c.name)) in parts]
    cases += [c for c in plan.free()[:1] if is_wide and is_unnamed(c.name) and c.is_numeric]
    cases += [c for c in plan.of("case") if c not in cases and plan.uses[c].basis == "guess"]
    dropped = np.zeros(plan.table.size, np.bool_)
    words: list[str] = []
    for column in dict.fromkeys(names + cases + (plan.of("measure") if is_wide else [])):
        text, use = column.text(), plan.uses.get(column)
        is_case = column in cases and column not in names
        found = {
            name
            for name in text.names[:_MOST_NAMES]
            if is_summary(name) or (is_case and len(text.names) > 2 and name.lower() == "all")
        }
        if not found:
            continue
        found |= _DESCRIBED if _DESCRIBED.issubset(text.names) else set()
        if use and use.role == "learner":
            sure = {n for n in found if not could_be_baseline(n) and (is_wide or _is_phrase(n))}
        else:
            sure = {n for n in found if is_case or is_wide or is_average(n) or _is_phrase(n)}
        rows = where(text, sure.__contains__)
        for other in names:
            rows |= where(text, found.__contains__) & ~where(other.text(), str.strip)
        words += [text.names[code] for code in np.unique(text.codes[rows])]
        dropped |= rows
    # One last row with such a name, where the other learners or instances have several each.
    size = plan.table.size
    for column in plan.of("learner", "instance"):
        if is_summary(last := column.cells(size - 1, size)[0]) and not could_be_baseline(last):
            counts, own = np.bincount(column.text().codes), column.text().codes[-1]
            is_lone = counts[own] == 1 and (counts == 1).sum() == 1 < len(counts)
            if is_lone or (plan.uses[column].role == "instance" and column.is_numeric):
                dropped[-1], words = True, [*words, last]
    # A row with no name may be called a summary in a column that is not otherwise read.
    for column in plan.free() if any("" in other.text().names for other in names) else []:
        if not column.is_numeric:
            is_nameless = np.logical_or.reduce([~where(c.text(), str.strip) for c in names])
            rows = is_nameless & where(column.text(), is_summary)
            words += take(column.text(), rows).names if rows.any() else []
            dropped |= rows
    return plan.skipping(dropped, f"summaries ({listed(dict.fromkeys(words))})")


def _is_phrase(name: str) -> bool:
    return len(name_words(re.sub(r"\(.*\)", "", name))) > 1


def _without_summary_columns(plan: ReadingPlan) -> ReadingPlan:
    """`Mean` is a summary if it is the mean of the rest, and otherwise a learner. So is `Max`."""
    alike: dict[str | None, dict[Column, str]] = {}
    for column in plan.of("score"):
        names = dict(plan.uses[column].names)
        if plan.uses[column].basis == "guess" and (measure := names.pop("measure", None), names)[1]:
            alike.setdefault(measure, {})[column] = next(iter(names.values()))
    for named_by in alike.values():
        suspects = [c for c, name in named_by.items() if could_be_baseline(name) or name == "All"]
        if not suspects:
            continue
        others = np.array([plan.numbers(c) for c in named_by if c not in suspects])
        for column in suspects:
            remedy = plan.ignoring([column])
            if _restates(plan, named_by[column], plan.numbers(column), others, remedy):
                plan = _dropping(plan, [column])
    return plan


def _without_summary_learners(plan: ReadingPlan) -> ReadingPlan:
    if len(plan.of("learner")) != 1 or not plan.of("score"):
        return plan
    (column,) = plan.of("learner")
    learner = column.text()
    suspects = [n for n in learner.names[:_MOST_NAMES] if could_be_baseline(n) or is_average(n)]
    if not suspects:
        return plan
    keys = [each.text() for each in plan.of("dataset", "case", "measure", "partition", "step")]
    cell, _ = groups([constant("", plan.table.size), *keys])
    values = np.array([plan.numbers(each) for each in plan.of("score")]).T
    is_other, found = ~where(learner, suspects.__contains__), []
    for name in suspects:
        rows = np.flatnonzero(where(learner, name.__eq__))[:_COMPARED_ROWS]
        peers = [values[is_other & (cell == cell[row])] for row in rows]
        if len(set(map(len, peers))) == 1:
            remedy = plan.leaving_out(column, [name])
            if _restates(plan, name, values[rows].ravel(), np.hstack(peers), remedy):
                found.append(name)
    return plan.skipping(where(learner, found.__contains__), f"summaries ({listed(found)})")


def _restates(plan: ReadingPlan, name: str, own: Floats, others: Floats, remedy: Remedy) -> bool:
    """Whether `own` is the summary of the rows of `others` that its name says."""
    if len(others) < 2 or not (whole := np.isfinite(others).all(axis=0) & np.isfinite(own)).any():
        return False
    own, others = own[whole], others[:, whole]
    if not (is_average(name) or name == "All"):
        return any(np.array_equal(own, end) for end in (others.min(axis=0), others.max(axis=0)))
    with np.errstate(all="ignore"):
        unit = last_place(own)
        gaps = [np.abs(own - average(others, axis=0)) for average in (np.mean, np.median)]
        near = [gap for gap in gaps if (gap <= _NEARLY * np.abs(own)).all()]
    if any((gap <= unit * np.maximum(np.abs(own) * 1e-6, 1)).all() for gap in near):
        return True
    if near and not plan.options.trust_scales:
        raise Doubt(
            f"{plan.table.name}: {name!r} is nearly the average of the others, but not exactly, "
            "so it may be a summary or a result of its own.",
            [remedy, TRUST],
        )
    return False


def filled_down(plan: ReadingPlan) -> ReadingPlan:
    """A name that is written only on the first of its rows holds for those below it."""
    keys = plan.of("learner", "dataset", "measure", "case", "instance", "partition", "step")
    filled: dict[Column, Labels] = {}
    for column in plan.of("learner")[:1] + plan.of("dataset")[:1] + plan.of("measure"):
        text = column.text()
        if all(map(str.strip, text.names)) or column is max(keys, key=plan.table.columns.index):
            continue
        is_named: Mask = where(text, str.strip)
        starts_group = np.zeros_like(is_named)
        for outer in filled:
            starts_group |= where(outer.text(), str.strip)
        is_repeated = is_named[1:] & (text.codes[1:] == text.codes[:-1]) & ~starts_group[1:]
        if is_named[0] and not is_repeated.any():
            filled[column] = take(text, np.maximum.accumulate(np.arange(len(is_named)) * is_named))
    if not filled or len(groups([filled.get(c) or c.text() for c in keys])[1]) < plan.table.size:
        return plan
    for column, labels in filled.items():
        plan = plan.replacing(column, DerivedColumn(column.name, labels, is_own=True))
        plan = plan.noting(f"an empty {column.name or 'name'} is the same as the one above")
    return plan
