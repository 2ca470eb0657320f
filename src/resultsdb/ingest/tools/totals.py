"""Where a log states a run's figure, ours must equal it, or differ for a reason that is known."""

import math
from collections.abc import Iterator, Mapping
from statistics import fmean

import numpy as np
import pandas as pd

from resultsdb.experiment.names import counted
from resultsdb.ingest.doubt import TRUST, Doubt
from resultsdb.ingest.labels import Floats, encode
from resultsdb.ingest.tools.log import CaseScores, Log


def check_totals(runs: Mapping[str, list[Log]], is_trusted: bool) -> Iterator[str]:
    """Of the runs on one dataset, a note with both figures wherever they differ."""
    for learner, logs in runs.items():
        for log in logs:
            for measure in [name for name in log.cases if name in log.totals]:
                ours, stated = _our_mean(log, measure, runs), log.totals[measure]
                if _is_stated(log, measure, ours):
                    continue
                figures = _figures(learner, log.subtask or log.dataset, measure, ours, stated)
                reason = _reason(log, measure)
                if not (reason or is_trusted):
                    cause = f"{log.path}: {figures}, for no known reason."
                    raise Doubt(f"{cause} It may have been edited or cut short.", [TRUST])
                yield f"{figures}: {reason or 'no reason is known'}"
        for measure in logs[0].group_totals:
            if all(measure in log.cases for log in logs):
                ours, stated = pooled(measure, logs), group_total(measure, logs)
                if abs(ours - stated) > 1e-6 * abs(stated):
                    figures = _figures(learner, logs[0].dataset, measure, ours, stated)
                    yield f"{figures}: it combines its subtasks, and here all documents count alike"


def group_total(measure: str, logs: list[Log]) -> float:
    """NaN unless one run of the tool gave all of these logs, and states it."""
    figures = {(log.time, log.group_totals.get(measure, math.nan)) for log in logs}
    return figures.pop()[1] if len(figures) == 1 else math.nan


def pooled(measure: str, logs: list[Log]) -> float:
    return fmean([log.mean(measure) for log in logs], [log.size for log in logs])


def _figures(learner: str, dataset: str, measure: str, ours: float, stated: float) -> str:
    return f"{learner} has {measure} {ours:.4g} on {dataset}, where its log states {stated:.4g}"


def _is_stated(log: Log, measure: str, figure: float) -> bool:
    stated = log.totals[measure]
    return math.isnan(stated) or math.isclose(figure, stated, rel_tol=1e-6, abs_tol=log.rounding)


def _our_mean(log: Log, measure: str, runs: Mapping[str, list[Log]]) -> float:
    """As a ranking has it: an instance with a failure takes the worst score of any instance."""
    if not math.isnan(log.mean(measure)):
        return log.mean(measure)
    scored = [other for logs in runs.values() for other in logs if measure in other.cases]
    scores = np.concatenate([_by_instance(other.cases[measure]) for other in scored])
    worse = np.fmax if log.specs[measure].direction == "lower" else np.fmin
    return float(np.nan_to_num(_by_instance(log.cases[measure]), nan=worse.reduce(scores)).mean())


def _by_instance(cases: CaseScores) -> Floats:
    codes = encode(cases.ids).codes
    return np.bincount(codes, cases.values) / np.bincount(codes)


def _reason(log: Log, measure: str) -> str | None:
    """A way to average the cases that gives the tool's figure."""
    ids, values, _ = log.cases[measure]
    size = max(len(values), log.size)
    unscored = f"{counted(size - int(np.sum(~np.isnan(values))), 'case')} with no score"
    if _is_stated(log, measure, pd.Series(values).groupby(np.array(ids)).mean().mean()):
        return f"the tool leaves out {unscored}, and here a failure takes the worst score of any"
    if _is_stated(log, measure, float(np.nansum(values)) / size):
        return f"the tool counts {unscored} as 0"
    return None
