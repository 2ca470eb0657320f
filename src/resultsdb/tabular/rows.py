"""What every verb returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Format = Literal["table", "csv", "json", "markdown", "latex"]


@dataclass
class Rows:
    """A table of plain Python values (None for a gap), and what to say around it."""

    columns: Sequence[str] = ()
    rows: Sequence[Sequence[Any]] = ()
    warnings: list[str] = field(default_factory=list)
    """To be read before the rows."""
    notes: list[str] = field(default_factory=list)
    """To be read after the rows."""
    details: Sequence[str | tuple[str, str]] = ()
    """Columns that a narrow terminal may leave out, the least needed first. Pairs go whole."""
    account: list[str] = field(default_factory=list)
    """What was read, where the rows come straight from files."""
    text: str = ""
    """The answer, where it is a text and not a table."""
    exit_code: int = 0
    """What the command ends with, where the answer is meant for a script."""
    printed: "Rows | None" = None
    """Other columns for the same rows, which serve people better than these."""
