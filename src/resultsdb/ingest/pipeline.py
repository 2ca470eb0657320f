"""From files, folders and frames to one `Batch`: read, infer, tidy, and gather."""

import errno
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import duckdb

from resultsdb.errors import ResultsError
from resultsdb.ingest import tools
from resultsdb.ingest.advice import Trial, advised
from resultsdb.ingest.batch import Batch, Source
from resultsdb.ingest.definitions import Defined, agreed
from resultsdb.ingest.doubt import Doubt
from resultsdb.ingest.infer import explain, keys, steps
from resultsdb.ingest.infer.likeness import plan_regret
from resultsdb.ingest.infer.plan import Plan
from resultsdb.ingest.inputs import Input, Inputs, Item
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.read.patterns import PathPattern
from resultsdb.ingest.read.scratch import Scratch
from resultsdb.ingest.read.table import joined
from resultsdb.ingest.tidy.checks import checked
from resultsdb.ingest.tidy.gather import Call, completed, gathered
from resultsdb.ingest.tidy.melt import Melted
from resultsdb.ingest.tidy.tables import Tidy, tidied
from resultsdb.ingest.tools.answers import marks_across
from resultsdb.ingest.tools.exports import is_export, read_export
from resultsdb.ingest.tools.logs import Logs, read_logs
from resultsdb.runtime.progress import Progress, silent

_CELLS_A_COLUMN = 200  # planning a column costs about as much as tidying this many


def read(
    inputs: Sequence[Input],
    options: ReadOptions,
    progress: Progress = silent,
    command: Sequence[str] = ("ingest",),
    in_full: bool = False,
) -> Batch:
    """Read everything or raise `ResultsError`. `-` is standard input.

    `command` is the verb, and any options other than those of reading, for a refusal's advice.
    Without one, the advice gives keywords for Python. `in_full` fills each `Source.plan`.
    """
    try:
        with Scratch() as scratch:
            reader = _Reader(Inputs(inputs, scratch), in_full)
            try:
                return reader.read(options, progress)
            except Doubt as raised:
                doubt = raised.with_traceback(None)  # which frees what was made
            raise advised(doubt, options, reader, command)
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


@dataclass
class _Planned:
    """One table, with its plan and its entry for the ingest log so far."""

    plan: Plan
    source: Source


@dataclass
class _Reader:
    inputs: Inputs
    in_full: bool
    cells: int = 0

    def read(self, options: ReadOptions, progress: Progress) -> Batch:
        call = self._call(options, progress)
        batch, results = gathered(call)
        are_exports = call.are_exports
        if "score" not in results:  # then no doubt is left, and the cells make room for the batch
            del call
            self.inputs.forget_large()
        return completed(batch, results, options, are_exports)

    def tried(self, options: ReadOptions) -> Trial:
        call = self._call(options, silent)
        batch, plan = completed(*gathered(call), options, call.are_exports), call.plans[0]
        return Trial(batch, plan_regret(plan), {use.role for use in plan.uses.values()})

    def _call(self, options: ReadOptions, progress: Progress) -> Call:
        call, self.cells = Call(options), 0
        for _, alike in groupby(self._planned(options, progress), _likeness):
            files = list(alike)
            tidy = _tidy(files)
            call.add(tidy, self._sources(tidy.plan, files))
        for pattern in options.ignore_column:
            if not any(keys.ignored(tidy.plan.table, [pattern]) for tidy in call.tables):
                raise ResultsError(f"--ignore-column {pattern!r} matches no column.")
        agreed(Defined(s.name, *item) for s in call.sources for item in s.definitions.items())
        return call

    def _planned(self, options: ReadOptions, progress: Progress) -> Iterator[_Planned]:
        pattern = PathPattern(options.path_pattern) if options.path_pattern else None
        items = self.inputs.items(options, pattern)
        recognisers = [marks_across] if options.layout else tools.TABLES
        for done, item in enumerate(items):
            progress("Reading", done, len(items))
            if item.logs:
                yield self._of_logs(item, read_logs(*item.logs, options))
                continue
            from_path = pattern.names(item.path) if pattern and item.path else {}
            tables, checksum_of = self.inputs.tables(item, options)
            for table in tables:
                self.cells += (table.size + _CELLS_A_COLUMN) * len(table.headers)
                plan = Plan(table, options, item.path)
                if not is_export(table):
                    plan = steps.planned(steps.chosen_rows(plan), from_path, recognisers)
                notes = tuple(item.notes) if table is tables[0] else ()
                yield _Planned(plan, Source(table.name, checksum_of(), table.size, "", notes))
        progress("Reading", len(items), len(items))

    def _of_logs(self, item: Item, logs: Logs) -> _Planned:
        table = logs.plan.table
        self.cells += table.size * len(table.headers)
        source = Source(table.name, logs.checksum, table.size, "", tuple(item.notes))
        return _Planned(logs.plan, replace(source, is_log=True, runs=logs.runs))

    def _sources(self, plan: Plan, files: list[_Planned]) -> list[Source]:
        """`plan` is that of the files together, which grew from the first one's."""
        roles, sources = explain.roles(plan), []
        for file in files:
            its_plan = plan if file is files[0] else file.plan
            notes = (*roles, *explain.notes(its_plan), *file.source.notes)
            lines = explain.lines(plan.having(names=its_plan.names)) if self.in_full else ()
            source = replace(file.source, layout=plan.layout, notes=notes, plan=lines)
            sources.append(replace(source, definitions=file.plan.definitions))
        return sources


def _likeness(file: _Planned) -> object:
    """Equal for small files that are read in the same way, which are tidied as one table."""
    plan, table = file.plan, file.plan.table
    values = plan.of("score", "predicted", "actual", "probability")
    # A file's own numbers tell its decimal mark, and its own sizes their ratio.
    has_commas = any("," in "".join(column.sample) for column in values)
    if not (table.is_plain and values) or has_commas or plan.sizes:
        return object()
    uses = [(column.position, use) for column, use in plan.uses.items()]
    facts = plan.layout, plan.design, plan.task, plan.is_own_dataset, plan.gaps_are_absent
    return (
        table.headers,
        table.unit,
        table.guarded,
        uses,
        list(plan.names),
        plan.names.get("measure"),
        facts,
    )


def _tidy(files: list[_Planned]) -> Tidy:
    plan = files[0].plan
    if is_export(plan.table):
        return read_export(plan)
    if plan.reads_nothing or files[0].source.is_log:
        return tidied(Melted(plan))
    if len(files) > 1:
        table = joined([file.plan.table for file in files])
        unwanted = tuple(dict.fromkeys(name for file in files for name in file.plan.unwanted))
        names = [file.plan.names for file in files]
        plan = plan.having(table=table, names_by_file=names, unwanted=unwanted)
    return tidied(checked(Melted(plan)))
