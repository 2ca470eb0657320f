"""The info that a table's columns give: where its results came from, or why they failed."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from resultsdb.experiment.names import matching
from resultsdb.ingest.infer.row_names import failed_rows
from resultsdb.ingest.info import is_failure_key, words_for_nothing
from resultsdb.ingest.labels import Codes, Mask, row_keys
from resultsdb.ingest.read.categoricals import constant, from_codes, names_of, renamed, text_of
from resultsdb.ingest.tidy.melt import Melted
from resultsdb.tabular.grouping import distinct

INFO_COLUMNS = ["learner", "dataset", "case", "key", "value", "file"]


def info_rows(melted: Melted) -> Iterator[pd.DataFrame]:
    """A frame for each column of info. A row that gives no result gives no info."""
    plan, table = melted.plan, melted.plan.table
    for column in plan.of("info"):
        only_failed = plan.uses[column].called
        key = only_failed or column.name or f"column {plan.header(column)}"
        cells, nothing = table.distinct(column), words_for_nothing(key)
        # There can be a million, and few have anything to take off.
        may_be_guarded = "'" in "".join(cells)
        texts = list(map(str.strip, map(table.as_typed, cells) if may_be_guarded else cells))
        if not nothing.isdisjoint(map(str.lower, texts)):
            texts = ["" if text.lower() in nothing else text for text in texts]
        if not any(texts):
            continue
        results = _results(melted, bool(only_failed))
        value = renamed(table.text(column), texts)[results.index.to_numpy()]
        rows = results.assign(value=value)
        if not is_failure_key(key):
            rows = _whole_where_alike(rows)
        rows = rows[value != ""]
        rows = rows[~pd.Index(_keys(rows, "learner", "dataset", "case", "value")).duplicated()]
        if len(rows):
            yield rows.assign(key=constant(key, len(rows)))[INFO_COLUMNS]


def _results(melted: Melted, only_failed: bool) -> pd.DataFrame:
    frame, wanted = melted.frame, melted.plan.options.measure
    if melted.kind != "score":
        frame = frame.rename(columns={"split": "case"})
        frame = frame[failed_rows(melted.plan)[frame.index]] if only_failed else frame
    elif only_failed:
        frame = frame[frame["value"].isna()]
    if wanted and melted.kind == "score":
        frame = frame[frame["measure"].isin(matching(wanted, names_of(text_of(frame, "measure"))))]
    return frame[["learner", "dataset", "case", "file"]]


def _whole_where_alike(rows: pd.DataFrame) -> pd.DataFrame:
    """The empty case stands for a run whose cases, in a file that has several, share a value."""
    case = text_of(rows, "case")
    is_whole = ~_varies(text_of(rows, "value").codes, _keys(rows, "learner", "dataset"))
    is_whole &= _varies(case.codes, _keys(rows))
    names = names_of(case)
    if "" not in names:
        names.append("")
    codes = np.where(is_whole, np.int32(names.index("")), case.codes)
    return rows.assign(case=from_codes(codes, names))


def _keys(rows: pd.DataFrame, *columns: str) -> Codes:
    """Equal for the rows of one file that agree in these columns."""
    file, texts = rows["file"].to_numpy(), [text_of(rows, column) for column in columns]
    counts = [int(file.max(initial=0)) + 1, *(len(text.categories) for text in texts)]
    return row_keys([file, *(text.codes for text in texts)], counts)


def _varies(codes: Codes, keys: Codes) -> Mask:
    """For each row, whether those with its key have several codes."""
    found, group = distinct(keys)
    example = np.empty(len(found), codes.dtype)
    example[group] = codes
    return (np.bincount(group, codes != example[group]) > 0)[group]
