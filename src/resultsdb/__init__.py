"""Store the results of learning algorithms and rank them by pairwise Wilcoxon tests."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from resultsdb.errors import ResultsError, ResultsWarning

if TYPE_CHECKING:
    from resultsdb.api.database import Database

__all__ = ["ResultsError", "ResultsWarning", "__version__", "connect"]
__version__ = "0.1.0"


def connect(db: str | os.PathLike[str] | None = None, study: str | None = None) -> Database:
    """The results in a DuckDB file or at a postgresql:// URL.

    Without `db` it is `RESULTSDB_URL`, or else `results.duckdb`. Nothing is opened or created
    until a verb needs it, and no lock is held between calls.
    """
    from resultsdb.api.database import Database

    return Database(db, study)
