"""What a report holds, whether it becomes a page or a folder of LaTeX."""

from dataclasses import dataclass
from typing import NamedTuple

from resultsdb.report.findings import Findings
from resultsdb.report.score_table import ScoreTable
from resultsdb.rows import Rows


class Picture(NamedTuple):
    name: str
    """Safe as a file's name."""
    title: str
    caption: str
    content: bytes
    width: float
    """In inches, as is the height."""
    height: float


@dataclass(frozen=True)
class Document:
    title: str
    summary: str
    methods: str
    leaderboard: Rows
    pictures: list[Picture]
    tables: list[ScoreTable]
    coverage: Rows
    """The learners with gaps or failures. Its notes sum them up."""
    outcomes: Findings
    omissions: list[str]


def heading(column: str) -> str:
    return "Loss %" if column == "loss_pct" else column.replace("_", " ").capitalize()
