"""`leaderboard --by`: ranking the parts that tags name, or the datasets by their losses."""

from bisect import bisect_left
from typing import NamedTuple

from resultsdb.analysis.matrices import VerdictCounts
from resultsdb.errors import ResultsError
from resultsdb.experiment.names import listed, name_key
from resultsdb.ranking.boards import DETAILS
from resultsdb.ranking.leaderboard import LeaderboardRow
from resultsdb.ranking.question import Question
from resultsdb.stats.arrays import defined
from resultsdb.store import catalogue, tables
from resultsdb.store.tags import read_tags
from resultsdb.tabular.rows import Rows


class Part(NamedTuple):
    """The sums over the learners that have one value of a tag."""

    rank: int
    part: str
    learners: int
    wins: int
    ties: int
    losses: int
    possible: int
    loss_pct: float
    missing: int
    mean_rank: float


def tag_values(question: Question, tag: str) -> dict[str, str]:
    """The tag's value by learner name, with one spelling for each value."""
    store, study = question.store, question.study
    tags, key = read_tags(store, study, "learner"), name_key(tag)
    spellings: dict[str, str] = {}
    values = {
        name: spellings.setdefault(name_key(tags[learner_id][key]), tags[learner_id][key])
        for learner_id, name in catalogue.names(store, tables.learners, study).items()
        if key in tags.get(learner_id, {})
    }
    if not values:
        known = sorted(set().union(*tags.values()))
        raise ResultsError(
            f"No learner has a tag {tag}. --by takes {', '.join(['learner', 'dataset', *known])}, "
            "or a tag set with `resultsdb tag`."
        )
    return values


def parts_by_losses(question: Question, tag: str) -> Rows:
    values = tag_values(question, tag)
    board, missing = question.leaderboard(), question.settings.missing
    notes = [f"Each {tag} adds up its learners' verdicts, those among themselves included."]
    if untagged := [place.learner for place in board.rows if place.learner not in values]:
        notes.append(f"Only opponents, having no tag {tag}: {listed(untagged)}.")
    ranked = [place for place in board.rows if place.rank]
    unranked = [p for p in board.rows if not p.rank and p.learner in values and missing == "lose"]
    if unranked:
        # Left out, a combination that crashes would cost its parts less than one that does badly.
        notes.append("An unranked learner counts as losing every comparison.")
    possible, last = max(place.possible or 0 for place in ranked), len(ranked) + 1
    beaten = [p._replace(losses=possible, possible=possible, mean_rank=last) for p in unranked]

    members: dict[str, list[LeaderboardRow]] = {}
    for place in [*ranked, *beaten]:
        if place.learner in values:
            members.setdefault(values[place.learner], []).append(place)
    if not members:
        raise ResultsError(f"None of the selected learners has a tag {tag}. Select others.")

    def standing(part: Part) -> tuple[float, ...]:
        is_tested = board.untested_scores is None
        return (part.loss_pct, -part.wins / part.possible) if is_tested else (part.mean_rank,)

    ordered = sorted(
        (_sum(name, places) for name, places in members.items()),
        key=lambda part: (standing(part), part.mean_rank, part.part),
    )
    rows = [
        part._replace(
            rank=bisect_left(ordered, standing(part), key=standing) + 1,
            loss_pct=round(part.loss_pct, 6),
        )
        for part in ordered
    ]
    column = "part" if name_key(tag) in Part._fields else name_key(tag)
    columns = [column if name == "part" else name for name in Part._fields]
    return Rows(columns, rows, board.warnings, [*notes, *board.notes], DETAILS)


def _sum(name: str, places: list[LeaderboardRow]) -> Part:
    wins, ties, losses, possible, missing, ranks = (
        sum(getattr(place, column) or 0 for place in places)
        for column in ("wins", "ties", "losses", "possible", "missing", "mean_rank")
    )
    counts, mean_rank = (wins, ties, losses, possible), round(ranks / len(places), 6)
    return Part(0, name, len(places), *counts, 100 * losses / possible, missing, mean_rank)


def datasets_by_losses(question: Question) -> Rows:
    """A dataset on which no two learners meet has no rank and no `loss_pct`."""
    ranking = question.ranking()
    if ranking.plan.across == "datasets":
        raise ResultsError(
            "Learners are compared across datasets, so no loss belongs to one dataset. "
            "If the datasets have several cases each, pass --across cases."
        )
    verdicts = VerdictCounts(ranking)
    (order, shares), counts = verdicts.datasets_by_losses(), verdicts.counts.sum(axis=(2, 3))
    rows = []
    for i in order:
        sizes = map(int, (verdicts.n_cases[i], counts[2, i], counts[:, i].sum()))
        rank = int((shares < shares[i]).sum()) + 1 if counts[:, i].any() else None
        rows.append((rank, verdicts.datasets[i], *sizes, defined(round(float(shares[i]), 6))))
    meaning = (
        "More losses mean that a dataset tells more learners apart; 50% is the most there can be."
    )
    columns = ("rank", "dataset", "n_cases", "losses", "possible", "loss_pct")
    return Rows(columns, rows, ranking.leaderboard.warnings, [meaning, *ranking.leaderboard.notes])
