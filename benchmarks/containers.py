"""Whether reading grows linearly, for every container and layout."""

import gzip
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from benchmarks.findings import Finding, check, costs
from benchmarks.timing import best_seconds
from benchmarks.workspace import Workspace
from resultsdb.ingest.options import ReadOptions
from resultsdb.ingest.pipeline import read

_LEARNERS, _FOLDS, _DATASETS = 20, 10, 50
_FILES = 1000
# Ten times the rows may take up to twice as long a row before it counts as worse than linear.
_LINEAR = 20
_KEY = ["dataset", "learner", "fold"]
_OFFICE = "http://schemas.openxmlformats.org"
_ODF = "urn:oasis:names:tc:opendocument:xmlns"

Writer = Callable[[pd.DataFrame, Path], object]
Shape = Callable[[pd.DataFrame], pd.DataFrame]


def containers(space: Workspace) -> Iterator[Finding]:
    """Reading each container and layout at ten times its usual size, and 1,000 small files."""
    datasets = max(2, round(_DATASETS * space.scale))
    studies = [_study(datasets), _study(10 * datasets)]
    jobs: list[tuple[str, Writer, Shape, dict[str, Any]]] = [
        *((name, write, pd.DataFrame, {}) for name, write in _CONTAINERS.items()),
        *((name, _csv, shape, options) for name, (shape, options) in _LAYOUTS.items()),
    ]
    path = space.folder / "container"
    incomplete = []
    for name, write, shape, options in jobs:
        seconds = []
        for study in studies:
            write(shape(study), path)
            reading = partial(read, [path], ReadOptions(**options))
            batch = reading()
            held = batch.class_predictions or batch.predictions or batch.scores
            if not held or len(held.learner.codes) != len(study):
                incomplete.append(name)
            seconds.append(best_seconds(reading))
        yield costs(name, seconds[1], seconds[0], at_most=_LINEAR)
    sizes = " and ".join(f"{len(study):,}" for study in studies)
    yield check("values read", ", ".join(incomplete) or f"{sizes} from each", not incomplete)
    yield _small_files(space)


def _small_files(space: Workspace) -> Finding:
    folder = space.folder / "small files"
    folder.mkdir()
    runs = _study(max(2, round(_FILES * space.scale / _LEARNERS))).groupby(["learner", "dataset"])
    for (learner, dataset), run in runs:
        _csv(run[["fold", "accuracy"]], folder / f"{learner}_{dataset}.csv")
    pattern = "--path-pattern", "{learner}_{dataset}.csv"
    seconds = space.ingested(folder, *pattern, "--no-refresh").run.seconds
    return Finding(f"ingest of {runs.ngroups:,} files", f"{seconds:.2f} s", "< 10 s", seconds < 10)


def _study(datasets: int) -> pd.DataFrame:
    names = [f"d{n}" for n in range(datasets)], [f"m{n}" for n in range(_LEARNERS)], range(_FOLDS)
    keys = pd.MultiIndex.from_product(names, names=_KEY).to_frame(index=False)
    return keys.assign(accuracy=np.random.default_rng(0).uniform(0.5, 1, len(keys)).round(4))


def _wide(study: pd.DataFrame, across: str) -> pd.DataFrame:
    down = [key for key in _KEY if key != across]
    return study.pivot(index=down, columns=across, values="accuracy").reset_index()


def _predictions(study: pd.DataFrame) -> pd.DataFrame:
    named = study.rename(columns={"fold": "instance", "accuracy": "predicted"})
    return named.assign(actual=study["fold"] + 0.5)


def _wide_predictions(study: pd.DataFrame) -> pd.DataFrame:
    wide = _wide(study, "learner").rename(columns={"fold": "instance"})
    return wide.assign(actual=wide["instance"] + 0.5)


def _classes(study: pd.DataFrame) -> pd.DataFrame:
    predicted = np.where(study["accuracy"] > 0.75, "cat", "dog")
    return _predictions(study).assign(
        predicted=predicted, actual=np.where(study["fold"] % 2, "cat", "dog")
    )


