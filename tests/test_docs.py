"""The manual's examples run as written and print what it shows, as `support/manual.py` describes.

After a change to the outputs or the options, this brings the pages up to date:

    REWRITE_DOCS=1 pytest tests/test_docs.py -k "not postgres"
"""

import os
import re
import shutil
from pathlib import Path

import pytest

from support import manual
from support.api_reference import HEADING, api_reference
from support.commands import every_command

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = "examples/cross_validation.csv"
REWRITING = bool(os.environ.get("REWRITE_DOCS"))


def blocks(page, language):
    return [each.text for each in manual.blocks(page.read_text()) if each.language == language]


def commands(page):
    every = manual.blocks(page.read_text())
    return [line for block in every for line, _, _ in manual.commands(block)]


@pytest.fixture
def checkout(cli, url, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.setenv("COLUMNS", "100")
    if "://" in url:
        monkeypatch.setenv("RESULTSDB_URL", url)


@pytest.fixture
def example(cli, checkout):
    cli("ingest", EXAMPLE)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if commands(p) or blocks(p, "python")], ids=lambda page: page.name
)
def test_a_pages_examples_run_and_print_what_it_shows(cli, checkout, url, page):
    """A page starts with the example stored, unless its first command stores something itself."""
    text = page.read_text()
    if not "".join(commands(page)[:1]).startswith("resultsdb ingest"):
        cli("ingest", EXAMPLE)
    if "://" in url:  # the outputs and the Python name the file
        manual.run_page(text, cli, with_python=False)
        return
    outputs = manual.run_page(text, cli)
    if REWRITING:
        page.write_text(manual.rewritten(text, outputs))
    else:
        for each in outputs:
            assert each.shown == each.printed, each.example


def test_the_api_reference_is_that_of_the_code():
    page = ROOT / "docs/python.md"
    guide, heading, reference = page.read_text().partition(HEADING)
    if REWRITING:
        page.write_text(guide + api_reference())
    else:
        assert heading + reference == api_reference()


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
