"""Published and real results against leaderboards that were worked out separately."""

import csv
import io
import shutil
import subprocess

import duckdb
import pytest

from support.studies import query

COLUMNS = "rank, learner, wins, ties, losses, possible, loss_pct, missing, mean_rank"
BY_PATH = ["--path-pattern", "{learner}_{measure}.csv", "--cases-are", "runs"]
COMMANDS = {
    "tsml_univariate": ["tsml/univariate", *BY_PATH],
    "tsml_regression": ["tsml/regression", *BY_PATH],
    "amlb_acc": ["amlb/results_medium-8c1h.csv", "--measure", "acc"],
    "bbtcomp": ["bbtcomp/ll.csv", "--case-by-order", "--as-measure", "accuracy"],
}


def up_to_mean_rank(text):
    return "".join(line.rsplit(",", 2)[0] + "\n" for line in text.splitlines())


def figures(rows):
    return [(row[1], *map(float, (row[0], *row[2:]))) for row in rows]


def plain_client(url, sql):
    """Rows as a client with nothing of ours reads them."""
    if not url.startswith("postgresql"):
        with duckdb.connect(url, read_only=True) as client:
            return client.sql(sql).fetchall()
    if not shutil.which("psql"):
        pytest.skip("psql is not installed")
    command = ["psql", "--no-psqlrc", "--csv", "--tuples-only", "--command", sql, url]
    return list(csv.reader(io.StringIO(subprocess.check_output(command, text=True))))


@pytest.mark.real_file
def test_effort_ranks_as_expected_in_the_cli_and_the_views(cli, db, url, shared):
    expected = (shared / "expected/rules-2/effort.csv").read_text()
    assert cli("ingest", shared / "data/effort/predictions.csv", "--db", url).stdout == ""
    assert up_to_mean_rank(cli("leaderboard", "--format", "csv", "--db", url).stdout) == expected

    lines = figures(list(csv.reader(io.StringIO(expected)))[1:])
    assert figures(plain_client(url, f"select {COLUMNS} from leaderboard")) == lines
    counts = ", ".join(f"count(*) filter (where outcome = '{o}')" for o in ("win", "tie", "loss"))
    totals = query(db, f"select learner, {counts} from comparisons group by learner")
    assert set(totals) == {(line[0], *line[2:5]) for line in lines}


@pytest.mark.parametrize("name", COMMANDS)
def test_published_results_rank_as_expected_from_the_raw_files(cli, url, shared, name):
    path, *options = COMMANDS[name]
    cli("ingest", shared / "data" / path, *options, "--db", url)
    found = up_to_mean_rank(cli("leaderboard", "--format", "csv", "--db", url).stdout)
    assert found == (shared / f"expected/rules-2/{name}.csv").read_text()
