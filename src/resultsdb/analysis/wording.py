"""Phrases that the tests' conclusions share."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from resultsdb.analysis.head_to_head import HeadToHead, Pairing
from resultsdb.names import counted, listed
from resultsdb.ranking.plan import Plan
from resultsdb.store.catalogue import Measure

OUTCOMES = {1: "win", 0: "tie", -1: "loss"}


def p_is(p_value: float) -> str:
    return f"p = {p_value:.3g}" if p_value else "p < 1e-300"


def ahead(measure: Measure, is_ahead: bool = True) -> str:
    words = ("better", "worse") if measure.direction else ("larger", "smaller")
    return words[not is_ahead]


def sign_note(pair: HeadToHead) -> str:
    words = dict.fromkeys(ahead(pairing.measure) for pairing in pair.pairings)
    return f"Effects are positive where {pair.a} is {' or '.join(words)}."


def tests_used(found: Sequence[Pairing]) -> str:
    """A sentence that names each test, and what the cases are that it was used on."""
    reasons: dict[str, dict[str, None]] = {}
    for each in found:
        if not each.is_missing.any():
            title = each.test.title if each.dataset else each.test.title_across_datasets
            reasons.setdefault(title, {})[each.cell.choice.reason] = None
    tests = (
        f"{title}, as the cases are {' or '.join(why)}"
        if found[0].dataset
        else f"{title} across datasets"
        for title, why in reasons.items()
    )
    return f"Test{'s' * (len(reasons) > 1)}: {'; '.join(tests)}." if reasons else ""


def overlap_warnings(places: Iterable[str], test: str, instead: str) -> Iterator[str]:
    """For a test that was asked for by name, where the design does not support its verdict."""
    if places := list(dict.fromkeys(places)):
        yield (
            f"No conclusion is drawn on {listed(places, most=4)}, where the cases are overlapping "
            f"resamples. {test} takes them as independent, and so overstates the evidence. "
            f"{instead}"
        )


def per_case_notes(measures: Sequence[Measure]) -> Iterator[str]:
    """For tests of means, which cannot follow a measure's own statistic."""
    if others := list(dict.fromkeys(m.name for m in measures if m.statistic != "mean")):
        yield f"For {listed(others)}, this is about the mean of the per-case values behind it."


def left_out(plan: Plan) -> Iterator[str]:
    names = plan.selection.learners.values()
    if unranked := [name for name, kept in zip(names, plan.is_ranked, strict=True) if not kept]:
        yield f"Left out, for want of results: {listed(unranked)}."
    if plan.left_out:
        datasets = [plan.selection.datasets[key.dataset_id] for key in plan.left_out]
        yield f"Left out, as too few learners have results: {listed(datasets, most=4)}."


def coverage_notes(pair: HeadToHead, is_paired: bool = True) -> Iterator[str]:
    """What the two learners lack, and what was done about it."""
    tested = pair.tested
    unit = "case" if pair.across == "cases" else "dataset"
    if failures := sum(int(pairing.grid.failed.sum()) for pairing in tested):
        what = "failed or absent score" if pair.across == "cases" else "failed or missing result"
        yield f"Counted as infinitely bad: {counted(failures, what)}. See --missing skip."
    lone = [np.not_equal(*np.isnan(pairing.values)).sum() for pairing in tested]
    if is_paired and any(lone):
        yield (
            f"Left out of the pairs: {counted(int(max(lone)), unit)} that only one learner has"
            + ("." if len(tested) == 1 else " (the most in any row).")
        )
    if untested := [m.dataset or m.measure.name for m in pair.pairings if m.is_missing.any()]:
        yield f"Not tested, as a learner has too few results: {listed(dict.fromkeys(untested), 4)}."
    if relative := [
        pairing.measure.name for pairing in tested if pairing.is_relative and is_paired
    ]:
        yield f"Differences in {listed(relative)} are relative: (a − b) / (|a| + |b|)."
    if pair.across == "cases":
        reasons = dict.fromkeys(each.cell.choice.reason for each in tested)
        yield from [f"The cases are {'; '.join(reasons)}."] * bool(reasons)
    elif pair.has_cases:
        yield "Each dataset gives one value a learner. --across cases tests each dataset apart."
