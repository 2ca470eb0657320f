"""Predicted classes of one fold that come in several calls."""

import pandas as pd
import pytest

from resultsdb import ResultsError
from support.studies import query

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")

FOLD = pd.DataFrame(
    {"learner": "A", "dataset": "d", "fold": 1, "instance": range(8), "actual": list("xyxyxyxy")}
).assign(predicted=list("yxyxxyxy"))
ACCURACY = "select mean from run_summaries where measure = 'accuracy' order by study"


@pytest.mark.parametrize("replace", [False, True])
def test_a_fold_has_the_accuracy_of_all_its_shards(db, replace, tmp_path):
    db.ingest(FOLD[:4])
    db.ingest(FOLD[4:], replace=replace)
    assert query(db, ACCURACY) == [(0.5,)]
    db.check()
    db.export(tmp_path / "study.csv")
    db.ingest(tmp_path / "study.csv", study="read back")
    db.remove(ingest=1, study="default", yes=True)
    assert query(db, ACCURACY) == [(1.0,), (0.5,)]


def test_shards_with_probabilities_must_come_together_and_go_together(file_db):
    fold = FOLD.assign(p_x=(FOLD.predicted == "x") * 0.5 + 0.25)
    fold["p_y"] = 1 - fold.p_x
    file_db.ingest(fold[:4])
    with pytest.raises(ResultsError, match=r"only some of the predictions of learner A.*one call"):
        file_db.ingest(fold[4:], replace=True)
    file_db.ingest(fold[:4], fold[4:], replace=True)
    assert query(file_db, "select value from results where measure = 'auc'") == [(0.5,)]
    with pytest.raises(ResultsError, match="scored together"):
        file_db.remove(ingest=file_db.list("ingests").ingest_id.max(), yes=True)


def test_scores_alone_do_not_replace_a_run_of_predictions(file_db):
    file_db.ingest(FOLD)
    scores = file_db.sql("select learner, dataset, fold, measure, value from results")
    with pytest.raises(ResultsError, match="has predicted classes, which these results lack"):
        file_db.ingest(scores, replace_runs=True)


def test_shards_of_one_class_each_must_come_together(file_db):
    first, second = (FOLD[FOLD.actual == name] for name in "xy")
    file_db.ingest(first, trust_scales=True)
    with pytest.raises(ResultsError, match=r"dataset d, split 1\. .* one class each"):
        file_db.ingest(second, trust_scales=True)
    file_db.ingest(first, second, replace=True)
    assert query(file_db, "select value from results where measure = 'macro_f1'") == [(0.5,)]
