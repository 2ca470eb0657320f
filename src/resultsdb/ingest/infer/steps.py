"""The steps from a table to its plan. Each is a function from one plan to the next."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import describe, name_words
from resultsdb.experiment.names import matching, name_key
from resultsdb.ingest.doubt import FROM_PATH, Doubt, Remedy
from resultsdb.ingest.infer import keys, layouts, predictions, rows, units
from resultsdb.ingest.infer.completion import as_keys, completions, key_remedies
from resultsdb.ingest.infer.plan import NAME_ROLES, UNWANTED, Names, Plan, Role, Use
from resultsdb.ingest.info import ERROR, is_failure_key
from resultsdb.ingest.read.categoricals import is_constant_within, names_of, where
from resultsdb.ingest.read.files import stem
from resultsdb.ingest.read.numerals import is_number
from resultsdb.ingest.vocabulary import ROLES, is_ranked, is_usual_header
from resultsdb.options.parameters import flag

Recogniser = Callable[[Plan], Plan | None]
"""Returns None for a table that is not its kind."""

_LAYOUTS: tuple[Recogniser, ...] = (
    layouts.pivoted,
    predictions.detect,
    layouts.measure_and_value,
    layouts.packed,
    layouts.wide,
    layouts.measure_columns,
)
_COMMIT = re.compile(
    r"(git|code|source|github|mlflowsourcegit)?(commit|revision)(hash|sha|id)?"
    r"|git(sha|hash|rev|branch|tag|describe)|githubsha"
)
_INFO = re.compile(
    rf"{_COMMIT.pattern}|sha"
    r"|(mlflow|wandb|neptune|comet|clearml|aim|tracker|slurm|slurmarray)?(run|job)(id|uuid)"
    r"|(model|run)?(config|configuration)(file|path|name|id|hash)?|hparams|(hyper)?param(eter)?s"
)
# These explain a failure in a row that failed, and are free text in any other.
_MAY_EXPLAIN = ("message", "msg", "reason", "info", "statusmessage")
_GRID_OF_SETTINGS = 3


def planned(plan: Plan, from_path: Names, tools: Sequence[Recogniser]) -> Plan:
    """`plan` is a new one, with only its table, options and path."""
    _refuse_malformed(plan)
    plan = keys.stated(plan, from_path)
    steps: list[Callable[[Plan], Plan]] = [
        rows.with_partition,
        _numbered_commits,
        rows.with_statuses,
        rows.with_steps,
        lambda plan: _first(tools, plan),
        units.with_units,
        _with_layout,
        _with_names,
        _with_cases,
        wanted_measures,
        rows.without_nameless_totals,
        rows.filled_down,
        predictions.with_task,
        _with_info,
        _one_column_a_header,
        _datasets_are_shared,
        _one_direction,
    ]
    for step in steps:
        if not plan.reads_nothing:
            plan = step(plan)
    return plan


def chosen_rows(plan: Plan) -> Plan:
    """What the columns hold is judged from the rows that are left."""
    chosen = rows.chosen(rows.without_units(plan))
    return chosen if chosen.table is plan.table else chosen.having(table=chosen.table.described())


def _first(recognisers: Iterable[Recogniser], plan: Plan) -> Plan:
    return next(filter(None, (recognise(plan) for recognise in recognisers)), plan)


def _with_layout(plan: Plan) -> Plan:
    return _first(_LAYOUTS[-2:] if plan.options.layout else _LAYOUTS, plan)


def _refuse_malformed(plan: Plan) -> None:
    table, names, first = plan.table, plan.table.headers, plan.table.columns[0]
    is_data = any(is_number(name) and not name.removesuffix(".0").isdigit() for name in names)
    is_named = any(map(is_usual_header, names)) and names[0] not in first.sample
    if is_data and names[0] and not is_named and not plan.options.layout:
        raise ResultsError(
            f"{table.name} starts with scores, not a header. Add a row that names the columns; if "
            "these numbers are their names, pass --layout."
        )
    if (
        len(names) == 1
        and not first.is_numeric
        and any(len(cell.split()) > 2 for cell in first.sample)
    ):
        raise ResultsError(
            f"{table.name} reads as the single column {names[0][:60]!r}. Separate its cells with "
            "commas, semicolons or tabs."
        )


# Names and cases


def _with_names(plan: Plan) -> Plan:
    """Find whichever names the headers of the values do not give."""
    headed = [plan.uses[column].names for column in plan.of("score", "predicted")]
    roles = NAME_ROLES if plan.of("score") else NAME_ROLES[:2]
    lacking = [role for role in roles if any(role not in names for names in headed)]
    plan = keys.usual(plan, *lacking)
    for role in lacking:
        if plan.of(role):
            if getattr(plan.options, f"as_{role}"):
                plan = plan.noting(f"--as-{role} is not used, as the file names its {role}")
        elif role in plan.names:
            plan = plan.noting(f"{role}: {plan.names[role]!r}")
        else:
            plan = _with_default_name(plan, role)
    return plan


def _with_default_name(plan: Plan, role: Role) -> Plan:
    options = plan.options
    if role == "measure":
        name = options.directed[0] if len(options.directed) == 1 else "score"
    elif role == "dataset" and "{dataset}" not in (options.path_pattern or ""):
        name = plan.table.says.get("sheet") or (stem(plan.path) if plan.path else "unnamed")
        plan = plan.having(is_own_dataset=True)
    else:
        raise Doubt(
            f"{plan.table.name} does not name its {role}: its columns are {plan.headers()}.",
            [*_ways_to_name(plan, role), {FROM_PATH: role}],
            f"Pass {flag(role)}-column COLUMN, --as-{role} NAME, or a --path-pattern with "
            f"{{{role}}} that matches it.",
        )
    note = f"no {role} is named, so it is called {name!r}; --as-{role} names it"
    return plan.naming(**{role: name}).noting(note)


def _ways_to_name(plan: Plan, role: Role) -> list[Remedy]:
    """By what tells the rows apart, by any column of text, or by the headers of the scores."""
    with_cases, scores = keys.usual_cases(plan), plan.of("score")
    spare = [*with_cases.free(), *filter(None, [plan.column("run")])]  # which trackers name
    text = [c for c in spare if c.sample and c.could_name and not c.is_numeric]
    remedies: list[Remedy] = [
        *({"actual_column": column.name} for column in scores if column.key in ROLES["actual"][0]),
        *key_remedies(with_cases, completions(with_cases), role),
    ]
    is_guessed = plan.layout.endswith("measure") and not plan.options.layout
    if is_guessed and not all(is_ranked(column.name) for column in scores):
        remedies += [{"layout": "learners"}, {"layout": "datasets"}]
    return remedies + [as_keys(plan, {column: role}) for column in text[:4]]


def _with_cases(plan: Plan) -> Plan:
    if plan.of("predicted"):
        return plan
    if plan.design.by_order:
        plan = plan.settling("case", [], "user").noting("cases are numbered by row order")
    instances = plan.of("instance")
    use = Use("case", "user", called="instance" if len(instances) == 1 else "")
    return keys.usual_cases(plan).changing(dict.fromkeys(instances, use))


def wanted_measures(plan: Plan) -> Plan:
    """Keep what `--measure` names, so that the others need not be readable."""
    if not plan.options.measure or plan.of("partition", "predicted"):
        return plan
    by_column = {column: plan.uses[column].names.get("measure") for column in plan.of("score")}
    in_rows = [plan.table.names(column, "measure") for column in plan.of("measure")]
    if in_rows and any(by_column.values()):
        return plan
    offered = names_of(in_rows[0]) if in_rows else list(filter(None, by_column.values()))
    kept = set(matching(plan.options.measure, offered))
    plan = plan.having(unwanted=tuple(name for name in offered if name not in kept))
    if offered and not kept:
        return plan.passed_over("it has none of the measures that --measure names")
    if in_rows:
        return plan.skipping(~where(in_rows[0], kept.__contains__), "other measures")
    others = [column for column, name in by_column.items() if name and name not in kept]
    return plan.changing(dict.fromkeys(others, UNWANTED))


# Where a result came from. Other text is no info, as it may hold what nobody meant to share.


def _numbered_commits(plan: Plan) -> Plan:
    """Before the scores are sought, as a short hash can be all digits, or read `12e4567`."""
    commits = (
        column for column in plan.free() if column.is_numeric and _COMMIT.fullmatch(column.key)
    )
    return plan.marking("info", commits, "header")


def _with_info(plan: Plan) -> Plan:
    uses = {}
    for column in plan.table.columns[: len(plan.table.headers)]:
        use = plan.uses.get(column)
        if use and (use.role, use.basis) != ("ignored", "tool"):
            continue
        is_message = is_failure_key(column.name) and not column.is_numeric
        if _INFO.fullmatch(column.key) or name_words(column.name)[-1:] == ["version"] or is_message:
            uses[column] = Use("info", "header")
        elif column.key in _MAY_EXPLAIN and not column.is_numeric:
            uses[column] = Use("info", "header", "in the rows that failed", called=ERROR)
    return plan.changing(uses)


# Where the headers leave a doubt


def _one_column_a_header(plan: Plan) -> Plan:
    """Two columns may share a header as long as neither is needed."""
    by_name = defaultdict(list)
    for column in plan.table.columns[: len(plan.table.headers)]:
        if column.name and (column not in plan.uses or plan.uses[column].basis != "user"):
            by_name[name_key(column.name)].append(column)
    for twins in (columns for columns in by_name.values() if len(columns) > 1):
        uses = [plan.uses[column] for column in twins if column in plan.uses]
        if any(use.role not in ("ignored", "info") for use in uses):
            raise Doubt(
                f"{plan.table.name} has {len(twins)} columns called {twins[0].name[:60]!r}.",
                [plan.ignoring(c for c in twins if c is not kept) for kept in twins[:3]],
                "Give each its own name, in a single header row; put tables that stand side by "
                "side in separate files.",
            )
    return plan


def _datasets_are_shared(plan: Plan) -> Plan:
    guessed = [column for column in plan.of("dataset") if plan.uses[column].basis == "guess"]
    if not (guessed and plan.of("learner")):
        return plan
    learners, dataset = list(map(plan.table.text, plan.of("learner"))), plan.table.text(guessed[0])
    if len(dataset.categories) > 1 and is_constant_within(dataset, learners):
        raise Doubt(
            f"{plan.table.name}: each learner has one value in the column {guessed[0].title}, so "
            "that may not be the dataset.",
            [plan.ignoring(guessed), {"dataset_column": [plan.header(guessed[0])]}],
        )
    return plan


def _one_direction(plan: Plan) -> Plan:
    """One column of scores cannot hold measures of both directions."""
    scores = plan.of("score")
    if plan.is_of_tool or not scores or plan.of("measure"):
        return plan
    for column in plan.of("dataset"):
        names = "".join(plan.table.distinct(column))
        if "↑" in names and "↓" in names:
            raise Doubt(
                f"{plan.table.name}: higher is better on some datasets and lower on others, so "
                "they need a measure each. Read each kind in turn, named with --as-measure.",
                [plan.keeping(column, f"*{arrow}*") for arrow in "↑↓"],
            )
    unnamed = [
        column for column in scores if not describe(column.name).direction and column.has_fractions
    ]
    for column in plan.free() if unnamed and plan.layout.endswith("measure") else []:
        if {describe(name).direction for name in set(column.sample)} == {"higher", "lower"}:
            header = plan.header(column)
            remedies: list[Remedy] = [
                {"measure_column": header, "value_column": plan.header(column)}
                for column in unnamed[:4]
            ]
            raise Doubt(
                f"{plan.table.name}: {column.title} names measures of both directions, which "
                "must not be ranked as one.",
                [*remedies, plan.ignoring([column])] if len(scores) > 1 else remedies,
            )
    return plan
