"""nnU-Net's `summary.json`, in `DATASET/TRAINER/`, or in `fold_N/validation/` below that."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from resultsdb.experiment.measures import Kind, describe
from resultsdb.ingest.tools.log import CaseScores, Log
from resultsdb.ingest.tools.log_files import load_json

_START = re.compile(r'\s*\{\s*"(foreground_mean|metric_per_case)"')
_BELOW_TRAINER = re.compile(r"fold_\w+|validation|crossval_results_\w+|postprocessed")


def is_nnunet(path: Path, head: str) -> bool:
    return bool(_START.match(head))


def read_nnunet(paths: Sequence[Path], notes: list[str]) -> list[Log]:
    logs = list(map(_log, paths))
    # The summary of a cross-validation repeats those of its folds.
    with_folds = {(log.model, log.dataset) for log in logs if log.subtask}
    logs = [log for log in logs if log.subtask or (log.model, log.dataset) not in with_folds]
    notes += [
        f"a Dice of NaN means that {log.model} rightly saw nothing, so such images do not count"
        for log in logs
        if not log.cases
    ]
    return logs


def _log(path: Path) -> Log:
    summary = load_json(path)
    folders = list(path.absolute().parent.parts)
    fold = ""
    while _BELOW_TRAINER.fullmatch(folders[-1]):
        below = folders.pop()
        fold = below if below.startswith("fold_") else fold
    images = summary["metric_per_case"]
    log = Log(path, folders[-1], folders[-2], fold, size=len(images))
    ids = [re.split(r"[/\\]", image["reference_file"])[-1] for image in images]
    for measure in filter(lambda name: describe(name).direction, summary["foreground_mean"]):
        log.totals[measure] = np.float64(summary["foreground_mean"][measure])  # null is NaN
        kind: Kind = "quality" if measure == "Dice" else "secondary"  # IoU restates Dice
        log.specs[measure] = replace(describe(measure), kind=kind)
        labels = images[0]["metrics"]
        scores = [[image["metrics"][label][measure] for label in labels] for image in images]
        values = np.array(scores, float).mean(axis=1)
        # With a NaN, learners are scored on different images, and only nnU-Net's totals compare.
        if not np.isnan(values).any():
            log.cases[measure] = CaseScores(ids, values)
    return log
