"""Bounds on input, well above real use, so that a wrong file is refused before it fills memory."""

NAME_LENGTH = 1_000
"""Characters in the name of a learner, dataset, measure or case."""

COLUMNS = 20_000

JSON_DEPTH = 32

UNPACKED_BYTES = 16 * 2**30
"""What a gzip file may unpack to."""

UNPACKED_RATIO = 500
"""How many times its own size a gzip file may unpack to, once past `UNPACKED_ALLOWANCE`."""

UNPACKED_ALLOWANCE = 64 * 2**20

WORKBOOK_BYTES = 2**30
"""What an xlsx or ods file may unpack to. A sheet is held in memory whole."""

CELLS_IN_MEMORY = 50_000_000
"""Rows times columns of a sheet or of JSON records, where a few stray cells can span a vast grid."""
