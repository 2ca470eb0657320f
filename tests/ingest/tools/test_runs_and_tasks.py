"""For every tool: no different run is dropped, no different task paired, no figure disputed."""

import json
import shlex

import pandas as pd
import pytest
from ingest.helpers import advice_for, batch_of, scores_of
from ingest.log_helpers import (
    LARGE,
    LOGS,
    SMALL,
    copy_of,
    edit,
    edit_lines,
    learners_of,
    means_of,
    notes_of,
    one,
    rerun,
)

from resultsdb.errors import ResultsError
from support.studies import query

MODEL = "mockllm/small"


@pytest.fixture
def harness(tmp_path):
    return copy_of("lm_eval", tmp_path)


@pytest.fixture
def inspect_log(tmp_path):
    """Writes Inspect's own log again with a change, each time as a later one."""

    def write(change=lambda log: None, **about):
        number = len(list(tmp_path.glob("*.json")))
        log = json.loads(one(LOGS, "inspect/json/*").read_text())
        log["eval"] |= about | {"created": f"2030-01-0{number + 1}"}
        change(log)
        (path := tmp_path / f"{number}.json").write_text(json.dumps(log))
        return path

    return write


def learners_in(*inputs, **options):
    return set(batch_of(*inputs, **options).scores.learner.names)


def with_arguments(**given):
    return lambda results: results["config"]["model_args"].update(given)


def with_config(**given):
    return lambda log: log["eval"]["config"].update(given)


# Runs


@pytest.mark.parametrize(
    "key", ["think_end_token", "add_bos_token", "secret_word", "base_url", "seed", "new"]
)
def test_any_setting_that_may_change_a_score_makes_another_learner(harness, key):
    rerun(harness, with_arguments(**{key: 7}))
    assert learners_in(harness) == {LARGE, SMALL, f"{SMALL} ({key}=7)"}


@pytest.mark.parametrize(
    "key", ["token", "api_key", "auth_token", "accessToken", "device", "max_retries"]
)
def test_a_setting_that_changes_no_score_makes_a_rerun(harness, key):
    def change(results):
        with_arguments(**{key: "other"})(results)
        for config in results["configs"].values():  # as the harness does
            config["metadata"][key] = "other"

    rerun(harness, change)
    assert learners_in(harness) == {LARGE, SMALL}


@pytest.mark.parametrize("changed", [{"doc_to_text": "Think."}, {"metadata": {"lengths": [8]}}])
def test_another_prompt_makes_another_learner_only_on_its_dataset(harness, file_db, changed):
    later = rerun(harness, lambda results: results["configs"]["sums_hard"].update(changed))
    file_db.ingest(harness / "toy__small")
    file_db.ingest(later)
    assert sorted(learners_of(file_db).values()) == [1, 4]
    together = {(learner, dataset) for learner, dataset, _ in means_of(harness) if "(" in learner}
    assert [dataset for _, dataset in together] == ["exam", "exam"]


def test_where_a_task_is_loaded_from_and_its_unset_keys_make_a_rerun(harness):
    def change(results):
        for config in results["configs"].values():
            loading = config.get("dataset_kwargs", {}) | {"cache_dir": "/x", "token": "abcd"}
            config.update(dataset_kwargs=loading, new_option=False)

    rerun(harness, change)
    assert learners_in(harness) == {LARGE, SMALL}


def test_a_run_that_only_predicted_replaces_nothing(harness):
    def bypass(results):
        results["results"] = {task: {"bypass,none": 999} for task in results["results"]}

    rerun(harness, bypass)
    assert scores_of(harness) == scores_of(LOGS / "lm_eval")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (with_config(token_limit=1000), "token_limit=1000"),
        (with_config(max_messages=5), "max_messages=5"),
        (with_config(score_on_error=True), "score_on_error=True"),
        (lambda log: log["plan"].update(steps=[{"solver": "cot"}]), "plan=cot"),
        (lambda log: log["eval"].update(model_roles={"judge": {"model": "j"}}), "judge.model=j"),
    ],
)
def test_inspects_plan_roles_and_limits_make_another_learner(inspect_log, file_db, change, said):
    first, second = inspect_log(), inspect_log(change)
    names = learners_in(first, second)
    assert (len(names), f"{MODEL} ({said})" in names) == (2, True)
    for path in first, second, first, second:
        file_db.ingest(path)
    assert set(learners_of(file_db)) == {MODEL, f"{MODEL} ({said})"}


