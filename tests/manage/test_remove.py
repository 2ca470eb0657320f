import pandas as pd
import pytest
from manage.study_views import shown

import resultsdb
from resultsdb import ResultsError, ResultsWarning
from resultsdb.api import housekeeping
from resultsdb.api.target import Target
from resultsdb.store import tables
from support.studies import board, notes, query, runs, steady

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")


def predictions(fold=0, learners="AB"):
    rows = [
        (
            learner,
            "d",
            fold,
            i,
            10.5 + i + 100 * fold,
            10.5 + i + 100 * fold + (n + 1) * (i + 1) / 8,
        )
        for n, learner in enumerate(learners)
        for i in range(8)
    ]
    columns = ["learner", "dataset", "fold", "instance", "actual", "predicted"]
    return pd.DataFrame(rows, columns=columns)


def test_removing_a_study_empties_every_table_of_it(db):
    db.ingest(steady(), predictions(learners=["L0", "L1"]), study="s")
    db.ingest(predictions().assign(actual="cat", predicted="dog", dataset="e")[:8], study="s")
    db.tag(learner="L0", family="trees")
    db.tag(dataset="d0", domain="text")
    db.leaderboard(save_as="strict", measure="accuracy", correction="holm", missing="skip")
    db.remove(study="s", yes=True)
    counts = {name: query(db, f"select count(*) from {name}") for name in tables.metadata.tables}
    assert [name for name, count in counts.items() if count != [(0,)]] == ["counters"]


def test_learner_with_dataset_takes_only_that_run(db):
    table = steady(4)
    db.ingest(table, study="a")
    db.ingest(table.query("learner != 'L1' or dataset != 'd0'"), study="b")
    db.remove(learner="l1", dataset="d0", study="a", yes=True)
    assert shown(db, "a") == shown(db, "b")


def test_removing_the_fold_that_made_ids_restart_relabels_the_cases(db):
    db.ingest(predictions(), study="b")
    db.ingest(predictions(), study="a")
    second = db.ingest(predictions(fold=1), study="a").ingest_id[0]
    assert shown(db, "a", ["results"])["results"][0][2] == "0, instance=0"
    assert "come back" not in notes(db.remove(ingest=second, study="a", yes=True))
    assert shown(db, "a") == shown(db, "b")
    assert len(db.list("ingests", study="a")) == 1


def test_removing_an_ingest_brings_back_the_scores_that_it_replaced(db):
    db.ingest(runs(A=[0.1, None, 0.3], B=[0.4, 0.5, 0.6]), info={"commit": "good"})
    before = shown(db, "default", ["results", "run_summaries", "run_info", "leaderboard"])
    db.ingest(runs(A=[0.7, 0.7], B=[0.7, 0.7]), replace_runs=True, info={"commit": "bad"})
    db.ingest(runs(A=[0.8]), replace=True)

    assert "Coming back: 5 older scores" in notes(db.remove(ingest=2, yes=True))
    assert query(db, "select value, ingest_id, replaced_by from replaced_scores") == [(0.1, 1, 3)]
    assert query(db, "select value from results where ingest_id > 1") == [(0.8,)]
    db.remove(ingest=3, yes=True)
    assert shown(db, "default", before) == before
    assert not query(db, "select * from replaced_scores")
    db.check()


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_replaced_predictions_come_back_with_their_scores(file_db, task):
    right = predictions().assign(actual=[1, 2] * 8, predicted=[1, 2] * 8)
    file_db.ingest(right, task=task)
    before = shown(file_db, "default")
    file_db.ingest(right[:8].assign(predicted=3 - right.actual), task=task, replace=True)
    assert "Coming back: 8 older predictions" in notes(file_db.remove(ingest=2, yes=True))
    assert shown(file_db, "default") == before
    assert not query(file_db, "select * from replaced_scores")
    file_db.check()


def test_a_corrected_file_keeps_the_scores_that_it_shared_with_the_first(file_db):
    file_db.ingest(runs(A=[0.1, 0.2, 0.3]))
    file_db.ingest(runs(A=[0.1, 0.2, 0.4]), replace_runs=True)
    assert "  scores:" not in notes(file_db.remove(ingest=1, yes=True))
    results = "select value, ingest_id from results order by 1"
    assert query(file_db, results) == [(0.1, 2), (0.2, 2), (0.4, 2)]


def test_a_growing_file_repeats_a_run_in_one_row(file_db):
    file_db.ingest(runs(A=[0.1] * 50))
    file_db.ingest(runs(A=[0.1] * 50, B=[0.2] * 50))
    assert query(file_db, "select count(*) from repeated_scores") == [(1,)]
    assert not query(file_db, "select * from overwritten_scores")
    file_db.remove(ingest=1, yes=True)
    assert query(file_db, "select ingest_id, count(*) from results group by 1") == [(2, 100)]


