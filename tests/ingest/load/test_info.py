"""Where scores came from, and the scores that were replaced."""

import pandas as pd
import pytest

from resultsdb import ResultsError
from resultsdb.store.duckdb import store
from support.studies import query

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")

INFO = "select learner, dataset, case_label, key, value from run_info"
TRACED = """
    select scores.case_label, scores.value, run_info.value
    from {} as scores join run_info using (study, learner, dataset, ingest_id)
    where key = 'commit' order by 1
"""


def folds(values, learner="svm", first=0):
    return pd.DataFrame(
        {"learner": learner, "dataset": "iris", "accuracy": values}
        | {"fold": range(first, first + len(values))}
    )


def test_each_score_of_a_learner_is_traced_to_its_own_commit(file_db):
    file_db.ingest(folds([0.5, 0.6]), info="commit=aaa")
    file_db.ingest(folds([0.7], first=2), info={"commit": "aaa"})
    file_db.ingest(folds([0.5, 0.9]), info="commit=bbb", replace=True)
    assert query(file_db, TRACED.format("results")) == [
        ("0", 0.5, "aaa"),
        ("1", 0.9, "bbb"),
        ("2", 0.7, "aaa"),
    ]
    assert query(file_db, TRACED.format("replaced_scores")) == [("1", 0.6, "aaa")]
    assert query(file_db, "select fold, ingest_id, replaced_by from replaced_scores") == [
        ("1", 1, 3)
    ]


def test_many_facts_go_in_as_a_frame_with_their_text_and_gaps(file_db, monkeypatch):
    monkeypatch.setattr(store, "_ROWS_FOR_A_FRAME", 1)
    file_db.ingest(folds([0.5, 0.6]).assign(run_id=["007", "it's ε"]), info="commit=aaa")
    assert query(file_db, f"{INFO} order by value") == [
        ("svm", "iris", "0", "run_id", "007"),
        ("svm", "iris", None, "commit", "aaa"),
        ("svm", "iris", "1", "run_id", "it's ε"),
    ]


def test_the_same_call_again_stores_nothing_but_new_info_is_kept(file_db):
    for pair in ("commit=aaa", "commit=aaa", "note=a=b"):
        file_db.ingest(folds([0.5, 0.6]), info=pair)
    assert sorted(query(file_db, INFO)) == [
        ("svm", "iris", None, "commit", "aaa"),
        ("svm", "iris", None, "note", "a=b"),
    ]
    assert len(file_db.list("ingests")) == 2


@pytest.mark.parametrize("pairs", ["commit", "commit=", "=x", ["a=1", "a=2"]])
def test_info_that_says_nothing_or_two_things_is_refused(file_db, pairs):
    with pytest.raises(ResultsError, match=r"[Ii]nfo"):
        file_db.ingest(folds([0.5]), info=pairs)


def test_log_keeps_any_message_and_value_with_its_case(db):
    db.log("svm", "iris", fold=1, error=MemoryError("\0 at postgresql://me:secret@host/db \ud800"))
    db.log("svm", "iris", fold=2, accuracy=0.5, error=None, info={"config": {"C": 1}, "x": None})
    assert sorted(query(db, INFO)) == [
        ("svm", "iris", "1", "error", "MemoryError: \ufffd at postgresql://masked-f6@host/db ?"),
        ("svm", "iris", "2", "config", '{"C": 1}'),
    ]
    assert query(db, "select case_label, value from results order by 1") == [
        ("1", None),
        ("2", 0.5),
    ]
    db.check()


def test_a_number_called_error_is_still_a_score(file_db):
    file_db.log("svm", "iris", fold=1, error=0.25, accuracy=0.75)
    file_db.log("svm", "iris", fold=2, error=None, accuracy=None)
    errors = "select value from results where measure = 'error' order by case_label"
    assert query(file_db, errors) == [(0.25,), (None,)]
    assert not query(file_db, INFO)


