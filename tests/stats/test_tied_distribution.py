"""The distribution of tied signed ranks, against counts in whole numbers."""

import numpy as np
import pytest
from scipy.stats import rankdata

from resultsdb.stats._kernels import inversion, tied_signed_ranks
from resultsdb.stats._kernels.tie_patterns import tie_pattern
from resultsdb.stats._kernels.tied_signed_ranks import tied_cdf


def counted_tails(seed, sizes):
    """Rows of n, ties, shift and doubled sum, from no ties to all, and the chance of each."""
    rng = np.random.default_rng(seed)
    rows, chances = [], []
    for n in rng.choice(sizes, 60).tolist():
        is_tied = rng.random(n - 1) < rng.choice([0, 0.1, 0.3, 0.6, 0.85, 1])
        shift = int(rng.choice([0, 1, 7, 626], p=[0.7, 0.15, 0.12, 0.03]))
        ranks = (2 * (rankdata(np.cumsum([True, *~is_tied])) + shift)).astype(int)
        ways = np.zeros(ranks.sum() + 1, np.int64)
        ways[0] = 1
        for rank in ranks:
            ways[rank:] += ways[:-rank].copy()
        ties = sum(1 << place for place in np.flatnonzero(is_tied[::-1]).tolist())
        sums = [0, ranks.sum(), *(rng.random(20) ** 1.5 * ranks.sum()).astype(int)]
        rows += [(n, ties, shift, total) for total in sums]
        chances += (ways.cumsum()[sums] / 2**n).tolist()
    return np.array(rows).T, np.array(chances)


@pytest.mark.parametrize("small_sum", [-1, np.inf], ids=["inverted", "counted"])
def test_up_to_38_ranks_give_the_counts_to_the_bit(small_sum, monkeypatch):
    monkeypatch.setattr(tied_signed_ranks, "_SMALL_SUM", small_sum)
    entries, chances = counted_tails(0, range(1, 39))
    np.testing.assert_array_equal(tied_cdf(*entries), chances)


@pytest.mark.parametrize("sizes", [range(39, 50), [50]])
def test_more_ranks_give_the_counts_to_nine_digits_however_small(sizes):
    entries, chances = counted_tails(1, sizes)
    assert chances.min() < 1e-14
    np.testing.assert_allclose(tied_cdf(*entries), chances, rtol=1e-9, atol=0)


def test_inversion_stays_within_its_bound():
    (n, ties, shift, sums), chances = counted_tails(2, range(1, 51))
    inverted, bound = inversion.inverted_cdf(tie_pattern(n, ties), shift, sums)
    assert (np.abs(inverted - chances) <= bound).all()
    assert bound.max() < 2e-12
    assert inversion._most_round_off(38, 2**15) * 2**38 < 0.5  # with the most ranked zeros


def test_what_the_bound_leaves_in_doubt_is_counted(monkeypatch):
    entries, chances = counted_tails(3, range(30, 51))
    series = inversion._series
    monkeypatch.setattr(inversion, "_series", lambda *given: series(*given) + 1e-6)
    monkeypatch.setattr(inversion, "_most_round_off", lambda n, terms: 1e-6 / terms)
    np.testing.assert_allclose(tied_cdf(*entries), chances, rtol=5e-7, atol=0)


def test_no_bit_depends_on_the_other_entries(monkeypatch):
    entries, _ = counted_tails(4, [12, 39, 41, 49, 50])
    whole = tied_cdf(*entries)
    alone = [tied_cdf(*entries[:, [entry]]).item() for entry in range(0, len(whole), 13)]
    np.testing.assert_array_equal(alone, whole[::13])
    monkeypatch.setattr(inversion, "_TERMS_AT_ONCE", 5_000)
    np.testing.assert_array_equal(tied_cdf(*entries[:, ::-2]), whole[::-2])
