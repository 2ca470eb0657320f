"""A report's words: findings and methods that can be pasted into a paper, and a key.

They speak to a reader who has no database, so they name no command and no option.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import compress

import numpy as np

from resultsdb import __version__
from resultsdb.analysis.overall_scores import MeasureScores
from resultsdb.errors import ResultsError
from resultsdb.experiment.names import counted, listed
from resultsdb.ranking.choice import title_of
from resultsdb.ranking.leaderboard import LeaderboardRow
from resultsdb.ranking.plan import Cell, Plan
from resultsdb.ranking.remarks import CORRECTION_NAMES
from resultsdb.report.findings import (
    MOST_FOR_POST_HOC,
    Findings,
    number,
    p_value,
    spell_counts,
    spell_estimate,
)
from resultsdb.stats.intervals import FEWEST_TO_RESAMPLE
from resultsdb.stats.registry import SIGNED_RANK
from resultsdb.tabular.grouping import Flags, Floats

_MOST_SCORES_TOLD = 3
_MOST_NAMED = 5
_ZEROS = {
    "drop": "Zero differences were dropped.",
    "pratt": "Zero differences were ranked and then dropped (Pratt's method).",
    "split": "The ranks of zero differences were split between the two sides.",
}
_MISSING = {
    "lose": "In the tests, a failed or absent case counted as infinitely bad, and so did a missing "
    "result. In a learner's score, they took the worst value of any learner.",
    "skip": "Failed cases and missing results were ignored.",
    "common": "A failed or absent case counted as infinitely bad, and a dataset was used for a "
    "measure only if no learner was missing there.",
}
_OF_PREDICTIONS = {
    "mar": "Mean absolute residual, |actual − predicted|",
    "mmre": "Mean of the absolute residual divided by the actual value",
    "mdmre": "Median of the absolute residual divided by the actual value",
    "pred25": "Share of predictions within 25% of the actual value",
    "mmer": "Mean of the absolute residual divided by the predicted value",
    "mbre": "Mean of the absolute residual divided by the smaller of actual and predicted",
    "mibre": "Mean of the absolute residual divided by the larger of actual and predicted",
}


def scope(findings: Findings) -> str:
    measures = listed((each.name for each in findings.measures), most=8)
    return f"{len(findings.learners):,} learners on {_datasets(findings)}, by {measures}"


def _datasets(findings: Findings) -> str:
    return counted(len(findings.datasets), "dataset")


# Findings


def conclusions(findings: Findings) -> list[str]:
    """Paragraphs: who leads and how well, how sure that is, what disagrees, what is left out."""
    paragraphs = [
        [*_leader(findings), *_leaders_scores(findings)],
        [*_runner_up(findings), *_sureness(findings), *_other_orders(findings)],
        [*_rivals(findings)],
        [*_gaps(findings)],
    ]
    return [" ".join(sentences) for sentences in paragraphs if sentences]


def _board(findings: Findings) -> list[LeaderboardRow]:
    return [row for row in findings.ranking.leaderboard.rows if row.rank]


def _record(row: LeaderboardRow) -> str:
    lost, won = (f"{count:,}" if count else "none" for count in (row.losses, row.wins))
    return f"{lost} of its {counted(row.possible or 0, 'comparison')} and won {won}"


def _is_all_ties(findings: Findings) -> bool:
    return not findings.counts[[0, 2]].any()


def _leader(findings: Findings) -> Iterator[str]:
    board = _board(findings)
    first, level = board[0], [row.learner for row in board if row.rank == 1]
    against = f"Against the baseline, {findings.baseline}, " if findings.baseline else ""
    if _is_all_ties(findings):
        yield f"{against}{'no' if against else 'No'} learner leads: every comparison was a tie."
    elif len(board) == 1:
        yield f"{against}{first.learner} lost {_record(first)}."
    elif len(level) > 1:
        yield f"{against}{listed(level)} share first place: each lost {_record(first)}."
    else:
        place = f"ranks first of {len(board):,} learners"
        yield f"{against}{first.learner} {place}: it lost {_record(first)}."


def _runner_up(findings: Findings) -> Iterator[str]:
    yield f"A comparison is {_comparison(findings)}."
    for row in [row for row in _board(findings) if row.rank != 1][:1]:
        if len(findings.learners) > 2:
            yield f"The next learner, {row.learner}, lost {_record(row)}."


def _comparison(findings: Findings) -> str:
    where = " on one dataset" * (len(findings.datasets) > 1)
    where = where if findings.ranking.plan.across == "cases" else " across all the datasets"
    opponent = "the baseline" if findings.baseline else "one other learner"
    by = ", by one measure" * (len(findings.measures) > 1)
    return f"a significance test against {opponent}{where}{by}"


def _every_score(findings: Findings) -> list[MeasureScores]:
    """Scores cannot be compared where missing results are skipped."""
    with suppress(ResultsError):
        return [findings.scores(measure) for measure in findings.measures]
    return []


def _leaders_scores(findings: Findings) -> Iterator[str]:
    board, every = _board(findings), _every_score(findings)
    leader = board[0].learner
    if not every:
        return
    every = every if len(every) <= _MOST_SCORES_TOLD else every[:2]
    told = [f"{x.title} is {spell_estimate(x, x.learners.index(leader))}" for x in every]
    for index, each in enumerate(every):
        n_datasets = len(findings.cells_of(each.measure))
        if n_datasets < min(FEWEST_TO_RESAMPLE, len(findings.datasets)):
            why = ", too few for an interval" * bool(np.isnan(each.low).all())
            told[index] += f" (on {counted(n_datasets, 'dataset')}{why})"
    is_alone = sum(row.rank == 1 for row in board) == 1 and not _is_all_ties(findings)
    yield f"{'Its' if is_alone else f'For {leader}, the'} {listed(told)}."
    found = findings.statistics(every[0].measure)
    own = found.values[:, found.learners.index(leader)]
    if (
        np.isnan(every[0].low).all()
        and 1 < len(own) == len(findings.datasets) < FEWEST_TO_RESAMPLE
        and np.isfinite(own).all()
    ):
        yield (
            f"Its {found.measure.name} runs from {number(own.min())} to {number(own.max())} over "
            f"the {len(own)} datasets, which are too few for a confidence interval."
        )


def _rivals(findings: Findings) -> Iterator[str]:
    """Who can be told from the leader, or from the baseline."""
    subject, *others = findings.learners
    subject = subject if findings.baseline is None else f"the baseline, {subject},"
    several = len(findings.measures) > 1
    if not findings.can_test_overall:
        if len(findings.datasets) > 1 and findings.ranking.plan.across == "cases":
            yield f"A test across only {_datasets(findings)} could not be significant."
            wins, _, losses = findings.pair_counts[:, 0, 1:]
            opening = "On the single datasets"
            yield from _told_apart(opening, subject, others, wins > 0, losses > 0, " at least once")
        return
    found = [findings.overall(each, 1, len(findings.learners)) for each in findings.measures]
    outcomes = np.array([each.outcomes[0, 1:] for each in found])
    beats, loses = outcomes.max(axis=0) > 0, outcomes.min(axis=0) < 0
    is_alike = ~beats & ~loses
    if not several and is_alike.sum() <= 3:
        tested = zip(others, is_alike, found[0].p_values[0, 1:], strict=True)
        others = [f"{name} ({p_value(p)})" if alike else name for name, alike, p in tested]
    opening = "Tested across the datasets" if len(findings.datasets) > 1 else "In these tests"
    yield from _told_apart(opening, subject, others, beats, loses, " by some measure" * several)
    if _tells_of_holm(findings) and not is_alike.all():
        yield from _after_holm(findings, is_alike)


def _tells_of_holm(findings: Findings) -> bool:
    return findings.adds_holm and len(findings.learners) <= MOST_FOR_POST_HOC


def _after_holm(findings: Findings, is_alike: Flags) -> Iterator[str]:
    size, others = len(findings.learners), findings.learners[1:]
    holm = np.array([findings.overall(x, size, size).holm[0, 1:] for x in findings.measures])
    still_differs = (holm < findings.question.settings.alpha).any(axis=0)
    lost, start = ~is_alike & ~still_differs, "After Holm's correction for testing every pair"
    if not still_differs.any() and not findings.can_test_corrected:
        yield f"{start}, no difference could be significant on so few datasets."
    elif not still_differs.any() and lost.sum() > 1:
        yield f"{start}, none of these differences is significant."
    elif lost.any():
        who = _some_of(others, lost)
        if is_alike.any():
            who = f"{who} either" if lost.sum() <= _MOST_NAMED else f"{lost.sum():,} more"
        yield f"{start}, it cannot be told from {who}."


def _told_apart(
    opening: str, subject: str, others: list[str], beats: Flags, loses: Flags, somewhere: str
) -> Iterator[str]:
    start, is_alike = f"{opening}, {subject}", ~beats & ~loses
    if is_alike.any():
        yield f"{start} cannot be told from {listed(compress(others, is_alike))}."
        start = "It"
    for side, who, opposite in [
        ("better", beats & ~loses, "worse"),
        ("worse", loses & ~beats, "better"),
    ]:
        if who.any():
            never = f", and never {opposite}" * bool(somewhere)
            yield f"{start} is significantly {side} than {_some_of(others, who)}{somewhere}{never}."
            start = "It"
    if (both := beats & loses).any():
        yield f"{start} is sometimes better and sometimes worse than {_some_of(others, both)}."


def _some_of(names: Sequence[str], who: Flags) -> str:
    count = int(who.sum())
    if count <= _MOST_NAMED and not (count > 2 and who.all()):
        return listed(compress(names, who))
    return f"all {count:,} others" if who.all() else f"{count:,} of the {len(names):,} others"


def _sureness(findings: Findings) -> Iterator[str]:
    with suppress(ResultsError):  # one learner against a baseline has no rank to move
        found, leader = findings.stability(), _board(findings)[0].learner
        at, rival = found.learners.index(leader), int(np.argmax(found.chance_first))
        basis = "mean rank" if findings.ranking.plan.across == "datasets" else "losses"
        if len(findings.datasets) == 1:
            basis = findings.measures[0].name if len(findings.measures) == 1 else "mean rank"
        other = f", and {found.learners[rival]} in {_share(found.chance_first[rival])}"
        if not _is_all_ties(findings):
            yield (
                f"When the {found.unit}s are resampled, {leader} comes first by {basis} in "
                f"{_share(found.chance_first[at])} of the draws{other * (rival != at)}."
            )


def _share(share: float) -> str:
    return "over 99%" if 0.995 <= share < 1 else "under 1%" if 0 < share < 0.005 else f"{share:.0%}"


def _other_orders(findings: Findings) -> Iterator[str]:
    board, shown = _board(findings), findings.on_board()
    names = findings.learners[shown]
    # Each order's values, whether more is better, and how to write one.
    orders: dict[str, tuple[Floats, bool, Callable[[float], str]]] = {
        "wins": (np.array([row.wins for row in board], float), True, "{:,.0f}".format),
        "mean rank": (np.array([row.mean_rank for row in board], float), False, "{:.2f}".format),
    }
    for each in _every_score(findings):
        by_name = dict(zip(each.learners, each.estimate, strict=True))
        orders[each.title] = np.array([by_name[x] for x in names]), each.higher_is_better, number
    ahead, agreeing = dict[str, list[str]](), []
    for title, (values, is_higher, write) in orders.items():
        merits = np.nan_to_num(values if is_higher else -values, nan=-np.inf)
        best = int(np.argmax(merits))
        own, leaders = write(values[best]), write(values[0])
        if best:
            margin = f"{own} against {leaders}" if own != leaders else "narrowly"
            ahead.setdefault(names[best], []).append(f"{title} ({margin})")
        elif (merits[1:] < merits[0]).all():
            agreeing.append(title)
    if len(names) < 2 or _is_all_ties(findings):
        return
    if ahead:
        if max(row.wins or 0 for row in board) > (board[0].wins or 0):
            yield "The ranking favours a learner that seldom loses over one that often wins."
        rivals = "; ".join(f"{name} by {_by(titles)}" for name, titles in ahead.items())
        yield f"Other ways of ranking put another learner ahead of {names[0]}: {rivals}."
    elif agreeing:
        yield f"{names[0]} also comes first by {_by(agreeing)}."


def _by(orders: list[str]) -> str:
    return listed(orders if len(orders) <= 4 else [*orders[:3], f"{len(orders) - 3} other scores"])


def _gaps(findings: Findings) -> Iterator[str]:
    plan, rows = findings.ranking.plan, findings.ranking.leaderboard.rows
    left_out = {plan.selection.datasets[key.dataset_id] for key in plan.left_out}
    if wholly := left_out - set(findings.datasets):
        yield f"We left out {counted(len(wholly), 'more dataset')} for want of results."
    n_datasets = len(findings.datasets)
    sizes = {each.name: len(findings.cells_of(each)) for each in findings.measures}
    if fewer := [f"{name} on {size:,}" for name, size in sizes.items() if size < n_datasets]:
        yield f"Of the {n_datasets:,} datasets, there were enough results for {listed(fewer)}."
    if unranked := [row.learner for row in rows if not row.rank]:
        yield f"There were too few results to rank {listed(unranked)}."
    if lacking := [row.learner for row in rows if row.rank and row.missing]:
        effect = "counted as defeats, and took the worst learner's value in the scores"
        effect = "were ignored" if findings.skips_gaps else effect
        yield f"Some results of {listed(lacking)} were missing. They {effect}."


def summaries(findings: Findings, n_learners: int) -> list[list[str]]:
    """Paragraphs about each of the first learners."""
    board, plan = {row.learner: row for row in _board(findings)}, findings.ranking.plan
    counts, every = findings.counts.sum(axis=(1, 2)), _every_score(findings)
    places = [{name: place for place, name in enumerate(each.learners)} for each in every]
    told = []
    for index, name in enumerate(findings.learners[:n_learners]):
        place = f"Rank {board[name].rank} of {len(board):,}" if name in board else "The baseline"
        scores = (
            f"{x.title} {spell_estimate(x, y[name])}" for x, y in zip(every, places, strict=True)
        )
        own = [f"{place}, with {spell_counts(counts[:, index])}."]
        own += [f"Scores: {'; '.join(scores)}."] * bool(every)
        if gaps := findings.where(plan.is_missing[:, findings.rows[index]]):
            effect = "ignored" if plan.settings.missing == "skip" else "counted against it untested"
            own.append(f"Missing, and so {effect}: {listed(gaps, most=12)}.")
        told.append(own)
    return told


def key(findings: Findings) -> dict[str, str]:
    """What the leaderboard's columns and the measures mean."""
    rows = findings.ranking.leaderboard.rows
    terms = {
        "Rank": "By the least Loss %, and then by the most wins.",
        "Loss %": "Losses as a share of the possible. Lower is better.",
        "Score": f"Mean {findings.measures[0].name}." * any(x.score is not None for x in rows),
        "Wins, ties, losses": f"Each is {_comparison(findings)}. A tie means that the test could "
        "not tell the two apart.",
        "Possible": "All of the learner's comparisons.",
        "Mean rank": "Its place on each dataset by score alone, averaged. Lower is better.",
        "Missing": "Datasets that it lacks, once for each measure." * any(x.missing for x in rows),
        "Failed": "Cases that failed or are absent." * any(row.failed for row in rows),
    }
    meanings: dict[str, list[str]] = {}
    for measure in findings.measures:
        meaning = _OF_PREDICTIONS.get(measure.name) if measure.from_predictions else None
        better = f"{measure.direction} is better.".capitalize()
        meanings.setdefault(f"{meaning}. {better}" if meaning else better, []).append(measure.name)
    terms |= {", ".join(names): meaning for meaning, names in meanings.items()}
    if any(each.title.startswith("win rate") for each in _every_score(findings)):
        terms["Win rate"] = "The share of (dataset, opponent) pairs on which it scores better."
    return {term: meaning for term, meaning in terms.items() if meaning}


