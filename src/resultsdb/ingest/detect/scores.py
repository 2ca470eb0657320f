"""The layouts of scores: what the columns of numbers are, and which of them are no results."""

import re
from dataclasses import replace

from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import describe, is_measure_name, name_words
from resultsdb.experiment.names import clean_case_label, listed, matching, name_key
from resultsdb.ingest.cells.columns import Column, ListColumn
from resultsdb.ingest.cells.labels import where
from resultsdb.ingest.cells.numerals import is_number
from resultsdb.ingest.check import TRUST, Look
from resultsdb.ingest.detect import headers
from resultsdb.ingest.detect.keys import candidates, has, named, usual, usual_cases
from resultsdb.ingest.files import stem
from resultsdb.ingest.plan import Basis, Doubt, ReadingPlan, Role, Use
from resultsdb.ingest.vocabulary import (
    CASE_ROLES,
    PARTITIONS,
    could_be_baseline,
    header_key,
    is_fact,
    is_generic_measure,
    is_id,
    is_measure,
    is_summary,
    is_unnamed,
    is_usual_learner,
    looks_like_setting,
    may_be_fact,
    names_by_role,
)

_UNLIKE = 8
_LISTED = re.compile(r"[\[(](.*)[\])]", re.S)
_ENTRY = re.compile(r"""['"]([^'"]+)['"]: *([^,}]+)""")
_BITS = frozenset(["4", "8", "16", "32", "64", "bf16", "fp16", "fp32", "16-mixed", "bf16-mixed"])


# One row for each run and case


def measure_and_value(plan: ReadingPlan) -> ReadingPlan | None:
    if any(plan.uses[column].names for column in plan.of("score")):
        return None
    names = candidates(plan, "measure")
    if not (names and candidates(plan, "score")):
        return None
    if "measure" not in plan.settled:
        # OpenML's `function` is a measure, and an optimiser's is a problem.
        may_be_problem = header_key(names[0].name) == "function" and not has(plan, "dataset")
        if all(c.is_numeric or (may_be_problem and not _names_measures(c)) for c in names):
            return None
    return replace(usual(plan, "measure", "score"), layout=plan.layout or "measure and value")


def _names_measures(column: Column) -> bool:
    return any(map(is_measure, column.sample))


def measure_columns(plan: ReadingPlan) -> ReadingPlan:
    plan = plan.having(layout=plan.layout or "a column for each measure")
    if any(plan.uses[column].names for column in plan.of("score")):
        return _with_requested(plan)
    if plan.options.measure_column and not plan.of("score"):
        numeric = [column for column in plan.free() if column.is_numeric]
        numeric.sort(key=lambda column: not column.has_fractions)
        raise Doubt(
            f"{plan.table.name}: --measure-column needs a column of scores too.",
            [{"value_column": plan.header(column)} for column in numeric[:4]],
            f"Name one of {plan.headers()} with --value-column.",
        )
    if plan.of("measure"):
        return plan
    plan = usual(_name_index(plan), "learner", "dataset")
    plan = plan if plan.design.by_order else usual_cases(plan)
    columns = plan.of("score") or [c for c in _unfiltered(plan) if _is_measure_column(plan, c)]
    if not any(column.has_fractions or is_measure(column.name) for column in columns):
        # `mae_x_N` has a word of a setting, but is all there is.
        worded = [c for c in _unfiltered(plan) if any(map(is_measure, name_words(c.name)))]
        columns = columns if plan.of("score") else [c for c in worded if c.has_fractions] or columns
    if not columns:
        raise _no_measure(plan)
    names = {c: plan.table.spelled(c.name).removeprefix("metrics.") for c in columns}
    if given := plan.names.get("measure"):
        generic = [column for column in columns if is_generic_measure(column.name)]
        means = [column for column in columns if header_key(column.name) == "mean"]
        unknown = [column for column in columns if not is_measure(column.name)]
        specs = [describe(column.name) for column in columns]
        has_known = any(spec.direction and spec.kind == "quality" for spec in specs)
        renamed = plan.of("score") or generic or means or ([] if has_known else unknown)
        if len(renamed) == 1:
            names[renamed[0]] = given
        elif name_key(given) not in map(name_key, names.values()):
            plan = plan.noting(f"the measure {given!r} is not used, as the columns name theirs")
    uses = {}
    for column, name in names.items():
        basis: Basis = "header" if is_measure(column.name) else "guess"
        use = plan.uses.get(column) or Use("score", basis, "it holds numbers" * (basis == "guess"))
        uses[column] = replace(use, names={"measure": name or "score"})
    return plan.having(uses={**plan.uses, **uses}, settled=plan.settled | {"score"})


