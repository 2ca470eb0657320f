"""How large a ranking may be. Past these, a column was most likely taken for something else."""

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import counted

MOST_LEARNERS = 10_000
MOST_TESTS = 10_000_000_000
MOST_VALUES_A_CELL = 500_000_000
# A matrix larger than this may have only so many entries for each that is filled.
_ANY_MATRIX, _ENTRIES_A_FILLED_ONE = 10_000_000, 16


def check_learners(n_learners: int) -> None:
    if n_learners > MOST_LEARNERS:
        raise ResultsError(
            f"A ranking takes at most {MOST_LEARNERS:,} learners, and there are {n_learners:,}. "
            "Select some with --learner or --tag. If they are not learners, ingest the files "
            "with another --learner-column."
        )


def check_tests(n_learners: int, n_cells: int) -> None:
    if n_cells * n_learners * (n_learners - 1) // 2 > MOST_TESTS:
        raise ResultsError(
            f"A ranking takes at most {MOST_TESTS:,} pairs, and {n_learners:,} learners in "
            f"{counted(n_cells, 'cell')} make more. Select with --learner, --dataset or --measure."
        )


def check_cell(n_learners: int, n_cases: int, n_scores: int) -> None:
    if n_learners * n_cases > MOST_VALUES_A_CELL:
        raise ResultsError(
            f"A dataset may have at most {MOST_VALUES_A_CELL:,} learners × cases, and one has "
            f"{n_learners:,} × {n_cases:,}. Select some with --learner."
        )
    if _is_mostly_empty(n_learners * n_cases, n_scores):
        raise ResultsError(
            f"A dataset has {n_learners:,} learners and up to {n_cases:,} cases each, but only "
            f"{counted(n_scores, 'score')}. Select those that ran it with --learner, or ingest the "
            "files with another --case-column."
        )


def check_runs(n_learners: int, n_cells: int, n_runs: int) -> None:
    if _is_mostly_empty(n_learners * n_cells, n_runs):
        raise ResultsError(
            f"{n_learners:,} learners have only {counted(n_runs, 'run')} in {n_cells:,} cells "
            "(dataset × measure), so few of them can be compared. Select those that share "
            "datasets with --learner or --dataset."
        )


def _is_mostly_empty(size: int, n_filled: int) -> bool:
    return size > max(_ANY_MATRIX, _ENTRIES_A_FILLED_ONE * n_filled)
