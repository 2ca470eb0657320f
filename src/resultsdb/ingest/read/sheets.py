"""Choosing among the tables of one file: a workbook's sheets, or the tables of a document."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import describe, is_measure_name, name_words
from resultsdb.experiment.names import as_pattern, listed, matching
from resultsdb.ingest.doubt import Doubt
from resultsdb.ingest.read.files import stem
from resultsdb.ingest.read.grid import CellGrid, Line
from resultsdb.ingest.read.numerals import is_number, is_result
from resultsdb.ingest.read.table import Table, plain_table
from resultsdb.ingest.vocabulary import CASE_ROLES, PARTITIONS, is_size, split_in


def chosen(file: str, names: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """The sheets that `--sheet` picks: by a name or a glob, or else by a position."""
    by_position = {str(number): name for number, name in enumerate(names, 1)}
    picked: set[str] = set()
    for pattern in wanted:
        if matches := matching([pattern], names):
            picked.update(matches)
        elif pattern in by_position:
            picked.add(by_position[pattern])
        else:
            sheets = listed(map(repr, names), 12)
            raise ResultsError(f"{file} has no sheet {pattern!r} for --sheet. It has {sheets}.")
    return [name for name in names if name in picked]


def unchosen(file: str, noun: str, names: Sequence[str], are_alike: bool = False) -> ResultsError:
    remedies = [{"sheet": [as_pattern(name)]} for name in names]
    are_datasets = are_alike and PARTITIONS.isdisjoint(name_words(" ".join(names)))
    are_parts = are_datasets or all(measure_in(name) or split_in(name) for name in names)
    remedies.insert(0 if are_parts else len(remedies), {"sheet": ["*"]})
    return Doubt(
        f"{file} has the {noun} {listed(map(repr, names), 12)}. Choose with --sheet NAME or "
        "--sheet NUMBER, or read them all with --sheet '*'.",
        remedies,
    )


def measure_in(title: str) -> str:
    """The first sentence of a title, if that is a known measure."""
    clause = re.split(r"\.(?:\s|$)", title)[0]
    return next((name for name in (title.rstrip(".:"), clause) if describe(name).direction), "")


def named_by_sheet(tables: Mapping[str, Table], is_chosen: bool) -> list[Table]:
    """A sheet's name may be a measure or a fold, and otherwise stands in for its dataset's."""

    def says(name: str) -> dict[str, str]:
        if measure := measure_in(name):
            return {"measure": measure}
        if len(tables) > 1 and name.lower().startswith(tuple(CASE_ROLES)) and split_in(name):
            return split_in(name)
        return {"sheet": name} if is_chosen else {}

    return [replace(table, says=says(name)) for name, table in tables.items()]


def tables_of_document(
    file: str, parts: Sequence[tuple[str, list[Line]]], wanted: Sequence[str]
) -> list[Table]:
    """`parts` are each table's heading, if it has one, and its rows from the header on."""
    if not parts:
        raise ResultsError(f"{file} has no tabular with rows of several cells.")
    headings = [heading for heading, _ in parts]
    rows = {
        heading if heading and headings.count(heading) == 1 else f"table {number}": lines
        for number, (heading, lines) in enumerate(parts, 1)
    }
    if len(rows) == 1:
        table = _table(file, parts[0][1])
        is_named = any(map(is_measure_name, [table.headers[0], stem(Path(file))]))
        return [table] if is_named else named_by_sheet({headings[0]: table}, is_chosen=False)
    if wanted:
        names = chosen(file, list(rows), wanted)
    else:
        names = [name for name, lines in rows.items() if _holds_results(lines)]
        if len(names) != 1:
            are_alike = all(headings) and len({tuple(lines[0][1]) for lines in rows.values()}) == 1
            raise unchosen(file, "tables", list(rows), are_alike)
    tables = {name: _table(f"{file} [{name}]", rows[name]) for name in names}
    return named_by_sheet(tables, is_chosen=len(names) > 1)


def _table(name: str, lines: list[Line]) -> Table:
    """A row of one cell is a section's title. Where rows repeat, the titles become a column."""
    titles = {number: cells[0] for number, cells in lines[1:] if len(cells) == 1}
    rows = [line for line in lines if line[0] not in titles]
    table = CellGrid(name, rows, starts_with_header=True).table()
    grid, numbers = table.cells.to_numpy(), table.cells.index
    names = ((row[0], *(cell for cell in row if not is_result(cell))) for row in grid)
    if not titles or len(set(names)) == len(grid):
        return table
    sections = np.array(["", *titles.values()], object)[np.searchsorted(list(titles), numbers)]
    grid = np.column_stack([grid, sections])
    header = "measure" if all(map(measure_in, titles.values())) else "section"
    return plain_table(name, [*table.headers, header], grid, numbers, table.unit)


def _holds_results(lines: list[Line]) -> bool:
    """Unlike a table of words, or of the datasets' sizes."""
    header = lines[0][1]
    return any(
        is_number(cell) and not is_size(title)
        for _, cells in lines[1:]
        for title, cell in zip(header, cells, strict=False)
    )
