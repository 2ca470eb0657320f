"""The report as one HTML file, which needs no network."""

import base64
import hashlib
import json
import math
import re
import zlib
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np

from resultsdb.report.document import Document, Picture
from resultsdb.report.figures.style import POINT, text_width
from resultsdb.report.findings import Findings, Outcomes, PairVerdicts, with_direction
from resultsdb.report.formats.escaping import printable, single_lines
from resultsdb.report.score_table import FAILED, MISSING, Entry, ScoreMatrix, ScoreTable, lay_out
from resultsdb.tabular.grouping import Flags

_PIXELS_AN_INCH = 132  # so that 7-point text is 13 pixels high
_PAGE_PIXELS = 960
_PAGE_EMS, _PADDING_EMS, _BOLD = 71, 1.4, 1.11  # of a table of scores, on a laptop and on A4
_MOST_ROWS_UNFOLDED = 40
_LONGEST_UNBROKEN = 19
# What there is room for, to look up. The browser holds two bits for each verdict.
_MOST_VERDICTS, _MOST_SCORES, _MOST_BYTES = 160_000_000, 300_000, 6_000_000
_CELLS_SAMPLED = 3


def as_html(document: Document, findings: Findings) -> tuple[str, list[str]]:
    """The page, and what there was no room for."""
    templates = files(__package__) / "templates"
    style = (templates / "page.css").read_text("utf-8")
    script = (templates / "page.js").read_text("utf-8")
    covered, uncovered = n_covered(findings), ""
    if covered < len(findings.learners):
        uncovered = f"There is room to look up only the first {covered:,} learners."
    place_of = {name: place for place, name in enumerate(findings.learners[:covered])}
    tables = [(table, _blocks(table)) for table in document.tables]
    page = _layout().render(
        document=document,
        board=document.leaderboard,
        places=[place_of.get(row.learner) for row in findings.ranking.leaderboard.rows],
        board_rows=findings.ranking.leaderboard.rows,
        tables=tables,
        is_short=sum(len(x.body) for _, blocks in tables for x in blocks) <= _MOST_ROWS_UNFOLDED,
        uncovered=uncovered,
        data=_data(document, findings, covered),
        style=style,
        script=script,
        script_digest=_base64(hashlib.sha256(script.encode()).digest()),
        pixels_an_inch=_PIXELS_AN_INCH,
        page_width=_PAGE_PIXELS,
    )
    return page, [uncovered] if uncovered else []


@cache
def _layout() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("resultsdb.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        finalize=_printable,
    )
    environment.filters.update(base64=_base64, pieces=_pieces)
    return environment.get_template("page.html")


def _printable(value: object) -> object:
    is_plain = type(value) is str and not value.isprintable()  # markup is a subclass
    return printable(str(value)) if is_plain else value


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _pieces(name: str) -> list[str]:
    """Between which a long name may go on to the next line."""
    return re.split(r"(?<=[_/,(=:])", name) if len(name) > _LONGEST_UNBROKEN else [name]


def _blocks(table: ScoreTable) -> list[ScoreTable]:
    """In pieces that fit the page's width, unless it fits whole with a row for each learner."""
    blocks = _split(table)
    turned = _split(table.transposed()) if len(table.body) < len(table.learners) else blocks
    return turned if len(turned) == 1 < len(blocks) else blocks


def _split(table: ScoreTable) -> list[ScoreTable]:
    """A long name can wrap."""
    lines = [*table.body, *table.foot]

    def ems(texts: Iterable[str], is_bold: bool = False) -> float:
        """In the figures' font, which is as wide as any that a browser may choose."""
        width = text_width([max(texts, key=len, default="")], size=1) / POINT
        return width * (_BOLD if is_bold else 1) + _PADDING_EMS

    widths = []
    for index, name in enumerate(table.learners):
        entries = [line.entries[index] for line in lines]
        plain = ems(entry.text() for entry in entries)
        bold = ems((entry.text() for entry in entries if entry.is_best), is_bold=True)
        widths.append(max(min(ems([name], is_bold=True), 21), plain, bold))
    return list(table.blocks(widths, _PAGE_EMS - min(ems(line.name for line in lines), 32)))


