"""Filters, status, partitions and summaries work alike in every layout."""

import pytest
from ingest.helpers import advice_for, batch_of, predictions_of, scores_of

from resultsdb.errors import ResultsError

# One score of `a` on `d`, in a table with one more column.
LAYOUTS = [
    ("learner,dataset,{},acc", "a,d,{},.5"),
    ("learner,dataset,{},metric,value", "a,d,{},acc,.5"),
    ("dataset,{},a", "d,{},.5"),
    ("learner,{},d", "a,{},.5"),
    ("learner,dataset,{},fold1", "a,d,{},.5"),
]
ACROSS = [None, None, "learners", "datasets", "cases"]


@pytest.fixture(params=range(len(LAYOUTS)))
def read_with(request, write):
    def scores(column, *cells, **options):
        header, row = LAYOUTS[request.param]
        path = write("\n".join([header.format(column), *map(row.format, cells)]))
        found = scores_of(path, layout=ACROSS[request.param], as_measure="acc", **options)
        return {key[3]: value for key, value in found.items()}

    return scores


@pytest.mark.parametrize(("column", "cell"), [("status", "FAILED"), ("runstatus", "memout")])
def test_failed_run_has_no_score(read_with, column, cell):
    assert read_with(column, cell) == {"acc": None}
    assert read_with(column, "ok") == {"acc": 0.5}


def test_pruned_run_is_skipped(read_with):
    assert read_with("state", "FAIL", "PRUNED") == {"acc": None}


def test_training_score_is_a_measure_of_its_own(read_with):
    assert read_with("split", "train", "test") == {"train_acc": 0.5, "acc": 0.5}


def test_where_keeps_some_rows(read_with):
    assert read_with("split", "train", "test", where="split=test") == {"acc": 0.5}
    assert read_with("split", "train", "test", where="Split!=te*") == {"train_acc": 0.5}


def test_failed_run_has_no_predictions(write):
    path = write("learner,dataset,id,status,actual,predicted\na,d,1,crashed,1.5,1.5\n")
    assert predictions_of(path) == {("a", "d", "", "1"): (1.5, None)}


def test_unknown_status_is_not_taken_for_success(write):
    path = write("learner,dataset,status,acc\na,d,ok,.5\nb,d,segv,.9\n")
    assert [len(scores_of(path, **offer)) for offer in advice_for(path)] == [1, 2]


def test_where_passes_over_a_file_but_must_leave_something(write):
    paths = [write(f"learner,dataset,k,acc\na,d,{k}.0,.{k}\n", f"{k}.csv") for k in (1, 2)]
    assert scores_of(*paths, where="k=2") == {("a", "d", "", "acc"): 0.2}
    with pytest.raises(ResultsError, match="no row meets --where"):
        batch_of(*paths, where="k=3")
    with pytest.raises(ResultsError, match="no column 'j' for --where"):
        batch_of(*paths, where="j=1")


def test_ignored_column_is_a_header_a_glob_or_a_position(write):
    path = write("dataset,A,old_1,old_2,B,C\nd,.1,.2,.3,.4,.5\n")
    assert batch_of(path, ignore_column=["OLD_*", "6"]).scores.learner.names == ["A", "B"]
    with pytest.raises(ResultsError, match="'new' matches no column"):
        batch_of(path, ignore_column="new")


@pytest.mark.parametrize(
    "text",
    [
        "dataset,fold,a,b,All\nd,1,.2,.4,.3\nd,2,.4,.8,.6\n",
        "learner,fold,acc\na,1,.2\nb,1,.4\nAverage,1,.3\na,2,.4\nb,2,.8\nAverage,2,.6\n",
        "learner,fold 1,fold 2,All\na,.2,.4,.3\nb,.4,.8,.6\nAll,.3,.6,.45\n",
    ],
)
def test_margins_are_neither_learners_nor_cases(write, text):
    found = scores_of(write(text, "d.csv"), as_measure="acc")
    assert {(key[0], key[2]): value for key, value in found.items()} == {
        ("a", "1"): 0.2,
        ("b", "1"): 0.4,
        ("a", "2"): 0.4,
        ("b", "2"): 0.8,
    }


def test_margin_of_two_header_rows_takes_no_fold_with_it(write):
    text = "model,a,b,All\ndataset,d,d,\nfold,,,\n1,.2,.4,.3\n2,.4,.8,.6\n"
    assert len(scores_of(write(text))) == 4


def test_what_is_nearly_the_average_is_asked_about(write):
    path = write("dataset,A,B,Mean\nx,.800,.900,.860\ny,.700,.800,.745\n")
    assert advice_for(path) == [{"ignore_column": ["Mean"]}, {"trust_scales": True}]


def test_name_written_once_holds_for_the_rows_below_it(write):
    path = write("dataset,model,acc\nd,a,.1\n,b,.2\ne,a,.3\n,b,.4\n")
    assert scores_of(path)["b", "e", "", "acc"] == 0.4
    with pytest.raises(ResultsError, match="line 4, column 'dataset': the dataset is empty"):
        batch_of(write("dataset,model,acc\nd,a,.1\nd,b,.2\n,c,.3\n"))


def test_totals_are_skipped_but_a_setting_called_all_is_not(write):
    text = "model,dataset,k,acc\na,d,1,.1\na,d,2,.2\na,{},all,.3\n"
    options = {"learner_column": ["model", "k"]}
    assert len(scores_of(write(text.format("d")), **options)) == 3
    best = advice_for(write(text.format("all")))[0]
    assert list(scores_of(write(text.format("all")), **best).values()) == [0.1, 0.2]


@pytest.mark.parametrize(
    "text",
    [
        "model,id,actual,predicted\na,1,1.5,1\na,2,2.5,2\nTotal,3,4,3\n",
        "id,actual,a\n1,1.5,1\n2,2.5,2\nSum,4,3\n",
    ],
)
def test_spreadsheets_total_is_no_prediction(write, text):
    assert list(predictions_of(write(text)).values()) == [(1.5, 1), (2.5, 2)]