def overall_key(findings: Findings, has_holm: bool) -> str:
    """How to read the verdict on two learners."""
    n_datasets = len(findings.datasets)
    parts = [f"The overall verdict is from {findings.overall_tests}."]
    if not findings.can_test_overall:
        parts.append("There is too little evidence for it to be significant.")
    mean = ", averaged over the datasets that both have" * (n_datasets > 1)
    parts.append(f"The difference is the first learner's score less the second's{mean}.")
    if any(each.has_units for each in findings.measures) and n_datasets > 1:
        parts.append("In a measure with units, the datasets with the largest values decide it.")
    if has_holm:
        parts.append("Holm's p allows for having tested every pair.")
    return " ".join(parts)


# Methods


def methods(findings: Findings, figures: Sequence[str]) -> list[str]:
    """Paragraphs, from the settings that the ranking really used and the figures it has."""
    plan = findings.ranking.plan
    ranking = [*_scope(findings), *_tests(plan), *_details(plan), *_verdicts(plan)]
    ranking += [*_missing_results(plan)]
    rest = [*_further_analyses(findings, figures), f"We used resultsdb {__version__}."]
    return [" ".join(ranking), " ".join(rest)]


def _scope(findings: Findings) -> Iterator[str]:
    selection = findings.ranking.plan.selection
    n_others = len(selection.other_learner_ids)
    among = f" (selected from {len(selection.learners) + n_others:,})" * bool(n_others)
    directions = [
        f"{listed(names, most=len(names))} ({direction} is better)"
        for direction in ("higher", "lower")
        if (names := [each.name for each in findings.measures if each.direction == direction])
    ]
    yield (
        f"We compared {len(findings.learners):,} learners{among} on {_datasets(findings)} "
        f"by {' and by '.join(directions)}."
    )


