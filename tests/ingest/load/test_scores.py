"""Scores that meet stored ones."""

import math

import pandas as pd
import pytest

from resultsdb import ResultsError
from support.studies import notes, query, runs, steady

STORED = "select learner, case_label, value from results order by learner, case_label"


def test_the_same_scores_again_change_nothing(db):
    db.ingest(steady())
    state = "select computed_at, (select count(*) from ingest_log) from analyses"
    before = query(db, state)
    assert "0 new scores, 48 already there" in notes(db.ingest(steady()))
    assert query(db, state) == before


def test_a_real_value_fills_a_failed_one(db):
    db.ingest(runs(A=[0.5, None]))
    db.ingest(runs(A=[0.5, 0.7]))
    assert query(db, "select value, ingest_id from results order by 1") == [(0.5, 1), (0.7, 2)]
    assert query(db, "select n, n_failed, mean from run_summaries") == [(2, 0, 0.6)]


@pytest.mark.parametrize(("value", "shown"), [(0.9, "0.9"), (None, "failed")])
def test_another_value_refuses_the_whole_call(db, value, shown):
    db.ingest(runs(A=[0.5, 0.6]))
    with pytest.raises(ResultsError) as error:
        db.ingest(runs(B=[0.1, 0.2]), runs(A=[0.5, value]))
    assert "learner A, dataset d, case 1, measure accuracy: 0.6 is stored" in str(error.value)
    assert f"has {shown}\nPass --replace" in str(error.value)
    assert query(db, STORED) == [("A", "0", 0.5), ("A", "1", 0.6)]
    assert list(db.list("learners").learner) == ["A"]
    assert len(db.list("ingests")) == 1


def test_replace_overwrites_only_what_is_given_and_says_what_stays(db):
    db.ingest(runs(A=[0.5, 0.6], B=[0.1]))
    assert "keep 1 older score" in notes(db.ingest(runs(A=[0.9]), replace=True))
    assert query(db, STORED) == [("A", "0", 0.9), ("A", "1", 0.6), ("B", "0", 0.1)]


def test_replace_runs_drops_older_cases_and_keeps_other_measures_only_if_told(db):
    db.ingest(runs(A=[0.5, 0.6]).assign(f1=0.3))
    with pytest.raises(ResultsError, match=r"has f1, which these results lack.*--measure accuracy"):
        db.ingest(runs(A=[0.5]), replace_runs=True)
    db.ingest(runs(A=[0.5]), replace_runs=True, measure="accuracy")
    found = query(db, "select measure, n, mean from run_summaries order by measure")
    assert found == [("accuracy", 1, 0.5), ("f1", 2, 0.3)]
    assert query(db, "select count(*) from results") == [(3,)]


def test_a_dry_run_finds_conflicts_and_stores_nothing(db):
    assert "2 new scores" in notes(db.ingest(runs(A=[0.5, 0.6]), dry_run=True))
    assert db.list("studies").empty
    db.ingest(runs(A=[0.5]))
    db.ingest(runs(B=[0.5]), dry_run=True)
    with pytest.raises(ResultsError, match="--replace"):
        db.ingest(runs(A=[0.7]), dry_run=True)
    assert query(db, STORED) == [("A", "0", 0.5)]


def test_names_match_ignoring_case_and_form_and_keep_their_first_spelling(db):
    db.ingest(runs(**{"Naïve": [0.5]}))
    db.ingest(runs("ACCURACY", "D", **{" NAI\u0308VE ": [0.5, 0.6]}).astype({"fold": float}))
    found = query(db, "select learner, dataset, case_label, measure from results order by 3")
    assert found == [("Naïve", "d", "0", "accuracy"), ("Naïve", "d", "1", "accuracy")]


def test_names_with_sql_in_them_stay_text(db):
    names = ["x'); drop table scores; --", 'a"b\\', "%(name)s", ":p $1 ? %s", "__[POSTCOMPILE_x]"]
    for name in names:
        table = steady(2).replace({"L0": name, "d0": name}).rename(columns={"accuracy": name})
        db.ingest(table, study=name, higher_is_better=name)
        lines = db.leaderboard(study=name, learner=[name, "L1"], save_as=name)
        assert list(lines.learner) == [name, "L1"]
        assert list(db.list("measures", study=name).measure) == [name]
    assert list(db.list("studies").study) == sorted(names)


def test_huge_and_infinite_values_are_stored_and_summarised(db):
    db.ingest(runs("mae", huge=[1e308, 1.5e308], endless=[1, math.inf, math.inf], tiny=[5e-324]))
    found = query(db, "select learner, mean, median from run_summaries order by learner")
    assert found == [
        ("endless", math.inf, math.inf),
        ("huge", 1.25e308, 1.25e308),
        ("tiny", 5e-324, 5e-324),
    ]


def test_studies_keep_their_own_scores_and_directions(db, monkeypatch):
    table = steady().rename(columns={"accuracy": "score"})
    db.ingest(table, higher_is_better="score")
    db.ingest(table.assign(score=table.score * 2), lower_is_better="score", study="Other")
    with pytest.raises(ResultsError, match="--study with one of: default and Other"):
        db.leaderboard()
    assert db.leaderboard(study="default").learner[0] == "L0"
    monkeypatch.setenv("RESULTSDB_STUDY", "other")
    assert db.leaderboard().learner[0] == "L2"


def test_a_bad_row_in_any_file_is_named_and_nothing_is_stored(db, tmp_path):
    db.ingest(runs(A=[0.5]))
    good, bad = tmp_path / "good.csv", tmp_path / "bad.csv"
    runs(B=[0.5]).to_csv(good, index=False)
    pd.concat([runs(C=[0.5, 0.6, "oops"])]).to_csv(bad, index=False)
    with pytest.raises(ResultsError, match=r"bad\.csv.*line 4.*accuracy"):
        db.ingest(good, bad)
    assert query(db, STORED) == [("A", "0", 0.5)]


def test_fractions_that_join_stored_percentages_are_refused_unless_trusted(db):
    db.ingest(runs(A=[91.0, 93.0]))
    with pytest.raises(ResultsError, match=r"'B' has 0\.95 and 'A' has 92"):
        db.ingest(runs(B=[0.94, 0.96]))
    db.ingest(runs(B=[0.94, 0.96]), trust_scales=True)
    db.ingest(runs(C=[80.0, 81.0]))
    assert list(db.list("learners").learner) == ["A", "B", "C"]


@pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")
def test_an_export_with_the_opposite_direction_is_refused_until_one_is_chosen(file_db, tmp_path):
    file_db.ingest(runs("merit", A=[1.5]), lower_is_better="merit", study="theirs")
    file_db.export(tmp_path / "theirs.csv", study="theirs")
    file_db.ingest(runs("merit", B=[2.5]), higher_is_better="merit", study="ours")
    with pytest.raises(ResultsError, match="--higher-is-better merit or --lower-is-better merit"):
        file_db.ingest(tmp_path / "theirs.csv", study="ours")
    file_db.export(tmp_path / "ours.csv", study="ours")
    with pytest.raises(ResultsError, match="is better for merit"):
        file_db.ingest(tmp_path / "ours.csv", tmp_path / "theirs.csv", study="both")
    file_db.ingest(tmp_path / "theirs.csv", study="ours", higher_is_better="merit")
    assert list(file_db.list("measures", study="ours").direction) == ["higher"]
