"""What to say when a database fails in the middle of work."""

from resultsdb.errors import ResultsError
from resultsdb.store.base import Access, CannotWriteError, Location


def failure(location: Location, access: Access, cause: BaseException) -> ResultsError:
    """For a full disk, a lost connection and the like."""
    what = f"The database {location} failed: {str(cause).strip()}"
    if access == "read":
        return ResultsError(what)
    return CannotWriteError(
        f"{what}\nNothing was left half stored. Once that is put right, run the command again."
    )
