"""Columns that were only guessed to be learners, datasets or folds must look like each other."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from resultsdb.experiment.measures import describe, is_share
from resultsdb.experiment.names import listed
from resultsdb.ingest.doubt import TRUST, Doubt, Remedy
from resultsdb.ingest.infer.headers import is_cost_of
from resultsdb.ingest.infer.plan import FACT, Plan
from resultsdb.ingest.labels import Floats, Mask
from resultsdb.ingest.read.numerals import is_number
from resultsdb.ingest.read.table import Column
from resultsdb.ingest.tidy.melt import Melted
from resultsdb.ingest.vocabulary import (
    ROLES,
    header_key,
    is_fact,
    is_heading,
    is_summary_word,
    is_usual_learner,
    may_be_fact,
)

# How many times larger one column may run than the next. Errors differ more than other scores do.
_GAP, _GAP_OF_ERRORS, _GAP_ACROSS_ONE, _GAP_OF_COUNTS = 8, 100, 3, 2
_NEAR = 1.6
_FEW_ROWS = 5
_TYPED_ROWS = 200  # a longer table is a program's, with no sections or differences
_RISE, _FALL = re.compile(r"[ *$]*[+↑]"), re.compile(r"[ *$]*[-−–↓]")
_ABLATED = re.compile(r"(w/o|without|[-−–]) ?[a-z]", re.I)
_RUNNING_NUMBER = re.compile(r"(\D{1,40})(\d{1,4})")


class Look(NamedTuple):
    """What some numbers look like, whatever their signs."""

    values: Floats
    size: float
    highest: float
    is_whole: bool


Looks = Mapping[Column, Look]


def look(numbers: Floats) -> Look:
    values = np.abs(numbers)
    seen = sorted(values[np.isfinite(values)].tolist()) or [0.0]
    telling = [value for value in seen if value not in (0, 1, 100)]
    is_whole = sum(value.is_integer() for value in telling) > 0.8 * len(telling)
    return Look(values, seen[len(seen) // 2], seen[-1], is_whole)


def resembles(one: Look, others: Sequence[Look]) -> bool:
    """Whether it could well be one of them."""
    sizes = [other.size for other in others]
    is_near = min(sizes) / _NEAR <= one.size <= max(sizes) * _NEAR
    crosses_one = one.size > 1 >= max(other.highest for other in others)
    is_count = one.is_whole and not any(other.is_whole for other in others)
    return is_near and not crosses_one and not is_count


def unlike(melted: Melted) -> Plan:
    plan = melted.plan
    guessed = [c for c in plan.of("score", "predicted") if plan.uses[c].basis == "guess"]
    guessed = [c for c in guessed if plan.uses[c].is_wide and not is_summary_word(c.name)]
    looks = _looks(plan, [*plan.of("actual"), *guessed]) if guessed else {}
    if melted.kind == "score":
        without_facts = _without_facts(plan, looks)
        if without_facts is not plan:
            return without_facts
        _ask_about_running_numbers(plan, guessed)
        if plan.table.size <= _TYPED_ROWS:
            _ask_about_sections(plan)
            _ask_about_differences(plan)
    by_measure: dict[str, dict[Column, Look]] = {}
    for column, its_look in looks.items() if melted.kind != "class" else ():
        measure = plan.uses[column].names.get("measure") or plan.names.get("measure", "")
        if its_look.size:
            by_measure.setdefault(measure, {})[column] = its_look
    for measure, siblings in by_measure.items():
        _ask_about_scales(plan, siblings, measure)
    return plan


def _looks(plan: Plan, columns: list[Column]) -> Looks:
    first = plan.table.glimpse(columns, plan.options.decimal).to_numpy().T
    return {c: look(v) for c, v in zip(columns, first, strict=True) if np.isfinite(v).any()}


def _without_facts(plan: Plan, looks: Looks) -> Plan:
    """A size or a time is left out if its name and its values both say so. One alone is a doubt."""
    suspects = [c for c in looks if may_be_fact(c.name) and "measure" not in plan.uses[c].names]
    others = [its_look for column, its_look in looks.items() if column not in suspects]
    if not (suspects and others):
        return plan
    headers = [column.name for column in looks]
    named_so = {c for c in suspects if is_fact(c.name) or is_cost_of(c.name, headers)}
    odd = {column for column in suspects if not resembles(looks[column], others)}
    if named_so & odd:
        return plan.changing(dict.fromkeys(named_so & odd, FACT))
    if doubtful := [column for column in suspects if column in named_so | odd]:
        raise Doubt(
            f"{plan.table.name}: {listed(column.title for column in doubtful)} may be facts "
            "about the rows, such as a size or a time, or may be results like the other columns.",
            [plan.ignoring(doubtful), TRUST],
        )
    return plan


def _ask_about_running_numbers(plan: Plan, guessed: list[Column]) -> None:
    """`L1` to `L6` are more often levels, tasks or folds than learners."""
    learners = list(dict.fromkeys(plan.uses[c].names.get("learner", "") for c in guessed))
    matches = list(filter(None, map(_RUNNING_NUMBER.fullmatch, learners)))
    if plan.options.layout or plan.options.dataset_column or len(matches) < max(len(learners), 3):
        return
    if len({match[1] for match in matches}) > 1 or set(np.diff([int(m[2]) for m in matches])) != {
        1
    }:
        return
    rows = list(map(plan.header, plan.of("dataset")))
    remedies: list[Remedy] = [
        {"learner_column": rows, "layout": "datasets"},
        {"layout": "learners"},
    ]
    is_called_so = (
        is_usual_learner(matches[0][1]) or header_key(matches[0][1]) in ROLES["learner"][1]
    )
    if rows and not is_called_so:
        raise Doubt(
            f"{plan.table.name}: the columns {listed(map(repr, learners), 4)} only differ in a "
            "running number, so they may not be learners.",
            remedies,
        )


def _ask_about_sections(plan: Plan) -> None:
    """A name alone is a run that failed, unless it is worded or placed like a heading."""
    table, keys = plan.table, plan.of("learner", "dataset")
    if len(keys) != 1 or table.is_derived(keys[0]):
        return
    rows, at = table.rows(range(table.size)), keys[0].position
    bare = [
        n for n, cells in enumerate(rows) if not "".join([*cells[:at], *cells[at + 1 :]]).strip()
    ]
    above_others = [row for row in bare if row + 1 < table.size and row + 1 not in bare]
    headings = [rows[row][at] for row in above_others]
    if any(map(is_heading, headings)) or (len(headings) > 1 and above_others[0] == 0):
        raise Doubt(
            f"{table.name} has no values for {listed(map(repr, headings))}. Such a row may "
            f"head a section, or be a {plan.uses[keys[0]].role} whose runs all failed.",
            [plan.leaving_out(keys[0], headings), TRUST],
        )


def _ask_about_differences(plan: Plan) -> None:
    """`+1.3` among scores that have no sign is a difference from one of them."""
    table, by_measure = plan.table, dict[str | None, list[Column]]()
    for column in [] if plan.of("measure") else plan.of("score"):
        if not table.is_derived(column):
            by_measure.setdefault(plan.uses[column].names.get("measure"), []).append(column)
    typed = np.array(table.rows(range(table.size)), object)
    keys = [column for column in plan.of("learner", "dataset") if not table.is_derived(column)]
    ablated = _matching(_ABLATED.match, typed[:, [c.position for c in keys]]).any(axis=1)
    for columns in by_measure.values():
        cells = typed[:, [column.position for column in columns]]
        rises = _matching(_RISE.match, cells)
        if not (rises.any() or ablated.any()):
            continue
        numbers = _matching(is_number, cells)
        signed = (rises | _matching(_FALL.match, cells)) & numbers
        plain = numbers & ~signed & (np.array([*map(plan.numbers, columns)]).T != 0)
        are_falls = ablated.any() and (signed.any(axis=1) & ~plain.any(axis=1))[ablated].all()
        if plain.any() and ((rises & numbers).any() or are_falls):
            whole = [
                c for n, c in enumerate(columns) if signed[:, n].any() and not plain[:, n].any()
            ]
            names = {c: dict.fromkeys(typed[signed.any(axis=1), c.position]) for c in keys}
            rows = [
                plan.leaving_out(c, names[c])
                for c in keys
                if len(names[c]) < len(table.distinct(c))
            ]
            raise Doubt(
                f"{table.name}: {cells[signed][0]!r} has a sign and {cells[plain][0]!r} has none, "
                "so it may be a difference from another score. To rank it, write it in full.",
                [plan.ignoring(whole), TRUST] if whole else [*rows, TRUST],
            )


def _matching(test: Callable[[str], object], cells: NDArray[Any]) -> Mask:
    return np.array([bool(test(cell)) for cell in cells.flat], np.bool_).reshape(cells.shape)


def _ask_about_scales(plan: Plan, looks: Looks, measure: str) -> None:
    if not is_share(measure) and any("dataset" in plan.uses[column].names for column in looks):
        return  # each dataset has a scale of its own
    kinds, actual = _kinds(plan, looks, measure), plan.of("actual")

    def is_possible(kind: list[Column]) -> bool:
        return actual[0] in kind if actual else not is_share(measure) or looks[kind[0]].size <= 100

    def is_excused(kind: list[Column]) -> bool:
        """Well-known learners may stand apart, and the greater part is the norm."""
        are_known = all(is_usual_learner(column.name) for column in kind)
        return 2 * len(kind) > len(looks) or (are_known and (bool(actual) or is_possible(kind)))

    def likelihood(kind: list[Column]) -> tuple[bool, bool, int, bool]:
        are_fractions = looks[kind[-1]].highest <= 1
        return is_possible(kind), not looks[kind[0]].is_whole, len(kind), are_fractions

    if all(map(is_excused, kinds)):
        return
    kinds.sort(key=likelihood, reverse=True)
    others = [[column for column in looks if column not in kind] for kind in kinds[:3]]
    remedies = [
        plan.ignoring(rest) for kind, rest in zip(kinds, others, strict=False) if is_possible(kind)
    ]
    odd, usual = kinds[1][0], kinds[0][0]
    raise Doubt(
        f"{plan.table.name}: the numbers in {listed(column.title for column in others[0])} do "
        f"not look like the others: {odd.title} is about {looks[odd].size:g}, and "
        f"{usual.title} about {looks[usual].size:g}. They may be facts about the rows, or be on "
        "another scale (91.2% is read as 0.912).",
        [*remedies, TRUST] if actual or all(map(is_possible, kinds)) else remedies,
        "Leave out what is no result with --ignore-column.",
    )


def _kinds(plan: Plan, looks: Looks, measure: str) -> list[list[Column]]:
    """The columns in groups that look alike, from the smallest numbers to the largest."""
    columns = sorted(looks, key=lambda column: looks[column].size)
    are_scores, kinds = not plan.of("actual"), [columns[:1]]
    for low, high in pairwise(columns):
        if _are_apart(looks[low], looks[high], measure, are_scores):
            kinds.append([])
        kinds[-1].append(high)
    rest = [column for column in columns if not looks[column].is_whole]
    counts = [
        c for c in columns if c not in rest and np.isfinite(looks[c].values).sum() >= _FEW_ROWS
    ]
    if len(kinds) == 1 and are_scores and 0 < len(counts) <= len(rest):
        return [rest, counts]
    return kinds


def _are_apart(low: Look, high: Look, measure: str, are_scores: bool) -> bool:
    spec, both = describe(measure), np.isfinite(low.values) & np.isfinite(high.values)
    gap = high.size / low.size if (high.values[both] >= low.values[both]).all() else 1
    if high.highest <= 1:
        return False
    are_fractions = low.highest <= 1
    if is_share(measure) and low.size <= 100 < high.size:
        return True
    if is_share(measure) and are_fractions and high.size > 1.5:
        return spec.direction == "higher" or gap > _GAP_ACROSS_ONE
    if are_fractions and are_scores and not spec.direction:
        return gap > _GAP_ACROSS_ONE
    if spec.direction == "lower" or spec.has_units:
        return gap > _GAP_OF_ERRORS
    is_count = are_scores and low.is_whole != high.is_whole and both.sum() > 1
    return gap > (_GAP_OF_COUNTS if is_count else _GAP)
