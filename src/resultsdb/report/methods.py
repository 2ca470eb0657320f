"""The methods paragraph of a paper, from the settings that a ranking really used."""

from collections.abc import Iterator

from resultsdb import __version__
from resultsdb.analysis.matrices import counted_measures, ranked_rows
from resultsdb.names import counted, listed
from resultsdb.ranking.plan import Plan
from resultsdb.ranking.remarks import CORRECTION_NAMES
from resultsdb.ranking.verdicts import Ranking
from resultsdb.stats.registry import SIGNED_RANK

_ZEROS = {
    "drop": "Zero differences were dropped.",
    "pratt": "Zero differences were ranked and then dropped (Pratt's method).",
    "split": "The ranks of zero differences were split between the two sides.",
}
_MISSING = {
    "lose": "A failed score counted as infinitely bad, and so did a missing result.",
    "skip": "Failed scores and missing results were ignored.",
    "common": "A failed score counted as infinitely bad, and a dataset was used for a measure "
    "only if no learner was missing there.",
}


def methods(ranking: Ranking) -> str:
    plan = ranking.plan
    sentences = [_scope(ranking), *_test(plan), *_verdict(plan), *_gaps(ranking)]
    sentences += [
        "Learners were ranked by their losses as a percentage of their verdicts.",
        *ranking.leaderboard.warnings,
        f"The analysis was made with resultsdb {__version__}.",
    ]
    return " ".join(sentences)


def _scope(ranking: Ranking) -> str:
    plan, measures = ranking.plan, counted_measures(ranking)
    n_learners, n_others = len(ranked_rows(ranking)[0]), len(plan.selection.other_learner_ids)
    among = f" (selected from {len(plan.selection.learners) + n_others:,})" * bool(n_others)
    n_datasets = len({cell.key.dataset_id for cell in plan.counted})
    directions = [
        f"{listed(names, most=len(names))} ({direction} is better)"
        for direction in ("higher", "lower")
        if (names := [measure.name for measure in measures if measure.direction == direction])
    ]
    return (
        f"We compared {n_learners:,} learners{among} on {counted(n_datasets, 'dataset')} "
        f"by {' and by '.join(directions)}."
    )


def _test(plan: Plan) -> Iterator[str]:
    settings = plan.settings
    name = " or ".join(dict.fromkeys(cell.choice.title for cell in plan.cells))
    who = "each pair of learners was compared"
    if plan.baseline_row is not None:
        baseline = list(plan.selection.learners.values())[plan.baseline_row]
        who = f"each learner was compared with the baseline, {baseline},"
    if plan.across == "cases":
        sizes = sorted({cell.coverage.n_usual for cell in plan.counted})
        cases = f"{sizes[0]:,} to " * (len(sizes) > 1) + counted(sizes[-1], "case")
        where, over = "For each dataset and measure", f"over that dataset's cases ({cases})"
    else:
        name = plan.cells[0].choice.record.title_across_datasets
        where, over = "For each measure", "across the datasets, with one value for each,"
    yield f"{where}, {who} by a two-sided {name} test {over} at alpha = {settings.alpha:g}."
    if settings.correction == "none":
        yield "P-values were not corrected for multiple comparisons."
    else:
        family = "dataset and measure" if plan.across == "cases" else "measure"
        correction = CORRECTION_NAMES[settings.correction]
        yield f"P-values were adjusted by the {correction} method within each {family}."
    yield from _details(plan)
    if settings.tolerance:
        tolerance = f"{settings.tolerance:g}".replace("e-0", "e-")
        yield f"Values within a relative {tolerance} of each other counted as equal."


def _details(plan: Plan) -> Iterator[str]:
    settings = plan.settings
    if any(cell.choice.record is SIGNED_RANK for cell in plan.cells):
        yield _ZEROS[settings.zeros]
        yield (
            "P-values were exact, given the ties, for up to 50 differences, and came from the "
            "normal approximation above that."
        )
    if plan.across == "datasets":
        scaled = list(dict.fromkeys(c.measure.name for c in plan.counted if c.measure.has_units))
        if scaled and plan.cells[0].choice.record.is_paired:
            yield f"Differences in {listed(scaled)} were divided by the sum of the two magnitudes."
    elif corrected := [c.choice for c in plan.cells if c.choice.record.allows_for_overlap]:
        ratios = sorted({choice.test_train_ratio for choice in corrected})
        yield f"The ratio of test to training size was {listed(f'{r:.3g}' for r in ratios)}."
    elif any(cell.choice.kind == "resamples" for cell in plan.cells):
        yield "The folds of repeated cross-validation overlap, which overstates significance."


def _verdict(plan: Plan) -> Iterator[str]:
    settings = plan.settings
    statistics = dict.fromkeys(cell.measure.statistic for cell in plan.counted)
    decider = f"the better {' or '.join(statistics)}".replace("pred25", "share within 25%")
    if plan.across == "datasets" or settings.decide_by == "ranks":
        decider = "the test in its favour"
    yield (
        f"A significant result was a win for the learner with {decider} and a loss for the "
        "other, and any other result was a tie."
    )
    if settings.min_effect:
        yield (
            f"A result with a rank-biserial effect size under {settings.min_effect:g} was a tie "
            "even if significant."
        )


def _gaps(ranking: Ranking) -> Iterator[str]:
    plan = ranking.plan
    has_failures = any(cell.coverage.has_failure.any() for cell in plan.counted)
    if plan.settings.missing != "lose" or has_failures or plan.is_missing.any():
        yield _MISSING[plan.settings.missing]
    if any(cell.measure.from_predictions and not cell.measure.has_units for cell in plan.counted):
        yield "Any case whose actual value is 0 was left out of the ratio measures."
    if plan.left_out:
        pairs = counted(len(plan.left_out), "combination")
        yield f"We left out {pairs} of dataset and measure for want of results."
    if unranked := [place.learner for place in ranking.leaderboard.rows if not place.rank]:
        yield f"There were too few results to rank {listed(unranked)}."
