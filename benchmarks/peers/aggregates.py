"""Scores with intervals by fev or bencheval: `aggregates.py PEER ERRORS.csv RESAMPLES`.

The file has a row for each dataset and a column for each learner. Prints each learner's estimate,
low and high as JSON.
"""

import sys
import warnings

import pandas as pd


def fev(errors: pd.DataFrame, resamples: int) -> pd.DataFrame:
    import fev

    summaries = errors.set_axis(["dataset_config", "model_name", "test_error"], axis=1)
    board = fev.leaderboard(
        summaries.assign(fev_version=fev.__version__, quantile_levels="[]"),
        baseline_model=errors.method[0],
        # Clipping relative errors would turn some wins into ties.
        min_relative_error=None,
        max_relative_error=None,
        n_resamples=resamples,
    )
    return board[["win_rate", "win_rate_lower", "win_rate_upper"]]


def bencheval(errors: pd.DataFrame, resamples: int) -> pd.DataFrame:
    from bencheval.evaluator import BenchmarkEvaluator

    found = BenchmarkEvaluator(columns_to_agg_extra=None).compute_elo(
        errors, BOOTSTRAP_ROUNDS=resamples, round_decimals=None
    )
    return pd.concat([found.elo, found.elo - found["elo-"], found.elo + found["elo+"]], axis=1)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    peer, path, resamples = sys.argv[1:]
    wide = pd.read_csv(path, index_col=0).rename_axis("task").reset_index()
    long = wide.melt("task", var_name="method", value_name="metric_error")
    board = {"fev": fev, "bencheval": bencheval}[peer](long, int(resamples))
    print(board.set_axis(["estimate", "low", "high"], axis=1).to_json())
