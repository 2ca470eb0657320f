"""`gate`: what stops a new version, and what must not."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from scipy import stats

from resultsdb import ResultsError, ResultsWarning

NOISE = np.random.default_rng(0).normal(0, 0.002, (2, 30, 10))


def version(accuracies, case="seed", **columns):
    """From [datasets, cases]."""
    dataset, number = np.indices(np.shape(accuracies)).reshape(2, -1)
    names = [f"d{each}" for each in dataset]
    return pd.DataFrame(
        {**columns, "dataset": names, case: number, "accuracy": np.ravel(accuracies)}
    )


def verdict(found):
    return found.attrs["exit_code"], sorted(set(found.result))


def test_one_worse_cell_among_many_stops_it_unless_it_is_within_the_margin(db):
    new, old = 0.8 + NOISE
    new[7] -= 0.02
    new[8] += 0.1
    db.ingest(version(new, learner="v2"), version(old, learner="v1"), no_refresh=True)
    found = db.gate("v2", "v1")
    assert (found.attrs["exit_code"], found.dataset.tolist()) == (3, ["d7"])
    test = stats.ttest_rel(new[7], old[7])
    assert found.p_adjusted[0] == approx(30 * test.pvalue)
    assert (found.low[0], found.high[0]) == approx(tuple(test.confidence_interval()))
    assert verdict(db.gate("v2", "v1", margin=0.01)) == (3, ["worse"])
    assert verdict(db.gate("v2", "v1", margin=0.03)) == (0, ["ok", "within_margin"])
    assert verdict(db.gate("v2", "v1", dataset="d8")) == (0, ["ok"])


def test_a_check_that_cannot_fail_does_not_pass(file_db):
    new, old = 0.8 + NOISE[:, :1]
    few = file_db.gate(version(new[:, :3] - 0.05), version(old[:, :3]))
    assert verdict(few) == (4, ["too_few_cases"])
    assert verdict(file_db.gate(version(old), version(old))) == (0, ["ok"])
    same = version(old[:, :3], "fold")
    assert verdict(file_db.gate(same.assign(accuracy=same.accuracy - 0.5), same))[0] == 4


def test_a_collapse_on_one_dataset_is_not_lost_in_a_test_across_datasets(file_db):
    new, old = 0.8 + NOISE[:, :8, :5]
    new[3] -= 0.5
    found = file_db.gate(version(new), version(old))
    assert (found.attrs["exit_code"], found.dataset.tolist()) == (3, ["d3"])
    assert found.p_adjusted[0] == approx(8 * stats.ttest_rel(new[3], old[3]).pvalue)
    mostly_single = [version(each).query("dataset == 'd3' or seed == 0") for each in (new, old)]
    assert file_db.gate(*mostly_single).dataset.tolist() == ["d3"]


@pytest.mark.parametrize(("name", "code"), [("folds", 4), ("seeds", 3), ("tail", 3)])
def test_a_collapse_of_some_cases_does_not_pass(file_db, shared, name, code):
    file_db.ingest(shared / f"data/hard/open/verdicts/gate_{name}.csv", no_refresh=True)
    assert file_db.gate("new", "old").attrs["exit_code"] == code
    assert file_db.gate("old", "new").attrs["exit_code"] == 0


@pytest.mark.parametrize(("n_runs", "others"), [(1, 10), (3, 10), (1, 1), (3, 3)])
def test_a_collapse_with_too_few_runs_to_prove_it_is_undecided(file_db, n_runs, others):
    new, old = 0.9 + NOISE[:, :12]
    new[3] -= 0.8
    kept = f"seed < {n_runs} or (dataset != 'd3' and seed < {others})"
    found = file_db.gate(version(new).query(kept), version(old).query(kept))
    assert (verdict(found), found.dataset.tolist()) == ((4, ["collapsed"]), ["d3"])


def test_a_collapse_on_two_folds_is_not_lost_in_the_correction(file_db):
    new, old = 0.9 + 10 * NOISE[:, :5, :2]
    new[3] -= [0.8, 0.7]
    found = file_db.gate(version(new, "fold"), version(old, "fold"))
    assert (verdict(found), found.dataset.tolist()) == ((4, ["collapsed"]), ["d3"])


def test_a_few_fallen_cases_among_many_noisy_ones_are_counted(file_db):
    new, old = np.random.default_rng(0).uniform(0.6, 0.95, (2, 1, 200))
    new[0, :10] = 0
    new += 0.99 * (old.mean() - new.mean()) * (new > 0)
    found = file_db.gate(version(new, "instance"), version(old, "instance"))
    assert verdict(found) == (4, ["collapsed"])


def test_a_few_wild_predictions_do_not_pass(file_db):
    errors = np.random.default_rng(0).normal(size=(2, 100))
    errors[0, :5] *= 300
    table = pd.DataFrame({"instance": range(100), "actual": np.linspace(10, 20, 100)})
    new, old = (table.assign(dataset="d", predicted=table.actual + each) for each in errors)
    assert verdict(file_db.gate(new, old)) == (4, ["collapsed"])


def test_a_diverged_case_does_not_pass(file_db):
    new, old = (version(each).rename(columns={"accuracy": "rmse"}) for each in 1 + NOISE[:, :1])
    new.loc[0, "rmse"] = np.inf
    assert verdict(file_db.gate(new, old)) == (4, ["collapsed"])
    assert verdict(file_db.gate(old, new)) == (0, ["ok"])


def test_a_proof_needs_the_interval_within_the_margin(file_db):
    new, old = 0.8 + NOISE[:, :1]
    low, _ = stats.ttest_rel(new[0], old[0]).confidence_interval()
    for margin, expected in [(-1.01 * low, (0, ["ok"])), (-0.99 * low, (4, ["unproven"]))]:
        found = file_db.gate(version(new), version(old), margin=margin, prove=True)
        assert verdict(found) == expected
        assert "They test a difference of 0, not the margin" in found.attrs["notes"][1]
    few = file_db.gate(version(new[:, :3]), version(old[:, :3]), margin=0.5, prove=True)
    assert verdict(few) == (4, ["unproven"])
    assert verdict(file_db.gate(version(new - 0.1), version(old), prove=True)) == (3, ["worse"])


def test_a_pass_says_what_it_could_not_see(file_db):
    single = version(0.8 + NOISE[0, :8, :1]).assign(score=0.5)
    with pytest.warns(ResultsWarning, match="no direction is known: score"):
        found = file_db.gate(single, single)
    assert verdict(found) == (0, ["ok"])
    assert "can miss a regression" in found.attrs["notes"][-1]


def test_single_scores_are_compared_across_datasets_in_the_measures_direction(file_db):
    old = pd.DataFrame({"dataset": list("abcdefg"), "rmse": 2.0 ** np.arange(7)})
    assert verdict(file_db.gate(old.assign(rmse=old.rmse * 1.1), old)) == (3, ["worse"])
    assert verdict(file_db.gate(old.assign(rmse=old.rmse * 0.9), old)) == (0, ["ok"])


@pytest.mark.parametrize("case", ["instance", "fold", "seed"])
def test_lacking_or_failing_cases_stops_it_but_fewer_seeds_do_not(file_db, case):
    new, old = (version(each, case) for each in (0.9 + NOISE[0, :2], 0.8 + NOISE[1, :2]))
    failed = file_db.gate(new.assign(accuracy=new.accuracy.mask(new.index == 3)), old)
    assert (verdict(failed), failed.lacking.tolist()) == ((3, ["lacks_cases"]), [1])
    assert file_db.gate(new[:10], old).lacking.tolist() == [10]
    assert verdict(file_db.gate(new[1:], old))[0] == (0 if case == "seed" else 3)
    elsewhere = new.assign(**{case: new[case] + 100})
    assert verdict(file_db.gate(elsewhere, old))[0] == (0 if case == "seed" else 3)


def test_cases_that_the_old_version_failed_hide_no_regression(file_db):
    old = version([[*(0.8 + NOISE[1, 0]), *[np.nan] * 9]], "instance")
    new = version([[*(0.7 + NOISE[0, 0]), *[0.9] * 9]], "instance")
    assert verdict(file_db.gate(new, old)) == (3, ["worse"])


def test_a_file_is_held_to_a_stored_learner_of_the_same_name_and_nothing_is_stored(cli, tmp_path):
    def predictions(error):
        actual = np.arange(10.0, 30.0)
        table = pd.DataFrame({"instance": range(20), "actual": actual, "predicted": actual + error})
        return table.assign(learner="model", dataset="a|*b*")

    pd.concat([predictions(1.5), predictions(9.5).assign(learner="other")]).to_csv(
        "old.csv", index=False
    )
    predictions(2.5).to_csv("new.csv", index=False)
    cli("ingest", "old.csv")
    before = (tmp_path / "results.duckdb").read_bytes()
    lines = cli("gate", "new.csv", "model", "--format=markdown", exit_code=3).stdout.splitlines()
    assert lines[0].startswith("**Regression: new.csv is significantly worse than model in")
    assert r"a\|\*b\*" in lines[4]
    assert "Holm" in lines[-1]
    cli("gate", "new.csv", "other")
    assert "has model and other" in cli("gate", "new.csv", "old.csv", exit_code=1).stderr
    assert (tmp_path / "results.duckdb").read_bytes() == before


def test_files_that_name_neither_learner_nor_dataset_are_of_one_dataset(cli):
    for name, accuracies in zip(("new", "old"), NOISE[:, :1] + [[[0.7]], [[0.8]]], strict=True):
        version(accuracies).drop(columns="dataset").to_csv(f"{name}.csv", index=False)
    assert "significantly worse" in cli("gate", "new.csv", "old.csv", exit_code=3).stderr
    cli("ingest", "new.csv", "--as-learner=v1", "--as-dataset=iris")
    assert "accuracy on iris" in cli("gate", "old.csv", "v1").stderr


def test_nothing_to_compare_with_is_an_error(file_db):
    new = version(0.8 + NOISE[0, :1])
    with pytest.raises(ResultsError, match="old has no score"):
        file_db.gate(new, new.assign(accuracy=np.nan, time=1.5))
