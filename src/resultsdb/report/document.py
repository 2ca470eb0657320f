"""What a report holds, whether it becomes a page or a folder of LaTeX."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.ranking.leaderboard import LeaderboardRow
from resultsdb.report import prose
from resultsdb.report.figures import FigureRequest
from resultsdb.report.figures.distributions import Cases
from resultsdb.report.figures.draw import draw
from resultsdb.report.figures.matrices import learners_are_rows
from resultsdb.report.figures.sheet import Tip
from resultsdb.report.figures.style import ShowableFigure, as_bytes
from resultsdb.report.findings import Findings
from resultsdb.report.formats.columns import TextColumn, rounded_columns
from resultsdb.report.score_table import ScoreMatrix, ScoreTable, lay_out
from resultsdb.stats.intervals import FEWEST_TO_RESAMPLE
from resultsdb.store.catalogue import DEFAULT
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
_BOARD = (
    "rank",
    "learner",
    "loss_pct",
    "score",
    "wins",
    "ties",
    "losses",
    "possible",
    "mean_rank",
    "missing",
    "failed",
)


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


@dataclass(frozen=True)
class Document:
    title: str
    scope: str
    cautions: list[str]
    conclusions: list[str]
    leaderboard: list[BoardColumn]
    key: dict[str, str]
    pictures: list[Picture]
    scores: list[ScoreMatrix]
    decimals: int | None
    tables: list[ScoreTable]
    left_out: list[Listing]
    methods: list[str]

    @classmethod
    def of(
        cls,
        findings: Findings,
        format: str,
        title: str | None,
        top: int | None,
        decimals: int | None,
    ) -> "Document":
        study = findings.question.study.name
        pictures = list(_pictures(findings, top, "svg" if format == "html" else "pdf"))
        room = _MOST_ENTRIES[format] // len(findings.ranking.plan.counted)
        most = top or max(min(room, _MOST_IN_TABLES[format]), _LEAST_IN_TABLES)
        scores = [ScoreMatrix.of(findings, measure) for measure in findings.measures]
        return cls(
            title or ("Comparison of learners" + f": {study}" * (study != DEFAULT)),
            prose.scope(findings),
            [each.finding for each in findings.ranking.cautions],
            prose.conclusions(findings),
            list(_leaderboard(findings)),
            prose.key(findings),
            pictures,
            scores,
            decimals,
            [lay_out(each, most, decimals) for each in scores],
            [each for each in _left_out(findings) if each.columns[0].cells],
            prose.methods(findings, [picture.name for picture in pictures]),
        )


def _leaderboard(findings: Findings) -> Iterator[BoardColumn]:
    """The column that decides comes first, and one that has nothing to say is left out."""
    rows = findings.ranking.leaderboard.rows
    texts = dict(
        zip(
            LeaderboardRow._fields, rounded_columns(Rows(LeaderboardRow._fields, rows)), strict=True
        )
    )
    for field in (x for x in _BOARD if x in texts):
        values = [getattr(row, field) for row in rows]
        if field in ("score", "missing", "failed") and not any(values):
            continue
        heading = "Loss %" if field == "loss_pct" else field.replace("_", " ").capitalize()
        is_higher = field == "score" and findings.measures[0].direction == "higher"
        more_is_better = is_higher or field in ("wins", "ties", "possible")
        yield BoardColumn(field, texts[field]._replace(name=heading), values, more_is_better)


def _plan(findings: Findings, top: int | None, format: str) -> Iterator[tuple[str, FigureRequest]]:
    """Each figure says something that the others do not."""
    n_learners, n_datasets = len(findings.learners[findings.on_board(top)]), len(findings.datasets)
    measure, has_several = findings.measures[0], n_learners > 2
    has_few = len(findings.learners[:top]) <= _MOST_CURVES
    named = top or (_MOST_ROWS if n_learners > _MOST_NAMED else None)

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
        n_rows = shown if learners_are_rows(shown, n_datasets) else n_datasets
        n_parts = -(-n_rows // _MOST_ROWS)
        each = -(-n_rows // n_parts)
        for part in range(n_parts if n_parts <= _MOST_PARTS else 0):
            title = "Learners on each dataset" + f", part {part + 1} of {n_parts}" * (n_parts > 1)
            yield title, figure("heatmap", shown, rows=slice(part * each, (part + 1) * each))
    if n_datasets == 1 and not _is_right_or_wrong(findings):  # or the scores have said it all
        yield "The spread of the cases", figure("box")
    if n_datasets >= FEWEST_TO_RESAMPLE and has_few:
        yield "Performance profile", figure("profile")
    costs = [
        each.name
        for each in findings.ranking.plan.selection.measures_passed_over
        if each.kind == "cost"
    ]
    for cost in costs[:1]:
        yield f"Quality against {cost}", figure("tradeoff", None, cost=cost)


def _is_right_or_wrong(findings: Findings) -> bool:
    values = Cases.of(findings, findings.measures[0].name).values[0]
    return bool(np.isin(values[~np.isnan(values)], (0, 1)).all())


def _pictures(findings: Findings, top: int | None, format: str) -> Iterator[Picture]:
    every, kinds = list(_plan(findings, top, format)), list[str]()
    for done, (title, request) in enumerate(every):
        findings.progress("Drawing figures", done, len(every))
        kinds.append(request.kind)
        name = request.kind + f"-{kinds.count(request.kind)}" * (kinds.count(request.kind) > 1)
        with suppress(ResultsError):  # the figure does not suit this study
            figure, *_, tips = draw(findings, request)
            yield Picture(name, title, figure.caption, figure, as_bytes(figure, format), tips)


def _left_out(findings: Findings) -> Iterator[Listing]:
    plan, selection = findings.ranking.plan, findings.ranking.plan.selection
    datasets: dict[tuple[str, str], list[str]] = {}
    surveyed = plan.grids.survey(list(dict.fromkeys(plan.left_out)))
    n_learners = len(selection.learners)
    for key, had in {x.key: x.coverage.has_value[:n_learners].sum() for x, _ in surveyed}.items():
        reason = f"Only {had:,} of the {n_learners:,} learners had results."
        if had in (0, n_learners):
            reason = "Some learner lacked too many cases." if had else "No learner had a score."
        names = [each.name for each in selection.measures if each.tested_on_id == key.measure_id]
        datasets.setdefault((", ".join(names), reason), []).append(
            selection.datasets[key.dataset_id]
        )
    rows = [(*why, ", ".join(names)) for why, names in datasets.items()]
    yield _listing("Datasets left out of the ranking", ("Measure", "Reason", "Datasets"), rows)

    failures = np.array(
        [cell.coverage.has_failure[: len(selection.learners)] for cell in plan.counted]
    )
    effect = "ignored" if plan.settings.missing == "skip" else "counted against it"
    rows = [
        (
            name,
            f"{what}, {effect if plan.is_ranked[row] else 'and too few left to rank it'}.",
            ", ".join(where),
        )
        for row, name in enumerate(selection.learners.values())
        for what, flags in [
            ("Missing results", plan.is_missing),
            ("Failed or absent cases", failures & ~plan.is_missing),
        ]
        if (where := findings.where(flags[:, row]))
    ]
    yield _listing("Learners with gaps", ("Learner", "Gap", "Datasets"), rows)

    reasons = {
        "cost": "It is a cost, and the ranking is by quality.",
        "training": "It was taken on the training data.",
        "spread": "It is the spread of another measure.",
    }
    others = [
        (
            each.name,
            reasons.get(
                each.kind,
                "It is a validation score."
                if each.direction
                else "It is not known which way is better.",
            ),
        )
        for each in selection.measures_passed_over
    ]
    yield _listing("Measures that were not ranked", ("Measure", "Reason"), others)


def _listing(title: str, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> Listing:
    return Listing(title, rounded_columns(Rows(headings, rows)))