def test_failures_that_a_removed_file_had_filled_are_failures_again(file_db):
    file_db.ingest(runs(A=[0.9, None], B=[0.5, 0.5]))
    file_db.ingest(runs(A=[0.9, 0.9])[1:])
    file_db.remove(ingest=2, yes=True)
    assert query(file_db, "select n, n_failed from run_summaries where learner = 'A'") == [(2, 1)]


def test_removal_is_refused_where_the_others_alone_would_have_been(file_db):
    file_db.ingest(runs(A=[0.1]))
    file_db.ingest(runs(A=[0.2]), replace=True)
    file_db.ingest(runs(A=[0.2, 0.3]))
    with pytest.raises(ResultsError, match="Ingests 1 and 3 have different results for A on d"):
        file_db.remove(ingest=2, yes=True)
    file_db.remove(ingest=[1, 2], yes=True)
    assert query(file_db, "select value from results order by 1") == [(0.2,), (0.3,)]


def test_a_file_takes_its_own_design_with_it_and_no_other_files(file_db):
    sized = runs(B=[0.5] * 4).assign(n_train=90, n_test=10)
    file_db.ingest(runs(A=[0.1] * 4), sized, runs(C=[0.2] * 4))
    ratio = "select test_train_ratio from datasets"
    file_db.remove(ingest=1, yes=True)
    assert query(file_db, ratio) == [(pytest.approx(1 / 9),)]
    file_db.remove(ingest=2, yes=True)
    assert query(file_db, ratio) == [(None,)]


def test_a_file_whose_scores_another_of_its_call_has_too_goes_only_with_that(file_db):
    file_db.ingest(runs(B=[0.5]))
    file_db.ingest(runs(A=[0.1]), runs(A=[0.1, 0.2]))
    with pytest.raises(ResultsError, match=r"other files of its call too.*--ingest for 3"):
        file_db.remove(ingest=2, yes=True)
    file_db.remove(ingest=3, yes=True)
    assert query(file_db, "select value from results order by 1") == [(0.1,), (0.5,)]


def test_files_of_one_call_do_not_replace_each_other_when_they_arrive_again(db):
    db.ingest(runs(A=[0.1, 0.2, 0.3]))
    new = runs(A=[0.5, 0.6])
    db.ingest(new[:1], new[1:], replace_runs=True)
    db.remove(ingest=1, yes=True)
    assert query(db, "select value, ingest_id from results order by 1") == [(0.5, 2), (0.6, 3)]


def test_measures_that_share_a_removed_one_keep_their_values(db):
    db.ingest(predictions(), study="a")
    db.ingest(predictions(), study="b", measure=["mdmre", "pred25", "mar"])
    db.remove(measure=["mm*", "m*bre"], study="a", yes=True)
    assert shown(db, "a") == shown(db, "b")
    with pytest.raises(ResultsError, match="Pass --measure alone"):
        db.remove(measure="mar", learner="A", study="a", yes=True)


