"""The fastest pandas + SciPy script that we can write for the leaderboard.

It stores nothing and validates nothing, and its p-values are the normal approximation. The input
is a CSV file of long scores or of predictions, or a folder of LEARNER_accuracy.csv files.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

ALPHA = 0.05
BLOCK_VALUES = 1 << 15  # Differences in one call: bounds the memory, and keeps them in cache.


class Cell(NamedTuple):
    """One dataset and one tested quantity, of which lower is better."""

    values: np.ndarray  # [learners, cases]; NaN for no row, and infinite for a failed score
    statistics: list[np.ndarray]  # For each measure, [learner, opponent]; NaN if ranks decide.


def read(path: Path) -> pd.DataFrame:
    names = {"learner": "category", "dataset": "category"}
    if not path.is_dir():
        return pd.read_csv(path, dtype=names).rename(columns={"instance": "fold"})
    files = {file.stem.rpartition("_")[0]: file for file in sorted(path.glob("*.csv"))}
    wide = pd.concat({name: pd.read_csv(file, index_col=0) for name, file in files.items()})
    long = wide.stack().rename_axis(["learner", "dataset", "fold"])
    return long.reset_index(name="accuracy").astype(names)


def cells(rows: pd.DataFrame) -> Iterator[Cell]:
    """The cells of one dataset."""
    learner = rows["learner"].cat
    case, labels = pd.factorize(rows["fold"])

    def matrix(values: pd.Series) -> np.ndarray:
        result = np.full((len(learner.categories), len(labels)), np.nan)
        result[learner.codes, case] = values.fillna(np.inf)
        return result

    if "predicted" in rows:
        yield from error_cells(matrix(rows["actual"]), matrix(rows["predicted"]))
    else:
        values = matrix(-rows["accuracy"])
        yield Cell(values, [paired_means(values)])


def paired_means(values: np.ndarray) -> np.ndarray:
    """Each learner's mean over the cases that it shares with each opponent."""
    scored, failed = np.isfinite(values) * 1.0, np.isinf(values) * 1.0
    if scored.all():
        return values.mean(axis=1, keepdims=True)
    means = np.where(scored, values, 0) @ scored.T / (scored @ scored.T)
    return np.where(failed @ scored.T + scored @ failed.T, np.nan, means)


def error_cells(actual: np.ndarray, predicted: np.ndarray) -> Iterator[Cell]:
    """Five tests serve the seven error measures."""
    residual = np.abs(actual - predicted)
    yield Cell(residual, [residual.mean(axis=1, keepdims=True)])

    nonzero = actual[0] != 0
    residual, a, p = (np.abs(x.compress(nonzero, axis=1)) for x in (residual, actual, predicted))
    mre = residual / a
    statistics = [mre.mean(axis=1), np.median(mre, axis=1), (mre > 0.25).mean(axis=1)]
    yield Cell(mre, [statistic[:, None] for statistic in statistics])
    for ratio in (residual / p, residual / np.minimum(a, p), residual / np.maximum(a, p)):
        yield Cell(ratio, [ratio.mean(axis=1, keepdims=True)])


def z_scores(values: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each pair's z where the test is significant, else 0."""
    result = np.empty(len(first))
    has_gaps = not np.isfinite(values).all()
    step = max(1, BLOCK_VALUES // values.shape[1])
    for start in range(0, len(first), step):
        block = slice(start, start + step)
        differences = values[first[block]] - values[second[block]]
        if has_gaps:  # A zero is dropped too, and NaN would send SciPy through a loop.
            differences[np.isnan(differences)] = 0
        # One-sided, since only then does SciPy tell the direction.
        test = wilcoxon(differences, axis=1, method="asymptotic", alternative="greater")
        significant = 2 * np.minimum(test.pvalue, 1 - test.pvalue) < ALPHA
        result[block] = np.where(significant, test.zstatistic, 0)
    return result


@np.errstate(all="ignore")
def tally(rows: pd.DataFrame) -> np.ndarray:
    """Each learner's wins, losses and possible losses on one dataset."""
    count = len(rows["learner"].cat.categories)
    first, second = np.triu_indices(count, 1)
    totals = np.zeros((count, 3), dtype=int)
    for values, statistics in cells(rows):
        z = z_scores(values, first, second)
        for statistic in statistics:
            table = np.broadcast_to(statistic, (count, count))
            gap = table[first, second] - table[second, first]
            gap = np.where(np.isnan(gap), z, gap) * (z != 0)
            for column, chosen in enumerate([(gap < 0, gap > 0), (gap > 0, gap < 0)]):
                learners = np.concatenate([first[chosen[0]], second[chosen[1]]])
                totals[:, column] += np.bincount(learners, minlength=count)
            totals[:, 2] += count - 1
    return totals


def datasets(table: pd.DataFrame) -> list[pd.DataFrame]:
    """The rows of each dataset that at least half of the learners ran on, in order of name."""
    half = len(table["learner"].cat.categories) / 2
    groups = table.groupby("dataset", observed=True)
    return [rows for _, rows in groups if rows["learner"].nunique() >= half]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--datasets", type=int, help="test only the first so many")
    options = parser.parse_args()

    table = read(options.path)
    chosen = datasets(table)[: options.datasets]
    started = time.perf_counter()
    with ThreadPoolExecutor(options.threads) as pool:
        totals = sum((pool.map if options.threads > 1 else map)(tally, chosen))
    print(time.perf_counter() - started, file=sys.stderr)  # lets a sample be scaled up

    board = pd.DataFrame(totals, table["learner"].cat.categories, ["wins", "losses", "possible"])
    board["loss_pct"] = 100 * board["losses"] / board["possible"]
    board.sort_values("loss_pct").to_csv(sys.stdout, index_label="learner")


if __name__ == "__main__":
    main()
