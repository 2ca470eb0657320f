import math
import random

import pandas as pd
import pytest
from manage.study_views import CONTENT, shown

import resultsdb
from resultsdb import ResultsError
from resultsdb.ingest.read import containers
from resultsdb.manage import export as unloading
from support.studies import runs, steady

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")

NAMES = ["NA", "007", "=1+1", "'=1+1", 'a, "b"\nc', "x\r\ny;z", "-1", "learner", "Å|\\", "Average"]
VALUES = [None, math.inf, -math.inf, 5e-324, 1.7976931348623157e308, 0.1 + 0.2, 1.234, 1e22]


def fill(db):
    """One study with everything that an export has to carry."""
    rng = random.Random(1)
    for name, value in zip(NAMES, [*VALUES, 1, 2], strict=True):
        db.log(name, name, case=name, scores={name: value}, tags={name.replace("=", ""): name})
    rows = [
        (name, "d", repeat, fold, rng.random(), rng.random())
        for name in NAMES
        for repeat in (1, 2)
        for fold in range(4)
    ]
    db.ingest(pd.DataFrame(rows, columns=["learner", "dataset", "repeat", "fold", "loss", "gain"]))
    db.log("NA", "one score", loss=0.5)
    db.measure("loss", higher_is_better=True, statistic="median")
    db.tag(learner="NA", size="Big")
    db.tag(learner="007", Size="big")
    db.tag(dataset="*", Domain="=text")
    rows = [
        (name, fold, i, (i + fold) % 3, rng.choice([0, 1, 2, None]))
        for name in NAMES
        for fold in (0, 1)
        for i in range(6)
    ]
    table = pd.DataFrame(rows, columns=["learner", "fold", "instance", "actual", "predicted"])
    db.ingest(table, as_dataset="numbers", task="regression", measure=["mar", "pred25"])
    db.measure("mar", statistic="median")
    classes = table.assign(p_0=0.2, p_1=0.3, p_2=0.5)
    db.ingest(classes, as_dataset="classes", task="classification", trust_scales=True)


def test_study_comes_back_the_same_from_every_format(url, tmp_path, monkeypatch):
    db = resultsdb.connect(url, study="first")
    fill(db)
    expected = shown(db, "first")
    assert all(expected[view] for view in (*CONTENT, "comparisons"))
    monkeypatch.setattr(unloading, "_ROWS_A_PART", 50)
    for name in ("a.csv", "b.parquet", "c.csv.gz"):
        db.export(tmp_path / name)
        db.ingest(tmp_path / name, study=name)
        assert shown(db, name) == expected, name
        monkeypatch.setattr(containers, "LARGE_BYTES", 1000)  # from here on, as for large files
    assert ",=1+1" not in (tmp_path / "a.csv").read_text(encoding="utf-8")


def test_standard_output_pipes_into_ingest(cli):
    cli("ingest", "-", input=steady().to_csv(index=False))
    cli("ingest", "-", "--db", "copy.duckdb", input=cli("export", "-").stdout)
    assert cli("leaderboard", "--db", "copy.duckdb").stdout == cli("leaderboard").stdout


def test_database_and_earlier_file_survive_a_refused_or_failed_export(tmp_path, monkeypatch):
    db = resultsdb.connect(tmp_path / "db.csv")
    db.ingest(runs(a=[1]))
    (tmp_path / "link.csv").symlink_to("db.csv")
    for name, cause in [
        ("link.csv", "a database"),
        ("a.xlsx", "format"),
        ("no/a.csv", "no folder"),
    ]:
        with pytest.raises(ResultsError, match=cause):
            db.export(tmp_path / name, force=True)

    def fill_disk(self, path, options):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    (tmp_path / "a.csv").write_text("earlier")
    monkeypatch.setattr(unloading.Export, "write", fill_disk)
    with pytest.raises(ResultsError, match="No space"):
        db.export(tmp_path / "a.csv", force=True)
    assert (tmp_path / "a.csv").read_text() == "earlier"
    assert {path.name for path in tmp_path.iterdir()} == {"db.csv", "link.csv", "a.csv"}


def test_edited_export_is_refused_with_the_place(file_db, tmp_path):
    path = tmp_path / "a.csv"
    file_db.ingest(runs(a=[1]))
    file_db.export(path)
    text = path.read_text()
    for old, new, place in [
        ("score,a", "scour,a", "line 2"),
        ("score,a", "score,", "line 2"),
        ("higher", "up", "line 3"),
        (",value", ",worth", "lost its column value"),
    ]:
        path.write_text(text.replace(old, new))
        with pytest.raises(ResultsError, match=place):
            file_db.ingest(path)


def test_exported_scores_are_neither_derived_again_nor_checked_for_scale(file_db, tmp_path):
    classes = runs("predicted", a=["cat", "dog"], b=["cat", "cat"]).assign(actual="cat", instance=1)
    file_db.ingest(classes, measure="accuracy")
    file_db.rename("measure", "accuracy", "hits")
    file_db.ingest(runs("recall", a=[0.9], b=[91]), trust_scales=True)
    file_db.export(tmp_path / "a.csv")
    file_db.ingest(tmp_path / "a.csv", study="copy")
    assert shown(file_db, "copy") == shown(file_db, "default")
