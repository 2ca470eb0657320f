"""No way in lets a credential through to any place that shows text."""

import pandas as pd
import pytest

from resultsdb import ResultsError
from support.credentials import FORMS, NAMES, SECRET
from support.studies import query, steady

TEXTS = [form.replace("#", SECRET) for form in FORMS]
SETTINGS = dict.fromkeys(NAMES, SECRET) | {f"setting{n}": text for n, text in enumerate(TEXTS)}


def everything_shown(db, folder):
    views = "select table_name from information_schema.views where table_schema = current_schema()"
    frames = [db.sql(f"select * from {view}") for view in db.sql(views).table_name]
    frames += [db.list("missing"), db.list("learners")]
    db.export(folder / "all.csv")
    db.report(folder / "report.html")
    files = [(folder / name).read_text() for name in ("all.csv", "report.html")]
    return "\n".join([*(frame.to_csv() for frame in frames), *files])


def test_no_way_in_stores_a_credential(file_db, tmp_path):
    table = steady(n_learners=2, n_datasets=1, n_folds=len(TEXTS))
    file_db.ingest(table.assign(config=TEXTS * 2, params=TEXTS * 2), info=f"note={TEXTS[0]}")
    failures = table[table.learner == "L0"].assign(learner="crashed", accuracy=None, error=TEXTS)
    file_db.ingest(failures)
    for fold, text in enumerate(TEXTS):
        file_db.log("logged", "d0", fold=fold, accuracy=None, error=RuntimeError(text))
    file_db.log("L0", "d0", tags=SETTINGS, info=SETTINGS | {"config": SETTINGS})
    file_db.tag(SETTINGS, dataset="d0")

    shown = everything_shown(file_db, tmp_path)
    assert SECRET not in shown
    assert "RuntimeError: host=db password=masked-" in shown
    configs = query(file_db, "select distinct value from run_info where key = 'params'")
    assert len(configs) == len(TEXTS)


def test_a_masked_tag_is_the_same_only_for_the_same_value(file_db):
    for fold in 1, 2:
        file_db.log("a", "d", fold=fold, accuracy=0.5, tags={"api_key": SECRET})
    with pytest.raises(ResultsError, match=r"api_key=masked-\w+, not masked-"):
        file_db.log("a", "d", fold=3, accuracy=0.5, tags={"api_key": "hunter3"})


@pytest.mark.parametrize("home", ["mine", "home/other", "Users/other"])
def test_the_ingest_log_shows_no_home_folder(file_db, tmp_path, monkeypatch, home):
    monkeypatch.setenv("HOME", str(tmp_path / "mine"))
    path = tmp_path / home / "work" / "scores.csv"
    path.parent.mkdir(parents=True)
    pd.DataFrame({"learner": ["a"], "dataset": "d", "accuracy": 0.5}).to_csv(path, index=False)
    file_db.ingest(path)
    assert query(file_db, "select file from ingest_log") == [("~/work/scores.csv",)]
