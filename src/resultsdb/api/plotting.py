"""The verb `plot`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from resultsdb.api.output_files import check_output, write_files
from resultsdb.api.question import ask
from resultsdb.api.target import Target
from resultsdb.errors import ResultsError
from resultsdb.options import QuestionOptions
from resultsdb.parameters import declared
from resultsdb.report.figures import (
    FigureRequest,
    draw,
)
from resultsdb.rows import Rows


def plot(
    target: Target,
    kind: str,
    learners: Sequence[str] = (),
    output: str | os.PathLike[str] | None = None,
    **options: Any,
) -> tuple[Figure, Rows]:
    """The figure, saved if there is an `output`, and what to say about it."""
    own = {name: options.pop(name) for name in options.keys() - declared(QuestionOptions)}
    request = FigureRequest.checked(kind, learners, options.get("correction") == "none", **own)
    path = None if output is None else _checked(Path(output).expanduser())
    with ask(target, options) as question:
        format = path.suffix[1:].lower() if path else None
        figure, content, said = draw.plot(question, target.progress, request, format)
    if path:
        write_files({path: content})
        said.notes.append(f"Wrote {path}.")
    return figure, said


def _checked(path: Path) -> Path:
    if path.suffix[1:].lower() not in ("png", "svg", "pdf"):
        raise ResultsError(f"--output must end in .png, .svg or .pdf, and {path.name} does not.")
    check_output(path)
    return path
