"""scikit-learn runs here; `fixtures/make.py` ran MLflow and Weka."""

import json

import numpy as np
import pandas as pd
import pytest
from ingest.helpers import FIXTURES, advice_for, batch_of, measures_of, scores_of
from sklearn.datasets import load_iris
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV, RepeatedKFold, cross_validate
from sklearn.svm import SVC

from resultsdb import ResultsError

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


def validated(keys=("svm", "rf"), **columns):
    """What `cross_validate` gives for each key, joined as people join it."""
    random = np.random.default_rng(0)
    names = ["fit_time", "score_time", "test_accuracy"]
    frames = [pd.DataFrame(random.random((8, 3)), columns=names).assign(model=key) for key in keys]
    return pd.concat(frames).assign(dataset="iris", **columns)


@pytest.mark.parametrize("index_runs_on", [False, True])
def test_sorted_cross_validate_pairs_by_its_index_or_is_refused(write, index_runs_on):
    table = validated().reset_index(drop=True) if index_runs_on else validated()
    expected = scores_of(write(table.to_csv(index=False)))
    by_score = table.sort_values("test_accuracy")
    assert scores_of(by_score) == scores_of(write(by_score.to_csv())) == expected
    for text in (by_score.to_csv(index=False), by_score.reset_index(drop=True).to_csv()):
        with pytest.raises(ResultsError, match="sorted by 'test_accuracy'"):
            scores_of(write(text))


def test_cross_validate_with_a_fold_dropped_keeps_the_others_labels():
    found = scores_of(validated().iloc[1:], measure="test_accuracy")
    assert [key[2] for key in found if key[0] == "svm"] == list("1234567")


@pytest.mark.parametrize("dropped", [[0], [3], [3, 12]])
def test_cross_validate_with_rows_dropped_and_no_fold_to_go_by_is_refused(dropped):
    with pytest.raises(ResultsError, match="lacks rows"):
        scores_of(validated().reset_index(drop=True).drop(dropped))


def test_cross_validate_with_an_index_for_each_run_is_not_doubted():
    table = validated(best_c=[1, 1, 2, 2] * 4, test_accuracy=np.arange(16) / 16)
    expected = scores_of(table.assign(fold=table.index))
    assert scores_of(table) == expected
    assert scores_of(table.reset_index(names="level_1").sample(frac=1, random_state=0)) == expected


def test_cross_validate_index_that_is_no_fold_gives_only_the_order():
    table = validated(fit_time=list(range(8)) * 2)
    expected = scores_of(table)
    assert scores_of(table.set_axis([0] * 8 + [1] * 8)) == expected
    interleaved = table.set_axis([*range(0, 16, 2), *range(1, 16, 2)])
    assert scores_of(interleaved.iloc[:8], interleaved.iloc[8:], as_dataset="iris") == expected


def test_cross_validate_of_several_settings_is_not_one_learner(write):
    table = validated(["tree"] * 2, max_depth=[1] * 8 + [3] * 8)
    path = write(table.to_csv(index=False))
    with pytest.raises(ResultsError, match="several values in the column 'max_depth'"):
        scores_of(path)
    found = scores_of(path, learner_column=["model", "max_depth"])
    assert {key[0] for key in found} == {"tree_1", "tree_3"}
    assert len({key[2] for key in scores_of(path, case_by_order=True, folds=8)}) == 16


def test_cross_validate_added_twice_gives_no_more_folds(write):
    twice = pd.concat([validated(), validated()])
    assert scores_of(twice) == scores_of(validated())
    with pytest.raises(ResultsError, match="added twice"):
        scores_of(write(twice.to_csv(index=False)))


def test_many_splits_are_refused_until_their_design_is_given():
    results = cross_validate(
        SVC(), *IRIS, cv=RepeatedKFold(n_splits=4, n_repeats=3, random_state=0)
    )
    with pytest.raises(ResultsError, match=r"(?s)12 splits.*folds=4.*cases_are='folds'"):
        batch_of(results, as_learner="svm")
    (design,) = batch_of(results, as_learner="svm", folds=4).designs.values()
    assert (design.bare, design.folds, design.by_user) == ("fold", 4, True)


def test_halving_gives_only_its_last_round_as_each_has_other_test_sets():
    grid = {"C": [0.1, 1, 10, 100]}
    results = (
        HalvingGridSearchCV(SVC(), grid, cv=3, factor=2, random_state=0).fit(*IRIS).cv_results_
    )
    assert list(results["iter"]) == [0, 0, 0, 0, 1, 1, 2]
    assert list(scores_of(results, measure="test_score").values()) == [
        results[f"split{fold}_test_score"][-1] for fold in range(3)
    ]
    assert len(scores_of(results, where="iter=1", measure="test_score")) == 6


def search(*settings):
    scores = np.random.default_rng(0).random((2, len(settings)))
    columns = {"param_k": pd.Series(settings, dtype=object), "params": [{"k": k} for k in settings]}
    return pd.DataFrame(columns | {f"split{n}_test_score": scores[n] for n in (0, 1)})


def test_candidates_1_and_1_point_0_differ_and_one_drawn_twice_is_one(write):
    path = write(search(1, 1.0, 2, 2).to_csv())
    assert batch_of(path).scores.learner.names == ["k=1", "k=1.0", "k=2"]
    with pytest.raises(ResultsError, match="Duplicate key"):
        batch_of(write(pd.concat([search(1, 2), search(2, 1)]).to_csv(index=False)))


