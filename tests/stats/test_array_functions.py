"""Equality, ranks, row statistics, prediction errors and corrections."""

import itertools
import math
import statistics

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from resultsdb.stats import summaries
from resultsdb.stats.corrections import adjust
from resultsdb.stats.equality import equal
from resultsdb.stats.prediction_errors import prediction_errors
from resultsdb.stats.ranks import mid_ranks
from resultsdb.stats.summaries import row_statistic, row_std

INF, NAN = math.inf, math.nan


@pytest.mark.parametrize("tolerance", [0, 1e-7, 0.5])
def test_equal_agrees_with_isclose(tolerance):
    values = [0, 5e-324, 0.3, 0.1 + 0.2, 1, 1 + 9e-8, 1 + 2e-7, 1e308, -1e308, INF, -INF, NAN]
    for x, y in itertools.product(values, repeat=2):
        assert equal(x, y, tolerance) == math.isclose(x, y, rel_tol=tolerance)


def test_equal_neighbours_share_the_mid_rank():
    values = [[0.3, INF, 0.1 + 0.2, INF, -1], [2, NAN, 1, 3, NAN]]
    assert_array_equal(mid_ranks(values, 1e-7), [[2.5, 4.5, 2.5, 4.5, 1], [2, NAN, 1, 3, NAN]])


@pytest.mark.parametrize(
    ("row", "mean", "median", "std"),
    [
        ([1, 2, 6, NAN], 3, 2, math.sqrt(7)),
        ([NAN, NAN], NAN, NAN, NAN),
        ([], NAN, NAN, NAN),
        ([4], 4, 4, NAN),
        ([0.1] * 7, 0.1, 0.1, 0),
        ([1, INF, 2], INF, 2, NAN),
        ([INF, INF], INF, INF, NAN),
        ([-INF, INF], NAN, NAN, NAN),
        ([-1e308, -1e308, -1e308, INF], INF, -1e308, NAN),
        ([1e308, 1.5e308], 1.25e308, 1.25e308, 0.5e308 / math.sqrt(2)),
        ([1e-200, 3e-200], 2e-200, 2e-200, math.sqrt(2) * 1e-200),
    ],
)
def test_row_statistics_are_right_at_the_extremes(row, mean, median, std):
    values = np.array([row], dtype=float)
    found = [row_statistic(values, "mean"), row_statistic(values, "median"), row_std(values)]
    assert_allclose(np.ravel(found), [mean, median, std], rtol=1e-14)


def test_a_matrix_that_is_taken_in_parts_gives_the_same_statistics(monkeypatch):
    values = np.random.default_rng(0).normal(size=(7, 9))
    whole = row_statistic(values, "median")
    monkeypatch.setattr(summaries, "_VALUES_AT_ONCE", 20)
    assert_array_equal(row_statistic(values, "median"), whole)


@pytest.mark.parametrize(
    ("function", "reference"),
    [
        (lambda values: row_statistic(values, "mean"), statistics.mean),
        (lambda values: row_statistic(values, "median"), statistics.median),
        (row_std, statistics.stdev),
    ],
)
def test_column_order_and_padding_change_no_bit_of_a_statistic(function, reference):
    rng = np.random.default_rng(0)
    values = rng.lognormal(size=(12, 300))
    values[1:-1][rng.random((10, 300)) < 0.3] = NAN
    padded = rng.permutation(np.hstack([values, np.full((12, 41), NAN)]), axis=1)
    assert_array_equal(function(values), function(padded))
    assert_allclose(function(values), [reference(row[row == row].tolist()) for row in values])


def test_pred25_counts_values_equal_to_a_quarter():
    values = np.array([[0.1, 0.25 + 1e-9, 0.2501, INF, NAN], [NAN] * 5])
    assert_array_equal(row_statistic(values, "pred25", 1e-7), [0.5, NAN])


@pytest.mark.parametrize(
    ("actual", "predicted", "expected"),
    [
        (10, 8, [2, 0.2, 0.25, 0.25, 0.2]),
        (10, -5, [15, 1.5, 3, 3, 1.5]),
        (0.3, 0.1 + 0.2, [0] * 5),
        (0, 0, [0] * 5),
        (10, 0, [10, 1, INF, INF, 1]),
        (10, NAN, [NAN] * 5),
        (10, -INF, [INF] * 5),
        (1e308, -1e308, [INF, 2, 2, 2, 2]),
    ],
)
def test_prediction_errors_follow_their_definitions(actual, predicted, expected):
    errors = prediction_errors([actual], [predicted])
    assert_array_equal([errors[m][0] for m in ("mar", "mmre", "mmer", "mbre", "mibre")], expected)


@pytest.mark.parametrize(
    ("correction", "p", "expected"),
    [
        ("holm", [0.02, 0.03, 0.04], [0.06, 0.06, 0.06]),
        ("holm", [1, 0.02, 0.03], [1, 0.06, 0.06]),
        ("holm", [0.01, NAN, 0.01], [0.02, NAN, 0.02]),
        ("holm", [], []),
        ("bonferroni", [0.01, 0.6, NAN], [0.02, 1, NAN]),
        ("bh", [0.04, 0.01, NAN, 0.03, 0.01, 0.9], [0.05, 0.025, NAN, 0.05, 0.025, 0.9]),
        ("none", [0.2, 0.01], [0.2, 0.01]),
    ],
)
def test_adjusted_p_values_are_monotone_and_skip_nan(correction, p, expected):
    assert_allclose(adjust(p, correction), expected)
