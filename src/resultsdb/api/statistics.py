"""The verbs `compare` and `stats`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from resultsdb.analysis import anova as _anova
from resultsdb.analysis import bayes as _bayes
from resultsdb.analysis import compare as _compare
from resultsdb.analysis import (
    critical_values,
    effect_sizes,
    rank_tests,
)
from resultsdb.analysis import duplicates as _duplicates
from resultsdb.analysis import friedman as _friedman
from resultsdb.analysis import stability as _stability
from resultsdb.api.question import ask, check_top
from resultsdb.api.target import Target
from resultsdb.errors import ResultsError
from resultsdb.ranking.cache.analyses import find_analysis
from resultsdb.ranking.question import Question
from resultsdb.ranking.rank import rank
from resultsdb.ranking.settings import as_texts
from resultsdb.rows import Rows
from resultsdb.stats.settings import Alternative, Correction, check_choice

_ALWAYS_TAKEN = ("measure", "dataset", "learner", "tag", "analysis")
_RANK_TESTS_TAKE = ("alpha", "across", "missing", "tolerance", "decide_by")


def compare(target: Target, learner: str, opponent: str, /, **options: Any) -> Rows:
    """The verdict for `learner` against `opponent` in every cell, with its evidence."""
    with ask(target, options) as question:
        ranking = rank(question.store, question.study, question.settings, target.progress)
        return _compare.compare(ranking, str(learner), str(opponent))


def signed_rank(
    target: Target,
    a: str | None = None,
    b: str | None = None,
    /,
    *,
    alternative: Alternative = "two-sided",
    explain: bool = False,
    n: int | None = None,
    **options: Any,
) -> Rows:
    """Wilcoxon's signed-rank test of two learners or, given `n`, its critical values."""
    if n is not None:
        _refuse_learners(a, "--n")
        with _plain_errors():
            return critical_values.signed_rank_table(_size("--n", n), options.get("alpha"))
    names = _two_learners(a, b, "--n for critical values")
    with _read(target, options, *_RANK_TESTS_TAKE, "zeros") as question:
        check_choice("--alternative", alternative, Alternative)
        return rank_tests.signed_rank(question, names, alternative, explain)


def rank_sum(
    target: Target,
    a: str | None = None,
    b: str | None = None,
    /,
    *,
    alternative: Alternative = "two-sided",
    explain: bool = False,
    sizes: Sequence[int] | None = None,
    no_tie_correction: bool = False,
    **options: Any,
) -> Rows:
    """Wilcoxon's rank-sum test of two learners or, given two `sizes`, its critical values."""
    if sizes is not None:
        _refuse_learners(a, "--sizes")
        with _plain_errors():
            return critical_values.rank_sum_table(_two_sizes(sizes), options.get("alpha"))
    names = _two_learners(a, b, "--sizes for critical values")
    with _read(target, options, *_RANK_TESTS_TAKE) as question:
        check_choice("--alternative", alternative, Alternative)
        return rank_tests.rank_sum(question, names, alternative, explain, not no_tie_correction)


def effect_size(
    target: Target,
    a: str | None = None,
    b: str | None = None,
    /,
    *,
    means: Sequence[float] | None = None,
    sds: Sequence[float] | None = None,
    sizes: Sequence[int] | None = None,
    **options: Any,
) -> Rows:
    """Five effect sizes between two learners, or two of them from summary figures."""
    if any(given is not None for given in (means, sds, sizes)):
        if a is not None:
            raise ResultsError("Pass two learners, or --means, --sds and --sizes, but not both.")
        return effect_sizes.from_summary(
            _two_figures("--means", means), _two_figures("--sds", sds), _two_sizes(sizes)
        )
    names = _two_learners(a, b, "--means, --sds and --sizes")
    with _read(target, options, "across", "missing", "tolerance", "zeros") as question:
        return effect_sizes.effect_sizes(question, names)


def anova(
    target: Target,
    *,
    by: str | Sequence[str] | None = None,
    show: _anova.Show = "table",
    **options: Any,
) -> Rows:
    """Analysis of variance `by` one or two of learner, dataset and the tags."""
    with _read(target, options, "alpha", "missing") as question:
        check_choice("--show", show, _anova.Show)
        return _anova.anova(question, as_texts(by or ()), show)


