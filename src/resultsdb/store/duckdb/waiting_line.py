"""The order in which those who wait for a file try it.

DuckDB's lock can only be tried, so without a line a busy writer, or readers who overlap, would
keep the others out for good. Safety rests on the lock alone: a line that fails costs only order.
"""

import os
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Self

# A waiter renews its ticket at every look. One that was killed or suspended loses its place.
_ABANDONED_SECONDS = 5.0


class Ticket:
    """An empty file in a hidden folder, which is there only while somebody waits."""

    def __init__(self, wanted: Path, only_reads: bool) -> None:
        self._folder = wanted.with_name(f".{wanted.name}.waiting")
        self._only_reads = only_reads
        kind = "read" if only_reads else "write"
        self._path = self._folder / f"{time.time_ns():020}-{uuid.uuid4().hex}.{kind}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._path.unlink(missing_ok=True)
            self._folder.rmdir()

    def has_line(self) -> bool:
        return os.path.exists(self._folder)

    def count_ahead(self) -> int:
        """Join the line or stay in it, and count those who must go first."""
        try:
            self._folder.mkdir(exist_ok=True)
            self._path.touch()
            now = self._path.stat().st_mtime  # by the file server's clock, as the others are
            earlier = [ticket for ticket in self._folder.iterdir() if ticket.name < self._path.name]
        except OSError:
            return 0
        waiting = [ticket for ticket in earlier if _is_waiting(ticket, now)]
        return sum(not (self._only_reads and ticket.suffix == ".read") for ticket in waiting)


def _is_waiting(ticket: Path, now: float) -> bool:
    with suppress(OSError):
        if abs(now - ticket.stat().st_mtime) < _ABANDONED_SECONDS:
            return True
        ticket.unlink()
    return False
