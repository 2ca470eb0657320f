"""From files, folders and frames to one `Batch`."""

import errno
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from resultsdb.errors import ResultsError
from resultsdb.experiment.names import listed
from resultsdb.ingest import explain
from resultsdb.ingest.advice import Call, advised
from resultsdb.ingest.apply import apply
from resultsdb.ingest.batch import Batch, Source
from resultsdb.ingest.cells.table import Table
from resultsdb.ingest.detect import plan_table
from resultsdb.ingest.detect.exported import LAYOUT as EXPORT
from resultsdb.ingest.detect.exported import is_export, read_exported
from resultsdb.ingest.detect.keys import ignored
from resultsdb.ingest.detect.tools.logs import plan_logs
from resultsdb.ingest.files import PathPattern, files_in, open_file
from resultsdb.ingest.gather.assemble import Origin
from resultsdb.ingest.gather.collect import Collection
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.plan import ROLE_OPTIONS, Doubt, ReadingPlan
from resultsdb.ingest.readers.choose import SUFFIXES, read_file
from resultsdb.ingest.readers.logs import LogTable, Tool, by_tool, read_logs, tool_of
from resultsdb.ingest.readers.scratch import Scratch
from resultsdb.options.parameters import flag
from resultsdb.runtime.progress import Progress, silent

if TYPE_CHECKING:
    import pandas

    Input = str | os.PathLike[str] | pandas.DataFrame

_CELLS_A_FILE = 2_000  # opening a file costs about as much as reading this many


@dataclass
class _Item:
    path: Path | None = None
    frame: "pandas.DataFrame | None" = None
    """With neither, it is standard input."""
    logs: tuple[Tool, list[Path]] | None = None
    """All the logs of one tool, of which `path` is the first."""
    notes: list[str] = field(default_factory=list)


def read(
    inputs: "Sequence[Input]",
    options: ReadOptions,
    progress: Progress = silent,
    command: Sequence[str] = ("ingest",),
    in_full: bool = False,
) -> Batch:
    """Read everything or raise `ResultsError`. `-` is standard input.

    `command` is the verb, and any options other than those of reading, for a refusal's advice.
    Without one, the advice gives keywords for Python. `in_full` fills each `Source.plan`.
    """
    if inputs and all(map(_is_record, inputs)):
        import pandas

        inputs = [pandas.DataFrame(inputs)]
    try:
        with Scratch() as scratch:
            reader = _Reader(inputs, scratch, in_full)
            try:
                return reader.read(options, progress)
            except Doubt as raised:
                doubt = raised.with_traceback(None)  # which frees what was read
            paths = [item.path for item in reader.items if item.path]
            raise advised(doubt, options, Call(command, inputs, paths, reader.cells, reader.read))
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


def _expand(
    inputs: "Sequence[Input]", pattern: PathPattern | None, is_log: Callable[[Path], Tool | None]
) -> Iterator[_Item]:
    for given in inputs:
        if not isinstance(given, str | os.PathLike):
            yield _Item(frame=given)
        elif given == "-":
            yield _Item()
        elif not os.path.exists(given):
            raise ResultsError(f"There is no file or folder {os.fspath(given)!r}. Check the path.")
        elif os.path.isdir(given):
            paths, others = files_in(Path(given), SUFFIXES, pattern, is_log)
            if others:  # a log's reader opens the files that belong beside it
                _, taken = by_tool([*paths, *(Path(given, name) for name in others)], is_log)
                others = [name for name in others if Path(given, name) not in taken]
            skipped = [f"not read in {given}: {listed(others)}"] if others else []
            yield _Item(paths[0], notes=skipped)
            yield from map(_Item, paths[1:])
        else:
            yield _Item(Path(given))


def _is_table(options: ReadOptions) -> bool:
    """Whoever names a column means even a log to be read as a plain table."""
    return bool(options.layout or any(getattr(options, each) for each in ROLE_OPTIONS.values()))


def _is_record(given: object) -> bool:
    """One row of a list of dictionaries, unlike the columns that `cross_validate` returns."""
    return isinstance(given, dict) and all(
        isinstance(value, str) or not hasattr(value, "__len__") for value in given.values()
    )


