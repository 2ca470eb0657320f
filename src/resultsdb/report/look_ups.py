"""What a page's script looks up: each learner's scores, and the verdicts on each pair."""

import json
import math
import zlib
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from resultsdb.experiment.names import listed
from resultsdb.report.findings import Findings, Outcomes, PairVerdicts, with_direction
from resultsdb.report.formats.escaping import printable, single_lines
from resultsdb.report.prose import Prose
from resultsdb.report.score_table import FAILED, MISSING, Entry, ScoreMatrix, lay_out
from resultsdb.tabular.grouping import Flags

# What a page has room for. The browser holds two bits for each verdict.
_MOST_VERDICTS, _MOST_SCORES, _MOST_BYTES = 160_000_000, 300_000, 6_000_000
_CELLS_SAMPLED = 3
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
        has_holm = findings.adds_holm and covered == len(findings.learners)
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
            "measures": list(map(self._measure, scores)),
            "byDataset": findings.plan.across == "cases",
            "firstPair": [0, 1] if findings.baseline is None else [1, 0],
            "adjusted": "Holm's p" if has_holm else "",
            "overallKey": prose.overall_key(has_holm),
            "summaries": [list(map(printable, prose.summary(i))) for i in range(covered)],
            "scoreKey": _SCORE_KEY + (failure_key if has_failures else ""),
        }

    def _measure(self, scores: ScoreMatrix) -> dict[str, Any]:
        findings, covered, first = self._findings, self._covered, slice(self._covered)
        overall = findings.overall(scores.measure, covered, covered)
        has_verdict = ~np.isnan(overall.p_values) | (overall.outcomes != 0)
        cells = [
            _cell(findings.outcomes(judged)[first, first], findings.compared(judged)[first, first])
            for judged in findings.ranking.verdicts
            if judged.cell.measure == scores.measure
        ]
        lines = lay_out(scores, covered, self._decimals).body
        return {
            "name": printable(scores.measure.name),
            "title": printable(with_direction(scores.measure)),
            "datasets": single_lines(scores.datasets),
            "scores": [list(map(_score_text, line.entries[first])) for line in lines],
            "spreads": np.where(scores.is_standard_error, "SE", "SD").tolist(),
            "ranks": (scores.ranks[:, first] - scores.ranks.min(axis=1, keepdims=True)).tolist(),
            "best": [printable(listed(compress(scores.learners, row))) for row in scores.is_best],
            "values": [list(map(_short, row)) for row in scores.values[:, first].tolist()],
            "cells": list(map(self._offset_of, cells)),
            "overall": self._offset_of(_cell(overall.outcomes, has_verdict)),
            "pValues": self._offset_of(_p_values(overall)),
            "tie": "no clear difference" if findings.can_test_overall else "too few to tell",
        }

    def _offset_of(self, content: bytes) -> int:
        self.binary.extend(content)
        return len(self.binary) - len(content)


def _n_covered(findings: Findings, n_boards: int) -> int:
    """How many learners, from the first, there is room for."""
    cells, n_learners = findings.ranking.verdicts, len(findings.learners)
    sampled = cells[:: math.ceil(len(cells) / _CELLS_SAMPLED)]
    sizes = [len(zlib.compress(_cell(findings.outcomes(c), findings.compared(c)))) for c in sampled]
    bytes_a_pair = np.mean(sizes) * len(cells) / n_learners**2 + len(findings.measures)
    n_pairs = min(_MOST_BYTES / bytes_a_pair, _MOST_VERDICTS / len(cells)) / n_boards
    most = min(math.isqrt(int(n_pairs)), _MOST_SCORES // len(findings.plan.counted))
    return min(max(most, 2), n_learners)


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


def _p_values(verdicts: PairVerdicts) -> bytes:
    """In ten-thousandths, above the diagonal. Below it, they are adjusted by Holm's method."""
    both = np.where(np.tri(len(verdicts.p_values), dtype=bool), verdicts.holm, verdicts.p_values)
    coded = np.where(both < 1e-4, 0, np.rint(1e4 * np.nan_to_num(both, nan=2)))
    return coded.astype("<u2").tobytes()


def _score_text(entry: Entry) -> str | None:
    if entry.value == MISSING:
        return None
    return entry.text() + FAILED if FAILED in entry.marks else entry.text()


def _short(value: float) -> float | str | None:
    """JSON has no infinity, and JavaScript subtracts the text as it would the number."""
    if math.isnan(value):
        return None
    rounded = float(f"{value:.8g}")
    return rounded if math.isfinite(rounded) else json.dumps(rounded)
