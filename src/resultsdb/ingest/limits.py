"""Bounds on input, well above real use, so that a wrong file is refused before it fills memory."""

from resultsdb.errors import ResultsError

NAME_LENGTH = 1_000
"""Characters in the name of a learner, dataset, measure or case."""

COLUMNS = 20_000

JSON_DEPTH = 32

# Rows times columns, in the formats where a few stray cells can span a vast grid.
JSON_CELLS = 50_000_000
SHEET_CELLS = 20_000_000

WORKBOOK_BYTES = 2**30
"""What an xlsx or ods file may unpack to. A sheet is held in memory whole."""


def unpacked(packed_bytes: int) -> int:
    """What a compressed file may unpack to: 200 times its size, from 64 MB to 16 GB."""
    return min(max(200 * packed_bytes, 64 * 2**20), 16 * 2**30)


def unpacked_cells(packed_bytes: int) -> int:
    """As many as the largest CSV file that it might unpack to, at two bytes a cell."""
    return unpacked(packed_bytes) // 2


def unpacked_text(packed_bytes: int) -> int:
    """Bytes of text, in a format that stores a repeated text once. Long names are usual."""
    return max(unpacked(packed_bytes), 2**30)


def check_width(name: str, columns: int) -> None:
    if columns > COLUMNS:
        raise ResultsError(
            f"{name} has {columns:,} columns; the limit is {COLUMNS:,}. "
            "Write one row for each score."
        )


def check_cells(name: str, rows: int, columns: int, most: int = JSON_CELLS) -> None:
    check_width(name, columns)
    if rows * columns > most:
        raise ResultsError(
            f"{name} spans {rows:,} rows and {columns:,} columns; the limit for its format is "
            f"{most:,} cells. Remove stray cells, or save it as CSV or Parquet."
        )


def storable(name: str) -> str:
    if problem := name_problem(name):
        raise ResultsError(problem)
    return name


def name_problem(name: str) -> str | None:
    """Why a name cannot be stored."""
    if len(name) > NAME_LENGTH:
        return f"{name[:30]!r}... is longer than {NAME_LENGTH:,} characters. Shorten it."
    if "\0" in name:
        return f"{name!r} has a NUL character, which a database cannot store. Remove it."
    if not name.isascii() and any("\ud800" <= letter <= "\udfff" for letter in name):
        return f"{name!r} is not valid Unicode. Rename it."
    return None
