"""Friedman's test of all learners on one measure, and the tests that follow it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any, Literal

import numpy as np

from resultsdb import stats
from resultsdb.analysis.samples import selected_measures
from resultsdb.analysis.wording import left_out, p_is
from resultsdb.errors import ResultsError
from resultsdb.experiment.names import counted, listed
from resultsdb.ranking.plan import Plan, make_plan
from resultsdb.ranking.question import Question
from resultsdb.ranking.remarks import CORRECTION_NAMES
from resultsdb.ranking.selection import sole_measure
from resultsdb.stats.corrections import adjust
from resultsdb.stats.pairs import least_p_value
from resultsdb.stats.settings import Correction, PairTest
from resultsdb.store.catalogue import Measure
from resultsdb.tabular.rows import Rows


class FriedmanAnalysis:
    """Every array and group follows `learners`, which are in order of mean rank."""

    control: int | None = None

    def __init__(
        self,
        plan: Plan,
        measure: Measure,
        tie_correction: bool = True,
        correction: Correction = "holm",
    ) -> None:
        """Test the ranked learners' own statistics. A missing learner ranks last on its dataset."""
        settings, every = plan.settings, list(plan.selection.learners.values())
        self.measure, self.alpha, self.correction = measure, settings.alpha, correction
        cells = plan.places_of(measure)
        self.datasets = plan.datasets_at(cells)
        if len(cells) < 2:
            raise ResultsError(
                f"Friedman's test needs at least two datasets, and {measure.name} has "
                f"{len(cells)}. On one dataset, use `resultsdb leaderboard`."
            )
        totals = plan.cell_ranks[cells].sum(axis=0)
        ranked = np.flatnonzero(plan.is_ranked).tolist()
        if gaps := [every[row] for row in ranked if np.isnan(totals[row])]:
            raise ResultsError(
                f"Friedman's test ranks every learner on every dataset, and some lack "
                f"{listed(gaps)}. Pass --missing lose to rank them last there, or --missing common."
            )
        rows = sorted(ranked, key=lambda row: (totals[row], every[row]))
        values, higher = plan.own_statistics[np.ix_(cells, rows)], measure.direction == "higher"
        test = PairTest(
            tolerance=settings.tolerance, zeros=settings.zeros, relative=measure.has_units
        )
        self.omnibus = stats.friedman(
            values, tie_correction, higher_is_better=higher, tolerance=test.tolerance
        )
        self.post_hoc = stats.post_hoc(
            values, settings.alpha, higher_is_better=higher, correction=correction, test=test
        )
        self.learners = [every[row] for row in rows]

    def hold_against(self, baseline: str) -> None:
        """From now on, only the pairs with this learner are asked about, and corrected for."""
        self.control, p_values = self.learners.index(baseline), self.post_hoc.p_values
        others = np.delete(np.arange(len(p_values)), self.control)
        adjusted = np.full(p_values.shape, np.nan)
        adjusted[self.control, others] = adjust(p_values[self.control, others], self.correction)
        least = np.full(len(others), least_p_value(PairTest(), len(self.datasets)))
        self.post_hoc = self.post_hoc._replace(
            p_adjusted=np.fmin(adjusted, adjusted.T),
            least_p_adjusted=float(adjust(least, self.correction)[0]),
        )


Show = Literal["ranks", "test", "pairs", "groups"]
_MOST_GROUPS_IN_A_NOTE = 4


def friedman(question: Question, show: Show, correction: Correction, tie_correction: bool) -> Rows:
    measure = sole_measure(selected_measures(question))
    settings = replace(question.settings, measure=(measure.name,))
    plan = make_plan(question.store, question.study, settings, question.progress)
    result = FriedmanAnalysis(plan, measure, tie_correction, correction)
    if plan.selection.baseline_id is not None and show != "groups":
        result.hold_against(plan.selection.learners[plan.selection.baseline_id])
    rows = {"ranks": _ranks, "test": _test, "pairs": _pairs, "groups": _groups}[show](result)
    rows.notes = [*_summary(result), *rows.notes, *left_out(plan)]
    if gaps := int((plan.is_missing & plan.is_ranked).sum()):
        rows.notes.append(
            f"Ranked last on their dataset: {counted(gaps, 'failed or missing run')}."
        )
    if result.post_hoc.least_p_adjusted >= result.alpha:
        rows.warnings.append(
            f"No pair could differ by signed ranks: with {len(result.datasets):,} datasets and "
            f"{len(result.learners):,} learners, the least adjusted p is "
            f"{result.post_hoc.least_p_adjusted:.3g}."
        )
    return rows


def _pair(result: FriedmanAnalysis, i: int, j: int) -> dict[str, Any]:
    post_hoc, mean_ranks = result.post_hoc, result.omnibus.mean_ranks
    gap = float(mean_ranks[i] - mean_ranks[j])
    return {
        "rank_gap": gap,
        "p_value": float(post_hoc.p_values[i, j]),
        "p_adjusted": float(post_hoc.p_adjusted[i, j]),
        "effect_size": float(post_hoc.effect_sizes[i, j]),
        "differs": bool(post_hoc.p_adjusted[i, j] < result.alpha),
        "nemenyi": abs(gap) >= post_hoc.nemenyi,
        "bonferroni_dunn": abs(gap) >= post_hoc.bonferroni_dunn,
    }


