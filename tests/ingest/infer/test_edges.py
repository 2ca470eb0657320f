"""What stands beside or below a table's results, and is none."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from ingest.helpers import advice_for, batch_of, measures_of, scores_of

from resultsdb.errors import ResultsError

TABLE = pd.DataFrame(
    np.random.default_rng(0).uniform(0.6, 0.99, (5, 3)).round(3),
    index=pd.Index(["iris", "wine", "glass", "sonar", "heart"], name="dataset"),
    columns=["oak", "elm", "ash"],
)
RIGHT = {(learner, name, "", "score"): value for (name, learner), value in TABLE.stack().items()}


def with_row(name, values):
    return pd.concat([TABLE, pd.DataFrame([values], [name], TABLE.columns)]).rename_axis("dataset")


@pytest.mark.parametrize(
    "table",
    [
        TABLE.assign(Media=TABLE.mean(axis=1).round(3)),
        TABLE.assign(Suite=TABLE.mean(axis=1))[["Suite", *TABLE]],
        TABLE.assign(**{"ash vs oak": (TABLE.ash - TABLE.oak).round(3)}),
        TABLE.assign(Lead=TABLE.ash - TABLE[["oak", "elm"]].max(axis=1)),
        TABLE.assign(Range=np.ptp(TABLE.to_numpy(), axis=1), Streuung=TABLE.std(axis=1)),
        with_row("Mittelwert", TABLE.mean().round(3).tolist()),
        with_row("Top-1 count", [2, 2, 1]),
        with_row("Time (s)", [0.2, 0.7, 0.1]),
        with_row("Params (M)", [1.2, 3.4, 0.7]),
        with_row("Win rate", [0.2, 0.7, 0.1]),
        with_row("avg_ranks", [1.8, 2.3, 1.9]),
        with_row("Geometric mean", [0.2, 0.7, 0.1]),
        TABLE.assign(**{"Rank mean": [0.2, 0.7, 0.1, 0.9, 0.8]}),
    ],
)
def test_what_was_worked_out_from_a_table_is_a_doubt_under_any_name(write, table):
    path = write(table.to_csv())
    assert scores_of(path, **advice_for(path)[0]) == RIGHT


def test_learner_that_lies_between_the_others_is_no_summary(write):
    path = write("dataset,oak,elm,ash\na,0.91,0.95,0.93\nb,0.8,0.84,0.82\nc,0.7,0.76,0.73\n")
    assert len(scores_of(path)) == 9


@pytest.mark.parametrize(
    "text",
    [
        TABLE.join(TABLE.rank(axis=1).add_suffix("_rank")).to_csv(),
        TABLE.join([(TABLE - 0.1).add_suffix("_lower"), TABLE.add_suffix("_upper")]).to_csv(),
        TABLE.add_suffix("_test").join((TABLE + 0.01).add_suffix("_train")).to_csv(),
        TABLE.join((TABLE + 0.01).add_prefix("val_")).to_csv(),
        TABLE.assign(a=0.01, b=0.02).rename(columns={"a": "±", "b": "±"}).to_csv(),
        TABLE.assign(**{"std": 0.01, "std.1": 0.02}).to_csv(),
        pd.concat([TABLE, TABLE.describe()]).rename_axis("dataset").to_csv(),
        TABLE.to_csv().replace("\n", "\n,%,%,%\n", 1),
        TABLE.to_csv().replace("\n", "\n,-,-,-\n", 1),
    ],
)
def test_companions_of_the_learners_columns_are_no_learners(write, text):
    assert scores_of(write(text)) == RIGHT


def test_one_name_that_only_looks_like_a_companion_is_a_learner(write):
    path = write(TABLE.assign(oak_rank=TABLE.oak - 0.02).to_csv())
    assert batch_of(path).scores.learner.names == [*TABLE, "oak_rank"]


def test_units_row_of_a_search_is_no_candidate(write):
    path = write("mean_fit_time,param_C,split0_test_score,split1_test_score\ns,,,\n0.1,1,0.9,0.8\n")
    assert list(scores_of(path).values()) == [0.9, 0.8]


def test_summary_of_a_section_is_asked_about(write):
    rows = TABLE.to_csv().replace("wine", "Average of small")
    assert advice_for(write(rows))[0] == {"where": ["dataset!=Average of small"]}


@pytest.mark.parametrize(
    ("header", "other", "measure"),
    [("split", "holdout", "holdout_acc"), ("eval_set", "test", "acc"), ("dataset", "test", "acc")],
)
def test_training_scores_are_never_a_fold_or_a_dataset(write, header, other, measure):
    path = write(f"model,{header},acc\na,train,0.99\na,{other},0.8\n")
    assert measures_of(path) == ["train_acc", measure]


@pytest.mark.parametrize(
    ("text", "best"),
    [
        ("model,fold,acc\na,0,.7\na,1,.9\na,oof,.81\n", {"where": ["fold!=oof"]}),
        ("dataset,stat,a,b\nd,mean,.9,.8\nd,std,.01,.02\n", {"where": ["stat=mean"]}),
        ("model,function,value\na,sphere,.1\na,ackley,.2\n", {"dataset_column": ["function"]}),
        (
            "model,random_state,acc\na,42,.1\na,7,.2\nb,42,.3\nb,7,.4\n",
            {"case_column": ["random_state"]},
        ),
        ("model,task,lang,f1\na,t,en,.1\na,t,de,.2\n", {"dataset_column": ["task", "lang"]}),
        ("id,label,a,b\n1,1,.8,.7\n2,0,.3,.6\n", {"task": "classification"}),
        ("pred,obs,rowIndex\n2.5,2.1,4\n1.5,1.7,7\n", {"as_learner": "results"}),
        (
            "id,.pred,.row,price,.config\nFold1,2.5,1,2.1,M1\nFold2,1.5,2,1.7,M1\n",
            {"actual_column": "price"},
        ),
        ("unique_id,metric,a,b\nx,mae,.5,.6\nx,rmse,.7,.9\n", {"layout": "learners"}),
        ("model,Train,Test\na,.99,.9\nb,1,.8\n", {"layout": "measures"}),
        ("model,Quiz ↑,Slips ↓\na,45.1,15.2\nb,55.3,12.4\n", {"layout": "measures"}),
    ],
)
def test_right_command_is_printed_first(write, text, best):
    assert advice_for(write(text))[0] == best


def test_name_that_spans_rows_goes_with_the_column_after_it(write):
    path = write(
        "Models,,oak,,elm,\nMetric,,MSE,MAE,MSE,MAE\nETT,96,.38,.4,.41,.42\n,192,.44,.43,.46,.45\n"
        ",Avg,.41,.415,.435,.435\n"
    )
    scores = scores_of(path, **advice_for(path)[0])
    assert len(scores) == 8
    assert scores["elm", "ETT_192", "", "MAE"] == 0.45


def test_two_header_rows_of_describe_are_joined(write):
    long = TABLE.stack().rename_axis(["dataset", "model"]).to_frame("acc")
    scores = scores_of(write(long.groupby("model").describe().to_csv()))
    assert scores["oak", "results", "", "acc_mean"] == pytest.approx(TABLE.oak.mean())


def test_mark_of_a_failed_run_cannot_win_as_an_error(write):
    path = write("model,fold,rmse\na,0,0.5\na,1,0.4\nb,0,-1\nb,1,0.6\n")
    with pytest.raises(ResultsError, match="marks a failed run"):
        batch_of(path)


@pytest.mark.parametrize(
    ("header", "fine", "bad"),
    [("timed_out", "False", "True"), ("exit_code", "0", "137"), ("status", "", "Error: no memory")],
)
def test_run_that_is_flagged_as_failed_keeps_no_score(write, header, fine, bad):
    path = write(f"model,runtime,{header}\na,3.5,{fine}\nb,0.01,{bad}\n")
    assert list(scores_of(path).values()) == [3.5, None]


def test_exit_code_beside_a_score_fails_no_run(write):
    scores = scores_of(write("model,accuracy,exit_code\na,1,0\nb,0,1\n"), measure=["accuracy"])
    assert list(scores.values()) == [1, 0]


def test_summaries_in_an_index_of_folds_are_not_numbered_as_cases(write):
    path = write(",svm,rf\n0,.8,.7\n1,.9,.6\n2,.7,.5\nmean,.8,.6\nstd,.1,.1\n")
    assert len(scores_of(path, **advice_for(path)[0])) == 6


def test_residuals_and_features_are_no_learners(write):
    path = write("id,temp,actual,oak,oak_error,elm\n1,2.2,2.5,2.4,.1,2.9\n2,2.4,3.5,3.3,.2,3.1\n")
    assert batch_of(path, **advice_for(path)[0]).predictions.learner.names == ["oak", "elm"]


@pytest.mark.parametrize(
    ("text", "measures"),
    [
        ("dataset,model,scoring,score\nd,a,roc_auc,.9\ne,a,rmse,.4\n", ["roc_auc", "rmse"]),
        ("dataset,model,metric,test\nd,a,roc_auc,.9\ne,a,rmse,.4\n", ["roc_auc", "rmse"]),
    ],
)
def test_measures_of_both_directions_are_never_pooled(write, text, measures):
    path = write(text)
    assert measures_of(path, **advice_for(path)[0]) == measures


def test_datasets_with_opposite_arrows_are_read_apart(write):
    path = write("dataset,a,b\nAdult ↑,.9,.8\nHousing ↓,.4,.5\n")
    offers = [batch_of(path, **offer).scores.dataset.names for offer in advice_for(path)]
    assert offers == [["Adult ↑"], ["Housing ↓"]]


def test_files_of_folds_or_of_sets_are_no_datasets(write, tmp_path):
    for n, name in enumerate(["folds/fold_0", "folds/fold_1", "sets/train", "sets/test"]):
        write(f"model,acc\na,0.{n}1\nb,0.{n}2\n", f"{name}.csv")
    best = advice_for(tmp_path / "folds")[0]
    assert best == {"as_dataset": "folds", "path_pattern": "fold_{fold}.csv"}
    with pytest.raises(ResultsError, match="training set"):
        batch_of(tmp_path / "sets")


def test_folders_named_like_learners_are_advised_as_learners(write, tmp_path):
    for n, name in enumerate(["iris/svm", "iris/rf", "wine/svm", "wine/rf"]):
        write(f"acc\n0.{n}1\n", f"{name}.csv")
    assert advice_for(tmp_path)[0] == {"path_pattern": "{dataset}/{learner}.csv"}


def test_header_levels_that_pandas_wrote_to_parquet_are_joined(tmp_path):
    columns = ", ".join(f'''0.{n} as "('acc', '{name}')"''' for n, name in [(7, "a"), (8, "b")])
    duckdb.sql(f"select 'd' as dataset, {columns}").to_parquet(path := str(tmp_path / "r.parquet"))
    assert scores_of(path) == {("a", "d", "", "acc"): 0.7, ("b", "d", "", "acc"): 0.8}


def test_trusting_a_column_does_not_let_negated_errors_win(write):
    with pytest.raises(ResultsError, match="negated"):
        batch_of(write("model,rmse\na,-0.5\nb,-0.7\n"), trust_scales=True)
