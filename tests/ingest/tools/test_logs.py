"""The fixtures were written by the real tools. ASlib's and old MTEB results are typed here."""

import gzip
import io
import json
import shutil
import sys
import tracemalloc
from pathlib import Path
from statistics import fmean

import pytest
from ingest.helpers import batch_of, scores_of
from ingest.log_helpers import (
    LARGE,
    LOGS,
    SMALL,
    cases_of,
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
from resultsdb.ingest.tools import LOG_FORMATS, log_files
from resultsdb.ingest.tools.logs import format_of

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

# lm-evaluation-harness


@pytest.fixture
def harness(tmp_path):
    return copy_of("lm_eval", tmp_path)


def reported(*tasks):
    found = {}
    for path in LOGS.glob("lm_eval/*/results_*.json"):
        results = json.loads(path.read_text())
        for task in tasks:
            for key, value in results["results"][task].items():
                if "," in key and "_stderr" not in key:
                    found[results["model_name"], task, key.removesuffix(",none")] = value
    return found


def test_means_of_samples_equal_the_harnesss_figures():
    ours = {key: mean for key, mean in means_of(LOGS / "lm_eval").items() if key[1] != "quiz"}
    assert ours == pytest.approx(reported("exam", "word_sums", "echo"))


def test_totals_alone_equal_the_harnesss_figures():
    ours = means_of(*LOGS.glob("lm_eval/*/results_*"))
    assert ours == pytest.approx(reported("exam", "quiz", "word_sums", "echo"))


def test_a_group_is_one_dataset_and_each_filter_a_measure():
    scores = scores_of(LOGS / "lm_eval")
    exam = cases_of(scores, LARGE, "exam", "acc")
    assert (len(exam), exam[0]) == (20, "sums_easy/0")
    for name in "strict-match", "flexible-extract":
        assert len(cases_of(scores, LARGE, "word_sums", f"exact_match,{name}")) == 12
    assert cases_of(scores, LARGE, "echo", "chrf") == [""]
    assert batch_of(LOGS / "lm_eval").designs["exam"].bare == "instance"


def test_a_group_that_weighs_its_subtasks_is_said_to_differ():
    assert means_of(LOGS / "lm_eval")[LARGE, "quiz", "acc"] == 6 / 8
    assert "acc 0.75 on quiz, where its log states 0.8333: it combines its subtasks" in notes_of(
        LOGS / "lm_eval"
    )


def test_older_results_show_their_groups_by_indenting(write):
    aliases = {"arc": "arc", "mmlu": "mmlu", "stem": " - stem", "math": "  - math", "qa": "qa"}
    results = {name: {"alias": alias, "acc,none": 0.5} for name, alias in aliases.items()}
    text = json.dumps({"results": results, "versions": {}, "config": {"model_args": "model=m"}})
    assert batch_of(write(text, "results.json")).scores.dataset.names == ["arc", "mmlu", "qa"]


def test_naming_a_column_reads_a_log_as_a_plain_table():
    path = one(LOGS, "lm_eval/toy__large/samples_sums_short*")
    found = scores_of(path, as_learner="m", as_dataset="d", value_column="acc")
    assert found == {("m", "d", "0", "acc"): 1, ("m", "d", "1", "acc"): 1}


def test_a_total_of_null_has_failed_and_keeps_its_group(harness):
    path = one(harness, "toy__small/results_*")
    edit(path, lambda results: results["results"]["sums_easy"].update({"acc,none": None}))
    assert scores_of(path).keys() == scores_of(one(LOGS, "lm_eval/toy__small/results_*")).keys()


def test_a_list_of_unlike_tasks_is_no_dataset(harness):
    for path in harness.glob("*/results_*"):
        edit(path, lambda results: results["group_subtasks"].update(suite=["exam", "word_sums"]))
    assert scores_of(harness) == scores_of(LOGS / "lm_eval")


def test_samples_alone_name_the_model_by_their_folder(harness):
    for path in harness.glob("*/results_*"):
        path.unlink()
    ours = means_of(*harness.glob("*/samples_word_sums*"))
    assert ours == pytest.approx(reported("word_sums"))


def test_documents_with_other_hashes_are_refused(harness):
    path = one(harness, "toy__small/samples_sums_hard*")
    edit_lines(path, lambda line: line | {"doc_hash": "0" * 64} if line["doc_id"] == 4 else line)
    with pytest.raises(ResultsError, match=r"unpaired.*different documents \(4\)"):
        batch_of(harness)


def test_documents_are_checked_against_those_of_an_earlier_call(harness, file_db):
    file_db.ingest(harness / "toy__large")
    edit_lines(one(harness, "toy__small/samples_echo*"), lambda line: line | {"doc_hash": "0" * 64})
    with pytest.raises(ResultsError, match=r"stored ones of toy/large are unpaired.*by echo: diff"):
        file_db.ingest(harness / "toy__small")
    file_db.ingest(LOGS / "lm_eval/toy__small")


def test_samples_replace_totals_in_whichever_order_they_are_stored(file_db):
    totals, samples = list(LOGS.glob("lm_eval/*/results_*")), [LOGS / "lm_eval"]
    for inputs in totals, samples, totals:
        file_db.ingest(*inputs)
    stored = file_db.sql("select learner, dataset, coalesce(case_label, ''), measure from results")
    assert set(map(tuple, stored.to_numpy())) == set(scores_of(*samples))
    file_db.check()


def test_totals_beside_other_models_stored_samples_are_told_how_to_be_ranked(file_db):
    file_db.ingest(LOGS / "lm_eval")
    said = file_db.ingest(*LOGS.glob("lm_eval/toy__large/results_*"), as_learner="third")
    assert "rank with --across datasets --missing skip" in " ".join(said.attrs["notes"])


def test_only_the_settings_that_tell_runs_apart_are_in_the_name(harness):
    def five_shots(results):
        results["config"]["model_args"] |= {"batch_size": 8, "token": "hf_secret"}
        for config in results["configs"].values():
            config["num_fewshot"] = 5

    rerun(harness, five_shots)
    batch = batch_of(harness)
    names = {LARGE, f"{SMALL} (num_fewshot=0)", f"{SMALL} (num_fewshot=5)"}
    assert set(batch.scores.learner.names) == names
    tags = {"backend": "toy", "num_fewshot": "5", "model": SMALL}
    assert batch.tags[f"{SMALL} (num_fewshot=5)"] == tags


def shots(count):
    return lambda results: [c.update(num_fewshot=count) for c in results["configs"].values()]


@pytest.mark.parametrize("files", ["*", "results_*"])
def test_a_later_call_with_other_settings_is_another_learner(harness, db, files):
    later = rerun(harness, shots(5))
    db.ingest(harness / "toy__small")
    said = db.ingest(*later.glob(files), replace=True).attrs["notes"]
    assert f"Named by their settings, beside the stored runs: {SMALL} (num_fewshot=5)." in said
    expected = {SMALL: 4, f"{SMALL} (num_fewshot=5)": 4}
    assert learners_of(db) == expected
    db.ingest(harness / "toy__small", *later.glob(files), replace=True)
    assert learners_of(db) == expected
    tagged = db.sql("select learner, value from learner_tags where key = 'num_fewshot'")
    assert dict(tagged.to_numpy().tolist()) == {SMALL: "0", f"{SMALL} (num_fewshot=5)": "5"}


def test_a_later_task_joins_the_stored_variant_that_it_agrees_with(harness, file_db):
    later = rerun(harness, shots(5))
    file_db.ingest(*harness.glob("toy__small/samples_echo*"), *later.glob("samples_echo*"))
    file_db.ingest(*later.glob("samples_word*"))
    assert learners_of(file_db) == {f"{SMALL} (num_fewshot=0)": 1, f"{SMALL} (num_fewshot=5)": 2}


def test_other_shots_on_another_task_are_the_same_learner(harness, file_db):
    file_db.ingest(*harness.glob("toy__small/samples_echo*"))
    file_db.ingest(*rerun(harness, shots(5)).glob("samples_word*"))
    assert learners_of(file_db) == {SMALL: 2}


def test_a_later_run_that_drops_a_setting_is_another_learner_after_an_export(harness, file_db):
    later = rerun(harness, lambda results: results["config"]["model_args"].update(dtype="int8"))
    file_db.ingest(later, study="first")
    file_db.export(harness / "copy.csv", study="first")
    file_db.remove(study="first", yes=True)
    file_db.ingest(harness / "copy.csv")
    file_db.ingest(harness / "toy__small")
    assert learners_of(file_db) == {SMALL: 4, f"{SMALL} (dtype=default)": 4}


def test_results_from_before_groups_keep_mmlu_as_one_dataset_and_name_their_shots(write):
    results = {"hendrycksTest-law": {"acc": 0.2}, "hendrycksTest-art": {"acc": 0.4}}
    paths = []
    for count in 0, 5:
        config = {"model": "hf", "model_args": "pretrained=m", "num_fewshot": count}
        text = json.dumps({"results": results, "versions": {}, "config": config})
        paths.append(write(text, f"{count}.json"))
    expected = {(f"m (num_fewshot={n})", "hendrycksTest", "", "acc"): 0.3 for n in (0, 5)}
    assert scores_of(*paths) == pytest.approx(expected)


@pytest.mark.parametrize("tool", ["lm_eval", "inspect/json", "mteb", "trec_eval"])
def test_logs_in_a_code_fence_read_the_same(tool, tmp_path):
    folder = copy_of(tool, tmp_path)
    for path in filter(Path.is_file, folder.rglob("*")):
        path.write_text(f"```json\n{path.read_text()}\n```\n", "utf-8-sig", newline="\r\n")
    assert scores_of(folder) == scores_of(LOGS / tool)


@pytest.mark.parametrize("tool", ["lm_eval", "inspect/json", "mteb"])
def test_figures_saved_as_text_read_the_same(tool, tmp_path):
    folder = copy_of(tool, tmp_path)
    for path in folder.rglob("*.json"):
        path.write_text(json.dumps(json.loads(path.read_text(), parse_float=str)))
    assert scores_of(folder) == scores_of(LOGS / tool)


@pytest.mark.parametrize(
    "dump",
    [
        json.dumps,
        lambda records: json.dumps(records, indent=2, sort_keys=True),
        lambda records: "\n".join(json.dumps(record, indent=2) for record in records),
    ],
)
def test_samples_in_an_array_or_over_several_lines_read_the_same(harness, dump):
    for path in list(harness.glob("*/samples_*")):
        records = list(map(json.loads, path.read_text().splitlines()))
        path.unlink()
        path.with_suffix(".json").write_text(dump(records))
    assert scores_of(harness) == scores_of(LOGS / "lm_eval")


def test_renamed_samples_ask_for_their_names_and_keep_their_filters_apart(write):
    original = one(LOGS, "lm_eval/toy__large/samples_word_sums*")
    path = write(original.read_text(), "mine.jsonl")
    with pytest.raises(ResultsError, match="does not say its model and task"):
        batch_of(path)
    assert scores_of(path, as_learner=LARGE, as_dataset="word_sums") == scores_of(original)


def test_a_piped_log_is_not_taken_for_a_table(monkeypatch):
    content = one(LOGS, "lm_eval/toy__large/results_*").read_bytes()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    with pytest.raises(ResultsError, match="standard input holds the output of lm-evaluation"):
        batch_of("-")


def test_a_rerun_replaces_the_earlier_one(harness):
    later = rerun(harness, lambda r: r["results"]["sums_easy"].update({"acc,none": 0.0}))
    edit_lines(one(later, "samples_sums_easy*"), lambda line: line | {"acc": 0.0})
    scores = scores_of(harness)
    assert {scores[SMALL, "exam", f"sums_easy/{n}", "acc"] for n in range(8)} == {0}


def test_samples_of_unknown_settings_are_not_taken_for_reruns(harness):
    for path in harness.glob("*/samples_word_sums*"):
        shutil.copy(path, harness)
    with pytest.raises(ResultsError, match="Duplicate key"):
        batch_of(*harness.glob("samples_*"))


def test_totals_are_compared_where_a_model_has_no_samples(harness):
    for path in harness.glob("toy__small/samples_*"):
        path.unlink()
    assert scores_of(harness) == scores_of(*harness.glob("*/results_*"))
    assert f"no samples of {SMALL}" in notes_of(harness)


def test_a_score_whose_total_is_not_its_mean_is_not_taken_by_document(harness):
    for path in harness.glob("*/samples_echo*"):
        edit_lines(path, lambda line: line | {"perplexity": -2.0})
    for path in harness.glob("*/results_*"):
        edit(path, lambda results: results["results"]["echo"].update({"perplexity,none": 7.389}))
    assert scores_of(harness, measure="perplexity")[LARGE, "echo", "", "perplexity"] == 7.389


def test_older_samples_without_a_filters_name_read_the_same(harness):
    for path in harness.glob("*/samples_*"):
        edit_lines(path, lambda line: {k: line[k] for k in line if k not in ("filter", "metrics")})
    assert scores_of(harness) == scores_of(LOGS / "lm_eval")


def test_a_prompt_that_imitates_scores_is_only_text(harness):
    fake = {"filter": "none", "doc_hash": "0" * 64, "acc": 0.5}
    for path in harness.glob("*/samples_*"):
        edit_lines(path, lambda line: line | {"doc": fake, "target": json.dumps(fake)})
    assert scores_of(harness) == scores_of(LOGS / "lm_eval")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-8", "gzip"])
def test_logs_that_were_saved_again_read_the_same(harness, encoding):
    for path in list(harness.glob("*/*")):
        text = path.read_text()
        path.unlink()
        if encoding == "gzip":
            path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(text.encode()))
        else:
            path.write_text(text, encoding, newline="\r" if encoding == "utf-8" else "\r\n")
    assert scores_of(harness) == scores_of(LOGS / "lm_eval")


