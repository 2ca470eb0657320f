"""The prediction files of tsml and aeon: three lines about the run, then a line an instance."""

import re
from dataclasses import replace
from itertools import chain, dropwhile, islice, takewhile

from resultsdb.errors import ResultsError
from resultsdb.ingest.cells.numerals import is_number
from resultsdb.ingest.cells.table import Table
from resultsdb.ingest.readers.grid import CellGrid
from resultsdb.ingest.readers.text import lines_of

_FIRST_LINE = re.compile(
    r"(?P<dataset>[^,;\t\r\n]+)(?P<gap>[,;\t])(?P<learner>[^,;\t\r\n]+)(?P=gap) *"
    r"(?P<part>test|train)(?P=gap) *(?P<repeat>\d+|none)(?P=gap) *"
    r"(?:\w*seconds|n/a|minutes|hours)\b(?P<comment>[^\r\n]*)",
    re.I,
)
_PREAMBLE = 3
_LONGEST_START = 4_000


def is_tsml(head: str) -> bool:
    return bool(_run(head))


def _is_score(cell: str) -> bool:
    return is_number(cell) or cell.lower() == "nan"


def _run(text: str) -> re.Match[str] | None:
    return _FIRST_LINE.match(text[:_LONGEST_START].replace('"', ""))


def read_tsml(name: str, text: str) -> Table:
    run = _run(text)
    assert run
    if "clustering" in run["comment"]:
        raise ResultsError(f"{name} holds clusters, which are not classes. Ingest their scores.")
    rows = []
    split = (
        [cell.strip() for cell in line.replace('"', "").split(run["gap"])]
        for line in lines_of(text)
    )
    lines = (line for line in enumerate(split, 1) if line[0] >= _PREAMBLE and any(line[1]))
    # The parameters end at the line of the run's own scores, which starts with a number.
    for number, cells in islice(dropwhile(lambda line: not _is_score(line[1][0]), lines), 1, None):
        # actual, predicted, a gap, any probabilities, and after another gap the time it took
        chances = list(takewhile(bool, cells[3:]))
        rows.append((number, cells[:2] + (chances if len(chances) > 1 else [])))
    classes = len(rows[0][1]) - 2 if rows else 0
    header = ["actual", "predicted", *(f"p_{label}" for label in range(classes))]
    table = CellGrid(name, chain([(_PREAMBLE, header)], rows), starts_with_header=True).table()
    says = {role: run[role] for role in ("dataset", "learner", "repeat")}
    task = "classification" if classes > 0 else "regression"
    return replace(table, says=says | {"tsml": run["part"].lower(), "task": task})
