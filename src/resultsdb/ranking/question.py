"""What every look at a ranking starts from: which results, and how to rank them."""

from dataclasses import dataclass, field

from resultsdb.ranking.cache.analyses import Analysis
from resultsdb.ranking.settings import Settings
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study
from resultsdb.store.origins import Origin
from resultsdb.tabular.rows import Rows


@dataclass(frozen=True)
class Question:
    """A study, open for reading, with the settings asked for."""

    store: Store
    study: Study
    settings: Settings
    cached: Analysis | None = None
    """The analysis whose stored ranking is the answer, if one is."""
    account: list[str] = field(default_factory=list)
    """What was read, when the results came from files."""
    origin: Origin | None = None
    """Where its results came from, if `select` made the study."""

    def answered(self, rows: Rows) -> Rows:
        """The rows, with what was read and what was selected said around them."""
        rows.account = list(self.account)
        rows.notes = [*rows.notes, *self.settings.selection_notes]
        return rows
