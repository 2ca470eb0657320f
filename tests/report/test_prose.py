"""A report's findings and methods are true to the ranking, and can be pasted as they are."""

import re

import numpy as np
import pandas as pd
import pytest

from resultsdb.api.question import ask
from resultsdb.report.findings import Findings
from resultsdb.report.prose import Prose
from support.studies import steady

pytestmark = pytest.mark.filterwarnings("ignore::resultsdb.ResultsWarning")


def words(db, figures=(), **options):
    """The findings and the methods."""
    with ask(db._target(), options) as question:
        findings = Findings(question)
        prose = Prose(findings)
        cautions = [caution.finding for caution in findings.ranking.cautions]
        return " ".join([*cautions, *prose.conclusions()]), " ".join(prose.methods(figures))


def by_dataset(**scores):
    rows = [(name, f"d{d}", x) for name, own in scores.items() for d, x in enumerate(own)]
    return pd.DataFrame(rows, columns=["learner", "dataset", "accuracy"])


def test_the_findings_give_the_leader_its_interval_and_its_rivals(file_db):
    base, wobble = np.linspace(0.6, 0.9, 12), 0.01 * np.resize([1, 2, -1.5], 12)
    file_db.ingest(by_dataset(best=base + wobble, close=base, poor=base - 0.1))
    said, score = words(file_db)[0], file_db.scores().iloc[0]
    assert "best and close share first place." in said
    assert "best lost none of its 2 comparisons" in said
    assert f"is {score.estimate:.3f} (95% interval {score.low:.3f} to {score.high:.3f})" in said
    close, poor = (file_db.compare("best", name).iloc[-1] for name in ("close", "poor"))
    assert said.startswith(
        f"On mean accuracy, best is ahead of close by {close.difference:.3g} (95% interval "
        f"{close.low:.3g} to {close.high:.3g}). The test cannot tell them apart "
        f"(p = {close.p_value:.4f}, n = 12 datasets)."
    )
    assert f"best is significantly better (p = {poor.p_value:.4f}, n = 12 datasets)." in said


def test_a_wide_gap_on_three_datasets_is_told_from_their_cases(file_db):
    rng = np.random.default_rng(0)
    rows = [
        (model, task, question, int(rng.random() < accuracy))
        for model, accuracy in [("big", 0.8), ("small", 0.48)]
        for task in "abc"
        for question in range(1000)
    ]
    file_db.ingest(pd.DataFrame(rows, columns=["model", "task", "question_id", "accuracy"]))
    said, methods = words(file_db)
    note = file_db.compare("big", "small").attrs["notes"][-1]
    amount, low, high = re.search(r"difference (\S+), from (\S+) to (\S+)\)", note).groups()
    assert said.startswith(
        f"On mean accuracy, big is ahead of small by {amount} (95% interval {low} to {high}). "
        "big is significantly better (p < 0.0001, from the cases of 3 datasets). This holds"
    )
    assert "too few" not in said.lower()
    assert "its 95% interval is from their cases" in methods


@pytest.mark.parametrize("n_others", [0, 2])
def test_nobody_is_significantly_better_where_ranks_and_scores_disagree(file_db, n_others):
    base = np.full(12, 0.8)
    steadier = base + np.array([*range(1, 12), -100]) / 1000
    others = {f"poor{n}": base - 0.3 - n / 10 for n in range(n_others)}
    file_db.ingest(by_dataset(steadier=steadier, other=base, **others))
    said = words(file_db)[0]
    assert re.search(
        r"other is ahead of steadier by 0.00283 .*ranks favour steadier \(p = 0.03", said
    )
    assert re.findall("significantly better.*?\\.", said) == (
        ["significantly better than poor0 and poor1."] if n_others else []
    )


def test_the_findings_on_effort_say_at_once_who_else_leads(effort):
    with ask(effort._target(), {}) as question:
        lead, scores, *_ = Prose(Findings(question)).conclusions()
    assert "loss %, which is the share" in lead
    claims = ["is first by wins", "is first by mean rank", "beats log_PlSR by"]
    assert [claim for claim in claims if f"log_PCR {claim}" not in lead] == []
    assert scores.startswith("The measure mar is the mean absolute residual")
    assert max(len(sentence.split()) for sentence in re.split(r"\. ", f"{lead} {scores}")) < 21


def test_the_findings_say_when_the_leader_has_failed_cases(file_db):
    scores = steady(n_datasets=3, n_folds=10)
    assert scores.learner[0] == "L0"
    file_db.ingest(scores.drop(index=0))
    assert "L0 has 1 failed or absent case, on d0." in words(file_db)[0]


def test_the_findings_say_at_once_what_the_leader_lacks(file_db):
    scores = steady(n_datasets=12).query("learner != 'L0' or dataset != 'd0'")
    file_db.ingest(scores.assign(accuracy=scores.accuracy**2))
    said = words(file_db)[0]
    assert "L0 has no usable result on d0." in said
    assert "the worst score on each dataset that it lacks" in said


def test_the_findings_say_where_other_ways_of_ranking_disagree(file_db):
    noise = [0.2, -0.19, 0.18, -0.17, 0.16, -0.15, 0.14, -0.13]
    levels = {"bold": [0.8, 0.8, 0.8, 0.7], "a": [0.7, 0.7, 0.7, 0.75], "b": [0.6] * 4}
    rows = [
        (x, f"d{d}", f, y + f / 1e3)
        for x, own in levels.items()
        for d, y in enumerate(own)
        for f in range(8)
    ]
    rows += [("erratic", f"d{d}", f, 0.69 + y) for d in range(4) for f, y in enumerate(noise)]
    file_db.ingest(pd.DataFrame(rows, columns=["learner", "dataset", "fold", "accuracy"]))
    board, said = file_db.leaderboard().set_index("learner"), words(file_db)[0]
    assert board.index[0] == "erratic"
    assert f"bold is first by wins ({board.wins['bold']} against {board.wins['erratic']})" in said
    assert "the cases of these datasets, erratic cannot be told from bold" in said


