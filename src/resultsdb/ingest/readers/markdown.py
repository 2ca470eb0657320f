"""Markdown tables."""

import html
import re

from resultsdb.ingest.cells.table import Table, stacked_tables
from resultsdb.ingest.readers.grid import CellGrid, Line
from resultsdb.ingest.readers.text import lines_of

_BAR = re.compile(r"(?<!\\)\|")
_MARKUP = re.compile(
    r"(?P<mark>\*{1,3}|__|`)(?P<text>.+?)(?P=mark)|\[(?P<link>[^]]+)\]\([^)]*\)"
    r"|<(?P<tag>b|i|u|em|strong)>(?P<tagged>.*)</(?P=tag)>"
)
_SECTION = re.compile(r"\|? *(\*{1,3}|_{1,2})[^|*_]+\1 *\|[| ]*")  # as `| *Baselines* | | |`
_ESCAPED = re.compile(r"\\([!-/:-@\[-`{-~])")


def is_markdown(head: str) -> bool:
    return "|" in head and any(map(_is_rule, lines_of(head)))


def read_markdown(name: str, text: str) -> Table:
    lines = [line.strip() for line in lines_of(text)]
    rule = next(number for number, line in enumerate(lines) if _is_rule(line))
    rows: list[Line] = [(rule, _cells(lines[rule - 1] if rule else ""))]
    end = rule + 1
    while end < len(lines) and ("|" in lines[end] or not lines[end]):
        if _is_rule(lines[end]) and not lines[end - 2]:
            break
        if not _is_rule(lines[end]) and not _SECTION.fullmatch(lines[end]):
            rows.append((end + 1, _cells(lines[end])))
        end += 1
    for number in range(end, len(lines)):
        if _is_rule(lines[number]):
            raise stacked_tables(f"{name}, line {number}")
    return CellGrid(name, rows, starts_with_header=True).table()


def _is_rule(line: str) -> bool:
    return "|" in line and "-" in line and not line.strip("|-: \t\r\n")


def _cells(line: str) -> list[str]:
    cells = _BAR.split(line.removeprefix("|"))
    return [_plain(cell.strip()) for cell in (cells if cells[-1] else cells[:-1])]


def _plain(cell: str) -> str:
    if match := _MARKUP.fullmatch(cell):
        cell = match["text"] or match["link"] or match["tagged"]
        if match["mark"] == "`":
            return cell
    return _ESCAPED.sub(r"\1", html.unescape(cell) if ";" in cell else cell)
