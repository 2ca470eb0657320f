"""Analysis of variance of stored values, by learner, dataset or tag."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np

from resultsdb import stats
from resultsdb.analysis.parts import tag_values
from resultsdb.analysis.samples import Samples
from resultsdb.analysis.wording import overlap_warnings, p_is, per_case_notes
from resultsdb.errors import ResultsError
from resultsdb.experiment.names import counted, listed, name_key
from resultsdb.options.declarations import Missing
from resultsdb.ranking.question import Question
from resultsdb.stats.anova import AnovaRow
from resultsdb.stats.arrays import defined
from resultsdb.stats.summaries import row_statistic, row_std
from resultsdb.tabular.grouping import Flags, Ints, split
from resultsdb.tabular.rows import Rows


@dataclass(frozen=True)
class Factor:
    name: str
    levels: list[str]
    codes: Ints  # [values]


class Factorial:
    def __init__(self, question: Question, by: Sequence[str]) -> None:
        """With nothing in `by`, the factors are whichever of learner and dataset vary."""
        samples, settings = Samples(question), question.settings
        varying = {"learner": len(samples.learners) > 1, "dataset": len(samples.datasets) > 1}
        names = [name_key(name) for name in by] or list(filter(varying.get, varying)) or ["learner"]
        if len(names) > 2 or len(set(names)) < len(names):
            raise ResultsError("Pass --by once, or twice with different factors.")
        labels: dict[str, Sequence[str | None]] = {"learner": samples.learners}
        for tag in set(names) - set(varying):
            labels[tag] = list(map(tag_values(question, tag).get, samples.learners))
        is_tagged = np.array([None not in levels for levels in zip(*labels.values(), strict=True)])
        self.notes: list[str] = []
        """What was left out or pooled."""
        if untagged := [samples.learners[row] for row in np.flatnonzero(~is_tagged)]:
            self.notes.append(f"Left out, for want of a tag: {listed(untagged)}.")

        by_dataset = [grid.units.weighted(grid.values, grid.case_ids) for grid in samples.grids]
        sizes = np.array([(~np.isnan(units)).sum(axis=1) for units in by_dataset])
        runs = is_tagged & (sizes > 0)  # [datasets, learners]
        gaps, failures = is_tagged & ~runs, samples.failures * is_tagged
        if settings.missing == "common":
            incomplete = (gaps | (failures > 0)).any(axis=1)
            runs[incomplete] = False
            if incomplete.any():
                left_out = listed(samples.datasets[i] for i in np.flatnonzero(incomplete))
                self.notes.append(f"Left out, as a learner failed or is missing there: {left_out}.")
        # Crossed with the datasets, a learner is measured against the others on its own datasets.
        is_pooled = set(names) != set(varying)
        _refuse_holes(samples, failures, gaps & is_pooled, settings.missing)

        layers, rows = np.nonzero(runs)
        self.factors: list[Factor] = []
        for name in names:
            if name == "dataset":
                of_run = [samples.datasets[i] for i in layers]
            else:
                of_run = [str(labels[name][row]) for row in rows.tolist()]
            codes = {level: code for code, level in enumerate(dict.fromkeys(of_run))}
            if len(codes) < 2:
                raise ResultsError(
                    f"ANOVA by {name} needs two of them with values, and the selection has "
                    f"{listed(f'only {level}' for level in codes) or 'none'}. "
                    "Select more, or pass another --by."
                )
            by_value = np.repeat([codes[level] for level in of_run], sizes[runs])
            self.factors.append(Factor(name, list(codes), by_value))
        if "dataset" not in names and len(set(layers)) > 1:
            self.notes.append(
                f"{counted(len(set(layers)), 'dataset')} are pooled, so their differences count as "
                "error. Select one with --dataset, or make them a factor with --by dataset."
            )
        values = np.concatenate(
            [units[kept].ravel() for units, kept in zip(by_dataset, runs, strict=True)]
        )
        self.measure, self.values = samples.measure, values[~np.isnan(values)]
        if np.isinf(values).any():
            raise ResultsError(
                f"{samples.measure.name} has infinite values, which have no variance. "
                "Choose another --measure, or use `resultsdb stats friedman`."
            )
        self.overlapping = [samples.datasets[i] for i in np.unique(layers) if samples.overlaps[i]]
        """The datasets whose cases are overlapping resamples, for which F is too large."""


def _refuse_holes(samples: Samples, failures: Ints, gaps: Flags, missing: Missing) -> None:
    """A mean over only what a learner managed would favour one that crashes on hard problems."""
    for holes, cause in ((failures, "has failed or absent scores"), (gaps, "has no results")):
        if missing == "lose" and holes.any():
            dataset, learner = np.argwhere(holes)[0]
            others = int(np.count_nonzero(holes)) - 1
            likewise = f" (and likewise {counted(others, 'other run')})" if others else ""
            raise ResultsError(
                f"{samples.learners[learner]} {cause} on {samples.datasets[dataset]}"
                f"{likewise}, "
                "and a mean of the rest could flatter it. Pass --missing common to keep the "
                "complete datasets only, or --missing skip to use what there is. "
                "`resultsdb stats friedman` counts failures against a learner."
            )


Show = Literal["table", "tukey", "means"]


def anova(question: Question, by: Sequence[str], show: Show) -> Rows:
    data = Factorial(question, by)
    analyse = _one_way if len(data.factors) == 1 else _two_way
    rows = analyse(data, question.settings.alpha, show)
    instead = "`resultsdb leaderboard` uses a test that allows for the overlap."
    rows.warnings += overlap_warnings(data.overlapping, "ANOVA", instead)
    rows.notes += [*data.notes, *per_case_notes([data.measure])]
    return rows


def _one_way(data: Factorial, alpha: float, show: Show) -> Rows:
    (factor,) = data.factors
    groups = [data.values[index] for index in split(factor.codes, len(factor.levels))]
    table = stats.one_way_anova(*groups).table
    notes = [
        *_conclusion(data, [table[0]._replace(source=factor.name)], alpha),
        f"One-way ANOVA by {factor.name} at alpha {alpha:g}. The effect size is eta squared.",
    ]
    if show == "means":
        return _means(data, notes)
    if show == "table":
        if len(groups) > 2:
            notes.append("--show tukey says which pairs differ.")
        return Rows(AnovaRow._fields, table, [], notes, ["mean_square"])
    pairs = stats.tukey_hsd(*groups, alpha=alpha)
    differs = [None if data.overlapping or np.isnan(p) else bool(p < alpha) for p in pairs.p_value]
    rows = [
        (factor.levels[first], factor.levels[second], *map(defined, figures), verdict)
        for first, second, *figures, verdict in zip(*pairs, differs, strict=True)
    ]
    if np.isnan(pairs.p_value).any():
        notes.append("Tukey's HSD is undefined too.")
    elif not data.overlapping:
        notes.append(f"By Tukey's HSD, {differs.count(True):,} of {len(rows):,} pairs differ.")
    notes.append(
        "A difference is the first's mean less the second's, with simultaneous "
        f"{100 * (1 - alpha):g}% bounds."
    )
    return Rows((*pairs._fields, "differs"), rows, [], notes, [("lower", "upper")])


def _two_way(data: Factorial, alpha: float, show: Show) -> Rows:
    a, b = data.factors
    if show == "tukey":
        raise ResultsError(
            f"Tukey's HSD follows a one-way ANOVA. Pass --by {a.name} or --by {b.name} alone, "
            "and select one level of the other."
        )
    result = stats.two_way_anova(data.values, a.codes, b.codes, names=(a.name, b.name))
    method = f"Two-way ANOVA at alpha {alpha:g}. The effect size is partial eta squared."
    if not result.balanced:
        method += " The design is unbalanced, so sums of squares are of Type II."
    notes = [*_conclusion(data, result.table[:-1], alpha), method]
    if result.interaction is None:
        notes.append("With one value a combination, the interaction is the residual.")
    if show == "means":
        return _means(data, notes)
    return Rows(AnovaRow._fields, result.table, [], notes, ["mean_square"])


def _means(data: Factorial, notes: list[str]) -> Rows:
    shape = [len(factor.levels) for factor in data.factors]
    codes = np.asarray(np.ravel_multi_index([factor.codes for factor in data.factors], shape))
    combinations = list(product(*(factor.levels for factor in data.factors)))
    rows = []
    for levels, index in zip(combinations, split(codes, len(combinations)), strict=True):
        if len(values := data.values[index]):
            mean, std = row_statistic(values[None], "mean").item(), row_std(values[None]).item()
            rows.append((*levels, len(values), mean, defined(std)))
    return Rows([*(factor.name for factor in data.factors), "n", "mean", "std"], rows, [], notes)


def _conclusion(data: Factorial, effects: Sequence[AnovaRow], alpha: float) -> Iterator[str]:
    if data.overlapping:
        return
    matter: list[str] = []
    do_not: list[str] = []
    for row in effects:
        if row.p_value is not None:
            sources = matter if row.p_value < alpha else do_not
            sources.append(f"{row.source} ({p_is(row.p_value)})")
    name, others = data.measure.name, " or ".join(do_not)
    if matter:
        rest = f", but not by {others}" if others else ""
        yield f"Mean {name} differs significantly by {listed(matter)}{rest}."
    elif others:
        yield f"Mean {name} does not differ significantly by {others}."
    else:
        yield f"F is undefined, since {name} has no variation left to serve as error."
