"""Rows as a pandas frame, and their warnings as Python's."""

import sys
import warnings
from collections.abc import Iterable
from functools import partial
from html import escape
from typing import TYPE_CHECKING

from resultsdb.errors import ResultsWarning
from resultsdb.tabular.rows import Rows

if TYPE_CHECKING:
    from pandas import DataFrame


def as_frame(rows: Rows) -> "DataFrame":
    """What the command line says around the rows is in the frame's `attrs["notes"]`.

    A notebook shows the warnings and the notes with the table.
    """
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
    # On the frame itself, since pandas's own checks tell a subclass from a plain frame.
    vars(frame)["_repr_html_"] = partial(_for_notebook, frame, rows.warnings, rows.notes)
    return frame


def _for_notebook(frame: "DataFrame", cautions: list[str], notes: list[str]) -> str | None:
    """The table, below its warnings and above its notes. None where pandas is set to plain text."""
    table = type(frame)._repr_html_(frame)  # type: ignore[attr-defined]
    if table is None:
        return None
    above = "".join(f"<p><strong>{escape(caution)}</strong></p>" for caution in cautions)
    below = "".join(f"<p>{escape(note)}</p>" for note in notes)
    # The classes keep Jupyter from reading the dollar signs in names as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{above}{table}{below}</div>'


def warn(messages: Iterable[str]) -> None:
    """Each warning points at the user's own line."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("resultsdb."):
        level, frame = level + 1, frame.f_back
    for message in messages:
        warnings.warn(message, ResultsWarning, stacklevel=level)
