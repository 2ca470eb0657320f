"""Small inputs on which other tools give wrong answers, from the table to the verdict."""

import numpy as np
import pandas as pd
import pytest

from resultsdb import ResultsError, ResultsWarning
from support.studies import board, notes, query, runs, steady

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")


def verdict(db, table, a="A", b="B"):
    db.ingest(table)
    return db.compare(a, b, across="cases").iloc[0]


def instances(*args, **values):
    return runs(*args, **values).rename(columns={"fold": "instance"})


def test_round_off_does_not_break_ties(file_db):
    a = [0.81, 0.43, 0.15, 0.20, 0.21, 0.13, 0.68, 0.10]
    b = [0.80, 0.42, 0.14, 0.19, 0.20, 0.12, 0.67, 0.11]
    found = verdict(file_db, runs(A=a, B=b))
    assert (found.w_plus, found.w_minus, found.p_value) == (31.5, 4.5, 0.0703125)
    assert (found.outcome, found.reason) == ("tie", "not_significant")


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ([0.1 + 0.2] * 6, [0.3] * 6),
        ([141 / 150] * 10, [float(np.float32(141 / 150))] * 10),
        *(([i / 100 for i in range(n)],) * 2 for n in (1, 10, 14, 60)),
    ],
)
def test_scores_that_differ_only_by_round_off_are_identical(file_db, a, b):
    found = verdict(file_db, runs(A=a, B=b))
    assert (found.p_value, found.outcome, found.reason) == (1, "tie", "identical")


@pytest.mark.parametrize(
    ("differences", "p_value"),
    [
        ([1] * 4 + [0] * 10, 0.125),
        ([1] * 11 + [-1] * 3, 0.057373046875),
        (list(range(1, 51)), 2.0**-49),
    ],
)
def test_p_value_is_exact_from_either_side(file_db, differences, p_value):
    table = instances("mae", A=[100 + d for d in differences], B=[100] * len(differences))
    assert verdict(file_db, table).p_value == p_value
    assert query(file_db, "select p_value from comparisons") == [(p_value,), (p_value,)]


def test_a_failure_is_the_worst_difference(file_db):
    found = verdict(file_db, runs("mae", A=[9, 8, 7, 6, 5, None], B=[10] * 6))
    assert (found.w_plus, found.w_minus, found.p_value) == (6, 15, 0.4375)


def test_cases_pair_by_label_not_by_row_order(file_db):
    a, b = runs("mae", A=[11, 22, 33, 44, 55, 66]), runs("mae", B=[10, 20, 30, 40, 50, 60])
    assert verdict(file_db, pd.concat([a, b[::-1]])).p_value == 0.03125


def test_a_win_against_the_ranks_is_marked(file_db):
    table = instances("mae", A=[200 + d for d in (*range(1, 12), -100)], B=[200] * 12)
    found = verdict(file_db, table)
    assert found.p_value == pytest.approx(0.03418, abs=5e-6)
    assert (found.outcome, found.ranks_disagree) == ("win", True)
    assert found.effect_size < 0
    assert file_db.compare("A", "B", decide_by="ranks").outcome[0] == "loss"


def test_a_diverged_run_is_unranked(file_db):
    lines = board(file_db, runs(A=[0.9], B=[None], C=[0.8]))
    assert [line[1] for line in lines] == ["A", "C", "B"]
    assert lines[2] == (None, "B", None, None, None, None, None, 1, None, 1, None)


def test_crashing_on_hard_folds_does_not_pay(file_db):
    a = [0.81, 0.82, 0.83, 0.84, 0.85, 0.86, None, None, None, None]
    lines = file_db.leaderboard(runs(A=a, B=[0.8] * 10, C=[0.7] * 10)).set_index("learner")
    assert lines.wins["A"] == 0
    assert lines.index[0] == "B"


def test_one_zero_actual_does_not_decide(file_db):
    actuals = [0, *range(10, 30, 2)]
    guesses = {"close": lambda a: a + 0.1, "far": lambda a: a + 8, "zero": lambda a: 0}
    rows = [(n, "d", i, a, f(a)) for n, f in guesses.items() for i, a in enumerate(actuals)]
    file_db.ingest(
        pd.DataFrame(rows, columns=["learner", "dataset", "instance", "actual", "predicted"])
    )
    lines = file_db.leaderboard(measure="mmre")
    assert list(lines.learner) == ["close", "far", "zero"]
    assert list(lines["rank"]) == [1, 2, 3]
    assert "1 case whose actual is 0" in notes(lines)


def test_too_few_folds_leave_a_learner_unranked(file_db):
    table = steady(n_folds=30)
    lines = file_db.leaderboard(table[(table.learner != "L0") | (table.fold < 5)])
    assert list(lines.learner) == ["L1", "L2", "L0"]
    assert pd.isna(lines["rank"][2])
    assert "Unranked" in notes(lines)


def test_names_that_look_like_numbers_or_gaps_stay_apart(db, tmp_path):
    learners, datasets = ["NA", "None", "null", "1"], ["007", "7", "1e3", "1000"]
    lines = [f"{learner},{dataset},0.5" for learner in learners for dataset in datasets]
    (tmp_path / "names.csv").write_text("\n".join(["learner,dataset,accuracy", *lines]))
    db.ingest(tmp_path / "names.csv")
    assert sorted(db.leaderboard().learner) == sorted(learners)
    assert sorted(db.list("datasets").dataset) == sorted(datasets)


@pytest.mark.parametrize("options", [{}, {"across": "cases"}])
def test_a_correction_that_cannot_reject_says_so(file_db, options):
    with pytest.warns(ResultsWarning, match="No test could have been significant"):
        lines = file_db.leaderboard(steady(8, 1, 10), correction="holm", **options)
    assert "the least adjusted p is 0.0547" in notes(lines)


@pytest.mark.parametrize(("measure", "values"), [("mae", (1, 2, 3)), ("accuracy", (0.9, 0.8, 0.7))])
def test_mean_ranks_follow_the_direction_and_count_a_failure(file_db, measure, values):
    tables = [
        runs(measure, f"d{i}", **{name: [v] for name, v in zip("ABC", values, strict=True)})
        for i in range(6)
    ]
    assert list(file_db.leaderboard(pd.concat(tables)).mean_rank) == [1, 2, 3]
    tables[0] = runs(measure, "d0", A=[None], B=[values[1]], C=[values[2]])
    ranks = file_db.leaderboard(pd.concat(tables)).set_index("learner").mean_rank
    assert list(ranks[["A", "B", "C"]]) == pytest.approx([4 / 3, 11 / 6, 17 / 6])


def test_a_measure_with_no_known_direction_is_not_guessed(file_db):
    told = file_db.ingest(steady().rename(columns={"accuracy": "score"}))
    assert "resultsdb measure score --higher-is-better" in notes(told)
    with pytest.raises(ResultsError, match="resultsdb measure score --higher-is-better"):
        file_db.leaderboard()
    file_db.measure("score", lower_is_better=True)
    assert list(file_db.leaderboard().learner) == ["L2", "L1", "L0"]
