"""Which further columns would tell a table's rows apart, and what each is likely to be."""

from collections.abc import Iterator, Sequence
from itertools import islice, product

import numpy as np

from resultsdb.experiment.measures import SPREADS, describe, name_words, word_set
from resultsdb.experiment.names import listed
from resultsdb.ingest.cells.columns import Column
from resultsdb.ingest.cells.labels import constant, groups
from resultsdb.ingest.check import last_step
from resultsdb.ingest.explain import layout_option, role_options
from resultsdb.ingest.plan import (
    FROM_PATH,
    NAME_ROLES,
    ROLE_OPTIONS,
    Doubt,
    ReadingPlan,
    Remedy,
    Role,
)
from resultsdb.ingest.vocabulary import (
    AGGREGATES,
    OTHER_STEPS,
    ROLES,
    header_key,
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
    "case": word_set("randomstate cv"),
}
_MOST_COLUMNS = 30
_MOST_ASSIGNMENTS = 8


def duplicate_key(
    cause: str, plan: ReadingPlan, row: int, other: ReadingPlan, other_row: int, in_one_table: bool
) -> Doubt:
    """Two rows with one key: the columns in which they differ may be parts of it."""
    cells = {column.name: column.cells(other_row, other_row + 1) for column in other.table.columns}
    spare = _spare(plan)
    own = {column: column.cells(row, row + 1) for column in spare}
    apart = [column for column in spare if cells.get(column.name, own[column]) != own[column]]
    if steps := [column for column in apart if is_training_step(column.name)]:
        return Doubt(
            f"{cause} The rows differ in {steps[0].name!r}. The steps of training are not cases: "
            "--step picks one for each run.",
            last_step(plan, steps[0]),
        )
    for column in apart:
        names = [name.lower() for name in column.text().names[:20]]
        if AGGREGATES.issuperset(names) and not SPREADS.isdisjoint(names):
            centres = [name for name in ("mean", "median") if name in names]
            return Doubt(
                f"{cause} The rows give several statistics of one result: {listed(names)}.",
                [plan.keeping(column, name) for name in centres],
            )
    counts = [column for column in apart if step_key(column.name) in OTHER_STEPS]
    remedies = last_step(plan, counts[0]) if counts else []
    sets = completions(plan) if in_one_table else [[column] for column in apart]
    ranked = [each for columns in sets for each in _assignments(plan, columns)]
    remedies += [remedy for _, remedy in sorted(ranked, key=lambda each: each[0])]
    if not in_one_table:
        remedies.append({FROM_PATH: "any"})
        how = "If the paths do, pass --path-pattern with {learner}, {dataset}, {measure} or {case}."
    else:
        how = "They can be paired by their order if each learner lists its folds or runs alike."
        if not any(_is_factor(column) for columns in sets for column in columns):
            remedies.append(role_options(plan, "case") | {"case_by_order": True})
    if not apart:
        return Doubt(f"{cause} No column tells them apart. {how}", remedies)
    return Doubt(
        f"{cause} The rows differ in {listed(map(plan.table.title, apart))}.",
        remedies,
        "Name the key's columns with --learner-column, --dataset-column and --case-column.",
    )


def completions(plan: ReadingPlan) -> list[list[Column]]:
    """Least sets of columns that tell apart as many rows as all would. None, if the key does."""
    key = [constant("", plan.table.size), *(column.text() for column in plan.of(*_KEY))]

    def count(columns: Sequence[Column]) -> int:
        return len(groups([*key, *(column.text() for column in columns)])[1])

    spare = [column for column in _spare(plan) if not is_training_step(column.name)]
    spare.sort(key=lambda c: (c.is_numeric, not _is_factor(c), may_be_fact(c.name)))
    if (most := count(spare)) == count([]):
        return []
    chosen = list(spare)
    for column in reversed(spare):  # the least likely are the first to go
        if count(rest := [each for each in chosen if each is not column]) == most:
            chosen = rest
    chosen.sort(key=plan.table.columns.index)
    others = [
        c for c in spare if c not in chosen and not may_be_fact(c.name) and count([c]) == most
    ]
    return [chosen, *([column] for column in others)]


def _spare(plan: ReadingPlan) -> list[Column]:
    return list(islice((c for c in plan.table.columns if _may_be_key(plan, c)), _MOST_COLUMNS))


