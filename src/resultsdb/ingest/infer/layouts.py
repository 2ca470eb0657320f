"""The layouts of scores: what the columns of numbers are. Each gives None for another's table."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from resultsdb.experiment.measures import describe, is_measure_name, name_words
from resultsdb.experiment.names import clean_case_label, listed, matching, name_key
from resultsdb.ingest.doubt import TRUST, Doubt
from resultsdb.ingest.infer import headers
from resultsdb.ingest.infer.keys import candidates, has, usual, usual_cases
from resultsdb.ingest.infer.plan import Basis, Names, Plan, Role, Use
from resultsdb.ingest.infer.rows import held_by_where
from resultsdb.ingest.read.categoricals import encoded
from resultsdb.ingest.read.files import stem
from resultsdb.ingest.read.numerals import is_number, plain_floats
from resultsdb.ingest.read.table import Column
from resultsdb.ingest.vocabulary import (
    AGGREGATES,
    CASE_ROLES,
    ROLES,
    is_bare_average,
    is_fact,
    is_generic_measure,
    is_id,
    is_measure,
    is_ranked,
    is_summary,
    is_summary_phrase,
    is_summary_word,
    is_unnamed,
    is_usual_learner,
    is_worded_like_measure,
    looks_like_setting,
    may_be_fact,
    names_by_role,
)

_KNOWN, _GUESSED = Use("score", "header"), Use("score", "guess", "it holds numbers")
_UNLIKE = 8
_LISTED = re.compile(r"[\[(](.*)[\])]", re.S)
_ENTRY = re.compile(r"""['"]([^'"]+)['"]: *([^,}]+)""")
_STARTS_LIKE_SCORE = re.compile(r"\d*\.\d+ ")
_BITS = frozenset(["4", "8", "16", "32", "64", "bf16", "fp16", "fp32", "16-mixed", "bf16-mixed"])


# One row for each run and case


def measure_and_value(plan: Plan) -> Plan | None:
    names = candidates(plan, "measure")
    if not (names and candidates(plan, "score")) or _has_headed_scores(plan):
        return None
    # OpenML's `function` is a measure, and an optimiser's is a problem.
    is_sure = has(plan, "dataset") or names[0].key != "function" or names_measures(names[0])
    if "measure" not in plan.settled and (names[0].is_numeric or not is_sure):
        return None
    return usual(plan, "measure", "score").having(layout=plan.layout or "measure and value")


def measure_columns(plan: Plan) -> Plan:
    plan = plan.having(layout=plan.layout or "a column for each measure")
    if _has_headed_scores(plan):
        return _with_requested(plan)
    if plan.options.measure_column and not plan.of("score"):
        raise _no_measure(plan)
    if plan.of("measure"):
        return plan
    plan = usual(_name_index(plan), "learner", "dataset")
    plan = plan if plan.design.by_order else usual_cases(plan)
    columns = plan.of("score") or [c for c in _unfiltered(plan) if _is_measure_column(plan, c)]
    if not columns:
        raise _no_measure(plan)
    names = {column: plan.table.spelled(column.name).removeprefix("metrics.") for column in columns}
    if given := plan.names.get("measure"):
        unnamed = plan.of("score") or _unnamed_measures(columns)
        if len(unnamed) == 1:
            names[unnamed[0]] = given
        elif name_key(given) not in map(name_key, names.values()):
            plan = plan.noting(f"the measure {given!r} is not used, as the columns name theirs")
    uses = {}
    for column, name in names.items():
        usual_use = _KNOWN if is_measure(column.name) else _GUESSED
        uses[column] = replace(plan.uses.get(column, usual_use), names={"measure": name or "score"})
    return plan.changing(uses).settling("score", [], "header")


def names_measures(column: Column) -> bool:
    return any(map(is_measure, column.sample))


def _has_headed_scores(plan: Plan) -> bool:
    return any(plan.uses[column].names for column in plan.of("score"))


def _unfiltered(plan: Plan) -> list[Column]:
    held = held_by_where(plan)
    return [column for column in plan.free() if column not in held]


def _is_measure_column(plan: Plan, column: Column) -> bool:
    header = plan.table.spelled(column.name)
    if plan.is_declared(header):
        return True
    is_setting = looks_like_setting(header, column.has_fractions)
    if is_unnamed(header) or is_setting or column.key in CASE_ROLES:
        return False
    if column.key == "precision" and column.sample and _BITS.issuperset(column.sample):
        return False
    # `loss` and `error` also head settings and messages.
    is_sure = is_ranked(header) and column.key not in ("loss", "error")
    return is_sure or column.is_numeric or (is_generic_measure(header) and not column.sample)


def _unnamed_measures(columns: list[Column]) -> list[Column]:
    """Those that `--as-measure` may speak of."""
    generic = [column for column in columns if is_generic_measure(column.name)]
    means = [column for column in columns if column.key == "mean"]
    if any(is_ranked(column.name) for column in columns):
        return generic or means
    return generic or means or [column for column in columns if not is_measure(column.name)]


def _with_requested(plan: Plan) -> Plan:
    """A column that a tool passes over is read if the user asks for it."""
    spare = [column for column in plan.free() if column.is_numeric or not column.sample]
    globbed = matching(plan.options.measure, [column.name for column in spare])
    asked = [column for column in spare if column.name in globbed or plan.is_declared(column.name)]
    return plan.using(
        {column: Use("score", "user", names={"measure": column.name}) for column in asked}
    )


def _no_measure(plan: Plan) -> Doubt:
    numeric = [column for column in plan.free() if column.is_numeric]
    likely = [column for column in numeric if column.has_fractions or plan.options.measure_column]
    return Doubt(
        f"{plan.table.name} has no measure: it is not known which of {plan.headers()} has scores.",
        [{"value_column": plan.header(column)} for column in likely[:4]],
        "Name one with --value-column, or name predictions with --actual-column and "
        "--predicted-column.",
    )


def _name_index(plan: Plan) -> Plan:
    """An unnamed column of text beside the measures holds the learners, if nothing else does."""
    if "" not in plan.table.by_key or has(plan, "learner"):
        return plan
    corner = _corner(usual(plan, "dataset"))
    if not corner or not is_unnamed(corner.name):
        return plan
    if has(plan, "dataset") or any(map(is_usual_learner, corner.sample)):
        return plan.settling("learner", [corner], "guess", "it names the rows")
    return plan


# Several names in each header, or several scores in each cell


def pivoted(plan: Plan) -> Plan | None:
    """As `pivot_table` makes from two columns."""
    by_role = {column: names_by_role(column.name) for column in plan.free() if "=" in column.name}
    by_role = {column: names for column, names in by_role.items() if names}
    kinds = set(map(tuple, by_role.values()))
    if "score" in plan.settled or len(kinds) != 1:
        return None
    for names in by_role.values():
        names |= {part: clean_case_label(names[part]) for part in names if part in CASE_ROLES}
    return plan.scoring(by_role, "header").having(layout=f"a column for each {listed(kinds.pop())}")


def packed(plan: Plan) -> Plan | None:
    """As pandas writes a list of folds or a dictionary of measures."""
    if "score" in plan.settled or any(column.has_fractions for column in plan.free()):
        return None

    def holds_scores(column: Column) -> bool:
        cells = list(map(_unpacked, column.sample))
        if not (cells and all(any(map(is_number, cell.values())) for cell in cells)):
            return False
        if measures := [name for role, name in cells[0] if role == "measure"]:
            return any(map(is_measure, measures))
        return not has(plan, "learner") or any(map(is_measure, name_words(column.name)))

    columns = list(filter(holds_scores, plan.free()))
    if not columns:
        return None
    plan = plan.having(layout=plan.layout or "several scores in each cell")
    if has(plan, "learner") or all(is_measure(column.name) for column in columns):
        return unpack(plan, {column: {"measure": column.name} for column in columns})
    plan = plan.marking("input", columns, "tool")
    corner, has_learners = _corner(plan), any(is_usual_learner(c.name) for c in columns)
    if corner and not (has_learners or has(plan, "dataset")):
        raise Doubt(
            f"{plan.table.name}: nothing says whether the learners are in {corner.title} or are "
            f"the columns {listed((column.title for column in columns), 4)}.",
            [{"learner_column": [plan.header(corner)]}, {"dataset_column": [plan.header(corner)]}],
        )
    plan = _name_rows(plan, "learner")
    return unpack(plan, {column: {"learner": column.name} for column in columns})


def unpack(plan: Plan, names: Mapping[Column, Names]) -> Plan:
    """A column of scores for each place in these columns' lists, or key of their dictionaries."""
    scores = []
    for column, given in names.items():
        rows = list(map(_unpacked, plan.table.text(column).tolist()))
        for role, name in dict.fromkeys(key for row in rows for key in row):
            use = Use("score", "tool", names={**given, role: name}, called=column.name)
            scores.append((use, encoded(row.get((role, name), "") for row in rows)))
    plan = plan.adding(scores, names).having(gaps_are_absent=True)
    words = [column for column in plan.of("score") if column.sample and not column.is_numeric]
    return plan.changing(dict.fromkeys(words, Use("ignored", "tool")))


