"""The ranking rules in plain Python, one pair and one case at a time: the tests' oracle.

It shares no code with the product and is meant to be read, not to be fast. A score of None is
a failed one. A case is any label, unless the design's `parts` name the members of a tuple.
"""

import math
import statistics
from collections import Counter, defaultdict
from fractions import Fraction
from functools import lru_cache, partial
from itertools import combinations
from typing import NamedTuple

import scipy  # which loads `stats` only if a t-test is reached

TOLERANCE = 1e-7
LARGEST_EXACT_TEST = 50
T_TESTS = ("corrected-t", "paired-t")


class Measure(NamedTuple):
    direction: str
    statistic: str = "mean"
    has_units: bool = False
    is_share: bool = False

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
    test: str | None = "signed-rank"

    @property
    def could_be_significant(self):
        return self.reason not in ("identical", "too_few_cases", "missing")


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
    failed: int
    score: float | None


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
    if n > LARGEST_EXACT_TEST and len(set(ranks)) == 1:
        fewer = min(sum(d > 0 for d in differences), sum(d < 0 for d in differences))
        tail = sum(math.comb(n, k) for k in range(fewer + 1)) / 2**n
    elif n <= LARGEST_EXACT_TEST:
        counts = sign_flip_counts(tuple(sorted(int(2 * rank) for rank in ranks)))
        tail = sum(counts[: int(2 * min(w_plus, w_minus)) + 1]) / 2**n
    else:
        ties = sum(size**3 - size for size in Counter(ranks).values())
        variance = n * (n + 1) * (2 * n + 1) / 24 - ties / 48
        z = abs(w_plus - n * (n + 1) / 4) / math.sqrt(variance)
        tail = math.erfc(z / math.sqrt(2)) / 2
    return SignedRank(n, w_plus, w_minus, min(1.0, 2 * tail))


def rank_sum(ours, theirs, tolerance=TOLERANCE):
    """The exact two-sided test of two small samples, with Mann-Whitney U for the rank sums."""
    m, n = len(ours), len(theirs)
    ranks = mid_ranks(ours + theirs, tolerance)
    ways = Counter({(0, 0): 1})  # by the size and the sum of a sample of the ranks
    for rank in ranks:
        ways += Counter({(k + 1, w + rank): count for (k, w), count in ways.items() if k < m})
    found = sum(ranks[:m])
    below = sum(count for (k, w), count in ways.items() if k == m and w <= found)
    above = sum(count for (k, w), count in ways.items() if k == m and w >= found)
    u, p = found - m * (m + 1) / 2, min(1.0, 2 * min(below, above) / math.comb(m + n, m))
    return SignedRank(min(m, n) * (len(set(ranks)) > 1), u, m * n - u, p)


def corrected_t(differences, ratio, tolerance=TOLERANCE, diverged=20):
    """The p-value, or None where there is none."""
    n, sizes = len(differences), [abs(d) for d in differences if d]
    if not sizes:
        return 1.0
    limit = diverged * statistics.median(sizes)
    cap = max((size for size in sizes if size < math.inf and size <= limit), default=1)
    capped = [max(-cap, min(d, cap)) for d in differences]
    if equal(min(capped), max(capped), tolerance):
        return 0.0 if n >= 5 else None
    t = statistics.mean(capped) / math.sqrt(statistics.variance(capped) * (1 / n + ratio))
    return 2 * scipy.stats.t.sf(abs(t), n - 1)


