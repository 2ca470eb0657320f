"""The methods of `Database` that log, tidy and export results."""

import os
import warnings
from collections.abc import Mapping
from typing import Any

import pandas as pd

from resultsdb.api import exporting, logging_scores, removing, renaming, tagging
from resultsdb.api.connected import Connected
from resultsdb.api.frames import as_frame
from resultsdb.errors import ResultsWarning


class HousekeepingVerbs(Connected):
    def log(
        self, learner: Any = None, dataset: Any = None, *, study: str | None = None, **values: Any
    ) -> None:
        """Store one case's scores: `db.log("svm", "iris", fold=3, accuracy=0.91)`.

        The case is `case=`, or any of `fold=`, `repeat=` and `seed=`. Each other keyword is a
        measure, with None or NaN for a failed score; `scores={...}` takes any name. There are
        also `tags={...}`, `replace=True`, `higher_is_better=NAME` and `lower_is_better=NAME`.
        The scores are committed when this returns, and ranked when a ranking is asked for.
        """
        for warning in logging_scores.log(self._target(study), learner, dataset, **values).warnings:
            warnings.warn(warning, ResultsWarning, stacklevel=2)

    def remove(self, *, study: str | None = None, yes: bool = False, **which: Any) -> pd.DataFrame:
        """Remove by `learner=`, `dataset=`, `measure=` and `ingest=`, or an `analysis=`.

        `study=` alone removes that study. Without `yes=True`, this only returns what would go.
        """
        target = self._target(study)
        return as_frame(
            removing.remove(target, which, whole_study=study is not None, yes=yes is True)
        )

    def rename(self, what: str, old: str, new: str, *, study: str | None = None) -> pd.DataFrame:
        """Give a `learner`, `dataset`, `measure` or `study` another name."""
        return as_frame(renaming.rename(self._target(study), what, old, new))

    def tag(
        self,
        *pairs: str | Mapping[str, Any],
        learner: Any = None,
        pattern: str | None = None,
        study: str | None = None,
        **tags: Any,
    ) -> pd.DataFrame:
        """Tag learners by a `pattern` of their names, or with keywords. None removes a tag."""
        target = self._target(study)
        return as_frame(tagging.tag(target, [*pairs, tags], learner=learner, pattern=pattern))

    def export(self, file: str | os.PathLike[str], *, study: str | None = None) -> pd.DataFrame:
        """Write the study to a .csv, .csv.gz or .parquet file that `ingest` reads back."""
        return as_frame(exporting.export(self._target(study), file))