@pytest.mark.parametrize(("cut", "cause"), [(0, "has 3 of the 8 documents"), (40, "line 4: not v")])
def test_samples_that_were_cut_short_are_refused(harness, cut, cause):
    path = one(harness, "toy__large/samples_sums_easy*")
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[:3]) + lines[3][:cut])
    with pytest.raises(ResultsError, match=cause):
        batch_of(harness)


def test_leaderboard_answers_from_a_folder_and_keeps_no_prompt(cli):
    shown = cli("leaderboard", LOGS / "lm_eval", "--format", "csv").stdout
    assert [line.split(",")[:2] for line in shown.splitlines()[1:]] == [["1", LARGE], ["2", SMALL]]
    assert "0 + 8" not in repr(batch_of(LOGS / "lm_eval"))


# Inspect


def test_means_equal_inspects_figures():
    ours, compared = means_of(LOGS / "inspect/eval"), 0
    for path in LOGS.glob("inspect/eval/*.eval"):
        with zipfile.ZipFile(path) as archive:
            header = json.loads(archive.read("header.json"))
        results = header["results"]
        for score in results["scores"] * (results["completed_samples"] == results["total_samples"]):
            name = "/".join(dict.fromkeys([score["scorer"], score["name"]]))
            name += f",{score['reducer']}" if "reducer" in score else ""
            figure = next(iter(score["metrics"].values()))["value"]
            assert ours[header["eval"]["model"], header["eval"]["task"], name] == figure
            compared += 1
    assert compared == 6


