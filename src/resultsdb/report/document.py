"""What one board of a report holds, whether it becomes a page or a folder of LaTeX."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from resultsdb.analysis.overall_scores import MeasureScores
from resultsdb.errors import ResultsError
from resultsdb.options.declarations import ReportFormat
from resultsdb.report.figures import FigureRequest
from resultsdb.report.figures.distributions import Cases, is_right_or_wrong
from resultsdb.report.figures.draw import draw, font_warnings
from resultsdb.report.figures.matrices import learners_are_rows
from resultsdb.report.figures.sheet import Tips
from resultsdb.report.figures.style import PHONE_WIDTH, ShowableFigure, as_bytes, capitalised
from resultsdb.report.findings import Findings, numbers
from resultsdb.report.formats.columns import TextColumn, rounded_column
from resultsdb.report.look_ups import LookUps
from resultsdb.report.prose import Prose
from resultsdb.report.score_table import ScoreMatrix, lay_out
from resultsdb.stats.intervals import FEWEST_TO_RESAMPLE
from resultsdb.store.catalogue import Measure

DATASETS_LEFT_OUT = "Datasets left out of the ranking"

# What stays legible on a page: rows in two panels, rows in one, and columns.
_MOST_NAMED, _MOST_ROWS, _MOST_COLUMNS = 120, 60, 40
_MOST_PARTS = 3
_MOST_CURVES = 7
_FIGURE_WIDTH = 6.9
# The tables' entries, and their learners, in a page that scrolls and on paper.
_MOST_ENTRIES = {"html": 20_000, "latex": 4_000}
_MOST_IN_TABLES = {"html": 100, "latex": 20}
_LEAST_IN_TABLES = 5
# The column that decides comes first.
_BOARD = "rank learner loss_pct score wins ties losses possible mean_rank missing failed"
_UNTESTED_BOARD = "rank learner mean_rank missing failed"
_SHOWN_IF_ANY = ("score", "missing", "failed")
_WHY_NOT_RANKED = {
    "cost": "It is a cost, and the ranking is by quality.",
    "training": "It was taken on the training data.",
    "spread": "It is the spread of another measure.",
}


class Layout(NamedTuple):
    format: ReportFormat
    top: int | None
    decimals: int | None


class Drawing(NamedTuple):
    figure: ShowableFigure
    content: bytes
    tips: Tips


class Picture(NamedTuple):
    name: str
    """Safe as a file's name."""
    title: str
    caption: str
    drawings: list[Drawing]
    """For a laptop or paper, and then for a phone if that needs its own."""


class BoardColumn(NamedTuple):
    field: str
    text: TextColumn
    values: Sequence[Any]
    more_is_better: bool


class Gap(NamedTuple):
    name: str
    reason: str
    datasets: Sequence[str] = ()


class Document:
    """It needs the study only while it is being made."""

    def __init__(self, findings: Findings, layout: Layout, n_boards: int = 1) -> None:
        format, top, decimals = layout
        self.rows, settings = findings.ranking.leaderboard.rows, findings.question.settings
        self.leaderboard = _leaderboard(findings)
        self.is_tested = findings.ranking.leaderboard.untested_scores is None
        self.pictures, self.undrawn = _pictures(findings, top, format)
        self.left_out = _left_out(findings)

        room = _MOST_ENTRIES[format] // len(findings.plan.counted)
        most = top or max(min(room, _MOST_IN_TABLES[format]), _LEAST_IN_TABLES)
        scores = [ScoreMatrix(findings, measure) for measure in findings.measures]
        self.tables = [lay_out(matrix, most, decimals) for matrix in scores]

        prose = Prose(findings)
        self.scope = ". ".join([prose.scope(), *settings.selection_notes]).removesuffix(".")
        self.cautions = [caution.finding for caution in findings.ranking.cautions]
        if findings.question.origin and not findings.question.origin.is_current:
            self.cautions.insert(0, "These results are not current: they changed after tuning.")
        self.conclusions = prose.conclusions()
        self.key = prose.key([column.field for column in self.leaderboard])
        self.methods = prose.methods([picture.name for picture in self.pictures])

        self.warnings = [*findings.ranking.leaderboard.warnings]
        self.notes = [*findings.ranking.leaderboard.notes, *self.undrawn]
        if len(findings.measures) > 1:
            first = findings.measures[0].name
            self.notes.append(
                f"Figures of one measure show {first}. `resultsdb plot` draws any other."
            )
        if not top and findings.shortened(most):
            self.notes.append(
                f"The tables of scores show the first {most} learners. --top changes that."
            )
        if format == "latex":
            self.warnings += font_warnings([x.drawings[0].figure for x in self.pictures])
        else:
            self.look_ups = LookUps(findings, prose, scores, decimals, n_boards)
            self.notes += self.look_ups.limits


