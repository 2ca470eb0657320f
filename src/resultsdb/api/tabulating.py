"""The verb `table`."""

from collections.abc import Sequence
from typing import Any

from resultsdb.api.question import ask, check_top
from resultsdb.api.target import Target
from resultsdb.errors import ResultsError
from resultsdb.report.score_text import score_rows
from resultsdb.rows import Rows

_MOST_DECIMALS = 17


def table(
    target: Target,
    files: Sequence[Any] = (),
    *,
    top: int | None = None,
    decimals: int | None = None,
    **options: Any,
) -> Rows:
    """Datasets by learners, for each ranked measure."""
    check_top(top)
    check_decimals(decimals)
    with ask(target, options, files) as question:
        return score_rows(question, target.progress, top, decimals)


def check_decimals(decimals: int | None) -> None:
    if decimals is not None and not 0 <= decimals <= _MOST_DECIMALS:
        raise ResultsError(f"--decimals must be from 0 to {_MOST_DECIMALS}, not {decimals}.")
