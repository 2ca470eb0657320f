import json
import shlex
import shutil
from contextlib import nullcontext

import pytest
from typer.testing import CliRunner

from resultsdb.cli.main import make_app
from support.open_files import kept_open


class Answer(list):
    """A command's rows, with what it said around them as `said`."""

    said = ""

    def column(self, name):
        return [row[name] for row in self]

    def figures(self, *names):
        (row,) = self
        return tuple(row[name] for name in names)


class Studies:
    """One database with a study for each table, since a new database is slow to make."""

    def __init__(self, folder):
        self.folder, self.db, self._count = folder, folder / "results.duckdb", 0

    def add(self, source, options=""):
        """Ingest a file or a frame, and return a function that runs commands on it."""
        self._count += 1
        study = f"study{self._count}"
        if hasattr(source, "to_csv"):
            source.to_csv(self.folder / f"{study}.csv", index=False)
            source = self.folder / f"{study}.csv"

        def run(line, exit_code=0, format="json"):
            words = [
                *shlex.split(line),
                f"--db={self.db}",
                f"--study={study}",
                f"--format={format}",
            ]
            result = CliRunner().invoke(make_app(words), words, catch_exceptions=False)
            assert result.exit_code == exit_code, result.output
            if format != "json":
                return result.stdout
            answer = Answer(json.loads(result.stdout or "[]"))
            answer.said = result.stderr
            return answer

        run(f"ingest {shlex.quote(str(source))} --no-refresh {options}")
        run.study = study
        return run


@pytest.fixture(scope="package")
def studies(tmp_path_factory, file_template):
    studies = Studies(tmp_path_factory.mktemp("studies"))
    shutil.copy(file_template, studies.db)
    return studies


@pytest.fixture(autouse=True)
def _studies_kept_open(request):
    keep = "studies" in request.fixturenames and not request.node.get_closest_marker("real_file")
    with kept_open(request.getfixturevalue("studies").db) if keep else nullcontext():
        yield
