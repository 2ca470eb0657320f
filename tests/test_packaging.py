"""The product works when it is installed, with no checkout to lean on."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def pip(verb, *arguments):
    run(sys.executable, "-m", "pip", verb, *OFFLINE, *arguments)


def built_wheel(folder):
    pip("wheel", "--wheel-dir", folder, CHECKOUT)
    (wheel,) = folder.glob("*.whl")
    return wheel


def git_url(_folder):
    if not (CHECKOUT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_installed_copy_ingests_ranks_and_runs_the_demo(source, tmp_path):
    site, project = tmp_path / "site", tmp_path / "project"
    project.mkdir()
    pip("install", "--no-compile", "--target", site, source(tmp_path))
    environment = {name: value for name, value in os.environ.items() if "RESULTSDB" not in name}
    installed = {"cwd": project, "env": {**environment, "PYTHONPATH": str(site)}}

    def resultsdb(*arguments):
        return run(sys.executable, site / "bin" / "resultsdb", *arguments, **installed)

    imported = run(sys.executable, "-c", "import resultsdb; print(resultsdb.__file__)", **installed)
    assert Path(imported.strip()).is_relative_to(site)

    assert "logistic_regression" in resultsdb("demo")
    assert list(project.iterdir()) == []

    rows = [f"strong,iris,{fold},0.9{fold}\nweak,iris,{fold},0.6\n" for fold in range(8)]
    (project / "scores.csv").write_text("learner,dataset,fold,accuracy\n" + "".join(rows))
    resultsdb("ingest", "scores.csv")
    board = csv.DictReader(resultsdb("leaderboard", "--format", "csv").splitlines())
    assert [(row["learner"], row["wins"], row["losses"]) for row in board] == [
        ("strong", "1", "0"),
        ("weak", "0", "1"),
    ]