def _tests(plan: Plan) -> Iterator[str]:
    settings, who = plan.settings, "each pair of learners"
    if plan.baseline_row is not None:
        baseline = list(plan.selection.learners.values())[plan.baseline_row]
        who = f"each learner with the baseline, {baseline},"
    alpha = f"at a significance level of {settings.alpha:g}"
    if plan.across == "datasets":
        name = title_of([plan.cells[0].choice.test], cases_overlap=False)
        yield (
            f"{_for_each(plan)} compared {who} by a two-sided {name} test across the datasets, "
            f"with a learner's score on a dataset as one value, {alpha}."
        )
    else:
        yield f"{_for_each(plan)} compared {who} by a two-sided test {alpha}."
        designs: dict[tuple[str, str], list[Cell]] = {}
        sizes_in = _sizes(plan)
        for cell in plan.cells:
            designs.setdefault((cell.choice.title, _cases_of(cell)), []).append(cell)
        for (title, reason), cells in designs.items():
            n_datasets = len({x.dataset_id for x in cells})
            sizes = [size for cell in cells for size in sizes_in[cell.key]]
            where = "The" if len(designs) == 1 else f"On {counted(n_datasets, 'dataset')}, the"
            yield f"{where} cases were {reason} (n = {_span(sizes)}), and we used the {title} test."
    if settings.correction == "none":
        yield "P-values were not corrected for multiple comparisons."
    else:
        family = "dataset and measure" if plan.across == "cases" else "measure"
        correction = CORRECTION_NAMES[settings.correction]
        yield f"P-values were adjusted by the {correction} method within each {family}."


