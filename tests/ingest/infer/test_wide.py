import pandas as pd
import pytest
from ingest.helpers import advice_for, batch_of, measures_of, scores_of

from resultsdb.errors import ResultsError

EXPECTED = {
    ("A", "iris", "", "acc"): 0.9,
    ("A", "wine", "", "acc"): 0.8,
    ("B", "iris", "", "acc"): 0.7,
    ("B", "wine", "", "acc"): None,
}


@pytest.mark.parametrize(
    "text",
    [
        "dataset,A,B\niris,.9,.7\nwine,.8,-\n",
        "learner,iris,wine\nA,.9,.8\nB,.7,\n",
        ",Data set,#instances,Domain,A,B,Avg.\n0,iris,150,x,.9,.7,.8\n1,wine,178,y,.8,?,.8\n",
        "dataset,A,B,Mean\niris,.9,.7,.8\nwine,.8,,.8\nAverage,.85,.7,1\nW/T/L,2/0/0,0/0/2,\n",
        "model,iris,wine,Avg. rank\nA,.9,.8,1\nB,.7,,2\nMean,.8,.8,\n",
        "dataset,A,B\niris,**90.0%**,70% ± 2%\nwine,0.8(0.1),n/a\n\nNote: bold is best\n",
    ],
)
def test_wide_table_gives_its_scores_and_no_summaries(write, either_size, text):
    assert scores_of(write(text), as_measure="acc") == EXPECTED


def test_mean_that_is_not_the_mean_of_the_rest_is_a_baseline_learner(write):
    path = write("dataset,A,B,Mean\nx,1,2,9\ny,3,4,20\n")
    assert batch_of(path).scores.learner.names == ["A", "B", "Mean"]


@pytest.mark.parametrize(
    ("name", "options", "measure"),
    [("t.csv", {}, "score"), ("rmse.csv", {}, "rmse"), ("t.csv", {"lower_is_better": "x"}, "x")],
)
def test_unnamed_measure_is_taken_from_what_is_known(write, name, options, measure):
    path = write("dataset,A,B\niris,.9,.7\n", name)
    assert batch_of(path, **options).scores.measure.names == [measure]


def test_unnamed_corner_needs_a_layout(write):
    path = write(",A,B\niris,.9,.7\nwine,.8,\n")
    with pytest.raises(ResultsError, match=r"(?s)--layout learners.*--layout datasets"):
        batch_of(path)
    assert scores_of(path, layout="learners", as_measure="acc") == EXPECTED
    assert batch_of(path, layout="datasets").scores.learner.names == ["iris", "wine"]


def test_well_known_learners_tell_which_way_a_frame_lies():
    frame = pd.DataFrame({"SVM": [0.9, 0.8], "mine": [0.7, 0.6]}, index=["iris", "wine"])
    assert scores_of(frame) == scores_of(frame.T)
    assert scores_of(frame)["mine", "wine", "", "score"] == 0.6


def test_row_names_as_r_writes_them_are_datasets(write):
    path = write('"svm" "rf"\n"iris" 0.9 0.7\n"wine" 0.8 NA\n', "t.txt")
    assert scores_of(path)["rf", "iris", "", "score"] == 0.7


@pytest.mark.parametrize("header", ["0,1,mean", "Fold 0,Fold 1,std", "split_0,split_1,Average"])
def test_numbered_columns_are_folds(write, header):
    found = scores_of(write(f"dataset,{header}\nd,.1,.2,.15\n"), as_learner="A", as_measure="acc")
    assert found == {("A", "d", "0", "acc"): 0.1, ("A", "d", "1", "acc"): 0.2}


def test_numbers_that_do_not_count_up_are_datasets(write):
    scores = batch_of(write("learner,31,37\nA,.1,.2\n"), as_measure="acc").scores
    assert scores.dataset.names == ["31", "37"]
    assert batch_of(write(",svm,rf\n31,.1,.2\n37,.3,.4\n")).scores.dataset.names == ["31", "37"]


def test_learner_columns_may_have_measure_and_fold_columns_beside_them(write):
    found = scores_of(write("dataset,metric,fold,A,B\nd,f1,1,.1,.2\nd,auc,1,.3,.4\n"))
    assert (len(found), found["B", "d", "1", "auc"]) == (4, 0.4)


def test_learner_is_not_dropped_for_its_name(write):
    path = write("dataset,TimesNet,MemNet,Time-LLM,Oak\nx,.72,.7,.69,.61\ny,.75,.6,.58,.55\n")
    assert batch_of(path).scores.learner.names == ["TimesNet", "MemNet", "Time-LLM", "Oak"]


