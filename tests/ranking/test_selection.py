"""Selecting by exclusion, and a board for each group."""

import numpy as np
import pandas as pd
import pytest

import resultsdb
from resultsdb import ResultsError, ResultsWarning
from support.studies import board, notes, plain_rows, query, runs

DOMAINS = {"d0": "Text", "d1": "text", "d2": "image", "d3": "image"}


def results():
    """A is the best on text and C on images. d4 has no domain."""
    rng = np.random.default_rng(0)
    tables = []
    for dataset in [*DOMAINS, "d4"]:
        means = [0.6, 0.7, 0.8] if DOMAINS.get(dataset) == "image" else [0.8, 0.7, 0.6]
        values = dict(zip("ABC", rng.normal(means, 0.01, (8, 3)).T, strict=True))
        tables.append(runs(dataset=dataset, **values))
    return pd.concat(tables, ignore_index=True)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("original") / "results.duckdb"
    db = resultsdb.connect(path)
    db.ingest(results())
    for dataset, domain in DOMAINS.items():
        db.tag(dataset=dataset, domain=domain)
    db.tag(learner="C", family="net")
    return path


@pytest.fixture
def study(original, new_file):
    return resultsdb.connect(new_file(original=original))


@pytest.mark.parametrize(
    ("exclusion", "the_rest"),
    [
        ({"without_dataset": ["d0", "D4"]}, {"dataset": ["d1", "d2", "d3"]}),
        ({"without_learner": "C*"}, {"learner": ["A", "B"]}),
        ({"tag": "family!=NET"}, {"learner": ["A", "B"]}),
        ({"dataset_tag": "domain != text"}, {"dataset": ["d2", "d3", "d4"]}),
        ({"dataset_tag": "domain=image", "without_dataset": "d2"}, {"dataset": "d3"}),
    ],
)
def test_leaving_some_out_is_naming_the_rest(study, exclusion, the_rest):
    assert board(study, **exclusion) == board(study, **the_rest) != board(study)


def test_a_mistyped_exclusion_is_refused(study):
    with pytest.raises(ResultsError, match=r"No dataset matches d00\. Did you mean d0"):
        study.scores(without_dataset="d00")
    with pytest.raises(ResultsError, match="No learner matches Z"):
        study.leaderboard(results(), without_learner="Z")
    with pytest.raises(ResultsError, match="No dataset has the tag domain=txt"):
        study.leaderboard(dataset_tag="domain!=txt", save_as="slip")
    with pytest.raises(ResultsError, match="leaves no dataset"):
        study.leaderboard(without_dataset="*")


def test_a_saved_exclusion_follows_a_new_name_and_outlives_a_removal(db):
    db.ingest(results(), no_refresh=True)
    expected = board(db, without_dataset="d0", without_learner="C", save_as="main")
    db.rename("dataset", "d0", "leaked")
    assert board(db, analysis="main") == expected
    db.remove(dataset="leaked", yes=True)
    db.remove(learner="C", yes=True)
    assert board(db, analysis="main") == expected
    stored = "select learner, wins from leaderboard where analysis = 'main' order by rank, learner"
    assert query(db, stored) == [(row[1], row[2]) for row in expected]


@pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")
def test_every_output_names_its_selection(study, tmp_path, cli):
    study.leaderboard(without_dataset="d0", dataset_tag="domain!=image", save_as="default")
    said = "Selected: datasets with domain!=image; all datasets but d0"
    stats = study.stats
    of_two = study.compare, study.gate, stats.signed_rank, stats.rank_sum, stats.effect_size
    of_all = study.leaderboard, study.scores, study.table, stats.anova, stats.friedman
    frames = [verb("A", "B") for verb in (*of_two, stats.bayes)]
    frames += [verb() for verb in (*of_all, stats.stability, stats.duplicates)]
    for frame in [*frames, study.list("missing")]:
        assert said in notes(frame)
    assert said in study.plot("ranking").caption
    study.report(tmp_path / "page.html")
    assert said in (tmp_path / "page.html").read_text()
    for format in ("markdown", "latex"):
        assert said in cli("table", "--format", format).stdout


@pytest.mark.parametrize("verb", ["leaderboard", "scores"])
def test_each_groups_board_is_that_of_its_selection(study, verb):
    ask = getattr(study, verb)
    grouped = ask(by="Domain", top=2)
    assert grouped.columns[0] == "domain"
    assert list(grouped.learner) == ["C", "B", "A", "B"]
    assert plain_rows(grouped) == [
        (domain, *row)
        for domain in ("image", "Text")
        for row in plain_rows(ask(dataset_tag={"domain": domain}, top=2))
    ]
    assert "On no board, having no tag Domain: d4." in notes(grouped)


def test_a_note_that_differs_only_in_its_number_of_datasets_is_given_once(study):
    said = notes(study.leaderboard(by="domain", without_dataset="d3"))
    assert said.count("Share of losses") == 1
    assert "1 to 2 datasets" in said


def test_groups_stay_within_the_selection(study):
    both = ["domain=text", "domain=image"]
    grouped = study.leaderboard(by="domain", dataset_tag=both, without_dataset="d3")
    assert plain_rows(grouped)[:3] == [("image", *row) for row in board(study, dataset="d2")]
    assert set(study.leaderboard(by="domain", dataset_tag="domain!=image").domain) == {"Text"}


def test_a_group_that_cannot_be_ranked_is_named_and_spares_the_others(study):
    study.ingest(runs(dataset="d5", A=[0.5] * 8))
    study.tag(dataset="d5", domain="audio")
    with pytest.warns(ResultsWarning, match=r"audio: There is no board\. Nothing can be ranked"):
        assert set(study.leaderboard(by="domain").domain) == {"image", "Text"}
    with pytest.raises(ResultsError, match=r"^The skill score is relative to a learner"):
        study.scores(by="domain", aggregate="skill", without_dataset="d5")
    with pytest.raises(ResultsError, match=r"has a tag domian\. Their tags are domain\."):
        study.scores(by="domian")


@pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")
def test_public_benchmarks_rank_by_their_groups_after_a_plain_ingest(file_db, shared):
    file_db.ingest(shared / "data" / "gift-eval")
    leaders = file_db.leaderboard(by="domain", top=1).set_index("domain").learner
    assert len(leaders) == 7
    assert list(leaders[["Energy", "Transport"]]) == ["chronos_bolt_base", "PatchTST"]
    assert file_db.scores(measure="*MASE*").learner[0] == "chronos_bolt_base"
    by_type = file_db.leaderboard(shared / "data" / "tabarena", by="problem_type", top=1)
    assert list(by_type.problem_type) == ["binary", "multiclass", "regression"]
