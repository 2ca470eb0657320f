"""A refusal prints commands that were run first, and a dry run prints the plan."""

import shlex

import pandas as pd
import pytest
from ingest.helpers import advice_for, batch_of, scores_of

from resultsdb.errors import ResultsError


def long(header, rows):
    return header + "\n" + "".join(f"{row},0.{n + 11}\n" for n, row in enumerate(rows))


@pytest.mark.parametrize(
    ("header", "values", "best"),
    [
        ("model,game,acc", ["pong", "go"], {"dataset_column": ["game"]}),
        ("model,kind,value", ["HV", "IGD"], {"measure_column": "kind", "value_column": "value"}),
        ("model,max_depth,acc", [3, 5], {"learner_column": ["model", "max_depth"]}),
        ("model,part,acc", [0, 1], {"case_column": ["part"]}),
    ],
)
def test_best_advice_gives_a_column_the_role_that_it_has(write, header, values, best):
    path = write(long(header, [f"{model},{value}" for model in "ab" for value in values]))
    assert advice_for(path)[0] == best


def test_names_that_could_be_datasets_are_never_pooled_as_cases(write):
    path = write(long("model,where,acc", [f"{m},{d}" for m in "ab" for d in ("x", "y")]))
    assert not any({"case_column", "case_by_order"} & offer.keys() for offer in advice_for(path))


def test_row_ids_times_and_scores_are_never_offered_as_keys(write):
    rows = [f"{n},2024-01-0{n + 1} 10:00,{'ab'[n % 2]},{n}.5,{7 + n * n}" for n in range(6)]
    path = write(long("nr,started,model,gain,leaves,acc", rows))
    assert advice_for(path) == [{"case_by_order": True}]


def test_advice_completes_a_key_that_lacks_several_columns(write):
    rows = [f"{m},{c},{e}" for m in "ab" for c in (1, 10) for e in ("pong", "go")]
    best = advice_for(write(long("model,C,game,acc", rows)))[0]
    assert best == {"learner_column": ["model", "C"], "dataset_column": ["game"]}


def test_advice_for_a_folder_takes_names_from_the_paths(write, tmp_path):
    for name in ("svm_seed1", "svm_seed2", "rf_seed1", "rf_seed2"):
        write(f"dataset,acc\nd,0.{len(name)}{name[-1]}\n", f"{name}.csv")
    assert advice_for(tmp_path)[0] == {"path_pattern": "{learner}_seed{seed}.csv"}


def test_iteration_beside_seed_is_a_step_or_a_repeat_as_the_user_says(write):
    path = write(long("model,seed,iteration,acc", ["a,0,1", "a,0,2", "b,0,1", "b,0,2"]))
    last, every = advice_for(path)
    assert list(scores_of(path, **last).values()) == [0.12, 0.14]
    assert len(scores_of(path, **every)) == 4


