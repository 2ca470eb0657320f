"""Learners, datasets and cases that only sum up their siblings, be they rows or columns."""

import re
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np
import pandas as pd

from resultsdb.experiment.measures import name_words
from resultsdb.experiment.names import listed
from resultsdb.ingest.doubt import TRUST, Doubt, Remedy
from resultsdb.ingest.infer.plan import Plan, Role, Use
from resultsdb.ingest.labels import Floats, Mask
from resultsdb.ingest.read.categoricals import (
    Text,
    groups,
    n_distinct,
    names_of,
    renamed,
    text_of,
    where,
)
from resultsdb.ingest.read.table import Column
from resultsdb.ingest.tidy.melt import SCORE_KEY, Melted
from resultsdb.ingest.tidy.unlike import look, resembles
from resultsdb.ingest.vocabulary import (
    AGGREGATES,
    CASE_ROLES,
    is_average,
    is_fact,
    is_summary,
    is_summary_phrase,
    is_summary_word,
    is_unnamed,
)

_SUMS_UP = Use("ignored", "header", "it sums up other columns")
_MOST_NAMES = 20_000  # more are ids, and not worth a pattern match each
_COMPARED_CELLS = 60
_EDGE = 3
_BY_CHANCE = 1e-3
_NEARLY = 0.02
_BASELINE = re.compile(r"mean|median|min|max|minimum|maximum|best", re.I)
# Each gives what one or several such summaries of the rows would be.
_SUMMARIES: dict[str, Callable[[Floats], Floats]] = {
    "mean": lambda rows: np.nanmean(rows, axis=0),
    "best or worst": lambda rows: np.array([np.nanmax(rows, axis=0), np.nanmin(rows, axis=0)]),
    "sum": lambda rows: np.nansum(rows, axis=0),
    "range": lambda rows: np.ptp(rows, axis=0),
    "spread": lambda rows: np.array([f(rows, 0, ddof=n) for f in (np.std, np.var) for n in (0, 1)]),
    "mean rank": lambda rows: np.array([_mean_ranks(rows), _mean_ranks(-rows)]),
    "difference": lambda rows: rows[-20:, None] - rows[-20:],
    "lead": lambda rows: rows[-1] - np.array([rows[:-1].max(axis=0), rows[:-1].min(axis=0)]),
}


@dataclass(frozen=True)
class Axis:
    """The names of one role, from a column's cells or else from the headers of the scores."""

    plan: Plan
    role: Role
    names: list[str]
    column: Column | None = None
    headers: Mapping[Column, str] = field(default_factory=dict)

    def without(self, names: Collection[str]) -> Plan:
        if not self.column:
            return self.plan.changing(dict.fromkeys(self._columns(names), _SUMS_UP))
        rows = where(self.plan.table.text(self.column), names.__contains__)
        return self.plan.skipping(rows, f"summaries ({listed(names)})")

    def doubt(self, names: Collection[str], cause: str) -> Doubt:
        remedy: Remedy = self.plan.ignoring(self._columns(names))
        if self.column:
            remedy = self.plan.leaving_out(self.column, names)
        return Doubt(f"{self.plan.table.name}: {listed(map(repr, names))} {cause}", [remedy, TRUST])

    def _columns(self, names: Collection[str]) -> list[Column]:
        return [column for column, name in self.headers.items() if name in names]


def _axes(plan: Plan) -> Iterator[Axis]:
    guessed = [c for c in plan.of("score") if plan.uses[c].is_wide and not plan.table.is_derived(c)]
    roles: dict[str, Role] = {"learner": "learner", "dataset": "dataset", "fold": "case"}
    for part, role in roles.items():
        headers = {c: plan.uses[c].names[part] for c in guessed if part in plan.uses[c].names}
        if headers:
            yield Axis(plan, role, list(dict.fromkeys(headers.values())), headers=headers)
    keys = {c: plan.uses[c].role for c in plan.of("learner", "dataset", "case", "instance")}
    keys |= dict.fromkeys(plan.of("measure") if guessed else (), "measure")
    # Rows that pair by order may still have a column of folds, in which the summaries are named.
    for column in plan.free():
        is_index = guessed and column.position == 0 and is_unnamed(column.name)
        if column.is_numeric and (is_index or column.key in CASE_ROLES):
            keys[column] = "case"
    for column, role in keys.items():
        names = plan.table.distinct(column)
        if role == "instance" or (role == "case" and _part(plan, column) == "instance"):
            yield Axis(plan, "instance", names[-2:], column)
        else:
            yield Axis(plan, role, names[-_MOST_NAMES:], column)


