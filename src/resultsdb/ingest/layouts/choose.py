"""Which layout a table has. To add one, write a function like these and list it."""

from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path

from resultsdb.errors import ResultsError
from resultsdb.ingest.blocks import Reading
from resultsdb.ingest.layouts.long import read_measure_and_value, read_measure_columns
from resultsdb.ingest.layouts.predictions import read_predictions
from resultsdb.ingest.layouts.roles import Roles
from resultsdb.ingest.layouts.rows import drop_unfinished
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.table import Table
from resultsdb.names import name_key

Layout = Callable[[Roles], Reading | None]
"""Returns None, having changed nothing, for a table that is not its kind."""

_LAYOUTS: tuple[Layout, ...] = (
    read_predictions,
    read_measure_and_value,
)


def read_table(
    table: Table, options: ReadOptions, path: Path | None, from_path: Mapping[str, str]
) -> tuple[Roles, Reading]:
    if not table.size:
        raise ResultsError(f"{table.name} has no rows below its header.")
    headers = Counter(name_key(column.name) for column in table.columns if column.name)
    for header, count in headers.items():
        if count > 1:
            raise ResultsError(
                f"{table.name} has {count} columns called {header[:60]!r}. Give each its own name, "
                "in a single header row; put tables that stand side by side in separate files."
            )
    roles = Roles(table, options, path, from_path)
    drop_unfinished(roles)
    for layout in _LAYOUTS:
        if reading := layout(roles):
            return roles, reading
    return roles, read_measure_columns(roles)