class _Reader:
    """The inputs of one call, which can be read again with other options."""

    def __init__(self, inputs: "Sequence[Input]", scratch: Scratch, in_full: bool) -> None:
        self.inputs, self.scratch, self.in_full = inputs, scratch, in_full
        self.items: list[_Item] = []
        self.cells = 0
        """How many the last reading went through."""
        self._open = cache(partial(open_file, scratch=scratch))  # a pipe can be read only once
        self._tool_of = cache(tool_of)

    def read(self, options: ReadOptions, progress: Progress = silent) -> Batch:
        pattern = PathPattern(options.path_pattern) if options.path_pattern else None
        is_table = _is_table(options)
        log_of = (lambda _: None) if is_table else self._tool_of
        items = self.items = list(_expand(self.inputs, pattern, log_of))
        if not items:
            raise ResultsError("Nothing to read. Name a file, a folder, or - for standard input.")
        if pattern and not any(item.path and pattern.matches(item.path) for item in items):
            raise ResultsError(
                f"--path-pattern {pattern.text!r} matches none of the files, such as "
                f"{items[0].path or 'this input'}. It must match the end of the path."
            )
        collection, self.cells = Collection(options), 0
        unmatched = list(options.ignore_column)
        items = items if is_table else self._with_logs_joined(items)
        for done, item in enumerate(items):
            progress("Reading", done, len(items))
            self.scratch.drop_tables()
            checksum, tables = self._tables(item, options)
            from_path = pattern.names(item.path) if pattern and item.path else {}
            plan_of = partial(_plan, options=options, path=item.path, from_path=from_path)
            for number, table in enumerate(tables()):
                self.cells += table.size * len(table.columns) + _CELLS_A_FILE
                unmatched = [each for each in unmatched if not ignored(table, [each])]
                plan = plan_of(table)
                reading = read_exported(table, options) if is_export(table) else apply(plan)
                notes = (*explain.notes(plan), *(item.notes if number == 0 else ()))
                source = Source(table.name, checksum(), table.size, plan.layout, notes)
                source = replace(source, plan=explain.lines(plan) if self.in_full else ())
                if isinstance(table, LogTable):
                    source = replace(source, is_log=True, runs=table.runs)
                replan = cache(partial(_plan_again, plan_of, tables, number))
                collection.add(source, Origin(len(collection.sources), replan), reading, plan)
                del table, plan  # their columns may be large
        self.scratch.drop_tables()
        progress("Reading", len(items), len(items))
        if unmatched:
            raise ResultsError(f"--ignore-column {unmatched[0]!r} matches no column.")
        return collection.batch()

    def _with_logs_joined(self, items: list[_Item]) -> list[_Item]:
        logs, taken = by_tool((item.path for item in items if item.path), self._tool_of)
        joined = [_Item(paths[0], logs=(tool, paths)) for tool, paths in logs.items()]
        if joined:
            joined[0].notes = [note for item in items if item.path in taken for note in item.notes]
        return joined + [item for item in items if item.path not in taken]

    def _tables(
        self, item: _Item, options: ReadOptions
    ) -> tuple[Callable[[], str], Callable[[], list[Table]]]:
        """What gives the checksum, and what reads the tables."""
        if item.logs:
            table = read_logs(*item.logs, options)
            return lambda: table.checksum, lambda: [table]
        if item.frame is None:
            file = self._open(item.path)
            if not _is_table(options) and (tool := self._tool_of(file.content)):
                raise ResultsError(
                    f"{file.name} holds the output of {tool.name}, which is read with the help of "
                    "its file's name and folder. Save it as a plain file, and name that."
                )
            return file.checksum, partial(read_file, file, options, self.scratch)
        from resultsdb.ingest.readers.frame import frame_checksum, read_frame

        return partial(frame_checksum, read_frame(item.frame)[0]), partial(read_frame, item.frame)


def _plan(
    table: Table, options: ReadOptions, path: Path | None, from_path: dict[str, str]
) -> ReadingPlan:
    if isinstance(table, LogTable):
        return plan_logs(table, options)
    if not is_export(table):
        return plan_table(table, options, path, from_path)
    plan = ReadingPlan(table, options, path, EXPORT)
    used = {"measure", "decimal", "trust_scales", "higher_is_better", "lower_is_better", "info"}
    used |= {"count_from", "cases_are", "folds", "test_train_ratio"}
    if flags := [flag(option) for option in options.stated() if option not in used]:
        plan = plan.noting(f"an export names everything itself, so it ignores {listed(flags)}")
    return plan


def _plan_again(
    plan_of: Callable[[Table], ReadingPlan], tables: Callable[[], list[Table]], number: int
) -> ReadingPlan:
    return plan_of(tables()[number])
