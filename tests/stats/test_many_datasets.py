"""Friedman's test, its post-hoc tests, and the stability of a leaderboard."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from resultsdb import stats


def ordered_errors(datasets):
    return np.tile([0.1, 0.2, 0.3], (datasets, 1))


def test_direction_decides_the_ranks():
    for result in (
        stats.friedman(ordered_errors(6), higher_is_better=False),
        stats.friedman(1 - ordered_errors(6)),
    ):
        assert_array_equal(result.mean_ranks, [1, 2, 3])
        assert_allclose(result[:2], [12, 0.002479], atol=5e-7)
        assert (result.kendalls_w, result.iman_davenport) == (1, None)


def test_a_failure_ranks_last():
    errors = ordered_errors(6)
    errors[0, 0] = np.nan
    result = stats.friedman(errors, higher_is_better=False)
    assert_allclose(result.mean_ranks, [1.33, 1.83, 2.83], atol=5e-3)
    assert_allclose(result[:2], [7, 0.030197], atol=5e-7)


def test_failures_share_the_places_after_an_infinite_error():
    result = stats.friedman([[np.nan, np.inf, np.nan, 1]] * 2, higher_is_better=False)
    assert_array_equal(result.mean_ranks, [3.5, 2, 3.5, 1])


def test_identical_learners_have_p_of_one_and_form_one_group():
    assert stats.friedman(np.ones((5, 3)))[:3] == (0, 1, 0)
    assert stats.post_hoc(np.ones((5, 3))).groups == [(0, 1, 2)]


def test_nemenyi_separates_three_learners_on_twelve_datasets():
    result = stats.post_hoc(ordered_errors(12), higher_is_better=False)
    assert (round(result.nemenyi, 4), result.nemenyi_groups) == (0.9568, [])


def test_no_group_covers_a_pair_that_differs():
    errors = np.transpose([[10] * 8, range(11, 19), [12, 14, 16, 18, 20, 22, 24, 0]])
    result = stats.post_hoc(errors, higher_is_better=False)
    assert_allclose(result.p_adjusted[np.triu_indices(3, 1)], [0.0234, 0.1719, 0.1953], atol=5e-5)
    assert result.groups == [(0, 2), (1, 2)]
    assert (result.effect_sizes[0, 1], result.effect_sizes[1, 0]) == (1, -1)


def test_post_hoc_says_when_holm_could_not_reject():
    result = stats.post_hoc(np.outer(range(1, 11), range(8)))
    assert round(result.least_p_adjusted, 4) == 0.0547
    assert result.groups == [(7, 6, 5, 4, 3, 2, 1, 0)]


@pytest.mark.parametrize("seed", range(10))
def test_maximal_cliques_equal_enumeration(seed):
    upper = np.triu(np.random.default_rng(seed).random((9, 9)) < 0.6)
    alike = upper | upper.T
    cliques = [
        set(members)
        for size in range(2, 10)
        for members in itertools.combinations(range(9), size)
        if all(alike[pair] for pair in itertools.combinations(members, 2))
    ]
    largest = [tuple(sorted(c)) for c in cliques if not any(c < other for other in cliques)]
    assert stats.maximal_cliques(alike) == sorted(largest)


def test_bootstrap_finds_the_chance_that_one_dataset_decides():
    # The first learner wins unless the last of three datasets is drawn at least twice.
    losses = [[0, 4, 9], [0, 4, 9], [5, 0, 9]]
    result = stats.bootstrap_ranks(losses, np.full((3, 3), 9), resamples=20_000)
    assert_allclose(result.chance_first, [20 / 27, 7 / 27, 0], atol=0.01)
    assert_array_equal(result[:3], [[1, 2, 3], [1, 1, 3], [2, 2, 3]])


def test_bootstrap_follows_its_seed_and_splits_a_joint_win():
    losses = np.random.default_rng(0).integers(0, 9, (12, 4))[:, [0, 0, 1, 2, 3]]
    first, again, other = (
        stats.bootstrap_ranks(losses, np.full((12, 5), 9), seed=seed) for seed in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert not np.array_equal(first.chance_first, other.chance_first)
    assert first.chance_first[0] == first.chance_first[1] > 0
    assert first.chance_first.sum() == pytest.approx(1)


def test_leaving_out_a_learners_only_dataset_ranks_it_last():
    result = stats.leave_one_out_ranks([[0, 1, 1], [0, 2, 1]], [[2, 2, 2], [0, 2, 2]])
    assert_array_equal(result.ranks, [[3, 2, 1], [1, 2, 2]])
    assert_array_equal(result[:2], [[1, 2, 1], [3, 2, 2]])


def test_agreement_between_measures():
    result = stats.measure_agreement([[1, 2, 3, 4], [2, 1, 5, 5], [0] * 4], np.full((3, 4), 9))
    # R 4.2.2: cor(c(1, 2, 3, 4), c(2, 1, 5, 5), method = "spearman")
    assert_allclose(result.spearman[0], [1, 0.737864787373, np.nan])
    assert_array_equal(result.ranks[1], [2, 1, 3, 3])
    assert stats.measure_agreement([[1, 2], [2, 1]], np.full((2, 2), 2)).kendalls_w == 0
