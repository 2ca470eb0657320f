"""Writing what a verb made: each file whole or not at all, and never over somebody else's."""

import gzip
import os
import re
import shutil
import uuid
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from resultsdb.errors import ResultsError

_DUCKDB_MARK = slice(8, 12), b"DUCK"
_LAST_LINE = b"<!-- Written by resultsdb, which replaces this file while this line ends it. -->\n"
_MARKUP = (".html", ".htm", ".svg")
# What the start of each other kind of file matches, if resultsdb wrote it.
_STARTS = {
    ".csv": rb"resultsdb_record,",
    ".gz": rb"resultsdb_record,",
    ".png": rb".*tEXtSoftware\0resultsdb",
    ".tex": rb"% Written by resultsdb",
}
_BYTES_TO_LOOK_AT = 200


def check_output(path: Path, force: bool) -> None:
    """Before the work is done, so that a slip costs no waiting."""
    if not path.parent.is_dir():
        raise ResultsError(f"There is no folder {path.parent}. Make it, or name another file.")
    if path.is_dir():
        raise ResultsError(f"{path} is a folder. Name a file.")
    with _writing(path):
        if not path.is_file() or not path.stat().st_size:
            return
        place, mark = _DUCKDB_MARK
        if _read(path, 0)[place] == mark:
            raise ResultsError(f"{path} is a database, and was left as it is. Name another file.")
        if not (force or _is_ours(path)):
            raise ResultsError(
                f"{path} was not written by resultsdb, so nothing was replaced. "
                "Name another file, or pass --force to replace it."
            )


def write_files(contents: Mapping[Path, bytes], force: bool) -> dict[Path, int]:
    """No file is replaced until all have been written. Returns their sizes."""
    sizes = {}
    with ExitStack() as drafts:
        for path, content in contents.items():
            mark = b"\n" + _LAST_LINE if path.suffix.lower() in _MARKUP else b""
            sizes[path] = drafts.enter_context(replacing(path, force)).write_bytes(content + mark)
    return sizes


@contextmanager
def replacing(path: Path, force: bool) -> Iterator[Path]:
    """A draft to write, which takes the file's place whole unless the block fails."""
    check_output(path, force)
    real = path.resolve()
    partial = real.with_name(f"resultsdb-{uuid.uuid4().hex}.partial")
    with _writing(path), ExitStack() as tidying:
        tidying.callback(partial.unlink, missing_ok=True)
        descriptor = _nameless_file(real.parent)
        if descriptor is None:
            draft = partial
            draft.touch()  # fails early if the folder cannot be written
        else:
            tidying.callback(os.close, descriptor)
            draft = Path(f"/proc/self/fd/{descriptor}")
        yield draft
        with draft.open("rb+") as data:
            os.fsync(data.fileno())
        if descriptor is not None:
            os.link(draft, partial, src_dir_fd=descriptor)  # without one, Python links the link
        if real.is_file():
            shutil.copymode(real, partial)
        os.replace(partial, real)


def _nameless_file(folder: Path) -> int | None:
    """One that a killed process cannot leave behind, where the system has such files."""
    if not (hasattr(os, "O_TMPFILE") and os.path.isdir("/proc/self/fd")):
        return None
    try:
        return os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666)
    except OSError:
        return None


def _is_ours(path: Path) -> bool:
    """By a mark in its proper place, since a user's page or paper may embed one of our figures."""
    suffix, size = path.suffix.lower(), path.stat().st_size
    if suffix in _MARKUP:
        return _read(path, size - _BYTES_TO_LOOK_AT).rstrip().endswith(_LAST_LINE.rstrip())
    if suffix == ".pdf":
        content = path.read_bytes()
        info = re.search(rb"/Info (\d+) 0 R", content[-_BYTES_TO_LOOK_AT:])
        return bool(info and b"\n%b 0 obj\n<< /Creator (resultsdb)" % info[1] in content)
    if suffix == ".parquet":  # its last part starts with the columns, and ends with its own length
        length = int.from_bytes(_read(path, size - 8)[:4], "little")
        return b"resultsdb_record" in _read(path, size - 8 - length)
    try:
        with gzip.open(path) if suffix == ".gz" else path.open("rb") as file:
            return bool(re.match(_STARTS[suffix], file.read(_BYTES_TO_LOOK_AT), re.DOTALL))
    except (gzip.BadGzipFile, EOFError, zlib.error):
        return False


def _read(path: Path, start: int) -> bytes:
    with path.open("rb") as file:
        file.seek(max(start, 0))
        return file.read(_BYTES_TO_LOOK_AT)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ResultsError(f"Cannot write {path}: {error.strerror}.") from None
