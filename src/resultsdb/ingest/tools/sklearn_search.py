"""scikit-learn's `cv_results_`."""

import re
from collections.abc import Sequence

import numpy as np

from resultsdb.experiment.credentials import masked
from resultsdb.experiment.names import clean_case_label
from resultsdb.ingest.infer.keys import has, usual
from resultsdb.ingest.infer.plan import Plan
from resultsdb.ingest.infer.row_names import row_names
from resultsdb.ingest.read.categoricals import (
    Text,
    combined,
    constant,
    groups,
    names_of,
    numbered,
    renamed,
)
from resultsdb.ingest.read.table import Column
from resultsdb.ingest.tools.shared import with_folds
from resultsdb.ingest.vocabulary import is_unnamed

_SPLIT_SCORE = re.compile(r"split(\d+)_((?:test|train)_.+)", re.I)


_OF_SEARCH = re.compile(r"(mean|std|rank|param)_.+|params|iter|n_resources", re.I)


def cv_results(plan: Plan) -> Plan | None:
    if not any(_SPLIT_SCORE.fullmatch(column.name) for column in plan.free()):
        return None
    plan = _each_candidate_once(_last_round(plan.tool("scikit-learn cv_results_")))
    splits = {
        column: match for column in plan.free() if (match := _SPLIT_SCORE.fullmatch(column.name))
    }
    names = {
        column: {"fold": m[1], "measure": measure_name(plan, m[2])} for column, m in splits.items()
    }
    plan = _candidates(plan.scoring(names, "tool"))
    plan = plan.marking(
        "ignored", [column for column in plan.free() if _OF_SEARCH.fullmatch(column.name)], "tool"
    )
    return with_folds(plan, len({match[1] for match in splits.values()}))


def measure_name(plan: Plan, header: str) -> str:
    """scikit-learn calls a lone measure `score`, whatever it is."""
    given = plan.names.get("measure")
    renames = {"test_score": given, "train_score": given and f"train_{given}"}
    return renames.get(header.lower()) or header


def _searches(plan: Plan) -> list[Text]:
    """What tells several searches in one table apart: the columns that a person added."""
    named = (column for column in plan.table.columns if not is_unnamed(column.name))
    added = [
        column
        for column in named
        if not (_OF_SEARCH.fullmatch(column.name) or _SPLIT_SCORE.fullmatch(column.name))
    ]
    return [constant("", plan.table.size), *(plan.table.text(column) for column in added)]


def _last_round(plan: Plan) -> Plan:
    """Each round of halving has test sets of its own, so rounds do not pair."""
    rounds = plan.column("iter")
    if not (rounds and plan.column("nresources")):
        return plan
    search, _ = groups(_searches(plan))
    number, last = plan.numbers(rounds), np.zeros(search.max() + 1)
    np.fmax.at(last, search, number)
    return plan.skipping(
        number < last[search], "earlier rounds of halving (--where iter=N reads one)"
    )


def _each_candidate_once(plan: Plan) -> Plan:
    """A random search may draw a candidate again. Searches that were joined repeat them all."""
    settings = plan.column("params")
    if not settings:
        return plan
    draw = numbered([*_searches(plan), plan.table.text(settings)])
    counts, first = np.bincount(draw.codes), plan.table.columns[0]
    is_joined = is_unnamed(first.name) and len(plan.table.distinct(first)) < plan.table.size
    if is_joined or counts[0] == counts[-1]:
        return plan
    return plan.skipping(draw.codes > 0, "further draws of a candidate")


def _candidates(plan: Plan) -> Plan:
    """Each row is a learner: its settings, after the estimator's name if there is one."""
    if plan.options.learner_column:
        return plan
    settings = [column for column in plan.free() if column.name.lower().startswith("param_")]
    settings = sorted(settings, key=lambda column: column.name)
    settings += filter(None, [plan.column("nresources")])
    if not settings:
        return plan if has(plan, "learner") else plan.tool(plan.layout, learner="params")
    keys = [re.sub(r"(?i)^param_", "", column.name) for column in settings]
    values = [_setting(plan, column, key) for column, key in zip(settings, keys, strict=True)]
    plan = plan.marking("input", settings, "tool")
    plan = usual(plan, "learner")
    named = row_names(plan, "learner")
    estimator = [] if named is None else [named]

    def spell(cells: Sequence[str]) -> str:
        pairs = zip(keys, cells[len(estimator) :], strict=True)
        text = ", ".join(f"{key}={value}" for key, value in pairs if value) or "defaults"
        return f"{cells[0]} ({text})" if estimator else text

    names = combined([*estimator, *values], spell)
    plan = plan.deriving("learner", names, [*plan.of("learner"), *settings])
    for key, labels in [*zip(keys, values, strict=True), *(("estimator", e) for e in estimator)]:
        plan = plan.deriving("learner tag", labels, called=key)
    return plan


def _setting(plan: Plan, column: Column, key: str) -> Text:
    """`C=1` is one candidate though a gap made it a float, unless the search has both 1 and 1.0."""
    values = plan.table.names(column, clean=lambda cell: clean_case_label(" ".join(cell.split())))
    values = renamed(values, [masked(value, key) for value in names_of(values)])
    settings = plan.column("params")
    if not settings:
        return values
    whole = re.compile(rf"\b{re.escape(key)}'?(?:: |=)(-?\d+(?:\.0)?)(?:[,}}]|$)")
    typed = {
        cell: match[1] for cell in plan.table.distinct(settings) if (match := whole.search(cell))
    }
    both = {f"{value}.0" for value in typed.values()} & set(typed.values())
    if not both:
        return values
    return combined(
        [values, plan.table.text(settings)],
        lambda n: typed[n[1]] if typed.get(n[1]) in both else n[0],
    )
