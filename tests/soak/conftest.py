import os
import signal

import pytest
from soak.processes import Processes


@pytest.fixture(scope="session")
def sized():
    """Chooses between a short run's figure and that of `make soak`."""
    return lambda short, full: full if os.environ.get("RESULTSDB_SOAK") else short


@pytest.fixture(scope="session")
def seed():
    return int(os.environ.get("RESULTSDB_SOAK_SEED", "1"))


@pytest.fixture
def folder(tmp_path):
    """The user's folder, which holds nothing but the database."""
    (tmp_path / "work").mkdir()
    return tmp_path / "work"


@pytest.fixture(params=["duckdb", "postgres"])
def new_url(request, folder):
    """Gives places for databases, on each engine in turn."""
    if request.param == "postgres":
        return request.getfixturevalue("new_postgres_database")
    return lambda: str(folder / f"results{len(list(folder.glob('*.duckdb')))}.duckdb")


@pytest.fixture
def processes(folder):
    with Processes(folder) as started:
        # A background job ignores Ctrl-C, and its children would inherit that.
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        started.callback(signal.signal, signal.SIGINT, before)
        yield started
