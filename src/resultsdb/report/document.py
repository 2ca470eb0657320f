"""What a report holds, whether it becomes a page or a folder of LaTeX."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.report.figures import FigureRequest
from resultsdb.report.figures.distributions import Cases
from resultsdb.report.figures.draw import draw
from resultsdb.report.figures.matrices import learners_are_rows
from resultsdb.report.figures.sheet import Tip
from resultsdb.report.figures.style import ShowableFigure, as_bytes
from resultsdb.report.findings import Findings
from resultsdb.report.formats.columns import TextColumn, rounded_column, rounded_columns
from resultsdb.report.prose import Prose
from resultsdb.report.score_table import ScoreMatrix, lay_out
from resultsdb.stats.intervals import FEWEST_TO_RESAMPLE
from resultsdb.store.catalogue import DEFAULT, Measure
from resultsdb.tabular.rows import Rows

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
_SHOWN_IF_ANY = ("score", "missing", "failed")
_WHY_NOT_RANKED = {
    "cost": "It is a cost, and the ranking is by quality.",
    "training": "It was taken on the training data.",
    "spread": "It is the spread of another measure.",
}


class Picture(NamedTuple):
    name: str
    """Safe as a file's name."""
    title: str
    caption: str
    figure: ShowableFigure
    content: bytes
    tips: Iterable[Tip]


class BoardColumn(NamedTuple):
    field: str
    text: TextColumn
    values: Sequence[Any]
    more_is_better: bool


class Listing(NamedTuple):
    title: str
    columns: list[TextColumn]


class Document:
    def __init__(
        self,
        findings: Findings,
        format: str,
        title: str | None,
        top: int | None,
        decimals: int | None,
    ) -> None:
        study = findings.question.study.name
        untitled = "Comparison of learners"
        self.title = title or (untitled if study == DEFAULT else f"{untitled}: {study}")
        self.pictures = list(_pictures(findings, top, "svg" if format == "html" else "pdf"))
        self.left_out = _left_out(findings)

        room = _MOST_ENTRIES[format] // len(findings.plan.counted)
        most = top or max(min(room, _MOST_IN_TABLES[format]), _LEAST_IN_TABLES)
        self.decimals = decimals
        self.scores = [ScoreMatrix(findings, measure) for measure in findings.measures]
        self.tables = [lay_out(scores, most, decimals) for scores in self.scores]

        columns = [_board_column(findings, field) for field in _BOARD.split()]
        hidden = [c.text.name for c in columns if c.field in _SHOWN_IF_ANY and not any(c.values)]
        self.leaderboard = [column for column in columns if column.text.name not in hidden]

        self.prose = Prose(findings)
        selected = findings.question.settings.selection_notes
        self.scope = ". ".join([self.prose.scope(), *selected]).removesuffix(".")
        self.cautions = [caution.finding for caution in findings.ranking.cautions]
        self.conclusions = self.prose.conclusions()
        self.key = self.prose.key(hidden)
        self.methods = self.prose.methods([picture.name for picture in self.pictures])


def _board_column(findings: Findings, field: str) -> BoardColumn:
    values = [getattr(row, field) for row in findings.ranking.leaderboard.rows]
    heading = "Loss %" if field == "loss_pct" else field.replace("_", " ").capitalize()
    is_higher = field == "score" and findings.measures[0].direction == "higher"
    more_is_better = is_higher or field in ("wins", "ties", "possible")
    text = rounded_column(field, values)._replace(name=heading)
    return BoardColumn(field, text, values, more_is_better)


