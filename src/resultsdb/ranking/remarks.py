"""What a reader of a leaderboard must be told: the method, and whatever was left out."""

from collections.abc import Iterator, Sequence
from statistics import median_low

import numpy as np
import sqlalchemy as sa

from resultsdb.measures import how_to_set_direction
from resultsdb.names import counted, listed
from resultsdb.ranking.leaderboard import LeaderboardRow
from resultsdb.ranking.plan import Plan, enough_for, family_size
from resultsdb.ranking.verdicts import CellVerdicts
from resultsdb.stats.pairs import least_p_value
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store

TEST_NAMES = {
    "signed-rank": "Wilcoxon signed-rank",
    "rank-sum": "Wilcoxon rank-sum",
    "corrected-t": "corrected resampled t",
}
CORRECTION_NAMES = {"holm": "Holm", "bonferroni": "Bonferroni", "bh": "Benjamini-Hochberg"}


def warnings(store: Store, plan: Plan, verdicts: Sequence[CellVerdicts]) -> list[str]:
    """To be said before the leaderboard, which may mislead without them."""
    return [
        *_nothing_testable(plan, verdicts),
        *_unmatched_cases(store, plan),
        *_shifted_cases(store, plan),
    ]


def _unmatched_cases(store: Store, plan: Plan) -> Iterator[str]:
    cells = [cell.coverage for cell in plan.counted if cell.coverage.stray_cases]
    if cells and plan.across == "cases":
        names = np.array(list(plan.selection.learners.values()), object)
        strays = dict.fromkeys(name for cell in cells for name in names[cell.is_stray])
        ids = cells[0].stray_cases or ()
        own, usual = (catalogue.name_of(store, tables.cases, case) for case in ids)
        yield (
            f"In {counted(len(cells), 'cell')}, no case of {listed(strays)} pairs with those of "
            f"the others: they are labelled like {own!r}, not {usual!r}. Ingest the files with "
            "the same --case-column and --replace-runs, or pass --across datasets."
        )


def _shifted_cases(store: Store, plan: Plan) -> Iterator[str]:
    """Folds counted from 0 for some learners and from 1 for others pair off by one."""
    cells = {cell.coverage.rival_cases: cell.coverage for cell in plan.counted}
    for rivals, coverage in cells.items() if plan.across == "cases" else ():
        labels = {catalogue.name_of(store, tables.cases, case) for case in rivals or ()}
        for k in (coverage.n_usual, coverage.n_usual + 1):
            if labels == {"0", str(k)}:
                yield (
                    f"Some learners have the cases 0 to {k - 1} and others 1 to {k}. If these are "
                    "the same folds, they are paired wrongly: number them alike, and ingest them "
                    "again with --replace-runs."
                )
                return


def _nothing_testable(plan: Plan, verdicts: Sequence[CellVerdicts]) -> list[str]:
    if any(cell.most_differences >= cell.enough_cases for cell in verdicts):
        return []
    best = max(verdicts, key=lambda cell: cell.most_differences)
    least = _least_p(plan, best.most_differences, len(best.cell.present))
    has_folds = max(cell.coverage.n_usual for cell in plan.counted) > 2
    is_rank_test = plan.settings.test != "corrected-t"
    return [
        f"No test could have been significant: that takes {best.enough_cases} {plan.across} on "
        f"which two learners differ, and no pair has more than {best.most_differences}, so "
        f"{least}. A tie here does not mean that two learners are equally good."
        + " On folds, --test corrected-t needs fewer."
        * (has_folds and is_rank_test)
    ]


def notes(
    store: Store, plan: Plan, verdicts: Sequence[CellVerdicts], places: Sequence[LeaderboardRow]
) -> list[str]:
    lines = [_method(plan), *_why_across_datasets(plan), *_cross_validation(plan)]
    too_few = sum(int(cell.counts[3].sum()) for cell in verdicts)
    if too_few and not _nothing_testable(plan, verdicts):
        share = too_few / sum(int(cell.counts[:3].sum()) for cell in verdicts)
        percent = f"{share:.1%}" if share >= 0.001 else "Under 0.1%"
        lines.append(
            f"{percent} of verdicts are ties with too few differing {plan.across} to test."
        )
    return [*lines, *_left_out(plan, places), *_zero_actuals(store, plan)]


