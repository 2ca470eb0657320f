"""scikit-learn runs here; `fixtures/make.py` ran MLflow and Weka."""

import pandas as pd
import pytest
from reading.helpers import FIXTURES, batch_of, measures_of, scores_of
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.svm import SVC

IRIS = load_iris(return_X_y=True)


def test_cv_results_give_a_learner_for_each_candidate(write):
    grid = [{"C": [1, 0.5]}, {"kernel": ["linear"]}]
    results = GridSearchCV(SVC(), grid, cv=3, return_train_score=True).fit(*IRIS).cv_results_
    options = {"as_dataset": "iris", "as_measure": "accuracy"}
    found = scores_of(results, **options)
    assert found == {
        (learner, "iris", str(fold), measure): results[f"split{fold}_{part}_score"][row]
        for row, learner in enumerate(["C=1", "C=0.5", "kernel=linear"])
        for fold in range(3)
        for part, measure in [("test", "accuracy"), ("train", "train_accuracy")]
    }
    assert scores_of(write(pd.DataFrame(results).to_csv()), **options) == found
    assert batch_of(results, as_learner="SVC").scores.learner.names[0] == "SVC (C=1)"


def test_cross_validate_gives_a_case_for_each_fold(write):
    results = cross_validate(SVC(), *IRIS, cv=3, scoring=["f1_macro"], return_estimator=True)
    found = scores_of(results, as_learner="svm", as_dataset="iris")
    assert [found["svm", "iris", f, "test_f1_macro"] for f in "012"] == list(
        results["test_f1_macro"]
    )
    assert {key[3] for key in found} == {"fit_time", "score_time", "test_f1_macro"}
    saved = write(pd.DataFrame(results).to_csv(), "svm/iris.csv")
    assert scores_of(saved, path_pattern="{learner}/{dataset}.csv") == found


def test_mlflow_runs_give_metrics_only_and_a_failed_run_fails():
    found = scores_of(FIXTURES / "mlflow_runs.csv")
    assert set(found) == {
        (learner, dataset, fold, "accuracy")
        for learner in ("bayes", "tree")
        for dataset in ("iris", "wine")
        for fold in "012"
    }
    assert found["tree", "wine", "2", "accuracy"] is None
    assert found["tree", "wine", "1", "accuracy"] == 0.8305084745762712


def test_weka_csv_and_arff_give_the_same_short_learners_and_scores():
    from_csv = scores_of(*FIXTURES.glob("weka_*.csv"), measure="Percent_correct")
    from_arff = scores_of(*FIXTURES.glob("weka_*.arff"), measure="Percent_correct")
    assert from_csv == pytest.approx(from_arff)
    assert len(from_csv) == 8
    assert (
        from_csv["J48 -C 0.25 -M 2", "iris, all rows", "repeat=2, fold=1", "Percent_correct"] == 96
    )


def test_long_weka_options_are_shortened_and_kept_as_a_tag():
    ((name, tags),) = batch_of(FIXTURES / "weka_IBk.csv").tags.items()
    assert name.startswith("IBk -K 3 -W 0")
    assert len(name) <= 40
    assert (
        tags["options"] == r'-K 3 -W 0 -A "LinearNNSearch -A \"EuclideanDistance -R first-last\""'
    )


def test_weka_columns_that_restate_others_are_read_only_on_request():
    assert "Percent_incorrect" not in measures_of(FIXTURES / "weka_J48.csv")
    assert measures_of(FIXTURES / "weka_J48.csv", measure="*t_inc*") == ["Percent_incorrect"]


def test_weights_and_biases_table_leaves_out_bookkeeping(write):
    text = (
        '"Name","State","Created","Runtime","model","dataset","lr","_step","val/acc"\n'
        '"a-1","finished","2024-01-01T10:00:00","61","a","d","0.1","9","0.5"\n'
        '"b-2","crashed","2024-01-01T10:00:00","2","","","","",""\n'
    )
    assert scores_of(write(text)) == {("a", "d", "", "Runtime"): 61, ("a", "d", "", "val/acc"): 0.5}


def test_openml_learner_is_a_flow_with_its_setup(write):
    header = "run_id,task_id,setup_id,flow_id,flow_name,data_id,data_name,function,value\n"
    path = write(header + "1,59,4,7,weka.J48(1),61,iris,predictive_accuracy,0.9\n")
    assert scores_of(path) == {("weka.J48(1) setup 4", "iris", "", "predictive_accuracy"): 0.9}


def test_automl_benchmark_predictions_are_named_by_their_path(write):
    text = "a,b,predictions,truth\n.9,.1,a,a\n.6,.4,a,b\n"
    found = scores_of(write(text, "tpot.small.1h.local.2024/predictions/kc1/3/predictions.csv"))
    assert (found["tpot", "kc1", "3", "accuracy"], found["tpot", "kc1", "3", "auc"]) == (0.5, 1)


def test_tsml_predictions_on_the_training_set_are_skipped(write, tmp_path):
    for part, predicted in ("TRAIN", 0), ("TEST", 1):
        text = f"d,A,{part},0,MILLISECONDS,PREDICTIONS,x\n{{}}\n1,2\n0,{predicted},,0.5,0.5,,12\n"
        write(text, f"{part}.csv")
    assert scores_of(tmp_path, measure="accuracy") == {("A", "d", "0", "accuracy"): 0}
