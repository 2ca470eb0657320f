"""Which layout a table has. To add one, write a function like these and list it."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import takewhile
from pathlib import Path

from resultsdb.errors import ResultsError
from resultsdb.ingest.blocks import Reading
from resultsdb.ingest.columns import Column
from resultsdb.ingest.detect.exported import read_exported
from resultsdb.ingest.detect.long import read_measure_and_value, read_measure_columns
from resultsdb.ingest.detect.pivoted import read_pivoted
from resultsdb.ingest.detect.predictions import read_predictions
from resultsdb.ingest.detect.roles import Roles
from resultsdb.ingest.detect.rows import drop_unfinished
from resultsdb.ingest.detect.tools.amlb import read_amlb_predictions, read_amlb_results
from resultsdb.ingest.detect.tools.fev import read_fev
from resultsdb.ingest.detect.tools.scikit_learn import read_cross_validate, read_cv_results
from resultsdb.ingest.detect.tools.tidymodels import read_tidymodels
from resultsdb.ingest.detect.tools.trackers import read_mlflow, read_openml, read_tracker_table
from resultsdb.ingest.detect.tools.tsml import read_tsml_predictions, read_tsml_results
from resultsdb.ingest.detect.tools.weka import read_weka
from resultsdb.ingest.detect.vocabulary import is_usual_header
from resultsdb.ingest.detect.wide import read_wide
from resultsdb.ingest.numerals import is_number
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.table import Table
from resultsdb.names import name_key

Layout = Callable[[Roles], Reading | None]
"""Returns None for a table that is not its kind."""

_LAYOUTS: tuple[Layout, ...] = (
    read_exported,
    read_tsml_predictions,
    read_tsml_results,
    read_weka,
    read_cv_results,
    read_cross_validate,
    read_amlb_results,
    read_amlb_predictions,
    read_fev,
    read_mlflow,
    read_tracker_table,
    read_openml,
    read_tidymodels,
    read_pivoted,
    read_predictions,
    read_measure_and_value,
    read_wide,
)


def read_table(
    table: Table, options: ReadOptions, path: Path | None, from_path: Mapping[str, str]
) -> tuple[Roles, Reading]:
    if not table.size:
        raise ResultsError(f"{table.name} has no rows below its header.")
    names = [column.name for column in table.columns]
    is_data = any(is_number(name) and not name.removesuffix(".0").isdigit() for name in names)
    if is_data and names[0] and not any(map(is_usual_header, names)) and not options.layout:
        raise ResultsError(
            f"{table.name} starts with scores, not a header. Add a row that names the columns; if "
            "these numbers are their names, pass --layout."
        )
    if len(names) == 1 and _is_pasted(table.columns[0]):
        raise ResultsError(
            f"{table.name} reads as the single column {names[0][:60]!r}. Separate its cells with "
            "commas, semicolons or tabs; spaces do only where no cell has one. "
            "LaTeX is not read."
        )
    headers = Counter(name_key(column.name) for column in table.columns if column.name)
    for header, count in headers.items():
        if count > 1:
            raise ResultsError(
                f"{table.name} has {count} columns called {header[:60]!r}. Give each its own name, "
                "in a single header row; put tables that stand side by side in separate files."
            )
    roles = Roles(table, options, path, from_path)
    named = (column for column in table.columns if column.name)
    roles.use("ignored", [c for c in takewhile(_is_index_from_r, named) if c in roles.free()])
    drop_unfinished(roles)
    for layout in (read_wide,) if options.layout else _LAYOUTS:
        if reading := layout(roles):
            return roles, reading
    return roles, read_measure_columns(roles)


def _is_index_from_r(column: Column) -> bool:
    """R calls the row numbers of a file that it read `X`, and writes them out again."""
    if not re.fullmatch(r"X(\.\d+)?|\.\.\.\d+", column.name):
        return False
    return all(map(str.isdecimal, column.sample)) and len(set(column.sample)) == len(column.sample)


def _is_pasted(column: Column) -> bool:
    """Whether whole rows of a table ended up in its cells."""
    return not column.is_numeric and any(len(cell.split()) > 2 for cell in column.sample)