def _with_requested(plan: ReadingPlan) -> ReadingPlan:
    """A column that a tool passes over is read if the user asks for it."""
    spare = [column for column in plan.free() if column.is_numeric or not column.sample]
    globbed = matching(plan.options.measure, [column.name for column in spare])
    asked = [c for c in spare if c.name in globbed or is_declared(plan, c.name)]
    return plan.using({c: Use("score", "user", names={"measure": c.name}) for c in asked})


def wanted(plan: ReadingPlan) -> ReadingPlan:
    """Keep what `--measure` names, so that the others need not be readable."""
    if not plan.options.measure or plan.of("partition", "predicted"):
        return plan
    by_column = {c: plan.uses[c].names.get("measure") for c in plan.of("score")}
    in_rows = [plan.table.names(column, "measure") for column in plan.of("measure")]
    if in_rows and any(by_column.values()):
        return plan
    offered = in_rows[0].names if in_rows else list(filter(None, by_column.values()))
    kept = set(matching(plan.options.measure, offered))
    plan = plan.having(unwanted=tuple(name for name in offered if name not in kept))
    if offered and not kept:
        return plan.passed_over("it has none of the measures that --measure names")
    if in_rows:
        return plan.skipping(~where(in_rows[0], kept.__contains__), "other measures")
    others = [column for column, name in by_column.items() if name and name not in kept]
    left_out = dict.fromkeys(others, Use("ignored", "user", "--measure leaves it out"))
    return plan.changing(left_out)


def is_declared(plan: ReadingPlan, header: str) -> bool:
    """Whether the user called this column a measure."""
    return name_key(header) in map(name_key, (*plan.options.directed, *plan.options.measure))


def _is_measure_column(plan: ReadingPlan, column: Column) -> bool:
    header = plan.table.spelled(column.name)
    if is_declared(plan, header):
        return True
    if is_unnamed(header) or looks_like_setting(header) or header_key(header) in CASE_ROLES:
        return False
    if header_key(header) == "precision" and column.sample and _BITS.issuperset(column.sample):
        return False
    spec = describe(header)
    # `loss` and `error` also head settings and messages.
    is_sure = (
        spec.direction and spec.kind == "quality" and header_key(header) not in ("loss", "error")
    )
    return bool(is_sure) or column.is_numeric or (is_generic_measure(header) and not column.sample)


def _unfiltered(plan: ReadingPlan) -> list[Column]:
    """The free columns, but for those that `--where` holds to a value."""
    held = [each.partition("=")[0] for each in plan.options.where if "!=" not in each]
    columns = [named(plan, header.strip(), "where") for header in held]
    return [column for column in plan.free() if column not in columns]


def _no_measure(plan: ReadingPlan) -> ResultsError:
    return Doubt(
        f"{plan.table.name} has no measure: none of its columns {plan.headers()} holds scores.",
        [{"value_column": plan.header(c)} for c in plan.free() if c.has_fractions][:4],
        "Name one with --value-column, or name predictions with --actual-column and "
        "--predicted-column.",
    )


def _name_index(plan: ReadingPlan) -> ReadingPlan:
    """An unnamed column of text beside the measures holds whichever name is lacking."""
    settled = usual(plan, *(role for role in ("learner", "dataset") if has(plan, role)))
    corner, why = _corner(settled), "it names the rows"
    if not corner or not is_unnamed(corner.name):
        return plan
    if not has(plan, "learner"):
        if has(plan, "dataset") or any(map(is_usual_learner, corner.sample)):
            return settled.settling("learner", [corner], "guess", why)
    elif not has(plan, "dataset"):
        # Where learners differ and no row name repeats, it names the rows and not datasets.
        has_several = any(len(column.text().names) > 1 for column in settled.of("learner"))
        if not has_several or len(corner.text().names) < plan.table.size:
            return settled.settling("dataset", [corner], "guess", why)
    return plan


# A column for each learner, dataset or case


def pivoted(plan: ReadingPlan) -> ReadingPlan | None:
    """Each header gives several names, as `pivot_table` makes from two columns."""
    found = {column: names for column in plan.free() if (names := names_by_role(column.name))}
    if "score" in plan.settled or len(kinds := set(map(tuple, found.values()))) != 1:
        return None
    for names in found.values():
        names |= {part: clean_case_label(names[part]) for part in names if part in CASE_ROLES}
    return replace(plan.scoring(found, "header"), layout=f"a column for each {listed(kinds.pop())}")


