"""Seeded random studies in every layout and container, whole and mangled."""

import contextlib
import csv
import gzip
import io
import itertools
import json
import math
import random

import duckdb
import pandas as pd
import pytest
from ingest.helpers import FIXTURES, batch_of, predictions_of, scores_of

from resultsdb.errors import ResultsError

LEARNERS = ["NA", "None", "007", "a,b", 'say "hi"', "it's", "Naïve", "決定木", "x;y", "p|q", "1e3"]
DATASETS = ["null", "7", "1.10", "1.1", "a b", "c\\d", "é", "50%", "[x]", "#1", "-"]
FOLDS = ["0", "1", "2"]


def random_study(seed):
    rng = random.Random(seed)
    keys = itertools.product(rng.sample(LEARNERS, 4), rng.sample(DATASETS, 6), FOLDS, ["rmse"])

    def value():
        usual = rng.random() * 10 ** rng.randint(-8, 8)
        return rng.choices(
            [usual, float(rng.choice([-5, -2, 0, 1, 2, 5])), None, math.inf], [20, 3, 2, 1]
        )[0]

    return {key: value() for key in keys}


def pivoted(study, across):
    """Rows with one of the learner, dataset, fold and measure spread over the columns."""
    headers = ["learner", "dataset", "fold", "measure"]
    spread = list(dict.fromkeys(key[across] for key in study))
    kept = [n for n in range(3) if n != across]
    rows = {}
    for key, value in study.items():
        rows.setdefault(tuple(key[n] for n in kept), {})[key[across]] = value
    body = [[*key, *(cells[name] for name in spread)] for key, cells in rows.items()]
    return [[*(headers[n] for n in kept), *spread], *body]


LAYOUTS = {
    "learners": lambda study: pivoted(study, 0),
    "datasets": lambda study: pivoted(study, 1),
    "folds": lambda study: pivoted(study, 2),
    "measures": lambda study: pivoted(study, 3),
    "measure and value": lambda study: [
        ["learner", "dataset", "fold", "metric", "value"],
        *([*key, value] for key, value in study.items()),
    ],
}


def as_csv(rows, delimiter=","):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter).writerows(rows)
    return stream.getvalue().encode()


def as_european_csv(rows):
    def spell(cell):
        return f"{cell:.17e}".replace(".", ",") if isinstance(cell, float) else cell

    return as_csv([map(spell, row) for row in rows], ";")


def as_json(rows, separator=None):
    records = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    return (separator.join(map(json.dumps, records)) if separator else json.dumps(records)).encode()


def as_markdown(rows):
    def spell(cell):
        return "" if cell is None else str(cell).replace("\\", "\\\\").replace("|", "\\|")

    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "".join(f"| {' | '.join(map(spell, line))} |\n" for line in lines).encode()


def as_arff(rows):
    def spell(cell):
        return "?" if cell is None else repr(cell)

    attributes = [f"@attribute {spell(name)} string" for name in rows[0]]
    body = [",".join(map(spell, row)) for row in rows[1:]]
    return "\n".join(["% results", "@RELATION r", *attributes, "@data", *body]).encode()


CONTAINERS = {
    "csv": as_csv,
    "tsv.gz": lambda rows: gzip.compress(as_csv(rows, "\t")),
    "european.csv": as_european_csv,
    "json": as_json,
    "jsonl": lambda rows: as_json(rows, "\n"),
    "md": as_markdown,
    "arff": as_arff,
}


def saved(rows, container, write):
    if container in CONTAINERS:
        return write(CONTAINERS[container](rows), f"r.{container}")
    frame = pd.DataFrame(rows[1:], columns=rows[0])
    if container == "frame":
        return frame
    path = write(b"", "r.parquet")
    duckdb.connect().from_df(frame).write_parquet(str(path))
    return path


@pytest.mark.parametrize("container", [*CONTAINERS, "parquet", "frame"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_random_study_reads_back(write, either_size, layout, container):
    for seed in range(3):
        study = random_study(f"{seed}{layout}{container}")
        header, *body = LAYOUTS[layout](study)
        random.Random(seed).shuffle(body)
        assert scores_of(saved([header, *body], container, write), as_measure="rmse") == study


@pytest.mark.parametrize("container", [*CONTAINERS, "parquet", "frame"])
def test_random_predictions_read_back_from_long_and_wide_tables(write, container):
    study = random_study(container)
    expected = {(a, d, "", n): (int(n) + 0.5, value) for (a, d, n, _), value in study.items()}
    long = [["learner", "dataset", "id", "actual", "predicted"]]
    long += [[a, d, n, *pair] for (a, d, _, n), pair in expected.items()]
    header, *body = pivoted(study, 0)
    wide = [["dataset", "id", *header[2:], "actual"], *([*row, int(row[1]) + 0.5] for row in body)]
    for rows in long, wide:
        assert predictions_of(saved(rows, container, write)) == expected


@pytest.mark.parametrize("seed", range(5))
def test_study_split_into_files_of_any_kind_reads_back(write, seed):
    rng, study = random.Random(seed), random_study(seed)
    header, *body = LAYOUTS["measures"](study)
    rng.shuffle(body)
    kinds = rng.sample(list(CONTAINERS), 4)
    assert (
        scores_of(*(saved([header, *body[n::4]], k, write) for n, k in enumerate(kinds))) == study
    )


def mangled(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(min(len(content), rng.choice([60, 400, 10**6])) + 1)
        junk = rng.choice([*(bytes([byte]) for byte in b"\"',;|\n\r\0\\{}[]%.-e\xff"), b"", b"nan"])
        content[at : at + rng.choice([0, 0, 1, 5, 40, 10**6])] = junk
    return bytes(content)


def mangling_sources(seed, write):
    study = random_study(seed)
    classes = [["learner", "dataset", "fold", "id", "actual", "predicted", "p_a", "p_b"]]
    classes += [[*key[:3], n, "ab"[n], "a", 0.75, 0.25] for key in list(study)[:9] for n in (0, 1)]
    for rows in [*(layout(study) for layout in LAYOUTS.values()), classes]:
        for container in [*CONTAINERS, "parquet"]:
            yield saved(rows, container, write).read_bytes()
    for path in sorted(FIXTURES.glob("*.*")):
        if path.suffix != ".py" and "stray" not in path.name:
            yield path.read_bytes()


def test_mangled_file_is_read_or_refused_without_a_traceback(write, either_size):
    rng, read, tried = random.Random(0), 0, 0
    for content in mangling_sources(0, write):
        for _ in range(4):
            tried += 1
            with contextlib.suppress(ResultsError):
                read += bool(batch_of(write(mangled(content, rng), "mangled"), as_measure="rmse"))
    assert 0 < read < tried
