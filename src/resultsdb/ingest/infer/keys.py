"""The columns that name a row: as the user stated them, else by their usual headers."""

import re
from collections.abc import Sequence
from itertools import takewhile
from string import digits

from resultsdb.errors import ResultsError
from resultsdb.experiment.design import PARTS, Design
from resultsdb.experiment.measures import name_words
from resultsdb.experiment.names import listed, matching, name_key
from resultsdb.ingest.doubt import Doubt, Remedy
from resultsdb.ingest.infer.plan import NAME_ROLES, ROLE_OPTIONS, Names, Plan, Role, Use
from resultsdb.ingest.read.categoricals import is_constant_within, n_distinct
from resultsdb.ingest.read.table import Column, Table
from resultsdb.ingest.vocabulary import CASE_ROLES, ROLES, header_key
from resultsdb.options.parameters import flag

_TASK_KINDS = {"classification", "regression", "binary", "multiclass"}
_SIZES = (("ntrain", "ntest"), ("trainsize", "testsize"), ("numtrain", "numtest"))
_INDEX_FROM_R = re.compile(r"X(\.\d+)?|\.\.\.\d+")
_MARKED_BY: dict[Role, str] = {"info": "info_column", "tag": "tag_column"}


def stated(plan: Plan, from_path: Names) -> Plan:
    """A name comes from a column the user named, else the path, a usual column, or `--as-...`."""
    table, options = plan.table, plan.options
    told = {name: getattr(options, name) for name in ("cases_are", "folds", "test_train_ratio")}
    is_told = any(value is not None for value in told.values())
    given = {role: getattr(options, f"as_{role}") for role in NAME_ROLES}
    names = {role: name for role, name in table.says.items() if role in (*NAME_ROLES, *PARTS)}
    plan = plan.having(
        names=names | {role: name for role, name in given.items() if name} | dict(from_path),
        design=Design(**told, by_user=is_told, by_order=options.case_by_order),
        sizes=next((pair for pair in _SIZES if plan.has_columns(*pair)), None),
    )
    for role, option in ROLE_OPTIONS.items():
        if value := getattr(options, option):
            headers = [value] if isinstance(value, str) else value
            plan = plan.settling(role, [named(plan, header, option) for header in headers], "user")
        elif role in NAME_ROLES and role in from_path:
            plan = plan.settling(role, [], "user")
    for role, option in _MARKED_BY.items():
        columns = [named(plan, header, option) for header in getattr(options, option)]
        plan = plan.marking(role, columns, "user")
    plan = plan.marking("ignored", ignored(table, options.ignore_column), "user")
    numbering = takewhile(_is_index_from_r, (column for column in table.columns if column.name))
    return plan.marking("ignored", numbering, "guess", "row numbers")


def named(plan: Plan, header: str, option: str) -> Column:
    columns = plan.table.columns[: len(plan.table.headers)]
    exact = [column for column in columns if name_key(column.name) == name_key(header)]
    if len(exact) > 1:
        raise ResultsError(
            f"{plan.table.name} has several columns called {header!r}. Give {flag(option)} "
            f"the position of one: they are {listed(map(plan.header, exact))}."
        )
    if exact:
        return exact[0]
    if header_key(header) in plan.table.by_key.keys() - {""}:
        return plan.table.by_key[header_key(header)][0]
    if header.isdecimal() and 1 <= int(header) <= len(columns):
        return columns[int(header) - 1]
    raise ResultsError(
        f"{plan.table.name} has no column {header!r} for {flag(option)}. It has {plan.headers()}."
    )


def ignored(table: Table, patterns: Sequence[str]) -> list[Column]:
    """The columns that these headers, globs or positions name."""
    if not patterns:
        return []
    picked = set(matching(patterns, table.headers))
    places = {int(p) - 1 for p in patterns if p.isdecimal() and p not in table.headers}
    return [
        column for column in table.columns if column.name in picked or column.position in places
    ]


