"""Clusters, time and training seeds: every verb sees the same independent units."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from resultsdb import ResultsError
from support.databases import tag_cases
from support.studies import board, notes, query, runs

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")

SIZES = [2, 3, 3, 5, 8, 8, 12, 30]
PATIENTS = np.repeat([f"p{i}" for i in range(len(SIZES))], SIZES)


def by_instance(measure="dice", **values):
    return runs(measure, **values).rename(columns={"fold": "instance"})


def of_a_and_b(db, columns):
    return query(db, f"select {columns} from comparisons where learner = 'A' and opponent = 'B'")


@pytest.fixture
def slices(file_db):
    """Dice scores as [2, slices], stored with each slice's patient as its cluster."""
    rng = np.random.default_rng(0)
    scores = np.repeat(rng.uniform(0.3, 0.8, (2, 8)), SIZES, axis=1) + rng.random((2, 71)) / 10
    file_db.ingest(by_instance(A=scores[0], B=scores[1]))
    tag_cases(file_db, [("d", str(i), "patient", name) for i, name in enumerate(PATIENTS)])
    file_db.design(cluster="patient")
    return scores


def jackknife(values):
    """The mean of all slices, and its standard error over patients."""
    left_out = [values[name != PATIENTS].mean() for name in set(PATIENTS)]
    return values.mean(), np.sqrt(7 * np.var(left_out))


def test_tests_and_intervals_speak_of_the_mean_of_all_instances(file_db, slices):
    mean, error = jackknife(slices[0] - slices[1])
    df = np.ceil(sum(SIZES) ** 2 / np.sum(np.square(SIZES))) - 1
    (row,) = file_db.compare("A", "B").itertuples()
    assert (row.test, row.n) == ("paired-t", 8)
    assert row.p_value == pytest.approx(2 * stats.t.sf(abs(mean) / error, df))
    assert (row.low, row.high) == pytest.approx(stats.t.interval(0.95, df, mean, error))
    score = file_db.scores().set_index("learner").loc["A"]
    assert score.estimate == pytest.approx(slices[0].mean())
    assert (score.low, score.high) == pytest.approx(
        stats.t.interval(0.95, df, *jackknife(slices[0]))
    )
    assert "averaged within each patient" in notes(file_db.leaderboard())


def test_tests_by_name_see_the_clusters_too(file_db, slices):
    a, b = pd.DataFrame(slices.T).groupby(PATIENTS).mean().to_numpy().T
    assert file_db.stats.signed_rank("A", "B").p_value[0] == pytest.approx(
        stats.wilcoxon(a, b).pvalue
    )
    assert file_db.stats.rank_sum("A", "B").p_value[0] == pytest.approx(
        stats.mannwhitneyu(a, b).pvalue
    )
    working = file_db.stats.signed_rank("A", "B", explain=True).set_index("case")
    assert working.a.sort_index().to_dict() == pytest.approx({f"p{i}": x for i, x in enumerate(a)})
    assert file_db.stats.anova().df.tolist()[:2] == [1, 14]
    assert file_db.gate("A", "B").n.tolist() == [8]


def test_clusters_can_be_turned_off_and_only_a_stored_tag_can_be_one(file_db, slices):
    assert file_db.design().n.tolist() == [8]
    assert file_db.design(cluster="none").n.tolist() == [71]
    assert of_a_and_b(file_db, "p_value") == [(pytest.approx(stats.ttest_rel(*slices).pvalue),)]
    with pytest.raises(ResultsError, match=r"No instance has a tag ward\. Their tags are: patient"):
        file_db.design(cluster="ward")


@pytest.mark.parametrize("measure", ["log_loss", "accuracy", "judged"])
def test_equal_means_are_a_tie_whatever_the_ranks_say(file_db, measure):
    table = by_instance(measure, A=[0.55] * 90 + [0.05] * 10, B=[0.5] * 99 + [0.51])
    file_db.ingest(table, higher_is_better=["judged"] if measure == "judged" else [])
    columns = "outcome, test, w_plus, p_value > 0.9"
    assert of_a_and_b(file_db, columns) == [("tie", "paired-t", None, True)]


def test_right_or_wrong_scores_keep_the_exact_test_and_times_keep_ranks(file_db):
    file_db.ingest(by_instance("correct", A=[1] * 9 + [0], B=[0] * 7 + [1] * 3))
    assert of_a_and_b(file_db, "test, p_value") == [("signed-rank", 18 / 256)]
    times = by_instance("runtime", A=np.linspace(0.1, 0.9, 9), B=np.linspace(0.2, 1, 9))
    assert "signed-rank" in notes(file_db.leaderboard(times, measure="runtime"))


def test_failing_costs_something_even_where_every_score_is_perfect(file_db):
    table = by_instance("correct", A=[1] * 71, B=[1, None, 1] * 23 + [1, 1])
    file_db.ingest(table)
    tag_cases(file_db, [("d", str(i), "patient", name) for i, name in enumerate(PATIENTS)])
    file_db.design(cluster="patient")
    assert of_a_and_b(file_db, "outcome, test") == [("win", "paired-t")]


