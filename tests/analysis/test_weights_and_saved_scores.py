"""`scores --weight-by`, `scores --save-as`, and the default aggregate."""

import numpy as np
import pandas as pd
import pytest

from resultsdb import ResultsError
from resultsdb.stats import aggregates
from support.studies import notes, plain_rows, query, runs

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")

SAVED = "select rank, learner, measure, estimate, low, high from learner_scores"


def results(n_datasets, learners="ABC", n_seeds=12):
    rng = np.random.default_rng(n_datasets)
    tables = []
    for d in range(n_datasets):
        values = rng.normal(0.7, 0.02, (len(learners), 1)) + rng.normal(0, 0.03, (1, n_seeds))
        values = values + rng.normal(0, 0.03, values.shape)
        tables.append(runs(dataset=f"d{d:02}", **dict(zip(learners, values, strict=True))))
    return pd.concat(tables, ignore_index=True).rename(columns={"fold": "seed"})


@pytest.mark.parametrize("n_datasets", [3, 12])
def test_four_variants_of_a_dataset_count_once(file_db, n_datasets):
    once = results(n_datasets)
    variants = [once[once.dataset == "d00"].assign(dataset=f"d00_{i}") for i in range(3)]
    file_db.ingest(pd.concat([once, *variants]), no_refresh=True)
    file_db.tag(dataset="d00*", source="first")
    figures = ["estimate", "low", "high"]
    for aggregate in ("mean", "win-rate", "elo", "skill", "iqm"):
        how = {"aggregate": aggregate, "baseline": "A" if aggregate == "skill" else None}
        expected = file_db.scores(without_dataset="d00_*", **how).set_index("learner")[figures]
        weighted = file_db.scores(weight_by="Source", **how).set_index("learner")
        # The interquartile mean draws its runs otherwise, and trims whole ones.
        close = {"atol": 0.004} if aggregate == "iqm" else {"rtol": 1e-9}
        pd.testing.assert_frame_equal(weighted[figures], expected, check_like=True, **close)
        unweighted = file_db.scores(**how).set_index("learner")
        assert (unweighted.estimate - weighted.estimate).abs().max() > 1e-4
    assert f"{n_datasets + 3} datasets in {n_datasets} groups." in notes(weighted)
    assert "is a group of its own: d01" in notes(weighted)
    with pytest.raises(ResultsError, match=r"No dataset has a tag sorce\. Their tags are source"):
        file_db.scores(weight_by="sorce")


def test_the_interquartile_mean_weighs_groups():
    low, high = [[0.0] * 4], [[1.0] * 4]
    pooled = aggregates.interquartile_mean([low, low, low, high], groups=np.array([0, 0, 0, 1]))
    assert pooled.estimate == pytest.approx([0.5])


def test_intervals_cover_the_truth_where_variants_are_alike():
    rng, kind = np.random.default_rng(0), aggregates.AGGREGATES["mean"]
    groups = np.repeat(np.arange(15), rng.integers(1, 8, 15))
    trials = rng.normal(size=(15, 1000))[groups] + rng.normal(0, 0.2, (len(groups), 1000))

    def coverage(**grouping):
        contest = aggregates.Contest(trials, True)
        _, low, high = aggregates.over_datasets(kind, contest, 1000, 0, **grouping)
        return np.mean((low < 0) & (high > 0))

    assert 0.92 < coverage(groups=groups) < 0.98
    assert coverage() < 0.75


def test_the_interval_of_a_win_rate_from_noisy_cases_does_not_end_at_the_estimate(file_db):
    rng, gaps, shape = np.random.default_rng(0), np.arange(4) / 4, (200, 4, 10)
    index = pd.MultiIndex.from_product(map(range, shape), names=["dataset", "learner", "seed"])
    rows = pd.DataFrame({"reward": (gaps[:, None] + rng.normal(size=shape)).ravel()}, index)
    rows = rows.reset_index().eval("kind = dataset % 4")
    scores = file_db.scores(rows, tag_column="kind", weight_by="kind", resamples=200)
    repeated = gaps + rng.normal(size=(100_000, 4)) / 10**0.5
    expected = repeated.argsort().argsort().mean(axis=0)[::-1] / 3
    assert ((scores.low < expected) & (expected < scores.high)).all()
    assert ((scores.low + 0.01 < scores.estimate) & (scores.estimate < scores.high - 0.01)).all()


def test_saved_scores_follow_the_study_in_the_view(db):
    rows = results(12, "ABCD")
    db.ingest(rows[rows.learner != "D"])
    db.tag(dataset=["d00", "d01"], source="first")
    db.leaderboard(alpha=0.01, save_as="strict")
    assert query(db, SAVED) == []
    how = {"aggregate": "elo", "weight_by": "source", "without_learner": "B", "seed": 3}
    how["resamples"] = 100
    assert plain_rows(db.scores(save_as="main", **how)) == query(db, SAVED)

    db.ingest(rows[rows.learner == "D"], no_refresh=True)
    heading = "select distinct study, analysis, aggregate, is_current from learner_scores"
    assert query(db, heading) == [("default", "main", "elo", False)]
    db.leaderboard()
    assert query(db, heading) == [("default", "main", "elo", True)]
    assert (
        query(db, SAVED) == plain_rows(db.scores(**how)) == plain_rows(db.scores(analysis="main"))
    )
    db.remove(learner="A", yes=True)
    assert sorted(row[1] for row in query(db, SAVED)) == ["C", "D"]
    db.check()

    assert "no scores in the analysis main" in notes(db.tag(dataset="*", source=None))
    assert query(db, SAVED) == []
    db.scores(save_as="main")
    assert "scores have left learner_scores" in notes(db.leaderboard(save_as="Main"))
    assert query(db, SAVED) == []
    db.scores(save_as="main")
    db.remove(analysis="main", yes=True)
    assert query(db, SAVED) == []


def test_what_gives_no_scores_is_not_saved(file_db):
    file_db.ingest(results(3))
    with pytest.raises(ResultsError, match="Name it with --baseline"):
        file_db.scores(aggregate="skill", save_as="main")
    assert list(file_db.list("analyses").analysis) == ["default"]


@pytest.mark.parametrize(
    ("measure", "sign", "wreck"), [("mase", 1, 377), ("log_loss", 1, 35), ("r2", -1, -377)]
)
def test_one_dataset_cannot_wreck_the_default(file_db, measure, sign, wreck):
    good, poor = 0.5 - sign / 10, 0.5 + sign / 10
    values = {"good": [good] * 11 + [wreck], "poor": [poor] * 12}
    rows = pd.DataFrame(values).rename_axis("dataset").reset_index()
    file_db.ingest(rows.melt("dataset", var_name="learner", value_name=measure))
    assert list(file_db.scores().learner) == ["good", "poor"]
    assert f"win rate in {measure}" in notes(file_db.scores())
    assert file_db.leaderboard().score.isna().all()
    assert list(file_db.leaderboard(dataset="0").score) == [good, poor]
    assert list(file_db.scores(aggregate="mean").learner) == ["poor", "good"]