def candidates(plan: Plan, role: Role) -> list[Column]:
    """The columns that have a role, or else the free ones with its surest usual header."""
    if role in plan.settled:
        return plan.of(role)
    by_key = plan.table.by_key
    for keys in ROLES[role]:
        if by_key.keys().isdisjoint(keys):
            continue
        columns = [
            column for key in keys for column in by_key.get(key, ()) if column not in plan.uses
        ]
        if role == "dataset":
            columns = [
                column
                for column in columns
                if _TASK_KINDS.isdisjoint(map(str.lower, column.sample))
            ]
        if role == "measure" or (role in NAME_ROLES and keys is not ROLES[role][0]):
            columns = [column for column in columns if not column.has_fractions]
        if keys is ROLES[role][-1] and getattr(plan.options, f"as_{role}", None):
            columns = [column for column in columns if len(plan.table.distinct(column)) > 1]
        if columns:
            return columns
    return []


def has(plan: Plan, role: Role) -> bool:
    return role in plan.names or bool(candidates(plan, role))


def usual(plan: Plan, *roles: Role) -> Plan:
    """Settle these roles by their usual headers."""
    for role in roles:
        columns = [] if role in plan.settled else candidates(plan, role)
        if len(columns) > 1 and not _say_the_same(plan.table, columns):
            option, headers = ROLE_OPTIONS[role], list(map(plan.header, columns))
            remedies: list[Remedy] = [{option: header} for header in headers]
            if role in ("learner", "dataset", "instance"):
                remedies = [*({option: [header]} for header in headers), {option: headers}]
            titles = listed(column.title for column in columns)
            cause = f"{plan.table.name}: the {role} could be in {titles}."
            raise Doubt(cause, remedies, f"Choose with {flag(option)}.")
        plan = plan.settling(role, columns[:1], "header")
    return plan


def usual_cases(plan: Plan) -> Plan:
    """Every usual case column counts, unless one is the whole label."""
    if "case" in plan.settled:
        return plan
    parts = {
        column: CASE_ROLES[column.key]
        for column in plan.free()
        if column.key in CASE_ROLES and not column.has_fractions and is_filled(plan, column)
    }
    columns = [column for column, part in parts.items() if part == "case"][:1] or list(parts)
    if len(columns) > 1:
        columns = [column for column in columns if not _only_names_runs(plan, column, columns)]
    sample = plan.column("sample", "sampleidx", "sampleindex")
    has_instances = plan.of("instance") or any(parts[column] == "instance" for column in columns)
    if sample and has_instances and not sample.has_fractions:
        plan = plan.using({sample: Use("case", "header", called="sample")})
    return plan.settling("case", columns, "header")


def _only_names_runs(plan: Plan, column: Column, cases: Sequence[Column]) -> bool:
    """A `run` such as `svm_seed3` adds nothing to the seed, and would keep it from pairing."""
    words = [word.rstrip(digits) for word in name_words(column.first)]
    if column.key != "run" or all(len(word) < 2 or word in CASE_ROLES for word in words):
        return False
    run, others = plan.table.text(column), [plan.table.text(c) for c in cases if c != column]
    key = [*others, *map(plan.table.text, plan.of("learner", "dataset"))]
    return is_constant_within(run, key) and n_distinct([run]) >= max(n_distinct(others), 2)


def is_filled(plan: Plan, column: Column) -> bool:
    return bool(column.sample) or any(map(str.strip, plan.table.distinct(column)))


def _is_index_from_r(column: Column) -> bool:
    """R calls the row numbers of a file that it read `X`, and writes them out again."""
    if not _INDEX_FROM_R.fullmatch(column.name):
        return False
    return all(map(str.isdecimal, column.sample)) and len(set(column.sample)) == len(column.sample)


def _say_the_same(table: Table, columns: Sequence[Column]) -> bool:
    names = list(map(table.distinct, columns))
    if set(map(len, names)) != {n_distinct(list(map(table.text, columns)))}:
        return False
    return all(other == names[0] for other in names) or not any(
        column.is_numeric for column in columns
    )
