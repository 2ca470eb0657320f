"""What each group of `Database`'s methods builds on."""

import os
from collections.abc import Iterable
from typing import Any

import pandas as pd

from resultsdb.api.target import Target


class Connected:
    def __init__(self, db: str | os.PathLike[str] | None = None, study: str | None = None) -> None:
        self._db = db
        self._study = study
        # An experiment may change folder, and must not then start a second database.
        self._folder = os.getcwd()

    def _target(self, study: str | None = None) -> Target:
        return Target(self._db, self._study if study is None else study, folder=self._folder)


def flat(inputs: tuple[Any, ...]) -> list[Any]:
    """Inputs may come one by one, or in a list or any other iterable."""

    def is_several(given: Any) -> bool:
        single = (str, pd.DataFrame, pd.Series, dict)
        return isinstance(given, Iterable) and not isinstance(given, single)

    return [each for given in inputs for each in (given if is_several(given) else [given])]
