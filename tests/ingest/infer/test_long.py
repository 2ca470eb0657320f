import pandas as pd
import pytest
from ingest.helpers import batch_of, measures_of, scores_of

from resultsdb.errors import ResultsError
from resultsdb.ingest.options import ReadOptions
from resultsdb.tabular.formula_guard import guard_formula

pytestmark = pytest.mark.usefixtures("either_size")
HEADER = "learner,dataset,fold,accuracy\n"


def test_names_that_look_like_numbers_or_gaps_stay_as_typed(write):
    learners, datasets = ["NA", "None", "null", "1"], ["007", "7", "1e3", "1000", "1.10", "1.1"]
    rows = "".join(f"{a},{d},1,0.5\n" for a in learners for d in datasets)
    scores = batch_of(write(HEADER + rows)).scores
    assert (scores.learner.names, scores.dataset.names) == (learners, datasets)


def test_spellings_of_one_name_merge_into_the_first(write):
    found = scores_of(write(HEADER + "Naïve,d,1,.1\n nai\u0308ve ,D,2.0,.2\n"))
    assert found == {("Naïve", "d", "1", "accuracy"): 0.1, ("Naïve", "d", "2", "accuracy"): 0.2}


def test_name_guarded_for_spreadsheets_reads_back(write):
    names = ["=1+1", "'=x", "-x", "'tis"]
    rows = "".join(f"{guard_formula(name)},d,1,0.5\n" for name in names)
    assert batch_of(write(HEADER + rows)).scores.learner.names == names


@pytest.mark.parametrize(
    "text",
    ["Fold,model,Run,data set,acc\n3,a,1,d,.5", "learner,dataset,repeat,fold,acc\na,d,1,3,.5"],
)
def test_several_case_columns_give_one_label_in_any_order(write, text):
    assert scores_of(write(text)) == {("a", "d", "repeat=1, fold=3", "acc"): 0.5}


def test_case_label_column_is_the_whole_label_and_may_be_empty(write):
    text = 'learner,dataset,case_label,measure,value\na,d,"seed=1, fold=2",f1,.5\na,e,,f1,.6\n'
    expected = {("a", "d", "seed=1, fold=2", "f1"): 0.5, ("a", "e", "", "f1"): 0.6}
    assert scores_of(write(text)) == expected


def test_seed_may_be_empty_for_a_whole_run_but_not_for_part_of_one(write):
    text = "learner,dataset,seed,fold,acc\na,d,7,1,.5\nb,d,,1,.6\n"
    assert set(batch_of(write(text)).scores.case.names) == {"seed=7, fold=1", "1"}
    with pytest.raises(ResultsError, match="line 4, column 'seed': the case is empty"):
        batch_of(write(text + "a,d,,2,.5\n"))


def test_ids_sizes_and_settings_are_ignored_and_reported(write):
    text = "id,learner,dataset,n_train,max_depth,lr,acc,reward,loss\n1,a,d,90,3,.1,.5,2,hinge\n"
    batch = batch_of(write(text))
    assert batch.scores.measure.names == ["acc", "reward"]
    assert "ignored id, n_train, max_depth, lr and loss" in batch.sources[0].notes


def test_column_given_a_direction_is_a_measure(write):
    path = write("learner,dataset,acc,n_rules\na,d,.5,3\n")
    assert measures_of(path, lower_is_better="n_rules") == ["acc", "n_rules"]


def test_measure_option_takes_an_exact_name_else_a_glob(write):
    path = write("learner,dataset,MASE[0.5],MASE0,f1,f2,acc\na,d,1,2,.3,.4,broken\n")
    assert measures_of(path, measure=["mase[0.5]", "f?"]) == ["MASE[0.5]", "f1", "f2"]
    with pytest.raises(ResultsError, match=r"--measure 'auc' matches none.*f1"):
        batch_of(path, measure="auc")


def test_named_columns_make_a_compound_learner(write):
    path = write("prep,algo,C,set,y\nlog,svm,0.10,d,3\n")
    options = {"dataset_column": "set", "value_column": "y", "as_measure": "mae"}
    found = scores_of(path, learner_column=["prep", "algo", "c"], **options)
    assert found == {("log_svm_0.10", "d", "", "mae"): 3}


