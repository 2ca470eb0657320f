"""An ASlib scenario: `algorithm_runs.arff`, and `description.txt`, which says what is measured."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from resultsdb.experiment.measures import MeasureSpec, describe, word_set
from resultsdb.experiment.names import clean_case_label, name_key
from resultsdb.ingest.read.arff import read_arff
from resultsdb.ingest.read.categoricals import names_of, where
from resultsdb.ingest.read.numerals import is_number
from resultsdb.ingest.tools.log import CaseScores, Log
from resultsdb.ingest.tools.log_files import read_text

COMPANIONS = word_set("""
    description.txt cv.arff feature_values.arff feature_costs.arff feature_runstatus.arff
    ground_truth.arff algorithm_feature_values.arff algorithm_feature_costs.arff
    algorithm_feature_runstatus.arff citation.bib
""")
_ENDINGS = ("ok", "timeout")
_ATTRIBUTE = re.compile(r"(?:^|\r)\s*@attribute\s+['\"]?([^\s'\"]+)", re.I | re.M)


def is_aslib(path: Path, head: str) -> bool:
    names = [name.lower() for name in _ATTRIBUTE.findall(head)]
    return names[1:3] == ["repetition", "algorithm"] and "runstatus" in names


def read_aslib(paths: Sequence[Path], notes: list[str]) -> list[Log]:
    return [log for path in paths for log in _scenario(path)]


def _scenario(path: Path) -> list[Log]:
    table = read_arff(str(path), read_text(path)).described()
    instance, repetition, algorithm, *others = table.columns
    (status,) = table.by_key["runstatus"]
    outcome = table.names(status, clean=name_key)
    description = path.with_name("description.txt")
    about = read_text(description) if description.is_file() else ""
    stated = _listed(about, "performance_measures")
    maximise, kinds = (
        dict(zip(map(name_key, stated), _listed(about, key), strict=False))
        for key in ("maximize", "performance_type")
    )
    columns = [column for column in others if column is not status]
    present = [name_key(column.name) for column in columns]
    first = next((key for key in map(name_key, stated) if key in present), present[0])
    cutoff = next(filter(is_number, _listed(about, "algorithm_cutoff_time")), None)
    definition = {"cutoff": f"{float(cutoff):g}"} if cutoff else {}
    values, specs = {}, {}
    for column in columns:
        key, usual = name_key(column.name), describe(column.name)
        # At the cutoff, the time and the best solution are results. After a crash they are not.
        recorded = table.numbers(column, "point")
        values[column.name] = np.where(where(outcome, _ENDINGS.__contains__), recorded, np.nan)
        if cutoff and kinds.get(key, "runtime") == "runtime":
            factor = int(match[1]) if (match := re.fullmatch(r"par_?(\d+)", key)) else 1
            penalised = np.fmax(recorded, factor * float(cutoff))
            values[column.name] = np.where(where(outcome, "ok".__eq__), recorded, penalised)
        spec = MeasureSpec(usual.direction, has_units=usual.has_units)
        if key in maximise:
            spec = replace(spec, direction="higher" if maximise[key].lower() == "true" else "lower")
        specs[column.name] = spec if key == first else replace(spec, kind="secondary")
    dataset = next(iter(_listed(about, "scenario_id")), path.absolute().parent.name)
    learner = table.names(algorithm, "algorithm")
    keys = table.names(instance, "instance"), table.names(repetition, clean=clean_case_label)
    logs = []
    for code, name in enumerate(names_of(learner)):
        rows = learner.codes == code
        ids, repeats = (key[rows].tolist() for key in keys)
        cases = {
            measure: CaseScores(ids, value[rows], repeats) for measure, value in values.items()
        }
        logs.append(Log(path, name, dataset, cases=cases, specs=specs, definition=definition))
    return logs


def _listed(description: str, key: str) -> list[str]:
    """A YAML list, or in the first scenarios a line with commas, which is not YAML."""
    match = re.search(rf"^{key}\s*:(.*(?:\n\s*-.*)*)", description, re.M)
    items = re.split(r",|\n\s*-", match[1]) if match else []
    return [name for item in items if (name := item.strip(" \t[]'\""))]