def _unpacked(cell: str) -> dict[tuple[str, str], str]:
    """By what each score is of: a fold or a measure."""
    if cell.startswith("{"):
        return {("measure", key): value for key, value in _ENTRY.findall(cell)}
    match = _LISTED.fullmatch(cell.strip())
    values = match[1].replace(",", " ").split() if match else []
    return {("fold", str(number)): value for number, value in enumerate(values)}


# A column for each learner, dataset or case


def wide(plan: Plan) -> Plan | None:
    if plan.options.layout == "measures" or "score" in plan.settled:
        return None
    layout = plan.options.layout or _layout(plan)
    return columns_are(plan, layout.removesuffix("s"), "guess") if layout else None


def columns_are(plan: Plan, across: str, basis: Basis) -> Plan:
    """`across` is what each column of numbers is: a `learner`, a `dataset` or a `case`."""
    plan = _name_rows(plan.having(layout=plan.layout or f"a column for each {across}"), across)
    spelled = {column: plan.table.spelled(column.name) for column in _number_columns(plan, across)}
    kept = headers.without_companions(tuple(spelled.values()))
    spreads = [column for column, header in spelled.items() if header not in kept]
    plan = plan.marking("ignored", spreads, "header", "it only goes with another column")
    names = {column: kept[header] for column, header in spelled.items() if header in kept}
    if not names:
        raise _no_measure(plan)
    restating = [column for column, name in names.items() if headers.restates(name, kept)]
    if restating and not plan.options.layout:
        raise Doubt(
            f"{plan.table.name}: {restating[0].title} and the mean may sum up the same scores.",
            [plan.ignoring(restating), {"layout": f"{across}s"}],
        )
    why = "it holds numbers"
    if across == "case":
        return plan.scoring(_case_headers(plan, names), basis, why)
    plan = usual(plan, "measure")
    pairs = {} if plan.of("measure") else headers.names_and_measures(list(names.values()))
    if pairs and (paired := _paired(plan, across, names, pairs)):
        return paired
    return plan.scoring({column: {across: name} for column, name in names.items()}, basis, why)