def test_train_and_test_rows_are_not_folds(write):
    found = scores_of(write("learner,dataset,split,acc\na,d,train,1\na,d,test,.5\n"))
    assert found == {("a", "d", "", "train_acc"): 1, ("a", "d", "", "acc"): 0.5}


def test_failed_status_fails_the_score_and_a_running_one_is_skipped(write):
    text = "learner,dataset,State,acc\na,d,crashed,.9\nb,d,finished,.5\nc,d,running,.1\n"
    assert scores_of(write(text)) == {("a", "d", "", "acc"): None, ("b", "d", "", "acc"): 0.5}


def test_summary_rows_are_skipped_but_a_learner_called_mean_is_not(write):
    text = HEADER + "mean,d,1,.5\nmean,d,mean,.5\nmean,Average,1,.5\nTotal,,,1\n"
    assert scores_of(write(text)) == {("mean", "d", "1", "accuracy"): 0.5}


def test_repeated_key_is_one_score_and_a_value_fills_a_failure(write):
    found = scores_of(write(HEADER + "a,d,1,.5\na,d,1,.5\na,d,2,\na,d,2,.6\na,d,2,NA\n"))
    assert list(found.values()) == [0.5, 0.6]


def test_conflicting_key_names_both_lines_and_the_column_that_differs(write):
    path = write("learner,dataset,kernel,acc\n\nb,d,x,.1\na,d,rbf,.5\na,d,linear,.6\n")
    with pytest.raises(ResultsError, match=r"line 4.*line 5.*differ in 'kernel'"):
        batch_of(path)


def test_empty_cell_of_a_lone_column_keeps_its_place(write):
    path = write(pd.DataFrame({"acc": [0.5, None, 0.7]}).to_csv(index=False))
    assert list(scores_of(path, as_learner="a", case_by_order=True).values()) == [0.5, None, 0.7]


def test_stated_names_beat_columns_that_only_might_hold_them(write):
    path = write("framework,project,mean,std\ntorch,thesis,.5,.1\n")
    found = scores_of(path, as_learner="a", as_dataset="d", as_measure="acc")
    assert found == {("a", "d", "", "acc"): 0.5, ("a", "d", "", "std"): 0.1}


def test_unlabelled_folds_need_case_by_order(write):
    path = write("learner,dataset,acc\na,d,.5\nb,d,.1\na,d,.6\n")
    with pytest.raises(ResultsError, match="--case-by-order"):
        batch_of(path)
    assert scores_of(path, case_by_order=True)["a", "d", "2", "acc"] == 0.6


@pytest.mark.parametrize("good_rows", [0, 300])
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,d,1,0.5x", ", column 'accuracy': '0.5x' is not a number"),
        ("a,d,1,1_0", ", column 'accuracy': '1_0' is not a number"),
        (",d,1,0.5", ", column 'learner': the learner is empty"),
        ("a\0,d,1,0.5", ", column 'learner': .* NUL"),
        ("a" * 1001 + ",d,1,0.5", ", column 'learner': .* longer than 1,000"),
        ("a,d,1", ": a ragged row, with 3 cells"),
        ("a,d,1,0,5", ": a ragged row, with 5 cells"),
        ('a,"d,1,0.5', ": the quotes do not pair up"),
        (HEADER.strip(), ": a second header, so several tables are stacked"),
    ],
)
def test_bad_row_names_its_true_line(write, good_rows, row, message):
    good = "".join(f"g,d,{n},0.5\n" for n in range(good_rows))
    path = write(HEADER + good + '"two\nlines",d,1,0.5\n\n,,,\n' + row + "\nz,d,1,0.5\n")
    with pytest.raises(ResultsError, match=f"results.csv, line {good_rows + 6}{message}"):
        batch_of(path)


def test_file_without_a_dataset_is_its_own_dataset(write):
    paths = [write("learner,acc\na,.5\nb,.6\n", f"{name}.csv") for name in ("iris", "wine")]
    assert batch_of(*paths).scores.dataset.names == ["iris", "wine"]


