"""Friedman's test with post-hoc tests, as a user of autorank or scikit-posthocs would run it.

Usage: post_hoc.py PEER MATRIX.csv, with a row a dataset and a column a learner. Prints each
learner's mean rank. Each peer imports only its own libraries.
"""

import sys

import pandas as pd


def with_autorank(matrix: pd.DataFrame) -> pd.Series:
    """Friedman and Nemenyi. It has no pairwise signed-rank tests."""
    from autorank import autorank

    return autorank(matrix, force_mode="nonparametric").rankdf["meanrank"]


def with_scikit_posthocs(matrix: pd.DataFrame) -> pd.Series:
    """Friedman, and pairwise signed ranks with Holm by their quickest method. No Nemenyi."""
    from scikit_posthocs import posthoc_wilcoxon
    from scipy.stats import friedmanchisquare

    columns = matrix.to_numpy().T
    friedmanchisquare(*columns)
    posthoc_wilcoxon(columns, method="asymptotic", p_adjust="holm")
    return matrix.rank(axis=1, ascending=False).mean()


PEERS = {"autorank": with_autorank, "scikit_posthocs": with_scikit_posthocs}

if __name__ == "__main__":
    mean_ranks = PEERS[sys.argv[1]](pd.read_csv(sys.argv[2], index_col=0))
    print(mean_ranks.to_json())