def _ranks(result: FriedmanAnalysis) -> Rows:
    control = result.control or 0
    # Bonferroni-Dunn holds only for a control that was chosen before the results were seen.
    critical = "nemenyi" if result.control is None else "bonferroni_dunn"
    columns = ("rank_gap", "p_adjusted", "effect_size", "differs", critical)
    rows = []
    for i, name in enumerate(result.learners):
        figures = {} if i == control else _pair(result, i, control)
        rows.append((name, float(result.omnibus.mean_ranks[i]), *map(figures.get, columns)))
    note = (
        f"Each learner is compared with {result.learners[control]}: `differs` by signed ranks, and "
        f"`{critical}` by the critical difference."
    )
    return Rows(("learner", "mean_rank", *columns), rows, [], [note], ("rank_gap", "effect_size"))


def _test(result: FriedmanAnalysis) -> Rows:
    test = result.omnibus
    figures = {
        "measure": result.measure.name,
        "n_datasets": test.n_datasets,
        "n_learners": len(result.learners),
        "statistic": test.statistic,
        "p_value": test.p_value,
        "iman_davenport": test.iman_davenport,
        "iman_davenport_p": test.iman_davenport_p,
        "kendalls_w": test.kendalls_w,
        "nemenyi": result.post_hoc.nemenyi,
        "bonferroni_dunn": result.post_hoc.bonferroni_dunn,
    }
    return Rows(list(figures), [tuple(figures.values())])


def _pairs(result: FriedmanAnalysis) -> Rows:
    columns = ("rank_gap", "p_value", "p_adjusted", "effect_size", "differs", "nemenyi")
    rows = [
        (result.learners[i], result.learners[j], *map(_pair(result, i, j).get, columns))
        for i, j in combinations(range(len(result.learners)), 2)
        if result.control in (None, i, j)
    ]
    details = ("p_value", "rank_gap", "effect_size")
    return Rows(("learner", "opponent", *columns), rows, details=details)


def _groups(result: FriedmanAnalysis) -> Rows:
    kinds = {"signed-rank": result.post_hoc.groups, "nemenyi": result.post_hoc.nemenyi_groups}
    rows = [
        (kind, number, len(group), ", ".join(result.learners[i] for i in group))
        for kind, groups in kinds.items()
        for number, group in enumerate(groups, start=1)
    ]
    return Rows(("test", "group", "size", "learners"), rows)


def _summary(result: FriedmanAnalysis) -> Iterator[str]:
    test, post_hoc, names = result.omnibus, result.post_hoc, result.learners
    where = f"in {result.measure.name} over {len(result.datasets):,} datasets"
    if len(names) == 2:
        # χ² is then a sign test's normal approximation, which calls four wins of four significant.
        p_value = float(post_hoc.p_values[0, 1])
        verdict = f"{names[0]} and {names[1]} show no significant difference"
        if p_value < result.alpha:
            winner, loser = names if post_hoc.effect_sizes[0, 1] > 0 else reversed(names)
            verdict = f"{winner} is significantly better than {loser}"
        yield (
            f"{verdict} {where}, by the signed-rank test ({p_is(p_value)}), which suits two "
            "learners better than Friedman's."
        )
    elif test.p_value < result.alpha:
        best = [names[i] for i in np.flatnonzero(test.mean_ranks == test.mean_ranks[0])]
        yield (
            f"The {len(names):,} learners differ significantly {where}, "
            f"and {listed(best)} {'has' if len(best) == 1 else 'have'} the best mean rank."
        )
    else:
        yield f"The {len(names):,} learners show no significant difference {where}."
    f_form = ""
    if test.iman_davenport_p is not None:
        f_form = f"; Iman-Davenport F = {test.iman_davenport:.4g}, {p_is(test.iman_davenport_p)}"
    yield (
        f"Friedman χ² = {test.statistic:.4g} ({len(names) - 1:,} df), {p_is(test.p_value)}"
        f"{f_form}; effect size (Kendall's W) {test.kendalls_w:.3g}."
    )
    yield (
        f"Critical differences of mean rank at alpha {result.alpha:g}: "
        f"Nemenyi {post_hoc.nemenyi:.4g}, Bonferroni-Dunn (against one --baseline) "
        f"{post_hoc.bonferroni_dunn:.4g}."
    )
    method = f"signed-rank tests with {CORRECTION_NAMES.get(result.correction, 'no')} correction"
    if result.control is not None:
        pairs = counted(len(names) - 1, "pair")
        yield f"Only the {pairs} with {names[result.control]} are compared, by {method}."
    elif not post_hoc.groups:
        yield f"Every pair differs by {method}."
    elif not post_hoc.has_all_groups:
        yield (
            f"Too many groups to list are not told apart by {method}. --show groups gives one "
            "for each learner."
        )
    elif len(post_hoc.groups) <= _MOST_GROUPS_IN_A_NOTE:
        groups = "; ".join(listed(names[i] for i in group) for group in post_hoc.groups)
        yield f"Not told apart by {method}: {groups}."
    else:
        yield f"{len(post_hoc.groups):,} groups are not told apart by {method}: see --show groups."
