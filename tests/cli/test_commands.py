"""The command line as a user meets it."""

import contextlib
import json
import os
import pty
import re
import subprocess
import sys
from typing import get_args

import pytest
from typer.testing import CliRunner

from resultsdb.api.database import Listable
from resultsdb.cli import terminal
from resultsdb.cli.main import make_app
from support.commands import every_command
from support.studies import steady

READING = [
    ["leaderboard"],
    ["compare", "L0", "L1"],
    ["sql", "select * from ingest_log"],
    ["measure", "accuracy"],
    ["refresh"],
    ["demo"],
    ["db", "upgrade"],
    *(["list", what] for what in get_args(Listable)),
]


@pytest.fixture
def ingested(cli):
    steady().to_csv("scores.csv", index=False)
    return cli("ingest", "scores.csv")


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "resultsdb", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}


def test_ingest_reports_what_it_read_on_standard_error(ingested):
    assert ingested.stdout == ""
    for fact in ("scores.csv: 48 rows", "3 learners on 2 datasets", "Higher is better: accuracy"):
        assert fact in ingested.stderr


def test_every_command_prints_its_rows_in_every_format(cli, ingested):
    steady().head(1).assign(learner="unfinished").to_csv("more.csv", index=False)
    cli("ingest", "more.csv")  # so that `list missing` has rows
    for words in READING:
        rows = json.loads(cli(*words, "--format", "json").stdout)
        csv_lines = cli(*words, "--format", "csv").stdout.splitlines()
        assert csv_lines[0].split(",") == list(rows[0])
        assert len(csv_lines) == len(rows) + 1
    for format, mark in (("table", "loss_pct"), ("markdown", "| L0"), ("latex", r"\toprule")):
        assert mark in cli("leaderboard", "--format", format).stdout


def test_every_command_shows_an_example_and_takes_the_common_options():
    for name, command in every_command():
        assert f"Example: resultsdb {name}" in command.help
        assert {"db", "study"} <= {parameter.name for parameter in command.params}


def test_the_leaderboard_and_its_notes_fit_80_columns(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    table = steady().replace({"L0": "standardised gradient boosting, 500 trees"})
    table.to_csv("scores.csv", index=False)
    cli("ingest", "scores.csv")
    shown = cli("leaderboard")
    assert max(map(len, shown.output.splitlines())) <= 80
    assert "standardised gradient boosting, 500 trees" in shown.stdout
    assert "Share of losses across cases" in shown.stderr


def test_ranking_files_and_the_demo_store_nothing(cli, tmp_path):
    steady().to_csv("scores.csv", index=False)
    assert cli("leaderboard", "scores.csv", "--top", "1", "--format", "csv").stdout.endswith(
        "\n1,L0,4,0,0,4,0.0,0,1.0,0,0.8965\n"
    )
    assert len(json.loads(cli("demo", "--format", "json").stdout)) > 3
    assert [path.name for path in tmp_path.iterdir()] == ["scores.csv"]


def test_the_database_may_come_from_the_environment(cli, ingested, monkeypatch, tmp_path):
    (tmp_path / "results.duckdb").rename(tmp_path / "moved.duckdb")
    assert "no results at results.duckdb" in cli("leaderboard", exit_code=1).stderr
    monkeypatch.setenv("RESULTSDB_URL", "moved.duckdb")
    assert "L0" in cli("leaderboard").stdout


def test_a_mistake_gives_its_cause_as_plain_text(cli, ingested):
    shown = cli("compare", "L0", "[bold]\x1b[31m", exit_code=1)
    assert shown.stdout == ""
    assert shown.stderr.startswith(r"Error: No learner matches [bold]\x1b[31m.")


def test_long_work_shows_progress(cli, monkeypatch):
    monkeypatch.setattr(terminal, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(terminal, "_SECONDS_BETWEEN_LINES", {False: 0})
    steady().to_csv("scores.csv", index=False)
    assert "Comparing pairs: 100%" in cli("ingest", "scores.csv").stderr


def test_commands_import_only_what_they_need(cli):
    steady().to_csv("scores.csv", index=False)
    heavy = {"pandas", "scipy", "matplotlib", "alembic"}
    assert imported_by("ingest", "scores.csv") & {*heavy, "numpy"} == {"numpy", "pandas"}
    assert not imported_by("leaderboard") & {*heavy, "numpy"}
    for option in ("--help", "--version"):
        assert not imported_by(option) & {*heavy, "numpy", "duckdb", "sqlalchemy"}


@pytest.mark.parametrize("words", [["export", "-"], ["list", "learners", "--format", "csv"]])
def test_a_terminal_gets_no_escape_sequence_but_a_pipe_gets_the_exact_name(cli, words):
    name = "L0\x1b]0;title\x07\x9b2J"
    cli("ingest", "-", input=steady().replace({"L0": name}).to_csv(index=False))
    assert "\x9b2J" in cli(*words).stdout
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "resultsdb", *words]
    with subprocess.Popen(command, stdout=theirs, stderr=subprocess.DEVNULL):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # how Linux ends a terminal's output
            while part := os.read(ours, 4096):
                shown += part
    os.close(ours)
    assert rb"\x9b2J" in shown
    assert not set(shown.decode()) & set("\x1b\x07\x9b")


def test_help_shows_no_python_types_and_no_value_for_a_switch(cli):
    for name, _ in every_command():
        assert not re.search(r"<\w+|\b(TEXT|BOOLEAN|None)\b", cli(*name.split(), "-h").stdout), name
    assert re.search(r"\n  --dry-run +Say what", cli("ingest", "--help").stdout)


def test_only_ingest_lists_the_options_for_reading_files(cli):
    assert "--learner-column" in cli("ingest", "--help").stdout
    assert "--cases-are" in cli("design", "--help").stdout
    for name in ("leaderboard", "scores", "gate", "table", "report"):
        shown = cli(name, "--help").stdout
        assert "--learner-column" not in shown
        assert "resultsdb ingest --help" in shown


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("lead", "leaderboard"),
        ("stats friedman --no-t", "--no-tie-correction"),
        ("leaderboard --missing s", "skip"),
        ("plot heat", "heatmap"),
        ("ingest res", ""),  # with no offer, the shell completes the names of files
    ],
)
def test_the_shell_completes_commands_options_choices_and_files(cli, typed, offered):
    assert "_RESULTSDB_COMPLETE" in cli("--completion", "zsh").stdout
    asked = {
        "_RESULTSDB_COMPLETE": "complete_bash",
        "COMP_WORDS": f"resultsdb {typed}",
        "COMP_CWORD": str(len(typed.split())),
    }
    assert (
        CliRunner().invoke(make_app(), env=asked, prog_name="resultsdb").stdout.strip() == offered
    )
