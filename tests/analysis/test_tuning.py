"""`select`: tune on validation, compare on test."""

import numpy as np
import pandas as pd
import pytest

from resultsdb import ResultsError, ResultsWarning
from support.databases import tag_cases

NAN = np.nan


def store(db, **runs):
    """Each run is its validation losses and its test accuracies, a fold each."""
    rows = [
        {"learner": name, "dataset": "d", "fold": fold, "val_loss": val, "test_accuracy": test}
        for name, scores in runs.items()
        for fold, (val, test) in enumerate(zip(*scores, strict=True))
    ]
    db.ingest(pd.DataFrame(rows), study="all", no_refresh=True)
    db.tag(pattern="{family}_{setting}", study="all")


def select(db, **options):
    given = {"by": "family", "on": "val_loss", "into": "tuned"} | options
    return db.select(study="all", **given)


def tuned(db):
    rows = db.sql("select * from results where study = 'tuned' order by learner, case_label")
    assert set(rows.measure) == {"test_accuracy"}
    return rows.fillna({"value": -1}).groupby("learner").value.agg(list).to_dict()


def test_each_case_takes_the_best_on_validation_whatever_its_test_score(db):
    store(
        db,
        svm_b=([1, 2, 1, NAN, NAN], [0.9, 0.9, NAN, 0.9, 0.9]),
        svm_a=([1, 1, 2, 5, NAN], [0.1, 0.2, 0.3, 0.4, 0.5]),
    )
    chosen = select(db)
    assert chosen.to_numpy().tolist() == [["svm", "d", "svm_a", 3], ["svm", "d", "svm_b", 1]]
    assert tuned(db) == {"svm": [0.1, 0.2, -1, 0.4, -1]}

    store(db, svm_c=([0, 9, 9, 9, 9], [0.7] * 5), knn_a=([1] * 5, [0.6] * 5))
    select(db)
    assert tuned(db) == {"knn": [0.6] * 5, "svm": [0.7, 0.2, -1, 0.4, 0.7]}
    db.check()


@pytest.mark.parametrize("by_instance", [False, True])
def test_validation_instances_or_a_single_score_choose_for_the_whole_dataset(file_db, by_instance):
    for name, losses, accuracy in [("m_a", [1, 2], 0.5), ("m_b", [0, 9], 0.9)]:
        run = pd.DataFrame({"learner": name, "dataset": "d", "instance": [1, 2]})
        validation = run.assign(val_loss=losses)
        if not by_instance:
            validation = validation.iloc[1:].drop(columns="instance")
        file_db.ingest(run.assign(test_accuracy=accuracy), validation, study="all", no_refresh=True)
    file_db.tag(pattern="{family}_{setting}", study="all")
    select(file_db)
    assert tuned(file_db) == {"m": [0.5, 0.5]}


@pytest.mark.parametrize("part", ["fold", "repeat"])
def test_one_splits_validation_instances_do_not_choose_for_another_that_tests_them(file_db, part):
    for name, losses, accuracy in [("m_a", [1, 1, 9, 9], 0.5), ("m_b", [2, 2, 1, 1], 0.9)]:
        run = pd.DataFrame({"learner": name, "dataset": "d", part: [0, 0, 1, 1]})
        validation = run.assign(instance=[3, 4, 1, 2], val_loss=losses)
        test = run.drop_duplicates().assign(test_accuracy=accuracy)
        file_db.ingest(validation, test, study="all", no_refresh=True)
    file_db.tag(pattern="{family}_{setting}", study="all")
    select(file_db)
    assert tuned(file_db) == {"m": [0.5, 0.9]}


def test_it_does_not_choose_by_another_measure_of_the_same_predictions(file_db):
    file_db.log("m_a", "d", fold=0, accuracy=0.5, f1=0.4, test_auc=0.6, study="all")
    file_db.tag(pattern="{family}_{setting}", study="all")
    with pytest.raises(ResultsError, match="rename measure accuracy val_accuracy"):
        select(file_db, on="accuracy")
    assert select(file_db, on="accuracy", measure="test_auc").chosen.tolist() == ["m_a"]


def test_it_neither_chooses_on_test_scores_nor_replaces_other_results(file_db):
    store(file_db, svm_a=([1], [0.5]))
    file_db.log("SVM", "d", fold=0, test_accuracy=0.25, study="tuned")
    for options, cause in [
        ({"on": "test_accuracy"}, "is a test score"),
        ({"measure": "val_loss"}, "no test score"),
        ({"into": "ALL"}, "another study"),
        ({}, "would lose them"),
    ]:
        with pytest.raises(ResultsError, match=cause):
            select(file_db, **options)
    assert tuned(file_db) == {"SVM": [0.25]}


def test_a_family_with_bad_settings_wins_once_it_is_tuned(file_db, shared):
    file_db.ingest(shared / "data/hard/verdicts/tuning.csv", study="all", no_refresh=True)
    file_db.tag(pattern="{family}_{setting}", study="all")
    select(file_db, on="val_accuracy")
    board = file_db.leaderboard(study="tuned")
    assert (board.learner[0], board.mean_rank[0]) == ("svm", 1)


@pytest.mark.parametrize(("name", "on"), [("val_only", "val_loss"), ("cv_f1", "cv_accuracy")])
def test_validation_scores_alone_are_refused(file_db, shared, name, on):
    file_db.ingest(
        shared / f"data/hard/open/verdicts/select_{name}.csv", study="all", no_refresh=True
    )
    file_db.tag(pattern="{family}_{setting}", study="all")
    with pytest.raises(ResultsError, match="no test score"):
        select(file_db, on=on)


