import gc
import os
import shutil
import uuid
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

import resultsdb
from resultsdb.cli.main import make_app
from resultsdb.store.duckdb.store import CONFIG
from support.open_files import kept_open

TESTS = Path(__file__).parent
SHARED = TESTS.parents[1] / "shared"
POSTGRES = os.environ.get("RESULTSDB_TEST_POSTGRES")
# The tests in these folders are not about making a database.
START_WITH_TABLES = ("analysis", "ingest", "manage", "ranking", "report")
# Nor are these about its file, which stays open between calls unless a test is marked `real_file`.
KEEP_FILE_OPEN = ("analysis", "manage", "ranking", "report")


def pytest_collection_finish():
    """What the imports made will last, so looking through it for garbage is wasted."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.hookimpl(tryfirst=True, wrapper=True)
def pytest_terminal_summary(terminalreporter):
    """One line for each reason to skip, where pytest would give one for each test."""
    reports = terminalreporter.stats.get("skipped", [])
    for reason, count in Counter(report.longrepr[-1] for report in reports).items():
        terminalreporter.write_line(f"{count} skipped: {reason.removeprefix('Skipped: ')}")
    terminalreporter.reportchars = terminalreporter.reportchars.replace("s", "")
    return (yield)


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch):
    for name in ("RESULTSDB_URL", "RESULTSDB_STUDY", "RESULTSDB_WAIT", "COLUMNS"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session", autouse=True)
def _one_duckdb_thread():
    """Other tests have the other cores. A program that a test starts still takes them all."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(CONFIG, "threads", 1)
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of real result files and their expected leaderboards, beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("the real result files are not beside the checkout")
    return SHARED


@contextmanager
def postgres_databases():
    """Makes databases on the test server, and gives their URLs. They are dropped afterwards."""
    if not POSTGRES:
        if os.environ.get("CI"):
            pytest.fail("CI must provide PostgreSQL in RESULTSDB_TEST_POSTGRES")
        pytest.skip("no PostgreSQL: set RESULTSDB_TEST_POSTGRES, or use .ci/with-postgres")
    import psycopg

    names = []
    with psycopg.connect(POSTGRES, autocommit=True) as server:

        def create(template="template1"):
            names.append(f"resultsdb_test_{uuid.uuid4().hex}")
            server.execute(f"create database {names[-1]} template {template}")
            return sa.make_url(POSTGRES).set(database=names[-1]).render_as_string(False)

        yield create
        for name in names:
            server.execute(f"drop database {name} with (force)")


@pytest.fixture
def new_postgres_database():
    with postgres_databases() as create:
        yield create


@pytest.fixture(scope="session")
def postgres_template():
    """The name of a database with our tables and no results. Copying beats making them."""
    with postgres_databases() as create:
        url = create()
        resultsdb.connect(url).upgrade()
        yield sa.make_url(url).database


@pytest.fixture(scope="session")
def file_template(tmp_path_factory):
    path = tmp_path_factory.mktemp("template") / "results.duckdb"
    resultsdb.connect(path).upgrade()
    return path


def _folder(request):
    return request.path.relative_to(TESTS).parts[0]


@pytest.fixture
def new_file(request, tmp_path, file_template):
    """Makes DuckDB files with our tables, or copies of another, and gives their paths."""
    keep = _folder(request) in KEEP_FILE_OPEN and not request.node.get_closest_marker("real_file")
    with ExitStack() as files:

        def make(name="results.duckdb", original=file_template):
            path = str(shutil.copy(original, tmp_path / name))
            if keep:
                host = files.enter_context(kept_open(path))
                files.callback(host.execute, "pragma disable_checkpoint_on_shutdown")
            return path

        yield make


@pytest.fixture(params=["duckdb", "postgres"])
def url(request, tmp_path):
    """Where a database can be made, on each engine in turn. In some folders it has its tables."""
    has_tables = _folder(request) in START_WITH_TABLES
    if request.param == "postgres":
        create = request.getfixturevalue("new_postgres_database")
        return create(request.getfixturevalue("postgres_template")) if has_tables else create()
    if has_tables:
        return request.getfixturevalue("new_file")()
    return str(tmp_path / "results.duckdb")


@pytest.fixture
def db(url):
    """A connection to a database with no results, on each engine in turn."""
    return resultsdb.connect(url)


@pytest.fixture
def file_db(new_file):
    """A connection to a DuckDB file with no results, for what does not depend on the engine."""
    return resultsdb.connect(new_file())


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command in an empty folder, and checks its exit code."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, exit_code=0, input=None):
        words = list(map(str, arguments))
        result = CliRunner().invoke(make_app(words), words, input=input, catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result

    return run
