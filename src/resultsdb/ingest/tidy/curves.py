"""Learning curves: of a run's scores at each step of training, `--step` picks one."""

import numpy as np
import pandas as pd

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import counted
from resultsdb.ingest.doubt import Doubt, Remedy
from resultsdb.ingest.labels import Mask
from resultsdb.ingest.read.categoricals import groups, text_of
from resultsdb.ingest.tidy.melt import SCORE_KEY

# Runs that log when an episode ends stop at slightly different steps.
_MOST_SHORTFALL = 0.05
_MOST_SHORTER_SCHEDULE = 0.1


def at_step(curves: pd.DataFrame, step: str, notes: list[str]) -> pd.DataFrame:
    """Keep each run's score at the step. One that did not get there has failed.

    It takes the whole call, since each run may have a file of its own.
    """
    wanted = _wanted(step)
    run, examples = groups([text_of(curves, name) for name in SCORE_KEY])
    points = pd.DataFrame({"run": run, "step": curves["step"].to_numpy()})
    is_scored = curves["value"].notna().to_numpy() & (points["step"].to_numpy() <= wanted)
    scored = points[is_scored].sort_values("step")
    if scored.empty and np.isfinite(wanted):
        raise ResultsError(f"No run has a score at step {step} or before it.")
    runs = curves.iloc[examples].reset_index(drop=True)
    runs["cell"] = groups([text_of(runs, "dataset"), text_of(runs, "measure")])[0]
    runs["reached"] = scored.groupby("run")["step"].max()
    runs["interval"] = scored.groupby("run")["step"].diff().groupby(scored["run"]).max()
    runs["end"] = (
        wanted if np.isfinite(wanted) else runs.groupby("cell")["reached"].transform("max")
    )
    runs["last"] = points.groupby("run")["step"].max()
    if step == "last":
        runs = _at_common_schedule(runs, scored, notes)
    is_short = _diverged(runs) if step == "final" else _stopped_short(runs, step, notes)
    is_kept = is_scored & (points["step"].to_numpy() == runs["reached"].to_numpy()[run])
    is_kept &= ~is_short[run]
    is_kept[examples[is_short]] = True
    picked: pd.DataFrame = curves[is_kept]
    return picked.assign(value=picked["value"].mask(is_short[run][is_kept]))


def _wanted(step: str) -> float:
    try:
        number = np.inf if step in ("last", "final") else float(step)
    except ValueError:
        number = np.nan
    if np.isnan(number):
        raise ResultsError(f"--step is final, last or a number, not {step!r}.")
    return number


def _diverged(runs: pd.DataFrame) -> Mask:
    """The runs with no score, or whose steps went on without one for longer than they ever had."""
    silence = runs["last"] - runs["reached"]
    return (runs["reached"].isna() | ((silence > 0) & ~(silence < runs["interval"]))).to_numpy()


def _at_common_schedule(runs: pd.DataFrame, scored: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """A learner whose runs all end at one step near the others' has a schedule, not a crash."""
    ends = runs.groupby(["cell", "learner"], observed=True)["reached"]
    is_even = (ends.transform("min") == ends.transform("max")) & (ends.transform("size") > 1)
    is_near = runs["reached"] >= (1 - _MOST_SHORTER_SCHEDULE) * runs["end"]
    schedule = runs["reached"].where(is_even & is_near & ~_diverged(runs))
    common = schedule.groupby(runs["cell"]).transform("min")
    # The others can be compared there only if they have a score there.
    is_there = scored["step"].to_numpy() == common.to_numpy()[scored["run"]]
    lacks_it = (runs["reached"] > common) & ~runs.index.isin(scored["run"][is_there])
    common = common.where(~lacks_it.groupby(runs["cell"]).transform("any") & (common < runs["end"]))
    if common.notna().any():
        one = runs[schedule == common].iloc[0]
        notes.append(
            f"all runs of {one['learner']} end at step {one['reached']:.15g} on {one['dataset']}, "
            "so the others are compared there too"
        )
    reached = runs["reached"].mask(runs["reached"] > common, common)
    return runs.assign(end=common.fillna(runs["end"]), reached=reached)


def _stopped_short(runs: pd.DataFrame, step: str, notes: list[str]) -> Mask:
    shortfall = runs["end"] - runs["reached"]
    is_near = (shortfall < runs["interval"]) & (shortfall <= _MOST_SHORTFALL * runs["end"])
    stopped = runs[(shortfall > 0) & ~is_near]
    if len(stopped):
        one, common = stopped.iloc[0], f"{runs['reached'].min():.15g}"
        example = (
            f"{one['learner']} on {one['dataset']} has none after step {one['reached']:.15g} of "
            f"{one['end']:.15g}"
        )
        if 2 * len(stopped) > runs["reached"].count():
            remedies: list[Remedy] = [{"step": "final"}] if step == "last" else []
            raise Doubt(
                f"Most runs have no score at the step that is asked for: {example}.",
                [*remedies, {"step": common}],
                "Pass a --step that they all have.",
            )
        notes.append(
            f"runs that stopped early have failed ({counted(len(stopped), 'score')}): {example}; "
            f"--step {common} compares them all there, and --step final each at its own end"
        )
    return (runs["reached"].isna() | runs.index.isin(stopped.index)).to_numpy()
