"""Headers say which instances belong together, and whether repeats are runs or resamples."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import resultsdb
from resultsdb import ResultsError
from support.studies import notes, query

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")

DAYS = pd.date_range("2024-01-20", periods=40)


def grid(measure="accuracy", **columns):
    """Two learners' scores on every combination of these columns."""
    levels = {"learner": ["A", "B"], **columns}
    table = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    return table.assign(**{measure: np.random.default_rng(0).uniform(0.2, 0.8, len(table))})


def design(db, table, **options):
    db.ingest(table, **options)
    return db.design().iloc[0]


@pytest.mark.parametrize(
    ("header", "n_groups", "options", "n"),
    [
        ("patient", 6, {}, 6),
        ("Video ID", 4, {}, 4),
        ("speaker_id", 8, {}, 8),
        ("level_id", 6, {}, 48),
        ("category", 12, {}, 48),
        ("category_id", 12, {}, 48),
        ("worker_id", 8, {}, 48),
        ("category", 12, {"cluster_column": "category"}, 12),
        ("week", 24, {"time_column": "week"}, 8),
    ],
)
def test_a_grouping_column_is_a_cluster_or_only_a_slice(file_db, header, n_groups, options, n):
    table = grid(question_id=range(48))
    table[header] = table.question_id % n_groups
    assert design(file_db, table, **options).n == n


@pytest.mark.parametrize(
    ("columns", "options", "n"),
    [
        ({"patient_id": range(9), "slice": range(4)}, {}, 9),
        (
            {"patient_id": range(9), "slice": range(4)},
            {"instance_column": ["patient_id", "slice"]},
            9,
        ),
        (
            {"patient_id": range(9), "scan": range(4)},
            {"instance_column": "patient_id", "case_column": "scan"},
            9,
        ),
        ({"video": list("uvwxy"), "question_id": range(4), "seed": range(2)}, {}, 5),
        ({"unique_id": range(10), "ds": range(12)}, {}, 10),
        ({"unique_id": range(3), "ds": range(12)}, {}, 8),
        ({"date": DAYS.astype(str)}, {}, 8),
        ({"ward": range(7), "question_id": range(4)}, {"cluster_column": "ward"}, 7),
    ],
)
def test_a_cluster_or_a_time_may_be_part_of_what_names_an_instance(file_db, columns, options, n):
    row = design(file_db, grid(**columns), **options)
    assert (row.n, row.test) == (n, "paired t")


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%j", "t%-j"])
@pytest.mark.parametrize("is_wide", [False, True])
def test_forecasts_are_tested_on_consecutive_blocks_of_time(file_db, spelling, is_wide):
    errors = np.random.default_rng(1).exponential(size=(2, 40))
    days = DAYS.strftime(spelling) if spelling != "t%-j" else [f"t{day}" for day in range(40)]
    table = pd.DataFrame(
        {"unique_id": "s", "ds": days, "y": 10.5, "A": 10.5 + errors[0], "B": 10.5 - errors[1]}
    )
    if not is_wide:
        table = table.melt(["unique_id", "ds", "y"], var_name="model", value_name="forecast")
    file_db.ingest(table.sample(frac=1, random_state=0))
    (row,) = file_db.compare("A", "B", measure="mar").itertuples()
    blocks = errors.reshape(2, 8, 5).mean(axis=2)
    assert (row.n, row.p_value) == (8, pytest.approx(stats.wilcoxon(*blocks).pvalue))
    assert row.difference == pytest.approx(errors[0].mean() - errors[1].mean())


def test_the_time_at_which_a_learner_was_scored_is_no_time_of_the_instance(file_db):
    for _, table in grid(question_id=range(40)).groupby("learner"):
        file_db.ingest(table.assign(timestamp=DAYS.astype(str)))
    assert file_db.design().n.tolist() == [40]


def test_a_date_is_a_time_of_instances_only_if_it_spans_many_days(file_db):
    for days, n in ((DAYS[:2].repeat(20), 40), (DAYS, 8)):
        table = grid(question_id=range(40)).assign(date=np.tile(days.astype(str), 2))
        file_db.ingest(table, study=f"whole{n}")
        for _, part in table.groupby("learner"):
            file_db.ingest(part, study=f"parts{n}")
        assert file_db.design(study=f"whole{n}").n[0] == file_db.design(study=f"parts{n}").n[0] == n


def test_a_cluster_column_needs_instances(file_db):
    with pytest.raises(ResultsError, match="ward"):
        file_db.ingest(grid(fold=range(8)).assign(ward=range(16)), cluster_column="ward")


