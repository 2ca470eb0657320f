"""From what the user named to files that can be read."""

import gzip
import hashlib
import os
import shutil
import sys
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from resultsdb.errors import ResultsError
from resultsdb.experiment.measures import word_set
from resultsdb.ingest import limits
from resultsdb.ingest.read.patterns import PathPattern
from resultsdb.ingest.read.scratch import Scratch
from resultsdb.runtime.background import meanwhile

SUFFIXES = word_set(".csv .tsv .parquet .pq .json .jsonl .ndjson .xlsx .xlsm .xls .ods .arff .md")
"""Of the files that are read from a folder."""
_GZIP = b"\x1f\x8b"
_BLOCK = 1 << 20


@dataclass(frozen=True)
class File:
    name: str
    """As the user would write it."""
    content: Path
    """A regular file with the unpacked bytes."""
    checksum: Callable[[], str]
    given_bytes: int
    """Its size as it came, by which what it may unpack to is limited."""

    def head(self, size: int) -> bytes:
        with self.content.open("rb") as stream:
            return stream.read(size)


def stem(path: Path) -> str:
    return _unpacked_name(path.name).stem


def visible_files(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise ResultsError(f"Cannot read {error.filename}: {error.strerror}.")

    seen: set[str] = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        real = os.path.realpath(parent)
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(filter(_is_visible, folders))
        yield from (Path(parent, name) for name in sorted(filter(_is_visible, names)))


def may_hold_results(
    path: Path, pattern: PathPattern | None, is_log: Callable[[Path], object]
) -> bool:
    """A log is known by its content, as tools such as trec_eval leave its name to the user."""
    if path.name.lower().startswith(("readme", "license", "changelog")):
        return False
    if pattern and not pattern.matches(path):
        return False
    is_asked_for = pattern and pattern.text.endswith(path.suffix or "/")
    return bool(
        _unpacked_name(path.name).suffix.lower() in SUFFIXES or is_asked_for or is_log(path)
    )


def open_file(path: Path | None, scratch: Scratch) -> File:
    """`None` is standard input."""
    name = str(path or "standard input").encode(errors="replace").decode()
    if path is None or not path.is_file():
        content = scratch.new_file()  # a pipe can be read only once
        with content.open("wb") as copy:
            source = scratch.enter_context(path.open("rb")) if path else sys.stdin.buffer
            shutil.copyfileobj(source, copy)
    else:
        content = path
    with content.open("rb") as stream:
        is_packed = stream.read(len(_GZIP)) == _GZIP
    size = content.stat().st_size
    checksum = meanwhile(partial(_checksum, content), size > _BLOCK)
    unpacked = _unpack(name, content, scratch) if is_packed else content
    return File(name, unpacked, checksum, size)


def _checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _unpack(name: str, packed: Path, scratch: Scratch) -> Path:
    most = limits.unpacked(packed.stat().st_size)
    unpacked = scratch.new_file()
    try:
        with gzip.open(packed) as source, unpacked.open("wb") as copy:
            while block := source.read(_BLOCK):
                copy.write(block)
                if copy.tell() > most:
                    raise ResultsError(
                        f"{name} unpacks to more than {most // 2**20:,} MB, the limit for a file "
                        "of its size. If it does hold results, unpack it first."
                    )
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ResultsError(f"{name} is a damaged gzip file ({error}). Copy it again.") from None
    return unpacked


def _unpacked_name(name: str) -> Path:
    return Path(name[:-3] if name.lower().endswith(".gz") else name)


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "~$", "__MACOSX"))  # ~$ is the lock file of an open workbook
