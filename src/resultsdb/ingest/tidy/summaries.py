"""Learners, datasets and cases that only sum up their siblings: by their names, or their values."""

import warnings
from collections.abc import Callable
from itertools import takewhile

import numpy as np
import pandas as pd

from resultsdb.ingest.infer.plan import Plan
from resultsdb.ingest.labels import Floats, Mask
from resultsdb.ingest.tidy.axes import Axis, axes
from resultsdb.ingest.tidy.melt import Melted
from resultsdb.ingest.vocabulary import (
    AGGREGATES,
    is_average,
    is_baseline,
    is_fact,
    is_said_of_scores,
    is_summary,
    is_summary_phrase,
    is_summary_word,
)

_POOLED = ("all", "aggregate", "combined", "pooled")
_EDGE = 3
_BY_CHANCE = 1e-3
_NEARLY = 0.02
_EXTREME = "best or worst"
# Each gives what one or several such summaries of the rows would be.
_SUMMARIES: dict[str, Callable[[Floats], Floats]] = {
    "mean": lambda rows: np.array([np.nanmean(rows, axis=0), np.nanmedian(rows, axis=0)]),
    _EXTREME: lambda rows: np.array([np.nanmax(rows, axis=0), np.nanmin(rows, axis=0)]),
    "sum": lambda rows: np.nansum(rows, axis=0),
    "range": lambda rows: np.ptp(rows, axis=0),
    "spread": lambda rows: np.array([f(rows, 0, ddof=n) for f in (np.std, np.var) for n in (0, 1)]),
    "mean rank": lambda rows: np.array(
        [pd.DataFrame(r).rank(axis=1).mean() for r in (rows, -rows)]
    ),
    "difference": lambda rows: rows[-20:, None] - rows[-20:],
    "lead": lambda rows: rows[-1] - np.array([rows[:-1].max(axis=0), rows[:-1].min(axis=0)]),
}


def named_like_a_summary(melted: Melted) -> Plan:
    """Unmistakable names are skipped. A phrase such as `Macro Avg` is asked about."""
    plan, every = melted.plan, list(axes(melted))
    for axis in every:
        sure = _unmistakable(axis)
        if sure and (axis.column or len(sure) < len(axis.names)):
            return axis.without(sure)
    for axis in every if melted.kind == "score" else ():
        if doubtful := _doubtful(axis):
            raise axis.doubt(doubtful, "may sum up the others, or be a fact about them.")
    return plan


def _unmistakable(axis: Axis) -> list[str]:
    words = [name for name in axis.names if is_summary_word(name) or name in AGGREGATES]
    if axis.role == "case":
        return words if len(words) < len(axis.names) or any(map(is_summary, words)) else []
    if axis.role == "instance":
        return words if axis.column and axis.column.is_numeric else []
    if axis.role == "learner":
        words = [name for name in words if not (is_baseline(name) or _is_no_average(axis, name))]
    sure = list(filter(is_summary, words))
    if not axis.plan.is_wide:  # there, one word such as `std` or `Average` may well be a name
        plain = [name for name in sure if name.isalpha() and "total" not in name.lower()]
        sure = [n for n in sure if n not in plain or (axis.role == "dataset" and is_average(n))]
    # `Best` and `Max` are summaries too where they stand with one that surely is.
    foot = set(takewhile(words.__contains__, reversed(axis.names))) if axis.column else set()
    return [name for name in words if name in sure or (name in foot and foot & set(sure))]


def _is_no_average(axis: Axis, name: str) -> bool:
    """However it is weighted, an average lies between the others."""
    if not (is_average(name) and axis.melted.kind == "score" and name in axis.values.index):
        return False
    others = axis.values.drop(axis.summary_words, errors="ignore").to_numpy()
    values, others = _compared(axis.values.loc[name].to_numpy(), others)
    is_between = (others <= values).any(axis=0) & (others >= values).any(axis=0)
    return bool(3 * np.count_nonzero(~is_between) > len(values))


