"""The ranking rules in plain Python, one pair and one case at a time: the tests' oracle.

It shares no code with the product and is meant to be read, not to be fast. A score of None is
a failed one.
"""

import math
import statistics
from collections import Counter, defaultdict
from fractions import Fraction
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

TOLERANCE = 1e-7
LARGEST_EXACT_TEST = 50


class Measure(NamedTuple):
    direction: str
    statistic: str = "mean"
    has_units: bool = False

    @property
    def case_direction(self):
        """The scores of `pred25` are relative errors, so lower is better case by case."""
        return "lower" if self.statistic == "pred25" else self.direction


class SignedRank(NamedTuple):
    n_nonzero: int
    w_plus: float
    w_minus: float
    p: float


class Verdict(NamedTuple):
    outcome: str
    reason: str
    p: float | None


class Row(NamedTuple):
    rank: int | None
    learner: str
    wins: int | None
    ties: int | None
    losses: int | None
    possible: int | None
    loss_pct: float | None
    missing: int
    mean_rank: float | None


class Leaderboard(NamedTuple):
    rows: list[Row]
    across: str
    verdicts: dict[tuple, Verdict]
    """By (dataset or None, measure, learner, opponent), from each side."""


def equal(x, y, tolerance=TOLERANCE):
    return math.isclose(x, y, rel_tol=tolerance)


def infinitely_bad(direction):
    return math.inf if direction == "lower" else -math.inf


def with_values(run):
    return {case: score for case, score in run.items() if score is not None}


# Error measures

ERROR_MEASURES = {
    "mar": Measure("lower", has_units=True),
    "mmre": Measure("lower"),
    "mdmre": Measure("lower", "median"),
    "pred25": Measure("higher", "pred25"),
    "mmer": Measure("lower"),
    "mbre": Measure("lower"),
    "mibre": Measure("lower"),
}


def errors(actual, predicted, tolerance=TOLERANCE):
    """What each error measure tests for one prediction. An actual of 0 gives only `mar`."""
    if predicted is None:
        return dict.fromkeys(ERROR_MEASURES if actual != 0 else ["mar"])
    residual = 0.0 if equal(actual, predicted, tolerance) else abs(actual - predicted)
    if actual == 0:
        return {"mar": residual}

    def over(denominator):
        if residual == 0:
            return 0.0
        return math.inf if denominator == 0 or residual == math.inf else residual / denominator

    a, p = abs(actual), abs(predicted)
    return {
        "mar": residual,
        "mmre": over(a),
        "mdmre": over(a),
        "pred25": over(a),
        "mmer": over(p),
        "mbre": over(min(a, p)),
        "mibre": over(max(a, p)),
    }


def prediction_scores(predictions, tolerance=TOLERANCE):
    """Scores for `ERROR_MEASURES` from rows of (learner, dataset, case, actual, predicted).

    A case predicted in several splits has its errors averaged, and fails if any split did.
    """
    splits = defaultdict(list)
    for learner, dataset, case, actual, predicted in predictions:
        for measure, error in errors(actual, predicted, tolerance).items():
            splits[learner, dataset, case, measure].append(error)
    return {key: None if None in each else statistics.mean(each) for key, each in splits.items()}


def statistic(values, measure, tolerance=TOLERANCE):
    if measure.statistic == "pred25":
        return sum(v <= 0.25 or equal(v, 0.25, tolerance) for v in values) / len(values)
    result = statistics.median(values) if measure.statistic == "median" else statistics.mean(values)
    # Opposite infinities have no mean.
    return infinitely_bad(measure.direction) if math.isnan(result) else result


# The test


def mid_ranks(values, tolerance=TOLERANCE):
    """1 for the smallest. Equal neighbours in sorted order share their mean rank."""
    groups = []
    for index in sorted(range(len(values)), key=lambda index: values[index]):
        if groups and equal(values[groups[-1][-1]], values[index], tolerance):
            groups[-1].append(index)
        else:
            groups.append([index])
    ranks, below = [None] * len(values), 0
    for group in groups:
        for index in group:
            ranks[index] = below + (len(group) + 1) / 2
        below += len(group)
    return ranks


@lru_cache(maxsize=4096)
def sign_flip_counts(doubled_ranks):
    """At each index, how many subsets of the ranks add up to it."""
    counts = [1]
    for rank in doubled_ranks:
        without, including = counts + [0] * rank, [0] * rank + counts
        counts = [x + y for x, y in zip(without, including, strict=True)]
    return counts


