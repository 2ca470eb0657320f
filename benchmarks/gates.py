"""How often the gate stops an equal version, a worse one and a collapse, by its own code."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.dependence import SCENARIOS
from benchmarks.experiments import ALGORITHMS, EXPERIMENTS, Experiment
from benchmarks.findings import Finding
from benchmarks.simulations import Design, Simulated
from benchmarks.workspace import Workspace
from resultsdb.analysis.two_learners.gate import Evidence, decide, weigh

MOST_FALSE_STOPS = 0.07
_CELLS = 20

# The columns of the cases with their sizes, how many cases fall, and from what score to what.
COLLAPSES = {
    "10 of 200 Dice scores": ({"instance": 200}, 10, 0.8, 0.0),
    "4 of 10 seeds": ({"seed": 10}, 4, 0.9, 0.1),
    "4 of 10 folds": ({"fold": 10}, 4, 0.9, 0.1),
    "2 of 20 patients": ({"patient": 20, "slice": 5}, 10, 0.8, 0.0),
    "1 of 3 seeds × 30 instances": ({"seed": 3, "instance": 30}, 30, 0.9, 0.1),
}


def evidence(simulated: Simulated, experiment: Design, scores: np.ndarray) -> Evidence:
    """Of each trial, whose first learner is the new version."""
    parts = [weigh(pairs, margin=0) for pairs in simulated.differences(experiment, scores)]
    return Evidence.joined(parts)


def exits(trials: Evidence, cells: int = 1) -> tuple[float, float]:
    """The shares of gates that exit with 3 and with 4, where each gate has so many trials."""
    results, _ = decide(Evidence(*(x.reshape(-1, cells) for x in trials)), 0.05, prove=False)
    regressed = (results == "worse").any(axis=1)
    undecided = (results == "collapsed").any(axis=1) | (results == "too_few_cases").all(axis=1)
    return float(regressed.mean()), float((undecided & ~regressed).mean())


def collapse(name: str, noise: float, trials: int) -> tuple[Experiment, np.ndarray]:
    sizes, n_fallen, high, low = COLLAPSES[name]
    scores = np.random.default_rng(0).normal(high, noise, (2, trials, math.prod(sizes.values())))
    scores[0, :, :n_fallen] += low - high
    return _crossed(sizes), scores.clip(0, 1)


def _crossed(sizes: dict[str, int]) -> Experiment:
    return Experiment(next(iter(sizes.values())), 1, 1, tuple(sizes))


def gate(space: Workspace) -> Iterator[Finding]:
    """Over 2,000 equal versions and 200 worse ones in each design, and 1,000 of each collapse."""
    simulated = Simulated(space.folder / "gate.duckdb")
    trials = _CELLS * max(round(100 * space.scale), 1)

    def of_equals(what: str, experiment: Design, scores: np.ndarray, power: str) -> Finding:
        equal = evidence(simulated, experiment, scores)
        alone, among = exits(equal), exits(equal, _CELLS)
        measured = (
            f"equal versions exit 3 and 4: {alone[0]:.1%} and {alone[1]:.1%} with one cell, "
            f"{among[0]:.0%} and {among[1]:.0%} with {_CELLS}{power}"
        )
        is_met = max(alone[0], among[0]) <= MOST_FALSE_STOPS
        return Finding(what, measured, f"≤ {MOST_FALSE_STOPS:.0%} exit 3", is_met)

    for design, experiment in EXPERIMENTS.items():
        for name, algorithm in ALGORITHMS.items():
            worse = experiment.accuracies(algorithm, trials // 10, weaker=0.6, seed=1)
            caught, _ = exits(evidence(simulated, experiment, worse))
            gap = np.nanmean(worse[1]) - np.nanmean(worse[0])
            equal = experiment.accuracies(algorithm, trials)
            power = f"; worse by {gap:.2f} exits 3: {caught:.0%}"
            yield of_equals(f"{design}, {name}", experiment, equal, power)
    for name, scenario in SCENARIOS.items():
        worse = scenario.scores(trials // 10, is_equal=False)
        caught, _ = exits(evidence(simulated, scenario, worse))
        yield of_equals(name, scenario, scenario.scores(trials), f"; worse exits 3: {caught:.0%}")
    for column, n_cases in (("seed", 5), ("seed", 10), ("instance", 200)):
        skewed = np.random.default_rng(0).lognormal(0, 1.5, (2, trials, n_cases))
        design = replace(_crossed({column: n_cases}), measure="mae")
        yield of_equals(f"{n_cases} {column}s, log-normal", design, skewed, "")
    for name in COLLAPSES:
        for noise in (0.01, 0.05, 0.1):
            stopped = exits(evidence(simulated, *collapse(name, noise, trials // 2)))
            measured = f"{stopped[0]:.1%} exit 3 and {stopped[1]:.1%} exit 4"
            yield Finding(f"{name} fall, SD {noise}", measured, "none pass", sum(stopped) > 0.9999)