def test_printed_command_keeps_the_calls_own_options_and_works_on_a_pipe(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")  # a command that was wrapped could not be pasted
    text = long("model,game,acc", ["a,pong", "a,go", "b,pong", "b,go"])
    refusal = cli("ingest", "-", "--study", "my games", input=text, exit_code=1).stderr
    command = next(line for line in refusal.splitlines() if "resultsdb" in line)
    assert command == "  resultsdb ingest - --dataset-column game --study 'my games'"
    assert "2 learners (a and b) × 2 datasets (pong and go)" in " ".join(refusal.split())
    assert "4 new scores" in cli(*shlex.split(command)[1:], input=text).stderr


def test_advice_for_a_frame_is_keywords():
    frame = pd.DataFrame({"model": list("aabb"), "game": list("xyxy"), "acc": [1, 0.5, 0.4, 0.3]})
    with pytest.raises(ResultsError, match=r"\n  dataset_column=\('game',\)\n"):
        batch_of(frame)


def test_dry_run_prints_each_columns_role_and_the_options_that_state_them(cli, write):
    path = write("dataset,n_rows,svm,rf\niris,150,0.9,0.8\n")
    lines = [" ".join(line.split()) for line in cli("ingest", path, "--dry-run").stderr.split("\n")]
    assert "n_rows ignored its header a size, a count or a cost" in lines
    assert "svm score (learner svm) a guess it holds numbers" in lines
    stated = "--dataset-column dataset --as-measure score --layout learners --ignore-column n_rows"
    assert f"As options: {stated}" in lines


def test_independent_runs_are_a_sound_grid_though_they_share_no_seed(write):
    path = write(long("who,seed,acc", ["a,71", "a,72", "b,35", "b,36"]))
    assert advice_for(path)[0] == {"learner_column": ["who"]}


def test_a_grid_of_settings_names_the_learner(write):
    rows = [f"{a},{b},{c}" for a in ("sgd", "adam") for b in ("relu", "tanh") for c in "xy"]
    best = advice_for(write(long("optimiser,unit,init,acc", rows)))[0]
    assert best == {"learner_column": ["optimiser", "unit", "init"]}


def test_ids_are_first_offered_as_instances(write):
    rows = [f"{m},s{n},{organ}" for m in "ab" for n in range(3) for organ in ("lung", "heart")]
    best = advice_for(write(long("model,scan_id,organ,dice", rows)))[0]
    assert best == {"instance_column": ["scan_id"], "dataset_column": ["organ"]}


def test_results_at_several_sizes_are_compared_at_the_greatest(write):
    path = write(long("model,size,acc", ["a,10", "a,500", "b,10", "b,500"]))
    assert advice_for(path)[0] == {"where": ["size=500"]}


def test_the_column_in_which_rows_differ_is_named_though_it_is_no_key(write):
    with pytest.raises(ResultsError, match="The rows differ in 'started'"):
        batch_of(write(long("model,started,acc", ["a,2024-01-01", "a,2024-01-02"])))


def test_folders_of_curves_are_learners_and_their_learning_rates_are_not(write, tmp_path):
    for run, epochs in enumerate([2, 3, 6]):
        rows = [f"{n},0.00{run + 1}{n},0.{run + 1}{n}" for n in range(epochs)]
        write("\n".join(["epoch,lr,val_acc", *rows]), f"runs/try_{'abc'[run]}/log.csv")
    offers = advice_for(tmp_path / "runs")
    assert list(scores_of(tmp_path / "runs", **offers[0]).values()) == [0.11, 0.22, 0.35]
    assert not any("learner_column" in offer for offer in offers)


@pytest.mark.parametrize(
    ("text", "learners", "datasets"),
    [
        ("dataset,metric,mode,tiny-2b\nx,acc,gen,41.5\ny,acc,gen,60\n", ["tiny-2b"], ["x", "y"]),
        ("Model/size,Mean win rate,x,y\na,.9,.6,.7\nb,.1,.5,.4\n", ["a", "b"], ["x", "y"]),
        (
            "case_id,a_dice,b_dice,a_iou,b_iou,delta_dice,delta_iou\n1,.8,.7,.6,.5,.1,.1\n",
            ["a", "b"],
            ["results"],
        ),
        (
            "method,Name,HIT,HIT_pred\na,x,on,on\na,y,no,on\nb,x,on,no\nb,y,no,no\n",
            ["a", "b"],
            ["results"],
        ),
    ],
)
def test_the_first_command_gives_the_learners_that_a_person_sees(write, text, learners, datasets):
    path = write(text)
    options = advice_for(path)[0]
    scores = batch_of(path, **options).scores
    assert (scores.learner.names, scores.dataset.names) == (learners, datasets)


def test_numbered_files_are_instances_in_any_language(write):
    images = [("1.png", "lac"), ("2.png", "lac"), ("2.png", "mont"), ("3.png", "mont")]
    rows = [f"{image},{model},{source}" for image, source in images for model in ("un", "deux")]
    assert advice_for(write(long("fichier,outil,source,dice", rows)))[0] == {
        "learner_column": ["outil"],
        "dataset_column": ["source"],
        "instance_column": ["fichier"],
    }


def test_columns_on_one_scale_are_first_offered_as_datasets(write):
    path = write("model,Rivers,Sums,Verse\na,62.5,80.0,41.5\nb,70.5,90.0,55.0\n")
    assert advice_for(path)[0] == {"layout": "datasets"}


def test_settings_before_the_measures_tell_rows_apart_though_they_recur_unevenly(write):
    rows = ["a,0", "a,0.5", "a,0.9", "b,0", "b,0.5", "c,0.5"]
    path = write(long("model,pruned,acc", rows))
    assert advice_for(path)[0] == {"learner_column": ["model", "pruned"]}


def test_headed_tables_with_one_header_are_first_offered_together(write):
    table = "|model|acc|\n|-|-|\n|a|.5|\n|b|.6|\n"
    assert advice_for(write(f"# Lake\n{table}\n# Hill\n{table}", "r.md"))[0] == {"sheet": ["*"]}


def test_tables_of_test_and_validation_scores_are_not_first_offered_as_datasets(write):
    table = "|model|acc|\n|-|-|\n|a|.5|\n|b|.6|\n"
    path = write(f"# Test\n{table}\n# Validation\n{table}", "r.md")
    assert advice_for(path)[0] == {"sheet": ["Test"]}


def test_corner_that_names_both_sides_says_what_the_rows_are(write):
    scores = batch_of(write("Model\\Data,x,y\na,.5,.6\nb,.7,.8\n")).scores
    assert scores.learner.names == ["a", "b"]


@pytest.mark.parametrize(
    ("names", "pattern"),
    [
        (["net1/", "net2/"], "{learner}/seed{seed}.csv"),
        (["a_b_", "c_"], "{learner}_seed{seed}.csv"),
    ],
)
def test_seeds_are_found_after_learners_with_numbers_or_joints(write, tmp_path, names, pattern):
    for n, name in enumerate(names):
        for seed in 1, 2:
            write(f"dataset,acc\nd,0.{n}{seed}\n", f"{name}seed{seed}.csv")
    assert advice_for(tmp_path)[0] == {"path_pattern": pattern}


@pytest.mark.parametrize(
    ("text", "best"),
    [
        # By the names, by a header in another language, and by a header's plural
        (
            long("who,what,f1", ["lake,SMOTE", "lake,mine", "hill,SMOTE", "hill,mine"]),
            {"learner_column": ["what"], "dataset_column": ["who"]},
        ),
        (
            long("fonte,Algoritmo,f1", ["x,a", "x,b", "y,a", "y,b"]),
            {"learner_column": ["Algoritmo"], "dataset_column": ["fonte"]},
        ),
        (
            long("Problems,f1", ["x", "y"]),
            {"as_learner": "results", "dataset_column": ["Problems"]},
        ),
        # Functions are no F-scores, and their numbers are no results
        ("algo,f1,f2,f3,f4\na,.1,.2,.3,.4\nb,.5,.6,.7,.9\n", {"layout": "datasets"}),
        (
            "func_id,a,b\n1,.5,.6\n3,.7,.9\n",
            {"layout": "learners", "dataset_column": ["func_id"]},
        ),
    ],
)
def test_first_command_gives_names_the_roles_that_they_look_like(write, text, best):
    assert advice_for(write(text))[0] == best


@pytest.mark.parametrize(
    ("header", "row", "best"),
    [
        ("Zeilen,a,b,limit", "9000,{0}.5,{0}0.5,600", {"ignore_column": ["Zeilen", "limit"]}),
        ("a,b,c", "{0}.5,{0}00.5,{0}.25", {"trust_scales": True}),
    ],
)
def test_only_columns_at_the_edge_are_first_taken_for_facts(write, header, row, best):
    path = write("\n".join([f"dataset,{header}", *(f"d{n},{row.format(n)}" for n in (2, 3, 4))]))
    assert best.items() <= advice_for(path)[0].items()


def test_a_reading_with_a_measure_to_rank_comes_first(write):
    path = write("model,Random (a) AUC,Later (b) AUC,Mean Cross AUC\na,.8,.7,.6\nb,.9,.5,.55\n")
    scores = batch_of(path, **advice_for(path)[0]).scores
    assert (scores.dataset.names, scores.measure.names) == (["Random (a)", "Later (b)"], ["AUC"])


def test_instances_keep_their_datasets_though_they_alone_tell_the_rows_apart(write):
    rows = [f"{m},{d},{d}/{n}.png" for m in "ab" for d in ("lake", "hill") for n in (1, 2)]
    best = advice_for(write(long("model,domain,file,dice", rows)))[0]
    assert best == {"dataset_column": ["domain"], "instance_column": ["file"]}


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("max_depth", [1, 2, 3]),
        ("hidden_dim", [16, 32, 64]),
        ("horizon", [1, 2, 3]),
        ("image_size", [32, 64]),
        ("image_type", ["ct", "mri"]),
        ("criterion", ["gini", "entropy"]),
    ],
)
def test_settings_are_not_first_pooled_as_cases(write, header, values):
    rows = [f"{model},d,{value}" for model in "ab" for value in values]
    best = advice_for(write(long(f"model,dataset,{header},acc", rows)))[0]
    assert best.keys() <= {"learner_column", "dataset_column"}


