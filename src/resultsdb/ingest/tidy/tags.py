"""Columns that describe a learner, a dataset or an instance, and so are its tags."""

import re
from collections.abc import Iterator

import pandas as pd

from resultsdb.errors import ResultsError
from resultsdb.experiment.credentials import masked, names_secret
from resultsdb.experiment.measures import describe
from resultsdb.experiment.names import clean_case_label, name_keys
from resultsdb.ingest.infer import row_names
from resultsdb.ingest.infer.completion import is_setting
from resultsdb.ingest.infer.plan import FACT, Plan, Role, Use
from resultsdb.ingest.infer.rows import held_by_where
from resultsdb.ingest.infer.units import is_cluster_or_time
from resultsdb.ingest.info import says_nothing
from resultsdb.ingest.limits import name_problem
from resultsdb.ingest.read.categoricals import (
    Text,
    constant,
    groups,
    is_constant_within,
    n_distinct,
    names_of,
    renamed,
    where,
)
from resultsdb.ingest.read.table import Column
from resultsdb.ingest.tidy.melt import Melted
from resultsdb.ingest.vocabulary import (
    SETTING_PREFIX,
    has_ranked_word,
    is_id,
    is_measure,
    is_ranked,
    is_size,
    is_summary_word,
    is_unnamed,
    looks_like_setting,
)

_NO_RESULT = Use("ignored", "values", "it is the same for all learners")
_SHORT = 60
_FEW_RUNS = 3  # fewer may tie by chance
_MANY_ROWS, _FIRST_ROWS = 100_000, 2_000
_FREE_TEXT = re.compile(r"notes?|comments?|remarks?|description|.*(path|dir|file|user|host)(name)?")


def constant_within(melted: Melted) -> Plan:
    """A column with one short value for each learner, dataset or instance is a tag of that."""
    plan = melted.plan
    columns = [column for column in plan.table.columns if _may_be_tag(plan, column)]
    owners = dict(_owners(plan)) if columns else {}
    counts = {role: n_distinct(keys) for role, keys in owners.items()}
    uses = {}
    for column in columns:
        is_stated = column in plan.of("tag")
        text = _values(plan, column)
        if not is_stated and not _are_short_and_several(text):
            continue
        within = [
            role for role, keys in owners.items() if n_distinct([*keys, text]) == counts[role]
        ]
        role = min(within, key=counts.__getitem__, default=None)
        if is_stated and not role:
            raise ResultsError(
                f"{plan.table.name}: {column.title} has no one value for each learner, dataset or "
                "instance, so it cannot be a tag. --info-column keeps it as info."
            )
        if is_stated:
            plan.table.checked(text)
        if role and (is_stated or _describes(plan, column, role, counts[role])):
            uses[column] = Use(role, "user" if is_stated else "values", called=_key(plan, column))
    return plan.changing(uses or dict.fromkeys(_alike_for_all_learners(melted), _NO_RESULT))


def _alike_for_all_learners(melted: Melted) -> list[Column]:
    """Beside a known measure, other numbers that no learner changes describe the case or study."""
    plan, scores = melted.plan, melted.plan.of("score")
    if plan.is_wide or plan.is_of_tool or not any(is_ranked(column.name) for column in scores):
        return []
    spare = [
        column
        for column in scores
        if _is_spare_measure(plan, plan.uses[column])
        or (describe(column.name).kind == "cost" and not plan.is_declared(column.name))
    ]
    dataset, learners = row_names.row_names(plan, "dataset"), plan.of("learner")
    if not (spare and learners) or dataset is None:
        return []
    # Learners that share no cases, as with seeds of their own, still share the dataset.
    for keys in [dataset, *melted.parts.values()], [dataset]:
        runs = n_distinct([*keys, *map(plan.table.text, learners)])
        if runs >= max(2 * n_distinct(keys), _FEW_RUNS):
            alike = [c for c in spare if is_constant_within(plan.table.text(c), keys)]
            # Where the learners tie on everything, a tie says nothing. Scores are dear as text.
            others = (plan.table.text(column) for column in scores if column not in spare)
            all_tie = alike == spare and all(is_constant_within(text, keys) for text in others)
            return [] if all_tie else alike
    return []


