"""Input that is far too large is refused quickly, under a cap on memory and processor time."""

import subprocess
import sys

import pytest

resource = pytest.importorskip("resource")


def capped(folder, *words):
    def set_caps():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (60,) * 2)

    command = [sys.executable, "-m", "resultsdb", *words]
    done = subprocess.run(command, cwd=folder, preexec_fn=set_caps, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    return done.returncode, done.stderr


def write(folder, header, lines):
    (folder / "scores.csv").write_text("\n".join([header, *lines]))


def test_a_million_ids_taken_for_learners_are_refused(tmp_path):
    write(tmp_path, "model,dataset,accuracy", (f"id{i},d,0.5" for i in range(1_000_000)))
    code, told = capped(tmp_path, "ingest", "scores.csv")
    assert code == 1
    assert "1,000,000" in told
    assert "--learner-column" in told


def test_more_learners_than_a_ranking_takes_are_stored_and_can_be_selected_from(tmp_path):
    write(tmp_path, "model,dataset,accuracy", (f"id{i},d,0.5" for i in range(10_001)))
    code, told = capped(tmp_path, "ingest", "scores.csv")
    assert code == 0
    assert "at most 10,000 learners" in told
    assert capped(tmp_path, "leaderboard", "--learner", "id1?")[0] == 0


def test_seeds_that_no_two_learners_share_take_memory_by_their_rows(tmp_path):
    lines = (f"m{i // 100},d,{i},{i // 100 + i % 100}" for i in range(70_000))
    write(tmp_path, "model,dataset,seed,reward", lines)
    code, told = capped(tmp_path, "leaderboard", "scores.csv")
    assert code == 0
    assert (
        "rank-sum tests, which hold for these data only, as the cases are independent runs"
        in " ".join(told.split())
    )


def test_datasets_that_no_two_learners_share_give_the_cause(tmp_path):
    write(tmp_path, "model,dataset,accuracy", (f"m{i % 5000},d{i},0.5" for i in range(50_000)))
    code, told = capped(tmp_path, "ingest", "scores.csv")
    assert (code, "half of the learners" in " ".join(told.split())) == (0, True)
    code, told = capped(tmp_path, "leaderboard", "--missing", "skip")
    assert (code, "5,000 learners have only 50,000 runs" in told) == (1, True)
