"""What each group of `Database`'s methods builds on."""

import os
from typing import Any

import pandas as pd

from resultsdb.api.target import Target


class Connected:
    def __init__(self, db: str | os.PathLike[str] | None = None, study: str | None = None) -> None:
        self._db = db
        self._study = study

    def _target(self, study: str | None = None) -> Target:
        return Target(self._db, self._study if study is None else study)


def flat(inputs: tuple[Any, ...]) -> list[Any]:
    """Inputs may come one by one, or in a list or any other iterable."""
    single = (str, os.PathLike, pd.DataFrame, dict)
    return [each for given in inputs for each in ([given] if isinstance(given, single) else given)]
