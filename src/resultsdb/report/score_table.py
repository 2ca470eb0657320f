"""The table of a paper: datasets by learners, with the best marked and totals at the foot."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from resultsdb.grouping import Floats
from resultsdb.report.findings import Scores
from resultsdb.report.formats.escaping import single_lines

BETTER, WORSE, FAILED, MISSING = "▲", "▼", "†", "–"
_MARKS = {1: BETTER, 0: "", -1: WORSE}
_LARGEST_PLAIN, _SMALLEST_SCALE = 1e7, 1e-4


class Entry(NamedTuple):
    value: str
    sd: str = ""
    is_best: bool = False
    marks: str = ""

    def text(self) -> str:
        return f"{self.value} ± {self.sd}" if self.sd else self.value


class Line(NamedTuple):
    name: str
    entries: Sequence[Entry]


class ScoreTable(NamedTuple):
    """Rounded and marked, but in no format yet. Names are single printable lines."""

    title: str
    learners: Sequence[str]
    body: Sequence[Line]
    foot: Sequence[Line]
    key: str
    """What the marks mean, other than that of the best."""

    def columns(self, chosen: Sequence[int]) -> "ScoreTable":
        def cut(lines: Sequence[Line]) -> list[Line]:
            return [Line(line.name, [line.entries[i] for i in chosen]) for line in lines]

        learners = [self.learners[i] for i in chosen]
        return self._replace(learners=learners, body=cut(self.body), foot=cut(self.foot))

    def blocks(self, widths: Sequence[float], room: float) -> Iterator["ScoreTable"]:
        """As many learners at a time as fit."""
        chosen: list[int] = []
        for index, width in enumerate(widths):
            if chosen and sum(widths[i] for i in chosen) + width > room:
                yield self.columns(chosen)
                chosen = []
            chosen.append(index)
        yield self.columns(chosen)


def lay_out(scores: Scores, top: int | None = None, decimals: int | None = None) -> ScoreTable:
    shown = _shown(scores, top)
    against = scores.against_baseline
    marks = np.zeros(scores.values.shape, np.int8) if against is None else against
    body = []
    for row, name in enumerate(single_lines(scores.datasets)):
        write = _writer(scores.values[row], decimals)
        facts = (scores.values, scores.sds, scores.is_best, marks, scores.has_failures)
        entries = [
            Entry(
                MISSING if math.isnan(value) else write(value),
                "" if math.isnan(sd) else write(sd),
                is_best,
                _MARKS[mark] + FAILED * has_failures,
            )
            for value, sd, is_best, mark, has_failures in zip(
                *(each[row, shown].tolist() for each in facts), strict=True
            )
        ]
        body.append(Line(name, entries))
    title, key = single_lines([_title(scores, shown), _key(scores, shown)])
    return ScoreTable(title, single_lines(scores.learners[shown]), body, _foot(scores, shown), key)


def exact_rows(scores: Scores, top: int | None) -> Iterator[tuple[Any, ...]]:
    """The same table in numbers: (measure, dataset, quantity, a value for each learner)."""
    shown, measure = _shown(scores, top), scores.measure
    by_dataset: dict[str, Any] = {
        measure.statistic: scores.values,
        "sd": None if np.isnan(scores.sds).all() else scores.sds,
        "is_best": scores.is_best.astype(int),
        "against_baseline": scores.against_baseline,
        "has_failures": scores.has_failures.astype(int) if scores.has_failures.any() else None,
    }
    for row, dataset in enumerate(scores.datasets):
        for quantity, values in by_dataset.items():
            if values is not None:
                yield measure.name, dataset, quantity, *_plain(values[row, shown])
    totals = dict(zip(("wins", "ties", "losses"), scores.counts, strict=True))
    for quantity, values in {**totals, "mean_rank": scores.mean_ranks}.items():
        yield measure.name, None, quantity, *_plain(values[shown])


def shown_learners(scores: Scores, top: int | None) -> list[str]:
    return scores.learners[_shown(scores, top)]


def _shown(scores: Scores, top: int | None) -> slice:
    return slice(top and top + (scores.baseline is not None))


def _plain(values: Floats) -> list[float | None]:
    return [None if math.isnan(value) else value for value in values.tolist()]


def _writer(values: Floats, decimals: int | None) -> Callable[[float], str]:
    """One number of decimals for a dataset's row, from its typical value."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    typical = float(np.quantile(sizes, 0.5, method="lower")) if sizes.size else 1.0
    is_tiny = decimals is None and typical < _SMALLEST_SCALE
    if decimals is None:
        digits = 3 if typical <= 1 else 4
        decimals = max(digits - math.ceil(math.log10(typical)), 0)

    def write(value: float) -> str:
        if value and math.isfinite(value) and (is_tiny or abs(value) >= _LARGEST_PLAIN):
            return f"{value:.2e}"
        return f"{value:z.{0 if is_tiny else decimals}f}"

    return write


def _foot(scores: Scores, shown: slice) -> list[Line]:
    counts = scores.counts[:, shown].T.tolist()
    totals = [Entry("/".join(map(str, each))) for each in counts]
    if scores.baseline is not None:
        if scores.across == "datasets":
            totals = [
                total._replace(marks=_MARKS[(wins > losses) - (wins < losses)])
                for total, (wins, _, losses) in zip(totals, counts, strict=True)
            ]
        totals[0] = Entry("baseline")
    least = np.nanmin(scores.mean_ranks)
    ranks = [
        Entry(MISSING if math.isnan(rank) else f"{rank:.2f}", is_best=bool(rank == least))
        for rank in scores.mean_ranks[shown].tolist()
    ]
    return [Line("Wins/ties/losses", totals), Line("Mean rank", ranks)]


def _title(scores: Scores, shown: slice) -> str:
    measure, n_shown = scores.measure, len(scores.learners[shown])
    statistic = {"mean": "mean", "median": "median", "pred25": "share of cases"}[measure.statistic]
    spread = "" if np.isnan(scores.sds).all() else " ± SD"
    first = f", for the first {n_shown:,} of {len(scores.learners):,} learners"
    return f"{measure}: {statistic}{spread}{first * (n_shown < len(scores.learners))}."


def _key(scores: Scores, shown: slice) -> str:
    where = "across datasets" if scores.across == "datasets" else "on each dataset"
    parts = [f"Wins, ties and losses are against {scores.baseline or 'all others'}, {where}."]
    if len(scores.learners[shown]) < len(scores.learners):
        parts.append("The best and the ranks take in the learners that are not shown.")
    if scores.baseline is not None:
        parts.append(f"{BETTER} is significantly better than it and {WORSE} worse.")
    if np.isnan(scores.values[:, shown]).any():
        parts.append(f"{MISSING} is a missing result.")
    if scores.has_failures[:, shown].any():
        parts.append(f"{FAILED} has failed cases, which take the worst value of any learner")
        parts[-1] += "." if np.isnan(scores.sds).all() else " but are left out of the SD."
    return " ".join(parts)
