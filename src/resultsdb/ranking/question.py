"""What every look at a ranking starts from: which results, and how to rank them."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from resultsdb.ranking.cache.analyses import Analysis, cached_leaderboard
from resultsdb.ranking.leaderboard import Leaderboard
from resultsdb.ranking.settings import Settings
from resultsdb.runtime.progress import Progress
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study
from resultsdb.store.origins import Origin
from resultsdb.tabular.rows import Rows

if TYPE_CHECKING:
    from resultsdb.ranking.verdicts import Ranking


@dataclass(frozen=True)
class Question:
    """A study, open for reading, with the settings asked for."""

    store: Store
    study: Study
    settings: Settings
    progress: Progress
    cached: Analysis | None = None
    """The analysis whose stored ranking is the answer, if one is."""
    account: list[str] = field(default_factory=list)
    """What was read, when the results came from files."""
    origin: Origin | None = None
    """Where its results came from, if `select` made the study."""

    def ranking(self, keep_outcomes: bool = False) -> "Ranking":
        from resultsdb.ranking.rank import rank  # late, as a cached ranking needs no NumPy

        return rank(self.store, self.study, self.settings, self.progress, keep_outcomes)

    def leaderboard(self) -> Leaderboard:
        if self.cached:
            return cached_leaderboard(self.store, self.cached)
        return self.ranking().leaderboard

    def answered(self, rows: Rows) -> Rows:
        """The rows, with what was read and what was selected said around them."""
        rows.account = list(self.account)
        rows.notes = [*rows.notes, *self.settings.selection_notes]
        return rows
