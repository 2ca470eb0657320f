"""Small runs of the benchmarks `verdicts`, `coverage`, `units` and `gate`."""

import numpy as np
import pytest

from benchmarks import gates, simulations
from benchmarks.dependence import SCENARIOS
from benchmarks.experiments import EXPERIMENTS, nearest_neighbour

TRIALS = 300
# Two standard errors of a share near 10%, which the full benchmarks have no need to allow.
NOISE = 2 * (0.1 * 0.9 / TRIALS) ** 0.5


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    return simulations.Simulated(tmp_path_factory.mktemp("simulated") / "results.duckdb")


@pytest.mark.parametrize("design", EXPERIMENTS)
def test_equal_learners_seldom_win_or_stop_the_gate_and_intervals_hold_the_truth(simulated, design):
    """With the nearest neighbour, whose overlapping folds are the hardest to allow for."""
    experiment = EXPERIMENTS[design]
    equal = experiment.accuracies(nearest_neighbour, TRIALS)
    outcomes = simulated.outcomes(experiment, equal, "auto")
    assert 0 < (outcomes != 0).mean() <= simulations.MOST_FALSE_WINS + NOISE
    regressed, _ = gates.exits(gates.evidence(simulated, experiment, equal))
    assert regressed <= gates.MOST_FALSE_STOPS
    scores = simulated.as_learners(experiment, equal).scores()
    assert simulations.covered(scores, np.nanmean(equal)) >= simulations.LEAST_COVERAGE


@pytest.mark.parametrize("name", SCENARIOS)
def test_instances_that_belong_together_give_few_false_wins_and_honest_intervals(simulated, name):
    scenario = SCENARIOS[name]
    equal = scenario.scores(TRIALS)
    assert gates.exits(gates.evidence(simulated, scenario, equal))[0] <= gates.MOST_FALSE_STOPS
    (pairs,) = simulated.differences(scenario, equal)
    assert (pairs.outcome != 0).mean() <= simulations.MOST_FALSE_WINS
    _, low, high = pairs.interval
    assert ((low <= 0) & (high >= 0)).mean() >= simulations.LEAST_COVERAGE


def test_signed_ranks_would_fail_on_repeated_folds_and_real_gaps_are_still_found(simulated):
    experiment = EXPERIMENTS["3 × 10 folds"]
    equal = experiment.accuracies(nearest_neighbour, 50)
    assert (simulated.outcomes(experiment, equal, "signed-rank") != 0).mean() > 0.25
    unequal = experiment.accuracies(nearest_neighbour, 50, weaker=1)
    assert (simulated.outcomes(experiment, unequal, "auto") < 0).mean() > 0.6
    assert gates.exits(gates.evidence(simulated, experiment, unequal))[0] > 0.5


@pytest.mark.parametrize("name", gates.COLLAPSES)
def test_no_collapse_passes_the_gate(simulated, name):
    experiment, scores = gates.collapse(name, 0.1, 200)
    assert sum(gates.exits(gates.evidence(simulated, experiment, scores))) == pytest.approx(1)


@pytest.mark.parametrize("name", ["mean", "win-rate", "elo", "skill"])
def test_intervals_over_ten_datasets_hold_the_truth(name):
    assert simulations.aggregate_coverage(name, 10, 100) >= simulations.LEAST_COVERAGE


def test_intervals_of_the_interquartile_mean_hold_the_truth():
    assert simulations.iqm_coverage(5, 3, 300) >= simulations.LEAST_COVERAGE