def paired_t(units, seeds, balance, tolerance=TOLERANCE):
    """The p-value from each unit's differences, and each learner's (variance, df) between seeds.

    The variance between units is the jackknife's: each is left out of the mean in turn.
    """
    n, mean = len(units), statistics.mean(d for unit in units for d in unit)
    by_unit = [statistics.mean(unit) for unit in units]
    terms = [(variance, df) for variance, df in seeds if variance]
    if not equal(min(by_unit), max(by_unit), tolerance):
        others = (units[:i] + units[i + 1 :] for i in range(n))
        left_out = [statistics.mean(d for unit in rest for d in unit) for rest in others]
        terms.append(((n - 1) * statistics.pvariance(left_out), balance * (n - 1)))
    elif not any(by_unit):
        return 1.0
    if not terms or n < 2:
        return 0.0 if n >= 5 else None
    total = sum(variance for variance, _ in terms)
    df = total**2 / sum(variance**2 / df for variance, df in terms)
    return 2 * scipy.stats.t.sf(abs(mean) / math.sqrt(total), df)


def balance_of(clusters):
    """Unequal clusters have the degrees of freedom of their effective number, rounded up."""
    sizes = Counter(clusters.values()).values()
    if len(sizes) < 2:
        return 1
    return (math.ceil(sum(sizes) ** 2 / sum(size**2 for size in sizes)) - 1) / (len(sizes) - 1)


def least_p(test, m, n):
    if test in T_TESTS:
        return 0.0 if n > 1 else 1.0
    return 2 / math.comb(m + n, n) if test == "rank-sum" else 2.0 ** (1 - min(m, n))


def enough(n, alpha, test="signed-rank"):
    return least_p(test, n, n) < alpha


def tie(test, alpha, name="signed-rank"):
    """The verdict of a test that is not significant."""
    if test.n_nonzero == 0:
        return Verdict("tie", "identical", test.p, name)
    reason = "not_significant" if enough(test.n_nonzero, alpha, name) else "too_few_cases"
    return Verdict("tie", reason, test.p, name)


def decided(test, ours, theirs, direction, name="signed-rank"):
    if ours == theirs:
        return Verdict("tie", "equal_statistic", test.p, name)
    better = ours < theirs if direction == "lower" else ours > theirs
    return Verdict("win" if better else "loss", "significant", test.p, name)


def compare_units(pairs, cell, a, b, tolerance):
    """The test of {case: (x, y)}, where a failure or an infinity is the cell's worst number."""
    least, greatest = cell.bounds
    units = defaultdict(list)
    for case, pair in pairs.items():
        units[cell.clusters.get(case, case)].append([min(max(x, least), greatest) for x in pair])
    if cell.test == "signed-rank":
        means = [[statistics.mean(side) for side in zip(*u, strict=True)] for u in units.values()]
        return signed_rank([x - y for x, y in means if not equal(x, y, tolerance)], tolerance)
    gaps = [[0 if equal(x, y, tolerance) else x - y for x, y in unit] for unit in units.values()]
    lead, differ = sum(map(sum, gaps)), any(abs(sum(unit)) > 1e-12 for unit in gaps)
    p = paired_t(gaps, [cell.seeds[a], cell.seeds[b]], balance_of(cell.clusters), tolerance)
    return SignedRank(len(gaps) * differ, lead, 0, p)


def compare_cases(ours, theirs, measure, alpha, tolerance, name="signed-rank", ratio=None, on=None):
    """The verdict for our run against theirs. A run is {case: score}. `on` tests their units."""
    bad = infinitely_bad(measure.case_direction)
    if name == "rank-sum":
        sides = list(ours.values()), list(theirs.values())
        test = rank_sum(*([bad if x is None else x for x in side] for side in sides), tolerance)
        failure_decides = None in sides[0] + sides[1]
    else:
        common = [case for case in ours if case in theirs]
        pairs = [(ours[case], theirs[case]) for case in common]
        if not pairs:
            return Verdict("tie", "too_few_cases", 1.0, name)
        filled = [(bad if x is None else x, bad if y is None else y) for x, y in pairs]
        differences = [0 if equal(x, y, tolerance) else x - y for x, y in filled]
        test = signed_rank([d for d in differences if d], tolerance)
        if on:
            test = on(dict(zip(common, filled, strict=True)))
        elif name == "corrected-t":
            diverged = math.inf if measure.is_share else 20
            test = test._replace(p=corrected_t(differences, ratio, tolerance, diverged))
        failure_decides = any((x is None) != (y is None) for x, y in pairs)
        sides = [[pair[side] for pair in pairs if None not in pair] for side in (0, 1)]
    if test.p is None or test.p >= alpha:
        return tie(test, alpha, name)

    by_rank_sums = decided(test, test.w_plus, test.w_minus, measure.case_direction, name)
    if failure_decides:
        return by_rank_sums
    our_statistic, their_statistic = (statistic(side, measure, tolerance) for side in sides)
    if math.isinf(our_statistic) and math.isinf(their_statistic):
        return by_rank_sums
    if equal(our_statistic, their_statistic, tolerance):
        return Verdict("tie", "equal_statistic", test.p, name)
    return decided(test, our_statistic, their_statistic, measure.direction, name)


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


