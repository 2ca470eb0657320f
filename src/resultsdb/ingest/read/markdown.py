"""Markdown tables."""

import html
import re
from collections.abc import Iterator

from resultsdb.ingest.read.grid import Line
from resultsdb.ingest.read.text import lines_of

_BAR = re.compile(r"(?<!\\)\|")
_MARKUP = re.compile(
    r"(?P<mark>\*{1,3}|__|`)(?P<text>.+?)(?P=mark)|\[(?P<link>[^]]+)\]\([^)]*\)"
    r"|<(?P<tag>b|i|u|em|strong)>(?P<tagged>.*)</(?P=tag)>"
)
_SECTION = re.compile(r"\|? *(\*{1,3}|_{1,2})[^|*_]+\1 *\|[| ]*")  # as `| *Baselines* | | |`
_ESCAPED = re.compile(r"\\([!-/:-@\[-`{-~])")


def is_markdown(head: str) -> bool:
    return "|" in head and any(map(_is_rule, lines_of(head)))


def markdown_tables(text: str) -> Iterator[tuple[str, list[Line]]]:
    """Each table's rows, with the heading above it."""
    lines = [line.strip() for line in lines_of(text)]
    heading, at = "", 0
    while at < len(lines):
        if _is_rule(lines[at]):
            end = _end_of_table(lines, at)
            body = [
                (number, _cells(line)[: 1 if _SECTION.fullmatch(line) else None])
                for number, line in enumerate(lines[at:end], at + 1)
                if not _is_rule(line)
            ]
            yield heading, [(at, _cells(lines[at - 1] if at else "")), *body]
            at = end
        else:
            heading = lines[at].strip("# ") if lines[at].startswith("#") else heading
            at += 1


def _end_of_table(lines: list[str], rule: int) -> int:
    for at in range(rule + 1, len(lines)):
        if lines[at] and "|" not in lines[at]:
            return at
        if at > rule + 1 and _is_rule(lines[at]) and not lines[at - 2]:
            return at - 1  # that line is the next table's header
    return len(lines)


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