def _paired(
    plan: Plan, across: str, names: dict[Column, str], pairs: dict[str, tuple[str, str]]
) -> Plan | None:
    """Headers such as `svm_acc` give a measure too. None, if the user trusts those that do not."""
    strays = [column for column, name in names.items() if name not in pairs]
    strays = [column for column in strays if not is_summary(column.name)]
    if strays and plan.options.trust_scales:
        return None
    if strays:
        raise Doubt(
            f"{plan.table.name}: {listed(column.title for column in strays)} may be no "
            f"results, as headers like {next(iter(pairs))!r} name a {across} and a measure.",
            [plan.ignoring(strays), TRUST],
        )
    is_renamed = "measure" in plan.names and len({name_key(m) for _, m in pairs.values()}) == 1
    roles = [across] if is_renamed else [across, "measure"]
    given = {
        column: dict(zip(roles, pairs[n], strict=False))
        for column, n in names.items()
        if n in pairs
    }
    return plan.scoring(given, "guess", "it holds numbers")


def _case_headers(plan: Plan, names: dict[Column, str]) -> dict[Column, Names]:
    numbers = {column: headers.numbered(name) for column, name in names.items()}
    numbered = {column: number for column, number in numbers.items() if number}
    stems = {number.stem for number in numbered.values()}
    given: dict[Column, Names]
    if not any(stems) or (plan.options.layout and len(stems) == 1 and "measure" in plan.names):
        plain = {column: number for column, number in numbered.items() if not number.stem}
        given = {column: {number.part: number.label} for column, number in plain.items()}
        if len(plain) > 1 and all(number.is_spelled for number in plain.values()):
            return given
        return given | {column: {"fold": column.name} for column in names if column not in plain}
    role = "measure" if has(plan, "learner") or all(map(is_measure, stems)) else "learner"
    return {
        column: {number.part: number.label} | ({role: number.stem} if number.stem else {})
        for column, number in numbered.items()
    }