def test_inspects_retries_and_timeouts_make_a_rerun(inspect_log):
    transport = {"max_transient_retries": 9, "stream_idle_timeout": 60}
    later = inspect_log(
        with_config(max_samples=2, log_images=False), model_generate_config=transport
    )
    assert learners_in(inspect_log(), later) == {MODEL}


def only(ids):
    def change(log):
        log["samples"] = [sample for sample in log["samples"] if sample["id"] in ids]
        log.update(results=None, reductions=None)

    return change


def test_task_arguments_name_learners_though_each_ran_in_ranges(inspect_log):
    ranges = (0, 1), (2, 3)
    paths = [inspect_log(only(ids), task_args={"shots": n}) for ids in ranges for n in (1, 5)]
    assert learners_in(*paths) == {f"{MODEL} (shots=1)", f"{MODEL} (shots=5)"}


@pytest.mark.parametrize("ranges", [[(0, 1), (2, 3)], [(0, 1, 2), (2, 3)], [(0, 1, 2, 3), (2,)]])
def test_runs_on_other_samples_add_up(inspect_log, ranges):
    paths = [inspect_log(only(ids)) for ids in ranges]
    assert scores_of(*paths) == scores_of(LOGS / "inspect/json")


def test_a_sample_that_begins_with_an_image_is_the_same_in_a_summary(inspect_log):
    def beginning_with(part):
        content = [part, {"type": "text", "text": "What is this?"}]
        return lambda log: [s.update(input=[{"content": content}]) for s in log["samples"]]

    whole = inspect_log(beginning_with({"type": "image", "image": "data:"}))
    summary = inspect_log(beginning_with({"type": "text", "text": "(Image)"}), model="other")
    assert learners_in(whole, summary) == {MODEL, "other"}


# Definitions


def fev(model, **changes):
    row = {"model_name": model, "task_name": "m4", "horizon": 3, "max_context_length": None}
    row |= {"target": "['a', 'b']", "dataset_fingerprint": "f1", "eval_metric": "MASE"}
    return pd.DataFrame([row | {"test_error": 0.9, "MASE": 0.9} | changes])


@pytest.fixture(params=["lm_eval", "inspect", "mteb", "aslib", "fev"])
def unlike(request, tmp_path, inspect_log, write):
    """Two learners' results under two definitions of a task, and the cause."""
    if request.param == "lm_eval":
        large, small = sorted(copy_of("lm_eval", tmp_path).iterdir())
        edit(one(large, "results_*"), lambda results: results["versions"].update(sums_hard=1))
        edit(one(small, "results_*"), lambda results: results["versions"].update(sums_hard=3.0))
        return large, small, "exam: sums_hard/version 3 against"
    if request.param == "inspect":
        return inspect_log(), inspect_log(model="b", task_version=2), "sums: version 2 against 0"
    if request.param == "mteb":
        large, small = sorted(copy_of("mteb/results", tmp_path).iterdir())
        edit(one(small, "*/STS*"), lambda result: result.update(dataset_revision="new"))
        return large, small, "STSBenchmark: revision new against"
    if request.param == "aslib":
        folders = [scenario(write, name, cutoff) for name, cutoff in (("a", 900), ("b", 60))]
        return *folders, "toy: cutoff 60 against 900"
    first, second = fev("a").to_csv(index=False), fev("b", horizon=7).to_csv(index=False)
    return write(first, "a.csv"), write(second, "b.csv"), "m4: horizon 7 against 3"