def test_a_sweep_is_named_by_its_settings_though_they_are_numbers(write):
    path = write(long("lr,wd,acc", [f"{lr},{wd}" for lr in (0.1, 0.01) for wd in (0, 0.1)]))
    assert advice_for(path)[0] == {"learner_column": ["lr", "wd"]}


def test_counts_between_the_learners_are_first_left_out(write):
    rows = [f"d{n},9{n}.5,1{n}00,8{n}.5,3{n}00" for n in range(3)]
    path = write("\n".join(["dataset,a,nSV,b,leaves", *rows]))
    assert advice_for(path)[0] == {"ignore_column": ["nSV", "leaves"]}


def test_a_reading_that_fails_several_checks_comes_later(write):
    path = write(
        "who,Total Wait,Flow,Queue A,Queue B\nFixed-Time,8068,242,30,15\nown,5000,260,22,31\n"
    )
    assert advice_for(path)[0] == {"learner_column": ["who"], "layout": "measures"}


@pytest.mark.parametrize(
    ("header", "cells", "best"),
    [
        ("model,reef,tide", "{0},{1},{2}", {"dataset_column": ["reef", "tide"]}),
        (
            "model,reef,scaler",
            "{0},{1},{2}",
            {"learner_column": ["model", "scaler"], "dataset_column": ["reef"]},
        ),
        (
            "reef,tide,planner",
            "{1},{2},{0}",
            {"learner_column": ["planner"], "dataset_column": ["reef", "tide"]},
        ),
        (
            "model,reef,train_seed",
            "{0},{1},4{3}",
            {"dataset_column": ["reef"], "case_column": ["train_seed"]},
        ),
        # Neither a count that follows from the conditions, nor the epoch at which a run stopped
        ("model,reef,tide,n_dives", "{0},{1},{2},{4}00", {"dataset_column": ["reef", "tide"]}),
        ("model,reef,tide,epoch", "{0},{1},{2},1{4}", {"dataset_column": ["reef", "tide"]}),
    ],
)
def test_unknown_conditions_stay_out_of_the_learners_names(write, header, cells, best):
    rows = [
        cells.format(model, reef, tide, t, 2 * r + t + 1)
        for model in "ab"
        for r, reef in enumerate(["east", "west"])
        for t, tide in enumerate(["ebb", "flow"])
    ]
    assert advice_for(write(long(f"{header},acc", rows)))[0] == best


