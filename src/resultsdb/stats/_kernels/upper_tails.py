"""Upper tails of chi-squared and F. Importing SciPy's would take longer than Friedman's test."""

import math


def chi_squared_sf(statistic: float, df: int) -> float:
    """P(χ² > statistic): a finite sum, since `df` is whole."""
    if statistic <= 0:
        return 1.0
    half = statistic / 2
    powers = (df % 2 / 2 + step for step in range(df // 2))
    terms = (math.exp(power * math.log(half) - half - math.lgamma(power + 1)) for power in powers)
    return min(1.0, math.fsum(terms) + df % 2 * math.erfc(math.sqrt(half)))


def f_sf(statistic: float, df: int, error_df: int) -> float:
    """P(F > statistic)."""
    if statistic <= 0:
        return 1.0
    a, b, total = error_df / 2, df / 2, error_df + df * statistic
    x, rest = error_df / total, df * statistic / total
    # The series converges quickly on the near side of the mean.
    if x < (a + 1) / (a + b + 2):
        return _incomplete_beta(a, b, x, rest)
    return 1 - _incomplete_beta(b, a, rest, x)


def _incomplete_beta(a: float, b: float, x: float, rest: float) -> float:
    """The regularised function by its hypergeometric series. `rest` is 1 − x."""
    total, term, step = 0.0, 1.0, 0
    while total + term > total:
        total += term
        term *= x * (a + b + step) / (a + 1 + step)
        step += 1
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return math.exp(a * math.log(x) + b * math.log(rest) - log_beta) * total / a