# What the script looks up: `study` is JSON and `verdicts` is binary, each deflated.


def n_covered(findings: Findings) -> int:
    """How many learners, from the first, there is room for."""
    cells, n_learners = findings.ranking.verdicts, len(findings.learners)
    sampled = cells[:: math.ceil(len(cells) / _CELLS_SAMPLED)]
    sizes = [len(zlib.compress(_cell(findings.outcomes(c), findings.compared(c)))) for c in sampled]
    bytes_a_pair = np.mean(sizes) * len(cells) / n_learners**2 + len(findings.measures)
    n_pairs = min(_MOST_BYTES / bytes_a_pair, _MOST_VERDICTS / len(cells))
    most = min(math.isqrt(int(n_pairs)), _MOST_SCORES // len(findings.ranking.plan.counted))
    return min(max(most, 2), n_learners)


def _data(document: Document, findings: Findings, covered: int) -> dict[str, str]:
    binary, first = bytearray(), slice(covered)

    def offset_of(content: bytes) -> int:
        binary.extend(content)
        return len(binary) - len(content)

    measures, place_of = [], {name: place for place, name in enumerate(findings.datasets)}
    for scores in document.scores:
        overall = findings.overall(scores.measure, covered, covered)
        has_verdict = ~np.isnan(overall.p_values) | (overall.outcomes != 0)
        cells = [
            _cell(findings.outcomes(judged)[first, first], findings.compared(judged)[first, first])
            for judged in findings.ranking.verdicts
            if judged.cell.measure == scores.measure
        ]
        measures.append(
            {
                "name": printable(scores.measure.name),
                "title": printable(with_direction(scores.measure)),
                "datasets": [place_of[name] for name in scores.datasets],
                "scores": _score_texts(scores, covered, document.decimals),
                "values": [list(map(_short, row)) for row in scores.values[:, first].tolist()],
                "cells": list(map(offset_of, cells)),
                "overall": offset_of(_cell(overall.outcomes, has_verdict)),
                "pValues": offset_of(_p_values(overall)),
                "tie": "no clear difference" if findings.can_test_overall else "too few to tell",
            }
        )
    has_holm = findings.adds_holm and covered == len(findings.learners)
    has_failures = any(scores.has_failures.any() for scores in document.scores)
    failure_key = f"{FAILED} has failed cases, which {findings.fate_of_failures}."
    study = {
        "learners": single_lines(findings.learners[first]),
        "datasets": single_lines(findings.datasets),
        "measures": measures,
        "byDataset": findings.ranking.plan.across == "cases",
        "firstPair": [0, 1] if findings.baseline is None else [1, 0],
        "adjusted": "Holm's p" if has_holm else "",
        "overallKey": document.prose.overall_key(has_holm),
        "summaries": [list(map(printable, document.prose.summary(i))) for i in range(covered)],
        "tips": {picture.name: list(_tips(picture)) for picture in document.pictures},
        "scoreKey": failure_key if has_failures else "",
    }
    text = json.dumps(study, separators=(",", ":")).encode()
    return {"study": _base64(zlib.compress(text)), "verdicts": _base64(zlib.compress(binary))}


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


def _score_texts(scores: ScoreMatrix, covered: int, decimals: int | None) -> list[list[str | None]]:
    def text(entry: Entry) -> str | None:
        if entry.value == MISSING:
            return None
        return entry.text() + FAILED if FAILED in entry.marks else entry.text()

    lines = lay_out(scores, covered, decimals).body
    return [list(map(text, line.entries[:covered])) for line in lines]


def _short(value: float) -> float | str | None:
    """JSON has no infinity, and JavaScript subtracts the text as it would the number."""
    if math.isnan(value):
        return None
    rounded = float(f"{value:.8g}")
    return rounded if math.isfinite(rounded) else json.dumps(rounded)


def _tips(picture: Picture) -> Iterator[list[Any]]:
    for *box, text in picture.tips:
        yield [*(round(share, 4) for share in box), printable(text)]
