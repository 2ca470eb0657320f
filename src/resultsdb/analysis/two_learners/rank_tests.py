"""Wilcoxon's two tests on two learners' results, with their working and critical values."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from resultsdb import stats
from resultsdb.analysis.two_learners.head_to_head import (
    OUTCOMES,
    HeadToHead,
    Pairing,
    coverage_notes,
    head_to_head,
    sign_note,
)
from resultsdb.analysis.wording import ahead, overlap_warnings, p_is
from resultsdb.errors import ResultsError
from resultsdb.experiment.names import counted, listed
from resultsdb.ranking.question import Question
from resultsdb.ranking.settings import Settings
from resultsdb.stats.arrays import defined
from resultsdb.stats.effect_sizes import EffectName
from resultsdb.stats.registry import RANK_SUM, SIGNED_RANK, TestRecord
from resultsdb.stats.settings import Alternative
from resultsdb.store import catalogue, tables
from resultsdb.tabular.grouping import Floats
from resultsdb.tabular.rows import Rows

_NULL = ("null_mean", "null_sd", "z", "critical_value", "p_value", "method")
_VERDICT = ("effect_size", "magnitude", "outcome")
_DETAILS = ("null_sd", "null_mean", "critical_value", "method", "z", "n_cases", "magnitude")
_SOUGHT_VALUES = {"greater": "larger", "less": "smaller"}
_UNDIRECTED_OUTCOMES = {1: "larger", 0: "tie", -1: "smaller"}

# The cells of a study mostly have one size, and an exact critical value is slow for a large one.
_signed_rank_critical_value = cache(stats.signed_rank_critical_value)
_rank_sum_critical_value = cache(stats.rank_sum_critical_value)


@dataclass(frozen=True)
class _Test:
    record: TestRecord
    effect_name: EffectName
    columns: tuple[str, ...]
    run: Callable[[Pairing], dict[str, Any]]
    """The figures by column, with an `effect_size` that is positive where a is larger."""


def signed_rank(
    question: Question, names: tuple[str, str], alternative: Alternative, explain: bool
) -> Rows:
    settings, pair = question.settings, head_to_head(question, names, SIGNED_RANK.name)

    def run(pairing: Pairing) -> dict[str, Any]:
        result = stats.signed_rank(
            *pairing.values,
            alternative=_for_values(pairing, alternative),
            zeros=settings.zeros,
            tolerance=settings.tolerance,
            relative=pairing.is_relative,
        )
        # Tables are entered with the number of ranks, among which split zeros count.
        ranks = result.n if settings.zeros == "drop" else result.n_cases
        critical = _signed_rank_critical_value(ranks, settings.alpha, alternative)
        has_table = settings.zeros != "pratt" or result.n == result.n_cases
        return result._asdict() | {
            "critical_value": critical if has_table else None,
            "effect_size": (result.w_plus - result.w_minus) / (2 * result.null_mean or 1),
            "sums": f"W+ {result.w_plus:.12g}, W− {result.w_minus:.12g}",
        }

    if all(np.isnan(pairing.values).any(axis=0).all() for pairing in pair.pairings):
        raise ResultsError(
            f"{pair.a} and {pair.b} share none of their {pair.across}, so nothing can be "
            "paired. For independent samples, use `resultsdb stats rank-sum`."
        )
    test = _Test(SIGNED_RANK, "rank_biserial", ("n_cases", "n", "w_plus", "w_minus"), run)
    rows = _tested(pair, test, settings, alternative)
    return _differences(question, pair, rows) if explain else rows


def rank_sum(
    question: Question,
    names: tuple[str, str],
    alternative: Alternative,
    explain: bool,
    tie_correction: bool,
) -> Rows:
    settings, pair = question.settings, head_to_head(question, names, RANK_SUM.name, "cases")

    def run(pairing: Pairing) -> dict[str, Any]:
        result = stats.rank_sum(
            *pairing.values,
            alternative=_for_values(pairing, alternative),
            tie_correction=tie_correction,
            tolerance=settings.tolerance,
        )
        critical = _rank_sum_critical_value(result.n_a, result.n_b, settings.alpha, alternative)
        return result._asdict() | {
            "critical_value": critical,
            "effect_size": (result.u_a - result.u_b) / (result.u_a + result.u_b),
            "sums": f"rank sums {result.w_a:.12g} and {result.w_b:.12g}",
        }

    test = _Test(RANK_SUM, "cliffs_delta", ("n_a", "n_b", "w_a", "w_b"), run)
    rows = _tested(pair, test, settings, alternative)
    if pair.across == "datasets":
        rows.notes.append("Datasets pair the values, so `stats signed-rank` suits them better.")
    return _pooled_ranks(question, pair, rows) if explain else rows


def _tested(pair: HeadToHead, test: _Test, settings: Settings, alternative: Alternative) -> Rows:
    rows = [_figures(pairing, test, alternative) for pairing in pair.pairings]
    is_single = len(rows) == 1
    tails = "two-tailed"
    if alternative != "two-sided":
        tails = f"one-tailed, for {_SOUGHT_VALUES[alternative]} values of {pair.a}"
    effect = {"rank_biserial": "the rank-biserial correlation", "cliffs_delta": "Cliff's delta"}
    notes = [
        f"{test.record.title} test across {pair.across}, {tails}, at alpha {settings.alpha:g}"
        f"{'' if is_single else ' for each row'}. The effect size is {effect[test.effect_name]}. "
        + sign_note(pair),
        *coverage_notes(pair, test.record.is_paired),
    ]
    if judged := [row for row in rows if "outcome" in row or "p_value" not in row]:
        summary = _conclusion if is_single else _tally
        notes.insert(0, summary(pair, judged, alternative))
    if reverse := dict.fromkeys(m.measure.name for m in pair.pairings if _runs_against_values(m)):
        notes.append(f"For {listed(reverse)}, rank sums and z are of the errors behind it.")
    if any(row["method"] == "missing" and row["verdict"] for row in rows):
        notes.append("A learner loses where it is missing. --missing skip changes that.")
    if against := sum(row["verdict"] * row.get("effect_size", 0) < 0 for row in rows):
        notes.append(
            f"In {counted(against, 'row')} the measure's statistic decided against the ranks, as "
            "on the leaderboard. --decide-by ranks changes that."
        )
    tested = [row for row in rows if "p_value" in row and "outcome" in row]
    overlapping = [str(pairing.dataset) for pairing in pair.tested if pairing.overlaps]
    instead = "`resultsdb compare` uses a test that allows for the overlap."
    warnings = list(overlap_warnings(overlapping, "This test", instead))
    is_hopeless = all(
        row["critical_value"] is None and row["p_value"] >= settings.alpha for row in tested
    )
    if tested and is_hopeless and settings.zeros != "pratt":
        warnings.append(
            f"Too few {pair.across} differ for any result to be significant. "
            "A tie here does not mean that the two are equally good."
        )
    columns = ("dataset", "measure", *test.columns, *_NULL, *_VERDICT)
    # One row is shown whole, a figure a line. Of many, a narrow terminal shows the main figures.
    same = [name for name in columns[:2] if len({row[name] for row in rows}) == 1]
    details = () if is_single else (*same, *_DETAILS, *reversed(test.columns))
    return Rows(columns, [tuple(map(row.get, columns)) for row in rows], warnings, notes, details)


def _figures(pairing: Pairing, test: _Test, alternative: Alternative) -> dict[str, Any]:
    """With no `outcome` where the design or the measure supports none."""
    row: dict[str, Any] = {"dataset": pairing.dataset, "measure": pairing.measure.name}
    if pairing.is_tested:
        row |= test.run(pairing)
        row["effect_size"] = row["effect_size"] * pairing.sign + 0.0
        row["magnitude"] = stats.magnitude(test.effect_name, row["effect_size"])
        is_significant = row["p_value"] < pairing.plan.settings.alpha
        verdict = (_sought(pairing, alternative) or pairing.leader) if is_significant else 0
        has_outcome = not pairing.overlaps
    else:
        row["method"] = "missing"
        verdict = int(pairing.is_missing[1]) - int(pairing.is_missing[0])
        has_outcome = pairing.measure.direction is not None
    if not has_outcome:
        return row | {"verdict": 0}
    outcomes = OUTCOMES if pairing.measure.direction else _UNDIRECTED_OUTCOMES
    return row | {"verdict": verdict, "outcome": outcomes[verdict]}


def _sought(pairing: Pairing, alternative: Alternative) -> int:
    """The only verdict that a one-tailed test can give; 0 for a two-tailed one."""
    side = {"two-sided": 0, "greater": 1, "less": -1}[alternative]
    return -side if pairing.measure.direction == "lower" else side


def _runs_against_values(pairing: Pairing) -> bool:
    """As pred25 does, which rises as the errors that are tested fall."""
    return (pairing.sign < 0) != (pairing.measure.direction == "lower")


def _for_values(pairing: Pairing, alternative: Alternative) -> Alternative:
    if alternative == "two-sided" or not _runs_against_values(pairing):
        return alternative
    return "less" if alternative == "greater" else "greater"


def _conclusion(pair: HeadToHead, rows: list[dict[str, Any]], alternative: Alternative) -> str:
    (pairing,), (row,) = pair.pairings, rows
    if "p_value" not in row:
        return f"{pair.a if pairing.is_missing[0] else pair.b} has too few results to be tested."
    figures = f"{row['sums']}, {p_is(row['p_value'])}, {row['magnitude']} effect"
    if row["verdict"] * row["effect_size"] < 0:
        by_score, by_ranks = (pair.a, pair.b) if row["verdict"] > 0 else (pair.b, pair.a)
        claim = f"{by_score} has the {ahead(pairing.measure)} score, but ranks favour {by_ranks},"
    elif row["verdict"]:
        word = ahead(pairing.measure, row["verdict"] > 0)
        claim = f"{pair.a} is significantly {word} than {pair.b}"
    elif sought := _sought(pairing, alternative):
        claim = f"{pair.a} is not significantly {ahead(pairing.measure, sought > 0)} than {pair.b}"
        if row["effect_size"] * sought < 0:
            figures += " the other way"
    else:
        claim = f"{pair.a} and {pair.b} show no significant difference"
    return f"{claim} in {pairing.place} ({figures})."


def _tally(pair: HeadToHead, rows: list[dict[str, Any]], alternative: Alternative) -> str:
    if alternative == "two-sided":
        counts, measure = Counter(row["verdict"] for row in rows), pair.pairings[0].measure
        show = "shows" if counts[0] == 1 else "show"
        return (
            f"{pair.a} is {ahead(measure)} than {pair.b} in {counts[1]:,} of {len(rows):,} "
            f"comparisons and {ahead(measure, False)} in {counts[-1]:,}; "
            f"{counts[0]:,} {show} no significant difference."
        )
    # The other direction was not tested, so nothing is said of it.
    verdicts = [row["verdict"] for row in rows if "p_value" in row]
    words = {ahead(p.measure, _sought(p, alternative) > 0) for p in pair.pairings}
    sought = words.pop() if len(words) == 1 else _SOUGHT_VALUES[alternative]
    return (
        f"{pair.a} is significantly {sought} than {pair.b} in {np.count_nonzero(verdicts):,} of "
        f"{counted(len(verdicts), 'one-tailed test')}."
    )


def _differences(question: Question, pair: HeadToHead, tested: Rows) -> Rows:
    pairing, settings = _only_pairing(pair), question.settings
    (a, b), (labels, shown) = pairing.values, _as_shown(question, pairing)
    table = stats.signed_rank_table(
        a, b, zeros=settings.zeros, tolerance=settings.tolerance, relative=pairing.is_relative
    )
    columns = [list(map(defined, values)) for values in (*shown, *table)]
    order = np.argsort(np.abs(table.difference), kind="stable")
    rows = [(labels[i], *(column[i] for column in columns)) for i in order]
    first = "case" if pairing.dataset else "dataset"
    note = f"a is {pair.a} and b is {pair.b}. The columns plus and minus add up to W+ and W−."
    return Rows((first, "a", "b", *table._fields), rows, tested.warnings, [*tested.notes, note])


def _pooled_ranks(question: Question, pair: HeadToHead, tested: Rows) -> Rows:
    pairing = _only_pairing(pair)
    (a, b), (labels, shown) = pairing.values, _as_shown(question, pairing)
    table = stats.rank_sum_table(a, b, tolerance=question.settings.tolerance)
    values = map(defined, shown[table.sample, table.position])
    rows = [
        ((pair.a, pair.b)[sample], labels[position], value, float(rank))
        for value, sample, position, rank in zip(values, *table[1:], strict=True)
    ]
    second = "case" if pairing.dataset else "dataset"
    return Rows(("learner", second, "value", "rank"), rows, tested.warnings, tested.notes)


def _only_pairing(pair: HeadToHead) -> Pairing:
    first = pair.pairings[0]
    if len(pair.pairings) > 1:
        flags = {
            "--dataset": any(pairing.dataset != first.dataset for pairing in pair.pairings),
            "--measure": any(pairing.measure != first.measure for pairing in pair.pairings),
        }
        raise ResultsError(
            f"--explain works through one test, and there are {len(pair.pairings):,}. "
            f"Choose one with {' and '.join(filter(flags.get, flags))}."
        )
    return first


def _as_shown(question: Question, pairing: Pairing) -> tuple[list[str], Floats]:
    """The units' labels and values. A failed case has none, unless it is averaged with others."""
    grid, table = pairing.grid, tables.cases if pairing.dataset else tables.datasets
    names = catalogue.names_of(question.store, table, grid.case_ids.tolist())
    values = pairing.values if grid.units.groups else grid.values
    return grid.units.labels(grid.case_ids, names), values