def _may_be_tag(plan: Plan, column: Column) -> bool:
    use = plan.uses.get(column)
    if use and use.role == "tag":
        return True
    if use and use is not FACT and not _is_spare_measure(plan, use):
        return False
    if not _could_head_tags(column) or len(plan.table.by_key.get(column.key, ())) != 1:
        return False
    if not _could_be_labels(column) or column in held_by_where(plan):
        return False
    if column.has_fractions and not (use or looks_like_setting(column.name)):
        return False
    if plan.table.size > _MANY_ROWS and not (column.is_time or is_cluster_or_time(column)):
        # A row's own id is dear to fetch.
        first = {cells[column.position] for cells in plan.table.rows(range(_FIRST_ROWS))}
        return len(first) < _FIRST_ROWS
    return True


def _could_head_tags(column: Column) -> bool:
    """Not a summary or a measure, nor what may hold something that nobody meant to share."""
    header = column.name
    if (
        is_unnamed(header)
        or is_summary_word(header)
        or (is_measure(header) and not is_size(header))
    ):
        return False
    if column.has_fractions and has_ranked_word(header) and not looks_like_setting(header):
        return False
    return not (names_secret(header) or _FREE_TEXT.fullmatch(column.key))


def _could_be_labels(column: Column) -> bool:
    are_short = all(len(cell) <= _SHORT and not cell.startswith("{") for cell in column.sample)
    return bool(column.sample) and are_short and (column.could_name or column.is_time)


def _is_spare_measure(plan: Plan, use: Use) -> bool:
    """Numbers that were only guessed to be a measure, beside one that is known."""
    if (use.role, use.basis) != ("score", "guess") or use.is_wide:
        return False
    if is_measure(use.names["measure"]) or plan.is_declared(use.names["measure"]):
        return False
    return any(
        describe(plan.uses[column].names.get("measure", "")).direction
        for column in plan.of("score")
    )


def _are_short_and_several(text: Text) -> bool:
    names = names_of(text)
    return len(names) > 1 and max(map(len, names)) <= _SHORT and not any(map(name_problem, names))


def _describes(plan: Plan, column: Column, role: Role, owners: int) -> bool:
    """Whether its being constant says anything, which it need not where owners have one row."""
    repeats, is_grouping = plan.table.size >= 2 * owners, len(plan.table.distinct(column)) < owners
    if column in plan.of("score") and not (repeats or is_setting(plan, column)):
        return False
    if role == "case tag":
        return is_grouping or column.is_time or is_cluster_or_time(column)
    if column.is_time or (is_id(column.name) and not (is_size(column.name) and column.is_numeric)):
        return False
    if repeats or plan.is_wide or role == "learner tag":
        return True
    return is_size(column.name) or (is_grouping and not column.is_numeric)


def _key(plan: Plan, column: Column) -> str:
    return (
        SETTING_PREFIX.sub("", plan.table.spelled(column.name)) or f"column {column.position + 1}"
    )


def _owners(plan: Plan) -> Iterator[tuple[Role, list[Text]]]:
    """For each kind of tag, what tells its owners apart, where the rows name them."""
    headed = {role for column in plan.of("score", "predicted") for role in plan.uses[column].names}
    learner, dataset = (row_names.row_names(plan, role) for role in ("learner", "dataset"))
    if learner is not None and "learner" not in headed:
        yield "learner tag", [renamed(learner, name_keys(names_of(learner)))]
    if dataset is not None and "dataset" not in headed:
        yield "dataset tag", [renamed(dataset, name_keys(names_of(dataset)))]
        instance = row_names.instances(plan)
        if instance is not None:
            yield "case tag", [dataset, instance]


def tag_rows(plan: Plan, role: Role) -> Iterator[pd.DataFrame]:
    """For each column of tags: the owner's names, `key` and `value`, with a row for each owner."""
    columns = plan.of(role)
    if not columns:
        return
    owner = "learner" if role == "learner tag" else "dataset"
    named = {owner: row_names.row_names(plan, "learner" if role == "learner tag" else "dataset")}
    if role == "case tag":
        named["instance"] = row_names.instances(plan)
    keys = {name: text for name, text in named.items() if text is not None}
    for column in columns:
        value, key = _values(plan, column), plan.uses[column].called
        value = renamed(value, [masked(text, key) for text in names_of(value)])
        rows = groups([*keys.values(), value])[1]
        rows = rows[where(value[rows], bool)]
        cells = {name: names[rows] for name, names in keys.items()}
        yield pd.DataFrame(cells | {"key": constant(key, len(rows)), "value": value[rows]})


def _values(plan: Plan, column: Column) -> Text:
    """Empty where a cell says nothing. `None` is a setting like any other."""
    text = plan.table.text(column)
    values = list(map(plan.table.spelled, names_of(text)))
    if not plan.table.is_derived(column):
        values = [
            clean_case_label(v) if v == "None" or not says_nothing("", v) else "" for v in values
        ]
    return renamed(text, values)
