"""NumPy arrays to and from PostgreSQL's binary formats, with no Python for each row."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import sqlalchemy as sa

if TYPE_CHECKING:
    from resultsdb.store.base import Columns, Query

_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_TRAILER = b"\xff\xff"
_ROWS_A_MESSAGE = 65_536
# Each type's layout on the wire, and the function that writes it.
_WIRE: dict[type, tuple[str, str]] = {
    sa.Boolean: ("?", "boolsend"),
    sa.SmallInteger: (">i2", "int2send"),
    sa.Integer: (">i4", "int4send"),
    sa.BigInteger: (">i8", "int8send"),
    sa.Double: (">f8", "float8send"),
}


def copy_data(table: sa.Table, columns: Columns) -> Iterator[bytes]:
    """The stream for `COPY ... FROM STDIN (FORMAT binary)`."""
    yield _HEADER
    for start in range(0, len(next(iter(columns.values()))), _ROWS_A_MESSAGE):
        some = {name: values[start : start + _ROWS_A_MESSAGE] for name, values in columns.items()}
        # A NULL has no bytes, so only rows with the same NULLs fit one record type.
        nulls = np.zeros(len(next(iter(some.values()))), np.int64)
        for position, values in enumerate(some.values()):
            if values.dtype.kind == "f":
                nulls[np.isnan(values)] |= 1 << position
        if not nulls.any():
            yield _records(table, some, 0)
            continue
        for pattern in np.unique(nulls).tolist():
            alike = nulls == pattern
            yield _records(table, {name: values[alike] for name, values in some.items()}, pattern)
    yield _TRAILER


def _records(table: sa.Table, columns: Columns, null_bits: int) -> bytes:
    fields: list[tuple[str, Any]] = [(">i2", len(columns))]
    for position, (name, values) in enumerate(columns.items()):
        layout = _WIRE[type(table.c[name].type)][0]
        if null_bits >> position & 1:
            fields.append((">i4", -1))
        else:
            fields += [(">i4", np.dtype(layout).itemsize), (layout, values)]
    records = np.empty(len(next(iter(columns.values()))), ",".join(field[0] for field in fields))
    for position, (_, content) in enumerate(fields):
        records[f"f{position}"] = content
    return records.tobytes()


def packed(query: Query) -> Query:
    """The result as one row, with the values of each labelled column end to end in one bytea."""
    # As text, since the columns of a subquery take longer to build than a small query to run.
    fields = (
        f"""string_agg({_WIRE[type(column.type)][1]}("{name}"), ''::bytea)"""
        for name, column in query.selected_columns.items()
    )
    return sa.select(*map(sa.literal_column, fields)).select_from(query.subquery())


def unpacked(query: Query, row: Sequence[bytes | None]) -> Columns:
    columns = {}
    for (name, column), data in zip(query.selected_columns.items(), row, strict=True):
        layout = np.dtype(_WIRE[type(column.type)][0])
        columns[name] = np.frombuffer(data or b"", layout).astype(layout.newbyteorder("="))
    return columns
