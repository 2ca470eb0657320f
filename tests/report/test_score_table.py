import csv
import io
import json

import numpy as np
import pandas as pd
import pytest

from resultsdb.api.question import ask
from resultsdb.report.findings import Findings
from support.studies import query, runs

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")


def markdown_rows(text):
    lines = [line[2:-2].split(" | ") for line in text.splitlines() if line.startswith("|")]
    return {name.strip(): [cell.strip() for cell in cells] for name, *cells in lines}


def test_the_frame_has_the_numbers_of_the_views(example):
    table = example.table().set_index(["measure", "dataset", "quantity"]).sort_index()
    assert list(table.columns) == list(example.leaderboard().learner)
    for run in example.sql("select * from run_summaries").itertuples():
        shown = [table[run.learner][run.measure, run.dataset, x] for x in ("mean", "sd")]
        assert shown == pytest.approx([run.mean, run.std])
    totals = table.droplevel("dataset")
    leader = table.columns[0]
    sql = f"from comparisons where analysis = 'default' and opponent = '{leader}'"
    for (learner, measure), own in example.sql(sql).groupby(["learner", "measure"]):
        counts = totals[learner][measure][["wins", "ties", "losses"]]
        assert list(counts) == [(own.outcome == x).sum() for x in ("win", "tie", "loss")]
    mean_ranks = totals.xs("mean_rank", level="quantity").mean()
    assert list(mean_ranks) == pytest.approx(list(example.leaderboard().mean_rank), abs=1e-5)


def test_marks_are_the_verdicts_against_the_baseline(example):
    rows = markdown_rows(example.table(format="markdown", measure="f1", baseline="knn"))
    sql = "select dataset, learner, outcome from comparisons where analysis = 'against'"
    verdicts = query(example, f"{sql} and measure = 'f1' and opponent = 'knn'")
    assert len(verdicts) == 20
    assert rows["Dataset"][0] == "knn"
    for dataset, learner, outcome in verdicts:
        cell = rows[dataset][rows["Dataset"].index(learner)]
        assert {"▲": "win", "▼": "loss"}.get(cell[-1], "tie") == outcome


def test_the_least_error_is_bold_and_equal_bests_share_it(file_db):
    scores = runs("rmse", a=[1, 2, 3] * 2, b=[3, 2, 1] * 2, c=[11, 12, 14] * 2)
    rows = markdown_rows(file_db.table(scores, format="markdown", baseline="c"))
    assert rows["d"] == ["12.333 ± 1.366", "**2.000 ± 0.894** ▲", "**2.000 ± 0.894** ▲"]
    assert rows["Wins/ties/losses"] == ["baseline", "1/0/0", "1/0/0"]
    assert rows["Mean rank"] == ["3.00", "**1.50**", "**1.50**"]


def test_across_datasets_only_the_closing_row_is_marked(one_score_each):
    rows = markdown_rows(one_score_each.table(format="markdown", baseline="A", decimals=0))
    assert rows["Dataset"] == ["A", "C", "B"]
    assert rows["d7"] == ["10", "**0**", "18"]
    assert rows["Wins/ties/losses"] == ["baseline", "1/0/7", "0/0/8 ▼"]


def test_gaps_failures_and_infinities_are_shown_and_explained(awkward):
    text = awkward.table(format="markdown")
    cells = [cell for row in markdown_rows(text).values() for cell in row]
    assert (cells.count("–"), cells.count("inf"), sum("†" in x for x in cells)) == (1, 1, 1)
    assert "which counts as a loss. † has failed cases, which take the worst value" in text
    assert "barely run" not in text


def test_a_narrow_terminal_gets_the_learners_in_blocks(cli, example, monkeypatch):
    monkeypatch.setenv("COLUMNS", "70")
    lines = cli("table", "--measure", "f1", "--db", example._db).stdout.splitlines()
    headers = [line.split()[1:] for line in lines if line.startswith("Dataset")]
    assert len(headers) > 1
    assert [x for names in headers for x in names] == list(
        example.leaderboard(measure="f1").learner
    )
    assert max(map(len, lines)) <= 70


