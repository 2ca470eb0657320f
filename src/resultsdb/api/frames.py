"""Rows as a pandas frame, and their warnings as Python's."""

import sys
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING

from resultsdb.errors import ResultsWarning
from resultsdb.tabular.rows import Rows

if TYPE_CHECKING:
    from pandas import DataFrame


def as_frame(rows: Rows) -> "DataFrame":
    """What the command line says around the rows is in the frame's `attrs["notes"]`."""
    import pandas as pd

    frame = pd.DataFrame(list(map(tuple, rows.rows)), columns=list(rows.columns))
    for position in range(frame.shape[1]):
        # pandas would turn whole numbers with gaps among them into floats.
        if frame.dtypes.iloc[position] == "float64":
            values = [row[position] for row in rows.rows]
            if all(value is None or type(value) is int for value in values):
                frame.isetitem(position, pd.array(values, dtype="Int64"))
    frame.attrs["notes"] = [*rows.account, *rows.warnings, *rows.notes]
    frame.attrs["exit_code"] = rows.exit_code
    return frame


def warn(messages: Iterable[str]) -> None:
    """Each warning points at the user's own line."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("resultsdb."):
        level, frame = level + 1, frame.f_back
    for message in messages:
        warnings.warn(message, ResultsWarning, stacklevel=level)
