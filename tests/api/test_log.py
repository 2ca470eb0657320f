import math

import numpy as np
import pandas as pd
import pytest
from manage.study_views import shown

import resultsdb
from resultsdb import ResultsError, ResultsWarning
from support.studies import board, query

pytestmark = pytest.mark.filterwarnings("ignore:The rankings of")


def test_loop_is_stored_at_once_and_ranked_when_asked(db):
    for fold in np.arange(6):
        db.log(learner="a", dataset="d", case=fold, accuracy=np.float32(0.75))
        db.log(learner="b", dataset="d", case=float(fold), accuracy=np.array(fold / 10))
    assert query(db, "select count(*), count(distinct case_label) from results") == [(12, 6)]
    assert query(db, "select is_current from analyses") == [(False,)]
    assert [line[1:3] for line in board(db)] == [("a", 1), ("b", 0)]


@pytest.mark.parametrize(
    "parts", [{"fold": 3.0}, {"fold": 3, "seed": 7, "repeat": 1}, {"run": 2, "split": 1}, {}]
)
def test_case_has_the_label_that_a_file_gives(file_db, parts):
    row = {"learner": "a", "dataset": "d", **parts, "accuracy": 0.5}
    file_db.ingest(pd.DataFrame([row]), no_refresh=True)
    file_db.log(**row | {"learner": "b"})
    assert query(file_db, "select count(*), count(distinct case_label) from results") == [(2, 1)]


def test_failed_score_may_be_filled_but_a_value_needs_replace(file_db):
    file_db.log("a", "d", accuracy=None, auc=math.nan, f1=pd.NA)
    assert query(file_db, "select distinct value from results") == [(None,)]
    file_db.log("a", "d", accuracy=0.5)
    with pytest.raises(ResultsError, match="replace"):
        file_db.log("a", "d", accuracy=0.6)
    file_db.log("a", "d", accuracy=0.7, replace=True, tags={"depth": 3})
    assert query(file_db, "select max(value) from results") == [(0.7,)]
    assert query(file_db, "select learner, value from learner_tags") == [("a", "3")]


def test_unknown_measure_is_announced_once_and_needs_no_warning_if_declared(file_db, recwarn):
    with pytest.warns(ResultsWarning, match="novelty is stored as a new measure"):
        file_db.log("a", "d", fold=0, novelty=1)
    file_db.log("a", "d", fold=1, novelty=2, gain=1, higher_is_better="gain", scores={"steps": 9})
    assert not [each for each in recwarn if each.category is ResultsWarning]
    found = dict(query(file_db, "select measure, direction from study_measures"))
    assert found == {"novelty": None, "gain": "higher", "steps": None}


def test_settings_typos_and_non_numbers_are_refused_and_nothing_is_stored(tmp_path):
    db = resultsdb.connect(tmp_path / "r.duckdb")
    db.log("first", "d", accuracy=0.5)
    for keywords, cause in [
        ({"max_depth": 3}, "looks like a setting"),
        ({"min_samples_leaf": 3}, "looks like a setting"),
        ({"C": 0.1}, "looks like a setting"),
        ({"kernel": "rbf"}, "not one number"),
        ({"flod": 1}, "meant to be fold"),
        ({"acuracy": 0.5}, "meant to be accuracy"),
        ({"replce": True}, "meant to be replace"),
        ({"dry_run": True}, "no option"),
        ({"auc": np.array([0.5, 0.6])}, "not one number"),
        ({"split": "train"}, "not a fold"),
        ({"fold": math.nan}, "fold needs a name"),
        ({"learner": object()}, "learner needs a name"),
    ]:
        with pytest.raises(ResultsError, match=cause):
            db.log(**{"learner": "a", "dataset": "d", "accuracy": 0.5} | keywords)
    assert query(db, "select learner from results") == [("first",)]


def test_negated_error_is_refused_until_it_is_named_so(file_db):
    with pytest.raises(ResultsError, match="nothing above 0"):
        file_db.log(learner="a", dataset="d", rmse=-3.0)
    file_db.log(learner="a", dataset="d", neg_rmse=-3.0)
    assert file_db.sql("select measure from results")["measure"].tolist() == ["neg_rmse"]


@pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")
@pytest.mark.parametrize("seeds", [range(10), range(9, -1, -1)], ids=["fails first", "fails last"])
def test_logged_errors_are_failures_as_in_a_file(file_db, seeds):
    rows = [{"learner": "safe", "seed": seed, "accuracy": 0.5 + seed / 99} for seed in seeds]
    for seed in seeds:
        outcome = {"error": "OOM"} if seed < 4 else {"accuracy": 0.9 + seed / 999}
        rows.append({"learner": "risky", "seed": seed, **outcome})
    file_db.ingest(pd.DataFrame(rows).assign(dataset="d"), study="file")
    for row in rows:
        file_db.log(dataset="d", study="logged", **row)
    file_db.refresh(study="logged")
    assert shown(file_db, "logged") == shown(file_db, "file")
    assert query(file_db, "select sum(n_failed) from run_summaries") == [(8,)]


def test_an_error_fails_a_score_beside_it_and_replaces_a_stored_one(file_db):
    file_db.log("a", "d", seed=1, accuracy=0.9, error=MemoryError())
    file_db.log("a", "d", seed=2, accuracy=0.8)
    with pytest.raises(ResultsError, match="replace"):
        file_db.log("a", "d", seed=2, error="OOM")
    file_db.log("a", "d", seed=2, error="OOM", replace=True)
    assert query(file_db, "select value from results") == [(None,), (None,)]


@pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")
def test_a_call_stores_what_the_same_row_of_a_file_does(file_db):
    errors = ["OOM", "ValueError: bad", "timeout", "none", "UserWarning: slow", "no error"]
    rows = [{"fold": fold, "error": error} for fold, error in enumerate(errors)]
    rows += [{"fold": name} for name in ("mean", "std", "Average")]
    rows = [{"learner": "a", "dataset": "d", "accuracy": 0.5, **row} for row in rows]
    file_db.ingest(pd.DataFrame(rows), study="file")
    for row in rows:
        file_db.log(**row, study="logged")
    assert shown(file_db, "logged", ["results"]) == shown(file_db, "file", ["results"])
    assert query(file_db, "select distinct n, n_failed from run_summaries") == [(6, 3)]
    facts = "select case_label, value from run_info where study = '{}' order by 1"
    assert query(file_db, facts.format("logged")) == query(file_db, facts.format("file"))