def _method(plan: Plan) -> str:
    settings = plan.settings
    measures = list(dict.fromkeys(cell.measure.name for cell in plan.counted))
    n_datasets = len({cell.key.dataset_id for cell in plan.counted})
    choices = {
        f"{CORRECTION_NAMES.get(settings.correction)} correction": settings.correction != "none",
        f"zeros: {settings.zeros}": settings.zeros != "drop",
        "decided by ranks": settings.decide_by == "ranks",
        f"effects under {settings.min_effect:g} are ties": settings.min_effect > 0,
        f"each learner against {settings.baseline} only": settings.baseline is not None,
        "missing and failed results skipped": settings.missing == "skip",
    }
    name = TEST_NAMES[settings.test]
    if settings.test == "corrected-t" and plan.across == "datasets":
        name = "paired t"
    return (
        f"Share of losses in {name} tests across {plan.across} "
        f"({', '.join([f'alpha {settings.alpha:g}', *filter(choices.get, choices)])}), "
        f"on {counted(n_datasets, 'dataset')} by {listed(measures, most=8)}."
    )


def _why_across_datasets(plan: Plan) -> Iterator[str]:
    if plan.across == "datasets" and plan.settings.across is None:
        n_learners = len(plan.selection.learners)
        usual = median_low(cell.coverage.n_usual for cell in plan.counted)
        if usual != 1:
            yield (
                f"Across datasets, because learners share {counted(usual, 'case')} a dataset, so "
                f"{_least_p(plan, usual, n_learners)}; a test needs "
                f"{enough_for(plan.settings, n_learners)}. --across cases overrides this."
            )


def _least_p(plan: Plan, n_cases: int, n_learners: int) -> str:
    least = least_p_value(plan.settings.pair_test(), n_cases)
    if plan.settings.correction in ("holm", "bonferroni"):
        adjusted = min(1.0, least * max(family_size(plan.settings, n_learners), 1))
        return f"the least adjusted p is {adjusted:.3g}"
    return f"the least p is {least:.3g}"


def _cross_validation(plan: Plan) -> Iterator[str]:
    if plan.across == "datasets":
        return
    if plan.settings.test != "corrected-t":
        if any(cell.is_repeated for cell in plan.counted):
            yield (
                "The folds of repeated cross-validation overlap, which overstates significance. "
                "--test corrected-t allows for that."
            )
    elif plan.settings.test_train_ratio is None:
        folds = listed(map(str, sorted({cell.n_folds for cell in plan.counted})))
        yield (
            f"Cases are taken as the folds of cross-validation with k = {folds}. "
            "For other resampling, pass --test-train-ratio."
        )


def _left_out(plan: Plan, places: Sequence[LeaderboardRow]) -> Iterator[str]:
    settings, selection = plan.settings, plan.selection
    if plan.left_out:
        datasets = dict.fromkeys(selection.datasets[c.key.dataset_id] for c in plan.left_out)
        cause = {
            "lose": "under half of the learners have results, or all failed",
            "skip": "every score failed",
            "common": "some learner is missing",
        }[settings.missing]
        yield (
            f"Left out: {counted(len(plan.left_out), 'cell')} (dataset × measure) where {cause}, "
            f"in {listed(datasets, most=4)}."
        )
    unranked = [place.learner for place in places if place.rank is None]
    if unranked:
        cause = "in over half of the cells" if settings.missing == "lose" else "to compare"
        yield f"Unranked, for want of results {cause}: {listed(unranked)}."
    if settings.missing == "lose" and any(place.missing and place.rank for place in places):
        yield "A learner loses where it is missing. --missing skip or common changes that."
    undirected = [m.name for m in selection.measures_passed_over if m.kind == "quality"]
    if undirected:
        yield (
            f"Not ranked, as no direction is known: {listed(undirected, most=4)}. "
            f"Set one with {how_to_set_direction(undirected[0])}."
        )
    others = [m.name for m in selection.measures_passed_over if m.kind != "quality"]
    if others:
        yield f"Ranked only with --measure: {listed(others, most=4)}."


def _zero_actuals(store: Store, plan: Plan) -> Iterator[str]:
    ratios = [m for m in plan.selection.measures if m.from_predictions and not m.has_units]
    if ratios:
        datasets = tables.datasets
        query = sa.select(sa.func.sum(datasets.c.zero_actuals))
        query = query.where(store.one_of(datasets.c.id, plan.selection.datasets))
        if n_cases := store.execute(query).scalar():
            yield f"Left out of the ratio measures: {counted(n_cases, 'case')} whose actual is 0."
