import pytest
from ingest.helpers import batch_of, scores_of, spelled

from resultsdb.errors import ResultsError


def accuracy(path, **options):
    right = {}
    for (learner, *_, measure), value in scores_of(path, **options).items():
        if measure == "accuracy":
            right.setdefault(learner, []).append(value)
    return {learner: sum(values) / len(values) for learner, values in right.items()}


def test_classes_that_differ_in_case_among_the_actuals_are_two(write):
    path = write("id,actual,right,wrong\n1,x,x,X\n2,X,X,x\n3,y,Y,x\n")
    assert accuracy(path) == {"right": 1, "wrong": 0}


def test_each_dataset_decides_whether_two_spellings_are_two_classes(write):
    rows = ["letters,1,q,Q", "letters,2,Q,Q", "words,1,q,Q", "words,2,r,R"]
    found = scores_of(write("\n".join(["dataset,id,actual,predicted", *rows])), as_learner="a")
    assert [value for key, value in found.items() if key[3] == "accuracy"] == [0, 1, 1, 1]


def test_true_is_the_class_1_however_it_is_typed(write):
    path = write("id,actual,ints,floats,shouts\n1,True,1,1.0,TRUE\n2,False,0,0.0,FALSE\n")
    assert accuracy(path) == {"ints": 1, "floats": 1, "shouts": 1}


def test_ids_that_differ_in_case_within_a_run_are_two_instances(write):
    path = write("model,dataset,instance,f1\na,d,xY,1\na,d,Xy,0\nb,d,Xy,1\nb,d,xY,1\n")
    assert spelled(batch_of(path).scores.case) == ["xY", "Xy", "Xy", "xY"]


def test_runs_that_spell_a_fold_differently_still_pair(write):
    path = write("model,dataset,fold,f1\na,d,Fold1,1\nb,d,fold1,0\n")
    assert batch_of(path).scores.case.names == ["Fold1"]


def test_joined_spellings_are_reported(write):
    batch = batch_of(write("model,dataset,f1\nMLP,d,1\nmlp,e,0\n"))
    assert batch.scores.learner.names == ["MLP"]
    assert "joined the spellings of a learner: 'MLP' = 'mlp'" in batch.sources[0].notes


def test_letter_case_is_named_as_the_cause_of_a_repeated_key(write):
    with pytest.raises(ResultsError, match=r"'MLP' at .*line 2.*'mlp' at .*only in letter case"):
        batch_of(write("model,dataset,f1\nMLP,d,1\nmlp,d,0\n"))
