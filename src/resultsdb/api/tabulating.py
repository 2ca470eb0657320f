"""The verb `table`."""

from collections.abc import Sequence
from typing import Any

from resultsdb.api.question import ask
from resultsdb.api.target import Target
from resultsdb.report.score_text import score_rows
from resultsdb.rows import Rows


def table(
    target: Target,
    files: Sequence[Any] = (),
    *,
    top: int | None,
    decimals: int | None,
    **options: Any,
) -> Rows:
    """Datasets by learners, for each ranked measure."""
    with ask(target, options, files) as question:
        return score_rows(question, target.progress, top, decimals)
