"""Writing what a verb made: each file whole or not at all, and never over a database."""

import os
import shutil
import uuid
from collections.abc import Mapping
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
    drafts = {path: path.with_name(f".resultsdb-{uuid.uuid4().hex}") for path in contents}
    try:
        for path, draft in drafts.items():
            draft.write_bytes(contents[path])
            if path.exists():
                shutil.copymode(path, draft)
        for path, draft in drafts.items():
            os.replace(draft, path)
    except OSError as error:
        raise _cannot_write(path, error) from None
    finally:
        for draft in filter(os.path.exists, drafts.values()):
            draft.unlink()


def _cannot_write(path: Path, error: OSError) -> ResultsError:
    return ResultsError(f"Cannot write {path}: {error.strerror}. Pass another --output.")
