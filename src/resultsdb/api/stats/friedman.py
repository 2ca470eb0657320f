"""The verb `stats friedman`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any, Literal

from resultsdb.analysis.friedman import FriedmanAnalysis, friedman_of
from resultsdb.analysis.samples import one_measure
from resultsdb.api.stats.asking import read
from resultsdb.api.stats.wording import p_is
from resultsdb.api.target import Target
from resultsdb.names import counted, listed
from resultsdb.ranking.plan import Plan, make_plan
from resultsdb.ranking.remarks import CORRECTION_NAMES
from resultsdb.rows import Rows
from resultsdb.stats.settings import Correction, check_choice

_Show = Literal["ranks", "test", "pairs", "groups"]
_TAKES = ("alpha", "across", "missing", "tolerance", "zeros", "baseline")
_MOST_GROUPS_IN_A_NOTE = 4


def friedman(
    target: Target,
    *,
    show: _Show = "ranks",
    correction: Correction = "holm",
    no_tie_correction: bool = False,
    **options: Any,
) -> Rows:
    """Friedman's test of all learners over the datasets, with the tests that follow it."""
    with read(target, options, *_TAKES) as question:
        check_choice("--show", show, _Show)
        check_choice("--correction", correction, Correction)
        store, study = question.store, question.study
        measure = one_measure(store, study, question.settings)
        settings = replace(question.settings, measure=(measure.name,))
        plan = make_plan(store, study, settings, target.progress)
        found = friedman_of(plan, measure, not no_tie_correction, correction)
    if show == "ranks":
        baseline = plan.selection.baseline_id
        rows = _ranks(found, None if baseline is None else plan.selection.learners[baseline])
    else:
        rows = {"test": _test, "pairs": _pairs, "groups": _groups}[show](found)
    rows.notes = [*_summary(found), *rows.notes, *_left_out(plan)]
    if found.post_hoc.least_p_adjusted >= found.alpha:
        rows.warnings.append(
            f"No pair could differ by signed ranks: with {len(found.datasets):,} datasets and "
            f"{len(found.learners):,} learners, the least adjusted p is "
            f"{found.post_hoc.least_p_adjusted:.3g}."
        )
    return rows


def _pair(found: FriedmanAnalysis, i: int, j: int) -> dict[str, Any]:
    after, gap = found.post_hoc, float(found.mean_ranks[i] - found.mean_ranks[j])
    return {
        "rank_gap": gap,
        "p_value": float(after.p_values[i, j]),
        "p_adjusted": float(after.p_adjusted[i, j]),
        "effect_size": float(after.effect_sizes[i, j]),
        "differs": bool(after.p_adjusted[i, j] < found.alpha),
        "nemenyi": abs(gap) >= after.nemenyi,
        "bonferroni_dunn": abs(gap) >= after.bonferroni_dunn,
    }


def _ranks(found: FriedmanAnalysis, baseline: str | None) -> Rows:
    control = found.learners.index(baseline) if baseline else 0
    # Bonferroni-Dunn holds only for a control that was chosen before the results were seen.
    critical = "bonferroni_dunn" if baseline else "nemenyi"
    columns = ("rank_gap", "p_adjusted", "effect_size", "differs", critical)
    rows = []
    for i, name in enumerate(found.learners):
        figures = {} if i == control else _pair(found, i, control)
        rows.append((name, float(found.mean_ranks[i]), *map(figures.get, columns)))
    note = (
        f"Each learner is compared with {found.learners[control]}: `differs` by signed ranks, and "
        f"`{critical}` by the critical difference. --show pairs compares all."
    )
    return Rows(("learner", "mean_rank", *columns), rows, [], [note], ("rank_gap", "effect_size"))


def _test(found: FriedmanAnalysis) -> Rows:
    test = found.omnibus
    figures = {
        "measure": found.measure.name,
        "n_datasets": test.n_datasets,
        "n_learners": len(found.learners),
        "statistic": test.statistic,
        "p_value": test.p_value,
        "iman_davenport": test.iman_davenport,
        "iman_davenport_p": test.iman_davenport_p,
        "kendalls_w": test.kendalls_w,
        "nemenyi": found.post_hoc.nemenyi,
        "bonferroni_dunn": found.post_hoc.bonferroni_dunn,
    }
    return Rows(list(figures), [tuple(figures.values())])


def _pairs(found: FriedmanAnalysis) -> Rows:
    columns = ("rank_gap", "p_value", "p_adjusted", "effect_size", "differs", "nemenyi")
    rows = [
        (found.learners[i], found.learners[j], *map(_pair(found, i, j).get, columns))
        for i, j in combinations(range(len(found.learners)), 2)
    ]
    details = ("p_value", "rank_gap", "effect_size")
    return Rows(("learner", "opponent", *columns), rows, details=details)


def _groups(found: FriedmanAnalysis) -> Rows:
    kinds = {"signed-rank": found.post_hoc.groups, "nemenyi": found.post_hoc.nemenyi_groups}
    rows = [
        (kind, number, len(group), ", ".join(found.learners[i] for i in group))
        for kind, groups in kinds.items()
        for number, group in enumerate(groups, start=1)
    ]
    return Rows(("test", "group", "size", "learners"), rows)


def _summary(found: FriedmanAnalysis) -> Iterator[str]:
    test, after, names = found.omnibus, found.post_hoc, found.learners
    where = f"in {found.measure.name} over {len(found.datasets):,} datasets"
    if len(names) == 2:
        # χ² is then a sign test's normal approximation, which calls four wins of four significant.
        p_value = float(after.p_values[0, 1])
        verdict = f"{names[0]} and {names[1]} show no significant difference"
        if p_value < found.alpha:
            winner, loser = names if after.effect_sizes[0, 1] > 0 else reversed(names)
            verdict = f"{winner} is significantly better than {loser}"
        yield (
            f"{verdict} {where}, by the signed-rank test ({p_is(p_value)}), which suits two "
            "learners better than Friedman's."
        )
    elif test.p_value < found.alpha:
        best = [
            name
            for name, rank in zip(names, found.mean_ranks, strict=True)
            if rank == found.mean_ranks[0]
        ]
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
        f"Critical differences of mean rank at alpha {found.alpha:g}: Nemenyi {after.nemenyi:.4g}, "
        f"Bonferroni-Dunn (against one --baseline) {after.bonferroni_dunn:.4g}."
    )
    method = f"signed-rank tests with {CORRECTION_NAMES.get(found.correction, 'no')} correction"
    if not after.groups:
        yield f"Every pair differs by {method}."
    elif not after.has_all_groups:
        yield (
            f"Too many groups to list are not told apart by {method}. --show groups gives one "
            "for each learner."
        )
    elif len(after.groups) <= _MOST_GROUPS_IN_A_NOTE:
        groups = "; ".join(listed(names[i] for i in group) for group in after.groups)
        yield f"Not told apart by {method}: {groups}."
    else:
        yield f"{len(after.groups):,} groups are not told apart by {method}: see --show groups."


def _left_out(plan: Plan) -> Iterator[str]:
    names = plan.selection.learners.values()
    if unranked := [name for name, kept in zip(names, plan.is_ranked, strict=True) if not kept]:
        yield f"Left out, for want of results: {listed(unranked)}."
    if plan.left_out:
        datasets = [plan.selection.datasets[cell.key.dataset_id] for cell in plan.left_out]
        yield f"Left out, as too few learners have results: {listed(datasets, most=4)}."
    if gaps := int((plan.is_missing & plan.is_ranked).sum()):
        yield f"Ranked last on their dataset: {counted(gaps, 'failed or missing run')}."