@pytest.mark.parametrize(
    ("header", "cases", "best"),
    [
        ("day,n", ["2024-05-01,70", "2024-05-02,90"], {"case_column": ["day"]}),
        ("subject,n_windows", ["101,70", "104,90"], {"instance_column": ["subject"]}),
    ],
)
def test_cases_are_not_named_by_their_sizes(write, header, cases, best):
    path = write(long(f"model,{header},acc", [f"{m},{case}" for m in "ab" for case in cases]))
    assert advice_for(path)[0] == best


def test_folds_are_sooner_paired_by_order_than_named_by_their_outcomes(write):
    rows = [f"{m},0.{n}{f}5,{n}{f}" for n, m in enumerate("ab", 1) for f in range(3)]
    path = write("\n".join(["who,auc,best_epoch", *rows]))
    assert advice_for(path)[0] == {"learner_column": ["who"], "case_by_order": True}


def test_columns_that_are_unlike_as_learners_are_offered_as_measures(write):
    rows = [f"{d},{m},9{n}.5,0.0{n},{n}00" for n, (d, m) in enumerate(["xa", "xb", "ya", "yb"], 1)]
    path = write("\n".join(["dataset,who,of,dev,moves", *rows]))
    assert advice_for(path)[0] == {"learner_column": ["who"], "layout": "measures"}


