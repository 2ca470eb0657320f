"""Which further columns would tell a table's rows apart, and what each is likely to be."""

from collections.abc import Mapping, Sequence
from itertools import islice, product
from typing import Any

import numpy as np

from resultsdb.experiment.measures import SPREADS, describe, name_words
from resultsdb.experiment.names import listed
from resultsdb.ingest.doubt import FROM_PATH, Doubt, Remedy
from resultsdb.ingest.infer.explain import layout_option, role_options
from resultsdb.ingest.infer.likeness import (
    SURE,
    column_regrets,
    hinted,
    joint_regret,
    regrets,
    roles_in_key,
)
from resultsdb.ingest.infer.plan import NAME_ROLES, ROLE_OPTIONS, Plan, Role
from resultsdb.ingest.infer.rows import step_numbers
from resultsdb.ingest.read.categoricals import constant, n_distinct, where
from resultsdb.ingest.read.table import Column
from resultsdb.ingest.vocabulary import (
    AGGREGATES,
    OTHER_STEPS,
    has_ranked_word,
    is_id,
    is_measure,
    is_size,
    is_training_step,
    is_unnamed,
    is_worded_like_measure,
    looks_like_setting,
    may_be_fact,
    step_key,
)

_KEY: tuple[Role, ...] = (*NAME_ROLES, "case", "instance", "partition", "step")
_MOST_COLUMNS = 30
_MOST_PARTS = 5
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
    in_one_file = plan is other and (
        table.files is None or table.files[row] == table.files[other_row]
    )
    sets = completions(plan) if in_one_file else [[column] for column in apart]
    # Where plain factors make the rest of the key, an epoch only says where each run stopped.
    steps = [] if in_one_file and sets and _is_plain_key(plan, sets[0]) else apart
    if doubt := _about_steps(cause, plan, steps) or _about_statistics(cause, plan, apart):
        return doubt
    counts = [column for column in steps if step_key(column.name) in OTHER_STEPS]
    remedies = last_step(plan, counts[0]) if counts else []
    unused = [column for column in differing if column not in plan.uses]
    # Results at several sizes are points of a curve, of which one is compared.
    sizes = [
        column
        for column in unused
        if column.is_numeric and is_size(column.name) and not is_id(column.name)
    ]
    if in_one_file and set(apart) <= set(sizes):
        remedies += [_at_greatest(plan, column) for column in sizes if not hinted(column.name)]
    remedies += key_remedies(plan, sets)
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


def ask_about_ties(plan: Plan) -> None:
    """Rows with one key and the same scores are still two, if a factor of the study differs."""
    sets = completions(plan)
    if sets and _is_plain_key(plan, sets[0]) and set(sets[0]).isdisjoint(plan.of("info")):
        raise Doubt(
            f"{plan.table.name} has rows that agree in their scores but differ in "
            f"{listed(column.title for column in sets[0])}, so they may not be one result.",
            [*key_remedies(plan, sets), plan.ignoring(sets[0])],
        )


def _is_plain_key(plan: Plan, columns: list[Column]) -> bool:
    is_odd = any(column in plan.of("score") or _oddness(plan, column) > 1 for column in columns)
    return not is_odd and _count(plan, columns) == plan.table.size


def _about_steps(cause: str, plan: Plan, apart: list[Column]) -> Doubt | None:
    if not (steps := [column for column in apart if is_training_step(column.name)]):
        return None
    return Doubt(
        f"{cause} The rows differ in {steps[0].title}. The steps of training are not cases: "
        "--step picks one for each run.",
        last_step(plan, steps[0]),
    )


def _about_statistics(cause: str, plan: Plan, apart: list[Column]) -> Doubt | None:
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
        are_uneven = np.ptp(np.bincount(plan.table.text(steps).codes)) > 0
        return [{"step": "last"}, {"step": "final"}] if are_uneven else [{"step": "last"}]
    return [{**_at_greatest(plan, steps), **plan.ignoring([steps])}]


def _at_greatest(plan: Plan, column: Column) -> Remedy:
    row = np.argmax(np.nan_to_num(step_numbers(plan, column), nan=-np.inf))
    return plan.keeping(column, str(plan.table.text(column)[int(row)]).strip())


def completions(plan: Plan) -> list[list[Column]]:
    """Least sets of columns that tell apart as many rows as all would. None, if the key does."""
    spare = [column for column in _spare(plan) if not is_training_step(column.name)]
    least, most = _count(plan, []), _count(plan, spare)
    if most == least:
        return []
    odd = {column: _oddness(plan, column) for column in spare}
    spare.sort(key=lambda column: (odd[column], not hinted(column.name)))
    chosen = list(spare)
    for column in reversed(spare):  # the least likely are the first to go
        rest = [other for other in chosen if other is not column]
        if _count(plan, rest) == most:
            chosen = rest
    # Instances tell rows apart without their datasets, which must not be lost for that.
    instances = [c for c in chosen if not regrets(c.name, c.sample)["instance"]]
    datasets = [c for c in spare if hinted(c.name) == ["dataset"] and not odd[c]]
    datasets = [column for column in datasets if column not in instances]
    if instances and not (plan.of("dataset") or set(datasets) & set(chosen)):
        chosen += [c for c in datasets if _count(plan, [c]) > least][:1]
    oddest = max(map(odd.__getitem__, chosen))
    others = [c for c in spare if odd[c] <= oddest or _is_learners_header(c.name)]
    alone = [[c] for c in others if c not in chosen and _count(plan, [c]) == most]
    chosen.sort(key=lambda column: column.position)
    factors = [column for column in chosen if _is_factor(plan, column)]  # the rest may be outcomes
    return [chosen, *([factors] if 0 < len(factors) < len(chosen) else []), *alone]