def signed_rank(differences, tolerance=TOLERANCE):
    """The two-sided test of differences, none of which is zero."""
    n = len(differences)
    ranks = mid_ranks([abs(d) for d in differences], tolerance)
    w_plus = sum(rank for rank, d in zip(ranks, differences, strict=True) if d > 0)
    w_minus = sum(ranks) - w_plus
    if n <= LARGEST_EXACT_TEST:
        counts = sign_flip_counts(tuple(sorted(int(2 * rank) for rank in ranks)))
        tail = sum(counts[: int(2 * min(w_plus, w_minus)) + 1]) / 2**n
    else:
        ties = sum(size**3 - size for size in Counter(ranks).values())
        variance = n * (n + 1) * (2 * n + 1) / 24 - ties / 48
        z = abs(w_plus - n * (n + 1) / 4) / math.sqrt(variance)
        tail = math.erfc(z / math.sqrt(2)) / 2
    return SignedRank(n, w_plus, w_minus, min(1.0, 2 * tail))


def enough(n, alpha):
    return 2.0 ** (1 - n) < alpha


def tie(test, alpha):
    """The verdict of a test that is not significant."""
    if test.n_nonzero == 0:
        return Verdict("tie", "identical", test.p)
    reason = "not_significant" if enough(test.n_nonzero, alpha) else "too_few_cases"
    return Verdict("tie", reason, test.p)


def decided(test, ours, theirs, direction):
    better = ours < theirs if direction == "lower" else ours > theirs
    return Verdict("win" if better else "loss", "significant", test.p)


def compare_cases(ours, theirs, measure, alpha=0.05, tolerance=TOLERANCE):
    """The verdict for our run against theirs. A run is {case: score}."""
    pairs = [(ours[case], theirs[case]) for case in ours if case in theirs]
    bad = infinitely_bad(measure.case_direction)
    filled = [(bad if x is None else x, bad if y is None else y) for x, y in pairs]
    test = signed_rank([x - y for x, y in filled if not equal(x, y, tolerance)], tolerance)
    if not pairs:
        return Verdict("tie", "too_few_cases", test.p)
    if test.p >= alpha:
        return tie(test, alpha)

    by_rank_sums = decided(test, test.w_plus, test.w_minus, measure.case_direction)
    if any((x is None) != (y is None) for x, y in pairs):
        return by_rank_sums
    our_statistic = statistic([x for x, _ in pairs if x is not None], measure, tolerance)
    their_statistic = statistic([y for _, y in pairs if y is not None], measure, tolerance)
    if math.isinf(our_statistic) and math.isinf(their_statistic):
        return by_rank_sums
    if equal(our_statistic, their_statistic, tolerance):
        return Verdict("tie", "equal_statistic", test.p)
    return decided(test, our_statistic, their_statistic, measure.direction)


def compare_datasets(pairs, measure, alpha=0.05, tolerance=TOLERANCE):
    """The verdict from one (our statistic, their statistic) a dataset."""

    def difference(x, y):
        if measure.has_units and math.isfinite(x) and math.isfinite(y):
            return (x - y) / (abs(x) + abs(y))
        return x - y

    differences = [difference(x, y) for x, y in pairs if not equal(x, y, tolerance)]
    test = signed_rank(differences, tolerance)
    if test.p >= alpha:
        return tie(test, alpha)
    return decided(test, test.w_plus, test.w_minus, measure.direction)


# The leaderboard. A cell is (dataset, measure), and its runs are {learner: {case: score}}.


def counted_cells(scores, learners, skip):
    cells = defaultdict(lambda: defaultdict(dict))
    for (learner, dataset, case, measure), score in scores.items():
        if score is not None or not skip:
            cells[dataset, measure][learner][case] = score
    return {
        cell: dict(runs)
        for cell, runs in cells.items()
        if (skip or len(runs) >= len(learners) / 2) and any(map(with_values, runs.values()))
    }


def usual_cases(runs):
    valued = [with_values(run) for run in runs.values() if with_values(run)]
    holders = Counter(case for run in valued for case in run)
    return {case for case, count in holders.items() if count > len(valued) / 2}


def present_learners(runs, needed_cases, alpha):
    """Those not missing: they have a value, and enough of any `needed_cases`."""

    def is_missing(run):
        held = len(needed_cases & with_values(run).keys())
        too_few = enough(len(needed_cases), alpha) and not enough(held, alpha)
        if needed_cases and (held <= len(needed_cases) / 2 or too_few):
            return True
        return not with_values(run)

    return {learner for learner, run in runs.items() if not is_missing(run)}


def own_statistics(runs, measure, tolerance):
    """Each run's statistic, with a failed case as bad as the worst that these runs have for it."""
    worst = max if measure.case_direction == "lower" else min

    def values(run):
        for case, score in run.items():
            if score is not None:
                yield score
            elif others := [other[case] for other in runs.values() if other.get(case) is not None]:
                yield worst(others)

    return {name: statistic(list(values(run)), measure, tolerance) for name, run in runs.items()}


