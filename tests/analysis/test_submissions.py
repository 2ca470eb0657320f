"""What an ingest says of a new learner, and what `--submission` lets in."""

import numpy as np
import pandas as pd
import pytest

import resultsdb
from resultsdb import ResultsError
from support.studies import board, notes, query

DATASETS = ["electricity", "traffic", "weather"]


def results(learner, accuracy, datasets=DATASETS, folds=range(8)):
    rows = [
        (learner, dataset, fold, accuracy + fold / 1000, 1 - accuracy)
        for dataset in datasets
        for fold in folds
    ]
    return pd.DataFrame(rows, columns=["learner", "dataset", "fold", "accuracy", "log_loss"])


def opened(db):
    db.ingest(pd.concat([results("first", 0.9), results("last", 0.5)]))
    return db


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("original") / "results.duckdb"
    opened(resultsdb.connect(path))
    return path


@pytest.fixture
def study(original, new_file):
    return resultsdb.connect(new_file(original=original))


NEW = results("new", 0.7)
FAULTS = {
    "new lacks 1 dataset: weather.": results("new", 0.7, DATASETS[:2]),
    "new has 1 new dataset: trafic (perhaps traffic).": NEW.replace("traffic", "trafic"),
    "new has 1 new dataset: zoo.": results("new", 0.7, [*DATASETS, "zoo"]),
    "new lacks 1 measure on 3 datasets: log_loss.": NEW.drop(columns="log_loss"),
    "new has 1 new measure: logloss (perhaps log_loss).": NEW.rename(
        columns={"log_loss": "logloss"}
    ),
    "new lacks 1 case on 1 dataset. On traffic: '3'.": NEW.query(
        "not (dataset == 'traffic' and fold == 3)"
    ),
    "new has 3 new cases on 3 datasets. On electricity: '40' (perhaps '4').": NEW.replace(
        {"fold": {4: 40}}
    ),
}


@pytest.mark.parametrize(("fault", "file"), FAULTS.items(), ids=list(FAULTS))
def test_a_difference_is_told_by_an_ingest_and_refuses_a_submission(study, fault, file):
    before = query(study, "select * from run_summaries order by all")
    assert fault in notes(study.ingest(file, dry_run=True))
    with pytest.raises(ResultsError) as refusal:
        study.ingest(file, submission=True)
    assert fault in str(refusal.value)
    assert query(study, "select * from run_summaries order by all") == before
    assert fault in notes(study.ingest(file))


def test_a_whole_submission_gets_the_rank_that_its_dry_run_foretold(db):
    before = board(opened(db))
    tried = notes(db.ingest(NEW, dry_run=True))
    assert "new would rank 2 of 3." in tried
    assert "lacks" not in tried
    assert board(db) == before
    with_baseline = pd.concat([NEW, results("last", 0.5)])
    assert "new ranks 2 of 3." in notes(db.ingest(with_baseline, submission=True))
    assert [row[1] for row in board(db)] == ["first", "new", "last"]
    db.check()


def test_a_submission_changes_no_stored_result(file_db):
    file_db.ingest(results("partial", 0.6, DATASETS[:2]))
    before = board(opened(file_db))
    file_db.tag(dataset="electricity", domain="e")
    for file, cause in [
        (pd.concat([NEW, results("partial", 0.6)]), "adds to the stored results of partial"),
        (pd.concat([NEW, results("first", 0.1)]), "would change what is stored"),
        (results("first", 0.9), "no new learner"),
        (NEW.assign(domain=NEW.dataset.str[0]), "It changes the domain of traffic"),
    ]:
        with pytest.raises(ResultsError, match=cause):
            file_db.ingest(file, submission=True)
    with pytest.raises(ResultsError, match="direction of accuracy"):
        file_db.ingest(NEW, submission=True, lower_is_better="accuracy")
    with pytest.raises(ResultsError, match="Leave out --submission, or --replace"):
        file_db.ingest(NEW, submission=True, replace=True)
    with pytest.raises(ResultsError, match="no results to hold a submission to"):
        file_db.ingest(NEW, submission=True, study="typo")
    assert board(file_db) == before


def test_a_stray_dataset_of_one_learner_is_not_asked_of_the_next(study):
    study.ingest(results("sloppy", 0.6).replace("traffic", "trafic"))
    assert "new ranks 2 of 4." in notes(study.ingest(NEW, submission=True))


def test_learners_with_seeds_of_their_own_lack_none(file_db):
    def seeded(learner, first):
        return results(learner, 0.5, folds=range(first, first + 8)).rename(columns={"fold": "seed"})

    file_db.ingest(pd.concat([seeded("a", 0), seeded("b", 10)]))
    assert "has the study's" in notes(file_db.ingest(seeded("c", 20), submission=True))


def test_predictions_must_cover_the_instances(file_db):
    def predictions(learner, instances):
        actual = np.array(instances) + 10.5
        columns = {"instance": instances, "actual": actual, "predicted": actual + len(learner)}
        return pd.DataFrame({"learner": learner, "dataset": "d", **columns})

    file_db.ingest(pd.concat([predictions(name, range(20)) for name in ("a", "bb")]))
    with pytest.raises(ResultsError, match=r"ccc lacks 12 cases on 1 dataset\. .* and 7 more\."):
        file_db.ingest(predictions("ccc", range(8)), submission=True)
    assert "ccc ranks 3 of 3" in notes(
        file_db.ingest(predictions("ccc", range(20)), submission=True)
    )


def test_predicted_classes_must_be_of_the_studys_instances_and_folds(db):
    index = [["a", "b", "c"], ["d"], range(20)]
    rows = pd.MultiIndex.from_product(index, names=["learner", "dataset", "instance"])
    rows = rows.to_frame(index=False).eval("fold = instance // 2 % 2").assign(predicted="x")
    rows["actual"] = np.where(rows.instance % 2, "x", "y")
    db.ingest(rows.query("learner != 'c'"))
    new = rows.query("learner == 'c'")
    for fault, file in {
        "another number of predictions": new[1:],
        "other instances": new.eval("instance = instance + 20"),
        "its instances in other folds": new.eval("fold = instance // 10"),
    }.items():
        with pytest.raises(ResultsError, match=f"On d, c has {fault}"):
            db.ingest(file, submission=True)
    assert "has the study's" in notes(db.ingest(new, submission=True))


def test_a_name_like_a_stored_one_is_pointed_out_and_long_lists_are_cut(study):
    many = [results(f"n{i}", 0.7, DATASETS[:2]) for i in range(12)]
    said = notes(study.ingest(pd.concat([results("First_", 0.8), *many]), dry_run=True))
    assert "First_ is a new learner, though it is spelled much like first." in said
    assert said.count("lacks 1 dataset") == 3
    assert "are not those of n3, n4, n5, n6, n7 and 4 more." in said
