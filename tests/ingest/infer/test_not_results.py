"""What stands among results and is none, and its look-alikes that are."""

import pytest
from ingest.helpers import advice_for, batch_of, predictions_of, scores_of

from resultsdb.errors import ResultsError

ACROSS = {"layout": "datasets", "as_measure": "accuracy"}


@pytest.mark.parametrize(
    "text",
    [
        "model,x,y\nLinear,,\na,81.2,85.1\nDeep,,\nb,82.2,84.3\n",
        ",model,x,y\n0,a,81.2,85.1\n1,Graph-based,,\n2,b,82.2,84.3\n",
        "model,x,y\na,81.2,85.1\nb,82.2,84.3\n+aug,+1.3,-0.4\nc,-0.3,-0.1\n",
        "model,x,y\na,81.2,85.1\nb,82.2,84.3\nw/o aug,-1.3,-0.4\n",
        "model,x,y,z\na,81.2,85.1,+3.1\nb,82.2,84.3,-0.2\n",
        "model,x,y,p\na,.812,.851,.04\nb,.822,.843,.32\n",
        "model,x,y\na,.812,.851\nb,.822,.843\np,.04,.32\n",
    ],
)
def test_first_command_leaves_out_sections_differences_and_p_values(write, text):
    path = write(text)
    best = advice_for(path, **ACROSS)[0]
    assert {key[:2] for key in scores_of(path, **best)} == {(a, d) for a in "ab" for d in "xy"}


@pytest.mark.parametrize(
    "rows",
    [
        "a,?,?\nb,.8,.7\nc,.6,.9",
        "a,+.3,-.2\nb,+.1,+.4\nc,0,-.1",
        "a,.3,-.2\nb,-.1,-.4\nc,1e+0,.2",
    ],
)
def test_failed_learners_and_signed_scores_are_read(write, rows):
    assert len(scores_of(write(f"model,x,y\n{rows}\n"), layout="datasets", as_measure="r2")) == 6


@pytest.mark.parametrize(("flag", "train", "test"), [("is_train", True, False), ("is_test", 0, 1)])
def test_flagged_training_rows_do_not_count(write, flag, train, test):
    path = write(f"model,id,{flag},y_true,y_pred\na,1,{train},1.5,1.5\na,2,{test},2.5,3.5\n")
    assert list(predictions_of(path).values()) == [(2.5, 3.5)]
    path = write(f"model,{flag},acc\na,{train},.9\na,{test},.7\n")
    assert {key[3]: v for key, v in scores_of(path).items()} == {"train_acc": 0.9, "acc": 0.7}
    assert "acc" in [key[3] for key in scores_of(write(f"model,{flag},acc\na,{train},.9\n"))]


@pytest.mark.parametrize(
    ("header", "cells", "kept"),
    [
        ("fold,acc,auc,exception", "0.0,0.5,singular matrix", None),
        ("fold,acc,auc,error", "0.0,,ValueError: bad", None),
        ("fold,acc,auc,error", "0.7,,ValueError: one class", 0.7),
        ("fold,acc,auc,error", "0.7,0.6,gaussian", 0.7),
        ("fold,acc,auc,exception", "0.7,0.6,ConvergenceWarning: slow", 0.7),
        ("question_id,acc,auc,error", "0,0,AssertionError", 0),
    ],
)
def test_exception_fails_the_score_beside_it(write, header, cells, kept):
    found = scores_of(write(f"model,{header}\na,1,0.9,0.8,\na,2,{cells}\n"))
    assert [value for key, value in found.items() if key[3] == "acc"] == [0.9, kept]


def test_summary_file_is_no_dataset(write):
    paths = [write("model,acc\na,.9\nb,.8\n", f"{name}.csv") for name in ("x", "summary", "y")]
    assert batch_of(paths[0].parent).scores.dataset.names == ["x", "y"]
    assert batch_of(paths[1]).scores.dataset.names == ["summary"]


def test_rates_are_first_offered_as_measures(write):
    path = write("Arm,Assert rate,Abstention,Coverage\nx,.2,.8,.9\ny,.7,.3,.6\n")
    assert advice_for(path)[0]["layout"] == "measures"


@pytest.mark.parametrize("turn", [list, lambda rows: zip(*rows, strict=True)])
def test_classification_report_is_of_one_learner(write, turn):
    text = (
        ",precision,recall,f1-score,support\n0,.8,.9,.85,10\n1,.7,.6,.65,12\n"
        "accuracy,.77,.77,.77,.77\nmacro avg,.71,.72,.73,22\nweighted avg,.74,.75,.76,22"
    )
    rows = turn([line.split(",") for line in text.splitlines()])
    path = write("\n".join(map(",".join, rows)), "svm.csv")
    assert advice_for(path)[0] == {"as_learner": "svm"}
    assert {key[3]: value for key, value in scores_of(path, as_learner="svm").items()} == {
        "accuracy": 0.77,
        **{"macro_precision": 0.71, "macro_recall": 0.72, "macro_f1": 0.73},
        **{"weighted_precision": 0.74, "weighted_recall": 0.75, "weighted_f1": 0.76},
    }


def test_learner_whose_cells_only_start_like_scores_is_never_passed_over(write):
    with pytest.raises(ResultsError, match=r"column 'b': '0.8 at best' is not a number"):
        batch_of(write("dataset,a,b\nx,0.7,0.8 at best\ny,0.5,0.6 or so\n"))


def test_measure_is_no_setting_for_one_word_of_its_header(write):
    path = write("model,batch loss,batch_size,mean_alpha,f1\na,.1,32,.3,.5\nb,.2,64,.4,.6\n")
    assert batch_of(path).scores.measure.names == ["batch loss", "mean_alpha", "f1"]


def test_headers_worded_like_measures_are_not_guessed_to_be_datasets(write):
    assert (
        advice_for(write(",hit ratio a,skip rate\nsvm,.1,.5\nrf,.2,.6\n"))[0]["layout"]
        == "measures"
    )


def test_first_names_of_a_long_table_are_data_however_they_are_worded(write):
    rows = [f"{m},{d},0.{len(m + d)}" for m in ("Moving Average", "b") for d in ("Total Text", "y")]
    assert len(scores_of(write("\n".join(["model,dataset,mase", *rows])))) == 4


def test_an_index_with_fractions_is_a_measure(write):
    path = write("model,run index,Xie-Beni Index,f1\na,7,.69,.5\nb,8,1.2,.6\n")
    assert batch_of(path).scores.measure.names == ["Xie-Beni Index", "f1"]


def test_columns_with_a_mean_are_no_measures_though_one_stands_beside_them(write):
    path = write("model,lake,hill,moor,Mean,Kappa\na,71,82,63,72,.61\nb,75,88,62,75,.66\n")
    assert batch_of(path, **advice_for(path)[0]).scores.dataset.names == ["lake", "hill", "moor"]


def test_a_moving_average_is_a_learner(write):
    path = write("model,mae,rmse\nlstm,2.5,4.1\narima,2.7,4.4\nMoving average,5.4,8.0\n")
    assert batch_of(path).scores.learner.names == ["lstm", "arima", "Moving average"]


def test_a_column_of_differences_does_not_make_the_ablated_rows_differences(write):
    path = write("model,auc,delta\nfull,.9,\nw/o mixup,.8,-.1\nother,.95,+.05\n")
    assert scores_of(path)["w/o mixup", "results", "", "auc"] == 0.8
