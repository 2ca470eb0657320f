"""What a page's script looks up: each learner's scores, and the verdicts on each pair."""

import math
import zlib
from collections.abc import Sequence
from itertools import compress, zip_longest
from typing import Any

import numpy as np

from resultsdb.analysis.two_learners.differences import Differences, differences
from resultsdb.experiment.names import listed
from resultsdb.report.findings import Findings, Outcomes, with_direction
from resultsdb.report.formats.escaping import printable, single_lines
from resultsdb.report.prose import Prose
from resultsdb.report.score_table import FAILED, MISSING, Entry, ScoreMatrix, lay_out
from resultsdb.tabular.grouping import Flags, Floats

# What a page has room for. The browser holds two bits for each verdict.
_MOST_VERDICTS, _MOST_SCORES, _MOST_BYTES = 160_000_000, 300_000, 6_000_000
# On single datasets: by the first measure, and by all the others together.
_MOST_DIFFERENCES, _MOST_MORE_DIFFERENCES = 200_000, 50_000
_CELLS_SAMPLED, _BYTES_AN_OVERALL_PAIR = 3, 8
_SCORE_KEY = "Bold is the best on the dataset. SD is a standard deviation, and SE a standard error."
_NO_ROOM = "ranks too low for this page to have room for its scores."
_UNRANKED = "is unranked, since it has too few results."


class LookUps:
    """`study` becomes JSON, and holds offsets into `binary`. A page's boards share its room."""

    def __init__(
        self,
        findings: Findings,
        prose: Prose,
        scores: Sequence[ScoreMatrix],
        decimals: int | None,
        n_boards: int,
    ) -> None:
        self._findings, self._decimals, self.binary = findings, decimals, bytearray()
        covered = self._covered = _n_covered(findings, n_boards)
        self.place_of = {name: place for place, name in enumerate(findings.learners[:covered])}
        self.limits = []
        if covered < len(findings.learners):
            self.limits.append(f"There is room to look up only the first {covered:,} learners.")
        self._n_leading = _n_leading(findings, covered, n_boards)
        groups = findings.measures[:1], findings.measures[1:]
        for measures, n_leading in zip(groups, self._n_leading, strict=True):
            if measures and n_leading < covered - 1 and findings.baseline is None:
                self.limits.append(
                    f"By {listed(measure.name for measure in measures)}, there is room for the "
                    f"difference on each dataset only in pairs with a learner down to place "
                    f"{n_leading:,}."
                )
        holm = findings.holm if covered == len(findings.learners) else []
        has_failures = any(matrix.has_failures.any() for matrix in scores)
        failure_key = f" {FAILED} has failed cases, which {findings.fate_of_failures}."
        absent = [
            (printable(row.learner), _NO_ROOM if row.rank else _UNRANKED)
            for row in findings.ranking.leaderboard.rows
            if row.learner not in self.place_of
        ]
        self.study: dict[str, Any] = {
            "learners": single_lines(findings.learners[:covered]),
            "absentLearners": absent,
            "datasets": single_lines(findings.datasets),
            "measures": [self._measure(*parts) for parts in zip_longest(scores, holm)],
            "byDataset": findings.plan.across == "cases",
            "firstPair": [0, 1] if findings.baseline is None else [1, 0],
            "hasHolm": bool(holm),
            "pairKeys": list(map(printable, prose.pair_keys(bool(holm)))),
            "summaries": [list(map(printable, prose.summary(i))) for i in range(covered)],
            "scoreKey": _SCORE_KEY + (failure_key if has_failures else ""),
        }

    def _measure(self, scores: ScoreMatrix, holm: Floats | None) -> dict[str, Any]:
        findings, covered, first = self._findings, self._covered, slice(self._covered)
        plan, measure = findings.plan, scores.measure
        verdicts = [
            judged for judged in findings.ranking.verdicts if judged.cell.measure == measure
        ]
        outcomes = [
            _cell(findings.outcomes(judged)[first, first], findings.compared(judged)[first, first])
            for judged in verdicts
        ]
        is_first = measure == findings.measures[0]
        leading_pairs = findings.pairs(covered, self._n_leading[0 if is_first else 1])
        if plan.across == "cases":
            on_each = differences(plan, *leading_pairs, verdicts)
        else:
            cells = [
                plan.on_each_dataset.cells[index] for index in findings.plan.places_of(measure)
            ]
            on_each = differences(plan.on_each_dataset, *leading_pairs, cells)
        overall = findings.overall(measure, covered)
        holms = [] if holm is None else [_short_p(holm)]
        lines = lay_out(scores, covered, self._decimals).body
        return {
            "name": printable(measure.name),
            "title": printable(with_direction(measure)),
            "datasets": single_lines(scores.datasets),
            "scores": [list(map(_score_text, line.entries[first])) for line in lines],
            "spreads": np.where(scores.is_standard_error, "SE", "SD").tolist(),
            "ranks": (scores.ranks[:, first] - scores.ranks.min(axis=1, keepdims=True)).tolist(),
            "best": [printable(listed(compress(scores.learners, row))) for row in scores.is_best],
            "cells": list(map(self._offset_of, outcomes)),
            "unit": overall.cases().noun if overall.dataset else "dataset",
            "isRelative": overall.is_relative,
            "overall": self._coded(np.array([*_figures(overall), overall.follows_cases, *holms])),
            "onEach": self._coded(np.hstack(list(map(_figures, on_each)))),
        }

    def _coded(self, figures: Floats) -> dict[str, Any]:
        """[figures, pairs], as places in a list of the distinct numbers, which are few."""
        numbers, places = np.unique(figures, return_inverse=True)
        planes = places.ravel() >> np.c_[[0, 8, 16]]  # like bytes deflate best together
        return {
            "numbers": [None if math.isnan(x) else float(f"{x:.10g}") for x in numbers.tolist()],
            "offset": self._offset_of(planes.astype(np.uint8).tobytes()),
            "size": figures.size,
            "nPairs": figures.shape[1],
        }

    def _offset_of(self, content: bytes) -> int:
        self.binary.extend(content)
        return len(self.binary) - len(content)


