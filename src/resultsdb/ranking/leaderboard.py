"""A finished ranking, as it is shown and stored."""

from dataclasses import dataclass
from typing import NamedTuple

from resultsdb.options.declarations import Across


class LeaderboardRow(NamedTuple):
    """A line of the leaderboard. An unranked learner has only its name, `missing` and `failed`."""

    rank: int | None
    learner: str
    wins: int | None
    ties: int | None
    losses: int | None
    possible: int | None
    loss_pct: float | None
    missing: int
    mean_rank: float | None
    failed: int
    score: float | None


class Caution(NamedTuple):
    """Why a leaderboard may mislead, in whole sentences that name no option, and what to do."""

    finding: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.finding} {self.remedy}".rstrip()


@dataclass(frozen=True)
class Leaderboard:
    rows: list[LeaderboardRow]
    across: Across
    warnings: list[str]
    notes: list[str]
    untested_scores: dict[str, list[float | None]] | None = None
    """Only where no test could have been significant: by measure, a score for each row."""