def grid(db):
    """Two families of two settings, on two datasets of six instances."""
    names = pd.MultiIndex.from_product(
        [["a_1", "a_2", "b_1", "b_2"], ["d", "e"], range(6)],
        names=["learner", "dataset", "instance"],
    )
    measures = ["val_loss", "val_accuracy", "test_accuracy", "test_f1"]
    scores = pd.DataFrame(np.random.default_rng(0).random((48, 4)), names, measures)
    db.ingest(scores.reset_index(), study="all", no_refresh=True)
    db.tag(pattern="{family}_{setting}", study="all")


def contents(db, study):
    views = {
        "results": "learner, dataset, case_label, measure, value",
        "study_measures": "measure, direction, statistic",
        "dataset_tags": "dataset, key, value",
        "case_tags": "dataset, instance, key, value",
        "leaderboard": "learner, wins, losses, is_current",
    }
    query = "select {} from {} where study = '{}'"
    rows = {view: db.sql(query.format(columns, view, study)) for view, columns in views.items()}
    rows["design"] = db.design(study=study)
    return {view: sorted(map(str, table.to_numpy().tolist())) for view, table in rows.items()}


@pytest.mark.filterwarnings("ignore:No test could")
def test_selecting_again_equals_a_fresh_selection_whatever_has_changed(db):
    grid(db)
    db.design(dataset="d", cases_are="runs", study="all")
    select(db)
    assert set(db.list("measures", study="tuned").measure) == {"test_accuracy", "test_f1"}
    db.remove(dataset="e", study="all", yes=True)
    db.rename("dataset", "d", "D2", study="all")
    db.rename("measure", "test_f1", "test_auc", study="all")
    db.measure("test_auc", lower_is_better=True, statistic="median", study="all")
    db.design(dataset="D2", reset=True, study="all")
    db.tag("size=small", dataset="D2", study="all")
    tag_cases(db, [("D2", "0", "topic", "x"), ("D2", "1", "topic", "y")], study="all")
    select(db)
    select(db, into="fresh")
    assert contents(db, "tuned") == contents(db, "fresh")
    assert len(contents(db, "tuned")["case_tags"]) == 2
    assert contents(db, "tuned")["dataset_tags"] == ["['D2', 'size', 'small']"]
    db.check()


def test_a_selection_is_not_current_once_its_source_has_changed(db, tmp_path):
    def are_current():
        views = "select is_current from analyses where study = 'tuned' union all select is_current"
        return set(db.sql(f"{views} from leaderboard where study = 'tuned'").is_current)

    grid(db)
    select(db)
    assert are_current() == {True}
    db.remove(dataset="e", study="all", yes=True)
    db.refresh(study="tuned")
    with pytest.warns(ResultsWarning, match="selections in tuned are not current"):
        assert are_current() == {False}
    for verb in (db.leaderboard, db.scores, db.table, db.stats.duplicates):
        with pytest.warns(ResultsWarning, match="tuned is not current"):
            verb(study="tuned")
    with pytest.warns(ResultsWarning, match="tuned is not current"):
        db.report(tmp_path / "report.html", study="tuned")
    page = (tmp_path / "report.html").read_text()
    assert "These results are not current" in page
    assert "Learners were tuned" in page
    select(db)
    assert are_current() == {True}


def test_the_command_line_warns_of_an_outdated_selection(file_db, cli):
    grid(file_db)
    select(file_db)
    assert "not current" not in cli("leaderboard", "--study=tuned").stderr
    file_db.remove(study="all", yes=True)
    assert "tuned is not current" in cli("compare", "a", "b", "--study=tuned").stderr


def test_selecting_again_keeps_ingested_results_tags_and_history(file_db):
    grid(file_db)
    select(file_db)
    file_db.tag("colour=red", learner="a", study="tuned")
    plain = {"learner": "plain", "dataset": "d", "instance": range(6), "test_accuracy": 0.5}
    file_db.ingest(pd.DataFrame(plain), study="tuned")
    select(file_db)
    kept = file_db.sql("select value from results where learner = 'plain'")
    assert kept.value.tolist() == [0.5] * 6
    assert file_db.sql("select learner from learner_tags where key = 'colour'").learner[0] == "a"
    assert set(file_db.leaderboard(study="tuned", since="2100-01-01").change) == {"same"}
    assert (
        len(
            file_db.sql(
                "select distinct computed_at from leaderboard_history where study = 'tuned'"
            )
        )
        == 2
    )

    file_db.rename("study", "all", "older")
    grid(file_db)
    file_db.rename("study", "all", "newer")
    with pytest.raises(ResultsError, match="selection from another study"):
        file_db.select(study="newer", by="family", on="val_loss", into="tuned")


def test_the_view_of_measures_says_which_are_really_ranked(db):
    def ranked_after(names):
        db.log("a", "d", scores=dict.fromkeys(names, 0.5), higher_is_better=names)
        measures = db.list("measures")
        return sorted(measures.measure[measures.ranked_by_default])

    validation = ["Valid AUC", "accuracyVal", "f1 (validation)", "val_accuracy"]
    assert ranked_after(validation) == validation
    assert ranked_after(["eval_f1", "validity"]) == ["eval_f1", "validity"]
