"""The manual's commands and queries run as written, on both engines."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from support.commands import every_command

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = "examples/cross_validation.csv"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


def commands(page):
    """Each line that runs resultsdb, as the words of each stage of its pipe."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [
        [shlex.split(stage, comments=True)[1:] for stage in line.split(" | ")]
        for line in lines
        if line.startswith("resultsdb ")
    ]


@pytest.fixture
def example(cli, url, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.setenv("RESULTSDB_URL", url)
    cli("ingest", EXAMPLE)


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_a_pages_commands_run_in_order(cli, example, page):
    for stages in commands(page):
        piped = None
        for words in stages:
            shown = cli(*words, input=piped)
            piped = shown.stdout
        assert shown.output, stages


def test_the_analysts_queries_run_and_find_rows(db, example):
    (text,) = blocks(ROOT / "docs/views.md", "sql")
    queries = text.split(";\n")[:-1]
    assert len(queries) >= 12
    for query in queries:
        assert len(db.sql(query)), query


def test_the_view_reference_lists_each_views_columns(db, example):
    reference = (ROOT / "docs/views.md").read_text()
    listed = re.findall(r"^\| `(\w+)` \| [^|]+ \| (study, [^|]+) \|$", reference, re.M)
    assert len(listed) >= 13
    for view, columns in listed:
        assert ", ".join(db.sql(f"select * from {view} limit 0").columns) == columns


def test_the_readme_shows_the_examples_leaderboard(cli):
    assert cli("demo").stdout in (ROOT / "README.md").read_text()


def test_every_command_and_option_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    for name, command in every_command():
        assert re.search(rf"(resultsdb |`){name}\b", manual), name
        for option in (word for each in command.params for word in each.opts):
            assert not option.startswith("--") or option in manual, (name, option)


def test_links_between_pages_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
