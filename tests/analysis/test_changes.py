"""The history of a leaderboard, and what has changed since."""

from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest

from resultsdb import ResultsError, ResultsWarning
from support.databases import run_sql
from support.studies import plain_rows, query

MOVES = ["learner", "change", "previous_rank", "rank_change"]


def scores(**skills):
    rows = [(name, "d", k, skill + k / 1000) for name, skill in skills.items() for k in range(8)]
    return pd.DataFrame(rows, columns=["learner", "dataset", "fold", "accuracy"])


@pytest.fixture
def week(file_db):
    file_db.ingest(scores(a=0.8, b=0.7, c=0.6))
    midweek = datetime.now(UTC)
    file_db.ingest(scores(c=0.9, d=0.5), replace=True)
    return midweek


def test_since_shows_who_is_new_and_who_moved_by_how_much(file_db, week):
    for since in (1, "1", week, week.astimezone().replace(tzinfo=None).isoformat(" ")):
        found = file_db.leaderboard(since=since)
        assert plain_rows(found[MOVES]) == [
            ("c", "up", 3, 2),
            ("a", "down", 1, -1),
            ("b", "down", 2, -1),
            ("d", "new", None, None),
        ]
    assert list(found.loss_pct_change[:3]) == pytest.approx([-100, 100 / 3, 200 / 3 - 50])
    assert set(file_db.leaderboard(since=2).change) == {"same"}
    assert set(file_db.leaderboard(since=week.date() - timedelta(2)).change) == {"new"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"since": "last week"}, "takes a date"),
        ({"since": 20260331}, "no ingest 20260331"),
        ({"since": 1, "by": "dataset"}, "Leave out"),
    ],
)
def test_since_refuses_what_it_cannot_answer(file_db, options, message):
    file_db.ingest(scores(a=0.8, b=0.7))
    with pytest.raises(ResultsError, match=message):
        file_db.leaderboard(**options)


def test_results_that_were_never_ranked_do_not_pass_for_new(file_db):
    file_db.ingest(scores(a=0.8, b=0.7), no_refresh=True)
    file_db.ingest(scores(c=0.6))
    with pytest.raises(ResultsError, match=r"No ranking .* had been stored by then"):
        file_db.leaderboard(since=1)


def test_a_change_of_rules_does_not_pass_for_a_change_in_learners(file_db, week):
    with pytest.warns(ResultsWarning, match="method has changed.*Now: .*--alpha 0.2"):
        file_db.leaderboard(since=1, alpha=0.2)
    file_db.measure("accuracy", lower_is_better=True)
    with pytest.warns(ResultsWarning, match="how to rank on accuracy has changed"):
        assert file_db.leaderboard(since=2).change[0] == "up"


def test_only_a_ranking_that_differs_is_kept(file_db, week):
    file_db.refresh(from_scratch=True)
    file_db.tag(learner="a", team="x")
    file_db.rename("learner", "c", "best")
    file_db.rename("measure", "accuracy", "acc")
    listed = file_db.list("history")
    assert plain_rows(listed[["last_ingest_id", "learners", "first"]]) == [
        (1, 3, "a"),
        (2, 4, "best"),
    ]
    assert listed.method[0].startswith("signed-rank across cases, rules ")


def test_what_is_removed_leaves_the_history(file_db, week):
    file_db.leaderboard(save_as="strict", alpha=0.01)
    file_db.remove(learner="a", yes=True)
    file_db.remove(analysis="strict", yes=True)
    history = "select analysis, learner, rank, is_current from leaderboard_history"
    assert [row[1:] for row in query(file_db, history)] == [
        *[("b", 2, False), ("c", 3, False)],
        *[("c", 1, False), ("b", 3, False), ("d", 4, False)],
        *[("c", 1, True), ("b", 2, True), ("d", 3, True)],
    ]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("update snapshot_rows set wins = 9 where snapshot_id = 1", "do not add up"),
        ("update snapshot_rows set rank = 9 where snapshot_id = 2", "ends in another leaderboard"),
        ("update overwritten_scores set replaced_by = 1", "no later ingest"),
        ("update overwritten_scores set replaced_by = 99", "replaced_by refers to"),
    ],
)
def test_check_finds_a_damaged_past(file_db, week, tmp_path, damage, message):
    run_sql(tmp_path / "results.duckdb", damage)
    with pytest.raises(ResultsError, match=message):
        file_db.check()