def test_csv_keeps_negative_numbers_and_guards_formulas(file_db):
    scores = runs("r2", **{"=1+1": [-0.5] * 6, "b": [-0.25] * 6})
    header, first, *_ = csv.reader(io.StringIO(file_db.table(scores, format="csv")))
    assert header == ["measure", "dataset", "quantity", "b", "'=1+1"]
    assert first == ["r2", "d", "mean", "-0.25", "-0.5"]


def test_json_is_valid_with_gaps_and_infinities(awkward):
    rows = json.loads(awkward.table(format="json"), parse_constant=pytest.fail)
    means = {row["dataset"]: row for row in rows if row["quantity"] == "mean"}
    assert (means["-1"]["=1+1"], means["$x_1$"]["_hidden"]) == ("Infinity", None)


def test_a_value_keeps_its_digits_beside_huge_ones(file_db):
    scores = runs(
        "rmse", a=[1.1, 1.6] * 3, b=[5e3, 7e3] * 3, c=[8e3, 9e3] * 3, d=[1.7e308] * 6, e=[1e300] * 6
    )
    shown = markdown_rows(file_db.table(scores, format="markdown"))["d"]
    assert shown[:2] == ["**1.350 ± 0.274**", "6000 ± 1095"]
    assert shown[-1].startswith("1.70e+308")


def test_the_mean_and_the_spread_both_count_an_absent_case_as_the_worst(file_db):
    scores = runs("accuracy", full=[0.8] * 7 + [0.2], other=[0.7] * 7 + [0.1], partial=[0.9] * 7)
    table = file_db.table(scores).set_index("quantity")["partial"]
    filled = np.array([0.9] * 7 + [0.1])
    assert [table["mean"], table["sd"]] == pytest.approx([filled.mean(), filled.std(ddof=1)])
    assert table["has_failures"] == 1


def test_instances_have_a_standard_error_with_their_samples_averaged_first(file_db):
    right = {"a": [1] * 15 + [0] * 5, "b": [1, 0] * 10}
    rows = [
        (name, "d", i, seed, x)
        for name, own in right.items()
        for i, x in enumerate(own)
        for seed in range(3)
    ]
    scores = pd.DataFrame(rows, columns=["learner", "dataset", "instance", "seed", "accuracy"])
    text = file_db.table(scores, format="markdown")
    assert "mean ± standard error" in text
    assert markdown_rows(text)["d"][0] == f"**0.750 ± {np.std(right['a'], ddof=1) / 20**0.5:.3f}**"
    assert "se" in set(file_db.table(scores).quantity)


def test_the_closing_means_are_the_leaderboards_scores_unless_there_are_units(
    example, one_score_each
):
    means = example.table(measure="f1").set_index("quantity").loc["overall_mean"].iloc[2:]
    assert list(means) == pytest.approx(list(example.leaderboard(measure="f1").score), abs=1e-6)
    assert "Mean" not in markdown_rows(one_score_each.table(format="markdown"))


def test_a_missing_result_has_no_mark_of_significance(awkward):
    rows = markdown_rows(awkward.table(format="markdown", baseline="=1+1"))
    assert [cell for row in rows.values() for cell in row if "–" in cell] == ["–"]


@pytest.mark.parametrize(
    "options",
    [{}, {"correction": "holm"}, {"missing": "skip"}, {"across": "datasets"}, {"min_effect": 0.9}],
)
def test_verdicts_against_one_learner_are_those_among_all_pairs(awkward, options):
    with ask(awkward._target(), options) as question:
        every, few = (Findings(question, keep_outcomes=x) for x in (True, False))
        expected = np.array([every.outcomes(each) for each in every.ranking.verdicts])
        for opponent in range(len(every.learners)):
            found = few.outcomes_against(few.measures[0], opponent)
            assert found.tolist() == expected[:, :, opponent].tolist()


def test_the_key_follows_the_treatment_of_gaps(awkward):
    text = awkward.table(format="markdown", missing="skip")
    assert "missing result, which is left out. † has failed cases, which are left out." in text
