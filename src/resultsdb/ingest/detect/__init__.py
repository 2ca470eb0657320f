"""From a table to its plan. Every step is a pure function from one plan to the next.

To add a tool, write a function like those in `tools/` and list it there. It states only what is
particular to the tool: the later steps find the rest, as they do for any table.
"""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from resultsdb.errors import ResultsError
from resultsdb.ingest.cells.numerals import is_number
from resultsdb.ingest.cells.table import Table
from resultsdb.ingest.check import check
from resultsdb.ingest.detect import keys, predictions, provenance, rows, scores
from resultsdb.ingest.detect.tools import TOOLS, answers
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.plan import ReadingPlan
from resultsdb.ingest.vocabulary import is_usual_header

Detector = Callable[[ReadingPlan], ReadingPlan | None]
"""Returns None for a table that is not its kind."""

_LAYOUTS: tuple[Detector, ...] = (
    scores.pivoted,
    predictions.detect,
    scores.measure_and_value,
    scores.packed,
    scores.wide,
    scores.measure_columns,
)


def plan_table(
    table: Table, options: ReadOptions, path: Path | None, from_path: Mapping[str, str]
) -> ReadingPlan:
    _refuse_malformed(table, options)
    plan = keys.stated(table, options, path, from_path)
    plan = provenance.numbered_commits(rows.chosen(rows.without_units(plan)))
    if not plan.reads_nothing:
        plan = rows.with_steps(rows.without_totals(rows.finished(rows.with_set_flag(plan))))
        plan = _first((answers.marks_across,) if options.layout else TOOLS, plan)
    if not plan.reads_nothing:
        plan = _first((scores.wide, scores.measure_columns) if options.layout else _LAYOUTS, plan)
    for step in _LAST_STEPS:
        if not plan.reads_nothing:
            plan = step(plan)
    if not plan.reads_nothing:
        check(plan)
    return plan


_LAST_STEPS = (
    keys.complete,
    scores.wanted,
    rows.without_summaries,
    rows.filled_down,
    predictions.complete,
    provenance.usual,
    rows.with_exceptions,
)


def _first(detectors: Iterable[Detector], plan: ReadingPlan) -> ReadingPlan:
    return next(filter(None, (detect(plan) for detect in detectors)), plan)


def _refuse_malformed(table: Table, options: ReadOptions) -> None:
    if not table.size:
        raise ResultsError(f"{table.name} has no rows below its header.")
    names = [column.name for column in table.columns]
    is_data = any(is_number(name) and not name.removesuffix(".0").isdigit() for name in names)
    first = table.columns[0]
    is_named = any(map(is_usual_header, names)) and names[0] not in first.sample
    if is_data and names[0] and not is_named and not options.layout:
        raise ResultsError(
            f"{table.name} starts with scores, not a header. Add a row that names the columns; if "
            "these numbers are their names, pass --layout."
        )
    if len(names) == 1 and not first.is_numeric and any(len(c.split()) > 2 for c in first.sample):
        raise ResultsError(
            f"{table.name} reads as the single column {names[0][:60]!r}. Separate its cells with "
            "commas, semicolons or tabs; spaces do only where no cell has one. "
            "LaTeX is not read."
        )
