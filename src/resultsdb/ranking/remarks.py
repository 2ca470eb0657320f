"""What a reader of a leaderboard must be told: the method, and whatever was left out."""

from collections.abc import Iterator, Sequence
from itertools import compress
from statistics import median_low

import numpy as np
import sqlalchemy as sa

from resultsdb.experiment.names import counted, listed
from resultsdb.ranking.cells import FAILURES_THAT_LOSE
from resultsdb.ranking.choice import FEWEST_TO_RANK, TestChoice, reasons_of, title_of
from resultsdb.ranking.leaderboard import Caution, LeaderboardRow
from resultsdb.ranking.plan import Cell, Plan, cases_to_compare, least_adjusted
from resultsdb.ranking.settings import Settings
from resultsdb.ranking.verdicts import CellVerdicts, is_untested
from resultsdb.stats.registry import PAIRED_T, SIGNED_RANK
from resultsdb.stats.settings import TestName
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store

CORRECTION_NAMES = {"holm": "Holm", "bonferroni": "Bonferroni", "bh": "Benjamini-Hochberg"}


def cautions(
    store: Store, plan: Plan, verdicts: Sequence[CellVerdicts], rows: Sequence[LeaderboardRow]
) -> list[Caution]:
    """To be said before the leaderboard, which may mislead without them."""
    return [
        *_erratic_leader(rows),
        *_nothing_testable(plan, verdicts),
        *_unmatched_cases(store, plan),
    ]


def _erratic_leader(rows: Sequence[LeaderboardRow]) -> Iterator[Caution]:
    mean_ranks = [row.mean_rank for row in rows if row.mean_rank is not None]
    n_ahead = sum(other < mean_ranks[0] for other in mean_ranks)
    if len(mean_ranks) > 2 and 2 * n_ahead >= len(mean_ranks):
        yield Caution(
            f"{rows[0].learner} has the fewest losses, but is only number {n_ahead + 1} of "
            f"{len(mean_ranks)} by mean rank. An erratic learner seldom loses a test.",
            "See its scores with `resultsdb table`.",
        )


def _unmatched_cases(store: Store, plan: Plan) -> Iterator[Caution]:
    cells = [cell for cell in plan.counted if cell.coverage.stray_cases and not cell.is_independent]
    if not cells:
        return
    names = np.array(list(plan.selection.learners.values()), object)
    strays = listed(dict.fromkeys(name for cell in cells for name in names[cell.coverage.is_stray]))
    datasets = counted(len({cell.key.dataset_id for cell in cells}), "dataset")
    examples = cells[0].coverage.stray_cases or ()
    stray, usual = (catalogue.name_of(store, tables.cases, case) for case in examples)
    if stray and usual:
        yield Caution(
            f"On {datasets}, no case of {strays} pairs with those of the others: they are "
            f"labelled like {stray!r}, not {usual!r}.",
            "Ingest the files with the same --case-column and --replace-runs or, if the cases are "
            "independent runs, say so with `resultsdb design --cases-are runs`.",
        )
    else:
        yield Caution(
            f"On {datasets}, the scores of {strays} do not pair with those of the others, as some "
            "learners have only a total.",
            "Ingest every learner's cases, or rank with --across datasets --missing skip.",
        )


def _nothing_testable(plan: Plan, verdicts: Sequence[CellVerdicts]) -> Iterator[Caution]:
    if is_untested(verdicts):
        best = max(verdicts, key=lambda cell: cell.most_differences)
        most, needed = best.most_differences, best.fewest_enough
        least = _least_p(plan, best.cell.choice.least_p(most, most), len(best.cell.present))
        has_few_folds = any(0 < cell.choice.n_folds < FEWEST_TO_RANK for cell in plan.counted)
        could_be_auto = plan.settings.named_test and has_few_folds
        yield Caution(
            f"No test could have been significant: that takes {needed} {plan.across} on which two "
            f"learners differ, and no pair has more than {most}, so {least}. A tie here does not "
            "mean that two learners are equally good. The order is by mean rank, and is untested.",
            "On few folds, --test auto needs fewer." if could_be_auto else "",
        )


