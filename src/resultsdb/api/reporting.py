"""The verb `report`."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from resultsdb.analysis.matrices import counted_measures
from resultsdb.api.output_files import beginning, check_output, write_files
from resultsdb.api.plotting import Wish, check_choice, draw, font_warnings
from resultsdb.api.question import ask, check_top
from resultsdb.api.tabulating import check_decimals
from resultsdb.api.target import Target
from resultsdb.errors import ResultsError
from resultsdb.names import listed
from resultsdb.ranking.leaderboard import LeaderboardRow
from resultsdb.report import drill_down, page, paper
from resultsdb.report.document import Document, Picture
from resultsdb.report.figures.sheet import MOST_NAMES
from resultsdb.report.figures.style import CREATOR, as_bytes
from resultsdb.report.from_ranking import Findings
from resultsdb.report.gaps import gaps
from resultsdb.report.kinds import ReportFormat
from resultsdb.report.methods import methods
from resultsdb.report.score_table import ScoreTable, lay_out
from resultsdb.rows import Rows
from resultsdb.store.catalogue import DEFAULT, Measure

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
    wish: Wish
    measure: Measure | None = None


def report(
    target: Target,
    output: str | os.PathLike[str],
    files: Sequence[Any] = (),
    *,
    format: str | None = None,
    title: str | None = None,
    top: int | None = None,
    decimals: int | None = None,
    **options: Any,
) -> Rows:
    """Write one HTML file or a folder of LaTeX. The rows are the files written."""
    path, format = Path(output).expanduser(), format or "html"
    check_choice("--format", format, ReportFormat)
    check_top(top)
    check_decimals(decimals)
    (_check_page if format == "html" else _check_folder)(path)
    with ask(target, options, files) as question:
        findings = Findings(question, target.progress)
        board, study = findings.ranking.leaderboard, question.study.name
        said = Rows(("file", "bytes"), warnings=[*board.warnings], account=question.account)
        document = Document(
            title or ("Comparison of learners" + f": {study}" * (study != DEFAULT)),
            board.notes[0],
            methods(findings.ranking),
            Rows(LeaderboardRow._fields, board.rows, board.warnings, board.notes[1:]),
            _pictures(findings, top, "svg" if format == "html" else "pdf", said),
            _tables(findings, top, decimals, format, said.notes),
            gaps(question.store, findings.ranking),
            findings.cell_outcomes(),
            said.notes,
        )
    contents = _page(path, document) if format == "html" else _folder(path, document)
    write_files(contents)
    said.rows = [(str(file), len(content)) for file, content in contents.items()]
    compile_it = f" Compile {paper.MAIN_FILE} there, or input its parts." * (format == "latex")
    said.notes = [*board.notes, *document.omissions, f"Wrote {path}.{compile_it}"]
    return said


def _plan(findings: Findings, top: int | None, omissions: list[str]) -> Iterator[Planned]:
    learners, measures = findings.learners, counted_measures(findings.ranking)
    named = top or (_NAMED_OF_MANY if len(learners) > MOST_NAMES else None)
    yield Planned("ranking", "Ranking", Wish("ranking", top=top))
    yield Planned("learners", "Losses by learner", Wish("learners", top=named))
    yield Planned("datasets", "Losses by dataset", Wish("datasets"))
    yield Planned("heatmap", "Learners on each dataset", Wish("heatmap", top=top))
    yield Planned("pairs", "Head to head", Wish("pairs", top=top))
    yield Planned("stability", "Stability of the ranks", Wish("stability", top=named))
    n_diagrams = min(max(_LEARNERS_IN_DIAGRAMS // len(learners), 1), _MOST_DIAGRAMS)
    for number, measure in enumerate(measures[:n_diagrams], start=1):
        title = f"Critical differences on {measure.name}"
        yield Planned(f"cd-{number}", title, Wish("cd", top=top), measure)
    first = measures[0]
    yield Planned("box", "Scores by learner", Wish("box", top=named), first)
    yield Planned("interaction", "Mean scores by dataset", Wish("interaction", top=top), first)
    title = "The leading pair" if findings.baseline is None else "The baseline and the leader"
    yield Planned("scatter", title, Wish("scatter", learners[:2]), first)
    if len(measures) > 1:
        others = listed((measure.name for measure in measures[1:]), most=8)
        omissions.append(
            f"Figures of scores show {first.name}. For {others}, use `resultsdb plot --measure`."
        )


def _pictures(findings: Findings, top: int | None, format: str, said: Rows) -> list[Picture]:
    pictures, figures, every = [], [], list(_plan(findings, top, said.notes))
    for done, (name, title, wish, measure) in enumerate(every):
        findings.progress("Drawing figures", done, len(every))
        try:
            figure, caption = draw(findings, wish, measure)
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
    if not top and most < len(findings.tallies.learners):
        omissions.append(
            f"The tables of scores show the first {most} learners. --top changes that."
        )
    measures = counted_measures(findings.ranking)
    return [lay_out(findings.scores(measure), most, decimals) for measure in measures]


def _page(path: Path, document: Document) -> dict[Path, bytes]:
    covered = drill_down.n_covered(document.outcomes)
    if covered < len(document.outcomes.learners):
        document.omissions.append(f"Only the first {covered:,} learners have their losses listed.")
    return {path: page.as_html(document).encode()}


def _check_page(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise ResultsError(
            f"--output must end in .html, and {path.name} does not. "
            "For a folder of LaTeX, pass --format latex."
        )
    check_output(path)


def _check_folder(path: Path) -> None:
    if (path.exists() or path.suffix in (".tex", ".html", ".pdf")) and not path.is_dir():
        raise ResultsError(f"With --format latex, --output must be a folder, and {path} is not.")


def _folder(folder: Path, document: Document) -> dict[Path, bytes]:
    """The folder may be that of the user's paper, whose own files must not be replaced."""
    contents = {folder / name: content for name, content in paper.as_files(document).items()}
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ResultsError(
            f"Cannot make {folder}: {error.strerror}. Pass another --output."
        ) from None
    marks = {".tex": paper.FIRST_LINE.encode(), ".pdf": f"/Creator ({CREATOR})".encode()}
    for path in filter(Path.exists, contents):
        if marks[path.suffix] not in beginning(path, -1):
            raise ResultsError(
                f"{path} was not written by resultsdb, so nothing was replaced. "
                "Move it, or pass another --output."
            )
    return contents
