"""friedman, anova, stability and duplicates on stored results."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013

from support.studies import runs, steady


def by_dataset(measure, **values):
    """One score a dataset."""
    table = runs(measure, **values)
    return table.assign(dataset="d" + table.pop("fold").astype(str))


def in_order(n_datasets, step=1):
    return {
        name: 10 + step * (i + 1) * np.arange(1, n_datasets + 1) / 10
        for i, name in enumerate("ABC")
    }


@pytest.mark.parametrize(("measure", "step"), [("rmse", 1), ("accuracy", -1)])
def test_friedman_follows_the_direction(studies, measure, step):
    run = studies.add(by_dataset(measure, **in_order(6, step)))
    ranks = run("stats friedman")
    assert (ranks.column("learner"), ranks.column("mean_rank")) == (["A", "B", "C"], [1, 2, 3])
    test = run("stats friedman --show test")
    assert test.figures("statistic", "p_value") == approx((12, 0.002479), abs=5e-7)
    assert "the least adjusted p is 0.0938" in test.said


def test_friedman_corrects_only_for_the_pairs_with_a_baseline(studies):
    run = studies.add(by_dataset("rmse", **in_order(7)))
    assert run("stats friedman").column("p_adjusted") == approx([None, 3 / 64, 3 / 64])
    assert run("stats friedman --baseline C").column("p_adjusted") == approx([2 / 64, 2 / 64, None])
    assert run("stats friedman --baseline C --show pairs").column("opponent") == ["C", "C"]


def test_a_failure_ranks_last_and_cannot_be_skipped(studies):
    values = in_order(6)
    values["A"][0] = np.nan
    run = studies.add(by_dataset("rmse", **values))
    ranks = run("stats friedman").column("mean_rank")
    assert ranks == approx([4 / 3, 11 / 6, 17 / 6])
    assert ranks == approx(sorted(run("leaderboard").column("mean_rank")), abs=1e-6)
    test = run("stats friedman --show test")
    assert test.figures("statistic", "p_value") == approx((7, 0.030197), abs=5e-7)
    assert "some lack A" in run("stats friedman --missing skip", 1).said
    assert run("stats friedman --missing common --show test").figures("n_datasets") == (5,)


def test_twelve_datasets_in_one_order_leave_no_group(studies):
    run = studies.add(by_dataset("rmse", **in_order(12)))
    assert run("stats friedman --show test").figures("nemenyi") == approx((0.9568,), abs=5e-5)
    assert run("stats friedman --show groups") == []


def test_no_group_covers_a_pair_that_differs(studies):
    errors = {"A": [10] * 8, "B": range(11, 19), "C": [12, 14, 16, 18, 20, 22, 24, 0]}
    run = studies.add(by_dataset("error_rate", **errors))
    assert run("stats friedman --show pairs").column("p_adjusted") == approx(
        [0.0234, 0.1719, 0.1953], abs=5e-5
    )
    groups = [row for row in run("stats friedman --show groups") if row["test"] == "signed-rank"]
    assert [row["learners"] for row in groups] == ["A, C", "B, C"]


def test_stability_across_datasets_resamples_mean_ranks_and_says_so(studies):
    table = by_dataset("rmse", A=[1, 1, 3], B=[2, 2, 1], C=[3, 3, 2])
    found = studies.add(table)("stats stability --resamples 20000")
    assert (found.column("learner"), found.column("rank")) == (["A", "B", "C"], [1, 1, 3])
    # A wins the 8 of 27 resamples without the last dataset, and shares the 12 that have it once.
    assert found.column("chance_first_pct") == approx([1400 / 27, 1300 / 27, 0], abs=1)
    assert "ranked by mean rank" in found.said
    assert "no single winner" in found.said


def test_opposed_measures_have_no_agreement(studies):
    table = steady()
    found = studies.add(table.assign(rmse=table.accuracy))("stats stability --show measures")
    assert found.figures("spearman") == approx((-1,))
    assert "(Kendall's W, 0 to 1): 0.00" in found.said


def test_pooling_datasets_is_refused_when_a_learner_lacks_one(studies):
    table = steady(n_datasets=3)
    run = studies.add(table[(table.learner != "L2") | (table.dataset != "d2")])
    assert "L2 has no results on d2" in run("stats anova --by learner", 1).said
    assert run("stats anova --by learner --missing common").column("df") == [2, 45]
    crossed = run("stats anova")
    assert crossed.column("df") == [2, 2, 3, 56]
    assert "Type II" in crossed.said


def test_duplicates_allow_round_off_but_not_other_cases_or_failures(studies):
    same = [0.3] * 20
    first = runs(
        A=same, B=[0.1 + 0.2] * 20, C=[*same[1:], 0.4], D=same[1:], E=[*same[1:], None], F=same
    )
    second = runs(dataset="e", A=[0.5, None], B=[0.5, None], F=[0.6, None])
    run = studies.add(pd.concat([first, second]))
    assert run("stats duplicates") == [{"learner": "B", "same_as": "A", "n_scores": 21}]
    assert run("stats duplicates --dataset d").column("learner") == ["B", "F"]
    assert "no two have identical" in run("stats duplicates --tolerance 0").said


@pytest.mark.parametrize("verb", ["friedman", "stability"])
@pytest.mark.real_file
def test_commands_with_a_speed_target_import_neither_pandas_nor_scipy_stats(studies, verb):
    where = [f"--db={studies.db}", f"--study={studies.add(steady()).study}"]
    command = [sys.executable, "-X", "importtime", "-m", "resultsdb", "stats", verb, *where]
    stderr = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"pandas", "scipy.stats" if verb == "friedman" else "scipy"}


def test_four_wins_of_four_are_neither_significant_nor_stable(studies):
    run = studies.add(by_dataset("rmse", A=[1, 2, 3, 4], B=[2, 3, 4, 5]))
    answer = run("stats friedman --show test")
    assert answer.figures("statistic", "p_value") == approx((4, 0.0455), abs=1e-4)
    assert "A and B show no significant difference" in answer.said
    assert "4 datasets are too few" in run("stats stability").said


def test_six_wins_of_six_are_significant_and_stable(studies):
    run = studies.add(by_dataset("rmse", A=[1, 2, 3, 4, 5, 6], B=[2, 3, 4, 5, 6, 7]))
    assert "A is significantly better than B" in run("stats friedman").said
    assert "A is a stable winner" in run("stats stability").said


def test_tukey_gives_no_verdict_when_nothing_varies(studies):
    answer = studies.add(runs("rmse", A=[1, 1, 1], B=[2, 2, 2]))("stats anova --show tukey")
    assert answer.figures("difference", "p_value", "differs") == (-1, None, None)
    assert "Tukey's HSD is undefined" in answer.said
