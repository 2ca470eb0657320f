"""Bradley-Terry strengths where every pair meets equally often, so that win rates say it all."""

import math

import numpy as np

from resultsdb.stats._kernels.differences import row_blocks
from resultsdb.stats.arrays import Floats

# TabArena's penalty on the squared log-strengths. It keeps an unbeaten learner's finite, and
# moves no other by a thousandth of an Elo point.
_PENALTY = 1 / (1e6 * math.log(10) ** 2)
_PRECISION = 1e-5
_MOST_STEPS, _MOST_CHEAP_STEPS = 200, 30


class BradleyTerry:
    """Fitted to one set of win rates, it quickly fits any number of similar ones."""

    def __init__(self, win_rates: Floats, n_datasets: int) -> None:
        self._size, self._ridge = len(win_rates), _PENALTY / n_datasets
        self._wins = self._wins_of(win_rates)
        self._fitted = self._newton(self._wins[None])[0]
        self._inverse = np.linalg.inv(self._curvature(self._chances(self._fitted[None]))[0])

    def log_strengths(self, win_rates: Floats) -> Floats:
        """For each row of [sets, learners]. Each row of the result has mean 0."""
        wins = self._wins_of(win_rates)
        strengths = self._fitted + (wins - self._wins) @ self._inverse
        # Newton's method with the first fit's curvature throughout, which spares a solve a step.
        unsettled = np.flatnonzero((wins != self._wins).any(axis=1))
        with np.errstate(all="ignore"):
            for _ in range(_MOST_CHEAP_STEPS):
                guess = strengths[unsettled]
                step = (
                    wins[unsettled] - _expected_wins(guess) - self._ridge * guess
                ) @ self._inverse
                strengths[unsettled] += step
                unsettled = unsettled[~(np.ptp(step, axis=1) < _PRECISION)]
        for block in row_blocks(len(unsettled), self._size**2):
            strengths[unsettled[block]] = self._newton(wins[unsettled[block]])
        return np.asarray(strengths - strengths.mean(axis=1, keepdims=True))

    def _wins_of(self, win_rates: Floats) -> Floats:
        """With a tie against oneself, so that sums need not skip the diagonal."""
        return win_rates * (self._size - 1) + 0.5

    def _newton(self, wins: Floats) -> Floats:
        strengths = np.zeros(wins.shape)
        for _ in range(_MOST_STEPS):
            chances = self._chances(strengths)
            slope = wins - chances.sum(axis=2) - self._ridge * strengths
            step = np.linalg.solve(self._curvature(chances), slope[..., None])[..., 0]
            strengths += step
            if np.ptp(step, axis=1).max() < _PRECISION:
                break
        return strengths

    @staticmethod
    def _chances(strengths: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.asarray(1 / (1 + np.exp(strengths[:, None, :] - strengths[:, :, None])))

    def _curvature(self, chances: Floats) -> Floats:
        weights = chances * chances.transpose(0, 2, 1)
        # Adding to every strength changes no chance. The constant pins that direction down.
        curvature = 1 / self._size - weights
        diagonal = np.arange(self._size)
        curvature[:, diagonal, diagonal] += weights.sum(axis=2) + self._ridge
        return curvature


def _expected_wins(strengths: Floats) -> Floats:
    """As odds, a chance takes a division and no exponential."""
    odds = np.exp(strengths)
    sums = np.zeros(odds.shape)
    for rows in row_blocks(len(odds), odds.shape[1] ** 2):
        block = odds[rows]
        for some in row_blocks(block.shape[1], block.size):
            totals = block[:, some, None] + block[:, None, :]
            sums[rows] += np.reciprocal(totals, out=totals).sum(axis=1)
    return odds * sums