def notes(
    store: Store, plan: Plan, verdicts: Sequence[CellVerdicts], rows: Sequence[LeaderboardRow]
) -> list[str]:
    lines = [_method(plan), *_why_across_datasets(plan), *_overruled(plan)]
    lines += [*_assumed_resamples(plan), *_failures(plan)]
    too_few = sum(int(cell.counts[3].sum()) for cell in verdicts)
    if too_few and not is_untested(verdicts):
        share = too_few / sum(int(cell.counts[:3].sum()) for cell in verdicts)
        percent = f"{share:.1%}" if share >= 0.001 else "Under 0.1%"
        lines.append(
            f"{percent} of verdicts are ties with too few differing {plan.across} to test."
        )
    lines += _absent_predictions(store, plan)
    return [*lines, *_left_out(plan, rows), *_zero_actuals(store, plan)]


def _method(plan: Plan) -> str:
    settings = plan.settings
    measures = dict.fromkeys(cell.measure.name for cell in plan.counted)
    choices = {
        f"{CORRECTION_NAMES.get(settings.correction)} correction": settings.correction != "none",
        f"zeros: {settings.zeros}": settings.zeros != "drop",
        "decided by ranks": settings.decide_by == "ranks",
        f"effects under {settings.min_effect:g} are ties": settings.min_effect > 0,
        f"each learner against {settings.baseline} only": settings.baseline is not None,
        "missing and failed results skipped": settings.missing == "skip",
    }
    tests = tests_used(plan.cells, settings)
    return (
        f"Share of losses across {plan.across} "
        f"({', '.join([f'alpha {settings.alpha:g}', *filter(choices.get, choices)])}), on "
        f"{counted(plan.n_datasets, 'dataset')} by {listed(measures, most=8)}: {tests}."
    )


def tests_used(cells: Sequence[Cell], settings: Settings) -> str:
    """The tests and why they were chosen: `Wilcoxon signed-rank tests, as the cases are 10 folds`.

    Every command and report words its tests by this.
    """
    phrases = []
    if choices := list(dict.fromkeys(cell.choice for cell in cells if cell.key)):
        phrases += _tests_of_cases(choices, settings)
    if across := [cell for cell in cells if not cell.key]:
        record = across[0].choice.record
        # Datasets do not overlap, which leaves the corrected t-test nothing to correct.
        title = PAIRED_T.title if record.tests_the_mean else record.title
        phrase = f"{title} tests of the datasets' scores"
        scaled = [cell.measure.name for cell in across if cell.rules.test.relative]
        if scaled and record.is_paired:
            phrase += f", on relative differences of {listed(scaled, most=4)}"
        phrases.append(phrase)
    return "; ".join(phrases)


def _tests_of_cases(choices: Sequence[TestChoice], settings: Settings) -> list[str]:
    if settings.named_test:
        return [f"{choices[0].title} tests, as asked"]
    tests: dict[str, set[TestName]] = {}
    for choice in choices:
        tests.setdefault(choice.reason, set()).update(choice.used or [choice.test])
    reasons: dict[str, list[TestChoice]] = {}
    for choice in choices:
        reasons.setdefault(title_of(tests[choice.reason]), []).append(choice)
    phrases = []
    for title, why in reasons.items():
        since = " where" if len(reasons) > 1 else ", as"
        if all(choice.kind == "runs" for choice in why):
            since = f", which hold for these data only, {since.strip(', ')}"
        phrases.append(f"{title} tests{since} the cases are {reasons_of(why)}")
    return phrases


def _why_across_datasets(plan: Plan) -> Iterator[str]:
    if plan.across == "cases" or plan.settings.across:
        return
    n_learners = len(plan.selection.learners)
    counts = [cases_to_compare(cell, plan.settings, n_learners) for cell in plan.counted]
    n_cases, needed = median_low([(n, least) for n, least in counts if n < least])
    cell = plan.counted[counts.index((n_cases, needed))]
    if cell.coverage.n_rows.max() < 2:
        return
    cause = f"learners share only {counted(n_cases, 'case')} a dataset"
    if cell.is_independent:
        cause = f"a learner has only {counted(n_cases, 'run')} a dataset"
    # Other tests could be significant with fewer, but would rest on too little.
    if cell.choice.record is SIGNED_RANK and not cell.choice.paired_from:
        cause += f", so {_least_p(plan, cell.choice.least_p(n_cases, n_cases), n_learners)}"
    yield (
        f"Across datasets, because {cause}; a verdict on each needs {needed}. "
        "--across cases overrides this."
    )


def _least_p(plan: Plan, least: float, n_learners: int) -> str:
    adjusted = least_adjusted(least, plan.settings, n_learners)
    return f"the least {'p' if adjusted == least else 'adjusted p'} is {adjusted:.3g}"


