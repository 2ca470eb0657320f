"""The Python face of resultsdb: the command line's verbs, taking and returning frames."""

import os
from typing import Any, Self

import pandas as pd

from resultsdb.api import (
    browsing,
    ingesting,
    leaderboards,
    measuring,
    refreshing,
    statistics,
    upkeep,
)
from resultsdb.api.connected import flat
from resultsdb.api.frames import as_frame
from resultsdb.api.housekeeping_verbs import HousekeepingVerbs
from resultsdb.api.report_verbs import ReportVerbs
from resultsdb.api.stats_verbs import StatsVerbs


class Database(HousekeepingVerbs, StatsVerbs, ReportVerbs):
    """Each method takes its command's options as keywords, with `_` for `-`.

    A repeatable option takes one value or a list. `study=` overrides the connection's study.
    """

    def __repr__(self) -> str:
        return f"<resultsdb at {self._target().location}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """There is nothing to release, since no connection outlives a call."""

    def ingest(
        self, *inputs: Any, study: str | None = None, no_refresh: bool = False, **options: Any
    ) -> pd.DataFrame:
        """Store files, folders or frames: all of them or none. Returns a row for each."""
        options.setdefault("refresh", not no_refresh)
        return as_frame(ingesting.ingest(self._target(study), flat(inputs), **options))

    def leaderboard(self, *files: Any, study: str | None = None, **options: Any) -> pd.DataFrame:
        """Learners by their share of possible losses. Files or frames are ranked in memory."""
        return as_frame(leaderboards.leaderboard(self._target(study), flat(files), **options))

    def compare(
        self, a: str, b: str, /, *, study: str | None = None, **options: Any
    ) -> pd.DataFrame:
        """The verdict for learner `a` against `b` in every cell, with its evidence."""
        return as_frame(statistics.compare(self._target(study), a, b, **options))

    def sql(self, query: str) -> pd.DataFrame:
        """Run one statement that only reads."""
        return as_frame(browsing.sql(self._target(), query))

    def list(self, what: str, *, study: str | None = None) -> pd.DataFrame:
        """The `studies`, `learners`, `datasets`, `measures`, `ingests` or `analyses`."""
        return as_frame(browsing.list_things(self._target(study), what))

    def measure(self, name: str, *, study: str | None = None, **options: Any) -> pd.DataFrame:
        """Set `higher_is_better=True`, `lower_is_better=True` or `statistic=` for a measure."""
        return as_frame(measuring.measure(self._target(study), name, **options))

    def refresh(self, *, study: str | None = None, **options: Any) -> pd.DataFrame:
        """Bring the study's rankings, and so the views, up to date."""
        return as_frame(refreshing.refresh(self._target(study), **options))

    def demo(self) -> pd.DataFrame:
        """The leaderboard of the example. The database is left alone."""
        return as_frame(leaderboards.demo(self._target()))

    def upgrade(self) -> pd.DataFrame:
        """Bring the database's schema up to this version's."""
        return as_frame(upkeep.upgrade(self._target()))

    def check(self, *, study: str | None = None) -> pd.DataFrame:
        """Verify keys and references, and recompute the cache to compare. Raises on a fault."""
        return as_frame(upkeep.check(self._target(study)))

    def copy(self, target: str | os.PathLike[str]) -> pd.DataFrame:
        """Make a verified copy of every study in a new file or an empty database."""
        return as_frame(upkeep.copy(self._target(), target))

    def grant_reader(self, role: str) -> pd.DataFrame:
        """Let a PostgreSQL role read the views, and nothing else."""
        return as_frame(upkeep.grant_reader(self._target(), role))
