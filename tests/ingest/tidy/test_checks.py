"""The six checks, each in more than one layout, and what only resembles their faults."""

import numpy as np
import pandas as pd
import pytest
from ingest.helpers import advice_for, batch_of, measures_of, scores_of, spelled

from resultsdb.errors import ResultsError

WIDE = pd.DataFrame(
    np.random.default_rng(3).uniform(0.6, 0.95, (7, 3)).round(3),
    index=pd.Index(["lake", "hill", "moor", "fen", "bay", "dale", "glen"], name="dataset"),
    columns=pd.Index(["oak", "elm", "ash"], name="model"),
)
RIGHT = {(model, name, "", "acc"): value for (name, model), value in WIDE.stack().items()}
LAYOUTS = {
    "learners": lambda table: table.to_csv(),
    "datasets": lambda table: table.T.to_csv(),
    "long": lambda table: table.stack().rename("acc").to_csv(),
}


def with_row(name, values):
    table = WIDE.copy()
    table.loc[name] = values
    return table


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "table",
    [
        WIDE.assign(Ceiling=WIDE.max(axis=1)),
        WIDE.assign(Floor=WIDE.min(axis=1)),
        WIDE.assign(Moyenne=WIDE.mean(axis=1).round(3)),
        with_row("Promedio", WIDE.mean().round(3)),
    ],
)
def test_a_derived_learner_or_dataset_is_asked_about(write, table, layout):
    path = write(LAYOUTS[layout](table))
    assert scores_of(path, **advice_for(path, as_measure="acc")[0]) == RIGHT
    assert len(scores_of(path, as_measure="acc", trust_scales=True)) == table.size


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("table", [WIDE.assign(Best=WIDE.max(axis=1)), with_row("Sum", WIDE.sum())])
def test_what_is_derived_and_named_so_is_skipped(write, table, layout):
    assert scores_of(write(LAYOUTS[layout](table)), as_measure="acc") == RIGHT


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "table",
    [
        WIDE.rename(index={"glen": "SD"}, columns={"ash": "Ranking"}),
        WIDE.assign(twin=WIDE.oak + 1 / 50, other_twin=WIDE.oak + 1 / 50),
    ],
)
def test_what_only_seems_a_summary_is_data(write, table, layout):
    assert len(scores_of(write(LAYOUTS[layout](table)), as_measure="acc")) == table.size


def test_columns_with_a_running_number_are_first_offered_as_datasets(write):
    path = write(WIDE.set_axis(["T1", "T2", "T3"], axis=1).rename_axis("benchmark").to_csv())
    assert batch_of(path, **advice_for(path)[0]).scores.dataset.names == ["T1", "T2", "T3"]
    assert batch_of(path, layout="learners").scores.learner.names == ["T1", "T2", "T3"]


@pytest.mark.parametrize("odd", ["9", "inf", "-1"])
def test_an_impossible_share_is_asked_about(write, odd):
    rows = [f"{m},{n},{odd if (m, n) == ('a', 2) else n % 2}" for m in "ab" for n in range(6)]
    path = write("\n".join(["model,question_id,accuracy", *rows]))
    with pytest.raises(ResultsError, match=f"line 4, column 'accuracy': {odd} cannot be"):
        batch_of(path)
    assert set(scores_of(path, **advice_for(path)[0]).values()) == {0, 1}


def test_a_weak_learner_among_percentages_is_possible(write):
    rows = [f"a,{n},{value}\nb,{n},7{n}" for n, value in enumerate([0.2, 0.5, 0.4, 0.9, 4])]
    assert len(scores_of(write("\n".join(["model,fold,accuracy", *rows])))) == 10


def test_words_for_failure_fail_their_rows_under_any_header(write):
    text = "model,fold,rmse,ending\na,1,2.5,{0}\na,2,0.0,killed\nb,1,2.1,{0}\nb,2,2.2,{0}\n"
    assert list(scores_of(write(text.format("done"))).values()) == [2.5, None, 2.1, 2.2]
    assert advice_for(write(text.format("fertig")))[0] == {"where": ["ending!=killed"]}


def test_giving_up_at_once_never_wins(write):
    text = "problem,solver,seconds,{}\np,a,0.1,False\np,b,3.5,True\nq,a,0.2,True\nq,b,4.5,True\n"
    assert list(scores_of(write(text.format("feasible"))).values()) == [None, 3.5, 0.2, 4.5]
    solved = scores_of(write(text.format("solved")), measure="seconds")
    assert list(solved.values()) == [None, 3.5, 0.2, 4.5]
    assert advice_for(write(text.format("geloest")))[0] == {"where": ["geloest=True"]}


FACTS = pd.DataFrame(
    {
        "model": model,
        "kind": kind,
        "pretrained": flag,
        "dataset": dataset,
        "field": field,
        "question_id": question,
        "topic": "sums" if question < 2 else "words",
        "passage_id": question // 2 + 10,
        "api_key": f"key of {model}",
        "fit_time": len(model),
        "f1": (question + len(model) + len(dataset)) / 20,
    }
    for model, kind, flag in [("oak", "tree", 0), ("larch", "tree", 1), ("networks", "net", 1)]
    for dataset, field in [("lake", "water"), ("hillside", "land")]
    for question in range(4)
)


def case_tags(batch):
    tags = batch.case_tags
    return set(zip(*map(spelled, (tags.dataset, tags.instance, tags.key, tags.value)), strict=True))


