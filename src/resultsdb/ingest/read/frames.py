"""pandas frames, and whatever makes one, such as the dictionary from `cross_validate`."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from resultsdb.errors import ResultsError
from resultsdb.ingest.read.categoricals import encoded, to_labels
from resultsdb.ingest.read.table import Table, as_text, spelled_out
from resultsdb.ingest.vocabulary import header_of_levels


def read_frame(given: object) -> Table:
    frame = _as_frame(given)
    levels = [str(name or "") for name in frame.columns.names]
    names: list[tuple[str, pd.Series[Any]]] = []
    row_numbers = names.copy()
    for level, name in enumerate(frame.index.names):
        cells = pd.Series(frame.index.get_level_values(level))
        is_count = not _header(name) and cells.dtype.kind in "iu"
        (row_numbers if is_count else names).append((_header(name), cells))
    columns = names + [(_header(name, levels), cells) for name, cells in frame.items()]
    if "score_time" in map(str, frame.columns):  # `cross_validate` has its folds only there
        columns += row_numbers
    arrays = {at: _array(cells) for at, (_, cells) in enumerate(columns)}
    table = pd.DataFrame(arrays, pd.RangeIndex(len(frame)), copy=False)
    return Table("data frame", [header for header, _ in columns], table, "position")


def frame_checksum(table: Table) -> str:
    digest = hashlib.sha256()
    for header, (_, cells) in zip(table.headers, table.cells.items(), strict=True):
        digest.update(header.encode(errors="replace"))
        if cells.dtype.kind in "iuf":
            digest.update(cells.to_numpy(np.float64, na_value=np.nan).tobytes())
        else:
            text = to_labels(as_text(cells))
            digest.update(ascii(text.names).encode() + text.codes.tobytes())
    return digest.hexdigest()


def _array(cells: "pd.Series[Any]") -> Any:
    """Numbers stay numbers, and all else becomes text."""
    if cells.dtype.kind in "iuf":
        return cells.array
    if cells.dtype == object:  # factorize would take 1, 1.0 and True for one value
        return encoded(spelled_out(cells))
    codes, values = pd.factorize(cells, use_na_sentinel=False)
    return encoded(spelled_out(pd.Series(values)))[codes]


def _as_frame(given: object) -> pd.DataFrame:
    if isinstance(given, pd.DataFrame):
        return given
    if isinstance(given, pd.Series):
        return given.to_frame("score" if given.name is None else given.name)
    if isinstance(given, Mapping):
        try:
            return pd.DataFrame(dict(given))
        except (ValueError, TypeError) as error:
            raise ResultsError(f"The dictionary is not a table of columns: {error}.") from None
    raise ResultsError(f"Cannot read a {type(given).__name__}. Pass a path or a pandas frame.")


def _header(name: object, levels: Sequence[str] = ()) -> str:
    parts = name if isinstance(name, tuple) else (name,)
    texts = ["" if part is None else str(part).strip() for part in parts]
    return header_of_levels(levels, texts)
