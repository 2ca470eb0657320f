"""What passes for folds or repeats, and is none."""

import numpy as np
import pandas as pd
import pytest
from ingest.helpers import advice_for, batch_of, scores_of

NOISE = np.random.default_rng(1).uniform(5, 6, (3, 12))


def by_number(values):
    columns = range(1, values.shape[1] + 1)
    return pd.DataFrame(values, pd.Index(list("abc"), name="model"), columns).round(3)


@pytest.mark.parametrize("size", [4, 12])
def test_numbered_columns_along_which_errors_grow_are_first_offered_as_datasets(write, size):
    path = write(by_number(NOISE[:, :size] + np.arange(size)).to_csv())
    scores = batch_of(path, **advice_for(path)[0]).scores
    assert scores.dataset.names == [str(n + 1) for n in range(size)]
    assert scores_of(path, trust_scales=True) == scores_of(path, layout="cases")
    assert len(scores_of(path, layout="cases")) == 3 * size


@pytest.mark.parametrize(
    "table",
    [
        by_number(NOISE),
        by_number(NOISE[:, :3] + np.arange(3)),
        by_number(NOISE + np.arange(12)).add_prefix("fold "),
    ],
)
def test_folds_are_read_if_they_have_no_order_or_say_what_they_are(write, table):
    assert len(batch_of(write(table.to_csv())).scores.case.names) == table.shape[1]


def test_iterations_along_which_scores_improve_are_steps(write):
    def long(values):
        acc = by_number(values).rename_axis(columns="iteration").stack().rename("acc")
        return write(acc.to_frame().assign(loss=1 - acc).to_csv())

    assert len(scores_of(long(NOISE / 20))) == 72
    assert advice_for(long((NOISE + np.arange(12)) / 20))[0] == {"step": "last"}


@pytest.mark.parametrize(
    ("header", "labels", "best"),
    [
        ("split", ["random", "scaffold"], {"dataset_column": ["split"]}),
        ("split", ["tune", "test"], {"where": ["split=test"]}),
        ("run", ["baseline", "with mixup"], {"learner_column": ["model", "run"]}),
        ("fold", ["north", "south"], None),
        ("case", ["north", "south"], None),
        ("split", ["Fold1.Rep1", "Fold2.Rep1"], None),
        ("run", ["A", "B"], None),
        ("run", ["1st", "2nd", "3rd"], None),
        ("run", ["I", "II", "III"], None),
        ("run", ["2024-Jan-03", "2024-Feb-04"], None),
        ("run", ["run 1", "run 2", "run 2 again"], None),
    ],
)
def test_cases_that_differ_in_words_may_be_conditions(write, header, labels, best):
    rows = [f"{m},{label},0.{n + 1}{len(m)}" for m in ("a", "bb") for n, label in enumerate(labels)]
    path = write("\n".join([f"model,{header},acc", *rows]))
    if best:
        assert advice_for(path)[0] == best
    assert len(batch_of(path, trust_scales=bool(best)).scores.case.names) == len(labels)


def test_predictions_of_iterations_beside_a_seed_are_asked_about(write):
    path = write("model,seed,iteration,id,actual,predicted\na,0,100,1,2.5,1.5\na,0,200,1,2.5,2\n")
    assert advice_for(path)[0]["where"] == ["iteration=200"]


def test_a_run_that_names_a_whole_file_tells_it_from_the_next(write, tmp_path):
    for n, run in enumerate(["monday1", "monday2"]):
        write(f"model,dataset,run,fold,acc\na,d,{run},1,.{n}1\na,d,{run},2,.{n}2\n", f"{run}.csv")
    assert len(scores_of(tmp_path)) == 4


def test_runs_with_names_of_their_own_are_repeats(write):
    path = write("model,run,acc\na,calm-sun,.1\na,red-owl,.2\nb,dry-fog,.3\nb,old-elk,.4\n")
    assert len(batch_of(path).scores.case.names) == 4


def test_the_name_of_a_run_does_not_keep_its_seed_from_pairing(write):
    rows = [f"{m},{seed},0.{seed}{len(m)},{m}m_seed{seed}" for m in ("a", "bb") for seed in (1, 2)]
    path = write("\n".join(["model,seed,acc,run", *rows]))
    assert scores_of(path) == scores_of(path, ignore_column="run")
