"""The verb `stats duplicates`."""

from typing import Any

from resultsdb.analysis.duplicates import duplicates as find_duplicates
from resultsdb.api.stats.asking import read
from resultsdb.api.target import Target
from resultsdb.names import counted, listed
from resultsdb.rows import Rows


def duplicates(target: Target, **options: Any) -> Rows:
    """Each learner whose results repeat those of an earlier one."""
    with read(target, options, "tolerance") as question:
        found = find_duplicates(question.store, question.study, question.settings)
    rows = [
        (name, first, n_scores)
        for (first, *others), n_scores in zip(found.groups, found.n_scores, strict=True)
        for name in others
    ]
    learners, measures = counted(found.n_learners, "learner"), listed(found.measures, most=8)
    conclusion = (
        f"{len(rows):,} of {learners} repeat{'s' * (len(rows) == 1)} another's results in "
        f"{measures}, so a win or loss against one counts more than once."
        if rows
        else f"Among {learners}, no two have identical results in {measures}."
    )
    return Rows(("learner", "same_as", "n_scores"), rows, [], [conclusion])
