import pandas as pd
import pytest
from ingest.helpers import batch_of, scores_of

from resultsdb.errors import ResultsError

EXPECTED = {
    ("A", "iris", "", "acc"): 0.9,
    ("A", "wine", "", "acc"): 0.8,
    ("B", "iris", "", "acc"): 0.7,
    ("B", "wine", "", "acc"): None,
}


@pytest.mark.parametrize(
    "text",
    [
        "dataset,A,B\niris,.9,.7\nwine,.8,-\n",
        "learner,iris,wine\nA,.9,.8\nB,.7,\n",
        ",Data set,#instances,Domain,A,B,Avg.\n0,iris,150,x,.9,.7,.8\n1,wine,178,y,.8,?,.8\n",
        "dataset,A,B,Mean\niris,.9,.7,.8\nwine,.8,,.8\nAverage,.85,.7,1\nW/T/L,2/0/0,0/0/2,\n",
        "model,iris,wine,Avg. rank\nA,.9,.8,1\nB,.7,,2\nMean,.8,.8,\n",
        "dataset,A,B\niris,**90.0%**,70% ± 2%\nwine,0.8(0.1),n/a\n\nNote: bold is best\n",
    ],
)
def test_wide_table_gives_its_scores_and_no_summaries(write, either_size, text):
    assert scores_of(write(text), as_measure="acc") == EXPECTED


def test_mean_that_is_not_the_mean_of_the_rest_is_a_baseline_learner(write):
    path = write("dataset,A,B,Mean\nx,1,2,9\ny,3,4,20\n")
    assert batch_of(path).scores.learner.names == ["A", "B", "Mean"]


@pytest.mark.parametrize(
    ("name", "options", "measure"),
    [("t.csv", {}, "score"), ("rmse.csv", {}, "rmse"), ("t.csv", {"lower_is_better": "x"}, "x")],
)
def test_unnamed_measure_is_taken_from_what_is_known(write, name, options, measure):
    path = write("dataset,A,B\niris,.9,.7\n", name)
    assert batch_of(path, **options).scores.measure.names == [measure]


def test_unnamed_corner_needs_a_layout(write):
    path = write(",A,B\niris,.9,.7\nwine,.8,\n")
    with pytest.raises(ResultsError, match=r"(?s)--layout learners.*--layout datasets"):
        batch_of(path)
    assert scores_of(path, layout="learners", as_measure="acc") == EXPECTED
    assert batch_of(path, layout="datasets").scores.learner.names == ["iris", "wine"]


def test_well_known_learners_tell_which_way_a_frame_lies():
    frame = pd.DataFrame({"SVM": [0.9, 0.8], "mine": [0.7, 0.6]}, index=["iris", "wine"])
    assert scores_of(frame) == scores_of(frame.T)
    assert scores_of(frame)["mine", "wine", "", "score"] == 0.6


def test_row_names_as_r_writes_them_are_datasets(write):
    path = write('"svm" "rf"\n"iris" 0.9 0.7\n"wine" 0.8 NA\n', "t.txt")
    assert scores_of(path)["rf", "iris", "", "score"] == 0.7


@pytest.mark.parametrize("header", ["0,1,mean", "Fold 0,Fold 1,std", "split_0,split_1,Average"])
def test_numbered_columns_are_folds(write, header):
    found = scores_of(write(f"dataset,{header}\nd,.1,.2,.15\n"), as_learner="A", as_measure="acc")
    assert found == {("A", "d", "0", "acc"): 0.1, ("A", "d", "1", "acc"): 0.2}


def test_numbers_that_do_not_count_up_are_datasets(write):
    scores = batch_of(write("learner,31,37\nA,.1,.2\n"), as_measure="acc").scores
    assert scores.dataset.names == ["31", "37"]


def test_learner_columns_may_have_measure_and_fold_columns_beside_them(write):
    found = scores_of(write("dataset,metric,fold,A,B\nd,f1,1,.1,.2\nd,auc,1,.3,.4\n"))
    assert (len(found), found["B", "d", "1", "auc"]) == (4, 0.4)