def test_epochs_are_repeats_and_an_error_has_failed():
    scores = scores_of(LOGS / "inspect/eval", measure="graded")
    failed = [key for key, value in scores.items() if value is None]
    assert failed == [("mockllm/small", "sums", "repeat=2, instance=3", "graded")]
    assert (len(scores), set(scores.values())) == (16, {0, 0.5, 1, None})


def test_a_mean_that_is_not_inspects_is_explained_beside_its_figure(tmp_path, file_db):
    def answer_the_failed_samples_other_epoch(log):
        (sample,) = [s for s in log["samples"] if (s["id"], s["epoch"]) == (3, 1)]
        sample["scores"]["graded"]["value"] = "C"
        (graded,) = [score for score in log["results"]["scores"] if score["name"] == "graded"]
        graded["metrics"] = {"accuracy": {"value": (0.25 + 0.5 + 0 + 1) / 4}}

    folder = copy_of("inspect/json", tmp_path)
    assert "log states" not in notes_of(folder)
    edit(one(folder, "*"), answer_the_failed_samples_other_epoch)
    said = "graded 0.1875 on sums, where its log states 0.4375: the tool leaves out 1 case with no"
    assert said in notes_of(folder)
    board = file_db.leaderboard(folder, *LOGS.glob("inspect/eval/*sums_U*"), measure="graded")
    assert board.set_index("learner").score["mockllm/small"] == 0.1875