def test_mlflow_reads_the_runs_that_have_the_measure(write):
    header = "run_id,experiment_id,params.model,params.C,metrics.acc,metrics.cv_acc,"
    rows = "tags.mlflow.parentRunId\np,1,a,,.7,,\nc1,1,a,1,,.5,p\nc2,1,a,2,,.6,p\n"
    path = write(header + rows, "d.csv")
    assert scores_of(path) == {("a", "d", "", "acc"): 0.7}
    trials = scores_of(path, measure="cv_acc", learner_column=["params.model", "params.C"])
    assert list(trials.values()) == [0.5, 0.6]


def test_downloaded_runs_that_only_group_others_are_skipped(write):
    text = "Run ID,Name,Status,model,fold,acc\n1,x,FINISHED,a,,\n2,y,FINISHED,a,0,.5\n"
    assert scores_of(write(text, "d.csv")) == {("a", "d", "0", "acc"): 0.5}


def test_openml_values_are_folds(write):
    header = "setup_id,flow_name,data_name,function,value,values\n"
    found = scores_of(write(header + '4,J48,iris,kappa,,"[0.5, 0.25]"\n'))
    assert found == {
        ("J48 setup 4", "iris", fold, "kappa"): v for fold, v in [("0", 0.5), ("1", 0.25)]
    }


def test_tidymodels_configuration_is_the_learner(write):
    rows = "".join(f"Fold1,rsq,standard,.{n},Model{n}\n" for n in (1, 2))
    path = write("id,.metric,.estimator,.estimate,.config\n" + rows)
    assert batch_of(path).scores.learner.names == ["Model1", "Model2"]


def test_mlr3_iterations_are_folds_and_their_repeats_must_be_given(write):
    rows = "".join(f"1,iris,rpart,{{0}},{n},.{n}\n" for n in range(1, 7))
    text = "nr,task_id,learner_id,resampling_id,iteration,classif.ce\n" + rows
    assert batch_of(write(text.format("cv"))).designs["iris"].bare == "fold"
    assert advice_for(write(text.format("repeated_cv"))) == [{"folds": 3}, {"folds": 2}]


def test_weka_gives_its_ratio_and_the_measures_of_all_classes():
    batch = batch_of(FIXTURES / "weka_J48.csv")
    assert [design.test_train_ratio for design in batch.designs.values()] == [1]
    assert "Weighted_avg_area_under_ROC" in batch.scores.measure.names
    assert "Area_under_ROC" not in batch.scores.measure.names


def test_what_a_tool_writes_beside_its_results_is_not_read(write, tmp_path):
    write("Resamples:,0,1\nd,.5,.6\n", "tsml/Accuracy/all_resamples/A_accuracy.csv")
    for name in ("Accuracy/accuracy_mean", "Accuracy/accuracy_ranks", "classification_summary"):
        write("Estimators:,A\nd,1\n", f"tsml/{name}.csv")
    assert list(scores_of(tmp_path / "tsml").values()) == [0.5, 0.6]
    write("a,b,predictions,truth\n.9,.1,a,a\n", "tpot.x/predictions/kc1/3/predictions.csv")
    write('{"framework": "tpot"}', "tpot.x/predictions/kc1/3/metadata.json")
    assert len(batch_of(tmp_path / "tpot.x").sources) == 1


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


def test_ray_tunes_trial_is_the_learner_and_its_configuration_gives_tags(write):
    header = "accuracy,training_iteration,trial_id,pid,time_total_s,config/lr,config/model\n"
    path = write(header + ".5,3,t_0,71,9.5,0.1,cnn\n.75,3,t_1,72,8.5,0.2,cnn\n")
    assert measures_of(path) == ["accuracy", "time_total_s"]
    assert batch_of(path).tags["t_1"] == {"lr": "0.2", "model": "cnn"}


def test_optunas_named_value_is_read(write):
    path = write("number,value_rmse,datetime_start,state\n0,1.5,2024-01-01,COMPLETE\n", "d.csv")
    assert scores_of(path) == {("trial 0", "d", "", "rmse"): 1.5}
    path.write_text(path.read_text().upper())
    assert scores_of(path) == {("trial 0", "d", "", "RMSE"): 1.5}


@pytest.mark.parametrize(
    ("empty", "expected"),
    [(0.25, {"0.nii": 0.75, "1.nii": 0.25}), (float("nan"), {"": 0.75})],
)
def test_nnunets_images_are_cases_unless_one_had_nothing_to_find(write, tmp_path, empty, expected):
    for trainer, dices in {"Plain": [0.75, empty], "Deep": [0.5, 0.0]}.items():
        images = [
            {"metrics": {"1": {"Dice": dice, "FP": 3}}, "reference_file": f"/truth/{n}.nii"}
            for n, dice in enumerate(dices)
        ]
        summary = {"foreground_mean": {"Dice": np.nanmean(dices)}, "metric_per_case": images}
        write(json.dumps(summary), f"Dataset007/{trainer}/summary.json")
    scores = scores_of(tmp_path)
    assert {key[1] for key in scores} == {"Dataset007"}
    assert {key[2]: value for key, value in scores.items() if key[0] == "Plain"} == expected


def test_battles_are_refused_at_once(write):
    with pytest.raises(ResultsError, match="pairwise preferences, which are not read"):
        batch_of(write("question_id,model_a,model_b,winner\n1,oak,elm,model_a\n"))
