"""Writing what a verb made: each file whole or not at all, and never over a database."""

import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from resultsdb.errors import ResultsError

_DUCKDB_MARK = slice(8, 12), b"DUCK"


def check_output(path: Path) -> None:
    """Before the work is done, so that a slip costs no waiting."""
    if not path.parent.is_dir():
        raise ResultsError(f"There is no folder {path.parent}. Make it, or pass another --output.")
    if path.is_dir():
        raise ResultsError(f"{path} is a folder. Pass --output the name of a file.")
    place, mark = _DUCKDB_MARK
    if beginning(path, place.stop)[place] == mark:
        raise ResultsError(f"{path} is a database, and was left as it is. Pass another --output.")


def beginning(path: Path, size: int) -> bytes:
    """Empty if there is no such file."""
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise _cannot_write(path, error) from None


def write_files(contents: Mapping[Path, bytes]) -> None:
    """No file is replaced until all have been written."""
    try:
        with ExitStack() as drafts:
            for path, content in contents.items():
                drafts.enter_context(replacing(path)).write_bytes(content)
    except OSError as error:
        raise _cannot_write(Path(error.filename2 or path), error) from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the file's place whole unless the block fails."""
    draft = path.with_name(f".resultsdb-{uuid.uuid4().hex}")
    draft.touch()  # fails early if the folder cannot be written
    try:
        yield draft
        with draft.open("rb+") as data:
            os.fsync(data.fileno())
        if path.is_file():
            shutil.copymode(path, draft)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _cannot_write(path: Path, error: OSError) -> ResultsError:
    return ResultsError(f"Cannot write {path}: {error.strerror}. Pass another --output.")
