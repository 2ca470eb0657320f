"""The verb `export`."""

import os
import shutil
import sys
from pathlib import Path

import duckdb

from resultsdb.api.output_files import replacing
from resultsdb.api.target import Target
from resultsdb.errors import ResultsError
from resultsdb.ingest.scratch import Scratch
from resultsdb.manage.export import Export
from resultsdb.names import counted, listed
from resultsdb.ranking.cache.analyses import saved_analyses
from resultsdb.ranking.settings import Settings
from resultsdb.report.formats.escaping import printable
from resultsdb.rows import Rows
from resultsdb.spreadsheet import guard_formula

_FORMATS = {
    ".csv": "format csv, compression none",
    ".csv.gz": "format csv, compression gzip",
    ".parquet": "format parquet",
}
_NOUNS = {"score": "score", "prediction": "prediction", "class": "class prediction"}


def export(target: Target, file: str | os.PathLike[str], *, force: bool) -> Rows:
    """Write the study as one table that `ingest` reads back. `-` is CSV on standard output."""
    name = os.fspath(file)
    path = None if name == "-" else Path(name).expanduser()
    try:
        suffix = _suffix(name) if path else ".csv"
        with Scratch() as scratch:
            draft = scratch.enter_context(replacing(path, force)) if path else scratch.new_file()
            table = Export(scratch, str if suffix == ".parquet" else guard_formula)
            with target.open("read") as (store, study):
                table.take(store, study, target.progress)
                saved = [e.name for e in saved_analyses(store, study) if e.settings != Settings()]
            if not table.counts:
                raise ResultsError(f"Study {study.name} has no results, so nothing was written.")
            # DuckDB would otherwise write a draft of the draft.
            table.write(draft, f"{_FORMATS[suffix]}, use_tmp_file false")
            if path is None:
                _print(draft)
    except BrokenPipeError:
        raise  # the reader has seen enough, which the command line takes quietly
    except (OSError, duckdb.IOException) as error:
        raise ResultsError(f"Cannot write {name}: {getattr(error, 'strerror', error)}.") from None
    held = listed(counted(n, _NOUNS[kind]) for kind, n in table.counts.items() if kind in _NOUNS)
    notes = [f"Exported {held} of study {study.name}{f' to {name}' if path else ''}."]
    if saved:
        notes.append(f"An export holds no saved analyses, so it lacks {listed(saved)}.")
    return Rows(("record", "rows") if path else (), list(table.counts.items()), notes=notes)


def _suffix(name: str) -> str:
    for suffix in _FORMATS:
        if name.lower().endswith(suffix):
            return suffix
    raise ResultsError(
        f"Cannot tell the format of {name}. End it in .csv, .csv.gz or .parquet, or pass - for CSV "
        "on standard output."
    )


def _print(draft: Path) -> None:
    sys.stdout.flush()
    if hasattr(sys.stdout, "buffer") and not sys.stdout.isatty():
        with draft.open("rb") as data:
            shutil.copyfileobj(data, sys.stdout.buffer)
    else:  # a terminal or a notebook
        with draft.open(encoding="utf-8", newline="") as text:
            sys.stdout.writelines(map(printable if sys.stdout.isatty() else str, text))
    sys.stdout.flush()
