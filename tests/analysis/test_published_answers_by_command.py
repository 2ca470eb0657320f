"""Answers printed in a lecture, by Demšar (2006), by NIST and by Weka, from file to terminal."""

import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013

from support.studies import runs


@pytest.fixture
def lecture(shared, studies):
    return lambda name: studies.add(shared / "data" / "lecture" / f"{name}.csv")


@pytest.fixture
def demsar(shared):
    return shared / "data" / "papers" / "demsar2006_table6.csv"


def test_small_rank_sums_of_unequal_samples_are_exact(lecture):
    run = lecture("rank_sum_labor")
    names = "w_a", "w_b", "p_value", "method", "critical_value", "outcome"
    alike, unlike = run("stats rank-sum NB1 NB2"), run("stats rank-sum NB1 J48")
    assert alike.figures(*names) == (80.5, 55.5, approx(0.70, abs=5e-3), "exact", 40, "tie")
    assert unlike.figures(*names) == (101.5, 34.5, approx(0.0061, abs=5e-5), "exact", 40, "win")
    assert "NB1 and NB2 show no significant difference" in alike.said
    assert "NB1 is significantly better than J48" in unlike.said
    working = pd.DataFrame(run("stats rank-sum NB1 NB2 --explain"))
    assert working.groupby("learner")["rank"].sum().tolist() == [80.5, 55.5]
    assert run("stats anova --show means").column("mean")[1] == approx(91.76, abs=5e-3)


def test_large_rank_sums_are_normal_with_or_without_tie_correction(lecture):
    run = lecture("rank_sum_adult")
    plain = run("stats rank-sum NB J48 --no-tie-correction")
    assert plain.figures("w_a", "w_b", "null_mean", "method") == (465, 1365, 915, "normal")
    assert plain.figures("null_sd", "z") == approx((67.6387, -6.6530), abs=5e-5)
    assert run("stats rank-sum NB J48").figures("z", "outcome") == (
        approx(-6.6535, abs=5e-5),
        "loss",
    )


@pytest.mark.parametrize(
    ("line", "expected"),
    [("rank-sum --sizes 9 7", [40, 35, 43, 37]), ("signed-rank --n 14", [21, 12, 25, 15])],
)
def test_critical_values_need_no_database(cli, tmp_path, line, expected):
    rows = json.loads(cli("stats", *line.split(), "--format=json").stdout)
    assert [(row["tails"], row["alpha"]) for row in rows] == [
        (2, 0.05),
        (2, 0.01),
        (1, 0.05),
        (1, 0.01),
    ]
    assert [row["critical_value"] for row in rows] == expected
    assert not list(tmp_path.iterdir())


def test_signed_rank_of_the_worked_example(lecture):
    run = lecture("signed_rank")
    found = run("stats signed-rank A B")
    assert found.figures("n", "w_plus", "w_minus", "critical_value") == (14, 86, 19, 21)
    assert found.figures("p_value", "method") == (approx(0.0341797, abs=5e-8), "exact")
    one_tail = run("stats signed-rank A B --alternative greater --alpha 0.01")
    assert one_tail.figures("p_value", "critical_value") == (approx(0.0341797 / 2, abs=5e-8), 15)
    working = run("stats signed-rank A B --explain")
    assert (sum(working.column("plus")), sum(working.column("minus"))) == (86, 19)
    assert {"case": "12", "a": 22, "b": 36, "difference": -14, "rank": 10}.items() <= working[
        11
    ].items()


def test_a_hundred_pairs_one_way_are_normal(studies):
    run = studies.add(runs("rmse", A=[0.5] * 100, B=np.arange(1.0, 101)))
    found = run("stats signed-rank A B").figures("null_mean", "null_sd", "z")
    assert found == (2525, approx(290.84, abs=5e-3), approx(-8.6818, abs=5e-5))


def test_cohens_d_from_rows_and_from_rounded_summaries(lecture):
    run = lecture("effect_size")
    found = run("stats effect-size J48 J48-Laplace")
    assert (found[0]["effect"], found[0]["value"]) == ("cohens_d", approx(0.0101, abs=5e-5))
    assert "a negligible effect" in found.said
    rounded = run("stats effect-size --means 86.05 86.04 --sds 0.18585 0.196002 --sizes 10 10")
    assert rounded[0]["value"] == approx(0.0524, abs=5e-5)