@pytest.mark.parametrize(
    ("fact", "values"),
    [("Lignes", (900, 4200, 150)), ("skew", (2.5, 3.1, 7.2)), ("Time", (0.7, 0.8, 0.9))],
)
@pytest.mark.parametrize("options", [{}, {"as_measure": "auc"}, {"layout": "learners"}])
def test_column_that_may_be_a_fact_is_not_guessed_to_be_a_learner(write, fact, values, options):
    rows = "".join(f"d{n},{value},.8{n},.7{n}\n" for n, value in enumerate(values))
    path = write(f"dataset,{fact},A,B\n{rows}")
    assert advice_for(path, **options)[0] == options | {"ignore_column": [fact]}


def test_feature_beside_predictions_is_not_guessed_to_be_a_learner(write):
    path = write("id,actual,kloc,ols\n1,2400.5,3.1,2300\n2,900.5,1.2,1100\n")
    assert advice_for(path)[0] == {"ignore_column": ["kloc"]}


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("rmse.1,rmse.2,rmse.3,rmse.mean", {"layout": "cases"}),
        ("rmse_fold1,rmse_fold2,rmse_fold3,n", {}),
        ("rmse-1,rmse-2,rmse-3,Average", {"layout": "cases"}),
    ],
)
def test_numbered_columns_of_one_measure_are_its_folds(write, header, options):
    found = scores_of(write(f"Algorithm,{header}\noak,1.5,2.5,3.5,25\n", "d.csv"), **options)
    assert found == {("oak", "d", str(n), "rmse"): n + 0.5 for n in (1, 2, 3)}


def test_numbered_measures_are_kept_apart_or_asked_about(write):
    assert len(measures_of(write("model,BLEU-1,BLEU-2,BLEU-3\na,.3,.2,.1\n"))) == 3
    for header in "recall_0,recall_1,recall_2", "rmse.1,rmse.2,rmse.3":
        path = write(f"model,{header}\na,.3,.2,.1\n")
        assert advice_for(path) == [{"layout": "cases"}, {"layout": "measures"}]


def test_stray_column_among_compound_headers_does_not_make_them_learners(write):
    path = write("dataset,gain,x_acc,x_f1,y_acc,y_f1\nd,.5,.1,.2,.3,.4\n")
    assert scores_of(path, **advice_for(path)[0])["y", "d", "", "f1"] == 0.4


def test_lists_and_dictionaries_in_cells_are_unpacked(write):
    listed = write('model,cv_scores\na,"[0.5, 0.25]"\nb,[0.75 1.]\n', "d.csv")
    assert scores_of(listed)["b", "d", "0", "cv_scores"] == 0.75
    named = write(",RandomForest\niris,\"{'acc': np.float64(0.5), 'f1': 0.25}\"\n")
    assert scores_of(named)["RandomForest", "iris", "", "acc"] == 0.5


def test_block_of_titles_is_not_part_of_the_header(write):
    text = "Rows,150,,,\nScaler,none,,Seed,0\n,,,,\nmodel,acc,f1,,\na,.5,.6,,\nb,.7,.8,,\n"
    assert scores_of(write(text, "d.csv"))["b", "d", "", "f1"] == 0.8


def test_guessed_dataset_with_one_value_for_each_learner_is_asked_about(write):
    path = write("model,venue,fold 1,fold 2\na,x,.1,.2\nb,y,.3,.4\n")
    assert advice_for(path)[0] == {"ignore_column": ["venue"]}


def test_a_learner_may_be_headed_like_the_names_of_measures(write):
    scores = batch_of(write("seed,Metric,knn\n1,.91,.82\n2,.93,.85\n")).scores
    assert (scores.learner.names, scores.measure.names) == (["Metric", "knn"], ["score"])


def test_unnamed_columns_on_different_scales_are_not_guessed_to_be_datasets(write):
    path = write("verfahren,Kosten,Dauer\npso,515.2,0.4\nsvm,341.6,0.9\n")
    assert measures_of(path, **advice_for(path)[0]) == ["Kosten", "Dauer"]
    assert batch_of(path, as_measure="rmse").scores.dataset.names == ["Kosten", "Dauer"]


def test_a_measure_called_a_mean_does_not_make_its_neighbours_datasets(write):
    path = write("model,Mean acc.,mIoU,jain,gain\na,.9,.8,.7,.6\nb,.8,.6,.9,.5\n")
    assert measures_of(path) == ["Mean acc.", "mIoU", "jain", "gain"]


def test_columns_of_dictionaries_are_not_guessed_to_be_learners(write):
    cell = "\"{{'f1': 0.{}}}\"".format
    path = write(f"kernel,low,high\nlinear,{cell(1)},{cell(2)}\nrbf,{cell(3)},{cell(4)}\n")
    with pytest.raises(ResultsError, match="whether the learners are in 'kernel'"):
        batch_of(path)
    assert scores_of(path, dataset_column="kernel")["high", "rbf", "", "f1"] == 0.4
