"""The info that a table's columns give: where its results came from, or why they failed."""

from collections.abc import Iterator

import pandas as pd

from resultsdb.experiment.names import matching
from resultsdb.ingest.infer.row_names import failed_rows
from resultsdb.ingest.info import is_failure_key, words_for_nothing
from resultsdb.ingest.read.categoricals import (
    constant,
    from_codes,
    groups,
    names_of,
    renamed,
    text_of,
    where,
)
from resultsdb.ingest.tidy.melt import Melted

INFO_COLUMNS = ["learner", "dataset", "case", "key", "value", "file"]


def info_rows(melted: Melted) -> Iterator[pd.DataFrame]:
    """A frame for each column of info. A row that gives no result gives no info."""
    plan, table = melted.plan, melted.plan.table
    for column in plan.of("info"):
        only_failed = plan.uses[column].called
        key = only_failed or column.name or f"column {plan.header(column)}"
        cells = [table.as_typed(cell).strip() for cell in table.distinct(column)]
        nothing = words_for_nothing(key)
        texts = ["" if cell.lower() in nothing else cell for cell in cells]
        if not any(texts):
            continue
        results = _results(melted, bool(only_failed))
        value = renamed(table.text(column), texts)[results.index.to_numpy()]
        rows = results.assign(value=value).drop_duplicates(ignore_index=True)
        if not is_failure_key(key):
            rows = _whole_where_alike(rows)
        rows = rows[where(text_of(rows, "value"), bool)]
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
    codes = pd.DataFrame({"case": case.codes, "value": text_of(rows, "value").codes})
    run = groups([text_of(rows, "learner"), text_of(rows, "dataset")])[0]
    is_alike = codes.groupby([rows["file"], run])["value"].transform("nunique") == 1
    has_several = codes.groupby(rows["file"])["case"].transform("nunique") > 1
    names = names_of(case)
    if "" not in names:
        names.append("")
    whole = codes["case"].astype(int).mask(is_alike & has_several, names.index(""))
    return rows.assign(case=from_codes(whole.to_numpy(), names)).drop_duplicates()
