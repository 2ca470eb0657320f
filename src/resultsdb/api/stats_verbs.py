"""`db.stats`: the commands under `stats`, returning frames."""

from typing import Any

import pandas as pd

from resultsdb.api import statistics
from resultsdb.api.connected import Connected
from resultsdb.api.frames import as_frame


class Stats(Connected):
    """Each method takes its command's options. The conclusion is `frame.attrs["notes"]`."""

    def signed_rank(
        self,
        a: str | None = None,
        b: str | None = None,
        /,
        *,
        study: str | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """Wilcoxon's test of two learners on paired values or, with `n=`, its critical values."""
        return as_frame(statistics.signed_rank(self._target(study), a, b, **options))

    def rank_sum(
        self,
        a: str | None = None,
        b: str | None = None,
        /,
        *,
        study: str | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """Wilcoxon's test of independent samples or, with `sizes=`, its critical values."""
        return as_frame(statistics.rank_sum(self._target(study), a, b, **options))

    def effect_size(
        self,
        a: str | None = None,
        b: str | None = None,
        /,
        *,
        study: str | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """Effect sizes between two learners, or from `means=`, `sds=` and `sizes=`."""
        return as_frame(statistics.effect_size(self._target(study), a, b, **options))

    def anova(self, *, study: str | None = None, **options: Any) -> pd.DataFrame:
        """Analysis of variance `by=` one or two of learner, dataset and the tags."""
        return as_frame(statistics.anova(self._target(study), **options))

    def friedman(self, *, study: str | None = None, **options: Any) -> pd.DataFrame:
        """Mean ranks over datasets; or, by `show=`, the `test`, the `pairs` or the `groups`."""
        return as_frame(statistics.friedman(self._target(study), **options))

    def bayes(self, a: str, b: str, /, *, study: str | None = None, **options: Any) -> pd.DataFrame:
        """The probabilities that `a` is better than `b`, within `rope=` of it, or worse."""
        return as_frame(statistics.bayes(self._target(study), a, b, **options))

    def stability(self, *, study: str | None = None, **options: Any) -> pd.DataFrame:
        """Each learner's interval of ranks, and its chance of being first."""
        return as_frame(statistics.stability(self._target(study), **options))

    def duplicates(self, *, study: str | None = None, **options: Any) -> pd.DataFrame:
        """Each learner whose results repeat those of an earlier one."""
        return as_frame(statistics.duplicates(self._target(study), **options))


class StatsVerbs(Connected):
    @property
    def stats(self) -> Stats:
        """Statistical tests of the stored results, as in `db.stats.friedman()`."""
        stats = Stats(self._db, self._study)
        stats._folder = self._folder
        return stats