class Cell(NamedTuple):
    runs: dict
    """As they are tested."""
    usual: set
    is_independent: bool
    test: str
    ratio: float | None
    failed: dict
    """By learner, the cases that failed or are absent."""
    clusters: dict | None = None
    """By instance."""
    seeds: dict | None = None
    """By learner, the variance of its mean between seeds, and the degrees of freedom."""
    bounds: tuple | None = None
    """The least and greatest finite score, where a test averages scores."""

    @property
    def are_instances(self):
        return self.seeds is not None

    @property
    def n_units(self):
        return len({(self.clusters or {}).get(case, case) for case in self.usual})


def counted_cells(scores, learners, measures, design, skip):
    parts, of_instances, clusters, times = design
    given = defaultdict(lambda: defaultdict(dict))
    for (learner, dataset, case, measure), score in scores.items():
        given[dataset, measure][learner][case] = score
    cells = {}
    for (dataset, name), runs in given.items():
        seeds = dict.fromkeys(learners, (0, 1))
        if parts == ("seed", "instance"):
            seeds |= {learner: between_seeds(run, skip) for learner, run in runs.items()}
        if "instance" in parts and len(parts) > 1:
            at = parts.index("instance")
            runs = {learner: by_instance(run, at, skip) for learner, run in runs.items()}
        if parts == ("repeat",):  # each is a hold-out, and so a repeat of one fold
            runs = {who: {(r, 0): x for r, x in run.items()} for who, run in runs.items()}
        if are_repeated_splits(runs, parts):
            runs = with_repeats_paired(runs)
        if (skip or len(runs) >= len(learners) / 2) and any(map(with_values, runs.values())):
            cell_parts = ("instance",) if name in of_instances else parts
            cell = as_tested(runs, learners, cell_parts, skip)
            if "instance" in cell_parts and not cell.is_independent:
                cases = {key[2] for key in scores if key[1] == dataset}
                grouped = groups(
                    {c[-1] if isinstance(c, tuple) else c for c in cases}, clusters, times
                )
                cell = with_units(cell._replace(clusters=grouped, seeds=seeds), measures[name])
            cells[dataset, name] = cell
    return cells


def blocks_of_time(times, n_blocks=8):
    """By instance, from {instance: time}. The earlier blocks take the times that are left over."""
    ordered = sorted(set(times.values()))
    size, left_over = divmod(len(ordered), n_blocks)
    blocks = [block for block in range(n_blocks) for _ in range(size + (block < left_over))]
    return {instance: f"block {blocks[ordered.index(time)]}" for instance, time in times.items()}


def groups(instances, clusters, times):
    """Of one dataset: the clusters, unless there are more blocks of time."""
    times = {instance: times[instance] for instance in instances if instance in times}
    return max(clusters, blocks_of_time(times), key=lambda of: len(set(of.values())))


