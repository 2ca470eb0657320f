"""Opening a study for a test, and checking what the test was given."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from resultsdb.api.target import Target
from resultsdb.errors import ResultsError
from resultsdb.ranking.cache.analyses import find_analysis
from resultsdb.ranking.question import Question

_ALWAYS_TAKEN = ("measure", "dataset", "learner", "tag", "analysis")


@contextmanager
def read(target: Target, options: Mapping[str, Any], *takes: str) -> Iterator[Question]:
    """Like `ask`, but a stale ranking is left as it is, since no verdict is needed.

    `takes` names the ranking's options that bear on the test.
    """
    given = {name: value for name, value in options.items() if value is not None}
    if unknown := sorted(given.keys() - {*_ALWAYS_TAKEN, *takes}):
        raise ResultsError(
            f"This takes no option {unknown[0]}. "
            f"Of the leaderboard's, it takes: {', '.join([*_ALWAYS_TAKEN, *takes])}."
        )
    with target.open("read") as (store, study), plain_errors():
        settings = find_analysis(store, study, given.pop("analysis", None)).settings
        yield Question(store, study, settings.changed(given))


@contextmanager
def plain_errors() -> Iterator[None]:
    """`resultsdb.stats` refuses bad input with a ValueError that gives the cause."""
    try:
        yield
    except ValueError as error:
        raise ResultsError(str(error)) from None


def two_learners(a: object, b: object, instead: str = "") -> tuple[str, str]:
    if a is None or b is None:
        raise ResultsError(f"Name two learners{instead and ', or pass '}{instead}.")
    return str(a), str(b)


def two_figures(flag: str, given: Any) -> tuple[float, float]:
    try:
        first, second = map(float, given)
    except (TypeError, ValueError):
        raise ResultsError(f"Pass {flag} with two numbers, one for each sample.") from None
    return first, second


def size(flag: str, given: float) -> int:
    if not 1 <= given <= 1e9 or given != int(given):
        raise ResultsError(f"{flag} takes whole numbers from 1 to a billion, not {given:g}.")
    return int(given)
