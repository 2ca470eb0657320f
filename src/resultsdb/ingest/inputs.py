"""What the user named, as tables. Each is read once, however many readings of it are tried."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

import pandas as pd

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import listed
from resultsdb.ingest import tools
from resultsdb.ingest.infer.plan import ROLE_OPTIONS
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.read.containers import read_file
from resultsdb.ingest.read.files import SUFFIXES, may_hold_results, open_file, visible_files
from resultsdb.ingest.read.frames import frame_checksum, read_frame
from resultsdb.ingest.read.patterns import PathPattern
from resultsdb.ingest.read.scratch import Scratch
from resultsdb.ingest.read.table import Table
from resultsdb.ingest.tools.logs import LogFormat, by_tool, format_of

Input = str | os.PathLike[str] | pd.DataFrame


@dataclass(eq=False)
class Item:
    path: Path | None = None
    frame: int | None = None
    """Its position among the inputs. With neither, it is standard input."""
    logs: tuple[LogFormat, list[Path]] | None = None
    """All the logs of one tool, of which `path` is the first."""
    notes: list[str] = field(default_factory=list)


class Inputs:
    def __init__(self, given: Sequence[Input], scratch: Scratch) -> None:
        self.given = [pd.DataFrame(given)] if given and all(map(_is_record, given)) else given
        self.paths: list[Path] = []
        """Of the files that the last reading was given."""
        self._scratch = scratch
        self._open = cache(partial(open_file, scratch=scratch))  # a pipe can be read only once
        self._format_of = cache(partial(format_of, formats=tools.LOG_FORMATS))
        self._tables: dict[object, tuple[list[Table], Callable[[], str]]] = {}

    def items(self, options: ReadOptions, pattern: PathPattern | None) -> list[Item]:
        format_of = (lambda _: None) if _names_columns(options) else self._format_of
        items = list(self._expanded(pattern, format_of))
        self.paths = [item.path for item in items if item.path]
        if not items:
            raise ResultsError("Nothing to read. Name a file, a folder, or - for standard input.")
        if pattern and not any(map(pattern.matches, self.paths)):
            raise ResultsError(
                f"--path-pattern {pattern.text!r} matches none of the files, such as "
                f"{items[0].path or 'this input'}. It must match the end of the path."
            )
        logs, taken = by_tool(self.paths, format_of)
        joined = [Item(paths[0], logs=(tool, paths)) for tool, paths in logs.items()]
        if joined:
            joined[0].notes = [note for item in items if item.path in taken for note in item.notes]
        return joined + [item for item in items if item.path not in taken]

    def tables(self, item: Item, options: ReadOptions) -> tuple[list[Table], Callable[[], str]]:
        """With what gives the checksum of their file."""
        key = item.path or item.frame, options.sheet
        if key not in self._tables:
            tables, checksum = self._read(item, options)
            for table in tables:
                if not table.size:
                    raise ResultsError(f"{table.name} has no rows below its header.")
            self._tables[key] = [table.described() for table in tables], checksum
        return self._tables[key]

    def forget_large(self) -> None:
        """Free the tables that DuckDB holds. They are read again if they are needed again."""
        for key, (tables, _) in list(self._tables.items()):
            if tables[0].held:
                del self._tables[key]
        self._scratch.close_engine()

    def _read(self, item: Item, options: ReadOptions) -> tuple[list[Table], Callable[[], str]]:
        if item.frame is not None:
            table = read_frame(self.given[item.frame])
            return [table], cache(partial(frame_checksum, table))
        file = self._open(item.path)
        if not _names_columns(options) and (tool := self._format_of(file.content)):
            raise ResultsError(
                f"{file.name} holds the output of {tool.name}, which is read with the help of "
                "its file's name and folder. Save it as a plain file, and name that."
            )
        return read_file(file, options.sheet, self._scratch, tools.TEXT_FORMATS), file.checksum

    def _expanded(
        self, pattern: PathPattern | None, format_of: Callable[[Path], LogFormat | None]
    ) -> Iterator[Item]:
        for position, given in enumerate(self.given):
            if not isinstance(given, str | os.PathLike):
                yield Item(frame=position)
            elif given == "-":
                yield Item()
            elif not os.path.exists(given):
                raise ResultsError(
                    f"There is no file or folder {os.fspath(given)!r}. Check the path."
                )
            elif os.path.isdir(given):
                yield from _items_in(Path(given), pattern, format_of)
            else:
                yield Item(Path(given))


def _items_in(
    folder: Path, pattern: PathPattern | None, format_of: Callable[[Path], LogFormat | None]
) -> list[Item]:
    every = list(visible_files(folder))
    paths = [path for path in every if may_hold_results(path, pattern, format_of)]
    by_products = tools.by_products(paths)
    items = [Item(path) for path in paths if path not in by_products]
    if not items:
        wanted = (
            f"matches {pattern.text!r}" if pattern else f"ends in {', '.join(sorted(SUFFIXES))}"
        )
        raise ResultsError(f"No file in {folder} {wanted}.")
    if len(items) < len(every):
        _, taken = by_tool(every, format_of)  # a log's reader opens the files that belong beside it
        read = {item.path for item in items} | taken
        if others := [str(path.relative_to(folder)) for path in every if path not in read]:
            items[0].notes.append(f"not read in {folder}: {listed(others)}")
    return items


def _names_columns(options: ReadOptions) -> bool:
    """Whoever names a column means even a log to be read as a plain table."""
    return bool(options.layout or any(getattr(options, name) for name in ROLE_OPTIONS.values()))


def _is_record(given: object) -> bool:
    """One row of a list of dictionaries, unlike the columns that `cross_validate` returns."""
    return isinstance(given, dict) and all(
        isinstance(value, str) or not hasattr(value, "__len__") for value in given.values()
    )