def test_what_describes_a_learner_a_dataset_or_an_instance_is_its_tag(write, either_size):
    batch = batch_of(write(FACTS.to_csv(index=False)))
    assert batch.scores.measure.names == ["fit_time", "f1"]
    assert batch.tags["larch"] == {"kind": "tree", "pretrained": "1"}
    assert batch.dataset_tags == {"lake": {"field": "water"}, "hillside": {"field": "land"}}
    assert len(case_tags(batch)) == 16
    assert {("lake", "3", "topic", "words"), ("lake", "3", "passage_id", "11")} < case_tags(batch)


def test_tags_are_found_across_the_files_of_a_folder(write, tmp_path):
    for model, rows in FACTS.groupby("model"):
        write(rows.to_csv(index=False), f"{model}.csv")
    assert batch_of(tmp_path).tags == batch_of(FACTS).tags


def test_times_and_series_are_tags_of_predicted_instances(write):
    rows = [f"{n},s{n // 2},2024-01-0{n % 2 + 1},{n}.5,{n},{n + 1}" for n in range(4)]
    tags = case_tags(batch_of(write("\n".join(["id,series,ds,actual,a,b", *rows]), "d.csv")))
    assert {("d", "3", "series", "s1"), ("d", "3", "ds", "2024-01-02")} < tags


def test_a_stated_tag_may_have_one_value_but_not_several_for_one_owner():
    one = FACTS[FACTS.model == "oak"]
    assert batch_of(one, tag_column="kind").tags == {"oak": {"kind": "tree"}}
    assert "pretrained" in measures_of(FACTS, higher_is_better="pretrained")
    with pytest.raises(ResultsError, match="'x' has no one value for each"):
        batch_of(FACTS.assign(x=range(len(FACTS))), tag_column="x")


def test_an_export_keeps_all_three_kinds_of_tag(file_db, tmp_path):
    file_db.ingest(FACTS, no_refresh=True)
    file_db.export(tmp_path / "study.csv")
    first, again = batch_of(FACTS), batch_of(tmp_path / "study.csv")
    assert (again.tags, again.dataset_tags) == (first.tags, first.dataset_tags)
    assert case_tags(again) == case_tags(first)


def test_numbers_that_no_learner_changes_are_no_measure(write):
    rows = [
        f"{model},{fold},{400 + fold},64,16,{n}.{fold}5,0.{n}{fold}"
        for n, model in enumerate("abc")
        for fold in range(3)
    ]
    path = write("\n".join(["model,fold,origin,width,gpu_mem,sharpness,mae", *rows]))
    assert measures_of(path) == ["sharpness", "mae"]
    assert "width" in measures_of(path, lower_is_better="width")


def test_with_a_row_for_each_learner_only_what_recurs_before_the_results_is_a_tag(write):
    rows = [f"{model},{64 << n % 2},0.{n}5,{n % 2}.5" for n, model in enumerate("abcd")]
    batch = batch_of(write("\n".join(["model,width,f1,delay (steps)", *rows])))
    assert batch.scores.measure.names == ["f1", "delay (steps)"]
    assert batch.tags["b"] == {"width": "128"}


def test_learners_with_seeds_of_their_own_share_a_setting_but_no_cost_per_epoch(write):
    rows = [f"{model},{n},0.{n}5,4,{n}.25" for n, model in enumerate("abc")]
    path = write("\n".join(["model,seed,f1,width,sec_per_epoch", *rows]))
    assert measures_of(path) == ["f1", "sec_per_epoch"]


def test_a_measure_whose_values_recur_by_chance_is_no_setting(write):
    rows = [f"{model},0.{n % 2}9,0.{n}5" for n, model in enumerate("abcd")]
    assert measures_of(write("\n".join(["model,quiz acc,f1", *rows]))) == ["quiz acc", "f1"]


def test_no_measure_is_dropped_where_the_learners_tie_on_everything(write):
    path = write("model,builds,accuracy\na,0.0,0.0\nb,0.0,0.0\nc,0.0,0.0\n")
    assert measures_of(path) == ["builds", "accuracy"]


def test_a_summary_may_be_the_first_dataset_of_a_long_table(write):
    rows = [
        f"{m},{name},{n}.{len(m)}"
        for m in ("a", "bb")
        for n, name in enumerate(["aggregate", *"vwxyz"], 1)
    ]
    path = write("\n".join(["model,dataset,mae", *rows]))
    assert advice_for(path)[0] == {"where": ["dataset!=aggregate"]}


@pytest.mark.parametrize("layout", ["learners", "datasets"])
def test_an_average_that_lies_outside_the_other_learners_may_be_one(write, layout):
    path = write(LAYOUTS[layout](WIDE.assign(average=WIDE.min(axis=1) * np.linspace(0.5, 0.9, 7))))
    without, kept = advice_for(path, as_measure="acc")
    assert scores_of(path, **without) == RIGHT
    assert batch_of(path, **kept).scores.learner.names == [*WIDE, "average"]


@pytest.mark.parametrize(("first", "is_doubted"), [("all", True), ("Pooled", True), ("ALL", False)])
def test_the_whole_may_stand_before_its_parts(write, first, is_doubted):
    path = write(LAYOUTS["long"](WIDE.rename(index={"lake": first})))
    options = advice_for(path)[0] if is_doubted else {}
    assert len(batch_of(path, **options).scores.dataset.names) == 7 - is_doubted


def test_a_measure_that_no_seed_changes_is_no_tag_nor_a_setting_for_its_cutoff(write):
    rows = [f"{m},{seed},.{len(m)}{seed},.{len(m)}5" for m in ("a", "bb") for seed in (1, 2)]
    path = write("\n".join(["model,seed,auc,f1@best_threshold", *rows]))
    assert measures_of(path) == ["auc", "f1@best_threshold"]
