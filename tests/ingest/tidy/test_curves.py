import json

import pytest
from ingest.helpers import batch_of, scores_of

from resultsdb.errors import ResultsError


def curves(header="epoch", **runs):
    """Each run is `learner_seed`, with the steps that it logged. Its reward is the step."""
    rows = [
        f"{name.replace('_', ',d,')},{step},{step}"
        for name, steps in runs.items()
        for step in steps
    ]
    return "\n".join([f"model,dataset,seed,{header},reward", *rows])


def rewards(*inputs, **options):
    return {f"{key[0]}_{key[2]}": value for key, value in scores_of(*inputs, **options).items()}


@pytest.mark.parametrize(
    "header", ["epoch", "_step", "trainer/global_step", "episode", "iteration"]
)
def test_a_row_for_each_step_is_refused_with_a_command_that_reads_it(write, header):
    path = write(curves(header, a_0=[1, 2, 3], b_0=[3, 1, 2]))
    with pytest.raises(ResultsError, match=r"resultsdb ingest \S+ --step last"):
        batch_of(path)
    assert rewards(path, step="last") == {"a_0": 3, "b_0": 3}
    assert rewards(path, step=2) == {"a_0": 2, "b_0": 2}


def test_a_run_that_stopped_early_has_failed(write):
    path = write(curves(a_0=range(1, 101), a_1=range(1, 100), b_0=range(1, 101)))
    assert rewards(path, step="last") == {"a_0": 100, "a_1": None, "b_0": 100}
    assert "--step 99 compares them all" in batch_of(path, step="last").sources[0].notes[-1]
    assert set(rewards(path, step=99).values()) == {99}


def test_a_run_that_diverged_does_not_keep_its_last_number(write):
    path = write(curves(a_0=[1, 2], b_0=[1]) + "\nb,d,0,2,nan")
    assert rewards(path, step="last") == {"a_0": 2, "b_0": None}


def test_runs_in_files_of_their_own_are_held_to_the_same_step(write, tmp_path):
    for name, last in ("a", 3), ("b", 3), ("c", 2):
        rows = [f"{n},{n * 10},{n},\n{n},{n * 10},,9" for n in range(1, last + 1)]
        write("\n".join(["epoch,step,test_loss,train_loss", *rows]), f"{name}/metrics.csv")
    options = {"path_pattern": "{learner}/metrics.csv", "as_dataset": "d", "measure": "test_loss"}
    assert rewards(tmp_path, step="last", **options) == {"a_": 3, "b_": 3, "c_": None}
    with pytest.raises(ResultsError, match="--step could count 'step' and 'epoch'"):
        batch_of(tmp_path, step=2, **options)


def test_runs_that_log_at_the_ends_of_episodes_have_finished(write):
    path = write(curves("step", a_0=[300, 720, 990], b_0=[410, 800, 1000], b_1=[200, 500, 790]))
    assert rewards(path, step="last") == {"a_0": 990, "b_0": 1000, "b_1": None}


def test_one_long_run_does_not_fail_all_the_others(write):
    path = write(curves(a_0=[1, 2], b_0=[1, 2], c_0=[1, 2, 3]))
    with pytest.raises(ResultsError, match=r"(?s)Most runs have no score.*--step 2\n"):
        batch_of(path, step="last")


def test_each_dataset_has_its_own_last_step(write):
    path = write("dataset,epoch,svm,mlp\nd,1,.1,.2\nd,2,.3,.4\ne,1,.5,.6\n")
    found = scores_of(path, step="last", as_measure="accuracy")
    assert sorted(found.values()) == [0.3, 0.4, 0.5, 0.6]


def test_parallel_lists_are_curves(write):
    runs = [
        {"task": "t", "method": m, "seed": 0, "xs": [5, 10], "ys": [1, n]}
        for n, m in enumerate("ab")
    ]
    path = write(json.dumps(runs), "curves.json")
    with pytest.raises(ResultsError, match="--step last"):
        batch_of(path)
    assert rewards(path, step="last", as_measure="return") == {"a_0": 0, "b_0": 1}


@pytest.mark.parametrize(("step", "cause"), [("best", "last or a number"), (0, "No run has")])
def test_a_step_that_cannot_be_taken_is_refused(write, step, cause):
    with pytest.raises(ResultsError, match=cause):
        batch_of(write(curves(a_0=[1, 2])), step=step)


def test_final_takes_each_runs_own_end_unless_it_diverged(write):
    path = write(curves(a_0=[1, 2], b_0=[1, 2, 3, 4], c_0=[1, 2]) + "\nc,d,0,3,nan")
    assert rewards(path, step="final") == {"a_0": 2, "b_0": 4, "c_0": None}


def test_a_learner_whose_runs_all_end_a_little_early_has_a_schedule(write):
    short, full = range(1, 20), range(1, 21)
    path = write(curves(a_0=short, a_1=short, b_0=full, b_1=full, c_0=full, c_1=[1, 2]))
    assert list(rewards(path, step="last").values()).count(19) == 5
    assert rewards(path, step="last")["c_1"] is None
