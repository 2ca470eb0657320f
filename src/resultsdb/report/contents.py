"""What goes into a report, and its files."""

from collections.abc import Iterator
from typing import NamedTuple

from resultsdb.analysis.matrices import counted_measures
from resultsdb.errors import ResultsError
from resultsdb.names import listed
from resultsdb.progress import Progress
from resultsdb.ranking.leaderboard import LeaderboardRow
from resultsdb.ranking.question import Question
from resultsdb.report import drill_down, page, paper
from resultsdb.report.document import Document, Picture
from resultsdb.report.figures import FigureRequest
from resultsdb.report.figures.draw import draw, font_warnings
from resultsdb.report.figures.sheet import MOST_NAMES
from resultsdb.report.figures.style import as_bytes
from resultsdb.report.findings import Findings
from resultsdb.report.gaps import gaps
from resultsdb.report.methods import methods
from resultsdb.report.score_table import ScoreMatrix, ScoreTable, lay_out
from resultsdb.rows import Rows
from resultsdb.store.catalogue import DEFAULT

_NAMED_OF_MANY = 60
_LEARNERS_IN_DIAGRAMS = 120
_MOST_DIAGRAMS = 6
# The tables' entries, and their learners, in a page that scrolls and on paper.
_MOST_ENTRIES = {"html": 20_000, "latex": 4_000}
_MOST_COLUMNS = {"html": 100, "latex": 20}
_LEAST_COLUMNS = 5


class Planned(NamedTuple):
    name: str
    title: str
    request: FigureRequest


def report_files(
    question: Question,
    progress: Progress,
    format: str,
    title: str | None = None,
    top: int | None = None,
    decimals: int | None = None,
) -> tuple[dict[str, bytes], Rows]:
    """The files by name, of which a page has one, and what to say about them."""
    findings = Findings(question, progress)
    board, study = findings.ranking.leaderboard, question.study.name
    said = Rows(warnings=[*board.warnings], account=question.account)
    document = Document(
        title or ("Comparison of learners" + f": {study}" * (study != DEFAULT)),
        board.notes[0],
        methods(findings.ranking),
        Rows(LeaderboardRow._fields, board.rows, board.warnings, board.notes[1:]),
        _pictures(findings, top, "svg" if format == "html" else "pdf", said),
        _tables(findings, top, decimals, format, said.notes),
        gaps(question.store, findings.ranking),
        findings,
        said.notes,
    )
    files = _page(document) if format == "html" else paper.as_files(document)
    said.notes = [*board.notes, *document.omissions]
    return files, said


def _plan(findings: Findings, top: int | None, omissions: list[str]) -> Iterator[Planned]:
    learners, measures = findings.learners, counted_measures(findings.ranking)
    named = top or (_NAMED_OF_MANY if len(learners) > MOST_NAMES else None)
    yield Planned("ranking", "Ranking", FigureRequest("ranking", top=top))
    yield Planned("learners", "Losses by learner", FigureRequest("learners", top=named))
    yield Planned("datasets", "Losses by dataset", FigureRequest("datasets"))
    yield Planned("heatmap", "Learners on each dataset", FigureRequest("heatmap", top=top))
    yield Planned("pairs", "Head to head", FigureRequest("pairs", top=top))
    yield Planned("stability", "Stability of the ranks", FigureRequest("stability", top=named))
    n_diagrams = min(max(_LEARNERS_IN_DIAGRAMS // len(learners), 1), _MOST_DIAGRAMS)
    for number, measure in enumerate(measures[:n_diagrams], start=1):
        title = f"Critical differences on {measure.name}"
        yield Planned(f"cd-{number}", title, FigureRequest("cd", top=top, measure=measure.name))
    first = measures[0]
    yield Planned("box", "Scores by learner", FigureRequest("box", top=named, measure=first.name))
    yield Planned(
        "interaction",
        "Mean scores by dataset",
        FigureRequest("interaction", top=top, measure=first.name),
    )
    title = "The leading pair" if findings.baseline is None else "The baseline and the leader"
    yield Planned("scatter", title, FigureRequest("scatter", learners[:2], measure=first.name))
    if len(measures) > 1:
        others = listed((measure.name for measure in measures[1:]), most=8)
        omissions.append(
            f"Figures of scores show {first.name}. For {others}, use `resultsdb plot --measure`."
        )


def _pictures(findings: Findings, top: int | None, format: str, said: Rows) -> list[Picture]:
    pictures, figures, every = [], [], list(_plan(findings, top, said.notes))
    for done, (name, title, request) in enumerate(every):
        findings.progress("Drawing figures", done, len(every))
        try:
            figure, caption, *_ = draw(findings, request)
        except ResultsError as reason:
            said.notes.append(f'No figure "{title}". {reason}')
        else:
            content = as_bytes(figure, format)
            pictures.append(Picture(name, title, caption, content, *figure.get_size_inches()))
            figures.append(figure)
    said.warnings += [] if format == "svg" else font_warnings(figures)
    return pictures


def _tables(
    findings: Findings, top: int | None, decimals: int | None, format: str, omissions: list[str]
) -> list[ScoreTable]:
    room = _MOST_ENTRIES[format] // len(findings.ranking.plan.counted)
    most = top or max(min(room, _MOST_COLUMNS[format]), _LEAST_COLUMNS)
    if not top and most < len(findings.learners[findings.on_board()]):
        omissions.append(
            f"The tables of scores show the first {most} learners. --top changes that."
        )
    measures = counted_measures(findings.ranking)
    return [lay_out(ScoreMatrix.of(findings, measure), most, decimals) for measure in measures]


def _page(document: Document) -> dict[str, bytes]:
    covered = drill_down.n_covered(document.outcomes)
    if covered < len(document.outcomes.learners):
        document.omissions.append(f"Only the first {covered:,} learners have their losses listed.")
    return {"report.html": page.as_html(document).encode()}
