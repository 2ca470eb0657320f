"""What analysts see."""

import pytest

from resultsdb import ResultsError
from resultsdb.store.schema import view_definitions
from support.studies import query, steady

COUNTS = "wins ties losses possible loss_pct"
RESULTS = "study learner dataset case_label measure value ingest_id instance fold repeat seed"
LEADERBOARD = f"study analysis rank learner {COUNTS} missing mean_rank is_current failed score"
# A released view only gains columns, at its end.
VIEWS = {
    "results": RESULTS,
    "predictions": "study learner dataset case_label split actual predicted instance "
    "actual_class predicted_class ingest_id",
    "run_summaries": "study learner dataset measure n n_failed statistic mean median std",
    "comparisons": "study analysis dataset measure learner opponent outcome reason n n_nonzero "
    "w_plus w_minus p_value p_adjusted statistic opponent_statistic effect_size ranks_disagree "
    "is_current test",
    "leaderboard": LEADERBOARD,
    "dataset_losses": "study analysis dataset n_cases losses possible loss_pct is_current",
    "learner_dataset_losses": f"study analysis learner dataset {COUNTS} is_current",
    "learner_measure_losses": f"study analysis learner measure {COUNTS} is_current",
    "analyses": "study analysis test alpha correction across missing tolerance computed_at "
    "is_current settings problem",
    "study_measures": "study measure direction statistic kind ranked_by_default has_units "
    "from_predictions",
    "dataset_tags": "study dataset key value",
    "learner_tags": "study learner key value",
    "learner_scores": "study analysis measure aggregate rank learner estimate low high is_current",
    "case_tags": "study dataset instance key value",
    "ingest_log": "study ingest_id file checksum rows time layout",
    "run_info": "study learner dataset case_label key value ingest_id",
    "replaced_scores": f"{RESULTS} replaced_by",
    "leaderboard_history": f"{LEADERBOARD} computed_at last_ingest_id method",
}


def test_every_view_has_its_columns_and_a_comment(db, url):
    db.ingest(steady())
    assert {name for name in view_definitions() if not name.startswith("_")} == set(VIEWS)
    comments = dict(
        query(
            db,
            "select relname, obj_description(oid) from pg_class"
            if url.startswith("postgresql")
            else "select view_name, comment from duckdb_views() where not internal",
        )
    )
    for name, columns in VIEWS.items():
        assert list(db.sql(f"select * from {name}").columns) == columns.split()
        assert comments[name].startswith("One row per ")


def test_losses_by_dataset_and_by_measure_add_up(db):
    table = steady()
    table = table.assign(mae=table.accuracy)
    db.ingest(table[(table.learner != "L0") | (table.dataset == "d0")])
    counts = COUNTS.replace(" ", ", ")
    of_l0 = "where learner = 'L0' order by 1"
    assert query(db, f"select dataset, {counts} from learner_dataset_losses {of_l0}") == [
        ("d0", 2, 0, 2, 4, 50),
        ("d1", 0, 0, 4, 4, 100),
    ]
    assert query(db, f"select measure, {counts} from learner_measure_losses {of_l0}") == [
        ("accuracy", 2, 0, 2, 4, 50),
        ("mae", 0, 0, 4, 4, 100),
    ]
    by_dataset = (
        "select dataset, n_cases, losses, possible, loss_pct from dataset_losses order by 1"
    )
    assert query(db, by_dataset) == [("d0", 8, 6, 12, 50), ("d1", 8, 6, 12, 50)]


def test_across_datasets_there_are_no_verdicts_by_dataset(db):
    db.ingest(steady(n_datasets=7, n_folds=1))
    assert query(db, "select distinct dataset, n, p_value from comparisons") == [(None, 7, 2**-6)]
    assert query(db, "select * from dataset_losses") == []
    assert query(db, "select * from learner_dataset_losses") == []
    assert query(db, "select sum(losses) from learner_measure_losses") == [(3,)]


@pytest.mark.parametrize(
    "statement",
    [
        "delete from scores",
        "commit; delete from scores",
        "select 1; delete from scores",
        "explain analyze delete from scores",
        "with gone as (delete from scores returning 1) select * from gone",
        "copy (select 1) to '{folder}/written.csv'",
        "select * from read_csv('{folder}/private.csv')",
        "explain analyze copy (select 1) to '{folder}/results.duckdb' (use_tmp_file false)",
        "select * from nowhere",
        "select",
        "",
    ],
)
def test_sql_refuses_whatever_is_not_one_query_of_the_database(db, tmp_path, statement):
    db.ingest(steady())
    (tmp_path / "private.csv").write_text("a\n1\n")
    with pytest.raises(ResultsError):
        db.sql(statement.format(folder=tmp_path))
    assert query(db, "select count(*) from results where learner like 'L%';") == [(48,)]
    assert not (tmp_path / "written.csv").exists()