def packed(plan: ReadingPlan) -> ReadingPlan | None:
    """Each cell holds several scores, as pandas writes a list of folds or a dictionary."""
    if "score" in plan.settled or any(column.has_fractions for column in reversed(plan.free())):
        return None

    def holds_scores(column: Column) -> bool:
        cells = list(map(_unpacked, column.sample))
        if not (cells and all(any(map(is_number, cell.values())) for cell in cells)):
            return False
        if named := [name for role, name in cells[0] if role == "measure"]:
            return any(map(is_measure, named))
        return not has(plan, "learner") or any(map(is_measure, name_words(column.name)))

    columns = list(filter(holds_scores, plan.free()))
    if not columns:
        return None
    plan = plan.having(layout=plan.layout or "several scores in each cell")
    if has(plan, "learner") or all(is_measure(column.name) for column in columns):
        return unpack(plan, {column: {"measure": column.name} for column in columns})
    plan = _name_rows(plan.giving("score", columns), "learner")
    return unpack(plan, {column: {"learner": column.name} for column in columns})


def unpack(plan: ReadingPlan, names: dict[Column, dict[str, str]]) -> ReadingPlan:
    """A column of scores for each place in these columns' lists, or key of their dictionaries."""
    scores: dict[Column, dict[str, str]] = {}
    for column, own in names.items():
        rows = list(map(_unpacked, column.cells(0, plan.table.size)))
        for key in dict.fromkeys(key for row in rows for key in row):
            inner = ListColumn(column.name, [row.get(key, "") for row in rows])
            inner.is_derived = True
            scores[inner] = own | {key[0]: key[1]}
    table = replace(plan.table, columns=[*plan.table.columns, *scores])
    plan = replace(plan.giving("score", names), table=table, gaps_are_absent=True)
    return plan.scoring(
        {c: own for c, own in scores.items() if c.is_numeric or not c.sample}, "tool"
    )


def _unpacked(cell: str) -> dict[tuple[str, str], str]:
    """By what each score is of: a fold or a measure."""
    if cell.startswith("{"):
        return {("measure", key): value for key, value in _ENTRY.findall(cell)}
    match = _LISTED.fullmatch(cell.strip())
    return {
        ("fold", str(n)): v
        for n, v in enumerate(match[1].replace(",", " ").split() if match else [])
    }


def wide(plan: ReadingPlan) -> ReadingPlan | None:
    if plan.options.layout == "measures" or "score" in plan.settled:
        return None
    layout = plan.options.layout or _layout(plan)
    return columns_are(plan, layout.removesuffix("s"), "guess") if layout else None


def columns_are(plan: ReadingPlan, across: str, basis: Basis) -> ReadingPlan:
    """`across` is what each column of numbers is: a `learner`, a `dataset` or a `case`."""
    plan = _name_rows(plan.having(layout=plan.layout or f"a column for each {across}"), across)
    columns = _number_columns(plan, across)
    totals = [c for c in plan.free() if c.is_numeric and c not in columns and is_summary(c.name)]
    plan = plan.marking("ignored", totals, "header", "it sums up other columns")
    kept = headers.without_spreads([plan.table.spelled(column.name) for column in columns])
    spreads = [column for column in columns if plan.table.spelled(column.name) not in kept]
    plan = plan.marking("ignored", spreads, "header", "the spread of another column")
    if across != "case" and (named := headers.names_and_measures(list(kept.values()))):
        facts = [c for c in columns if may_be_fact(c.name) and c.name not in named]
        plan = plan.marking("ignored", facts, "header", "a size, a count or a cost")
    plan = _without_facts(plan, [column for column in columns if column not in plan.uses])
    own = {c: kept[plan.table.spelled(c.name)] for c in columns if c not in plan.uses}
    if not own:
        raise _no_measure(plan)
    if not plan.options.layout and (both := headers.restated(list(own.values()))):
        others = [c for c, name in own.items() if not headers.is_mean(name)]
        raise Doubt(
            f"{plan.table.name}: {both[0]!r} and {both[1]!r} may sum up the same scores.",
            [plan.ignoring(others), {"layout": f"{across}s"}],
        )
    if across == "case":
        return plan.scoring(_case_headers(plan, own), basis, "it holds numbers")
    plan = usual(plan, "measure")
    pairs = {} if plan.of("measure") else headers.names_and_measures(list(own.values()))
    if strays := [column for column, name in own.items() if pairs and name not in pairs]:
        if not plan.options.trust_scales:
            raise Doubt(
                f"{plan.table.name}: {listed(repr(column.name) for column in strays)} do not name "
                f"both a {across} and a measure, as {next(iter(pairs))!r} does.",
                [plan.ignoring(strays), TRUST],
            )
        pairs = {}
    if not pairs and (tested := headers.of_test_set(list(own.values()))):
        kept_as = {column: tested.get(name, name) for column, name in own.items()}
        own = {column: name for column, name in kept_as.items() if name}
        others = [column for column in kept_as if column not in own]
        plan = plan.marking("ignored", others, "header", "it is not of the test set")
    names = [{across: name} for name in own.values()]
    if pairs:
        is_renamed = "measure" in plan.names and len({name_key(m) for _, m in pairs.values()}) == 1
        names = [{across: n} | ({} if is_renamed else {"measure": m}) for n, m in pairs.values()]
    return plan.scoring(dict(zip(own, names, strict=True)), basis, "it holds numbers")