@pytest.mark.parametrize(
    ("header", "measure", "cases_are"),
    [
        ("resample", "accuracy", "overlapping resamples"),
        ("split", "reward", "overlapping resamples"),
        ("holdout", "rmse", "overlapping resamples"),
        ("repeat", "f1", "overlapping resamples"),
        ("repeat", "rmse", "overlapping resamples"),
        ("repeat", "reward", "independent runs"),
        ("repeat", "runtime", "independent runs"),
        ("seed", "accuracy", "independent runs"),
        ("run", "accuracy", "independent runs"),
        ("trial", "accuracy", "independent runs"),
        ("fold", "accuracy", "10 folds"),
    ],
)
def test_the_header_decides_whether_repeats_overlap(file_db, header, measure, cases_are):
    row = design(file_db, grid(measure, **{header: range(10)}))
    assert row.cases_are == cases_are
    if "resamples" in cases_are:
        assert row.test_train_ratio == 0.25


def test_labels_and_wide_headers_say_it_too(file_db):
    caret = grid(Resample=[f"Fold{k:02}" for k in range(1, 11)])
    assert "10 folds" in notes(file_db.leaderboard(caret))
    wide = grid(run=[f"run{k}" for k in range(10)]).pivot(
        index="learner", columns="run", values="accuracy"
    )
    board = file_db.leaderboard(wide.reset_index(), as_measure="accuracy")
    assert "for these data only, as the cases are independent runs" in notes(board)


def test_the_user_outranks_the_header_and_an_export_keeps_both(file_db, tmp_path):
    table = grid(question_id=range(48), dataset=["x"]).assign(patient=lambda t: t.question_id % 6)
    file_db.ingest(table)
    file_db.ingest(grid(run=range(10), dataset=["y"]))
    file_db.ingest(grid(split=range(10), dataset=["z"]).iloc[4:])
    assert "--cases-are runs" in notes(file_db.leaderboard())
    assert file_db.leaderboard().failed.tolist() == [0, 0]
    file_db.export(tmp_path / "all.csv")
    copy = resultsdb.connect(tmp_path / "copy.duckdb")
    copy.ingest(tmp_path / "all.csv")
    assert copy.design().equals(file_db.design())
    assert file_db.design(dataset="y", test_train_ratio=0.5).cases_are[0] == "overlapping resamples"
    assert file_db.design(dataset="z", cases_are="runs").cases_are[0] == "independent runs"


@pytest.mark.parametrize("seeds", [{}, {"seed": range(2)}], ids=["once", "repeated"])
def test_leave_one_out_pools_the_measures_that_need_both_classes(file_db, seeds):
    table = grid("p_sick", **seeds, fold=range(10))
    table = table.assign(instance=table.fold, actual=np.where(table.fold < 2, "sick", "well"))
    table["p_sick"] = np.where(table.learner == "A", 0.2, np.where(table.fold < 4, 0.9, 0.1))
    file_db.ingest(table.assign(predicted=np.where(table.p_sick > 0.5, "sick", "well")))
    rows = query(file_db, "select learner, measure, avg(value), count(*) from results group by all")
    figures = {row[:2]: (row[2], row[3] // (1 + bool(seeds))) for row in rows}
    assert figures["A", "accuracy"] == figures["B", "accuracy"] == (pytest.approx(0.8), 10)
    assert figures["A", "balanced_accuracy"] == figures["A", "auc"] == (0.5, 1)
    assert figures["B", "balanced_accuracy"] == figures["B", "auc"] == (0.875, 1)
    assert figures["A", "macro_f1"] == (pytest.approx(4 / 9), 1)


@pytest.mark.parametrize("first_folds", [range(3, 9), range(1, 10)])
def test_folds_that_lack_a_class_are_pooled_and_must_come_together(file_db, first_folds):
    table = grid(instance=range(50)).drop(columns="accuracy")
    actual = np.where(table.instance < 6, "sick", "well")
    table = table.assign(fold=table.instance % 10, actual=actual, predicted="well")
    is_first = table.fold.isin(first_folds)
    file_db.ingest(table[is_first])
    with pytest.raises(ResultsError, match=r"only some of the folds.*--replace-runs"):
        file_db.ingest(table[~is_first], replace=True)
    file_db.ingest(table, replace_runs=True)
    file_db.ingest(table)
    assert query(file_db, "select value from results where measure like 'bal%'") == [(0.5,)] * 2