def between_seeds(run, skip):
    """Of {(seed, instance): score}. A seed's mean is taken of its scores less their instances'."""
    means, effects = by_instance(run, 1, skip), defaultdict(list)
    for (seed, instance), score in with_values(run).items():
        if means[instance] is not None and math.isfinite(means[instance]):
            effects[seed].append(score - means[instance])
    by_seed = [statistics.mean(effect) for effect in effects.values()]
    n = len(by_seed)
    return (statistics.variance(by_seed) / n, n - 1) if n > 1 else (0, 1)


def with_units(cell, measure):
    scores = [score for run in cell.runs.values() for score in with_values(run).values()]
    is_right_or_wrong = set(scores) <= {0, max(scores)} and not cell.clusters
    seeds_vary = any(variance for variance, _ in cell.seeds.values())
    if seeds_vary or (measure.is_share and not is_right_or_wrong):
        cell = cell._replace(test="paired-t")
    if cell.clusters or cell.test == "paired-t":
        finite = list(filter(math.isfinite, scores))
        cell = cell._replace(bounds=(min(finite), max(finite)))
    return cell


def are_repeated_splits(runs, parts):
    if parts != ("repeat", "fold"):
        return parts == ("repeat",)
    return len({fold for run in runs.values() for _, fold in run}) > 1


def with_repeats_paired(runs):
    """A learner's rare repeats take, in order, the place of the commonest that it lacks."""
    repeats = {name: sorted({repeat for repeat, _ in run}) for name, run in runs.items()}
    valued = [name for name, run in runs.items() if with_values(run)]
    holders = Counter(repeat for name in valued for repeat in repeats[name])
    places = sorted(set().union(*repeats.values()), key=lambda each: (-holders[each], each))

    def paired(name):
        kept = [repeat for repeat in repeats[name] if holders[repeat] > len(valued) / 2]
        rare, free = ([r for r in each if r not in kept] for each in (repeats[name], places))
        moved = dict(zip(rare, free, strict=False))
        return {(moved.get(r, r), fold): score for (r, fold), score in runs[name].items()}

    return {name: paired(name) for name in runs}


def by_instance(run, at, skip):
    samples = defaultdict(list)
    for case, score in run.items():
        samples[case[at]].append(score)

    def mean(each):
        values = [score for score in each if score is not None]
        return statistics.mean(values) if values and (skip or None not in each) else None

    return {instance: mean(each) for instance, each in samples.items()}


def as_tested(runs, learners, parts, skip):
    valued = [run for run in runs.values() if with_values(run)]
    with_value = Counter(case for run in valued for case in with_values(run))
    usual = {case for case, count in with_value.items() if count >= len(valued) / 2}
    with_row = Counter(case for run in valued for case in run)
    is_independent = max(with_row.values()) <= len(valued) / 2

    test, ratio = "signed-rank", None
    if "fold" in parts and "instance" not in parts:
        n_folds = len({case[parts.index("fold")] if len(parts) > 1 else case for case in usual})
        is_independent |= n_folds == 1 < len(usual)
        if not is_independent and (len(usual) > n_folds or 1 < n_folds <= 5 or n_folds > 10):
            test, ratio = "corrected-t", 1 / (n_folds - 1)
    elif parts == ("repeat",) and not is_independent:
        test, ratio = "corrected-t", 0.25
    elif parts and "instance" not in parts:
        is_independent = True

    excuses_repeats = are_repeated_splits(runs, parts)

    def due(run):
        begun = {case[0] for case in run} if excuses_repeats else None
        return () if is_independent else [case for case in usual if not begun or case[0] in begun]

    runs = {name: dict.fromkeys(due(runs.get(name, {}))) | runs.get(name, {}) for name in learners}
    failed = {name: list(run.values()).count(None) for name, run in runs.items()}
    if skip:
        runs = {name: with_values(run) for name, run in runs.items()}
    return Cell(runs, usual, is_independent, test, ratio, failed)


def run_sizes(cell):
    return sorted(len(run) for run in cell.runs.values() if with_values(run))


