"""`scores`: against the tools whose aggregates it gives, and on awkward studies."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

# Estimate, low and high. From fev 0.10.0's `leaderboard` of MASE, with 20,000 resamples and
# `missing_strategy="drop"`.
FEV = {
    "win-rate": {
        "Chronos-2": (0.9635416667, 0.9375, 0.98958),
        "AutoARIMA": (0.4166666667, 0.36458, 0.46354),
        "Seasonal Naive": (0.1197916667, 0.07292, 0.16667),
    },
    "skill": {
        "Chronos-2": (0.3587997337, 0.31878, 0.39834),
        "AutoARIMA": (0.1207997745, 0.07306, 0.16592),
    },
}
# From bencheval 0.1.0's `leaderboard` of each dataset's mean error, with 3,000 resamples.
BENCHEVAL_ELO = {
    "HC2": (1391.0602, 1342.75, 1449.01),
    "ROCKET": (1203.9869, 1156.25, 1256.84),
    "Arsenal": (1164.3499, 1125.54, 1208.28),
    "CIF": (1069.8709, 1033.32, 1106.66),
    "BOSS": (956.0125, 910.47, 1003.29),
    "Catch22": (806.2023, 761.06, 847.52),
    "1NN-DTW": (711.2398, 648.11, 769.28),
    "CNN": (697.2775, 637.50, 748.69),
}
# From rliable 1.2.0's `get_interval_estimates` of `aggregate_iqm`, with 1,500 resamples.
RLIABLE_IQM = {
    "Arsenal": (0.90103454, 0.89984114, 0.90209605),
    "BOSS": (0.86533042, 0.86403525, 0.86667667),
    "1NN-DTW": (0.77835537, 0.777086, 0.77969931),
}


def assert_agrees(rows, expected):
    found = {row["learner"]: (row["estimate"], row["low"], row["high"]) for row in rows}
    for learner, (estimate, low, high) in expected.items():
        assert found[learner][0] == pytest.approx(estimate, rel=2e-7)
        assert found[learner][1:] == pytest.approx((low, high), abs=0.11 * (high - low))


def study(values, case="seed", measure="accuracy"):
    """From [learners, datasets, cases]. The learners are A, B and so on."""
    learner, dataset, number = np.indices(np.shape(values)).reshape(3, -1)
    columns = {"learner": [chr(65 + each) for each in learner], "dataset": dataset, case: number}
    return pd.DataFrame({**columns, measure: np.ravel(values)})


def test_win_rates_and_skill_are_fevs(studies, shared):
    run = studies.add(shared / "data/fev/fev_bench", "--measure MASE")
    for name, expected in FEV.items():
        options = f"--aggregate {name} --baseline 'Seasonal Naive' --missing common"
        assert_agrees(run(f"scores {options} --resamples 5000"), expected)


def test_elo_is_benchevals_and_the_interquartile_mean_is_rliables(studies, shared):
    first, *others = (
        shared / f"data/tsml/univariate/{name}_accuracy.csv" for name in BENCHEVAL_ELO
    )
    # rliable takes the resamples for independent runs.
    run = studies.add(first, " ".join([*map(str, others), "--cases-are runs"]))
    assert_agrees(run("scores --aggregate elo --missing common --resamples 3000"), BENCHEVAL_ELO)
    some = " ".join(f"--learner {name}" for name in RLIABLE_IQM)
    assert_agrees(run(f"scores --aggregate iqm --missing common {some}"), RLIABLE_IQM)


def test_a_measure_with_units_is_scored_by_win_rate_unless_it_is_normalized(studies):
    errors = np.array([[1, 1, 1, 900], [2, 3, 2, 100], [3, 2, np.nan, 500]])[..., None]
    run = studies.add(study(errors, measure="rmse"))
    found = run("scores")
    assert found.column("learner") == ["A", "B", "C"]
    assert found.column("estimate") == [0.75, 0.5, 0.25]
    assert found.column("low") == [None] * 3
    assert "needs 10 datasets" in found.said
    assert "1 missing result" in found.said
    assert run("scores --normalize").column("estimate") == [0.75, 0.375, 0.25]
    assert run("scores --aggregate mean").column("estimate") == [26.75, 126.75, 225.75]
    assert "--baseline" in run("scores --aggregate skill", exit_code=1).said
    assert "--missing common" in run("scores --missing skip", exit_code=1).said


def test_skill_in_accuracy_is_the_share_of_errors_saved(studies):
    for scale in (1, 100):
        run = studies.add(study(scale * np.array([[[0.9], [0.8]], [[0.8], [0.6]]])))
        found = run("scores --aggregate skill --baseline B").column("estimate")
        assert found == pytest.approx([0.5, 0])


def test_a_gap_in_skill_takes_the_baselines_value_whoever_else_competes(studies):
    errors = np.array([[1, 1, np.nan], [4, 4, 4], [400, 400, 400]])[..., None]
    run = studies.add(study(errors, measure="rmse"))
    for others in ("", "--learner A"):
        best = run(f"scores --aggregate skill --baseline B {others}")[0]
        assert best["estimate"] == pytest.approx(1 - (1 / 4 * 1 / 4 * 1) ** (1 / 3))


def test_few_datasets_have_intervals_from_their_cases(studies):
    values = np.random.default_rng(0).normal([[[0.8]], [[0.79]]], 0.02, (2, 3, 8))
    run = studies.add(study(values))
    variances = values[0].var(axis=1, ddof=1) / 8 / 3**2
    df = variances.sum() ** 2 / (variances**2 / 7).sum()
    found = run("scores")
    expected = stats.t(df, values[0].mean(), np.sqrt(variances.sum())).interval(0.95)
    assert (found[0]["low"], found[0]["high"]) == pytest.approx(expected)
    assert "hold for these datasets only" in found.said
    skill = run("scores --aggregate skill --baseline B")[0]
    errors = (1 - values).mean(axis=2)
    spread = np.sqrt((values.var(axis=2, ddof=1) / 8 / errors**2).sum()) / 3
    assert skill["high"] - skill["low"] == pytest.approx(2 * 2.08 * spread, rel=0.25)


@pytest.mark.parametrize(("case", "ratio"), [("seed", 0), ("fold", 1 / 7)])
def test_one_dataset_has_intervals_from_its_cases(studies, case, ratio):
    values = np.random.default_rng(0).normal([[[0.8]], [[0.7]]], 0.02, (2, 1, 8))
    found = studies.add(study(values, case))("scores")
    margin = stats.t.ppf(0.975, 7) * values[:, 0].std(axis=1, ddof=1) * np.sqrt(1 / 8 + ratio)
    assert_allclose(found.column("high"), values.mean(axis=(1, 2)) + margin)


def test_repeating_every_sample_does_not_narrow_an_interval(studies):
    once = study(np.random.default_rng(0).random((2, 1, 40)) < 0.7, "instance")
    once["accuracy"] = once.accuracy.astype(int)
    thrice = pd.concat(once.assign(seed=seed) for seed in range(3))
    found = studies.add(thrice)("scores")
    assert found == studies.add(once)("scores")
    wilson = stats.binomtest(round(40 * found[0]["estimate"]), 40).proportion_ci(method="wilson")
    assert (found[0]["low"], found[0]["high"]) == pytest.approx(wilson)


def test_a_median_and_a_share_of_errors_have_intervals_in_their_own_units(studies):
    rng = np.random.default_rng(0)
    table = study(100 * rng.lognormal(0, [[[0.2]], [[0.6]]], (2, 1, 60)), "instance", "predicted")
    run = studies.add(table.assign(actual=100), "--task regression")
    found = run("scores --measure mdmre --measure pred25")
    errors = (table.predicted[:60] / 100 - 1).abs()
    best = {row["measure"]: row for row in found if row["learner"] == "A"}
    assert best["mdmre"]["estimate"] == pytest.approx(errors.median())
    assert best["pred25"]["estimate"] == pytest.approx((errors <= 0.25).mean())
    for row in best.values():
        assert row["rank"] == 1
        assert 0.5 * row["estimate"] < row["low"] < row["estimate"] < row["high"] < 1