def _leaderboard(findings: Findings) -> list[BoardColumn]:
    """Where nothing could be tested, the scores take the place of the verdicts."""
    is_tested = findings.ranking.leaderboard.untested_scores is None
    fields = (_BOARD if is_tested else _UNTESTED_BOARD).split()
    columns = [_board_column(findings, field) for field in fields]
    columns = [c for c in columns if c.field not in _SHOWN_IF_ANY or any(c.values)]
    if findings.has_chosen_score:
        columns = [column for column in columns if column.field != "score"]
        columns.insert(3, _estimates(findings, findings.scores(findings.measures[0])))
    elif not is_tested:
        columns[3:3] = [_estimates(findings, scores) for scores in findings.all_scores]
    return columns


def _board_column(findings: Findings, field: str) -> BoardColumn:
    rows = findings.ranking.leaderboard.rows
    values = [
        findings.n_failed[x.learner] if field == "failed" else getattr(x, field) for x in rows
    ]
    heading = "Loss %" if field == "loss_pct" else field.replace("_", " ").capitalize()
    is_higher = field == "score" and findings.measures[0].direction == "higher"
    more_is_better = is_higher or field in ("wins", "ties", "possible")
    text = rounded_column(field, values)._replace(name=heading)
    return BoardColumn(field, text, values, more_is_better)


def _estimates(findings: Findings, scores: MeasureScores) -> BoardColumn:
    learners = [row.learner for row in findings.ranking.leaderboard.rows]
    texts, heading = numbers(scores.estimate), capitalised(scores.title)
    lows, highs = numbers(scores.low), numbers(scores.high)
    for place in np.flatnonzero(~np.isnan(scores.low)):
        texts[place] += f" ({lows[place]} to {highs[place]})"
    text_of = dict(zip(scores.learners, texts, strict=True))
    value_of = dict(zip(scores.learners, scores.estimate.tolist(), strict=True))
    text = TextColumn(heading, [text_of.get(name, "") for name in learners], is_numeric=True)
    return BoardColumn("estimate", text, list(map(value_of.get, learners)), scores.higher_is_better)


def _plan(
    findings: Findings, top: int | None, format: ReportFormat
) -> Iterator[tuple[str, FigureRequest | str]]:
    """Each figure says something that the others do not. Text says why one cannot be drawn."""
    n_learners, n_datasets = len(findings.learners[findings.on_board(top)]), len(findings.datasets)
    measure = findings.measures[0].name
    has_few = len(findings.learners[findings.first(top)]) <= _MOST_CURVES
    named = _MOST_ROWS if not top and n_learners > _MOST_NAMED else top

    def figure(kind: str, top: int | None = named, **options: Any) -> FigureRequest:
        return FigureRequest(kind, top=top, measure=measure, no_caption=True, **options)

    # A few datasets can each be shown.
    is_small = 1 < n_datasets < FEWEST_TO_RESAMPLE and has_few and not findings.has_chosen_score
    yield f"Scores on {measure}", figure("interaction" if is_small else "scores")
    if n_learners > 2:
        if format == "latex":  # a page has these bars in its leaderboard
            yield "Wins, ties and losses", figure("ranking")
        if findings.baseline is None:
            yield "Head to head", figure("pairs", top or _MOST_COLUMNS)
        yield "How sure the ranks are", figure("stability")
    if n_learners > 2 and n_datasets > 1:
        too_few = (
            f"Its tests compare whole datasets, and {n_datasets:,} are too few "
            f"to tell {len(findings.learners):,} learners apart."
        )
        cd = figure("cd", top or _MOST_COLUMNS) if findings.can_test_corrected else too_few
        yield f"Who differs on {measure}", cd
        yield from _heatmaps(figure("heatmap", top), n_learners, n_datasets)
    if n_datasets == 1 and not is_right_or_wrong(Cases.of(findings, measure).values[0]):
        yield "The spread of the cases", figure("box")
    if n_datasets >= FEWEST_TO_RESAMPLE and has_few:
        yield "Performance profile", figure("profile")
    costs = [m.name for m in findings.plan.selection.measures_passed_over if m.kind == "cost"]
    if costs:
        yield f"Quality against {costs[0]}", figure("tradeoff", None, cost=costs[0])


