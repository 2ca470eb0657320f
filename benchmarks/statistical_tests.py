"""The leaderboard's options and the `stats` commands, each timed as a whole process."""

import json
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import pandas as pd

from benchmarks.findings import Finding, UnavailableError, check, costs, faster
from benchmarks.peers import post_hoc
from benchmarks.timing import best, python, resultsdb
from benchmarks.whole_job import EFFORT
from benchmarks.workspace import Workspace

_OPTIONS = (
    "--test=rank-sum",
    "--test=corrected-t",
    "--zeros=pratt",
    "--zeros=split",
    "--correction=holm",
    "--correction=bonferroni",
    "--correction=bh",
    "--decide-by=ranks",
    "--min-effect=0.3",
    "--baseline=none_1NN",
    "--by=dataset",
)


def options(space: Workspace) -> Iterator[Finding]:
    """Each option of the leaderboard against the default, from the effort file with no cache."""
    leaderboard = partial(resultsdb, "leaderboard", space.real(EFFORT))
    default = best(leaderboard)
    for option in _OPTIONS:
        yield costs(option, best(partial(leaderboard, option)).seconds, default.seconds, at_most=3)


def stability(space: Workspace) -> Iterator[Finding]:
    """Stability with 2,000 resamples against a cached leaderboard, on the effort data."""
    db = space.ingested(space.real(EFFORT)).db
    ours = best(lambda: resultsdb("stats", "stability", "--resamples=2000", "--db", db))
    cached = best(lambda: resultsdb("leaderboard", "--db", db))
    yield costs("effort", ours.seconds, cached.seconds, at_most=3)


def friedman(space: Workspace) -> Iterator[Finding]:
    """Friedman with post-hoc tests on stored scores, against peers that are given the means."""
    if not all(map(find_spec, post_hoc.PEERS)):
        raise UnavailableError("install the extra `bench`")
    folder, matrix = space.real("tsml/univariate"), space.folder / "means.csv"
    db = space.ingested(folder, "--path-pattern", "{learner}_{measure}.csv").db
    means = {
        path.stem.rpartition("_")[0]: pd.read_csv(path, index_col=0).mean(axis=1)
        for path in folder.glob("*.csv")
    }
    # The peers take no gaps, and would rank means apart that differ only by round-off.
    pd.DataFrame(means).dropna().round(10).to_csv(matrix)

    command = "stats", "friedman", "--missing=common", "--format=json", "--db", db
    ours = best(lambda: resultsdb(*command))
    our_ranks = pd.Series({row["learner"]: row["mean_rank"] for row in json.loads(ours.stdout)})
    for name in post_hoc.PEERS:
        theirs = best(partial(python, post_hoc.__file__, name, matrix))
        yield faster(name, ours.seconds, theirs.seconds, at_least=2)
        their_ranks = pd.Series(json.loads(theirs.stdout.splitlines()[-1]))
        gap = (our_ranks - their_ranks).abs().max(skipna=False)
        yield check("mean ranks", f"they differ by at most {gap:.2g}", gap < 1e-6)