def _sizes(plan: Plan) -> dict[object, list[int]]:
    """The cases in each cell. Of independent runs, each learner has its own number."""
    return {
        cell.key: own.coverage.n_rows[cell.present].tolist()
        if own.is_independent
        else [cell.n_cases]
        for cell, own in zip(plan.cells, plan.counted, strict=True)
    }


def _for_each(plan: Plan) -> str:
    units = ["dataset"] * (plan.across == "cases" and plan.n_datasets > 1)
    units += ["measure"] * (len({cell.measure for cell in plan.cells}) > 1)
    return f"For each {listed(units)}, we" if units else "We"


def _cases_of(cell: Cell) -> str:
    """Labels cannot show that runs are independent: resamples of one dataset look the same."""
    if cell.choice.kind == "folds":
        return "the folds of cross-validation"
    return "treated as " * (cell.choice.kind == "runs") + cell.choice.reason


def _span(values: Sequence[float]) -> str:
    ends = (f"{x:,}" if isinstance(x, int) else f"{x:.3g}" for x in (min(values), max(values)))
    return " to ".join(dict.fromkeys(ends))


def _details(plan: Plan) -> Iterator[str]:
    settings, choices = plan.settings, [cell.choice for cell in plan.cells]
    for fewest in {each.paired_from for each in choices if len(each.used) > 1}:
        yield f"Runs were paired where two learners shared {fewest} or more, and not otherwise."
    ratios = [each.test_train_ratio for each in choices if each.record.allows_for_overlap]
    if ratios and plan.across == "cases":
        yield f"The correction took the ratio of test size to training size as {_span(ratios)}."
    if any(SIGNED_RANK.name in (each.used or [each.test]) for each in choices):
        yield _ZEROS[settings.zeros]
        yield (
            "Signed-rank p-values were exact for up to 50 differences or where all differences "
            "had one size, and otherwise came from the normal approximation."
        )
    if plan.across == "cases" and any(
        each.needs_correction and not each.record.allows_for_overlap for each in choices
    ):
        yield "This test does not allow for the overlap of resamples, and overstates significance."
    scaled = [cell.measure.name for cell in plan.cells if cell.rules.test.relative]
    if scaled and choices[0].record.is_paired:
        yield f"Differences in {listed(scaled)} were divided by the sum of the two magnitudes."
    if settings.tolerance:
        tolerance = f"{settings.tolerance:g}".replace("e-0", "e-")
        yield f"Values within a relative {tolerance} of each other counted as equal."


