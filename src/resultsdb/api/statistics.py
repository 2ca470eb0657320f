"""The verbs `compare` and `stats`."""

from collections.abc import Sequence
from typing import Any

from resultsdb.analysis import anova as _anova
from resultsdb.analysis import duplicates as _duplicates
from resultsdb.analysis import friedman as _friedman
from resultsdb.analysis import stability as _stability
from resultsdb.analysis.two_learners import bayes as _bayes
from resultsdb.analysis.two_learners import compare as _compare
from resultsdb.analysis.two_learners import effect_sizes, rank_tests
from resultsdb.api.question import ask, plain_errors, read
from resultsdb.api.target import Target
from resultsdb.errors import ResultsError
from resultsdb.ranking.rank import rank
from resultsdb.stats.settings import Alternative, Correction
from resultsdb.tabular.rows import Rows


def compare(target: Target, a: str, b: str, /, *, correct_over: str, **options: Any) -> Rows:
    """The verdict for `a` against `b` in every cell, with its evidence."""
    over_cells = None
    if correct_over == "cells":
        over_cells, options = options.get("correction", "holm"), options | {"correction": "none"}
    with ask(target, options) as question:
        ranking = rank(question.store, question.study, question.settings, target.progress)
        return _compare.compare(
            ranking, (str(a), str(b)), None if over_cells == "none" else over_cells
        )


def signed_rank(
    target: Target,
    a: str | None = None,
    b: str | None = None,
    /,
    *,
    alternative: Alternative,
    explain: bool,
    n: int | None,
    **options: Any,
) -> Rows:
    """Wilcoxon's signed-rank test of two learners or, given `n`, its critical values."""
    if n is not None:
        _refuse_learners(a, "--n")
        with plain_errors():
            return rank_tests.signed_rank_table(n, options.get("alpha"))
    names = _two_learners(a, b, "--n for critical values")
    with read(target, options) as question:
        return rank_tests.signed_rank(question, names, alternative, explain)


def rank_sum(
    target: Target,
    a: str | None = None,
    b: str | None = None,
    /,
    *,
    alternative: Alternative,
    explain: bool,
    sizes: tuple[int, int] | None,
    no_tie_correction: bool,
    **options: Any,
) -> Rows:
    """Wilcoxon's rank-sum test of two learners or, given two `sizes`, its critical values."""
    if sizes is not None:
        _refuse_learners(a, "--sizes")
        with plain_errors():
            return rank_tests.rank_sum_table(sizes, options.get("alpha"))
    names = _two_learners(a, b, "--sizes for critical values")
    with read(target, options) as question:
        return rank_tests.rank_sum(question, names, alternative, explain, not no_tie_correction)


def effect_size(
    target: Target,
    a: str | None = None,
    b: str | None = None,
    /,
    *,
    means: tuple[float, float] | None,
    sds: tuple[float, float] | None,
    sizes: tuple[int, int] | None,
    **options: Any,
) -> Rows:
    """Five effect sizes between two learners, or two of them from summary figures."""
    if any(given is not None for given in (means, sds, sizes)):
        if a is not None:
            raise ResultsError("Pass two learners, or --means, --sds and --sizes, but not both.")
        if not (means and sds and sizes):
            lacking = "--sizes" if means and sds else "--sds" if means else "--means"
            raise ResultsError(f"Pass {lacking} with two numbers, one for each sample.")
        return effect_sizes.from_summary(means, sds, sizes)
    names = _two_learners(a, b, "--means, --sds and --sizes")
    with read(target, options) as question:
        return effect_sizes.effect_sizes(question, names)


def anova(
    target: Target,
    *,
    by: Sequence[str],
    show: _anova.Show,
    **options: Any,
) -> Rows:
    """Analysis of variance `by` one or two of learner, dataset and the tags."""
    with read(target, options) as question:
        return _anova.anova(question, by, show)


def friedman(
    target: Target,
    *,
    show: _friedman.Show,
    correction: Correction,
    no_tie_correction: bool,
    **options: Any,
) -> Rows:
    """Friedman's test of all learners over the datasets, with the tests that follow it."""
    with read(target, options) as question:
        return _friedman.friedman(
            question, show, correction, not no_tie_correction, target.progress
        )


def bayes(
    target: Target,
    a: str,
    b: str,
    /,
    *,
    rope: float,
    test: _bayes.BayesTest | None,
    samples: int,
    seed: int,
    **options: Any,
) -> Rows:
    """The probabilities that `a` is better than `b`, practically equivalent, or worse."""
    with read(target, options) as question:
        return _bayes.bayes(question, _two_learners(a, b), rope, test, samples, seed)


def stability(
    target: Target,
    *,
    resamples: int,
    seed: int,
    show: _stability.Show,
    top: int | None,
    **options: Any,
) -> Rows:
    """How far each learner's rank depends on the choice of datasets and measures."""
    with ask(target, options) as question:
        ranking = rank(question.store, question.study, question.settings, target.progress)
        return _stability.stability_rows(ranking, resamples, seed, show, top)


def duplicates(target: Target, **options: Any) -> Rows:
    """Each learner whose results repeat those of an earlier one."""
    with read(target, options) as question:
        return _duplicates.duplicates(question)


def _two_learners(a: object, b: object, instead: str = "") -> tuple[str, str]:
    if a is None or b is None:
        raise ResultsError(f"Name two learners{instead and ', or pass '}{instead}.")
    return str(a), str(b)


def _refuse_learners(a: str | None, flag: str) -> None:
    if a is not None:
        raise ResultsError(f"{flag} gives critical values without data. Drop it, or the learners.")
