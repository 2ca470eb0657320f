"""Answers printed in a lecture, by Demšar (2006), by NIST and by Weka."""

import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013

from resultsdb import stats


@pytest.fixture
def data(shared):
    return shared / "data"


@pytest.fixture
def lecture(data):
    def samples(name, by="learner"):
        table = pd.read_csv(data / "lecture" / f"{name}.csv")
        return [rows.to_numpy() for _, rows in table.groupby(by, sort=False)["accuracy"]]

    return samples


@pytest.fixture
def demsar(data):
    return pd.read_csv(data / "papers" / "demsar2006_table6.csv", index_col="dataset")


TABLE_COLUMNS = [(0.05, "two-sided"), (0.01, "two-sided"), (0.05, "less"), (0.01, "less")]


def test_small_rank_sums_are_exact_under_ties(lecture):
    nb1, nb2, j48 = lecture("rank_sum_labor")
    alike, unlike = stats.rank_sum(nb1, nb2), stats.rank_sum(nb1, j48)
    assert (alike.w_a, alike.w_b, round(alike.p_value, 2)) == (80.5, 55.5, 0.70)
    assert (unlike.w_a, unlike.w_b, round(unlike.p_value, 4)) == (101.5, 34.5, 0.0061)
    assert alike.method == unlike.method == "exact"


def test_large_rank_sums_are_normal(lecture):
    samples = lecture("rank_sum_adult")
    plain, corrected = stats.rank_sum(*samples, tie_correction=False), stats.rank_sum(*samples)
    assert (plain.w_a, plain.w_b, plain.null_mean, plain.method) == (465, 1365, 915, "normal")
    assert (plain.null_sd, plain.z, corrected.z) == approx((67.6387, -6.6530, -6.6535), abs=5e-5)


def test_critical_values_match_the_printed_tables():
    assert [stats.rank_sum_critical_value(9, 7, *c) for c in TABLE_COLUMNS] == [40, 35, 43, 37]
    assert [stats.signed_rank_critical_value(14, *c) for c in TABLE_COLUMNS] == [21, 12, 25, 15]


def test_signed_rank_of_the_worked_example(lecture):
    result = stats.signed_rank(*lecture("signed_rank"))
    assert (result.n, result.n_cases, result.w_plus, result.w_minus) == (14, 16, 86, 19)
    assert (result.p_value, result.method) == (approx(0.0341797, abs=5e-8), "exact")


def test_a_hundred_pairs_one_way_are_normal():
    result = stats.signed_rank(np.zeros(100), np.arange(1, 101))
    assert (result.null_mean, result.method) == (2525, "normal")
    assert (round(result.null_sd, 2), round(result.z, 4)) == (290.84, -8.6818)


def test_cohens_d_from_rows_and_from_rounded_summaries(lecture):
    assert stats.cohens_d(*lecture("effect_size")) == (approx(0.0101, abs=5e-5), "negligible")
    rounded = stats.cohens_d_from_summary(86.05, 0.18585, 10, 86.04, 0.196002, 10)
    assert rounded.value == approx(0.0524, abs=5e-5)


def test_one_way_table(lecture):
    result = stats.one_way_anova(*lecture("one_way", by="dataset"))
    assert [(round(r.sum_of_squares, 2), r.df) for r in result.table] == [
        (1113.07, 2),
        (135.93, 27),
    ]
    assert (round(result.f, 2), f"{result.p_value:.1e}") == (110.54, "9.9e-14")


def test_two_way_table(data):
    rows = pd.read_csv(data / "lecture" / "two_way.csv")
    result = stats.two_way_anova(rows.accuracy, rows.dataset, rows.learner)
    expected = [
        (517.7133, 65.4636, 1.9099e-10),
        (46.6503, 11.7976, 0.0021643),
        (125.7066, 15.8953, 4.0161e-5),
    ]
    found = [(row.sum_of_squares, row.f, row.p_value) for row in result.table[:3]]
    np.testing.assert_allclose(found, expected, rtol=3e-5)
    assert (round(result.residual.sum_of_squares, 3), result.residual.df) == (94.901, 24)
    assert result.balanced


@pytest.mark.parametrize("name", ["AtmWtAg", "SiRstv", *(f"SmLs0{i}" for i in range(1, 10))])
def test_nist_certified_f(data, name):
    lines = (data / "nist-anova" / f"{name}.dat").read_text().splitlines()
    certified = float(next(line for line in lines if line.startswith("Between")).split()[-1])
    group, value = np.loadtxt(lines[60:], unpack=True)
    result = stats.one_way_anova(*(value[group == g] for g in np.unique(group)))
    assert result.f == approx(certified, rel=1e-3 if name >= "SmLs07" else 1e-9)


def test_demsars_friedman_and_critical_differences(demsar):
    assert stats.friedman(demsar, tie_correction=False).statistic == approx(9.857, abs=5e-4)
    demsar.loc["voting", "C4.5+cf"] += 0.0001  # the paper ranks two equal scores apart
    result, after = stats.friedman(demsar, tie_correction=False), stats.post_hoc(demsar)
    assert result.mean_ranks == approx([3.143, 2.000, 2.893, 1.964], abs=5e-4)
    figures = result.statistic, result.iman_davenport, after.nemenyi
    assert [round(figure, 2) for figure in figures] == [9.28, 3.69, 1.25]
    # 2.394 × √(4 × 5 / (6 × 14)), which the paper cuts to 1.16.
    assert round(after.bonferroni_dunn, 3) == 1.168


def test_demsars_signed_ranks_split_the_zeros(demsar):
    result = stats.signed_rank(demsar["C4.5+m"], demsar["C4.5"], zeros="split")
    assert (result.w_plus, result.w_minus) == (93, 12)


def test_corrected_t_gives_wekas_verdicts(data):
    rows = pd.read_csv(data / "weka" / "experiment.csv", quotechar="'", escapechar="\\")
    printout = (data / "weka" / "corrected_t_printout.txt").read_text()
    assert rows.Key_Dataset.nunique() == 2
    for dataset, runs in rows.groupby("Key_Dataset"):
        line = re.search(rf"^{dataset} .*\|(.*)", printout, re.MULTILINE)[1]
        ratio = runs.Number_of_testing_instances.sum() / runs.Number_of_training_instances.sum()
        base, *others = (s for _, s in runs.groupby("Key_Scheme", sort=False).Percent_correct)
        tests = [stats.corrected_t(other, base, ratio) for other in others]
        marks = ["" if test.p_value >= 0.05 else "v" if test.t > 0 else "*" for test in tests]
        assert marks == re.findall(r"\d+\.\d+ ?([v*]?)", line)
