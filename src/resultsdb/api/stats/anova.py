"""The verb `stats anova`."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np

from resultsdb import stats
from resultsdb.analysis.factors import Design, design
from resultsdb.api.stats.asking import read
from resultsdb.api.stats.wording import p_is, per_case_notes
from resultsdb.api.target import Target
from resultsdb.errors import ResultsError
from resultsdb.grouping import Floats, Ints, split
from resultsdb.names import listed
from resultsdb.ranking.settings import as_texts
from resultsdb.rows import Rows
from resultsdb.stats.anova import AnovaRow
from resultsdb.stats.arrays import defined
from resultsdb.stats.settings import check_choice
from resultsdb.stats.summaries import row_statistic, row_std

_Show = Literal["table", "tukey", "means"]


def anova(
    target: Target, *, by: str | Sequence[str] | None = None, show: _Show = "table", **options: Any
) -> Rows:
    """Analysis of variance `by` one or two of learner, dataset and the tags."""
    with read(target, options, "alpha", "missing") as question:
        check_choice("--show", show, _Show)
        alpha = question.settings.alpha
        found = design(question.store, question.study, question.settings, as_texts(by or ()))
        rows = (_one_way if len(found.factors) == 1 else _two_way)(found, alpha, show)
    rows.notes += [*found.notes, *per_case_notes([found.measure])]
    return rows


def _one_way(found: Design, alpha: float, show: _Show) -> Rows:
    (factor,) = found.factors
    groups = _groups(found, factor.codes, len(factor.levels))
    table = stats.one_way_anova(*groups).table
    notes = [
        _conclusion(found, [table[0]._replace(source=factor.name)], alpha),
        f"One-way ANOVA by {factor.name} at alpha {alpha:g}. The effect size is eta squared.",
    ]
    if show == "means":
        return _means(found, notes)
    if show == "table":
        notes += ["--show tukey says which pairs differ."] * (len(groups) > 2)
        return _table(table, notes)
    pairs = stats.tukey_hsd(*groups, alpha=alpha)
    differs = [None if np.isnan(p_value) else bool(p_value < alpha) for p_value in pairs.p_value]
    rows = [
        (factor.levels[first], factor.levels[second], *map(defined, figures), verdict)
        for first, second, *figures, verdict in zip(*pairs, differs, strict=True)
    ]
    notes.append(
        "Tukey's HSD is undefined too. A difference is the first's mean less the second's."
        if None in differs
        else f"By Tukey's HSD, {differs.count(True):,} of {len(rows):,} pairs differ. A "
        "difference is the first's mean less the second's, with simultaneous "
        f"{100 * (1 - alpha):g}% bounds."
    )
    return Rows((*pairs._fields, "differs"), rows, [], notes, [("lower", "upper")])


def _two_way(found: Design, alpha: float, show: _Show) -> Rows:
    a, b = found.factors
    if show == "tukey":
        raise ResultsError(
            f"Tukey's HSD follows a one-way ANOVA. Pass --by {a.name} or --by {b.name} alone, "
            "and select one level of the other."
        )
    result = stats.two_way_anova(found.values, a.codes, b.codes, names=(a.name, b.name))
    kind = (
        "" if result.balanced else " The design is unbalanced, so sums of squares are of Type II."
    )
    notes = [
        _conclusion(found, result.table[:-1], alpha),
        f"Two-way ANOVA at alpha {alpha:g}. The effect size is partial eta squared.{kind}",
    ]
    if result.interaction is None:
        notes.append("With one value a combination, the interaction is the residual.")
    return _means(found, notes) if show == "means" else _table(result.table, notes)


def _groups(found: Design, codes: Ints, count: int) -> list[Floats]:
    return [found.values[index] for index in split(codes, count)]


def _table(table: Sequence[AnovaRow], notes: list[str]) -> Rows:
    return Rows(AnovaRow._fields, table, [], notes, ("mean_square",))


def _means(found: Design, notes: list[str]) -> Rows:
    shape = [len(factor.levels) for factor in found.factors]
    codes = np.asarray(np.ravel_multi_index([factor.codes for factor in found.factors], shape))
    rows = [
        (
            *(factor.levels[level] for factor, level in zip(found.factors, levels, strict=True)),
            len(values),
            row_statistic(values[None], "mean").item(),
            defined(row_std(values[None]).item()),
        )
        for levels, values in zip(
            np.ndindex(*shape), _groups(found, codes, int(np.prod(shape))), strict=True
        )
        if len(values)
    ]
    return Rows([*(factor.name for factor in found.factors), "n", "mean", "std"], rows, [], notes)


def _conclusion(found: Design, effects: Sequence[AnovaRow], alpha: float) -> str:
    def sources(are_significant: bool) -> Iterator[str]:
        for row in effects:
            if row.p_value is not None and (row.p_value < alpha) == are_significant:
                yield f"{row.source} ({p_is(row.p_value)})"

    matter, do_not = listed(sources(True)), " or ".join(sources(False))
    subject = f"Mean {found.measure.name}"
    if matter:
        rest = f", but not by {do_not}" if do_not else ""
        return f"{subject} differs significantly by {matter}{rest}."
    if do_not:
        return f"{subject} does not differ significantly by {do_not}."
    return f"F is undefined, since {found.measure.name} has no variation left to serve as error."
