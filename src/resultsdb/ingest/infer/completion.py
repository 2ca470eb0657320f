"""Which further columns would tell a table's rows apart, and what each is likely to be."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product
from typing import Any

import numpy as np

from resultsdb.experiment.measures import SPREADS, describe, name_words, word_set
from resultsdb.experiment.names import listed
from resultsdb.ingest.doubt import FROM_PATH, Doubt, Remedy
from resultsdb.ingest.infer.explain import layout_option, role_options
from resultsdb.ingest.infer.plan import NAME_ROLES, ROLE_OPTIONS, Plan, Role
from resultsdb.ingest.infer.rows import step_numbers
from resultsdb.ingest.read.categoricals import constant, n_distinct, where
from resultsdb.ingest.read.table import Column
from resultsdb.ingest.vocabulary import (
    AGGREGATES,
    OTHER_STEPS,
    ROLES,
    is_id,
    is_measure,
    is_size,
    is_training_step,
    looks_like_setting,
    may_be_fact,
    step_key,
)

_KEY: tuple[Role, ...] = (*NAME_ROLES, "case", "instance", "partition", "step")
_ROLE_WORDS: dict[Role, frozenset[str]] = {
    "dataset": word_set("dataset data env environment task problem benchmark game domain corpus"),
    "measure": word_set("metric measure indicator criterion statistic"),
    "case": word_set("fold split run rep repeat seed trial sample question query subject patient"),
}
# Whole headers, since `hidden_dim` and `class_weight` are a learner's.
_ROLE_HEADERS: dict[Role, frozenset[str]] = {
    "dataset": word_set("""
        function horizon predlen predictionlength dim dimension noise noiselevel corruption
        severity language lang class category series uniqueid
    """),
    "case": word_set("randomstate cv cvcycle"),
}
_NUMBERED_FILE = re.compile(r"\d(\.[a-z]{2,4})+$", re.I)
_MOST_COLUMNS = 30
_MOST_ASSIGNMENTS = 8


def duplicate_key(cause: str, plan: Plan, row: int, other: Plan, other_row: int) -> Doubt:
    """Two rows with one key: the columns in which they differ may be parts of it."""
    table = plan.table
    cells = table.rows([row])[0]
    others = dict(zip(other.table.headers, other.table.rows([other_row])[0], strict=True))
    differing = [
        column
        for column, cell in zip(table.columns, cells, strict=False)
        if others.get(column.name, cell) != cell
    ]
    apart = [column for column in _spare(plan) if column in differing]
    if doubt := _not_cases(cause, plan, apart):
        return doubt
    in_one_file = plan is other and (
        table.files is None or table.files[row] == table.files[other_row]
    )
    counts = [column for column in apart if step_key(column.name) in OTHER_STEPS]
    remedies = last_step(plan, counts[0]) if counts else []
    unused = [column for column in differing if column not in plan.uses]
    # Results at several sizes are points of a curve, of which one is compared.
    sizes = [
        column
        for column in unused
        if column.is_numeric and is_size(column.name) and not is_id(column.name)
    ]
    if in_one_file and set(apart) <= set(sizes):
        remedies += [_at_greatest(plan, column) for column in sizes if not _hinted(column)]
    sets = completions(plan) if in_one_file else [[column] for column in apart]
    ranked = [choice for columns in sets for choice in _assignments(plan, columns)]
    remedies += [remedy for _, remedy in sorted(ranked, key=lambda choice: choice[0])]
    if not in_one_file:
        remedies.append({FROM_PATH: "any"})
        how = "If the paths do, pass --path-pattern with {learner}, {dataset}, {measure} or {case}."
    else:
        how = "They can be paired by their order if each learner lists its folds or runs alike."
        if not sizes and not any(
            _is_factor(plan, column) for columns in sets for column in columns
        ):
            remedies.append(role_options(plan, "case") | {"case_by_order": True})
    if not (apart or unused):
        return Doubt(f"{cause} They differ only in what was read as results. {how}", remedies)
    return Doubt(
        f"{cause} The rows differ in {listed(column.title for column in apart or unused)}.",
        remedies,
        "Name the key's columns with --learner-column, --dataset-column and --case-column.",
    )


def _not_cases(cause: str, plan: Plan, apart: list[Column]) -> Doubt | None:
    """Where the rows are steps of training, or statistics of one result."""
    if steps := [column for column in apart if is_training_step(column.name)]:
        return Doubt(
            f"{cause} The rows differ in {steps[0].title}. The steps of training are not cases: "
            "--step picks one for each run.",
            last_step(plan, steps[0]),
        )
    for column in apart:
        names = [name.lower() for name in plan.table.distinct(column)[:20]]
        if AGGREGATES.issuperset(names) and not SPREADS.isdisjoint(names):
            return Doubt(
                f"{cause} The rows give several statistics of one result: {listed(names)}.",
                [plan.keeping(column, name) for name in ("mean", "median") if name in names],
            )
    return None


def last_step(plan: Plan, steps: Column) -> list[Remedy]:
    if not (plan.of("predicted") or plan.options.step):
        return [{"step": "last"}]
    return [{**_at_greatest(plan, steps), **plan.ignoring([steps])}]


def _at_greatest(plan: Plan, column: Column) -> Remedy:
    row = np.argmax(np.nan_to_num(step_numbers(plan, column), nan=-np.inf))
    return plan.keeping(column, str(plan.table.text(column)[int(row)]).strip())


def completions(plan: Plan) -> list[list[Column]]:
    """Least sets of columns that tell apart as many rows as all would. None, if the key does."""
    table = plan.table
    key = [constant("", table.size), *map(table.text, plan.of(*_KEY))]

    def count(columns: Sequence[Column]) -> int:
        return n_distinct([*key, *map(table.text, columns)])

    spare = [column for column in _spare(plan) if not is_training_step(column.name)]
    spare.sort(
        key=lambda column: (
            column.is_numeric,
            not _is_factor(plan, column),
            may_be_fact(column.name),
        )
    )
    most = count(spare)
    if most == count([]):
        return []
    chosen = list(spare)
    for column in reversed(spare):  # the least likely are the first to go
        rest = [other for other in chosen if other is not column]
        if count(rest) == most:
            chosen = rest
    others = [column for column in spare if column not in chosen and not may_be_fact(column.name)]
    alone = [[column] for column in others if count([column]) == most]
    return [sorted(chosen, key=lambda column: column.position), *alone]


def _spare(plan: Plan) -> list[Column]:
    return list(
        islice(
            (column for column in plan.table.columns if _may_be_key(plan, column)), _MOST_COLUMNS
        )
    )


def _may_be_key(plan: Plan, column: Column) -> bool:
    """Not a row id, a time or a score."""
    use, header = plan.uses.get(column), column.name
    if use and (use.basis, use.role) not in (("guess", "score"), ("header", "info")):
        return False
    is_score = (is_measure(header) and column.is_numeric) or (
        column.has_fractions and (len(set(column.sample)) > 20 or bool(use and use.is_wide))
    )
    if is_score or (column.sample and not column.could_name):
        return False
    if is_training_step(header) or step_key(header) in OTHER_STEPS:
        return True
    is_named_so = looks_like_setting(header) and not may_be_fact(header)
    is_hinted = bool(_hinted(column)) and not column.has_fractions
    if len(plan.table.distinct(column)) < plan.table.size:
        return _is_factor(plan, column) or is_named_so or is_hinted
    is_lone = all(len(plan.table.distinct(learner)) == 1 for learner in plan.of("learner"))
    return ((is_named_so or not column.is_numeric) and not is_id(header)) or (is_hinted and is_lone)


def _is_factor(plan: Plan, column: Column) -> bool:
    """Whether the study set its values, unlike those of an outcome."""
    return not column.is_numeric or _recurs_evenly(plan, column) or is_setting(plan, column)


def _recurs_evenly(plan: Plan, column: Column) -> bool:
    text = plan.table.text(column)
    counts = np.unique(text.codes[where(text, str.strip)], return_counts=True)[1]
    return bool(len(counts) and counts.min() > 1 and 3 * counts.min() >= counts.max())


def is_setting(plan: Plan, column: Column) -> bool:
    """Settings recur, and stand before the first known measure."""
    measures = (other.position for other in plan.of("score") if is_measure(other.name))
    recurs = plan.table.size >= 2 * len(plan.table.distinct(column))
    return recurs and column.position < min(measures, default=0)


def _hinted(column: Column) -> list[Role]:
    if names_instances(column):
        return ["instance"]
    words = name_words(column.name)
    whole = [role for role, keys in _ROLE_HEADERS.items() if column.key in keys]
    return whole or [role for role, hints in _ROLE_WORDS.items() if not hints.isdisjoint(words)]


def names_instances(column: Column) -> bool:
    """Whether its cells are numbered files, as images and recordings are."""
    return bool(column.sample) and all(map(_NUMBERED_FILE.search, column.sample))


def are_settings(columns: Sequence[Column]) -> bool:
    """Whether nothing in their headers speaks of another role than the learner's."""
    return not any(map(_hinted, columns))