def _part(plan: Plan, column: Column) -> str | None:
    use = plan.uses.get(column)
    return (use and use.called) or CASE_ROLES.get(column.key)


# By their names


def named_like_a_summary(melted: Melted) -> Plan:
    """Unmistakable names are skipped. Others are data, unless their wording or values jar."""
    plan, axes = melted.plan, list(_axes(melted.plan))
    totals = _margins(plan, axes)
    if totals is not plan:
        return totals
    for axis in axes:
        sure = _unmistakable(axis)
        if sure and (axis.column or len(sure) < len(axis.names)):
            return axis.without(sure)
    filled = _filled_down(plan)
    if filled is not plan:
        return filled
    for axis in axes if melted.kind == "score" else ():
        if axis.column and axis.column in plan.of("case") and _part(plan, axis.column) == "fold":
            _ask_about_folds(axis)
        if axis.role in ("learner", "dataset") and len(axis.names) > 2 and not plan.is_of_tool:
            _ask_about_names(melted, axis)
    return plan


def _unmistakable(axis: Axis) -> list[str]:
    words = [name for name in axis.names if is_summary_word(name) or name in AGGREGATES]
    if not words or axis.role == "case":
        return words if len(words) < len(axis.names) or any(map(is_summary, words)) else []
    if axis.role == "instance":
        return words if axis.column and axis.column.is_numeric else []
    sure = [name for name in words if is_summary(name) and not _may_be_a_name(axis, name)]
    # `Best` and `Max` are summaries too where they stand with one that surely is.
    foot = list(takewhile(words.__contains__, reversed(axis.names)))
    if axis.column and not set(foot).isdisjoint(sure):
        sure += [name for name in foot if not _is_baseline(axis, name)]
    return [name for name in words if name in sure]


def _may_be_a_name(axis: Axis, name: str) -> bool:
    """In a long table, a single word such as `std` or `Average` may well be a learner's."""
    if _is_baseline(axis, name):
        return True
    if axis.plan.is_wide or len(name_words(re.sub(r"\(.*\)", "", name))) > 1:
        return False
    if axis.role == "dataset":
        return not is_average(name)
    assert axis.column
    counts = axis.plan.table.text(axis.column).value_counts()
    return list(counts.index[counts == 1]) != [name] or len(counts) == 1


def _is_baseline(axis: Axis, name: str) -> bool:
    """A learner may predict the mean, or pool by the maximum."""
    return axis.role == "learner" and bool(_BASELINE.fullmatch(name.strip()))


def _margins(plan: Plan, axes: list[Axis]) -> Plan:
    """Rows with a summary's name in one column, and the like or no name at all in another."""
    table, keys = plan.table, [axis for axis in axes if axis.column]
    has_margin = table.headers[-1].rpartition("_")[2] == "All"
    if has_margin and any(axis.names[-1] == "All" for axis in keys):
        # `pivot_table` calls both its last row and its last column so.
        margins = [c for c in plan.of("score") if "All" in re.split("_|=|, ", c.name)]
        rows = [where(table.text(axis.column), "All".__eq__) for axis in keys if axis.column]
        plan = plan.changing(dict.fromkeys(margins, _SUMS_UP))
        return plan.skipping(np.logical_or.reduce(rows), "summaries (All)")
    dropped: Mask = np.zeros(table.size, np.bool_)
    words = [column for column in table.columns if not column.has_fractions]
    for column in plan.of("learner", "dataset"):
        names, others = table.distinct(column), [other for other in words if other is not column]
        if any(map(_is_blank, names)):
            is_blank = where(table.text(column), _is_blank)
            dropped |= is_blank & _in_any(plan, others, is_summary)
        if _is_total(names[-1]):
            numbers = [other for other in others if other.is_numeric]
            dropped |= where(table.text(column), _is_total) & _in_any(plan, numbers, _is_total)
    return plan.skipping(dropped, "summaries (totals)")


def _in_any(plan: Plan, columns: list[Column], test: Callable[[str], bool]) -> Mask:
    return np.asarray(np.any([where(plan.table.text(c), test) for c in columns], axis=0))


def _is_blank(cell: str) -> bool:
    return not cell.strip()


def _is_total(cell: str) -> bool:
    return cell.lower() == "all" or is_average(cell)


