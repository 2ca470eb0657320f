"""From files, folders and frames to one `Batch`."""

import errno
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from resultsdb.errors import ResultsError
from resultsdb.ingest.assemble import Origin
from resultsdb.ingest.batch import Batch, Source
from resultsdb.ingest.collect import Collection
from resultsdb.ingest.detect.choose import read_table
from resultsdb.ingest.files import files_in, open_file
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.path_pattern import PathPattern
from resultsdb.ingest.readers.choose import SUFFIXES, read_file
from resultsdb.ingest.scratch import Scratch
from resultsdb.ingest.table import Table
from resultsdb.names import listed
from resultsdb.progress import Progress, silent

if TYPE_CHECKING:
    import pandas

    Input = str | os.PathLike[str] | pandas.DataFrame


@dataclass
class _Item:
    path: Path | None = None
    frame: "pandas.DataFrame | None" = None
    """With neither, it is standard input."""
    notes: list[str] = field(default_factory=list)


def read(inputs: "Sequence[Input]", options: ReadOptions, progress: Progress = silent) -> Batch:
    """Read everything or raise `ResultsError`. `-` is standard input."""
    pattern = PathPattern(options.path_pattern) if options.path_pattern else None
    try:
        items = list(_expand(inputs, pattern))
        if not items:
            raise ResultsError("Nothing to read. Name a file, a folder, or - for standard input.")
        if pattern and not any(item.path and pattern.matches(item.path) for item in items):
            raise ResultsError(
                f"--path-pattern {pattern.text!r} matches none of the files, such as "
                f"{items[0].path or 'this input'}. It must match the end of the path."
            )
        collection = Collection(options)
        with Scratch() as scratch:
            for done, item in enumerate(items):
                progress("Reading", done, len(items))
                _read_item(item, pattern, collection, scratch)
                scratch.drop_tables()
            progress("Reading", len(items), len(items))
            return collection.batch()
    except (duckdb.OutOfMemoryException, duckdb.IOException) as error:
        raise _out_of_room(str(error).partition("\n")[0]) from None
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise _out_of_room(error.strerror) from None
        name = error.filename or "the input"
        raise ResultsError(f"Cannot read {name}: {error.strerror or error}.") from None


def _out_of_room(cause: str | None) -> ResultsError:
    return ResultsError(
        f"Reading ran out of room ({cause}). Free some space in the temporary folder (TMPDIR), "
        "or split the file."
    )


def _expand(inputs: "Sequence[Input]", pattern: PathPattern | None) -> Iterator[_Item]:
    if inputs and all(map(_is_record, inputs)):
        import pandas

        inputs = [pandas.DataFrame(inputs)]
    for given in inputs:
        if not isinstance(given, str | os.PathLike):
            yield _Item(frame=given)
        elif given == "-":
            yield _Item()
        elif not os.path.exists(given):
            raise ResultsError(f"There is no file or folder {os.fspath(given)!r}. Check the path.")
        elif os.path.isdir(given):
            paths, others = files_in(Path(given), SUFFIXES, pattern)
            skipped = [f"not read in {given}: {listed(others)}"] if others else []
            yield _Item(paths[0], notes=skipped)
            yield from map(_Item, paths[1:])
        else:
            yield _Item(Path(given))


def _is_record(given: object) -> bool:
    """One row of a list of dictionaries, unlike the columns that `cross_validate` returns."""
    return isinstance(given, dict) and all(
        isinstance(value, str) or not hasattr(value, "__len__") for value in given.values()
    )


def _read_item(
    item: _Item, pattern: PathPattern | None, collection: Collection, scratch: Scratch
) -> None:
    options = collection.options
    tables: Callable[[], list[Table]]
    if item.frame is None:
        file = open_file(item.path, scratch)
        checksum, tables = file.checksum, partial(read_file, file, options, scratch)
    else:
        from resultsdb.ingest.readers.frame import frame_checksum, read_frame

        tables = partial(read_frame, item.frame)
        checksum = frame_checksum(tables()[0])
    from_path = pattern.names(item.path) if pattern and item.path else {}
    for number, table in enumerate(tables()):
        roles, reading = read_table(table, options, item.path, from_path)
        notes = (*roles.notes(), *(item.notes if number == 0 else ()))
        reopen = partial(_nth, tables, number)
        origin = Origin(len(collection.sources), reopen, roles.table.kept, roles.spare_headers())
        source = Source(table.name, checksum, table.size, reading.layout, notes)
        collection.add(source, origin, reading, roles)


def _nth(tables: Callable[[], list[Table]], number: int) -> Table:
    return tables()[number]
