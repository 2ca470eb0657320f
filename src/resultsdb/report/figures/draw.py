"""From a request to a figure, its file and what to say about it."""

from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module

from matplotlib.figure import Figure

from resultsdb.experiment.names import listed
from resultsdb.ranking.question import Question
from resultsdb.report.figures import FIGURES, SCORING, FigureRequest
from resultsdb.report.figures.sheet import Plot, add_footnote
from resultsdb.report.figures.style import house_style, lacks_glyphs
from resultsdb.report.findings import Findings
from resultsdb.tabular.rows import Rows


def plot(question: Question, request: FigureRequest, format: str) -> tuple[Figure, Rows]:
    kind = FIGURES[request.kind]
    scoring = {name: getattr(request, name) for name in SCORING if getattr(request, name)}
    question = replace(question, settings=question.settings.changed(scoring))
    findings = Findings(question, keep_outcomes=kind.needs_pairs)
    figure, caption, *_ = draw(findings, request, question.settings.selection_notes)
    said = Rows(text=figure.caption) if request.no_caption else Rows(notes=[caption])
    if kind.shows_verdicts:
        said.warnings += findings.ranking.leaderboard.warnings
        said.notes += findings.ranking.leaderboard.notes
    said.warnings += font_warnings([figure]) if format in ("png", "pdf") else []
    return figure, said


def draw(findings: Findings, request: FigureRequest, more_notes: Sequence[str] = ()) -> Plot:
    module, function = FIGURES[request.kind].drawing.split(".")
    with house_style(request.width):
        drawn: Plot = getattr(import_module(f"{__package__}.{module}"), function)(findings, request)
        note = " ".join(filter(None, [*drawn.notes, *more_notes]))
        if note and not request.no_caption:
            add_footnote(drawn.figure, note)
    drawn.figure.caption = f"{drawn.caption} {note}".strip()
    return drawn


def font_warnings(figures: Sequence[Figure]) -> list[str]:
    lacking = sorted({character for figure in figures for character in lacks_glyphs(figure)})
    remedy = "An SVG or the HTML report shows them in the viewer's own fonts."
    return [f"The figures' fonts lack {listed(lacking)}. {remedy}"] if lacking else []
