"""pandas frames, and whatever makes one, such as the dictionary from `cross_validate`."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from resultsdb.errors import ResultsError
from resultsdb.ingest.batch import Labels
from resultsdb.ingest.cells.columns import Column, plain_floats
from resultsdb.ingest.cells.labels import Floats, encode, take
from resultsdb.ingest.cells.table import Table
from resultsdb.ingest.vocabulary import header_of_levels


class _FrameColumn(Column):
    def __init__(self, name: str, series: "pd.Series[Any]") -> None:
        super().__init__(name)
        self.series = series

    def cells(self, start: int, stop: int) -> Sequence[str]:
        return _texts(self.series.iloc[start:stop])

    def text(self) -> Labels:
        if self.series.dtype == object:  # factorize would take 1, 1.0 and True for one value
            return encode(_texts(self.series))
        codes, values = pd.factorize(self.series, use_na_sentinel=False)
        distinct = encode(_texts(pd.Series(values)))
        return Labels(distinct.names, distinct.codes[codes])

    def floats(self, mark: str) -> tuple[Floats, Labels]:
        if self.series.dtype.kind in "iuf":
            values = self.series.to_numpy(np.float64, copy=True, na_value=np.nan)
            gaps = np.zeros(np.count_nonzero(np.isnan(values)), np.int32)
            return values, Labels([""] if len(gaps) else [], gaps)
        text = self.text()
        values = plain_floats(text.names, mark)[text.codes]
        return values, take(text, np.isnan(values))


def read_frame(given: object) -> list[Table]:
    frame = _as_frame(given)
    index, levels = frame.index, [str(name or "") for name in frame.columns.names]
    keys = [
        _FrameColumn(_header(name), pd.Series(index.get_level_values(level)))
        for level, name in enumerate(index.names)
    ]
    row_numbers = [key for key in keys if not key.name and key.series.dtype.kind in "iu"]
    columns = [key for key in keys if key not in row_numbers]
    columns += [_FrameColumn(_header(name, levels), series) for name, series in frame.items()]
    if "score_time" in map(str, frame.columns):  # `cross_validate` has its folds only there
        columns += row_numbers
    return [Table("data frame", columns, len(frame), lambda row: f"row {row} (counting from 0)")]


def frame_checksum(table: Table) -> str:
    digest = hashlib.sha256()
    for column in table.columns:
        assert isinstance(column, _FrameColumn)
        digest.update(column.name.encode(errors="replace"))
        if column.series.dtype.kind in "iuf":
            digest.update(column.floats(".")[0].tobytes())
        else:
            text = column.text()
            digest.update(ascii(text.names).encode() + text.codes.tobytes())
    return digest.hexdigest()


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


def _texts(series: "pd.Series[Any]") -> list[str]:
    cells = zip(series.tolist(), series.isna().tolist(), strict=True)
    return ["" if is_gap else str(value) for value, is_gap in cells]