def test_of_two_unknown_columns_the_first_is_sooner_the_dataset(write):
    path = write(long("lieu,qui,acc", [f"{d},{m}" for d in "xy" for m in "ab"]))
    assert advice_for(path)[0] == {"learner_column": ["qui"], "dataset_column": ["lieu"]}


def test_named_runs_are_first_offered_as_learners(write):
    path = write(long("run,wer", ["plain", "cleaned", "mixed"]))
    assert advice_for(path)[0] == {"learner_column": ["run"]}


def test_each_runs_own_end_comes_first_where_the_last_step_would_fail_a_learner(write):
    rows = [f"{model},{n}" for model, epochs in [("a", 10), ("b", 4)] for n in range(epochs)]
    assert advice_for(write(long("model,epoch,acc", rows)))[0] == {"step": "final"}


def test_numbers_that_head_the_rows_are_kept_as_their_names(write):
    rows = [f"{size},.9{n},.8{n}" for n, size in enumerate([10, 20, 40, 80, 160])]
    path = write("\n".join(["frames,svm,elm", *rows]))
    assert advice_for(path)[0] == {"dataset_column": ["frames"], "layout": "learners"}


@pytest.mark.parametrize(
    ("rows", "best"),
    [
        ("a,queue,.5,3\na,wait,.6,4\nb,wait,.7,5", {"learner_column": ["model", "reward"]}),
        ("a,1.5,.5,3\nb,2.5,.6,4\nc,Pending,Pending,5", {"where": ["reward!=Pending"]}),
        ("a,1.5,.5,3\nb,2.5,.6,4\nc,3.5,.7,not timed", {"ignore_column": ["seconds"]}),
    ],
)
def test_a_word_in_place_of_a_number_has_a_way_on(write, rows, best):
    assert advice_for(write(f"model,reward,acc,seconds\n{rows}\n"))[0] == best


def test_a_row_of_words_in_a_wide_table_is_left_out_but_not_a_row_with_a_score(write):
    text = "dataset,a,b\nx,.5,.6\ny,.7,.8\nepochs,6 or 7,{}\n"
    assert advice_for(write(text.format("6 or 7"))) == [{"where": ["a!=6 or 7"]}]
    assert advice_for(write(text.format(".9"))) == []
    assert advice_for(write(text.format("6 or 7") + "z,6 or 7,.9\n")) == []


def test_a_column_that_names_each_configuration_is_no_row_id(write):
    rows = ["plain,A,bm25", "small,B,dense", "large,C,dense", "mixed,C,bm25"]
    assert "config" in advice_for(write(long("config,lot,method,mrr", rows)))[0]["learner_column"]


def test_rows_that_tie_are_two_results_if_a_factor_tells_them_apart(write):
    path = write("model,scaler,acc\na,minmax,.5\na,robust,.5\nb,minmax,.6\nb,robust,\n")
    first, *_, merged = advice_for(path)
    assert first == {"learner_column": ["model", "scaler"]}
    assert list(scores_of(path, **merged).values()) == [0.5, 0.6]


@pytest.mark.parametrize("rows", ["host,acc\na,x,\na,y,.5", "commit,acc\na,abc,.5\na,def,.5"])
def test_a_run_that_was_tried_again_is_one_result(write, rows):
    assert list(scores_of(write(f"model,{rows}\n")).values()) == [0.5]


def test_a_mistyped_number_must_be_corrected(write):
    assert advice_for(write("model,acc\na,0.5\nb,0.6\nc,0.7l\n")) == []
