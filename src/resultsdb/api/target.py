"""The database and study that a verb works on."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from resultsdb.runtime.progress import Progress, silent
from resultsdb.store import catalogue
from resultsdb.store.base import Access, Location, Store
from resultsdb.store.catalogue import Study
from resultsdb.store.location import locate
from resultsdb.store.schema import open_store


@dataclass(frozen=True)
class Target:
    db: str | os.PathLike[str] | None = field(default=None, repr=False)  # may hold a password
    study: str | None = None
    progress: Progress = silent
    folder: str = ""
    """Where a relative path starts."""
    command: tuple[str, ...] = ()
    """The command line, without its files and reading options, for advice to repeat."""
    warn: Callable[[list[str]], None] = lambda warnings: None
    """For what holds of the study, whichever verb was asked for."""

    @property
    def location(self) -> Location:
        return locate(self.db, self.progress, self.folder)

    @property
    def study_name(self) -> str | None:
        if self.study is not None:
            return str(self.study)
        return os.environ.get("RESULTSDB_STUDY") or None

    @contextmanager
    def open(self, access: Access, patient: bool = True) -> Iterator[tuple[Store, Study]]:
        """With `create`, the study is made too if need be."""
        with open_store(self.location, access, patient) as store:
            get = catalogue.ensure_study if access == "create" else catalogue.find_study
            yield store, get(store, self.study_name)