def _doubtful(axis: Axis) -> list[str]:
    names, plan = axis.names, axis.plan
    is_part = len(plan.of(axis.role)) > 1 and axis.role != "dataset"
    if axis.role in ("instance", "measure") or plan.is_of_tool or is_part or len(names) < 2:
        return []
    typed = names if plan.is_wide else names[1:][-_EDGE:]
    of_learner = axis.role == "learner"
    phrases = [n for n in typed if is_summary_phrase(n, of_learner) or is_said_of_scores(n)]
    if of_learner and plan.is_wide:  # any that is left lies outside the others
        phrases += [name for name in names if is_average(name) and not is_baseline(name)]
    elif axis.role == "dataset" and not plan.is_wide:
        # The first may be the dataset `ALL`, or the whole beside its only part.
        first = 1 if names[0].isupper() or len(names) == 2 else 0
        phrases += [name for name in names[first:] if name.lower() in _POOLED]
    return [name for name in phrases if axis.column or not is_fact(name)]


def derived(melted: Melted) -> Plan:
    """What was worked out from a table stands at its edge, under any name and in any language."""
    for axis in axes(melted) if melted.kind == "score" else ():
        if axis.role in ("instance", "measure") or len(axis.names) < 3:
            continue
        named = [name for name in axis.summary_words if name in axis.values.index]
        others = axis.values.drop(named)
        if restating := [name for name in named if _restates(axis, name, others.to_numpy())]:
            return axis.without(restating)
        for at in [*range(2, len(others))[-_EDGE:], 0] if len(others) > 2 else ():
            before = others.iloc[:at] if at else others.iloc[1:]
            if kind := _worked_out(others.iloc[at].to_numpy(), before.to_numpy()):
                cause = f"is the {kind} of others, so it may be no result of its own."
                raise axis.doubt([others.index[at]], cause)
    return melted.plan


def _restates(axis: Axis, name: str, others: Floats) -> bool:
    """Whether its values are a summary of the others, of a kind that its name may stand for."""
    values, others = _compared(axis.values.loc[name].to_numpy(), others)
    if len(others) < 2 or not len(values):
        return False
    unit, nearly = 1.001 * _last_place(values), _NEARLY * np.abs(values)
    if not (is_average(name) or name.lower() == "all"):
        kinds = [_EXTREME] if is_baseline(name) else list(_SUMMARIES)
        return any(_fits(kind, values, others, unit).any() for kind in kinds)
    if _fits("mean", values, others, np.minimum(nearly, unit + 1e-9 * np.abs(values))).any():
        return True
    if _fits("mean", values, others, nearly).any():
        raise axis.doubt([name], "is nearly the average of the others, so it may be a summary.")
    return False


def _worked_out(values: Floats, others: Floats) -> str | None:
    """The kind of summary that the values are, if they fit it too well for chance."""
    values, others = _compared(values, others)
    if len(values) < 2 or not np.ptp(values):
        return None
    unit, every = _last_place(values), np.vstack([values, others])
    with np.errstate(all="ignore"):
        # A twin of another, or one that runs parallel to it, is no more than that.
        if (np.ptp(others - values, axis=1) <= unit / 2).any():
            return None
        # Scores on a small test set lie on a coarse grid, on which they often meet.
        grid = max(unit, np.diff(np.unique(every[np.isfinite(every)])).min())
        spans = np.nanmax(every, axis=0) - np.nanmin(every, axis=0)
        chances = grid / spans.clip(0, np.abs(values).max())
    for kind in _SUMMARIES:
        fits = _fits(kind, values, others, 1.001 * unit)
        chance = np.prod(np.minimum(chances if kind == _EXTREME else 2 * chances, 1))
        if fits.any() and chance * np.size(fits) < _BY_CHANCE:
            return kind
    return None


def _compared(values: Floats, others: Floats) -> tuple[Floats, Floats]:
    cells = np.isfinite(values) & np.isfinite(others).any(axis=0)
    return values[cells], others[:, cells]


def _fits(kind: str, values: Floats, others: Floats, within: Floats | float) -> Mask:
    with warnings.catch_warnings(action="ignore"):  # of cells that are empty or overflow
        gaps = np.abs(_SUMMARIES[kind](others) - values)
    return np.asarray((gaps <= (0 if kind == _EXTREME else within)).all(axis=-1))


def _last_place(values: Floats) -> float:
    """What the last digit of these numbers is worth."""
    with np.errstate(all="ignore"):
        return next((10.0**-n for n in range(9) if np.array_equal(values.round(n), values)), 1e-9)
