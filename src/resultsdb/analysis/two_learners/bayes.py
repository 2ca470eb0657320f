"""The probabilities that one learner is better than another, equivalent to it, or worse."""

from collections import Counter
from typing import Any, Literal, NamedTuple

import numpy as np

from resultsdb import stats
from resultsdb.analysis.samples import selected_measures
from resultsdb.analysis.two_learners.head_to_head import (
    HeadToHead,
    Pairing,
    coverage_notes,
    head_to_head,
    sign_note,
)
from resultsdb.analysis.wording import ahead, overlap_warnings, per_case_notes
from resultsdb.errors import ResultsError
from resultsdb.experiment.names import listed
from resultsdb.ranking.question import Question
from resultsdb.ranking.selection import sole_measure
from resultsdb.stats.registry import CORRECTED_T
from resultsdb.stats.summaries import row_std
from resultsdb.tabular.rows import Rows

BayesTest = Literal["correlated-t", "signed-rank"]


class _Row(NamedTuple):
    dataset: str | None
    measure: str
    n: int
    p_better: float
    p_rope: float
    p_worse: float
    effect_size: float | None
    outcome: str | None


def _correlated_t(pairing: Pairing, rope: float) -> _Row:
    a, b = pairing.values * pairing.sign
    ratio, tolerance = pairing.cell.choice.test_train_ratio, pairing.plan.settings.tolerance
    if pairing.cell.choice.seeds_vary and (spread := row_std((a - b)[None])[0]):
        ratio += np.sum((pairing.grid.units.seeds.size / spread) ** 2)
    try:
        result = stats.bayes_correlated_t(a, b, ratio, rope=rope, tolerance=tolerance)
    except ValueError:
        raise ResultsError(
            "The correlated t-test needs two or more shared cases, with none that failed "
            f"or is infinite on one side, and {pairing.place} has not got them. "
            "Pass --test signed-rank, or leave failed scores out with --missing skip."
        ) from None
    return _row(pairing, result, stats.corrected_t(a, b, ratio, tolerance=tolerance).effect_size)


def _signed_rank(pairing: Pairing, rope: float, samples: int, seed: int) -> _Row:
    (a, b), settings = pairing.values * pairing.sign, pairing.plan.settings
    ties: dict[str, Any] = {"tolerance": settings.tolerance, "relative": pairing.is_relative}
    result = stats.bayes_signed_rank(a, b, rope=rope, samples=samples, seed=seed, **ties)
    row = _row(pairing, result, stats.rank_biserial(a, b, **ties).value)
    if pairing.overlaps:
        return row._replace(outcome=None)
    if row.outcome != "equivalent" and 0.5 ** stats.signed_rank(a, b, **ties).n > settings.alpha:
        # The prior puts no weight on the other side, so one lone difference is "certain".
        return row._replace(outcome="undecided")
    return row


def _row(pairing: Pairing, result: stats.Posterior, effect_size: float | None) -> _Row:
    measure, chances = pairing.measure, result[:3]
    outcome = "undecided"
    if max(chances) >= 1 - pairing.plan.settings.alpha:
        outcome = (ahead(measure), "equivalent", ahead(measure, False))[np.argmax(chances)]
    return _Row(pairing.dataset, measure.name, result.n, *chances, effect_size, outcome)


def bayes(
    question: Question,
    names: tuple[str, str],
    rope: float,
    test: BayesTest | None,
    samples: int,
    seed: int,
) -> Rows:
    if not 0 <= rope < np.inf or seed < 0 or samples < 1:
        raise ResultsError("--rope and --seed must be at least 0, and --samples at least 1.")
    settings = question.settings
    if rope:  # It is in one measure's units.
        sole_measure(selected_measures(question))
    if test == "correlated-t":
        pair = head_to_head(question, names, CORRECTED_T.name, "cases")
        if pair.across == "datasets":
            raise ResultsError(
                "The correlated t-test compares the folds of one dataset. "
                "Across datasets, pass --test signed-rank."
            )
    else:
        pair = head_to_head(question, names, "auto", "datasets")
    tested = pair.tested
    if not tested:
        raise ResultsError(f"There is no dataset on which {pair.a} and {pair.b} have values.")
    rule = _rule(rope, settings.alpha)
    if test == "signed-rank" or pair.across == "datasets":
        rows = [_signed_rank(pairing, rope, samples, seed) for pairing in tested]
        notes = [
            f"Bayesian signed-rank test across {pair.across} ({samples:,} samples, seed {seed}). "
            + rule,
            f"The effect size is the rank-biserial correlation. {sign_note(pair)}",
        ]
    else:
        rows = [_correlated_t(pairing, rope) for pairing in tested]
        ratios = sorted({pairing.cell.choice.test_train_ratio for pairing in tested})
        shown = listed(dict.fromkeys(f"{ratio:.3g}" for ratio in ratios))
        notes = [
            f"Bayesian correlated t-test, with a test/train ratio of {shown}. {rule}",
            f"The effect size is the mean difference over its SD. {sign_note(pair)}",
            *per_case_notes([pairing.measure for pairing in tested]),
        ]
    if judged := [i for i, row in enumerate(rows) if row.outcome]:
        notes.insert(0, _conclusion(pair, [tested[i] for i in judged], [rows[i] for i in judged]))
    overlapping = [str(row.dataset) for row in rows if not row.outcome]
    warnings = list(
        overlap_warnings(overlapping, "This test", "--test correlated-t allows for the overlap.")
    )
    undecided = [row for row in rows if row.outcome == "undecided"]
    if any(max(row.p_better, row.p_worse) >= 1 - settings.alpha for row in undecided):
        warnings.append(
            f"Where only a few {pair.across} differ, this test's probabilities are overconfident, "
            "so the outcome is left undecided."
        )
    notes += coverage_notes(pair)
    return Rows(_Row._fields, rows, warnings, notes, ("n", "effect_size"))


def _conclusion(pair: HeadToHead, tested: list[Pairing], rows: list[_Row]) -> str:
    if len(rows) > 1:
        counts = Counter(row.outcome for row in rows).most_common()
        tally = listed(f"{outcome} in {count:,}" for outcome, count in counts)
        return f"In {len(rows):,} comparisons with {pair.b}, {pair.a} is {tally}."
    (row,), (pairing,) = rows, tested
    verdict = {
        "undecided": f"The results do not decide between {pair.a} and {pair.b}",
        "equivalent": f"{pair.a} and {pair.b} are practically equivalent",
    }.get(str(row.outcome), f"{pair.a} is {row.outcome} than {pair.b}")
    return (
        f"{verdict} in {pairing.place}: {row.p_better:.1%} that {pair.a} is "
        f"{ahead(pairing.measure)}, {row.p_rope:.1%} equivalent, "
        f"{row.p_worse:.1%} {ahead(pairing.measure, False)}."
    )


def _rule(rope: float, alpha: float) -> str:
    needs = f"An outcome needs a probability of {1 - alpha:g}."
    if rope:
        return f"{needs} Differences within ±{rope:g} count as equivalent."
    return f"{needs} Pass --rope with the largest difference that does not matter."
