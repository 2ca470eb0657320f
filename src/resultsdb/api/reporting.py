"""The verbs `plot`, `table` and `report`. Matplotlib loads only when a figure is drawn."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from resultsdb.api.output_files import check_output, write_files
from resultsdb.api.question import ask
from resultsdb.api.target import Target
from resultsdb.errors import ResultsError
from resultsdb.options.declarations import QuestionOptions, ReportFormat
from resultsdb.options.parameters import declared
from resultsdb.report.figures import FigureRequest
from resultsdb.report.score_text import score_rows
from resultsdb.tabular.rows import Rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot(
    target: Target,
    kind: str,
    learners: Sequence[str] = (),
    output: str | os.PathLike[str] | None = None,
    *,
    force: bool,
    **options: Any,
) -> "tuple[Figure, Rows]":
    """The figure, saved if there is an `output`, and what to say about it."""
    from resultsdb.report.figures import draw, style

    drawing = {name: options.pop(name) for name in options.keys() - declared(QuestionOptions)}
    request = FigureRequest.checked(kind, learners, options.get("correction") == "none", **drawing)
    path = None if output is None else _checked_figure(Path(output).expanduser(), force)
    format = path.suffix[1:].lower() if path else ""
    with ask(target, options) as question:
        figure, said = draw.plot(question, request, format)
    if path:
        write_files({path: style.as_bytes(figure, format)}, force)
        said.notes.append(f"Wrote {path}.")
    return figure, said


def table(
    target: Target,
    files: Sequence[Any] = (),
    *,
    top: int | None,
    decimals: int | None,
    **options: Any,
) -> Rows:
    """Datasets by learners, for each ranked measure."""
    with ask(target, options, files) as question:
        return question.answered(score_rows(question, top, decimals))


def report(
    target: Target,
    output: str | os.PathLike[str],
    files: Sequence[Any] = (),
    *,
    format: ReportFormat,
    title: str | None,
    force: bool,
    top: int | None,
    decimals: int | None,
    by: str | None,
    analysis: Sequence[str] = (),
    **options: Any,
) -> Rows:
    """Write one HTML file or a folder of LaTeX. The rows are the files written."""
    from resultsdb.report.contents import Report
    from resultsdb.report.document import Layout
    from resultsdb.report.paper import MAIN_FILE

    path = Path(output).expanduser()
    if format == "html":
        _check_page(path, force)
    else:
        _check_folder(path)
    names: list[str | None] = [*dict.fromkeys(analysis)] or [None]
    whole = Report(Layout(format, top, decimals), by, len(names))
    for name in names:
        with ask(target, options | {"analysis": name}, files) as question:
            whole.add(question, name)
    made, said = whole.files(title), whole.said
    contents = {path: made["report.html"]} if format == "html" else _folder(path, made)
    said.columns = ("file", "bytes")
    said.rows = [(str(file), size) for file, size in write_files(contents, force).items()]
    note = f"Wrote {path}."
    if format == "latex":
        note += f" Compile {MAIN_FILE} there, or input its parts."
    said.notes.append(note)
    return said


def _checked_figure(path: Path, force: bool) -> Path:
    if path.suffix[1:].lower() not in ("png", "svg", "pdf"):
        raise ResultsError(f"--output must end in .png, .svg or .pdf, and {path.name} does not.")
    check_output(path, force)
    return path


def _check_page(path: Path, force: bool) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise ResultsError(
            f"--output must end in .html, and {path.name} does not. "
            "For a folder of LaTeX, pass --format latex."
        )
    check_output(path, force)


def _check_folder(path: Path) -> None:
    if (path.exists() or path.suffix in (".tex", ".html", ".pdf")) and not path.is_dir():
        raise ResultsError(f"With --format latex, --output must be a folder, and {path} is not.")


def _folder(folder: Path, made: dict[str, bytes]) -> dict[Path, bytes]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ResultsError(
            f"Cannot make {folder}: {error.strerror}. Pass another --output."
        ) from None
    return {folder / name: content for name, content in made.items()}