def test_only_a_scorer_of_right_answers_has_a_direction():
    specs = batch_of(LOGS / "inspect/eval").measures
    names = "match", "graded", "match,max", "style/brief"
    assert [specs[name].direction for name in names] == ["higher", "higher", "higher", None]


def test_json_logs_read_as_eval_logs_do_however_they_are_cut_into_pieces(monkeypatch):
    monkeypatch.setattr(log_files, "_CHUNK", 7)
    zipped = scores_of(LOGS / "inspect/eval")
    expected = {key: value for key, value in zipped.items() if key[:2] == ("mockllm/small", "sums")}
    assert scores_of(LOGS / "inspect/json") == expected


def test_a_number_at_the_end_of_a_piece_is_read_whole(monkeypatch):
    for size in range(1, 12):
        monkeypatch.setattr(log_files, "_CHUNK", size)
        stream = log_files.JsonStream(io.StringIO("[12.5e-3, 100, NaN]"), Path())
        assert [str(stream.value()) for _ in stream.items()] == ["0.0125", "100", "nan"]


@pytest.fixture
def two_logs(tmp_path):
    folder = copy_of("inspect/json", tmp_path)
    (folder / "logs.json").write_text('{"a.json": {"version": 2}}')
    return folder, shutil.copy(one(LOGS, "inspect/json/*"), folder / "other.json")


