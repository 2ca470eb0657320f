"""What was only guessed to be a learner, a dataset or a fold must look like its siblings."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd

from resultsdb.experiment.measures import describe, is_share
from resultsdb.experiment.names import listed
from resultsdb.ingest.doubt import TRUST, Doubt
from resultsdb.ingest.infer.headers import running_stem
from resultsdb.ingest.infer.plan import FACT, Plan
from resultsdb.ingest.read.categoricals import where
from resultsdb.ingest.read.table import SAMPLE
from resultsdb.ingest.tidy.axes import Axis, axes
from resultsdb.ingest.tidy.exchangeable import ask_about_cases
from resultsdb.ingest.tidy.melt import Melted
from resultsdb.ingest.vocabulary import (
    is_baseline,
    is_fact,
    is_ranked,
    is_summary_word,
    is_usual_header,
    is_usual_learner,
    may_be_fact,
)

# How many times larger one sibling may run than the next. Errors differ more than other scores do.
_GAP, _GAP_OF_ERRORS, _GAP_ACROSS_ONE = 8, 100, 3
_NEAR = 1.6
_FEW_CELLS = 5
_TYPED_ROWS = 200  # a longer table is a program's, with no sections or differences
_RISE, _SIGN = re.compile(r"[ *$]*[+↑]"), re.compile(r"[ *$]*[-+−–↑↓]")
_ABLATED = re.compile(r"(w/o|without|[-−–]) ?[a-z]", re.I)


def unlike(melted: Melted) -> Plan:
    plan, every = melted.plan, list(axes(melted))
    ask_about_cases(every)
    if melted.kind != "score":
        return _like_the_actuals(melted)
    every = [axis for axis in every if axis.role in ("learner", "dataset") or axis.headers]
    for axis in every:
        if facts := _facts(axis):
            return axis.without(facts, FACT)
    if plan.table.size <= _TYPED_ROWS:
        for axis in every:
            _ask_about_sections(axis)
        _ask_about_differences(melted, every)
    for axis in (axis for axis in every if axis.headers):
        _ask_about_running_numbers(axis)
        for measure in dict.fromkeys(axis.values.columns):
            if axis.role != "dataset" or is_share(measure):  # each has a scale of its own
                _ask_about_scales(axis, axis.values[[measure]].abs(), measure)
    return plan


def _looks(values: pd.DataFrame) -> pd.DataFrame:
    """Of each row: its usual `size`, its `highest`, and whether it `is_whole`, as counts are."""
    cells = values.abs().to_numpy()
    known = np.isfinite(cells).sum(axis=1)
    telling = np.isfinite(cells) & ~np.isin(cells, (0, 1, 100))
    ordered, rows = np.sort(cells, axis=1), np.arange(len(cells))
    looks = {
        "size": ordered[rows, known // 2],
        "highest": ordered[rows, known - 1],
        "is_whole": (telling & (cells == cells.round())).sum(axis=1) > 0.8 * telling.sum(axis=1),
        "known": known,
    }
    return pd.DataFrame(looks, values.index)


def _facts(axis: Axis) -> list[str]:
    """Sizes and costs, if their names and their values both say so. One alone is a doubt."""
    # In a long table, only the last dataset may have been added by hand.
    typed = axis.names if axis.plan.is_wide else axis.names[-1:] if axis.role == "dataset" else []
    words = [name for name in typed if is_summary_word(name) and len(axis.names) > 2]
    words = [name for name in words if axis.role != "learner" or not is_baseline(name)]
    headers = [] if running_stem(axis.names) else axis.headers.values()  # as `f1` to `f28`
    suspects = [*words, *(name for name in headers if may_be_fact(name) or is_ranked(name))]
    if not suspects or set(suspects) == set(axis.names) or axis.values.empty:
        return []
    looks = _looks(axis.values)
    theirs, others = looks[looks.index.isin(suspects)], looks[~looks.index.isin(suspects)]
    is_odd = ~theirs["size"].between(others["size"].min() / _NEAR, others["size"].max() * _NEAR)
    is_odd |= (theirs["size"] > 1) & (others["highest"].max() <= 1)
    is_odd |= theirs["is_whole"] & (not others["is_whole"].any())
    is_named_so = theirs.index.map(is_fact).to_numpy(bool) & bool(axis.headers)
    if (is_odd & is_named_so).any():
        return list(theirs.index[is_odd & is_named_so])
    if doubtful := list(theirs.index[is_odd | is_named_so]):
        raise axis.doubt(
            doubtful, "may be facts about the others, such as a size, a time or a sum."
        )
    return []


def _ask_about_sections(axis: Axis) -> None:
    """A row with nothing but a name may head those below it, in any language."""
    if not axis.column:
        return
    plan, names = axis.plan, axis.plan.table.text(axis.column)
    used = [plan.table.text(column) for column, use in plan.uses.items() if use.role != "ignored"]
    is_bare = np.sum([where(text, lambda cell: cell.strip("- ")) for text in used], axis=0) == 1
    bare = set(names[:-1][is_bare[:-1]]) - {"", *names[~is_bare]}
    if bare:
        cause = "may head a section, or may have failed: there are no values."
        raise axis.doubt([name for name in axis.names if name in bare], cause)


def _ask_about_differences(melted: Melted, every: list[Axis]) -> None:
    """`+1.3` among scores that have no sign is a difference from one of them."""
    plan, frame = melted.plan, melted.frame
    if plan.gaps_are_absent or plan.of("measure"):
        return
    typed = np.array(plan.table.rows(range(plan.table.size)), object)
    cells = pd.Series(typed[:, [column.position for column in plan.of("score")]].T.ravel())
    is_known = frame["value"].notna().to_numpy()
    signed, rises = (is_known & cells.str.match(sign).to_numpy(bool) for sign in (_SIGN, _RISE))
    ablated = np.any([where(axis.by_row, _ABLATED.match) for axis in every], axis=0) & is_known
    if not (rises.any() or (ablated.any() and signed[ablated].all())):
        return
    measures = frame["measure"].isin(frame["measure"][rises | (ablated & signed)]).to_numpy()
    signed, plain = (
        signed & measures,
        is_known & ~signed & measures & (frame["value"] != 0).to_numpy(),
    )
    if plain.any():
        names = {axis.role: list(dict.fromkeys(axis.by_row[signed])) for axis in every}
        fewest = sorted(every, key=lambda axis: axis.by_row[plain].isin(names[axis.role]).sum())
        raise Doubt(
            f"{plan.table.name}: {cells[signed].iloc[0]!r} has a sign and {cells[plain].iloc[0]!r} "
            "has none, so it may be a difference from another score. To rank it, write it in full.",
            [*(axis.remedy(names[axis.role]) for axis in fewest[:1]), TRUST],
        )


def _ask_about_running_numbers(axis: Axis) -> None:
    """`L1` to `L6` are more often levels, tasks or folds than learners."""
    plan, stem = axis.plan, running_stem(axis.names)
    is_guessed = axis.role == "learner" and not (plan.options.layout or plan.options.dataset_column)
    is_telling = not stem or is_usual_learner(stem) or is_usual_header(stem)
    if is_guessed and plan.of("dataset") and not is_telling:
        turned = {
            "learner_column": list(map(plan.header, plan.of("dataset"))),
            "layout": "datasets",
        }
        raise Doubt(
            f"{plan.table.name}: the columns {listed(map(repr, axis.names), 4)} only differ in a "
            "running number, so they may not be learners.",
            [turned, {"layout": "learners"}],
        )


def _ask_about_scales(axis: Axis, values: pd.DataFrame, measure: str) -> None:
    looks = _looks(values.dropna(how="all")).sort_values("size")
    looks = looks[looks["size"] > 0]
    kinds = _kinds(values, looks, measure)
    possible = [kind for kind in kinds if not is_share(measure) or looks["size"][kind[0]] <= 100]
    # The greater part is the norm, and well-known learners may stand apart.
    odd = [kind for kind in kinds if 2 * len(kind) <= len(looks)]
    if all(kind in possible and all(map(is_usual_learner, kind)) for kind in odd):
        return
    possible.sort(key=lambda kind: (looks["is_whole"][kind[0]], -len(kind)))
    others = [[name for name in axis.names if name in looks.index.drop(kind)] for kind in possible]
    remedies = list(map(axis.remedy, others[:3]))
    if len(possible) == len(kinds):
        # What is no result stands at a table's edge, and leaves some learners to compare.
        places = [axis.names.index(name) for name in possible[0]]
        is_block = 1 < len(places) == max(places) - min(places) + 1
        # Fractions or counts beside other numbers are unlike in more than their size.
        is_of_one_kind = looks["highest"].min() > 1 and looks["is_whole"].nunique() == 1
        remedies.insert(0 if is_of_one_kind and not is_block else len(remedies), TRUST)
    sizes = listed(f"{kind[0]!r} is about {looks['size'][kind[0]]:g}" for kind in kinds)
    raise Doubt(
        f"{axis.plan.table.name}: the numbers in its columns do not look alike: {sizes}. Some may "
        "be facts about the rows, or be on another scale (91.2% is read as 0.912).",
        remedies,
        "Leave out what is no result with --ignore-column.",
    )


def _kinds(values: pd.DataFrame, looks: pd.DataFrame, measure: str) -> list[list[str]]:
    """The names in groups that look alike, from the smallest numbers to the largest."""
    spec, is_bounded = describe(measure), is_share(measure)
    names, sizes, highest = list(looks.index), looks["size"].to_numpy(), looks["highest"].to_numpy()
    cells = values.loc[names].to_numpy()
    gaps = np.where((cells[1:] < cells[:-1]).any(axis=1), 1, sizes[1:] / sizes[:-1])
    is_apart = gaps > (_GAP_OF_ERRORS if spec.direction == "lower" or spec.has_units else _GAP)
    if is_bounded or not spec.direction:
        is_apart |= (highest[:-1] <= 1) & (gaps > _GAP_ACROSS_ONE)
    if is_bounded:
        is_apart |= (sizes[:-1] <= 100) & (sizes[1:] > 100)
        is_apart |= (highest[:-1] <= 1) & (sizes[1:] > 1.5) & (spec.direction == "higher")
    starts = np.flatnonzero(is_apart & (highest[1:] > 1)) + 1
    counts = list(
        looks.index[looks["is_whole"] & (looks["known"] >= (0 if len(starts) else _FEW_CELLS))]
    )
    if 0 < len(counts) <= (~looks["is_whole"]).sum():
        return [[name for name in names if name not in counts], counts]
    return [names[start:end] for start, end in pairwise([0, *starts, len(names)])] if names else []


def _like_the_actuals(melted: Melted) -> Plan:
    """A column that is far from the actual values in every row is a feature, and no prediction."""
    plan = melted.plan
    guessed = {
        column.name: column for column in plan.of("predicted") if plan.uses[column].basis == "guess"
    }
    if melted.kind == "class" or not guessed:
        return plan
    first = melted.frame[melted.frame.index < SAMPLE]
    ratios = (first["predicted"] / first["actual"]).abs().groupby(first["column"], observed=True)
    is_far = ((ratios.min() > 1) & (ratios.median() > _GAP)) | (
        (ratios.max() < 1) & ratios.median().between(0, 1 / _GAP, "neither")
    )
    far = [guessed[str(name)] for name in is_far.index[is_far] if name in guessed]
    if far := [column for column in far if not is_usual_learner(column.name)]:
        raise Doubt(
            f"{plan.table.name}: the numbers in {listed(column.title for column in far)} do not "
            "look like the actual values, so they may be features.",
            [plan.ignoring(far), TRUST],
        )
    return plan
