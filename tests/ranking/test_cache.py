"""Which tests are run again, and what readers see meanwhile."""

import pandas as pd
import pytest

from resultsdb.store import tables
from support.databases import run_sql
from support.studies import board, query, runs, steady


def test_a_new_learner_runs_only_its_own_pairs(db, tested):
    db.ingest(steady(5))
    assert tested() == 2 * 10
    db.ingest(steady(6))
    assert tested() == 2 * 5
    assert board(db) == board(db, steady(6))


def test_another_alpha_correction_or_selection_reruns_no_test(db, tested):
    db.ingest(steady(5, n_folds=12))
    tested()
    for options in ({"alpha": 0.01}, {"correction": "holm"}, {"learner": ["L1", "L3", "L4"]}):
        found = board(db, **options), board(db, save_as="other", **options)
        assert tested() == 0
        assert found == (board(db, steady(5, n_folds=12), **options),) * 2
        tested()


def test_a_replaced_run_reruns_its_pairs_and_leaves_no_old_tests(db, tested):
    db.ingest(steady(5))
    tested()
    db.ingest(runs(dataset="d0", L2=[0.99] * 8), replace=True)
    assert tested() == 4
    assert query(db, "select count(*) from pair_tests") == [(20,)]
    assert query(db, "select losses from leaderboard where learner = 'L2'") == [(2,)]


def test_measures_that_share_a_test_run_it_once(file_db, tested):
    rows = [(n, "d", i, i + 1.5, i + k) for k, n in enumerate("AB") for i in range(9)]
    columns = ["learner", "dataset", "instance", "actual", "predicted"]
    file_db.ingest(pd.DataFrame(rows, columns=columns))
    assert tested() == 5
    assert set(file_db.leaderboard().possible) == {7}


def test_analyses_of_different_learners_share_their_tests(db, tested):
    table = steady(4)
    db.ingest(table)
    db.leaderboard(learner=["L0", "L1"], tolerance=0, save_as="first")
    db.leaderboard(learner=["L2", "L3"], tolerance=0, save_as="second")
    tested()
    found = board(db, tolerance=0)
    assert tested() == 0
    assert found == board(db, table, tolerance=0)


def test_a_stale_ranking_stays_whole_in_the_views_and_is_never_returned(db):
    db.ingest(steady())
    verdicts = "select learner, opponent, dataset, outcome, p_value from comparisons"
    before = set(query(db, verdicts))
    db.ingest(runs(dataset="d0", L2=[0.99] * 8), replace=True, no_refresh=True)
    with pytest.warns(UserWarning, match="resultsdb refresh"):
        assert set(query(db, verdicts)) == before
    with pytest.warns(UserWarning, match="resultsdb refresh"):
        assert query(db, "select distinct is_current from leaderboard") == [(False,)]
    assert db.leaderboard().set_index("learner").wins["L2"] == 2
    assert query(db, "select distinct is_current from comparisons") == [(True,)]


def test_a_new_version_of_the_rules_recomputes_the_cache(file_db, tested, monkeypatch):
    file_db.ingest(steady())
    tested()
    monkeypatch.setattr(tables, "RULES_VERSION", -1)
    file_db.leaderboard()
    assert tested() == 6
    file_db.leaderboard()
    assert tested() == 0


@pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")
def test_a_ranking_by_older_rules_is_not_current_in_the_views(db, url):
    db.ingest(steady())
    run_sql(url, "update rankings set rules_version = rules_version - 1")
    for view in ("analyses", "leaderboard"):
        assert query(db, f"select distinct is_current from {view}") == [(False,)]
