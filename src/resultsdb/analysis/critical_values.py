"""Tables of critical values, which need no stored results."""

import math

from resultsdb.rows import Rows
from resultsdb.stats.critical_values import rank_sum_critical_value, signed_rank_critical_value
from resultsdb.stats.settings import Alternative

_TAILS: dict[int, Alternative] = {2: "two-sided", 1: "less"}
_GAP = "A gap means that no result could be significant."


def signed_rank_table(n: int, alpha: float | None) -> Rows:
    mean, sd = n * (n + 1) / 4, math.sqrt(n * (n + 1) * (2 * n + 1) / 24)
    rows = [
        (n, tails, level, signed_rank_critical_value(n, level, _TAILS[tails]), mean, sd)
        for tails, level in _levels(alpha)
    ]
    notes = [
        f"With {n:,} non-zero differences and no ties, a result is significant when the smaller "
        "rank sum is at most the critical value."
    ]
    notes += [_GAP] * any(row[3] is None for row in rows)
    return Rows(("n", "tails", "alpha", "critical_value", "null_mean", "null_sd"), rows, [], notes)


def rank_sum_table(sizes: tuple[int, int], alpha: float | None) -> Rows:
    m, n = sorted(sizes)
    most = m * (m + n + 1)
    rows = []
    for tails, level in _levels(alpha):
        low = rank_sum_critical_value(m, n, level, _TAILS[tails])
        upper = None if low is None else most - low
        rows.append((*sizes, tails, level, low, upper, most / 2, math.sqrt(most * n / 12)))
    notes = [
        f"With no ties, a result is significant when the rank sum of the sample of {m:,} is at "
        "most the critical value, or at least the upper one."
    ]
    notes += [_GAP] * any(row[4] is None for row in rows)
    columns = ("n_a", "n_b", "tails", "alpha", "critical_value", "upper", "null_mean", "null_sd")
    return Rows(columns, rows, [], notes)


def _levels(alpha: float | None) -> list[tuple[int, float]]:
    alphas = (0.05, 0.01) if alpha is None else (alpha,)
    return [(tails, level) for tails in _TAILS for level in alphas]