def _case_headers(plan: ReadingPlan, own: dict[Column, str]) -> dict[Column, dict[str, str]]:
    numbered = {c: found for c, name in own.items() if (found := headers.numbered(name))}
    stems = {found.stem for found in numbered.values()}
    if not any(stems) or (plan.options.layout and len(stems) == 1 and "measure" in plan.names):
        plain = {c: found for c, found in numbered.items() if not found.stem}
        is_told = len(plain) > 1 and all(found.is_spelled for found in plain.values())
        others = {} if is_told else {c: {"fold": c.name} for c in own if c not in plain}
        return {column: {found.part: found.label} for column, found in plain.items()} | others
    role = "measure" if has(plan, "learner") or all(map(is_measure, stems)) else "learner"
    return {
        column: {found.part: found.label} | ({role: found.stem} if found.stem else {})
        for column, found in numbered.items()
    }


def _without_facts(plan: ReadingPlan, columns: list[Column]) -> ReadingPlan:
    """A size or a time is left out if its name and its values both say so. One alone is a doubt."""
    names = [column.name for column in columns]
    suspects = [column for column in columns if may_be_fact(column.name)]
    others = Look.of(plan, [c for c in columns if c not in suspects]) if suspects else []
    doubtful = []
    for look in Look.of(plan, suspects) if others else []:
        is_named_so = is_fact(look.column.name) or headers.is_cost_of(look.column.name, names)
        is_alike = look.resembles(others)
        if is_named_so and not is_alike:
            plan = plan.marking("ignored", [look.column], "header", "a size, a count or a cost")
        elif is_named_so or not is_alike:
            doubtful.append(look.column)
    if doubtful and not plan.options.trust_scales:
        raise Doubt(
            f"{plan.table.name}: {listed(repr(column.name) for column in doubtful)} may be facts "
            "about the rows, such as a size or a time, or may be results like the other columns.",
            [plan.ignoring(doubtful), TRUST],
        )
    return plan.marking("ignored", [c for c in suspects if not c.sample], "header", "it is empty")


def _layout(plan: ReadingPlan) -> str | None:
    columns = [c for c in _number_columns(plan, "case") if not is_fact(c.name)]
    if not columns:
        return None
    are_cases = headers.are_cases([column.name for column in columns])
    if are_cases is None:
        raise Doubt(
            f"{plan.table.name}: the numbered columns "
            f"{listed((repr(column.name) for column in columns), 4)} may be folds or runs of one "
            "measure, or measures of their own.",
            [{"layout": "cases"}, {"layout": "measures"}],
        )
    # A measure beside columns such as `fold 1` is what there is to rank, unless they have a name.
    rest = [c for c in columns if not headers.numbered(c.name) and describe(c.name).direction]
    is_bare = not any(each.stem for c in columns if (each := headers.numbered(c.name)))
    if are_cases and not (rest and is_bare and "measure" not in plan.names):
        return "cases"
    columns = [c for c in columns if describe(c.name).kind != "cost" or not may_be_fact(c.name)]
    if not columns or _are_measures(plan, columns):
        return None
    has_learner, has_dataset = has(plan, "learner"), has(plan, "dataset")
    is_named = bool("measure" in plan.names or plan.options.directed)
    if (has_learner and has_dataset) or (len(columns) < 2 and (has_learner or not is_named)):
        return None
    plan = usual(plan, "learner", "dataset")
    corner = _corner(plan)
    names = list(headers.without_spreads([column.name for column in columns]).values())
    pairs = headers.names_and_measures(names)
    in_header = any(map(is_usual_learner, [name for name, _ in pairs.values()] or names))
    in_rows = bool(corner and any(map(is_usual_learner, corner.sample)))
    if has_learner:
        if is_named and plan.of("learner"):
            return "datasets"
    elif plan.of("dataset") or (in_header and not in_rows) or (has_dataset and not corner):
        return "learners"
    elif in_rows and not in_header:
        return None if has_dataset else "datasets"
    layouts = ["datasets"] if has_learner else ["learners", "datasets"]
    if all(any(arrow in name for name in names) for arrow in "↑↓"):
        layouts = ["measures"]  # no one direction holds for them all
    elif not is_named:
        is_grid = len({measure for _, measure in pairs.values()}) > 1
        is_first = not is_grid and _look_like_measures(names, Look.of(plan, columns))
        layouts.insert(0 if is_first else len(layouts), "measures")
    raise Doubt(
        f"{plan.table.name}: nothing says what the columns "
        f"{listed((repr(column.name) for column in columns), 4)} are.",
        [{"layout": layout} for layout in layouts],
        "Pass --layout learners or --layout datasets, with --as-measure; or --layout measures.",
    )