def _csv(table: pd.DataFrame, path: Path, **dialect: Any) -> None:
    table.to_csv(path, index=False, **dialect)


def _lines(table: pd.DataFrame, separator: str) -> str:
    return table.to_csv(index=False, header=False, sep=separator)


def _parquet(table: pd.DataFrame, path: Path) -> None:
    with duckdb.connect() as connection:
        connection.from_df(table).write_parquet(str(path))


def _arff(table: pd.DataFrame, path: Path) -> None:
    kinds = ("string", "string", "numeric", "numeric")
    head = "".join(f"@attribute {c} {kind}\n" for c, kind in zip(table, kinds, strict=True))
    path.write_text(f"@relation results\n{head}@data\n{_lines(table, ',')}")


def _markdown(table: pd.DataFrame, path: Path) -> None:
    path.write_text(f"{'|'.join(table.columns)}\n{'-|' * table.shape[1]}\n{_lines(table, '|')}")


def _sheet(table: pd.DataFrame, row: str, text: str, number: str) -> str:
    rows = [tuple(table.columns), *table.itertuples(index=False)]
    return "".join(
        row.format("".join((text if isinstance(c, str) else number).format(c) for c in cells))
        for cells in rows
    )


def _zip(path: Path, parts: dict[str, str]) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


def _xlsx(table: pd.DataFrame, path: Path) -> None:
    text = '<c t="inlineStr"><is><t>{}</t></is></c>'
    rows = _sheet(table, "<row>{}</row>", text, "<c><v>{}</v></c>")
    kinds = f"{_OFFICE}/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="r1" Type="{}" Target="{}"/></Relationships>'
    parts = {
        "_rels/.rels": link.format(f"{kinds}/officeDocument", "xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": link.format(f"{kinds}/worksheet", "worksheets/sheet1.xml"),
        "xl/workbook.xml": f'<workbook xmlns:r="{kinds}"><sheets>'
        '<sheet name="results" sheetId="1" r:id="r1"/></sheets></workbook>',
        "xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{rows}</sheetData></worksheet>",
    }
    _zip(path, parts)


def _ods(table: pd.DataFrame, path: Path) -> None:
    text = '<table:table-cell office:value-type="string" office:string-value="{}"/>'
    number = '<table:table-cell office:value-type="float" office:value="{}"/>'
    rows = _sheet(table, "<table:table-row>{}</table:table-row>", text, number)
    parts = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": f'<manifest:manifest xmlns:manifest="{_ODF}:manifest:1.0"/>',
        "content.xml": f'<office:document-content xmlns:office="{_ODF}:office:1.0" '
        f'xmlns:table="{_ODF}:table:1.0"><office:body><office:spreadsheet>'
        f'<table:table table:name="results">{rows}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>",
    }
    _zip(path, parts)


_CONTAINERS: dict[str, Writer] = {
    "CSV": _csv,
    "TSV": partial(_csv, sep="\t"),
    "CSV with decimal commas, UTF-16": partial(_csv, sep=";", decimal=",", encoding="utf-16"),
    "gzip": lambda table, path: path.write_bytes(gzip.compress(table.to_csv().encode())),
    "Parquet": _parquet,
    "JSON": lambda table, path: table.to_json(path, orient="records"),
    "JSON Lines": lambda table, path: table.to_json(path, orient="records", lines=True),
    "xlsx": _xlsx,
    "ods": _ods,
    "ARFF": _arff,
    "Markdown": _markdown,
}
_ACCURACY = {"as_measure": "accuracy"}
_LAYOUTS: dict[str, tuple[Shape, dict[str, Any]]] = {
    "measure and value": (lambda study: study.melt(_KEY, var_name="measure"), {}),
    "a column for each learner": (partial(_wide, across="learner"), _ACCURACY),
    "a column for each dataset": (partial(_wide, across="dataset"), _ACCURACY),
    "a column for each fold": (partial(_wide, across="fold"), _ACCURACY),
    "predictions": (_predictions, {}),
    "predictions, a column for each learner": (_wide_predictions, {}),
    "class predictions": (_classes, {}),
}
