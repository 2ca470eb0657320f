"""The AutoML Benchmark's results and predictions."""

import re
from dataclasses import replace

import numpy as np

from resultsdb.ingest.blocks import Block, Reading, ScoreBlock
from resultsdb.ingest.detect.long import read_measure_and_value, score_blocks
from resultsdb.ingest.detect.predictions import prediction_reading
from resultsdb.ingest.detect.roles import Roles
from resultsdb.measures import describe

_PREDICTIONS_PATH = re.compile(
    r"(?P<learner>[^/.]+)\.[^/]+/predictions/(?P<dataset>[^/]+)/(?P<fold>\d+)/predictions\.csv$"
)


def read_amlb_results(roles: Roles) -> Reading | None:
    if not roles.has_columns("task", "framework", "fold", "result", "id"):
        return None
    roles.prefer("learner", "framework")
    roles.prefer("dataset", "task")
    roles.prefer("case", "fold")  # each framework draws its own seed
    # `result` repeats one of these, a different one from task to task.
    measures = {c: c.name for c in roles.free() if describe(c.name).direction and c.is_numeric}
    quality = [column for column in measures if describe(column.name).kind == "quality"]
    if not quality and (reading := read_measure_and_value(roles)):
        return reading
    measures |= {c: c.name for c in roles.free() if describe(c.name).direction and not c.sample}
    failed = np.ones(roles.table.size, np.bool_)
    for column in quality:
        failed &= np.isnan(roles.numbers(column))
    # A finished run leaves the measures of other kinds of task empty.
    blocks: list[Block] = [
        replace(block, present=failed | ~np.isnan(block.value))
        for block in score_blocks(roles, measures)
        if isinstance(block, ScoreBlock)
    ]
    return Reading("AutoML Benchmark", blocks)


def read_amlb_predictions(roles: Roles) -> Reading | None:
    headers = [column.name for column in roles.table.columns]
    if headers[-2:] != ["predictions", "truth"] or roles.candidates("learner"):
        return None
    if roles.path and (match := _PREDICTIONS_PATH.search(roles.path.absolute().as_posix())):
        roles.defaults |= match.groupdict()
    return prediction_reading(roles, roles.options.task, by_order=True)
