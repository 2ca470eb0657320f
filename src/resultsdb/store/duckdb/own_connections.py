"""Using a file that this program, a notebook say, has open through DuckDB as well.

A lock belongs to the process, and closing any descriptor of a file drops it. Another process
could then write under the notebook. So we never open such a file a second time.
"""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

if sys.platform != "win32":
    import fcntl

_BLOCK_BYTES = 1 << 22


def locking_descriptor(path: Path) -> int | None:
    """The descriptor by which this process has locked the file, if it has."""
    with suppress(OSError):  # Windows has no /dev/fd, and its locks belong to a handle
        wanted = path.stat()
        for descriptor in map(int, os.listdir("/dev/fd")):
            with suppress(OSError):
                if os.path.samestat(os.fstat(descriptor), wanted) and _has_lock(descriptor):
                    return descriptor
    return None


def _has_lock(descriptor: int) -> bool:
    """Linux can tell. A descriptor that came with a fork has none."""
    return sys.platform != "linux" or "POSIX" in Path(f"/proc/self/fdinfo/{descriptor}").read_text()


def copy_database(path: Path, copy: Path) -> None:
    """With its log, and through the locking descriptor if there is one. The file comes last."""
    with suppress(FileNotFoundError):
        shutil.copyfile(f"{path}.wal", f"{copy}.wal")
    descriptor = locking_descriptor(path)
    if descriptor is None:
        shutil.copyfile(path, copy)
        return
    with copy.open("wb") as written:
        while block := os.pread(descriptor, _BLOCK_BYTES, written.tell()):
            written.write(block)


@contextmanager
def snapshot(path: Path) -> Iterator[Path]:
    """A temporary copy to read from."""
    while True:
        with TemporaryDirectory(prefix="resultsdb-") as folder:
            changed_at, copy = path.stat().st_mtime_ns, Path(folder, path.name)
            copy_database(path, copy)
            if path.stat().st_mtime_ns == changed_at:  # else another thread has written meanwhile
                yield copy
                return


def join(path: Path, descriptor: int) -> duckdb.DuckDBPyConnection | None:
    """A second connection to the open database, if it came from a plain `duckdb.connect(path)`."""
    if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY:
        return None
    try:
        return duckdb.connect(path)
    except duckdb.Error:
        # If the file came by ATTACH, DuckDB has looked into it before refusing.
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return None