def _count(plan: Plan, columns: Sequence[Column]) -> int:
    """How many rows the key would tell apart with these columns."""
    key = map(plan.table.text, [*plan.of(*_KEY), *columns])
    return n_distinct([constant("", plan.table.size), *key])


def _spare(plan: Plan) -> list[Column]:
    return list(
        islice(
            (column for column in plan.table.columns if _may_be_key(plan, column)), _MOST_COLUMNS
        )
    )


def _may_be_key(plan: Plan, column: Column) -> bool:
    """Not a row id, a score, or a time that each row has to itself."""
    use, header = plan.uses.get(column), column.name
    if use and (use.basis, use.role) not in (("guess", "score"), ("header", "info")):
        return False
    if _holds_scores(column, bool(use and use.is_wide)):
        return False
    if column.sample and not column.could_name:
        return column.is_time and _recurs_evenly(plan, column)  # as the days of a backtest do
    if is_training_step(header) or step_key(header) in OTHER_STEPS:
        return True
    is_named_so = looks_like_setting(header) and not may_be_fact(header)
    is_hinted = bool(hinted(column.name)) and not column.has_fractions
    if len(plan.table.distinct(column)) < plan.table.size:
        return _is_factor(plan, column) or is_named_so or is_hinted
    is_lone = all(len(plan.table.distinct(learner)) == 1 for learner in plan.of("learner"))
    return ((is_named_so or not column.is_numeric) and not is_id(header)) or (is_hinted and is_lone)


def _holds_scores(column: Column, is_among_scores: bool) -> bool:
    if not column.has_fractions:
        return column.is_numeric and is_measure(column.name) and not _is_seed(column)
    is_named_so = is_measure(column.name) or has_ranked_word(column.name)
    return is_named_so or is_among_scores or len(set(column.sample)) > 20


def _is_seed(column: Column) -> bool:
    """Whatever its other words, as in `training_seed`."""
    return "seed" in name_words(column.name)


def _oddness(plan: Plan, column: Column) -> int:
    """How many things speak against a column being a part of the key."""
    header = column.name
    is_late = column.position > _first_measure(plan, column.position)
    is_number = column.is_numeric and not (_is_seed(column) or (header and is_id(header)))
    is_unknown = is_number and not hinted(header)
    is_count = is_number and (may_be_fact(header) or is_unnamed(header))
    is_outcome = not _is_factor(plan, column)
    return is_late + is_unknown + is_count + 2 * is_outcome + 2 * _is_row_id(plan, column)


def _is_row_id(plan: Plan, column: Column) -> bool:
    """It differs in every row, beside the learners' names."""
    has_learners = any(len(plan.table.distinct(other)) > 1 for other in plan.of("learner"))
    is_unique = len(plan.table.distinct(column)) == plan.table.size
    return has_learners and is_unique and not _is_learners_header(column.name)


def _is_learners_header(header: str) -> bool:
    """As `config` or `experiment`, unlike `model_path`."""
    return len(name_words(header)) == 1 and hinted(header) == ["learner"]


def _is_factor(plan: Plan, column: Column) -> bool:
    """Whether the study set its values, unlike those of an outcome."""
    return not column.is_numeric or _recurs_evenly(plan, column) or is_setting(plan, column)


def _recurs_evenly(plan: Plan, column: Column) -> bool:
    text = plan.table.text(column)
    counts = np.unique(text.codes[where(text, str.strip)], return_counts=True)[1]
    return bool(len(counts) and counts.min() > 1 and 3 * counts.min() >= counts.max())


def is_setting(plan: Plan, column: Column) -> bool:
    """Settings recur, and stand before the first known measure."""
    recurs = plan.table.size >= 2 * len(plan.table.distinct(column))
    is_before = column.position < _first_measure(plan, 0)
    return recurs and is_before and not is_worded_like_measure(column.name)


def _first_measure(plan: Plan, default: int) -> int:
    return min((c.position for c in plan.of("score") if is_measure(c.name)), default=default)


def key_remedies(plan: Plan, sets: list[list[Column]], needed: Role | None = None) -> list[Remedy]:
    """Ways to give each column of a set a role in the key, the likeliest first."""
    ranked, given = [], roles_in_key(plan)
    for columns in (columns[:_MOST_PARTS] for columns in sets):
        unlikely = [column_regrets(plan, column) for column in columns]
        for roles in product(*unlikely):
            assigned = dict(zip(columns, roles, strict=True))
            regret = sum(of_column[role] for of_column, role in zip(unlikely, roles, strict=True))
            if not needed or needed in roles:
                ranked.append((regret + joint_regret(plan, given | assigned), assigned))
    ranked.sort(key=lambda choice: choice[0])
    possible = ((regret, remedy) for regret, roles in ranked if (remedy := as_keys(plan, roles)))
    best = list(islice(possible, _MOST_ASSIGNMENTS))
    return [remedy for regret, remedy in best if regret < best[0][0] + SURE]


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
            if describe(scores[0].name).direction:
                return {}
            options["measure_column"] = plan.header(column)
            options["value_column"] = plan.header(scores[0])
            continue
        if role == "case" and plan.of("predicted") and not hinted(column.name):
            role = "instance"
        if any(map(plan.table.is_derived, plan.of(role))):
            return {}
        headers = options.setdefault(ROLE_OPTIONS[role], list(map(plan.header, plan.of(role))))
        headers.append(plan.header(column))
    return options