def _layout(plan: Plan) -> str | None:
    """What the columns are, where their headers or the other columns tell."""
    columns = [
        column
        for column in _number_columns(plan, "case")
        if not (is_fact(column.name) or is_summary(column.name) or column.key in AGGREGATES)
    ]
    if columns and _are_cases(plan, columns):
        return "cases"
    columns = [
        column
        for column in columns
        if describe(column.name).kind != "cost" or not may_be_fact(column.name)
    ]
    if not columns or _are_measures(plan, columns):
        return None
    has_learner = has(plan, "learner")
    is_named = bool("measure" in plan.names or plan.options.directed)
    if has_learner and has(plan, "dataset"):
        return None
    if len(columns) < 2 and (has_learner or not is_named):
        return None
    return _learners_or_datasets(usual(plan, "learner", "dataset"), columns, is_named)


def _are_cases(plan: Plan, columns: list[Column]) -> bool:
    are_cases = headers.are_cases([column.name for column in columns])
    if are_cases is None:
        raise Doubt(
            f"{plan.table.name}: the numbered columns "
            f"{listed((column.title for column in columns), 4)} may "
            "be folds or runs of one measure, or measures of their own.",
            [{"layout": "cases"}, {"layout": "measures"}],
        )
    # A measure beside columns such as `fold 1` is what there is to rank, unless they have a name.
    numbers = [headers.numbered(column.name) for column in columns]
    has_measure = any(
        not headers.numbered(column.name) and describe(column.name).direction for column in columns
    )
    is_bare = "measure" not in plan.names and not any(number and number.stem for number in numbers)
    return are_cases and not (has_measure and is_bare)


def _are_measures(plan: Plan, columns: list[Column]) -> bool:
    given = name_key(plan.names.get("measure", ""))
    for column in columns:
        is_named = name_key(column.name) == given or plan.is_declared(column.name)
        if is_named or is_generic_measure(column.name):
            return True
    if headers.running_stem([column.name for column in columns]):
        return all(is_measure(column.name) for column in columns)  # unlike the functions `f1`, `f2`
    # `Mean win rate` beside several unknown columns sums them up.
    specs = [
        describe(column.name)
        for column in columns
        if len(columns) < 3 or not is_summary_phrase(column.name)
    ]
    known = sum(bool(spec.direction) and spec.kind != "cost" for spec in specs)
    # A learner or a dataset may happen to share its name with a measure.
    if given or any(is_bare_average(column.name) for column in plan.free()):  # of the unknown ones
        return not specs or 2 * known >= len(columns)
    return not specs or known > 0


def _learners_or_datasets(plan: Plan, columns: list[Column], is_named: bool) -> str | None:
    corner, has_dataset = _corner(plan), has(plan, "dataset")
    names = list(headers.without_companions(tuple(column.name for column in columns)).values())
    pairs = headers.names_and_measures(names)
    in_header = any(map(is_usual_learner, [name for name, _ in pairs.values()] or names))
    in_rows = corner is not None and _names_learners(corner)
    if has(plan, "learner"):
        if is_named and plan.of("learner"):
            return "datasets"
    elif plan.of("dataset") or (in_header and not in_rows) or (has_dataset and not corner):
        return "learners"
    elif in_rows and not in_header and (is_named or pairs or _may_be_one_measure(columns, names)):
        return None if has_dataset else "datasets"
    layouts = ["datasets"] if has(plan, "learner") else ["learners", "datasets"]
    if set("↑↓") <= set("".join(names)):
        layouts = ["measures"]  # no one direction holds for them all
    elif not is_named:
        layouts.append("measures")
    raise Doubt(
        f"{plan.table.name}: nothing says what the columns "
        f"{listed((column.title for column in columns), 4)} are.",
        [{"layout": layout} for layout in layouts],
        "Pass --layout learners or --layout datasets, with --as-measure; or --layout measures.",
    )


