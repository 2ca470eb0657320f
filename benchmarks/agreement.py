"""Whether two tools gave the same answers."""

import io

import numpy as np
import pandas as pd

from benchmarks.findings import Finding, check
from benchmarks.timing import resultsdb
from resultsdb.stats.pairs import PairResults

LARGEST_EXACT_TEST = 50
# Peers have no tolerance for ties, which tips a few verdicts in a hundred million.
_TIPPED_SHARE = 1e-6


def leaderboard_csv(*arguments: object) -> str:
    return resultsdb("leaderboard", "--format", "csv", *arguments).stdout


def _differing(ours: str, theirs: str) -> tuple[float, float]:
    """By how many wins and losses two CSV leaderboards differ, and out of how many verdicts."""
    a, b = (
        pd.read_csv(io.StringIO(text), index_col="learner")[["wins", "losses", "possible"]]
        for text in (ours, theirs)
    )
    return a.sub(b, fill_value=0).abs().sum().sum(), a["possible"].sum()


def same_leaderboard(what: str, ours: str, theirs: str) -> Finding:
    differing, verdicts = _differing(ours, theirs)
    return check(what, f"{differing:,.0f} of {verdicts:,.0f} verdicts differ", differing == 0)


def against_script(ours: str, theirs: str, same_method: bool) -> Finding:
    differing, verdicts = _differing(ours, theirs)
    measured = f"the script's counts are off by {differing:,.0f} in {verdicts:,.0f} verdicts"
    if not same_method:
        return Finding("answers", f"{measured}; it approximates where we are exact")
    return check("answers", measured, differing <= _TIPPED_SHARE * verdicts)


def same_p_values(what: str, ours: PairResults, theirs: np.ndarray, exact: bool = False) -> Finding:
    """Compare the pairs for which we use the peer's method: exact, or else approximate."""
    comparable = (ours.n_nonzero <= LARGEST_EXACT_TEST) == exact
    close = np.isclose(ours.p_value, theirs, rtol=1e-9, atol=1e-14)[comparable]
    measured = f"{close.sum():,} of the {close.size:,} p-values by the same method are equal"
    return check(what, measured, close.size > 0 and close.all())
