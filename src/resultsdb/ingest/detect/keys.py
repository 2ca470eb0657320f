"""The columns that name a row: as the user stated them, else by their usual headers."""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from pathlib import Path

from resultsdb.errors import ResultsError
from resultsdb.experiment.design import PARTS, Design
from resultsdb.experiment.measures import describe
from resultsdb.experiment.names import listed, matching, name_key
from resultsdb.ingest.cells.columns import Column
from resultsdb.ingest.cells.labels import groups
from resultsdb.ingest.cells.table import Table
from resultsdb.ingest.detect.headers import names_and_measures
from resultsdb.ingest.files import stem
from resultsdb.ingest.key_advice import as_keys, completions
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.plan import (
    FROM_PATH,
    NAME_ROLES,
    ROLE_OPTIONS,
    Doubt,
    ReadingPlan,
    Role,
    Use,
)
from resultsdb.ingest.vocabulary import (
    CASE_ROLES,
    PARTITION_HEADERS,
    PARTITIONS,
    ROLES,
    TRAINING,
    header_key,
    is_id,
    is_usual_learner,
)
from resultsdb.options.parameters import flag

_TASK_KINDS = {"classification", "regression", "binary", "multiclass"}
_SIZES = (("ntrain", "ntest"), ("trainsize", "testsize"), ("numtrain", "numtest"))


def stated(
    table: Table, options: ReadOptions, path: Path | None, from_path: Mapping[str, str]
) -> ReadingPlan:
    """A name comes from a column the user named, else the path, a usual column, or `--as-...`."""
    told = {name: getattr(options, name) for name in ("cases_are", "folds", "test_train_ratio")}
    is_told = any(value is not None for value in told.values())
    design = Design(**told, by_user=is_told, by_order=options.case_by_order)
    given: dict[str, str] = {
        role: name for role in NAME_ROLES if (name := getattr(options, f"as_{role}"))
    }
    says: dict[str, str] = {
        role: name for role, name in table.says.items() if role in (*NAME_ROLES, *PARTS)
    }
    plan = ReadingPlan(table, options, path, names={**says, **given, **from_path}, design=design)
    for role, option in ROLE_OPTIONS.items():
        value = getattr(options, option)
        if headers := [value] if isinstance(value, str) else value:
            plan = plan.settling(role, [named(plan, h, option) for h in headers], "user")
        elif role in NAME_ROLES and role in from_path:
            plan = plan.settling(role, [], "user")
    facts = [named(plan, header, "info_column") for header in options.info_column]
    plan = plan.marking("info", facts, "user")
    plan = plan.marking("ignored", ignored(table, options.ignore_column), "user")
    numbering = takewhile(_is_index_from_r, (column for column in table.columns if column.name))
    plan = plan.marking("ignored", numbering, "guess", "row numbers")
    parts = [column for column in plan.free() if _is_partition(column)]
    sizes = next((pair for pair in _SIZES if plan.has_columns(*pair)), None)
    return plan.marking("partition", parts[:1], "header").having(sizes=sizes)


def _is_partition(column: Column) -> bool:
    """Whether it says which set a row is of. Training scores must never pass for a fold's."""
    key = header_key(column.name)
    if key not in PARTITION_HEADERS and column.cells(0, 1)[0].lower() not in PARTITIONS:
        return False
    if not column.sample or column.is_numeric:
        return False
    if key in PARTITION_HEADERS and PARTITIONS.issuperset(map(name_key, column.sample)):
        return True
    names = set(map(name_key, column.text().names))
    has_training = not TRAINING.isdisjoint(names) and len(names) > 1
    return has_training and (key == "split" or names <= PARTITIONS)


def named(plan: ReadingPlan, header: str, option: str) -> Column:
    columns = plan.table.columns
    exact = [column for column in columns if name_key(column.name) == name_key(header)]
    if found := exact or (header_key(header) and plan.by_key.get(header_key(header))):
        if len(exact) > 1:
            places = listed(map(plan.header, exact))
            raise ResultsError(
                f"{plan.table.name} has several columns called {header!r}. Give {flag(option)} "
                f"the position of one: they are {places}."
            )
        return found[0]
    if header.isdecimal() and 1 <= int(header) <= len(columns):
        return columns[int(header) - 1]
    raise ResultsError(
        f"{plan.table.name} has no column {header!r} for {flag(option)}. It has {plan.headers()}."
    )


def ignored(table: Table, patterns: Sequence[str]) -> list[Column]:
    """The columns that these headers, globs or positions name."""
    headers = [column.name for column in table.columns]
    picked = set(matching(patterns, headers)) if patterns else set()
    places = {int(p) for p in patterns if p.isdecimal() and p not in headers}
    return [c for n, c in enumerate(table.columns, 1) if c.name in picked or n in places]


def candidates(plan: ReadingPlan, role: Role) -> list[Column]:
    """The columns that have a role, or else the free ones with its surest usual header."""
    if role in plan.settled:
        return plan.of(role)
    by_key = plan.by_key
    for keys in ROLES[role]:
        if by_key.keys().isdisjoint(keys):
            continue
        found = [c for key in keys for c in by_key.get(key, ()) if c not in plan.uses]
        if role == "dataset":
            found = [c for c in found if not _TASK_KINDS & {s.lower() for s in c.sample}]
        if role in ("learner", "dataset") and keys is not ROLES[role][0]:
            found = [column for column in found if not column.has_fractions]
        if keys is ROLES[role][-1] and getattr(plan.options, f"as_{role}", None):
            found = [column for column in found if len(column.text().names) > 1]
        if found:
            return found
    return []


