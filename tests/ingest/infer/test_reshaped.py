"""Tables as pandas and R reshape them, and as papers print them."""

import pandas as pd
import pytest
from ingest.helpers import advice_for, batch_of, measures_of, predictions_of, scores_of

from resultsdb import ResultsError

LONG = pd.DataFrame(
    {
        "dataset": ["iris", "iris", "wine", "wine"],
        "model": ["svm", "rf", "svm", "rf"],
        "acc": [0.9, 0.8, 0.7, 0.6],
        "f1": [0.5, 0.4, 0.3, 0.2],
    }
)
BOTH = {
    (row.model, row.dataset, "", measure): getattr(row, measure)
    for row in LONG.itertuples()
    for measure in ("acc", "f1")
}
ACC = {key: value for key, value in BOTH.items() if key[3] == "acc"}
WIDE = "dataset,svm,rf\niris,.9,.8\nwine,.7,.6\n"


@pytest.mark.parametrize("index", ["kept", "reset", "dropped"])
def test_aggregates_under_two_header_rows_read_as_the_frame_does(write, either_size, index):
    table = LONG.groupby(["dataset", "model"]).agg(["mean", "std"])
    text = (table if index == "kept" else table.reset_index()).to_csv(index=index != "dropped")
    assert scores_of(write(text)) == scores_of(table)
    assert scores_of(write(text))["rf", "wine", "", "f1_mean"] == 0.2


@pytest.mark.parametrize("margins", [False, True])
@pytest.mark.parametrize(("values", "expected"), [(["acc", "f1"], BOTH), (["acc"], ACC)])
def test_pivot_table_gives_its_learners_and_measures(write, values, expected, margins):
    table = LONG.pivot_table(values, "dataset", "model", margins=margins)
    assert scores_of(table) == scores_of(write(table.to_csv())) == expected


def test_dataset_or_learner_called_all_is_kept(write):
    assert "All" in batch_of(write(WIDE.replace("wine", "All"))).scores.dataset.names
    assert "All" in batch_of(write(WIDE.replace("rf", "All"))).scores.learner.names


def test_mean_among_other_aggregates_takes_the_given_measure(write):
    text = LONG.groupby(["dataset", "model"]).acc.agg(["mean", "min", "max"]).to_csv()
    assert measures_of(write(text), as_measure="acc") == ["acc", "min", "max"]


@pytest.mark.parametrize(
    "header",
    [
        "dataset,svm_acc,svm_f1,rf_acc,rf_f1",
        "dataset,acc svm,f1 svm,acc rf,f1 rf",
        "dataset,svm~acc,svm~f1,rf~acc,rf~f1",
        ",svm,,rf,\ndataset,acc,f1,acc,f1",
        "dataset,svm,,rf,\n,acc,f1,acc,f1",
    ],
)
def test_header_with_a_learner_and_a_measure_gives_both(write, header):
    assert scores_of(write(f"{header}\niris,.9,.5,.8,.4\nwine,.7,.3,.6,.2\n")) == BOTH


def test_unknown_measure_beside_a_known_one_is_not_part_of_the_learner(write):
    path = write(",svm,,rf,\ndataset,acc,skill,acc,skill\niris,.9,.5,.8,.4\n")
    assert measures_of(path) == ["acc", "skill"]


@pytest.mark.parametrize("names", ["focal_loss,hinge_loss", "svm_auc,rf_f1", "SE-ResNet,deep_var"])
def test_learners_that_resemble_measures_keep_their_names(write, names):
    path = write(f"dataset,{names}\niris,.9,.8\n")
    assert batch_of(path, as_measure="acc").scores.learner.names == names.split(",")


@pytest.mark.parametrize(
    "text",
    [
        "dataset,svm,svm_std,rf,rf (SD)\niris,.9,.1,.8,.1\nwine,.7,.1,.6,.1\n",
        "dataset,svm,svm,rf,rf\n,mean,std,mean,std\niris,.9,.1,.8,.1\nwine,.7,.1,.6,.1\n",
        "No.,dataset,Inst.,Attr.,svm,rf\n1,iris,150,4,.9,.8\n2,wine,178,13,.7,.6\n",
        "dataset,svm,rf,Best\niris,.9,.8,.9\nwine,.7,.6,.7\n",
        WIDE + "Avg.,.8,.7\nWins,2,0\nBest,2,0\nMax,.9,.8\nMean rank,1,2\n",
        "model,Params (M),iris,wine\nsvm,1.5,.9,.7\nrf,2.5,.8,.6\n",
        "|model|iris|wine|\n|-|-|-|\n|*Kernels*|||\n|svm|.9|.7|\n|**Trees**|\n|rf|.8|.6|\n",
        ",acc,\nmodel,svm,rf\ndataset,,\niris,.9,.8\nwine,.7,.6\n",
        "dataset,svm,rf\niris,tensor(0.9),np.float64(0.8)\n"
        "wine,\"tensor(0.7, device='cuda:0')\",.6\n",
    ],
)
def test_what_surrounds_the_scores_is_neither_learner_nor_dataset(write, text):
    assert scores_of(write(text), as_measure="acc") == ACC