def test_a_json_log_with_sorted_keys_reads_the_same(write):
    log = json.loads(one(LOGS, "inspect/json/*").read_text())
    assert scores_of(write(json.dumps(log, sort_keys=True))) == scores_of(LOGS / "inspect/json")


def test_an_unfinished_log_is_skipped(two_logs):
    folder, other = two_logs
    edit(other, lambda log: log.update(status="started", eval=log["eval"] | {"model": "b"}))
    assert batch_of(folder).scores.learner.names == ["mockllm/small"]


def test_a_run_in_which_every_sample_errored_has_failed(two_logs):
    folder, other = two_logs
    edit(other, lambda log: log.update(results=None, eval=log["eval"] | {"model": "b"}))
    edit(other, lambda log: [s.update(error={"message": "x"}, scores={}) for s in log["samples"]])
    assert means_of(folder)["b", "sums", "graded"] is None
    assert batch_of(folder).measures["graded"].direction == "higher"


def test_task_arguments_name_the_learner_unless_they_change_the_samples(two_logs):
    folder, other = two_logs
    edit(other, lambda log: log["eval"].update(task_args={"level": 2}))
    assert "mockllm/small (level=2)" in batch_of(folder).scores.learner.names
    edit(other, lambda log: [sample.update(input="other") for sample in log["samples"]])
    assert batch_of(folder).scores.dataset.names == ["sums", "sums (level=2)"]


def test_a_system_message_is_stored_only_as_a_digest(two_logs):
    folder, other = two_logs
    edit(other, lambda log: log["eval"].update(model_generate_config={"system_message": "Hush"}))
    edit(other, lambda log: log["eval"].update(model_args={"outputs": [{"content": "Hush"}]}))
    batch = batch_of(folder)
    assert len(batch.scores.learner.names) == 2
    assert "Hush" not in repr(batch)


