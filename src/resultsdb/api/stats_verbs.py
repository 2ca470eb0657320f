"""`db.stats`, and so the commands under `stats`.

Each verb takes its own options out of `options`, and the rest say which results to read.
"""

from typing import TYPE_CHECKING, Annotated, Unpack

from resultsdb.api.verbs import verb
from resultsdb.errors import ResultsError
from resultsdb.options import declarations as o
from resultsdb.options.parameters import Option

if TYPE_CHECKING:
    from pandas import DataFrame

    from resultsdb.api.database import Database

_A = Annotated[str | None, Option("A learner.")]
_B = Annotated[str | None, Option("The learner that it is compared with.")]


class Stats:
    """Statistical tests of the stored results. Each conclusion is in `frame.attrs["notes"]`."""

    def __init__(self, database: "Database") -> None:
        self._ask, self._present = database._ask, database._present

    @verb("forest tree --dataset iris --explain")
    def signed_rank(
        self, a: _A = None, b: _B = None, /, **options: Unpack[o.SignedRankOptions]
    ) -> "DataFrame":
        """Compare two learners on paired cases or datasets (Wilcoxon)."""
        from resultsdb.analysis.two_learners import rank_tests
        from resultsdb.api.question import plain_errors

        alternative, explain = options.pop("alternative"), options.pop("explain")
        n = options.pop("n")
        if n is not None:
            _refuse_learners(a, "--n")
            with plain_errors():
                return self._present(rank_tests.signed_rank_table(n, options.get("alpha")))
        names = _two_learners(a, b, "--n for critical values")
        return self._ask(options, rank_tests.signed_rank, names, alternative, explain)

    @verb("forest tree --alternative greater")
    def rank_sum(
        self, a: _A = None, b: _B = None, /, **options: Unpack[o.RankSumOptions]
    ) -> "DataFrame":
        """Compare two learners on independent samples (Mann-Whitney)."""
        from resultsdb.analysis.two_learners import rank_tests
        from resultsdb.api.question import plain_errors

        alternative, explain = options.pop("alternative"), options.pop("explain")
        sizes, corrects_ties = options.pop("sizes"), not options.pop("no_tie_correction")
        if sizes is not None:
            _refuse_learners(a, "--sizes")
            with plain_errors():
                return self._present(rank_tests.rank_sum_table(sizes, options.get("alpha")))
        names = _two_learners(a, b, "--sizes for critical values")
        return self._ask(options, rank_tests.rank_sum, names, alternative, explain, corrects_ties)

    @verb("forest tree --measure accuracy")
    def effect_size(
        self, a: _A = None, b: _B = None, /, **options: Unpack[o.EffectSizeOptions]
    ) -> "DataFrame":
        """Say how large the difference between two learners is."""
        from resultsdb.analysis.two_learners import effect_sizes

        means, sds, sizes = options.pop("means"), options.pop("sds"), options.pop("sizes")
        if means or sds or sizes:
            if a is not None:
                raise ResultsError(
                    "Pass two learners, or --means, --sds and --sizes, but not both."
                )
            if means and sds and sizes:
                return self._present(effect_sizes.from_summary(means, sds, sizes))
            summary = {"--means": means, "--sds": sds, "--sizes": sizes}
            lacking = next(flag for flag, pair in summary.items() if not pair)
            raise ResultsError(f"Pass {lacking} with two numbers, one for each sample.")
        names = _two_learners(a, b, "--means, --sds and --sizes")
        return self._ask(options, effect_sizes.effect_sizes, names)

    @verb("--dataset iris --measure accuracy --show tukey")
    def anova(self, **options: Unpack[o.AnovaOptions]) -> "DataFrame":
        """Analyse the variance by learner, dataset or tags, one-way or two-way."""
        from resultsdb.analysis.anova import anova

        by, show = tuple(options.pop("by")), options.pop("show")
        return self._ask(options, anova, by, show)

    @verb("--measure accuracy --show groups")
    def friedman(self, **options: Unpack[o.FriedmanOptions]) -> "DataFrame":
        """Compare all learners by their ranks over datasets, with post-hoc tests."""
        from resultsdb.analysis.friedman import friedman

        show, correction = options.pop("show"), options.pop("correction")
        corrects_ties = not options.pop("no_tie_correction")
        return self._ask(options, friedman, show, correction, corrects_ties)

    @verb("forest tree --measure accuracy --rope 0.01")
    def bayes(self, a: _A, b: _B, /, **options: Unpack[o.BayesOptions]) -> "DataFrame":
        """Give the probability that one learner is better, equivalent or worse."""
        from resultsdb.analysis.two_learners.bayes import bayes

        rope, test = options.pop("rope"), options.pop("test")
        samples, seed = options.pop("samples"), options.pop("seed")
        return self._ask(options, bayes, _two_learners(a, b), rope, test, samples, seed)

    @verb("--top 10 --seed 1")
    def stability(self, **options: Unpack[o.StabilityOptions]) -> "DataFrame":
        """See whether the winner would still win on other datasets."""
        from resultsdb.analysis.stability import stability_rows

        resamples, seed = options.pop("resamples"), options.pop("seed")
        show, top = options.pop("show"), options.pop("top")
        return self._ask(options, stability_rows, resamples, seed, show, top, refresh=True)

    @verb("--dataset iris")
    def duplicates(self, **options: Unpack[o.DuplicatesOptions]) -> "DataFrame":
        """List learners whose results are identical."""
        from resultsdb.analysis.duplicates import duplicates

        return self._ask(options, duplicates)


def _two_learners(a: object, b: object, instead: str | None = None) -> tuple[str, str]:
    if a is None or b is None:
        raise ResultsError(
            f"Name two learners, or pass {instead}." if instead else "Name two learners."
        )
    return str(a), str(b)


def _refuse_learners(a: str | None, flag: str) -> None:
    if a is not None:
        raise ResultsError(f"{flag} gives critical values without data. Drop it, or the learners.")
