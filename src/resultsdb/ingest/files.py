"""From what the user named to files that can be read, and read again to explain an error."""

import gzip
import hashlib
import os
import shutil
import sys
import zlib
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from resultsdb.errors import ResultsError
from resultsdb.ingest import limits
from resultsdb.ingest.path_pattern import PathPattern
from resultsdb.ingest.scratch import Scratch
from resultsdb.meanwhile import meanwhile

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


def files_in(
    folder: Path,
    suffixes: Collection[str],
    pattern: PathPattern | None,
    is_log: Callable[[Path], object],
) -> tuple[list[Path], list[str]]:
    """The result files under a folder, and the names of the other visible files.

    A log is known by its content, as tools such as trec_eval leave its name to the user.
    """

    def refuse(error: OSError) -> None:
        raise ResultsError(f"Cannot read {error.filename}: {error.strerror}.")

    found: list[Path] = []
    others: list[str] = []
    seen: set[str] = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(filter(_is_visible, folders))
        for name in sorted(filter(_is_visible, names)):
            path = Path(parent, name)
            is_known = _unpacked_name(name).suffix.lower() in suffixes or is_log(path)
            if pattern and pattern.text.endswith(path.suffix or "/"):
                is_known = True
            is_readme = name.lower().startswith(("readme", "license", "changelog"))
            if is_known and not is_readme and (not pattern or pattern.matches(path)):
                found.append(path)
            else:
                others.append(str(path.relative_to(folder)))
    results = _without_companions(found)
    others += [str(path.relative_to(folder)) for path in sorted(set(found) - set(results))]
    if not (found := results):
        wanted = (
            f"matches {pattern.text!r}" if pattern else f"ends in {', '.join(sorted(suffixes))}"
        )
        raise ResultsError(f"No file in {folder} {wanted}.")
    return found, others


def _without_companions(paths: list[Path]) -> list[Path]:
    """Leave out what a tool writes beside its results, and what it works out from them."""
    of_amlb = {p.with_name("metadata.json") for p in paths if p.name == "predictions.csv"}
    # tsml-eval keeps a measure's scores in MEASURE/all_resamples/, and sums them up above that.
    of_measures = {path.parents[1] for path in paths if path.parent.name == "all_resamples"}
    evaluations = {folder.parent for folder in of_measures}
    predicted = {p.parts[-4] for p in paths if len(p.parts) > 3 and p.parts[-3] == "Predictions"}

    def is_companion(path: Path) -> bool:
        if path.parent.name == "all_resamples":
            return path.stem.rpartition("_")[0] in predicted
        is_summary = path.parent in evaluations and path.stem.endswith("_summary")
        return is_summary or path.parent in of_measures or path in of_amlb

    return [path for path in paths if not is_companion(path)]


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
