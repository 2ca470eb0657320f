"""Tags of instances."""

import pandas as pd
import pytest

from resultsdb.api import ingesting
from resultsdb.ingest.load.load import load
from resultsdb.store import catalogue, tables
from resultsdb.store.case_tags import case_tag_keys, read_case_tag
from resultsdb.store.designs import Designs
from support.databases import as_case_tags, tag_cases
from support.studies import query, runs

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")

TAGS = [("d", "q1", "Topic", "maths"), ("d", "q2", "Topic", "art"), ("e", "q1", "Topic", "law")]
VIEW = "select dataset, instance, key, value from case_tags order by 1, 2"


@pytest.fixture
def tagged(db):
    rows = [(n, d, s, q, 0.5) for n in "AB" for d in "de" for s in (1, 2) for q in ("q1", "q2")]
    db.ingest(pd.DataFrame(rows, columns=["learner", "dataset", "seed", "instance", "accuracy"]))
    tag_cases(db, TAGS)
    return db


def test_a_keys_values_line_up_with_the_instances_of_longer_labels(tagged):
    with tagged._target().open("read") as (store, study):
        labels = catalogue.names(store, tables.cases, study)
        case_ids = pd.Series(i for i in labels if "seed" in labels[i]).to_numpy()
        (measure,) = catalogue.measures(store, study)
        parts = Designs(store, study).of_cases(1, case_ids, measure)
        topic = read_case_tag(store, 1, "topic")
        assert case_tag_keys(store, study) == {1: ["Topic"], 2: ["Topic"]}
        assert read_case_tag(store, 1, "other").codes_of(case_ids).tolist() == [-1] * 4
    codes = topic.codes_of(parts.codes["instance"])
    values = {(labels[i][-2:], topic.values[code]) for i, code in zip(case_ids, codes, strict=True)}
    assert values == {("q1", "maths"), ("q2", "art")}


def test_a_differing_value_is_kept_unless_replaced_and_only_a_change_marks_the_study(tagged):
    revision = "select revision from studies"
    ((before,),) = query(tagged, revision)
    kept = tag_cases(tagged, [("d", "q1", "topic", "logic")]).kept_tags
    assert kept == ["dataset d, instance q1 has topic=maths, not logic"]
    assert (query(tagged, VIEW), query(tagged, revision)) == (TAGS, [(before,)])
    tag_cases(tagged, [("d", "q1", "topic", "logic")], "replace")
    assert query(tagged, VIEW) == [("d", "q1", "Topic", "logic"), *TAGS[1:]]
    assert query(tagged, revision) == [(before + 1,)]


def test_they_follow_their_dataset_and_are_exported(tagged, tmp_path):
    tagged.remove(dataset="d", yes=True)
    tagged.rename("dataset", "e", "f")
    assert query(tagged, VIEW) == [("f", "q1", "Topic", "law")]
    assert query(tagged, "select name from case_tag_values") == [("law",)]
    tagged.check()
    tagged.export(tmp_path / "study.csv")
    rows = pd.read_csv(tmp_path / "study.csv").query("resultsdb_record == 'case_tag'")
    columns = ["dataset", "instance", "property", "setting"]
    assert rows[columns].to_numpy().tolist() == [["f", "q1", "Topic", "law"]]


def test_they_stay_while_any_file_of_their_call_does(db, monkeypatch):
    def with_tags(store, study, batch, *rest):
        batch.case_tags = as_case_tags(TAGS[:2])
        return load(store, study, batch, *rest)

    db.ingest(runs(A=[0.5]))
    monkeypatch.setattr(ingesting, "load", with_tags)
    db.ingest(runs(B=[0.5]), runs(C=[0.5]))
    db.remove(ingest=2, yes=True)
    assert query(db, VIEW) == TAGS[:2]
    db.remove(ingest=3, yes=True)
    assert query(db, VIEW) == []
    db.check()
