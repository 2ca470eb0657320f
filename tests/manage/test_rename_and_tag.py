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


def test_a_datasets_tags_select_it_and_follow_it_through_rename_export_and_remove(db, tmp_path):
    db.ingest(steady())
    db.tag(dataset="d0", domain="Text")
    db.tag(dataset="*", pattern="d{number}")
    only = board(db, dataset="d0")
    assert only != board(db)
    assert board(db, dataset_tag={"domain": "text"}, save_as="text") == only
    assert board(db, dataset_tag=["number=0", "number=1"]) == board(db)
    assert list(db.list("datasets").tags) == ["domain=Text, number=0", "number=1"]
    db.tag(dataset="d1", domain="text", number=None)
    assert board(db, analysis="text") == board(db)

    db.rename("dataset", "d0", "=news")
    db.export(tmp_path / "a.csv")
    db.ingest(tmp_path / "a.csv", study="copy")
    db.remove(dataset="d1", study="default", yes=True)
    assert sorted(query(db, "select * from dataset_tags")) == [
        ("copy", "=news", "domain", "Text"),
        ("copy", "=news", "number", "0"),
        ("copy", "d1", "domain", "text"),
        ("default", "=news", "domain", "Text"),
        ("default", "=news", "number", "0"),
    ]
    db.check()


def test_dataset_tags_that_select_nothing_are_named(file_db):
    file_db.ingest(steady())
    file_db.tag(dataset="d0", domain="text")
    with pytest.raises(ResultsError, match=r"No dataset has the tag domain=txt\. Its values are"):
        file_db.stats.friedman(dataset_tag="domain=txt")
    with pytest.raises(ResultsError, match="No selected dataset has domain=text"):
        file_db.table(dataset="d1", dataset_tag="domain=text")
    with pytest.raises(ResultsError, match="either learners or datasets"):
        file_db.tag(learner="L0", dataset="d0", size="big")


def test_a_stored_tag_is_replaced_only_on_request(file_db, tmp_path):
    def stored():
        return query(file_db, "select value, (select count(*) from results) from learner_tags")

    file_db.log("a", "d", fold=0, accuracy=0.5, tags={"depth": 3})
    file_db.log("a", "d", fold=1, accuracy=0.5, tags={"Depth": "3"})
    with pytest.raises(ResultsError, match=r"a has depth=3, not 5.*replace=True"):
        file_db.log("a", "d", fold=2, accuracy=0.5, tags={"depth": 5})
    assert stored() == [("3", 2)]
    file_db.export(tmp_path / "a.csv")
    file_db.log("a", "d", fold=2, accuracy=0.5, tags={"depth": 5}, replace=True)
    assert "a has depth=5, not 3" in notes(file_db.ingest(tmp_path / "a.csv"))
    assert stored() == [("5", 3)]
    file_db.ingest(tmp_path / "a.csv", replace=True)
    assert stored() == [("3", 3)]
