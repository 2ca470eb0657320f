"""`Database`'s methods for figures, tables and reports. Matplotlib loads when one is drawn."""

import os
import warnings
from typing import TYPE_CHECKING, Any, get_args, overload

import pandas as pd

from resultsdb.api.connected import Connected, flat
from resultsdb.api.frames import as_frame
from resultsdb.errors import ResultsError, ResultsWarning
from resultsdb.rows import Format, Rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ReportVerbs(Connected):
    def plot(
        self,
        kind: str,
        *learners: str,
        output: str | os.PathLike[str] | None = None,
        study: str | None = None,
        **options: Any,
    ) -> "Figure":
        """A Matplotlib figure, also saved if there is an `output`. `scatter` takes two learners."""
        from resultsdb.api.plotting import plot

        figure, said = plot(self._target(study), kind, learners, output, **options)
        _warn(said)
        return figure

    @overload
    def table(self, *files: Any, format: Format, **options: Any) -> str: ...
    @overload
    def table(self, *files: Any, format: None = None, **options: Any) -> pd.DataFrame: ...
    def table(
        self, *files: Any, format: Format | None = None, study: str | None = None, **options: Any
    ) -> pd.DataFrame | str:
        """Datasets by learners: a frame of exact numbers or, with a `format`, the table as text."""
        from resultsdb.api.tabulating import table
        from resultsdb.report.formats.render import render

        if format not in (None, *get_args(Format)):
            raise ResultsError(f"format must be one of {', '.join(get_args(Format))}.")
        rows = table(self._target(study), flat(files), **options)
        if format is None:
            return as_frame(rows)
        _warn(rows)
        return render(rows, format)

    def report(
        self, output: str | os.PathLike[str], *files: Any, study: str | None = None, **options: Any
    ) -> pd.DataFrame:
        """Write an HTML file or, with `format="latex"`, a folder. Returns a row for each file."""
        from resultsdb.api.reporting import report

        return as_frame(report(self._target(study), output, flat(files), **options))


def _warn(rows: Rows) -> None:
    for warning in rows.warnings:
        warnings.warn(warning, ResultsWarning, stacklevel=3)