def _n_covered(findings: Findings, n_boards: int) -> int:
    """How many learners, from the first, there is room for."""
    cells, n_learners = findings.ranking.verdicts, len(findings.learners)
    sampled = cells[:: math.ceil(len(cells) / _CELLS_SAMPLED)]
    sizes = [len(zlib.compress(_cell(findings.outcomes(c), findings.compared(c)))) for c in sampled]
    bytes_a_pair = np.mean(sizes) * len(cells) / n_learners**2
    bytes_a_pair += len(findings.measures) * _BYTES_AN_OVERALL_PAIR / 2
    n_pairs = min(_MOST_BYTES / bytes_a_pair, _MOST_VERDICTS / len(cells)) / n_boards
    most = min(math.isqrt(int(n_pairs)), _MOST_SCORES // len(findings.plan.counted))
    return min(max(most, 2), n_learners)


def _n_leading(findings: Findings, covered: int, n_boards: int) -> list[int]:
    """How many learners have all their differences on single datasets: by the first measure,
    and by the others.
    """
    n_first = len(findings.plan.places_of(findings.measures[0]))
    n_others = len(findings.plan.counted) - n_first
    n_pairs = n_boards * np.cumsum(range(covered)[::-1])
    fits = n_pairs * n_first <= _MOST_DIFFERENCES, n_pairs * n_others <= _MOST_MORE_DIFFERENCES
    return [max(int(flags.sum()), 1) for flags in fits]


def _cell(outcomes: Outcomes, compared: Flags) -> bytes:
    """Each learner's place in an order, as little-endian 16-bit numbers. Then a row of bits for
    each learner, with the opponents in that order: 1 where it loses. Then the same with 1 where
    they have a verdict.

    With the opponents in order of strength, a row is mostly ones and then zeros, which deflates
    to a fraction of its size.
    """
    order = np.argsort(-outcomes.sum(axis=1, dtype=np.int32), kind="stable")
    planes = np.stack([outcomes < 0, compared]).take(order, axis=2)
    places = np.argsort(order).astype("<u2")
    return places.tobytes() + np.packbits(planes, axis=2, bitorder="little").tobytes()


def _figures(pairs: Differences) -> Floats:
    """[figures, pairs], rounded as they are shown, in the order that page.js names them."""
    has_verdict = pairs.is_tested | (pairs.outcome != 0)
    interval = np.where(np.isfinite(pairs.interval), pairs.interval, np.nan)
    with np.errstate(all="ignore"):
        unit = 10 ** (np.floor(np.log10(np.abs(interval))) - 2)  # of the third digit
        rounded = np.where(unit > 0, np.rint(interval / unit) * unit, interval)
        is_halfway = np.isclose(interval / unit % 1, 0.5)
    # Such as 0.1235, which must round the same way as in the findings and in `compare`.
    rounded[is_halfway] = [float(f"{x:.3g}") for x in interval[is_halfway].tolist()]
    outcome, p_value = np.where(has_verdict, pairs.outcome, np.nan), _short_p(pairs.p_adjusted)
    return np.array([outcome, pairs.disagrees, pairs.has_too_few, *rounded, pairs.n, p_value])


def _short_p(p_values: Floats) -> Floats:
    return np.where(p_values < 1e-4, 0, p_values.round(4))


def _score_text(entry: Entry) -> str | None:
    if entry.value == MISSING:
        return None
    return entry.text() + FAILED if FAILED in entry.marks else entry.text()
