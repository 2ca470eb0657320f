"""Store the results of learning algorithms and rank them by pairwise Wilcoxon tests."""

from __future__ import annotations

import os
from importlib import import_module
from typing import TYPE_CHECKING

from resultsdb.errors import ResultsError, ResultsWarning

if TYPE_CHECKING:
    from resultsdb import stats
    from resultsdb.api.database import Database

__all__ = ["Database", "ResultsError", "ResultsWarning", "__version__", "connect", "stats"]
__version__ = "0.3.0"


def connect(db: str | os.PathLike[str] | None = None, study: str | None = None) -> Database:
    """The results in a DuckDB file or at a postgresql:// URL.

    Without `db` it is `RESULTSDB_URL`, or else `results.duckdb`. Nothing is opened or created
    until a verb needs it, and no lock is held between calls.
    """
    from resultsdb.api.database import Database

    return Database(db, study)


if not TYPE_CHECKING:  # so that a type checker still rejects a name that is not there

    def __getattr__(name):
        """Importing any module runs this one, which must therefore not import the rest."""
        if name == "Database":
            return import_module("resultsdb.api.database").Database
        if name == "stats":
            return import_module("resultsdb.stats")
        raise AttributeError(f"module 'resultsdb' has no attribute {name!r}")

    def __dir__():
        return __all__
