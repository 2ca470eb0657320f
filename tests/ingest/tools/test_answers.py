import json

import pytest
from ingest.helpers import FIXTURES, batch_of, measures_of, scores_of

from resultsdb.errors import ResultsError


@pytest.mark.parametrize(
    "question", ["question_id", "example_id", "doc_id", "task_id", "id", "sample"]
)
@pytest.mark.parametrize(
    ("mark", "right", "wrong"), [("correct", True, False), ("pass1", 1.0, 0.0)]
)
def test_right_and_wrong_answers_need_no_options(write, question, mark, right, wrong):
    rows = [
        {"benchmark_id": "b", "model": model, question: number, mark: value}
        for model, values in (("x", (right, wrong)), ("y", (wrong, wrong)))
        for number, value in enumerate(values)
    ]
    path = write("\n".join(map(json.dumps, rows)), "marks.jsonl")
    keys = [(model, "b", number, mark) for model in "xy" for number in "01"]
    assert scores_of(path) == dict(zip(keys, [1, 0, 0, 0], strict=True))


def test_a_sample_repeats_a_question(write):
    path = write("model,task_id,sample,passed\na,H/0,0,yes\na,H/0,1,no\na,H/1,0,no\na,H/1,1,no\n")
    found = scores_of(path, as_dataset="d")
    assert (len(found), found["a", "d", "instance=H/0, sample=0", "passed"]) == (4, 1)


def test_a_mark_outranks_the_texts_beside_it_and_they_are_not_stored(write):
    path = write("model,doc_id,target,prediction,correct\na,0,42,It is 42,1\na,1,7,Surely 8,0\n")
    assert list(scores_of(path).values()) == [1, 0]
    assert "Surely" not in repr(batch_of(path))


def test_classes_that_the_mark_only_restates_are_still_predictions(write):
    path = write("model,id,actual,predicted,correct\na,0,cat,cat,True\na,1,dog,cat,False\n")
    assert measures_of(path) == ["accuracy"]


def test_an_answer_that_is_a_number_is_no_measure(write):
    path = write("model,doc_id,answer,model_output,correct\na,0,7,7,1\na,1,8,9,0\n")
    assert measures_of(path) == ["correct"]


def test_true_and_false_for_each_model_read_as_one_and_zero(write):
    path = write("question_id,oak,elm\nq1,True,False\nq2,TRUE,\n", "sums.csv")
    assert scores_of(path, layout="learners", as_measure="correct") == scores_of(
        write("question_id,oak,elm\nq1,1,0\nq2,1,\n", "other/sums.csv"),
        layout="learners",
        as_measure="correct",
    )
    with pytest.raises(ResultsError, match="nothing says what the columns 'oak' and 'elm' are"):
        batch_of(path)


def test_jmetals_indicators_are_measures_of_independent_runs(write):
    text = (FIXTURES / "logs/jmetal/QualityIndicatorSummary.csv").read_text()
    batch = batch_of(write(text + "Brief,ZDT1,0,EP,0.3\n"))
    assert (len(batch.scores.value), batch.scores.measure.names) == (49, ["Time", "HV", "EP"])
    assert (batch.measures["ep"].direction, batch.designs["zdt1"].cases_are) == ("lower", "runs")


def test_optunas_parameters_are_tags_and_a_pruned_trial_is_skipped():
    path = FIXTURES / "logs/optuna/trials.csv"
    found = {key[0]: value for key, value in scores_of(path).items()}
    assert (list(found), found["trial 4"]) == ([f"trial {n}" for n in (0, 1, 3, 4, 5)], None)
    assert batch_of(path).tags["trial 0"] == {"depth": "2", "rate": "0.269388301928541"}
    assert measures_of(FIXTURES / "logs/optuna/two_objectives.csv") == ["accuracy", "latency"]


def test_a_searchs_parameters_are_tags(write):
    path = write(
        "param_C,param_gamma,split0_test_score,split1_test_score\n1,,.5,.6\n9,auto,.7,.8\n"
    )
    assert batch_of(path, as_learner="svm").tags == {
        "svm (C=1)": {"C": "1", "estimator": "svm"},
        "svm (C=9, gamma=auto)": {"C": "9", "gamma": "auto", "estimator": "svm"},
    }
