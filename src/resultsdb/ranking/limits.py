"""How large a ranking may be. Past these, a column was most likely taken for something else."""

from resultsdb.errors import ResultsError
from resultsdb.names import counted

MOST_LEARNERS = 10_000
MOST_TESTS = 10_000_000_000
MOST_VALUES_A_CELL = 500_000_000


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


def check_cell(n_learners: int, n_cases: int) -> None:
    if n_learners * n_cases > MOST_VALUES_A_CELL:
        raise ResultsError(
            f"A dataset may have at most {MOST_VALUES_A_CELL:,} learners × cases, and one has "
            f"{n_learners:,} × {n_cases:,}. If the learners do not share these cases, ingest the "
            "files with another --case-column. Otherwise select some with --learner."
        )
