"""`--case-tag`, and `--by` a tag of instances. A slice equals a study of its instances alone."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import resultsdb
from resultsdb import ResultsError
from support.databases import tag_cases
from support.studies import board, notes, plain_rows, query

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")

N = 60
TOPICS = ["algebra", "history", "law"]


def topic(instances):
    return np.array(TOPICS)[np.asarray(instances) % 3]


def answers(samples=1):
    """A is the best at algebra, and C at the rest. B has left out an instance of law."""
    rng = np.random.default_rng(1)
    index = [list("ABC"), ["exam", "quiz"], range(N), range(samples)]
    names = ["learner", "dataset", "instance", "repeat"]
    rows = pd.MultiIndex.from_product(index, names=names).to_frame(index=False)
    skill = rows.learner.map({"A": 0.9, "B": 0.5, "C": 0.1})
    chance = np.where(topic(rows.instance) == "algebra", skill, 1 - skill)
    rows["accuracy"] = (rng.random(len(rows)) < chance).astype(float)
    rows = rows.query("not (learner == 'B' and instance == 2)")
    return rows if samples > 1 else rows.drop(columns="repeat")


def predictions():
    rows = answers()
    error = np.random.default_rng(2).random(len(rows)) + 1 - rows.pop("accuracy")
    return rows.assign(actual=rows.instance + 5.5, predicted=rows.instance + 5.5 + error)


def tagged(db, rows):
    db.ingest(rows, no_refresh=True)
    tags = [(d, str(i), "Topic", topic(i)) for d in ("exam", "quiz") for i in range(N)]
    tag_cases(db, tags + [("exam", str(i), "level", "hard") for i in range(N // 2)])
    return db


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("original") / "results.duckdb"
    tagged(resultsdb.connect(path), answers())
    return path


@pytest.fixture
def study(original, new_file):
    return resultsdb.connect(new_file(original=original))


@pytest.mark.parametrize("rows", [answers(), answers(3), predictions()], ids=["1", "3", "numbers"])
def test_each_slice_is_ranked_and_scored_as_its_instances_alone(file_db, rows):
    db = tagged(file_db, rows)
    for verb in (db.leaderboard, db.scores):
        assert plain_rows(verb(by="topic")) == [
            (name, *row)
            for name in TOPICS
            for row in plain_rows(verb(rows[topic(rows.instance) == name]))
        ]


def test_conditions_combine(study):
    rows = answers()
    is_law = topic(rows.instance) == "law"
    is_hard = (rows.dataset == "exam") & (rows.instance < N // 2)
    for conditions, kept in [
        (["topic!=LAW"], ~is_law),
        (["topic=algebra", "topic=history"], ~is_law),
        (["topic=law", "level=hard"], is_law & is_hard),
        (["level!=hard"], ~is_hard),
    ]:
        assert board(study, case_tag=conditions) == board(study, rows[kept])
    assert set(study.leaderboard(by="topic", case_tag="topic!=law").topic) == {"algebra", "history"}
    for slip in ("topic=lwa", "topic!=lwa"):
        with pytest.raises(ResultsError, match="Its values are algebra, history and law"):
            study.leaderboard(case_tag=slip)


@pytest.mark.parametrize("missing", ["lose", "skip"])
def test_the_stored_tests_of_a_slice_and_of_the_whole_stay_apart(db, missing):
    rows = answers()
    whole = board(tagged(db, rows), missing=missing, save_as="default")
    for name in ("algebra", "law"):
        alone = board(db, rows[topic(rows.instance) == name], missing=missing)
        assert board(db, case_tag={"topic": name}, save_as=name) == alone != whole
    assert board(db, alpha=0.0500001) == whole
    tag_cases(db, [("exam", "1", "topic", "algebra")], mode="replace")
    sizes = "select distinct dataset, n from comparisons where learner = 'A' and opponent = 'C'"
    assert sorted(query(db, f"{sizes} and analysis = 'algebra'")) == [("exam", 21), ("quiz", 20)]
    db.check()


def test_every_command_keeps_to_the_slice(study):
    rows = answers()
    in_slice = {"case_tag": "topic=algebra", "study": "default"}
    algebra = rows[topic(rows.instance) == "algebra"]
    study.ingest(algebra, study="alone")
    stats = study.stats
    for verb, *learners in [
        *[
            (verb, "A", "C")
            for verb in (study.compare, study.gate, stats.signed_rank, stats.effect_size)
        ],
        *[(verb,) for verb in (study.table, stats.anova, stats.friedman, stats.duplicates)],
        (study.list, "missing"),
        (study.gate, algebra.query("learner == 'C'"), "A"),
    ]:
        frame = verb(*learners, **in_slice)
        assert plain_rows(frame) == plain_rows(verb(*learners, study="alone"))
        assert "Selected: instances with topic=algebra." in notes(frame)


def test_a_measure_by_fold_is_in_no_slice(study):
    folds = [(name, "exam", k, 0.5 + k / 100) for name in "ABC" for k in range(8)]
    study.ingest(pd.DataFrame(folds, columns=["learner", "dataset", "fold", "f1"]))
    for condition in ("topic=law", "topic!=law"):
        sliced = study.leaderboard(case_tag=condition)
        assert plain_rows(sliced) == board(study, case_tag=condition, measure="accuracy")
        assert "where the scores are not by instance" in notes(sliced)
        of_two = (partial(verb, "A", "B") for verb in (study.gate, study.stats.signed_rank))
        for verb in (study.leaderboard, study.stats.anova, study.stats.duplicates, *of_two):
            with pytest.raises(ResultsError, match="needs scores by instance"):
                verb(case_tag=condition, measure="f1")


def test_classes_that_were_predicted_in_folds_are_sliced_as_the_refusal_says(file_db):
    rows = answers().eval("fold = instance % 10").assign(topic=lambda rows: topic(rows.instance))
    is_right = rows.pop("accuracy") == 1
    rows["actual"] = np.where(rows.instance % 2, "x", "y")
    rows["predicted"] = rows.actual.where(is_right, rows.actual.map({"x": "y", "y": "x"}))
    with pytest.raises(ResultsError, match=r"scored by fold.*--ignore-column"):
        file_db.leaderboard(rows, tag_column="topic", by="topic")
    leaders = file_db.leaderboard(rows, tag_column="topic", by="topic", ignore_column="fold", top=1)
    assert list(leaders.learner) == ["A", "C", "C"]


def test_a_slice_is_tested_on_the_clusters_that_it_has(study):
    tag_cases(study, [("exam", str(i), "passage", f"p{i // 6}") for i in range(N)])
    study.design(dataset="exam", cluster="passage")
    in_exam = {"dataset": "exam", "across": "cases"}
    assert list(study.compare("A", "C", case_tag="level=hard", **in_exam).n) == [5]
    # Within one passage, its questions are all that there is to compare on.
    assert list(study.compare("A", "C", case_tag="passage=p0", **in_exam).n) == [6]
