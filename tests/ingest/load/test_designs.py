"""What the cases are, over several ingests."""

import re

import pandas as pd
import pytest
from alembic.script import ScriptDirectory

from resultsdb import ResultsError, ResultsWarning
from resultsdb.experiment.design import label_parts
from resultsdb.store import schema
from support.studies import notes, query

PARTS = "select distinct measure, case_label, instance, fold, repeat, seed from results"
LABELS = {
    "3": {},
    "": {},
    "Fold03": {},
    "x=1": {},
    "a=1, b=2": {},
    "repeat=1, fold=3": {"repeat": "1", "fold": "3"},
    "fold=3, trial=2": {"repeat": "2", "fold": "3"},
    "Fold03.Rep2": {"repeat": "2", "fold": "3"},
    "id=Repeat2, id2=Fold3": {"repeat": "2", "fold": "3"},
    "repeat=Fold3.Rep2, seed=7": {"repeat": "2", "fold": "3", "seed": "7"},
    "seed=1, instance=Fold1.Rep1": {"seed": "1", "instance": "Fold1.Rep1"},
    "seed=1, instance=a, b": {"seed": "1", "instance": "a, b"},
    "seed=1, instance=If x=2, y=3": {"seed": "1", "instance": "If x=2, y=3"},
    "instance=q1, sample=4": {"instance": "q1", "repeat": "4"},
}


def scores(learner, measure="accuracy", **parts):
    table = pd.MultiIndex.from_product(parts.values(), names=parts).to_frame(index=False)
    return table.assign(learner=learner, dataset="d", **{measure: 0.5 + table.index / 100})


def test_a_label_has_the_same_parts_whether_it_is_new_or_upgraded():
    migration = ScriptDirectory.from_config(schema.alembic_config()).get_revision("resultsdb_0002")
    for parse in (label_parts, migration.module._parts):
        assert {label: parse(label) for label in LABELS} == LABELS


def test_each_measure_says_what_its_own_bare_labels_are(db):
    db.ingest(scores("A", instance=[1]))
    db.log("A", "d", seed=1, fit_time=2.5)
    db.log("A", "d", repeat=2, fold=1, f1=0.5)
    db.log("A", "d", case=1, auc=0.5)
    db.log("A", "d", mcc=0.5)
    db.refresh()
    assert sorted(query(db, PARTS)) == [
        ("accuracy", "1", "1", None, None, None),
        ("auc", "1", None, None, None, None),
        ("f1", "repeat=2, fold=1", None, "1", "2", None),
        ("fit_time", "1", None, None, None, "1"),
        ("mcc", "", None, None, None, None),
    ]


def test_folds_do_not_pair_with_seeds_until_the_user_says_what_they_are(file_db):
    file_db.ingest(scores("A", fold=range(6)))
    with pytest.raises(ResultsError, match="--cases-are folds or --cases-are runs"):
        file_db.ingest(scores("B", seed=range(6)))
    file_db.ingest(scores("B", seed=range(6)), cases_are="folds")
    file_db.ingest(scores("C", seed=range(6)))
    assert query(file_db, "select count(fold) from results") == [(18,)]


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    "parts", [["fold"], ["case"], ["instance"], ["repeat", "fold"]], ids="-".join
)
def test_counting_from_0_and_from_1_is_refused_with_options_that_settle_it(
    file_db, together, parts
):
    zero, one = (scores(n, **dict.fromkeys(parts, range(k, k + 3))) for k, n in enumerate("AB"))
    if not together:
        file_db.ingest(one)
    inputs, advice = [zero, one] if together else [zero], []
    for _ in parts:
        with pytest.raises(ResultsError, match="0 to 2 for A, but 1 to 3 for B") as refusal:
            file_db.ingest(*inputs, count_from=advice)
        offered = re.findall(r"--count-from (\w+=\d)", str(refusal.value))
        assert len(offered) == 1 + together
        advice.append(offered[-1])
    file_db.ingest(*inputs, count_from=advice)
    alike = "select count(*), count(distinct value) from results group by case_label"
    assert set(query(file_db, alike)) == {(2, 1)}


def test_other_numbers_are_no_shift(db):
    zero, one = scores("A", fold=range(3)), scores("B", fold=range(1, 4))
    db.ingest(zero, one, folds=4, study="said")
    db.ingest(zero, one, scores("C", fold=range(4)), study="shown")
    db.ingest(scores("A", seed=range(3)), scores("B", seed=range(1, 4)), study="seeds")
    assert query(db, "select count(*) from results") == [(22,)]


def test_a_logged_fold_is_kept_even_if_it_looks_shifted(file_db):
    file_db.ingest(scores("A", fold=range(5)), scores("B", fold=range(1, 5)))
    with pytest.warns(ResultsWarning, match="off by one"):
        file_db.log("B", "d", fold=5, accuracy=0.5)
    file_db.log("B", "d", fold=0, accuracy=0.5)
    file_db.refresh()
    assert query(file_db, "select count(*) from results") == [(11,)]


def test_logged_folds_that_are_shifted_are_not_compared_until_they_are_renumbered(
    file_db, tmp_path
):
    file_db.ingest(*(scores(name, fold=range(6)) for name in "AC"), scores("B", fold=range(1, 6)))
    with pytest.warns(ResultsWarning, match="off by one"):
        file_db.log("B", "d", fold=6, accuracy=0.55)
    for question in (file_db.leaderboard, file_db.table, lambda: file_db.gate("B", "A")):
        with pytest.raises(ResultsError, match="--count-from fold=0 --replace-runs"):
            question()
    assert not query(file_db, "select * from leaderboard where is_current")
    with pytest.warns(ResultsWarning, match="No test could"):
        assert len(file_db.leaderboard(learner=["A", "C"])) == 2
    file_db.export(tmp_path / "all.csv")
    told = file_db.ingest(tmp_path / "all.csv", count_from="fold=0", replace_runs=True)
    assert "ignores" not in notes(told)
    board = query(file_db, "select failed, score from leaderboard where is_current")
    assert board == [(0, pytest.approx(0.525))] * 3


def test_ids_and_classes_that_differ_in_letter_case_stay_apart_across_ingests(db):
    def run(learner, ids, predicted):
        columns = {"instance": ids, "actual": ["a", "A", "b"], "predicted": list(predicted)}
        return pd.DataFrame(columns).assign(learner=learner, dataset="d")

    db.ingest(run("best", ["aB", "Ab", "q"], "aAb"))
    db.ingest(run("worst", ["aB", "Ab", "Q"], "Aaa"))
    means = "select learner, mean from run_summaries order by learner"
    assert query(db, means) == [("best", 1), ("worst", 0)]
    assert {row[0] for row in query(db, "select instance from results")} == {"aB", "Ab", "q"}
    db.check()


def test_one_run_can_log_ids_that_differ_in_letter_case(file_db):
    for learner, instance in [("A", "aB"), ("A", "Ab"), ("A", "q1"), ("B", "Ab"), ("B", "Q1")]:
        file_db.log(learner, "d", instance=instance, accuracy=1)
    file_db.refresh()
    counts = query(file_db, "select instance, count(*) from results group by instance")
    assert dict(counts) == {"aB": 1, "Ab": 2, "q1": 2}