def verdicts_across_cases(cells, measures, ranked, skip, alpha, tolerance):
    for (dataset, name), runs in cells.items():
        for a, b in combinations(ranked, 2):
            if a in runs and b in runs:
                verdict = compare_cases(runs[a], runs[b], measures[name], alpha, tolerance)
            elif skip:
                continue
            else:
                outcome = "win" if a in runs else "loss" if b in runs else "tie"
                verdict = Verdict(outcome, "missing", None)
            yield (dataset, name, a, b), verdict


def verdicts_across_datasets(own, measures, ranked, skip, alpha, tolerance):
    for name, measure in measures.items():
        bad = infinitely_bad(measure.direction)
        for a, b in combinations(ranked, 2):
            pairs = [
                (values.get(a, bad), values.get(b, bad))
                for (_, measured), values in own.items()
                if measured == name and (not skip or (a in values and b in values))
            ]
            if pairs:
                yield (None, name, a, b), compare_datasets(pairs, measure, alpha, tolerance)


def from_both_sides(verdicts):
    opposite = {"win": "loss", "tie": "tie", "loss": "win"}
    both = {}
    for (dataset, measure, a, b), verdict in verdicts:
        both[dataset, measure, a, b] = verdict
        both[dataset, measure, b, a] = verdict._replace(outcome=opposite[verdict.outcome])
    return both


def mean_ranks(own, measures, ranked, skip, tolerance):
    places = defaultdict(list)
    for (_, name), values in own.items():
        sign = 1 if measures[name].direction == "lower" else -1
        ranks = mid_ranks([sign * value for value in values.values()], tolerance)
        last_places = (len(values) + 1 + len(ranked)) / 2
        in_cell = {} if skip else dict.fromkeys(ranked, last_places)
        in_cell.update(zip(values, ranks, strict=True))
        for learner, place in in_cell.items():
            places[learner].append(place)
    return {learner: sum(each) / len(each) for learner, each in places.items()}


def ordered_rows(verdicts, missing_in, mean_rank):
    """A learner without a verdict is unranked."""
    tallies = defaultdict(Counter)
    for (_, _, learner, _), verdict in verdicts.items():
        tallies[learner][verdict.outcome] += 1
    share = {learner: Fraction(tally["loss"], tally.total()) for learner, tally in tallies.items()}
    rows = [
        Row(
            rank=1 + sum(other < share[learner] for other in share.values()),
            learner=learner,
            wins=tally["win"],
            ties=tally["tie"],
            losses=tally["loss"],
            possible=tally.total(),
            loss_pct=float(100 * share[learner]),
            missing=missing_in[learner],
            mean_rank=mean_rank[learner],
        )
        for learner, tally in tallies.items()
    ]
    rows.sort(key=lambda row: (row.rank, -row.wins, row.mean_rank, row.learner))
    for learner in sorted(missing_in.keys() - tallies.keys()):
        rows.append(Row(None, learner, None, None, None, None, None, missing_in[learner], None))
    return rows


def leaderboard(scores, measures, alpha=0.05, across=None, missing="lose", tolerance=TOLERANCE):
    """Rank {(learner, dataset, case, measure): score} on the measures in {name: Measure}."""
    skip = missing == "skip"
    scores = {key: score for key, score in scores.items() if key[3] in measures}
    learners = sorted({learner for learner, _, _, _ in scores})
    cells = counted_cells(scores, learners, skip)
    if not cells:
        raise ValueError("no cell counts")

    usual = {cell: usual_cases(runs) for cell, runs in cells.items()}
    if across is None:
        testable = sum(enough(len(cases), alpha) for cases in usual.values())
        across = "cases" if testable > len(cells) / 2 else "datasets"

    present = {
        cell: present_learners(runs, set() if skip or across != "cases" else usual[cell], alpha)
        for cell, runs in cells.items()
    }
    if missing == "common":
        cells = {cell: runs for cell, runs in cells.items() if len(present[cell]) == len(learners)}
    missing_in = {name: sum(name not in present[cell] for cell in cells) for name in learners}
    ranked = [name for name in learners if skip or missing_in[name] <= len(cells) / 2]

    cells = {
        cell: {name: runs[name] for name in ranked if name in present[cell]}
        for cell, runs in cells.items()
    }
    own = {cell: own_statistics(runs, measures[cell[1]], tolerance) for cell, runs in cells.items()}
    if across == "cases":
        one_sided = verdicts_across_cases(cells, measures, ranked, skip, alpha, tolerance)
    else:
        one_sided = verdicts_across_datasets(own, measures, ranked, skip, alpha, tolerance)
    verdicts = from_both_sides(one_sided)
    if not verdicts:
        raise ValueError("no cell counts" if not cells else "fewer than two learners are ranked")

    mean_rank = mean_ranks(own, measures, ranked, skip, tolerance)
    return Leaderboard(ordered_rows(verdicts, missing_in, mean_rank), across, verdicts)
