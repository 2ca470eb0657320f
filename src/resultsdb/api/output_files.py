"""Writing what a verb made: each file whole or not at all, and never over a user's work."""

import gzip
import io
import os
import shutil
import uuid
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from resultsdb.errors import ResultsError
from resultsdb.ingest.export_format import CHECKSUM

_DUCKDB_MARK = slice(8, 12), b"DUCK"
_SEAL = b"Written by resultsdb, which replaces this file only while it is unedited. Checksum %08x"
_TAIL_BYTES = 64
_CHUNK_BYTES = 1 << 20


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
        with path.open("rb") as file:
            if file.read(place.stop)[place] == mark:
                raise ResultsError(
                    f"{path} is a database, and was left as it is. Name another file."
                )
            if not (force or _is_as_written(file, path.suffix.lower())):
                raise ResultsError(
                    f"{path} was edited, or was not written by resultsdb, so nothing was replaced. "
                    "Move it or name another, or pass --force to replace it."
                )


def write_files(contents: Mapping[Path, bytes], force: bool) -> dict[Path, int]:
    """No file is replaced until all have been written. Returns their sizes."""
    with ExitStack() as drafts:
        for path, content in contents.items():
            drafts.enter_context(replacing(path, force)).write_bytes(content)
    return {path: path.stat().st_size for path in contents}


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
            _add_seal(data, path.suffix.lower())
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


def _add_seal(file: BinaryIO, suffix: str) -> None:
    """A checksum of all the rest, as near to the end as the format allows."""
    end = _end_of_seal(file, suffix)
    seal = _seal(file, suffix, _checksum(file, end, end))
    file.seek(end)
    ending = file.read()
    file.seek(end)
    file.write(seal + ending)
    file.flush()


def _is_as_written(file: BinaryIO, suffix: str) -> bool:
    end = _end_of_seal(file, suffix)
    start = end - len(_seal(file, suffix, 0))
    if start < 0:
        return False
    seal = _seal(file, suffix, _checksum(file, start, end))
    file.seek(start)
    return file.read(len(seal)) == seal


def _end_of_seal(file: BinaryIO, suffix: str) -> int:
    """Some formats have a part that must stay last."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - _TAIL_BYTES, 0))
    tail = file.read()
    match suffix:
        case ".png":
            return size - 12  # the chunk IEND
        case ".pdf":
            return size - len(tail) + tail.rfind(b"startxref")
        case ".parquet":  # the footer, which ends with its own length and PAR1
            return size - 8 - int.from_bytes(tail[-8:-4], "little")
    return size


def _seal(file: BinaryIO, suffix: str, checksum: int) -> bytes:
    """In a form that the format's readers pass over."""
    text = _SEAL % checksum
    match suffix:
        case ".csv":
            file.seek(0)
            commas = "," * file.readline().count(b",")
            return f"{CHECKSUM}{commas}{checksum:08x}\n".encode()
        case ".gz":  # the name of a further member, which is empty
            member = io.BytesIO()
            gzip.GzipFile(text.decode(), "wb", fileobj=member, mtime=0).close()
            return member.getvalue()
        case ".png":
            chunk = b"tEXtComment\0" + text
            return (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4)
        case ".html" | ".htm" | ".svg":
            return b"\n<!-- %b -->\n" % text
    return b"%% %b\n" % text


def _checksum(file: BinaryIO, start: int, end: int) -> int:
    """Of what is not between the two."""
    file.seek(0)
    checksum = 0
    while file.tell() < start:
        checksum = zlib.crc32(file.read(min(_CHUNK_BYTES, start - file.tell())), checksum)
    file.seek(end)
    return zlib.crc32(file.read(), checksum)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ResultsError(f"Cannot write {path}: {error.strerror}.") from None
