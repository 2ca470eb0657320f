"""Weka's ARFF, which OpenML uses too."""

import re
from collections.abc import Iterator
from itertools import chain

from resultsdb.errors import ResultsError
from resultsdb.ingest.read.grid import CellGrid, Line
from resultsdb.ingest.read.table import Table
from resultsdb.ingest.read.text import lines_of

_QUOTED = r"""'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+(?:{_QUOTED}|([^\s{{]+))", re.I)
_CELL = re.compile(rf"(?:^|,)\s*+(?:(?:{_QUOTED})\s*(?=,|$)|([^,]*))")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def is_arff(head: str) -> bool:
    lines = (line.strip() for line in lines_of(head))
    return next((line for line in lines if line[:1] not in "%"), "").lower().startswith("@relation")


def read_arff(name: str, text: str) -> Table:
    stripped = enumerate((line.strip() for line in lines_of(text)), 1)
    lines = ((number, line) for number, line in stripped if line[:1] not in "%")
    header: list[str] = []
    for number, line in lines:
        if attribute := _ATTRIBUTE.match(line):
            header.append(_value(attribute))
        elif line.lower().startswith("@data") and header:
            rows = chain([(number, header)], _rows(name, lines))
            return CellGrid(name, rows, starts_with_header=True).table()
    raise ResultsError(f"{name} has no @attribute lines followed by @data. It may be cut short.")


def unescape(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text)


def _rows(name: str, lines: Iterator[tuple[int, str]]) -> Iterator[Line]:
    for number, line in lines:
        if line.startswith("{"):
            raise ResultsError(
                f"{name}, line {number}: sparse ARFF is not read. Convert it with Weka's "
                "SparseToNonSparse filter."
            )
        yield number, [_value(cell) for cell in _CELL.finditer(line)]


def _value(match: re.Match[str]) -> str:
    if match[3] is None:
        return unescape(match[1] or match[2] or "")
    return "" if (bare := match[3].strip()) == "?" else bare
