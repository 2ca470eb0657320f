"""The columns that say which instances belong together, and what repeats are."""

import re
from collections.abc import Sequence
from dataclasses import replace

from resultsdb.experiment.design import Design, RepeatsAre
from resultsdb.experiment.measures import name_words, word_set
from resultsdb.ingest.infer.keys import candidates, has, named, usual_cases
from resultsdb.ingest.infer.plan import NAME_ROLES, Plan, Use
from resultsdb.ingest.read.categoricals import combined, constant, n_distinct, names_of
from resultsdb.ingest.read.table import Column
from resultsdb.ingest.vocabulary import header_key

_CLUSTER = re.compile(r"(passage|video|patient|series)(id)?|uniqueid")
_NO_CLUSTERS = word_set(
    "run job trial experiment model seed fold split batch shard worker process node gpu device "
    "class label category"
)
"""Their ids say how instances were scored, or are slices."""
_TIMES = ("ds", "date", "timestamp", "cutoff")
"""The finest first."""
_WITHIN_A_CLUSTER = re.compile(r"(slice|frame|image|window|segment|question)(id|idx|index|no)?|h")
_FEWEST_GROUPS = 8
"""An id with fewer values is more likely a category than a sample of clusters."""
_REPEATS: dict[RepeatsAre, frozenset[str]] = {
    "resamples": word_set("resample split holdout"),
    "runs": word_set("run trial execution"),
}


def is_cluster_or_time(column: Column) -> bool:
    return column.key in _TIMES or bool(_CLUSTER.fullmatch(column.key))


def with_units(plan: Plan) -> Plan:
    """Clusters and times are tags of instances, even where they also name the instance."""
    stated = {
        field: named(plan, header, option)
        for field, option in (("cluster_tag", "cluster_column"), ("time_tag", "time_column"))
        if (header := getattr(plan.options, option))
    }
    if stated:
        plan = plan.designing(**{field: c.name for field, c in stated.items()}, by_user=True)
    open_columns = [*plan.free(), *plan.of("tag", "instance")]
    usual = [] if plan.is_of_tool else filter(is_cluster_or_time, open_columns)
    grouping = list(dict.fromkeys([*stated.values(), *usual]))
    if not grouping:
        return plan
    if parts := _parts_of_instance(plan, grouping, bool(stated)):
        instance = combined([plan.table.names(part, "instance") for part in parts], "/".join)
        plan = plan.adding([(Use("instance", "tool"), plan.table.checked(instance))], parts)
    copies = [
        (Use("case tag", "header", called=column.name), plan.table.names(column))
        for column in grouping
        if column in plan.of("input", "instance")
    ]
    plan = plan.adding(copies) if copies else plan
    return plan.marking("tag", stated.values(), "user")


def _parts_of_instance(plan: Plan, grouping: list[Column], is_stated: bool) -> list[Column]:
    """Such as a series and a time, where only they tell a learner's rows apart. Else none."""
    if given := plan.of("instance"):
        is_of_scores = not candidates(plan, "actual")
        return given if is_of_scores and len(given) > 1 and set(given) & set(grouping) else []
    if plan.settled & {"case", "instance"} or plan.design.by_order or not has(plan, "learner"):
        return []
    inner = candidates(plan, "instance")
    inner = inner or [c for c in plan.free() if _WITHIN_A_CLUSTER.fullmatch(c.key)]
    parts = list(dict.fromkeys([*sorted(grouping, key=lambda c: c.key), *inner]))
    names = [column for role in NAME_ROLES for column in candidates(plan, role)]
    key = [*names, *usual_cases(plan).of("case", "partition", "step")]

    def count(columns: Sequence[Column]) -> int:
        return n_distinct([constant("", plan.table.size), *map(plan.table.text, columns)])

    if not count(key) < count([*key, *parts]) == plan.table.size:
        return []
    # A lone series may as well be a dataset, and a time of each learner's own is when it ran.
    is_named = is_stated or len(parts) > 1 or parts[0].key in _TIMES
    is_shared = 2 * count(parts) <= plan.table.size or {"ds", "cutoff"} & {c.key for c in parts}
    has_enough = count(parts) >= _FEWEST_GROUPS
    return parts if is_stated or (is_named and is_shared and has_enough) else []


def with_groups(design: Design, plan: Plan) -> Design:
    """The tags of instances that are their cluster and their time, unless the user said."""
    tags = {plan.uses[column].called: column for column in plan.of("case tag")}
    sizes = {name: len(plan.table.distinct(column)) for name, column in tags.items()}
    clusters = [name for name in tags if _CLUSTER.fullmatch(header_key(name))] or [
        name for name in tags if _is_id_of_data(name) and sizes[name] >= _FEWEST_GROUPS
    ]
    times = [name for key in _TIMES for name in tags if header_key(name) == key]
    times = [name for name in times if _is_time_of_data(plan, header_key(name), tags[name])]
    return replace(
        design,
        cluster_tag=design.cluster_tag or min(clusters, key=sizes.__getitem__, default=None),
        time_tag=design.time_tag or next(iter(times), None),
    )


def _is_id_of_data(header: str) -> bool:
    words = name_words(header)
    return words[-1:] == ["id"] and _NO_CLUSTERS.isdisjoint(words[-2:])


def _is_time_of_data(plan: Plan, key: str, column: Column) -> bool:
    """Else it says when the scores were logged, which takes few days and differs by learner."""
    if key in ("ds", "cutoff"):
        return True
    times = names_of(plan.table.text(column))
    if len(times) < _FEWEST_GROUPS:
        return False
    learners = [plan.table.text(column) for column in plan.of("learner")]
    is_shared = plan.is_wide or (learners and n_distinct(learners) > 1)
    are_days = key == "date" and not any(":" in time for time in times)
    return bool(are_days or is_shared or plan.of("predicted"))


def what_repeats_are(plan: Plan, examples: Sequence[str]) -> RepeatsAre | None:
    """By the headers of the cases, unless their labels, of which these are some, name folds."""
    headers = [column.name for column in plan.of("case") if "seed" not in column.key]
    if not (headers or plan.is_of_tool):
        headers = [column.name for column in plan.of("score")[:1] if plan.is_wide]
        headers = headers or [plan.path.stem if plan.path and "repeat" in plan.names else ""]
    words = {re.sub(r"\d+", "", word) for word in name_words(" ".join([*headers, *examples]))}
    if len(headers) != 1 or "fold" in words:
        return None
    return next((kind for kind, names in _REPEATS.items() if words & names), None)
