"""The verb `stats stability`."""

from itertools import combinations
from typing import Any, Literal

from resultsdb.analysis.stability import Stability
from resultsdb.analysis.stability import stability as stability_of
from resultsdb.api.question import ask, check_top
from resultsdb.api.stats.asking import plain_errors
from resultsdb.api.target import Target
from resultsdb.errors import ResultsError
from resultsdb.names import listed
from resultsdb.ranking.rank import rank
from resultsdb.rows import Rows
from resultsdb.stats.arrays import defined
from resultsdb.stats.settings import check_choice

_Show = Literal["ranks", "measures"]
_COLUMNS = ("rank", "learner", "low", "high", "chance_first_pct", "loo_low", "loo_high")
_SAFE_CHANCE = 0.95
# With fewer, one of two equal learners leads on all of them in over 5% of studies.
_FEWEST_DATASETS = 6


def stability(
    target: Target,
    *,
    resamples: int = 2000,
    seed: int = 0,
    show: _Show = "ranks",
    top: int | None = None,
    **options: Any,
) -> Rows:
    """How far each learner's rank depends on the choice of datasets and measures."""
    with plain_errors():
        check_choice("--show", show, _Show)
    check_top(top)
    with ask(target, options) as question:
        ranking = rank(question.store, question.study, question.settings, target.progress)
        found = stability_of(ranking, resamples, seed)
    rows = _ranks(found) if show == "ranks" else _measures(found)
    rows.rows, rows.warnings = rows.rows[:top], ranking.leaderboard.warnings
    rows.notes.insert(0, _conclusion(found))
    if found.agreement:
        rows.notes.append(
            f"Agreement between the {len(found.measures)} measures (Kendall's W, 0 to 1): "
            f"{found.agreement.kendalls_w:.2f}."
            + " --show measures gives each pair."
            * (show == "ranks")
        )
    return rows


def _ranks(found: Stability) -> Rows:
    chances = (100 * found.chance_first).round(6)
    figures = found.low, found.high, chances, found.leave_one_out_low, found.leave_one_out_high
    columns = found.rank.tolist(), found.learners, *(each.tolist() for each in figures)
    key = "low to high is the 95% interval of the rank; loo, its range with one dataset left out."
    return Rows(_COLUMNS, list(zip(*columns, strict=True)), [], [found.method, key])


def _measures(found: Stability) -> Rows:
    if found.agreement is None:
        raise ResultsError(f"Agreement needs two measures, and only {found.measures[0]} is ranked.")
    rows = [
        (found.measures[i], found.measures[j], defined(found.agreement.spearman[i, j]))
        for i, j in combinations(range(len(found.measures)), 2)
    ]
    return Rows(("measure", "other_measure", "spearman"), rows)


def _conclusion(found: Stability) -> str:
    first = [name for name, rank in zip(found.learners, found.rank, strict=True) if rank == 1]
    if len(first) > 1:
        return f"There is no single winner: {listed(first)} share first place."
    chance = found.chance_first[0]
    if chance >= _SAFE_CHANCE and found.n_datasets < _FEWEST_DATASETS:
        return (
            f"{first[0]} comes first in {chance:.1%} of resamples, but {found.n_datasets} datasets "
            "are too few to say that it would on others."
        )
    if chance >= _SAFE_CHANCE:
        return f"{first[0]} is a stable winner: it comes first in {chance:.1%} of resamples."
    rival = 1 + int(found.chance_first[1:].argmax())
    return (
        f"{first[0]} comes first in {chance:.1%} of resamples and {found.learners[rival]} in "
        f"{found.chance_first[rival]:.1%}, so other datasets could give another winner."
    )
