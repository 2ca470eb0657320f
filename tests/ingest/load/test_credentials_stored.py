"""No way in lets a credential through to any place that shows text."""

import json

import pandas as pd
import pytest
from ingest.log_helpers import LOGS, one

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
    db.report(folder / "report.html", missing="skip")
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


def search(secret):
    settings = {key: text.replace(SECRET, secret) for key, text in SETTINGS.items()}
    scores = {f"split{fold}_test_accuracy": 0.5 + fold / 100 for fold in range(3)}
    return {f"param_{key}": text for key, text in settings.items()} | scores


def write_logs(secret, folder):
    settings = {key: text.replace(SECRET, secret) for key, text in SETTINGS.items()}
    results = json.loads(one(LOGS, "lm_eval/toy__large/results_*").read_text())
    results["config"]["model_args"] = settings | {"model": f"https://{SECRET}@host/m"}
    (folder / f"results_{secret}.json").write_text(json.dumps(results))
    log = json.loads(one(LOGS, "inspect/json/*").read_text())
    log["eval"] |= {"model_args": settings, "task_args": settings}
    (folder / f"inspect_{secret}.json").write_text(json.dumps(log))


def test_no_setting_brings_a_credential_into_a_name(file_db, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    for secret in SECRET, "hunter3":
        write_logs(secret, logs)
    candidates = pd.DataFrame(map(search, (SECRET, "hunter3"))).filter(regex="split|key|ing[6-9]")
    by_params = candidates.filter(like="split").assign(params=TEXTS[:2])
    said = [file_db.ingest(logs), file_db.ingest(logs)]
    said += [file_db.ingest(table, as_dataset="d") for table in (candidates, by_params)]
    named = pd.DataFrame({"config": TEXTS[2:4], "passwd": SECRET, "dataset": "e", "accuracy": 0.5})
    said.append(file_db.ingest(named, learner_column=["config", "passwd"]))
    assert len(file_db.list("learners")) == 10
    assert "hunter" not in everything_shown(file_db, tmp_path) + str([r.attrs for r in said])


def test_inferred_tags_and_wekas_names_show_no_credential(file_db, tmp_path):
    address = f"https://me:{SECRET}@h/"
    rows = [(a, d, n, n // 2) for a in "ab" for d in "de" for n in range(4)]
    table = pd.DataFrame(rows, columns=["model", "dataset", "question_id", "topic"])
    tags = {f"of_{key}": f"password={SECRET} " + table[key].astype(str) for key in table}
    file_db.ingest(table.assign(**tags, accuracy=0.5))
    weka = {"Key_Dataset": "w", "Key_Scheme": "J48", "Key_Scheme_options": f"-U {address}"}
    file_db.ingest(pd.DataFrame([weka | {"Percent_correct": 90}]))
    shown = everything_shown(file_db, tmp_path)
    assert all(f"of_{key}" in shown for key in ("model", "dataset", "topic"))
    assert SECRET not in shown


def test_a_masked_tag_is_the_same_only_for_the_same_value(file_db):
    for fold in 1, 2:
        file_db.log("a", "d", fold=fold, accuracy=0.5, tags={"api_key": SECRET})
    with pytest.raises(ResultsError, match=r"api_key=masked-\w+, not masked-"):
        file_db.log("a", "d", fold=3, accuracy=0.5, tags={"api_key": "hunter3"})


def test_a_tag_that_a_release_stored_unmasked_is_still_the_same(file_db, monkeypatch):
    with monkeypatch.context() as release:
        release.setattr("resultsdb.ingest.load.load.masked", lambda text, key: text)
        file_db.log("a", "d", fold=1, accuracy=0.5, tags={"api_key": SECRET})
    file_db.log("a", "d", fold=2, accuracy=0.5, tags={"api_key": SECRET})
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