def _plan(findings: Findings, top: int | None, format: str) -> Iterator[tuple[str, FigureRequest]]:
    """Each figure says something that the others do not."""
    n_learners, n_datasets = len(findings.learners[findings.on_board(top)]), len(findings.datasets)
    measure, has_several = findings.measures[0], n_learners > 2
    has_few = len(findings.learners[:top]) <= _MOST_CURVES
    named = _MOST_ROWS if not top and n_learners > _MOST_NAMED else top

    def figure(kind: str, top: int | None = named, **options: Any) -> FigureRequest:
        return FigureRequest(
            kind, top=top, measure=measure.name, no_caption=True, width=_FIGURE_WIDTH, **options
        )

    # A few datasets give no intervals, but can each be shown.
    is_small = 1 < n_datasets < FEWEST_TO_RESAMPLE and has_few
    yield f"Scores on {measure.name}", figure("interaction" if is_small else "scores")
    if has_several and format == "pdf":  # a page has these bars in its leaderboard
        yield "Wins, ties and losses", figure("ranking")
    if has_several and findings.baseline is None:
        yield "Head to head", figure("pairs", top or _MOST_COLUMNS)
    if has_several:
        yield "How sure the ranks are", figure("stability")
    if has_several and n_datasets > 1 and findings.can_test_corrected:
        yield f"Who differs on {measure.name}", figure("cd", top or _MOST_COLUMNS)
    if has_several and n_datasets > 1:
        fits = n_learners <= _MOST_NAMED and n_datasets <= _MOST_COLUMNS
        shown = n_learners if top or fits else min(n_learners, _MOST_COLUMNS)
        for title, rows in _heatmap_parts(shown, n_datasets):
            yield title, figure("heatmap", shown, rows=rows)
    if n_datasets == 1 and not _is_right_or_wrong(findings):  # or the scores have said it all
        yield "The spread of the cases", figure("box")
    if n_datasets >= FEWEST_TO_RESAMPLE and has_few:
        yield "Performance profile", figure("profile")
    costs = [m.name for m in findings.plan.selection.measures_passed_over if m.kind == "cost"]
    if costs:
        yield f"Quality against {costs[0]}", figure("tradeoff", None, cost=costs[0])


def _heatmap_parts(n_learners: int, n_datasets: int) -> Iterator[tuple[str, slice]]:
    title = "Learners on each dataset"
    n_rows = n_learners if learners_are_rows(n_learners, n_datasets) else n_datasets
    n_parts = ceil(n_rows / _MOST_ROWS)
    size = ceil(n_rows / n_parts)
    if n_parts == 1:
        yield title, slice(None)
    elif n_parts <= _MOST_PARTS:
        for part in range(n_parts):
            yield f"{title}, part {part + 1} of {n_parts}", slice(part * size, (part + 1) * size)


def _is_right_or_wrong(findings: Findings) -> bool:
    values = Cases.of(findings, findings.measures[0].name).values[0]
    return bool(np.isin(values[~np.isnan(values)], (0, 1)).all())


def _pictures(findings: Findings, top: int | None, format: str) -> Iterator[Picture]:
    planned = list(_plan(findings, top, format))
    seen = Counter[str]()
    for done, (title, request) in enumerate(planned):
        findings.progress("Drawing figures", done, len(planned))
        kind = request.kind
        seen[kind] += 1
        name = kind if seen[kind] == 1 else f"{kind}-{seen[kind]}"
        with suppress(ResultsError):  # the figure does not suit this study
            figure, *_, tips = draw(findings, request)
            yield Picture(name, title, figure.caption, figure, as_bytes(figure, format), tips)


def _left_out(findings: Findings) -> list[Listing]:
    unranked = [(m.name, _why_not_ranked(m)) for m in findings.plan.selection.measures_passed_over]
    datasets = Rows(("Measure", "Reason", "Datasets"), _datasets_left_out(findings))
    tables = {
        "Datasets left out of the ranking": datasets,
        "Learners with gaps": Rows(("Learner", "Gap", "Datasets"), list(_gaps(findings))),
        "Measures that were not ranked": Rows(("Measure", "Reason"), unranked),
    }
    return [Listing(title, rounded_columns(table)) for title, table in tables.items() if table.rows]


def _datasets_left_out(findings: Findings) -> list[tuple[str, str, str]]:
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
    return [(*why, ", ".join(names)) for why, names in datasets.items()]


def _gaps(findings: Findings) -> Iterator[tuple[str, str, str]]:
    plan, learners = findings.plan, findings.plan.selection.learners.values()
    failures = np.array([cell.coverage.has_failure[: len(learners)] for cell in plan.counted])
    gaps = {
        "Missing results": plan.is_missing,
        "Failed or absent cases": failures & ~plan.is_missing,
    }
    if_ranked = "ignored" if findings.skips_gaps else "counted against it"
    for row, learner in enumerate(learners):
        effect = if_ranked if plan.is_ranked[row] else "and too few left to rank it"
        for gap, flags in gaps.items():
            if datasets := findings.where(flags[:, row]):
                yield learner, f"{gap}, {effect}.", ", ".join(datasets)


def _why_not_ranked(measure: Measure) -> str:
    if measure.kind in _WHY_NOT_RANKED:
        return _WHY_NOT_RANKED[measure.kind]
    if measure.direction:
        return "It is a validation score."
    return "It is not known which way is better."