def test_interrupted_refresh_leaves_no_ranking_that_names_the_removed(db, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    db.ingest(steady())
    monkeypatch.setattr(housekeeping, "refresh_study", interrupt)
    with pytest.raises(KeyboardInterrupt):
        db.remove(learner="L0", yes=True)
    assert query(db, "select * from leaderboard") == []
    assert query(db, "select is_current from analyses") == [(False,)]
    assert [line[1] for line in board(db)] == ["L1", "L2"]
    assert query(db, "select count(*) from pair_tests") == [(2,)]


def test_results_that_arrive_while_the_user_is_asked_are_not_removed(url):
    db = resultsdb.connect(url)
    db.ingest(steady())

    def confirm(_):
        db.log("L0", "new", fold=0, accuracy=0.5)  # would wait if the lock were held
        return True

    with pytest.raises(ResultsError, match="changed while you were asked"):
        housekeeping.remove(
            Target(url), learner=["L0"], whole_study=False, yes=False, confirm=confirm
        )
    assert query(db, "select count(*) from results where learner = 'L0'") == [(17,)]


def test_nothing_goes_without_yes_or_by_an_implied_study(tmp_path, monkeypatch):
    db = resultsdb.connect(tmp_path / "r.duckdb", study="s")
    db.ingest(steady())
    monkeypatch.setenv("RESULTSDB_STUDY", "s")
    with pytest.warns(ResultsWarning, match="yes=True"):
        assert "learners: L0" in notes(db.remove(learner="L0"))
    for options in ({}, {"study": "s", "learner": []}, {"study": "s", "learner": None}):
        with pytest.raises(ResultsError):
            db.remove(yes=True, **options)
    assert query(db, "select count(*) from results") == [(48,)]


def test_command_without_a_terminal_shows_what_would_go_and_refuses(cli, monkeypatch):
    cli("ingest", "-", input=steady().to_csv(index=False))
    refusal = cli("remove", "--learner", "L2", input="y\n", exit_code=1).stderr
    assert "scores: 16" in refusal
    assert "--yes" in refusal
    monkeypatch.setenv("RESULTSDB_STUDY", "default")
    assert "name it with --study" in cli("remove", "--yes", exit_code=1).stderr
    assert "learners: L2" in cli("remove", "--learner", "L2", "--yes").stderr


def test_removed_names_do_not_lend_their_spelling(file_db):
    file_db.ingest(steady())
    file_db.log("SVM", "Iris", case="First", Recall=0.5)
    file_db.remove(learner="svm", yes=True)
    file_db.log("svm", "iris", case="first", recall=0.5)
    found = "select learner, dataset, case_label, measure from results where value = 0.5"
    assert query(file_db, found) == [("svm", "iris", "first", "recall")]


def test_removed_analysis_goes_and_default_is_only_reset(file_db):
    file_db.ingest(runs(a=range(8), b=range(1, 9)))
    file_db.leaderboard(save_as="other", test="rank-sum")
    file_db.leaderboard(save_as="default", alpha=0.2)
    file_db.remove(analysis=["other", "default"], yes=True)
    assert query(file_db, "select analysis, alpha from analyses") == [("default", 0.05)]
    assert query(file_db, "select count(*) from pair_tests") == [(1,)]


@pytest.mark.parametrize(
    ("name", "pattern", "others"),
    [
        ("mlp[64]", "mlp[64]", ["mlp6", "mlp4"]),
        ("A*", r"A\*", ["A", "AdaBoost"]),
        ("why?", r"why\?", ["whys"]),
        ("net[1]*", r"net[1]\*", ["net1", "net[1] wide"]),
    ],
)
def test_repeating_a_removal_never_widens_it(cli, name, pattern, others):
    cli("ingest", "-", input=runs(**{each: [0.5] for each in [name, *others]}).to_csv(index=False))
    if name != pattern:
        refusal = cli("remove", "--learner", name, "--yes", exit_code=1).stderr
        assert f"--learner '{pattern}'" in refusal
    cli("remove", "--learner", pattern, "--yes")
    assert "No learner matches" in cli("remove", "--learner", pattern, "--yes", exit_code=1).stderr
    assert sorted(resultsdb.connect().list("learners").learner) == sorted(others)


def test_brackets_are_literal_in_a_glob_too(file_db):
    file_db.ingest(runs(**{each: [0.5] for each in ("mlp[64]", "mlp[64, 8]", "mlp6", "m[a-z]")}))
    assert set(file_db.leaderboard(learner="mlp[64*").learner) == {"mlp[64]", "mlp[64, 8]"}
    assert list(file_db.tag(learner="?[a-z]", size="big").learner) == ["m[a-z]"]


def fev_summary(model, horizon, error):
    task = {"task_name": "t", "dataset_path": "p", "dataset_config": "t", "horizon": horizon}
    result = {"eval_metric": "MASE", "test_error": error, "MASE": error, "fev_version": "0.6"}
    return pd.DataFrame([{"model_name": model, "dataset_fingerprint": "f", **task, **result}])


def accuracy(learner, value):
    return pd.DataFrame([{"learner": learner, "dataset": "d", "accuracy": value}])


@pytest.mark.parametrize(
    ("old", "corrected", "later", "subject"),
    [
        (fev_summary("a", 8, 0.5), fev_summary("a", 16, 0.7), fev_summary("b", 16, 0.6), "defin"),
        (accuracy("a", 0.9), accuracy("a", 90.5), accuracy("b", 80.5), "scale"),
    ],
)
def test_results_do_not_come_back_among_later_ones_that_are_unlike_them(
    file_db, old, corrected, later, subject
):
    for table in (old, corrected, later):
        file_db.ingest(table, replace_runs=True, no_refresh=True)
    with pytest.raises(ResultsError, match=f"would come back disagree.*{subject}"):
        file_db.remove(ingest=2, yes=True)
    file_db.remove(ingest=[2, 3], yes=True)
    assert query(file_db, "select distinct ingest_id from results") == [(1,)]