@pytest.mark.parametrize(
    "text",
    [
        "dataset,svm,rf,Best,Improvement,Δ\niris,.9,.8,.9,12%,.1\nwine,.7,.6,.7,16%,.1\n",
        WIDE + "Ave.,.8,.7\nNo. of wins,2,0\nBest,2,0\nMax,.9,.8\nFriedman rank,1,2\n",
        WIDE + "p-value,.6,.7\n",
        WIDE.replace("\n", "\n,R1,BLEU\n", 1),
        LONG.drop(columns="f1").to_csv(index=False) + "iris,Rel. improvement,.12\n",
    ],
)
def test_rarer_summaries_and_a_second_header_are_left_out_by_the_first_command(write, text):
    path = write(text)
    assert scores_of(path, **advice_for(path, as_measure="acc")[0]) == ACC


def test_max_that_is_not_the_greatest_of_the_rest_is_a_learner(write):
    path = write("dataset,A,B,Max\nx,.5,.7,.6\ny,.5,.7,.701\n")
    assert batch_of(path).scores.learner.names == ["A", "B", "Max"]


def test_rows_named_after_measures_or_folds_are_not_datasets(write):
    by_measure = scores_of(write(",svm,rf\nacc,.9,.8\nrmse,.3,.4\n", "d.csv"))
    assert by_measure["rf", "d", "", "rmse"] == 0.4
    by_fold = scores_of(write(",svm,rf\nFold 1,.9,.8\nFold 2,.7,.6\nMean,.8,.7\n", "d.csv"))
    assert {key[1:3] for key in by_fold} == {("d", "Fold 1"), ("d", "Fold 2")}


def test_row_names_beside_learners_are_not_datasets(write):
    path = write(",Model,Accuracy\nlr,Logistic Regression,.9\nrf,Random Forest,.8\n", "d.csv")
    assert batch_of(path).scores.dataset.names == ["d"]


@pytest.mark.parametrize("aggregates", [["mean", "std"], ["mean", "std", "min", "count"]])
def test_pivot_with_the_aggregate_first_gives_its_means(write, aggregates):
    table = pd.concat([LONG, LONG]).pivot_table("acc", "dataset", "model", aggfunc=aggregates)
    assert scores_of(table, as_measure="acc") == ACC
    assert scores_of(write(table.to_csv()), as_measure="acc") == ACC


def test_pivot_of_means_and_medians_is_not_twice_the_learners():
    table = LONG.pivot_table("acc", "dataset", "model", aggfunc=["mean", "median"])
    with pytest.raises(ResultsError, match="may sum up the same scores"):
        scores_of(table, as_measure="acc")
    assert len(scores_of(table, as_measure="acc", layout="learners")) == 8


@pytest.mark.parametrize("spread", ["stderr", "std_err", "ci95"])
def test_spread_beside_its_learner_is_skipped(write, spread):
    text = f"dataset,svm,svm_{spread},rf,rf_{spread}\niris,.9,.1,.8,.1\nwine,.7,.1,.6,.1\n"
    assert scores_of(write(text), as_measure="acc") == ACC


def test_pivot_by_fold_loses_its_margins_and_keeps_each_of_its_values(write):
    long = pd.concat([LONG.assign(fold=0), LONG.assign(fold=1, acc=LONG.acc / 2)])
    table = long.pivot_table(["acc", "f1"], "model", ["dataset", "fold"])
    assert scores_of(table) == scores_of(long)
    iris = long[long.dataset == "iris"].drop(columns="f1")
    text = iris.pivot_table("acc", "fold", "model", margins=True).to_csv()
    assert scores_of(write(text, "iris.csv"), as_measure="acc") == scores_of(iris)


def test_row_numbers_that_r_wrote_twice_are_no_learner(write):
    text = '"","X","dataset","svm","rf"\n"1",1,"iris",.9,.8\n"2",2,"wine",.7,.6\n'
    assert scores_of(write(text), as_measure="acc") == ACC


def test_precision_in_bits_is_a_setting_and_true_is_one(write):
    path = write("model,question_id,precision,correct\na,1,16,True\na,2,16,False\n", "d.csv")
    expected = {("a", "d", "1", "correct"): 1, ("a", "d", "2", "correct"): 0}
    assert scores_of(path, higher_is_better="correct") == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("model,seed,epoch,acc\na,0,1,.5\na,0,2,.7\n", "steps of training are not cases"),
        ("model,instance,error\na,1,-2.5\na,2,1.5\n", "has both signs"),
    ],
)
def test_learning_curves_and_residuals_are_refused(write, text, cause):
    with pytest.raises(ResultsError, match=cause):
        batch_of(write(text))


