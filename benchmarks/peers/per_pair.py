"""Peers that test one pair at a time.

Each takes cells of [learners, cases], and gives the seconds spent in its tests and every pair's
p-value. All are set to the normal approximation, which is their quickest method.
"""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.stats import wilcoxon

from benchmarks.findings import UnavailableError

Timed = tuple[float, np.ndarray]


def scipy_loop(cells: Sequence[np.ndarray]) -> Timed:
    def all_pairs(values: np.ndarray) -> list[float]:
        return [wilcoxon(a, b, method="asymptotic").pvalue for a, b in combinations(values, 2)]

    return _timed(all_pairs, cells)


def scikit_posthocs(cells: Sequence[np.ndarray]) -> Timed:
    try:
        from scikit_posthocs import posthoc_wilcoxon
    except ImportError:
        raise UnavailableError("install the extra `bench`") from None

    def all_pairs(values: np.ndarray) -> list[float]:
        table = posthoc_wilcoxon(values, method="asymptotic").to_numpy()
        return list(table[np.triu_indices(len(values), 1)])

    return _timed(all_pairs, cells)


def r_pairwise(cells: Sequence[np.ndarray]) -> Timed:
    if shutil.which("Rscript") is None:
        raise UnavailableError("Rscript is not on the PATH")
    with tempfile.TemporaryDirectory() as folder:
        given, answer = Path(folder, "cells"), Path(folder, "p_values")
        np.concatenate([np.append(values.shape, values) for values in cells]).tofile(given)
        script = Path(__file__).with_name("pairwise.R")
        subprocess.run(["Rscript", script, given, answer], check=True)
        numbers = np.fromfile(answer)
    return numbers[0], numbers[1:]


@np.errstate(all="ignore")
def _timed(all_pairs: Callable[[np.ndarray], list[float]], cells: Sequence[np.ndarray]) -> Timed:
    started = time.perf_counter()
    p_values = [p for values in cells for p in all_pairs(values)]
    return time.perf_counter() - started, np.array(p_values)


PER_PAIR_PEERS = {
    "per-pair SciPy loop": scipy_loop,
    "scikit-posthocs": scikit_posthocs,
    "R's pairwise.wilcox.test": r_pairwise,
}
