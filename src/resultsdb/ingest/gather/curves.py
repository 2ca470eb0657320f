"""Learning curves: of a run's scores at each step of training, `--step` picks one."""

import re
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import counted
from resultsdb.ingest.cells.columns import Column
from resultsdb.ingest.cells.labels import Floats, Mask, groups, name_at
from resultsdb.ingest.gather.assemble import Origin, Stack
from resultsdb.ingest.gather.blocks import ScoreBlock
from resultsdb.ingest.gather.spellings import joined
from resultsdb.ingest.plan import Doubt

Scored = list[tuple[Origin, ScoreBlock]]

_NUMBER_AT_END = re.compile(r"\D*(\d+)")
# Runs that log when an episode ends stop at slightly different steps.
_MOST_SHORTFALL = 0.05


def wanted_step(step: str) -> float:
    """`last` is infinite."""
    try:
        number = np.inf if step == "last" else float(step)
    except ValueError:
        number = np.nan
    if np.isnan(number):
        raise ResultsError(f"--step is last or a number, not {step!r}.")
    return number


def step_numbers(column: Column) -> Floats:
    """`checkpoint-500` is step 500. NaN where a row has none."""
    values, odd = column.floats(".")
    named = [match[1] if (match := _NUMBER_AT_END.fullmatch(n)) else "nan" for n in odd.names]
    values[np.isnan(values)] = np.array(named, np.float64)[odd.codes]
    return values


def at_step(scored: Scored, step: str, notes: list[str]) -> Scored:
    """Keep each run's score at the step. One that did not get there has failed.

    It takes the whole call, since each run may have a file of its own.
    """
    curves = [(origin, block) for origin, block in scored if block.step is not None]
    if not curves:
        notes.append("--step is not used, as no column counts steps or epochs")
        return scored
    stack = Stack(curves, notes)
    learner, dataset, case, measure = (
        joined(stack.labels(field)) for field in ("learner", "dataset", "case", "measure")
    )
    steps, values, wanted = stack.floats("step"), stack.floats("value"), wanted_step(step)
    run, examples = groups([learner, dataset, case, measure])
    is_scored = ~np.isnan(values) & (steps <= wanted)
    reached, interval = _progress(run[is_scored], steps[is_scored], len(examples))
    cell = groups([dataset, measure])[0][examples]
    end = np.full(cell.max() + 1, wanted if np.isfinite(wanted) else -np.inf)
    np.maximum.at(end, cell, reached)
    is_logged = np.isfinite(reached)
    shortfall = np.subtract(end[cell], reached, out=np.full(len(cell), np.inf), where=is_logged)
    is_near = (shortfall < interval) & (shortfall <= _MOST_SHORTFALL * end[cell])
    is_short = (shortfall > 0) & ~is_near
    if not is_logged.any() and np.isfinite(wanted):
        raise ResultsError(f"No run has a score at step {step} or before it.")
    if (stopped := is_short & is_logged).any():
        one = int(np.argmax(stopped))
        row, common = int(examples[one]), f"{reached[is_logged].min():.15g}"
        example = (
            f"{name_at(learner, row)} on {name_at(dataset, row)} has none after step "
            f"{reached[one]:.15g} of {end[cell[one]]:.15g}"
        )
        if 2 * np.count_nonzero(stopped) > np.count_nonzero(is_logged):
            cause = f"Most runs have no score at the step that is asked for: {example}."
            raise Doubt(cause, [{"step": common}], "Pass a --step that they all have.")
        notes.append(
            f"runs that stopped early have failed ({counted(int(stopped.sum()), 'score')}): "
            f"{example}; --step {common} compares them all there"
        )
    is_kept: Mask = is_scored & (steps == reached[run]) & ~is_short[run]
    is_kept[examples[is_short]] = True
    values = np.where(is_short[run], np.nan, values)
    return [pair for pair in scored if pair[1].step is None] + _split(stack, is_kept, values)


def _progress(run: NDArray[np.int32], steps: Floats, runs: int) -> tuple[Floats, Floats]:
    """Each run's last step, and the longest stretch between two of its steps."""
    order = np.lexsort((steps, run))
    run, steps = run[order], steps[order]
    reached, interval = np.full(runs, -np.inf), np.zeros(runs)
    np.maximum.at(reached, run, steps)
    follows = run[1:] == run[:-1]
    np.maximum.at(interval, run[1:][follows], np.diff(steps)[follows])
    return reached, interval


def _split(stack: Stack[ScoreBlock], is_kept: Mask, values: Floats) -> Scored:
    """Back into the stack's blocks."""
    entries = slice(None) if stack.kept is None else stack.kept
    present, value = np.zeros(stack.starts[-1], np.bool_), np.zeros(stack.starts[-1])
    present[entries], value[entries] = is_kept, values
    spans = map(slice, stack.starts[:-1], stack.starts[1:])
    return [
        (origin, replace(block, value=value[span], present=present[span]))
        for origin, block, span in zip(stack.origins, stack.blocks, spans, strict=True)
        if present[span].any()
    ]