def has_enough(cell, alpha):
    if cell.is_independent:
        return enough(run_sizes(cell)[0], alpha)
    return cell.n_units >= 5 if cell.test in T_TESTS else enough(cell.n_units, alpha)


def chosen_test(cell, a, b):
    shared = cell.runs[a].keys() & cell.runs[b].keys()
    return "rank-sum" if cell.is_independent and len(shared) < 6 else cell.test


def could_reach(cell, alpha):
    if not cell.is_independent:
        return enough(cell.n_units, alpha, cell.test)
    valued = [name for name, run in cell.runs.items() if with_values(run)]
    return any(
        least_p(chosen_test(cell, a, b), len(cell.runs[a]), len(cell.runs[b])) < alpha
        for a, b in combinations(valued, 2)
    )


def natural_comparison(cells, alpha):
    if sum(has_enough(cell, alpha) for cell in cells.values()) > len(cells) / 2:
        return "cases"
    n_datasets = len({dataset for dataset, _ in cells})
    if n_datasets == 1 and any(run_sizes(cell)[-1] > 1 for cell in cells.values()):
        return "cases"
    few_datasets = not enough(n_datasets, alpha)
    testable = any(could_reach(cell, alpha) for cell in cells.values())
    return "cases" if few_datasets and testable else "datasets"


def present_learners(cell, needs_usual_cases):
    """Those not missing: they have a value and, if that is asked, most of the usual cases."""
    needed = cell.usual if needs_usual_cases and not cell.is_independent else set()

    return {
        learner
        for learner, run in cell.runs.items()
        if with_values(run)
        and (not needed or 2 * len(needed & with_values(run).keys()) > len(needed & run.keys()))
    }


def own_statistics(cell, measure, skip, tolerance):
    """Each run's statistic, with a failed case as bad as the worst that these runs have."""
    worst = max if measure.case_direction == "lower" else min
    valued = [score for run in cell.runs.values() for score in with_values(run).values()]

    def values(run):
        for case, score in run.items():
            if case not in cell.usual and not (skip or cell.is_independent):
                continue
            yield worst(valued) if score is None else score

    def own(run):
        found = list(values(run))
        return statistic(found, measure, tolerance) if found else infinitely_bad(measure.direction)

    return {name: own(run) for name, run in cell.runs.items()}


def verdicts_across_cases(cells, measures, ranked, skip, alpha, tolerance):
    for (dataset, name), cell in cells.items():
        for a, b in combinations(ranked, 2):
            if a in cell.runs and b in cell.runs:
                how = alpha, tolerance, chosen_test(cell, a, b), cell.ratio
                on = cell.bounds and partial(
                    compare_units, cell=cell, a=a, b=b, tolerance=tolerance
                )
                verdict = compare_cases(cell.runs[a], cell.runs[b], measures[name], *how, on)
            elif skip:
                continue
            else:
                outcome = "win" if a in cell.runs else "loss" if b in cell.runs else "tie"
                verdict = Verdict(outcome, "missing", None, None)
            yield (dataset, name, a, b), verdict


def fails_too_often(cell, learner):
    scores = [
        x for case, x in cell.runs[learner].items() if cell.is_independent or case in cell.usual
    ]
    return not cell.are_instances and scores.count(None) / max(len(scores), 1) >= 0.3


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


def mean_scores(own, measures, ranked, skip):
    (name, *others), n_datasets = {name for _, name in own}, len(own)
    is_unbounded = measures[name].has_units or name in ERROR_MEASURES.keys() - {"pred25"}
    if others or (is_unbounded and n_datasets > 1):
        return {}
    worst = max if measures[name].direction == "lower" else min
    found = {
        learner: [
            values.get(learner, worst(values.values()))
            for values in own.values()
            if learner in values or (values and not skip)
        ]
        for learner in ranked
    }
    return {learner: statistics.mean(each) for learner, each in found.items() if each}