def _heatmaps(
    whole: FigureRequest, n_learners: int, n_datasets: int
) -> Iterator[tuple[str, FigureRequest | str]]:
    """In parts that each fit a page. Only `top` asks for more than a few."""
    title, fits = (
        "Learners on each dataset",
        n_learners <= _MOST_NAMED and n_datasets <= _MOST_COLUMNS,
    )
    shown = n_learners if whole.top or fits else min(n_learners, _MOST_COLUMNS)
    n_rows = shown if learners_are_rows(shown, n_datasets) else n_datasets
    n_parts = ceil(n_rows / _MOST_ROWS)
    if n_parts > _MOST_PARTS and not whole.top:
        yield title, f"A row for each of {n_datasets:,} datasets would fill {n_parts} pages."
        return
    size = ceil(n_rows / n_parts)
    for part in range(n_parts):
        request = replace(whole, top=shown, rows=slice(part * size, (part + 1) * size))
        yield f"{title}, part {part + 1} of {n_parts}" if n_parts > 1 else title, request


def _pictures(
    findings: Findings, top: int | None, format: ReportFormat
) -> tuple[list[Picture], list[str]]:
    """And a sentence on each that could not be drawn."""
    planned = list(_plan(findings, top, format))
    pictures, reasons, seen = [], {}, Counter[str]()
    for done, (title, request) in enumerate(planned):
        findings.question.progress("Drawing figures", done, len(planned))
        if isinstance(request, str):
            reasons[title] = request
            continue
        try:
            drawings = _drawings(findings, request, format)
        except ResultsError as problem:
            cause, *_advice = str(problem).split(". ")  # a reader can pass no option
            reasons[title] = f"{cause.removesuffix('.')}."
            continue
        kind = request.kind
        seen[kind] += 1
        name = kind if seen[kind] == 1 else f"{kind}-{seen[kind]}"
        pictures.append(Picture(name, title, drawings[0].figure.caption, drawings))
    return pictures, [f"“{title}” is not drawn. {reason}" for title, reason in reasons.items()]


def _drawings(findings: Findings, request: FigureRequest, format: ReportFormat) -> list[Drawing]:
    wide = draw(findings, replace(request, width=_FIGURE_WIDTH))
    plots, suffix = [wide], "svg" if format == "html" else "pdf"
    if format == "html" and not wide.suits_a_phone:
        plots.append(draw(findings, replace(request, width=PHONE_WIDTH)))
    return [Drawing(plot.figure, as_bytes(plot.figure, suffix), plot.tips) for plot in plots]


def _left_out(findings: Findings) -> dict[str, list[Gap]]:
    passed_over = findings.plan.selection.measures_passed_over
    gaps = {
        DATASETS_LEFT_OUT: _datasets_left_out(findings),
        "Learners with gaps": list(_gaps(findings)),
        "Measures that were not ranked": [Gap(m.name, _why_not_ranked(m)) for m in passed_over],
    }
    return {title: entries for title, entries in gaps.items() if entries}


def _datasets_left_out(findings: Findings) -> list[Gap]:
    plan, selection = findings.plan, findings.plan.selection
    n_learners = len(selection.learners)
    surveyed = plan.grids.survey(list(dict.fromkeys(plan.left_out)))
    coverages = {cell.key: cell.coverage for cell, _ in surveyed}
    datasets: dict[tuple[str, str], list[str]] = {}
    for key, coverage in coverages.items():
        n_with_results = coverage.has_value[:n_learners].sum()
        if n_with_results == 0:
            reason = "No learner had a score."
        elif n_with_results == n_learners:
            reason = "Some learner lacked too many cases."
        else:
            reason = f"Only {n_with_results:,} of the {n_learners:,} learners had results."
        measures = ", ".join(m.name for m in selection.measures if m.tested_on_id == key.measure_id)
        datasets.setdefault((measures, reason), []).append(selection.datasets[key.dataset_id])
    return [Gap(*why, names) for why, names in datasets.items()]


def _gaps(findings: Findings) -> Iterator[Gap]:
    plan, learners = findings.plan, findings.plan.selection.learners.values()
    gaps = {"Missing results": plan.is_missing, "Failed or absent cases": findings.failures > 0}
    if_ranked = "ignored" if findings.skips_gaps else "counted against it"
    for row, learner in enumerate(learners):
        effect = if_ranked if plan.is_ranked[row] else "and too few left to rank it"
        for gap, flags in gaps.items():
            if datasets := findings.where(flags[:, row]):
                yield Gap(learner, f"{gap}, {effect}.", datasets)


def _why_not_ranked(measure: Measure) -> str:
    if measure.kind in _WHY_NOT_RANKED:
        return _WHY_NOT_RANKED[measure.kind]
    if measure.direction:
        return "It is a validation score."
    return "It is not known which way is better."
