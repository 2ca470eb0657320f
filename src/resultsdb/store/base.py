"""What the rest of the package may ask of a database, whichever engine it is on."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, Literal

import sqlalchemy as sa

from resultsdb.errors import ResultsError
from resultsdb.runtime.host_program import stop_if_interrupted
from resultsdb.store import tables

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from resultsdb.tabular.rows import Rows

    Columns = dict[str, NDArray[Any]]
    Values = Sequence[Any] | NDArray[Any]

Query = sa.Select[*tuple[Any, ...]]
Access = Literal["read", "write", "create"]
"""`create` is `write`, and may also make the database."""

ONLY_QUERIES = "sql runs a single query, and no other kind of statement."

# Up to this many ranges of ids, a filter names them, so that the engine can skip the rest.
_MOST_RANGES = 8
_ADVANCE_COUNTER = (
    sa.update(tables.counters)
    .where(tables.counters.c.name == sa.bindparam("counter"))
    .values(last_id=tables.counters.c.last_id + sa.bindparam("count"))
    .returning(tables.counters.c.last_id)
)


class CannotWriteError(ResultsError):
    """The database can be read, but not written now."""


class BusyError(CannotWriteError):
    def __init__(self, location: Location, holder: str, waited: float) -> None:
        longer = f" Waited {waited:g} s; RESULTSDB_WAIT sets how long." if waited else ""
        super().__init__(f"{location} is held by {holder}. Close it there first.{longer}")


class NoDatabaseError(ResultsError):
    def __init__(self, location: Location) -> None:
        super().__init__(
            f"There are no results at {location} yet. "
            "Store some with `resultsdb ingest FILE`, or pass another --db."
        )


class NotOursError(ResultsError):
    def __init__(self, location: Location) -> None:
        super().__init__(
            f"{location} is not a resultsdb database, and was left as it is. Name another one."
        )


class Location(ABC):
    """Where a database is. `str()` of it is safe to show."""

    @abstractmethod
    def connect(
        self, access: Access, patient: bool = True, n_rows: int | None = None
    ) -> AbstractContextManager[Store]:
        """A store in a transaction, committed on success. The schema is not looked at.

        A writer is the only one until it leaves. If it is not `patient`, it raises
        `CannotWriteError` where it would have had to wait for its turn. `n_rows` is how many rows
        it brings, if it knows.
        """

    def compact(self) -> tuple[int, int]:
        """Give back the space of removed rows. Returns the bytes taken before and after."""
        raise NotImplementedError

    def failure(self, access: Access, cause: BaseException) -> ResultsError:
        """What to raise for a full disk, a lost connection and the like."""
        what = f"The database {self} failed: {str(cause).strip()}"
        if access == "read":
            return ResultsError(what)
        return CannotWriteError(
            f"{what}\nNothing was left half stored. Once that is put right, run the command again."
        )

    def is_same(self, other: Location) -> bool:
        return str(self) == str(other)

    def back_up(self, label: str) -> str | None:
        """If it is a file, copy it as it stands, and say where to. Call with a store open."""
        return None


class Store(ABC):
    """An open database."""

    def __init__(self, location: Location, connection: sa.Connection) -> None:
        self.location = location
        self.connection = connection

    def execute(self, statement: sa.Executable, **values: Any) -> sa.CursorResult[Any]:
        """Building a statement costs as much as running it, so `db.log`'s are built only once."""
        return self.connection.execute(statement, values)

    @abstractmethod
    def insert_lists(self, table: sa.Table, columns: Mapping[str, Values]) -> None:
        """Add one or more rows, given by column as plain values or arrays of them."""

    @abstractmethod
    def insert_arrays(self, table: sa.Table, columns: Columns) -> None:
        """Add rows given as numeric arrays. NaN is stored as NULL."""

    @abstractmethod
    def arrays(self, query: Query) -> Columns:
        """A numeric result, by column. Only doubles may be NULL, which reads as NaN."""

    @abstractmethod
    def query(self, sql: str) -> Rows:
        """Run one statement of the user's, which may only read."""

    @abstractmethod
    def relations(self) -> set[str]:
        """The names of the tables and views that are there, ours or not."""

    @abstractmethod
    def _in_list(self, column: sa.ColumnElement[int], ids: str) -> sa.ColumnElement[bool]:
        """Membership of a comma-separated list, without a node for each id in the parser."""

    def one_thread(self) -> AbstractContextManager[None]:
        """For many inserts in a row, while other work needs this machine's cores."""
        return nullcontext()

    def has_relation(self, name: str) -> bool:
        return name in self.relations()

    def grant_reader(self, role: str) -> None:
        raise ResultsError(
            "Only PostgreSQL has roles. To share a DuckDB file, make it or a copy read-only."
        )

    def readers_set_aside(self) -> AbstractContextManager[None]:
        """Around a change of schema. Afterwards readers have all the views there then are."""
        return nullcontext()

    def rows(self, query: sa.Executable, **values: Any) -> Sequence[Any]:
        return self.execute(query, **values).all()

    def count(self, query: sa.SelectBase) -> int:
        counting = sa.select(sa.func.count()).select_from(query.subquery())
        return int(self.execute(counting).scalar_one())

    def insert(self, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
        """Add rows of plain values. They all have the same keys."""
        if rows:
            self.insert_lists(table, {name: [row[name] for row in rows] for name in rows[0]})

    def one_of(self, column: sa.ColumnElement[int], ids: Iterable[int]) -> sa.ColumnElement[bool]:
        """`column in ids`, for any number of ids."""
        wanted = set(map(int, ids))
        if len(wanted) == 1:
            return column == min(wanted)
        if wanted and max(wanted) - min(wanted) < len(wanted):
            return column.between(min(wanted), max(wanted))
        ordered = sorted(wanted)
        starts = [start for start in ordered if start - 1 not in wanted]
        ends = [end for end in ordered if end + 1 not in wanted]
        if len(starts) <= _MOST_RANGES:
            return sa.or_(sa.false(), *map(column.between, starts, ends))
        listed = self._in_list(column, ",".join(map(str, ordered)))
        return column.between(ordered[0], ordered[-1]) & listed

    def delete(self, table: sa.Table, *conditions: sa.ColumnElement[bool]) -> None:
        self.execute(sa.delete(table).where(*conditions))

    def update(self, table: sa.Table, ids: Iterable[int], **values: Any) -> None:
        self.execute(sa.update(table).values(values).where(self.one_of(table.c.id, ids)))

    def new_ids(self, counter: str, count: int) -> range:
        if not count:
            return range(0)
        last: int | None = self.execute(_ADVANCE_COUNTER, counter=counter, count=count).scalar()
        if last is None:
            self.insert(tables.counters, [{"name": counter, "last_id": count}])
            last = count
        return range(last - count + 1, last + 1)

    def commit(self) -> None:
        """Make the work so far durable, and go on in a new transaction with the same lock."""
        stop_if_interrupted()
        self._commit()

    @abstractmethod
    def _commit(self) -> None: ...

    @abstractmethod
    def rollback(self) -> None:
        """Undo the work since the last commit, and keep the lock."""


def plain(values: Values) -> Sequence[Any]:
    return values if isinstance(values, Sequence) else list(values.tolist())


def nan_for_null(query: Query) -> Query:
    """The same query, with each column labelled, and NaN where a double is NULL."""
    nan = sa.cast(sa.literal("NaN"), sa.Double)
    columns = [
        (sa.func.coalesce(each, nan) if isinstance(each.type, sa.Double) else each).label(name)
        for name, each in query.selected_columns.items()
    ]
    return query.with_only_columns(*columns, maintain_column_froms=True)
