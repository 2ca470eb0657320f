"""The summaries of fev, the forecasting benchmark."""

import re
import zlib
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache

import pandas as pd

from resultsdb.experiment.measures import MeasureSpec, describe
from resultsdb.experiment.names import clean_case_label
from resultsdb.ingest.definitions import Defined, agreed
from resultsdb.ingest.infer.plan import Plan
from resultsdb.ingest.infer.row_names import row_names
from resultsdb.ingest.read.categoricals import encoded
from resultsdb.ingest.vocabulary import header_key

# The scaled and the mean quantile loss, whose names mean other things elsewhere.
_FEV_MEASURES = {"sql": MeasureSpec("lower"), "mql": MeasureSpec("lower", has_units=True)}
# fev's own `TASK_DEF_COLUMNS`, with the windows, and with the data's fingerprint for their path.
_DEFINITION = """
    dataset_config horizon num_windows initial_cutoff window_step_size min_context_length
    max_context_length seasonality eval_metric extra_metrics quantile_levels id_column
    timestamp_column target generate_univariate_targets_from known_dynamic_columns
    past_dynamic_columns static_columns dataset_fingerprint
"""
_FINGERPRINT = "dataset_fingerprint"
_SPELLING = re.compile(r"[\s'\"]")
_PLAIN = re.compile(r"[\w.:-]{1,20}")
_DATE = re.compile(r"\d+[-/.]\w+[-/.]\d+([T ].*)?")


def fev(plan: Plan) -> Plan | None:
    if not plan.has_columns("evalmetric", "testerror", "horizon"):
        return None
    dataset = [key for key in ("taskname", "datasetname", "datasetconfig") if plan.column(key)]
    plan = _defined(plan.tool("fev", learner="modelname", dataset=dataset[:1], case=[]))
    specs = {c: _FEV_MEASURES.get(c.name.lower()) or describe(c.name) for c in plan.free()}
    known = [
        c for c, spec in specs.items() if spec.direction and (c.sample or spec.kind == "quality")
    ]
    if sum(specs[column].kind == "quality" for column in known) > 1:
        known = [column for column in known if column is not plan.column("testerror")]  # a copy
    measures = {c.key: _FEV_MEASURES[c.key] for c in known if c.key in _FEV_MEASURES}
    return plan.having(measures=measures).measuring({column: column.name for column in known})


def _defined(plan: Plan) -> Plan:
    datasets, table = row_names(plan, "dataset"), plan.table
    if datasets is None or plan.options.unlike_tasks == "pair":
        return plan
    columns = {key: plan.column(header_key(key)) for key in _DEFINITION.split()}
    rows = table.rows(range(table.size))
    statements = []
    for row, dataset in enumerate(datasets.tolist()):
        definition = {key: _short(rows[row][c.position]) for key, c in columns.items() if c}
        if definition.get(_FINGERPRINT) == "none":  # fev could not work it out
            del definition[_FINGERPRINT]
        statements.append(Defined(table.place(row), dataset, definition))
    if plan.options.unlike_tasks == "separate":
        statements = [s._replace(dataset=_in_full(s.dataset, s.definition)) for s in statements]
        names = encoded(statement.dataset for statement in statements)
        plan = plan.deriving("dataset", names, plan.of("dataset"))
    return plan.having(definitions=agreed(statements))


@lru_cache(maxsize=1024)
def _short(cell: str) -> str:
    """The same however it was saved. A list of columns can be very long."""
    if _DATE.fullmatch(cell):
        with suppress(ValueError):
            cell = pd.Timestamp(cell).isoformat()  # as fev itself reads a cutoff
    text = clean_case_label(_SPELLING.sub("", cell)) or "none"
    return text if _PLAIN.fullmatch(text) else f"{zlib.crc32(text.encode()):08x}"


def _in_full(dataset: str, definition: Mapping[str, str]) -> str:
    return f"{dataset} (horizon={definition['horizon']}, {_short(str(definition))})"
