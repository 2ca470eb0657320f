"""`leaderboard --by`: ranking the parts that tags name, or the datasets by their losses."""

from collections.abc import Mapping
from typing import NamedTuple

from resultsdb.analysis.matrices import verdict_counts
from resultsdb.errors import ResultsError
from resultsdb.experiment.names import listed, name_key
from resultsdb.options.declarations import Missing
from resultsdb.ranking.leaderboard import Leaderboard, LeaderboardRow
from resultsdb.ranking.verdicts import Ranking
from resultsdb.store import catalogue, tables
from resultsdb.store.base import Store
from resultsdb.store.catalogue import Study
from resultsdb.store.tags import read_tags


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


def tag_values(store: Store, study: Study, tag: str) -> dict[str, str]:
    """The tag's value by learner name, with one spelling for each value."""
    tags, key = read_tags(store, study, "learner"), name_key(tag)
    spellings: dict[str, str] = {}
    values = {
        name: spellings.setdefault(name_key(tags[learner_id][key]), tags[learner_id][key])
        for learner_id, name in catalogue.names(store, tables.learners, study).items()
        if key in tags.get(learner_id, {})
    }
    if not values:
        known = sorted({key for of_learner in tags.values() for key in of_learner})
        raise ResultsError(
            f"No learner has a tag {tag}. --by takes {', '.join(['learner', 'dataset', *known])}, "
            "or a tag set with `resultsdb tag`."
        )
    return values


def parts(
    board: Leaderboard, values: Mapping[str, str], tag: str, missing: Missing
) -> tuple[list[Part], list[str]]:
    """The parts in order, and what to say about them."""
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
    ranks: dict[tuple[float, ...], int] = {}
    placed = []
    for line, part in enumerate(ordered, start=1):
        rank = ranks.setdefault(standing(part), line)
        placed.append(part._replace(rank=rank, loss_pct=round(part.loss_pct, 6)))
    return placed, notes


def _sum(name: str, places: list[LeaderboardRow]) -> Part:
    wins, ties, losses, possible, missing, ranks = (
        sum(getattr(place, column) or 0 for place in places)
        for column in ("wins", "ties", "losses", "possible", "missing", "mean_rank")
    )
    counts, mean_rank = (wins, ties, losses, possible), round(ranks / len(places), 6)
    return Part(0, name, len(places), *counts, 100 * losses / possible, missing, mean_rank)


class DatasetPlace(NamedTuple):
    """A dataset on which no two learners meet has no rank and no `loss_pct`."""

    rank: int | None
    dataset: str
    n_cases: int
    losses: int
    possible: int
    loss_pct: float | None


def dataset_places(ranking: Ranking) -> list[DatasetPlace]:
    if ranking.plan.across == "datasets":
        raise ResultsError(
            "Learners are compared across datasets, so no loss belongs to one dataset. "
            "If the datasets have several cases each, pass --across cases."
        )
    counts = verdict_counts(ranking)
    every_loss, every_possible = counts.losses, counts.possible
    places = []
    for i, dataset in enumerate(counts.datasets):
        losses, possible = int(every_loss[i].sum()), int(every_possible[i].sum())
        share = 100 * losses / possible if possible else None
        places.append(DatasetPlace(None, dataset, int(counts.n_cases[i]), losses, possible, share))
    places.sort(key=lambda place: (place.loss_pct is None, place.loss_pct, place.dataset))
    ranks: dict[float, int] = {}
    for i, place in enumerate(places):
        if place.loss_pct is not None:
            rank = ranks.setdefault(place.loss_pct, i + 1)
            places[i] = place._replace(rank=rank, loss_pct=round(place.loss_pct, 6))
    return places