def _verdicts(plan: Plan) -> Iterator[str]:
    settings = plan.settings
    winner = "the learner with the better score"
    if plan.across == "datasets" or settings.decide_by == "ranks":
        winner = "the learner that the test favoured"
    yield (
        f"A significant result was a win for {winner} and a loss for the other, and any other "
        "result was a tie."
    )
    if settings.min_effect:
        yield (
            f"A result with a rank-biserial effect size under {settings.min_effect:g} was a tie "
            "even if significant."
        )
    yield "Learners were ranked by their losses as a share of their comparisons, and then by wins."


def _missing_results(plan: Plan) -> Iterator[str]:
    has_failures = any(cell.coverage.has_failure.any() for cell in plan.counted)
    if plan.settings.missing != "lose" or has_failures or plan.is_missing.any():
        yield _MISSING[plan.settings.missing]
    if plan.left_out and plan.settings.missing == "lose":
        yield "A dataset counted for a measure only if at least half of the learners had results."
    if not plan.is_ranked.all() and plan.settings.missing == "lose":
        yield "A learner that lacked more than half of the results was not ranked."
    if any(cell.measure.from_predictions and not cell.measure.has_units for cell in plan.counted):
        yield "Any case whose actual value is 0 was left out of the ratio measures."


def _further_analyses(findings: Findings, figures: Sequence[str]) -> Iterator[str]:
    every = _every_score(findings)
    sources: dict[str, list[str]] = {}
    for each in every:
        if not np.isnan(each.low).all():
            sources.setdefault(each.method, []).append(each.measure.name)
    if sources:
        named = (x + f" for {listed(y)}" * (len(y) < len(every)) for x, y in sources.items())
        yield f"The 95% intervals of the scores are from {listed(named, most=len(sources))}."
    if any(each.has_units for each in findings.measures) and every and len(findings.datasets) > 1:
        yield (
            "A measure with units was summed up by its win rate: the share of (dataset, opponent) "
            "pairs on which a learner scored better, with ties counting half."
        )
    if findings.can_test_overall and len(findings.datasets) > 1 and findings.verdicts.datasets:
        yield f"Overall verdicts on two learners are from {findings.overall_tests}."
    if _tells_of_holm(findings):
        by_measure = ", for each measure apart" * (len(findings.measures) > 1)
        yield f"Where Holm's correction is named, it was made over all pairs{by_measure}."
    with suppress(ResultsError):
        yield f"The stability of the ranks is from {findings.stability().method}"
    if "cd" in figures:
        found = findings.friedman(findings.measures[0])
        yield (
            f"The critical-difference diagram is from Friedman's test on {found.measure.name} "
            f"({p_value(found.omnibus.p_value)}), followed by Wilcoxon signed-rank tests of all "
            f"pairs with the {CORRECTION_NAMES[found.correction]} correction."
        )
