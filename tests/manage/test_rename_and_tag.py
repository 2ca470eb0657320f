import pytest

from resultsdb import ResultsError
from support.studies import board, notes, query, runs, steady

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")


def learners(db, **options):
    return {line[1] for line in board(db, **options)}


def test_analyses_follow_a_renamed_learner_and_no_test_is_rerun(db):
    db.ingest(steady(4))
    db.leaderboard(save_as="named", learner=["L0", "L1"])
    db.leaderboard(save_as="glob", learner="L?")
    db.leaderboard(save_as="against", baseline="l0")
    tests = query(db, "select first_id, second_id from pair_tests order by 1, 2")
    db.rename("learner", "L0", "best [1]")
    assert learners(db, analysis="named") == {"best [1]", "L1"}
    assert learners(db, analysis="glob") == {"best [1]", "L1", "L2", "L3"}
    assert query(db, "select distinct is_current, problem from analyses") == [(True, None)]
    assert query(db, "select first_id, second_id from pair_tests order by 1, 2") == tests


def test_letter_case_may_change_but_a_taken_name_is_refused(db):
    db.ingest(steady())
    db.rename("dataset", "d0", "D0")
    db.rename("study", "default", "Vision")
    with pytest.raises(ResultsError, match="remove --dataset d1"):
        db.rename("dataset", "D0", "D1")
    assert set(query(db, "select study, dataset from results")) == {
        ("Vision", "D0"),
        ("Vision", "d1"),
    }


def test_renamed_measure_takes_a_direction_only_if_it_had_none(file_db):
    file_db.ingest(runs("score", a=range(8), b=range(1, 9)))
    assert "lower is better" in notes(file_db.rename("measure", "score", "rmse"))
    assert "keeps its direction" in notes(file_db.rename("measure", "rmse", "accuracy"))
    assert board(file_db)[0][1] == "a"


def test_measure_from_predictions_keeps_its_name(file_db):
    file_db.ingest(runs("predicted", a=[1.5, 2.5]).assign(actual=[1.25, 2.1], instance=[1, 2]))
    with pytest.raises(ResultsError, match="keeps its name"):
        file_db.rename("measure", "mar", "mae")
    assert query(file_db, "select count(*) from results where measure = 'mar'") == [(2,)]


def test_pattern_splits_from_the_left_and_names_what_did_not_fit(file_db):
    file_db.ingest(runs(log_knn=[1], log_random_forest=[2], plain=[3]))
    said = notes(file_db.tag(pattern="{pre}_{algorithm}"))
    assert "does not fit: plain" in said
    assert "log_random_forest could be split" in said
    found = query(file_db, "select value from learner_tags order by value")
    assert found == [("knn",), ("log",), ("log",), ("random_forest",)]
    for pattern in ("{a}{b}", "{a}_{A}", "plain", "{a", "{a}-{b}"):
        with pytest.raises(ResultsError, match="--pattern"):
            file_db.tag(pattern=pattern)


def test_analysis_by_tag_follows_tags_set_and_removed_by_command(cli):
    cli("ingest", "-", input=steady().to_csv(index=False))
    cli("tag", "--learner", "*", "family=trees")
    cli("leaderboard", "--tag", "family=trees", "--save-as", "trees")
    cli("tag", "--learner", "L1", "Family=")
    sql = "select learner from leaderboard where analysis = 'trees' and is_current"
    assert cli("sql", sql, "--format", "csv").stdout.split() == ["learner", "L0", "L2"]
    assert "--learner" in cli("tag", "family=x", exit_code=1).stderr