def test_results_under_two_definitions_never_pair(unlike, file_db, tmp_path):
    first, second, cause = unlike
    assert advice_for(first, second) == [{"unlike_tasks": "separate"}]
    paired, apart = (batch_of(first, second, unlike_tasks=way) for way in ("pair", "separate"))
    assert len(apart.scores.dataset.names) > len(paired.scores.dataset.names)

    file_db.ingest(first, no_refresh=True)
    file_db.export(tmp_path / "copy.csv")
    file_db.ingest(tmp_path / "copy.csv", study="copy", no_refresh=True)
    for study in "default", "copy":
        with pytest.raises(ResultsError, match=cause):
            file_db.ingest(second, study=study, replace=True)
    file_db.ingest(second, unlike_tasks="pair", no_refresh=True)


def test_a_clash_with_stored_results_prints_a_command_that_works(cli):
    fev("a").to_csv("a.csv", index=False)
    fev("b", horizon=7).to_csv("b.csv", index=False)
    cli("ingest", "a.csv", "--study", "mine", "--no-refresh")
    refusal = cli("ingest", "b.csv", "--study", "mine", "--submission", exit_code=1)
    command = refusal.output.splitlines()[-1]
    assert command == "  resultsdb ingest b.csv --study mine-2"
    cli(*shlex.split(command)[1:])


def test_a_definition_goes_with_the_last_results_that_state_it(db):
    db.ingest(fev("bystander", task_name="other"))
    ingests = [int(db.ingest(fev(model)).ingest_id[0]) for model in "ab"]
    for ingest in ingests:
        with pytest.raises(ResultsError, match="horizon 7 against 3"):
            db.ingest(fev("c", horizon=7))
        db.remove(ingest=ingest, yes=True)
    db.ingest(fev("c", horizon=7))


def test_replacing_every_run_replaces_the_definition(file_db):
    file_db.ingest(fev("a"), fev("b"))
    newer = [fev(model, horizon=7, MASE=1.1) for model in "abc"]
    with pytest.raises(ResultsError, match="stored ones of b"):
        file_db.ingest(newer[0], replace_runs=True)
    file_db.ingest(*newer[:2], replace_runs=True)
    file_db.ingest(newer[2])
    with pytest.raises(ResultsError, match="horizon 3 against 7"):
        file_db.ingest(fev("d"))


def test_fevs_definition_is_its_values_and_not_their_spelling():
    same = fev("b", horizon=3.0, target='["a","b"]', dataset_fingerprint=None)
    assert learners_in(fev("a"), same) == {"a", "b"}
    for change in {"max_context_length": 512}, {"dataset_fingerprint": "f2"}, {"target": "['a']"}:
        with pytest.raises(ResultsError, match=f"m4: {next(iter(change))}"):
            batch_of(pd.concat([fev("a"), fev("b", **change)]))


def test_a_cutoff_is_its_time_however_a_spreadsheet_spells_it():
    spellings = "2020-03-14T00:00:00", "2020-03-14", "3/14/2020 0:00", "14.03.2020"
    assert len(learners_in(pd.concat(fev(s, initial_cutoff=s) for s in spellings))) == 4
    with pytest.raises(ResultsError, match="2020-03-15T00:00:00 against 2020-03-14T00:00:00"):
        batch_of(fev("a", initial_cutoff="2020-03-14"), fev("b", initial_cutoff="2020-03-15"))


@pytest.mark.parametrize(("task", "other"), [("T", "None"), ("CQADupstackRetrieval", "1")])
def test_mtebs_placeholders_are_no_revisions(write, tmp_path, task, other):
    mteb(write, "a", task, "f00d", test=0.5)
    mteb(write, "b", task, other, test=0.25)
    assert learners_in(tmp_path) == {"a", "b"}


# Directions, totals and parts


def test_a_task_that_turns_a_measure_round_turns_only_its_own(harness):
    for path in harness.glob("*/results_*"):
        edit(path, lambda results: results["higher_is_better"]["sums_long"].update(acc=False))
        edit(path, lambda results: results["group_subtasks"].pop("quiz"))
    specs = batch_of(harness).measures
    assert (specs["acc"].direction, specs["acc (lower is better)"].direction) == ("higher", "lower")
    assert {d for _, d, measure in means_of(harness) if "lower" in measure} == {"sums_long"}


