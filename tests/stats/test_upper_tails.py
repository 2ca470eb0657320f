import numpy as np
import pytest
from scipy import stats

from resultsdb.stats._kernels.upper_tails import chi_squared_sf, f_sf

CHANCES = [1.0, 1 - 1e-9, 0.9, 0.5, 0.3, 0.05, 1e-4, 1e-12, 1e-200]


@pytest.mark.parametrize("df", [1, 2, 3, 4, 39, 998, 999])
def test_chi_squared_tail_is_scipys(df):
    found = [chi_squared_sf(statistic, df) for statistic in stats.chi2.isf(CHANCES, df)]
    np.testing.assert_allclose(found, CHANCES, rtol=1e-9)


@pytest.mark.parametrize("df", [1, 2, 3, 39, 999])
@pytest.mark.parametrize("n_datasets", [2, 3, 14, 1000])
def test_f_tail_is_scipys(df, n_datasets):
    statistics, error_df = [0, 1e-9, 0.3, 0.99, 1, 1.01, 1.2, 3, 40, 1e15], df * (n_datasets - 1)
    found = [f_sf(statistic, df, error_df) for statistic in statistics]
    np.testing.assert_allclose(found, stats.f.sf(statistics, df, error_df), rtol=1e-7, atol=1e-290)
