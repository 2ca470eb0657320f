"""The one kind of refusal that other options may settle."""

from collections.abc import Iterable, Mapping
from typing import Any

from resultsdb.errors import ResultsError

Remedy = Mapping[str, Any]
"""Options that might settle a doubt, by their names in `ReadOptions`."""
TRUST: Remedy = {"trust_scales": True}
FROM_PATH = "from_path"
"""The key of a remedy that stands for each way to get the role that it names from the paths."""


class Doubt(ResultsError):
    """Each remedy is tried before it is offered. `otherwise` is said if none works."""

    def __init__(self, cause: str, remedies: Iterable[Remedy] = (), otherwise: str = "") -> None:
        super().__init__(f"{cause} {otherwise}".strip())
        self.cause, self.remedies = cause, list(remedies)
