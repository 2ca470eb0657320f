"""A DuckDB file: making it, taking turns at it, and replacing it by a smaller one."""

import os
import re
import shutil
import tempfile
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

import duckdb

from resultsdb.errors import ResultsError
from resultsdb.runtime.host_program import pause, whole_call
from resultsdb.runtime.progress import Progress
from resultsdb.store.base import (
    Access,
    BusyError,
    CannotWriteError,
    Location,
    NoDatabaseError,
    NotOursError,
    Store,
)
from resultsdb.store.duckdb import own_connections
from resultsdb.store.duckdb.compacting import write_compact_copy
from resultsdb.store.duckdb.store import CONFIG, store_on
from resultsdb.store.duckdb.tuning import writer_config
from resultsdb.store.duckdb.waiting_line import Ticket

# Every table takes a block or more, and each write copies some. At a quarter of DuckDB's own size,
# small files take a third of the room and large ones no more. Smaller blocks compress badly.
_BLOCK_BYTES = 65_536
_PAUSE_SECONDS = 0.03  # for each place from the front of the line
_LONGEST_PAUSE_SECONDS = 1.0

# DuckDB's file lock keeps processes apart, but lets the threads of one process in together.
_turns: dict[Path, threading.Lock] = {}
# Files that were open when this process was forked. DuckDB would hand us the parent's state.
_inherited: set[Path] = set()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        after_in_child=lambda: _inherited.update(path for path in _turns if _turns[path].locked())
    )
_OWN_CONNECTION = "another DuckDB connection in this program"


class _HeldError(Exception):
    """Its text names who has the file."""