def _likely_roles(plan: Plan, column: Column) -> list[Role]:
    """Best first. Names are never offered as cases where they could be the datasets."""
    names, hinted = plan.table.distinct(column)[:50], _hinted(column)
    if 2 * sum(bool(describe(name).direction) for name in names) > len(names):
        return ["measure"]
    for role in NAME_ROLES:
        if column.key in ROLES[role][0]:
            return [role]
    if "measure" in hinted or "dataset" in hinted:
        return [*hinted, "learner"]
    if column.is_numeric:
        return _roles_of_numbers(plan, column)
    roles: list[Role] = [*hinted, "dataset", "learner"]
    if plan.of("dataset"):
        roles = [*hinted, "learner", "dataset"]
    if column.name and is_id(column.name) and not hinted:
        roles.insert(0, "instance")
    if not any(describe(score.name).direction for score in plan.of("score")):
        roles.append("measure")
    return [*roles, "case"] if plan.of("dataset") else roles


def _roles_of_numbers(plan: Plan, column: Column) -> list[Role]:
    if column.has_fractions or (looks_like_setting(column.name) and not _hinted(column)):
        is_label = is_id(column.name) and not is_size(column.name)
        return ["case", "dataset", "learner"] if is_label else ["learner", "dataset"]
    counts_up = {"0", "1"} & set(plan.table.distinct(column)) and _recurs_evenly(plan, column)
    return (
        ["case", "learner", "dataset"]
        if counts_up or _hinted(column)
        else ["learner", "dataset", "case"]
    )