@pytest.mark.parametrize(
    ("names", "second"), [(("x/r.csv", "y/r.csv"), "a,2,.5"), (("a.csv", "b.csv"), "b,1,.5")]
)
def test_files_that_may_or_may_not_share_a_dataset_are_refused(write, names, second):
    paths = [
        write(f"learner,fold,acc\n{row}", n)
        for n, row in zip(names, ["a,1,.5", second], strict=True)
    ]
    with pytest.raises(ResultsError, match="--as-dataset"):
        batch_of(*paths)
    assert len(scores_of(*paths, as_dataset="d")) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("learner,dataset,note\na,d,fine\n", "has no measure"),
        ("who,dataset,acc\na,d,.5\n", "--learner-column who"),
        ("model,method,dataset,acc\na,x,d,.5\na,y,d,.5\n", "could be in 'model' and 'method'"),
        ("learner,dataset,acc,ACC\na,d,.5,.6\n", "2 columns called 'acc'"),
        ("a,d,1,0.5\nb,d,1,0.6\n", "not a header"),
        ("dataset,A,B\nx,0,91,0,72\ny,0,83,0,64\n", "line 2: a ragged row"),
        (HEADER, "no rows"),
        ("", "is empty"),
    ],
)
def test_unusable_table_is_refused_with_the_cause(write, text, message):
    with pytest.raises(ResultsError, match=message):
        batch_of(write(text))


def test_fractions_against_percentages_are_refused_unless_trusted(write):
    path = write(HEADER + "a,d,1,91.2\nb,d,1,0.93\n")
    with pytest.raises(ResultsError, match=r"mixes fractions with percentages.*'b' has 0\.93"):
        batch_of(path)
    assert len(scores_of(path, trust_scales=True)) == 2


def test_weak_learner_under_one_percent_on_few_datasets_is_accepted(write):
    rows = "a,d,1,70\nb,d,1,0.9\na,e,1,80\nb,e,1,50\na,f,1,80\nb,f,1,33\n"
    assert len(scores_of(write(HEADER + rows))) == 6


def test_frame_keeps_its_named_index_and_is_left_unchanged():
    frame = pd.DataFrame(
        {"learner": ["a", "b"], "dataset": 7, "fold": 1.0, "status": ["failed", "ok"], "acc": 0.5}
    ).set_index(["learner", "fold"])
    assert scores_of(frame) == {("a", "7", "1", "acc"): None, ("b", "7", "1", "acc"): 0.5}
    assert list(frame["acc"]) == [0.5, 0.5]


@pytest.mark.parametrize(
    "options",
    [{"task": "ranking"}, {"as_learner": " "}, {"higher_is_better": "a", "lower_is_better": ["A"]}],
)
def test_bad_option_is_refused_naming_its_flag(options):
    with pytest.raises(ResultsError, match="--" + next(iter(options)).replace("_", "-")):
        ReadOptions(**options)


def test_header_may_repeat_where_neither_column_is_needed(write):
    assert len(scores_of(write("model,lr,acc,lr\na,.1,.5,.2\n"))) == 1


def test_mean_beside_a_list_of_folds_is_no_score_of_each_fold(write):
    path = write('{"model": "a", "f1_scores": [0.25, 0.75], "f1_mean": 0.5}', "d.json")
    assert measures_of(path, case_by_order=True) == ["f1_scores"]


@pytest.mark.parametrize(
    ("header", "cells", "bare"),
    [
        ("fold", "1", "fold"),
        ("run", "1", "repeat"),
        ("Resample", "Fold01", "fold"),
        ("seed", "1", "seed"),
        ("question_id", "run-1", "instance"),
        ("case", "1", None),
    ],
)
def test_design_says_what_a_bare_label_stands_for(write, header, cells, bare):
    batch = batch_of(write(f"model,dataset,{header},acc\na,D,{cells},.5\n"))
    assert (batch.scores.case.names, batch.designs["d"].bare) == ([cells], bare)


def test_sizes_of_the_sets_give_each_dataset_its_ratio(write):
    rows = "a,d,1,80,20,.5\na,d,2,80,20,.6\na,e,1,50,50,.5\n"
    designs = batch_of(write("model,dataset,run,n_train,n_test,acc\n" + rows)).designs
    assert [designs[name].test_train_ratio for name in "de"] == [0.25, 1]
