"""A disk that fills, as a limit on the size of the files that a process may write."""

import resource
from collections import Counter
from functools import partial

import numpy as np
import pytest
from soak import host_program
from soak.forked import in_child
from soak.processes import PATIENCE, finish, litter
from soak.scores import assert_sound, assert_whole_or_absent, made_up, write_csv

import resultsdb
from support.studies import as_table

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")

LEARNERS = [f"L{i}" for i in range(12)]
FIRST, SECOND = made_up(1, LEARNERS, ["first"]), made_up(2, LEARNERS, list("abcdef"))


def with_room_for(n_bytes):
    return {
        "preexec_fn": partial(resource.setrlimit, resource.RLIMIT_FSIZE, (n_bytes, n_bytes)),
        "env": {"PYTHONDONTWRITEBYTECODE": "1"},
    }


@pytest.mark.parametrize("before", [{}, FIRST], ids=["new", "existing"])
def test_ingest_on_a_full_disk_is_whole_or_absent_and_finishes_once_there_is_room(
    before, processes, folder, tmp_path, sized
):
    file, outcomes = write_csv(tmp_path / "second.csv", SECOND), Counter()
    short = [2_000, 30_000] if before else [2_000]
    for limit in sized(short, np.geomspace(1_000, 8_000_000, 12).astype(int).tolist()):
        path = folder / f"{limit}.duckdb"
        db = resultsdb.connect(path)
        if before:
            db.ingest(as_table(before))
        process = processes.command("ingest", file, "--db", path, **with_room_for(limit))
        errors = process.communicate(timeout=PATIENCE)[1]

        assert set(litter(folder)) <= {f"{path.name}.wal"}
        is_there = assert_whole_or_absent(db, before, before | SECOND)
        assert "Traceback" not in errors, errors
        assert process.returncode in (0, 1)
        if process.returncode:
            assert "File too large" in errors
        assert is_there == (process.returncode == 0 or "The results are stored" in errors)
        db.ingest(file)
        assert_sound(db, before | SECOND)
        assert not litter(folder)
        outcomes["absent" if not is_there else "unranked" if process.returncode else "done"] += 1
    assert outcomes["absent"]
    print(dict(outcomes))


def test_stale_leaderboard_is_answered_on_a_full_disk(processes, folder):
    db = resultsdb.connect(folder / "results.duckdb")
    db.ingest(as_table(FIRST), no_refresh=True)
    output = finish(processes.command("leaderboard", "--format", "csv", **with_room_for(100)))[0]
    assert [line.split(",")[1] for line in output.split()[1:]] == list(db.leaderboard()["learner"])


def test_full_disk_raises_in_every_verb_and_leaves_the_program_running(folder):
    db = resultsdb.connect(folder / "results.duckdb")
    db.ingest(as_table(FIRST))
    db.tag(learner="L1", family="trees")
    for verb, message in in_child(host_program.write_without_room, db, as_table(SECOND)).items():
        assert "File too large" in message, verb
    assert_sound(db, FIRST)
    keys = "select constraint_text from duckdb_constraints() where constraint_type <> 'NOT NULL'"
    # A commit that fails after any other key is added again aborts Python.
    assert set(db.sql(keys).constraint_text) == {"PRIMARY KEY(id)"}