@pytest.mark.parametrize("are_predictions", [False, True])
def test_the_variance_between_training_seeds_is_added(file_db, are_predictions):
    rng = np.random.default_rng(1)
    right = rng.random((2, 3, 200)) < np.array([[0.9, 0.5, 0.8], [0.7, 0.6, 0.5]])[..., None]
    index = pd.MultiIndex.from_product([["A", "B"], range(3), range(200)])
    table = index.to_frame(index=False, name=["learner", "seed", "instance"])
    if are_predictions:
        actual = table.instance % 2 == 0
        table = table.assign(actual=actual.map(str), predicted=(actual == right.ravel()).map(str))
    else:
        table["accuracy"] = right.ravel() * 1.0
    file_db.ingest(table)
    gaps = right[0].mean(axis=0) - right[1].mean(axis=0)
    terms = np.array([gaps.var(ddof=1) / 200, *right.mean(axis=2).var(axis=1, ddof=1) / 3])
    df, error = terms.sum() ** 2 / (terms**2 / [199, 2, 2]).sum(), np.sqrt(terms.sum())
    (row,) = file_db.compare("A", "B").itertuples()
    assert (row.outcome, row.p_value) == (
        "tie",
        pytest.approx(2 * stats.t.sf(gaps.mean() / error, df)),
    )
    assert (row.low, row.high) == pytest.approx(stats.t.interval(0.95, df, gaps.mean(), error))
    assert file_db.stats.signed_rank("A", "B", measure="accuracy").outcome.isna().all()
    assert file_db.stats.bayes("A", "B", measure="accuracy").outcome.tolist() == ["undecided"]
    samples = file_db.leaderboard(table.rename(columns={"seed": "repeat"}))
    assert samples.wins.tolist() == [1, 0]


def test_a_collapse_of_a_share_is_not_capped(file_db):
    old, new = np.full(12, 0.9), np.r_[0.901, 0.902, 0.901, 0.902, 0.901, 0.902, 0.901, [0.1] * 5]
    file_db.ingest(runs(A=new, B=old))
    t = (new - old).mean() / np.sqrt((new - old).var(ddof=1) * (1 / 12 + 1 / 11))
    assert of_a_and_b(file_db, "p_value") == [(pytest.approx(2 * stats.t.cdf(t, 11)),)]


def test_the_only_learner_with_results_beats_one_that_failed_everywhere(file_db):
    table = pd.concat(runs(dataset=d, A=[None], B=[0.7]) for d in range(8))
    assert [line[:5] for line in board(file_db, table)] == [(1, "B", 1, 0, 0), (2, "A", 0, 0, 1)]


def test_a_failed_fold_takes_the_worst_value_of_any_fold(file_db):
    table = runs(A=[0.8, 0.8, 0.8, None], B=[0.8, 0.6, 0.8, 0.9])
    assert file_db.leaderboard(table).set_index("learner").score["A"] == pytest.approx(0.75)


@pytest.mark.parametrize(("n_folds", "winner"), [(3, "B"), (4, "A")])
def test_across_datasets_a_slight_lead_does_not_make_up_for_failing_often(file_db, n_folds, winner):
    a, b = [None, *[0.71] * (n_folds - 1)], [0.7] * n_folds
    lines = board(file_db, pd.concat(runs(dataset=d, A=a, B=b) for d in range(8)))
    assert lines[0][1:5] == (winner, 1, 0, 0)


@pytest.mark.parametrize(
    ("name", "measure", "n", "p_value"),
    [
        ("videos", "correct", 6, 0.203),
        ("patients_slices", "dice", 8, 0.165),
        ("forecasts", "mar", 12, 0.233),
        ("skewed", "log_loss", 300, 0.910),
    ],
)
def test_hard_inputs_are_ties(file_db, shared, name, measure, n, p_value):
    file_db.ingest(shared / f"data/hard/open/verdicts/{name}.csv")
    (row,) = file_db.compare("A", "B", measure=measure).itertuples()
    assert (row.outcome, row.n, row.p_value) == ("tie", n, pytest.approx(p_value, abs=5e-4))


def test_an_untested_order_follows_mean_rank_and_is_printed_with_its_scores(cli, url, tmp_path):
    path = tmp_path / "once.csv"
    path.write_text("model,accuracy,f1\nbirch,0.2,0.1\nfir,0.9,0.8\npine,0.6,0.5\nyew,0.6,0.5\n")
    cli("ingest", path, "--db", url)
    printed = cli("leaderboard", "--db", url)
    header, _, *lines = (line.split() for line in printed.stdout.splitlines())
    assert header[:5] == ["rank", "learner", "accuracy", "f1", "mean_rank"]
    assert [line[:3] for line in lines] == [
        ["1", "fir", "0.9"],
        ["2", "pine", "0.6"],
        ["2", "yew", "0.6"],
        ["4", "birch", "0.2"],
    ]
    assert "is untested" in " ".join(printed.stderr.split())
    exact = cli("leaderboard", "--db", url, "--format", "csv").stdout
    assert exact.startswith("rank,learner,wins,ties,losses,")