def test_a_group_whose_tasks_share_no_measure_is_no_dataset_despite_its_totals(harness):
    def add_suite(results):
        results["group_subtasks"]["suite"] = ["exam", "word_sums"]
        results["results"]["suite"] = {"acc,none": 0.5, "exact_match,strict-match": 0.5}

    for path in harness.glob("*/results_*"):
        edit(path, add_suite)
    assert scores_of(harness) == scores_of(LOGS / "lm_eval")


def test_a_figure_that_differs_for_no_known_reason_is_asked_about(harness, inspect_log, write):
    edit_lines(one(harness, "toy__large/samples_sums_easy*"), lambda line: line | {"acc": 0.125})
    inspect = inspect_log(lambda log: log["samples"][0]["scores"]["graded"].update(value=7))
    trec = write("map 1 0.2\nmap 2 0.4\nmap all 0.9\n", "web/run.txt")
    for logs in harness, inspect, trec:
        assert advice_for(logs) == [{"trust_scales": True}]
    (note,) = [n for n in batch_of(trec, trust_scales=True).sources[0].notes if "states" in n]
    assert note == "run has map 0.3 on web, where its log states 0.9: no reason is known"


def test_trec_eval_may_count_the_queries_that_a_run_lacks(write):
    path = write("map 1 0.2\nmap 2 0.4\nnum_q all 3\nmap all 0.2\n", "web/run.txt")
    assert "states 0.2: the tool counts 1 case with no score as 0" in notes_of(path)


@pytest.mark.parametrize("count", ["inf", "nan", "three"])
def test_a_count_of_queries_that_is_no_number_is_refused(write, count):
    with pytest.raises(ResultsError, match=f"line 3: '{count}' is not a number"):
        batch_of(write(f"map 1 0.2\nmap 2 0.4\nnum_q all {count}\n", "web/run.txt"))


def test_a_sample_that_was_scored_despite_its_error_keeps_its_score(inspect_log):
    errored = inspect_log(lambda log: [s.update(error={"message": "x"}) for s in log["samples"]])
    assert scores_of(errored) == scores_of(LOGS / "inspect/json")


def mteb(write, model, task, revision=None, **splits):
    scores = {split: [{"hf_subset": "default", "main_score": v}] for split, v in splits.items()}
    result = {"task_name": task, "dataset_revision": revision, "scores": scores}
    write(json.dumps(result), f"{model}/{task}.json")


def test_with_no_test_split_mtebs_figure_is_the_mean_of_its_splits(write, tmp_path):
    mteb(write, "m", "T", titles=0.75, bodies=0.25)
    assert means_of(tmp_path) == {("m", "T (bodies, titles)", "main_score"): 0.5}


def test_parts_do_not_vote_beside_their_total(write, tmp_path):
    for number in range(12):
        for model in "ab":
            mteb(write, model, f"CQADupstackForum{number}Retrieval", test=number % 2)
    mteb(write, "a", "CQADupstackGisRetrieval-Fa", test=0.25)
    assert len(batch_of(tmp_path).scores.dataset.names) == 13
    mteb(write, "a", "CQADupstackRetrieval", test=0.5)
    assert {key[:2]: mean for key, mean in means_of(tmp_path).items()} == {
        ("a", "CQADupstackRetrieval"): 0.5,
        ("b", "CQADupstackRetrieval"): 0.5,
        ("a", "CQADupstackGisRetrieval-Fa"): 0.25,
    }


@pytest.mark.parametrize(("figure", "n_datasets"), [(0.3, 2), (0.31, 5)])
def test_any_total_is_known_by_the_names_and_the_mean_of_its_parts(
    write, tmp_path, figure, n_datasets
):
    for part, score in {"Tax": 0.1, "Crime": 0.2, "Family": 0.6}.items():
        mteb(write, "a", f"Law{part}Retrieval", test=score)
    mteb(write, "a", "LawClustering", test=0.9)
    mteb(write, "a", "LawRetrieval", "1", test=figure)
    assert len(means_of(tmp_path)) == n_datasets


