"""Rows as a pandas frame."""

import warnings

import pandas as pd

from resultsdb.errors import ResultsWarning
from resultsdb.rows import Rows


def as_frame(rows: Rows) -> pd.DataFrame:
    """What the command line says around the rows is in the frame's `attrs["notes"]`."""
    frame = pd.DataFrame(list(map(tuple, rows.rows)), columns=list(rows.columns))
    for position in range(frame.shape[1]):
        # pandas would turn whole numbers with gaps among them into floats.
        if frame.dtypes.iloc[position] == "float64":
            values = [row[position] for row in rows.rows]
            if all(value is None or type(value) is int for value in values):
                frame.isetitem(position, pd.array(values, dtype="Int64"))
    frame.attrs["notes"] = [*rows.account, *rows.warnings, *rows.notes]
    for warning in rows.warnings:
        warnings.warn(warning, ResultsWarning, stacklevel=3)
    return frame
