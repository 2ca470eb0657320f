"""The all-pairs test alone, inside one process."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.stats import wilcoxon

from benchmarks.agreement import LARGEST_EXACT_TEST, same_p_values
from benchmarks.findings import Finding, costs, faster
from benchmarks.peers.vectorised import BLOCK_VALUES, z_scores
from benchmarks.studies import SEED
from benchmarks.timing import CORES, best_seconds
from benchmarks.workspace import Workspace
from resultsdb.stats.pairs import compare_pairs
from resultsdb.stats.settings import PairTest

_LEARNERS = 300
_CHECKED_PAIRS = 500


def kernel(space: Workspace) -> Iterator[Finding]:
    """The test alone, without ties: exact at 50 cases, and approximate above."""
    for cases in (50, 100):
        yield from _at_size(max(4, round(_LEARNERS * space.scale)), cases)


def _at_size(learners: int, cases: int) -> Iterator[Finding]:
    cells = np.random.default_rng(SEED).normal(size=(2 * CORES, learners, cases))
    first, second = np.triu_indices(learners, 1)

    def ours(values: np.ndarray) -> object:
        return compare_pairs(values, first, second, PairTest())

    def subtract_and_sort(values: np.ndarray) -> None:
        step = BLOCK_VALUES // cases
        for start in range(0, len(first), step):
            differences = values.take(first[start : start + step], axis=0)
            differences -= values.take(second[start : start + step], axis=0)
            differences.sort(axis=1)

    with ThreadPoolExecutor(CORES) as pool:
        all_cores = best_seconds(lambda: list(pool.map(ours, cells)))
    one_core = best_seconds(lambda: list(map(ours, cells)))
    scipy = best_seconds(lambda: [z_scores(values, first, second) for values in cells])
    floor = best_seconds(lambda: list(map(subtract_and_sort, cells)))

    yield Finding("work", f"{len(cells) * len(first):,} tests of {cases} cases")
    yield faster(f"on {CORES} cores, against vectorised SciPy on one", all_cores, scipy, 15)
    yield costs("on one core, against subtracting and sorting alone", one_core, floor, 2)

    exact = cases <= LARGEST_EXACT_TEST
    values, a, b = cells[0], first[:_CHECKED_PAIRS], second[:_CHECKED_PAIRS]
    theirs = wilcoxon(values[a], values[b], axis=1, method="exact" if exact else "asymptotic")
    results = compare_pairs(values, a, b, PairTest(tolerance=0))
    yield same_p_values("answers", results, theirs.pvalue, exact)
