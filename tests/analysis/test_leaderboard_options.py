"""The leaderboard's options, against answers worked out with SciPy alone."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from scipy import stats

from support.studies import runs

NAMES = [f"{scaler}_{model}" for scaler in ("raw", "log") for model in ("knn", "tree", "svm")]
RANDOM = np.random.default_rng(4)
# Above 50 differences and 25 values a side, SciPy's normal approximation is the method. Values
# are exact in binary, so that it sees the same ties and zeros. [datasets, learners, cases]
VALUES = np.round(RANDOM.normal(32, 3, (4, 6, 80)) + RANDOM.normal(0, 0.9, (4, 6, 1))) / 64
PAIRS = list(combinations(range(6), 2))


@pytest.fixture(scope="module")
def run(studies):
    cells = [
        runs(dataset=f"d{i}", **dict(zip(NAMES, v, strict=True))) for i, v in enumerate(VALUES)
    ]
    run = studies.add(pd.concat(cells).rename(columns={"fold": "case"}))
    run("tag --pattern {scaler}_{model}")
    return run


def wilcoxon(a, b, zeros="wilcox"):
    return stats.wilcoxon(a, b, zero_method=zeros, method="asymptotic").pvalue


def rank_biserial(a, b):
    gaps = (a - b)[a != b]
    ranks = stats.rankdata(np.abs(gaps))
    return (ranks * np.sign(gaps)).sum() / ranks.sum()


def holm(p):
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return adjusted


def corrected_t(a, b):
    gaps = a - b
    t = gaps.mean() / np.sqrt((1 / len(gaps) + 0.02) * gaps.var(ddof=1))
    return 2 * stats.t.sf(abs(t), len(gaps) - 1)


def losses(p_of=wilcoxon, adjust=lambda p: p, min_effect=0, sign=1):
    """[datasets, learners]. With `sign=-1`, the wins."""
    lost = np.zeros(VALUES.shape[:2], int)
    for cell, own in zip(VALUES, lost, strict=True):
        p_values = adjust(np.array([p_of(cell[i], cell[j]) for i, j in PAIRS]))
        for (i, j), p in zip(PAIRS, p_values, strict=True):
            if p < 0.05 and abs(rank_biserial(cell[i], cell[j])) >= min_effect:
                own[j if sign * cell[i].mean() > sign * cell[j].mean() else i] += 1
    return lost


@pytest.mark.parametrize(
    ("options", "how"),
    [
        ("--correction holm", {"adjust": holm}),
        ("--correction bonferroni", {"adjust": lambda p: p * len(p)}),
        ("--correction bh", {"adjust": stats.false_discovery_control}),
        ("--test rank-sum", {"p_of": lambda a, b: stats.mannwhitneyu(a, b, False).pvalue}),
        ("--test corrected-t --test-train-ratio 0.02", {"p_of": corrected_t}),
        ("--min-effect 0.4", {"min_effect": 0.4}),
    ],
)
def test_an_option_changes_the_losses_as_scipy_says(run, options, how):
    expected = losses(**how).sum(axis=0).tolist()
    assert expected != losses().sum(axis=0).tolist()
    found = {row["learner"]: row["losses"] for row in run(f"leaderboard {options}")}
    assert [found[name] for name in NAMES] == expected


@pytest.mark.parametrize(
    ("zeros", "in_scipy"), [("drop", "wilcox"), ("pratt", "pratt"), ("split", "zsplit")]
)
def test_zeros_are_treated_as_in_scipy(run, zeros, in_scipy):
    expected = [wilcoxon(cell[0], cell[1], in_scipy) for cell in VALUES]
    for command in ("compare", "stats signed-rank"):
        assert run(f"{command} raw_knn raw_tree --zeros {zeros}").column("p_value") == approx(
            expected
        )
    found = {row["learner"]: row["losses"] for row in run(f"leaderboard --zeros {zeros}")}
    lost = losses(lambda a, b: wilcoxon(a, b, in_scipy)).sum(axis=0)
    assert [found[name] for name in NAMES] == lost.tolist()


def test_by_a_tag_adds_up_the_learners_that_share_each_value(run):
    expected = dict(zip(("knn", "tree", "svm"), losses().reshape(8, 3).sum(axis=0), strict=True))
    rows = run("leaderboard --by MODEL")
    assert {row["model"]: row["losses"] for row in rows} == expected
    assert rows.column("loss_pct") == approx(sorted(100 * n / 40 for n in expected.values()))
    assert run("leaderboard --by model --top 1") == rows[:1]
    assert "learner, dataset, model, scaler" in run("leaderboard --by colour", 1).said


def test_by_dataset_ranks_the_datasets_beside_their_sizes(run):
    rows = run("leaderboard --by dataset")
    expected = sorted((lost, f"d{i}") for i, lost in enumerate(losses().sum(axis=1)))
    assert [(row["losses"], row["dataset"]) for row in rows] == expected
    assert {(row["n_cases"], row["possible"]) for row in rows} == {(80, 30)}
    assert "--across cases" in run("leaderboard --by dataset --across datasets", 1).said


def test_a_part_gains_nothing_from_a_combination_that_crashes(studies):
    good = np.linspace(0.8, 0.9, 8)
    run = studies.add(runs(a_x=good, a_y=[None] * 8, b_x=good - 0.1, b_y=good + 0.05))
    run("tag --pattern {first}_{second}")
    assert [(row["first"], row["loss_pct"]) for row in run("leaderboard --by first")] == [
        ("b", 50),
        ("a", 75),
    ]


def test_stability_ranks_as_the_leaderboard_and_repeats_with_its_seed(run):
    board, found = run("leaderboard"), run("stats stability")
    assert found.column("learner") == board.column("learner")
    assert found.column("rank") == board.column("rank")
    assert found == run("stats stability") != run("stats stability --seed 1")

    # Four datasets have 256 equally likely resamples.
    lost = 1000 * losses() - losses(sign=-1)
    totals = np.array([lost[list(drawn)].sum(axis=0) for drawn in np.ndindex(4, 4, 4, 4)])
    first = totals == totals.min(axis=1, keepdims=True)
    chances = 100 * (first / first.sum(axis=1, keepdims=True)).mean(axis=0)
    without_one = stats.rankdata(lost.sum(axis=0) - lost, method="min", axis=1)
    for row in found:
        i = NAMES.index(row["learner"])
        assert row["chance_first_pct"] == approx(chances[i], abs=4)
        assert (row["loo_low"], row["loo_high"]) == (
            without_one[:, i].min(),
            without_one[:, i].max(),
        )


def test_stability_against_a_baseline_leaves_it_out(run):
    found, board = (
        run(f"{verb} --baseline raw_svm") for verb in ("stats stability", "leaderboard")
    )
    assert (found.column("learner"), found.column("rank")) == (
        board.column("learner"),
        board.column("rank"),
    )


def test_anova_by_two_tags_has_the_textbook_sums_of_squares(run):
    cube = VALUES[0].reshape(2, 3, 80)
    scaler, model = (((cube.mean(axis=axes) - cube.mean()) ** 2).sum() for axes in ((1, 2), (0, 2)))
    within = ((cube - cube.mean(axis=2, keepdims=True)) ** 2).sum()
    table = run("stats anova --by scaler --by model --dataset d0")
    assert table.column("source") == ["scaler", "model", "scaler × model", "residual"]
    squares = table.column("sum_of_squares")
    assert [*squares[:2], squares[3]] == approx([240 * scaler, 160 * model, within])


def test_tukeys_hsd_is_scipys(run):
    expected = stats.tukey_hsd(*VALUES[1, :3])
    rows = run("stats anova --dataset d1 --tag scaler=raw --show tukey")
    index = np.triu_indices(3, 1)
    assert rows.column("p_value") == approx(expected.pvalue[index], abs=1e-7)
    assert rows.column("lower") == approx(expected.confidence_interval().low[index])