def _filled_down(plan: Plan) -> Plan:
    """A name that is written only on the first of its rows holds for those below it."""
    table = plan.table
    keys = plan.of("learner", "dataset", "measure", "case", "instance", "partition", "step")
    filled: dict[Column, Text] = {}
    for column in plan.of("learner")[:1] + plan.of("dataset")[:1] + plan.of("measure"):
        is_last = column is max(keys, key=lambda key: key.position)
        if is_last or not any(map(_is_blank, table.distinct(column))):
            continue
        text, is_named = table.text(column), ~where(table.text(column), _is_blank)
        above = np.maximum.accumulate(np.where(is_named, np.arange(table.size), 0))
        is_repeated = is_named[1:] & (text.codes[1:] == text.codes[:-1])
        for outer in filled:
            is_repeated &= where(table.text(outer), _is_blank)[1:]
        in_file = table.files is None or (table.files[above] == table.files).all()
        if is_named[0] and in_file and not is_repeated.any():
            filled[column] = text[above]
    texts = [filled.get(column, table.text(column)) for column in keys] if filled else []
    if not filled or (table.files is None and n_distinct(texts) < table.size):
        return plan
    for column, text in filled.items():
        plan = plan.having(table=plan.table.replacing(column, text))
        plan = plan.noting(f"an empty {column.name or 'name'} is the same as the one above")
    return plan


def _ask_about_folds(axis: Axis) -> None:
    """What has no number among numbered folds, as `oof`, `test` or `-1`, is no fold."""
    folds = list(filter(None, map(str.strip, axis.names)))
    odd = [name for name in folds if name == "-1" or not name[-1].isdigit()]
    if 0 < 2 * len(odd) < len(folds):
        raise axis.doubt(odd, "may sum up the numbered folds, or be of another test set.")


def _ask_about_names(melted: Melted, axis: Axis) -> None:
    phrases = _phrases_at_edge(axis)
    words = [name for name in axis.names if is_summary_word(name) and not _is_baseline(axis, name)]
    are_letters = {"o", "O", "q", "Q"} & set(axis.names)  # among which `p` is no p-value
    if are_letters or not (melted.plan.is_wide or axis.role == "dataset"):
        words = []
    elif not melted.plan.is_wide:
        words = [name for name in words if name == axis.names[-1]]
    suspects = list(dict.fromkeys([*phrases, *words]))
    matrix = _matrix(melted, axis, suspects) if suspects else None
    if matrix is not None:
        others = matrix.drop(suspects, errors="ignore").to_numpy()
        siblings = list(map(look, others))
        rows = {name: matrix.loc[name].to_numpy() for name in suspects if name in matrix.index}
        odd = [n for n in rows if not (siblings and resembles(look(rows[n]), siblings))]
        phrases += [n for n in odd if n not in phrases and not _restates(n, rows[n], others)]
    if phrases:
        raise axis.doubt(phrases, "may sum up the others, or be a fact about them.")


def _phrases_at_edge(axis: Axis) -> list[str]:
    if not axis.column:
        edges = dict.fromkeys([axis.names[0], *axis.names[-_EDGE:]])
        return [name for name in edges if is_summary_phrase(name) and not is_fact(name)]
    has_rows = len(axis.names) < axis.plan.table.size or len(axis.plan.of("learner")) > 1
    if axis.role == "learner" and has_rows:
        return []
    from_foot = reversed(axis.names[1:])
    return list(takewhile(lambda n: is_summary_phrase(n) or n.lower() == "all", from_foot))


# By their values


def derived(melted: Melted) -> Plan:
    """What was worked out from a table stands at its edge, under any name and in any language."""
    for axis in _axes(melted.plan) if melted.kind == "score" else ():
        if axis.role in ("instance", "measure") or len(axis.names) < 3:
            continue
        named = list(filter(is_summary_word, axis.names))
        edges = [name for name in (*axis.names[2:][-_EDGE:], axis.names[0]) if name not in named]
        matrix = _matrix(melted, axis, [*named, *edges])
        if matrix is None:
            continue
        others = matrix.drop(named, errors="ignore")
        named = [name for name in named if name in matrix.index]
        rows = {name: matrix.loc[name].to_numpy() for name in named}
        if restating := [n for n in named if _restates(n, rows[n], others.to_numpy())]:
            return axis.without(restating)
        for name in filter(_is_total, named):
            if _is_near_average(rows[name], others.to_numpy()):
                cause = "is nearly the average of the others, but not exactly, so it may be a "
                raise axis.doubt([name], f"{cause}summary or a result of its own.")
        for name in (name for name in edges if name in others.index):
            at = list(others.index).index(name)
            before = others.iloc[:at] if at else others.iloc[1:]
            if how := _worked_out(others.iloc[at].to_numpy(), before.to_numpy()):
                raise axis.doubt(
                    [name], f"is the {how} of others, so it may be no result of its own."
                )
    return melted.plan


