"""What is left to run."""

import json

import pandas as pd
import pytest

from resultsdb import ResultsError
from support.studies import as_table, plain_rows, random_scores

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")

JOB = ["learner", "dataset", "case_label", "status", "reason"]


def full(learners="abc", datasets="xy", **parts):
    parts = parts or {"fold": range(6)}
    names = ["learner", "dataset", *parts]
    table = pd.MultiIndex.from_product([[*learners], [*datasets], *parts.values()], names=names)
    return table.to_frame(False).assign(accuracy=lambda rows: 0.5 + rows.index / 1000, f1=0.5)


def jobs(db, **options):
    return plain_rows(db.list("missing", **options)[JOB])


def test_failed_and_absent_cases_and_whole_runs_are_listed_until_they_are_run(db):
    table = full().query("not (learner == 'a' and dataset == 'y' or learner == 'b' and fold == 3)")
    table.loc[(table.learner == "c") & (table.dataset == "x") & (table.fold == 1), "f1"] = None
    db.ingest(table)
    db.log("b", "y", fold=3, error="first try")
    db.log("b", "y", fold=3, error=TimeoutError("after 2 h"))
    assert jobs(db) == [
        ("a", "y", None, "absent", None),
        ("b", "x", "3", "absent", None),
        ("b", "y", "3", "failed", "TimeoutError: after 2 h"),
        ("c", "x", "1", "failed", None),
    ]
    assert list(db.list("missing").measures) == ["accuracy, f1"] * 3 + ["f1"]
    assert jobs(db, learner="b", dataset="x") == [("b", "x", "3", "absent", None)]
    assert len(jobs(db, measure="accuracy")) == 3
    db.ingest(full(), replace=True)
    assert not jobs(db)


@pytest.mark.parametrize("seed", [3, 214, 11])
def test_it_counts_what_the_leaderboard_counts_as_failed(file_db, seed):
    file_db.ingest(as_table(random_scores(seed)).query("measure == 'accuracy'"))
    board = file_db.leaderboard().set_index("learner")
    cases = file_db.list("missing").dropna(subset="case_label").groupby("learner").size()
    whole = board[board.missing == 0]
    assert whole.failed.to_dict() == cases.reindex(whole.index, fill_value=0).to_dict()


def test_fewer_seeds_are_not_missing_but_one_that_crashed_is(file_db):
    file_db.ingest(full("ab", "x", seed=range(7)).query("learner == 'a' or seed < 5"))
    assert not jobs(file_db)
    file_db.log("b", "x", seed=9, error="diverged")
    assert plain_rows(file_db.list("missing")[["learner", "seed", "reason"]]) == [
        ("b", "9", "diverged")
    ]


def test_an_instance_is_absent_only_without_any_sample(file_db):
    table = full("abc", "x", instance=[f"q{i}" for i in range(8)], seed=[0, 1])
    table = table.query(
        "not (learner == 'a' and (instance == 'q2' or instance == 'q3' and seed == 1))"
    )
    table.loc[(table.learner == "b") & (table.instance == "q4") & (table.seed == 1), "f1"] = None
    file_db.ingest(table)
    assert plain_rows(file_db.list("missing")[["learner", "status", "instance", "seed"]]) == [
        ("a", "absent", "q2", None),
        ("b", "failed", "q4", "1"),
    ]


def test_errors_are_listed_before_there_is_any_score(file_db):
    file_db.log("a", "x", error="no GPU")
    assert jobs(file_db) == [("a", "x", None, "failed", "no GPU")]
    with pytest.raises(ResultsError, match="only for `list missing`"):
        file_db.list("learners", dataset="x")


def test_json_gives_a_job_its_parts_and_a_files_message(cli, tmp_path):
    table = full("ab", "x", repeat=[0, 1], fold=range(3)).assign(status="ok", message="all fine")
    table.loc[4, ["status", "message"]] = "failed", "CUDA out of memory"
    table.to_csv(tmp_path / "r.csv", index=False)
    cli("ingest", "r.csv")
    (job,) = json.loads(cli("list", "missing", "--format", "json").stdout)
    assert (job["learner"], job["repeat"], job["fold"]) == ("a", "1", "1")
    assert job["reason"] == "CUDA out of memory"
    assert "fine" not in cli("sql", "select * from run_info").stdout
