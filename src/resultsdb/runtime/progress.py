"""How long work tells its caller where it is."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the name of a stage, the units done and the units in all, or 0 if unknown."""


def silent(stage: str, done: int, total: int) -> None:
    """Report progress to nobody."""