def _assignments(plan: Plan, columns: list[Column]) -> Iterator[tuple[int, Remedy]]:
    """Ways to give each column a role, each with how unlikely it is."""
    choices = product(*(enumerate(_likely_roles(plan, column)) for column in columns[:5]))

    def cost(choice: tuple[tuple[int, Role], ...]) -> int:
        places, roles = zip(*choice, strict=True)
        return int(max(places) if len(set(roles)) == 1 else sum(places))

    for choice in sorted(choices, key=cost)[:_MOST_ASSIGNMENTS]:
        roles = {column: role for column, (_, role) in zip(columns, choice, strict=False)}
        if remedy := as_keys(plan, roles):
            yield cost(choice), remedy


def as_keys(plan: Plan, roles: Mapping[Column, Role]) -> Remedy:
    """The options that add these columns to the key. Empty, if no option can."""
    options: dict[str, Any] = {}
    if not (plan.is_of_tool or plan.layout.endswith("measure")):
        options |= layout_option(plan)
    scores = [column for column in plan.of("score") if column not in roles]
    for column, role in roles.items():
        if role == "measure":
            if len(scores) != 1 or plan.of("measure") or "measure_column" in options:
                return {}
            options["measure_column"] = plan.header(column)
            options["value_column"] = plan.header(scores[0])
            continue
        if role == "case" and plan.of("predicted") and not _hinted(column):
            role = "instance"
        if any(map(plan.table.is_derived, plan.of(role))):
            return {}
        headers = options.setdefault(ROLE_OPTIONS[role], list(map(plan.header, plan.of(role))))
        headers.append(plan.header(column))
    return options
