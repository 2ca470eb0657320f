"""tsml and aeon: tables of results, and prediction files with three lines about the run."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, dropwhile, islice, takewhile
from pathlib import Path

from resultsdb.errors import ResultsError
from resultsdb.ingest.infer.layouts import columns_are
from resultsdb.ingest.infer.plan import Plan
from resultsdb.ingest.infer.predictions import of_instances
from resultsdb.ingest.read.files import stem
from resultsdb.ingest.read.grid import CellGrid
from resultsdb.ingest.read.numerals import is_number
from resultsdb.ingest.read.table import Table
from resultsdb.ingest.read.text import lines_of

# The corner cell says what the columns are.
_TSML_CORNERS = {"resamples:": "case", "folds:": "case", "estimators:": "learner"}


_FIRST_LINE = re.compile(
    r"(?P<dataset>[^,;\t\r\n]+)(?P<gap>[,;\t])(?P<learner>[^,;\t\r\n]+)(?P=gap) *"
    r"(?P<part>test|train)(?P=gap) *(?P<repeat>\d+|none)(?P=gap) *"
    r"(?:\w*seconds|n/a|minutes|hours)\b(?P<comment>[^\r\n]*)",
    re.I,
)
_PREAMBLE = 3
_LONGEST_START = 4_000


def is_tsml(head: str) -> bool:
    return bool(_run(head))


def _is_score(cell: str) -> bool:
    return is_number(cell) or cell.lower() == "nan"


def _run(text: str) -> re.Match[str] | None:
    return _FIRST_LINE.match(text[:_LONGEST_START].replace('"', ""))


def read_tsml(name: str, text: str) -> Table:
    run = _run(text)
    assert run
    if "clustering" in run["comment"]:
        raise ResultsError(f"{name} holds clusters, which are not classes. Ingest their scores.")
    rows = []
    split = (
        [cell.strip() for cell in line.replace('"', "").split(run["gap"])]
        for line in lines_of(text)
    )
    lines = (line for line in enumerate(split, 1) if line[0] >= _PREAMBLE and any(line[1]))
    # The parameters end at the line of the run's own scores, which starts with a number.
    for number, cells in islice(dropwhile(lambda line: not _is_score(line[1][0]), lines), 1, None):
        # actual, predicted, a gap, any probabilities, and after another gap the time it took
        chances = list(takewhile(bool, cells[3:]))
        rows.append((number, cells[:2] + (chances if len(chances) > 1 else [])))
    classes = len(rows[0][1]) - 2 if rows else 0
    header = ["actual", "predicted", *(f"p_{label}" for label in range(classes))]
    table = CellGrid(name, chain([(_PREAMBLE, header)], rows), starts_with_header=True).table()
    says = {role: run[role] for role in ("dataset", "learner", "repeat")}
    task = "classification" if classes > 0 else "regression"
    return replace(table, says=says | {"tsml": run["part"].lower(), "task": task})


def tsml_results(plan: Plan) -> Plan | None:
    corner = plan.table.columns[0]
    if not (across := _TSML_CORNERS.get(corner.name.lower())):
        return None
    plan = plan.tool("tsml results").settling("dataset", [corner], "tool")
    first, _, last = stem(plan.path).rpartition("_") if plan.path else ("", "", "")
    if across == "case":
        plan = plan.designing(bare="repeat", repeats_are="resamples")
        plan = plan.naming(learner=first, measure=last) if first else plan
    elif first and last == "mean":
        plan = plan.naming(measure=first)
    return columns_are(plan, across, "tool")


def tsml_predictions(plan: Plan) -> Plan | None:
    says = plan.table.says
    if "tsml" not in says:
        return None
    plan = (
        plan.tool("tsml predictions").having(task=says["task"]).designing(repeats_are="resamples")
    )
    if says["tsml"] == "train":
        return plan.passed_over("these are predictions on the training set")
    return of_instances(plan, by_order=True)


def by_products(paths: Sequence[Path]) -> list[Path]:
    """tsml-eval keeps a measure's scores in MEASURE/all_resamples/, and sums them up above that."""
    scores = [path for path in paths if path.parent.name == "all_resamples"]
    if not scores:
        return []
    of_measures = {path.parents[1] for path in scores}
    evaluations = {folder.parent for folder in of_measures}
    predicted = {p.parts[-4] for p in paths if len(p.parts) > 3 and p.parts[-3] == "Predictions"}
    return [
        *(path for path in scores if path.stem.rpartition("_")[0] in predicted),
        *(path for path in paths if path.parent in of_measures),
        *(path for path in paths if path.parent in evaluations and path.stem.endswith("_summary")),
    ]