@pytest.mark.parametrize("wrong", [{"model": ["a"]}, {"task": 7}, {"config": {"epochs": 1e400}}])
def test_a_log_with_a_value_of_the_wrong_type_is_refused(two_logs, wrong):
    folder, other = two_logs
    edit(other, lambda log: log["eval"].update(wrong))
    with pytest.raises(ResultsError, match="looks like the output of Inspect, but is damaged"):
        batch_of(folder)


def test_a_damaged_eval_log_is_refused(write):
    with pytest.raises(ResultsError, match="damaged"):
        batch_of(write(next(LOGS.glob("inspect/eval/*")).read_bytes()[:5000], "cut.eval"))


def test_outputs_are_never_all_in_memory(harness, two_logs):
    output = "word " * 50_000
    folder, other = two_logs
    many = [{"id": n, "epoch": 1, "input": "q", "output": output} for n in range(4, 84)]
    edit(other, lambda log: log["samples"].extend(many))
    path = one(harness, "toy__large/samples_sums_easy*")
    edit_lines(path, lambda line: line | {"resps": [output] * 4})
    tracemalloc.start()
    try:
        batch_of(folder, harness)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 2 < other.stat().st_size / 2


# MTEB


def test_main_scores_equal_mtebs_on_the_test_split():
    expected = {}
    for path in LOGS.glob("mteb/results/*/*/[A-Z]*.json"):
        subsets = json.loads(path.read_text())["scores"]["test"]
        model = path.parts[-3].replace("__", "/")
        expected[model, path.stem, "main_score"] = fmean(each["main_score"] for each in subsets)
    assert len(expected) == 6
    assert means_of(LOGS / "mteb", measure="main_score") == pytest.approx(expected)


def test_only_the_main_score_is_ranked_and_tasks_are_tagged():
    batch = batch_of(LOGS / "mteb")
    assert [name for name, spec in batch.measures.items() if spec.kind == "quality"] == [
        "main_score"
    ]
    assert batch.dataset_tags["STSBenchmark"] == {"type": "STS", "language": "eng-Latn"}
    assert batch.dataset_tags["MassiveIntentClassification"]["type"] == "Classification"


def test_a_lone_mteb_result_keeps_its_named_score(write):
    scores = {"test": [{"hf_subset": "default", "ndcg_at_10": 0.3, "main_score": 0.3}]}
    path = write(json.dumps({"task_name": "T", "evaluation_time": 9, "scores": scores}), "T.json")
    found = scores_of(path, as_learner="m")
    assert found == {("m", "T", "", "main_score"): 0.3, ("m", "T", "", "ndcg_at_10"): 0.3}


SIMILAR = {"cos_sim": {"pearson": 0.1, "spearman": 0.7}, "euclidean": {"spearman": 0.2}}
PAIRS = {"cos_sim": {"ap": 0.1, "accuracy": 0.3}, "max": {"ap": 0.7, "accuracy": 0.4}}


@pytest.mark.parametrize(
    ("task", "scores", "main", "kind"),
    [
        ("SciFact", {"map_at_10": 0.1, "ndcg_at_10": 0.7}, {"": 0.7}, "Retrieval"),
        ("SciDocsRR", {"map": 0.7, "mrr": 0.1}, {"": 0.7}, "Reranking"),
        ("Reddit", {"v_measure": 0.7, "v_measures": {"0": [0.1]}}, {"": 0.7}, "Clustering"),
        ("Sprint", PAIRS, {"": 0.7}, "PairClassification"),
        ("Ocnli", PAIRS, {"": 0.4}, "PairClassification"),
        ("STS12", SIMILAR, {"": 0.7}, "STS"),
        ("STS17", {f"l{n}": SIMILAR for n in range(60)}, {f"l{n}": 0.7 for n in range(60)}, "STS"),
        ("Imdb", {"accuracy_stderr": 0.1, "main_score": 0.7}, {"": 0.7}, "Classification"),
    ],
)
def test_old_mteb_results_get_their_main_score(write, task, scores, main, kind):
    result = {"validation": {}, "test": scores | {"evaluation_time": 9}, "mteb_dataset_name": task}
    path = write(json.dumps(result, indent=4), "a__b/no_revision_available/task.json")
    expected = {("a/b", task, case, "main_score"): value for case, value in main.items()}
    assert scores_of(path, measure="main_score") == expected
    batch = batch_of(path)
    assert batch.dataset_tags[task] == {"type": kind}
    assert [n for n, spec in batch.measures.items() if spec.kind == "quality"] == ["main_score"]