def _matrix(melted: Melted, axis: Axis, suspects: list[str]) -> pd.DataFrame | None:
    """A row of values for each name, in some of the cells where the suspects have one.

    None where the axis is only a part of its role's names.
    """
    plan, frame = melted.plan, melted.frame
    if len(plan.of(axis.role)) != (1 if axis.column else 0) or axis.role not in SCORE_KEY:
        return None
    if axis.column:
        names = plan.table.text(axis.column)[frame.index.to_numpy()]
    else:
        by_header = {column.name: name for column, name in axis.headers.items()}
        headers = text_of(frame, "column")
        names = renamed(headers, [by_header.get(header, "") for header in names_of(headers)])
    keys = [text_of(frame, key) for key in SCORE_KEY if key != axis.role]
    values = frame["value"].to_numpy()
    of_suspects = np.flatnonzero(where(names, suspects.__contains__))[-_EDGE * _COMPARED_CELLS :]
    is_near = np.isfinite(values)
    for key in (key for key in keys if len(key.categories) > 1):
        is_used = np.zeros(len(key.categories), np.bool_)
        is_used[key.codes[of_suspects]] = True
        is_near &= is_used[key.codes]
    cell, _ = groups([key[is_near] for key in keys])
    is_shown = cell < _COMPARED_CELLS
    matrix = np.full((len(names.categories), _COMPARED_CELLS), np.nan)
    matrix[names.codes[is_near][is_shown], cell[is_shown]] = values[is_near][is_shown]
    return pd.DataFrame(matrix, names.categories).dropna(how="all").dropna(how="all", axis=1)


def _restates(name: str, values: Floats, others: Floats) -> bool:
    """Whether the values are a summary of the others, of a kind that their name may stand for."""
    values, others = _compared(values, others)
    if len(others) < 2 or not len(values):
        return False
    unit = _last_place(values) * np.maximum(np.abs(values) * 1e-6, 1)
    if _is_total(name):
        return _is_near_average(values, others, unit)
    kinds = ["best or worst"] if _BASELINE.fullmatch(name.strip()) else list(_SUMMARIES)
    return any(_fits(kind, values, others, 1.001 * unit).any() for kind in kinds)


def _is_near_average(values: Floats, others: Floats, within: Floats | float = np.inf) -> bool:
    shown, others = _compared(values, others)
    if len(others) < 2 or not len(shown):
        return False
    most = np.minimum(_NEARLY * np.abs(shown), within)
    averages = (average(others, axis=0) for average in (np.nanmean, np.nanmedian))
    return any((np.abs(shown - average) <= most).all() for average in averages)


def _worked_out(values: Floats, others: Floats) -> str | None:
    """The kind of summary that the values are, if they fit it too well for chance."""
    values, others = _compared(values, others)
    if len(others) < 2 or len(values) < 2 or not np.ptp(values):
        return None
    unit, every = _last_place(values), np.vstack([values, others])
    with np.errstate(all="ignore"):
        # A twin of another, or one that runs parallel to it, is no more than that.
        if (np.ptp(others - values, axis=1) <= unit / 2).any():
            return None
        # Scores on a small test set lie on a coarse grid, on which they often meet.
        gaps = np.diff(np.unique(every[np.isfinite(every)]))
        spans = np.nanmax(every, axis=0) - np.nanmin(every, axis=0)
        chances = np.minimum(max(unit, gaps.min()) / spans.clip(0, np.abs(values).max()), 1)
    for kind in _SUMMARIES:
        is_exact = kind == "best or worst"
        chance = np.prod(chances if is_exact else np.minimum(2 * chances, 1))
        fits = _fits(kind, values, others, 0 if is_exact else 1.001 * unit)
        if fits.any() and chance * np.size(fits) < _BY_CHANCE:
            return kind
    return None


def _compared(values: Floats, others: Floats) -> tuple[Floats, Floats]:
    cells = np.isfinite(values) & np.isfinite(others).any(axis=0)
    return values[cells], others[:, cells]


def _fits(kind: str, values: Floats, others: Floats, within: Floats | float) -> Mask:
    if kind == "best or worst":
        within = 0
    with warnings.catch_warnings(action="ignore"):  # of cells that are empty or overflow
        return np.asarray((np.abs(_SUMMARIES[kind](others) - values) <= within).all(axis=-1))


def _mean_ranks(rows: Floats) -> Floats:
    return np.asarray(pd.DataFrame(rows).rank(axis=1).mean())


def _last_place(values: Floats) -> float:
    """What the last digit of these numbers is worth."""
    with np.errstate(all="ignore"):
        return next((10.0**-n for n in range(9) if np.array_equal(values.round(n), values)), 1e-9)