def _look_like_measures(names: list[str], looks: list[Look]) -> bool:
    sizes = [look.size for look in looks if look.size] or [1]
    hints = PARTITIONS | {"rate", "ratio", "coverage"}
    worded = [any(is_measure(w) or w in hints for w in name_words(name)) for name in names]
    has_fractions = {look.column.has_fractions for look in looks}
    return (
        2 * sum(worded) > len(names) or max(sizes) > _UNLIKE * min(sizes) or len(has_fractions) > 1
    )


def _are_measures(plan: ReadingPlan, columns: list[Column]) -> bool:
    given = name_key(plan.names.get("measure", ""))
    for column in columns:
        is_named = name_key(column.name) == given or is_declared(plan, column.name)
        if is_named or is_generic_measure(column.name):
            return True
    specs = [describe(column.name) for column in columns]
    known = sum(bool(spec.direction) and spec.kind != "cost" for spec in specs)
    # A learner or a dataset may happen to share its name with a measure.
    return 2 * known >= len(columns) if given else known > 0


def _corner(plan: ReadingPlan) -> Column | None:
    """The first free column of names, if no scores come before it."""
    names, measures = [], list(filter(_names_measures, candidates(plan, "measure")))
    for column in (column for column in plan.free() if column not in measures):
        if column.has_fractions and not (is_unnamed(column.name) or is_fact(column.name)):
            break
        if column.sample and column.could_name and not column.is_numeric:
            names.append(column)
    # `run_id` names the rows only where nothing else does.
    corner = min(names, key=lambda c: bool(c.name) and is_id(c.name), default=None)
    return None if corner and header_key(corner.name) in CASE_ROLES else corner


def _name_rows(plan: ReadingPlan, across: str) -> ReadingPlan:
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


def _with_inner(plan: ReadingPlan, corner: Column) -> list[Column]:
    """A name that spans several rows goes with the unnamed column after it, as `ETTh1` and `96`."""
    after = plan.table.columns[plan.table.columns.index(corner) + 1 :][:1]
    inner = [c for c in after if is_unnamed(c.name) and c.sample and not c.has_fractions]
    return [corner, *inner] if inner and "" in corner.text().names else [corner]


def _role_of_rows(plan: ReadingPlan, corner: Column, across: str) -> Role | None:
    """Rows called `accuracy` and `f1`, or `Fold 1` and `Fold 2`, are not datasets."""
    names = [name.strip() for name in corner.sample if not is_summary(name)]
    known = sum(bool(describe(name).direction) for name in names)
    if 2 * known > len(names) > 1 and not has(plan, "measure"):
        return "measure"
    numbered = [headers.numbered(name) for name in names]
    are_cases = all(n and not n.stem for n in numbered) and all(n[0].isalpha() for n in names)
    return "case" if names and are_cases and across != "case" and not plan.of("case") else None


def _number_columns(plan: ReadingPlan, across: str) -> list[Column]:
    roles: tuple[Role, ...] = ("learner", "dataset")
    keys = {column for role in roles if role != across for column in candidates(plan, role)}

    def holds_scores(column: Column) -> bool:
        name = column.name
        if column in keys or is_unnamed(name) or (column.sample and not column.is_numeric):
            return False
        if header_key(name) in CASE_ROLES:
            return column.has_fractions
        return not is_summary(name) or (across == "learner" and could_be_baseline(name))

    return [column for column in _unfiltered(plan) if holds_scores(column)]