def _may_be_key(plan: ReadingPlan, column: Column) -> bool:
    """Not a row id, a time or a score."""
    use = plan.uses.get(column)
    if use and (use.basis, use.role) not in (("guess", "score"), ("header", "info")):
        return False
    if (column.sample and not column.could_name) or (is_measure(column.name) and column.is_numeric):
        return False
    if column.has_fractions and use and use.names.keys() - {"measure"}:
        return False
    if is_training_step(column.name) or step_key(column.name) in OTHER_STEPS:
        return True
    is_setting = looks_like_setting(column.name) and not may_be_fact(column.name)
    is_hinted = bool(_hinted(column)) and not column.has_fractions
    if len(column.text().names) < plan.table.size:
        return _is_factor(column) or is_setting or is_hinted
    is_lone = all(len(each.text().names) == 1 for each in plan.of("learner"))
    is_name = (is_setting or not column.is_numeric) and not is_id(column.name)
    return is_name or (is_hinted and is_lone)


def _is_factor(column: Column) -> bool:
    """Whether the study set its values, which then recur evenly, unlike those of an outcome."""
    if not column.is_numeric:
        return True
    text = column.text()
    counts = np.bincount(text.codes)[[bool(name.strip()) for name in text.names]]
    return bool(counts.min() > 1 and 3 * counts.min() >= counts.max())


def _hinted(column: Column) -> list[Role]:
    words, key = name_words(column.name), header_key(column.name)
    whole = [role for role, keys in _ROLE_HEADERS.items() if key in keys]
    return whole or [role for role, hints in _ROLE_WORDS.items() if not hints.isdisjoint(words)]


def _likely_roles(plan: ReadingPlan, column: Column) -> list[Role]:
    """Best first. Names are never offered as cases where they could be the datasets."""
    names, hinted = column.text().names, _hinted(column)
    if 2 * sum(bool(describe(name).direction) for name in names[:50]) > len(names[:50]):
        return ["measure"]
    for role in NAME_ROLES:
        if header_key(column.name) in ROLES[role][0]:
            return [role]
    if "measure" in hinted or "dataset" in hinted:
        return [*hinted, "learner"]
    if column.is_numeric:
        is_label = is_id(column.name) and not is_size(column.name)
        if column.has_fractions or (looks_like_setting(column.name) and not hinted):
            return ["case", "dataset", "learner"] if is_label else ["learner", "dataset"]
        counts_up = hinted or {"0", "1"} & set(names)
        return ["case", "learner", "dataset"] if counts_up else ["learner", "dataset", "case"]
    roles: list[Role] = ["learner", "dataset"] if plan.of("dataset") else ["dataset", "learner"]
    if not any(describe(each.name).direction for each in plan.of("score")):
        roles.append("measure")
    return [*hinted, *roles, "case"] if plan.of("dataset") else [*hinted, *roles]


def _assignments(plan: ReadingPlan, columns: list[Column]) -> Iterator[tuple[int, Remedy]]:
    """Ways to give each column a role, each with how unlikely it is."""
    choices = product(*(enumerate(_likely_roles(plan, column)) for column in columns[:5]))

    def cost(choice: tuple[tuple[int, Role], ...]) -> int:
        places, roles = zip(*choice, strict=True)
        return int(max(places) if len(set(roles)) == 1 else sum(places))

    for choice in sorted(choices, key=cost)[:_MOST_ASSIGNMENTS]:
        if remedy := as_keys(
            plan, {c: role for c, (_, role) in zip(columns, choice, strict=False)}
        ):
            yield cost(choice), remedy


def as_keys(plan: ReadingPlan, roles: dict[Column, Role]) -> Remedy | None:
    """The options that add these columns to the key. None, if no option can."""
    values = plan.of("score")
    options: dict[str, object] = {}
    if not (plan.is_of_tool or plan.layout.endswith("measure")):
        options |= layout_option(plan)
    for role in dict.fromkeys(roles.values()):
        columns = [column for column in roles if roles[column] == role]
        role = "instance" if role == "case" and plan.of("predicted") else role
        if role != "measure":
            if any(each.is_derived for each in plan.of(role)):
                return None
            options[ROLE_OPTIONS[role]] = [plan.header(c) for c in (*plan.of(role), *columns)]
        elif len(scores := [c for c in values if c not in roles]) != 1 or plan.of("measure"):
            return None
        else:
            options["measure_column"] = plan.header(columns[0])
            options["value_column"] = plan.header(scores[0])
    return options