def test_a_mean_of_some_languages_does_not_vote_beside_their_task(write, tmp_path):
    for task in "STS17MultilingualVisualSTS", "VisualSTS17Eng", "VisualSTS-b-Eng":
        mteb(write, "a", task, test=0.5)
    datasets = {dataset for _, dataset, _ in means_of(tmp_path)}
    assert datasets == {"STS17MultilingualVisualSTS", "VisualSTS-b-Eng"}


def scenario(write, solver, cutoff, measure="PAR10"):
    columns = "instance_id", "repetition", "algorithm", measure, "runstatus"
    runs = (5, "ok"), (9000, "timeout"), (900, "timeout"), (2, "memout")
    lines = [f"@attribute {name} string" for name in columns] + ["@data"]
    lines += [f"i{n},1,{solver},{time},{status}" for n, (time, status) in enumerate(runs)]
    write(f"scenario_id: toy\nalgorithm_cutoff_time: {cutoff}\n", f"{solver}/description.txt")
    return write("\n".join(["@relation runs", *lines]), f"{solver}/algorithm_runs.arff").parent


@pytest.mark.parametrize(
    ("measure", "cutoff", "times"),
    [
        ("PAR10", 900, [5, 9000, 9000, 9000]),
        ("runtime", 900, [5, 9000, 900, 900]),
        ("PAR10", "'?'", [5, 9000, 900, None]),
    ],
)
def test_an_unsolved_instance_costs_what_the_scenario_says(write, measure, cutoff, times):
    assert list(scores_of(scenario(write, "oak", cutoff, measure)).values()) == times


def test_our_figures_are_those_in_fevs_files(shared):
    folder = shared / "data/fev/fev_bench"
    rows = pd.concat(map(pd.read_csv, folder.iterdir())).itertuples()
    expected = {(r.model_name, r.task_name, "", r.eval_metric): r.test_error for r in rows}
    assert scores_of(folder, measure="SQL") == pytest.approx(expected)


# Logs that the tools wrote for these very faults


@pytest.mark.parametrize(
    ("name", "means"),
    [
        *((f"inspect_{name}", [0.2, 0.9]) for name in ("token_limit", "solver", "roles")),
        ("inspect_slices", [0.5]),
        ("inspect_score_on_error", [0.7, 1.0]),
        ("lm_think", [0.2, 0.9]),
        ("lm_predict_only", [0.2, 0.9]),
        ("lm_direction", [0.2, 0.5, 0.5, 0.9]),
        ("lm_leaderboard", [0.2, 0.2, *[0.5] * 7, 0.6, 0.6, 0.8]),
        ("mteb_splits", [0.25, 0.6]),
        ("mteb_aggregate", [0.3, 0.3, 0.45, 0.5, 0.6, 0.6]),
    ],
)
def test_hard_logs_give_the_tools_figures(shared, name, means):
    assert sorted(means_of(shared / "data/hard/open/logs" / name).values()) == pytest.approx(means)


@pytest.mark.parametrize(
    "name", ["lm_version", "inspect_version", "mteb_revision", "fev_unlike_horizons.csv"]
)
def test_hard_logs_of_different_tasks_are_asked_about(shared, name):
    assert advice_for(shared / "data/hard/open/logs" / name) == [{"unlike_tasks": "separate"}]


def test_a_submission_for_other_horizons_is_refused(shared, file_db):
    file_db.ingest(shared / "data/fev/fev_bench", no_refresh=True)
    with pytest.raises(ResultsError, match=r"WrongTask.*horizon 1 against"):
        file_db.ingest(shared / "data/hard/open/boards/fev_wrong_task.csv")
    assert len(query(file_db, "select distinct learner from results")) == 3
