"""scikit-learn's `cv_results_`, and the output of `cross_validate` and `classification_report`."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from resultsdb.experiment.names import clean_case_label
from resultsdb.ingest.apply import Keys
from resultsdb.ingest.batch import Labels
from resultsdb.ingest.cells.columns import Column, ListColumn
from resultsdb.ingest.cells.labels import (
    Floats,
    Rows,
    combine,
    constant,
    encode,
    groups,
    occurrence,
    where,
)
from resultsdb.ingest.detect.keys import has, usual, usual_cases
from resultsdb.ingest.plan import ROLE_OPTIONS, Doubt, ReadingPlan, Remedy, Role
from resultsdb.ingest.vocabulary import is_size, is_unnamed

_SPLIT_SCORE = re.compile(r"split(\d+)_((?:test|train)_.+)", re.I)
_SCORE = re.compile(r"(test|train)_.+|(fit|score)_time", re.I)
_OF_SEARCH = re.compile(r"(mean|std|rank|param)_.+|params|iter|n_resources", re.I)
# The measures of a classification report, by the two names of their cell.
_REPORTED = {frozenset(["accuracy", "f1-score"]): "accuracy"} | {
    frozenset([f"{average} avg", score]): f"{average}_{score.removesuffix('-score')}"
    for average in ("micro", "macro", "weighted", "samples")
    for score in ("precision", "recall", "f1-score")
}
_MOST_USUAL_FOLDS = 10
_SETTING_ROLES: tuple[Role, ...] = ("learner", "dataset")
# Scores in the order of their folds fall, or rise, this often in a row only by a freak.
_STEPS_OF_A_SORT = 12


def with_folds(plan: ReadingPlan, splits: int, are_repeated: bool = False) -> ReadingPlan:
    """Many splits are as likely repeats of a few folds, which overlap and need another test."""
    design = plan.design
    if design.by_user or not (are_repeated or splits > _MOST_USUAL_FOLDS):
        return plan
    remedies: list[Remedy] = [
        {"folds": k} for k in (10, 5, 3, 2, 4) if splits % k == 0 < splits - k
    ]
    raise Doubt(
        f"{plan.table.name} has {splits} splits, and does not say how they were drawn. Repeats of "
        "k folds overlap, and need another test than one round of folds does. For random splits, "
        "pass --test-train-ratio with the test size over the training size.",
        [*remedies[:3], *([] if are_repeated else [{"cases_are": "folds"}])],
    )


def cv_results(plan: ReadingPlan) -> ReadingPlan | None:
    if not any(_SPLIT_SCORE.fullmatch(column.name) for column in plan.free()):
        return None
    plan = _each_candidate_once(_last_round(plan.tool("scikit-learn cv_results_")))
    splits = {c: match for c in plan.free() if (match := _SPLIT_SCORE.fullmatch(c.name))}
    names = {c: {"fold": m[1], "measure": _measure(plan, m[2])} for c, m in splits.items()}
    plan = _candidates(plan.scoring(names, "tool"))
    plan = plan.marking("ignored", [c for c in plan.free() if _OF_SEARCH.fullmatch(c.name)], "tool")
    return with_folds(plan, len({match[1] for match in splits.values()}))


def classification_report(plan: ReadingPlan) -> ReadingPlan | None:
    """Either way up. Its classes are neither learners nor datasets, so the averages are read."""
    if not (plan.has_columns("f1score", "support") or plan.has_columns("macroavg", "weightedavg")):
        return None

    def names_rows(column: Column) -> bool:
        return not {"macro avg", "f1-score"}.isdisjoint(column.text().names)

    if "score" in plan.settled or not (corner := next(filter(names_rows, plan.free()), None)):
        return None
    unread = ~where(corner.text(), frozenset[str]().union(*_REPORTED).__contains__)
    plan = plan.tool("scikit-learn classification_report").giving("measure", [corner])
    plan = plan.skipping(unread, "single classes and their sizes")
    size, scores = plan.table.size, dict[Column, str]()
    rows = next(filter(names_rows, plan.of("input"))).cells(0, size)
    for column in plan.free():
        for row in dict.fromkeys(rows):
            if measure := _REPORTED.get(frozenset([row, column.name])):
                pairs = zip(rows, column.cells(0, size), strict=True)
                own = ListColumn(measure, [cell if name == row else "" for name, cell in pairs])
                own.is_derived, scores[own] = True, measure
                plan = plan.giving("score", [column])
    table = replace(plan.table, columns=[*plan.table.columns, *scores])
    return plan.having(table=table, gaps_are_absent=True).measuring(scores) if scores else None


def cross_validate(plan: ReadingPlan) -> ReadingPlan | None:
    measures = {c: _measure(plan, c.name) for c in plan.free() if _SCORE.fullmatch(c.name)}
    if not plan.has_columns("fittime", "scoretime") or len(measures) <= 2:
        return None
    plan = plan.tool("scikit-learn cross_validate")
    if "learner" in plan.names:
        plan = plan.marking("ignored", [plan.column("estimator")], "tool", "the fitted models")
    plan = plan.measuring(measures)
    by_order, is_stated = plan.design.by_order, bool(plan.options.case_column)
    plan = usual_cases(usual(plan.designing(by_order=False), "learner", "dataset"))
    parts = Keys(plan).parts({})
    if labels := parts.get("fold") or parts.get("case"):
        return with_folds(plan, len(labels.names)) if "fold" in parts else plan
    if is_stated and not by_order:
        return plan
    run = [*Keys(plan).run, *parts.values()]
    if by_order:
        index, fold = list[Column](), occurrence(run, first=0)
    else:
        index, fold = _folds(plan, run, list(measures))
    if len(fold.names) == 1:
        return plan
    plan = plan if index else plan.noting("folds are numbered by row order")
    return with_folds(plan.deriving("case", fold, index, "fold"), len(fold.names))


def _measure(plan: ReadingPlan, header: str) -> str:
    """scikit-learn calls a lone measure `score`, whatever it is."""
    given = plan.names.get("measure")
    renames = {"test_score": given, "train_score": given and f"train_{given}"}
    return renames.get(header.lower()) or header


# The candidates of a search


def _searches(plan: ReadingPlan) -> list[Labels]:
    """What tells several searches in one table apart: the columns that a person added."""
    own = (c for c in plan.table.columns if c.name and not is_unnamed(c.name))
    added = [c for c in own if not (_OF_SEARCH.fullmatch(c.name) or _SPLIT_SCORE.fullmatch(c.name))]
    return [constant("", plan.table.size), *(column.text() for column in added)]


def _last_round(plan: ReadingPlan) -> ReadingPlan:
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


def _each_candidate_once(plan: ReadingPlan) -> ReadingPlan:
    """A random search may draw a candidate again. Searches that were joined repeat them all."""
    if not (settings := plan.column("params")):
        return plan
    draw = occurrence([*_searches(plan), settings.text()])
    counts, first = np.bincount(draw.codes), plan.table.columns[0]
    is_joined = is_unnamed(first.name) and len(first.text().names) < plan.table.size
    if is_joined or counts[0] == counts[-1]:
        return plan
    return plan.skipping(draw.codes > 0, "further draws of a candidate")


def _candidates(plan: ReadingPlan) -> ReadingPlan:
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
    estimator = [Keys(plan).names("learner")] if has(plan, "learner") else []

    def spell(cells: Sequence[str]) -> str:
        pairs = zip(keys, cells[len(estimator) :], strict=True)
        text = ", ".join(f"{key}={value}" for key, value in pairs if value) or "defaults"
        return f"{cells[0]} ({text})" if estimator else text

    names = combine([*estimator, *values], spell)
    plan = plan.deriving("learner", names, [*plan.of("learner"), *settings])
    for key, labels in [*zip(keys, values, strict=True), *(("estimator", e) for e in estimator)]:
        plan = plan.deriving("learner tag", labels, called=key)
    return plan


def _setting(plan: ReadingPlan, column: Column, key: str) -> Labels:
    """`C=1` is one candidate though a gap made it a float, unless the search has both 1 and 1.0."""
    values = plan.table.names(column, clean=lambda cell: clean_case_label(" ".join(cell.split())))
    if not (settings := plan.column("params")):
        return values
    whole = re.compile(rf"\b{re.escape(key)}'?(?:: |=)(-?\d+(?:\.0)?)(?:[,}}]|$)")
    typed = {cell: match[1] for cell in settings.text().names if (match := whole.search(cell))}
    both = {f"{value}.0" for value in typed.values()} & set(typed.values())
    if not both:
        return values
    return combine(
        [values, settings.text()], lambda n: typed[n[1]] if typed.get(n[1]) in both else n[0]
    )


# Which fold each row of `cross_validate` is, since the format does not say


def _folds(
    plan: ReadingPlan, run: list[Labels], scores: list[Column]
) -> tuple[list[Column], Labels]:
    """By pandas' index if it was kept, else by row order, unless that is plainly not the folds'."""
    codes, _ = groups(run)
    runs = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    # An index that was made a column is older than the one that took its place.
    indexes = [column for column in reversed(plan.free()) if _is_index(column, runs)]
    index = sorted(indexes, key=lambda column: is_unnamed(column.name))[:1]
    places = index[0].floats(".")[0] if index else occurrence(run, first=0).codes.astype(float)
    runs = [rows[np.argsort(places[rows])] for rows in runs]
    restarts = bool(index) and _restarts(places, runs)
    if not restarts or any((np.diff(places[rows]) == 0).any() for rows in runs):
        _check_settings(plan, [column for column in plan.free() if column not in index], runs)
    # A lone run's index may have been made after sorting.
    if not restarts or len(runs) == 1:
        for column in scores:
            # Times may well grow with the fold, but not from the first row to the last.
            is_time = column.name.lower().endswith("time")
            _check_order(plan, column, [np.arange(len(codes))] if is_time else runs)
    if not restarts:
        dataset = Keys(plan.naming(dataset="one")).names("dataset")
        _check_whole(plan, dataset, places, runs)
        places = places.copy()
        for rows in runs:
            places[rows] = np.unique(places[rows], return_inverse=True)[1]
    return index, encode(f"{fold:.0f}" for fold in places.tolist())


def _is_index(column: Column, runs: list[Rows]) -> bool:
    is_named_so = is_unnamed(column.name) or re.fullmatch(r"index|level_\d+", column.name)
    if not (is_named_so and all(cell.strip().isdecimal() for cell in column.text().names)):
        return False
    codes = column.text().codes
    return any(np.ptp(codes[rows]) for rows in runs)  # `explode` gives a run's rows one number


def _restarts(index: Floats, runs: list[Rows]) -> bool:
    """An index that starts again for each run is the fold. One that runs on gives the order."""
    longest = max(map(len, runs))
    is_lone = len(runs) == 1 and (np.diff(index[runs[0]]) == 1).any()
    repeats = is_lone or len(np.unique(index)) < len(index)
    return repeats and all(index[rows[0]] < longest for rows in runs)


def _check_settings(plan: ReadingPlan, spare: list[Column], runs: list[Rows]) -> None:
    """A setting holds for several rows at a time, unlike a timestamp."""
    for column in spare:
        values = column.text().codes
        counts = (Counter(values[rows].tolist()).values() for rows in runs)
        if not is_size(column.name) and any(len(each) > 1 and min(each) > 1 for each in counts):
            title = plan.table.title(column)
            raise _doubt(
                plan,
                f"one learner's rows on one dataset have several values in the column {title}",
                "It may be a setting, the dataset or a repeat",
                [
                    {ROLE_OPTIONS[role]: [*map(plan.header, [*plan.of(role), column])]}
                    for role in (_SETTING_ROLES if plan.of("dataset") else _SETTING_ROLES[::-1])
                ]
                + [{"case_column": [plan.header(column)], "case_by_order": True}],
            )


def _check_whole(plan: ReadingPlan, dataset: Labels, places: Floats, runs: list[Rows]) -> None:
    """After a dropped row, every later fold of that run would meet the wrong one."""
    datasets = dataset.codes
    sizes = {(datasets[rows[0]], len(rows)) for rows in runs}
    has_gap = any(len(set(np.diff(np.unique(places[rows])))) > 1 for rows in runs)
    if has_gap or len(sizes) > len(np.unique(datasets)):
        raise _doubt(
            plan,
            "some learner lacks rows that others have",
            "Keep the rows of failed folds, or add a column `fold` before dropping any",
        )


def _check_order(plan: ReadingPlan, column: Column, runs: list[Rows]) -> None:
    values, _ = column.floats(".")
    by_run = [values[rows] for rows in runs]
    rises = sum(np.count_nonzero(own[1:] > own[:-1]) for own in by_run)
    falls = sum(np.count_nonzero(own[1:] < own[:-1]) for own in by_run)
    if not (rises and falls) and rises + falls >= _STEPS_OF_A_SORT:
        raise _doubt(
            plan,
            f"the rows are sorted by {column.name!r}",
            "Add a column `fold` before sorting, or keep the rows in their first order",
        )
    varied = [own for own in by_run if len(set(own[np.isfinite(own)])) > 2]
    if column.name.lower().startswith("test_") and 2 * sum(map(_comes_again, varied)) > len(varied):
        raise _doubt(
            plan,
            f"the scores in {column.name!r} come again, as if the results were added twice",
            "Remove the repeats, or add a column `fold`",
        )


def _comes_again(scores: Floats) -> bool:
    periods = (n for n in range(3, len(scores) // 2 + 1) if len(scores) % n == 0)
    return any(np.array_equal(scores[n:], scores[:-n], equal_nan=True) for n in periods)


def _doubt(plan: ReadingPlan, cause: str, remedy: str, remedies: Sequence[Remedy] = ()) -> Doubt:
    return Doubt(
        f"{plan.table.name} does not number its folds, and {cause}. {remedy}.",
        remedies,
        "If each learner's rows are its folds, in order, pass --case-by-order.",
    )