def _may_be_one_measure(columns: list[Column], names: list[str]) -> bool:
    are_worded_so = 2 * sum(map(is_worded_like_measure, names)) > len(names)
    return not (are_worded_so or differ_in_scale(columns))


def _names_learners(corner: Column) -> bool:
    """By its cells, or by a header such as `Model/adapter`."""
    first = re.split(r"[/\\]", corner.name)[0].strip().lower()
    return first in ROLES["learner"][1] or any(map(is_usual_learner, corner.sample))


def differ_in_scale(columns: list[Column]) -> bool:
    firsts = np.abs(plain_floats([cell for column in columns for cell in column.sample[:1]]))
    sizes = firsts[firsts > 0].tolist() or [1]
    return bool(max(sizes) > _UNLIKE * min(sizes))


def _corner(plan: Plan) -> Column | None:
    """The first free column of names, if no scores come before it."""
    names, measures = [], list(filter(names_measures, candidates(plan, "measure")))
    for column in plan.free():
        if column.has_fractions and not (is_unnamed(column.name) or is_fact(column.name)):
            break
        if column.sample and column.could_name and not column.is_numeric and column not in measures:
            names.append(column)
    # `run_id` names the rows only where nothing else does.
    corner = min(names, key=lambda column: bool(column.name) and is_id(column.name), default=None)
    return None if corner and corner.key in CASE_ROLES else corner


def _name_rows(plan: Plan, across: str) -> Plan:
    roles: tuple[Role, ...] = ("dataset", "learner")
    down = [role for role in roles if role != across]
    plan = usual(plan, *(role for role in down if has(plan, role)))
    corner, first = _corner(plan), plan.table.columns[0]
    counts_rows = not first.sample or first.sample[0].strip() in ("0", "1")
    if not corner and is_unnamed(first.name) and first not in plan.uses and not counts_rows:
        corner = first  # datasets named by their ids
    missing = [role for role in down if not has(plan, role)]
    if corner and (role := _role_of_rows(plan, corner, across)):
        plan = plan.settling(role, [corner], "guess", f"its cells name {role}s")
    elif corner and missing:
        role = "learner" if across == "case" and "learner" in missing else missing[0]
        plan = plan.settling(role, _with_inner(plan, corner), "guess", "it names the rows")
    if not has(plan, "measure") and not plan.options.directed:
        hints = [corner.name if corner else "", stem(plan.path) if plan.path else ""]
        if hint := next(filter(is_measure_name, hints), None):
            plan = plan.naming(measure=hint)
    return plan


def _with_inner(plan: Plan, corner: Column) -> list[Column]:
    """A name that spans several rows goes with the unnamed column after it, as `ETTh1` and `96`."""
    after = plan.table.columns[corner.position + 1 :][:1]
    inner = [
        column
        for column in after
        if is_unnamed(column.name) and column.sample and not column.has_fractions
    ]
    return [corner, *inner] if inner and "" in plan.table.distinct(corner) else [corner]


def _role_of_rows(plan: Plan, corner: Column, across: str) -> Role | None:
    """Rows called `accuracy` and `f1`, or `Fold 1` and `Fold 2`, are not datasets."""
    names = [name.strip() for name in corner.sample if not is_summary_word(name)]
    known = sum(bool(describe(name).direction) for name in names)
    if 2 * known > len(names) > 1 and not has(plan, "measure"):
        return "measure"
    numbers = map(headers.numbered, names)
    are_cases = all(n and not n.stem for n in numbers) and all(name[0].isalpha() for name in names)
    return "case" if names and are_cases and across != "case" and not plan.of("case") else None


def _number_columns(plan: Plan, across: str) -> list[Column]:
    roles: tuple[Role, ...] = ("learner", "dataset")
    keys = {column for role in roles if role != across for column in candidates(plan, role)}

    def holds_scores(column: Column) -> bool:
        if column in keys or is_unnamed(column.name):
            return False
        if column.key in CASE_ROLES or name_words(column.name)[-1:] in (["id"], ["idx"]):
            return column.has_fractions
        if not column.sample:
            return not may_be_fact(column.name)
        # A cell that starts like a score is refused if it is none, and never passed over.
        return column.is_numeric or all(map(_STARTS_LIKE_SCORE.match, column.sample))

    return list(filter(holds_scores, _unfiltered(plan)))
