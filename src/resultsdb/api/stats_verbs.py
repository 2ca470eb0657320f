"""`db.stats`, and so the commands under `stats`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Unpack

from resultsdb.api.verbs import verb
from resultsdb.options import declarations as o
from resultsdb.options.parameters import Option

if TYPE_CHECKING:
    from pandas import DataFrame

_A = Annotated[str | None, Option("A learner.")]
_B = Annotated[str | None, Option("The learner that it is compared with.")]


class Stats:
    """Statistical tests of the stored results. Each conclusion is in `frame.attrs["notes"]`."""

    def __init__(self, run: Callable[..., "DataFrame"]) -> None:
        self._run = run

    @verb("forest tree --dataset iris --explain")
    def signed_rank(
        self, a: _A = None, b: _B = None, /, **options: Unpack[o.SignedRankOptions]
    ) -> "DataFrame":
        """Compare two learners on paired cases or datasets (Wilcoxon)."""
        from resultsdb.api.statistics import signed_rank

        return self._run(signed_rank, a, b, **options)

    @verb("forest tree --alternative greater")
    def rank_sum(
        self, a: _A = None, b: _B = None, /, **options: Unpack[o.RankSumOptions]
    ) -> "DataFrame":
        """Compare two learners on independent samples (Mann-Whitney)."""
        from resultsdb.api.statistics import rank_sum

        return self._run(rank_sum, a, b, **options)

    @verb("forest tree --measure accuracy")
    def effect_size(
        self, a: _A = None, b: _B = None, /, **options: Unpack[o.EffectSizeOptions]
    ) -> "DataFrame":
        """Say how large the difference between two learners is."""
        from resultsdb.api.statistics import effect_size

        return self._run(effect_size, a, b, **options)

    @verb("--dataset iris --measure accuracy --show tukey")
    def anova(self, **options: Unpack[o.AnovaOptions]) -> "DataFrame":
        """Analyse the variance by learner, dataset or tags, one-way or two-way."""
        from resultsdb.api.statistics import anova

        return self._run(anova, **options)

    @verb("--measure accuracy --show groups")
    def friedman(self, **options: Unpack[o.FriedmanOptions]) -> "DataFrame":
        """Compare all learners by their ranks over datasets, with post-hoc tests."""
        from resultsdb.api.statistics import friedman

        return self._run(friedman, **options)

    @verb("forest tree --measure accuracy --rope 0.01")
    def bayes(self, a: _A, b: _B, /, **options: Unpack[o.BayesOptions]) -> "DataFrame":
        """Give the probability that one learner is better, equivalent or worse."""
        from resultsdb.api.statistics import bayes

        return self._run(bayes, a, b, **options)

    @verb("--top 10 --seed 1")
    def stability(self, **options: Unpack[o.StabilityOptions]) -> "DataFrame":
        """See whether the winner would still win on other datasets."""
        from resultsdb.api.statistics import stability

        return self._run(stability, **options)

    @verb("--dataset iris")
    def duplicates(self, **options: Unpack[o.DuplicatesOptions]) -> "DataFrame":
        """List learners whose results are identical."""
        from resultsdb.api.statistics import duplicates

        return self._run(duplicates, **options)
