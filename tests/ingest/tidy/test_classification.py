import pytest
from ingest.helpers import scores_of

from resultsdb.errors import ResultsError


def predictions(*rows, classes="p_cat,p_dog"):
    lines = [f"m,d,{number},{row}" for number, row in enumerate(rows)]
    return "\n".join([f"learner,dataset,id,actual,predicted,{classes}", *lines])


@pytest.mark.parametrize(("chances", "total"), [("1,1", "2"), ("0.21,0.33", "0.54")])
def test_probabilities_that_do_not_sum_to_1_are_refused(write, chances, total):
    with pytest.raises(ResultsError, match=rf"line 3.*sum to {total}, not 1"):
        scores_of(write(predictions("cat,cat,.8,.2", f"dog,dog,{chances}")))


def test_rounded_probabilities_are_accepted(write):
    rows = [f"{name},{name},0.3,0.3,0.3" for name in "abc"]
    assert len(scores_of(write(predictions(*rows, classes="p_a,p_b,p_c")))) == 6


def test_a_class_with_no_instance_keeps_its_share(write):
    path = write(predictions("a,a,.5,.25,.25", "b,b,.1,.5,.4", classes="p_a,p_b,p_c"))
    assert scores_of(path)["m", "d", "1", "log_loss"] == pytest.approx(0.693147)


def test_swapped_probability_columns_are_refused(write):
    with pytest.raises(ResultsError, match="probabilities speak against"):
        scores_of(write(predictions(*["cat,cat,.1,.9", "dog,dog,.7,.3"] * 3)))


def test_a_tuned_threshold_is_no_contradiction(write):
    found = scores_of(write(predictions(*["cat,cat,.95,.05", *["dog,dog,.7,.3"] * 3] * 2)))
    assert {value for key, value in found.items() if key[3] == "accuracy"} == {1}


def test_one_learner_that_names_no_class_is_refused_until_trusted(write):
    path = write("model,id,actual,predicted\na,1,cat,cat\na,2,dog,dog\nb,1,cat,0\nb,2,dog,1\n")
    with pytest.raises(ResultsError, match=r"'b' on 'results' predicts no class that occurs"):
        scores_of(path)
    assert scores_of(path, trust_scales=True)["b", "results", "1", "accuracy"] == 0
