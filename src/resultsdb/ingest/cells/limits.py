"""Bounds on input, well above real use, so that a wrong file is refused before it fills memory."""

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


MANY_ROWS = 10_000_000
"""Beyond these the arrays take most of the memory, and the engines are given less."""