def friedman(
    target: Target,
    *,
    show: _friedman.Show = "ranks",
    correction: Correction = "holm",
    no_tie_correction: bool = False,
    **options: Any,
) -> Rows:
    """Friedman's test of all learners over the datasets, with the tests that follow it."""
    takes = "alpha", "across", "missing", "tolerance", "zeros", "baseline"
    with _read(target, options, *takes) as question:
        check_choice("--show", show, _friedman.Show)
        check_choice("--correction", correction, Correction)
        return _friedman.friedman(
            question, show, correction, not no_tie_correction, target.progress
        )


def bayes(
    target: Target,
    a: str,
    b: str,
    /,
    *,
    rope: float = 0.0,
    test: _bayes.BayesTest | None = None,
    samples: int = 50_000,
    seed: int = 0,
    **options: Any,
) -> Rows:
    """The probabilities that `a` is better than `b`, practically equivalent, or worse."""
    takes = "alpha", "across", "missing", "tolerance", "test_train_ratio"
    with _read(target, options, *takes) as question:
        check_choice("--test", test or "signed-rank", _bayes.BayesTest)
        return _bayes.bayes(question, _two_learners(a, b), rope, test, samples, seed)


def stability(
    target: Target,
    *,
    resamples: int = 2000,
    seed: int = 0,
    show: _stability.Show = "ranks",
    top: int | None = None,
    **options: Any,
) -> Rows:
    """How far each learner's rank depends on the choice of datasets and measures."""
    with _plain_errors():
        check_choice("--show", show, _stability.Show)
    check_top(top)
    with ask(target, options) as question:
        ranking = rank(question.store, question.study, question.settings, target.progress)
        return _stability.stability_rows(ranking, resamples, seed, show, top)


def duplicates(target: Target, **options: Any) -> Rows:
    """Each learner whose results repeat those of an earlier one."""
    with _read(target, options, "tolerance") as question:
        return _duplicates.duplicates(question)


@contextmanager
def _read(target: Target, options: Mapping[str, Any], *takes: str) -> Iterator[Question]:
    """Like `ask`, but a stale ranking is left as it is, since no verdict is needed.

    `takes` names the ranking's options that bear on the test.
    """
    given = {name: value for name, value in options.items() if value is not None}
    if unknown := sorted(given.keys() - {*_ALWAYS_TAKEN, *takes}):
        raise ResultsError(
            f"This takes no option {unknown[0]}. "
            f"Of the leaderboard's, it takes: {', '.join([*_ALWAYS_TAKEN, *takes])}."
        )
    with target.open("read") as (store, study), _plain_errors():
        settings = find_analysis(store, study, given.pop("analysis", None)).settings
        yield Question(store, study, settings.changed(given))


@contextmanager
def _plain_errors() -> Iterator[None]:
    """`resultsdb.stats` refuses bad input with a ValueError that gives the cause."""
    try:
        yield
    except ValueError as error:
        raise ResultsError(str(error)) from None


def _two_learners(a: object, b: object, instead: str = "") -> tuple[str, str]:
    if a is None or b is None:
        raise ResultsError(f"Name two learners{instead and ', or pass '}{instead}.")
    return str(a), str(b)


def _two_figures(flag: str, given: Any) -> tuple[float, float]:
    try:
        first, second = map(float, given)
    except (TypeError, ValueError):
        raise ResultsError(f"Pass {flag} with two numbers, one for each sample.") from None
    return first, second


def _size(flag: str, given: float) -> int:
    if not 1 <= given <= 1e9 or given != int(given):
        raise ResultsError(f"{flag} takes whole numbers from 1 to a billion, not {given:g}.")
    return int(given)


def _two_sizes(given: Any) -> tuple[int, int]:
    first, second = _two_figures("--sizes", given)
    return _size("--sizes", first), _size("--sizes", second)


def _refuse_learners(a: str | None, flag: str) -> None:
    if a is not None:
        raise ResultsError(f"{flag} gives critical values without data. Drop it, or the learners.")
