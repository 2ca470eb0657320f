"""A report's files."""

from resultsdb.ranking.question import Question
from resultsdb.report import page, paper
from resultsdb.report.document import Document
from resultsdb.report.figures.draw import font_warnings
from resultsdb.report.findings import Findings
from resultsdb.runtime.progress import Progress
from resultsdb.tabular.rows import Rows


def report_files(
    question: Question,
    progress: Progress,
    format: str,
    title: str | None = None,
    top: int | None = None,
    decimals: int | None = None,
) -> tuple[dict[str, bytes], Rows]:
    """The files by name, of which a page has one, and what to tell the one who made them."""
    findings = Findings(question, progress)
    document = Document(findings, format, title, top, decimals)
    board = findings.ranking.leaderboard
    said = Rows(warnings=[*board.warnings], notes=[*board.notes], account=question.account)
    if len(findings.measures) > 1:
        first = findings.measures[0].name
        said.notes.append(f"Figures of one measure show {first}. `resultsdb plot` draws any other.")
    shown = len(document.tables[0].learners)
    if not top and shown < len(findings.learners):
        said.notes.append(
            f"The tables of scores show the first {shown} learners. --top changes that."
        )
    if format == "latex":
        said.warnings += font_warnings([picture.figure for picture in document.pictures])
        return paper.as_files(document), said
    html, omissions = page.as_html(document, findings)
    said.notes += omissions
    return {"report.html": html.encode()}, said