def test_one_learner_over_three_datasets_gives_the_one_way_table(lecture):
    table = lecture("one_way")("stats anova")
    assert table.column("sum_of_squares") == approx([1113.07, 135.93], abs=5e-3)
    assert table.column("df") == [2, 27]
    assert (round(table[0]["f"], 2), f"{table[0]['p_value']:.1e}") == (110.54, "9.9e-14")


def test_two_way_table(lecture):
    table = lecture("two_way")("stats anova --by dataset --by learner")
    expected = [
        (517.7133, 65.4636, 1.9099e-10),
        (46.6503, 11.7976, 0.0021643),
        (125.7066, 15.8953, 4.0161e-5),
    ]
    found = [(row["sum_of_squares"], row["f"], row["p_value"]) for row in table[:3]]
    np.testing.assert_allclose(found, expected, rtol=3e-5)
    assert (round(table[3]["sum_of_squares"], 3), table[3]["df"]) == (94.901, 24)


@pytest.mark.parametrize("name", ["AtmWtAg", "SiRstv", *(f"SmLs0{i}" for i in range(1, 10))])
def test_nist_certified_f_survives_ingest_of_a_measure_with_no_direction(shared, studies, name):
    lines = (shared / "data" / "nist-anova" / f"{name}.dat").read_text().splitlines()
    certified = float(next(line for line in lines if line.startswith("Between")).split()[-1])
    table = pd.DataFrame(map(str.split, lines[60:]), columns=["learner", "score"])
    table["fold"] = table.groupby("learner").cumcount()
    found = studies.add(table.assign(dataset=name))("stats anova")
    assert found[0]["f"] == approx(certified, rel=1e-3 if name >= "SmLs07" else 1e-9)


def test_demsars_table_as_printed(studies, demsar):
    run = studies.add(demsar, "--as-measure auc")
    test = run("stats friedman --show test --no-tie-correction")
    assert test.figures("statistic") == approx((9.857,), abs=5e-4)
    pair = run("stats signed-rank C4.5+m C4.5 --zeros split")
    assert pair.figures("dataset", "w_plus", "w_minus", "outcome") == (None, 93, 12, "win")


def test_demsars_friedman_and_critical_differences(studies, demsar):
    table = pd.read_csv(demsar, index_col="dataset")
    table.loc["voting", "C4.5+cf"] += 0.0001  # the paper ranks two equal scores apart
    run = studies.add(table.reset_index(), "--as-measure auc")
    rows = {row["learner"]: row for row in run("stats friedman --baseline C4.5")}
    assert [rows[name]["mean_rank"] for name in table] == approx([3.143, 2, 2.893, 1.964], abs=5e-4)
    assert [rows[name]["bonferroni_dunn"] for name in table] == [None, False, False, True]
    test = run("stats friedman --show test --no-tie-correction")
    figures = test.figures("statistic", "iman_davenport", "nemenyi")
    assert figures == approx((9.28, 3.69, 1.25), abs=5e-3)
    # 2.394 × √(4 × 5 / (6 × 14)), which the paper cuts to 1.16.
    assert test.figures("bonferroni_dunn") == approx((1.168,), abs=5e-4)


def test_corrected_t_gives_wekas_verdicts(shared, studies):
    folder = shared / "data" / "weka"
    run = studies.add(folder / "experiment.csv", "--measure Percent_correct")
    printout = (folder / "corrected_t_printout.txt").read_text()
    board = run("leaderboard --test corrected-t --baseline ZeroR")
    schemes = re.findall(r"^\([2-5]\) \w+\.(\w+)", printout, re.MULTILINE)
    totals = re.findall(r"\((\d)/(\d)/(\d)\)", printout)
    lines = re.findall(r"^(\w+) +\(100\).*\|(.*)", printout, re.MULTILINE)
    assert (len(schemes), len(lines)) == (4, 2)
    for column, (scheme, total) in enumerate(zip(schemes, totals, strict=True)):
        (place,) = (row for row in board if row["learner"].startswith(scheme))
        assert (place["wins"], place["ties"], place["losses"]) == tuple(map(int, total))
        rows = run(f"compare {shlex.quote(place['learner'])} ZeroR --test corrected-t")
        for dataset, line in lines:
            mean, mark = re.findall(r"(\d+\.\d+) ?([v*]?)", line)[column]
            (row,) = (row for row in rows if row["dataset"] == dataset)
            assert row["outcome"] == {"v": "win", "": "tie", "*": "loss"}[mark]
            assert f"{row['statistic']:.2f}" == mean