def test_old_and_new_mteb_results_meet_on_one_dataset(write, tmp_path):
    old = {"dev": {"ndcg_at_10": 0.2}, "test": {"ndcg_at_10": 0.6}, "mteb_dataset_name": "MSMARCO"}
    new = {"task_name": "MSMARCO", "scores": {"dev": [{"main_score": 0.3}]}}
    write(json.dumps(old), "old/MSMARCO.json")
    write(json.dumps(new), "new/MSMARCO.json")
    assert means_of(tmp_path, measure="main_score") == {
        ("old", "MSMARCO (dev)", "main_score"): 0.2,
        ("new", "MSMARCO (dev)", "main_score"): 0.3,
    }


# trec_eval and ir_measures


def trec(run, *queries):
    rows = [
        row for q in queries for row in (("num_ret", q, 1000), ("P_10", q, 0.3), ("map", q, 0.2))
    ]
    rows += [("runid", "all", run), ("num_q", "all", len(queries)), ("map", "all", 0.2)]
    return "".join(f"{measure:22}\t{query}\t{value}\n" for measure, query, value in rows)


@pytest.mark.parametrize("suffix", ["tsv", "jsonl"])
def test_means_of_queries_equal_those_of_ir_measures(suffix):
    expected = {}
    for path in LOGS.glob("ir_measures/*.jsonl"):
        for line in map(json.loads, path.read_text().splitlines()):
            if line["query_id"] == "all" and line["measure"] != "NumRet":
                expected[path.stem, "ir_measures", line["measure"]] = line["value"]
    assert means_of(*LOGS.glob(f"ir_measures/*.{suffix}")) == pytest.approx(expected, abs=1e-4)


def test_means_of_queries_equal_those_of_trec_eval():
    expected = {}
    for path in LOGS.glob("trec_eval/*"):
        for measure, query, value in map(str.split, path.read_text().splitlines()):
            if query == "all" and not measure.startswith(("runid", "num_", "gm_")):
                expected[path.stem, "trec_eval", measure] = float(value)
    assert len(expected) == 48
    assert means_of(LOGS / "trec_eval") == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "row", ["Total\t\t1.0", "Total 1.0", "TOTAL\t7\t0.5", "map\tMean\t0.2", "Total,,1", "Sum;1"]
)
def test_a_summary_added_to_a_trec_file_is_no_measure_or_query(write, row):
    clean = scores_of(write(trec("bm25", 7, 8), "web/run.txt"))
    assert scores_of(write(f"{trec('bm25', 7, 8)}{row}\n", "web/run.txt")) == clean


def test_trec_eval_gives_queries_and_no_summary_or_count(write):
    path = write(trec("bm25", 7, 8), "robust/out.txt")
    assert scores_of(path.parent) == {
        ("bm25", "robust", query, measure): value
        for query in "78"
        for measure, value in (("P_10", 0.3), ("map", 0.2))
    }
    assert batch_of(path).measures["p_10"].direction == "higher"


@pytest.mark.parametrize(
    "line", ["map 7 0.25", "map,7,2.5E-1", "map;7;0,25", "map  ;7;0.25", '"7"\t"map "\t"0.25"']
)
def test_a_search_engines_scores_may_have_been_through_a_spreadsheet(write, line):
    assert scores_of(write(line, "web/run.csv")) == {("run", "web", "7", "map"): 0.25}


