"""kill -9 and Ctrl-C, at random moments of an ingest."""

import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from itertools import count, pairwise

import pytest
from soak.forked import ForkedVictim
from soak.processes import PATIENCE, finish, litter
from soak.scores import assert_ranked, assert_whole_or_absent, made_up, write_csv
from soak.victim import PHASES, run_until

import resultsdb

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")

DATASETS = ["d0", "d1", "d2"]
WRITING = PHASES[PHASES.index("opening") :]


def a_call(seed, number, folder):
    """Two files: one of new learners, and one that overwrites the scores of the last call."""
    new = made_up((seed, number), [f"L{number}-{i}" for i in range(3)], DATASETS)
    changed = made_up((seed, number, "again"), ["old0", "old1"], DATASETS)
    files = [write_csv(folder / "new.csv", new), write_csv(folder / "changed.csv", changed)]
    return new | changed, files


def seconds_by_phase(process):
    began = [(line.strip(), time.monotonic()) for line in process.stdout]
    finish(process)
    return {phase: end - start for (phase, start), (_, end) in pairwise(began)}


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl_c"])
def test_stopped_ingest_is_whole_or_absent_and_a_second_run_finishes_it(
    how, new_url, processes, folder, tmp_path, sized, seed
):
    rng, landed, wanted = random.Random(f"{seed} {how}"), Counter(), sized(3, 100)
    phases = WRITING if how == signal.SIGKILL else PHASES
    temporary = tmp_path / "temporary"
    temporary.mkdir()

    def start(url, files, aim):
        words = ("ingest", *files, "--replace", "--db", url)
        if aim == "importing":
            return processes.start("soak.victim", *words, env={"TMPDIR": str(temporary)})
        return ForkedVictim(words, folder, temporary)

    url, (before, files) = new_url(), a_call(seed, 0, tmp_path)
    # Two whole runs tell how long each phase takes: one that creates, and one that does not.
    seconds = seconds_by_phase(start(url, files, "opening"))
    scores, files = a_call(seed, -1, tmp_path)
    before |= scores
    in_use = seconds_by_phase(start(url, files, phases[0]))
    seconds = in_use | {"opening": seconds["opening"]}
    aims = (phase for _ in count() for phase in rng.sample(phases, len(phases)))
    for number, aim in enumerate(aims, 1):
        if aim == "opening" or rng.random() < 0.1:
            url, before = new_url(), {}
        db, (scores, files) = resultsdb.connect(url), a_call(seed, number, tmp_path)
        victim = start(url, files, aim)
        run_until(victim, aim)
        time.sleep(rng.uniform(0, seconds[aim]))
        victim.send_signal(how)
        phase = [aim, *victim.stdout.read().split()][-1]
        errors = victim.communicate(timeout=PATIENCE)[1]
        assert "Traceback" not in errors, errors
        assert "Error" not in errors, errors
        assert victim.returncode in (0, 130, -how), errors

        is_there = assert_whole_or_absent(db, before, before | scores)
        assert is_there or phase in PHASES[: PHASES.index("refreshing")]
        db.ingest(files, replace=True)
        is_new, before = not before, before | scores
        assert_ranked(db, before)
        assert not litter(folder)
        if phase in PHASES:
            phase = "creating" if is_new and phase == "opening" else phase
            landed[f"{phase}, {'there' if is_there else 'absent'}"] += 1
        if landed.total() == wanted:
            break
        assert number < 20 * wanted, "the signals keep coming too late"
    if how == signal.SIGINT:
        assert not list(temporary.iterdir())
    print(f"{wanted} of {number} signals came in time: {dict(sorted(landed.items()))}")


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGHUP], ids=["kill", "hang_up"])
def test_terminated_ingest_leaves_no_copy_of_its_input(how, folder, tmp_path):
    pipe, temporary = tmp_path / "pipe", tmp_path / "temporary"
    os.mkfifo(pipe)
    temporary.mkdir()
    victim = ForkedVictim(("ingest", pipe), folder, temporary)
    with pipe.open("w"):  # which waits for the reader
        assert list(temporary.iterdir())
        victim.send_signal(how)
    assert victim.communicate(timeout=PATIENCE)[1].startswith("Interrupted.")
    assert victim.returncode == 128 + how
    assert not list(temporary.iterdir())


def test_ctrl_c_as_a_command_ends_gives_no_traceback():
    script = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
from resultsdb.cli.main import run
try:
    run()
finally:
    signal.raise_signal(signal.SIGINT)
"""
    done = subprocess.run([sys.executable, "-c", script, "demo"], capture_output=True, text=True)
    assert "logistic_regression" in done.stdout
    assert "Traceback" not in done.stderr
    assert done.returncode == -signal.SIGINT


def test_log_of_a_deleted_database_is_not_replayed_into_a_new_one(processes, folder, tmp_path):
    path, (_, files) = folder / "results.duckdb", a_call(1, 0, tmp_path)
    victim = processes.start("soak.victim", "ingest", *files, env={"PAUSE_AT": "refreshing"})
    run_until(victim, "refreshing")
    victim.kill()
    victim.wait()
    path.unlink()
    with pytest.raises(resultsdb.ResultsError, match="wal belongs to a database that was moved"):
        resultsdb.connect(path).ingest(files[0])
    assert [each.name for each in folder.iterdir()] == ["results.duckdb.wal"]
