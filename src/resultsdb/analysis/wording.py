"""Phrases that the tests' conclusions share."""

from collections.abc import Iterable, Iterator, Sequence

from resultsdb.experiment.names import listed
from resultsdb.ranking.plan import Plan
from resultsdb.store.catalogue import Measure


def p_is(p_value: float) -> str:
    return f"p = {p_value:.3g}" if p_value else "p < 1e-300"


def ahead(measure: Measure, is_ahead: bool = True) -> str:
    if measure.direction:
        return "better" if is_ahead else "worse"
    return "larger" if is_ahead else "smaller"


def overlap_warnings(places: Iterable[str], test: str, instead: str) -> Iterator[str]:
    """For a test that was asked for by name, where the design does not support its verdict."""
    if places := list(dict.fromkeys(places)):
        yield (
            f"No conclusion is drawn on {listed(places, most=4)}, where the cases are overlapping "
            f"resamples or share a training seed. {test} takes them as independent, and so "
            f"overstates the evidence. {instead}"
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
