"""The prediction files of tsml and aeon: three lines about the run, then a line an instance."""

import re
from dataclasses import replace
from itertools import chain, islice, takewhile

from resultsdb.errors import ResultsError
from resultsdb.ingest.readers.grid import Grid
from resultsdb.ingest.readers.text import lines_of
from resultsdb.ingest.table import Table

_FIRST_LINE = re.compile(
    r"(?P<dataset>[^,\r\n]+),(?P<learner>[^,\r\n]+),(?P<part>test|train),(?P<repeat>\d+|none),"
    r"(?:\w*seconds|n/a|minutes|hours)\b(?P<comment>[^\r\n]*)",
    re.I,
)
_PREAMBLE = 3


def is_tsml(head: str) -> bool:
    return bool(_FIRST_LINE.match(head))


def read_tsml(name: str, text: str) -> Table:
    run = _FIRST_LINE.match(text)
    assert run
    if "clustering" in run["comment"]:
        raise ResultsError(f"{name} holds clusters, which are not classes. Ingest their scores.")
    rows = []
    for number, line in islice(enumerate(lines_of(text), 1), _PREAMBLE, None):
        # actual, predicted, a gap, any probabilities, and after another gap the time it took
        cells = line.strip().split(",")
        chances = list(takewhile(bool, cells[3:]))
        rows.append((number, cells[:2] + (chances if len(chances) > 1 else [])))
    classes = len(rows[0][1]) - 2 if rows else 0
    header = ["actual", "predicted", *(f"p_{label}" for label in range(classes))]
    table = Grid(name, chain([(_PREAMBLE, header)], rows), starts_with_header=True).table()
    says = {role: run[role] for role in ("dataset", "learner", "repeat")}
    task = "classification" if classes > 0 else "regression"
    return replace(table, says=says | {"tsml": run["part"].lower(), "task": task})