@pytest.mark.parametrize(
    "text",
    [
        "Project,Actual Effort,ols\n1,10.5,9\n2,20.5,19\n",
        "Project,model,Actual Effort,Predicted Effort\n1,ols,10.5,9\n2,ols,20.5,19\n",
        "unique_id,horizon,y,ols,ols-lo-95\n7,1,10.5,9,8\n7,2,20.5,19,18\n",
        "actual,ols_pred,ols_pred_std\n10.5,9,1\n20.5,19,1\n",
    ],
)
def test_estimates_and_forecasts_are_told_from_what_stands_beside_them(write, text):
    expected = {("ols", "d", "", "1"): (10.5, 9), ("ols", "d", "", "2"): (20.5, 19)}
    assert predictions_of(write(text, "d.csv")) == expected


@pytest.mark.parametrize(
    "names",
    [
        "ResNet,SE-ResNet,VAR",
        "nb,nb_count,nb_iqr",
        "avg_pool,std_pool,attention",
        "bert,bert_lower,step",
    ],
)
def test_learner_whose_name_looks_like_a_spread_or_a_time_is_kept(write, names):
    scores = scores_of(write(f"dataset,{names}\ncifar,.8,.9,.7\n"), as_measure="acc")
    predictions = predictions_of(write(f"actual,{names}\n1.5,.8,.9,.7\n"))
    assert {key[0] for key in scores} == {key[0] for key in predictions} == set(names.split(","))


def test_a_sorted_frames_row_numbers_are_no_names():
    table = pd.DataFrame({"fold": [0, 1, 2], "svm": [0.9, 0.8, 0.7], "rf": [0.6, 0.5, 0.4]})
    assert scores_of(table.iloc[[2, 0, 1]], as_measure="acc") == scores_of(table, as_measure="acc")


def test_counts_of_actual_and_predicted_beside_a_measure_are_no_predictions(write):
    text = "model,id,accuracy,actual_positives,predicted_positives\nsvm,1,.9,40,41\n"
    assert "accuracy" in measures_of(write(text))


@pytest.mark.parametrize("margins", [False, True])
@pytest.mark.parametrize(
    "across",
    [["dataset", "model"], ["model", "metric"], ["metric", "dataset"], ["model", "fold"]],
    ids="-".join,
)
def test_pivot_on_two_columns_takes_a_name_from_each(write, either_size, across, margins):
    melted = LONG.melt(["dataset", "model"], var_name="metric")
    long = pd.concat([melted.assign(fold=0), melted.assign(fold=1, value=melted.value / 2)])
    down = [name for name in ("dataset", "model", "metric", "fold") if name not in across]
    table = long.pivot_table("value", down, across, margins=margins)
    assert scores_of(table) == scores_of(write(table.to_csv())) == scores_of(long)


def test_tidymodels_estimator_is_not_the_learner(write):
    text = "wflow_id,id,.metric,.estimator,.estimate\nrf,Fold01,rsq,standard,.9\n"
    assert scores_of(write(text, "d.csv")) == {("rf", "d", "Fold01", "rsq"): 0.9}


def test_negated_errors_are_refused_until_named_or_directed(write):
    path = write("dataset,svm,rf\niris,-3.2,-2.2\n")
    with pytest.raises(ResultsError, match="scikit-learn does, pass --higher-is-better 'rmse'"):
        batch_of(path, as_measure="rmse")
    for name in ("test_max_error", "test_loss", "pinball_loss", "hamming_loss"):
        with pytest.raises(ResultsError, match="nothing above 0"):
            batch_of(path, as_measure=name)
    with pytest.raises(ResultsError, match="turn its signs back"):
        batch_of(write("dataset,svm,rf\niris,-3.2,2.2\n"), as_measure="rmse")
    assert measures_of(path, as_measure="neg_rmse") == ["neg_rmse"]
    assert measures_of(path, as_measure="rmse", higher_is_better="rmse") == ["rmse"]


def test_table_pasted_with_spaces_in_its_cells_is_refused_with_the_cause(write):
    with pytest.raises(ResultsError, match="single column"):
        batch_of(write("Dataset SVM RF\niris 95.3 ± 1.2 96.0 ± 1.0\n"))


def test_list_of_dictionaries_is_one_table():
    assert scores_of(*LONG.to_dict("records")) == BOTH


def test_name_with_a_no_break_space_is_the_same_name(write):
    path = write("learner,dataset,acc\nNaive Bayes,a,.5\nNaive\xa0Bayes,b,.6\n")
    assert batch_of(path).scores.learner.names == ["Naive Bayes"]


def test_export_with_headers_in_capitals_is_still_an_export(write):
    path = write(
        "RESULTSDB_RECORD,LEARNER,DATASET,CASE_LABEL,MEASURE,VALUE,PROPERTY,SETTING\n"
        "score,a,d,1,skill,0.5,,\nmeasure,,,,skill,,direction,lower\n"
    )
    assert batch_of(path).measures["skill"].direction == "lower"