def test_a_learner_that_only_failed_is_unranked_and_can_be_removed(file_db):
    file_db.ingest(folds([0.5] * 6), folds([0.6] * 6, "knn"))
    file_db.log("huge", "iris", error="out of memory")
    assert list(file_db.leaderboard().dropna(subset="rank").learner) == ["knn", "svm"]
    file_db.remove(learner="huge", yes=True)
    assert not query(file_db, INFO)
    assert list(file_db.list("learners").learner) == ["knn", "svm"]
    assert len(file_db.list("ingests")) == 2


def test_a_filled_failure_is_not_a_replaced_score_but_a_dropped_case_is(file_db):
    file_db.ingest(folds([None, 0.6, 0.7]))
    file_db.ingest(folds([0.5]))
    assert not query(file_db, "select * from replaced_scores")
    file_db.ingest(folds([0.5, 0.6]), replace_runs=True)
    assert query(file_db, "select case_label, value from replaced_scores") == [("2", 0.7)]


def test_a_replaced_prediction_leaves_its_errors(file_db):
    predictions = pd.DataFrame(
        {"learner": "a", "dataset": "d", "instance": [1, 2], "actual": [2.5, 0.0]}
    )
    file_db.ingest(predictions.assign(predicted=[3.5, 0.5]), task="regression")
    columns = "case_label, measure, value, ingest_id, instance"
    before = query(file_db, f"select {columns} from results")
    file_db.ingest(predictions.assign(predicted=[2.0, 1.5]), task="regression", replace=True)
    assert sorted(query(file_db, f"select {columns} from replaced_scores")) == sorted(before)


def test_usual_columns_are_kept_by_run_or_by_case_and_free_text_is_not(file_db):
    table = folds([0.5, None]).assign(
        git_sha="00123",
        run_id=["r1", "r2"],
        torch_version="2.10",
        error_message=[None, "OOM"],
        notes="private",
        api_key="secret",
        gpus=4,
    )
    file_db.ingest(table, info_column="gpus")
    assert {row[2:] for row in query(file_db, INFO)} == {
        (None, "git_sha", "00123"),
        (None, "torch_version", "2.10"),
        (None, "gpus", "4"),
        ("0", "run_id", "r1"),
        ("1", "run_id", "r2"),
        ("1", "error_message", "OOM"),
    }
    assert list(file_db.list("measures").measure) == ["accuracy"]


def test_a_wide_row_gives_its_info_to_each_learner_unless_it_is_ignored(file_db):
    table = pd.DataFrame({"dataset": ["x", "y"], "svm": 0.5, "knn": 0.6, "commit": ["aa", "bb"]})
    file_db.ingest(table, as_measure="accuracy", ignore_column="commit", study="without")
    file_db.ingest(table, as_measure="accuracy", study="with")
    assert sorted(query(file_db, "select study, learner, dataset, value from run_info")) == [
        ("with", learner, *pair)
        for learner in ("knn", "svm")
        for pair in (("x", "aa"), ("y", "bb"))
    ]


def test_info_follows_its_case_when_folds_are_renumbered(file_db):
    file_db.ingest(
        folds([0.5, 0.6, None], first=1).assign(error=["", "", "OOM"]), count_from="fold=0"
    )
    assert query(file_db, INFO) == [("svm", "iris", "2", "error", "OOM")]


@pytest.mark.parametrize("name", ["study.csv", "study.parquet"])
def test_info_survives_an_export_and_stays_out_of_reports(file_db, tmp_path, name):
    file_db.ingest(folds([0.5] * 6), folds([0.6] * 6, "knn"), info="commit==cmd|x", study="old")
    file_db.log("huge", "iris", fold=2, error='Traceback:\n  "a",  b\n' + "x" * 2000, study="old")
    file_db.export(tmp_path / name, study="old")
    file_db.ingest(tmp_path / name, study="new")
    old, new = (sorted(query(file_db, f"{INFO} where study = '{each}'")) for each in ("old", "new"))
    assert len(old) == 3
    assert old == new
    file_db.report(tmp_path / "tex", format="latex", study="new")
    texts = "".join(each.read_text() for each in (tmp_path / "tex").glob("*.tex"))
    assert "svm" in texts
    assert "cmd" not in texts