def test_a_table_of_search_measures_with_a_header_is_an_ordinary_one(write):
    found = scores_of(write("metric,model,value\nmap,bm25,0.2\nP_10,bm25,0.3\n"))
    assert found["bm25", "results", "", "map"] == 0.2


def test_runs_that_share_an_id_are_named_by_their_files(write):
    paths = [write(trec("Toolkit", 1, 2), name) for name in ("bm25.eval", "dense.eval")]
    assert batch_of(*paths).scores.learner.names == ["bm25", "dense"]


def test_files_with_no_query_in_common_are_not_taken_for_runs(write, tmp_path):
    for run in "ab":
        write(trec(run, 1, 2), f"{run}/news.txt")
        write(trec(run, 3, 4), f"{run}/web.txt")
    with pytest.raises(ResultsError, match="no instance in common"):
        batch_of(tmp_path)
    scores = batch_of(tmp_path, path_pattern="{learner}/{dataset}.txt").scores
    assert (scores.learner.names, scores.dataset.names) == (["a", "b"], ["news", "web"])


# ASlib

RUNS = """@RELATION ALGORITHM_RUNS
@ATTRIBUTE instance_id STRING
@ATTRIBUTE repetition NUMERIC
@ATTRIBUTE algorithm STRING
@ATTRIBUTE runtime NUMERIC
@ATTRIBUTE clauses NUMERIC
@ATTRIBUTE runstatus {ok, timeout, memout, not_applicable, crash, other}
@DATA
x.cnf, 1, oak, 5.0, 24, ok
x.cnf, 1, elm, 0.1, 0, crash
y.cnf, 1, oak, 900, 20, timeout
y.cnf, 1, elm, 7.5, 31, ok
"""
DESCRIPTION = """scenario_id: TOY-2020
performance_measures:
    - runtime
    - clauses
maximize:
- false
- true
performance_type: runtime, solution_quality
"""


def test_aslib_scenario_ranks_its_first_measure_and_a_crash_is_not_fast(write):
    write(DESCRIPTION, "toy/description.txt")
    write("@relation cv\n@attribute instance_id string\n@data\nx.cnf\n", "toy/cv.arff")
    folder = write(RUNS.replace("\n", "\r"), "toy/algorithm_runs.arff").parent
    found = {(key[0], key[2], key[3]): value for key, value in scores_of(folder).items()}
    assert [found["oak", case, "runtime"] for case in ("x.cnf", "y.cnf")] == [5, 900]
    assert [found["elm", case, "runtime"] for case in ("x.cnf", "y.cnf")] == [None, 7.5]
    assert (found["oak", "y.cnf", "clauses"], found["elm", "x.cnf", "clauses"]) == (20, None)
    batch = batch_of(folder)
    specs = {name: (spec.direction, spec.kind) for name, spec in batch.measures.items()}
    assert specs == {"runtime": ("lower", "quality"), "clauses": ("higher", "secondary")}
    assert batch.scores.dataset.names == ["TOY-2020"]
    assert "not read" not in notes_of(folder)


@pytest.mark.parametrize("title", ["Results:\n", "Run of bm25\n\n", "Exported\t2024\nby\tme\n"])
def test_a_title_above_a_trec_file_is_skipped(write, title):
    path = write(f"{title}map\t301\t0.5\nmap\t302\t0.25\n", "web/bm25.txt")
    assert scores_of(path) == {
        ("bm25", "web", "301", "map"): 0.5,
        ("bm25", "web", "302", "map"): 0.25,
    }


@pytest.mark.parametrize("header", ["measure oak elm", "oak elm"])
def test_a_header_above_trecs_measures_is_no_title(write, header):
    path = write(f"{header}\nmap 0.4 0.5\nndcg 0.6 0.7\n")
    assert not format_of(path, LOG_FORMATS)


def test_inspects_keys_may_be_in_any_order(write):
    (path,) = (LOGS / "inspect/json").iterdir()
    log = json.loads(path.read_text(), object_pairs_hook=lambda pairs: dict(reversed(pairs)))
    assert scores_of(write(json.dumps(log), "log.json")) == scores_of(path)
