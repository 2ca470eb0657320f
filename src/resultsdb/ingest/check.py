"""The one check of every plan: a guess is kept only if nothing speaks against it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

import numpy as np

from resultsdb.experiment.measures import describe, is_share
from resultsdb.experiment.names import listed, name_key
from resultsdb.ingest.cases import part_names
from resultsdb.ingest.cells.columns import Column
from resultsdb.ingest.cells.labels import Floats, groups, name_at
from resultsdb.ingest.cells.numerals import is_number
from resultsdb.ingest.plan import Doubt, ReadingPlan, Remedy
from resultsdb.ingest.vocabulary import (
    CASE_ROLES,
    header_key,
    is_heading,
    is_usual_learner,
    may_be_p_value,
    may_be_summary,
)

TRUST: Remedy = {"trust_scales": True}

# How many times larger one column may run than the next. Errors differ more than other scores do.
_GAP, _GAP_OF_ERRORS, _GAP_ACROSS_ONE, _GAP_OF_COUNTS = 8, 100, 3, 2
_NEAR = 1.6
_FEW_ROWS = 5
_BY_CHANCE = 1e-3
_EDGE = 3
_TYPED_ROWS = 200  # a longer table is a program's, with no sections or differences
_RISE, _FALL = re.compile(r"[ *$]*[+↑]"), re.compile(r"[ *$]*[-−–↓]")
_ABLATED = re.compile(r"(w/o|without|[-−–]) ?[a-z]", re.I)
_SUMMARIES: dict[str, Callable[[Floats], Floats]] = {
    "mean": lambda rows: rows.mean(axis=0),
    "range": lambda rows: np.ptp(rows, axis=0),
    "spread": lambda rows: np.array([f(rows, 0, ddof=n) for f in (np.std, np.var) for n in (0, 1)]),
    "difference": lambda rows: rows[-20:, None] - rows[-20:],
    "lead": lambda rows: rows[-1] - np.array([rows[:-1].max(axis=0), rows[:-1].min(axis=0)]),
}


def check(plan: ReadingPlan) -> None:
    _check_headers(plan)
    _check_steps(plan)
    _check_guessed_dataset(plan)
    _check_directions(plan)
    if not plan.options.trust_scales:
        _check_folds(plan)
        if plan.table.size <= _TYPED_ROWS and plan.of("score") and not plan.is_of_tool:
            _check_sections(plan)
            _check_differences(plan)
        _check_guessed_values(plan)
        _check_edges(plan)


@dataclass(frozen=True, eq=False)
class Look:
    """What the first rows of a column of numbers look like."""

    column: Column
    values: Floats
    size: float
    highest: float
    is_whole: bool

    @classmethod
    def of(cls, plan: ReadingPlan, columns: Sequence[Column]) -> list["Look"]:
        """Of those that have any finite number."""
        looks = []
        for column in columns:
            values = np.abs(plan.table.first_numbers(column, plan.options.decimal))
            if seen := sorted(values[np.isfinite(values)].tolist()):
                telling = [value for value in seen if value not in (0, 1, 100)]
                is_whole = sum(value.is_integer() for value in telling) > 0.8 * len(telling)
                looks.append(cls(column, values, seen[len(seen) // 2], seen[-1], is_whole))
        return looks

    def resembles(self, others: Sequence["Look"]) -> bool:
        """Whether it could well be one of them."""
        sizes = [other.size for other in others]
        is_near = min(sizes) / _NEAR <= self.size <= max(sizes) * _NEAR
        crosses_one = self.size > 1 >= max(other.highest for other in others)
        is_count = self.is_whole and not any(other.is_whole for other in others)
        return is_near and not crosses_one and not is_count


def _check_headers(plan: ReadingPlan) -> None:
    """Two columns may share a header as long as neither is needed."""
    for columns in plan.by_key.values():
        if len(columns) < 2:
            continue
        uses = {column: plan.uses.get(column) for column in columns}
        meant = [c for c, use in uses.items() if c.name and not (use and use.basis == "user")]
        for column in meant:
            twins = [c for c in meant if name_key(c.name) == name_key(column.name)]
            own = [c for c in twins if not (c in plan.uses and plan.uses[c].basis == "tool")]
            if (
                own
                and len(twins) > 1
                and (use := uses[column])
                and use.role not in ("ignored", "info")
            ):
                raise Doubt(
                    f"{plan.table.name} has {len(twins)} columns called {column.name[:60]!r}.",
                    [plan.ignoring(c for c in twins if c is not kept) for kept in twins[:3]],
                    "Give each its own name, in a single header row; put tables that stand side "
                    "by side in separate files.",
                )


def _check_steps(plan: ReadingPlan) -> None:
    """Beside a seed, an `iteration` is as likely a step of training as a repeat."""
    columns = plan.of("case")
    parts = dict(zip(part_names([column.name for column in columns]), columns, strict=True))
    steps = parts.get("iteration")
    is_seeded = "seed" in parts or "seed" in plan.names
    if steps and is_seeded and plan.uses[steps].basis == "header" and len(steps.text().names) > 1:
        raise Doubt(
            f"{plan.table.name} has {steps.name!r} beside a seed. If it counts steps of training, "
            "only one step of each run is a result; if it counts repeats, all are.",
            [*last_step(plan, steps), {"case_column": [plan.header(c) for c in columns]}],
        )


def _check_folds(plan: ReadingPlan) -> None:
    """What has no number among numbered folds, as `oof`, `test` or `-1`, is no fold."""
    for column in plan.of("case") if plan.of("score") else []:
        if CASE_ROLES.get(header_key(column.name)) == "fold":
            names = list(filter(None, map(str.strip, column.text().names)))
            odd = [name for name in names if name == "-1" or not name[-1].isdigit()]
            if 0 < 2 * len(odd) < len(names):
                raise Doubt(
                    f"{plan.table.name}: the folds in {column.name!r} are numbered, so "
                    f"{listed(map(repr, odd))} may sum them up or be of another test set.",
                    [plan.leaving_out(column, odd), TRUST],
                )


def _check_sections(plan: ReadingPlan) -> None:
    """A name alone is a run that failed, unless it is worded or placed like a heading."""
    size, keys = plan.table.size, plan.of("learner", "dataset")
    if len(keys) != 1 or all(plan.of("score")[0].cells(0, size)):
        return
    names = keys[0].cells(0, size)
    others = [c.cells(0, size) for c in plan.table.columns if c not in keys and not c.is_derived]
    bare = [row for row in range(size) if not any(cells[row].strip() for cells in others)]
    found = [row for row in bare if row + 1 < size and row + 1 not in bare]
    if any(is_heading(names[row]) for row in found) or (len(found) > 1 and found[0] == 0):
        headings = [names[row] for row in found]
        raise Doubt(
            f"{plan.table.name} has no values for {listed(map(repr, headings))}. Such a row may "
            f"head a section, or be a {plan.uses[keys[0]].role} whose runs all failed.",
            [plan.leaving_out(keys[0], headings), TRUST],
        )


def _check_differences(plan: ReadingPlan) -> None:
    """`+1.3` among scores that have no sign is a difference from one of them."""
    size, by_measure = plan.table.size, dict[str | None, dict[Column, Sequence[str]]]()
    for column in [] if plan.of("measure") else plan.of("score"):
        by_measure.setdefault(plan.uses[column].names.get("measure"), {})[column] = column.cells(
            0, size
        )
    keys = {column: column.cells(0, size) for column in plan.of("learner", "dataset")}
    ablated = [row for names in keys.values() for row in range(size) if _ABLATED.match(names[row])]
    for typed in by_measure.values():
        if not (ablated or re.search("[+↑↓]", "".join(map("".join, typed.values())))):
            continue
        cells = np.array(list(typed.values()), object)
        rises, falls, numbers = (
            np.vectorize(f, [bool])(cells) for f in (_RISE.match, _FALL.match, is_number)
        )
        signed = (rises | falls) & numbers
        plain = numbers & ~signed & (np.array([*map(plan.numbers, typed)]) != 0)
        rows = signed.any(axis=0) & ~plain.any(axis=0)
        if not (plain.any() and ((rises & numbers).any() or (ablated and rows[ablated].all()))):
            continue
        remedies = []
        if columns := [
            c for c, s, p in zip(typed, signed, plain, strict=True) if s.any() > p.any()
        ]:
            remedies.append(plan.ignoring(columns))
        for column, names in keys.items():
            left_out = dict.fromkeys(
                names[row] for row in np.flatnonzero(signed.any(axis=0)).tolist()
            )
            if not columns and left_out.keys() < set(names):
                remedies.append(plan.leaving_out(column, left_out))
        raise Doubt(
            f"{plan.table.name}: {cells[signed][0]!r} has a sign and {cells[plain][0]!r} has none, "
            "so it may be a difference from another score. To rank it, write the score in full.",
            [*remedies, TRUST],
        )


def _check_directions(plan: ReadingPlan) -> None:
    """One column of scores cannot hold measures of both directions."""
    scores = plan.of("score")
    if plan.is_of_tool or not scores or plan.of("measure"):
        return
    for column in plan.of("dataset"):
        names = "".join(column.text().names)
        if "↑" in names and "↓" in names:
            raise Doubt(
                f"{plan.table.name}: higher is better on some datasets and lower on others, so "
                "they need a measure each. Read each kind in turn, named with --as-measure.",
                [plan.keeping(column, f"*{arrow}*") for arrow in "↑↓"],
            )
    unnamed = [c for c in scores if not describe(c.name).direction and c.has_fractions]
    for column in plan.free() if unnamed and plan.layout.endswith("measure") else []:
        if {describe(name).direction for name in set(column.sample)} == {"higher", "lower"}:
            header = plan.header(column)
            raise Doubt(
                f"{plan.table.name}: {column.name!r} names measures of both directions, which "
                "must not be ranked as one.",
                [{"measure_column": header, "value_column": plan.header(c)} for c in unnamed[:4]]
                + [plan.ignoring([column])] * (len(scores) > 1),
            )


def last_step(plan: ReadingPlan, steps: Column) -> list[Remedy]:
    if not (plan.of("predicted") or plan.options.step):
        return [{"step": "last"}]
    values, _ = steps.floats(".")
    if np.isnan(values).all():
        return []
    last = name_at(steps.text(), int(np.nanargmax(values)))
    return [{**plan.keeping(steps, last), **plan.ignoring([steps])}]


def _check_guessed_dataset(plan: ReadingPlan) -> None:
    guessed = [column for column in plan.of("dataset") if plan.uses[column].basis == "guess"]
    if not (guessed and (learners := [column.text() for column in plan.of("learner")])):
        return
    count = len(groups(learners)[1])
    if len(guessed[0].text().names) > 1 and len(groups([*learners, guessed[0].text()])[1]) == count:
        raise Doubt(
            f"{plan.table.name}: each learner has one value in the column "
            f"{plan.table.title(guessed[0])}, so that may not be the dataset.",
            [plan.ignoring(guessed), {"dataset_column": [plan.header(guessed[0])]}],
        )


def _check_guessed_values(plan: ReadingPlan) -> None:
    """Columns that were taken for learners, datasets or folds must look alike."""
    by_measure: dict[str, list[Column]] = {}
    for column in plan.of("score", "predicted"):
        use = plan.uses[column]
        if use.basis == "guess" and use.names.keys() - {"measure"}:
            measure = use.names.get("measure") or plan.names.get("measure", "")
            by_measure.setdefault(measure, []).append(column)
    for measure, columns in by_measure.items():
        if plan.task == "classification":
            continue
        kinds = _kinds(plan, Look.of(plan, [*plan.of("actual"), *columns]), measure)
        if len(kinds) > 1:
            raise _unlike(plan, kinds, measure)


def _check_edges(plan: ReadingPlan) -> None:
    """What was worked out from a table stands at its edge, under any name and in any language."""
    if plan.is_of_tool or not plan.of("score"):
        return
    uses = {column: plan.uses[column] for column in plan.of("score")}
    wide = [c for c, use in uses.items() if use.basis == "guess" and use.names.keys() - {"measure"}]
    for column in plan.of("dataset", "learner"):
        names, is_dataset = column.text().names, plan.uses[column].role == "dataset"
        names_rows = len(names) == plan.table.size
        if len(names) < 3 or not (names_rows or is_dataset):
            continue
        foot = list(takewhile(may_be_summary, reversed(names[1:])))
        foot = foot or [name for name in names[-1:] if is_dataset and name in ("all", "All")]
        foot = foot or [n for n in names[-1:] if n != "P" and _is_p_value(n, names)]
        if not foot and wide and names_rows:
            found = _worked_out(np.array([*map(plan.numbers, wide)]).T)
            foot = [names[found[0]]] if found else []
        if foot:
            raise Doubt(
                f"{plan.table.name}: {listed(map(repr, foot))}, at its foot, may sum up the rows "
                "above or be a fact about the columns.",
                [plan.leaving_out(column, foot), TRUST],
            )
    headers = [column.name for column in wide]
    tests = [
        c for c in wide[2:] if _is_p_value(c.name, headers) and not (plan.numbers(c) > 1).any()
    ]
    if tests:
        raise Doubt(
            f"{plan.table.name}: {listed(repr(c.name) for c in tests)} may hold p-values, which "
            "are no results.",
            [plan.ignoring(tests), TRUST],
        )
    if len(wide) > 2 and len({uses[column].names.get("measure") for column in wide}) == 1:
        values = np.array([plan.table.first_numbers(c, plan.options.decimal) for c in wide])
        if found := _worked_out(values):
            raise Doubt(
                f"{plan.table.name}: {wide[found[0]].name!r} is the {found[1]} of other columns, "
                "so it may be no result of its own.",
                [plan.ignoring([wide[found[0]]]), TRUST],
            )


def _is_p_value(name: str, names: Sequence[str]) -> bool:
    """Not the `p` that follows `o`, where names are letters."""
    return may_be_p_value(name) and not {"o", "O", "q", "Q"} & set(names)


def _worked_out(values: Floats) -> tuple[int, str] | None:
    """The first row or one of the last, if it sums up others too well for chance; and how."""
    values = values[:, np.isfinite(values).all(axis=0)]
    for at in (*range(max(len(values) - _EDGE, 2), len(values)), 0):
        own, others = values[at], values[:at] if at else values[1:]
        if len(own) < 2 or not np.ptp(own):
            continue
        with np.errstate(all="ignore"):
            unit = last_place(own)
            chance = np.minimum(2 * unit / np.ptp(np.vstack([own, others]), axis=0), 1).prod()
            for how, summary in _SUMMARIES.items() if chance < _BY_CHANCE else ():
                fits = (np.abs(summary(others) - own) <= 1.001 * unit).all(axis=-1)
                if fits.any() and chance * np.size(fits) < _BY_CHANCE:
                    return at, how
    return None


def last_place(values: Floats) -> float:
    """What the last digit of these numbers is worth."""
    return next((10.0**-n for n in range(9) if np.array_equal(values.round(n), values)), 1e-9)


def _kinds(plan: ReadingPlan, looks: list[Look], measure: str) -> list[list[Look]]:
    """The columns in groups that look alike. None, if only well-known learners stand apart."""
    spec, is_bounded = describe(measure), is_share(measure)
    looks = sorted((each for each in looks if each.size), key=lambda each: each.size)
    if any("dataset" in plan.uses[each.column].names for each in looks) and not is_bounded:
        return []  # each dataset has a scale of its own
    most = _GAP_OF_ERRORS if spec.direction == "lower" or spec.has_units else _GAP
    kinds = [looks[:1]]
    for low, high in pairwise(looks):
        both = np.isfinite(low.values) & np.isfinite(high.values)
        gap = high.size / low.size if (high.values[both] >= low.values[both]).all() else 1
        if is_bounded and (high.size > 100 >= low.size or high.size > 1.5 >= 1 >= low.highest):
            is_apart = high.size > 100 or gap > _GAP_ACROSS_ONE or spec.direction == "higher"
        elif high.highest <= 1:
            is_apart = False
        elif low.highest <= 1 and not (spec.direction or plan.of("actual")):
            is_apart = gap > _GAP_ACROSS_ONE
        else:
            is_count = low.is_whole != high.is_whole and both.sum() > 1 and not plan.of("actual")
            is_apart = gap > (_GAP_OF_COUNTS if is_count and most == _GAP else most)
        if is_apart:
            kinds.append([])
        kinds[-1].append(high)
    if len(kinds) == 1 and not plan.of("actual"):
        whole = [e for e in looks if e.is_whole and np.isfinite(e.values).sum() >= _FEW_ROWS]
        rest = [each for each in looks if not each.is_whole]
        kinds = [rest, whole] if whole and len(rest) >= len(whole) else kinds
    known = [kind for kind in kinds if all(is_usual_learner(each.column.name) for each in kind)]
    rest_of = [kind for kind in kinds if kind not in known or (is_bounded and kind[0].size > 100)]
    return kinds if any(len(kind) < len(looks) / 2 + 0.5 for kind in rest_of) else []


def _unlike(plan: ReadingPlan, kinds: list[list[Look]], measure: str) -> Doubt:
    def is_possible(kind: list[Look]) -> bool:
        if plan.of("actual"):
            return any(each.column in plan.of("actual") for each in kind)
        return not is_share(measure) or kind[0].size <= 100

    def likelihood(kind: list[Look]) -> tuple[bool, bool, int, bool]:
        return is_possible(kind), not kind[0].is_whole, len(kind), kind[-1].highest <= 1

    kinds = sorted(kinds, key=likelihood, reverse=True)
    order = {column: place for place, column in enumerate(plan.table.columns)}

    def others(kept: list[Look]) -> list[Column]:
        columns = (each.column for kind in kinds if kind is not kept for each in kind)
        return sorted(columns, key=order.__getitem__)

    odd, usual = kinds[1][0], kinds[0][0]
    remedies = [plan.ignoring(others(kind)) for kind in kinds[:3] if is_possible(kind)]
    may_all_be = plan.of("actual") or all(map(is_possible, kinds))
    return Doubt(
        f"{plan.table.name}: the numbers in {listed(repr(c.name) for c in others(kinds[0]))} do "
        f"not look like the others: {odd.column.name!r} is about {odd.size:g}, and "
        f"{usual.column.name!r} about {usual.size:g}. They may be facts about the rows, or be on "
        "another scale (91.2% is read as 0.912).",
        [*remedies, *([TRUST] if may_all_be else [])],
        "Leave out what is no result with --ignore-column.",
    )
