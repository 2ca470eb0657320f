"""Phrases that the tests' conclusions share."""

from collections.abc import Iterator, Sequence

import numpy as np

from resultsdb.analysis.head_to_head import HeadToHead
from resultsdb.names import counted, listed
from resultsdb.ranking.plan import Plan
from resultsdb.store.catalogue import Measure


def p_is(p_value: float) -> str:
    return f"p = {p_value:.3g}" if p_value else "p < 1e-300"


def ahead(measure: Measure, is_ahead: bool = True) -> str:
    words = ("better", "worse") if measure.direction else ("larger", "smaller")
    return words[not is_ahead]


def sign_note(pair: HeadToHead) -> str:
    words = dict.fromkeys(ahead(meeting.measure) for meeting in pair.meetings)
    return f"Effects are positive where {pair.a} is {' or '.join(words)}."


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
    tested = [meeting for meeting in pair.meetings if not meeting.is_missing.any()]
    unit = "case" if pair.across == "cases" else "dataset"
    if failures := sum(int(meeting.grid.failed.sum()) for meeting in tested):
        what = "failed score" if pair.across == "cases" else "failed or missing result"
        yield f"Counted as infinitely bad: {counted(failures, what)}. See --missing skip."
    lone = [np.not_equal(*np.isnan(meeting.values)).sum() for meeting in tested]
    if is_paired and any(lone):
        yield (
            f"Left out of the pairs: {counted(int(max(lone)), unit)} that only one learner has"
            + ("." if len(tested) == 1 else " (the most in any row).")
        )
    if untested := [m.dataset or m.measure.name for m in pair.meetings if m.is_missing.any()]:
        yield f"Not tested, as a learner has too few results: {listed(dict.fromkeys(untested), 4)}."
    if relative := [
        meeting.measure.name for meeting in tested if meeting.is_relative and is_paired
    ]:
        yield f"Differences in {listed(relative)} are relative: (a − b) / (|a| + |b|)."
    if pair.across == "datasets" and pair.has_cases:
        yield "Each dataset gives one value a learner. --across cases tests each dataset apart."
