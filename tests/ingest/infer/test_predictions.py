import numpy as np
import pandas as pd
import pytest
from ingest.helpers import advice_for, batch_of, predictions_of, scores_of, spelled
from sklearn import metrics

from resultsdb.errors import ResultsError

HEADER = "learner,dataset,instance,actual,predicted\n"


def test_numeric_predictions_keep_split_and_instance_apart(write, either_size):
    text = "model,dataset,fold,repeat,row_id,y_true,y_pred\na,d,2,1,7,1.5,2.5\na,d,2,1,8,3,\n"
    assert predictions_of(write(text), measure="mmre") == {
        ("a", "d", "repeat=1, fold=2", "7"): (1.5, 2.5),
        ("a", "d", "repeat=1, fold=2", "8"): (3, None),
    }


@pytest.mark.parametrize("header", ["id,actual,A,B", "id,y_true,pred_A,B_pred"])
def test_column_for_each_learner_gives_their_predictions(write, header):
    found = predictions_of(write(f"{header}\n7,1.5,2,3\n", "d.csv"))
    assert found == {("A", "d", "", "7"): (1.5, 2), ("B", "d", "", "7"): (1.5, 3)}


def test_predictions_without_instances_pair_by_order_only_on_request(write):
    path = write("learner,dataset,actual,predicted\na,d,1.5,1\nb,d,1.5,2\na,d,2.5,3\n")
    with pytest.raises(ResultsError, match=r"csv --case-by-order\n"):
        batch_of(path)
    assert predictions_of(path, case_by_order=True)["a", "d", "", "2"] == (2.5, 3)


def test_case_column_may_name_the_instance(write):
    path = write("learner,dataset,fold,patient,actual,predicted\na,d,1,p7,1.5,2\n")
    assert list(predictions_of(path, case_column=["fold", "patient"])) == [("a", "d", "1", "p7")]


def test_training_predictions_are_left_out(write):
    text = "learner,dataset,set,id,actual,predicted\na,d,train,1,1.5,1.5\na,d,test,2,2.5,3\n"
    assert list(predictions_of(write(text))) == [("a", "d", "", "2")]


def test_few_whole_numbers_need_a_task(write):
    path = write(HEADER + "a,d,1,1,1\na,d,2,3,2\n")
    with pytest.raises(ResultsError, match=r"(?s)--task classification.*--task regression"):
        batch_of(path)
    assert len(predictions_of(path, task="regression")) == 2
    assert list(scores_of(path, task="classification").values()) == [1, 0]


def test_whole_numbers_that_are_seldom_hit_are_first_offered_as_quantities(write):
    rows = "".join(f"a,d,{n},{10 * n},{10 * n + 3}\n" for n in range(30))
    assert advice_for(write(HEADER + rows))[0] == {"task": "regression"}


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("a,d,1,1.5,2\na,d,2,,2\n", {}, "line 3, column 'actual': the actual value is missing"),
        ("a,d,1,1.5,2\na,d,1,1.5,3\n", {}, "Duplicate key.*instance '1'"),
        ("a,d,1,cat,cat\nb,d,1,dog,cat\n", {}, "actuals disagree.*line 2.*line 3"),
        ("a,d,1,0,0.2\na,d,2,1,0.9\n", {"task": "classification"}, "'0.2' is not a class"),
    ],
)
def test_bad_predictions_are_refused_with_the_cause(write, rows, options, message):
    with pytest.raises(ResultsError, match=message):
        batch_of(write(HEADER + rows), **options)


def test_without_splits_accuracy_pairs_on_instances_and_a_gap_fails(write):
    path = write(HEADER + "a,d,1,cat,Cat\na,d,2,None,None\na,d,3,cat,None\na,d,4,cat,?\n")
    assert scores_of(path) == {
        ("a", "d", str(n), "accuracy"): value for n, value in enumerate([1, 1, 0, None], 1)
    }
    assert spelled(batch_of(path).class_predictions.predicted) == ["cat", "None", "None", ""]


def test_confidence_in_the_predicted_class_is_not_taken_for_a_probability(write):
    text = "learner,dataset,fold,id,actual,predicted,prob\na,d,1,1,yes,yes,.9\na,d,1,2,no,no,{}\n"
    assert "auc" in batch_of(write(text.format(0.2))).scores.measure.names
    assert "auc" not in batch_of(write(text.format(0.8))).scores.measure.names


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize("classes", [2, 4])
def test_measures_of_each_split_equal_scikit_learns(classes):
    rng = np.random.default_rng(classes)
    actual = np.tile(np.arange(60) % classes, 3)
    weights = rng.integers(0, 4, (180, classes)) + np.eye(classes)[0]  # ties, and zeros
    chances = weights / weights.sum(axis=1, keepdims=True)
    frame = pd.DataFrame(chances, columns=[f"p_{label}" for label in range(classes)]).assign(
        learner=np.repeat(["a", "b", "c"], 60),
        dataset="d",
        id=np.tile(np.arange(60), 3),
        fold=np.tile(np.arange(60) // 25, 3),
        actual=actual,
        predicted=chances.argmax(axis=1),
    )
    shuffled = frame.sample(frac=1, random_state=0)
    found = scores_of(shuffled[:100], shuffled[90:])
    assert len(found) == 3 * 3 * 5
    for (learner, fold), rows in frame.groupby(["learner", "fold"]):
        y, guess, p = rows["actual"], rows["predicted"], chances[rows.index]
        expected = {
            "accuracy": metrics.accuracy_score(y, guess),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, guess),
            "macro_f1": metrics.f1_score(y, guess, average="macro"),
            "log_loss": metrics.log_loss(y, p),
            "auc": metrics.roc_auc_score(
                y, p[:, 1] if classes == 2 else p, multi_class="ovr", average="weighted"
            ),
        }
        assert {m: found[learner, "d", str(fold), m] for m in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    "text",
    [
        "id,y_true,age,a_prob\n1,1,40,.75\n2,0,50,.75\n",
        "model,id,y_true,y_prob\na,1,1,.75\na,2,0,.75\n",
        "id,y_true,a_pred,a_proba\n1,yes,yes,.75\n2,no,yes,.75\n",
    ],
)
def test_probability_of_the_positive_class_gives_classes_and_log_loss(write, text):
    found = scores_of(write(text, "d.csv"))
    assert list(found) == [("a", "d", n, m) for m in ("accuracy", "log_loss") for n in "12"]
    assert list(found.values()) == pytest.approx([1, 0, -np.log(0.75), -np.log(0.25)])