def _overruled(plan: Plan) -> Iterator[str]:
    """What to know of a test that was asked for by name."""
    named = plan.settings.named_test
    if plan.across == "datasets" or not named:
        return
    if named.allows_for_overlap:
        ratios = sorted({cell.choice.test_train_ratio for cell in plan.cells})
        if plan.settings.test_train_ratio is None:
            yield (
                f"Test sets are taken to be {listed((f'{r:.3g}' for r in ratios), most=4)} times "
                "the size of training sets. --test-train-ratio changes that."
            )
    elif overlapping := [cell.choice for cell in plan.cells if cell.choice.overstates]:
        yield (
            f"The cases are {reasons_of(overlapping)}, on which {named.title} tests overstate "
            "significance. --test auto allows for that."
        )


def _assumed_resamples(plan: Plan) -> Iterator[str]:
    if any(cell.choice.is_assumed and cell.choice.record.allows_for_overlap for cell in plan.cells):
        yield (
            "Resamples are taken to be random splits that test on a fifth of the data. If not, "
            "pass --test-train-ratio or --cases-are runs to `resultsdb design`."
        )


def _failures(plan: Plan) -> Iterator[str]:
    if plan.across == "datasets" and plan.settings.missing != "skip":
        is_failing = plan.present & [cell.fails_too_often for cell in plan.counted]
        if names := list(compress(plan.selection.learners.values(), is_failing.sum(axis=0))):
            yield (
                f"Tested as last on a dataset, for failing {FAILURES_THAT_LOSE:.0%} of its cases "
                f"or more: {listed(names, most=4)}."
            )
    n_absent = int(
        plan.cases_of_each(lambda coverage: coverage.n_absent * coverage.has_value).sum()
    )
    if n_absent and plan.settings.missing != "skip":
        yield (
            f"Counted as failed: {counted(n_absent, 'case')} that a learner left out and others "
            "have. --missing skip compares only what is shared."
        )


def _absent_predictions(store: Store, plan: Plan) -> Iterator[str]:
    """Those within a split, which changed its scores and so are no absent case."""
    amended, runs, learners = tables.amended_scores, tables.runs, plan.selection.learners
    query = sa.select(runs.c.learner_id).where(
        runs.c.id.in_(sa.select(amended.c.run_id)),
        store.one_of(runs.c.dataset_id, plan.selection.datasets),
    )
    amended_ids = set(store.execute(query).scalars())
    if names := [name for learner_id, name in learners.items() if learner_id in amended_ids]:
        yield f"Counted as failed: predictions left out by {listed(names, most=4)}."


def _left_out(plan: Plan, rows: Sequence[LeaderboardRow]) -> Iterator[str]:
    settings, selection = plan.settings, plan.selection
    if plan.left_out:
        datasets = dict.fromkeys(selection.datasets[key.dataset_id] for key in plan.left_out)
        cause = {
            "lose": "under half of the learners have results, or all failed",
            "skip": "every score failed",
            "common": "some learner is missing",
        }[settings.missing]
        if settings.case_tag:
            cause = f"the scores are not by instance, or {cause}"
        yield (
            f"Left out: {counted(len(plan.left_out), 'cell')} (dataset × measure) where {cause}, "
            f"in {listed(datasets, most=4)}."
        )
    if repeating := dict.fromkeys(cell.measure.name for cell in plan.repeating):
        yield (
            "Ranked only with --measure where every run predicts the same instances, as they "
            f"cannot be paired on those: {listed(repeating, most=4)}."
        )
    unranked = [row.learner for row in rows if row.rank is None]
    if unranked:
        cause = "in over half of the cells" if settings.missing == "lose" else "to compare"
        yield f"Unranked, for want of results {cause}: {listed(unranked)}."
    if settings.missing == "lose" and any(row.missing and row.rank for row in rows):
        yield "A learner loses where it is missing. --missing skip or common changes that."
    passed_over = selection.measures_passed_over
    yield from selection.note_on_directions("ranked")
    if others := [m.name for m in passed_over if m.kind != "quality" or m.direction]:
        yield f"Ranked only with --measure: {listed(others, most=4)}."


def _zero_actuals(store: Store, plan: Plan) -> Iterator[str]:
    ratios = [m for m in plan.selection.measures if m.from_predictions and not m.has_units]
    if ratios:
        datasets = tables.datasets
        query = sa.select(sa.func.sum(datasets.c.zero_actuals))
        query = query.where(store.one_of(datasets.c.id, plan.selection.datasets))
        if n_cases := store.execute(query).scalar():
            yield f"Left out of the ratio measures: {counted(n_cases, 'case')} whose actual is 0."