def test_the_findings_say_what_a_score_rests_on(file_db):
    scores = steady(n_datasets=12).query("learner != 'L2' or dataset != 'd0'")
    file_db.ingest(scores)
    file_db.ingest(scores.query("dataset < 'd2'").rename(columns={"accuracy": "auc"}))
    said = words(file_db)[0]
    assert re.search(
        r"mean auc of L0 is [\d.]+ \(95% interval [\d.]+ to [\d.]+\), on 4 datasets", said
    )
    assert "Of the 12 datasets, there were enough results for auc on 4." in said
    assert "L2 were missing. They counted as defeats, and took the worst learner's value" in said


def test_a_correction_that_nothing_could_pass_is_not_told_as_a_finding(file_db):
    file_db.ingest(steady(n_learners=4, n_datasets=6))  # the least p is 6 / 32 after it
    said = words(file_db)[0]
    assert "do not allow for there being 6 pairs to test" in said
    assert "below 0.0083 to stay significant, which 6 datasets cannot give." in said


def test_the_methods_give_unequal_runs_and_name_the_interval(file_db):
    rows = [(x, "d", seed, seed % 2) for x, n in [("a", 12), ("b", 7)] for seed in range(n)]
    file_db.ingest(pd.DataFrame(rows, columns=["learner", "dataset", "seed", "accuracy"]))
    said = words(file_db)[1]
    assert "independent runs (n = 7 to 12). The runs were treated as independent." in said
    assert "from Wilson's method over the runs." in said
    assert "For each" not in said


def test_the_methods_say_when_a_test_allows_for_seeds_and_when_it_does_not(file_db):
    rng = np.random.default_rng(0)
    rows = [(x, q, seed, rng.random()) for x in "ab" for q in range(30) for seed in range(3)]
    file_db.ingest(pd.DataFrame(rows, columns=["model", "question_id", "seed", "f1"]))
    usual, named = words(file_db)[1], words(file_db, test="signed-rank")[1]
    assert "paired t tests" in usual
    assert ("between seeds was added" in usual, "overstates" in usual) == (True, False)
    assert ("between seeds was added" in named, "overstates" in named) == (False, True)


def test_with_nothing_but_ties_nobody_is_said_to_lead(file_db):
    file_db.ingest(by_dataset(a=[0.9, 0.8, 0.7], b=[0.5, 0.4, 0.3]))
    said = words(file_db)[0]
    assert "No test could have been significant" in said
    assert "No learner leads" in said
    assert "comes first" not in said
    assert "A comparison is" not in said
    assert not re.search("stability|interval", words(file_db)[1])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"missing": "skip"},
        {"across": "datasets"},
        {"baseline": "_hidden"},
        {"dataset": "-1"},
    ],
)
def test_nothing_names_a_command_or_an_option(awkward, options):
    assert not re.search(r"--|`|\bcells?\b|\bnan\b|None", " ".join(words(awkward, **options)))


def test_the_methods_name_each_designs_test_and_those_behind_the_figures(file_db):
    file_db.ingest(steady(n_datasets=6))
    file_db.ingest(steady(n_datasets=1, n_folds=5).assign(dataset="five"))
    said = words(file_db, ["cd"])[1]
    assert (
        "We used Wilcoxon signed-rank tests where the cases are 8 folds; corrected resampled t "
        "tests where the cases are 5 folds (n = 5 to 8)."
    ) in said
    assert all(x in said for x in ("Friedman's test", "Holm", "2,000 resamples", "size as 0.25."))


@pytest.mark.parametrize(
    ("options", "said", "not_said"),
    [
        ({}, ["6 learners on 4 datasets", "signed-rank", "n = 10", "not adjusted"], "failed"),
        (
            {"alpha": 0.01, "correction": "bh", "baseline": "knn", "measure": "f1"},
            ["level of 0.01", "Benjamini-Hochberg", "the baseline, knn,", "by f1 (higher"],
            "accuracy",
        ),
        ({"test": "corrected-t"}, ["corrected resampled t", "size as 0.111"], "Zero differences"),
        (
            {"across": "datasets", "missing": "skip", "learner": "decision_*"},
            ["of the datasets' scores", "were ignored", "(selected from 6)"],
            "n = 10",
        ),
        (
            {"zeros": "pratt", "min_effect": 0.3, "decide_by": "ranks"},
            ["Pratt", "under 0.3 was a tie"],
            "better score",
        ),
    ],
)
def test_the_methods_follow_the_settings(example, options, said, not_said):
    paragraphs = words(example, **options)[1]
    assert [each for each in said if each not in paragraphs] == []
    assert not_said not in paragraphs


def test_a_measure_called_win_rate_is_not_explained_as_the_aggregate(file_db):
    table = by_dataset(a=[0.6, 0.7, 0.8], b=[0.5, 0.6, 0.6])
    file_db.ingest(table.rename(columns={"accuracy": "win rate"}), higher_is_better="win rate")
    assert "A win rate is" not in " ".join(words(file_db))
    assert "A win rate is" in " ".join(words(file_db, across="datasets", aggregate="win-rate"))