def ordered_rows(verdicts, missing_in, mean_rank, failed, score, is_untested):
    """A learner without a verdict is unranked."""
    outcomes = defaultdict(Counter)
    for (_, _, learner, _), verdict in verdicts.items():
        outcomes[learner][verdict.outcome] += 1
    order = {name: (Fraction(n["loss"], n.total()), -n["win"]) for name, n in outcomes.items()}
    if is_untested:
        order = {name: mean_rank[name] for name in outcomes}
    rows = [
        Row(
            rank=1 + sum(other < order[learner] for other in order.values()),
            learner=learner,
            wins=n["win"],
            ties=n["tie"],
            losses=n["loss"],
            possible=n.total(),
            loss_pct=100 * n["loss"] / n.total(),
            missing=missing_in[learner],
            mean_rank=mean_rank[learner],
            failed=failed[learner],
            score=score.get(learner),
        )
        for learner, n in outcomes.items()
    ]
    rows.sort(key=lambda row: (row.rank, row.mean_rank, row.learner))
    for name in sorted(missing_in.keys() - outcomes.keys()):
        rows.append(Row(None, name, *[None] * 5, missing_in[name], None, failed[name], None))
    return rows


def leaderboard(
    scores,
    measures,
    alpha=0.05,
    across=None,
    missing="lose",
    tolerance=TOLERANCE,
    parts=("fold",),
    of_instances=(),
    clusters=None,
    times=None,
):
    """Rank {(learner, dataset, case, measure): score} on the measures in {name: Measure}.

    The cases of the measures `of_instances` are instances, whatever the `parts`. `clusters` and
    `times` give those of each instance.
    """
    skip = missing == "skip"
    scores = {key: score for key, score in scores.items() if key[3] in measures}
    learners = sorted({learner for learner, _, _, _ in scores})
    design = parts, of_instances, clusters or {}, times or {}
    cells = counted_cells(scores, learners, measures, design, skip)
    if not cells:
        raise ValueError("no cell counts")

    across = across or natural_comparison(cells, alpha)
    needs_usual_cases = across == "cases" and not skip
    present = {key: present_learners(cell, needs_usual_cases) for key, cell in cells.items()}
    if missing == "common":
        cells = {key: cell for key, cell in cells.items() if len(present[key]) == len(learners)}
    missing_in = {name: sum(name not in present[key] for key in cells) for name in learners}
    ranked = [name for name in learners if skip or missing_in[name] <= len(cells) / 2]
    if len(ranked) == 1:
        failures = {(who, d, m) for (who, d, _, m), score in scores.items() if score is None}
        losers = [name for name in learners if all((name, *key) in failures for key in cells)]
        ranked = sorted({*ranked, *losers})
    failed = Counter()
    for dataset in {dataset for dataset, _ in cells}:
        for name in learners:
            failed[name] += max(c.failed[name] for key, c in cells.items() if key[0] == dataset)

    cells = {
        key: cell._replace(runs={name: cell.runs[name] for name in ranked if name in present[key]})
        for key, cell in cells.items()
    }
    own = {key: own_statistics(c, measures[key[1]], skip, tolerance) for key, c in cells.items()}
    if across == "cases":
        one_sided = verdicts_across_cases(cells, measures, ranked, skip, alpha, tolerance)
    else:
        tested = {
            key: {name: x for name, x in own[key].items() if not fails_too_often(cell, name)}
            for key, cell in cells.items()
        }
        one_sided = verdicts_across_datasets(tested, measures, ranked, skip, alpha, tolerance)
    verdicts = from_both_sides(one_sided)
    if not verdicts:
        raise ValueError("no cell counts" if not cells else "fewer than two learners are ranked")

    mean_rank = mean_ranks(own, measures, ranked, skip, tolerance)
    score = mean_scores(own, measures, ranked, skip)
    is_untested = not any(verdict.could_be_significant for verdict in verdicts.values())
    rows = ordered_rows(verdicts, missing_in, mean_rank, failed, score, is_untested)
    return Leaderboard(rows, across, verdicts)