def has(plan: ReadingPlan, role: Role) -> bool:
    return role in plan.names or bool(candidates(plan, role))


def usual(plan: ReadingPlan, *roles: Role) -> ReadingPlan:
    """Settle these roles by their usual headers."""
    for role in roles:
        found = [] if role in plan.settled else candidates(plan, role)
        if len(found) > 1 and not _say_the_same(found):
            option, headers = ROLE_OPTIONS[role], [plan.header(column) for column in found]
            is_compound = role in ("learner", "dataset", "instance")
            raise Doubt(
                f"{plan.table.name}: the {role} could be in {listed(repr(c.name) for c in found)}.",
                [{option: [h] if is_compound else h} for h in headers]
                + [{option: headers}] * is_compound,
                f"Choose with {flag(option)}.",
            )
        plan = plan.settling(role, found[:1], "header")
    return plan


def usual_cases(plan: ReadingPlan) -> ReadingPlan:
    """Every usual case column counts, unless one is the whole label."""
    found = {c: CASE_ROLES[key] for c in plan.free() if (key := header_key(c.name)) in CASE_ROLES}
    columns = [c for c in found if not c.has_fractions and _is_filled(c)]
    columns = [column for column in columns if found[column] == "case"][:1] or columns
    sample = plan.column("sample", "sampleidx", "sampleindex")
    has_instances = plan.of("instance") or any(found[c] == "instance" for c in columns)
    if "case" not in plan.settled and sample and has_instances and not sample.has_fractions:
        plan = plan.using({sample: Use("case", "header", called="sample")})
    return plan.settling("case", columns, "header")


def complete(plan: ReadingPlan) -> ReadingPlan:
    """Find whichever names the headers of the values do not give."""
    values = plan.of("score", "predicted")
    roles = NAME_ROLES if plan.of("score") else NAME_ROLES[:2]
    lacking = [role for role in roles if any(role not in plan.uses[c].names for c in values)]
    plan = usual(plan, *lacking)
    for role in lacking:
        if plan.of(role):
            if getattr(plan.options, f"as_{role}"):
                plan = plan.noting(f"--as-{role} is not used, as the file names its {role}")
        elif role in plan.names:
            plan = plan.noting(f"{role}: {plan.names[role]!r}")
        else:
            plan = _unnamed(plan, role)
    if plan.of("predicted"):
        return plan
    if plan.design.by_order:
        plan = plan.settling("case", [], "user").noting("cases are numbered by row order")
    instances = dict.fromkeys(plan.of("instance"), Use("case", "user"))
    if len(instances) == 1:
        instances = dict.fromkeys(instances, Use("case", "user", called="instance"))
    plan = usual_cases(plan)
    return plan.changing(instances)


def _unnamed(plan: ReadingPlan, role: Role) -> ReadingPlan:
    table, options = plan.table, plan.options
    if role == "measure":
        name = options.directed[0] if len(options.directed) == 1 else "score"
    elif role == "dataset" and "{dataset}" not in (options.path_pattern or ""):
        name = table.says.get("sheet") or (stem(plan.path) if plan.path else "unnamed")
        plan = plan.having(assumed_dataset=name)
    else:
        text = [
            c for c in usual_cases(plan).free() if c.sample and c.could_name and not c.is_numeric
        ]
        text.sort(key=lambda c: (not any(map(is_usual_learner, c.sample)), is_id(c.name)))
        sets = [[column] for column in text[:4]] or completions(usual_cases(plan))
        remedies = [as_keys(plan, dict.fromkeys(columns, role)) or {} for columns in sets]
        headers = [column.name for column in plan.of("score")]
        actuals = [header for header in headers if header_key(header) in ROLES["actual"][0]]
        remedies[:0] = [{"actual_column": header} for header in actuals]
        if plan.layout.endswith("measure") and len(headers) > 1:
            if names_and_measures(headers):
                remedies.insert(0, {"layout": f"{role}s"})
            elif not any(describe(header).direction for header in headers):
                remedies.append({"layout": f"{role}s"})
        raise Doubt(
            f"{table.name} does not name its {role}: its columns are {plan.headers()}.",
            [*remedies, {FROM_PATH: role}],
            f"Pass {flag(role)}-column COLUMN, --as-{role} NAME, or a --path-pattern with "
            f"{{{role}}} that matches it.",
        )
    note = f"no {role} is named, so it is called {name!r}; --as-{role} names it"
    return plan.naming(**{role: name}).noting(note)


def _is_filled(column: Column) -> bool:
    return bool(column.sample) or any(name.strip() for name in column.text().names)


def _is_index_from_r(column: Column) -> bool:
    """R calls the row numbers of a file that it read `X`, and writes them out again."""
    if not re.fullmatch(r"X(\.\d+)?|\.\.\.\d+", column.name):
        return False
    return all(map(str.isdecimal, column.sample)) and len(set(column.sample)) == len(column.sample)


def _say_the_same(columns: Sequence[Column]) -> bool:
    texts = [column.text() for column in columns]
    _, combinations = groups(texts)
    return all(len(text.names) == len(combinations) for text in texts) and (
        all(text.names == texts[0].names for text in texts)
        or not any(column.is_numeric for column in columns)
    )
