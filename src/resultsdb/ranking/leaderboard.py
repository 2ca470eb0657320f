"""A finished ranking, as it is shown and stored."""

from dataclasses import dataclass
from typing import NamedTuple

from resultsdb.options import Across


class LeaderboardRow(NamedTuple):
    """A line of the leaderboard. An unranked learner has only its name and `missing`."""

    rank: int | None
    learner: str
    wins: int | None
    ties: int | None
    losses: int | None
    possible: int | None
    loss_pct: float | None
    missing: int
    mean_rank: float | None


@dataclass(frozen=True)
class Leaderboard:
    rows: list[LeaderboardRow]
    across: Across
    warnings: list[str]
    notes: list[str]