class DuckDBFile(Location):
    def __init__(self, name: str, folder: str, wait: float, progress: Progress) -> None:
        self.name = name
        self.path = Path(folder, os.path.expanduser(name)).resolve()
        self.wait = wait
        self.progress = progress

    def __str__(self) -> str:
        return self.name

    def _hidden(self, purpose: str) -> Path:
        return self.path.with_name(f".{self.path.name}.{purpose}")

    @contextmanager
    def connect(
        self, access: Access, patient: bool = True, n_rows: int | None = None
    ) -> Iterator[Store]:
        with whole_call(), ExitStack() as turn:
            driver = self._wait_for_turn(turn, access, self.wait if patient else 0, n_rows)
            with store_on(self, access, driver) as store:
                yield store

    def is_same(self, other: Location) -> bool:
        return isinstance(other, DuckDBFile) and other.path == self.path

    def back_up(self, label: str) -> str:
        names = (f"{self.path.stem}.{label}.backup{n or ''}{self.path.suffix}" for n in count())
        backup = next(path for path in map(self.path.with_name, names) if not path.exists())
        try:
            with tempfile.TemporaryDirectory(dir=self.path.parent, prefix=".resultsdb") as folder:
                own_connections.copy_database(self.path, Path(folder, "copy"))
                # The file itself comes last, so that a backup of that name is complete.
                for part in (".wal", ""):
                    copy = Path(folder, f"copy{part}")
                    if copy.exists():
                        self._put_in_place(copy, Path(f"{backup}{part}"))
        except OSError as error:
            raise ResultsError(f"Cannot back up {self}, so it was left as it is: {error}") from None
        return str(backup)

    def compact(self) -> tuple[int, int]:
        """DuckDB reuses the blocks of removed rows, but only a new file is smaller."""
        with whole_call(), ExitStack() as new_file_lock, ExitStack() as turn:
            driver = self._wait_for_turn(turn, "write", self.wait, may_join=False)
            draft = self._hidden("compacting") / self.path.name
            shutil.rmtree(draft.parent, ignore_errors=True)
            turn.callback(shutil.rmtree, draft.parent, ignore_errors=True)
            try:
                driver.execute("checkpoint")  # no log may be left to be taken for the new file's
                before = self.path.stat().st_size
                draft.parent.mkdir()
                write_compact_copy(driver, draft)
                after = draft.stat().st_size
                if after >= before:
                    return before, before
                # Closing the old file deletes any log of its name, so writers must wait till then.
                self._put_in_place(draft, self.path, new_file_lock)
            except (OSError, duckdb.Error) as error:
                raise ResultsError(f"Cannot compact {self}, so it is as it was: {error}") from None
            return before, after

    def _put_in_place(self, copy: Path, path: Path, lock: ExitStack | None = None) -> None:
        """Durably, and open to the same people as the database. `lock` keeps writers out of it."""
        with copy.open("rb+") as written:
            os.fsync(written.fileno())
        shutil.copymode(self.path, copy)
        for owner in (-1, self.path.stat().st_uid):  # anybody may keep the group, root the owner
            with suppress(OSError, AttributeError):
                os.chown(copy, owner, self.path.stat().st_gid)
        if lock:
            lock.enter_context(duckdb.connect(f"duckdb:{copy}", True, CONFIG))
        os.replace(copy, path)
        with suppress(OSError), ExitStack() as opened:  # Windows cannot open a folder
            folder = os.open(path.parent, os.O_RDONLY)
            opened.callback(os.close, folder)
            os.fsync(folder)

    def _check_file(self, access: Access) -> None:
        drafts = self._hidden("new")
        try:
            has_log = Path(f"{self.path}.wal").exists()  # first, since a rival may be creating both
            exists = self.path.exists()
            if not exists and access == "create":
                if has_log:
                    raise ResultsError(
                        f"{self}.wal belongs to a database that was moved or deleted, and may hold "
                        "its last results. Move it along with that file, or delete it."
                    )
                self._create(drafts)
        except (OSError, duckdb.Error) as error:
            if not os.path.exists(self.path):
                cause = getattr(error, "strerror", error)
                raise ResultsError(f"Cannot create the database {self}: {cause}.") from None
            exists = True  # a rival was quicker, and cleared the drafts
        finally:
            if access == "create" and os.path.exists(self.path):
                shutil.rmtree(drafts, ignore_errors=True)
        if not exists and access != "create":
            raise NoDatabaseError(self)
        if access != "read" and not os.access(self.path, os.W_OK):
            raise CannotWriteError(f"{self} is read-only. Make it writable, or pass another --db.")

    def _create(self, drafts: Path) -> None:
        """The file appears whole, so that neither a rival nor a crash leaves half a header."""
        drafts.mkdir(exist_ok=True)
        blank = drafts / f"{uuid.uuid4().hex}.duckdb"
        try:
            duckdb.connect(blank, config={**CONFIG, "default_block_size": _BLOCK_BYTES}).close()
        except duckdb.Error:
            blank.unlink(missing_ok=True)
            with suppress(OSError):
                drafts.rmdir()
            raise
        with suppress(OSError):
            os.link(blank, self.path)
        if not self.path.exists():  # no hard links here, and a rename could replace a rival's file
            header = blank.read_bytes()
            with self.path.open("xb") as file:
                file.write(header)

    def _wait_for_turn(
        self,
        turn: ExitStack,
        access: Access,
        wait: float,
        n_rows: int | None = None,
        may_join: bool = True,
    ) -> duckdb.DuckDBPyConnection:
        if self.path in _inherited:
            raise ResultsError(
                f"This process was forked during a long call on {self}, and cannot use it. Fork "
                "between calls, or start processes by the method `spawn` or `forkserver`."
            )
        started, holder = time.monotonic(), None
        with Ticket(self.path, only_reads=access == "read") as ticket:
            while True:
                waited = time.monotonic() - started
                is_last_try = waited >= wait
                ahead = ticket.count_ahead() if holder or ticket.has_line() else 0
                if is_last_try or not ahead:
                    try:
                        return self._take_turn(turn, access, n_rows, may_join)
                    except _HeldError as held:
                        holder = str(held)
                    if is_last_try:
                        raise BusyError(self, holder, wait)
                where = f"with {ahead} ahead in line" if ahead else f"held by {holder}"
                self.progress(f"Waiting up to {wait:g} s for {self}, {where}", 0, 0)
                pause(min(_PAUSE_SECONDS * (1 + ahead), _LONGEST_PAUSE_SECONDS))

    def _take_turn(
        self, turn: ExitStack, access: Access, n_rows: int | None, may_join: bool
    ) -> duckdb.DuckDBPyConnection:
        """Other threads are kept out until `turn` ends."""
        with ExitStack() as attempt:
            lock = _turns.setdefault(self.path, threading.Lock())
            if not lock.acquire(blocking=False):
                raise _HeldError("another thread of this program")
            attempt.callback(lock.release)
            self._check_file(access)
            descriptor = own_connections.locking_descriptor(self.path)
            driver = None
            try:
                if descriptor is None:
                    driver = self._open(self.path, access, n_rows)
                elif access == "read":
                    copy = attempt.enter_context(own_connections.snapshot(self.path))
                    driver = self._open(copy, access, n_rows)
                elif may_join:
                    driver = own_connections.join(self.path, descriptor)
                if driver is None:
                    raise BusyError(self, _OWN_CONNECTION, 0)
            except OSError as error:
                raise self.failure(access, error) from None
            attempt.callback(driver.close)
            turn.push(attempt.pop_all())
            return driver

    def _open(self, path: Path, access: Access, n_rows: int | None) -> duckdb.DuckDBPyConnection:
        # DuckDB makes this folder only if it must. Its own name for it would have our prefix.
        spill = self._hidden(f"spill-{uuid.uuid4().hex}" if access == "read" else "spill")
        before, config = path.stat(), {**CONFIG, "temp_directory": str(spill)}
        if access != "read":
            config |= writer_config(n_rows, before.st_size)
        try:
            # Without the prefix, DuckDB would open a CSV or SQLite file as a database.
            driver = duckdb.connect(f"duckdb:{path}", access == "read", config)
        except (duckdb.ConnectionException, duckdb.BinderException):
            raise BusyError(self, _OWN_CONNECTION, 0) from None
        except duckdb.Error as error:
            if "not a valid DuckDB database" in str(error):
                raise NotOursError(self) from None
            if holder := _lock_holder(str(error)):
                raise _HeldError(holder) from None
            raise ResultsError(f"Cannot open the database {self}: {error}") from None
        if not os.path.samestat(before, path.stat()):  # we may have locked the file that is gone
            driver.execute("pragma disable_checkpoint_on_shutdown").close()
            raise _HeldError("`resultsdb db compact`")
        if access != "read":
            shutil.rmtree(spill, ignore_errors=True)  # what a writer that was killed has left
        return driver


def _lock_holder(message: str) -> str | None:
    if "Could not set lock" not in message and "already open" not in message:
        return None
    named = re.search(r"(?:held in|already open in)\s+(.*?\(PID \d+\))", message, re.DOTALL)
    return named[1] if named else "another process"