_TAILS: dict[int, Alternative] = {2: "two-sided", 1: "less"}


def signed_rank_table(n: int, alpha: float | None) -> Rows:
    mean, sd = n * (n + 1) / 4, math.sqrt(n * (n + 1) * (2 * n + 1) / 24)
    rows = [
        (n, tails, level, _signed_rank_critical_value(n, level, _TAILS[tails]), mean, sd)
        for tails, level in _levels(alpha)
    ]
    key = (
        f"With {n:,} non-zero differences and no ties, a result is significant when the smaller "
        "rank sum is at most the critical value."
    )
    return _table("n tails alpha critical_value", rows, key)


def rank_sum_table(sizes: tuple[int, int], alpha: float | None) -> Rows:
    m, n = sorted(sizes)
    most = m * (m + n + 1)
    rows = []
    for tails, level in _levels(alpha):
        low = _rank_sum_critical_value(m, n, level, _TAILS[tails])
        upper = None if low is None else most - low
        rows.append((*sizes, tails, level, low, upper, most / 2, math.sqrt(most * n / 12)))
    key = (
        f"With no ties, a result is significant when the rank sum of the sample of {m:,} is at "
        "most the critical value, or at least the upper one."
    )
    return _table("n_a n_b tails alpha critical_value upper", rows, key)


def _table(columns: str, rows: Sequence[tuple[Any, ...]], key: str) -> Rows:
    has_gap = any(None in row for row in rows)
    notes = [key, "A gap means that no result could be significant."] if has_gap else [key]
    return Rows((*columns.split(), "null_mean", "null_sd"), rows, [], notes)


def _levels(alpha: float | None) -> list[tuple[int, float]]:
    alphas = (0.05, 0.01) if alpha is None else (alpha,)
    return [(tails, level) for tails in _TAILS for level in alphas]
